//! What is stored of jobs. `docs/formats.md` has the layout.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::protocol::{Bytes, decode, encode};
use crate::{About, Result, files, now};

const VERSION: u32 = 1;

/// Written before the job starts. It leaves out the environment, which may hold secrets.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) command: Bytes,
    pub(crate) directory: Bytes,
    pub(crate) time: u64,
    pub(crate) keep_seconds: u64,
}

/// Written after the last of the output.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) time: u64,
    /// As `$?` would have it. `None` if the supervisor died first.
    pub(crate) status: Option<u8>,
    pub(crate) is_killed: bool,
    /// Why the job did not run, or its output is not whole.
    pub(crate) problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: u64,
    pub(crate) start: Start,
    pub(crate) ending: Option<Ending>,
}

impl Job {
    pub(crate) fn state(&self) -> &'static str {
        match &self.ending {
            None => "running",
            Some(Ending { status: None, .. }) => "lost",
            Some(Ending { is_killed: true, .. }) => "killed",
            Some(_) => "exited",
        }
    }

    pub(crate) fn status(&self) -> Option<u8> {
        self.ending.as_ref()?.status
    }
}

/// One job's directory.
#[derive(Clone)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    pub(crate) fn of(jobs: &Path, id: u64) -> Folder {
        Folder(jobs.join(id.to_string()))
    }

    pub(crate) fn output(&self) -> PathBuf {
        self.0.join("output")
    }

    /// A fifo that the supervisor holds open for as long as it lives, and writes to after new output.
    pub(crate) fn bell(&self) -> PathBuf {
        self.0.join("bell")
    }

    /// A fifo from which the supervisor reads the numbers of signals to send.
    pub(crate) fn signals(&self) -> PathBuf {
        self.0.join("signals")
    }

    pub(crate) fn write_start(&self, start: &Start) -> Result {
        self.write("start.json", start, false)
    }

    pub(crate) fn write_ending(&self, ending: &Ending) -> Result {
        self.write("ending.json", ending, true)
    }

    fn write(&self, name: &str, record: &impl Serialize, is_durable: bool) -> Result {
        files::replace(&self.0.join(name), &encode(VERSION, record).about(name)?, is_durable)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.0.join(name);
        let json = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            json => json.about(path.display())?,
        };
        match decode(VERSION, &json) {
            Ok(Ok(record)) => Ok(Some(record)),
            Ok(Err(version)) => Err(format!("{} has version {version}, which needs a newer tellin", path.display())),
            Err(_) => Err(format!("{} is damaged", path.display())),
        }
    }

    /// A job whose time is up is removed here. One that cannot be read is left as it is.
    pub(crate) fn load(&self, id: u64) -> Result<Option<Job>> {
        let Some(start) = self.read::<Start>("start.json")? else { return Ok(None) };
        let ending = self.read::<Ending>("ending.json")?;
        if ending.as_ref().is_some_and(|ending| now().saturating_sub(ending.time) > start.keep_seconds) {
            tracing::info!(job = id, "expired");
            _ = fs::remove_dir_all(&self.0);
            return Ok(None);
        }
        Ok(Some(Job { id, start, ending }))
    }
}

/// In order.
pub(crate) fn ids(jobs: &Path) -> Result<Vec<u64>> {
    let entries = fs::read_dir(jobs).about(jobs.display())?.flatten();
    let mut ids = Vec::from_iter(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()));
    ids.sort_unstable();
    Ok(ids)
}
