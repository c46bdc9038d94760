//! What a word expands to, as far as the text tells.

use std::collections::HashMap;

pub(super) use tellin_commands::survey::COMPUTED;
use tellin_kernel::memory::Charge;
use tellin_syntax::brace::Braces;
use tellin_syntax::tree::*;
use tellin_syntax::zsh::tree as zsh;

use super::walk::Reading;
use super::{Checked, Checker, FindingKind};

/// A longer value, or a word with more fields, counts as computed, so that reading stays linear.
const LONGEST_VALUE: usize = 4096;
const MOST_FIELDS: u64 = 64;

/// The variables whose values are certain. One that the script names only once, other than after a `$`, can be set
/// nowhere else; one that it never names keeps the sandbox's value.
pub(super) struct Variables {
    mentions: HashMap<Vec<u8>, usize>,
    values: HashMap<Vec<u8>, Vec<u8>>,
    charge: Charge,
}

impl Variables {
    pub(super) fn new(script: &[u8], given: &[(Vec<u8>, Vec<u8>)]) -> Checked<Variables> {
        let (mut mentions, mut charge, mut start) = (HashMap::new(), Charge::new(0)?, 0);
        for name in script.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_') {
            let before = &script[..start];
            if !name.is_empty() && !before.ends_with(b"$") && !before.ends_with(b"${") {
                if !mentions.contains_key(name) {
                    charge.grow(64 + name.len())?;
                }
                *mentions.entry(name.to_vec()).or_default() += 1;
            }
            start += name.len() + 1;
        }
        let values = given.iter().filter(|(name, _)| !mentions.contains_key(name)).cloned().collect();
        Ok(Variables { mentions, values, charge })
    }

    pub(super) fn is_mentioned(&self, name: &[u8]) -> bool {
        self.mentions.contains_key(name)
    }

    pub(super) fn assign(&mut self, name: &[u8], value: Vec<u8>) -> Checked {
        if self.mentions.get(name) == Some(&1) && value.len() <= LONGEST_VALUE {
            self.charge.grow(64 + value.len())?;
            self.values.insert(name.to_vec(), value);
        }
        Ok(())
    }
}

impl Checker<'_> {
    pub(super) fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        let is_steady = !self.variables.is_mentioned(name) && !matches!(name, b"PWD" | b"OLDPWD" | b"_" | b"REPLY");
        let inherited = || self.state.variable(name).filter(|value| !value.is_empty() && value.len() <= LONGEST_VALUE);
        self.variables.values.get(name).cloned().or_else(|| is_steady.then(inherited).flatten())
    }

    /// Visits the commands within words whose values do not matter.
    pub(super) fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w Word>) -> Checked {
        words.into_iter().try_for_each(|word| self.value(&word.parts, true).map(drop))
    }

    /// Adds the arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &Word, fields: &mut Vec<Vec<u8>>) -> Checked {
        let Ok(Some(braces)) = Braces::parse(&word.text, self.options.max_depth) else {
            return self.value(&word.parts, false).map(|value| fields.push(value));
        };
        if braces.count() > MOST_FIELDS || word.text.len() > LONGEST_VALUE || !word.parts.iter().all(is_text) {
            fields.push(vec![COMPUTED]);
            return self.words([word]);
        }
        let mut texts = Vec::new();
        braces.for_each(&mut |text| {
            texts.push(Bytes::copy_from_slice(text));
            true
        });
        for text in texts {
            let word = tellin_syntax::parse_word(text, self.options, &mut Reading(self.process, Charge::new(0)?));
            fields.push(word.map_or(Ok(vec![COMPUTED]), |word| self.value(&word.parts, false))?);
        }
        Ok(())
    }

    /// Visits the commands within `parts`, and gives their text, with [`COMPUTED`] for each piece that is not known.
    pub(super) fn value(&mut self, parts: &[Part], is_quoted: bool) -> Checked<Vec<u8>> {
        self.process.check_stack()?;
        let mut value = Vec::new();
        for part in parts {
            let known = match part {
                Part::Literal(text) if !is_quoted && text.len() > 1 => {
                    Some(text.iter().map(|&byte| if byte == b'*' { COMPUTED } else { byte }).collect())
                }
                Part::Literal(text) | Part::Quoted(text) => Some(text.to_vec()),
                Part::DoubleQuoted(parts) => Some(self.value(parts, true)?),
                Part::Tilde(user) => user.is_empty().then(|| self.variable(b"HOME")).flatten(),
                Part::Parameter(parameter) => {
                    let is_one_field =
                        |value: &Vec<u8>| !value.is_empty() && !value.iter().any(|byte| b" \t\n*".contains(byte));
                    self.parameter(parameter)?.filter(|value| is_quoted || is_one_field(value))
                }
                Part::Expansion(expansion) => self.expansion(expansion)?,
                Part::Escaped(_) => None,
                Part::Substitution(inner) | Part::File(inner) | Part::Process { body: inner, .. } => {
                    self.apart(|checker| checker.list(&inner.body)).map(|()| None)?
                }
                Part::Backquoted(text) => self.apart(|checker| checker.nested(b"`", text)).map(|()| None)?,
                Part::Arithmetic(word) => self.words([&**word]).map(|()| None)?,
                Part::Invalid(message) => self.tell(FindingKind::Invalid, message).map(|()| None)?,
            };
            let known = known.unwrap_or_else(|| vec![COMPUTED]);
            self.process.tick(1 + known.len() / 16)?;
            self.charge.grow(known.len())?;
            value.extend(known);
        }
        Ok(value)
    }

    fn expansion(&mut self, expansion: &zsh::Expansion) -> Checked<Option<Vec<u8>>> {
        self.words(expansion.subscripts.iter().flat_map(|subscript| &subscript.words))?;
        if let zsh::Source::Nested(part) = &expansion.source {
            self.value(std::slice::from_ref(part), true)?;
        }
        match &expansion.operation {
            zsh::Operation::Test { word, .. }
            | zsh::Operation::Reassign(word)
            | zsh::Operation::Remove { pattern: word, .. } => self.words([word])?,
            zsh::Operation::Replace { pattern, replacement, .. } => self.words([pattern, replacement])?,
            zsh::Operation::Slice { offset, length, .. } => self.words([offset].into_iter().chain(length))?,
            zsh::Operation::Value | zsh::Operation::Combine(..) | zsh::Operation::Modify(_) => {}
        }
        Ok(expansion.bare_name().and_then(|name| self.variable(name)))
    }

    fn parameter(&mut self, parameter: &Parameter) -> Checked<Option<Vec<u8>>> {
        if let Some(Subscript::Index(index)) = &parameter.subscript {
            self.words([index])?;
        }
        match &parameter.operation {
            Operation::Value => {
                return Ok(match parameter {
                    Parameter { name: Name::Variable(name), subscript: None, indirect: false, .. } => {
                        self.variable(name)
                    }
                    _ => None,
                });
            }
            Operation::Test { word, .. }
            | Operation::Strip { pattern: word, .. }
            | Operation::Case { pattern: word, .. } => {
                self.words([word])?;
            }
            Operation::Replace { pattern: first, replacement: second, .. }
            | Operation::Slice { offset: first, length: second } => self.words([first].into_iter().chain(second))?,
            Operation::Length | Operation::Keys | Operation::Names { .. } | Operation::Transform(_) => {}
        }
        Ok(None)
    }
}

fn is_text(part: &Part) -> bool {
    matches!(part, Part::Literal(_) | Part::Quoted(_) | Part::Tilde(_))
}
