//! What the steps of a journal are. They are stored by position: only add variants, and only at the end.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};
use tellin_kernel::stored::{Checked, Refusal};

use crate::call::Script;
use crate::plugin::{Component, Invocation};
use crate::{Call, Dialect, MountMode, PluginGrant, Policy};

#[derive(Serialize, Deserialize)]
pub(crate) enum Step<'a> {
    /// The first step. A `State` follows it.
    Setup(Vec<Setting>),
    /// The sandbox becomes this stored state.
    State(&'a Bytes),
    Run(Vec<Part>),
    /// It is not replayed: a `State` follows it.
    Apply,
    ReadFile(&'a Bytes),
    WriteFile(&'a Bytes, &'a Bytes),
    SetMode(&'a Bytes, u32),
    CreateDirAll(&'a Bytes),
    Remove(#[serde(borrow)] &'a Bytes),
    SetEnv(&'a str, &'a Bytes),
    RemoveEnv(&'a str),
    ClearHistory,
    /// Whether the steps on files that follow have only a script's rights.
    ActAsScript(bool),
}

impl<'a> Step<'a> {
    pub(super) fn decode(head: &'a [u8]) -> Checked<Step<'a>> {
        postcard::from_bytes(head).map_err(|_| Refusal::too_new("a step of an unknown sort"))
    }
}

/// What a replay needs of the set-up. It has no grant that leads outside, and no secret.
#[derive(Serialize, Deserialize)]
pub(crate) enum Setting {
    /// With `overlay`, `ro` or `rw`.
    Mount(ByteBuf, String),
    /// In bytes, nanoseconds or things. `None` is no limit.
    Limit(String, Option<u64>),
    Seed(u64),
    Hide(String),
    Protect(String),
    Only(Vec<String>),
    Passed(String, ByteBuf),
    /// One of the embedder's.
    Command(String),
    /// There was someone to ask, whose answers are in the journal.
    Approver,
    /// The host's programs in `/usr/bin`, and whether the host was asked about others.
    Programs(Vec<ByteBuf>, bool),
    /// Packages were enabled, with these limits on the size of one and on their count.
    Packages(Option<u64>, Option<u64>),
}

pub(super) const MODES: [(&str, MountMode); 3] =
    [("overlay", MountMode::Overlay), ("ro", MountMode::ReadOnly), ("rw", MountMode::ReadWrite)];

impl Policy {
    pub(super) fn limit_settings(&self) -> impl Iterator<Item = Setting> {
        self.limits_by_name().into_iter().map(|(name, limit)| Setting::Limit(name.to_owned(), limit))
    }

    /// In bytes, nanoseconds or things.
    pub(crate) fn limits_by_name(&self) -> [(&'static str, Option<u64>); 10] {
        let time = |time: Option<Duration>| time.map(|time| time.as_nanos().try_into().unwrap_or(u64::MAX));
        let size = |size: Option<usize>| size.map(|size| size as u64);
        [
            ("timeout", time(self.limits.timeout)),
            ("memory", size(self.limits.memory)),
            ("disk", self.limits.disk),
            ("files", self.limits.files),
            ("output", size(self.output)),
            ("script", size(self.limits.script)),
            ("depth", size(self.limits.depth)),
            ("tasks", size(self.limits.tasks)),
            ("download", self.limits.download),
            ("linger", time(self.limits.linger)),
        ]
    }

    pub(super) fn with_limit(self, name: &str, limit: Option<u64>) -> Checked<Policy> {
        let (time, size) = (limit.map(Duration::from_nanos), limit.map(|size| size.try_into().unwrap_or(usize::MAX)));
        Ok(match name {
            "timeout" => self.timeout(time),
            "memory" => self.memory(size),
            "disk" => self.disk(limit),
            "files" => self.files(limit),
            "output" => self.output(size),
            "script" => self.script(size),
            "depth" => self.depth(size),
            "tasks" => self.tasks(size),
            "download" => self.download(limit),
            "linger" => self.linger(time),
            _ => return Err(Refusal::too_new(format_args!("the limit {name:?}"))),
        })
    }
}

/// A part of a call. One with no `Text` or `FileText` takes its script from standard input.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Part {
    Text(ByteBuf),
    FileText(ByteBuf),
    Name(ByteBuf),
    Argument(ByteBuf),
    /// A word for `set`.
    Option(ByteBuf),
    Variable(ByteBuf, ByteBuf),
    Posix,
    Directory(ByteBuf),
    Atomic,
    Timeout(Option<Duration>),
    /// The component, the names of its grants, and the tool. The text is then the tool's input.
    Plugin(ByteBuf, Vec<String>, String),
    Zsh,
}

impl Call {
    pub(crate) fn parts(&self) -> Vec<Part> {
        let Script { text, is_file, name, arguments, options, environment, dialect, terminal: _ } = &self.script;
        let bytes = |bytes: &Vec<u8>| ByteBuf::from(bytes.clone());
        let mut parts = Vec::from_iter(text.iter().map(bytes).map(if *is_file { Part::FileText } else { Part::Text }));
        parts.extend(name.iter().map(bytes).map(Part::Name));
        parts.extend(arguments.iter().map(bytes).map(Part::Argument));
        parts.extend(options.iter().map(bytes).map(Part::Option));
        parts.extend(environment.iter().map(|(name, value)| Part::Variable(bytes(name), bytes(value))));
        parts.extend(match dialect {
            Dialect::Bash => None,
            Dialect::Posix => Some(Part::Posix),
            Dialect::Zsh => Some(Part::Zsh),
        });
        parts.extend(self.cwd.iter().map(bytes).map(Part::Directory));
        parts.extend(self.is_atomic.then_some(Part::Atomic));
        parts.extend(self.timeout.map(Part::Timeout));
        parts.extend(self.plugin.iter().map(|Invocation { component, grants, tool }| {
            let grants = grants.iter().map(|grant| grant.as_str().to_owned()).collect();
            Part::Plugin(ByteBuf::from(&component.bytes[..]), grants, tool.clone())
        }));
        parts
    }

    pub(super) fn from_parts(parts: Vec<Part>) -> Call {
        let mut call = Call::from_stdin();
        for part in parts {
            let script = &mut call.script;
            match part {
                Part::Text(text) => script.text = Some(text.into_vec()),
                Part::FileText(text) => (script.text, script.is_file) = (Some(text.into_vec()), true),
                Part::Name(name) => script.name = Some(name.into_vec()),
                Part::Argument(argument) => script.arguments.push(argument.into_vec()),
                Part::Option(word) => script.options.push(word.into_vec()),
                Part::Variable(name, value) => script.environment.push((name.into_vec(), value.into_vec())),
                Part::Posix => script.dialect = Dialect::Posix,
                Part::Zsh => script.dialect = Dialect::Zsh,
                Part::Directory(directory) => call.cwd = Some(directory.into_vec()),
                Part::Atomic => call.is_atomic = true,
                Part::Timeout(time) => call.timeout = Some(time),
                Part::Plugin(component, grants, tool) => {
                    let grants = grants.iter().filter_map(|name| PluginGrant::named(name)).collect();
                    call.plugin = Some(Invocation { component: Component::new(&component), grants, tool });
                }
            }
        }
        call
    }
}
