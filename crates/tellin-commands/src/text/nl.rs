use crate::frame::*;
use tellin_kernel::memory::Charge;
use tellin_text::printf::Spec;
use tellin_text::regex::{Options, Regex};

pub const NL: Command = Command {
    declaration: Declaration::new("nl", "Print each FILE, or standard input, with its lines numbered.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-b, --body-numbering=STYLE", "which lines of the body to number (t)"),
            option("-h, --header-numbering=STYLE", "which lines of a header (n)"),
            option("-f, --footer-numbering=STYLE", "which lines of a footer (n)"),
            option(
                "-d, --section-delimiter=CC",
                r"a line of CC (\:) thrice starts a header, twice a body, once a footer",
            ),
            option("-i, --line-increment=NUMBER", "count in steps of NUMBER"),
            option("-l, --join-blank-lines=NUMBER", "count NUMBER empty lines as one"),
            option("-n, --number-format=FORMAT", "ln (left), rn (right) or rz (zeros in front)"),
            option("-p, --no-renumber", "do not start again at each section"),
            option("-s, --number-separator=STRING", "put STRING after the number instead of tab"),
            option("-v, --starting-line-number=NUMBER", "start at NUMBER"),
            option("-w, --number-width=NUMBER", "give the number this many columns (6)"),
        ])
        .notes("STYLE is a (all), t (not empty), n (none), or p and a basic regular expression.")
        .examples(&[example("echo a | nl -w2 -s:", " 1:a\n")]),
    main,
};

enum Style {
    All,
    NotEmpty,
    None,
    Matching { regex: Box<Regex>, _charge: Charge },
}

fn main(run: &mut Run) -> Result {
    // Footer, body and header: one less than the count of delimiters that starts each.
    let mut styles = [Style::None, Style::NotEmpty, Style::None];
    let (mut delimiter, mut separator, mut renumber) = (b"\\:".to_vec(), &b"\t"[..], true);
    let (mut first, mut step, mut blanks_as_one, mut spec) = (1, 1, 1, Spec { width: 6, ..Spec::default() });
    let operands = run.options(|run, option| {
        let invalid = |what: &str| Error::usage(format!("invalid {what}: {}", run.quote(option.value)));
        match option.key {
            key @ ("--footer-numbering" | "--body-numbering" | "--header-numbering") => {
                styles["fbh".find(&key[2..3]).unwrap_or(1)] = match option.value {
                    [b'a', ..] => Style::All,
                    [b't', ..] => Style::NotEmpty,
                    [b'n', ..] => Style::None,
                    [b'p', pattern @ ..] => {
                        let regex = Box::new(Regex::new(pattern, Options { utf8: run.utf8, ..Options::default() })?);
                        Style::Matching { _charge: Charge::new(regex.size())?, regex }
                    }
                    _ => return Err(invalid(&format!("{} style", key[2..].replace('-', " ")))),
                };
            }
            "--section-delimiter" if option.value.len() == 1 && !delimiter.is_empty() => delimiter[0] = option.value[0],
            "--section-delimiter" => delimiter = option.value.to_vec(),
            "--line-increment" => {
                step = run.integer(option.value, i64::MIN..=i64::MAX, "invalid line number increment")?
            }
            "--starting-line-number" => {
                first = run.integer(option.value, i64::MIN..=i64::MAX, "invalid starting line number")?
            }
            "--join-blank-lines" => {
                blanks_as_one = run.integer(option.value, 1..=i64::MAX, "invalid line number of blank lines")?
            }
            "--number-width" => {
                spec.width =
                    run.integer(option.value, 1..=i32::MAX.into(), "invalid line number field width")? as usize;
            }
            "--number-format" if matches!(option.value, b"ln" | b"rn" | b"rz") => {
                (spec.left, spec.zero) = (option.value == b"ln", option.value == b"rz");
            }
            "--number-format" => return Err(invalid("line numbering format")),
            "--no-renumber" => renumber = false,
            "--number-separator" => separator = option.value,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let (mut number, mut style, mut blanks, fuel) = (Some(first), &styles[1], 0, run.fuel());
    run.for_each_input(&operands, |run, input| {
        input.for_each_line(b'\n', &mut run.output, |line, output| {
            if let Some(count @ 1..=3) = line.len().checked_div(delimiter.len())
                && line.chunks(delimiter.len()).all(|chunk| chunk == delimiter)
            {
                (style, number) = (&styles[count - 1], if renumber { Some(first) } else { number });
                return Ok(output.push(b'\n')?);
            }
            let is_numbered = match style {
                Style::All => {
                    blanks = if line.is_empty() { (blanks + 1) % blanks_as_one } else { 0 };
                    blanks == 0
                }
                Style::NotEmpty => !line.is_empty(),
                Style::None => false,
                Style::Matching { regex, .. } => regex.is_match(line, &fuel)?,
            };
            if is_numbered {
                let shown = number.ok_or_else(|| Error::message("line number overflow"))?;
                spec.signed(shown, output)?;
                output.write(separator)?;
                number = shown.checked_add(step);
            } else {
                output.repeat(b' ', spec.width + separator.len())?;
            }
            Ok(output.line(line, b'\n')?)
        })
    })
}
