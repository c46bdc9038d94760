//! Versions 1 and 2 of stored state, which wasmsand wrote: files and variables, as JSON.

use std::borrow::Cow;
use std::io::Read;

use serde::Deserialize;
use tellin_kernel::stored::{Checked, Refusal};
use tellin_kernel::{Errno, Limit, Mounted, Process};

use crate::files::make_directories;
use crate::shell::{self, State};

/// Room for one entry's path, type and punctuation.
const ENTRY_SIZE: u64 = 512;

#[derive(Deserialize)]
struct Document<'a> {
    version: u32,
    #[serde(borrow)]
    files: Vec<Entry<'a>>,
    env: Option<Vec<(String, String)>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    path: String,
    #[serde(borrow, default)]
    data: Cow<'a, str>,
    r#type: Kind,
    permissions: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    File,
    Dir,
}

/// The mounts are made last, so that no stored path can lead into one.
pub(super) fn load(process: &Process, version: u32, input: &mut dyn Read, mounts: &[Mounted]) -> Checked<State> {
    let body = read_body(process, input)?;
    let json = match body.split_first_chunk() {
        _ if version == 1 => &body[..],
        Some((checksum, json)) if crc32fast::hash(json) == u32::from_le_bytes(*checksum) => json,
        Some(_) => return Err(Refusal::new("it is damaged: its checksum does not match")),
        None => return Err(Refusal::cut_short()),
    };
    let document: Document<'_> = serde_json::from_slice(json)
        .map_err(|error| if error.is_eof() { Refusal::cut_short() } else { Refusal::malformed(error) })?;
    if !(1..=2).contains(&document.version) {
        return Err(Refusal::too_new(format_args!("version {} of the JSON", document.version)));
    }
    document.files.iter().try_for_each(|entry| place(process, entry))?;
    mounts.iter().try_for_each(|mount| process.mount_again(mount))?;
    super::go_home(process)?;
    let variables = document.env.unwrap_or_default();
    if let Some((_, directory)) = variables.iter().rfind(|(name, _)| name == "PWD") {
        // As with version 3, a directory that is not there is not entered.
        let _ = process.chdir(directory.as_bytes());
    }
    let mut state = shell::new_state(&process.cwd()?);
    for (name, value) in &variables {
        state
            .export(name.as_bytes(), value.as_bytes())
            .map_err(|cause| Refusal::new(format!("its variable {cause}")))?;
    }
    Ok(state)
}

/// JSON cannot be checked as it streams, so it is read whole: but no more of it than the limits could hold.
fn read_body(process: &Process, input: &mut dyn Read) -> Checked<Vec<u8>> {
    let limits = process.limits();
    let most = limits.disk.map_or(u64::MAX, |disk| {
        let entries = limits.files.unwrap_or(u64::MAX).saturating_mul(ENTRY_SIZE);
        (disk / 3).saturating_mul(4).saturating_add(entries).saturating_add(16 << 20)
    });
    let mut body = Vec::new();
    if input.take(most).read_to_end(&mut body)? as u64 == most {
        return Err(process.exceed(Limit::Disk).into());
    }
    Ok(body)
}

fn place(process: &Process, entry: &Entry<'_>) -> Checked {
    let (shown, path) = (entry.path.escape_debug(), entry.path.as_bytes());
    if !path.starts_with(b"/") || path.contains(&0) || entry.path.split('/').any(|name| name == "..") {
        return Err(Refusal::new(format!("it holds the path `{shown}', which climbs out or is not valid")));
    }
    let cannot = |errno: Errno| Refusal { errno, cause: format!("its `{shown}' cannot be made: {errno}") };
    if matches!(entry.path.split('/').find(|name| !matches!(*name, "" | ".")), Some("dev" | "proc")) {
        // Every sandbox has these two directories already.
        return if matches!(entry.r#type, Kind::Dir) { Ok(()) } else { Err(cannot(Errno::EROFS)) };
    }
    match entry.r#type {
        Kind::Dir => {
            make_directories(process, path).map_err(cannot)?;
            process.place(path).map_err(cannot)?;
        }
        Kind::File => {
            let data = data_encoding::BASE64.decode(entry.data.as_bytes());
            let data = data.map_err(|error| Refusal::malformed(format_args!("the base64 of `{shown}': {error}")))?;
            make_directories(process, entry.path.rsplit_once('/').unwrap_or_default().0.as_bytes()).map_err(cannot)?;
            process.write_file(path, &data).map_err(cannot)?;
        }
    }
    // The root keeps the sticky bit that lets scripts add to it.
    let mode = entry.permissions.filter(|_| process.realpath(path).is_ok_and(|path| path != b"/"));
    mode.map_or(Ok(()), |mode| process.chmod(path, mode).map_err(cannot))
}
