//! The operands of `dd`.

use crate::frame::*;
use tellin_kernel::OpenFlags;
use tellin_text::options::{self, SizeError};

const CONVERSIONS: &str = "block unblock lcase ucase sparse swab noerror nocreat excl notrunc sync fdatasync fsync";
/// Those from `direct` on are advice about caches and terminals, which cannot change what a sandbox's file holds.
const FLAGS: &str = "append directory fullblock nofollow nonblock count_bytes skip_bytes seek_bytes direct dsync sync noatime nocache noctty binary text";

/// A number of blocks, or of bytes.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    number: u64,
    in_bytes: bool,
}

impl Amount {
    /// Whole blocks, and further bytes.
    pub fn split(self, size: usize) -> (u64, usize) {
        if self.in_bytes { (self.number / size as u64, (self.number % size as u64) as usize) } else { (self.number, 0) }
    }

    pub fn bytes(self, size: usize) -> u64 {
        self.number.saturating_mul(if self.in_bytes { 1 } else { size as u64 })
    }
}

#[derive(Default)]
pub struct Words(Vec<&'static str>);

impl Words {
    fn add(&mut self, run: &Run, list: &[u8], known: &'static str, what: &str) -> Result {
        for word in list.split(|&byte| byte == b',') {
            if known == CONVERSIONS && matches!(word, b"ascii" | b"ebcdic" | b"ibm") {
                return Err(Error::unsupported([b"conv=", word].concat()));
            }
            let found = known.split(' ').find(|known| known.as_bytes() == word);
            self.0.push(found.ok_or_else(|| Error::usage(format!("invalid {what}: {}", run.quote(word))))?);
        }
        Ok(())
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    pub fn open_flags(&self) -> OpenFlags {
        let flag = |word: &&str| match *word {
            "append" => OpenFlags::APPEND,
            "directory" => OpenFlags::DIRECTORY,
            "nofollow" => OpenFlags::NO_FOLLOW,
            "nonblock" => OpenFlags::NONBLOCK,
            "excl" => OpenFlags::EXCLUSIVE,
            _ => OpenFlags::empty(),
        };
        self.0.iter().map(flag).collect()
    }
}

#[derive(Default)]
pub struct Settings<'a> {
    pub source: Option<&'a [u8]>,
    pub target: Option<&'a [u8]>,
    pub read_size: usize,
    pub write_size: usize,
    pub record_size: usize,
    /// Whether each read is written as it is, instead of being gathered into blocks.
    pub is_direct: bool,
    pub count: Option<Amount>,
    pub skip: Amount,
    pub seek: Amount,
    pub conversions: Words,
    pub input_flags: Words,
    pub output_flags: Words,
    pub status: &'static str,
}

/// A product like `2x1K`. A `B` says that it counts bytes.
fn amount(run: &Run, text: &[u8], least: u64) -> Result<Amount> {
    let factor = |text: &[u8]| {
        let bare = text.strip_suffix(b"B").filter(|digits| digits.last().is_some_and(u8::is_ascii_digit));
        options::size(bare.unwrap_or(text), "bcEGkKMPTwYZ")
    };
    let product = text.split(|&byte| byte == b'x').try_fold(1u64, |product, text| {
        product.checked_mul(factor(text)?).filter(|&product| product <= i64::MAX as u64).ok_or(SizeError::Overflow)
    });
    match product {
        Ok(number) if number >= least => Ok(Amount { number, in_bytes: text.contains(&b'B') }),
        Err(SizeError::Overflow) => {
            Err(Error::message(format!("invalid number: {}: {}", run.quote(text), Errno::EOVERFLOW)))
        }
        _ => Err(Error::message(format!("invalid number: {}", run.quote(text)))),
    }
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>) -> Result<Self> {
        let (mut settings, mut both, mut levels) =
            (Settings { read_size: 512, write_size: 512, ..Settings::default() }, None, Words::default());
        for operand in run.operands()? {
            let unknown = || Error::usage(format!("unrecognized operand {}", run.quote(operand)));
            let equals = memchr::memchr(b'=', operand).ok_or_else(unknown)?;
            let value = &operand[equals + 1..];
            let size = || amount(run, value, 1).map(|amount| amount.number as usize);
            match &operand[..equals] {
                b"if" => settings.source = Some(value),
                b"of" => settings.target = Some(value),
                b"bs" => both = Some(size()?),
                b"ibs" => settings.read_size = size()?,
                b"obs" => settings.write_size = size()?,
                b"cbs" => settings.record_size = size()?,
                b"count" => settings.count = Some(amount(run, value, 0)?),
                b"skip" | b"iseek" => settings.skip = amount(run, value, 0)?,
                b"seek" | b"oseek" => settings.seek = amount(run, value, 0)?,
                b"conv" => settings.conversions.add(run, value, CONVERSIONS, "conversion")?,
                b"iflag" => settings.input_flags.add(run, value, FLAGS, "input flag")?,
                b"oflag" => settings.output_flags.add(run, value, FLAGS, "output flag")?,
                b"status" => levels.add(run, value, "none noxfer progress", "status level")?,
                _ => return Err(unknown()),
            }
        }
        let has = |word| settings.conversions.has(word);
        if let Some(size) = both {
            (settings.read_size, settings.write_size) = (size, size);
            settings.is_direct = !["block", "unblock", "lcase", "ucase", "swab"].into_iter().any(has);
        }
        for (one, other) in [("block", "unblock"), ("lcase", "ucase"), ("excl", "nocreat")] {
            if has(one) && has(other) && (one != "block" || settings.record_size > 0) {
                return Err(Error::message(format!("cannot combine {one} and {other}")));
            }
        }
        if settings.output_flags.has("fullblock") {
            return Err(Error::usage(format!("invalid output flag: {}", run.quote(b"fullblock"))));
        }
        settings.count.iter_mut().for_each(|count| count.in_bytes |= settings.input_flags.has("count_bytes"));
        settings.skip.in_bytes |= settings.input_flags.has("skip_bytes");
        settings.seek.in_bytes |= settings.output_flags.has("seek_bytes");
        settings.status = levels.0.pop().unwrap_or_default();
        Ok(settings)
    }
}
