//! The options of `ls`.

use super::super::sizes::{Unit, time_format};
use super::super::walk::Follow;
use super::colours::Colours;
use crate::bytes::c_size;
use crate::frame::*;
use tellin_kernel::{Metadata, STDOUT, Timestamp};
use tellin_text::options::{Entry, SizeError};
use tellin_text::pattern::{self, Pattern};
use tellin_text::quote::Style;

pub const OPTIONS: &[Entry] = &[
    option("-a, --all", "list the names that start with a dot too"),
    option("-A, --almost-all", "the same, but for . and .."),
    option("--author", "with -l, print the owner once more"),
    option("-b, --escape", "spell odd characters with backslashes"),
    option("--block-size=SIZE", "count sizes in units of SIZE"),
    option("-B, --ignore-backups", "leave out names that end in ~"),
    option("-c", "use the time of the last change of status"),
    option("-C", "list down columns"),
    option("--color[=WHEN]", "colour the names: always, auto or never"),
    option("-d, --directory", "list directories themselves, not what is in them"),
    option("-f", "the same as -aU"),
    option("-F, --classify[=WHEN]", "mark each name with one of */=@|"),
    option("--file-type", "the same, but for *"),
    option("--format=FORMAT", "long, commas, across, vertical or single-column"),
    option("--full-time", "the same as -l --time-style=full-iso"),
    option("-g", "the same as -l, without the owner"),
    option("--group-directories-first", "put directories before files"),
    option("-G, --no-group", "with -l, leave out the group"),
    option("-h, --human-readable", "print sizes like 1.5K, in powers of 1024"),
    option("--si", "the same, in powers of 1000"),
    option("-H, --dereference-command-line", "follow the links that are operands"),
    option("--dereference-command-line-symlink-to-dir", "follow those that lead to directories"),
    option("--hide=PATTERN", "leave out the names that match, unless -a or -A is given"),
    option("--indicator-style=STYLE", "none, slash, file-type or classify"),
    option("-i, --inode", "print inode numbers"),
    option("-I, --ignore=PATTERN", "leave out the names that match"),
    option("--json", "print records: name, type, size, mode and modified"),
    option("-k, --kibibytes", "count blocks of 1024 bytes, whatever the environment says"),
    option("-l", "print mode, links, owner, group, size and time"),
    option("-L, --dereference", "describe what each link leads to"),
    option("-m", "fill lines, with commas between the names"),
    option("-n, --numeric-uid-gid", "the same as -l, with numbers for owner and group"),
    option("-N, --literal", "quote no names"),
    option("-o", "the same as -l, without the group"),
    option("-p", "mark directories with /"),
    option("-q, --hide-control-chars", "print ? for what cannot be printed"),
    option("--show-control-chars", "print it as it is"),
    option("-Q, --quote-name", "put names in double quotes"),
    option(
        "--quoting-style=STYLE",
        "literal, shell, shell-always, shell-escape, shell-escape-always, c, escape or locale",
    ),
    option("-r, --reverse", "reverse the order"),
    option("-R, --recursive", "list the directories below too"),
    option("-s, --size", "print the space that each file takes"),
    option("-S", "sort by size, the largest first"),
    option("--sort=KEY", "none, time, size, extension, version or width"),
    option("--time=WHICH", "use atime, ctime or birth, not the time of modification"),
    option("--time-style=STYLE", "full-iso, long-iso, iso, locale or +FORMAT"),
    option("-t", "sort by time, the newest first"),
    option("-T, --tabsize=COLUMNS", "take tab stops to be so far apart"),
    option("-u", "use the time of access"),
    option("-U", "do not sort"),
    option("-v", "sort numbers in names by their value"),
    option("-w, --width=COLUMNS", "fit lines to this width, or with 0 to none"),
    option("-x", "list across columns"),
    option("-X", "sort by extension"),
    option("--zero", "end each line with NUL"),
    option("-1", "list one name a line"),
    missing("-D, --dired"),
    missing("--hyperlink[=WHEN]"),
    missing("-Z, --context"),
];

