//! The log: a file a day, of which the last few are kept.

use std::io::{self, Write};
use std::path::PathBuf;

use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::paths::{Paths, make_private};

const FILES_KEPT: usize = 7;

/// Opens the day's file for each line. Lines are rare, so this keeps a shell from holding a descriptor for them.
struct Log(PathBuf);

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        make_private(&self.0).map_err(io::Error::other)?;
        let files = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(FILES_KEPT);
        files.filename_prefix("tellin").filename_suffix("log").build(&self.0).map_err(io::Error::other)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends this process's `tracing` events to the log. No file is touched until there is one.
pub(crate) fn start(paths: &Paths) {
    let setting = std::env::var("TELLIN_LOG").ok().filter(|level| !level.is_empty());
    let level = setting.map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let directory = paths.log.clone();
    let log = tracing_subscriber::fmt().with_max_level(*level.as_ref().unwrap_or(&LevelFilter::INFO));
    let log = log.log_internal_errors(false).with_writer(move || Log(directory.clone()));
    _ = tracing::subscriber::set_global_default(log.finish());
    if let Err(error) = level {
        tracing::warn!("TELLIN_LOG: {error}");
    }
}
