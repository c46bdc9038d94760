//! What each compressor says, and the status that it gives.

use super::settings::{Action, Settings};
use super::{Format, Sizes};
use crate::archives::decode::Fault;
use crate::frame::*;

/// Why a file is not converted, or what was odd about it.
#[derive(Clone, Copy)]
pub enum Problem<'a> {
    Open(Errno),
    Directory,
    Symlink,
    NotRegular,
    /// The number of other links.
    Links(u64),
    HasSuffix(&'a [u8]),
    UnknownSuffix,
    /// This and the next are about the output.
    Exists,
    Create(Errno),
    Garbage,
    Stream(Fault),
}

/// In `text`, `{p}` stands for the program, `{f}` for the file, `{o}` for the output and `{s}` for a suffix.
pub struct Complaint {
    pub text: String,
    pub status: u8,
    /// Whether `-q` hides it.
    pub is_warning: bool,
    /// Whether the command gives up on the files that remain.
    pub is_fatal: bool,
}

fn error(status: u8, text: impl Into<String>) -> Complaint {
    Complaint { text: text.into(), status, is_warning: false, is_fatal: false }
}

fn warning(status: u8, text: impl Into<String>) -> Complaint {
    Complaint { is_warning: true, ..error(status, text) }
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn gzip(problem: Problem, is_test: bool) -> Complaint {
    let fatal = |text: &str| Complaint { is_fatal: !is_test, ..error(1, text) };
    let invalid = |what| format!("\n{{p}}: {{f}}: invalid compressed data--{what}");
    match problem {
        Problem::Open(errno) | Problem::Create(errno) => error(1, format!("{{p}}: {{f}}: {errno}")),
        Problem::Symlink => gzip(Problem::Open(Errno::ELOOP), is_test),
        Problem::Directory => warning(2, "{p}: {f} is a directory -- ignored"),
        Problem::NotRegular => warning(2, "{p}: {f} is not a directory or a regular file - ignored"),
        Problem::Links(count) => {
            warning(2, format!("{{p}}: {{f}} has {count} other link{} -- file ignored", plural(count)))
        }
        Problem::HasSuffix(_) => warning(0, "{p}: {f} already has {s} suffix -- unchanged"),
        Problem::UnknownSuffix => warning(2, "{p}: {f}: unknown suffix -- ignored"),
        Problem::Exists => error(2, "{p}: {f} already exists;\tnot overwritten"),
        Problem::Garbage => warning(2, "\n{p}: {f}: decompression OK, trailing garbage ignored"),
        Problem::Stream(Fault::System(errno)) => fatal(&format!("\n{{p}}: {{f}}: {errno}")),
        Problem::Stream(Fault::Empty | Fault::Truncated) => {
            Complaint { is_fatal: true, ..error(1, "\n{p}: {f}: unexpected end of file") }
        }
        Problem::Stream(Fault::Foreign) => error(1, "\n{p}: {f}: not in gzip format"),
        Problem::Stream(Fault::Method(method)) => {
            error(1, format!("{{p}}: {{f}}: unknown method {method} -- not supported"))
        }
        Problem::Stream(Fault::Trailer { crc, length }) => {
            let lines = [crc.then(|| invalid("crc error")), length.then(|| invalid("length error"))];
            fatal(&lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
        }
        Problem::Stream(_) => fatal(&invalid("format violated")),
    }
}

pub const BZIP2_RECOVERY: &str = "\nYou can use the `bzip2recover' program to attempt to recover\n\
    data from undamaged sections of corrupted files.\n";

fn bzip2(problem: Problem, settings: &Settings, is_standard: bool) -> Complaint {
    let is_test = settings.action == Action::Test;
    let fatal = |start: String| {
        let mut text = start;
        if settings.verbosity >= 0 {
            text += "\n\tInput file = {f}, output file = {o}\n\n\
                It is possible that the compressed file(s) have become corrupted.\n\
                You can use the -tvv option to test integrity of such files.\n";
            text += BZIP2_RECOVERY;
            if settings.writes_files() && !is_standard {
                text += "\n{p}: Deleting output file {o}, if it exists.";
            }
        }
        Complaint { is_fatal: true, ..error(2, text) }
    };
    match problem {
        Problem::Open(errno) => error(1, format!("{{p}}: Can't open input file {{f}}: {errno}.")),
        Problem::Create(errno) => error(1, format!("{{p}}: Can't create output file {{f}}: {errno}.")),
        Problem::Directory => error(1, "{p}: Input file {f} is a directory."),
        Problem::Symlink | Problem::NotRegular => warning(1, "{p}: Input file {f} is not a normal file."),
        Problem::Links(count) => error(1, format!("{{p}}: Input file {{f}} has {count} other link{}.", plural(count))),
        Problem::HasSuffix(_) => warning(1, "{p}: Input file {f} already has {s} suffix."),
        Problem::UnknownSuffix => warning(0, "{p}: Can't guess original name for {f} -- using {f}.out"),
        Problem::Exists => error(1, "{p}: Output file {f} already exists."),
        Problem::Garbage if is_test => warning(0, "{p}: {f}: trailing garbage after EOF ignored"),
        Problem::Garbage => warning(0, "\n{p}: {f}: trailing garbage after EOF ignored"),
        Problem::Stream(Fault::System(errno)) => Complaint {
            is_fatal: true,
            ..error(1, format!("\n{{p}}: I/O or other error, bailing out.  Possible reason follows.\n{{p}}: {errno}"))
        },
        Problem::Stream(Fault::Foreign) if is_test => {
            error(2, "{p}: {f}: bad magic number (file not created by bzip2)")
        }
        Problem::Stream(Fault::Foreign) => error(2, "{p}: {f} is not a bzip2 file."),
        Problem::Stream(Fault::Empty | Fault::Truncated) if is_test => error(2, "{p}: {f}: file ends unexpectedly"),
        Problem::Stream(Fault::Empty | Fault::Truncated) => {
            // The real program prints whatever an earlier call left in `errno`.
            let stale = if is_standard || settings.to_stdout { Errno::ENOTTY } else { Errno::ENOENT };
            let start =
                "\n{p}: Compressed file ends unexpectedly;\n\tperhaps it is corrupted?  *Possible* reason follows.";
            Complaint { is_warning: true, ..fatal(format!("{start}\n{{p}}: {stale}")) }
        }
        Problem::Stream(_) if is_test => error(2, "{p}: {f}: data integrity (CRC) error in data"),
        Problem::Stream(_) => fatal("\n{p}: Data integrity error when decompressing.".to_owned()),
    }
}

fn xz(problem: Problem) -> Complaint {
    let (status, text) = match problem {
        Problem::Open(errno) | Problem::Create(errno) | Problem::Stream(Fault::System(errno)) => (1, errno.message()),
        Problem::Directory => (2, "Is a directory, skipping"),
        Problem::Symlink => (2, "Is a symbolic link, skipping"),
        Problem::NotRegular => (2, "Not a regular file, skipping"),
        Problem::Links(_) => (2, "Input file has more than one hard link, skipping"),
        Problem::HasSuffix(_) => (2, "File already has `{s}' suffix, skipping"),
        Problem::UnknownSuffix => (2, "Filename has an unknown suffix, skipping"),
        Problem::Exists => (1, "File exists"),
        Problem::Stream(Fault::Empty | Fault::Foreign) => (1, "File format not recognized"),
        Problem::Stream(Fault::Truncated) => (1, "Unexpected end of input"),
        Problem::Garbage | Problem::Stream(_) => (1, "Compressed data is corrupt"),
    };
    Complaint { is_warning: status == 2, ..error(status, format!("{{p}}: {{f}}: {text}")) }
}

fn zstd(problem: Problem, settings: &Settings) -> Complaint {
    let text = match problem {
        Problem::Open(errno @ Errno::EACCES) | Problem::Create(errno) | Problem::Stream(Fault::System(errno)) => {
            &format!("zstd: {{f}}: {errno} ")
        }
        Problem::Open(errno) => &format!("zstd: can't stat {{f}} : {errno} -- ignored "),
        Problem::Directory => "zstd: {f} is a directory -- ignored ",
        Problem::Symlink => return warning(1, "Warning : {f} is a symbolic link, ignoring "),
        Problem::NotRegular | Problem::Links(_) | Problem::HasSuffix(_) => {
            "zstd: {f} is not a regular file -- ignored "
        }
        Problem::UnknownSuffix => {
            "zstd: {f}: unknown suffix (.zst/.tzst/.gz/.tgz/.lzma/.xz/.txz/.lz4/.tlz4 expected). \
             Can't derive the output file name. Specify it with -o dstFileName. Ignoring."
        }
        Problem::Exists if settings.verbosity < 0 => "zstd: {f} already exists; not overwritten  ",
        Problem::Exists => "Not overwritten  \n ",
        Problem::Stream(Fault::Empty) => "zstd: {f}: unexpected end of file ",
        Problem::Garbage | Problem::Stream(Fault::Foreign) => "zstd: {f}: unsupported format ",
        Problem::Stream(Fault::Truncated) => "{f} : Read error (39) : premature end ",
        Problem::Stream(Fault::Zstd(code)) => {
            &format!("{{f}} : Decoding error (36) : {} ", zstd::zstd_safe::get_error_name(code))
        }
        Problem::Stream(_) => "{f} : Decoding error (36) : Data corruption detected ",
    };
    error(1, text)
}

/// Gives a mistake in the arguments the tool's own pointer to its help.
pub fn usage(run: &mut Run, format: Format, error: Error) -> Error {
    let (Error::Usage(message), name) = (&error, run.declaration.name) else { return error };
    let message = String::from_utf8_lossy(message);
    run.write_error(match format {
        Format::Gzip => format!("gzip: {message}\nTry `gzip --help' for more information.\n"),
        Format::Xz | Format::Lzma => format!("{name}: {message}\n{name}: Try `{name} --help' for more information.\n"),
        // These two print all of their help instead.
        Format::Bzip2 | Format::Zstd => return error,
    });
    Error::Exit(1)
}

/// A size as zstd shows it.
fn scaled(size: u64) -> String {
    let power = (size.max(1).ilog2() / 10).min(4);
    let value = size as f64 / (1u64 << (10 * power)) as f64;
    let digits = [100.0, 10.0, 1.0].iter().position(|&floor| value >= floor).filter(|_| power > 0).unwrap_or(0);
    format!("{value:6.digits$}{}", [" B", " KiB", " MiB", " GiB", " TiB"][power as usize])
}

impl Sizes {
    /// What gzip says was saved.
    pub fn saving(&self) -> String {
        let saved = self.plain as f64 - self.packed.saturating_sub(self.framing) as f64;
        format!("{:5.1}%", if self.plain == 0 { 0.0 } else { 100.0 * saved / self.plain as f64 })
    }
}

impl Settings {
    pub fn standard_names(&self) -> (&'static [u8], &'static [u8]) {
        match self.tool {
            Format::Gzip => (b"stdin", b"stdout"),
            Format::Zstd => (b"/*stdin*\\", b"/*stdout*\\"),
            _ => (b"(stdin)", b"(stdout)"),
        }
    }

    pub fn complaint(&self, problem: Problem, is_standard: bool) -> Complaint {
        match self.tool {
            Format::Gzip => gzip(problem, self.action == Action::Test),
            Format::Bzip2 => bzip2(problem, self, is_standard),
            Format::Xz | Format::Lzma => xz(problem),
            Format::Zstd => zstd(problem, self),
        }
    }

    /// The report on a file that was converted, in the form of [`Complaint::text`]. `width` is that of its name.
    pub fn report(&self, sizes: &Sizes, width: usize, is_standard: bool, to_file: bool) -> Option<String> {
        let (plain, packed, action) = (sizes.plain, sizes.packed, self.action);
        let ratio = packed as f64 / plain as f64;
        let padding = |column: usize| " ".repeat(column.saturating_sub(width));
        Some(match self.tool {
            Format::Zstd if self.verbosity < 0 || self.verbosity == 0 && !to_file && action != Action::Test => {
                return None;
            }
            Format::Zstd if action != Action::Compress => format!("{{f}}{}: {plain} bytes ", padding(20)),
            Format::Zstd if plain == 0 => {
                format!("{{f}}{} :  ({} => {}, {{o}}) ", padding(20), scaled(0), scaled(packed))
            }
            Format::Zstd => {
                let (from, to) = (scaled(plain), scaled(packed));
                format!("{{f}}{} :{:6.2}%   ({from} => {to}, {{o}}) ", padding(20), ratio * 100.0)
            }
            _ if self.verbosity <= 0 => return None,
            Format::Gzip => match (action, is_standard) {
                (Action::Test, true) => " OK".to_owned(),
                (Action::Test, false) => "{f}:\t OK".to_owned(),
                (Action::Compress, true) => sizes.saving(),
                (_, true) => return None,
                _ => format!(
                    "{{f}}:\t{} -- {} {{o}}",
                    sizes.saving(),
                    if self.keep { "created" } else { "replaced with" }
                ),
            },
            Format::Bzip2 => {
                let result = match action {
                    Action::Test => "ok".to_owned(),
                    Action::Compress if plain == 0 => " no data compressed.".to_owned(),
                    Action::Compress => {
                        let (factor, bits, saved) = (1.0 / ratio, 8.0 * ratio, 100.0 * (1.0 - ratio));
                        format!("{factor:6.3}:1, {bits:6.3} bits/byte, {saved:5.2}% saved, {plain} in, {packed} out.")
                    }
                    _ => "done".to_owned(),
                };
                format!("  {{f}}: {}{result}", padding(7))
            }
            Format::Xz | Format::Lzma => {
                let size = |size: u64| match size {
                    ..10_000 => format!("{size} B"),
                    10_000..10_240_000 => format!("{:.1} KiB", size as f64 / 1024.0),
                    _ => format!("{:.1} MiB", size as f64 / 1_048_576.0),
                };
                let ratio = if ratio > 9.999 { "> 9.999".to_owned() } else { format!("= {ratio:.3}") };
                format!("{{f}}: {} / {} {ratio}", size(packed), size(plain))
            }
        })
    }
}
