//! `base64` and `base32`.

use crate::frame::*;
use data_encoding::{BASE32, BASE64, Encoding};
use tellin_kernel::memory::Buffer;

const DECLARATION: Declaration =
    Declaration::new("base64", "Encode FILE, or standard input, in base 64, or decode it.")
        .usage(&["[OPTION]... [FILE]"])
        .options(&[
            option("-d, --decode", "decode"),
            option("-i, --ignore-garbage", "when decoding, pass over bytes that are not in the alphabet"),
            option("-w, --wrap=COLUMNS", "break lines at COLUMNS instead of 76; 0 is never"),
        ]);

pub const BASE_64: Command = Command {
    declaration: DECLARATION.examples(&[example("echo hi | base64", "aGkK\n")]),
    main: |run| main(run, &Base { encoding: BASE64, symbols: 4, bytes: 3 }),
};

pub const BASE_32: Command = Command {
    declaration: DECLARATION
        .renamed("base32", "Encode FILE, or standard input, in base 32, or decode it.")
        .examples(&[example("echo hi | base32", "NBUQU===\n")]),
    main: |run| main(run, &Base { encoding: BASE32, symbols: 8, bytes: 5 }),
};

/// An encoding, with the size of one group before and after it.
struct Base {
    encoding: Encoding,
    symbols: usize,
    bytes: usize,
}

impl Base {
    fn encode(&self, input: &mut Input, wrap: usize, output: &mut Output) -> Result {
        let (mut text, mut column) = (Buffer::new(), 0);
        loop {
            let (ended, held) = (input.read_more()? == 0, input.buffered().len());
            let length = if ended { held } else { held - held % self.bytes };
            text.resize(self.encoding.encode_len(length), 0)?;
            self.encoding.encode_mut(&input.buffered()[..length], &mut text);
            input.consume(length);
            let mut rest = &text[..];
            while wrap > 0
                && let Some(line) = rest.split_off(..wrap - column)
            {
                output.line(line, b'\n')?;
                column = 0;
            }
            output.write(rest)?;
            column += rest.len();
            if ended {
                return Ok(output.repeat(b'\n', usize::from(wrap > 0 && column > 0))?);
            }
        }
    }

    fn value(&self, symbol: u8) -> Option<u8> {
        self.encoding.interpret_byte(symbol).is_symbol().map(|value| value as u8)
    }

    /// Decodes a group that the library refused. Unused bits need not be zero, and the start of a bad group counts.
    fn decode_leniently(&self, group: &[u8], output: &mut Output) -> Result {
        let (width, values) = (self.encoding.bit_width(), group.iter().map_while(|&symbol| self.value(symbol)));
        let (bits, count) =
            values.fold((0u64, 0), |(bits, count), value| (bits << width | u64::from(value), count + 1));
        let is_whole = group.len() == self.symbols;
        if is_whole || self.symbols == 4 {
            output.write(&bits.unbounded_shl((64 - count * width) as u32).to_be_bytes()[..count * width / 8])?;
        }
        let is_padded =
            is_whole && count > 1 && count * width % 8 < width && group[count..].iter().all(|&symbol| symbol == b'=');
        if is_padded { Ok(()) } else { Err(Error::message("invalid input")) }
    }

    fn decode(&self, input: &mut Input, ignore_garbage: bool, output: &mut Output) -> Result {
        let (mut text, mut bytes) = (Buffer::new(), Buffer::new());
        while let Some(chunk) = input.chunk()? {
            if ignore_garbage {
                chunk
                    .iter()
                    .filter(|&&byte| byte == b'=' || self.value(byte).is_some())
                    .try_for_each(|&byte| text.push(byte))?;
            } else {
                split_lines(chunk, b'\n').try_for_each(|line| text.extend(line))?;
            }
            let length = text.len() - text.len() % self.symbols;
            let mut rest = &text[..length];
            bytes.resize(length / self.symbols * self.bytes, 0)?;
            while let Err(partial) = self
                .encoding
                .decode_mut(rest, &mut bytes[..rest.len() / self.symbols * self.bytes])
                .map(|count| bytes.truncate(count))
            {
                output.write(&bytes[..partial.written])?;
                self.decode_leniently(&rest[partial.read..][..self.symbols], output)?;
                rest = &rest[partial.read + self.symbols..];
            }
            output.write(&bytes)?;
            text.drain_front(length);
        }
        if text.is_empty() { Ok(()) } else { self.decode_leniently(&text, output) }
    }
}

fn main(run: &mut Run, base: &Base) -> Result {
    let (mut decode, mut ignore_garbage, mut wrap) = (false, false, 76);
    let operands = run.options(|run, option| {
        match option.key {
            "--decode" => decode = true,
            "--ignore-garbage" => ignore_garbage = true,
            "--wrap" => {
                let invalid = || Error::message(format!("invalid wrap size: {}", run.quote(option.value)));
                wrap = saturating_count(option.value).ok_or_else(invalid)?;
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 0, 1)?;
    run.for_each_input(&operands, |run, input| {
        let output = &mut run.output;
        if decode { base.decode(input, ignore_garbage, output) } else { base.encode(input, wrap, output) }
            .context(|| "read error")
    })
}