const TEXT_OPTIONS: &str = "--author --escape --block-size -C --classify --file-type --format --full-time -g \
    --no-group --human-readable --si --indicator-style --inode --kibibytes -m --numeric-uid-gid -o -p \
    --hide-control-chars --quote-name --quoting-style --size --time-style --tabsize --width -x --zero";

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Long,
    Commas,
    Across,
    Down,
    Lines,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    None,
    Name,
    Time,
    Size,
    Extension,
    Version,
    Width,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Marks {
    None,
    Slash,
    Kind,
    All,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Modified,
    Accessed,
    Changed,
    Created,
}

impl Clock {
    pub fn read(self, metadata: &Metadata) -> Timestamp {
        [metadata.modified, metadata.accessed, metadata.changed, metadata.created][self as usize]
    }
}

pub struct Settings<'a> {
    pub layout: Layout,
    pub order: Order,
    pub reverse: bool,
    pub directories_first: bool,
    pub hidden: bool,
    pub dots: bool,
    pub ignored: Vec<Pattern>,
    pub enters: bool,
    pub recursive: bool,
    pub follow: Follow,
    pub follows_to_directories: bool,
    pub marks: Marks,
    pub colours: Option<Colours>,
    pub quoting: Style,
    pub hides_controls: bool,
    pub inode: bool,
    pub blocks: bool,
    pub owner: bool,
    pub group: bool,
    pub author: bool,
    pub numeric: bool,
    pub block_unit: Unit,
    pub size_unit: Unit,
    pub clock: Clock,
    /// For old times, and for recent ones.
    pub time_formats: [&'a [u8]; 2],
    /// 0 for no limit.
    pub width: usize,
    pub tab: usize,
    pub terminator: u8,
    pub json: bool,
}

/// What matters only until all options have been read.
#[derive(Default)]
struct Pending<'a> {
    order: Option<Order>,
    unit: Option<Unit>,
    kibibytes: bool,
    coloured: bool,
    hidden: Vec<Pattern>,
    time_style: Option<&'a [u8]>,
}

#[rustfmt::skip]
const STYLES: [(&str, Style); 8] = [
    ("literal", Style::Literal), ("shell", Style::Shell), ("shell-always", Style::ShellAlways),
    ("shell-escape", Style::ShellEscape), ("shell-escape-always", Style::ShellEscapeAlways), ("c", Style::C),
    ("escape", Style::Escape), ("locale", Style::Locale),
];

/// Written as in C. One that is too large is no limit.
fn number(text: &[u8]) -> Option<usize> {
    match c_size(text, "") {
        Ok(count) => Some(isize::try_from(count).map_or(0, isize::unsigned_abs)),
        Err(error) => (error == SizeError::Overflow).then_some(0),
    }
}

fn is_now(run: &mut Run, option: Found) -> Result<bool> {
    let (yes, no) = (Some(true), Some(false));
    #[rustfmt::skip]
    let words = [
        ("always", yes), ("yes", yes), ("force", yes), ("never", no), ("no", no), ("none", no), ("auto", None),
        ("tty", None), ("if-tty", None),
    ];
    Ok(!option.has_value || run.choose_mildly(option, &words)?.unwrap_or_else(|| run.process.is_terminal(STDOUT)))
}

