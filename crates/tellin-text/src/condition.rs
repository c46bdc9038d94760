//! The argument grammar of `test` and `[`: POSIX's rules up to four arguments, then precedence.

use crate::quote::{Style, gnu_string};
use crate::{MAX_DEPTH, skip_space};
use std::cmp::Ordering;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Bash,
    Coreutils { utf8: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileComparison {
    /// `-nt`
    Newer,
    /// `-ot`
    Older,
    /// `-ef`
    Same,
}

impl FileComparison {
    /// Takes the order of two files by age, the newer being greater, and whether they are one file.
    pub fn holds(self, (age, same): (std::cmp::Ordering, bool)) -> bool {
        match self {
            FileComparison::Newer => age.is_gt(),
            FileComparison::Older => age.is_lt(),
            FileComparison::Same => same,
        }
    }
}

/// Answers the tests that are not about strings or integers.
pub trait Facts {
    /// `operator` is the letter of any unary test but `-n` and `-z`. Only bash asks for `a`, `o`, `v` and `R`.
    fn unary(&mut self, operator: u8, operand: &[u8]) -> bool;
    fn compare_files(&mut self, left: &[u8], comparison: FileComparison, right: &[u8]) -> bool;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The message, without the command's name. The status is 2.
    Syntax(Vec<u8>),
    TooDeep,
}

/// Evaluates the arguments after the command's name. With `bracket`, the last must be `]`.
pub fn evaluate(
    arguments: &[impl AsRef<[u8]>],
    bracket: bool,
    flavour: Flavour,
    facts: &mut impl Facts,
) -> Result<bool, Error> {
    let mut test = Test { arguments, at: 0, depth: 0, flavour, facts };
    if bracket {
        match arguments.split_last() {
            Some((last, rest)) if last.as_ref() == b"]" => test.arguments = rest,
            _ => return Err(test.error("missing `]'", "missing {}", b"]")),
        }
    }
    let value = test.counted(test.arguments.len())?;
    match test.peek(0) {
        None => Ok(value),
        Some(extra @ [b'-', ..]) => Err(test.error("syntax error: `{}' unexpected", "extra argument {}", extra)),
        Some(extra) => Err(test.error("too many arguments", "extra argument {}", extra)),
    }
}

/// An integer as bash's builtins read it: decimal, with a sign and blanks around it.
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let text = skip_space(text);
    let end = text.iter().rposition(|byte| !matches!(byte, b' ' | b'\t'))?;
    str::from_utf8(&text[..=end]).ok()?.parse().ok()
}

struct Test<'a, A, F> {
    arguments: &'a [A],
    at: usize,
    depth: usize,
    flavour: Flavour,
    facts: &'a mut F,
}

