//! Naming a file, and filling it.

use super::fetch::{Job, Next};
use super::log::{self, Level};
use super::{Status, Wget};
use crate::frame::*;
use crate::network::{File, make_parents, names, parse_http_date, range_start, text};
use tellin_kernel::network::{Failure, Head, HttpError, Transfer, Url, percent_decode};
use tellin_kernel::{OpenFlags, STDOUT};

/// It leaves room for a suffix such as `.1`.
const LONGEST_NAME: usize = 236;

/// A name that stays in its directory, and holds no control character.
fn harmless(name: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| {
        if byte == b'/' || byte.is_ascii_control() || matches!(name, b"." | b"..") {
            format!("%{byte:02X}").into_bytes()
        } else {
            vec![byte]
        }
    };
    name.iter().flat_map(escape).take(LONGEST_NAME).collect()
}

impl Wget<'_, '_> {
    fn in_directory(&self, name: &[u8]) -> Vec<u8> {
        self.settings.directory.map_or_else(|| harmless(name), |directory| [directory, b"/", &harmless(name)].concat())
    }

    /// The file that a URL would be saved to, if none were in the way.
    pub(super) fn path_for(&self, url: &Url) -> Vec<u8> {
        let name = url.path().rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index.html");
        let name = url.query().map_or(name.to_owned(), |query| format!("{name}?{query}"));
        self.settings.document.map_or_else(|| self.in_directory(&percent_decode(name.as_bytes())), <[u8]>::to_vec)
    }

    /// Under `-nc`, says so if the file exists.
    pub(super) fn is_kept(&self, path: &[u8]) -> bool {
        let is_kept =
            self.settings.keeps_existing && self.settings.document.is_none() && self.run.process.stat(path).is_ok();
        if is_kept {
            self.log
                .print(Level::Verbose, &format!("File {} already there; not retrieving.\n\n", self.run.quote(path)));
        }
        is_kept
    }

    /// Under `-N`, whether the file is as new as the server's, and as long.
    pub(super) fn is_current(&self, job: &Job, head: &Head) -> bool {
        let compares = self.settings.compares_times && self.settings.document.is_none() && !job.has_path;
        let times = head
            .value("last-modified")
            .filter(|_| compares)
            .and_then(parse_http_date)
            .zip(self.run.process.stat(&job.path).ok());
        times.is_some_and(|(remote, file)| {
            remote <= file.modified && head.length().is_none_or(|length| length == file.size)
        })
    }

    /// Settles the name, at the first response that has a body to save. `false` means that the file is kept.
    fn choose_path(&self, job: &mut Job, head: &Head) -> Result<bool> {
        let settings = self.settings;
        if std::mem::replace(&mut job.has_path, true) || settings.document.is_some() {
            return Ok(true);
        }
        let header = head.value("content-disposition").filter(|_| settings.takes_suggested_name);
        if let Some(name) = header.and_then(|header| names::suggested(header, true)) {
            job.path = self.in_directory(&name);
        }
        if self.is_kept(&job.path) {
            return Ok(false);
        }
        let (stem, mut suffix) = (job.path.clone(), 0);
        while !settings.continues && !settings.compares_times && self.run.process.lstat(&job.path).is_ok() {
            suffix += 1;
            job.path = [&stem[..], format!(".{suffix}").as_bytes()].concat();
        }
        Ok(true)
    }

    pub(super) fn announce_length(&self, head: &Head, start: u64) {
        let kind = head.value("content-type").and_then(|kind| kind.split(|&byte| byte == b';').next());
        let kind = kind.map(|kind| format!(" [{}]", text(kind.trim_ascii()))).unwrap_or_default();
        let length = match head.length() {
            Some(length) if start > 0 => {
                format!("{}, {} remaining", log::size(start.saturating_add(length)), log::size(length))
            }
            Some(length) => log::size(length),
            None => "unspecified".to_owned(),
        };
        self.log.print(Level::Verbose, &format!("Length: {length}{kind}\n"));
    }

    fn cannot_write(&mut self, path: &[u8], errno: Errno) -> Result<Next> {
        self.run.process.tick(0)?;
        self.log.either("\n", "");
        self.log.print(Level::Brief, &format!("Cannot write to {} ({errno}).\n", self.run.quote(path)));
        Ok(Next::Fail(Status::File))
    }

