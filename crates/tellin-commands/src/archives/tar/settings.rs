//! tar's options. Several of them apply only to the names that follow.

use super::member::{Layout, Owner};
use super::select::{self, Matching, Name, Rule};
use super::transform::{self, Transform};
use super::{fatal, usage};
use crate::archives::format::Format;
use crate::archives::words_of;
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::escape;
use tellin_text::mode::Mode;
use tellin_text::options::{self, Parser};

const ACTIONS: &str = "'-Acdtrux', '--delete' or";
/// The keywords that silence warnings which are never given here.
const UNSPOKEN_WARNINGS: [&str; 4] = ["no-file-changed", "no-file-removed", "no-timestamp", "no-unknown-keyword"];
/// The status for what getopt refuses.
const OPTION_STATUS: u8 = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Action {
    #[default]
    Unset,
    Create,
    Append,
    Update,
    List,
    Extract,
}

/// What to do about a file that is in a member's way.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Old {
    #[default]
    Replace,
    Refuse,
    Skip,
}

#[derive(Default)]
pub struct Settings {
    pub action: Action,
    /// `None` for a standard stream.
    pub archive: Option<Vec<u8>>,
    /// The command that compresses.
    pub filter: Option<Vec<u8>>,
    pub auto_compress: bool,
    pub verbosity: usize,
    pub names: List<Name>,
    /// Each `-C`, which starts from the one before.
    pub directories: List<Buffer>,
    pub exclusions: List<Rule>,
    /// The positional options that no name has followed, as the complaint about them puts it.
    pub idle_options: Vec<String>,
    pub strip: usize,
    pub transforms: List<Transform>,
    pub shows_transformed: bool,
    pub absolute: bool,
    pub to_stdout: bool,
    pub old: Old,
    pub touch: bool,
    pub same_permissions: bool,
    pub ignore_zeros: bool,
    pub dereference: bool,
    pub hard_dereference: bool,
    pub ignore_failed_read: bool,
    pub remove_files: bool,
    pub layout: Layout,
    pub time: Option<i128>,
    /// The phrase that gave the time.
    pub phrase: Option<Vec<u8>>,
    pub clamps_time: bool,
    pub owner: Option<Owner>,
    pub group: Option<Owner>,
    pub mode: Option<Mode>,
    pub numeric_owner: bool,
    pub full_time: bool,
    pub utc: bool,
    matching: Matching,
    null: bool,
    verbatim: bool,
    has_list: bool,
}

/// The words of `TAR_OPTIONS` and then the arguments, with `xzf a` spelled as `-x -z -f a`.
fn expand_old_style(run: &mut Run) -> Result<Vec<Vec<u8>>> {
    let (mut rest, mut expanded) = (run.arguments.iter(), words_of(run, "TAR_OPTIONS"));
    if let Some(letters) = run.arguments.first().filter(|first| !first.starts_with(b"-")) {
        rest.next();
        for &letter in letters.iter() {
            expanded.push(vec![b'-', letter]);
            if b"bCfFgHIKLNTVX".contains(&letter) {
                let missing = || format!("Old option '{}' requires an argument.", char::from(letter));
                expanded.push(rest.next().ok_or_else(|| usage(run, missing()))?.to_vec());
            }
        }
    }
    expanded.extend(rest.map(|argument| argument.to_vec()));
    Ok(expanded)
}

/// Decodes the escapes that a listing writes, so that its names can be given back.
fn unquote(mut text: &[u8]) -> Vec<u8> {
    let mut name = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        if byte == b'\\' && text.first().is_some_and(|letter| b"\\abfnrtv01234567".contains(letter)) {
            escape::decode_one(&mut text, escape::Flavour::Format, false, &mut name);
        } else {
            name.push(byte);
        }
    }
    name
}

fn read_list(run: &Run, name: &[u8]) -> Result<Buffer, Errno> {
    let mut text = Buffer::new();
    run.open(name)?.read_rest(&mut text)?;
    Ok(text)
}

fn owner(run: &mut Run, text: &[u8]) -> Result<Owner> {
    let number = |text: &[u8]| saturating_count(text).and_then(|id| u32::try_from(id).ok());
    let (name, id) = match memchr::memchr(b':', text) {
        Some(colon) => {
            let invalid = || [&text[colon + 1..], b": Invalid owner or group ID"].concat();
            (&text[..colon], Some(number(&text[colon + 1..]).ok_or_else(|| fatal(run, invalid()))?))
        }
        None => number(text.strip_prefix(b"+").unwrap_or(text)).map_or((text, None), |id| (b"", Some(id))),
    };
    let id = id.or(run.process.user_id(name)).unwrap_or(run.process.uid());
    let name = if name.is_empty() { run.process.user_name(id).unwrap_or_default().as_bytes() } else { name };
    Ok(Owner { name: name.to_vec(), id: id.into() })
}