impl<'a> Settings<'a> {
    pub fn parse<'r: 'a>(
        run: &mut Run<'r>,
        environment: &'a tellin_kernel::Environment,
    ) -> Result<(Self, Operands<'r>)> {
        let is_terminal = run.process.is_terminal(STDOUT);
        let named_style =
            environment.get(b"QUOTING_STYLE").and_then(|name| STYLES.iter().find(|style| style.0.as_bytes() == name));
        let mut settings = Settings {
            layout: if is_terminal { Layout::Down } else { Layout::Lines },
            order: Order::Name,
            reverse: false,
            directories_first: false,
            hidden: false,
            dots: false,
            ignored: Vec::new(),
            enters: true,
            recursive: false,
            follow: Follow::Never,
            follows_to_directories: false,
            marks: Marks::None,
            colours: None,
            quoting: named_style.map_or(if is_terminal { Style::ShellEscape } else { Style::Literal }, |style| style.1),
            hides_controls: is_terminal,
            inode: false,
            blocks: false,
            owner: true,
            group: true,
            author: false,
            numeric: false,
            block_unit: Unit::KIBIBYTE,
            size_unit: Unit::BYTE,
            clock: Clock::Modified,
            time_formats: [b"%b %e  %Y", b"%b %e %H:%M"],
            width: environment.get(b"COLUMNS").and_then(number).unwrap_or(80),
            tab: environment.get(b"TABSIZE").and_then(number).unwrap_or(8),
            terminator: b'\n',
            json: false,
        };
        let mut pending = Pending::default();
        let operands = run.options(|run, option| {
            if option.key == "--json" {
                settings.json = true;
                Ok(())
            } else {
                settings.read_option(run, option, &mut pending)
            }
        })?;
        if settings.json {
            run.refuse_with_json(TEXT_OPTIONS)?;
        }
        let is_long = settings.layout == Layout::Long;
        let implied = if settings.clock != Clock::Modified && !is_long { Order::Time } else { Order::Name };
        settings.order = pending.order.unwrap_or(implied);
        settings.follows_to_directories |= settings.enters && settings.marks != Marks::All && !is_long;
        settings.ignored.extend(pending.hidden.into_iter().filter(|_| !settings.hidden));
        settings.size_unit = pending.unit.unwrap_or_else(|| Unit::of_lengths(run, "LS_BLOCK_SIZE"));
        let unit = pending.unit.or(pending.kibibytes.then_some(Unit::KIBIBYTE));
        settings.block_unit = unit.unwrap_or_else(|| Unit::standard(run, "LS_BLOCK_SIZE"));
        if pending.coloured {
            settings.colours = Colours::new(environment)?;
            settings.tab = if settings.colours.is_some() { 0 } else { settings.tab };
        }
        let style = pending.time_style.or(environment.get(b"TIME_STYLE")).filter(|_| is_long);
        match style.map(|style| style.strip_prefix(b"posix-").unwrap_or(style)) {
            None | Some(b"locale") => {}
            Some(b"iso") => settings.time_formats = [b"%Y-%m-%d ", b"%m-%d %H:%M"],
            Some(style) => {
                let format = time_format(run, style).map_err(|_| {
                    let named =
                        ["full-iso", "long-iso", "iso", "locale"].map(|name| format!("\n  - [posix-]{name}")).concat();
                    Error::usage(format!(
                        "invalid argument {} for {}\nValid arguments are:{named}\n  \
                         - +FORMAT (e.g., +%H:%M) for a 'date'-style format",
                        run.quote(style),
                        run.quote(b"time style")
                    ))
                })?;
                let split = memchr::memchr(b'\n', format).map(|end| [&format[..end], &format[end + 1..]]);
                settings.time_formats = split.unwrap_or([format; 2]);
            }
        }
        Ok((settings, operands))
    }

