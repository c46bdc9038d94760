//! `print` and `echo`.

use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{Fd, STDOUT};
use tellin_syntax::zsh::tree::Order;
use tellin_text::characters;
use tellin_text::zsh::escape::Escapes;

use crate::builtins::Outcome;
use crate::builtins::arguments::Flags;
use crate::builtins::output::LARGEST_HELD;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

/// Output on its way to a descriptor, or to a variable.
pub struct Output<'a> {
    pub text: Buffer,
    fd: Fd,
    pub variable: Option<&'a [u8]>,
}

impl<'a> Output<'a> {
    pub fn new(shell: &mut Shell<'_>, flags: &Flags<'a>) -> Outcome<Output<'a>> {
        let fd = if flags.is_empty() { None } else { shell.chosen_descriptor(flags, true)? };
        Ok(Output {
            text: std::mem::take(&mut shell.stacks.scratch),
            fd: fd.unwrap_or(STDOUT),
            variable: flags.value(b'v'),
        })
    }

    pub fn write(&mut self, shell: &Shell<'_>, bytes: &[u8]) -> Outcome<()> {
        if self.text.len() > LARGEST_HELD {
            self.flush(shell)?;
        }
        Ok(self.text.extend(bytes)?)
    }

    pub fn flush(&mut self, shell: &Shell<'_>) -> Outcome<()> {
        if self.variable.is_none() && !self.text.is_empty() {
            shell.process.write(self.fd, &self.text).map_err(|errno| shell.refusal("write error", errno))?;
            self.text.clear();
        }
        Ok(())
    }

    pub fn finish(mut self, shell: &mut Shell<'_>) -> Outcome {
        self.flush(shell)?;
        let is_assigned = self.variable.map_or(Ok(true), |name| shell.assign_named(name, Value::new(&self.text)))?;
        shell.stacks.keep_scratch(self.text);
        Ok(u8::from(!is_assigned))
    }
}

impl Shell<'_> {
    /// The descriptor of `-u` or `-p`.
    pub(super) fn chosen_descriptor(&mut self, flags: &Flags<'_>, is_output: bool) -> Outcome<Option<Fd>> {
        match flags.value(b'u') {
            given if flags.has(b'p') || given == Some(b"p") => {
                self.coprocess_descriptor(is_output)?.map(Some).ok_or_else(|| self.failure("-p: no coprocess"))
            }
            None => Ok(None),
            Some(text) => match decimal(text).map(|fd| Fd::try_from(fd).unwrap_or(-1)) {
                None => Err(self.failure(text!("number expected after -u: ", text))),
                Some(fd) if is_output && self.process.handle(fd).is_none() => {
                    Err(self.failure(text!("bad file number: ", text)))
                }
                fd => Ok(fd),
            },
        }
    }
}

/// Writes the words with their escapes decoded, and `end` unless `\c` comes first.
fn write_words(
    shell: &Shell<'_>,
    words: &[Value],
    escapes: Option<Escapes>,
    [between, end]: [&[u8]; 2],
    output: &mut Output<'_>,
) -> Outcome<()> {
    for (index, word) in words.iter().enumerate() {
        output.write(shell, if index > 0 { between } else { b"" })?;
        let Some(escapes) = escapes.filter(|escapes| escapes.carets || word.contains(&b'\\')) else {
            output.write(shell, word)?;
            continue;
        };
        let mut decoded = Vec::new();
        let is_cut = escapes.decode(word, shell.utf8(), &mut decoded);
        output.write(shell, &decoded)?;
        if is_cut {
            return Ok(());
        }
    }
    output.write(shell, end)
}

pub fn echo(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    echo_with(shell, words, !shell.options.has(Flag::BsdEcho), b"neE")
}

fn echo_with(shell: &mut Shell<'_>, mut words: &[Value], mut decodes: bool, known: &[u8]) -> Outcome {
    let mut end: &[u8] = b"\n";
    while let Some([b'-', letters @ ..]) = words.first().map(|word| &**word)
        && letters.iter().all(|letter| known.contains(letter))
    {
        words = &words[1..];
        if letters.is_empty() {
            break;
        }
        end = if letters.contains(&b'n') { b"" } else { end };
        decodes = letters.iter().rfind(|&&letter| letter != b'n').map_or(decodes, |&letter| letter == b'e');
    }
    let mut output = Output::new(shell, &Flags::default())?;
    write_words(shell, words, decodes.then_some(Escapes::ECHO), [b" ", end], &mut output)?;
    output.finish(shell)
}

