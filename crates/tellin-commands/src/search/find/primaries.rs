//! Reads each of find's options, tests and actions.

use super::execute::Execution;
use super::expression::{Clock, Expression, KINDS, Links, Target, Test, Wanted, clock, kind_bit};
use super::format::Format;
use super::parse::{Parser, mistake};
use crate::frame::*;
use crate::search::charged::ChargedRegex;
use std::cmp::Ordering;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Access, Metadata, Timestamp};
use tellin_text::mode::Mode;
use tellin_text::pattern::{self, Pattern};
use tellin_text::regex::{self, Extent, Regex, Syntax};
use tellin_text::time::{self, jiff};

const DAY: Timestamp = 86_400 * SECOND;

const SYNTAXES: [(&str, Option<Syntax>); 13] = [
    ("findutils-default", Some(Syntax::Emacs)),
    ("ed", Some(Syntax::Basic)),
    ("emacs", Some(Syntax::Emacs)),
    ("gnu-awk", Some(Syntax::Awk)),
    ("grep", Some(Syntax::Basic)),
    ("posix-awk", Some(Syntax::Awk)),
    ("awk", Some(Syntax::Awk)),
    ("posix-basic", Some(Syntax::Basic)),
    ("posix-egrep", Some(Syntax::GrepExtended)),
    ("egrep", Some(Syntax::GrepExtended)),
    ("posix-extended", Some(Syntax::Extended)),
    ("posix-minimal-basic", None),
    ("sed", Some(Syntax::Basic)),
];

/// How a file's value must compare with the number, and the number's text.
fn comparison(text: &[u8]) -> (Ordering, &[u8]) {
    match text {
        [b'+', rest @ ..] => (Ordering::Greater, rest),
        [b'-', rest @ ..] => (Ordering::Less, rest),
        _ => (Ordering::Equal, text),
    }
}

fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn invalid(text: &[u8], name: &[u8]) -> Error {
    mistake("invalid argument `{}' to `{}'", &[text, name])
}