    fn read_option(&mut self, run: &mut Run, option: Found<'a>, pending: &mut Pending<'a>) -> Result {
        let glob = |run: &Run, text| {
            Pattern::new(text, pattern::Options { extglob: false, ignore_case: false, utf8: run.utf8 })
        };
        let count = |run: &Run, what: &str| {
            number(option.value).ok_or_else(|| Error::message(format!("invalid {what}: {}", run.quote(option.value))))
        };
        match option.key {
            "--all" | "--almost-all" => (self.hidden, self.dots) = (true, option.key == "--all"),
            "--author" => self.author = true,
            "--escape" => self.quoting = Style::Escape,
            "--block-size" => pending.unit = Some(Unit::from_option(run, option)?),
            "--ignore-backups" => self.ignored.extend([glob(run, b"*~")?, glob(run, b".*~")?]),
            "-c" => self.clock = Clock::Changed,
            "-u" => self.clock = Clock::Accessed,
            "-C" => self.layout = Layout::Down,
            "--color" => pending.coloured = is_now(run, option)?,
            "--directory" => self.enters = false,
            "-f" => {
                (self.hidden, self.dots, self.blocks) = (true, true, false);
                (pending.order, pending.coloured) = (Some(Order::None), false);
                self.layout = if self.layout == Layout::Long { Layout::Lines } else { self.layout };
            }
            "--classify" => self.marks = if is_now(run, option)? { Marks::All } else { self.marks },
            "--file-type" => self.marks = Marks::Kind,
            "-p" => self.marks = Marks::Slash,
            "--format" => {
                use Layout::*;
                #[rustfmt::skip]
                let words = [
                    ("verbose", Long), ("long", Long), ("commas", Commas), ("horizontal", Across), ("across", Across),
                    ("vertical", Down), ("single-column", Lines),
                ];
                self.layout = run.choose_mildly(option, &words)?;
            }
            "--full-time" => (self.layout, pending.time_style) = (Layout::Long, Some(&b"full-iso"[..])),
            "-g" => (self.layout, self.owner) = (Layout::Long, false),
            "-o" => (self.layout, self.group) = (Layout::Long, false),
            "--numeric-uid-gid" => (self.layout, self.numeric) = (Layout::Long, true),
            "-l" => self.layout = Layout::Long,
            "--group-directories-first" => self.directories_first = true,
            "--no-group" => self.group = false,
            "--human-readable" => pending.unit = Some(Unit::Human(1024)),
            "--si" => pending.unit = Some(Unit::Human(1000)),
            "--dereference" => self.follow = Follow::Always,
            "--dereference-command-line" => self.follow = Follow::Operands,
            "--dereference-command-line-symlink-to-dir" => {
                (self.follow, self.follows_to_directories) = (Follow::Never, true)
            }
            "--hide" => pending.hidden.push(glob(run, option.value)?),
            "--ignore" => self.ignored.push(glob(run, option.value)?),
            "--indicator-style" => {
                let words = [
                    ("none", Marks::None),
                    ("slash", Marks::Slash),
                    ("file-type", Marks::Kind),
                    ("classify", Marks::All),
                ];
                self.marks = run.choose_mildly(option, &words)?;
            }
            "--inode" => self.inode = true,
            "--kibibytes" => pending.kibibytes = true,
            "-m" => self.layout = Layout::Commas,
            "--literal" => self.quoting = Style::Literal,
            "--hide-control-chars" => self.hides_controls = true,
            "--show-control-chars" => self.hides_controls = false,
            "--quote-name" => self.quoting = Style::C,
            "--quoting-style" if matches!(option.value, b"c-maybe" | b"clocale") => {
                return Err(Error::unsupported([b"--quoting-style=", option.value].concat()));
            }
            "--quoting-style" => self.quoting = run.choose_mildly(option, &STYLES)?,
            "--reverse" => self.reverse = true,
            "--recursive" => self.recursive = true,
            "--size" => self.blocks = true,
            "-S" => pending.order = Some(Order::Size),
            "-t" => pending.order = Some(Order::Time),
            "-U" => pending.order = Some(Order::None),
            "-v" => pending.order = Some(Order::Version),
            "-X" => pending.order = Some(Order::Extension),
            "--sort" => {
                #[rustfmt::skip]
                let words = [
                    ("none", Order::None), ("time", Order::Time), ("size", Order::Size), ("extension", Order::Extension),
                    ("version", Order::Version), ("width", Order::Width),
                ];
                pending.order = Some(run.choose_mildly(option, &words)?);
            }
            "--time" => {
                use Clock::*;
                #[rustfmt::skip]
                let words = [
                    ("atime", Accessed), ("access", Accessed), ("use", Accessed), ("ctime", Changed), ("status", Changed),
                    ("birth", Created), ("creation", Created),
                ];
                self.clock = run.choose_mildly(option, &words)?;
            }
            "--time-style" => pending.time_style = Some(option.value),
            "--tabsize" => self.tab = count(run, "tab size")?,
            "--width" => self.width = count(run, "line width")?,
            "-x" => self.layout = Layout::Across,
            "--zero" | "-1" => {
                self.layout = if self.layout == Layout::Long { Layout::Long } else { Layout::Lines };
                if option.key == "--zero" {
                    (self.terminator, self.quoting, self.hides_controls, pending.coloured) =
                        (0, Style::Literal, false, false);
                }
            }
            _ => return Err(option.into()),
        }
        Ok(())
    }
}
