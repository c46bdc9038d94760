//! The options of a new sandbox. `docs/options.md` lists them.

use std::sync::Arc;

use serde_json::Value;
use tellin::{Dialect, DirectoryStore, MountMode, Persistence, Plugin, Policy, Sandbox, SandboxBuilder};

use crate::callbacks::{self, Callbacks};
use crate::{Fault, Params};

/// What a [`Door`](crate::Door) is opened from.
#[derive(Clone, Default)]
pub struct Setup {
    pub policy: Policy,
    /// All but the policy.
    pub builder: SandboxBuilder,
    pub dialect: Dialect,
    /// Whether there is a state file, to be saved after each change.
    pub saves_changes: bool,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) replay: Option<String>,
    /// The embedder's own commands, and where its own trees are mounted.
    pub(crate) commands: Vec<String>,
    pub(crate) provided: Vec<(String, MountMode)>,
}

/// An option that is wrong is the caller's mistake, whatever found it.
fn set(policy: Policy, key: &str, value: Value) -> Result<Policy, Fault> {
    let text = match value {
        Value::Array(values) if values.is_empty() && key == "only" => String::new(),
        Value::Array(values) => return values.into_iter().try_fold(policy, |policy, value| set(policy, key, value)),
        Value::Null if is_limit(key) => "none".to_owned(),
        Value::Null => return Ok(policy),
        Value::String(text) => text,
        Value::Number(number) if is_limit(key) => number.to_string(),
        Value::Bool(switch) if matches!(&*policy.get(key).concat(), "true" | "false") => switch.to_string(),
        _ => return Err(Fault::invalid(format!("{key} must be a string, or a list of them"))),
    };
    policy
        .set(key, text)
        .map_err(|error| if error.code() == "EINVAL" { Fault::invalid(error.to_string()) } else { error.into() })
}

const LIMITS: [&str; 10] =
    ["timeout", "memory", "disk", "files", "output", "script", "depth", "tasks", "download", "linger"];

fn is_limit(key: &str) -> bool {
    LIMITS.contains(&key) || matches!(key, "package-size" | "package-count")
}

fn read_packages(mut policy: Policy, mut given: Params) -> Result<Policy, Fault> {
    for (name, key) in
        [("enabled", "packages"), ("maxPackageBytes", "package-size"), ("maxInstalledPackages", "package-count")]
    {
        policy = given.take_raw(name).into_iter().try_fold(policy, |policy, value| set(policy, key, value))?;
    }
    let policy = given.texts("allowedHosts")?.into_iter().fold(policy, Policy::package_hosts);
    given.finish().map(|()| policy)
}

pub fn dialect(name: &str) -> Result<Dialect, Fault> {
    match name {
        "bash" => Ok(Dialect::Bash),
        "posix" => Ok(Dialect::Posix),
        "zsh" => Ok(Dialect::Zsh),
        _ => Err(Fault::invalid("dialect must be bash, posix or zsh")),
    }
}

fn mode(name: Option<&str>) -> Result<MountMode, Fault> {
    let modes = [MountMode::Overlay, MountMode::ReadOnly, MountMode::ReadWrite];
    let found = modes.into_iter().find(|mode| mode.as_str() == name.unwrap_or("overlay"));
    found.ok_or_else(|| Fault::invalid("a mount's mode must be overlay, ro or rw"))
}

/// The host's path, the guest's and the mode of what [`Policy::get`] gives for `mount`.
pub(crate) fn mount_parts(text: &str) -> [&str; 3] {
    let mut parts = text.rsplitn(3, ':');
    let [mode, guest, host] = [(); 3].map(|()| parts.next().unwrap_or_default());
    [host, guest, mode]
}

impl Setup {
    /// The options that cost the machine nothing new: limits, mounts, and where scripts start.
    fn read_basics(&mut self, options: &mut Params) -> Result<(), Fault> {
        options.flatten("limits")?;
        let mut policy = std::mem::take(&mut self.policy);
        for (name, key) in LIMITS.map(|key| (key, key)).into_iter().chain([("fsLimitBytes", "disk"), ("cwd", "cwd")]) {
            policy = options.take_raw(name).into_iter().try_fold(policy, |policy, value| set(policy, key, value))?;
        }
        self.policy = options.milliseconds("timeoutMs")?.into_iter().fold(policy, Policy::timeout);
        for (name, value) in options.pairs("env")? {
            let name = Some(name)
                .filter(|name| !name.contains('='))
                .ok_or_else(|| Fault::invalid("a name in env holds `='"))?;
            self.policy = set(std::mem::take(&mut self.policy), "env", format!("{name}={value}").into())?;
        }
        self.dialect = options.text("dialect")?.map_or(Ok(self.dialect), |name| dialect(&name))?;
        options.number("seed")?.into_iter().for_each(|seed| self.change(|builder| builder.seed(seed)));
        Ok(())
    }

