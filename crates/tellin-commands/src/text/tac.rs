use crate::frame::*;
use std::ops::Range;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::regex::{Lines, Options, Regex, Syntax};

pub const TAC: Command = Command {
    declaration: Declaration::new("tac", "Print each FILE, or standard input, with its last line first.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-b, --before", "the separator begins a record instead of ending it"),
            option("-r, --regex", "the separator is a regular expression"),
            option("-s, --separator=STRING", "records are separated by STRING instead of newline"),
        ])
        .examples(&[example("seq 3 | tac", "3\n2\n1\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut before, mut is_regex, mut separator) = (false, false, &b"\n"[..]);
    let operands = run.options(|_, option| {
        match option.key {
            "--before" => before = true,
            "--regex" => is_regex = true,
            "--separator" => separator = option.value,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if separator.is_empty() {
        separator = if is_regex { return Err(Error::message("separator cannot be empty")) } else { b"\0" };
    }
    let options = Options { syntax: Syntax::Emacs, lines: Lines::Multiple(b'\n'), ..Options::default() };
    let regex = is_regex.then(|| Regex::new(separator, options)).transpose()?;
    let _charge = Charge::new(regex.as_ref().map_or(0, Regex::size))?;
    let finder = memchr::memmem::FinderRev::new(separator);
    let cannot_open = |run: &Run, name: &[u8]| format!("failed to open {} for reading", run.quote_file(name));
    run.for_each_input_worded(&operands, cannot_open, |run, input| {
        let mut text = Buffer::new();
        let name = input.name_or("standard input");
        input.read_rest(&mut text).context(|| format!("{}: read error", run.quote_before_colon(name)))?;
        let (mut end, mut unsearched) = (text.len(), text.len());
        while let Some(found) = match &regex {
            Some(regex) => last_match(regex, &text[..unsearched], run)?,
            None => finder.rfind(&text[..unsearched]).map(|start| start..start + separator.len()),
        } {
            let start = if before { found.start } else { found.end };
            run.output.write(&text[start..end])?;
            (end, unsearched) = (start, found.start);
        }
        Ok(run.output.write(&text[..end])?)
    })
}

/// The match that starts last, and before the end.
fn last_match(regex: &Regex, text: &[u8], run: &Run) -> Result<Option<Range<usize>>> {
    let (fuel, mut window) = (run.fuel(), 1usize);
    loop {
        let (mut from, mut last) = (text.len().saturating_sub(window), None);
        while let Some(found) = regex.find_at(text, from, &fuel)?.filter(|found| found.start < text.len()) {
            run.process.tick(1)?;
            from = found.start + 1;
            last = Some(found);
        }
        if last.is_some() || window >= text.len() {
            return Ok(last);
        }
        window *= 4;
    }
}
