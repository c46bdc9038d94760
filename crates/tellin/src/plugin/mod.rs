//! Plugins: WebAssembly components that offer tools.

#[cfg_attr(not(feature = "wasm"), path = "no_engine.rs")]
mod engine;
mod invocation;
#[cfg(feature = "wasm")]
mod script;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};
use tellin_kernel::Errno;

pub(crate) use self::invocation::Invocation;
use crate::{Call, Error, Sandbox};

const LONGEST_NAME: usize = 64;
/// More than any component that loads.
const LONGEST_READ: usize = 65 << 20;

/// A failure has its status and its message.
type Ending<T> = Result<T, (u8, String)>;

/// What a plugin may do, within what the sandbox's policy allows. It starts with none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PluginGrant {
    /// Run scripts, which can read the sandbox's files, and write only in a `/tmp` that is put back afterwards.
    Shell,
    /// Let its scripts change files.
    Write,
    /// Let them use the sandbox's grants for the network.
    Network,
    /// Let them start the host programs and the embedder's commands that the sandbox has.
    Run,
}

impl PluginGrant {
    const ALL: [PluginGrant; 4] = [PluginGrant::Shell, PluginGrant::Write, PluginGrant::Network, PluginGrant::Run];

    /// `shell`, `write`, `network` or `run`.
    pub fn as_str(self) -> &'static str {
        match self {
            PluginGrant::Shell => "shell",
            PluginGrant::Write => "write",
            PluginGrant::Network => "network",
            PluginGrant::Run => "run",
        }
    }

    pub(crate) fn named(name: &str) -> Option<PluginGrant> {
        PluginGrant::ALL.into_iter().find(|grant| grant.as_str() == name)
    }
}

/// One of the tools that a plugin declares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginTool {
    /// Up to 64 ASCII letters, digits, `_` and `-`.
    pub name: String,
    /// What it does, in the plugin's words.
    pub description: String,
    /// The JSON Schema of its input, as text.
    pub input_schema: String,
}

/// A component's bytes, which never change, with their hash.
#[derive(Clone)]
pub(crate) struct Component {
    pub(crate) bytes: Arc<[u8]>,
    digest: String,
}

impl Component {
    pub(crate) fn new(bytes: &[u8]) -> Component {
        Component { bytes: bytes.into(), digest: data_encoding::HEXLOWER.encode(&Sha256::digest(bytes)) }
    }
}

/// A WebAssembly component of the world `tellin:plugin`, with its grants. Clones are cheap, and any sandbox can call it.
///
/// ```no_run
/// use tellin::{Plugin, PluginGrant, Sandbox};
///
/// let plugin = Plugin::open("summarise.wasm")?.grant(PluginGrant::Shell);
/// let outcome = Sandbox::new().run_with(plugin.call("summarise", r#"{"path": "/etc"}"#)?)?;
/// println!("{}", outcome.stdout_text());
/// # Ok::<(), tellin::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Plugin {
    component: Component,
    tools: Arc<[PluginTool]>,
    grants: BTreeSet<PluginGrant>,
}

fn invalid(message: String) -> Error {
    Error::new(Errno::EINVAL, message)
}

fn object_of(text: &str) -> Result<Value, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?;
    Some(value).filter(Value::is_object).ok_or_else(|| "is not a JSON object".to_owned())
}

fn checked(tools: Vec<PluginTool>) -> Result<Vec<PluginTool>, String> {
    let mut names = BTreeSet::new();
    let check = |PluginTool { name, description, input_schema }| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(format!("a tool's name must be 1 to {LONGEST_NAME} letters, digits, `_' and `-'"));
        } else if !names.insert(name.clone()) {
            return Err(format!("two tools are named {name}"));
        }
        match object_of(&input_schema).map_err(|fault| format!("the schema of {name} {fault}"))? {
            schema if schema["type"] == "object" => Ok(PluginTool { name, description, input_schema }),
            _ => Err(format!("the schema of {name} must have the type `object'")),
        }
    };
    tools.into_iter().map(check).collect()
}

