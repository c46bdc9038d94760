mod convert;

use super::fields::{blanks, separated_length};
use super::ranges::{self, Ranges, Unit};
use super::seq::take_literal;
use crate::frame::*;
use convert::{Conversion, Rounding, Scale};
use tellin_kernel::memory::Buffer;
use tellin_text::printf::Spec;

pub const NUMFMT: Command = Command {
    declaration: Declaration::new(
        "numfmt",
        "Convert each NUMBER, or those on standard input, to or from sizes like 1.5K.",
    )
    .usage(&["[OPTION]... [NUMBER]..."])
    .options(&[
        option("--from=UNIT", "read units: none, auto, si, iec or iec-i"),
        option("--to=UNIT", "write units: none, si, iec or iec-i"),
        option("--from-unit=SIZE", "multiply each number by SIZE"),
        option("--to-unit=SIZE", "divide each by SIZE"),
        option("--round=METHOD", "up, down, from-zero (the default), towards-zero or nearest"),
        option("--format=FORMAT", "print as printf's %f would, with a width and a precision"),
        option("--padding=WIDTH", "pad to WIDTH, on the right if it is negative"),
        option("--suffix=SUFFIX", "add SUFFIX, and allow it in the input"),
        option("--grouping", "group digits as the locale does; C and C.UTF-8 do not"),
        option("-d, --delimiter=BYTE", "fields are separated by BYTE instead of blanks"),
        option("--field=LIST", "convert these fields, given as for cut, instead of the first"),
        option("--header[=COUNT]", "copy the first line, or COUNT lines, as they are"),
        option("--invalid=MODE", "on a bad number: abort (the default), fail, warn or ignore"),
        option("-z, --zero-terminated", "lines end with NUL"),
        missing("--debug"),
    ])
    .examples(&[example("numfmt --to=iec 1536", "1.5K\n")]),
    main,
};

#[derive(Clone, Copy, PartialEq, Default)]
enum OnInvalid {
    #[default]
    Abort,
    Fail,
    Warn,
    Ignore,
}

const SCALES: &[(&str, Scale)] =
    &[("none", Scale::None), ("auto", Scale::Auto), ("si", Scale::Si), ("iec", Scale::Iec), ("iec-i", Scale::IecI)];
const ROUNDINGS: &[(&str, Rounding)] = &[
    ("up", Rounding::Up),
    ("down", Rounding::Down),
    ("from-zero", Rounding::FromZero),
    ("towards-zero", Rounding::TowardsZero),
    ("nearest", Rounding::Nearest),
];
const MODES: &[(&str, OnInvalid)] =
    &[("abort", OnInvalid::Abort), ("fail", OnInvalid::Fail), ("warn", OnInvalid::Warn), ("ignore", OnInvalid::Ignore)];
const INVALID_STATUS: u8 = 2;

#[derive(Default)]
struct Settings<'a> {
    conversion: Conversion<'a>,
    padding: Spec,
    before: Vec<u8>,
    after: Vec<u8>,
    delimiter: Option<u8>,
    fields: Option<Ranges>,
    header: u64,
    on_invalid: OnInvalid,
    terminator: u8,
}

impl<'a> Settings<'a> {
    fn read_format(&mut self, run: &Run, format: &[u8]) -> Result<bool> {
        let (mut rest, shown) = (format, run.quote(format));
        self.before = take_literal(&mut rest);
        rest.split_off_first().ok_or_else(|| Error::message(format!("format {shown} has no % directive")))?;
        let spec = Spec::parse(&mut rest);
        match rest.split_off_first() {
            None => return Err(Error::message(format!("format {shown} ends in %"))),
            Some(b'f') if !spec.alternate && !spec.width_follows && !spec.precision_follows => {}
            _ => return Err(Error::message(format!("invalid format {shown}, directive must be %[0]['][-][N][.][N]f"))),
        }
        self.after = take_literal(&mut rest);
        if !rest.is_empty() {
            return Err(Error::message(format!("format {shown} has too many % directives")));
        } else if spec.zero && !spec.left {
            self.conversion.zero_width = spec.width;
        } else if spec.width > 0 {
            (self.padding.width, self.padding.left) = (spec.width, spec.left || self.padding.left);
        }
        self.conversion.precision = spec.precision;
        Ok(spec.grouped)
    }

