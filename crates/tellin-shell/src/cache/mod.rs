//! The bytecode cache, for the files that a shell under `--host` sources or autoloads.
//!
//! How a command is parsed depends on the options and aliases of the moment, which the commands before it can change.
//! So an entry holds each command's code with what its parse depended on, and that is checked just before it runs.

mod command;
mod entry;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tellin_kernel::{Errno, Process, STDIN};
use tellin_syntax::tree::Bytes;
use tellin_syntax::{Context, Options, Parser};
use triomphe::Arc;

pub use self::command::CACHE_PROGRAMS;
use self::entry::{Directory, Header, Kind};
use crate::code::encoding::{self, Encoded};
use crate::code::{Code, Definition};
use crate::interrupt::Run;
use crate::machine::{Reading, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// What a parse has asked of the shell.
#[derive(Default)]
pub struct Asked {
    /// By whether only a global alias was wanted, and the name.
    aliases: BTreeMap<(bool, Value), Option<Value>>,
    /// Code from the cache could not repeat it.
    pub has_warned: bool,
}

impl Asked {
    pub fn note(&mut self, is_global: bool, name: &[u8], answer: Option<&[u8]>) {
        self.aliases.insert((is_global, Value::new(name)), answer.map(Value::new));
    }
}

/// One complete command, as it is stored.
#[derive(Serialize, Deserialize)]
struct Unit<'a> {
    options: Options,
    /// The questions about aliases that had an answer.
    aliases: Vec<(bool, Value, Value)>,
    /// The others: `g` or `a`, the name, and a NUL.
    #[serde(with = "serde_bytes")]
    plain_words: &'a [u8],
    is_empty: bool,
    #[serde(with = "serde_bytes")]
    code: &'a [u8],
}

/// The aliases as they were, to parse the command again.
impl Context for Unit<'_> {
    fn alias(&self, name: &[u8]) -> Option<Bytes> {
        self.answer(false, name)
    }

    fn global_alias(&self, name: &[u8]) -> Option<Bytes> {
        self.answer(true, name)
    }
}

impl Unit<'_> {
    fn answer(&self, is_global: bool, name: &[u8]) -> Option<Bytes> {
        let found = self.aliases.iter().find(|alias| alias.0 == is_global && *alias.1 == *name);
        found.map(|alias| Bytes::from_owner(alias.2.clone()))
    }

    /// Whether the shell would parse the command now as it did then.
    fn holds_in(&self, shell: &Shell<'_>) -> bool {
        let reading = Reading::of(shell);
        let ask = |is_global, name: &[u8]| if is_global { reading.global_alias(name) } else { reading.alias(name) };
        let mut words = self.plain_words.split(|&byte| byte == 0).filter_map(<[u8]>::split_first);
        self.options == shell.syntax_options()
            && self.aliases.iter().all(|(is_global, name, value)| ask(*is_global, name).as_deref() == Some(&**value))
            && (!shell.may_expand_aliases() || words.all(|(kind, name)| ask(*kind == b'g', name).is_none()))
    }
}

/// A command that is to be stored.
struct Compiled {
    options: Options,
    aliases: Vec<(bool, Value, Value)>,
    plain_words: Vec<u8>,
    is_empty: bool,
    code: Arc<Code>,
}

/// The start of an entry's body. The units follow.
#[derive(Serialize, Deserialize)]
struct Prologue {
    names: Vec<Value>,
    /// Whether the units reach the end of the source. A file that returns early is stored as far as it ran.
    is_whole: bool,
}

/// What the cache has for the next command of a file.
pub enum Next {
    Code {
        code: Arc<Code>,
        is_empty: bool,
    },
    End,
    /// Nothing: the parser stands before it.
    Source,
}

/// One reading of a file: from its entry for as long as that holds, and then from its text, to store it anew.
pub struct Tape {
    header: Header,
    /// The stored units, with how many of their bytes have been played.
    stored: Option<(std::sync::Arc<Encoded>, usize)>,
    compiled: Vec<Compiled>,
    /// How many of those the entry has already.
    kept: usize,
    is_whole: bool,
    is_recording: bool,
}

impl Tape {
    fn blank(header: Header) -> Tape {
        Tape { header, stored: None, compiled: Vec::new(), kept: 0, is_whole: false, is_recording: true }
    }

