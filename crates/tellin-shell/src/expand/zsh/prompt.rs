//! zsh's prompt escapes, for `print -P`, `${(%)…}` and `PS4`.

use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;
use tellin_text::{characters, leading_digits};

use crate::interrupt::{Jump, Run};
use crate::machine::{FrameKind, Shell};
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

const COLOURS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

fn count(text: &mut &[u8]) -> Option<i64> {
    let is_negative = text.strip_prefix(b"-").inspect(|rest| *text = rest).is_some();
    let (value, length) = leading_digits(text, 10, usize::MAX);
    *text = &text[length..];
    let value = if length > 0 { value.min(i32::MAX as u64) as i64 } else { is_negative.then_some(1)? };
    Some(if is_negative { -value } else { value })
}

/// Takes the text up to `end`, and that byte.
fn until<'a>(text: &mut &'a [u8], end: u8) -> &'a [u8] {
    let (inside, rest) = text.split_once_str(&[end]).unwrap_or((text, b""));
    *text = rest;
    inside
}

fn braced<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    *text = text.strip_prefix(b"{")?;
    Some(until(text, b'}'))
}

/// The last components of a path, or with a negative count the first.
fn components(path: &[u8], count: i64) -> &[u8] {
    let mut slashes = memchr::memchr_iter(b'/', path).filter(|&at| at > 0);
    match count {
        0 => path,
        1.. => slashes.nth_back(count as usize - 1).map_or(path, |at| &path[at + 1..]),
        _ => slashes.nth(count.unsigned_abs() as usize - 1).map_or(path, |at| &path[..at]),
    }
}

/// `layer` is 3 for the text and 4 for its background.
fn colour(layer: u8, name: &[u8]) -> String {
    let number = COLOURS
        .iter()
        .position(|colour| !name.is_empty() && colour.as_bytes().starts_with(name))
        .map(|index| index as i64);
    match (number.or_else(|| decimal(name)), name) {
        (Some(number @ 0..8), _) => format!("\x1b[{layer}{number}m"),
        (Some(number @ 8..16), _) => format!("\x1b[{}{}m", layer + 6, number - 8),
        (Some(number @ 16..256), _) => format!("\x1b[{layer}8;5;{number}m"),
        (_, [b'#', digits @ ..]) if matches!(digits.len(), 3 | 6) => {
            let scale = if digits.len() == 3 { 17 } else { 1 };
            let parts: Vec<String> = digits
                .chunks(digits.len() / 3)
                .map(|part| (leading_digits(part, 16, 2).0 * scale).to_string())
                .collect();
            format!("\x1b[{layer}8;2;{}m", parts.join(";"))
        }
        _ => format!("\x1b[{layer}9m"),
    }
}

