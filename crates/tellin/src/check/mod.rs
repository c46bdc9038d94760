//! Reading a script without running it. This is advice: grants are enforced where an effect happens.

mod commands;
mod needs;
mod walk;
mod words;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use tellin_host::Session;
use tellin_kernel::memory::Charge;
use tellin_kernel::{CallOptions, Errno, Limit, Process};
use tellin_syntax::Options;

use crate::shell::State;
use crate::{Call, Dialect, Error, Sandbox};

/// What [`Sandbox::check`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// In the order of their lines.
    pub findings: Vec<Finding>,
}

impl Check {
    /// Whether nothing that can be seen stands in the script's way.
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| matches!(finding.kind, FindingKind::Granted | FindingKind::Unknown))
    }

    /// The grants that the script needs and the policy lacks, as flags.
    pub fn missing_grants(&self) -> Vec<&str> {
        let lacking = self.findings.iter().filter(|finding| finding.kind != FindingKind::Granted);
        BTreeSet::from_iter(lacking.filter_map(|finding| finding.grant.as_deref())).into_iter().collect()
    }
}

/// One thing to know about a script.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// From 1. Within text that another command runs, such as that of `bash -c`, it is that command's.
    pub line: u32,
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// For a person or a model to read.
    pub message: String,
    /// The flag that allows it, such as `--allow-net example.com`.
    pub grant: Option<String>,
}

/// What sort of [`Finding`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Bash would not parse it. Nothing after it is read.
    Syntax,
    /// There is no such command.
    NotFound,
    /// Something, such as an option, that the real tool rejects too.
    Invalid,
    /// Something that the real tool has and tellin lacks.
    Unsupported,
    /// The policy would deny it.
    Denied,
    /// It needs a grant, which the policy gives.
    Granted,
    /// Only a run can tell.
    Unknown,
}

impl FindingKind {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            FindingKind::Syntax => "syntax",
            FindingKind::NotFound => "not_found",
            FindingKind::Invalid => "invalid",
            FindingKind::Unsupported => "unsupported",
            FindingKind::Denied => "denied",
            FindingKind::Granted => "granted",
            FindingKind::Unknown => "unknown",
        }
    }
}

type Checked<T = ()> = Result<T, Errno>;

struct Checker<'a> {
    process: &'a Process,
    state: &'a State,
    options: Options,
    variables: words::Variables,
    /// `None` once the script has moved to a directory that only a run can know.
    directory: Option<Vec<u8>>,
    line: u32,
    /// Whether the text being read is an argument, and so has no lines of its own.
    is_nested: bool,
    /// The functions and aliases that the script defines.
    defined: HashSet<Vec<u8>>,
    /// The first names of the absolute paths that the script writes.
    made: HashSet<Vec<u8>>,
    /// Whether code that was not read may have defined commands, or `PATH` may have changed.
    is_open: bool,
    /// Whether the script has turned aliases on, which can change the syntax.
    has_aliases: bool,
    /// Each with its place in the order, and for one that a later definition would withdraw, that name.
    findings: HashMap<Finding, (usize, Option<Vec<u8>>)>,
    /// The name of the command being judged, if a function would take its place.
    subject: Option<Vec<u8>>,
    charge: Charge,
}

impl Checker<'_> {
    fn tell(&mut self, kind: FindingKind, message: impl AsRef<[u8]>) -> Checked {
        self.tell_with_grant(kind, message, None)
    }

    fn tell_with_grant(&mut self, kind: FindingKind, message: impl AsRef<[u8]>, grant: Option<String>) -> Checked {
        self.charge.grow(128 + 3 * message.as_ref().len())?;
        let message = String::from_utf8_lossy(message.as_ref()).replace(char::from(words::COMPUTED), "…");
        let place = (self.findings.len(), self.subject.clone());
        self.findings.entry(Finding { line: self.line, kind, message, grant }).or_insert(place);
        Ok(())
    }

    fn finish(self) -> Check {
        let stands = |name: &Option<Vec<u8>>| name.as_ref().is_none_or(|name| !self.defined.contains(name));
        let mut findings = Vec::from_iter(self.findings.into_iter().filter(|(_, (_, name))| stands(name)));
        findings.sort_by_key(|(finding, (place, _))| (finding.line, *place));
        let soften = |(mut finding, _): (Finding, _)| {
            if self.is_open && finding.kind == FindingKind::NotFound {
                finding.kind = FindingKind::Unknown;
                finding.message += ", unless the script provides it";
            }
            finding
        };
        Check { findings: findings.into_iter().map(soften).collect() }
    }
}

impl Sandbox {
    /// Reads a call's script without running it, and tells of syntax errors, unknown commands, unsupported options and
    /// the grants that it would need. Nothing changes, and nobody is asked. The manual's `check` page says what it
    /// cannot see.
    ///
    /// ```
    /// use tellin::{Call, Sandbox};
    ///
    /// let check = Sandbox::new().check(&Call::new("curl -s https://example.com | jq ."))?;
    /// assert_eq!((check.passed(), check.missing_grants()), (false, vec!["--allow-net example.com"]));
    /// # Ok::<(), tellin::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the call has no script of its own or its directory cannot be entered, or if reading it runs into a limit.
    pub fn check(&self, call: &Call) -> Result<Check, Error> {
        let cannot = |errno| Error::cannot("check", b"the script", errno);
        let script =
            call.script.text.as_deref().filter(|_| call.plugin.is_none()).ok_or_else(|| cannot(Errno::ENOTSUP))?;
        let mut contents = self.snapshot();
        let (kernel, state) = contents.parts();
        let options = CallOptions { limits: self.settings.limits, privileged: true, keep_directory: true };
        let mut result = Err(Errno::Stopped);
        let report = kernel.call(Rc::new(Session::silent(None)), options, |process| {
            result = check(process, state, call, script);
            0
        });
        report.stop.map_or(result.map_err(cannot), |stop| Err(Error::stopped("check", b"the script", &stop)))
    }
}

fn check(process: &Process, state: &State, call: &Call, script: &[u8]) -> Checked<Check> {
    if process.limits().script.is_some_and(|limit| script.len() > limit) {
        return Err(process.exceed(Limit::Script));
    }
    call.cwd.iter().try_for_each(|directory| process.chdir(directory))?;
    let posix = call.script.dialect == Dialect::Posix || call.script.options.iter().any(|word| word == b"posix");
    let variables = words::Variables::new(script, &call.script.environment)?;
    let mut checker = Checker {
        process,
        state,
        options: Options {
            extglob: state.has_extended_globs(),
            posix,
            zsh: (call.script.dialect == Dialect::Zsh).then(Default::default),
            ..Options::default()
        },
        is_open: variables.is_mentioned(b"PATH"),
        variables,
        directory: process.cwd().ok(),
        line: 1,
        is_nested: false,
        has_aliases: false,
        defined: HashSet::new(),
        made: HashSet::new(),
        findings: HashMap::new(),
        subject: None,
        charge: Charge::new(script.len())?,
    };
    if script.split(|byte| *byte == b'\n').next().is_some_and(|first| first.contains(&b'\r')) {
        checker
            .tell(FindingKind::Invalid, "lines end in a carriage return, which bash takes as text; save it with LF")?;
    }
    checker.script(script)?;
    Ok(checker.finish())
}
