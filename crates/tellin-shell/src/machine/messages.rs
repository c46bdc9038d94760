//! Error messages, the errors that end more than one command, and `set -x`.

use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, NoticeKind, STDERR};
use tellin_text::{characters, quote};

use super::Shell;
use crate::builtins::BuiltinId;
use crate::code::{Site, SiteKind};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

impl Shell<'_> {
    fn site(&self) -> Option<&Site> {
        self.context.site.as_ref().map(|(code, index)| &code.sites[*index as usize])
    }

    /// Whether the running command is a simple one, and not the words of a loop.
    pub fn is_simple_command(&self) -> bool {
        self.site().is_some_and(|site| site.kind == SiteKind::Command)
    }

    /// `$BASH_COMMAND`
    pub fn command_text(&self) -> Value {
        match &self.traps.interrupted {
            Some(command) => command.clone(),
            None => self.site().map(|site| site.text.clone()).unwrap_or_default(),
        }
    }

    /// Tells the kernel which command is about to ask for something, for audit events, approvals and denials.
    #[inline]
    pub fn mark_origin(&self) {
        self.process.forget_denial();
        if self.process.wants_origin() {
            let command = self.site().map(|site| site.text.share()).unwrap_or_default();
            let file = self.context.source.as_ref().map(Value::share);
            self.process.set_origin(tellin_kernel::Origin { command, line: self.context.line, file });
        }
    }

    /// The name that messages start with.
    pub(super) fn speaker(&self) -> &[u8] {
        match &self.context.source {
            Some(file) => file,
            None if self.context.plain_messages => b"tellin",
            None => &self.context.name,
        }
    }

    /// Writes a message to standard error. Nothing can be done if that fails.
    #[cold]
    pub fn report(&self, message: impl AsRef<[u8]>) {
        if self.is_zsh() {
            return self.report_as_zsh(None, message.as_ref());
        }
        let plain = self.context.plain_messages && self.context.source.is_none();
        let before: &str = if self.options.has(Flag::GnuErrFmt) { ":" } else { ": line " };
        let line = if plain { Vec::new() } else { text!(before, Value::number(self.context.line)) };
        self.process.write(STDERR, &text!(self.speaker(), line, ": ", message, "\n")).ok();
    }

    /// The same, in the name of the builtin, `((` or `[[` that is running.
    #[cold]
    pub fn complain(&self, message: impl AsRef<[u8]>) {
        if self.is_zsh() {
            return self.report_as_zsh(self.stacks.builtin.map(BuiltinId::name), message.as_ref());
        }
        match self.stacks.builtin.map(BuiltinId::name).or(match self.site().map(|site| site.kind) {
            Some(SiteKind::Arithmetic) => Some("(("),
            Some(SiteKind::Conditional) => Some("[["),
            _ => None,
        }) {
            Some(name) => self.report(text!(name, ": ", message)),
            None => self.report(message),
        }
    }

    /// Refuses what bash has and we lack. Gives the status.
    #[cold]
    pub fn unsupported(&self, what: impl AsRef<[u8]>) -> u8 {
        let message = text!(
            self.stacks.builtin.map(|builtin| text!(builtin.name(), ": ")).unwrap_or_default(),
            what,
            ": not supported"
        );
        self.process.notice(NoticeKind::Unsupported, &message);
        self.report(message);
        2
    }

    /// Under `set -e`, bash ends at a readonly variable or a bad subscript, even in a command that is tested.
    #[cold]
    pub fn report_bad_target(&mut self, message: impl AsRef<[u8]>) -> Run {
        self.report(message);
        if !self.options.has(Flag::ErrExit) || self.is_zsh() || self.context.within_tested_text {
            return Ok(());
        }
        self.finish(1);
        Err(Jump::Exit.into())
    }

    #[cold]
    pub fn abort(&mut self, message: impl AsRef<[u8]>) -> Interrupt {
        self.report(message);
        self.finish(1 + u8::from(self.is_zsh() && self.site().is_some_and(|site| site.kind == SiteKind::Conditional)));
        Jump::Abort.into()
    }

    #[cold]
    pub fn fatal(&mut self, message: impl AsRef<[u8]>) -> Interrupt {
        self.abort(message);
        Jump::Fatal.into()
    }

    pub(super) fn expansion_error(&mut self, message: &[u8]) -> Interrupt {
        if self.options.has(Flag::Posix) { self.fatal(message) } else { self.abort(message) }
    }

    /// After an assignment that has reported its failure.
    #[cold]
    pub fn assignment_failed(&mut self) -> Interrupt {
        self.finish(1);
        if self.options.has(Flag::Posix) { Jump::Fatal } else { Jump::Abort }.into()
    }

    pub fn trace_descriptor(&self) -> Option<Fd> {
        let fd = Fd::try_from(decimal(&self.setting(Slot::BASH_XTRACEFD)?)?).ok()?;
        self.process.handle(fd).map(|_| fd)
    }

    /// Writes one line of `set -x`.
    #[cold]
    pub fn trace(&mut self, line: &[u8]) -> Run {
        let prompt = self.setting(if self.is_zsh() { Slot::ZSH_PS4 } else { Slot::PS4 }).unwrap_or_default();
        let mark = self.stacks.mark;
        self.options.set(Flag::Trace, false);
        let expanded = self.expand_prompt(&prompt);
        self.options.set(Flag::Trace, true);
        self.stacks.mark = mark;
        let prompt = match expanded {
            Err(Interrupt::Stopped) => return Err(Interrupt::Stopped),
            expanded => expanded.unwrap_or(prompt),
        };
        let first = &prompt[..characters::first_length(&prompt, self.utf8())];
        let line =
            text!(first.repeat(if self.is_zsh() { 0 } else { self.context.trace_depth as usize }), prompt, line, "\n");
        self.process.write(self.trace_descriptor().unwrap_or(STDERR), &line).ok();
        Ok(())
    }

    #[cold]
    pub(super) fn trace_words(&mut self) -> Run {
        let (mut line, mut word, utf8) = (Buffer::new(), Vec::new(), self.utf8());
        for value in &self.stacks.values[self.stacks.mark..] {
            word.clear();
            if self.is_zsh() {
                word = self.readable(value)
            } else {
                quote::traced(value, utf8, &mut word)
            }
            line.extend(&word).and_then(|()| line.push(b' '))?;
        }
        if line.pop().is_some() { self.trace(&line) } else { Ok(()) }
    }
}