    fn parse(run: &mut Run<'a>) -> Result<(Self, Operands<'a>)> {
        let conversion = Conversion { from_unit: 1, to_unit: 1, ..Conversion::default() };
        let mut settings = Settings { conversion, terminator: b'\n', ..Settings::default() };
        let (mut format, mut grouping) = (None, false);
        let operands = run.options(|run, option| {
            let invalid = |what: &str| Error::message(format!("invalid {what} {}", run.quote(option.value)));
            let unit = || {
                let ending: &[u8] = if option.value.last().is_some_and(u8::is_ascii_digit) { b"" } else { b"B" };
                let size = tellin_text::options::size(&[option.value, ending].concat(), "KMGTPEZY");
                size.ok().filter(|&size| size > 0).ok_or_else(|| invalid("unit size:"))
            };
            match option.key {
                "--from" => settings.conversion.from = run.choose(option, SCALES)?,
                "--to" => settings.conversion.to = run.choose(option, &[&SCALES[..1], &SCALES[2..]].concat())?,
                "--from-unit" => settings.conversion.from_unit = unit()?,
                "--to-unit" => settings.conversion.to_unit = unit()?,
                "--round" => settings.conversion.rounding = run.choose(option, ROUNDINGS)?,
                "--format" => format = Some(option.value),
                "--padding" => {
                    let width = run.integer(option.value, -i64::MAX..=i64::MAX, "").ok().filter(|&width| width != 0);
                    settings.padding.set_width(width.ok_or_else(|| invalid("padding value"))?);
                }
                "--suffix" => settings.conversion.suffix = option.value,
                "--grouping" => grouping = true,
                "--delimiter" if option.value.len() > 1 => {
                    return Err(Error::message("the delimiter must be a single character"));
                }
                "--delimiter" => settings.delimiter = Some(option.value.first().copied().unwrap_or(0)),
                "--field" if settings.fields.is_some() => return Err(Error::message("multiple field specifications")),
                "--field" => settings.fields = Some(ranges::parse(run, option.value, Unit::FieldsOrAll)?),
                "--header" if !option.has_value => settings.header = 1,
                "--header" => {
                    settings.header = run.count(option.value, 1..=u64::MAX, "").map_err(|_| invalid("header value"))?
                }
                "--invalid" => settings.on_invalid = run.choose(option, MODES)?,
                "--zero-terminated" => settings.terminator = 0,
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        if let Some(format) = format {
            if grouping {
                return Err(Error::message("--grouping cannot be combined with --format"));
            }
            grouping = settings.read_format(run, format)?;
        }
        if grouping && settings.conversion.to != Scale::None {
            return Err(Error::message("grouping cannot be combined with --to"));
        }
        Ok((settings, operands))
    }

    fn convert_field(&self, run: &mut Run, field: &[u8], index: usize, number: &mut Buffer) -> Result {
        number.clear();
        run.process.tick(64)?;
        let Some(problem) = self.conversion.convert(run, field, number)? else {
            // A field that was aligned with blanks keeps its width.
            let keeps_width = self.padding.width == 0 && self.delimiter.is_none() && (index > 0 || blanks(field) > 0);
            let padding = if keeps_width { Spec { width: field.len(), ..Spec::default() } } else { self.padding };
            run.output.write(&self.before)?;
            padding.padded(number, tellin_text::characters::width(number, run.utf8), &mut run.output)?;
            return Ok(run.output.write(&self.after)?);
        };
        if self.on_invalid != OnInvalid::Ignore {
            run.warn(problem);
        }
        match self.on_invalid {
            OnInvalid::Abort => return Err(Error::Exit(INVALID_STATUS)),
            OnInvalid::Fail => run.status = INVALID_STATUS,
            OnInvalid::Warn | OnInvalid::Ignore => {}
        }
        Ok(run.output.write(field)?)
    }

    fn convert_line(&self, run: &mut Run, mut line: &[u8], number: &mut Buffer) -> Result {
        for index in 0.. {
            let end = separated_length(line, self.delimiter);
            if self.fields.as_ref().map_or(index == 0, |fields| {
                fields.get(fields.partition_point(|range| range.end <= index)).is_some_and(|range| range.start <= index)
            }) {
                self.convert_field(run, &line[..end], index, number)?;
            } else {
                run.output.write(&line[..end])?;
            }
            let Some(rest) = line.get(end + 1..) else { break };
            run.output.push(self.delimiter.unwrap_or(b' '))?;
            line = rest;
        }
        Ok(())
    }
}

fn main(run: &mut Run) -> Result {
    let ((mut settings, operands), mut number) = (Settings::parse(run)?, Buffer::new());
    for operand in &operands {
        settings.convert_line(run, operand, &mut number)?;
        run.output.push(settings.terminator)?;
    }
    let mut input = run.open(b"-")?;
    while operands.is_empty()
        && let Some(whole) = input.line(settings.terminator).context(|| "error reading input")?
    {
        let line = if settings.header > 0 { b"" } else { chomp(whole, settings.terminator) };
        match settings.header.checked_sub(1) {
            Some(left) => settings.header = left,
            None => settings.convert_line(run, line, &mut number)?,
        }
        run.output.write(&whole[line.len()..])?;
    }
    Ok(())
}
