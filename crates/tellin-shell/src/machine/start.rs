//! Starting a shell that is no subshell: what it takes from its environment and its command line.

use tellin_kernel::memory::Counted;
use tellin_kernel::{Disposition, Environment, Signal};
use tellin_syntax::tree::{Bytes, Command, CommandKind};
use tellin_syntax::{Parser, is_name};

use super::{Frame, FrameKind, Function, Input, Origin, Positional, Shell, Trap};
use crate::builtins::BuiltinId;
use crate::interrupt::Run;
use crate::options::{self, Flag};
use crate::value::{Value, decimal};
use crate::variables::{Attributes, Content, Slot};

pub enum Script {
    Command(Value),
    File { name: Value, text: Value },
    StandardInput,
    Terminal(std::sync::Arc<dyn crate::terminal::Terminal>),
}

pub struct Startup {
    pub script: Script,
    /// `$0`
    pub name: Value,
    pub arguments: Counted<Value>,
    /// The words that `set` is given first.
    pub options: Vec<Value>,
}

impl Shell<'_> {
    fn put(&mut self, slot: Slot, content: Content, attributes: Attributes) -> Run {
        self.variables.get_mut(slot)?.content = content;
        Ok(self.variables.set_attributes(slot, attributes, Attributes::empty())?)
    }

    /// Sets the variables that tell of the process. Done once in a shell's life.
    pub fn introduce(&mut self) -> Run {
        let (process, fixed) = (self.process, Attributes::INTEGER | Attributes::READONLY);
        self.put(Slot::UID, Content::Integer(process.uid().into()), fixed)?;
        self.put(Slot::EUID, Content::Integer(process.uid().into()), fixed)?;
        self.put(Slot::PPID, Content::Integer(process.parent_pid().into()), fixed)?;
        if !self.variables.get(Slot::HOSTNAME).is_set() {
            self.put(Slot::HOSTNAME, Content::Text(self.host_name()), Attributes::empty())?;
        }
        self.set_posix(self.options.has(Flag::Posix) || self.variables.get(Slot::POSIXLY_CORRECT).is_set());
        Ok(())
    }

    /// Keeps the logical directory if it still leads to the working one, and finds the physical one if not.
    pub fn settle_directory(&mut self) -> Run {
        let here = self.process.stat(b".");
        let leads_here = |path: &Value| {
            path.starts_with(b"/")
                && self.process.stat(path).is_ok_and(|file| here.is_ok_and(|here| here.is_same_file(&file)))
        };
        if leads_here(&self.definitions.directory) {
            return Ok(());
        }
        if let Some(directory) =
            self.setting(Slot::PWD).filter(leads_here).or_else(|| self.process.cwd().ok().map(Value::from))
        {
            self.definitions.directory = directory.clone();
            self.put(Slot::PWD, Content::Text(directory), Attributes::EXPORTED)?;
        }
        Ok(())
    }

    /// Takes what a parent left in the environment besides variables.
    pub fn inherit(&mut self, environment: &Environment) -> Run {
        let level = self.setting(Slot::SHLVL).and_then(|level| decimal(&level)).unwrap_or(0).saturating_add(1).max(0);
        self.put(Slot::SHLVL, Content::Integer(if level >= 1000 { 1 } else { level }), Attributes::EXPORTED)?;
        let listed = |name: &[u8]| environment.get(name).unwrap_or_default().split(|&byte| byte == b':');
        for flag in listed(b"SHELLOPTS")
            .filter_map(options::set_by_name)
            .chain(listed(b"BASHOPTS").filter_map(options::shopt_by_name))
        {
            if flag.is_unsupported(true) {
                self.unsupported("an option in SHELLOPTS or BASHOPTS");
            } else {
                self.options.set(flag, true);
            }
        }
        for (name, value) in environment.iter().filter(|(name, _)| !is_name(name)) {
            match name.strip_prefix(b"BASH_FUNC_").and_then(|name| name.strip_suffix(b"%%")) {
                Some(function) if value.starts_with(b"() {") => self.import_function(function, value)?,
                _ => self.definitions.foreign.push((Value::new(name), Value::new(value))),
            }
        }
        for signal in Signal::all().filter(|&signal| self.process.disposition(signal) == Disposition::Ignore) {
            self.set_trap(Trap::Signal(signal.number()), Some(Value::EMPTY));
            self.traps.frozen |= 1 << (signal.number() - 1);
        }
        Ok(())
    }

    fn import_function(&mut self, name: &[u8], body: &[u8]) -> Run {
        match self.define_from(&text!(name, " ", body), Some(name))? {
            Some(function) => function.attributes |= Attributes::EXPORTED,
            None => self.report(text!("error importing function definition for `", name, "'")),
        }
        Ok(())
    }

    /// Defines a function from text that is not trusted: it is run only if it is one definition, of `name` if given.
    pub fn define_from(&mut self, source: &[u8], name: Option<&[u8]>) -> Run<Option<&mut Function>> {
        let (list, _charge) = self.parse_text(source, |text: Bytes, _, context| {
            let mut parser = Parser::new(text, 0);
            // Printing puts braces around a body that had none, which is one more level.
            let options = tellin_syntax::Options::default();
            let options = tellin_syntax::Options { extglob: true, max_depth: 2 * options.max_depth, ..options };
            Ok(parser.next_command(options, context).ok().flatten().filter(|_| parser.at_end()))
        })?;
        let Some(list) = list else { return Ok(None) };
        let defined = match &list.items[..] {
            [item] if item.rest.is_empty() && !item.background && item.first.timing.is_none() => {
                match &item.first.stages[..] {
                    [Command { kind: CommandKind::Function(function), .. }] => &function.name,
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        if name.is_some_and(|name| name != defined) {
            return Ok(None);
        }
        self.run(&crate::compile::Compiler::new(self.process, &self.shared, false).commands(&list, false)?, 0)?;
        Ok(self.definitions.function_mut(defined))
    }

    /// Runs the script, and gives the shell's exit status.
    pub fn start(&mut self, startup: Startup) -> u8 {
        let outcome = self.run_script(startup);
        self.exit(outcome)
    }

    fn run_script(&mut self, Startup { script, name, arguments, options }: Startup) -> Run {
        let now = self.clock()?.as_secs() as i64;
        let context = &mut self.context;
        (context.started, context.seconds_origin, context.shell_pid) = (now, now, self.process.pid());
        (context.last_argument, context.name) = (name.clone(), name);
        context.positional = Positional::new(arguments, 0);
        self.settle_directory()?;
        if let (false, Some(set)) = (options.is_empty(), BuiltinId::find_in(b"set", self.is_zsh())) {
            let words: Vec<Value> = ["set".into()].into_iter().chain(options).collect();
            self.context.status = self.run_builtin(set, &words)?;
            if self.context.status != 0 {
                return Ok(());
            }
        }
        self.variables.get_mut(Slot::BASH_EXECUTION_STRING)?.content = Content::Absent;
        let text = match script {
            Script::Command(text) => {
                self.put(Slot::BASH_EXECUTION_STRING, Content::Text(text.clone()), Attributes::empty())?;
                text
            }
            Script::Terminal(terminal) => return self.converse(terminal),
            Script::StandardInput => {
                self.context.input = Input::Standard;
                Value::EMPTY
            }
            Script::File { name, text } if super::source::looks_binary(&text) => {
                self.report(text!(name, ": cannot execute binary file"));
                self.context.status = 126;
                return Ok(());
            }
            Script::File { name, text } => {
                (self.context.input, self.context.source) = (Input::File, Some(name.clone()));
                let arguments = Some(self.context.positional.clone());
                self.context.frames.push(Frame {
                    kind: FrameKind::Main,
                    name: "main".into(),
                    source: name,
                    call_line: 0,
                    first_line: 0,
                    zero: None,
                    arguments,
                })?;
                text
            }
        };
        if let Some(file) = self
            .setting(Slot::BASH_ENV)
            .filter(|_| !self.is_zsh() && !self.context.plain_messages && !self.options.has(Flag::Posix))
        {
            let file = self.expand_quoted(&file)?;
            if self.process.stat(&file).is_ok() {
                self.call_by_name(b".", &[file])?;
            }
        }
        self.evaluate_source(&text, Origin::Script)
    }
}
