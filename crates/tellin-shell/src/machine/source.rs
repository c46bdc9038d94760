//! Text as commands: scripts, `eval`, `source` and traps, one complete command at a time.

use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Limit, STDERR, STDIN};
use tellin_syntax::tree::{Bytes, Word};
use tellin_syntax::{ErrorKind, Options, Parser};

use super::{Frame, FrameKind, Input, Shell, too_deep};
use crate::cache::{Next, Tape};
use crate::code::{BraceWord, Code, Mode};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// Where text to be run comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The shell's own script.
    Script,
    Eval,
    File,
    /// Backquotes, which have a process to themselves.
    Substitution,
    /// A trap on a signal or on exit.
    Trap,
    /// `DEBUG`, `ERR` or `RETURN`, in which `$LINENO` is that of the command.
    CommandTrap,
}

/// Whether bash would refuse to run a file that starts like this.
pub fn looks_binary(start: &[u8]) -> bool {
    start.starts_with(b"\x7fELF") || start.iter().take(80).take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0)
}

/// The shell as the parser sees it.
pub struct Reading<'a, 'p> {
    shell: &'a Shell<'p>,
    from_input: bool,
    /// Pays for the tree.
    charge: Charge,
}

impl<'a, 'p> Reading<'a, 'p> {
    pub fn of(shell: &'a Shell<'p>) -> Self {
        Reading { shell, from_input: false, charge: Charge::default() }
    }

    fn noted(&self, is_global: bool, name: &[u8], answer: Option<Bytes>) -> Option<Bytes> {
        self.shell
            .shared
            .asked
            .borrow_mut()
            .iter_mut()
            .for_each(|asked| asked.note(is_global, name, answer.as_deref()));
        answer
    }

    fn find_global_alias(&self, name: &[u8]) -> Option<Bytes> {
        let value =
            self.shell.table(Slot::ZSH_GALIASES)?.get(name).filter(|_| !self.shell.options.has(Flag::NoAliases))?;
        Some(Bytes::from_owner(value.clone()))
    }

    fn find_alias(&self, name: &[u8]) -> Option<Bytes> {
        if self.shell.is_zsh() {
            let by_suffix = || {
                let command = self
                    .shell
                    .table(Slot::ZSH_SALIASES)?
                    .get(&name[memchr::memrchr(b'.', name).filter(|&dot| dot > 0)? + 1..])?;
                Some(text!(command, " ", name).into())
            };
            let own = self.shell.definitions.alias(name).map(|value| Bytes::from_owner(value.clone()));
            return own
                .or_else(|| self.find_global_alias(name))
                .or_else(by_suffix)
                .filter(|_| !self.shell.options.has(Flag::NoAliases));
        }
        let value = self.shell.definitions.alias(name).filter(|_| self.shell.options.has(Flag::ExpandAliases))?;
        Some(Bytes::from_owner(value.clone()))
    }
}

impl tellin_syntax::Context for Reading<'_, '_> {
    fn global_alias(&self, name: &[u8]) -> Option<Bytes> {
        self.noted(true, name, self.find_global_alias(name))
    }

    fn alias(&self, name: &[u8]) -> Option<Bytes> {
        self.noted(false, name, self.find_alias(name))
    }

    fn read_line(&mut self) -> Option<Bytes> {
        let (process, mut line) = (self.shell.process, Buffer::new());
        let most = process.limits().script.unwrap_or(usize::MAX);
        if !self.from_input || process.read_until(STDIN, b'\n', most.saturating_add(1), &mut line).ok()? == 0 {
            return None;
        }
        if line.len() > most {
            process.exceed(Limit::Script);
        }
        Some(Bytes::from_owner(line))
    }

    fn charge(&mut self, bytes: usize) -> bool {
        let process = self.shell.process;
        self.charge.grow(bytes).and_then(|()| process.tick(bytes / 16)).and_then(|()| process.check_stack()).is_ok()
    }

    fn warn(&mut self, line: u32, message: &[u8]) {
        self.shell.shared.asked.borrow_mut().iter_mut().for_each(|asked| asked.has_warned = true);
        self.shell
            .process
            .write(STDERR, &text!(self.shell.speaker(), ": line ", Value::number(line), ": ", message, "\n"))
            .ok();
    }
}

type Parsed<T> = Result<T, tellin_syntax::Error>;
type TextParser<T> = fn(Bytes, Options, &mut dyn tellin_syntax::Context) -> Parsed<T>;