    /// `None` if the file is not to be cached.
    fn open(shell: &Shell<'_>, path: &[u8], kind: Kind, text: &[u8]) -> Option<Tape> {
        let (process, directory) = (shell.process, shell.cache_directory()?);
        let is_lasting =
            |path: &Vec<u8>| !path.starts_with(b"/proc/") && process.stat(path).is_ok_and(|file| file.is_file());
        let source = process.realpath(path).ok().filter(|real| !path.starts_with(b"/dev/fd/") && is_lasting(real))?;
        let mut tape = Tape::blank(Header::new(process, source, kind, text)?);
        if let Some(entry) =
            directory.read(&directory.path_of(&tape.header)).filter(|entry| entry.header == tape.header)
            && let Ok((Prologue { names, is_whole }, units)) = postcard::take_from_bytes(&entry.body)
        {
            let slots = names.iter().map(|name| shell.shared.slot(name)).collect::<Run<_>>().ok()?;
            tape.stored = Some((Encoded { bytes: entry.body.slice_ref(units), slots }.into(), 0));
            tape.is_whole = is_whole;
        }
        Some(tape)
    }

    fn play(&mut self, shell: &Shell<'_>) -> Option<Next> {
        let (encoded, played) = self.stored.as_mut()?;
        if *played == encoded.bytes.len() {
            return self.is_whole.then_some(Next::End);
        }
        let (unit, rest) = postcard::take_from_bytes::<Unit>(&encoded.bytes[*played..]).ok()?;
        let code = unit.holds_in(shell).then(|| encoding::decode(encoded, unit.code))??;
        *played = encoded.bytes.len() - rest.len();
        Some(Next::Code { code, is_empty: unit.is_empty })
    }

    /// `parser` is at the start of the text until the first time that this gives [`Next::Source`].
    pub fn next(&mut self, shell: &Shell<'_>, parser: &mut Parser) -> Run<Next> {
        let needs_text = shell.options.has(Flag::Verbose) || shell.options.has(Flag::NoExec);
        if let Some(next) = (!needs_text).then(|| self.play(shell)).flatten() {
            return Ok(next);
        }
        if let Some((encoded, played)) = self.stored.take() {
            let mut rest = &encoded.bytes[..played];
            while let Ok((mut unit, after)) = postcard::take_from_bytes::<Unit>(rest) {
                let list = parser.next_command(unit.options, &mut unit).ok().flatten().unwrap_or_default();
                let Unit { options, aliases, plain_words, is_empty, .. } = unit;
                let code = crate::compile::Compiler::new(shell.process, &shell.shared, options.zsh.is_some())
                    .commands(&list, false)?;
                self.compiled.push(Compiled { options, aliases, plain_words: plain_words.to_vec(), is_empty, code });
                rest = after;
            }
            (self.kept, self.is_whole) = (self.compiled.len(), false);
        }
        self.is_recording &= !needs_text;
        shell.shared.asked.replace(self.is_recording.then(Asked::default));
        Ok(Next::Source)
    }

    /// Notes the command that has just been parsed. With no `asked`, or no code, nothing further is stored.
    pub fn record(&mut self, options: Options, asked: Option<Asked>, code: Option<(&Arc<Code>, bool)>) {
        let Some((asked, (code, is_empty))) = asked.filter(|asked| !asked.has_warned).zip(code) else {
            self.is_recording = false;
            return;
        };
        let (mut aliases, mut plain_words) = (Vec::new(), Vec::new());
        for ((is_global, name), answer) in asked.aliases {
            match answer {
                Some(value) => aliases.push((is_global, name, value)),
                None => plain_words.extend(text!(if is_global { "g" } else { "a" }, name, "\0")),
            }
        }
        self.compiled.push(Compiled { options, aliases, plain_words, is_empty, code: code.clone() });
    }

    pub fn reach_end(&mut self) {
        self.is_whole = self.is_recording;
    }

