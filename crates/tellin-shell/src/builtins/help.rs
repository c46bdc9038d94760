//! `help`, and the builtins that belong to a terminal.

use super::{BuiltinId, Early, Outcome};
use crate::machine::Shell;
use crate::value::Value;

impl BuiltinId {
    pub(super) fn synopsis(self) -> String {
        format!("{} {}", self.name(), self.entry().usage).trim_end().to_owned()
    }

    fn description(self) -> String {
        format!("{}: {}\n    {}\n", self.name(), self.synopsis(), self.entry().summary)
    }
}

impl Shell<'_> {
    /// Answers `--help`.
    pub(super) fn own_help(&self) -> Early {
        let description = self.stacks.builtin.map(BuiltinId::description).unwrap_or_default();
        self.print(description.as_bytes()).err().unwrap_or(Early::Status(2))
    }
}

pub fn help(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "dms")?;
    let mut topics = Vec::new();
    for word in flags.operands {
        let (pattern, fuel) = (shell.pattern(&text!(word, "*").into(), false, false)?, shell.fuel());
        let fits = |builtin: &BuiltinId| pattern.matches(builtin.name().as_bytes(), &fuel) == Ok(true);
        match BuiltinId::find(word) {
            Some(builtin) => topics.push(builtin),
            None => topics.extend(BuiltinId::all().filter(fits)),
        }
    }
    match flags.operands.last() {
        None => topics.extend(BuiltinId::all()),
        Some(word) if topics.is_empty() => {
            let advice = text!("Try `help help' or `man -k ", word, "' or `info ", word, "'.");
            return Err(shell.failure(text!("no help topics match `", word, "'.  ", advice)));
        }
        Some(_) => {}
    }
    for topic in topics {
        let text = if flags.has(b'd') {
            format!("{} - {}\n", topic.name(), topic.entry().summary)
        } else if flags.has(b'm') {
            let (name, summary) = (topic.name(), topic.entry().summary);
            format!("NAME\n    {name} - {summary}\n\nSYNOPSIS\n    {}\n", topic.synopsis())
        } else if flags.has(b's') || flags.operands.is_empty() {
            format!("{}: {}\n", topic.name(), topic.synopsis())
        } else {
            topic.description()
        };
        shell.print(text.as_bytes())?;
    }
    Ok(0)
}

pub fn terminal_only(shell: &mut Shell<'_>, _: &[Value]) -> Outcome {
    Ok(shell.unsupported("a builtin for the terminal"))
}
