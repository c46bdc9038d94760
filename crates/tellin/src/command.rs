use std::io::{self, BufRead, Write};
use std::sync::Arc;

use tellin_kernel::io::Reader;
use tellin_kernel::{AddedProgram, Fd, Process, STDERR, STDIN, STDOUT};

/// What a command of your own sees: a process like any other, in pipelines, under `xargs` or in the background.
///
/// The command runs on the calling thread. The sandbox switches tasks, and notices its limits, only inside the
/// methods here: so hold no lock across them, return when one fails, and call [`Context::checkpoint`] in long loops.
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
}

pub(crate) fn adapt(name: &str, run: impl Fn(&Context<'_>) -> io::Result<u8> + Send + Sync + 'static) -> AddedProgram {
    let name = name.to_owned();
    Arc::new(move |process, argv| {
        run(&Context { process, arguments: &argv[1..] }).unwrap_or_else(|error| {
            // There is nowhere left to report a failure to write this.
            let _ = process.write(STDERR, format!("{name}: {error}\n").as_bytes());
            1
        })
    })
}

impl Context<'_> {
    /// The arguments, without the command's name.
    pub fn args(&self) -> &[&[u8]] {
        self.arguments
    }

    /// The value of an exported variable.
    pub fn env(&self, name: &str) -> Option<Vec<u8>> {
        self.process.env().get(name.as_bytes()).map(<[u8]>::to_vec)
    }

    /// The working directory.
    pub fn cwd(&self) -> io::Result<Vec<u8>> {
        Ok(self.process.cwd()?)
    }

    /// Standard input. Each reader has its own buffer, so take one and keep it.
    pub fn stdin(&self) -> impl BufRead {
        Reader::new(self.process, STDIN)
    }

    /// Standard output, unbuffered.
    pub fn stdout(&self) -> impl Write {
        Descriptor(self.process, STDOUT)
    }

    /// Standard error, unbuffered.
    pub fn stderr(&self) -> impl Write {
        Descriptor(self.process, STDERR)
    }

    /// Opens a file of the sandbox for reading, with the script's permissions.
    pub fn open<P: AsRef<[u8]>>(&self, path: P) -> io::Result<impl BufRead + use<'_, P>> {
        Ok(Reader::open(self.process, path.as_ref())?)
    }

    /// Creates or replaces a file of the sandbox, with the script's permissions.
    pub fn write_file(&self, path: impl AsRef<[u8]>, contents: impl AsRef<[u8]>) -> io::Result<()> {
        Ok(self.process.write_file(path.as_ref(), contents.as_ref())?)
    }

    /// Lets other tasks run, and fails if the command has been killed or the call is over.
    pub fn checkpoint(&self) -> io::Result<()> {
        Ok(self.process.yield_now()?)
    }
}

impl std::fmt::Debug for Context<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Context").finish_non_exhaustive()
    }
}

struct Descriptor<'a>(&'a Process, Fd);

impl Write for Descriptor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(self.1, bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
