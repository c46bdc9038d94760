//! What Tab offers: the word at the cursor, and its completions by a specification or by default.

use bstr::ByteSlice;
use tellin_kernel::memory::Counted;

use super::{Candidate, Completions, Draft, lossy};
use crate::builtins::{Specification, Wanted, completion_option as option};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

const WORD_BREAKS: &[u8] = b" \t\n\"'@><=;|&(:";
/// The words after which a command still has to be named.
const LEADERS: [&str; 10] = ["!", "{", "do", "elif", "else", "if", "then", "time", "until", "while"];
/// What a completion function gives to have the specifications looked up again.
const RETRY: u8 = 124;
const MOST_RETRIES: usize = 32;
const VARIABLES: [&str; 6] = ["COMP_LINE", "COMP_POINT", "COMP_CWORD", "COMP_TYPE", "COMP_KEY", "COMP_WORDS"];

/// The simple command that the cursor is in, split as bash splits it for `COMP_WORDS`.
struct Command<'a> {
    text: &'a [u8],
    /// Where `text` starts in the line, and where the cursor is in `text`.
    offset: usize,
    cursor: usize,
    words: Vec<std::ops::Range<usize>>,
    current: usize,
    /// Where the text to be replaced starts, and the quote that is open there.
    start: usize,
    quote: Option<u8>,
}