    fn write(&self, shell: &Shell<'_>, process: &Process) -> Result<(), Errno> {
        let directory = Directory { process, ..shell.cache_directory().ok_or(Errno::ENOENT)? };
        let (codes, slots) = encoding::encode(self.compiled.iter().map(|unit| &*unit.code));
        let names = slots.into_iter().map(|slot| shell.shared.name(slot)).collect();
        let prologue = Prologue { names, is_whole: self.is_whole && codes.len() == self.compiled.len() };
        let body = self.compiled.iter().zip(&codes).fold(postcard::to_allocvec(&prologue), |body, (unit, code)| {
            let Compiled { options, aliases, plain_words, is_empty, .. } = unit;
            postcard::to_extend(
                &Unit { options: *options, aliases: aliases.clone(), plain_words, is_empty: *is_empty, code },
                body?,
            )
        });
        directory.write(&self.header, &body.or(Err(Errno::EINVAL))?)
    }

    /// Stores what is new. A failure costs only time, so it is not told.
    pub fn save(self, shell: &Shell<'_>) {
        let process = shell.process;
        if self.stored.is_some() || (self.compiled.len() == self.kept && !self.is_whole) {
            return;
        }
        if !process.is_terminal(STDIN) {
            let _ = self.write(shell, process);
        } else if let Ok(child) = process.fork() {
            // A person may be waiting for a prompt.
            child.descriptors().into_iter().for_each(|fd| drop(child.install(fd, None)));
            child.set_process_group(child.pid());
            let _ = child
                .spawn_real(false, |child| u8::from(self.write(shell, child).is_err()))
                .map(|pid| process.disown(pid));
        }
    }
}

impl<'p> Shell<'p> {
    /// `None` in a sandbox, or with no home.
    fn cache_directory(&self) -> Option<Directory<'p>> {
        let process = Some(self.process).filter(|process| process.is_on_host())?;
        let absolute = |slot| self.setting(slot).filter(|path| path.starts_with(b"/"));
        let base = match self.shared.find(b"XDG_CACHE_HOME").and_then(absolute) {
            Some(base) => base.to_vec(),
            None => text!(
                absolute(Slot::HOME).filter(|home| process.stat(home).is_ok_and(|home| home.uid == process.uid()))?,
                "/.cache"
            ),
        };
        Some(Directory { process, path: text!(base, "/tellin/bytecode") })
    }

    fn may_expand_aliases(&self) -> bool {
        self.is_zsh() || (self.options.has(Flag::ExpandAliases) && self.definitions.aliases.is_some())
    }

    /// For the file that is being sourced.
    pub(crate) fn open_tape(&self, text: &[u8]) -> Option<Tape> {
        Tape::open(self, self.context.source.as_ref()?, if self.is_zsh() { Kind::Zsh } else { Kind::Bash }, text)
    }

    /// The function that an autoloaded file holds.
    pub(crate) fn autoloaded(
        &mut self,
        name: &[u8],
        path: &[u8],
        text: &[u8],
        expands_aliases: bool,
    ) -> Run<Arc<Definition>> {
        // The name decides whether the file is the body, and an entry knows only the file's.
        let is_named = |tape: &Tape| tape.header.source.rsplit(|&byte| byte == b'/').next() == Some(name);
        let tape = path.contains(&b'/').then(|| Tape::open(self, path, Kind::Autoload, text)).flatten();
        let Some(mut tape) = tape.filter(is_named) else { return self.compile_autoloaded(name, text, expands_aliases) };
        if let Some(Next::Code { code, .. }) = self.as_body(expands_aliases, |shell| tape.play(shell))
            && let Some(definition) = code.functions.first()
        {
            return Ok(definition.clone());
        }
        let mut tape = Tape::blank(tape.header);
        self.record_function(&mut tape, name, text, expands_aliases).inspect(|_| tape.save(self))
    }

    fn record_function(
        &mut self,
        tape: &mut Tape,
        name: &[u8],
        text: &[u8],
        expands_aliases: bool,
    ) -> Run<Arc<Definition>> {
        self.shared.asked.replace(Some(Asked::default()));
        let (definition, asked) = (self.compile_autoloaded(name, text, expands_aliases), self.shared.asked.take());
        let (definition, mut code) = (definition?, Code::default());
        code.functions.push(definition.clone())?;
        tape.record(
            self.as_body(expands_aliases, |shell| shell.syntax_options()),
            asked,
            Some((&Arc::new(code), false)),
        );
        tape.reach_end();
        Ok(definition)
    }
}
