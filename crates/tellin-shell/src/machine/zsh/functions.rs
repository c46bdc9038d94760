//! Defining functions by zsh's rules, loading them from `fpath`, and calling them for hooks.

use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;
use tellin_syntax::tree::{Bytes, Command, CommandKind, Function as Tree, List};
use tellin_syntax::zsh::{Syntax, print};
use triomphe::Arc;

use crate::code::Definition;
use crate::interrupt::{Interrupt, Run};
use crate::machine::{Frame, FrameKind, Function, Shell, Trap};
use crate::options::{Flag, Options};
use crate::value::Value;
use crate::variables::{Attributes, Slot};

/// What `autoload` finds when `fpath` has no such file.
const BUNDLED: [(&str, &str); 3] = [
    ("add-zsh-hook", include_str!("../../../functions/add-zsh-hook")),
    ("is-at-least", include_str!("../../../functions/is-at-least")),
    ("zmv", include_str!("../../../functions/zmv")),
];

impl Function {
    /// The value in `$functions`.
    pub fn zsh_body(&self) -> Vec<u8> {
        let body = print::function_body(&self.definition.tree);
        if self.is(Attributes::AUTOLOADS) { body.trim_ascii_start().to_vec() } else { body }
    }

    /// As `functions` prints it.
    pub fn zsh_text(&self, name: &[u8]) -> Vec<u8> {
        let text = print::function(&self.definition.tree);
        text!(name, " () {", if self.is(Attributes::AUTOLOADS) { "\n\t# undefined" } else { "" }, text[1..], "\n")
    }
}

impl Frame {
    pub fn zsh_name(&self) -> &Value {
        if matches!(self.kind, FrameKind::Source | FrameKind::Main) { &self.source } else { &self.name }
    }
}

/// The one command of a list, if it defines just this function.
fn lone_definition<'a>(list: &'a List, name: &[u8]) -> Option<&'a std::sync::Arc<Tree>> {
    let [item] = &list.items[..] else { return None };
    match (&item.first.stages[..], &item.rest[..]) {
        ([Command { kind: CommandKind::Functions { names, function }, .. }], []) if matches!(&names[..], [only] if only.text == name) => {
            Some(function)
        }
        _ => None,
    }
}

