//! Redirections and here-documents.

use std::mem::take;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::error::{Result, quoting};
use crate::lexer::{Mode, Token};
use crate::reader::{RawWord, Reader};
use crate::tree::{Descriptor, HereDocument, Part, Redirect, RedirectKind, RedirectOperator, Word};
use crate::word::{Quoting, Tildes, literal};

pub(crate) const OPERATORS: [(&str, RedirectOperator); 22] = [
    ("<", RedirectOperator::Read),
    (">", RedirectOperator::Write),
    (">|", RedirectOperator::Clobber),
    (">>", RedirectOperator::Append),
    ("<>", RedirectOperator::ReadWrite),
    ("&>", RedirectOperator::WriteBoth),
    ("&>>", RedirectOperator::AppendBoth),
    ("<&", RedirectOperator::DuplicateInput),
    (">&", RedirectOperator::DuplicateOutput),
    ("<<<", RedirectOperator::HereString),
    // Only zsh has the rest.
    (">!", RedirectOperator::Clobber),
    (">>|", RedirectOperator::ClobberAppend),
    (">>!", RedirectOperator::ClobberAppend),
    (">>&", RedirectOperator::AppendBoth),
    ("&>|", RedirectOperator::ClobberBoth),
    ("&>!", RedirectOperator::ClobberBoth),
    (">&|", RedirectOperator::ClobberBoth),
    (">&!", RedirectOperator::ClobberBoth),
    ("&>>|", RedirectOperator::ClobberAppendBoth),
    ("&>>!", RedirectOperator::ClobberAppendBoth),
    (">>&|", RedirectOperator::ClobberAppendBoth),
    (">>&!", RedirectOperator::ClobberAppendBoth),
];

/// A here-document whose body starts after the next newline.
pub(crate) struct PendingDocument {
    delimiter: Bytes,
    strips_tabs: bool,
    body: Arc<OnceLock<Word>>,
}

impl Token {
    pub fn starts_redirect(&self) -> bool {
        matches!(self, Self::Descriptor(..)) || matches!(self.symbol().as_bytes(), [b'<' | b'>', ..] | [b'&', b'>', ..])
    }
}

