use std::borrow::Cow;
use std::time::Duration;

use tellin_host::Session;
use tellin_kernel::{self as kernel, CallReport, Errno, Signal, StopKind};

/// What happened in one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The script's status, or that of the [`ErrorClass`] which ended it.
    pub exit_code: u8,
    /// Standard output, including what was printed before a failure.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// The real time that the call took.
    pub execution_time: Duration,
    /// Which streams lost their middle to the `output` limit.
    pub truncated: Truncated,
    /// Why the sandbox ended the script, if it did.
    pub error_class: Option<ErrorClass>,
    /// The cause in words, naming the setting to raise.
    pub error: Option<String>,
    /// What the embedder should know, whatever the script did with its standard error.
    pub notices: Vec<Notice>,
    /// The paths that this call changed, sorted.
    pub changes: Vec<Change>,
    /// Whether an [atomic](crate::Call::atomic) call was undone. Then `changes` has only those on `rw` mounts.
    pub rolled_back: bool,
    /// What the call used.
    pub usage: Usage,
}

/// For each stream, whether its middle was dropped. Nothing marks the gap, which is halfway through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Truncated {
    /// Of standard output.
    pub stdout: bool,
    /// Of standard error.
    pub stderr: bool,
}

/// Why the sandbox ended a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorClass {
    /// It ran out of time, or deadlocked and could never have finished. The status is 124.
    Timeout,
    /// It ran into another limit. The status is 125.
    LimitExceeded,
    /// Its [`CancelToken`](crate::CancelToken) was cancelled. The status is 130.
    Cancelled,
    /// A command, provider or callback panicked, or the audit log or the journal could not be written. The status is 70.
    Internal,
    /// Under [replay](crate::Replay), it asked for something else than the journal has. The status is 125.
    ReplayDiverged,
}

/// Something that the embedder should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// What sort of thing happened.
    pub kind: NoticeKind,
    /// The particulars.
    pub message: String,
}

/// The sorts of [`Notice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// A command refused something that the real program accepts.
    Unsupported,
    /// The policy forbade something.
    Denied,
    /// A command does not exist.
    NotFound,
    /// A background job outlived the script and the `linger` limit.
    JobEnded,
    /// A persistent sandbox could not be saved.
    AutosaveFailed,
    /// A host program ran on a kernel that has no Landlock to confine it.
    Unconfined,
}

/// A path that a call changed. A directory that was moved stands for all that it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The absolute path in the sandbox.
    pub path: Vec<u8>,
    /// How it differs from before the call.
    pub kind: ChangeKind,
}

/// The sorts of [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It did not exist, and now does.
    Created,
    /// It was written or replaced, or its mode or times were set.
    Modified,
    /// It existed, and now does not.
    Deleted,
}

/// What a call used, as the limits count it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The most memory in use at once, in bytes.
    pub peak_memory: usize,
    /// The bytes in the sandbox's own files when the call ended.
    pub disk: u64,
    /// How many commands ran.
    pub commands: u64,
}

impl ErrorClass {
    /// The name in JSON, such as `LIMIT_EXCEEDED`.
    pub fn as_str(self) -> &'static str {
        match self {
            ErrorClass::Timeout => "TIMEOUT",
            ErrorClass::LimitExceeded => "LIMIT_EXCEEDED",
            ErrorClass::Cancelled => "CANCELLED",
            ErrorClass::Internal => "INTERNAL",
            ErrorClass::ReplayDiverged => "REPLAY_DIVERGED",
        }
    }
}

impl NoticeKind {
    /// The name in JSON, such as `not_found`.
    pub fn as_str(self) -> &'static str {
        match self {
            NoticeKind::Unsupported => "unsupported",
            NoticeKind::Denied => "denied",
            NoticeKind::NotFound => "not_found",
            NoticeKind::Unconfined => "unconfined",
            NoticeKind::JobEnded => "job_ended",
            NoticeKind::AutosaveFailed => "autosave_failed",
        }
    }
}

impl ChangeKind {
    /// The name in JSON, such as `created`.
    pub fn as_str(self) -> &'static str {
        match self {
            ChangeKind::Created => "created",
            ChangeKind::Modified => "modified",
            ChangeKind::Deleted => "deleted",
        }
    }
}

impl Outcome {
    /// Whether the status is 0.
    pub fn success(&self) -> bool {
        self.exit_code == 0
    }

    /// Standard output as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// Standard error as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }

    /// The sandbox failed after the script had ended.
    pub(crate) fn fail(&mut self, cause: String) {
        if self.error_class != Some(ErrorClass::Internal) {
            (self.exit_code, self.error_class, self.error) = (70, Some(ErrorClass::Internal), Some(cause));
        }
    }

    pub(crate) fn new(report: CallReport, session: &Session) -> Outcome {
        let (exit_code, error_class, error) = ending(&report);
        let [stdout, stderr] =
            [kernel::Stream::Output, kernel::Stream::Error].map(|stream| session.take_output(stream));
        Outcome {
            exit_code,
            truncated: Truncated { stdout: stdout.is_truncated(), stderr: stderr.is_truncated() },
            stdout: stdout.into_bytes(),
            stderr: stderr.into_bytes(),
            execution_time: session.elapsed(),
            error_class,
            error,
            notices: report.notices.into_iter().map(notice).collect(),
            changes: report.changes.into_iter().map(change).collect(),
            rolled_back: false,
            usage: Usage { peak_memory: report.peak_memory, disk: report.disk.bytes, commands: report.commands },
        }
    }
}

fn ending(report: &CallReport) -> (u8, Option<ErrorClass>, Option<String>) {
    if let Some(stop) = &report.stop {
        let (code, class) = match stop.kind {
            StopKind::Timeout => (124, ErrorClass::Timeout),
            StopKind::LimitExceeded => (125, ErrorClass::LimitExceeded),
            StopKind::Cancelled => (130, ErrorClass::Cancelled),
            StopKind::Fault => (70, ErrorClass::Internal),
            StopKind::Diverged => (125, ErrorClass::ReplayDiverged),
        };
        return (code, Some(class), Some(stop.message.clone()));
    }
    // Output that failed after its writer had gone must not pass for success.
    match (report.status.code(), report.output_error) {
        (code, None) => (code, None, None),
        (0, Some(Errno::EPIPE)) => (128 + Signal::PIPE.number(), None, None),
        (code, Some(Errno::EPIPE)) => (code, None, None),
        (code, Some(errno)) => (code.max(1), None, Some(format!("write error: {errno}"))),
    }
}

fn notice(notice: kernel::Notice) -> Notice {
    let kind = match notice.kind {
        kernel::NoticeKind::Unsupported => NoticeKind::Unsupported,
        kernel::NoticeKind::Denied => NoticeKind::Denied,
        kernel::NoticeKind::NotFound => NoticeKind::NotFound,
        kernel::NoticeKind::Unconfined => NoticeKind::Unconfined,
        kernel::NoticeKind::JobEnded => NoticeKind::JobEnded,
    };
    Notice { kind, message: notice.message }
}

fn change(change: kernel::Change) -> Change {
    let kind = match change.kind {
        kernel::ChangeKind::Created => ChangeKind::Created,
        kernel::ChangeKind::Modified => ChangeKind::Modified,
        kernel::ChangeKind::Deleted => ChangeKind::Deleted,
    };
    Change { path: change.path, kind }
}
