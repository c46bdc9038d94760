//! Brace expansion, which bash does on a word's text before it looks at anything else in it.

use std::ops::Range;

use crate::error::{Error, ErrorKind};
use crate::reader::Reader;

/// The words that one word expands to, as a flat program, so that running it needs no recursion.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Braces {
    text: Box<[u8]>,
    steps: Vec<Step>,
    count: u64,
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
enum Step {
    Text(Range<usize>),
    /// Goes on at each of these steps in turn.
    Choice(Vec<usize>),
    Jump(usize),
    Sequence(Sequence),
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Sequence {
    first: i64,
    step: i64,
    count: u64,
    /// The width of the numbers, or `None` for letters.
    width: Option<usize>,
}

impl Braces {
    /// `None` if `text` expands only to itself.
    pub fn parse(text: &[u8], max_depth: usize) -> Result<Option<Self>, Error> {
        let Some(first) = memchr::memchr_iter(b'{', text).find(|&open| !is_parameter(&text[..open])) else {
            return Ok(None);
        };
        if !text[first..].contains(&b',') && memchr::memmem::find(&text[first..], b"..").is_none() {
            return Ok(None);
        }
        let marks = Reader::scan(text, |reader| marks(text, reader))?;
        let mut builder = Builder { text, marks: &marks, steps: Vec::new(), expands: false };
        let count = builder.concatenation(0..text.len(), 0..marks.len(), max_depth)?;
        Ok(builder.expands.then(|| Self { text: text.into(), steps: builder.steps, count }))
    }

    /// How many words there are, or `u64::MAX` if more.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Gives the text of each word in turn, until `visit` returns false.
    pub fn for_each(&self, visit: &mut dyn FnMut(&[u8]) -> bool) {
        let mut word = Vec::new();
        // For each step with alternatives left: its index, the next alternative, and the word's length before it.
        let mut untried = vec![(0, 0, 0)];
        while let Some((mut index, mut alternative, length)) = untried.pop() {
            word.truncate(length);
            while let Some(step) = self.steps.get(index) {
                let length = word.len();
                let (next, alternatives) = match step {
                    Step::Text(range) => {
                        word.extend_from_slice(&self.text[range.clone()]);
                        (index + 1, 1)
                    }
                    Step::Jump(target) => (*target, 1),
                    Step::Choice(targets) => (targets[alternative as usize], targets.len() as u64),
                    Step::Sequence(sequence) => {
                        sequence.write(alternative, &mut word);
                        (index + 1, sequence.count)
                    }
                };
                if alternative + 1 < alternatives {
                    untried.push((index, alternative + 1, length));
                }
                (index, alternative) = (next, 0);
            }
            if !visit(&word) {
                return;
            }
        }
    }
}

impl Sequence {
    fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(text).ok()?.splitn(3, "..");
        let (from, to) = (fields.next()?, fields.next()?);
        let stride = fields.next().map_or(Some(1), |field| field.parse::<i64>().ok())?.checked_abs()?.max(1);
        let (first, last, width) = match (from.as_bytes(), to.as_bytes()) {
            ([first], [last]) if first.is_ascii_alphabetic() && last.is_ascii_alphabetic() => {
                (i64::from(*first), i64::from(*last), None)
            }
            _ => {
                let is_padded = |number: &str| matches!(number.as_bytes(), [b'0', _, ..] | [b'-', b'0', _, ..]);
                let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()) } else { 0 };
                (from.parse().ok()?, to.parse().ok()?, Some(width))
            }
        };
        let count = (last.checked_sub(first)?.unsigned_abs() / stride.unsigned_abs()) + 1;
        Some(Self { first, step: if last < first { -stride } else { stride }, count, width })
    }

    fn write(&self, index: u64, word: &mut Vec<u8>) {
        let value = self.first.wrapping_add(self.step.wrapping_mul(index as i64));
        let Some(width) = self.width else { return word.push(value as u8) };
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value.unsigned_abs()).as_bytes();
        let end = word.len() + width;
        if value < 0 {
            word.push(b'-');
        }
        word.resize(end.saturating_sub(digits.len()).max(word.len()), b'0');
        word.extend_from_slice(digits);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MarkKind {
    Open,
    /// The brace of `${`, which nests but never expands.
    Parameter,
    Close,
    Comma,
    Dots,
}

/// An unquoted byte that matters. Links are indices of marks, and `NONE` where there is no such mark.
struct Mark {
    kind: MarkKind,
    position: usize,
    /// The next mark that is not nested in this one.
    next: usize,
    /// The first `}` along those links.
    close: usize,
    /// The first `}` along them that comes after a comma or dots. It ends an expansion opened just before this mark.
    end: usize,
}

const NONE: usize = usize::MAX;

/// Whether a `{` after `before` surely opens a parameter.
fn is_parameter(before: &[u8]) -> bool {
    before.ends_with(b"$") && !before.ends_with(b"\\$")
}

