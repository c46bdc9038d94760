//! One test of `[[ … ]]`. zsh takes any words there, and leaves those that it does not know to its modules.

use crate::condition::{COMPARISONS, UNARY_LETTERS};
use crate::error::{Error, Result};
use crate::lexer::Mode;
use crate::reader::Reader;
use crate::tree::{Bytes, Comparison, Condition, Word};
use crate::word::literal;

impl Reader<'_> {
    pub fn zsh_primary(&mut self) -> Result<Condition> {
        let mut words: Vec<Word> = Vec::new();
        loop {
            let mode = if words.is_empty() { Mode::Term } else { Mode::Pattern };
            self.skip_newlines(mode)?;
            let token = self.peek_token(mode)?;
            if token.is_word("]]") {
                break;
            } else if let (symbol @ ("<" | ">"), 1) = (token.symbol(), words.len()) {
                self.token = None;
                words.push(literal(Bytes::from_static(symbol.as_bytes())));
            } else if let Some(word) = self.accept_word(mode)? {
                words.push(self.word(word)?);
            } else {
                break;
            }
        }
        let comparison = words.get(1).filter(|_| words.len() == 3).and_then(|word| match &*word.text {
            b"-regex-match" => Some(Comparison::Regex),
            text => COMPARISONS.iter().find(|known| known.0.as_bytes() == text).map(|known| known.1),
        });
        let is_option = |word: &Word| matches!(*word.text, [b'-', _, ..]);
        match (&words[..], comparison) {
            ([], _) => Err(self.unexpected()),
            ([_], _) => Ok(Condition::Unary(b'n', words.remove(0))),
            (_, Some(comparison)) => Ok(Condition::Binary(words.remove(0), comparison, words.remove(1))),
            ([first, _], _)
                if let [b'-', letter] = *first.text
                    && UNARY_LETTERS.contains(&letter)
                    && letter != b'R' =>
            {
                Ok(Condition::Unary(letter, words.remove(1)))
            }
            ([first, second, rest @ ..], _) if is_option(first) || (is_option(second) && rest.len() == 1) => {
                Ok(Condition::Unknown(words))
            }
            ([first, _], _) => {
                Err(Error::syntax(self.token_line, [b"parse error: condition expected: ", &first.text[..]].concat()))
            }
            ([_, second, ..], _) => {
                Err(Error::syntax(self.token_line, [b"condition expected: ", &second.text[..]].concat()))
            }
        }
    }
}
