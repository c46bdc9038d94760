//! The options of the compressors, and the names of their files.

use crate::archives::decode::Decoding;
use crate::archives::format::Format;
use crate::archives::words_of;
use crate::files::names;
use crate::frame::*;
use lzma_rust2::CheckType;
use tellin_text::options::Parser;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Compress,
    Decompress,
    /// As the command starts: decompress to standard output.
    Print,
    Test,
    List,
}

pub struct Settings {
    /// Whose manners the command has: never `Lzma`, which has xz's.
    pub tool: Format,
    /// What it writes.
    pub format: Format,
    pub action: Action,
    pub decoding: Decoding,
    pub to_stdout: bool,
    pub force: bool,
    pub keep: bool,
    pub recursive: bool,
    /// 0 is the default, and `-q` goes below it.
    pub verbosity: i32,
    pub level: i32,
    pub extreme: bool,
    pub check: CheckType,
    /// gzip's `-N` or `-n`.
    pub names: Option<bool>,
    pub suffix: Option<Vec<u8>>,
    pub output: Option<Vec<u8>>,
}

fn number(text: &[u8]) -> Option<i32> {
    saturating_count(text).map(|count| count.min(i32::MAX as usize) as i32)
}

impl Settings {
    pub fn parse<'a>(run: &mut Run<'a>, format: Format, action: Action) -> Result<(Self, Operands<'a>)> {
        let (tool, level, accepted): (_, _, &[_]) = match format {
            Format::Gzip => (format, 6, &[Format::Gzip]),
            Format::Bzip2 => (format, 9, &[Format::Bzip2]),
            Format::Xz => (format, 6, &[Format::Xz, Format::Lzma]),
            Format::Lzma => (Format::Xz, 6, &[Format::Lzma]),
            Format::Zstd => (format, 3, &[Format::Zstd, Format::Gzip, Format::Xz, Format::Lzma]),
        };
        let mut this = Settings {
            tool,
            format,
            action: if action == Action::Print { Action::Decompress } else { action },
            decoding: Decoding { accepted, passes_through: false, window_log: 27 },
            to_stdout: action == Action::Print,
            force: action == Action::Print && tool == Format::Zstd,
            keep: tool == Format::Zstd,
            recursive: false,
            verbosity: 0,
            level,
            extreme: false,
            check: CheckType::Crc64,
            names: None,
            suffix: None,
            output: None,
        };
        this.take_defaults(run)?;
        let (mut highest, mut is_long) = (19, false);
        let operands = run.options(|_, option| {
            highest = if option.key == "--ultra" { 22 } else { highest };
            is_long |= option.key == "--long";
            this.take(option)
        })?;
        if this.level > highest {
            if this.verbosity >= 0 {
                run.write_error(format!("Warning : compression level higher than max, reduced to {highest} \n"));
            }
            this.level = highest;
        }
        if tool == Format::Zstd && this.format != tool {
            this.level = this.level.clamp(1, 9);
        }
        match this.action {
            Action::Compress if is_long => return Err(Error::unsupported("--long when compressing")),
            Action::List if this.verbosity > 0 => return Err(Error::unsupported("-l with -v")),
            _ if this.output.is_some() && (operands.len() > 1 || this.recursive) => {
                return Err(Error::unsupported("-o with several files"));
            }
            _ => {}
        }
        this.decoding.passes_through = this.force && this.to_stdout && this.action == Action::Decompress;
        Ok((this, operands))
    }

    /// Takes the options that the environment holds.
    fn take_defaults(&mut self, run: &mut Run) -> Result {
        let words = match self.tool {
            Format::Gzip => words_of(run, "GZIP"),
            Format::Bzip2 => [words_of(run, "BZIP2"), words_of(run, "BZIP")].concat(),
            Format::Xz | Format::Lzma => [words_of(run, "XZ_DEFAULTS"), words_of(run, "XZ_OPT")].concat(),
            Format::Zstd => words_of(run, "ZSTD_CLEVEL").iter().map(|level| [b"-", &level[..]].concat()).collect(),
        };
        if self.tool == Format::Gzip && !words.is_empty() {
            run.write_error("gzip: warning: GZIP environment variable is deprecated; use an alias or script\n");
        }
        let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
        let mut parser = Parser::new(run.declaration, &words);
        while let Some(option) = run.next_option(&mut parser)? {
            self.take(option)?;
        }
        if parser.operands().is_empty() { Ok(()) } else { Err(Error::unsupported("file names in the environment")) }
    }

    /// A format that the real tool reads and we do not, if `start` is in it.
    pub fn unsupported_format(&self, start: &[u8]) -> Option<&'static str> {
        match (self.tool, start) {
            (Format::Gzip, [b'P', b'K', 3, 4, ..]) => Some("reading a zip archive; use unzip -p"),
            (Format::Gzip, [0x1f, 0x9d | 0x1e | 0xa0, ..]) => Some("the formats of compress, pack and lzh"),
            (Format::Xz, [b'L', b'Z', b'I', b'P', ..]) => Some("the format lzip"),
            (Format::Zstd, [0x04, 0x22, 0x4d, 0x18, ..]) => Some("the format lz4"),
            _ => None,
        }
    }

    fn take(&mut self, option: Found) -> Result {
        let (value, is_zstd) = (option.value, self.tool == Format::Zstd);
        let invalid = |what: &str| Error::message([value, b": ", what.as_bytes()].concat());
        let count = || number(value).ok_or_else(|| invalid("Value is not a non-negative decimal integer"));
        match option.key {
            "--stdout" => (self.to_stdout, self.output) = (true, None),
            "--decompress" if matches!(self.action, Action::Test | Action::List) && self.tool == Format::Gzip => {}
            "--decompress" => self.action = Action::Decompress,
            "--compress" => self.action = Action::Compress,
            "--test" => self.action = Action::Test,
            "--list" => self.action = Action::List,
            "--force" => self.force = true,
            "--keep" => self.keep = true,
            "--rm" => self.keep = false,
            "--recursive" => self.recursive = true,
            "--quiet" => self.verbosity = self.verbosity.min(0) - 1,
            "--verbose" => self.verbosity = 1,
            "--name" | "--no-name" => self.names = Some(option.key == "--name"),
            "--suffix" if value.is_empty() || value.contains(&b'/') => {
                return Err(Error::message([b"invalid suffix '", value, b"'"].concat()));
            }
            "--suffix" => self.suffix = Some(value.to_vec()),
            "-o" => (self.to_stdout, self.output) = (false, Some(value.to_vec())),
            "-NUM" if is_zstd => self.level = Some(count()?).filter(|&level| level > 0).unwrap_or(3),
            "-NUM" if value.contains(&b'0') && self.tool != Format::Xz => {
                return Err(Error::usage("invalid option -- '0'"));
            }
            "-NUM" => self.level = value.last().map_or(self.level, |digit| i32::from(digit - b'0')),
            "--fast" if is_zstd => self.level = if option.has_value { -count()?.max(1) } else { -1 },
            "--fast" => self.level = i32::from(self.tool != Format::Xz),
            "--best" => self.level = 9,
            "--extreme" => self.extreme = true,
            "--long" if option.has_value => self.decoding.window_log = count()?.clamp(10, 31) as u32,
            "--threads" => _ = count()?,
            "--long" | "--ultra" | "--single-thread" | "--no-progress" => {}
            "--no-check" => self.check = CheckType::None,
            "--check" => {
                self.check = match value {
                    b"none" => CheckType::None,
                    b"crc32" => CheckType::Crc32,
                    b"crc64" => CheckType::Crc64,
                    b"sha256" => CheckType::Sha256,
                    _ if is_zstd => CheckType::Crc64,
                    _ => return Err(invalid("Unsupported integrity check type")),
                }
            }
            "--format" => {
                let accepted: &[Format] = match value {
                    b"auto" if !is_zstd => &[Format::Xz, Format::Lzma],
                    b"xz" => &[Format::Xz],
                    b"lzma" | b"alone" => &[Format::Lzma],
                    b"gzip" if is_zstd => &[Format::Gzip],
                    b"zstd" if is_zstd => &[Format::Zstd],
                    b"raw" | b"lzip" | b"lz4" => return Err(Error::unsupported([b"the format ", value].concat())),
                    _ => return Err(invalid("Unknown file format type")),
                };
                self.format = accepted[0];
                self.decoding.accepted = if is_zstd { self.decoding.accepted } else { accepted };
            }
            _ => return Err(option.into()),
        }
        Ok(())
    }

    pub fn writes_files(&self) -> bool {
        !self.to_stdout && matches!(self.action, Action::Compress | Action::Decompress)
    }

    pub fn usual_suffix(&self) -> &[u8] {
        self.suffix.as_deref().unwrap_or(self.format.suffixes()[0].0.as_bytes())
    }

    /// The suffix of a compressed file that `name` has, and the name of its content.
    pub fn split<'n>(&self, name: &'n [u8]) -> Option<(&'n [u8], Vec<u8>)> {
        let formats = if self.action == Action::Compress { &[self.format] } else { self.decoding.accepted };
        let known = formats.iter().flat_map(|format| format.suffixes()).map(|(old, new)| (old.as_bytes(), *new));
        self.suffix.as_deref().map(|suffix| (suffix, "")).into_iter().chain(known).find_map(|(old, new)| {
            let (stem, suffix) = name.split_at(name.len().checked_sub(old.len())?);
            let fits = suffix == old || self.tool == Format::Gzip && suffix.eq_ignore_ascii_case(old);
            (fits && names::base(name).len() > old.len()).then(|| (suffix, [stem, new.as_bytes()].concat()))
        })
    }
}