impl Plugin {
    /// Compiles a component, and asks it for its tools, under the default limits and with no grants.
    ///
    /// # Errors
    /// If it is damaged or of another world, or fails to list sound tools.
    pub fn new(component: impl AsRef<[u8]>) -> Result<Plugin, Error> {
        Plugin::load("the plugin", Component::new(component.as_ref()))
    }

    /// Like [`Plugin::new`], for a file of the host's. It is read once.
    pub fn open(path: impl AsRef<Path>) -> Result<Plugin, Error> {
        Plugin::load(&path.as_ref().display().to_string(), read(path.as_ref())?)
    }

    /// Opens `FILE[:WORD,...]`, as the command line has it. Each word is a grant's name, or `sha256=HEX` to refuse a
    /// file with any other content before it is compiled.
    pub fn from_spec(spec: &str) -> Result<Plugin, Error> {
        let (path, words) = spec.rsplit_once(':').unwrap_or((spec, ""));
        let (mut grants, mut hashes) = (BTreeSet::new(), Vec::new());
        for word in words.split(',').filter(|word| !word.is_empty()) {
            let unknown = || invalid(format!("{spec}: `{word}' is not shell, write, network, run or sha256=HEX"));
            match word.strip_prefix("sha256=") {
                Some(hash) => hashes.push(hash),
                None => drop(grants.insert(PluginGrant::named(word).ok_or_else(unknown)?)),
            }
        }
        let component = read(Path::new(path))?;
        if hashes.iter().any(|hash| !hash.eq_ignore_ascii_case(&component.digest)) {
            return Err(invalid(format!("cannot load {path}: its SHA-256 is {}, not the one given", component.digest)));
        }
        Ok(Plugin { grants, ..Plugin::load(path, component)? })
    }

    fn load(name: &str, component: Component) -> Result<Plugin, Error> {
        let listed = Sandbox::new().act(false, "load", name.as_bytes(), |process| engine::list(process, &component))?;
        let tools = listed.map_err(|(_, cause)| cause).and_then(checked);
        let tools = tools.map_err(|cause| Error::new(Errno::ENOEXEC, format!("cannot load {name}: {cause}")))?;
        Ok(Plugin { component, tools: tools.into(), grants: BTreeSet::new() })
    }

    /// Adds a grant.
    pub fn grant(mut self, grant: PluginGrant) -> Plugin {
        self.grants.insert(grant);
        self
    }

    /// Whether it has this grant.
    pub fn has(&self, grant: PluginGrant) -> bool {
        self.grants.contains(&grant)
    }

    /// The component's SHA-256, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.component.digest
    }

    /// In the order that it declares them.
    pub fn tools(&self) -> &[PluginTool] {
        &self.tools
    }

    /// The call that invokes a tool on a JSON object. Its outcome has the result as standard output, or a message as
    /// standard error and the status 2 for bad input or 1 for any other failure.
    ///
    /// It can be given a directory, variables, a timeout and a token, or be made atomic. A sandbox refuses it if it
    /// is given arguments, options, a name or a dialect, and it reads no standard input.
    ///
    /// # Errors
    /// If there is no such tool, or the input is not a JSON object.
    pub fn call(&self, tool: &str, input: &str) -> Result<Call, Error> {
        if !self.tools.iter().any(|known| known.name == tool) {
            let names = Vec::from_iter(self.tools.iter().map(|known| &*known.name)).join(", ");
            return Err(Error::new(Errno::ENOENT, format!("the plugin has no tool {tool:?}; it has: {names}")));
        }
        object_of(input).map_err(|fault| invalid(format!("the input of {tool} {fault}")))?;
        let (component, grants) = (self.component.clone(), self.grants.clone());
        Ok(Call { plugin: Some(Invocation { component, grants, tool: tool.to_owned() }), ..Call::new(input) })
    }
}

fn read(path: &Path) -> Result<Component, Error> {
    let bytes = tellin_host::read_start(path, LONGEST_READ).map_err(Errno::from);
    bytes
        .map(|bytes| Component::new(&bytes))
        .map_err(|errno| Error::cannot("load", path.as_os_str().as_encoded_bytes(), errno))
}

impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plugin")
            .field("digest", &self.digest())
            .field("grants", &self.grants)
            .finish_non_exhaustive()
    }
}
