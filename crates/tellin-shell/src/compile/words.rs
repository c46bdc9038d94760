//! Words. The general form opens a word and appends to it; the common shapes need neither step.

use tellin_kernel::memory::Charge;
use tellin_syntax::brace::Braces;
use tellin_syntax::is_name;
use tellin_syntax::tree::{Name, Operation, Parameter, Part, Subscript, TestKind, Word};

use super::{Compiler, Pending, zsh};
use crate::code::{BraceWord, Destination, Math, Mode, Op, Quoting, Zsh};
use crate::interrupt::Run;
use crate::machine::too_deep;

/// An upper estimate of what parsed braces weigh for each byte of their word.
const BRACE_WEIGHT: usize = 64;

impl Compiler<'_> {
    pub(super) fn fields(&mut self, words: &[Word]) -> Run {
        let mut may_glob = false;
        for word in words {
            may_glob |= self.field_word(word, Mode::Fields)?;
        }
        if may_glob { self.emit(Op::Glob) } else { Ok(()) }
    }

    /// `"$@"`
    pub(super) fn positional_fields(&mut self) -> Run {
        [Op::OpenWord(Mode::Fields), Op::Special(b'@'), Op::AppendOperand(Quoting::Quoted), Op::CloseWord]
            .into_iter()
            .try_for_each(|op| self.emit(op))
    }

    /// A word with its brace expansion. Returns whether it may leave patterns for [`Op::Glob`].
    pub(super) fn field_word(&mut self, word: &Word, mode: Mode) -> Run<bool> {
        let plain = matches!(&word.parts[..], [Part::Literal(text)] if *text == word.text);
        let braces = self.braces(&word.parts, &word.text, plain)?;
        let may_glob = braces.is_some() || !is_one_field(&word.parts, self.is_zsh);
        self.parts(&word.parts, mode)?;
        self.land(braces);
        Ok(may_glob)
    }

    /// Bash expands braces in a word's text, before it knows where names and quotes end, and so must we.
    pub(super) fn braces(&mut self, parts: &[Part], text: &[u8], literal: bool) -> Run<Option<Pending>> {
        // zsh expands them last, in the finished field.
        if self.is_zsh || !parts.iter().any(|part| matches!(part, Part::Literal(literal) if literal.contains(&b'{'))) {
            return Ok(None);
        }
        self.process.tick(text.len() / 16)?;
        let charge = Charge::new(text.len().saturating_mul(BRACE_WEIGHT))?;
        let parsed = Braces::parse(text, self.shared.syntax_depth).map_err(|_| too_deep(self.process))?;
        let Some(braces) = parsed else { return Ok(None) };
        // A range of letters can run through the punctuation between `Z` and `a`.
        let spans_cases = text
            .windows(4)
            .any(|range| &range[1..3] == b".." && range[0].is_ascii_uppercase() != range[3].is_ascii_uppercase());
        let plain = literal && !spans_cases && !text.iter().any(|byte| b"*?[(~$".contains(byte));
        self.code.braces.push(BraceWord { braces: braces.into(), plain, _charge: charge })?;
        self.emit_pending(Op::Braces { word: self.code.braces.len() as u32 - 1, next: 0 }).map(Some)
    }

    /// A pattern to match against. Returns true if it was pushed as plain text, since nothing in it is special.
    pub(super) fn pattern_or_text(&mut self, word: &Word) -> Run<bool> {
        let literal = word.parts.iter().all(|part| match part {
            Part::Literal(text) if self.is_zsh => !text.iter().any(|byte| b"*?[(|<#^~".contains(byte)),
            Part::Literal(text) => !text.iter().any(|byte| b"*?[(\\".contains(byte)),
            Part::Quoted(_) | Part::DoubleQuoted(_) => true,
            _ => false,
        });
        self.parts(&word.parts, if literal { Mode::Text } else { Mode::Pattern })?;
        Ok(literal)
    }

    /// A word that is looked up as a variable afterwards. False, with nothing compiled, unless it is written as
    /// `name[…]`: bash then takes the subscript's expansion for the key itself.
    pub(super) fn array_reference(&mut self, parts: &[Part]) -> Run<bool> {
        let [Part::Literal(start), .., Part::Literal(end)] = parts else { return Ok(false) };
        if !memchr::memchr(b'[', start).is_some_and(|open| is_name(&start[..open])) || !end.ends_with(b"]") {
            return Ok(false);
        }
        self.emit(Op::OpenWord(Mode::Reference))?;
        for part in parts {
            let quoting = if matches!(part, Part::Literal(_)) { Quoting::Literal } else { Quoting::Quoted };
            self.append_parts(std::slice::from_ref(part), quoting)?;
        }
        self.emit(Op::CloseWord).map(|()| true)
    }

    /// Text that expands as if in double quotes.
    pub(super) fn quoted_text(&mut self, word: &Word) -> Run {
        self.text(&word.parts, Quoting::Quoted, false)
    }

    /// The word's value, if nothing in it is expanded.
    pub(super) fn constant_word(&self, parts: &[Part], mode: Mode) -> Option<Vec<u8>> {
        let makes_fields = matches!(mode, Mode::Fields | Mode::Element);
        (!makes_fields || is_one_field(parts, self.is_zsh)).then(|| constant_text(parts, mode)).flatten()
    }

    pub(super) fn parts(&mut self, parts: &[Part], mode: Mode) -> Run {
        let mode = if self.is_zsh && mode == Mode::Pattern { Mode::Glob } else { mode };
        if let Some(text) = self.constant_word(parts, mode) {
            return self.emit_text(Op::Push, &text);
        }
        match mode {
            Mode::Text => self.text(parts, Quoting::Literal, false),
            Mode::Fields | Mode::Element if is_one_field(parts, self.is_zsh) => {
                self.text(parts, Quoting::Literal, mode == Mode::Fields)
            }
            _ => self.built(parts, mode, Quoting::Literal),
        }
    }

    /// Exactly one value.
    pub(super) fn text(&mut self, parts: &[Part], quoting: Quoting, fields: bool) -> Run {
        match parts {
            [] => self.emit_text(Op::Push, b""),
            [Part::Literal(text) | Part::Quoted(text)] => self.emit_text(Op::Push, text),
            [Part::DoubleQuoted(inner)] => self.text(inner, Quoting::Quoted, fields),
            [Part::Arithmetic(expression)] if self.is_zsh => self.number(expression, false, Math::AsValue).map(drop),
            [Part::Expansion(expansion)] => match expansion.bare_name() {
                Some(name) => self.emit(Op::PushVariable { slot: self.slot(name)?, fields: false }),
                None => self.expansion(expansion, quoting == Quoting::Quoted, Destination::Value),
            },
            [Part::Arithmetic(expression)] => {
                self.arithmetic(expression, false)?;
                self.emit(Op::PushInteger)
            }
            [Part::Parameter(parameter)] if let Some(name) = bare_variable(parameter) => {
                self.emit(Op::PushVariable { slot: self.slot(name)?, fields })
            }
            [Part::Parameter(parameter)] if !has_inline_word(parameter) => {
                self.operand(parameter, quoting)?;
                self.emit(Op::PushOperand)
            }
            [Part::Substitution(substitution)] => {
                self.child(Op::Substitute { next: 0 }, |this| this.substitution(&substitution.body))?;
                self.emit(Op::PushOperand)
            }
            _ => self.built(parts, Mode::Text, quoting),
        }
    }

    pub(super) fn built(&mut self, parts: &[Part], mode: Mode, quoting: Quoting) -> Run {
        self.emit(Op::OpenWord(mode))?;
        self.append_parts(parts, quoting)?;
        self.emit(Op::CloseWord)
    }

    fn append_output(&mut self, quoting: Quoting) -> Run {
        if self.is_zsh {
            self.output(quoting == Quoting::Quoted, Destination::Word)
        } else {
            self.emit(Op::AppendOperand(quoting))
        }
    }

    /// `quoting` is how the literal parts are treated.
    pub(super) fn append_parts(&mut self, parts: &[Part], quoting: Quoting) -> Run {
        self.process.check_stack()?;
        let is_quoted = quoting == Quoting::Quoted;
        let expanded = match (is_quoted, self.is_zsh) {
            (true, _) => Quoting::Quoted,
            (false, true) => Quoting::Whole,
            (false, false) => Quoting::Split,
        };
        for part in parts {
            match part {
                Part::Literal(text) => self.emit_text(|text| Op::Append(text, quoting), text)?,
                Part::Quoted(text) if text.is_empty() => self.emit(Op::EndQuotes)?,
                Part::Quoted(text) => self.emit_text(|text| Op::Append(text, Quoting::Quoted), text)?,
                Part::DoubleQuoted(inner) => {
                    self.append_parts(inner, Quoting::Quoted)?;
                    // Within other quotes, it is the outer ones that decide.
                    if quoting != Quoting::Quoted {
                        self.emit(Op::EndQuotes)?;
                    }
                }
                Part::Tilde(user) => self.emit_text(Op::AppendTilde, user)?,
                Part::Parameter(parameter) => self.append_parameter(parameter, expanded)?,
                Part::Expansion(expansion) => match expansion.bare_name() {
                    Some(name) => self.emit(Op::AppendVariable(self.slot(name)?, expanded))?,
                    None => self.expansion(expansion, is_quoted, Destination::Word)?,
                },
                Part::Escaped(text) => {
                    self.emit_text(|text| Op::Append(text, Quoting::Quoted), &unescaped(text))?;
                    self.emit(Op::EndQuotes)?;
                }
                Part::Substitution(substitution) => {
                    self.child(Op::Substitute { next: 0 }, |this| this.substitution(&substitution.body))?;
                    self.append_output(expanded)?;
                }
                Part::Backquoted(text) => {
                    self.emit_text(Op::SubstituteText, text)?;
                    self.append_output(expanded)?;
                }
                Part::File(body) => {
                    self.child(Op::Zsh(Zsh::SubstituteFile { next: 0 }), |this| this.substitution(&body.body))?;
                    self.emit(Op::AppendOperand(Quoting::Quoted))?;
                }
                Part::Arithmetic(expression) if self.is_zsh => {
                    self.number(expression, false, Math::AsValue)?;
                    self.emit(Op::AppendCopy(0))?;
                    self.emit(Op::Pop)?;
                }
                Part::Arithmetic(expression) => {
                    self.arithmetic(expression, false)?;
                    self.emit(Op::AppendInteger(expanded))?;
                }
                Part::Process { writes, body } => {
                    let start = Op::SubstituteProcess { next: 0, writes: *writes };
                    self.child(start, |this| this.substitution(&body.body))?;
                    self.emit(Op::AppendOperand(Quoting::Quoted))?;
                }
                Part::Invalid(message) => self.emit_text(Op::Fail, message)?,
            }
        }
        Ok(())
    }
}

