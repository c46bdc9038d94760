//! Visits every command of a script, in the order of its text.

use tellin_kernel::memory::Charge;
use tellin_kernel::{Capability, Errno, Process};
use tellin_syntax::tree::*;
use tellin_syntax::{Context, ErrorKind, Parser};

use super::words::COMPUTED;
use super::{Checked, Checker, FindingKind};

/// Charges the tree to the budget.
pub(super) struct Reading<'a>(pub(super) &'a Process, pub(super) Charge);

impl Context for Reading<'_> {
    fn charge(&mut self, bytes: usize) -> bool {
        self.1.grow(bytes).and_then(|()| self.0.tick(bytes / 16)).and_then(|()| self.0.check_stack()).is_ok()
    }
}

impl Checker<'_> {
    pub(super) fn script(&mut self, text: &[u8]) -> Checked {
        let mut parser = Parser::new(Bytes::copy_from_slice(text), 1);
        loop {
            let mut reading = Reading(self.process, Charge::new(0)?);
            match parser.next_command(self.options, &mut reading) {
                Ok(Some(list)) => self.list(&list)?,
                Ok(None) => return Ok(()),
                Err(error) if error.kind == ErrorKind::Stopped => return Err(Errno::Stopped),
                Err(error) => {
                    self.reach(error.line);
                    let message = error.messages.first().map_or(&b"syntax error"[..], |text| text);
                    if self.has_aliases {
                        return self.tell(FindingKind::Unknown, [message, b", unless an alias mends it"].concat());
                    }
                    return self.tell(FindingKind::Syntax, message);
                }
            }
        }
    }

    /// Text that the command `runner` takes as a script.
    pub(super) fn nested(&mut self, runner: &[u8], text: &[u8]) -> Checked {
        if text.contains(&COMPUTED) {
            return self.tell(FindingKind::Unknown, [runner, b": what it runs is computed"].concat());
        }
        let (_depth, _copy) = (self.process.descend()?, Charge::new(text.len())?);
        let outer = (std::mem::replace(&mut self.is_nested, true), self.subject.take());
        self.script(text)?;
        (self.is_nested, self.subject) = outer;
        Ok(())
    }

    fn reach(&mut self, line: u32) {
        if !self.is_nested {
            self.line = line;
        }
    }

    /// Does `visit` as a subshell would, which leaves the directory as it was.
    pub(super) fn apart(&mut self, visit: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let before = (self.directory.clone(), self.line);
        visit(self)?;
        (self.directory, self.line) = before;
        Ok(())
    }

    pub(super) fn list(&mut self, list: &List) -> Checked {
        for item in &list.items {
            for pipeline in [&item.first].into_iter().chain(item.rest.iter().map(|(_, pipeline)| pipeline)) {
                match &pipeline.stages[..] {
                    [only] if !item.background => self.command(only)?,
                    stages => stages.iter().try_for_each(|stage| self.apart(|checker| checker.command(stage)))?,
                }
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &Command) -> Checked {
        self.process.tick(16)?;
        self.process.check_stack()?;
        self.reach(command.line);
        command.redirects.iter().try_for_each(|redirect| self.redirect(redirect))?;
        match &command.kind {
            CommandKind::Simple { assignments, arguments } => {
                assignments.iter().try_for_each(|assignment| self.assignment(assignment, arguments.is_empty()))?;
                let mut argv = Vec::new();
                for argument in arguments {
                    match argument {
                        Argument::Word(word) => self.fields(word, &mut argv)?,
                        Argument::Assignment(assignment) => {
                            self.assignment(assignment, true)?;
                            argv.push([&assignment.name[..], b"="].concat());
                        }
                    }
                }
                self.shell_command(&argv, true)
            }
            CommandKind::Group(body) => self.list(body),
            CommandKind::Subshell(body) => self.apart(|checker| checker.list(body)),
            CommandKind::If { branches, otherwise } => {
                let lists = branches.iter().flat_map(|(condition, body)| [condition, body]);
                lists.chain(otherwise).try_for_each(|list| self.list(list))
            }
            CommandKind::While { condition, body, .. } => self.list(condition).and_then(|()| self.list(body)),
            CommandKind::For(iteration) | CommandKind::Select(iteration) => {
                self.words(iteration.words.iter().flatten())?;
                self.list(&iteration.body)
            }
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                self.words([start, condition, step])?;
                self.list(body)
            }
            CommandKind::Case { subject, arms } => {
                self.words([subject])?;
                arms.iter().try_for_each(|arm| self.words(&arm.patterns).and_then(|()| self.list(&arm.body)))
            }
            CommandKind::Conditional(condition) => self.condition(condition),
            CommandKind::Arithmetic(word) => self.words([word]),
            CommandKind::Function(function) => {
                self.charge.grow(64 + function.name.len())?;
                self.defined.insert(function.name.to_vec());
                self.apart(|checker| checker.command(&function.body))
            }
            CommandKind::Functions { names, function } => {
                self.charge.grow(names.iter().map(|name| 64 + name.text.len()).sum())?;
                self.defined.extend(names.iter().map(|name| name.text.to_vec()));
                self.apart(|checker| checker.command(&function.body))
            }
            CommandKind::Anonymous { function, arguments } => {
                self.words(arguments).and_then(|()| self.command(&function.body))
            }
            CommandKind::Repeat { count, body } => self.words([count]).and_then(|()| self.list(body)),
            CommandKind::Always { body, cleanup } => self.list(body).and_then(|()| self.list(cleanup)),
            CommandKind::Coprocess { body, .. } => self.apart(|checker| checker.command(body)),
        }
    }

    fn condition(&mut self, condition: &Condition) -> Checked {
        self.process.check_stack()?;
        match condition {
            Condition::Unary(_, word) => self.words([word]),
            Condition::Binary(left, _, right) => self.words([left, right]),
            Condition::Unknown(words) => self.words(words),
            Condition::Not(inner) | Condition::Parenthesized(inner) => self.condition(inner),
            Condition::All(parts) | Condition::Any(parts) => parts.iter().try_for_each(|part| self.condition(part)),
        }
    }

    /// `lasts` is false for one that holds for a single command.
    fn assignment(&mut self, assignment: &Assignment, lasts: bool) -> Checked {
        self.words(
            assignment.subscript.iter().chain(assignment.selection.iter().flat_map(|selection| &selection.words)),
        )?;
        match &assignment.value {
            AssignedValue::Scalar(word) => {
                let value = self.value(&word.parts, true)?;
                if lasts && !assignment.append && assignment.subscript.is_none() && assignment.selection.is_none() {
                    self.variables.assign(&assignment.name, value)?;
                }
                Ok(())
            }
            AssignedValue::Array(elements) => elements.iter().try_for_each(|element| match element {
                Element::Word(word) => self.words([word]),
                Element::Keyed { subscript, value, .. } => self.words([subscript, value]),
            }),
        }
    }

    fn redirect(&mut self, redirect: &Redirect) -> Checked {
        use RedirectOperator::*;
        let (operator, word) = match &redirect.kind {
            RedirectKind::HereDocument(document) => return self.words(document.body.get()),
            RedirectKind::Word(operator, word) => (operator, word),
        };
        let path = self.value(&word.parts, false)?;
        match operator {
            DuplicateInput | DuplicateOutput | HereString => Ok(()),
            _ if path.starts_with(b"/dev/tcp/") || path.starts_with(b"/dev/udp/") => {
                self.tell(FindingKind::Unsupported, [&path[..], b": there are no sockets; use curl"].concat())
            }
            Read => self.path(Capability::Read, &path),
            _ => self.path(Capability::Write, &path),
        }
    }
}
