//! Compiles a script, one piece at a time. Messages count the characters read, as GNU's do.

use super::escapes::{self, Purpose};
use super::output::Files;
use super::program::{Action, Address, Instruction, Place, Program, RegexIndex};
use super::substitute::Substitution;
use super::{IO_STATUS, Settings};
use crate::frame::*;
use crate::search::charged::ChargedRegex;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_text::regex::{self, Lines, Regex, Syntax};
use tellin_text::{characters, leading_digits};

type Text = SmallVec<[u8; 32]>;

#[derive(Default)]
pub struct Compiler<'p> {
    program: Program,
    files: Files<'p>,
    pieces: usize,
    expressions: usize,
    open_blocks: Vec<(usize, Place)>,
    labels: BTreeMap<Vec<u8>, usize>,
    branches: Vec<(usize, Vec<u8>)>,
    /// The text of the last instruction so far, if it goes on in the next piece.
    unfinished_text: Option<Vec<u8>>,
}

impl<'p> Compiler<'p> {
    pub fn has_script(&self) -> bool {
        self.pieces > 0
    }

    pub fn add(&mut self, run: &mut Run<'p>, settings: &mut Settings, script: &[u8], file: Option<&[u8]>) -> Result {
        settings.quiet |= self.pieces == 0 && (script == b"#n" || script.starts_with(b"#n\n"));
        self.pieces += 1;
        self.expressions += usize::from(file.is_none());
        // No byte of script compiles to more than a piece of a replacement.
        self.program.charge.grow(32 * script.len())?;
        let mut parser =
            Parser { compiler: self, run, settings, script, at: 0, file: file.map(Rc::from), line: (0, 1) };
        parser.commands()?;
        self.program.last_place = parser.outer_place();
        Ok(())
    }

    pub fn finish(mut self, run: &mut Run) -> Result<(Program, Files<'p>)> {
        if let Some((_, place)) = self.open_blocks.pop() {
            return Err(run.give_up(1, place.describe("unmatched `{'")));
        }
        if let Some(text) = self.unfinished_text.take() {
            self.set_text(text);
        }
        let end = self.program.instructions.len();
        for (index, label) in self.branches.iter().rev() {
            let found = if label.is_empty() { Some(&end) } else { self.labels.get(label) };
            let found =
                found.ok_or_else(|| Error::message([b"can't find label for jump to `", &label[..], b"'"].concat()));
            if let Action::Branch(_, target) = &mut self.program.instructions[*index].action {
                *target = *found?;
            }
        }
        Ok((self.program, self.files))
    }

    fn set_text(&mut self, new: Vec<u8>) {
        if let Some(Instruction { action: Action::Text(_, text) | Action::Execute(text), .. }) =
            self.program.instructions.last_mut()
        {
            *text = new;
        }
    }
}

struct Parser<'a, 'p> {
    compiler: &'a mut Compiler<'p>,
    run: &'a mut Run<'p>,
    settings: &'a Settings<'a>,
    script: &'a [u8],
    at: usize,
    file: Option<Rc<[u8]>>,
    /// An offset, and the number of its line.
    line: (usize, usize),
}

