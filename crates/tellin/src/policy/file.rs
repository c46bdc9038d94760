//! The policy as a TOML file. Its keys are the flags' names.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tellin_host::HostDirectory;
use tellin_kernel::Errno;
use toml::de::{DeTable, DeValue};

use super::Policy;
use super::keys::{self, Arity, Cause, Value};
use crate::Error;

const LARGEST_FILE: usize = 1 << 20;

/// The keys that say how the command line runs a script, each with the flag that it stands for.
type RunKey = (&'static str, fn(Value<'_>) -> Result<Option<OsString>, Cause>);

const RUN_KEYS: &[RunKey] = &[
    ("dialect", |value| match value.text()? {
        name @ ("bash" | "posix" | "zsh") => Ok(Some(format!("={name}").into())),
        _ => Err("expected bash, posix or zsh".into()),
    }),
    ("seed", |value| {
        Ok(Some(format!("={}", value.text()?.parse::<u64>().map_err(|_| "expected a whole number")?).into()))
    }),
    ("state", file_flag),
    ("audit", file_flag),
    ("json", switch_flag),
    ("apply", switch_flag),
    ("atomic", switch_flag),
    ("ask", switch_flag),
];

fn file_flag(value: Value<'_>) -> Result<Option<OsString>, Cause> {
    Ok(Some(OsString::from_iter(["=".as_ref(), value.path()?.as_os_str()])))
}

fn switch_flag(value: Value<'_>) -> Result<Option<OsString>, Cause> {
    Ok(value.switch()?.then(OsString::new))
}

/// A key's own spelling, and whether it takes a list.
fn find(name: &str) -> Option<(&'static str, Arity)> {
    let of_run = || RUN_KEYS.iter().find(|key| key.0 == name).map(|key| (key.0, Arity::One));
    keys::find(name).map(|key| (key.0, key.1)).or_else(of_run)
}

struct Entry {
    key: &'static str,
    value: String,
    /// Where the value starts in the text.
    offset: usize,
}

/// A policy file whose keys are known, though its values are not yet judged. For the `tellin` command alone.
#[doc(hidden)]
pub struct PolicyFile {
    path: PathBuf,
    text: String,
    entries: Vec<Entry>,
}

impl PolicyFile {
    pub fn read(path: &Path) -> Result<PolicyFile, Error> {
        let name = path.as_os_str().as_bytes();
        let refuse = |cause| Error::new(Errno::EINVAL, format!("cannot read the policy {}: {cause}", path.display()));
        let bytes = tellin_host::read_start(path, LARGEST_FILE + 1)
            .map_err(|error| Error::cannot("read the policy", name, error.into()))?;
        if bytes.len() > LARGEST_FILE {
            return Err(refuse("it is larger than 1 MiB"));
        }
        let text = String::from_utf8(bytes).map_err(|_| refuse("it is not UTF-8, which TOML must be saved as"))?;
        let mut file = PolicyFile { path: path.to_owned(), text, entries: Vec::new() };
        file.entries = entries(&file.text).map_err(|(offset, cause)| file.fault(offset, &cause))?;
        Ok(file)
    }

    fn fault(&self, offset: usize, cause: &dyn std::fmt::Display) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Error::new(Errno::EINVAL, format!("{}: line {line}: {cause}", self.path.display()))
    }

    fn judge<T>(&self, entry: &Entry, read: impl FnOnce(Value<'_>) -> Result<T, Cause>) -> Result<T, Error> {
        let base = self.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let bytes = entry.value.as_bytes();
        read(Value { bytes, base: Some(base) })
            .map_err(|cause| self.fault(entry.offset, &cause.about(entry.key, bytes)))
    }

    /// The keys that are no part of a [`Policy`], each with its flag, such as `--state=FILE`.
    pub fn flags(&self) -> Result<Vec<(&'static str, OsString)>, Error> {
        let mut flags = Vec::new();
        for entry in &self.entries {
            let Some((name, read)) = RUN_KEYS.iter().find(|key| key.0 == entry.key) else { continue };
            let flag = |rest| (*name, OsString::from_iter([format!("--{name}").into(), rest]));
            flags.extend(self.judge(entry, read)?.map(flag));
        }
        Ok(flags)
    }

    pub fn add_to(&self, mut policy: Policy) -> Result<Policy, Error> {
        for entry in &self.entries {
            let Some((_, _, set)) = keys::find(entry.key) else { continue };
            policy = self.judge(entry, |value| {
                let mounts = policy.mounts.len();
                let policy = set(policy, value)?;
                for mount in &policy.mounts[mounts..] {
                    let cannot = |errno| Error::cannot("mount", mount.host.as_os_str().as_bytes(), errno);
                    HostDirectory::open(&mount.host).map_err(cannot)?;
                }
                Ok(policy)
            })?;
        }
        Ok(policy)
    }
}

