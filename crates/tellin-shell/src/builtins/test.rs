//! `test` and `[`.

use tellin_text::condition::{self, Facts, FileComparison, Flavour};

use super::Outcome;
use crate::interrupt::Interrupt;
use crate::machine::{Shell, too_deep};
use crate::value::Value;

pub fn test(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    evaluate(shell, words, false)
}

pub fn bracket(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    evaluate(shell, words, true)
}

#[inline]
fn evaluate(shell: &mut Shell<'_>, words: &[Value], bracket: bool) -> Outcome {
    let mut asked = Asked { shell, interrupt: None };
    let verdict = condition::evaluate(words, bracket, Flavour::Bash, &mut asked);
    match (asked.interrupt, verdict) {
        (Some(interrupt), _) => Err(interrupt.into()),
        (_, Ok(holds)) => Ok(u8::from(!holds)),
        (_, Err(condition::Error::TooDeep)) => Err(too_deep(shell.process).into()),
        (_, Err(condition::Error::Syntax(message))) => {
            shell.complain(message);
            Ok(2)
        }
    }
}

/// `-v` may evaluate a subscript, whose failure must outlast the grammar's plain answer.
struct Asked<'s, 'p> {
    shell: &'s mut Shell<'p>,
    interrupt: Option<Interrupt>,
}

impl Facts for Asked<'_, '_> {
    fn unary(&mut self, operator: u8, operand: &[u8]) -> bool {
        self.shell
            .unary_test(operator, operand)
            .inspect_err(|interrupt| self.interrupt = Some(*interrupt))
            .unwrap_or(false)
    }

    fn compare_files(&mut self, left: &[u8], comparison: FileComparison, right: &[u8]) -> bool {
        self.shell.compare_files(left, comparison, right)
    }
}
