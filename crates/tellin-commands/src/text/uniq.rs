use super::fields::field_length;
use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const UNIQ: Command = Command {
    declaration: Declaration::new("uniq", "Print one line for each run of equal lines in INPUT, or standard input.")
        .usage(&["[OPTION]... [INPUT [OUTPUT]]"])
        .options(&[
            option("-c, --count", "put the length of the run before each line"),
            option("-d, --repeated", "print only lines that repeat"),
            option(
                "-D, --all-repeated[=METHOD]",
                "print every copy of them, with empty lines by none, prepend or separate",
            ),
            option("-f, --skip-fields=N", "do not compare the first N fields"),
            option("-NUM", "the same as -f NUM"),
            option("--group[=METHOD]", "print every line, with empty lines by separate, prepend, append or both"),
            option("-i, --ignore-case", "compare ASCII letters without regard to case"),
            option("-s, --skip-chars=N", "do not compare the first N bytes"),
            option("-u, --unique", "print only lines that do not repeat"),
            option("-z, --zero-terminated", "lines end with NUL"),
            option("-w, --check-chars=N", "compare at most N bytes"),
        ])
        .examples(&[example(r"printf 'a\na\nb\n' | uniq -c", "      2 a\n      1 b\n")]),
    main,
};

/// Where empty lines go.
#[derive(Clone, Copy, PartialEq, Default)]
enum Gaps {
    #[default]
    None,
    Prepend,
    Append,
    Separate,
    Both,
}

const REPEATED_GAPS: &[(&str, Gaps)] =
    &[("none", Gaps::None), ("prepend", Gaps::Prepend), ("separate", Gaps::Separate)];
const GROUP_GAPS: &[(&str, Gaps)] =
    &[("prepend", Gaps::Prepend), ("append", Gaps::Append), ("separate", Gaps::Separate), ("both", Gaps::Both)];

#[derive(Default)]
struct Settings {
    count: bool,
    drop_single: bool,
    drop_repeated: bool,
    all_repeated: bool,
    group: bool,
    gaps: Gaps,
    skip_fields: usize,
    skip_bytes: usize,
    width: usize,
    ignore_case: bool,
    terminator: u8,
}

impl Settings {
    fn parse<'a>(run: &mut Run<'a>) -> Result<(Settings, Operands<'a>)> {
        let mut settings = Settings { width: usize::MAX, terminator: b'\n', ..Settings::default() };
        let mut operands = run.options(|run, option| {
            let number = |what: &str| {
                let problem = || Error::message([option.value, b": invalid number of ", what.as_bytes()].concat());
                saturating_count(option.value).ok_or_else(problem)
            };
            match option.key {
                "--count" => settings.count = true,
                "--repeated" => settings.drop_single = true,
                "--unique" => settings.drop_repeated = true,
                "--all-repeated" => {
                    (settings.all_repeated, settings.drop_single) = (true, true);
                    settings.gaps = if option.has_value { run.choose(option, REPEATED_GAPS)? } else { Gaps::None };
                }
                "--group" => {
                    settings.group = true;
                    settings.gaps = if option.has_value { run.choose(option, GROUP_GAPS)? } else { Gaps::Separate };
                }
                "--skip-fields" | "-NUM" => settings.skip_fields = number("fields to skip")?,
                "--skip-chars" => settings.skip_bytes = number("bytes to skip")?,
                "--check-chars" => settings.width = number("bytes to compare")?,
                "--ignore-case" => settings.ignore_case = true,
                "--zero-terminated" => settings.terminator = 0,
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        // `+N` is the old spelling of `-s N`.
        operands.retain(|operand| {
            let skipped = saturating_count(operand).filter(|_| operand.starts_with(b"+"));
            skipped.map(|count| settings.skip_bytes = count).is_none()
        });
        run.expect_operands(&operands, 0, 2)?;
        if settings.group && (settings.count || settings.drop_single || settings.drop_repeated) {
            return Err(Error::usage("--group is mutually exclusive with -c/-d/-D/-u"));
        } else if settings.count && settings.all_repeated {
            return Err(Error::usage("printing all duplicated lines and repeat counts is meaningless"));
        }
        Ok((settings, operands))
    }

    #[inline]
    fn key<'l>(&self, mut line: &'l [u8]) -> &'l [u8] {
        for _ in 0..self.skip_fields.min(line.len()) {
            line = &line[field_length(line)..];
        }
        line = &line[self.skip_bytes.min(line.len())..];
        &line[..self.width.min(line.len())]
    }

    /// Prints the line that was held for a run of `count`, now that the run is over.
    fn end_run(&self, line: &[u8], count: u64, output: &mut Output) -> Result<(), Errno> {
        if count == 0 || self.group || if count == 1 { self.drop_single } else { self.drop_repeated } {
            return Ok(());
        }
        if self.count {
            output.number(count, 7)?;
            output.push(b' ')?;
        }
        output.line(line, self.terminator)
    }

    fn filter(&self, input: &mut Input, output: &mut Output) -> Result {
        let (mut held, mut count, mut printed) = (Buffer::new(), 0u64, false);
        input.for_each_line(self.terminator, output, |line, output| {
            let (old, new) = (self.key(&held), self.key(line));
            let repeats = count > 0 && if self.ignore_case { old.eq_ignore_ascii_case(new) } else { old == new };
            if !repeats {
                self.end_run(&held, std::mem::take(&mut count), output)?;
            }
            count += 1;
            if self.gaps != Gaps::None && count == 1 + u64::from(self.all_repeated) {
                if printed || matches!(self.gaps, Gaps::Prepend | Gaps::Both) {
                    output.push(self.terminator)?;
                }
                printed = true;
            }
            if self.group {
                output.line(line, self.terminator)?;
            } else if repeats && self.all_repeated {
                output.line(&held, self.terminator)?;
            }
            if !repeats || self.all_repeated {
                held.clear();
                held.extend(line)?;
            }
            Ok(())
        })?;
        self.end_run(&held, count, output)?;
        if printed && matches!(self.gaps, Gaps::Append | Gaps::Both) {
            output.push(self.terminator)?;
        }
        Ok(())
    }
}

fn main(run: &mut Run) -> Result {
    let (settings, operands) = Settings::parse(run)?;
    let name = operands.first().copied().unwrap_or(b"-");
    let mut input = run.open(name).context(|| run.quote_before_colon(name))?;
    if let Some(&target) = operands.get(1).filter(|&&target| target != b"-") {
        run.redirect_output(target).context(|| run.quote_before_colon(target))?;
    }
    settings.filter(&mut input, &mut run.output).map_err(|error| match error {
        Error::System(errno) if errno != Errno::Stopped => {
            Error::message(format!("error reading {}", run.quote_file(name)))
        }
        error => error,
    })
}