impl Reader<'_> {
    /// Reads the redirection whose first token has been peeked at.
    pub fn redirect(&mut self) -> Result<Redirect> {
        self.charge(2 * size_of::<Redirect>())?;
        let (descriptor, symbol) = match self.next_token(Mode::Argument)? {
            Token::Descriptor(descriptor, _) => (descriptor, self.next_token(Mode::Argument)?.symbol()),
            token => (Descriptor::Default, token.symbol()),
        };
        let kind = match OPERATORS.iter().find(|(text, _)| *text == symbol) {
            Some(&(_, operator)) => RedirectKind::Word(operator, self.redirect_target(operator)?),
            None => {
                let delimiter = self.expect_word()?.text;
                let (strips_tabs, body) = (symbol == "<<-", Arc::<OnceLock<Word>>::default());
                self.documents.push(PendingDocument { delimiter: delimiter.clone(), strips_tabs, body: body.clone() });
                RedirectKind::HereDocument(HereDocument { delimiter, strips_tabs, body })
            }
        };
        Ok(Redirect { descriptor, kind })
    }

    fn redirect_target(&mut self, operator: RedirectOperator) -> Result<Word> {
        if matches!(operator, RedirectOperator::DuplicateInput | RedirectOperator::DuplicateOutput) {
            if self.skip_blanks() == Some(b'-') {
                self.advance(1);
                return Ok(literal(Bytes::from_static(b"-")));
            }
            match self.next_token(Mode::Argument)? {
                Token::Descriptor(Descriptor::Number(_), word) => return self.word(word),
                other => self.token = Some(other),
            }
        }
        let word = self.expect_word()?;
        if operator == RedirectOperator::HereString {
            self.unquoted_word(word, Tildes::InValue)
        } else {
            self.argument(word)
        }
    }

    pub fn read_documents(&mut self) -> Result<()> {
        if self.documents.is_empty() {
            return Ok(());
        }
        let line = self.token_line;
        for document in take(&mut self.documents) {
            let (delimiter, quoted) = unquote(&document.delimiter);
            let text = self.document_text(&delimiter, quoted, document.strips_tabs)?;
            let body = if quoted {
                Word { parts: vec![Part::Quoted(text.clone())], text }
            } else {
                let word = RawWord { text, line, ..RawWord::default() };
                self.inside(word, |reader, range| reader.word_at(range, Quoting::HereDocument))?
            };
            document.body.get_or_init(|| body);
        }
        Ok(())
    }

    /// Runs `read` on text that no lines follow, so that the documents it leaves unread are empty.
    pub fn without_later_lines<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = take(&mut self.documents);
        let result = read(self);
        for document in std::mem::replace(&mut self.documents, outer) {
            document.body.get_or_init(Word::default);
        }
        result
    }

    fn document_text(&mut self, delimiter: &[u8], quoted: bool, strips_tabs: bool) -> Result<Bytes> {
        let start = self.input.position;
        let first_line = self.input.line_at(start.saturating_sub(1));
        let mut text = Vec::new();
        let mut line = Vec::new();
        let terminated = loop {
            if self.peek().is_none() {
                break false;
            }
            let end = self.document_line(quoted, &mut line);
            self.charge(line.len() + 1)?;
            let tabs = if strips_tabs { line.iter().take_while(|&&byte| byte == b'\t').count() } else { 0 };
            if line == delimiter || line[tabs..] == *delimiter {
                break true;
            }
            // Bash lets the `)` of a substitution share the delimiter's line.
            if self.in_substitution
                && !self.is_zsh()
                && let Some(rest) = line[tabs..].strip_prefix(delimiter)
                && rest.contains(&b')')
            {
                self.input.position = end - rest.len();
                break false;
            }
            text.extend_from_slice(&line[tabs..]);
            text.push(b'\n');
        };
        if !terminated && !self.is_zsh() {
            let before = format!("warning: here-document at line {first_line} delimited by end-of-file (wanted ");
            let line = self.input.line_at(self.input.position.saturating_sub(1));
            self.context.warn(line, &quoting(&before, delimiter, ")"));
        }
        let unchanged = !self.input.is_copy() && self.input.tape()[start..].starts_with(&text);
        Ok(if unchanged { self.input.slice(start..start + text.len()) } else { text.into() })
    }

    /// Reads a line into `line`, joining continued ones unless `quoted`. Gives the position of its newline.
    fn document_line(&mut self, quoted: bool, line: &mut Vec<u8>) -> usize {
        line.clear();
        loop {
            self.peek();
            let (start, end) = (self.input.position, self.input.line_end(self.input.position));
            let piece = &self.input.tape()[start..end];
            let backslashes = piece.iter().rev().take_while(|&&byte| byte == b'\\').count();
            line.extend_from_slice(piece);
            let has_newline = end < self.input.limit;
            self.input.position = end + usize::from(has_newline);
            if quoted || backslashes % 2 == 0 || !has_newline {
                return end;
            }
            line.pop();
        }
    }
}

/// A delimiter without its quotes, and whether it had any.
pub(crate) fn unquote(mut text: &[u8]) -> (Vec<u8>, bool) {
    let quoted = text.iter().any(|byte| b"'\"\\".contains(byte));
    let mut value = Vec::new();
    let mut open = None;
    while let Some(&byte) = text.split_off_first() {
        match (byte, open) {
            (b'\'' | b'"', None) => open = Some(byte),
            _ if open == Some(byte) => open = None,
            (b'\\', None) => value.extend(text.split_off_first()),
            (b'\\', Some(b'"')) if text.first().is_some_and(|next| b"$`\"\\".contains(next)) => {
                value.extend(text.split_off_first());
            }
            _ => value.push(byte),
        }
    }
    (value, quoted)
}
