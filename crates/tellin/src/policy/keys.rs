//! The policy by name: one table serves the flags, the TOML file and [`Policy::set`].

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tellin_kernel::Errno;

use super::{Policy, network, paths, programs, values};
use crate::Error;
use crate::sandbox::check_variable;

/// A key's value, and the directory that its relative paths start from.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) bytes: &'a [u8],
    /// `None` where a shell has read the value already, so `~` is a name.
    pub(super) base: Option<&'a Path>,
}

type Parsed<T> = Result<T, Cause>;

/// Why a value was refused.
pub(super) enum Cause {
    /// What was expected in its place.
    Form(String),
    /// A whole message.
    Told(Error),
}

impl From<&str> for Cause {
    fn from(expected: &str) -> Cause {
        Cause::Form(expected.to_owned())
    }
}

impl From<Error> for Cause {
    fn from(error: Error) -> Cause {
        Cause::Told(error)
    }
}

impl Cause {
    pub(super) fn about(self, key: &str, value: &[u8]) -> Error {
        match self {
            Cause::Form(expected) => {
                let value = String::from_utf8_lossy(value);
                Error::new(Errno::EINVAL, format!("invalid value '{value}' for {key}: {expected}"))
            }
            Cause::Told(error) => error,
        }
    }
}

impl<'a> Value<'a> {
    pub(super) fn text(self) -> Parsed<&'a str> {
        Ok(str::from_utf8(self.bytes).map_err(|_| "expected UTF-8")?)
    }

    pub(super) fn path(self) -> Parsed<PathBuf> {
        let path = Path::new(OsStr::from_bytes(self.bytes));
        if self.bytes.is_empty() {
            return Err("expected a path".into());
        }
        let Some(base) = self.base else { return Ok(path.to_owned()) };
        let Ok(rest) = path.strip_prefix("~") else { return Ok(base.join(path)) };
        let home = tellin_host::variable("HOME").filter(|home| !home.is_empty()).ok_or("HOME is not set")?;
        Ok(Path::new(OsStr::from_bytes(&home)).join(rest))
    }

    fn program(self) -> Parsed<PathBuf> {
        if self.bytes.contains(&b'/') { self.path() } else { Ok(OsStr::from_bytes(self.bytes).into()) }
    }

    pub(super) fn switch(self) -> Parsed<bool> {
        Ok(self.text()?.parse().map_err(|_| "expected true or false")?)
    }

    fn pattern(self) -> Parsed<&'a str> {
        paths::globs(self.text()?).map_err(Cause::Form)?;
        self.text()
    }

    fn size(self) -> Parsed<Option<u64>> {
        Ok(values::size(self.text()?)?)
    }

    fn count(self) -> Parsed<Option<u64>> {
        Ok(values::count(self.text()?)?)
    }
}

fn narrow(limit: Option<u64>) -> Option<usize> {
    limit.map(|limit| usize::try_from(limit).unwrap_or(usize::MAX))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arity {
    /// A later value replaces an earlier.
    One,
    /// Values add up.
    Many,
}

pub(super) type Key = (&'static str, Arity, fn(Policy, Value<'_>) -> Parsed<Policy>);

pub(super) const KEYS: &[Key] = &[
    ("mount", Arity::Many, |policy, value| {
        let (host, guest, mode) = values::mount(value.bytes)?;
        Ok(policy.mount(Value { bytes: host, ..value }.path()?, guest, mode))
    }),
    ("cwd", Arity::One, |policy, value| Ok(Policy { cwd: Some(value.bytes.to_vec()), ..policy })),
    ("env", Arity::Many, |mut policy, value| {
        let (name, text) = values::variable(value.bytes)?;
        check_variable(name, text)?;
        policy.environment.push((String::from_utf8_lossy(name).into_owned(), text.to_vec()));
        Ok(policy)
    }),
    ("pass-env", Arity::Many, |policy, value| {
        check_variable(value.bytes, b"")?;
        Ok(policy.pass_env(value.text()?))
    }),
    ("hide", Arity::Many, |policy, value| Ok(policy.hide(value.pattern()?))),
    ("protect", Arity::Many, |policy, value| Ok(policy.protect(value.pattern()?))),
    ("only", Arity::Many, |policy, value| {
        Ok(policy.only(value.text()?.split(',').map(str::trim).filter(|name| !name.is_empty())))
    }),
    ("allow-net", Arity::Many, |policy, value| network::checked(policy.allow_net(value.text()?))),
    ("deny-net", Arity::Many, |policy, value| network::checked(policy.deny_net(value.text()?))),
    ("secret", Arity::Many, |policy, value| {
        // The text may hold the secret itself by mistake, so no error repeats it.
        let rule = value.text().map_err(|_| Error::new(Errno::EINVAL, "invalid secret: expected UTF-8".to_owned()))?;
        network::checked(policy.secret_from_env(rule))
    }),
    ("allow-pkg", Arity::Many, |policy, value| {
        network::parse_rule(value.text()?)?;
        Ok(policy.allow_pkg(value.text()?))
    }),
    ("packages", Arity::One, |policy, value| Ok(policy.packages(value.switch()?))),
    ("package-size", Arity::One, |policy, value| Ok(policy.package_size(value.size()?))),
    ("package-count", Arity::One, |policy, value| Ok(policy.package_count(value.count()?))),
    ("allow-run", Arity::Many, |policy, value| {
        let program = value.program()?;
        programs::check_grant(program.as_os_str())?;
        Ok(policy.allow_run(program))
    }),
    ("deny-run", Arity::Many, |policy, value| {
        let program = value.program()?;
        programs::check_denial(program.as_os_str())?;
        Ok(policy.deny_run(program))
    }),
    ("run-read", Arity::Many, |policy, value| Ok(policy.run_read(programs::check_path(&value.path()?)?))),
    ("run-write", Arity::Many, |policy, value| Ok(policy.run_write(programs::check_path(&value.path()?)?))),
    ("run-built", Arity::One, |policy, value| Ok(policy.run_built(value.switch()?))),
    ("run-network", Arity::One, |policy, value| Ok(policy.run_network(value.switch()?))),
    ("require-confinement", Arity::One, |policy, value| Ok(policy.require_confinement(value.switch()?))),
    ("timeout", Arity::One, |policy, value| Ok(policy.timeout(values::seconds(value.text()?)?))),
    ("memory", Arity::One, |policy, value| Ok(policy.memory(narrow(value.size()?)))),
    ("disk", Arity::One, |policy, value| Ok(policy.disk(value.size()?))),
    ("files", Arity::One, |policy, value| Ok(policy.files(value.count()?))),
    ("output", Arity::One, |policy, value| Ok(policy.output(narrow(value.size()?)))),
    ("script", Arity::One, |policy, value| Ok(policy.script(narrow(value.size()?)))),
    ("depth", Arity::One, |policy, value| Ok(policy.depth(narrow(value.count()?)))),
    ("tasks", Arity::One, |policy, value| Ok(policy.tasks(narrow(value.count()?)))),
    ("download", Arity::One, |policy, value| Ok(policy.download(value.size()?))),
    ("linger", Arity::One, |policy, value| Ok(policy.linger(values::seconds(value.text()?)?))),
];

