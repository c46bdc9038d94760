//! The commands, in folders by family. Each is declared once, for its options and its help.

mod branch;
mod change;
mod look;
mod plumbing;
mod remotes;

use crate::prelude::*;

#[derive(PartialEq)]
pub enum Needs {
    /// It makes its own repository.
    NoSearch,
    Nothing,
    Repository,
    WorkTree,
}

pub struct Command {
    pub name: &'static str,
    pub summary: &'static str,
    pub usage: &'static str,
    pub needs: Needs,
    /// See [`crate::arguments`]. With none, the command gets all its words as operands.
    pub options: &'static [&'static str],
    run: fn(&mut Git, &Arguments) -> Result,
}

impl Command {
    pub fn call(&self, git: &mut Git, words: &[&[u8]]) -> Result {
        if self.options.is_empty() {
            return (self.run)(git, &Arguments::plain(words));
        }
        (self.run)(git, &Arguments::parse(self.name, self.options, words)?)
    }
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    [look::ALL, change::ALL, branch::ALL, remotes::ALL, plumbing::ALL].into_iter().flatten()
}