impl Shell<'_> {
    /// `$0`
    pub fn zero(&self) -> Value {
        let is_followed =
            self.is_zsh() && !self.options.has(Flag::NoFunctionZero) && !self.options.has(Flag::PosixZero);
        let frame = self
            .context
            .frames
            .iter()
            .rfind(|frame| is_followed && matches!(frame.kind, FrameKind::Function | FrameKind::Source));
        frame.map_or(&self.context.name, |frame| frame.zero.as_ref().unwrap_or(frame.zsh_name())).clone()
    }

    /// The file that a frame's code came from.
    pub fn file_of<'a>(&'a self, frame: Option<&'a Frame>) -> &'a Value {
        frame.map(|frame| &frame.source).filter(|source| *source != "environment").unwrap_or(&self.context.name)
    }

    /// A function named `TRAPxxx` is a trap too.
    pub fn define_zsh(&mut self, name: &Value, definition: &Arc<Definition>, attributes: Attributes) -> Run {
        if let Some(trap) = name.strip_prefix(b"TRAP").and_then(Trap::from_zsh_name) {
            self.set_zsh_trap(trap, Some(text!("\0", name).into()));
        }
        self.definitions.define(
            name,
            Function {
                definition: definition.clone(),
                attributes,
                source: self.context.source.clone(),
                sticky: self.context.sticky.clone(),
            },
        )
    }

    pub fn undefine(&mut self, name: &[u8]) {
        if let Some(trap) = name.strip_prefix(b"TRAP").and_then(Trap::from_zsh_name) {
            self.set_zsh_trap(trap, None);
        }
        self.definitions.undefine(name);
    }

    /// Acts with the options under which the body of a function is read.
    pub(crate) fn as_body<T>(&mut self, expands_aliases: bool, act: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.options;
        self.options.set(Flag::Zsh, true);
        self.options.set(Flag::NoAliases, !expands_aliases);
        let result = act(self);
        self.options = outer;
        result
    }

    /// Reads all of a text as zsh, before any of it runs. With no `syntax`, the shell's options give it.
    fn read_body(
        &mut self,
        text: &[u8],
        expands_aliases: bool,
        syntax: Option<Syntax>,
    ) -> Run<(List, tellin_kernel::memory::Charge)> {
        self.as_body(expands_aliases, |shell| {
            shell.parse_text(text, |text, options, context| {
                let options = tellin_syntax::Options { zsh: syntax.or(options.zsh), ..options };
                let (mut parser, mut whole) = (tellin_syntax::Parser::new(text, 1), List::default());
                while let Some(list) = parser.next_command(options, context)? {
                    whole.items.extend(list.items);
                }
                Ok(whole)
            })
        })
    }

    fn compile_function(&self, tree: &std::sync::Arc<Tree>) -> Run<Arc<Definition>> {
        crate::compile::Compiler::new(self.process, &self.shared, true).lone_definition(tree)
    }

    fn function_of(&self, name: &[u8], list: List) -> Run<Arc<Definition>> {
        let body = Command { kind: CommandKind::Group(list), redirects: Vec::new(), line: 0 };
        self.compile_function(&std::sync::Arc::new(Tree {
            name: Bytes::copy_from_slice(name),
            body,
            line: 0,
            syntax: self.syntax_options().zsh.unwrap_or_default(),
        }))
    }

    pub fn define_from_body(&mut self, name: &Value, body: &[u8], attributes: Attributes) -> Run {
        let (list, _charge) = self.read_body(body, !self.options.has(Flag::NoAliases), None)?;
        self.function_of(name, list).and_then(|definition| self.define_zsh(name, &definition, attributes))
    }

    /// Reads back a stored function, running nothing. `None` if the text is not the body of one.
    pub fn restore_zsh_function(
        &mut self,
        name: &[u8],
        source: &[u8],
        syntax: Syntax,
        sticky: Option<Options>,
    ) -> Run<Option<&mut Function>> {
        let list = match self.read_body(&text!("f () ", source), false, Some(syntax)) {
            Err(Interrupt::Stopped) => return Err(Interrupt::Stopped),
            read => read.ok(),
        };
        let Some(tree) = list.as_ref().and_then(|list| lone_definition(&list.0, b"f")) else { return Ok(None) };
        let function = Function {
            definition: self.compile_function(tree)?,
            attributes: Attributes::empty(),
            source: None,
            sticky: sticky.map(std::sync::Arc::new),
        };
        self.definitions.define(name, function).map(|()| self.definitions.function_mut(name))
    }

    /// The file that holds a function, and its text. `directory` is searched before `fpath`.
    pub fn function_file(&mut self, name: &[u8], directory: Option<Value>) -> Run<Option<(Value, Value)>> {
        for directory in directory.iter().chain(self.list_of(Slot::ZSH_FPATH)?.iter()) {
            let path = text!(if directory.is_empty() { &b"."[..] } else { directory }, "/", name);
            match self.process.read_file(&path) {
                Ok(text) => return Ok(Some((path.into(), text.into_vec().into()))),
                Err(Errno::Stopped) => return Err(Interrupt::Stopped),
                Err(_) => {}
            }
        }
        Ok(BUNDLED.iter().find(|each| each.0.as_bytes() == name).map(|&(name, text)| (name.into(), text.into())))
    }

    pub(crate) fn compile_autoloaded(
        &mut self,
        name: &[u8],
        text: &[u8],
        expands_aliases: bool,
    ) -> Run<Arc<Definition>> {
        let (list, _charge) = self.read_body(text, expands_aliases, None)?;
        match lone_definition(&list, name) {
            Some(tree) => self.compile_function(tree),
            None => self.function_of(name, list),
        }
    }

    /// Replaces a function that `autoload` marked with what its file holds. `None`, after a message, if there is none.
    #[cold]
    pub fn load_function(&mut self, name: &Value) -> Run<Option<Function>> {
        let Some(Function { attributes, source: directory, sticky, .. }) = self.definitions.function(name).cloned()
        else {
            return Ok(None);
        };
        let Some((path, text)) = self.function_file(name, directory)? else {
            self.report(text!(name, ": function definition file not found"));
            return Ok(None);
        };
        if self.process.limits().script.is_some_and(|most| text.len() > most) {
            return Err(self.process.exceed(tellin_kernel::Limit::Script).into());
        }
        let expands_aliases = !attributes.contains(Attributes::UNIQUE) && !self.options.has(Flag::NoAliases);
        let as_ksh = attributes.contains(Attributes::LOWER)
            || (self.options.has(Flag::KshAutoload) && !attributes.contains(Attributes::ZEROED));
        let definition = self.autoloaded(name, &path, &text, expands_aliases)?;
        let is_whole_file = definition.line == 0;
        self.definitions.define(
            name,
            Function { definition: definition.clone(), attributes: Attributes::empty(), source: Some(path), sticky },
        )?;
        // ksh runs the file, which is to define the function.
        if as_ksh && is_whole_file {
            self.call_function(name, &[])?;
            if self.definitions.function(name).is_none_or(|defined| Arc::ptr_eq(&defined.definition, &definition)) {
                self.report(text!(name, ": function not defined by file"));
                return Ok(None);
            }
        }
        Ok(self.definitions.function(name).cloned())
    }

    /// Runs a function from within a command or an expansion, and leaves its status in `$?`.
    pub fn call_function(&mut self, name: &Value, arguments: &[Value]) -> Run {
        self.process.check_stack()?;
        let code = self.compiler().lone_call()?;
        let kept = (
            self.stacks.mark,
            self.stacks.target_mark,
            self.stacks.builtin.take(),
            self.context.site.clone(),
            self.context.tested,
        );
        self.stacks.mark = self.stacks.values.len();
        self.stacks.values.extend([name].into_iter().chain(arguments).cloned())?;
        let outcome = self.run(&code, 0);
        (self.stacks.mark, self.stacks.target_mark, self.stacks.builtin, self.context.site, self.context.tested) = kept;
        outcome
    }

    /// Calls the function of this name, and then those in `NAME_functions`.
    pub fn run_hooks(&mut self, name: &str, arguments: &[Value]) -> Run {
        let (status, mut names) = (self.context.status, Counted::collect([Value::from(name)])?);
        names.take_from(&mut self.slot(&text!(name, "_functions")).and_then(|slot| self.list_of(slot))?, 0)?;
        for name in names.iter() {
            if self.definitions.function(name).is_some() {
                self.call_function(name, arguments)?;
                self.context.status = status;
            }
        }
        Ok(())
    }
}