/// A failure is an offset in the text, and a cause.
fn entries(text: &str) -> Result<Vec<Entry>, (usize, String)> {
    let table = DeTable::parse(text)
        .map_err(|error| (error.span().map_or(0, |span| span.start), format!("not valid TOML: {}", error.message())))?;
    let (mut entries, mut seen) = (Vec::new(), Vec::new());
    for (name, value) in table.get_ref() {
        let offset = name.span().start;
        let (key, arity) = find(name.get_ref()).ok_or_else(|| {
            (offset, format!("unknown key `{}'; `tellin docs policy` lists the keys", name.get_ref().escape_debug()))
        })?;
        if seen.contains(&key) {
            return Err((offset, format!("{key} is given twice")));
        }
        seen.push(key);
        let mut add = |prefix: &str, value: &toml::Spanned<DeValue<'_>>| {
            let offset = value.span().start;
            let wanted = if arity == Arity::Many { "a string, or a list of them" } else { "one value" };
            let text = scalar(value.get_ref()).ok_or_else(|| (offset, format!("{key} takes {wanted}")))?;
            entries.push(Entry { key, value: format!("{prefix}{text}"), offset });
            Ok(())
        };
        match value.get_ref() {
            // An allowlist with nothing on it is still one.
            DeValue::Array(list) if key == "only" && list.is_empty() => {
                entries.push(Entry { key, value: String::new(), offset })
            }
            DeValue::Array(list) if arity == Arity::Many => list.iter().try_for_each(|value| add("", value))?,
            DeValue::Table(variables) if key == "env" => {
                for (name, value) in variables {
                    let (offset, name) = (name.span().start, name.get_ref());
                    // TOML puts every later line in the table, where a rule would turn into a variable.
                    if find(name).is_some() {
                        return Err((offset, format!("{name} stands under [env]: move it above that line")));
                    } else if name.contains('=') {
                        return Err((offset, format!("cannot set `{name}': not a valid identifier")));
                    }
                    add(&format!("{name}="), value)?;
                }
            }
            _ if arity == Arity::Many && !matches!(value.get_ref(), DeValue::String(_)) => {
                return Err((offset, format!("{key} takes a string, or a list of them")));
            }
            _ => add("", value)?,
        }
    }
    Ok(entries)
}

fn scalar(value: &DeValue<'_>) -> Option<String> {
    Some(match value {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix()).ok()?.to_string(),
        DeValue::Float(number) => number.as_str().to_owned(),
        DeValue::Boolean(switch) => switch.to_string(),
        _ => return None,
    })
}

impl Policy {
    /// Adds what a TOML file says: its lists add to this policy's, and its other values replace them. Relative paths
    /// start at the file's directory. The manual's `policy` page has the format.
    ///
    /// # Errors
    /// With the line, for an unknown key, a malformed value, or a key that only the command line takes.
    pub fn load(self, path: impl AsRef<Path>) -> Result<Policy, Error> {
        let file = PolicyFile::read(path.as_ref())?;
        match file.entries.iter().find(|entry| keys::find(entry.key).is_none()) {
            Some(entry) => Err(file.fault(entry.offset, &format_args!("only the tellin command takes {}", entry.key))),
            None => file.add_to(self),
        }
    }
}
