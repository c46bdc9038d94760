use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::printf::{Float, MAX_WIDTH, Spec};
use tellin_text::{leading_digits, skip_space};

pub const SEQ: Command = Command {
    declaration: Declaration::new("seq", "Print the numbers from FIRST to LAST, in steps of INCREMENT.")
        .usage(&["[OPTION]... [FIRST [INCREMENT]] LAST"])
        .options(&[
            option("-f, --format=FORMAT", "print each number with one of printf's %e, %f, %g and %a"),
            option("-s, --separator=STRING", "put STRING between the numbers instead of newline"),
            option("-w, --equal-width", "pad the numbers with zeros to one width"),
        ])
        .examples(&[example("seq -s, 1 2 7", "1,3,5,7\n")])
        .stop_at_operand()
        .allow_negative_operands(),
    main,
};

#[derive(Clone, Copy)]
struct Operand {
    value: Float,
    /// The columns that it takes when written without an exponent.
    width: i64,
    /// Its decimal places, unless it is written with a binary fraction or exponent.
    precision: Option<i64>,
}

impl Operand {
    fn parse(run: &Run, text: &[u8]) -> Result<Operand> {
        let (value, length, out_of_range) = Float::parse(text);
        if length == 0 || length < text.len() || out_of_range && !value.is_finite() {
            return Err(Error::usage(format!("invalid floating point argument: {}", run.quote(text))));
        } else if value.rank().is_none() {
            return Err(Error::usage(format!("invalid {} argument: {}", run.quote(b"not-a-number"), run.quote(text))));
        }
        let text = skip_space(text);
        let text = text.strip_prefix(b"+").unwrap_or(text);
        let point = text.iter().position(|&byte| byte == b'.');
        if !value.is_finite() || text.iter().any(|byte| matches!(byte, b'x' | b'X')) {
            return Ok(Operand { value, width: 0, precision: (point.is_none() && !text.contains(&b'p')).then_some(0) });
        }
        let marker = text.iter().position(|byte| matches!(byte, b'e' | b'E'));
        let end = marker.unwrap_or(text.len());
        let mut precision = point.map_or(0, |point| end - point - 1) as i64;
        let mut width = end as i64;
        if let Some(point) = point {
            width += if precision == 0 { -1 } else { i64::from(point == 0 || !text[point - 1].is_ascii_digit()) };
        }
        if let Some(marker) = marker {
            let digits = &text[marker + 1 + usize::from(!text[marker + 1].is_ascii_digit())..];
            let size = leading_digits(digits, 10, usize::MAX).0.min(MAX_WIDTH as u64) as i64;
            if text[marker + 1] == b'-' && size > 0 {
                width += size + i64::from(precision == 0);
                precision += size;
            } else {
                width += size - size.min(precision) - i64::from(precision > 0 && size >= precision);
                precision -= size.min(precision);
            }
        }
        Ok(Operand { value, width, precision: Some(precision) })
    }
}

#[derive(Default)]
struct Format {
    prefix: Vec<u8>,
    spec: Spec,
    conversion: u8,
    suffix: Vec<u8>,
}

/// Takes the text before the first conversion, with each `%%` as `%`.
pub(super) fn take_literal(text: &mut &[u8]) -> Vec<u8> {
    let mut literal = Vec::new();
    while let [b'%', byte @ b'%', rest @ ..] | [byte @ (..=b'$' | b'&'..), rest @ ..] = *text {
        literal.push(*byte);
        *text = rest;
    }
    literal
}

impl Format {
    fn parse(run: &Run, text: &[u8]) -> Result<Format> {
        let problem = |problem: &[u8]| Error::message([b"format ", run.quote(text).as_bytes(), b" ", problem].concat());
        let mut rest = text;
        let prefix = take_literal(&mut rest);
        rest.split_off_first().ok_or_else(|| problem(b"has no % directive"))?;
        let mut length = rest.iter().take_while(|byte| b"-+#0 '".contains(byte)).count();
        length += leading_digits(&rest[length..], 10, usize::MAX).1;
        if rest.get(length) == Some(&b'.') {
            length += 1 + leading_digits(&rest[length + 1..], 10, usize::MAX).1;
        }
        let spec = Spec::parse(&mut &rest[..length]);
        rest = rest[length..].strip_prefix(b"L").unwrap_or(&rest[length..]);
        let conversion = *rest.split_off_first().ok_or_else(|| problem(b"ends in %"))?;
        if !b"efgaEFGA".contains(&conversion) {
            return Err(problem(&[b"has unknown %", &[conversion][..], b" directive"].concat()));
        }
        let suffix = take_literal(&mut rest);
        if !rest.is_empty() {
            return Err(problem(b"has too many % directives"));
        } else if spec.width.max(spec.precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(Error::message(format!("write error: {}", Errno::EOVERFLOW)));
        }
        Ok(Format { prefix, spec, conversion, suffix })
    }

