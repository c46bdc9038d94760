//! A member's description, and the headers that hold it.

use crate::files::names;
use crate::frame::*;
use tar::{Header, PaxExtensions};
use tellin_kernel::memory::Buffer;

pub const BLOCK: usize = 512;
/// An archive's size is a multiple of this.
pub const RECORD: u64 = 20 * BLOCK as u64;
const NAME_SIZE: usize = 100;
const PREFIX_SIZE: usize = 155;

/// The type flags.
pub mod kind {
    pub const FILE: u8 = b'0';
    pub const LINK: u8 = b'1';
    pub const SYMLINK: u8 = b'2';
    pub const CHARACTER_DEVICE: u8 = b'3';
    pub const BLOCK_DEVICE: u8 = b'4';
    pub const DIRECTORY: u8 = b'5';
    pub const FIFO: u8 = b'6';
    pub const LONG_LINK: u8 = b'K';
    pub const LONG_NAME: u8 = b'L';
    pub const EXTENDED: u8 = b'x';
    pub const GLOBAL: u8 = b'g';
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Layout {
    #[default]
    Gnu,
    Ustar,
    Pax,
}

#[derive(Clone, Default)]
pub struct Owner {
    pub name: Vec<u8>,
    pub id: u64,
}

#[derive(Clone, Default)]
pub struct Member {
    pub kind: u8,
    pub name: Buffer,
    pub link: Buffer,
    pub mode: u32,
    pub user: Owner,
    pub group: Owner,
    pub size: u64,
    pub modified: i128,
    pub device: (u32, u32),
}

fn checksum(block: &[u8], value: fn(u8) -> i64) -> i64 {
    block[..148].iter().chain(b"        ").chain(&block[156..]).map(|&byte| value(byte)).sum()
}

fn put(field: &mut [u8], text: &[u8]) {
    tellin_kernel::io::copy_from(text, 0, field);
}

fn fits(value: i128, field_size: usize) -> bool {
    (0..1 << (3 * (field_size - 1))).contains(&value)
}

/// Octal, or GNU's base 256 for what is too large.
fn put_number(field: &mut [u8], value: i128) {
    let size = field.len();
    if fits(value, size) {
        field[..size - 1]
            .iter_mut()
            .rev()
            .enumerate()
            .for_each(|(place, digit)| *digit = b'0' + (value >> (3 * place) & 7) as u8);
    } else {
        field.copy_from_slice(&value.to_be_bytes()[16 - size..]);
        field[0] |= 0x80;
    }
}

/// Seconds, with a fraction only as long as it needs to be.
pub fn decimal_seconds(time: i128) -> String {
    let text = format!("{}{}.{:09}", if time < 0 { "-" } else { "" }, time.abs() / SECOND, time.abs() % SECOND);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn parse_seconds(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanoseconds = i128::from(format!("{fraction:0<9.9}").parse::<u32>().ok()?);
    Some(
        i128::from(whole.parse::<i64>().ok()?) * SECOND
            + if text.starts_with('-') { -nanoseconds } else { nanoseconds },
    )
}

/// Adds a record of a pax header, which starts with its own length.
fn record(records: &mut Buffer, key: &str, value: &[u8]) -> Result<(), Errno> {
    let rest = key.len() + value.len() + 3;
    let digits = |number: usize| number.ilog10() as usize + 1;
    records.extend(format!("{} {key}=", rest + digits(rest + digits(rest))).as_bytes())?;
    records.extend(value)?;
    records.push(b'\n')
}

impl Member {
    /// `None` if the block is not a header.
    pub fn parse(block: &[u8]) -> Result<Option<Member>, Errno> {
        let header = Header::from_byte_slice(block);
        let sums = [checksum(block, i64::from), checksum(block, |byte| i64::from(byte as i8))];
        let (Ok(sum), Ok(size)) = (header.cksum(), header.entry_size()) else { return Ok(None) };
        if !sums.contains(&sum.into()) || size > i64::MAX as u64 {
            return Ok(None);
        }
        let owner = |name: Option<&[u8]>, id: std::io::Result<u64>| Owner {
            name: name.unwrap_or_default().to_vec(),
            id: id.unwrap_or(0),
        };
        let kind = match header.as_old().linkflag[0] {
            0 | b'7' => kind::FILE,
            kind => kind,
        };
        let device = |number: std::io::Result<Option<u32>>| number.ok().flatten().unwrap_or(0);
        let is_device = matches!(kind, kind::CHARACTER_DEVICE | kind::BLOCK_DEVICE);
        Ok(Some(Member {
            kind,
            name: Buffer::from_slice(&header.path_bytes())?,
            link: Buffer::from_slice(&header.link_name_bytes().unwrap_or_default())?,
            mode: header.mode().unwrap_or(0) & 0o7777,
            user: owner(header.username_bytes(), header.uid()),
            group: owner(header.groupname_bytes(), header.gid()),
            size: if kind == kind::LINK { 0 } else { size },
            modified: i128::from(header.mtime().unwrap_or(0) as i64) * SECOND,
            device: if is_device { (device(header.device_major()), device(header.device_minor())) } else { (0, 0) },
        }))
    }

    /// Applies the records of a pax header, and tells whether they were well formed.
    pub fn extend(&mut self, records: &[u8]) -> Result<bool> {
        for record in PaxExtensions::new(records) {
            let Ok(record) = record else { return Ok(false) };
            let (value, text) = (record.value_bytes(), record.value().unwrap_or_default());
            let number = text.parse::<u64>().ok().filter(|&number| number <= i64::MAX as u64);
            match (record.key_bytes(), number) {
                (b"path", _) => self.name = Buffer::from_slice(up_to_nul(value))?,
                (b"linkpath", _) => self.link = Buffer::from_slice(up_to_nul(value))?,
                (b"uname", _) => self.user.name = value.to_vec(),
                (b"gname", _) => self.group.name = value.to_vec(),
                (b"size", Some(size)) => self.size = size,
                (b"uid", Some(id)) => self.user.id = id,
                (b"gid", Some(id)) => self.group.id = id,
                (b"size" | b"uid" | b"gid", None) => return Ok(false),
                (b"mtime", _) => match parse_seconds(text) {
                    Some(time) => self.modified = time,
                    None => return Ok(false),
                },
                (key, _) if key.starts_with(b"GNU.sparse") => return Err(Error::unsupported("sparse members")),
                _ => {}
            }
        }
        Ok(true)
    }

    /// Where ustar can divide a long name between its two fields.
    fn ustar_split(&self) -> Option<usize> {
        let slash = memchr::memrchr(b'/', &self.name[..(self.name.len() - 1).min(PREFIX_SIZE + 1)])?;
        (slash > 0 && self.name.len() - slash - 1 <= NAME_SIZE).then_some(slash)
    }

    /// Why ustar cannot hold it.
    pub fn ustar_problem(&self) -> Option<&'static str> {
        if self.name.len() > PREFIX_SIZE + NAME_SIZE + 1 {
            Some("file name is too long (max 256); not dumped")
        } else if self.name.len() > NAME_SIZE && self.ustar_split().is_none() {
            Some("file name is too long (cannot be split); not dumped")
        } else {
            (self.link.len() > NAME_SIZE).then_some("link name is too long; not dumped")
        }
    }

    fn write_header(&self, layout: Layout, output: &mut Buffer) -> Result<(), Errno> {
        let mut header = if layout == Layout::Gnu { Header::new_gnu() } else { Header::new_ustar() };
        let mut name = &self.name[..];
        if let Some(ustar) = header.as_ustar_mut() {
            if layout == Layout::Ustar
                && name.len() > NAME_SIZE
                && let Some(slash) = self.ustar_split()
            {
                put(&mut ustar.prefix, &name[..slash]);
                name = &name[slash + 1..];
            }
            if self.kind != kind::EXTENDED {
                put_number(&mut ustar.dev_major, 0);
                put_number(&mut ustar.dev_minor, 0);
            }
            put(&mut ustar.uname[..31], &self.user.name);
            put(&mut ustar.gname[..31], &self.group.name);
        } else if let Some(gnu) = header.as_gnu_mut() {
            put(&mut gnu.uname[..31], &self.user.name);
            put(&mut gnu.gname[..31], &self.group.name);
        }
        let fields = header.as_old_mut();
        put(&mut fields.name, name);
        put(&mut fields.linkname, &self.link);
        put_number(&mut fields.mode, self.mode.into());
        put_number(&mut fields.uid, self.user.id.into());
        put_number(&mut fields.gid, self.group.id.into());
        put_number(&mut fields.size, self.size.into());
        put_number(&mut fields.mtime, self.modified.div_euclid(SECOND));
        fields.linkflag = [self.kind];
        let sum = checksum(header.as_bytes(), i64::from);
        header.as_old_mut().cksum = *b"000000\0 ";
        put_number(&mut header.as_old_mut().cksum[..7], sum.into());
        output.extend(header.as_bytes())
    }

    /// Appends its header, after any that must come first. pax also stores `times`: of access, and of change.
    pub fn write(&self, layout: Layout, times: [i128; 2], output: &mut Buffer) -> Result<(), Errno> {
        let mut prelude = |member: Member, data: &[u8]| {
            Member { mode: 0o644, size: data.len() as u64, ..member }.write_header(layout, output)?;
            output.extend(data)?;
            output.resize(output.len().next_multiple_of(BLOCK), 0)
        };
        let mut records = Buffer::new();
        for (text, kind, key) in [(&self.link, kind::LONG_LINK, "linkpath"), (&self.name, kind::LONG_NAME, "path")] {
            if layout == Layout::Gnu && text.len() > NAME_SIZE {
                let root = Owner { name: if self.user.name.is_empty() { Vec::new() } else { b"root".to_vec() }, id: 0 };
                let name = Buffer::from_slice(b"././@LongLink")?;
                let member = Member { kind, name, user: root.clone(), group: root, ..Member::default() };
                prelude(member, &[text, &b"\0"[..]].concat())?;
            } else if layout == Layout::Pax && (text.len() > NAME_SIZE || !text.is_ascii()) {
                record(&mut records, key, text)?;
            }
        }
        if layout == Layout::Pax {
            for (key, value, size) in [("uid", self.user.id, 8), ("gid", self.group.id, 8), ("size", self.size, 12)] {
                if !fits(value.into(), size) {
                    record(&mut records, key, value.to_string().as_bytes())?;
                }
            }
            if self.modified % SECOND != 0 || !fits(self.modified / SECOND, 12) {
                record(&mut records, "mtime", decimal_seconds(self.modified).as_bytes())?;
            }
            record(&mut records, "atime", decimal_seconds(times[0]).as_bytes())?;
            record(&mut records, "ctime", decimal_seconds(times[1]).as_bytes())?;
            let name = [names::directory(&self.name), b"/PaxHeaders/", names::base(&self.name)].concat();
            let (name, modified) = (Buffer::from_vec(name), self.modified.max(0));
            prelude(Member { kind: kind::EXTENDED, name, modified, ..Member::default() }, &records)?;
        }
        self.write_header(layout, output)
    }
}

pub fn up_to_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