impl Settings {
    pub fn parse(run: &mut Run) -> Result<Settings> {
        let mut this = Settings::default();
        let expanded = expand_old_style(run)?;
        let arguments: Vec<&[u8]> = expanded.iter().map(Vec::as_slice).collect();
        let (mut parser, mut found) = (Parser::new(run.declaration, &arguments), Vec::new());
        loop {
            match run.next_option(&mut parser) {
                Ok(Some(option)) => found.push(option),
                Ok(None) => break,
                Err(Error::Usage(message)) => {
                    usage(run, message);
                    return Err(Error::Exit(OPTION_STATUS));
                }
                Err(error) => return Err(error),
            }
        }
        let has = |key: &str| found.iter().any(|option| option.key == key);
        let mut policies = ["--skip-old-files", "--overwrite", "--keep-old-files"].into_iter().filter(|key| has(key));
        if let Some((one, other)) = policies.next().zip(policies.next()) {
            return Err(usage(run, format!("'{one}' cannot be used with '{other}'")));
        } else if has("--create")
            && found.iter().any(|option| option.key == "--no-same-owner" && option.letter.is_some())
        {
            return Err(Error::unsupported("-o with -c, where it means the format v7"));
        }
        let (operands, mut taken) = (parser.operands(), 0);
        for option in found {
            operands[taken..option.position].iter().try_for_each(|name| this.add_name(&unquote(name)))?;
            taken = option.position;
            this.take(run, option)?;
        }
        operands[taken..].iter().try_for_each(|name| this.add_name(&unquote(name)))?;
        let problem = match this.action {
            Action::Unset => &format!("You must specify one of the {ACTIONS} '--test-label' options"),
            Action::Create if this.names.is_empty() && !this.has_list => "Cowardly refusing to create an empty archive",
            Action::Append | Action::Update if this.archive.is_none() => "Options '-Aru' are incompatible with '-f -'",
            Action::Append | Action::Update if this.filter.is_some() => "Cannot update compressed archives",
            _ if this.clamps_time && this.time.is_none() => "--clamp-mtime needs a date specified using --mtime",
            _ => return Ok(this),
        };
        Err(usage(run, problem))
    }

    fn add_name(&mut self, text: &[u8]) -> Result {
        self.idle_options.clear();
        let (directories, exclusions) = (self.directories.len(), self.exclusions.len());
        Ok(self.names.push(Name {
            text: Buffer::from_slice(text)?,
            matching: self.matching,
            directories,
            exclusions,
        })?)
    }