/// For each byte, the quote that is open before it, or a backslash if it is escaped. One more entry is for the end.
fn quoting(text: &[u8]) -> Vec<Option<u8>> {
    let (mut quote, mut is_escaped) = (None, false);
    let mut states = Vec::from_iter(text.iter().map(|&byte| {
        let before = if is_escaped { Some(b'\\') } else { quote };
        match (byte, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            (b'\\', None | Some(b'"')) => is_escaped = true,
            (b'"' | b'\'', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
        before
    }));
    states.push(quote);
    states
}

pub fn unquoted(text: &[u8]) -> Vec<u8> {
    let is_text = |(byte, state): &(&u8, Option<u8>)| match state {
        None => !b"\\\"'".contains(byte),
        Some(b'"') => !b"\\\"".contains(byte),
        Some(b'\'') => **byte != b'\'',
        Some(_) => true,
    };
    text.iter().zip(quoting(text)).filter(is_text).map(|(byte, _)| *byte).collect()
}

impl<'a> Command<'a> {
    fn at(line: &'a [u8], cursor: usize, breaks: &[u8]) -> Command<'a> {
        let states = quoting(line);
        let is_bare = |index: usize, set: &[u8]| states[index].is_none() && set.contains(&line[index]);
        let ends_command = |&index: &usize| {
            is_bare(index, b";|&(`\n") && !(line[index] == b'&' && index > 0 && is_bare(index - 1, b"<>"))
        };
        let mut offset = (0..cursor).rfind(ends_command).map_or(0, |index| index + 1);
        loop {
            offset = (offset..cursor).find(|&index| !is_bare(index, b" \t")).unwrap_or(cursor);
            let Some(end) = (offset..cursor).find(|&index| is_bare(index, b" \t")) else { break };
            let word = &line[offset..end];
            let is_assignment = word.split_once_str("=").is_some_and(|(name, _)| tellin_syntax::is_name(name));
            if !is_assignment && !LEADERS.iter().any(|leader| leader.as_bytes() == word) {
                break;
            }
            offset = end;
        }
        let end = (cursor..line.len()).find(ends_command).unwrap_or(line.len());
        let is_break = |index: usize| is_bare(index, breaks) && !b"\"'".contains(&line[index]);
        let mut words: Vec<std::ops::Range<usize>> = Vec::new();
        for index in (offset..end).filter(|&index| !is_bare(index, b" \t")) {
            match words.last_mut() {
                Some(word) if word.end + offset == index && is_break(index - 1) == is_break(index) => word.end += 1,
                _ => words.push(index - offset..index - offset + 1),
            }
        }
        let at = cursor - offset;
        let current = words.iter().position(|word| word.end >= at).unwrap_or(words.len());
        if words.get(current).is_none_or(|word| word.start > at) {
            words.insert(current, at..at);
        }
        let quote = states[cursor].filter(|quote| *quote != b'\\');
        let opens = |&index: &usize| match quote {
            Some(_) => states[index].is_none() && b"\"'".contains(&line[index]),
            None => is_break(index) || is_bare(index, b" \t"),
        };
        let start = (offset..cursor).rfind(opens).map_or(0, |index| index + 1 - offset);
        Command { text: &line[offset..end], offset, cursor: at, words, current, start, quote }
    }

    fn word(&self, index: usize) -> Value {
        Value::new(&self.text[self.words[index].clone()])
    }

    fn partial(&self) -> Value {
        Value::new(&self.text[self.start..self.cursor])
    }
}

impl Shell<'_> {
    pub(super) fn completions(&mut self, draft: &Draft) -> Run<Completions> {
        let breaks = self.text_of(b"COMP_WORDBREAKS")?.unwrap_or_else(|| Value::new(WORD_BREAKS));
        let command = Command::at(draft.text.as_bytes(), draft.cursor, &breaks);
        let partial = command.partial();
        if let Some(found) = self.variable_completions(&command)? {
            return Ok(found);
        }
        let (mut options, mut found) =
            self.by_specification(&command)?.unwrap_or((option("default") | option("bashdefault"), Vec::new()));
        if found.is_empty() && options & (option("default") | option("bashdefault")) != 0 {
            let name = if command.quote.is_some() { partial.to_vec() } else { unquoted(&partial) };
            let is_command = command.current == 0 && command.start == 0;
            if partial.starts_with(b"-") && !is_command {
                let known = self.terminal().map(|terminal| terminal.options_of(&command.word(0))).unwrap_or_default();
                let fitting = known.into_iter().filter(|known| known.as_bytes().starts_with(&partial));
                found.extend(fitting.map(|known| Value::from(known.into_bytes())));
            }
            if found.is_empty() {
                let action = match &*command.word(0) {
                    _ if is_command => "command",
                    b"cd" | b"pushd" | b"rmdir" => "directory",
                    _ => "file",
                };
                found = self.names_of(action, &name)?;
                let are_paths = !is_command || name.contains(&b'/');
                options = options & !option("filenames") | if are_paths { option("filenames") } else { 0 };
            }
        }
        if options & option("nosort") == 0 {
            found.sort_unstable();
        }
        found.dedup();
        // The editor holds text, so a name that is not would be put in as another.
        let candidates = found.iter().filter(|name| name.is_utf8()).map(|name| self.candidate(name, options, &command));
        Ok(Completions { start: command.offset + command.start, candidates: candidates.collect() })
    }

    fn variable_completions(&mut self, command: &Command) -> Run<Option<Completions>> {
        let partial = command.partial();
        let Some((before, after)) = partial.rsplit_once_str("$").filter(|_| command.quote != Some(b'\'')) else {
            return Ok(None);
        };
        let (name, close) = after.strip_prefix(b"{").map_or((after, ""), |name| (name, "}"));
        if before.ends_with(b"\\") || !(name.is_empty() || tellin_syntax::is_name(name)) {
            return Ok(None);
        }
        let candidate = |name: &Value| Candidate { text: lossy(name) + close, shown: lossy(name), is_final: false };
        let candidates = self.names_of("variable", name)?.iter().map(candidate).collect();
        Ok(Some(Completions { start: command.offset + command.cursor - name.len(), candidates }))
    }

    fn specification_for(&self, command: &Command) -> Option<Specification> {
        let (name, editing) = (command.word(0), self.editing());
        let base = Value::new(name.rsplit_str("/").next().unwrap_or_default());
        let names = match command.current {
            0 if command.text.is_empty() => vec![Specification::EMPTY.into(), Specification::INITIAL.into()],
            0 => vec![Specification::INITIAL.into()],
            _ => vec![name, base, Specification::DEFAULT.into()],
        };
        names
            .iter()
            .find_map(|name| editing.specifications.get(name))
            .filter(|_| self.options.has(Flag::ProgComp))
            .cloned()
    }

    /// The options as `compopt` has left them, and the completions.
    fn by_specification(&mut self, command: &Command) -> Run<Option<(u8, Vec<Value>)>> {
        for _ in 0..MOST_RETRIES {
            let Some(specification) = self.specification_for(command) else { break };
            let numbers = [command.text[..command.cursor].chars().count(), command.current, 9, 9].map(Value::number);
            for (name, value) in VARIABLES.into_iter().zip([Value::new(command.text)].into_iter().chain(numbers)) {
                self.assign_named(name.as_bytes(), value)?;
            }
            let words = Counted::collect((0..command.words.len()).map(|index| command.word(index)))?;
            self.slot(b"COMP_WORDS").and_then(|slot| self.assign_list(slot, words))?;
            self.edit(|editing| editing.completing = Some(specification.options))?;
            let previous = command.word(command.current.saturating_sub(1));
            let wanted = Wanted { command: command.word(0), word: command.partial(), previous };
            self.context.status = 0;
            let found = self.names_for(&specification, &wanted);
            let status = self.context.status;
            let options = self.edit(|editing| editing.completing.take())?.unwrap_or_default();
            VARIABLES
                .iter()
                .try_for_each(|name| self.slot(name.as_bytes()).and_then(|slot| self.unset(slot)).map(drop))?;
            let found = found?;
            if status != RETRY || self.specification_for(command).as_ref() == Some(&specification) {
                return Ok(Some((options, found.to_vec())));
            }
        }
        Ok(None)
    }

    fn candidate(&self, name: &Value, options: u8, command: &Command) -> Candidate {
        let (mut text, mut is_final) = (lossy(name), options & option("nospace") == 0);
        let mut shown = text.trim_end().to_owned();
        if options & option("filenames") != 0 {
            if self.process.stat(&self.with_home(name)).is_ok_and(|file| file.is_directory()) {
                text.extend((!text.ends_with('/')).then_some('/'));
                is_final = false;
            }
            shown = text[text.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)..].to_owned();
            if options & option("noquote") == 0 {
                let kept = self.home_prefix(name).filter(|_| command.partial().starts_with(b"~"));
                let (home, rest) = text.split_at(kept.map_or(0, |(length, _)| length));
                text = home.to_owned() + &quoted(rest, command.quote);
            }
        }
        text.extend(command.quote.filter(|_| is_final).map(char::from));
        Candidate { text, shown, is_final }
    }
}

/// A name as it must be typed after this open quote, if any.
fn quoted(name: &str, quote: Option<u8>) -> String {
    let letters = name.chars().enumerate().map(|(index, letter)| match (letter, quote.map(char::from)) {
        (_, quote) if letter.is_control() => {
            let quote = String::from_iter(quote);
            format!("{quote}$'\\u{:04x}'{quote}", u32::from(letter))
        }
        ('\'', Some('\'')) => "'\\''".to_owned(),
        ('!', Some('"')) => "\"\\!\"".to_owned(),
        ('"' | '\\' | '$' | '`', Some('"')) => format!("\\{letter}"),
        (_, None) if " \\\"'`$<>;|&()*?[]{}!^=:".contains(letter) || (index == 0 && "#~".contains(letter)) => {
            format!("\\{letter}")
        }
        _ => letter.to_string(),
    });
    letters.collect()
}
