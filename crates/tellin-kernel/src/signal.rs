//! Signal numbers and names, as on Linux.

/// A signal from 1 to 64, or [`Signal::PROBE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signal(u8);

/// What a process does when a signal arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// The signal becomes pending, until the process takes it.
    Catch,
}

macro_rules! signals {
    ($($name:ident $number:literal)*) => {
        impl Signal {
            $(pub const $name: Signal = Signal($number);)*
        }
        const STANDARD_NAMES: [&str; 31] = [$(stringify!($name),)*];
    };
}

signals! {
    HUP 1 INT 2 QUIT 3 ILL 4 TRAP 5 ABRT 6 BUS 7 FPE 8 KILL 9 USR1 10 SEGV 11 USR2 12 PIPE 13 ALRM 14 TERM 15
    STKFLT 16 CHLD 17 CONT 18 STOP 19 TSTP 20 TTIN 21 TTOU 22 URG 23 XCPU 24 XFSZ 25 VTALRM 26 PROF 27 WINCH 28
    IO 29 PWR 30 SYS 31
}

#[rustfmt::skip]
const REAL_TIME_NAMES: [&str; 31] = [
    "RTMIN", "RTMIN+1", "RTMIN+2", "RTMIN+3", "RTMIN+4", "RTMIN+5", "RTMIN+6", "RTMIN+7", "RTMIN+8", "RTMIN+9",
    "RTMIN+10", "RTMIN+11", "RTMIN+12", "RTMIN+13", "RTMIN+14", "RTMIN+15", "RTMAX-14", "RTMAX-13", "RTMAX-12",
    "RTMAX-11", "RTMAX-10", "RTMAX-9", "RTMAX-8", "RTMAX-7", "RTMAX-6", "RTMAX-5", "RTMAX-4", "RTMAX-3", "RTMAX-2",
    "RTMAX-1", "RTMAX",
];

#[rustfmt::skip]
const DESCRIPTIONS: [&str; 31] = [
    "Hangup", "Interrupt", "Quit", "Illegal instruction", "Trace/breakpoint trap", "Aborted", "Bus error",
    "Floating point exception", "Killed", "User defined signal 1", "Segmentation fault", "User defined signal 2",
    "Broken pipe", "Alarm clock", "Terminated", "Stack fault", "Child exited", "Continued", "Stopped (signal)",
    "Stopped", "Stopped (tty input)", "Stopped (tty output)", "Urgent I/O condition", "CPU time limit exceeded",
    "File size limit exceeded", "Virtual timer expired", "Profiling timer expired", "Window changed", "I/O possible",
    "Power failure", "Bad system call",
];

impl Signal {
    /// Signal 0, which only asks whether the process exists.
    pub const PROBE: Signal = Signal(0);

    /// The signal with this number, from 0 to 64.
    pub fn from_number(number: i64) -> Option<Signal> {
        (0..=64).contains(&number).then_some(Signal(number as u8))
    }

    /// The signal with this name, in any case and with or without `SIG`.
    pub fn from_name(name: &[u8]) -> Option<Signal> {
        let bare = name.split_at_checked(3).filter(|(prefix, _)| prefix.eq_ignore_ascii_case(b"SIG"));
        let name = bare.map_or(name, |(_, rest)| rest);
        Signal::all().find(|signal| signal.name().is_some_and(|known| known.as_bytes().eq_ignore_ascii_case(name)))
    }

    /// Signals 1 to 64.
    pub fn all() -> impl Iterator<Item = Signal> {
        (1..=64).map(Signal)
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// The name without `SIG`. Signals 0, 32 and 33 have none.
    pub fn name(self) -> Option<&'static str> {
        match usize::from(self.0) {
            number @ 1..=31 => Some(STANDARD_NAMES[number - 1]),
            number @ 34..=64 => Some(REAL_TIME_NAMES[number - 34]),
            _ => None,
        }
    }

    /// The text of `strsignal`.
    pub fn description(self) -> String {
        match usize::from(self.0) {
            number @ 1..=31 => DESCRIPTIONS[number - 1].to_owned(),
            number @ 34..=64 => format!("Real-time signal {}", number - 34),
            number => format!("Unknown signal {number}"),
        }
    }

    /// This signal's place in a set of signals.
    pub(crate) fn bit(self) -> u64 {
        if self.0 == 0 { 0 } else { 1 << (self.0 - 1) }
    }

    pub(crate) fn lowest_in(set: u64) -> Option<Signal> {
        (set != 0).then(|| Signal(set.trailing_zeros() as u8 + 1))
    }
}