    fn exclude<'p>(&mut self, run: &Run, patterns: impl IntoIterator<Item = &'p [u8]>) -> Result {
        patterns.into_iter().try_for_each(|pattern| {
            run.process.tick(16)?;
            Ok(self.exclusions.push(Rule::new(pattern, self.matching, true, run.utf8)?)?)
        })
    }

    fn add_list(&mut self, run: &mut Run, name: &[u8]) -> Result {
        let text = read_list(run, name)
            .map_err(|errno| fatal(run, [name, format!(": Cannot stat: {errno}").as_bytes()].concat()))?;
        self.has_list = true;
        self.idle_options.clear();
        for line in split_lines(&text, if self.null { 0 } else { b'\n' }).filter(|line| !line.is_empty()) {
            run.process.tick(4)?;
            match line {
                _ if self.null || self.verbatim => self.add_name(line)?,
                [b'-', b'C', directory @ ..] if !directory.is_empty() => {
                    self.directories.push(Buffer::from_slice(directory.trim_ascii())?)?;
                }
                [b'-', ..] => return Err(Error::unsupported("options other than -C in a list of names")),
                _ => self.add_name(&unquote(line))?,
            }
        }
        Ok(())
    }

    /// Takes an option that applies to the names after it, or gives false.
    fn take_positional(&mut self, run: &mut Run, option: Found) -> Result<bool> {
        let value = option.value;
        match option.key {
            "--directory" => self.directories.push(Buffer::from_slice(value)?)?,
            "--exclude" => self.exclude(run, [value])?,
            "--exclude-vcs" => self.exclude(run, select::VERSION_CONTROL.split(' ').map(str::as_bytes))?,
            "--exclude-backups" => self.exclude(run, select::BACKUPS.split(' ').map(str::as_bytes))?,
            "--exclude-from" => {
                let text = read_list(run, value)
                    .map_err(|errno| fatal(run, [value, b": ", errno.message().as_bytes()].concat()))?;
                self.exclude(
                    run,
                    split_lines(&text, b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty()),
                )?;
            }
            "--wildcards" | "--no-wildcards" => self.matching.wildcards = Some(option.key == "--wildcards"),
            "--anchored" | "--no-anchored" => self.matching.anchored = Some(option.key == "--anchored"),
            "--recursion" | "--no-recursion" => self.matching.no_recursion = option.key == "--no-recursion",
            "--ignore-case" => self.matching.ignore_case = true,
            "--null" => self.null = true,
            "--verbatim-files-from" => self.verbatim = true,
            _ => return Ok(false),
        }
        let name = if option.key == "--directory" { "-C" } else { option.key };
        self.idle_options.push(if option.has_value { format!("{name} {}", run.quote(value)) } else { name.to_owned() });
        Ok(true)
    }

    fn take(&mut self, run: &mut Run, option: Found) -> Result {
        if self.take_positional(run, option)? {
            return Ok(());
        }
        let value = option.value;
        let about = |problem: &str| [value, b": ", problem.as_bytes()].concat();
        match option.key {
            "--create" | "--list" | "--extract" | "--append" | "--update" => {
                let action = match option.key {
                    "--create" => Action::Create,
                    "--list" => Action::List,
                    "--extract" => Action::Extract,
                    "--append" => Action::Append,
                    _ => Action::Update,
                };
                if ![Action::Unset, action].contains(&std::mem::replace(&mut self.action, action)) {
                    return Err(usage(
                        run,
                        format!("You may not specify more than one {ACTIONS}  '--test-label' option"),
                    ));
                }
                self.verbosity += usize::from(action == Action::List);
            }
            "--gzip" | "--bzip2" | "--xz" | "--lzma" | "--zstd" | "--use-compress-program" => {
                let filter = if option.has_value { value } else { &option.key.as_bytes()[2..] };
                if self.filter.replace(filter.to_vec()).is_some_and(|old| old != filter) {
                    return Err(usage(run, "Conflicting compression options"));
                }
            }
            "--file" if self.archive.is_some() => return Err(usage(run, "Multiple archive files require '-M' option")),
            "--file" => self.archive = (value != b"-").then(|| value.to_vec()),
            "--verbose" => self.verbosity += 1,
            "--auto-compress" => self.auto_compress = true,
            "--files-from" => self.add_list(run, value)?,
            "--strip-components" => {
                self.strip = saturating_count(value).ok_or_else(|| usage(run, about("Invalid number of elements")))?;
            }
            "--transform" => transform::parse(run, value, &mut self.transforms)?,
            "--show-transformed-names" => self.shows_transformed = true,
            "--absolute-names" => self.absolute = true,
            "--to-stdout" => self.to_stdout = true,
            "--keep-old-files" => self.old = Old::Refuse,
            "--skip-old-files" => self.old = Old::Skip,
            "--overwrite" => self.old = Old::Replace,
            "--touch" => self.touch = true,
            "--preserve-permissions" => self.same_permissions = true,
            "--no-same-permissions" => self.same_permissions = false,
            "--warning" if !UNSPOKEN_WARNINGS.iter().any(|keyword| keyword.as_bytes() == value) => {
                return Err(Error::unsupported([b"--warning=", value].concat()));
            }
            "--warning" | "--no-same-owner" | "--no-xattrs" => {}
            "--ignore-zeros" => self.ignore_zeros = true,
            "--dereference" => self.dereference = true,
            "--hard-dereference" => self.hard_dereference = true,
            "--ignore-failed-read" => self.ignore_failed_read = true,
            "--remove-files" => self.remove_files = true,
            "--posix" => self.layout = Layout::Pax,
            "--format" => {
                self.layout = match value {
                    b"gnu" => Layout::Gnu,
                    b"ustar" => Layout::Ustar,
                    b"pax" | b"posix" => Layout::Pax,
                    b"v7" | b"oldgnu" => return Err(Error::unsupported([b"the format ", value].concat())),
                    _ => return Err(usage(run, about("Invalid archive format"))),
                }
            }
            "--sort" => {
                let orders = [("none", 0), ("name", 1), ("inode", 2)];
                if options::choose(option.key, value, &orders, run.utf8).map_err(Error::message)? == 2 {
                    return Err(Error::unsupported("--sort=inode"));
                }
            }
            "--mtime" if matches!(value, [b'.' | b'/', ..]) => {
                let found = run.process.stat(value).map_err(|errno| {
                    run.warn(about(&format!("Cannot stat: {errno}")));
                    usage(run, "Date sample file not found")
                });
                self.time = Some(found?.modified);
            }
            "--mtime" => {
                let time = tellin_text::time::parse(value, run.process.now(), &run.zone());
                let unknown = || Error::unsupported(format!("the date {}", run.quote(value)));
                (self.time, self.phrase) = (Some(time.ok_or_else(unknown)?), Some(value.to_vec()));
            }
            "--clamp-mtime" => self.clamps_time = true,
            "--owner" => self.owner = Some(owner(run, value)?),
            "--group" => self.group = Some(owner(run, value)?),
            "--mode" => self.mode = Some(Mode::parse(value).ok_or_else(|| fatal(run, "Invalid mode given on option"))?),
            "--numeric-owner" => self.numeric_owner = true,
            "--full-time" => self.full_time = true,
            "--utc" => (self.utc, self.verbosity) = (true, 2),
            _ => return Err(option.into()),
        }
        Ok(())
    }

    /// The command that the archive's name suggests.
    pub fn filter_by_suffix(&self) -> Option<Vec<u8>> {
        let name = self.archive.as_ref()?;
        let fits = |(suffix, _): &(&str, _)| suffix.starts_with('.') && name.ends_with(suffix.as_bytes());
        Format::ALL.into_iter().find(|format| format.suffixes().iter().any(fits)).map(|format| format.program().into())
    }
}