impl Shell<'_> {
    /// With `by_options`, the prompt options say what is expanded. Otherwise only `%` is.
    pub fn zsh_prompt(&mut self, prompt: &Value, by_options: bool) -> Run<Value> {
        let has = |flag| by_options && self.options.has(flag);
        let (substitutes, is_plain, has_bang) =
            (has(Flag::PromptSubst), has(Flag::NoPromptPercent), has(Flag::PromptBang));
        let status = self.context.status;
        let mut prompt = if substitutes { self.expand_quoted(prompt)? } else { prompt.clone() };
        self.context.status = status;
        if has_bang {
            prompt = prompt.split_str("!!").map(|part| part.replace("!", "0")).collect::<Vec<_>>().join(&b'!').into();
        }
        if is_plain {
            return Ok(prompt);
        }
        let mut text = Buffer::new();
        self.prompt_until(&mut &prompt[..], None, &mut text)?;
        Ok(Value::new(&text))
    }

    fn prompt_until(&mut self, rest: &mut &[u8], end: Option<u8>, text: &mut Buffer) -> Run {
        let _depth = self.process.descend()?;
        self.process.check_stack()?;
        // Where the text to be cut starts, its width, whether its start goes, and what stands for that.
        let mut cut: Option<(usize, usize, bool, &[u8])> = None;
        loop {
            self.process.tick(1)?;
            let byte = rest.split_off_first().copied().filter(|&byte| Some(byte) != end);
            if let Some(byte) = byte.filter(|&byte| byte != b'%') {
                text.push(byte)?;
                continue;
            }
            let number = byte.and_then(|_| count(rest));
            let letter = byte.and_then(|_| rest.split_off_first().copied());
            if let (None | Some(b'<' | b'>'), Some((start, width, from_left, mark))) = (letter, cut) {
                let (utf8, whole) = (self.utf8(), text[start..].to_vec());
                let (length, room) =
                    (characters::count(&whole, utf8), width.saturating_sub(characters::count(mark, utf8)));
                if length > width {
                    text.truncate(start);
                    let at = characters::offset(&whole, if from_left { length - room } else { room }, utf8);
                    text.extend(&if from_left { text!(mark, whole[at..]) } else { text!(whole[..at], mark) })?;
                }
            }
            match letter {
                None => return Ok(()),
                Some(side @ (b'<' | b'>')) => {
                    let mark = until(rest, side);
                    cut =
                        number.filter(|&width| width > 0).map(|width| (text.len(), width as usize, side == b'<', mark));
                }
                Some(b'[') => {
                    self.context.status = self.unsupported("the prompt escape %[");
                    return Err(Jump::Abort.into());
                }
                Some(b'(') => {
                    let number = number.or_else(|| count(rest)).unwrap_or(0);
                    let Some(&[test, separator]) = rest.split_off(..2) else { return Ok(()) };
                    let holds = self.prompt_test(test, number, text)?;
                    for (end, is_shown) in [(separator, holds), (b')', !holds)] {
                        let start = text.len();
                        self.prompt_until(rest, Some(end), text)?;
                        text.truncate(if is_shown { text.len() } else { start });
                    }
                }
                Some(letter) => text.extend(&self.prompt_escape(letter, number, rest)?)?,
            }
        }
    }

    fn prompt_test(&mut self, test: u8, number: i64, text: &[u8]) -> Run<bool> {
        let depth = |path: &[u8]| path.split_str("/").filter(|name| !name.is_empty()).count() as i64;
        let time = |format: &[u8]| self.format_time(format, None).map(|text| decimal(&text).unwrap_or(0));
        let directory = &self.definitions.directory;
        Ok(match test {
            b'?' => i64::from(self.context.status) == number,
            b'#' => i64::from(self.process.uid()) == number,
            b'g' => i64::from(self.process.gid()) == number,
            b'!' => self.process.uid() == 0,
            b'/' | b'C' => depth(directory) >= number,
            b'~' | b'c' | b'.' => depth(&self.abbreviated(directory)) >= number,
            b'j' => self.jobs.len() as i64 >= number,
            b'e' => self.call_depth() as i64 >= number,
            b'_' => number <= 0,
            b'l' => characters::count(text.rsplit_str("\n").next().unwrap_or_default(), self.utf8()) as i64 >= number,
            b'L' => self.evaluate(&"SHLVL".into())? >= number,
            b'S' => self.evaluate(&"SECONDS".into())? >= number,
            b'v' => self.list_of(Slot::ZSH_PSVAR)?.len() as i64 >= number,
            b'V' => {
                self.list_of(Slot::ZSH_PSVAR)?.get((number.max(1) - 1) as usize).is_some_and(|each| !each.is_empty())
            }
            b'D' => time(b"%-m")? - 1 == number,
            b'd' => time(b"%-d")? == number,
            b'T' => time(b"%-H")? == number,
            b't' => time(b"%-M")? == number,
            b'w' => time(b"%w")? == number,
            _ => false,
        })
    }

    fn call_depth(&self) -> usize {
        self.context.frames.iter().filter(|frame| frame.kind != FrameKind::Main).count()
    }

    fn prompt_escape(&mut self, letter: u8, number: Option<i64>, rest: &mut &[u8]) -> Run<Vec<u8>> {
        let (directory, count) = (&self.definitions.directory, number.unwrap_or(0));
        // With no terminal described, zsh knows no sequence but those for colours.
        let styled = |sequence: &str| {
            if self.setting(Slot::TERM).is_some_and(|name| name != *"dumb") {
                text!("\x1b[", sequence)
            } else {
                Vec::new()
            }
        };
        Ok(match letter {
            b'%' | b')' => vec![letter],
            b'/' | b'd' => components(directory, count).to_vec(),
            b'~' => components(&self.abbreviated(directory), count).to_vec(),
            b'c' | b'.' => components(&self.abbreviated(directory), number.unwrap_or(1)).to_vec(),
            b'C' => components(directory, number.unwrap_or(1)).to_vec(),
            b'N' => components(self.zsh_place().0, count).to_vec(),
            b'x' => {
                components(self.file_of(self.context.frames.iter().rfind(|frame| frame.kind != FrameKind::Eval)), count)
                    .to_vec()
            }
            b'i' => Value::number(self.zsh_place().1).to_vec(),
            b'I' => Value::number(self.context.line).to_vec(),
            b'n' => self.user_name().to_vec(),
            b'm' | b'M' => self
                .setting(Slot::ZSH_HOST)
                .unwrap_or_default()
                .splitn_str(if letter == b'm' { 2 } else { 1 }, ".")
                .next()
                .unwrap_or_default()
                .to_vec(),
            b'l' | b'y' => b"()".to_vec(),
            b'#' => if self.process.uid() == 0 { b"#" } else { b"%" }.to_vec(),
            b'?' => Value::number(self.context.status).to_vec(),
            b'h' | b'!' => b"0".to_vec(),
            b'j' => Value::number(self.jobs.len()).to_vec(),
            b'e' => Value::number(self.call_depth()).to_vec(),
            b'L' => self.setting(Slot::SHLVL).unwrap_or_default().to_vec(),
            b'v' => {
                let words = self.list_of(Slot::ZSH_PSVAR)?;
                let index = if count < 0 { words.len() as i64 + count } else { count.max(1) - 1 };
                usize::try_from(index)
                    .ok()
                    .and_then(|index| words.get(index))
                    .map(|word| word.to_vec())
                    .unwrap_or_default()
            }
            b'D' => self.zsh_time(braced(rest).unwrap_or(b"%y-%m-%d"), self.process.now())?,
            b'T' => self.format_time(b"%-H:%M", None)?,
            b't' | b'@' => self.format_time(b"%l:%M%p", None)?,
            b'*' => self.format_time(b"%-H:%M:%S", None)?,
            b'w' => self.format_time(b"%a %-d", None)?,
            b'W' => self.format_time(b"%m/%d/%y", None)?,
            b'F' | b'K' => {
                colour(if letter == b'F' { 3 } else { 4 }, braced(rest).unwrap_or(&Value::number(count))).into()
            }
            b'f' => b"\x1b[39m".to_vec(),
            b'k' => b"\x1b[49m".to_vec(),
            b'B' => styled("1m"),
            b'b' => styled("0m"),
            b'U' => styled("4m"),
            b'u' => styled("24m"),
            b'S' => styled("7m"),
            b's' => styled("27m"),
            b'E' => styled("K"),
            _ => Vec::new(),
        })
    }

    /// `strftime` with zsh's additions, of a time in nanoseconds.
    pub fn zsh_time(&self, mut format: &[u8], time: i128) -> Run<Vec<u8>> {
        let (mut standard, fraction) = (Buffer::new(), format!("{:09}", time.rem_euclid(1_000_000_000)));
        while let Some((before, after)) = format.split_once_str("%") {
            let (digits, length) = leading_digits(after, 10, 1);
            let (piece, taken): (&[u8], _) = match after[length..] {
                [b'.', ..] => (&fraction.as_bytes()[..if length == 0 { 3 } else { digits as usize }], length + 1),
                [b'N', ..] => (fraction.as_bytes(), length + 1),
                [b'f', ..] => (b"%-d", length + 1),
                [b'K', ..] => (b"%-H", length + 1),
                [b'L', ..] => (b"%-I", length + 1),
                [b'%', ..] if length == 0 => (b"%%", 1),
                _ => (b"%", 0),
            };
            standard.extend(before).and_then(|()| standard.extend(piece))?;
            format = &after[taken..];
        }
        standard.extend(format)?;
        self.format_time(&standard, Some(time.div_euclid(1_000_000_000) as i64))
    }
}
