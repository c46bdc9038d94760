use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{self, Poll, Wake, Waker};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tellin_kernel::{
    AddedProgram, Callback, Errno, Exchange, Fd, OpenFlags, Process, Replies, Request, STDERR, STDIN, STDOUT, Wait,
};

const READ_SIZE: usize = 32 << 10;

/// What a command of your own sees: a process like any other, in pipelines, under `xargs` or in the background.
///
/// The command runs on the calling thread, or under `par-each` on several others at once. The sandbox switches tasks,
/// and notices its limits, only inside the methods here: so hold no lock across them, return when one fails, and call
/// [`Context::checkpoint`] in long loops.
///
/// ```
/// use std::io::{BufRead, Write};
///
/// let mut sandbox = tellin::Sandbox::builder()
///     .command("shout", |context| {
///         for line in context.stdin().lines() {
///             writeln!(context.stdout(), "{}!", line?.to_uppercase())?;
///         }
///         Ok(0)
///     })
///     .build()?;
/// assert_eq!(sandbox.run("yes | shout | head -n 2").stdout_text(), "Y!\nY!\n");
/// # Ok::<(), tellin::Error>(())
/// ```
pub struct Context<'a> {
    process: &'a Process,
    arguments: &'a [&'a [u8]],
    /// Made when the command first waits.
    waiting: OnceCell<(Exchange<()>, Arc<Alarm>)>,
    callback: Callback<'a>,
}

/// Wakes a command from any thread. At most one reply is ever on its way, so that never blocks.
struct Alarm {
    replies: Replies<()>,
    is_ringing: AtomicBool,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if !self.is_ringing.swap(true, Ordering::AcqRel) {
            // The command may have ended.
            let _ = self.replies.send(());
        }
    }
}

/// The replies are `None` under replay.
fn listen(process: &Process) -> Result<(Exchange<()>, Option<Replies<()>>), Errno> {
    let (request, mut replies) = (Request { summary: "wait for the embedder", identity: &[], event: None }, None);
    let exchange = process.exchange(request, |remote| {
        replies = Some(remote.replies);
        Box::new(())
    })?;
    Ok((exchange, replies))
}

/// What a command did to its process, for the journal. These are stored by position: only add variants, at the end.
#[derive(Serialize, Deserialize)]
enum Action {
    Exit(u8),
    Variable(String, Option<ByteBuf>),
    Directory,
    Open(ByteBuf),
    Close(Fd),
    Read {
        fd: Fd,
        most: usize,
    },
    /// The checksum of what the `Read` before it gave.
    Got(u32),
    Write(Fd, ByteBuf),
    WriteFile(ByteBuf, ByteBuf),
    Checkpoint,
    Listen,
    Wait,
}