impl<'a> Parser<'a, '_> {
    fn argument(&mut self, name: &[u8]) -> Result<&'a [u8]> {
        self.rest.split_off_first().copied().ok_or_else(|| mistake("missing argument to `{}'", &[name]))
    }

    /// The clock is read only if a test needs it.
    fn read_clock(&mut self) {
        if self.now == Timestamp::MIN {
            self.now = self.run.process.now();
            self.origin = self.now;
        }
    }

    pub fn primary(&mut self, name: &'a [u8]) -> Result<Expression> {
        if self.option(name)? {
            return Ok(Expression::Constant(true));
        }
        self.first_test.get_or_insert(name);
        if let Some(action) = self.action(name)? {
            self.has_action = true;
            self.has_print |= name == b"-print";
            self.prints_text |= matches!(name, b"-print0" | b"-printf" | b"-ls");
            return Ok(action);
        }
        Ok(match name {
            b"-true" | b"-false" => Expression::Constant(name == b"-true"),
            b"-name" | b"-iname" => Expression::Name(self.glob(name)?),
            b"-path" | b"-ipath" | b"-wholename" | b"-iwholename" => {
                if let Some(glob @ [_, .., b'/']) = self.rest.first().filter(|glob| !self.plan.roots.contains(glob)) {
                    let ending = b" will not match anything because it ends with /.";
                    self.run.warn([b"warning: ", name, b" ", glob, ending].concat());
                }
                Expression::Path(self.glob(name)?)
            }
            b"-lname" | b"-ilname" => Expression::LinkName(self.glob(name)?),
            b"-regex" | b"-iregex" => Expression::Regex(self.regex(name)?),
            b"-type" => Expression::Kind(self.kinds(name)?),
            b"-xtype" => Expression::OtherKind(self.kinds(name)?),
            b"-readable" => Expression::Access(Access::READ),
            b"-writable" => Expression::Access(Access::WRITE),
            b"-executable" => Expression::Access(Access::EXECUTE),
            b"-empty" => Expression::Empty,
            b"-quit" => Expression::Quit,
            b"-prune" => {
                self.has_prune = true;
                Expression::Prune
            }
            _ => Expression::Test(self.test(name)?),
        })
    }

    /// False if `name` is no option.
    fn option(&mut self, name: &'a [u8]) -> Result<bool> {
        let mut is_global = false;
        match name {
            b"-help" | b"--help" | b"-version" | b"--version" => {
                self.run.arguments = if name.ends_with(b"help") { &[b"--help"] } else { &[b"--version"] };
                self.run.answer_lone_option()?;
            }
            b"--json" => self.plan.json = true,
            b"-follow" => self.plan.links = Links::Always,
            b"-warn" | b"-nowarn" => self.warns = name == b"-warn",
            b"-regextype" => {
                let word = self.argument(name)?;
                let Some((_, syntax)) = SYNTAXES.iter().find(|entry| entry.0.as_bytes() == word) else {
                    let valid = SYNTAXES.map(|entry| self.run.quote(entry.0.as_bytes())).join(", ");
                    let word = self.run.quote(word);
                    return Err(Error::message(format!(
                        "Unknown regular expression type {word}; valid types are {valid}."
                    )));
                };
                self.syntax = syntax.ok_or_else(|| Error::unsupported([b"-regextype ", word].concat()))?;
            }
            b"-daystart" => {
                self.read_clock();
                let today = jiff::Timestamp::from_nanosecond(self.now).map(|now| now.to_zoned(self.run.zone().zone));
                let start = today.and_then(|today| today.start_of_day()).map_err(|_| Errno::EOVERFLOW)?;
                self.origin = start.timestamp().as_nanosecond() + DAY;
            }
            _ => {
                is_global = self.global_option(name)?;
                if !is_global {
                    return Ok(false);
                }
            }
        }
        if let Some(test) = self.first_test.filter(|_| is_global && self.warns) {
            let template = "warning: you have specified the global option {} after the argument {}, but global options are \
                not positional, i.e., {} affects tests specified before it as well as those specified after it.  Please \
                specify global options before other arguments.";
            if let Error::Message(message) = mistake(template, &[name, test, name]) {
                self.run.warn(message);
            }
        }
        Ok(true)
    }

    fn global_option(&mut self, name: &[u8]) -> Result<bool> {
        match name {
            b"-depth" | b"-d" => self.plan.depth_first = true,
            b"-xdev" | b"-mount" => self.plan.one_device = true,
            b"-ignore_readdir_race" | b"-noignore_readdir_race" => self.plan.ignores_races = name[1] == b'i',
            // It turns off a shortcut that we never take.
            b"-noleaf" => {}
            b"-maxdepth" | b"-mindepth" => {
                let text = self.argument(name)?;
                let Some(depth) = number(text).filter(|_| text[0] != b'+') else {
                    let template = "Expected a positive decimal integer argument to {}, but got {}";
                    return Err(mistake(template, &[name, self.run.quote(text).as_bytes()]));
                };
                *(if name == b"-maxdepth" { &mut self.plan.max_depth } else { &mut self.plan.min_depth }) = depth;
            }
            b"-files0-from" => {
                let (file, mut list) = (self.argument(name)?, Buffer::new());
                let read = self.run.open(file).and_then(|mut input| input.read_rest(&mut list));
                read.context(|| format!("cannot open {} for reading", self.run.quote(file)))?;
                self.plan.listed_roots = Some(list);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn target(&mut self, name: &[u8]) -> Result<Target> {
        if !name.starts_with(b"-f") {
            return Ok(None);
        }
        let path = self.argument(name)?;
        self.evaluator.open(self.run, path)
    }

    fn action(&mut self, name: &'a [u8]) -> Result<Option<Expression>> {
        Ok(Some(match name {
            b"-print" | b"-fprint" => Expression::Print(self.target(name)?, b'\n'),
            b"-print0" | b"-fprint0" => Expression::Print(self.target(name)?, 0),
            b"-ls" | b"-fls" => Expression::List(self.target(name)?),
            b"-printf" | b"-fprintf" => {
                let (target, format) = (self.target(name)?, self.argument(name)?);
                Expression::Format(target, Format::parse(self.run, format)?)
            }
            b"-delete" => {
                self.has_delete = true;
                Expression::Delete
            }
            b"-exec" | b"-execdir" | b"-ok" | b"-okdir" => {
                self.evaluator.executions.push(Execution::parse(self.run, name, &mut self.rest)?);
                Expression::Execute(self.evaluator.executions.len() - 1)
            }
            _ => return Ok(None),
        }))
    }

    fn glob(&mut self, name: &[u8]) -> Result<Pattern> {
        let options = pattern::Options { extglob: false, ignore_case: name[1] == b'i', utf8: self.run.utf8 };
        Ok(Pattern::new(self.argument(name)?, options)?)
    }

    fn regex(&mut self, name: &[u8]) -> Result<ChargedRegex> {
        let (syntax, ignore_case, utf8, source) = (self.syntax, name[1] == b'i', self.run.utf8, self.argument(name)?);
        let options = regex::Options { syntax, ignore_case, utf8, extent: Extent::Whole, ..Default::default() };
        let regex = Regex::new(source, options).map_err(|error| match error {
            regex::Error::Syntax(problem) => {
                mistake("failed to compile regular expression '{}': {}", &[source, problem.as_bytes()])
            }
            other => other.into(),
        })?;
        ChargedRegex::new(regex)
    }

    fn kinds(&mut self, name: &[u8]) -> Result<u8> {
        let (mut rest, mut kinds) = (self.argument(name)?, 0);
        if rest.is_empty() {
            return Err(mistake("Arguments to {} should contain at least one letter", &[name]));
        }
        while let Some(letter) = rest.split_off(..1) {
            let unknown = || mistake("Unknown argument to {}: {}", &[name, letter]);
            let bit = kind_bit(KINDS.iter().find(|entry| entry.1 == letter[0]).ok_or_else(unknown)?.0);
            if kinds & bit != 0 {
                return Err(mistake("Duplicate file type '{}' in the argument list to {}.", &[letter, name]));
            }
            kinds |= bit;
            rest = match rest {
                [] => rest,
                [b','] => {
                    let template = "Last file type in list argument to {} is missing, i.e., list is ending on: ','";
                    return Err(mistake(template, &[name]));
                }
                [b',', rest @ ..] => rest,
                _ => return Err(mistake("Must separate multiple arguments to {} using: ','", &[name])),
            };
        }
        Ok(kinds)
    }

    fn reference(&mut self, name: &[u8]) -> Result<Metadata> {
        let (path, process) = (self.argument(name)?, self.run.process);
        let followed = (self.plan.links != Links::Never).then(|| process.stat(path).ok()).flatten();
        followed.map_or_else(|| process.lstat(path), Ok).context(|| self.run.quote(path))
    }

    fn counted(&mut self, name: &[u8], field: fn(&Metadata) -> u64) -> Result<Test> {
        let text = self.argument(name)?;
        let (order, digits) = comparison(text);
        Ok(Test::Number(field, order, number(digits).ok_or_else(|| invalid(text, name))?))
    }

    fn test(&mut self, name: &[u8]) -> Result<Test> {
        let user: fn(&Metadata) -> u64 = |metadata| metadata.uid.into();
        let group: fn(&Metadata) -> u64 = |metadata| metadata.gid.into();
        Ok(match name {
            b"-inum" => self.counted(name, |metadata| metadata.inode)?,
            b"-links" => self.counted(name, |metadata| metadata.links)?,
            b"-uid" => self.counted(name, user)?,
            b"-gid" => self.counted(name, group)?,
            b"-user" | b"-group" => {
                let (text, process) = (self.argument(name)?, self.run.process);
                let (field, id, noun) = match name {
                    b"-user" => (user, process.user_id(text), "a known user"),
                    _ => (group, process.group_id(text), "an existing group"),
                };
                let unknown = || Error::message(format!("{} is not the name of {noun}", self.run.quote(text)));
                Test::Number(field, Ordering::Equal, id.or_else(|| number(text)).ok_or_else(unknown)?.into())
            }
            b"-nouser" => Test::NoUser,
            b"-nogroup" => Test::NoGroup,
            b"-samefile" => Test::SameFile(self.reference(name)?),
            b"-size" => self.size(name)?,
            b"-perm" => self.permissions(name)?,
            b"-newer" => self.newer(name, b'm', b'm')?,
            b"-anewer" | b"-cnewer" => self.newer(name, name[1], b'm')?,
            &[b'-', b'n', b'e', b'w', b'e', b'r', own, other] => self.newer(name, own, other)?,
            b"-amin" | b"-cmin" | b"-mmin" | b"-atime" | b"-ctime" | b"-mtime" | b"-used" => self.age(name)?,
            b"-context" | b"-fstype" => return Err(Error::unsupported(name)),
            _ => return Err(mistake("unknown predicate `{}'", &[name])),
        })
    }

    fn size(&mut self, name: &[u8]) -> Result<Test> {
        let text = self.argument(name)?;
        let (last, counted) = text.split_last().ok_or_else(|| Error::message("invalid null argument to -size"))?;
        let (unit, counted) = match last {
            b'0'..=b'9' => (512, text),
            b'b' => (512, counted),
            b'c' => (1, counted),
            b'w' => (2, counted),
            b'k' => (1 << 10, counted),
            b'M' => (1 << 20, counted),
            b'G' => (1 << 30, counted),
            _ => return Err(mistake("invalid -size type `{}'", &[&[*last]])),
        };
        let (order, digits) = comparison(counted);
        Ok(Test::Size(unit, order, number(digits).ok_or_else(|| mistake("Invalid argument `{}' to -size", &[text]))?))
    }

    fn permissions(&mut self, name: &[u8]) -> Result<Test> {
        let text = self.argument(name)?;
        let (wanted, source) = match text {
            [b'-', rest @ ..] => (Wanted::All, rest),
            [b'/', rest @ ..] => (Wanted::Any, rest),
            _ => (Wanted::Exactly, text),
        };
        let mode = Mode::parse(source).filter(|_| !matches!(text, [b'+', b'0'..=b'7', ..]));
        let mode = mode.ok_or_else(|| Error::message(format!("invalid mode {}", self.run.quote(text))))?;
        if matches!(wanted, Wanted::Any) && mode.apply(0, false, 0) | mode.apply(0, true, 0) == 0 {
            self.run.warn(format!(
                "warning: you have specified a mode pattern {} (which is equivalent to /000). The meaning of -perm /000 has \
                 now been changed to be consistent with -perm -000; that is, while it used to match no files, it now \
                 matches all files.",
                text.escape_ascii()
            ));
        }
        Ok(Test::Permissions { wanted, of_file: mode.apply(0, false, 0), of_directory: mode.apply(0, true, 0) })
    }

    fn newer(&mut self, name: &[u8], own: u8, other: u8) -> Result<Test> {
        let unknown = || mistake("invalid predicate `{}'", &[name]);
        let own = clock(own).ok_or_else(unknown)?;
        if other != b't' {
            let other = clock(other).ok_or_else(unknown)?;
            return Ok(Test::Time(own, other(&self.reference(name)?), Timestamp::MAX));
        }
        let text = self.argument(name)?;
        self.read_clock();
        let time = time::parse(text, self.now, &self.run.zone()).ok_or_else(|| {
            Error::message(format!("I cannot figure out how to interpret {} as a date or time", self.run.quote(text)))
        })?;
        Ok(Test::Time(own, time, Timestamp::MAX))
    }

    fn age(&mut self, name: &[u8]) -> Result<Test> {
        let text = self.argument(name)?;
        let (order, digits) = comparison(text);
        let count = number::<f64>(digits).filter(|count| count.abs() < 1e20).ok_or_else(|| invalid(text, name))?;
        let unit = if name.ends_with(b"min") { 60 * SECOND } else { DAY };
        let age = count.trunc() as Timestamp * unit + (count.fract() * unit as f64) as Timestamp;
        self.read_clock();
        let unused: Clock = |metadata| match metadata.changed - metadata.accessed {
            1.. => Timestamp::MIN,
            difference => difference,
        };
        let (field, moment) = clock(name[1]).map_or((unused, -age), |field| (field, self.origin - age));
        // An age in days is rounded down, and one in minutes up.
        let oldest = if name.ends_with(b"time") { moment - unit } else { moment };
        Ok(match order {
            Ordering::Less if name.ends_with(b"time") => Test::Time(field, moment - SECOND, Timestamp::MAX),
            Ordering::Less => Test::Time(field, moment, Timestamp::MAX),
            Ordering::Equal => Test::Time(field, oldest, oldest + unit),
            Ordering::Greater => Test::Time(field, Timestamp::MIN, oldest - 1),
        })
    }
}
