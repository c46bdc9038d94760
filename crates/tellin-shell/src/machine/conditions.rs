//! The tests of `[[ … ]]`, `case` and `test`.

use tellin_kernel::memory::Counted;
use tellin_syntax::tree::Comparison;
use tellin_text::condition::FileComparison;
use tellin_text::regex::{self, Captures, MatchError, Regex};

use super::{Shell, too_deep};
use crate::expand::zsh::Number;
use crate::interrupt::{Interrupt, Run};
use crate::options::{self, Flag};
use crate::value::{Value, decimal};
use crate::variables::{Attributes, Slot};

fn spelling(comparison: Comparison) -> &'static str {
    use Comparison::*;
    match comparison {
        Is => "=",
        Matches => "==",
        Differs => "!=",
        Regex => "=~",
        Before => "<",
        After => ">",
        Equal => "-eq",
        NotEqual => "-ne",
        Less => "-lt",
        LessOrEqual => "-le",
        Greater => "-gt",
        GreaterOrEqual => "-ge",
        Newer => "-nt",
        Older => "-ot",
        SameFile => "-ef",
    }
}

impl Shell<'_> {
    #[cold]
    fn trace_condition(&mut self, negated: bool, words: &[&[u8]]) -> Run {
        let words: Vec<&[u8]> = words.iter().map(|&word| if word.is_empty() { b"''" } else { word }).collect();
        self.trace(&text!(if negated { "[[ ! " } else { "[[ " }, words.join(&b' '), " ]]"))
    }

    pub(super) fn unary_condition(&mut self, letter: u8, negated: bool) -> Run {
        let operand = self.stacks.pop_value();
        if self.options.has(Flag::Trace) {
            self.trace_condition(negated, &[&[b'-', letter], &operand])?;
        }
        self.stacks.verdict = u8::from(self.unary_test(letter, &operand)? == negated);
        if letter == b'o' && self.is_zsh() && options::zsh::ZshOption::find(&operand).is_none() {
            self.stacks.verdict = 3;
        }
        Ok(())
    }

    pub fn unary_test(&mut self, letter: u8, operand: &[u8]) -> Run<bool> {
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b'v' => self.is_set(operand)?,
            b'o' if self.is_zsh() => match options::zsh::ZshOption::find(operand) {
                Some((option, on)) => self.options.get(option) == on,
                None => {
                    self.report(text!("no such option: ", operand));
                    false
                }
            },
            b'o' => options::set_by_name(operand).is_some_and(|flag| self.options.has(flag)),
            b'R' => self
                .shared
                .find(operand)
                .map(|slot| self.variables.get(slot))
                .is_some_and(|variable| variable.is_set() && variable.is(Attributes::NAMEREF)),
            b't' => decimal(operand).and_then(|fd| fd.try_into().ok()).is_some_and(|fd| self.process.is_terminal(fd)),
            _ => {
                self.mark_origin();
                self.process.test_file(letter, operand)
            }
        })
    }

    pub fn compare_files(&self, left: &[u8], comparison: FileComparison, right: &[u8]) -> bool {
        self.mark_origin();
        comparison.holds(self.process.compare_files(left, right))
    }

    pub(super) fn binary_condition(&mut self, comparison: Comparison, literal: bool, negated: bool) -> Run {
        use Comparison::*;
        let (right, left) = (self.stacks.pop_value(), self.stacks.pop_value());
        if self.options.has(Flag::Trace) {
            self.trace_condition(negated, &[&left, spelling(comparison).as_bytes(), &right])?;
        }
        let holds = match comparison {
            Is | Matches => self.matches(&left, &right, literal, true)?,
            Differs => !self.matches(&left, &right, literal, true)?,
            Regex => match self.matches_regex(&left, &right)? {
                Some(holds) => holds,
                None => {
                    self.stacks.verdict = if negated { 0 } else { 2 };
                    return Ok(());
                }
            },
            Before => left < right,
            After => left > right,
            Newer => self.compare_files(&left, FileComparison::Newer, &right),
            Older => self.compare_files(&left, FileComparison::Older, &right),
            SameFile => self.compare_files(&left, FileComparison::Same, &right),
            _ => match self.compare_numbers(&left, &right) {
                Err(Interrupt::Arithmetic) if !self.is_zsh() => false,
                order => match comparison {
                    Equal => order?.is_eq(),
                    NotEqual => order?.is_ne(),
                    Less => order?.is_lt(),
                    LessOrEqual => order?.is_le(),
                    Greater => order?.is_gt(),
                    _ => order?.is_ge(),
                },
            },
        };
        self.stacks.verdict = u8::from(holds == negated);
        Ok(())
    }

    fn compare_numbers(&mut self, left: &Value, right: &Value) -> Run<std::cmp::Ordering> {
        if !self.is_zsh() {
            return Ok(self.evaluate(left)?.cmp(&self.evaluate(right)?));
        }
        Ok(match (self.number(left)?, self.number(right)?) {
            (Number::Integer(left), Number::Integer(right)) => left.cmp(&right),
            (left, right) => (left.float() + 0.0).total_cmp(&(right.float() + 0.0)),
        })
    }

    pub(super) fn case_matches(&mut self, literal: bool) -> Run<bool> {
        let pattern = self.stacks.pop_value();
        let subject = self.stacks.values[self.stacks.values.len() - 1].clone();
        self.matches(&subject, &pattern, literal, self.options.has(Flag::ExtGlob))
    }

    #[inline]
    fn matches(&mut self, text: &Value, pattern: &Value, literal: bool, extglob: bool) -> Run<bool> {
        if self.is_zsh() {
            return if literal { Ok(text == pattern) } else { self.is_match(pattern, text) };
        }
        let ignore_case = self.options.has(Flag::NoCaseMatch);
        self.process.tick(text.len() / 256)?;
        if literal && !ignore_case {
            return Ok(text == pattern);
        }
        if literal {
            let fold = |text| {
                tellin_text::characters::codes(text, self.utf8())
                    .map(|(code, _)| tellin_text::characters::Case::Lower.apply(code))
            };
            return Ok(fold(text).eq(fold(pattern)));
        }
        Ok(self.pattern(pattern, extglob, ignore_case)?.matches(text, &self.fuel())?)
    }

    /// Sets `BASH_REMATCH`. `None` if the expression is invalid.
    fn matches_regex(&mut self, text: &Value, source: &Value) -> Run<Option<bool>> {
        let ignore_case = self.options.has(Flag::NoCaseMatch);
        let options =
            regex::Options { syntax: regex::Syntax::Extended, ignore_case, utf8: self.utf8(), ..Default::default() };
        let regex = match Regex::new(source, options) {
            Ok(regex) => regex,
            Err(error @ regex::Error::Syntax(_)) if self.is_zsh() => {
                self.report(format!("failed to compile regex: {error}"));
                return Ok(Some(false));
            }
            Err(regex::Error::Syntax(_) | regex::Error::TooBig) => return Ok(None),
            Err(regex::Error::TooDeep) => return Err(too_deep(self.process)),
            Err(error) => {
                self.unsupported(error.to_string());
                return Ok(None);
            }
        };
        let mut captures = Captures::default();
        let found = match regex.captures_at(text, 0, &mut captures, &self.fuel()) {
            Ok(found) => found,
            Err(MatchError::Stopped) => return Err(Interrupt::Stopped),
            Err(MatchError::TooComplex) => {
                self.complain("the regular expression backtracks too far");
                return Ok(None);
            }
        };
        if self.is_zsh() && !self.options.has(Flag::BashRematch) {
            let groups: Vec<_> = (1..=regex.group_count()).map(|group| captures.get(group)).collect();
            return if found { self.record_captures(text, captures.get(0), &groups) } else { Ok(()) }
                .map(|()| Some(found));
        }
        let mut groups = Counted::new();
        for group in 0..if found { regex.group_count() + 1 } else { 0 } {
            self.process.tick(1)?;
            groups.push(captures.get(group).map(|range| text.slice(range)).unwrap_or_default())?;
        }
        self.variables.get_mut(Slot::BASH_REMATCH.global())?.content = crate::variables::Content::list(groups);
        Ok(Some(found))
    }
}