/// `allow_net` is another spelling of `allow-net`.
pub(super) fn is_spelling(name: &str, key: &str) -> bool {
    name.bytes().map(|byte| if byte == b'_' { b'-' } else { byte }).eq(key.bytes())
}

pub(super) fn find(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| is_spelling(name, key.0))
}

impl Policy {
    /// Sets one key from text, as the flag with that name does; the dashes may stay. The manual's `policy` page lists the keys.
    ///
    /// ```
    /// let policy = tellin::Policy::new().set("memory", "64M")?.set("hide", ".env")?;
    /// let error = policy.set("timeout", "soon").unwrap_err();
    /// assert_eq!(error.to_string(), "invalid value 'soon' for timeout: expected seconds such as 30 or 0.5, or none");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the key is unknown or the value is malformed.
    pub fn set(self, key: &str, value: impl AsRef<[u8]>) -> Result<Policy, Error> {
        let bytes = value.as_ref();
        let (_, _, set) = find(key.strip_prefix("--").unwrap_or(key))
            .ok_or_else(|| Error::new(Errno::EINVAL, format!("unknown key `{key}'")))?;
        set(self, Value { bytes, base: None }).map_err(|cause| cause.about(key, bytes))
    }

    /// What a key holds, in the form that [`Policy::set`] takes: a limit in its plain unit, or the entries of a list.
    /// It is empty for `secret`, `env` and an unknown key.
    ///
    /// ```
    /// let policy = tellin::Policy::new().set("memory", "1K")?.hide(".env");
    /// assert_eq!([policy.get("memory"), policy.get("hide")], [["1024"], [".env"]]);
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn get(&self, key: &str) -> Vec<String> {
        fn shown(texts: &[impl AsRef<OsStr>]) -> Vec<String> {
            texts.iter().map(|text| text.as_ref().display().to_string()).collect()
        }
        let Some((key, ..)) = find(key) else { return Vec::new() };
        let limit = self.limits_by_name().into_iter().find(|limit| limit.0 == *key);
        match (*key, limit) {
            (_, Some((_, None))) => vec!["none".to_owned()],
            ("timeout" | "linger", Some((_, Some(time)))) => vec![(time as f64 / 1e9).to_string()],
            (_, Some((_, Some(amount)))) => vec![amount.to_string()],
            ("mount", _) => Vec::from_iter(self.mounts.iter().map(|mount| {
                format!("{}:{}:{}", mount.host.display(), String::from_utf8_lossy(&mount.guest), mount.mode.as_str())
            })),
            ("cwd", _) => Vec::from_iter(self.cwd.iter().map(|cwd| String::from_utf8_lossy(cwd).into_owned())),
            ("pass-env", _) => self.passed.clone(),
            ("hide", _) => self.hidden.clone(),
            ("protect", _) => self.protected.clone(),
            ("only", _) => Vec::from_iter(self.only.iter().map(|names| names.join(","))),
            ("allow-net", _) => self.network.allowed.iter().map(|rule| rule.text().to_owned()).collect(),
            ("deny-net", _) => self.network.denied.iter().map(|rule| rule.text().to_owned()).collect(),
            ("allow-pkg" | "packages" | "package-size" | "package-count", _) => self.packages.get(key),
            ("allow-run", _) => shown(&self.programs.allowed),
            ("deny-run", _) => shown(&self.programs.denied),
            ("run-read", _) => shown(&self.programs.readable),
            ("run-write", _) => shown(&self.programs.writable),
            ("run-built", _) => vec![self.programs.runs_built.to_string()],
            ("run-network", _) => vec![self.programs.allows_network.to_string()],
            ("require-confinement", _) => vec![self.programs.requires_confinement.to_string()],
            _ => Vec::new(),
        }
    }

    /// This policy without its mounts.
    pub fn without_mounts(self) -> Policy {
        Policy { mounts: Vec::new(), ..self }
    }

    /// The keys that [`Policy::set`] takes.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.iter().map(|key| key.0)
    }
}
