//! Line numbers inside substitutions.
//!
//! Bash prints a substitution's commands and parses that text when it runs them. So their lines follow the printed
//! layout, counted from the line of the command that holds them.

use std::sync::Arc;

use crate::print;
use crate::tree::{
    Argument, AssignedValue, Assignment, Command, CommandKind, Condition, Element, List, Operation, Part, RedirectKind,
    Subscript, Word,
};

/// Numbers the commands of a substitution from `first_line`.
pub(crate) fn renumber(list: &mut List, first_line: u32) {
    if let [item] = &list.items[..]
        && item.rest.is_empty()
        && let [Command { kind: CommandKind::Simple { .. }, line, .. }] = &item.first.stages[..]
        && *line == first_line
    {
        return;
    }
    let mut offsets = print::line_offsets(list).into_iter();
    Walk { line: &mut |_| first_line.saturating_add(offsets.next().unwrap_or(0)), shift: 0 }.list(list);
}

/// Visits commands in the order in which they are printed.
struct Walk<'a> {
    /// Gives a command's new line from its old one.
    line: &'a mut dyn FnMut(u32) -> u32,
    /// How far the latest command moved. The substitutions in its words move with it.
    shift: u32,
}

impl Walk<'_> {
    fn list(&mut self, list: &mut List) {
        for item in &mut list.items {
            for pipeline in [&mut item.first].into_iter().chain(item.rest.iter_mut().map(|(_, pipeline)| pipeline)) {
                pipeline.stages.iter_mut().for_each(|command| self.command(command));
            }
        }
    }

    fn command(&mut self, command: &mut Command) {
        let line = (self.line)(command.line);
        self.shift = line.wrapping_sub(command.line);
        command.line = line;
        for redirect in &mut command.redirects {
            if let RedirectKind::Word(_, word) = &mut redirect.kind {
                self.word(word);
            }
        }
        match &mut command.kind {
            CommandKind::Simple { assignments, arguments } => {
                assignments.iter_mut().for_each(|assignment| self.assignment(assignment));
                arguments.iter_mut().for_each(|argument| match argument {
                    Argument::Word(word) => self.word(word),
                    Argument::Assignment(assignment) => self.assignment(assignment),
                });
            }
            CommandKind::Group(list) | CommandKind::Subshell(list) => self.list(list),
            CommandKind::If { branches, otherwise } => {
                let lists = branches.iter_mut().flat_map(|(condition, body)| [condition, body]);
                lists.chain(otherwise).for_each(|list| self.list(list));
            }
            CommandKind::While { condition, body, .. } => {
                [condition, body].into_iter().for_each(|list| self.list(list))
            }
            CommandKind::For(iteration) | CommandKind::Select(iteration) => {
                iteration.words.iter_mut().flatten().for_each(|word| self.word(word));
                self.list(&mut iteration.body);
            }
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                [start, condition, step].into_iter().for_each(|word| self.word(word));
                self.list(body);
            }
            CommandKind::Case { subject, arms } => {
                self.word(subject);
                arms.iter_mut().flat_map(|arm| &mut arm.patterns).for_each(|word| self.word(word));
                arms.iter_mut().for_each(|arm| self.list(&mut arm.body));
            }
            CommandKind::Conditional(condition) => self.condition(condition),
            CommandKind::Arithmetic(word) => self.word(word),
            CommandKind::Function(function) => {
                if let Some(function) = Arc::get_mut(function) {
                    function.line = line;
                    self.command(&mut function.body);
                }
            }
            CommandKind::Coprocess { body, .. } => self.command(body),
            // zsh keeps the lines as written.
            CommandKind::Functions { .. }
            | CommandKind::Anonymous { .. }
            | CommandKind::Repeat { .. }
            | CommandKind::Always { .. } => {}
        }
    }

    fn condition(&mut self, condition: &mut Condition) {
        match condition {
            Condition::Unary(_, word) => self.word(word),
            Condition::Binary(left, _, right) => [left, right].into_iter().for_each(|word| self.word(word)),
            Condition::Unknown(_) => {}
            Condition::Not(inner) | Condition::Parenthesized(inner) => self.condition(inner),
            Condition::All(all) | Condition::Any(all) => all.iter_mut().for_each(|inner| self.condition(inner)),
        }
    }

    fn assignment(&mut self, assignment: &mut Assignment) {
        assignment.subscript.iter_mut().for_each(|word| self.word(word));
        match &mut assignment.value {
            AssignedValue::Scalar(word) => self.word(word),
            AssignedValue::Array(elements) => elements.iter_mut().for_each(|element| match element {
                Element::Word(word) => self.word(word),
                Element::Keyed { subscript, value, .. } => {
                    [subscript, value].into_iter().for_each(|word| self.word(word))
                }
            }),
        }
    }

    fn word(&mut self, word: &mut Word) {
        if self.shift != 0 {
            word.parts.iter_mut().for_each(|part| self.part(part));
        }
    }

    fn part(&mut self, part: &mut Part) {
        match part {
            Part::Substitution(inner) | Part::Process { body: inner, .. } => {
                Walk { line: &mut |line| line.wrapping_add(self.shift), shift: 0 }.list(&mut inner.body);
            }
            Part::DoubleQuoted(parts) => parts.iter_mut().for_each(|part| self.part(part)),
            Part::Arithmetic(word) => self.word(word),
            Part::Parameter(parameter) => {
                if let Some(Subscript::Index(word)) = &mut parameter.subscript {
                    self.word(word);
                }
                match &mut parameter.operation {
                    Operation::Test { word, .. }
                    | Operation::Strip { pattern: word, .. }
                    | Operation::Case { pattern: word, .. } => self.word(word),
                    Operation::Replace { pattern: first, replacement: second, .. }
                    | Operation::Slice { offset: first, length: second } => {
                        [first].into_iter().chain(second).for_each(|word| self.word(word));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
