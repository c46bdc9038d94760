//! `[[ … ]]`

use tellin_syntax::tree::{Comparison, Condition, Part, Word};

use super::Compiler;
use crate::code::{Mode, Op};
use crate::interrupt::Run;

impl Compiler<'_> {
    /// A negation is folded into the test that it applies to, because `set -x` shows the two together.
    pub(super) fn condition(&mut self, condition: &Condition, negated: bool) -> Run {
        match condition {
            Condition::Unary(letter, operand) => {
                self.test_operand(operand, *letter == b'v')?;
                return self.emit(Op::TestUnary { letter: *letter, negated });
            }
            Condition::Binary(left, comparison, right) => {
                use Comparison::*;
                let is_numeric = matches!(comparison, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
                self.test_operand(left, is_numeric)?;
                let literal = match comparison {
                    Is | Matches | Differs => self.pattern_or_text(right)?,
                    Regex if self.is_zsh => self.parts(&right.parts, Mode::Text).map(|()| false)?,
                    Regex => self.parts(&right.parts, Mode::Regex).map(|()| false)?,
                    _ => self.test_operand(right, is_numeric).map(|()| false)?,
                };
                return self.emit(Op::TestBinary { comparison: *comparison, literal, negated });
            }
            Condition::Unknown(words) => {
                let name = words.iter().find(|word| word.text.starts_with(b"-")).map_or(&[][..], |word| &word.text);
                return self.emit_text(Op::Fail, &text!("unknown condition: ", name));
            }
            Condition::Not(inner) => return self.condition(inner, !negated),
            Condition::Parenthesized(inner) => self.condition(inner, false)?,
            Condition::All(terms) => self.terms(terms, false)?,
            Condition::Any(terms) => self.terms(terms, true)?,
        }
        if negated { self.emit(Op::InvertVerdict) } else { Ok(()) }
    }

    fn test_operand(&mut self, word: &Word, names_variable: bool) -> Run {
        if self.is_zsh {
            return self.condition_operand(word);
        }
        let parts = if let [Part::DoubleQuoted(inner)] = &word.parts[..] { inner } else { &word.parts };
        if names_variable && self.array_reference(parts)? { Ok(()) } else { self.parts(&word.parts, Mode::Text) }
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