/// The value of zsh's `$'…'`.
fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut value = Vec::new();
    tellin_text::zsh::escape::Escapes::QUOTED.decode(text, true, &mut value);
    value
}

/// The name in `$name` or `${name}`.
pub(super) fn bare_variable(parameter: &Parameter) -> Option<&[u8]> {
    match parameter {
        Parameter {
            name: Name::Variable(name), subscript: None, indirect: false, operation: Operation::Value, ..
        } => Some(name),
        _ => None,
    }
}

/// Whether the operator's word may stand in for the parameter, with its own quoting.
fn has_inline_word(parameter: &Parameter) -> bool {
    matches!(parameter.operation, Operation::Test { kind: TestKind::Default | TestKind::Alternative, .. })
}

/// Whether the parts make exactly one field that is no pattern, whatever the variables hold.
fn is_one_field(parts: &[Part], is_zsh: bool) -> bool {
    let mut bracket = false;
    !parts.is_empty()
        && parts.iter().all(|part| match part {
            Part::Literal(text) if is_zsh => {
                zsh::is_inert(text) && (parts.len() == 1 || !matches!(**text, [b'[' | b'=']))
            }
            Part::Literal(text) => text.iter().all(|&byte| {
                bracket |= byte == b'[';
                !(matches!(byte, b'*' | b'?' | b'(') || (bracket && byte == b']'))
            }),
            Part::Quoted(_) | Part::Escaped(_) | Part::Tilde(_) | Part::Process { .. } => true,
            Part::DoubleQuoted(inner) => !may_be_list(inner),
            _ => false,
        })
}

