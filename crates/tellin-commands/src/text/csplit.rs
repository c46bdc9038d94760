use crate::frame::*;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::printf::Spec;
use tellin_text::regex::{Options, Regex};

pub const CSPLIT: Command = Command {
    declaration: Declaration::new(
        "csplit",
        "Cut FILE before each PATTERN, into xx00, xx01 and so on, and print their sizes.",
    )
    .usage(&["[OPTION]... FILE PATTERN..."])
    .options(&[
        option("-f, --prefix=PREFIX", "start the names with PREFIX instead of xx"),
        option("-n, --digits=COUNT", "end them with COUNT digits instead of 2"),
        option("-b, --suffix-format=FORMAT", "end them as printf would with FORMAT"),
        option("-k, --keep-files", "keep the files after an error"),
        option("--suppress-matched", "leave out the lines at which the cuts are made"),
        option("-s, -q, --quiet, --silent", "print no sizes"),
        option("-z, --elide-empty-files", "make no empty files"),
    ])
    .notes(concat!(
        "A PATTERN is a line number, /REGEX/[OFFSET], or %REGEX%[OFFSET], which drops the text before it.\n",
        "{COUNT} repeats the one before it, and {*} does so for as long as it can.",
    ))
    .examples(&[example("seq 4 | csplit -s - /3/; cat xx01", "3\n4\n")]),
    main,
};

enum Target {
    Line(u64),
    Match { regex: Box<Regex>, offset: i64, drops: bool },
}

struct Pattern<'a> {
    text: &'a [u8],
    target: Target,
    /// `None` is for as long as it can.
    repeats: Option<u64>,
}

fn parse_patterns<'a>(run: &mut Run, mut texts: &[&'a [u8]], charge: &mut Charge) -> Result<Vec<Pattern<'a>>> {
    let (mut patterns, mut last_line) = (Vec::new(), 0);
    while let Some(&text) = texts.split_off_first() {
        let shown = run.quote(text);
        let target = if let [delimiter @ (b'/' | b'%'), rest @ ..] = text {
            let missing = || Error::message([text, b": closing delimiter '", &[*delimiter], b"' missing"].concat());
            let end = memchr::memrchr(*delimiter, rest).ok_or_else(missing)?;
            let regex = Regex::new(&rest[..end], Options { utf8: run.utf8, ..Options::default() });
            let regex =
                regex.map_err(|error| Error::message(format!("{shown}: invalid regular expression: {error}")))?;
            charge.grow(regex.size())?;
            let offset =
                if end + 1 == rest.len() { Ok(0) } else { run.integer(&rest[end + 1..], i64::MIN..=i64::MAX, "") };
            let offset = offset.map_err(|_| Error::message(format!("{shown}: integer expected after delimiter")))?;
            Target::Match { regex: Box::new(regex), offset, drops: *delimiter == b'%' }
        } else {
            let line = run.size(text, "", "").map_err(|_| Error::message(format!("{shown}: invalid pattern")))?;
            if line == 0 {
                return Err(Error::message([text, b": line number must be greater than zero"].concat()));
            } else if line < last_line {
                return Err(Error::message(format!(
                    "line number {shown} is smaller than preceding line number, {last_line}"
                )));
            } else if line == std::mem::replace(&mut last_line, line) {
                run.warn(format!("warning: line number {shown} is the same as preceding line number"));
            }
            Target::Line(line)
        };
        let mut repeats = Some(0);
        if let [count @ [b'{', ..], rest @ ..] = texts {
            let unclosed = || Error::message(format!("{}: '}}' is required in repeat count", run.quote(count)));
            let open = count.strip_suffix(b"}").ok_or_else(unclosed)?;
            let invalid = |_| Error::message(format!("{}}}: integer required between '{{' and '}}'", run.quote(open)));
            (repeats, texts) =
                ((open != b"{*").then(|| run.size(&open[1..], "", "")).transpose().map_err(invalid)?, rest);
        }
        patterns.push(Pattern { text, target, repeats });
    }
    Ok(patterns)
}

/// How the files are named and reported.
#[derive(Default)]
struct Files {
    prefix: Vec<u8>,
    spec: Spec,
    conversion: u8,
    ending: Vec<u8>,
    quiet: bool,
    elide: bool,
    made: u64,
}

impl Files {
    fn read_format(&mut self, mut format: &[u8]) -> Result {
        let problem = |problem: &str| Error::message(format!("{problem} in suffix"));
        self.prefix.extend(super::seq::take_literal(&mut format));
        format.split_off_first().ok_or_else(|| problem("missing % conversion specification"))?;
        self.spec = Spec::parse(&mut format);
        self.conversion = *format.split_off_first().ok_or_else(|| problem("missing conversion specifier"))?;
        if !b"diuoxX".contains(&self.conversion) {
            return Err(Error::message([b"invalid conversion specifier in suffix: ", &[self.conversion][..]].concat()));
        }
        self.ending = super::seq::take_literal(&mut format);
        if format.is_empty() { Ok(()) } else { Err(problem("too many % conversion specifications")) }
    }