    fn fitting([first, step, last]: [Operand; 3], equal_width: bool) -> Format {
        let (Some(own), Some(steps), Some(lasts)) = (first.precision, step.precision, last.precision) else {
            return Format { conversion: b'g', ..Format::default() };
        };
        let precision = own.max(steps);
        let width = |width: i64, own: i64| width + precision - own + i64::from(precision > 0) - i64::from(own > 0);
        let width = if equal_width { width(first.width, own).max(width(last.width, lasts)).max(0) } else { 0 };
        let spec = Spec { zero: true, width: width as usize, precision: Some(precision as usize), ..Spec::default() };
        Format { spec, conversion: b'f', ..Format::default() }
    }

    fn digits(&self, value: Float) -> Result<Buffer> {
        let mut digits = Buffer::new();
        self.spec.float(value, self.conversion, &mut digits)?;
        Ok(digits)
    }

    fn count(&self, [first, step, last]: [Float; 3], separator: &[u8], run: &mut Run) -> Result {
        let is_past = |value: Float| if step.is_negative() { value < last } else { value > last };
        if is_past(first) {
            return Ok(());
        }
        let mut value = first;
        for index in 1.. {
            run.process.tick(8)?;
            run.output.write(&self.prefix)?;
            self.spec.float(value, self.conversion, &mut run.output)?;
            run.output.write(&self.suffix)?;
            if is_past(value) {
                break;
            }
            let next = first + Float::integer(index) * step;
            // Rounding may carry the last number just past the end. It is still wanted if it prints as the end does.
            if is_past(next) {
                let digits = self.digits(next)?;
                let (shown, length, _) = Float::parse(&digits);
                if length < digits.len() || shown != last || digits == self.digits(value)? {
                    break;
                }
            }
            run.output.write(separator)?;
            value = next;
        }
        Ok(run.output.push(b'\n')?)
    }
}

/// Counts up in decimal digits, which is exact at any size. With no `last` it never ends.
fn count_digits(first: &[u8], step: u32, last: Option<&[u8]>, separator: &[u8], output: &mut Output) -> Result {
    let is_past = |digits: &[u8]| last.is_some_and(|last| (digits.len(), digits) > (last.len(), last));
    if is_past(first) {
        return Ok(());
    }
    let mut text = [separator, first].concat();
    output.write(first)?;
    loop {
        let (mut carry, mut index) = (step, text.len());
        while carry > 0 {
            if index == separator.len() {
                text.insert(index, b'0');
            } else {
                index -= 1;
            }
            let sum = u32::from(text[index] - b'0') + carry;
            (text[index], carry) = (b'0' + (sum % 10) as u8, sum / 10);
        }
        if is_past(&text[separator.len()..]) {
            return Ok(output.push(b'\n')?);
        }
        output.write(&text)?;
    }
}

/// The digits of a plain whole number, without zeros in front.
fn whole(text: &[u8]) -> Option<&[u8]> {
    let zeros = text.iter().take(text.len().checked_sub(1)?).take_while(|&&byte| byte == b'0').count();
    text.iter().all(u8::is_ascii_digit).then_some(&text[zeros..])
}

fn main(run: &mut Run) -> Result {
    let (mut format, mut separator, mut equal_width) = (None, &b"\n"[..], false);
    let operands = run.options(|_, option| {
        match option.key {
            "--format" => format = Some(option.value),
            "--separator" => separator = option.value,
            "--equal-width" => equal_width = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, 3)?;
    let format = format.map(|text| Format::parse(run, text)).transpose()?;
    if format.is_some() && equal_width {
        return Err(Error::usage("format string may not be specified when printing equal width strings"));
    }
    let [first, step, last]: [&[u8]; 3] = match operands[..] {
        [first, step, last] => [first, step, last],
        [first, last] => [first, b"1", last],
        _ => [b"1", b"1", operands[0]],
    };
    if format.is_none()
        && !equal_width
        && let (Some(first), Some(step)) = (whole(first), whole(step))
        && let step @ 1..1_000_000_000 = leading_digits(step, 10, usize::MAX).0
        && (whole(last).is_some() || last == b"inf")
    {
        return count_digits(first, step as u32, whole(last), separator, &mut run.output);
    }
    let (first, increment) = (Operand::parse(run, first)?, Operand::parse(run, step)?);
    if increment.value == Float::integer(0) {
        return Err(Error::usage(format!("invalid Zero increment value: {}", run.quote(step))));
    }
    let operands = [first, increment, Operand::parse(run, last)?];
    let format = format.unwrap_or_else(|| Format::fitting(operands, equal_width));
    format.count(operands.map(|operand| operand.value), separator, run)
}