    fn change(&mut self, change: impl FnOnce(SandboxBuilder) -> SandboxBuilder) {
        self.builder = change(std::mem::take(&mut self.builder));
    }

    /// Everything. With `callbacks`, also the options that say which of them there are.
    pub fn read(mut options: Params, callbacks: Option<Arc<dyn Callbacks>>) -> Result<Setup, Fault> {
        options.flatten("security")?;
        let mut setup = Setup::default();
        setup.policy = options.text("policy")?.into_iter().try_fold(setup.policy, Policy::load)?;
        setup.read_basics(&mut options)?;
        let mut policy = add_mounts(std::mem::take(&mut setup.policy), options.take("mounts"))?;
        for (name, key) in Policy::keys().map(|key| (key, key)).chain([("toolAllowlist", "only")]) {
            policy = options.take(name).into_iter().try_fold(policy, |policy, value| set(policy, key, value))?;
        }
        policy = options.group("packagePolicy")?.into_iter().try_fold(policy, read_packages)?;
        options.texts("plugins")?.iter().flatten().try_for_each(|spec| setup.add_plugin(spec))?;
        policy =
            options.pairs("secrets")?.into_iter().fold(policy, |policy, (rule, value)| policy.secret(&rule, value));
        setup.policy = options.text("trustCertificates")?.into_iter().fold(policy, Policy::trust_certificates);
        options.text("audit")?.into_iter().for_each(|path| setup.change(|builder| builder.audit_file(path)));
        options.text("record")?.into_iter().for_each(|path| setup.change(|builder| builder.record(path)));
        setup.replay = options.text("replay")?;
        setup.read_persistence(&mut options, callbacks.as_ref())?;
        callbacks.iter().try_for_each(|callbacks| setup.read_callbacks(&mut options, callbacks))?;
        options.finish().map(|()| setup)
    }

    /// # Errors
    /// If it cannot be loaded, or has a tool with the name of an earlier plugin's.
    pub fn add_plugin(&mut self, spec: &str) -> Result<(), Fault> {
        let plugin = Plugin::from_spec(spec)?;
        if let Some(tool) = plugin.tools().iter().find(|tool| self.plugin_with(&tool.name).is_some()) {
            return Err(Fault::invalid(format!("two plugins have a tool named {}", tool.name)));
        }
        self.plugins.push(plugin);
        Ok(())
    }

    pub(crate) fn plugin_with(&self, tool: &str) -> Option<&Plugin> {
        self.plugins.iter().find(|plugin| plugin.tools().iter().any(|known| known.name == tool))
    }

    fn read_persistence(&mut self, options: &mut Params, callbacks: Option<&Arc<dyn Callbacks>>) -> Result<(), Fault> {
        let mut given = match (options.text("state")?, options.group("persistence")?) {
            (Some(_), Some(_)) => return Err(Fault::invalid("give state or persistence, and not both")),
            (None, Some(given)) => given,
            (path, None) => {
                self.saves_changes = path.is_some();
                path.into_iter().for_each(|path| self.change(|builder| builder.persistence(Persistence::file(path))));
                return Ok(());
            }
        };
        let mut persistence = match given.text("mode")?.as_deref() {
            None | Some("ephemeral") => Persistence::ephemeral(),
            Some("session") => Persistence::session(),
            Some("persistent") => Persistence::persistent(),
            Some(_) => return Err(Fault::invalid("mode must be ephemeral, session or persistent")),
        };
        persistence =
            given.text("namespace")?.iter().fold(persistence, |persistence, name| persistence.namespace(name));
        persistence = given.milliseconds("autosaveMs")?.into_iter().fold(persistence, Persistence::autosave);
        persistence =
            given.text("directory")?.map(DirectoryStore::new).into_iter().fold(persistence, Persistence::store);
        if let Some(callbacks) = callbacks {
            if given.switch("store")? {
                persistence = persistence.store(callbacks::ForeignStore(callbacks.clone()));
            }
            if given.switch("onError")? {
                persistence = persistence.on_error(callbacks::on_autosave_error(callbacks.clone()));
            }
        }
        self.change(|builder| builder.persistence(persistence));
        given.finish()
    }

