mod format;

use super::c_size;
use super::joined::Joined;
use crate::frame::*;
use format::{Kind, Unit};
use tellin_kernel::memory::Buffer;

const DECLARATION: Declaration = Declaration::new(
    "hexdump",
    "Show the bytes of the FILEs, or of standard input, in hexadecimal.",
)
.usage(&["[OPTION]... [FILE]..."])
.options(&[
    option("-C, --canonical", "show bytes in hexadecimal and as text"),
    option("-b, --one-byte-octal", "show bytes in octal"),
    option("-c, --one-byte-char", "show bytes as characters"),
    option("-d, --two-bytes-decimal", "show pairs of bytes in decimal"),
    option("-o, --two-bytes-octal", "show pairs of bytes in octal"),
    option("-x, --two-bytes-hex", "show pairs of bytes in hexadecimal"),
    option("-e, --format=FORMAT", r#"show each block by FORMAT, a list of COUNT/SIZE "printf format""#),
    option("-f, --format-file=FILE", "take a format from each line of FILE"),
    option("-n, --length=BYTES", "stop after this many bytes"),
    option("-s, --skip=BYTES", "start after this many bytes"),
    option("-v, --no-squeezing", "show repeated blocks, instead of *"),
    option("-h, --help", "show this help"),
    option("-V, --version", "show the version"),
    missing("-L, --color[=WHEN]"),
])
.notes(
    "Formats also have %_a and %_A (the offset, and the last one) with d, o or x, and %_c, %_p and %_u for characters.",
);

pub const HEXDUMP: Command = Command {
    declaration: DECLARATION.examples(&[example(r#"printf hi | hexdump -e '2/1 "%02x" "\n"'"#, "6869\n")]),
    main,
};

pub const HD: Command = Command {
    declaration: DECLARATION
        .renamed("hd", "The same as hexdump -C.")
        .examples(&[example("echo hi | hd | cut -c 1-18", "00000000  68 69 0a\n00000003\n")]),
    main,
};

fn add_preset(key: &str, formats: &mut Vec<Vec<Unit>>) -> Result {
    let values = match key {
        "--canonical" => {
            let texts =
                [r#""%08.8_Ax\n""#, r#""%08.8_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#, r#""  |" 16/1 "%_p" "|\n""#];
            return texts.iter().try_for_each(|text| format::parse(text.as_bytes()).map(|units| formats.push(units)));
        }
        "--one-byte-octal" => r#"16/1 "%03o ""#,
        "--one-byte-char" => r#"16/1 "%3_c ""#,
        "--two-bytes-decimal" => r#"8/2 "  %05u ""#,
        "--two-bytes-octal" => r#"8/2 " %06o ""#,
        "--two-bytes-hex" => r#"8/2 "   %04x ""#,
        _ => r#"8/2 "%04x ""#,
    };
    formats.push(format::parse(br#""%07.7_Ax\n""#)?);
    formats.push(format::parse(format!(r#""%07.7_ax " {values} "\n""#).as_bytes())?);
    Ok(())
}

fn consumed(units: &[Unit]) -> usize {
    units.iter().fold(0, |sum: usize, unit| sum.saturating_add(unit.size().saturating_mul(unit.count.unwrap_or(1))))
}

/// Appends a block as one format shows it. Conversions beyond the end of a short block are left blank.
fn show(run: &Run, units: &[Unit], offset: u64, block: &[u8], is_short: bool, text: &mut Buffer) -> Result {
    let mut place = 0;
    for unit in units.iter().take_while(|unit| !unit.is_final) {
        let count = unit.count.unwrap_or(1);
        for round in 1..=count {
            run.process.tick(1 + unit.pieces.len())?;
            for piece in &unit.pieces {
                text.extend(&piece.text)?;
                match block.get(place..).filter(|rest| !rest.is_empty() || !is_short) {
                    Some(rest) => piece.convert(offset + place as u64, &rest[..piece.size.min(rest.len())], text)?,
                    None => text.resize(text.len().saturating_add(piece.spec.width), b' ')?,
                }
                place += piece.size;
            }
            let last = unit.pieces.last().filter(|piece| round == count && count > 1 && piece.kind == Kind::Text);
            if last.is_some_and(|piece| matches!(piece.text.last(), Some(b' ' | 9..=13))) {
                text.pop();
            }
        }
    }
    Ok(())
}

fn main(run: &mut Run) -> Result {
    let (mut formats, mut left, mut skip, mut squeeze) = (Vec::new(), u64::MAX, 0, true);
    if run.declaration.name == "hd" {
        add_preset("--canonical", &mut formats)?;
    }
    let operands = run.options(|run, option| {
        let size = |what: &str| {
            let problem = [b"failed to parse ", what.as_bytes(), b": '", option.value, b"': Invalid argument"].concat();
            c_size(option.value, "kKmMgGtTPEZY").map_err(|_| Error::message(problem))
        };
        match option.key {
            "--format" => formats.push(format::parse(option.value)?),
            "--format-file" => {
                let text = run.process.read_file(option.value).context(|| [b"can't read ", option.value].concat())?;
                if text.len() > 64 << 10 {
                    return Err(Error::unsupported("a file of formats larger than 64 KiB"));
                }
                for line in
                    split_lines(&text, b'\n').map(tellin_text::skip_space).filter(|line| !line.starts_with(b"#"))
                {
                    formats.push(format::parse(line)?);
                }
            }
            "--length" => left = size("length")?,
            "--skip" => skip = size("offset")?,
            "--no-squeezing" => squeeze = false,
            key => add_preset(key, &mut formats)?,
        }
        Ok(())
    })?;
    if formats.is_empty() {
        add_preset("", &mut formats)?;
    }
    let size = formats.iter().map(|units| consumed(units)).max().unwrap_or(0);
    for units in &mut formats {
        let spare = size - consumed(units);
        if let Some(last) = units.last_mut().filter(|last| last.count.is_none()) {
            last.count = spare.checked_div(last.size()).map(|more| 1 + more);
        }
    }
    let mut input = Joined::new(&operands);
    let mut offset = skip - input.skip(run, skip)?;
    let (mut block, mut previous, mut text, mut starred) = (Buffer::new(), Buffer::new(), Buffer::new(), false);
    let is_limited = left < u64::MAX;
    while {
        block.clear();
        input.fill(run, &mut block, left.min(size as u64) as usize, is_limited)?;
        !block.is_empty()
    } {
        if !squeeze || block != previous {
            text.clear();
            formats.iter().try_for_each(|units| show(run, units, offset, &block, block.len() < size, &mut text))?;
            run.output.write(&text)?;
            starred = false;
        } else if !std::mem::replace(&mut starred, true) {
            run.output.write(b"*\n")?;
        }
        (offset, left) = (offset + block.len() as u64, left - block.len() as u64);
        std::mem::swap(&mut block, &mut previous);
    }
    if input.opened == 0 && run.status != 0 {
        return Err(Error::message("all input file arguments failed"));
    }
    text.clear();
    for piece in formats.iter().flatten().rfind(|unit| unit.is_final && offset > 0).map_or(&[][..], |unit| &unit.pieces)
    {
        text.extend(&piece.text)?;
        if matches!(piece.kind, Kind::Address(_)) {
            piece.convert(offset, b"", &mut text)?;
        }
    }
    Ok(run.output.write(&text)?)
}
