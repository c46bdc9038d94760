use std::fmt;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use tellin_host::{Cancellation, Input, Listener, Watch};

/// The language of a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// bash 5.2.
    #[default]
    Bash,
    /// bash in its posix mode.
    Posix,
    /// zsh 5.9.
    Zsh,
}

/// One of a script's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Ends calls from another thread. Clones share one flag, which stays set once it is.
///
/// ```
/// use tellin::{Call, CancelToken, ErrorClass, Sandbox};
///
/// let token = CancelToken::new();
/// let call = Call::new("sleep 1000").cancel_token(token.clone());
/// let running = std::thread::spawn(move || Sandbox::new().run_with(call));
/// token.cancel();
/// assert_eq!(running.join().unwrap()?.error_class, Some(ErrorClass::Cancelled));
/// # Ok::<(), tellin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(pub(crate) Arc<Cancellation>);

impl CancelToken {
    /// A token that has not been cancelled.
    pub fn new() -> CancelToken {
        CancelToken::default()
    }

    /// Ends every call that has this token, now or later.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether [`CancelToken::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// The script, and how the shell is started on it.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// `None` to read it from standard input.
    pub(crate) text: Option<Vec<u8>>,
    pub(crate) is_file: bool,
    pub(crate) name: Option<Vec<u8>>,
    pub(crate) arguments: Vec<Vec<u8>>,
    pub(crate) options: Vec<Vec<u8>>,
    pub(crate) environment: Vec<(Vec<u8>, Vec<u8>)>,
    pub(crate) dialect: Dialect,
    /// Where the commands come from, in an interactive shell.
    pub(crate) terminal: Option<Arc<dyn crate::terminal::Terminal>>,
}

/// A script with the settings of one call, for [`Sandbox::run_with`](crate::Sandbox::run_with).
///
/// Pass untrusted text as an argument, a variable or input, so that it is never read as code:
///
/// ```
/// use tellin::{Call, Sandbox};
///
/// let call = Call::new(r#"read -r line; echo "$1 $line in $PWD""#).arg("$(boom)").stdin("text\n").cwd("/tmp");
/// assert_eq!(Sandbox::new().run_with(call)?.stdout_text(), "$(boom) text in /tmp\n");
/// # Ok::<(), tellin::Error>(())
/// ```
#[must_use]
pub struct Call {
    pub(crate) script: Script,
    pub(crate) cwd: Option<Vec<u8>>,
    pub(crate) timeout: Option<Option<Duration>>,
    pub(crate) input: Input,
    pub(crate) is_atomic: bool,
    pub(crate) inherits_output: bool,
    pub(crate) listener: Option<Listener>,
    pub(crate) cancel_token: Option<CancelToken>,
    pub(crate) watch: Option<Watch>,
    /// What runs in place of the shell.
    pub(crate) plugin: Option<crate::plugin::Invocation>,
}

impl Call {
    /// Runs `script` as `bash -c` would.
    pub fn new(script: impl AsRef<[u8]>) -> Call {
        let mut call = Call::from_stdin();
        call.script.text = Some(script.as_ref().to_vec());
        call
    }

    /// Runs `text` as bash would run a file called `name` that held it. No file is opened.
    pub fn from_file_text(name: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> Call {
        let mut call = Call::new(text).name(name);
        call.script.is_file = true;
        call
    }

    /// Runs the commands that come on the call's standard input, each as it arrives.
    pub fn from_stdin() -> Call {
        Call {
            script: Script::default(),
            cwd: None,
            timeout: None,
            input: Input::default(),
            is_atomic: false,
            inherits_output: false,
            listener: None,
            cancel_token: None,
            watch: None,
            plugin: None,
        }
    }

    /// Sets `$0`.
    pub fn name(mut self, name: impl AsRef<[u8]>) -> Call {
        self.script.name = Some(name.as_ref().to_vec());
        self
    }

    /// Adds a positional parameter: the first is `$1`.
    pub fn arg(mut self, argument: impl AsRef<[u8]>) -> Call {
        self.script.arguments.push(argument.as_ref().to_vec());
        self
    }

    /// Turns on an option as `set -o` does, such as `errexit` or `pipefail`.
    pub fn option(mut self, name: &str) -> Call {
        self.script.options.extend([b"-o".to_vec(), name.into()]);
        self
    }

    /// Chooses the script's language.
    pub fn dialect(mut self, dialect: Dialect) -> Call {
        self.script.dialect = dialect;
        self
    }

    /// Exports a variable for this call only.
    pub fn env(mut self, name: &str, value: impl AsRef<[u8]>) -> Call {
        self.script.environment.push((name.into(), value.as_ref().to_vec()));
        self
    }

    /// Starts in this directory. The sandbox's own stays what it was, even if the script uses `cd`.
    pub fn cwd(mut self, directory: impl AsRef<[u8]>) -> Call {
        self.cwd = Some(directory.as_ref().to_vec());
        self
    }

    /// Replaces the policy's timeout for this call. `None` lifts it.
    pub fn timeout(mut self, time: impl Into<Option<Duration>>) -> Call {
        self.timeout = Some(time.into());
        self
    }

    /// Undoes the call unless its status is 0: the files, overlays and shell state go back to what they were. What it
    /// did outside the sandbox, such as on an `rw` mount, stays done.
    pub fn atomic(mut self) -> Call {
        self.is_atomic = true;
        self
    }

    /// Gives the script these bytes as standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Call {
        self.input = Input::Bytes(bytes.as_ref().to_vec());
        self
    }

    /// Streams standard input from `reader`. It may block: a thread reads it, a little ahead of the script, and
    /// lasts until the read that is under way when the call ends has returned.
    pub fn stdin_from(mut self, reader: impl Read + Send + 'static) -> Call {
        self.input = Input::Reader(Box::new(reader));
        self
    }

    /// Gives the script this process's standard input.
    pub fn inherit_stdin(mut self) -> Call {
        self.input = Input::Inherit;
        self
    }

    /// Sends output to this process's standard output and error, uncapped, instead of into the outcome.
    pub fn inherit_output(mut self) -> Call {
        self.inherits_output = true;
        self
    }

    /// Shows `listener` all output as it comes, in order and uncapped. It runs on the calling thread, and the script
    /// waits for it.
    pub fn on_output(mut self, mut listener: impl FnMut(Stream, &[u8]) + Send + 'static) -> Call {
        self.listener = Some(Box::new(move |stream, bytes| match stream {
            tellin_kernel::Stream::Output => listener(Stream::Stdout, bytes),
            tellin_kernel::Stream::Error => listener(Stream::Stderr, bytes),
        }));
        self
    }

    /// Lets another thread end this call.
    pub fn cancel_token(mut self, token: CancelToken) -> Call {
        self.cancel_token = Some(token);
        self
    }

    /// Asks `should_cancel` on the calling thread, about every 20 ms. Once it says so, the call ends as cancelled, and
    /// so does its [token](Call::cancel_token).
    pub fn cancel_when(mut self, should_cancel: impl FnMut() -> bool + Send + 'static) -> Call {
        self.watch = Some(Box::new(should_cancel));
        self
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.script.text.as_deref().map(String::from_utf8_lossy);
        formatter.debug_struct("Call").field("script", &text).finish_non_exhaustive()
    }
}