    /// Writes the body after what the file has. If the server starts further back, that much is passed over.
    pub(super) fn save(&mut self, job: &mut Job, head: &Head, transfer: &mut Transfer) -> Result<Next> {
        let (settings, process) = (self.settings, self.run.process);
        let start = head.value("content-range").filter(|_| head.status() == 206).and_then(range_start).unwrap_or(0);
        let total = head.length().map(|length| start.saturating_add(length));
        if job.offset > 0 && total.is_some_and(|total| total <= job.offset) {
            return Ok(self.nothing_to_do());
        } else if job.offset > 0 && start > job.offset {
            self.log.print(Level::Brief, "The server sent another range than the one asked for.\n");
            return Ok(Next::Fail(Status::Network));
        } else if !self.choose_path(job, head)? {
            return Ok(Next::Done);
        }
        self.announce_length(head, start);
        let create = || {
            make_parents(process, &job.path, 0o777).map_err(|(_, errno)| errno)?;
            File::create(process, &job.path, if job.offset > 0 { OpenFlags::APPEND } else { OpenFlags::TRUNCATE })
        };
        let own = match settings.document.is_none().then(create).transpose() {
            Ok(own) => own,
            Err(errno) => {
                self.log.print(Level::Brief, &format!("{}: {errno}\n", text(&job.path)));
                return self.cannot_write(&job.path, errno);
            }
        };
        let fd = own.as_ref().or(self.document.as_ref()).map_or(STDOUT, |file| file.fd);
        let is_standard = settings.document == Some(b"-");
        let name = self.run.quote(if is_standard { b"STDOUT" } else { &job.path });
        self.log.print(Level::Verbose, &format!("Saving to: {name}\n"));
        let (began, before, mut surplus) = (process.monotonic(), job.offset, job.offset.saturating_sub(start));
        let outcome = loop {
            let bytes = match transfer.read(self.patience()) {
                Ok(Some(bytes)) => bytes,
                other => break other.map(drop),
            };
            let (old, new) = bytes.split_at(surplus.min(bytes.len() as u64) as usize);
            if let Err(errno) = process.write(fd, new) {
                return self.cannot_write(&job.path, errno);
            }
            (surplus, job.offset) = (surplus - old.len() as u64, job.offset + new.len() as u64);
        };
        let (time, fetched, size) = (process.monotonic() - began, job.offset - before, job.offset);
        self.log.progress(
            if settings.shows_progress { Level::Quiet } else { Level::Verbose },
            size,
            total,
            fetched,
            time,
        );
        let (now, of) = (self.log.now(), total.map(|total| format!("/{total}")).unwrap_or_default());
        let lead = format!("{now} ({}) - ", log::rate(fetched, time));
        if let Err(error) = outcome {
            let message = match error {
                HttpError::Failed(Failure::Truncated(Some(_))) => format!("Connection closed at byte {size}"),
                error => format!("Read error at byte {size}{of} ({})", self.reason(error)?),
            };
            self.log.print(Level::Verbose, &format!("{lead}{message}. "));
            return Ok(Next::Retry(Status::Network));
        }
        let modified = head.value("last-modified").and_then(parse_http_date).filter(|_| !settings.keeps_own_time);
        if modified.is_some() && !is_standard && process.fstat(fd)?.is_file() {
            // As for wget, a time that cannot be set is no failure.
            _ = process.set_times(&job.path, Some(process.now()), modified, true);
        }
        if head.status() < 400 {
            let saved = if is_standard { "written to stdout".to_owned() } else { format!("{name} saved") };
            let brief = format!("{now} URL:{} [{size}{of}] -> \"{}\" [{}]\n", job.shown(), text(&job.path), job.tries);
            self.log.either(&format!("{lead}{saved} [{size}{of}]\n\n"), &brief);
            (self.files, self.bytes, self.time) = (self.files + 1, self.bytes + fetched, self.time + time);
        }
        Ok(Next::Done)
    }

    pub(super) fn nothing_to_do(&self) -> Next {
        self.log.print(Level::Verbose, "\n    The file is already fully retrieved; nothing to do.\n\n");
        Next::Done
    }
}