fn may_be_list(parts: &[Part]) -> bool {
    parts.iter().any(|part| match part {
        Part::DoubleQuoted(inner) => may_be_list(inner),
        Part::Expansion(expansion) => zsh::may_be_list(expansion),
        Part::Parameter(parameter) => match &parameter.operation {
            Operation::Length => false,
            Operation::Keys | Operation::Names { .. } => true,
            Operation::Test { word, .. } if may_be_list(&word.parts) => true,
            _ => {
                parameter.indirect
                    || matches!(parameter.subscript, Some(Subscript::Each))
                    || matches!(parameter.name, Name::Special(b'@'))
            }
        },
        _ => false,
    })
}

/// The word's value, if it holds no expansion.
pub(super) fn constant_text(parts: &[Part], mode: Mode) -> Option<Vec<u8>> {
    fn collect(parts: &[Part], mode: Mode, quoted: bool, text: &mut Vec<u8>) -> Option<()> {
        for part in parts {
            match part {
                Part::Literal(literal) if !quoted => text.extend_from_slice(literal),
                Part::Literal(literal) | Part::Quoted(literal) => {
                    let special = literal.iter().any(|&byte| mode.escapes(byte));
                    // Whether these are escaped depends on `patsub_replacement`, or on being inside brackets.
                    if special && !matches!(mode, Mode::Pattern | Mode::Glob) {
                        return None;
                    }
                    for &byte in &literal[..] {
                        text.extend((special && mode.escapes(byte)).then_some(b'\\').into_iter().chain([byte]));
                    }
                }
                Part::DoubleQuoted(inner) => collect(inner, mode, true, text)?,
                Part::Escaped(escaped) => collect(&[Part::Quoted(unescaped(escaped).into())], mode, true, text)?,
                _ => return None,
            }
        }
        Some(())
    }

    let mut text = Vec::new();
    collect(parts, mode, false, &mut text).map(|()| text)
}