impl<'a> Parser<'a, '_> {
    fn place(&mut self) -> Place {
        let Some(name) = self.file.clone() else {
            return Place::Expression { number: self.compiler.expressions, character: self.at };
        };
        let passed = self.script.get(self.line.0..self.at).unwrap_or_default();
        self.line = (self.line.0 + passed.len(), self.line.1 + memchr::memchr_iter(b'\n', passed).count());
        Place::File { name, line: self.line.1 }
    }

    /// The place as it is told once this piece has been left.
    fn outer_place(&mut self) -> Place {
        match self.place() {
            Place::Expression { number, .. } => Place::Expression { number, character: 0 },
            place => place,
        }
    }

    fn fail<T>(&mut self, problem: impl AsRef<[u8]>) -> Result<T> {
        let message = self.place().describe(problem);
        Err(self.run.give_up(1, message))
    }

    fn peek(&self) -> Option<u8> {
        self.script.get(self.at).copied()
    }

    fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.script[self.at..];
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn peek_nonblank(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        self.peek()
    }

    fn accept(&mut self, byte: u8) -> bool {
        self.peek_nonblank() == Some(byte) && self.take().is_some()
    }

    fn number(&mut self) -> Option<u64> {
        self.peek_nonblank();
        let (value, length) = leading_digits(&self.script[self.at..], 10, usize::MAX);
        self.at += length;
        (length > 0).then_some(value)
    }

    fn end_of_command(&mut self) -> Result {
        if matches!(self.peek_nonblank(), Some(b'}' | b'#')) || matches!(self.take(), None | Some(b'\n' | b';')) {
            return Ok(());
        }
        self.fail("extra characters after command")
    }

    fn label(&mut self) -> &'a [u8] {
        self.peek_nonblank();
        self.take_while(|byte| !matches!(byte, b' ' | 9..=13 | b';' | b'}' | b'#'))
    }

    fn forbid_in_sandbox(&mut self) -> Result {
        if self.settings.sandbox { self.fail("e/r/w commands disabled in sandbox mode") } else { Ok(()) }
    }

    fn file_name(&mut self) -> Result<&'a [u8]> {
        self.forbid_in_sandbox()?;
        self.peek_nonblank();
        let name = self.take_while(|byte| byte != b'\n');
        self.take();
        if name.is_empty() { self.fail("missing filename in r/R/w/W commands") } else { Ok(name) }
    }

    fn output_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        self.compiler.files.writer(self.run.process, name)
    }

    fn decode(&mut self, text: &[u8], purpose: Purpose) -> Result<Text> {
        escapes::decode(text, purpose).map(|text| Text::from_slice(&text)).or_else(|problem| self.fail(problem))
    }

    fn commands(&mut self) -> Result {
        if let Some(text) = self.compiler.unfinished_text.take() {
            let text = self.text(text)?;
            self.compiler.set_text(text);
        }
        loop {
            self.take_while(|byte| matches!(byte, b';' | b' ' | 9..=13));
            if self.peek().is_none() {
                return Ok(());
            }
            self.run.process.tick(8)?;
            let (mut first, last) = self.addresses()?;
            self.peek_nonblank();
            let mut letter = self.take();
            if first == Some(Address::Line(0))
                && (self.settings.strict
                    || last.map_or(letter != Some(b'r'), |last| !matches!(last, Address::Regex(_))))
            {
                return self.fail("invalid usage of line address 0");
            }
            let negated = letter == Some(b'!');
            if negated {
                self.peek_nonblank();
                letter = self.take();
            }
            if letter == Some(b'!') {
                return self.fail("multiple `!'s");
            }
            let Some(letter) = letter else { return self.fail("missing command") };
            if self.settings.strict && b"eFvzLQTRW".contains(&letter) {
                return self.unknown(letter);
            }
            if last.is_some() && (b"qQ".contains(&letter) || self.settings.strict && b"ail=r".contains(&letter)) {
                return self.fail("command only uses one address");
            }
            let Some(mut action) = self.action(letter, first.is_some())? else { continue };
            if let (Action::Read { first: at_start, .. }, Some(Address::Line(0)), None) = (&mut action, first, last) {
                (*at_start, first) = (true, Some(Address::Line(1)));
            }
            self.compiler.program.charge.grow(2 * size_of::<Instruction>())?;
            self.compiler.program.instructions.push(Instruction { first, last, negated, action });
        }
    }

    fn unknown<T>(&mut self, letter: u8) -> Result<T> {
        self.fail([b"unknown command: `", &[letter][..], b"'"].concat())
    }

    fn addresses(&mut self) -> Result<(Option<Address>, Option<Address>)> {
        let first = match self.address()? {
            None => return Ok((None, None)),
            Some(Address::After(1..) | Address::Multiple(1..)) => {
                return self.fail("invalid usage of +N or ~N as first address");
            }
            first => first,
        };
        if !self.accept(b',') {
            return Ok((first, None));
        }
        let Some(last) = self.address()? else {
            self.take();
            return self.fail("unexpected `,'");
        };
        Ok((first, Some(last)))
    }

    fn address(&mut self) -> Result<Option<Address>> {
        let extensions = !self.settings.strict;
        Ok(Some(match self.peek_nonblank() {
            Some(b'/' | b'\\') => {
                self.accept(b'\\');
                let delimiter = self.delimiter()?;
                let Some(pattern) = self.delimited(delimiter, true) else {
                    return self.fail("unterminated address regex");
                };
                let (mut ignore_case, mut multiline) = (false, false);
                while let Some(flag @ (b'I' | b'M')) = self.peek_nonblank().filter(|_| extensions) {
                    *(if flag == b'I' { &mut ignore_case } else { &mut multiline }) = true;
                    self.take();
                }
                Address::Regex(self.regex(&pattern, ignore_case, multiline)?)
            }
            Some(b'0'..=b'9') => {
                let first = self.number().unwrap_or(0);
                match (extensions && self.accept(b'~')).then(|| self.number()).flatten() {
                    Some(step @ 1..) => Address::Every { first, step },
                    _ => Address::Line(first),
                }
            }
            _ if extensions && self.accept(b'+') => Address::After(self.number().unwrap_or(0)),
            _ if extensions && self.accept(b'~') => Address::Multiple(self.number().unwrap_or(0)),
            _ if self.accept(b'$') => Address::Last,
            _ => return Ok(None),
        }))
    }

    fn delimiter(&mut self) -> Result<u8> {
        match self.take() {
            Some(0xc2..=0xf4) if self.run.utf8 => self.fail("delimiter character is not a single-byte character"),
            byte => Ok(byte.unwrap_or(b'\n')),
        }
    }

    /// The text up to a delimiter, which loses its backslash within. `None` if the line ends first.
    fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Text> {
        let mut text = Text::new();
        loop {
            let byte = self.peek().filter(|&byte| byte != b'\n')?;
            self.at += 1;
            match byte {
                _ if byte == delimiter => return Some(text),
                b'\\' => match self.take()? {
                    next if next == b'\n' || next == delimiter && (is_regex || next != b'&') => text.push(next),
                    next => text.extend([b'\\', next]),
                },
                b'[' if is_regex => {
                    let start = self.at - 1;
                    self.skip_bracket()?;
                    text.extend_from_slice(&self.script[start..self.at]);
                }
                _ => text.push(byte),
            }
        }
    }

    /// Passes over the rest of a bracket expression, in which a delimiter is ordinary.
    fn skip_bracket(&mut self) -> Option<()> {
        for leading in [b'^', b']'] {
            self.at += usize::from(self.peek() == Some(leading));
        }
        let mut inner = None;
        loop {
            let byte = self.peek().filter(|&byte| byte != b'\n')?;
            self.at += 1;
            match (inner, byte, self.peek()) {
                (None, b']', _) => return Some(()),
                (None, b'[', Some(mark @ (b':' | b'.' | b'='))) => (inner, self.at) = (Some(mark), self.at + 1),
                (Some(mark), _, Some(b']')) if byte == mark => (inner, self.at) = (None, self.at + 1),
                _ => {}
            }
        }
    }

    fn regex(&mut self, pattern: &[u8], ignore_case: bool, multiline: bool) -> Result<RegexIndex> {
        if pattern.is_empty() {
            return if ignore_case || multiline {
                self.fail("cannot specify modifiers on empty regexp")
            } else {
                Ok(None)
            };
        }
        let pattern = self.decode(pattern, Purpose::Regex)?;
        let gnu_escapes: &[u8] = if self.settings.extended { b"wWsSbB<>`'" } else { b"wWsSbB<>`'+?|" };
        if self.settings.strict && pattern.windows(2).any(|pair| pair[0] == b'\\' && gnu_escapes.contains(&pair[1])) {
            return Err(Error::unsupported("GNU's regex escapes under --posix"));
        }
        let options = regex::Options {
            syntax: if self.settings.extended { Syntax::SedExtended } else { Syntax::Basic },
            lines: if multiline { Lines::Multiple(self.settings.terminator) } else { Lines::Whole },
            utf8: self.run.utf8,
            ignore_case,
            ..Default::default()
        };
        let regex = match Regex::new(&pattern, options) {
            Err(error @ (regex::Error::Syntax(_) | regex::Error::TooBig)) => return self.fail(error.to_string()),
            other => other?,
        };
        if regex.has_bare_class() && !self.settings.correct {
            return Err(self.run.give_up(IO_STATUS, "character class syntax is [[:space:]], not [:space:]"));
        }
        let program = &mut self.compiler.program;
        program.regexes.push(ChargedRegex::new(regex)?);
        Ok(Some(program.regexes.len() - 1))
    }

    /// `None` for a command that does nothing at run time.
    fn action(&mut self, letter: u8, has_address: bool) -> Result<Option<Action>> {
        let here = self.compiler.program.instructions.len();
        let action = match letter {
            b'#' if has_address => return self.fail("comments don't accept any addresses"),
            b':' if has_address => return self.fail(": doesn't want any addresses"),
            b'}' if self.compiler.open_blocks.is_empty() => return self.fail("unexpected `}'"),
            b'}' if has_address => return self.fail("`}' doesn't want any addresses"),
            b'#' | b':' | b'}' | b'v' => return self.declaration(letter, here).map(|()| None),
            b'{' => {
                let place = self.outer_place();
                self.compiler.open_blocks.push((here, place));
                Action::Block(0)
            }
            b'b' | b't' | b'T' => {
                let label = self.label().to_vec();
                self.compiler.branches.push((here, label));
                Action::Branch((letter != b'b').then_some(letter == b't'), 0)
            }
            b'a' | b'i' | b'c' => Action::Text(letter, self.text_argument()?),
            b'e' => {
                self.forbid_in_sandbox()?;
                let bare = matches!(self.peek_nonblank(), None | Some(b'\n'));
                if bare { Action::Plain(letter) } else { Action::Execute(self.text_argument()?) }
            }
            b'l' | b'q' | b'Q' => {
                let number = if self.settings.strict { None } else { self.number() };
                self.end_of_command()?;
                match letter {
                    b'l' => Action::List(number),
                    _ => Action::Quit { print: letter == b'q', status: number.unwrap_or(0) as u8 },
                }
            }
            b'r' => Action::Read { name: self.file_name()?.to_vec(), first: false },
            b'R' => {
                let name = self.file_name()?;
                Action::ReadLine(self.compiler.files.reader(self.run.process, name))
            }
            b'w' | b'W' => Action::Write { file: self.output_file()?, first_line: letter == b'W' },
            b's' => Action::Substitute(self.substitution()?),
            b'y' => self.translation()?,
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => self.end_of_command().map(|()| Action::Plain(letter))?,
            _ => return self.unknown(letter),
        };
        Ok(Some(action))
    }

    fn declaration(&mut self, letter: u8, here: usize) -> Result {
        match letter {
            b'#' => _ = self.take_while(|byte| byte != b'\n'),
            b':' => match self.label() {
                b"" => return self.fail("\":\" lacks a label"),
                label => _ = self.compiler.labels.insert(label.to_vec(), here),
            },
            b'v' => {
                let parts = self.label().split(|&byte| byte == b'.');
                if parts.map(|part| leading_digits(part, 10, usize::MAX).0).gt([4, 9]) {
                    return self.fail("expected newer version of sed");
                }
            }
            _ => {
                self.end_of_command()?;
                if let Some((start, _)) = self.compiler.open_blocks.pop() {
                    self.compiler.program.instructions[start].action = Action::Block(here);
                }
            }
        }
        Ok(())
    }

    fn text_argument(&mut self) -> Result<Vec<u8>> {
        if !self.accept(b'\\') {
            if self.peek().is_none() || self.settings.strict {
                self.take();
                return self.fail("expected \\ after `a', `c' or `i'");
            }
            return self.text(Vec::new());
        }
        match self.take() {
            None if self.settings.strict => self.fail("incomplete command"),
            None => Ok(self.compiler.unfinished_text.insert(Vec::new()).clone()),
            Some(b'\n') => self.text(Vec::new()),
            Some(first) => self.text(vec![first]),
        }
    }

    /// Adds to `text` up to a newline that has no backslash. One that ends the piece leaves the text unfinished.
    fn text(&mut self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        while let Some(byte) = self.take().filter(|&byte| byte != b'\n') {
            if byte != b'\\' {
                text.push(byte);
            } else if let Some(next) = self.take() {
                text.extend([byte, next]);
            } else {
                text.push(b'\n');
                self.compiler.unfinished_text = Some(text);
                return Ok(Vec::new());
            }
        }
        text.push(b'\n');
        Ok(self.decode(&text, Purpose::Text)?.into_vec())
    }

    fn substitution(&mut self) -> Result<Box<Substitution>> {
        let delimiter = self.delimiter()?;
        let parts =
            self.delimited(delimiter, true).and_then(|pattern| Some((pattern, self.delimited(delimiter, false)?)));
        let Some((pattern, replacement)) = parts else { return self.fail("unterminated `s' command") };
        let extensions = !self.settings.strict;
        let mut this = Substitution::new(&self.decode(&replacement, Purpose::Replacement)?, extensions);
        let (mut ignore_case, mut multiline) = (false, false);
        while !matches!(self.peek_nonblank(), Some(b'}' | b'#')) {
            match self.take() {
                None | Some(b'\n' | b';') => break,
                Some(b'\r') if self.take() == Some(b'\n') => break,
                Some(b'i' | b'I') if extensions => ignore_case = true,
                Some(b'm' | b'M') if extensions => multiline = true,
                Some(b'e') if extensions => this.execute = true,
                Some(b'g') if this.global => return self.fail("multiple `g' options to `s' command"),
                Some(b'g') => this.global = true,
                Some(b'p') if this.print != (false, false) => return self.fail("multiple `p' options to `s' command"),
                Some(b'p') => this.print = (!this.execute, this.execute),
                Some(b'w') => {
                    this.file = Some(self.output_file()?);
                    break;
                }
                Some(b'0'..=b'9') if this.occurrence > 0 => return self.fail("multiple number options to `s' command"),
                Some(b'0'..=b'9') => {
                    self.at -= 1;
                    this.occurrence = self.number().unwrap_or(0);
                    if this.occurrence == 0 {
                        return self.fail("number option to `s' command may not be zero");
                    }
                }
                Some(_) => return self.fail("unknown option to `s'"),
            }
        }
        this.occurrence = this.occurrence.max(1);
        this.regex = self.regex(&pattern, ignore_case, multiline)?;
        if this.regex.is_some_and(|index| self.compiler.program.regexes[index].regex.group_count() < this.highest_group)
        {
            return self.fail(format!("invalid reference \\{} on `s' command's RHS", this.highest_group));
        }
        if this.execute {
            self.forbid_in_sandbox()?;
        }
        Ok(this)
    }

    fn translation(&mut self) -> Result<Action> {
        let delimiter = self.delimiter()?;
        let parts = self.delimited(delimiter, false).and_then(|from| Some((from, self.delimited(delimiter, false)?)));
        let Some((from, to)) = parts else { return self.fail("unterminated `y' command") };
        let (from, to, utf8) = (self.decode(&from, Purpose::Text)?, self.decode(&to, Purpose::Text)?, self.run.utf8);
        if characters::count(&from, utf8) != characters::count(&to, utf8) {
            return self.fail("strings for `y' command are different lengths");
        }
        self.end_of_command()?;
        if !utf8 || from.is_ascii() && to.is_ascii() {
            self.compiler.program.charge.grow(256)?;
            let mut table = Box::new(std::array::from_fn(|byte| byte as u8));
            let mut set = |(&from, &to): (&u8, &u8)| table[usize::from(from)] = to;
            // Of two pairs for one character, the first counts in UTF-8 and the last in bytes.
            if utf8 {
                from.iter().zip(&to).rev().for_each(set)
            } else {
                from.iter().zip(&to).for_each(&mut set)
            }
            return Ok(Action::TranslateBytes(table));
        }
        let codes = |text| characters::codes(text, true).map(|(code, _)| code);
        let mut pairs: Vec<_> = codes(&from).zip(codes(&to)).collect();
        pairs.sort_by_key(|pair| pair.0);
        pairs.dedup_by_key(|pair| pair.0);
        Ok(Action::Translate(pairs))
    }
}