impl Shell<'_> {
    pub(crate) fn syntax_options(&self) -> Options {
        Options {
            extglob: self.options.has(Flag::ExtGlob),
            posix: self.options.has(Flag::Posix),
            zsh: self.is_zsh().then(|| tellin_syntax::zsh::Syntax {
                doubled_quotes: self.options.has(Flag::RcQuotes),
                plain_close_brace: self.options.has(Flag::IgnoreBraces) || self.options.has(Flag::IgnoreCloseBraces),
                long_loops: self.options.has(Flag::NoShortLoops),
                short_repeat: self.options.has(Flag::ShortRepeat),
                plain_parentheses: self.options.has(Flag::ShGlob),
                braced_subscripts: self.options.has(Flag::KshArrays),
            }),
            max_depth: self.shared.syntax_depth,
        }
    }

    /// Runs `text` in this shell, and leaves its status in `$?`.
    pub fn evaluate_source(&mut self, text: &Value, origin: Origin) -> Run {
        if self.process.limits().script.is_some_and(|most| text.len() > most) {
            return Err(self.process.exceed(Limit::Script).into());
        }
        let _depth = (origin != Origin::Script).then(|| self.process.descend()).transpose()?;
        let has_frame = origin == Origin::Eval && self.is_zsh() && !self.options.has(Flag::NoEvalLines);
        if has_frame {
            let (name, source, call_line) =
                ("(eval)".into(), self.file_of(self.context.frames.last()).clone(), self.context.line);
            self.context.frames.push(Frame {
                kind: FrameKind::Eval,
                name,
                source,
                call_line,
                first_line: 0,
                zero: None,
                arguments: None,
            })?;
        }
        let first_line = if has_frame || matches!(origin, Origin::Script | Origin::File | Origin::Trap) {
            1
        } else {
            self.context.line
        };
        let deeper = u32::from(!matches!(origin, Origin::Script | Origin::Substitution));
        let context = &mut self.context;
        let outer = (context.line, context.within_test, context.tested, context.site.clone());
        let builtin = self.stacks.builtin.take();
        context.within_test = context.tested;
        let was_tested_text = context.within_tested_text;
        context.within_tested_text |= context.tested && matches!(origin, Origin::Eval | Origin::File);
        context.trace_depth += deeper;
        let mut tape = (origin == Origin::File).then(|| self.open_tape(text)).flatten();
        let outcome = self.run_commands(Parser::new(Bytes::from_owner(text.clone()), first_line), origin, &mut tape);
        tape.into_iter().for_each(|tape| tape.save(self));
        let context = &mut self.context;
        context.trace_depth -= deeper;
        if has_frame {
            context.frames.pop();
        }
        self.stacks.builtin = builtin;
        (context.within_test, context.tested, context.within_tested_text) = (outer.1, outer.2, was_tested_text);
        if origin != Origin::Script && outcome != Err(Jump::Exit.into()) {
            (context.line, context.site) = (outer.0, outer.3);
        }
        outcome
    }

    fn run_commands(&mut self, mut parser: Parser, origin: Origin, tape: &mut Option<Tape>) -> Run {
        let from_input = origin == Origin::Script && self.context.input == Input::Standard;
        let mut ran_any = false;
        loop {
            match tape.as_mut().map_or(Ok(Next::Source), |tape| tape.next(self, &mut parser))? {
                Next::Code { code, is_empty } if self.run_complete_command(&code, origin)? => {
                    ran_any |= !is_empty;
                    continue;
                }
                Next::End if !ran_any => {
                    self.context.status = 0;
                    return Ok(());
                }
                Next::Code { .. } | Next::End => return Ok(()),
                Next::Source => {}
            }
            let (mut reading, options) =
                (Reading { shell: self, from_input, charge: Charge::default() }, self.syntax_options());
            let mut parsed = parser.next_command(options, &mut reading);
            let asked = self.shared.asked.take();
            match (&parsed, tape.as_mut()) {
                (Ok(None), Some(tape)) => tape.reach_end(),
                (Err(_), Some(tape)) => tape.record(options, None, None),
                _ => {}
            }
            // zsh reads all of a string before it runs any.
            while self.is_zsh()
                && origin != Origin::File
                && (origin != Origin::Script || self.context.input == Input::Command)
                && let Ok(Some(list)) = &mut parsed
            {
                match parser.next_command(self.syntax_options(), &mut reading) {
                    Ok(Some(more)) => list.items.extend(more.items),
                    Ok(None) => break,
                    Err(error) => parsed = Err(error),
                }
            }
            let charge = reading.charge;
            self.process.tick(8)?;
            if from_input {
                self.shared.history.borrow_mut().extend(&parser.consumed());
            }
            if self.options.has(Flag::Verbose) && !parser.consumed().is_empty() {
                let consumed = parser.consumed();
                self.process.write(STDERR, &text!(consumed.strip_suffix(b"\n").unwrap_or(&consumed), "\n")).ok();
            }
            let list = match parsed {
                Ok(Some(list)) => list,
                Ok(None) if ran_any || origin == Origin::Script => return Ok(()),
                Ok(None) => {
                    self.context.status = 0;
                    return Ok(());
                }
                Err(error) => {
                    self.syntax_error(&error, origin)?;
                    if !error.recoverable {
                        return Ok(());
                    }
                    ran_any = true;
                    parser.skip_line();
                    continue;
                }
            };
            if self.options.has(Flag::NoExec) {
                continue;
            }
            let code = match origin == Origin::Substitution && parser.at_end() {
                true if !ran_any => self.compiler().lone_substitution(&list)?,
                last => self.compiler().commands(&list, last)?,
            };
            ran_any |= !list.items.is_empty();
            tape.iter_mut()
                .zip([asked])
                .for_each(|(tape, asked)| tape.record(options, asked, Some((&code, list.items.is_empty()))));
            drop((list, charge));
            if !self.run_complete_command(&code, origin)? {
                return Ok(());
            }
            if origin == Origin::Script && self.options.has(Flag::OneCmd) && self.context.input != Input::Command {
                return Ok(());
            }
        }
    }

    /// False if the rest of the text is not to run.
    fn run_complete_command(&mut self, code: &triomphe::Arc<Code>, origin: Origin) -> Run<bool> {
        match self.run(code, 0) {
            Ok(()) => {}
            // An error of zsh's ends the whole text.
            Err(Interrupt::Arithmetic | Interrupt::Jump(Jump::Abort | Jump::Reset)) if self.is_zsh() => {
                if origin != Origin::Script || !self.options.has(Flag::ContinueOnError) {
                    self.context.status = if origin == Origin::File { 126 } else { self.context.status.max(1) };
                    return Ok(false);
                }
            }
            Err(interrupt) => self.recover(interrupt, origin)?,
        }
        Ok(true)
    }

    /// Decides whether the text goes on with its next command.
    fn recover(&mut self, interrupt: Interrupt, origin: Origin) -> Run {
        let is_script = origin == Origin::Script;
        match interrupt {
            Interrupt::Jump(Jump::Skip) if is_script => Ok(()),
            Interrupt::Arithmetic if self.options.has(Flag::Posix) => self.recover(Jump::Fatal.into(), origin),
            Interrupt::Jump(Jump::Abort | Jump::Reset | Jump::Fatal) if self.options.has(Flag::ErrExit) => {
                Err(Jump::Exit.into())
            }
            Interrupt::Arithmetic | Interrupt::Jump(Jump::Abort) if self.context.subshell_depth == 0 || is_script => {
                self.finish(1);
                Ok(())
            }
            Interrupt::Jump(Jump::Reset) if is_script && self.context.input != Input::Command => Ok(()),
            Interrupt::Jump(Jump::Fatal) if is_script && self.context.input == Input::Command && !self.is_zsh() => {
                self.context.status = 127;
                Err(interrupt)
            }
            _ => Err(interrupt),
        }
    }

    fn syntax_error(&mut self, error: &tellin_syntax::Error, origin: Origin) -> Run {
        match error.kind {
            ErrorKind::Stopped => return Err(Interrupt::Stopped),
            ErrorKind::TooDeep => return Err(too_deep(self.process)),
            ErrorKind::Syntax => {}
        }
        if self.is_zsh() {
            (self.context.line, self.context.status) = (error.line, if origin == Origin::File { 126 } else { 1 });
            error.messages.iter().for_each(|message| self.report(message));
            return Ok(());
        }
        let place = match origin {
            Origin::Script if self.context.input == Input::Command => "-c: ",
            Origin::Script | Origin::File => "",
            Origin::Eval => "eval: ",
            Origin::Substitution => "command substitution: ",
            Origin::Trap | Origin::CommandTrap => "trap: ",
        };
        for message in &error.messages {
            let is_typed = origin == Origin::Script && self.context.input == Input::Terminal;
            let number = if is_typed { Vec::new() } else { text!("line ", Value::number(error.line), ": ") };
            let line = text!(self.speaker(), ": ", place, number, message, "\n");
            self.process.write(STDERR, &line).ok();
        }
        match (error.recoverable, error.status, origin) {
            (true, ..) => self.context.status = 1,
            (_, status, Origin::Script) if self.context.input == Input::Command && status != 0 => {
                self.context.status = status
            }
            // Bash 5.2 stops at most faults in `[[ … ]]` without changing the status.
            (_, 0, Origin::Script) if !self.options.has(Flag::ErrExit) => {}
            _ => self.context.status = 2,
        }
        let fatal = matches!(origin, Origin::Eval | Origin::File) && self.errors_are_fatal();
        if fatal { Err(Jump::Exit.into()) } else { Ok(()) }
    }

    /// Parses a piece of a word that turned up at run time. The charge pays for the tree.
    pub fn parse_text<T>(
        &mut self,
        text: &[u8],
        parse: impl FnOnce(Bytes, Options, &mut dyn tellin_syntax::Context) -> Parsed<T>,
    ) -> Run<(T, Charge)> {
        self.process.check_stack()?;
        let mut reading = Reading { shell: self, from_input: false, charge: Charge::new(text.len())? };
        match parse(Bytes::copy_from_slice(text), self.syntax_options(), &mut reading) {
            Ok(parsed) => Ok((parsed, reading.charge)),
            Err(error) => Err(match error.kind {
                ErrorKind::Stopped => Interrupt::Stopped,
                ErrorKind::TooDeep => too_deep(self.process),
                ErrorKind::Syntax => self.abort(error.messages.first().map_or(&b"syntax error"[..], |message| message)),
            }),
        }
    }

    /// Leaves the fields, or the one value, on the value stack.
    pub fn expand_text(&mut self, text: &[u8], parse: TextParser<Word>, mode: Option<Mode>) -> Run {
        let _depth = self.process.descend()?;
        let word = self.parse_text(text, parse)?;
        let compiler = self.compiler();
        let code = match mode {
            Some(mode) => compiler.lone_word(&word.0, mode)?,
            None => compiler.lone_quoted_word(&word.0)?,
        };
        self.run(&code, 0)
    }

    pub fn expand_subscript(&mut self, text: &[u8]) -> Run<Value> {
        self.expand_text(text, tellin_syntax::parse_subscript, Some(Mode::Text)).map(|()| self.stacks.pop_value())
    }

    /// Expands text as the body of a here-document.
    pub fn expand_quoted(&mut self, text: &[u8]) -> Run<Value> {
        self.expand_text(text, tellin_syntax::parse_quoted_text, None).map(|()| self.stacks.pop_value())
    }

    /// False if braces are not to be expanded here.
    pub(super) fn expand_braces(&mut self, word: &BraceWord) -> Run<bool> {
        if !self.options.has(Flag::BraceExpand) || self.stacks.literals.last().is_some_and(|literal| literal.keyed) {
            return Ok(false);
        }
        self.stacks.values.reserve(usize::try_from(word.braces.count()).unwrap_or(usize::MAX))?;
        let mut outcome = Ok(());
        word.braces.for_each(&mut |text| {
            outcome = match text {
                b"" => self.process.tick(1).map_err(Interrupt::from),
                _ if word.plain => self
                    .process
                    .tick(1)
                    .and_then(|()| self.stacks.values.push(Value::new(text)))
                    .map_err(Interrupt::from),
                _ => self.expand_text(text, tellin_syntax::parse_word, Some(Mode::Fields)),
            };
            outcome.is_ok()
        });
        outcome.map(|()| true)
    }

    /// Runs a command with these arguments after it, each as one literal word.
    pub fn call_by_name(&mut self, command: &[u8], arguments: &[Value]) -> Run {
        let mut text = command.to_vec();
        let _charge = Charge::new(arguments.iter().map(|argument| argument.len()).sum())?;
        for argument in arguments {
            text.push(b' ');
            tellin_text::quote::single(argument, &mut text);
        }
        self.evaluate_source(&text.into(), Origin::Eval)
    }
}
