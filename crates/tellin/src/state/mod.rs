//! Stored state: the `WSND` format, which `docs/formats.md` defines.

mod wasmsand;

use std::io::{Read, Write};
use std::path::Path;
use std::rc::Rc;

use tellin_host::{LockedFile, Session};
use tellin_kernel::journal::SharedJournal;
use tellin_kernel::stored::{Checked, Reader, Refusal, Writer, read_header};
use tellin_kernel::{CallOptions, Errno, HOME, Kernel, Limits, Mounted, Process};
use tellin_shell::History;

use crate::sandbox::Settings;
use crate::shell::{self, State};
use crate::{Error, Sandbox, Snapshot};

const MAGIC: &[u8; 4] = b"WSND";
const VERSION: u32 = 3;
/// The sections in their order, each with its version.
const SECTIONS: [(&str, u32); 4] = [("files", 1), ("place", 1), ("shell", 1), ("history", 1)];

/// Runs `body` as the embedder, with no timeout: how long a state takes depends only on its size.
fn within<T>(
    kernel: &mut Kernel,
    limits: Limits,
    journal: Option<SharedJournal>,
    body: impl FnOnce(&Process) -> Checked<T>,
) -> Checked<T> {
    let session = Rc::new(Session::silent(journal));
    let options = CallOptions { limits: Limits { timeout: None, ..limits }, privileged: true, keep_directory: false };
    let mut result = Err(Errno::Stopped.into());
    let report = kernel.call(session, options, |process| {
        result = body(process);
        0
    });
    report.stop.map_or(result, |stop| Err(Refusal { errno: Error::errno_of(&stop), cause: stop.message }))
}

impl Snapshot {
    pub(crate) fn export(&self, settings: &Settings, output: &mut dyn Write) -> Checked {
        let limits = Limits { memory: None, ..settings.limits };
        within(&mut self.kernel.clone(), limits, None, |process| {
            let state = self.state.clone().unwrap_or_else(|| shell::new_state(&self.first_directory));
            let [files, place, shell, history] = SECTIONS;
            let mut writer = Writer::new(output, MAGIC, VERSION)?;
            writer.section(files.0, files.1, |writer| process.save_files(writer))?;
            writer.section(place.0, place.1, |writer| process.save_place(writer))?;
            writer.section(shell.0, shell.1, |writer| {
                state.save(process, writer, |name, value| settings.is_passed(name, value))
            })?;
            writer.section(history.0, history.1, |writer| state.history.save(writer))?;
            writer.put(&())?;
            writer.flush().map(drop)
        })
    }

    /// Reads a state into a kernel like `like`, with `mounts`. Nothing that exists is changed.
    pub(crate) fn import(
        like: &Kernel,
        mounts: &[Mounted],
        limits: Limits,
        journal: Option<SharedJournal>,
        input: &mut dyn Read,
    ) -> Checked<Snapshot> {
        let version = read_header(input, MAGIC, "a state file")?;
        let mut loaded = Snapshot { kernel: like.emptied(), state: None, first_directory: HOME.into() };
        let Snapshot { kernel, state, .. } = &mut loaded;
        within(kernel, limits, journal, |process| {
            *state = Some(match version {
                1 | 2 => wasmsand::load(process, version, input, mounts)?,
                VERSION => load_sections(process, &mut Reader::new(input, limits.memory), mounts)?,
                0 => return Err(Refusal::malformed("there is no version 0")),
                newer => return Err(Refusal::too_new(format_args!("format version {newer}"))),
            });
            Ok(())
        })?;
        Ok(loaded)
    }
}

/// Goes home, or to the root if that has gone, in case the stored directory cannot be entered.
pub(crate) fn go_home(process: &Process) -> Result<(), Errno> {
    process.chdir(HOME.as_bytes()).or_else(|_| process.chdir(b"/"))
}

fn load_sections(process: &Process, reader: &mut Reader<impl Read>, mounts: &[Mounted]) -> Checked<State> {
    let [files, place, shell, history] = SECTIONS;
    expect_section(reader, Some(files))?;
    process.load_files(reader, mounts)?;
    go_home(process)?;
    expect_section(reader, Some(place))?;
    process.load_place(reader)?;
    expect_section(reader, Some(shell))?;
    let mut state = State::load(process, reader)?;
    expect_section(reader, Some(history))?;
    state.history = History::load(reader)?;
    expect_section(reader, None)?;
    if reader.advance() == Ok(false) { Ok(state) } else { Err(Refusal::new("it is damaged: it goes on after its end")) }
}

fn expect_section(reader: &mut Reader<impl Read>, expected: Option<(&str, u32)>) -> Checked {
    match reader.record::<(&str, u32)>()? {
        found if found == expected => Ok(()),
        Some((name, version)) => Err(Refusal::too_new(format_args!("version {version} of a section {name:?}"))),
        None => Err(Refusal::malformed("a section is missing")),
    }
}

/// Stored state: the files, overlay changes, variables, functions, working directory and history, as bytes. It holds
/// no grant, no secret and no host path, and every later release can import it.
impl Sandbox {
    /// The whole state, in memory. For a large one, use [`Sandbox::export_state_to`].
    ///
    /// ```
    /// let mut sandbox = tellin::Sandbox::new();
    /// sandbox.run("echo kept > notes; show() { cat ~/notes; }");
    /// let mut later = tellin::Sandbox::new();
    /// later.import_state(sandbox.export_state()?)?;
    /// assert_eq!(later.run("show").stdout_text(), "kept\n");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn export_state(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.export_state_to(&mut bytes).map(|()| bytes)
    }

    /// Streams the state out, in blocks, with no second copy in memory.
    pub fn export_state_to(&self, mut output: impl Write) -> Result<(), Error> {
        self.contents.export(&self.settings, &mut output).map_err(|refusal| Error::refused("export the state", refusal))
    }

    /// Streams the state into a file, which is replaced whole or not at all, and synced.
    pub fn export_state_to_file(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let export = &mut |output: &mut dyn Write| Ok(self.contents.export(&self.settings, output)?);
        let saved = LockedFile::lock(path.as_ref()).and_then(|file| file.replace(export));
        saved.map_err(|error| Error::refused(&format!("save the state file {}", path.as_ref().display()), error.into()))
    }

    /// Replaces the sandbox's state. Its mounts, commands and policy stay.
    ///
    /// # Errors
    /// If the state is damaged, is from a newer release, exceeds the limits, or holds changes to an overlay that this
    /// sandbox lacks. Then the sandbox is as it was.
    pub fn import_state(&mut self, state: impl AsRef<[u8]>) -> Result<(), Error> {
        self.import_state_from(state.as_ref())
    }

    /// Like [`Sandbox::import_state`], streaming. It reads `input` to its end.
    pub fn import_state_from(&mut self, mut input: impl Read) -> Result<(), Error> {
        self.load(&mut input).map_err(|refusal| Error::refused("import the state", refusal))?;
        self.changed();
        self.record_state()
    }

    pub(crate) fn load(&mut self, input: &mut dyn Read) -> Checked {
        self.load_with(&self.contents.kernel.mounted(), input)
    }

    pub(crate) fn load_with(&mut self, mounts: &[Mounted], input: &mut dyn Read) -> Checked {
        let Sandbox { contents, settings, tape, .. } = self;
        let loaded =
            tape.lend(|journal| Snapshot::import(&contents.kernel, mounts, settings.limits, journal, input))?;
        self.replace_contents(loaded);
        self.pass_variables();
        Ok(())
    }
}