fn marks(text: &[u8], reader: &mut Reader) -> Result<Vec<Mark>, Error> {
    let mut marks: Vec<Mark> = Vec::new();
    let mut open = Vec::new();
    let mut position = 0;
    while let Some(&byte) = text.get(position) {
        let kind = match (byte, &text[position + 1..]) {
            (b'$', [b'{', ..]) => {
                position += 1;
                MarkKind::Parameter
            }
            (b'{', _) => MarkKind::Open,
            (b'}', _) => MarkKind::Close,
            (b',', _) => MarkKind::Comma,
            (b'.', [b'.', rest @ ..]) if !rest.starts_with(b"}") => MarkKind::Dots,
            _ => {
                position = skip_quoted(text, position, reader)?;
                continue;
            }
        };
        let mut next = marks.len() + 1;
        match kind {
            MarkKind::Open | MarkKind::Parameter => {
                open.push(marks.len());
                next = NONE;
            }
            MarkKind::Close => open.pop().into_iter().for_each(|opener| marks[opener].next = next),
            _ => {}
        }
        marks.push(Mark { kind, position, next, close: NONE, end: NONE });
        position += 1;
    }
    for index in (0..marks.len()).rev() {
        let (close, end) = marks.get(marks[index].next).map_or((NONE, NONE), |next| (next.close, next.end));
        let mark = &mut marks[index];
        mark.close = if mark.kind == MarkKind::Close { index } else { close };
        mark.end = if matches!(mark.kind, MarkKind::Comma | MarkKind::Dots) { close } else { end };
    }
    Ok(marks)
}

/// The position after the byte, escape, quotation or substitution at `position`.
fn skip_quoted(text: &[u8], mut position: usize, reader: &mut Reader) -> Result<usize, Error> {
    let mut quote = None;
    while let Some(&byte) = text.get(position) {
        position += 1;
        match (byte, quote) {
            _ if quote == Some(byte) => quote = None,
            (_, Some(b'\'')) => {}
            (b'\\', _) => position += 1,
            (b'$', None | Some(b'"')) | (b'<' | b'>', None) if text.get(position) == Some(&b'(') => {
                // Only the parser can tell which `)` ends commands.
                reader.input.position = position - 1;
                match reader.skip_construct(b'$') {
                    Ok(()) => position = reader.input.position,
                    Err(error) if error.kind == ErrorKind::Syntax => position = text.len(),
                    Err(error) => return Err(error),
                }
            }
            (b'\'' | b'"' | b'`', None) => quote = Some(byte),
            _ => {}
        }
        if quote.is_none() {
            break;
        }
    }
    Ok(position)
}

struct Builder<'a> {
    text: &'a [u8],
    marks: &'a [Mark],
    steps: Vec<Step>,
    expands: bool,
}

impl Builder<'_> {
    /// Adds the steps for a range of text and the marks in it, and gives the number of words.
    fn concatenation(&mut self, text: Range<usize>, marks: Range<usize>, depth_left: usize) -> Result<u64, Error> {
        let mut count = 1u64;
        let (mut literal_start, mut piece_start) = (text.start, text.start);
        let mut index = marks.start;
        while index < marks.end {
            let mark = &self.marks[index];
            let end = self.marks.get(index + 1).map_or(NONE, |first| first.end);
            if mark.kind != MarkKind::Open || end >= marks.end || self.stands_alone(mark.position, piece_start) {
                index = if mark.kind == MarkKind::Parameter { mark.next } else { index + 1 };
                continue;
            }
            let inside = mark.position + 1..self.marks[end].position;
            let is_list = has_comma(&self.text[inside.clone()]);
            let sequence = if is_list { None } else { Sequence::parse(&self.text[inside.clone()]) };
            piece_start = inside.end + 1;
            if is_list || sequence.is_some() {
                self.expands = true;
                self.literal(literal_start..mark.position);
                literal_start = piece_start;
                count = count.saturating_mul(match sequence {
                    Some(sequence) => {
                        let count = sequence.count;
                        self.steps.push(Step::Sequence(sequence));
                        count
                    }
                    None => self.choice(index, end, depth_left.checked_sub(1).ok_or_else(|| Error::too_deep(0))?)?,
                });
            }
            index = end + 1;
        }
        self.literal(literal_start..text.end);
        Ok(count)
    }

    fn literal(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.steps.push(Step::Text(range));
        }
    }

    /// Bash leaves alone a `{` with a blank or nothing before it and a blank or `}` after it, as in `find`'s `{}`.
    fn stands_alone(&self, position: usize, start: usize) -> bool {
        (position == start || b" \t\n".contains(&self.text[position - 1]))
            && b" \t\n}".contains(&self.text[position + 1])
    }

    /// Adds the alternatives between the marks `open` and `close`.
    fn choice(&mut self, open: usize, close: usize, depth_left: usize) -> Result<u64, Error> {
        let choice = self.steps.len();
        self.steps.push(Step::Jump(NONE));
        let (mut targets, mut jumps, mut count) = (Vec::new(), Vec::new(), 0u64);
        let (mut previous, mut index) = (open, open + 1);
        while index <= close {
            let mark = &self.marks[index];
            if index == close || mark.kind == MarkKind::Comma {
                targets.push(self.steps.len());
                let text = self.marks[previous].position + 1..mark.position;
                count = count.saturating_add(self.concatenation(text, previous + 1..index, depth_left)?);
                jumps.push(self.steps.len());
                self.steps.push(Step::Jump(NONE));
                previous = index;
            }
            index = mark.next;
        }
        for jump in jumps {
            self.steps[jump] = Step::Jump(self.steps.len());
        }
        self.steps[choice] = Step::Choice(targets);
        Ok(count)
    }
}

/// Bash's test for a list, which heeds backslashes but neither quotes nor nesting.
fn has_comma(text: &[u8]) -> bool {
    let mut escaped = false;
    text.iter().any(|&byte| {
        let found = byte == b',' && !escaped;
        escaped = byte == b'\\' && !escaped;
        found
    })
}