pub fn print(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if words.first().is_some_and(|first| first == "-R") {
        return echo_with(shell, &words[1..], false, b"ne");
    }
    // A negative number is no option.
    let end = words.iter().position(|word| matches!(**word, [b'-', b'0'..=b'9', ..])).unwrap_or(words.len());
    let mut flags = shell.flags(&words[..end], "abcC:Df:ilmnNoOpPrRsSu:v:x:X:z")?;
    flags.operands = &words[end - flags.operands.len()..];
    shell.refuse_any(&flags, b"sSz")?;
    let mut escapes =
        (flags.last_of(b"rRf").is_none()).then_some(Escapes { carets: flags.has(b'b'), ..Escapes::PRINT });
    let (mut words, changed) =
        (flags.operands, flags.last_of(b"mPDoOcCxX").map(|_| prepared(shell, &flags, escapes.take())).transpose()?);
    words = changed.as_ref().map_or(words, |changed| &changed.0);
    let mut output = Output::new(shell, &flags)?;
    if let Some(format) = flags.value(b'f') {
        return super::printf::run(shell, format, words, output);
    }
    let (between, is_cut): (&[u8], _) = (
        if flags.has(b'l') {
            b"\n"
        } else if flags.has(b'N') {
            b"\0"
        } else {
            b" "
        },
        changed.as_ref().is_some_and(|changed| changed.1),
    );
    let end: &[u8] = match () {
        () if is_cut || flags.has(b'n') || (flags.has(b'v') && !flags.has(b'l')) => b"",
        () if flags.has(b'N') => b"\0",
        () => b"\n",
    };
    if flags.last_of(b"cC").is_some() {
        columns(shell, words, &flags, &mut output)?;
    } else if let Some(letter) = flags.last_of(b"xX") {
        let width = positive(shell, flags.value(letter).unwrap_or_default(), letter)?;
        with_tabs_expanded(
            shell,
            &text!(shell.joined(words.iter(), between)?, end),
            width,
            letter == b'X',
            &mut output,
        )?;
    } else {
        write_words(shell, words, escapes, [between, end], &mut output)?;
    }
    output.finish(shell)
}

fn positive(shell: &Shell<'_>, text: &[u8], letter: u8) -> Outcome<usize> {
    let number = decimal(text).and_then(|number| u16::try_from(number).ok()).filter(|&number| number > 0);
    number
        .map(usize::from)
        .ok_or_else(|| shell.failure(text!("positive integer expected after -", [letter], ": ", text)))
}

/// The words chosen, decoded, expanded and sorted as the options ask, and whether `\c` cut them short.
fn prepared(shell: &mut Shell<'_>, flags: &Flags<'_>, escapes: Option<Escapes>) -> Outcome<(Counted<Value>, bool)> {
    let (mut words, mut kept, mut is_cut) = (flags.operands, Counted::new(), false);
    let pattern = flags
        .has(b'm')
        .then(|| words.split_off_first().ok_or_else(|| shell.failure("no pattern specified")))
        .transpose()?;
    for word in words {
        if is_cut || !pattern.map_or(Ok(true), |pattern| shell.is_match(pattern, word))? {
            continue;
        }
        let mut decoded = Vec::new();
        is_cut = escapes.is_some_and(|escapes| escapes.decode(word, shell.utf8(), &mut decoded));
        let word = if escapes.is_some() { decoded.into() } else { word.clone() };
        let word = if flags.has(b'P') { shell.zsh_prompt(&word, true)? } else { word };
        kept.push(if flags.has(b'D') { shell.abbreviated(&word).into() } else { word })?;
    }
    if let Some(letter) = flags.last_of(b"oO") {
        shell.sort(&mut kept, Order { reverse: letter == b'O', ignore_case: flags.has(b'i'), ..Order::default() })?;
    }
    Ok((kept, is_cut))
}

fn columns(shell: &Shell<'_>, words: &[Value], flags: &Flags<'_>, output: &mut Output<'_>) -> Outcome<()> {
    shell.process.tick(words.iter().map(|word| word.len()).sum())?;
    let width = |word: &Value| characters::width(word, shell.utf8());
    let widest = words.iter().map(width).max().unwrap_or(0);
    let screen =
        shell.setting(Slot::COLUMNS).and_then(|columns| usize::try_from(decimal(&columns)?).ok()).unwrap_or(80);
    let count =
        flags.value(b'C').map_or(Ok(((screen + 1) / (widest + 2)).max(1)), |text| positive(shell, text, b'C'))?;
    let (rows, is_across) = (words.len().div_ceil(count), flags.has(b'a'));
    // With a given count, the last column may be as wide as it likes.
    let is_padded = |index: usize| {
        !flags.has(b'C') || if is_across { index % count != count - 1 } else { index < rows * (count - 1) }
    };
    let cell = 2 + words
        .iter()
        .enumerate()
        .filter(|(index, _)| is_padded(*index))
        .map(|(_, word)| width(word))
        .max()
        .unwrap_or(0);
    for row in 0..rows {
        let (start, step) = if is_across { (row * count, 1) } else { (row, rows) };
        let mut gap = 0;
        for word in words[start..].iter().step_by(step).take(count) {
            shell.process.tick(1 + gap / 64)?;
            output.write(shell, &text!(b" ".repeat(gap), word))?;
            gap = cell.saturating_sub(width(word));
        }
        output.write(shell, &b" ".repeat(if is_across && start + count > words.len() { gap } else { 0 }))?;
        output.write(shell, if flags.has(b'N') { b"\0" } else { b"\n" })?;
    }
    Ok(())
}

/// Unless `all`, only the tabs that start a line.
fn with_tabs_expanded(shell: &Shell<'_>, text: &[u8], width: usize, all: bool, output: &mut Output<'_>) -> Outcome<()> {
    let (mut column, mut is_leading) = (0, true);
    for character in characters::iterate(text, shell.utf8()) {
        let gap = if character == b"\t" { width - column % width } else { characters::width(character, shell.utf8()) };
        shell.process.tick(1 + gap / 64)?;
        output.write(
            shell,
            &if character == b"\t" && (all || is_leading) { b" ".repeat(gap) } else { character.to_vec() },
        )?;
        (column, is_leading) =
            if character == b"\n" { (0, true) } else { (column + gap, is_leading && character == b"\t") };
    }
    Ok(())
}
