//! `[[ … ]]`

use tellin_syntax::tree::{Comparison, Condition};

use super::Compiler;
use crate::code::{Mode, Op};
use crate::interrupt::Run;

impl Compiler<'_> {
    /// A negation is folded into the test that it applies to, because `set -x` shows the two together.
    pub(super) fn condition(&mut self, condition: &Condition, negated: bool) -> Run {
        match condition {
            Condition::Unary(letter, operand) => {
                self.parts(&operand.parts, Mode::Text)?;
                return self.emit(Op::TestUnary { letter: *letter, negated });
            }
            Condition::Binary(left, comparison, right) => {
                self.parts(&left.parts, Mode::Text)?;
                let literal = match comparison {
                    Comparison::Is | Comparison::Matches | Comparison::Differs => self.pattern_or_text(right)?,
                    Comparison::Regex => self.parts(&right.parts, Mode::Regex).map(|()| false)?,
                    _ => self.parts(&right.parts, Mode::Text).map(|()| false)?,
                };
                return self.emit(Op::TestBinary { comparison: *comparison, literal, negated });
            }
            Condition::Not(inner) => return self.condition(inner, !negated),
            Condition::Parenthesized(inner) => self.condition(inner, false)?,
            Condition::All(terms) => self.terms(terms, false)?,
            Condition::Any(terms) => self.terms(terms, true)?,
        }
        if negated { self.emit(Op::InvertVerdict) } else { Ok(()) }
    }

    /// Tests the terms until one's verdict is `decisive`.
    fn terms(&mut self, terms: &[Condition], decisive: bool) -> Run {
        let mut decided = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            if index > 0 {
                decided.push(self.emit_pending(Op::JumpIfVerdict { holds: decisive, next: 0 })?);
            }
            self.condition(term, false)?;
        }
        self.land(decided);
        Ok(())
    }
}
