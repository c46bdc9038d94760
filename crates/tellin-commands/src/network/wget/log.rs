//! wget's log, and the way that it writes amounts.

use std::time::Duration;

use super::settings::Settings;
use crate::frame::*;
use crate::network::{File, format_time};
use tellin_kernel::{Fd, Process, STDERR, STDOUT};
use tellin_text::time::Zone;

const DOT: u64 = 1024;
const DOTS_IN_ROW: u64 = 50;

/// How much is logged, and how much must be for a message to appear.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Quiet,
    Brief,
    #[default]
    Verbose,
}

pub(super) struct Log<'a> {
    process: &'a Process,
    fd: Fd,
    _file: Option<File<'a>>,
    level: Level,
    zone: Zone,
}

/// A number with three figures, or more if it is large.
fn rounded(value: f64) -> String {
    format!("{value:.*}", if value >= 99.95 { 0 } else { 1 + usize::from(value < 9.995) })
}

/// Bytes a second, and the prefix of their unit.
fn scaled_rate(bytes: u64, time: Duration) -> (String, &'static str) {
    let rate = bytes as f64 / time.as_secs_f64().max(1e-6);
    let power = (1..4).take_while(|&power| rate >= 1024f64.powi(power)).count();
    (rounded(rate / 1024f64.powi(power as i32)), &" KMG"[power..=power])
}

pub(super) fn rate(bytes: u64, time: Duration) -> String {
    let (number, prefix) = scaled_rate(bytes, time);
    format!("{number} {}B/s", prefix.trim())
}

fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        ..0.001 => "0s".to_owned(),
        time @ ..0.0095 => format!("{time:.3}s"),
        time @ ..0.095 => format!("{time:.2}s"),
        time @ ..9.95 => format!("{time:.1}s"),
        time => format!("{time:.0}s"),
    }
}

fn short_size(bytes: u64) -> String {
    let power = bytes.checked_ilog(1024).unwrap_or(0) as usize;
    let value = bytes as f64 / 1024f64.powi(power as i32);
    if power == 0 {
        bytes.to_string()
    } else {
        format!("{value:.*}{}", usize::from(value < 10.0), &" KMGTPE"[power..=power])
    }
}

/// Such as `2048 (2.0K)`.
pub(super) fn size(bytes: u64) -> String {
    if bytes < 1024 { bytes.to_string() } else { format!("{bytes} ({})", short_size(bytes)) }
}

impl<'a> Log<'a> {
    pub(super) fn new(run: &Run<'a>, settings: &Settings, file: Option<File<'a>>) -> Log<'a> {
        let fd = file.as_ref().map_or(if settings.log.is_some() { STDOUT } else { STDERR }, |file| file.fd);
        Log { process: run.process, fd, _file: file, level: settings.level, zone: run.zone() }
    }

    pub(super) fn print(&self, level: Level, message: &str) {
        if self.level >= level {
            // There is nowhere to tell of a failure.
            _ = self.process.write(self.fd, message.as_bytes());
        }
    }

    /// Prints one message in the whole log, and another under `-nv`.
    pub(super) fn either(&self, verbose: &str, brief: &str) {
        self.print(Level::Brief, if self.level == Level::Verbose { verbose } else { brief });
    }

    pub(super) fn now(&self) -> String {
        format_time("%Y-%m-%d %H:%M:%S", self.process.now(), &self.zone)
    }

    /// The last row of dots, for a file that has reached `size`, of which `fetched` came in `time`.
    pub(super) fn progress(&self, level: Level, size: u64, total: Option<u64>, fetched: u64, time: Duration) {
        let (row, filled) = (size / DOT / DOTS_IN_ROW, size / DOT % DOTS_IN_ROW);
        let dot =
            |index| format!("{}{}", if index % 10 == 0 { " " } else { "" }, if index < filled { '.' } else { ' ' });
        let dots: String = (0..DOTS_IN_ROW).map(dot).collect();
        let share =
            total.filter(|&total| total > 0).map(|total| format!("{:3}%", u128::from(size) * 100 / u128::from(total)));
        let (number, prefix) = scaled_rate(fetched, time);
        let line = format!(
            "\n{:6}K{dots}{} {number:>4}{prefix}={}\n\n",
            row * DOTS_IN_ROW,
            share.unwrap_or_default(),
            seconds(time)
        );
        self.print(level, &line);
    }

    pub(super) fn summary(&self, wall: Duration, files: u64, bytes: u64, time: Duration) {
        let amount = format!("{files} files, {} in {} ({})", short_size(bytes), seconds(time), rate(bytes, time));
        self.print(
            Level::Brief,
            &format!("FINISHED --{}--\nTotal wall clock time: {}\nDownloaded: {amount}\n", self.now(), seconds(wall)),
        );
    }
}
