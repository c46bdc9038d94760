//! Lists, pipelines and compound commands.
//!
//! `last` says that the process has nothing to do after the command, so that a program can take it over.

use tellin_kernel::memory::Charge;
use tellin_syntax::tree::{
    CaseArm, CaseEnd, Command, CommandKind, Connector, Function, Item, Iteration, List, Pipeline, Word,
};
use tellin_syntax::{is_name, print};
use triomphe::Arc;

use super::{Compiler, Pending, not_an_identifier};
use crate::code::{Address, Definition, Mode, Op, SiteKind, Zsh};
use crate::interrupt::Run;

/// Roughly what the tree of a function weighs for each op that it compiles to.
const TREE_BYTES_PER_OP: usize = 64;

impl Compiler<'_> {
    pub(super) fn list(&mut self, list: &List, last: bool) -> Run {
        self.process.check_stack()?;
        for (index, item) in list.items.iter().enumerate() {
            self.starts_item = true;
            if item.background {
                self.background(item)?;
                if item.disowned {
                    self.zsh(Zsh::Disown)?;
                }
            } else {
                self.chain(item, last && index + 1 == list.items.len())?;
            }
        }
        Ok(())
    }

    fn tested_list(&mut self, list: &List) -> Run {
        self.with_tested(true, |this| this.list(list, false))
    }

    fn chain(&mut self, item: &Item, last: bool) -> Run {
        let mut pipeline = &item.first;
        let mut skip = None;
        for (connector, next) in &item.rest {
            self.with_tested(true, |this| this.pipeline(pipeline, false))?;
            self.land(skip);
            skip = Some(self.emit_pending(match connector {
                Connector::And => Op::JumpIfFailure(0),
                Connector::Or => Op::JumpIfSuccess(0),
            })?);
            pipeline = next;
        }
        self.pipeline(pipeline, last)?;
        self.land(skip);
        Ok(())
    }

    fn background(&mut self, item: &Item) -> Run {
        let Pipeline { negated, timing, stages } = &item.first;
        let line = stages.first().map_or(0, |stage| stage.line);
        self.begin_silently(line, print::item(item))?;
        if item.rest.is_empty() && !negated && timing.is_none() {
            return self.stages(stages, true);
        }
        let whole = self.emit_pending(Op::Pipeline { next: 0, background: true })?;
        let site = self.site(line, SiteKind::Silent, Vec::new())?;
        self.child(Op::Stage { next: 0, site, last: true, is_subshell: false }, |this| this.chain(item, true))?;
        self.land([whole]);
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline, last: bool) -> Run {
        if pipeline.timing.is_some() {
            self.emit(Op::StartTimer)?;
        }
        let (site, start) = (self.code.sites.len(), self.here());
        self.with_tested(self.tested || pipeline.negated, |this| match &pipeline.stages[..] {
            [] => this.emit(Op::SetStatus(0)),
            [command] => this.command(command, last && !pipeline.negated && pipeline.timing.is_none()),
            stages => {
                this.stages(stages, false)?;
                // Bash checks a final subshell as a command of its own, too.
                if matches!(stages[stages.len() - 1].kind, CommandKind::Subshell(_)) {
                    this.check_status()?;
                }
                this.check_status()
            }
        })?;
        if pipeline.negated {
            if let ([Command { kind: CommandKind::Simple { .. }, .. }], false) = (&pipeline.stages[..], self.tested) {
                (self.code.sites[site].tested, self.code.sites[site].negated) = (false, true);
            }
            self.code.negations.push(start..self.here())?;
            let is_test =
                |command: &Command| matches!(command.kind, CommandKind::Arithmetic(_) | CommandKind::Conditional(_));
            self.emit(Op::InvertStatus {
                staged: !self.is_zsh && matches!(&pipeline.stages[..], [only] if is_test(only)),
            })?;
        }
        pipeline.timing.map_or(Ok(()), |timing| self.emit(Op::ReportTimer(timing)))
    }

    /// The parent announces a simple stage to the `DEBUG` trap, and checks only the status of the whole.
    fn stages(&mut self, stages: &[Command], background: bool) -> Run {
        let whole = self.emit_pending(Op::Pipeline { next: 0, background })?;
        for (index, stage) in stages.iter().enumerate() {
            let (last, is_subshell) = (index + 1 == stages.len(), matches!(stage.kind, CommandKind::Subshell(_)));
            self.piped = [index > 0, !last].map(|is_piped| is_piped && self.is_zsh && !stage.redirects.is_empty());
            if let CommandKind::Simple { assignments, arguments } = &stage.kind {
                let site = self.site(stage.line, SiteKind::Command, print::command(stage))?;
                self.child(Op::Stage { next: 0, site, last, is_subshell }, |this| {
                    this.simple(stage, assignments, arguments, true)
                })?;
            } else {
                let site = self.site(
                    stage.line,
                    SiteKind::Silent,
                    if is_subshell { print::command(stage) } else { Vec::new() },
                )?;
                self.child(Op::Stage { next: 0, site, last, is_subshell }, |this| this.command_in_child(stage))?;
            }
        }
        self.land([whole]);
        Ok(())
    }

    /// A command that has a process to itself, so that `( … )` needs no second one.
    fn command_in_child(&mut self, command: &Command) -> Run {
        match &command.kind {
            CommandKind::Subshell(body) => self.redirected(command, |this| this.list(body, true)),
            _ => self.command(command, true),
        }
    }

    fn command(&mut self, command: &Command, last: bool) -> Run {
        let line = command.line;
        match &command.kind {
            CommandKind::Simple { assignments, arguments } => {
                self.at_site(line, SiteKind::Command, print::command(command), |this| {
                    this.simple(command, assignments, arguments, last)?;
                    this.check_status()
                })
            }
            CommandKind::Subshell(_) => {
                self.begin_silently(line, print::command(command))?;
                self.child(Op::Subshell { next: 0 }, |this| this.command_in_child(command))?;
                self.check_status()
            }
            CommandKind::Function(function) => self.function(function),
            CommandKind::Functions { names, function } => self.functions(names, function),
            CommandKind::Anonymous { function, arguments } => {
                self.redirected(command, |this| this.anonymous(function, arguments))
            }
            CommandKind::Repeat { count, body } => {
                self.redirected(command, |this| this.counted_loop(line, count, body))
            }
            CommandKind::Always { body, cleanup } => self.redirected(command, |this| this.always(body, cleanup)),
            CommandKind::Coprocess { name, body } => {
                self.begin_silently(line, print::command(command))?;
                match name {
                    Some(name) => self.parts(&name.parts, Mode::Text)?,
                    None => self.emit_text(Op::Push, b"COPROC")?,
                }
                self.redirected(command, |this| {
                    this.child(Op::Coprocess { next: 0 }, |this| this.command_in_child(body))
                })
            }
            CommandKind::Group(body) => self.redirected(command, |this| this.list(body, false)),
            CommandKind::If { branches, otherwise } => {
                self.redirected(command, |this| this.branches(branches, otherwise.as_ref()))
            }
            CommandKind::While { until, condition, body } => {
                self.redirected(command, |this| this.while_loop(line, *until, condition, body))
            }
            CommandKind::For(iteration) => self.redirected(command, |this| this.iteration(line, iteration, false)),
            CommandKind::Select(iteration) => self.redirected(command, |this| this.iteration(line, iteration, true)),
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                self.redirected(command, |this| this.arithmetic_loop(line, [start, condition, step], body))
            }
            CommandKind::Case { subject, arms } => self.redirected(command, |this| this.case(line, subject, arms)),
            CommandKind::Conditional(condition) => self.redirected(command, |this| {
                this.at_site(line, SiteKind::Conditional, print::command(command), |this| {
                    this.condition(condition, false)?;
                    this.emit(Op::FinishConditional)?;
                    this.check_status()
                })
            }),
            CommandKind::Arithmetic(word) => self.redirected(command, |this| {
                this.at_site(line, SiteKind::Arithmetic, print::command(command), |this| {
                    let evaluation = this.arithmetic(word, true)?;
                    this.emit(Op::FinishArithmetic)?;
                    this.code.handlers.push((evaluation, this.here()))?;
                    this.check_status()
                })
            }),
        }
    }

    /// A compound command, inside its redirections and the lifetime of its process substitutions.
    fn redirected(&mut self, command: &Command, body: impl FnOnce(&mut Self) -> Run) -> Run {
        if self.is_zsh
            && matches!(command.kind, CommandKind::Group(_) | CommandKind::If { .. } | CommandKind::Always { .. })
        {
            self.begin_silently(command.line, Vec::new())?;
        }
        if command.redirects.is_empty() && !super::simple::may_substitute_process(command) {
            return body(self);
        }
        self.begin_silently(command.line, Vec::new())?;
        let failures = self.redirects(&command.redirects)?;
        body(self)?;
        self.emit(Op::Close)?;
        let done = self.emit_pending(Op::Jump(0))?;
        self.land(failures);
        self.emit(Op::Close)?;
        self.check_status()?;
        self.land([done]);
        Ok(())
    }

    fn function(&mut self, function: &std::sync::Arc<Function>) -> Run {
        self.begin_silently(function.line, Vec::new())?;
        if function.name.iter().any(|byte| b"$'\"\\`".contains(byte)) {
            self.emit_text(Op::Complain, &not_an_identifier(&function.name))?;
            return self.check_status();
        }
        let index = self.definition(function)?;
        self.emit(Op::Define(index))?;
        self.check_status()
    }

    /// Compiles a function, and gives its index.
    pub(super) fn definition(&mut self, function: &std::sync::Arc<Function>) -> Run<u32> {
        let before = tellin_kernel::memory::used();
        let mut compiler = Compiler::new(self.process, self.shared, self.is_zsh);
        compiler.command(&function.body, false)?;
        let code = compiler.finish()?;
        let charge = Charge::new(code.ops.len() * TREE_BYTES_PER_OP)?;
        let footprint = tellin_kernel::memory::used().saturating_sub(before);
        self.code.functions.push(Arc::new(Definition {
            name: crate::value::Value::new(&function.name),
            line: function.line,
            tree: function.clone().into(),
            code: code.into(),
            is_zsh: self.is_zsh,
            footprint,
            _charge: charge,
        }))?;
        Ok(self.code.functions.len() as u32 - 1)
    }

    fn branches(&mut self, branches: &[(List, List)], otherwise: Option<&List>) -> Run {
        let mut ends = Vec::new();
        for (condition, body) in branches {
            self.tested_list(condition)?;
            let next = self.emit_pending(Op::JumpIfFailure(0))?;
            self.list(body, false)?;
            ends.push(self.emit_pending(Op::Jump(0))?);
            self.land([next]);
        }
        match otherwise {
            Some(body) => self.list(body, false)?,
            None => self.emit(Op::SetStatus(0))?,
        }
        self.land(ends);
        Ok(())
    }

    /// The frame of a loop whose `continue` goes back to `head`, which gives the op that leaves it.
    /// With `is_test`, that op judges a condition.
    fn repeat(&mut self, is_test: bool, head: impl FnOnce(&mut Self) -> Run<Pending>, body: &List) -> Run {
        let again = self.here() + 1;
        let enter = self.emit_pending(Op::EnterLoop { again, test: 0, end: 0 })?;
        let done = head(self)?;
        if is_test {
            self.code.ops[enter.0 as usize] = Op::EnterLoop { again, test: done.0, end: 0 };
        }
        self.loop_tail(enter, again, done, body)
    }

    pub(super) fn loop_tail(&mut self, enter: Pending, again: Address, done: Pending, body: &List) -> Run {
        self.list(body, false)?;
        self.emit(Op::Repeat(again))?;
        self.land([done]);
        self.emit(Op::LeaveLoop)?;
        self.land([enter]);
        Ok(())
    }

    fn while_loop(&mut self, line: u32, until: bool, condition: &List, body: &List) -> Run {
        self.begin_silently(line, Vec::new())?;
        let head = |this: &mut Self| {
            this.tested_list(condition)?;
            this.emit_pending(if until { Op::JumpIfSuccess(0) } else { Op::JumpIfFailure(0) })
        };
        self.repeat(true, head, body)
    }

    fn iteration(&mut self, line: u32, iteration: &Iteration, select: bool) -> Run {
        let Iteration { name, further, words, body } = iteration;
        let mut text = [if select { &b"select "[..] } else { b"for " }, name, b" in"].concat();
        match words {
            Some(words) => words.iter().for_each(|word| text.extend([b" ", &word.text[..]].concat())),
            None => text.extend(b" \"$@\""),
        }
        if let Some(name) = [name].into_iter().chain(further).find(|name| !is_name(name)) {
            self.begin_silently(line, Vec::new())?;
            return self.emit_text(Op::Complain, &not_an_identifier(name));
        }
        let slot = self.slot(name)?;
        let header = self.site(line, SiteKind::Head, text.clone())?;
        self.at_site(line, if select { SiteKind::Head } else { SiteKind::Silent }, text.clone(), |this| {
            if select {
                this.emit_text(Op::TraceText, &text)?;
            }
            match words {
                Some(words) => this.fields(words)?,
                None => this.positional_fields()?,
            }
            let next = if select { Op::NextChoice { slot, done: 0 } } else { Op::NextItem { slot, done: 0, header } };
            let head = |this: &mut Self| {
                let done = this.emit_pending(next)?;
                further.iter().try_for_each(|name| this.zsh(Zsh::NextItem(this.slot(name)?))).map(|()| done)
            };
            this.repeat(false, head, body)
        })
    }

    fn arithmetic_loop(&mut self, line: u32, [start, condition, step]: [&Word; 3], body: &List) -> Run {
        let start = self.clause(line, start)?;
        self.emit(Op::Discard)?;
        let enter = self.emit_pending(Op::EnterLoop { again: 0, test: 0, end: 0 })?;
        let top = self.here();
        let condition = self.clause(line, condition)?;
        let done = self.emit_pending(Op::JumpIfZero(0))?;
        self.list(body, false)?;
        self.code.ops[enter.0 as usize] = Op::EnterLoop { again: self.here(), test: 0, end: 0 };
        let step = self.clause(line, step)?;
        self.emit(Op::Discard)?;
        self.emit(Op::Repeat(top))?;
        let failed = self.here();
        self.emit(Op::Repeat(failed + 1))?;
        self.land([done]);
        self.emit(Op::LeaveLoop)?;
        self.land([enter]);
        Ok(self.code.handlers.extend([(start, self.here()), (condition, failed), (step, failed)])?)
    }

    /// One clause of `for (( ; ; ))`. A blank one is true.
    fn clause(&mut self, line: u32, word: &Word) -> Run<std::ops::Range<Address>> {
        let text = word.text.trim_ascii_start();
        let site =
            self.site(line, SiteKind::Arithmetic, text!("((", if text.is_empty() { b"1" } else { text }, "))"))?;
        self.emit(Op::Begin(site))?;
        self.code.sites[site as usize].end = self.here();
        if text.is_empty() { self.expression("1".into(), Vec::new(), true) } else { self.clause_arithmetic(word) }
    }

    fn case(&mut self, line: u32, subject: &Word, arms: &[CaseArm]) -> Run {
        let text = [b"case ", &subject.text[..], b" in "].concat();
        self.at_site(line, SiteKind::Head, text.clone(), |this| {
            this.emit_text(Op::TraceText, text.trim_ascii_end())?;
            let continues = arms.iter().any(|arm| arm.end == CaseEnd::Continue);
            if continues {
                this.emit_text(Op::Push, b"")?;
            }
            this.parts(&subject.parts, Mode::Text)?;
            let (mut ends, mut entries) = (Vec::new(), Vec::new());
            for arm in arms {
                for pattern in &arm.patterns {
                    let literal = this.pattern_or_text(pattern)?;
                    entries.push(this.emit_pending(Op::JumpIfMatch { literal, next: 0 })?);
                }
                let next = this.emit_pending(Op::Jump(0))?;
                this.land(std::mem::take(&mut entries));
                if arm.body.items.is_empty() {
                    this.emit(Op::SetStatus(0))?;
                }
                this.list(&arm.body, false)?;
                match arm.end {
                    CaseEnd::Break => ends.push(this.emit_pending(Op::Jump(0))?),
                    CaseEnd::FallThrough => entries.push(this.emit_pending(Op::Jump(0))?),
                    CaseEnd::Continue => this.emit(Op::NoteMatch)?,
                }
                this.land([next]);
            }
            this.emit(if continues { Op::SucceedUnlessMatched } else { Op::SetStatus(0) })?;
            this.land(ends.into_iter().chain(entries));
            (0..=u8::from(continues)).try_for_each(|_| this.emit(Op::Pop))
        })
    }
}