    fn name(&self, number: u64) -> Result<Buffer> {
        let mut name = Buffer::from_slice(&self.prefix)?;
        self.spec.unsigned(number, if b"di".contains(&self.conversion) { b'u' } else { self.conversion }, &mut name)?;
        name.extend(&self.ending)?;
        Ok(name)
    }

    fn write(&mut self, run: &mut Run, text: &[u8]) -> Result {
        if text.is_empty() && self.elide {
            return Ok(());
        }
        let name = self.name(self.made)?;
        run.process.write_file(&name, text).context(|| run.quote_before_colon(&name))?;
        self.made += 1;
        if !self.quiet {
            writeln!(run.output, "{}", text.len())?;
        }
        Ok(())
    }
}

fn cut(run: &mut Run, text: &[u8], patterns: &[Pattern], files: &mut Files, suppress: bool) -> Result {
    let mut starts = List::default();
    starts.push(0)?;
    memchr::memchr_iter(b'\n', chomp(text, b'\n')).try_for_each(|end| starts.push(end + 1))?;
    if !text.is_empty() {
        starts.push(text.len())?;
    }
    let (count, fuel) = (starts.len() - 1, run.fuel());
    // The first line that has not been written, and the first that no search has seen.
    let (mut next, mut unseen) = (0, 0);
    for pattern in patterns {
        for repetition in 0..=pattern.repeats.unwrap_or(u64::MAX) {
            run.process.tick(1)?;
            let failure = |run: &Run, problem: &str, counted: bool| {
                let when =
                    if counted && repetition > 0 { format!(" on repetition {repetition}") } else { String::new() };
                Err(Error::message(format!("{}: {problem}{when}", run.quote(pattern.text))))
            };
            let rest = &text[starts[next]..];
            let (end, drops) = match &pattern.target {
                Target::Line(line) => {
                    let end = usize::try_from(line.saturating_mul(repetition + 1) - 1).unwrap_or(usize::MAX).max(next);
                    if end >= count + usize::from(suppress && next < count) {
                        files.write(run, rest)?;
                        return failure(run, "line number out of range", true);
                    }
                    (end, false)
                }
                Target::Match { regex, offset, drops } => {
                    unseen = unseen.max(next);
                    while unseen < count
                        && !regex.is_match(chomp(&text[starts[unseen]..starts[unseen + 1]], b'\n'), &fuel)?
                    {
                        run.process.tick(1)?;
                        unseen += 1;
                    }
                    let end = unseen.checked_add_signed(*offset as isize).filter(|&end| end >= next);
                    if unseen >= count || end.is_none_or(|end| end > count) {
                        if !drops {
                            files.write(run, if unseen < count && end.is_none() { b"" } else { rest })?;
                        }
                        return match pattern.repeats {
                            _ if unseen < count => failure(run, "line number out of range", false),
                            Some(_) => failure(run, "match not found", true),
                            None => Ok(()),
                        };
                    }
                    let end = end.unwrap_or(next);
                    unseen = unseen.max(end) + 1;
                    (end, *drops)
                }
            };
            if !drops {
                files.write(run, &text[starts[next]..starts[end]])?;
            }
            next = (end + usize::from(suppress)).min(count);
        }
    }
    files.write(run, &text[starts[next]..])
}

fn main(run: &mut Run) -> Result {
    let spec = Spec { zero: true, width: 2, ..Spec::default() };
    let mut files = Files { prefix: b"xx".to_vec(), spec, conversion: b'u', ..Files::default() };
    let (mut format, mut keep, mut suppress) = (None, false, false);
    let operands = run.options(|run, option| {
        match option.key {
            "--prefix" => files.prefix = option.value.to_vec(),
            "--digits" => files.spec.width = run.integer(option.value, 0..=i32::MAX.into(), "invalid number")? as usize,
            "--suffix-format" => format = Some(option.value),
            "--keep-files" => keep = true,
            "--suppress-matched" => suppress = true,
            "--quiet" => files.quiet = true,
            "--elide-empty-files" => files.elide = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 2, usize::MAX)?;
    format.map_or(Ok(()), |format| files.read_format(format))?;
    let mut input =
        run.open(operands[0]).context(|| format!("cannot open {} for reading", run.quote_file(operands[0])))?;
    let (mut text, mut charge) = (Buffer::new(), Charge::default());
    let patterns = parse_patterns(run, &operands[1..], &mut charge)?;
    input.read_rest(&mut text).context(|| "read error")?;
    let result = cut(run, &text, &patterns, &mut files, suppress);
    if result.is_err() && !keep {
        (0..files.made).try_for_each(|number| files.name(number).and_then(|name| Ok(run.process.unlink(&name)?)))?;
    }
    result
}