    fn read_callbacks(&mut self, options: &mut Params, callbacks: &Arc<dyn Callbacks>) -> Result<(), Fault> {
        if options.switch("onAuditEvent")? {
            self.change(|builder| builder.on_audit(callbacks::on_audit(callbacks.clone())));
        }
        if options.switch("onApproval")? {
            self.change(|builder| builder.on_approval(callbacks::on_approval(callbacks.clone())));
        }
        for name in options.texts("commands")?.unwrap_or_default() {
            self.change(|builder| builder.command(&name, crate::command::adapt(name.clone(), callbacks.clone())));
            self.commands.push(name);
        }
        for (guest, name) in options.pairs("providers")? {
            let (mode, tree) = (mode(Some(&name))?, callbacks::ForeignTree(callbacks.clone(), guest.clone()));
            self.change(|builder| builder.provider(&guest, tree, mode));
            self.provided.push((guest, mode));
        }
        Ok(())
    }

    /// A server's set-up, as a client's request changes it. `ceilings` has only the limits that the operator chose.
    ///
    /// # Errors
    /// `EACCES` if the request would widen what the server grants.
    pub fn narrowed(&self, mut options: Params, ceilings: &Policy) -> Result<Setup, Fault> {
        let wider = |what: String| Fault::new("EACCES", format!("{what}: a request cannot widen the server's grants"));
        let mut setup = self.clone();
        setup.read_basics(&mut options)?;
        let amount = |policy: &Policy, key| policy.get(key).concat().parse().unwrap_or(f64::INFINITY);
        if let Some(key) = LIMITS.into_iter().find(|key| amount(&setup.policy, key) > amount(ceilings, key)) {
            return Err(wider(format!("{key} is at most {}", ceilings.get(key).concat())));
        }
        if let Some(mounts) = options.take("mounts") {
            let (granted, mut policy) = (self.policy.get("mount"), setup.policy.without_mounts());
            for asked in add_mounts(Policy::new(), Some(mounts))?.get("mount") {
                let [host, guest, name] = mount_parts(&asked);
                let is_granted = |text: &String| {
                    let [own_host, own_guest, own_name] = mount_parts(text);
                    let real = |path| std::path::Path::new(path).canonicalize().ok();
                    let rank = |name| ["ro", "overlay", "rw"].iter().position(|known| *known == name);
                    // A rule on a path holds only while the mount keeps its place.
                    (guest == own_guest || !has_path_rules(&self.policy))
                        && real(host).is_some_and(|path| Some(path) == real(own_host))
                        && rank(name) <= rank(own_name)
                };
                let own = granted.iter().find(|text| is_granted(text));
                let own = own.ok_or_else(|| wider(format!("the server has no --mount that allows {asked}")))?;
                policy = policy.mount(mount_parts(own)[0], guest, mode(Some(name))?);
            }
            setup.policy = policy;
        }
        options.finish().map(|()| setup)
    }

    /// Its policy and start alone, to learn whether they are good.
    pub fn without_files(&self) -> Setup {
        let policy = self.policy.clone();
        Setup { policy, ..Setup::default() }
    }

    pub(crate) fn builder(&self) -> SandboxBuilder {
        self.builder.clone().policy(self.policy.clone())
    }

    pub(crate) fn build(&self) -> Result<Sandbox, Fault> {
        Ok(self.builder().build()?)
    }

    /// Whether the policy hides or protects anything.
    pub fn has_path_rules(&self) -> bool {
        has_path_rules(&self.policy)
    }
}

fn has_path_rules(policy: &Policy) -> bool {
    ["hide", "protect"].iter().any(|key| !policy.get(key).is_empty())
}

/// `{GUEST: HOST}`, `{GUEST: {host, mode}}`, or a list of `HOST:GUEST[:MODE]` and of `{host, guest, mode}`.
fn add_mounts(policy: Policy, mounts: Option<Value>) -> Result<Policy, Fault> {
    let mounts: Vec<_> = match mounts {
        None => Vec::new(),
        Some(Value::Object(mounts)) => mounts.into_iter().map(|(guest, mount)| (Some(guest), mount)).collect(),
        Some(Value::Array(mounts)) => mounts.into_iter().map(|mount| (None, mount)).collect(),
        Some(_) => return Err(Fault::invalid("mounts must be an object or a list")),
    };
    mounts.into_iter().try_fold(policy, |policy, mount| match mount {
        (Some(guest), Value::String(host)) => Ok(policy.mount(host, guest, MountMode::Overlay)),
        (None, text @ Value::String(_)) => set(policy, "mount", text),
        (guest, mount) => {
            let mut mount = Params::new(mount, "a mount")?;
            let (host, guest) = (mount.required("host")?, guest.map_or_else(|| mount.required("guest"), Ok)?);
            let mode = mode(mount.text("mode")?.as_deref())?;
            mount.finish().map(|()| policy.mount(host, guest, mode))
        }
    })
}