pub(crate) fn adapt(name: &str, run: impl Fn(&Context<'_>) -> io::Result<u8> + Send + Sync + 'static) -> AddedProgram {
    let name = name.to_owned();
    Arc::new(move |process, argv| {
        let Ok(callback) = process.begin_callback(&name, &argv[1..]) else { return 1 };
        let context = Context { process, arguments: &argv[1..], waiting: OnceCell::new(), callback };
        let status = run(&context).unwrap_or_else(|error| {
            // There is nowhere left to report a failure to write this.
            let _ = context.stderr().write_all(format!("{name}: {error}\n").as_bytes());
            1
        });
        context.callback.note(|| Action::Exit(status));
        status
    })
}

/// Stands for the command `name` under replay.
pub(crate) fn replayed(name: String) -> AddedProgram {
    Arc::new(move |process, argv| {
        process.begin_callback(&name, &argv[1..]).and_then(|callback| act_again(process, &callback)).unwrap_or(1)
    })
}

/// What failed then fails now, and the command's answer to that is among its later actions.
fn act_again(process: &Process, callback: &Callback<'_>) -> Result<u8, Errno> {
    let (mut got, mut exchange) = (Vec::new(), None);
    loop {
        let _ = match callback.replayed()? {
            Action::Exit(status) => return Ok(status),
            Action::Variable(name, value)
                if process.env().get(name.as_bytes()) != value.as_ref().map(|value| &value[..]) =>
            {
                return Err(callback.differs(&format!("its variable {name}")));
            }
            Action::Got(checksum) if checksum != crc32fast::hash(&got) => return Err(callback.differs("its input")),
            Action::Variable(..) | Action::Got(_) => Ok(()),
            Action::Directory => process.cwd().map(drop),
            Action::Open(path) => process.open(&path, OpenFlags::READ, 0).map(drop),
            Action::Close(fd) => process.close(fd),
            Action::Read { fd, most } => {
                got.resize(most.min(READ_SIZE), 0);
                let count = process.read(fd, &mut got);
                got.truncate(count.unwrap_or(0));
                Ok(())
            }
            Action::Write(fd, bytes) => process.write(fd, &bytes),
            Action::WriteFile(path, contents) => process.write_file(&path, &contents),
            Action::Checkpoint => process.yield_now(),
            Action::Listen => listen(process).map(|(made, _)| exchange = Some(made)),
            Action::Wait => exchange.iter().try_for_each(|exchange| exchange.receive(process, Wait::FOREVER).map(drop)),
        };
    }
}

impl Context<'_> {
    /// The arguments, without the command's name.
    pub fn args(&self) -> &[&[u8]] {
        self.arguments
    }

    /// The value of an exported variable.
    pub fn env(&self, name: &str) -> Option<Vec<u8>> {
        let value = self.process.env().get(name.as_bytes()).map(<[u8]>::to_vec);
        self.callback.note(|| Action::Variable(name.to_owned(), value.clone().map(ByteBuf::from)));
        value
    }

    /// All the exported variables, by name.
    pub fn vars(&self) -> Vec<(String, Vec<u8>)> {
        let environment = self.process.env();
        let names = environment.iter().filter_map(|(name, _)| str::from_utf8(name).ok());
        names.filter_map(|name| Some((name.to_owned(), self.env(name)?))).collect()
    }

    /// Waits for `future`, which another thread wakes. Meanwhile the script's other tasks run, and its timeout holds.
    ///
    /// # Errors
    /// If the command is killed or the call ends first.
    pub fn block_on<F: Future>(&self, future: F) -> io::Result<F::Output> {
        let (exchange, alarm) = match self.waiting.get() {
            Some(waiting) => waiting,
            None => {
                self.callback.note(|| Action::Listen);
                let (exchange, replies) = listen(self.process)?;
                let alarm = Alarm { replies: replies.ok_or(Errno::EIO)?, is_ringing: AtomicBool::new(false) };
                self.waiting.get_or_init(|| (exchange, Arc::new(alarm)))
            }
        };
        let (mut future, waker) = (std::pin::pin!(future), Waker::from(alarm.clone()));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
                return Ok(output);
            }
            self.callback.note(|| Action::Wait);
            exchange.receive(self.process, Wait::FOREVER)?;
            alarm.is_ringing.swap(false, Ordering::AcqRel);
        }
    }

    /// The working directory.
    pub fn cwd(&self) -> io::Result<Vec<u8>> {
        self.callback.note(|| Action::Directory);
        Ok(self.process.cwd()?)
    }

    /// Standard input. Each reader has its own buffer, so take one and keep it.
    pub fn stdin(&self) -> impl BufRead {
        BufReader::with_capacity(READ_SIZE, Descriptor { context: self, fd: STDIN, is_own: false })
    }

    /// Standard output, unbuffered.
    pub fn stdout(&self) -> impl Write {
        Descriptor { context: self, fd: STDOUT, is_own: false }
    }

    /// Standard error, unbuffered.
    pub fn stderr(&self) -> impl Write {
        Descriptor { context: self, fd: STDERR, is_own: false }
    }

    /// Opens a file of the sandbox for reading, with the script's permissions.
    pub fn open<P: AsRef<[u8]>>(&self, path: P) -> io::Result<impl BufRead + use<'_, P>> {
        self.callback.note(|| Action::Open(path.as_ref().to_vec().into()));
        let fd = self.process.open(path.as_ref(), OpenFlags::READ, 0)?;
        Ok(BufReader::with_capacity(READ_SIZE, Descriptor { context: self, fd, is_own: true }))
    }

    /// Creates or replaces a file of the sandbox, with the script's permissions.
    pub fn write_file(&self, path: impl AsRef<[u8]>, contents: impl AsRef<[u8]>) -> io::Result<()> {
        self.callback.note(|| Action::WriteFile(path.as_ref().to_vec().into(), contents.as_ref().to_vec().into()));
        Ok(self.process.write_file(path.as_ref(), contents.as_ref())?)
    }

    /// Lets other tasks run, and fails if the command has been killed or the call is over.
    pub fn checkpoint(&self) -> io::Result<()> {
        self.callback.note(|| Action::Checkpoint);
        Ok(self.process.yield_now()?)
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Context").finish_non_exhaustive()
    }
}

struct Descriptor<'a> {
    context: &'a Context<'a>,
    fd: Fd,
    is_own: bool,
}

impl Drop for Descriptor<'_> {
    fn drop(&mut self) {
        if self.is_own {
            self.context.callback.note(|| Action::Close(self.fd));
            // A stopped process closes everything as it ends.
            let _ = self.context.process.close(self.fd);
        }
    }
}

impl Read for Descriptor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Context { process, callback, .. }, most) = (self.context, buffer.len().min(READ_SIZE));
        callback.note(|| Action::Read { fd: self.fd, most });
        let count = process.read(self.fd, &mut buffer[..most])?;
        callback.note(|| Action::Got(crc32fast::hash(&buffer[..count])));
        Ok(count)
    }
}

impl Write for Descriptor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.context.callback.note(|| Action::Write(self.fd, bytes.to_vec().into()));
        self.context.process.write(self.fd, bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