impl<'a, A: AsRef<[u8]>, F: Facts> Test<'a, A, F> {
    fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.arguments.get(self.at + ahead).map(A::as_ref)
    }

    fn is(&self, ahead: usize, word: &str) -> bool {
        self.peek(ahead) == Some(word.as_bytes())
    }

    fn accept(&mut self, word: &str) -> bool {
        let found = self.is(0, word);
        self.at += usize::from(found);
        found
    }

    fn take(&mut self) -> Result<&'a [u8], Error> {
        let word = self.peek(0).ok_or_else(|| {
            let last = self.arguments.last().map_or(&[][..], A::as_ref);
            self.error("argument expected", "missing argument after {}", last)
        })?;
        self.at += 1;
        Ok(word)
    }

    fn bash(&self) -> bool {
        self.flavour == Flavour::Bash
    }

    #[cold]
    fn error(&self, bash: &str, coreutils: &str, word: &[u8]) -> Error {
        Error::Syntax(match self.flavour {
            Flavour::Bash => bstr::ByteSlice::replace(bash.as_bytes(), "{}", word),
            Flavour::Coreutils { utf8 } => coreutils.replace("{}", &gnu_string(word, Style::Locale, utf8)).into(),
        })
    }

    fn is_unary(&self, word: &[u8]) -> bool {
        matches!(word, [b'-', letter] if b"bcdefghknprstuwxzGLNOS".contains(letter) || self.bash() && b"aovR".contains(letter))
    }

    fn is_binary(&self, ahead: usize) -> bool {
        match self.peek(ahead).unwrap_or_default() {
            b"=" | b"==" | b"!=" | b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge" | b"-nt" | b"-ot" | b"-ef" => {
                true
            }
            b"<" | b">" => self.bash(),
            _ => false,
        }
    }

    /// Evaluates the next `count` arguments, which exist.
    fn counted(&mut self, count: usize) -> Result<bool, Error> {
        match count {
            0 => Ok(false),
            1 => Ok(!self.take()?.is_empty()),
            3 if self.is_binary(1) => self.binary(),
            3 if self.bash() && (self.is(1, "-a") || self.is(1, "-o")) => {
                let (left, operator, right) = (self.counted(1)?, self.take()?, self.counted(1)?);
                Ok(if operator == b"-a" { left && right } else { left || right })
            }
            2..=4 if self.accept("!") => Ok(!self.counted(count - 1)?),
            2 => match self.peek(0).unwrap_or_default() {
                word if self.bash() || matches!(word, [b'-', _]) => self.unary(word),
                _ => {
                    Err(self.error("", "missing argument after {}", self.arguments[self.arguments.len() - 1].as_ref()))
                }
            },
            3 | 4 if self.is(0, "(") && self.is(count - 1, ")") => {
                self.at += 1;
                let value = self.counted(count - 2)?;
                self.at += 1;
                Ok(value)
            }
            3 if !self.is(1, "-a") && !self.is(1, "-o") => {
                let message = "{}: binary operator expected";
                Err(self.error(message, message, self.peek(1).unwrap_or_default()))
            }
            _ => self.expression(),
        }
    }

    fn expression(&mut self) -> Result<bool, Error> {
        let mut any = false;
        loop {
            let mut all = self.term()?;
            while self.accept("-a") {
                all &= self.term()?;
            }
            any |= all;
            if !self.accept("-o") {
                return Ok(any);
            }
        }
    }

    fn term(&mut self) -> Result<bool, Error> {
        let mut negated = false;
        while self.accept("!") {
            negated = !negated;
        }
        let value = match self.peek(0).unwrap_or_default() {
            b"(" => self.parenthesized()?,
            _ if self.is_binary(1) && self.peek(2).is_some() => self.binary()?,
            b"-l" if !self.bash() && self.is_binary(2) && self.peek(3).is_some() => self.binary()?,
            b"-t" if self.bash() && self.peek(1).and_then(parse_integer).is_none() => {
                self.at += 1;
                self.peek(0).is_none() && self.facts.unary(b't', b"1")
            }
            word if self.bash() && self.is_unary(word) && self.peek(1).is_some() => self.unary(word)?,
            word @ [b'-', _] if !self.bash() => self.unary(word)?,
            _ => self.counted(1)?,
        };
        Ok(value != negated)
    }

    fn parenthesized(&mut self) -> Result<bool, Error> {
        self.at += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let short = (1..=4).find(|&count| self.peek(count).is_none_or(|word| word == b")"));
        let value = match short.filter(|_| !self.bash()) {
            Some(count) => self.counted(count)?,
            None => self.expression()?,
        };
        self.depth -= 1;
        if self.accept(")") {
            return Ok(value);
        }
        let Error::Syntax(mut message) = self.error("`)' expected", "{} expected", b")") else { return Ok(value) };
        if let Some(found) = self.peek(0)
            && let Error::Syntax(more) = self.error(", found {}", ", found {}", found)
        {
            message.extend(more);
        }
        Err(Error::Syntax(message))
    }

    fn unary(&mut self, word: &[u8]) -> Result<bool, Error> {
        if !self.is_unary(word) {
            return Err(self.error("{}: unary operator expected", "{}: unary operator expected", word));
        }
        self.at += 1;
        let operand = self.take()?;
        if word[1] == b't' && !self.bash() {
            self.long_integer(operand)?;
        }
        Ok(match word[1] {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            letter => self.facts.unary(letter, operand),
        })
    }

    /// coreutils compares integers of any length: gives whether it is negative, and its digits.
    fn long_integer<'w>(&self, word: &'w [u8]) -> Result<(bool, &'w [u8]), Error> {
        let text = word.trim_ascii();
        let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return Err(self.error("", "invalid integer {}", word));
        }
        let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
        Ok((text[0] == b'-' && !digits.is_empty(), digits))
    }

    fn compare_integers(&self, left: &[u8], right: &[u8]) -> Result<Ordering, Error> {
        if self.bash() {
            let parse =
                |word| parse_integer(word).ok_or_else(|| self.error("{}: integer expression expected", "", word));
            return Ok(parse(left)?.cmp(&parse(right)?));
        }
        let ((left_negative, left), (right_negative, right)) = (self.long_integer(left)?, self.long_integer(right)?);
        let size = (left.len(), left).cmp(&(right.len(), right));
        Ok(right_negative.cmp(&left_negative).then(if left_negative { size.reverse() } else { size }))
    }

    fn binary(&mut self) -> Result<bool, Error> {
        // coreutils reads `-l STRING` as the string's length.
        let mut lengths = (itoa::Buffer::new(), itoa::Buffer::new());
        let measured = !self.is_binary(1) && self.accept("-l");
        let left = self.take()?;
        let left = if measured { lengths.0.format(left.len()).as_bytes() } else { left };
        let operator = self.take()?;
        let measured = !self.bash() && operator[0] == b'-' && self.peek(1).is_some() && self.accept("-l");
        let right = self.take()?;
        let right = if measured { lengths.1.format(right.len()).as_bytes() } else { right };
        Ok(match operator {
            b"=" | b"==" => left == right,
            b"!=" => left != right,
            b"<" => left < right,
            b">" => left > right,
            b"-nt" => self.facts.compare_files(left, FileComparison::Newer, right),
            b"-ot" => self.facts.compare_files(left, FileComparison::Older, right),
            b"-ef" => self.facts.compare_files(left, FileComparison::Same, right),
            b"-eq" => self.compare_integers(left, right)?.is_eq(),
            b"-ne" => self.compare_integers(left, right)?.is_ne(),
            b"-lt" => self.compare_integers(left, right)?.is_lt(),
            b"-le" => self.compare_integers(left, right)?.is_le(),
            b"-gt" => self.compare_integers(left, right)?.is_gt(),
            _ => self.compare_integers(left, right)?.is_ge(),
        })
    }
}
