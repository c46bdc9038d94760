//! `time`, and times as text.

use std::time::Duration;

use tellin_kernel::STDERR;
use tellin_kernel::memory::Buffer;
use tellin_syntax::tree::Timing;
use tellin_text::time::{self, Flavour, Zone};

use super::{Block, Shell};
use crate::interrupt::{Interrupt, Run};
use crate::variables::{Attributes, Slot};

fn seconds(whole: u64, duration: Duration, precision: usize) -> String {
    let fraction = format!(".{:03}", duration.subsec_millis());
    format!("{whole}{}", &fraction[..if precision == 0 { 0 } else { precision + 1 }])
}

/// `1m2.345s`
pub fn minutes_and_seconds(duration: Duration, precision: usize) -> String {
    format!("{}m{}s", duration.as_secs() / 60, seconds(duration.as_secs() % 60, duration, precision))
}

impl Shell<'_> {
    /// All processor time counts as the user's: the sandbox's kernel keeps no account of its own.
    pub(super) fn report_timer(&mut self, timing: Timing) {
        let Some(Block::Timer(started, used)) = self.stacks.blocks.pop() else { return };
        let (real, user) = (self.process.monotonic() - started, self.process.cpu_time() - used);
        if self.is_zsh() {
            self.process.write(STDERR, &self.zsh_timing(real, user)).ok();
            return;
        }
        let format = match (timing, self.setting(Slot::TIMEFORMAT)) {
            (Timing::Posix, _) => "real %2R\nuser %2U\nsys %2S".into(),
            (_, format) => format.unwrap_or_else(|| "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS".into()),
        };
        let (mut rest, mut report) = (&*format, Vec::new());
        while let [byte, after @ ..] = rest {
            rest = after;
            if *byte != b'%' || rest.is_empty() {
                report.push(*byte);
                continue;
            }
            let precision =
                rest.split_off_first_if(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0').min(3));
            let long = rest.split_off_first_if(|&byte| byte == b'l').is_some();
            let show = |time: Duration| {
                if long { minutes_and_seconds(time, precision) } else { seconds(time.as_secs(), time, precision) }
            };
            let field = match rest.split_off_first().copied().unwrap_or(b' ') {
                b'%' => "%".to_string(),
                b'R' | b'E' => show(real),
                b'U' => show(user),
                b'S' => show(Duration::ZERO),
                b'P' => format!("{:.2}", (100.0 * user.as_secs_f64() / real.as_secs_f64().max(1e-6)).min(100.0)),
                other => return self.report(text!("TIMEFORMAT: `", [other], "': invalid format character")),
            };
            report.extend_from_slice(field.as_bytes());
        }
        if !format.is_empty() {
            self.process.write(STDERR, &text!(report, "\n")).ok();
        }
    }

    /// The seconds that a text spells in a format. The error is a conversion that we cannot read.
    pub fn read_time(&self, format: &[u8], text: &[u8]) -> Result<Option<i64>, u8> {
        time::read(format, text, &self.zone())
    }

    /// Only an exported `TZ` counts, as the C library sees no other.
    fn zone(&self) -> Zone {
        Zone::new(
            &self
                .setting(Slot::TZ)
                .filter(|_| self.variables.get(Slot::TZ).is(Attributes::EXPORTED))
                .or_else(|| self.process.local_zone().map(Into::into))
                .unwrap_or_default(),
        )
    }

    /// `strftime` of these seconds, or of now.
    pub fn format_time(&self, format: &[u8], seconds: Option<i64>) -> Run<Vec<u8>> {
        let nanoseconds = seconds.map_or_else(|| self.process.now(), |seconds| i128::from(seconds) * 1_000_000_000);
        let mut text = Buffer::new();
        let written = time::format(format, nanoseconds, &self.zone(), Flavour::C, &mut text);
        if written.is_err() && self.process.is_stopped() { Err(Interrupt::Stopped) } else { Ok(text.into_vec()) }
    }
}

trait Prefix {
    fn split_off_first_if(&mut self, accepts: impl Fn(&u8) -> bool) -> Option<u8>;
}

impl Prefix for &[u8] {
    fn split_off_first_if(&mut self, accepts: impl Fn(&u8) -> bool) -> Option<u8> {
        self.first().is_some_and(accepts).then(|| self.split_off_first().copied()).flatten()
    }
}
