//! Messages and reports as zsh words them.

use std::time::Duration;

use tellin_kernel::{Errno, STDERR};

use crate::machine::{FrameKind, Shell, Trap};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

impl Trap {
    pub fn from_zsh_name(name: &[u8]) -> Option<Trap> {
        Some(match name.strip_prefix(b"SIG").unwrap_or(name) {
            b"EXIT" => Trap::Exit,
            b"ZERR" | b"ERR" => Trap::Error,
            b"DEBUG" => Trap::Debug,
            name if name.iter().any(u8::is_ascii_lowercase) => return None,
            [b'+' | b'-', ..] => return None,
            name => Trap::from_signal(name)?,
        })
    }
}

impl Shell<'_> {
    #[inline]
    pub fn is_zsh(&self) -> bool {
        self.options.has(Flag::Zsh)
    }

    /// The function, file or `eval` that is running, and the line within it.
    pub fn zsh_place(&self) -> (&[u8], u32) {
        match self.context.frames.last() {
            Some(frame) => (frame.zsh_name(), self.context.line.saturating_sub(frame.first_line)),
            None if self.context.plain_messages => (b"tellin", self.context.line),
            None => (b"zsh", self.context.line),
        }
    }

    pub fn report_as_zsh(&self, builtin: Option<&str>, message: &[u8]) {
        let (place, line) = self.zsh_place();
        let prefix = if self.context.plain_messages && self.context.frames.is_empty() {
            text!("tellin: ", builtin.map(|name| text!(name, ": ")).unwrap_or_default())
        } else {
            let line = if line > 0 { text!(Value::number(line), ":") } else { Vec::new() };
            text!(place, ":", builtin.map(|name| text!(name, ":")).unwrap_or_default(), line, " ")
        };
        self.process.write(STDERR, &text!(prefix, message, "\n")).ok();
    }

    /// A failure on `subject`, in the running dialect's order and case.
    pub fn fault(&self, subject: impl AsRef<[u8]>, errno: Errno) -> Vec<u8> {
        let reason = errno.message();
        match errno {
            _ if !self.is_zsh() => text!(subject, ": ", reason),
            Errno::EBADF => text!(subject, ": bad file descriptor"),
            _ => text!(reason[..1].to_ascii_lowercase(), reason[1..], ": ", subject),
        }
    }

    pub fn is_in_function(&self) -> bool {
        self.context.frames.iter().any(|frame| frame.kind == FrameKind::Function)
    }

    /// `time`, by `TIMEFMT`.
    pub fn zsh_timing(&self, real: Duration, user: Duration, system: Duration) -> Vec<u8> {
        let (format, mut report) = (self.setting(Slot::ZSH_TIMEFMT).unwrap_or_default(), Vec::new());
        let mut rest = &*format;
        while let Some(&byte) = rest.split_off_first() {
            let unit = matches!((byte, rest), (b'%', [b'*' | b'm' | b'u', _, ..]))
                .then(|| rest.split_off_first().copied())
                .flatten();
            let show = |time: Duration| match (unit, time.as_secs()) {
                (Some(b'm'), _) => format!("{}ms", time.as_millis()),
                (Some(b'u'), _) => format!("{}us", time.as_micros()),
                (Some(_), ..60) => format!("{:.3}", time.as_secs_f64()),
                (Some(_), whole) => format!("{}:{:05.2}", whole / 60, time.as_secs_f64() % 60.0),
                (None, _) => format!("{:.2}s", time.as_secs_f64()),
            };
            report.extend(match (byte == b'%').then(|| rest.split_off_first()).flatten() {
                None | Some(b'%') => vec![byte],
                Some(b'E') => show(real).into(),
                Some(b'U') => show(user).into(),
                Some(b'S') => show(system).into(),
                Some(b'P') => format!("{:.0}%", self.busy_percent(real, user + system)).into(),
                Some(b'J') => self.command_text().to_vec(),
                Some(&other) => vec![byte, other],
            });
        }
        text!(report, "\n")
    }
}
