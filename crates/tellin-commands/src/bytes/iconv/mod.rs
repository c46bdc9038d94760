mod charset;

use crate::frame::*;
use charset::{Charset, Decoded};
use std::collections::BTreeMap;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

pub const ICONV: Command = Command {
    declaration: Declaration::new("iconv", "Convert each FILE, or standard input, from one character set to another.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-f, --from-code=NAME", "the input's set, instead of the locale's"),
            option("-t, --to-code=NAME", "the output's set; //IGNORE after it drops what it lacks, //TRANSLIT respells that"),
            option("-c", "drop what cannot be converted, without complaint"),
            option("-l, --list", "list the sets"),
            option("-o, --output=FILE", "write to FILE"),
            option("-s, --silent", "no effect, as in glibc"),
            option("-?, --help", "show this help"),
            option("-V, --version", "show the version"),
            missing("--verbose"),
            missing("--usage"),
        ])
        .notes("The sets are Unicode's and the common ones of single bytes. //TRANSLIT knows Latin letters and punctuation.")
        .examples(&[example("echo café | iconv -t ASCII//TRANSLIT", "cafe\n")])
        .statuses(64, 1),
    main,
};

/// Characters that have no decomposition into ASCII, each list followed by its spelling.
const SPELLINGS: &str = "‘’‛′ʼ´ ' “”‟ \" ‚ , „ ,, ‐‑‒–− - —― -- « << » >> ‹ < › > • o · . × x ÷ / ± +/- ¡ ! © (C) ® (R) ™ (TM) € EUR £ GBP \
    ¥ JPY ¢ c ß ss æ ae Æ AE œ oe Œ OE ø o Ø O đð d ĐÐ D þ th Þ TH ł l Ł L ı i µ u ← <- → -> ↔ <-> ⇒ => ≤ <= ≥ >= ≠ != ¿°§¶ ?";

fn respell(character: char) -> Result<String> {
    let mut words = SPELLINGS.split(' ');
    while let (Some(characters), Some(spelling)) = (words.next(), words.next()) {
        if characters.contains(character) {
            return Ok(spelling.to_owned());
        }
    }
    let mut spelling = String::new();
    decompose_compatible(character, |part| spelling.extend((!is_combining_mark(part)).then_some(part)));
    match character {
        '\u{200b}' | '\u{2060}' | '\u{feff}' => Ok(String::new()),
        _ if spelling.is_ascii() => Ok(spelling),
        '\u{3040}'..='\u{d7ff}' | '\u{fffd}' | '\u{1f300}'..='\u{1faff}' => Ok("?".to_owned()),
        _ => Err(Error::unsupported(format!("transliterating U+{:04X}", u32::from(character)))),
    }
}

struct Converter {
    target: Charset,
    drops: bool,
    respells: bool,
    has_dropped: bool,
}

impl Converter {
    /// Converts as much of `text` as is whole, or up to a fault. Gives the length of that, and whether a fault ended it.
    fn block(&mut self, source: &mut Charset, text: &[u8], converted: &mut Vec<u8>) -> Result<(usize, bool)> {
        let mut index = 0;
        while index < text.len() {
            let (length, is_converted) = match source.decode(&text[index..]) {
                Decoded::Incomplete => break,
                Decoded::Mark(length) => (length, true),
                Decoded::Invalid(length) => (length, false),
                Decoded::Character(character, length) if self.target.encode(character, converted) => (length, true),
                Decoded::Character(character, length) => (
                    length,
                    self.respells && respell(character)?.chars().all(|part| self.target.encode(part, converted)),
                ),
            };
            if !is_converted && !self.drops {
                return Ok((index, true));
            }
            self.has_dropped |= !is_converted;
            index += length;
        }
        Ok((index, false))
    }

    /// With `complains`, having dropped anything is a fault at the end.
    fn file(&mut self, mut source: Charset, input: &mut Input, complains: bool, run: &mut Run) -> Result {
        let (mut position, mut converted) = (0, Vec::new());
        let illegal = |position| Err(Error::message(format!("illegal input sequence at position {position}")));
        while !input.fill().context(|| "error while reading the input")?.is_empty() {
            converted.clear();
            let text = &input.buffered()[..input.buffered().len().min(64 << 10)];
            run.process.tick(text.len() / 4)?;
            let (length, failed) = self.block(&mut source, text, &mut converted)?;
            run.output.write(&converted)?;
            input.consume(length);
            position += length;
            if failed {
                return illegal(position);
            } else if length == 0 && input.read_more()? == 0 {
                return Err(Error::message("incomplete character or shift sequence at end of buffer"));
            }
        }
        if complains && self.has_dropped { illegal(position) } else { Ok(()) }
    }
}

fn main(run: &mut Run) -> Result {
    let (mut from, mut to, mut drops, mut target, mut lists) = (&b""[..], &b""[..], false, None, false);
    let operands = run.options(|_, option| {
        match option.key {
            "--from-code" => from = option.value,
            "--to-code" => to = option.value,
            "-c" => drops = true,
            "--list" => lists = true,
            "--output" => target = Some(option.value).filter(|&name| name != b"-"),
            "--silent" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if lists {
        return Ok(charset::NAMES.split(' ').try_for_each(|name| writeln!(run.output, "{name}//"))?);
    }
    let local = if run.utf8 { "UTF-8" } else { "ASCII" };
    let charset = |text: &[u8]| {
        let name = &text[..memchr::memchr(b'/', text).unwrap_or(text.len())];
        let found =
            str::from_utf8(name).ok().and_then(|name| Charset::named(if name.is_empty() { local } else { name }));
        found.ok_or_else(|| Error::unsupported([b"the character set ", name].concat()))
    };
    let has = |suffix: &[u8]| to.split(|byte| b"/,".contains(byte)).any(|word| word.eq_ignore_ascii_case(suffix));
    let mut converter = Converter {
        target: charset(to)?,
        drops: drops || has(b"IGNORE"),
        respells: has(b"TRANSLIT"),
        has_dropped: false,
    };
    charset(from)?;
    let names = if operands.is_empty() { &[b"-" as &[u8]] } else { &operands[..] };
    let mut held = BTreeMap::new();
    if let Some(target) = target {
        // An input that is the output, or may be fed from it, is read whole before that is emptied.
        let output = run.process.stat(target).ok();
        let is_output = |name| {
            output.is_some_and(|output| {
                run.process.stat(name).is_ok_and(|file| file.is_same_file(&output) || !file.is_file())
            })
        };
        for (index, &name) in names.iter().enumerate().filter(|(_, name)| **name == b"-" || is_output(name)) {
            let Ok(mut input) = run.open(name) else { continue };
            while input.read_more().context(|| "error while reading the input")? > 0 {}
            held.insert(index, input);
        }
        run.redirect_output(target).context(|| "cannot open output file")?;
    }
    for (index, &name) in names.iter().enumerate() {
        let opened = held.remove(&index).map_or_else(|| run.open(name), Ok);
        if let Some(mut input) = run.attempt(opened.context(|| [b"cannot open input file `", name, b"'"].concat()))? {
            converter.file(charset(from)?, &mut input, !drops, run)?;
        }
    }
    Ok(())
}
