//! What keeps a program in: the mounts of its namespace, and a Landlock ruleset.

use std::ffi::{CStr, CString};
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use tellin_kernel::{Errno, Result};

use super::exposure::{DEVICES, Shown, Surroundings};
use super::layout::{Layout, Role, View};
use super::stage::Stage;
use super::{System, as_bytes};

/// The newest that this code knows. An older kernel enforces what it can of it.
const LANDLOCK: ABI = ABI::V10;
/// The supervisor is a copy of the embedder, so even its command line is kept from view.
const HIDE_PROCESSES: &CStr = c"hidepid=ptraceable";

/// One step in setting up a new namespace, ready for a process that may not allocate.
pub(super) enum Step {
    Write {
        path: &'static CStr,
        text: String,
    },
    /// Cuts the namespace's mounts off from the host's.
    Detach,
    Mount {
        kind: &'static CStr,
        target: CString,
        options: CString,
        is_read_only: bool,
    },
    Bind {
        source: CString,
        target: CString,
    },
    /// Makes a mount read-only, with those beneath it if `is_recursive`.
    Seal {
        target: CString,
        is_recursive: bool,
        allows_devices: bool,
    },
    Pivot(CString),
    RaiseLoopback,
}

pub(super) fn c_path(path: &Path) -> Result<CString> {
    CString::new(as_bytes(path)).or(Err(Errno::EINVAL))
}

fn first_steps() -> Vec<Step> {
    let map = |id: u32| format!("{id} {id} 1");
    vec![
        Step::Write { path: c"/proc/self/setgroups", text: "deny".to_owned() },
        Step::Write { path: c"/proc/self/uid_map", text: map(rustix::process::geteuid().as_raw()) },
        Step::Write { path: c"/proc/self/gid_map", text: map(rustix::process::getegid().as_raw()) },
        Step::Detach,
    ]
}

/// The steps that a container or a distribution is likeliest to forbid.
pub(super) fn trial_steps() -> Vec<Step> {
    let processes =
        Step::Mount { kind: c"proc", target: c"/proc".into(), options: HIDE_PROCESSES.into(), is_read_only: true };
    first_steps().into_iter().chain([processes]).collect()
}

/// The steps that make the stage the root, or none for a plain view.
pub(super) fn steps(
    layout: &Layout,
    stage: &Stage,
    surroundings: &Surroundings,
    allows_network: bool,
) -> Result<Vec<Step>> {
    if layout.view == View::Plain {
        return Ok(Vec::new());
    }
    let mut steps = first_steps();
    let inside = |path: &Path| c_path(&layout.on_host(path));
    let mount = |kind, target: &str, options: &CStr, is_read_only| {
        Ok::<_, Errno>(Step::Mount { kind, target: inside(Path::new(target))?, options: options.into(), is_read_only })
    };
    if layout.view == View::Layered {
        steps.extend(layers(layout, stage)?);
    }
    steps.push(Step::Bind { source: c_path(&layout.root)?, target: c_path(&layout.root)? });
    // Each mount becomes one of the namespace's too, so that a read-only one does not reach into those within it.
    for (guest, _) in &layout.mounts {
        steps.push(Step::Bind { source: inside(guest)?, target: inside(guest)? });
    }
    for (guest, role) in &layout.mounts {
        if matches!(role, Role::Mount { is_read_only: true, .. }) {
            steps.push(Step::Seal { target: inside(guest)?, is_recursive: false, allows_devices: false });
        }
    }
    let mut bind = |source: &Path, path: &Path, is_writable: bool, allows_devices| {
        steps.push(Step::Bind { source: c_path(source)?, target: inside(path)? });
        let target = inside(path)?;
        steps.extend((!is_writable).then_some(Step::Seal { target, is_recursive: true, allows_devices }));
        Ok::<_, Errno>(())
    };
    for (path, shown) in &layout.exposure.0 {
        if let Shown::Entry { is_writable, .. } = shown {
            bind(path, path, *is_writable, false)?;
        }
    }
    DEVICES.iter().map(Path::new).try_for_each(|device| bind(device, device, false, true))?;
    let nothing = stage.path.join("nothing");
    stage.part("nothing", true)?;
    let is_covered =
        |secret: &Path| secret.ancestors().skip(1).any(|above| surroundings.secrets.iter().any(|other| other == above));
    for secret in surroundings.secrets.iter().filter(|secret| layout.exposure.holds(secret) && !is_covered(secret)) {
        match secret.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => bind(&nothing, secret, false, false)?,
            Ok(_) => bind(Path::new("/dev/null"), secret, false, false)?,
            Err(_) => {}
        }
    }
    steps.push(mount(c"proc", "/proc", HIDE_PROCESSES, true)?);
    steps.push(mount(c"tmpfs", "/dev/shm", c"size=256m", false)?);
    steps.push(Step::Pivot(c_path(&layout.root)?));
    steps.extend((!allows_network).then_some(Step::RaiseLoopback));
    Ok(steps)
}

/// The mounts that lay parts of the stage over the host's directories.
fn layers(layout: &Layout, stage: &Stage) -> Result<Vec<Step>> {
    let (work, mut steps) = (stage.part("work", false)?, Vec::new());
    for (index, (guest, role)) in layout.mounts.iter().enumerate() {
        let Role::Mount { lower: Some(lower), .. } = role else { continue };
        rustix::fs::mkdirat(&work, index.to_string(), rustix::fs::Mode::RWXU).system()?;
        let (upper, work) = (layout.on_host(guest), stage.path.join(format!("work/{index}")));
        let mut options = b"userxattr,volatile".to_vec();
        for (name, path) in [("lowerdir", lower), ("upperdir", &upper), ("workdir", &work)] {
            if as_bytes(path).iter().any(|byte| b",:\\".contains(byte)) {
                return Err(Errno::EINVAL);
            }
            options.extend([b",", name.as_bytes(), b"=", as_bytes(path)].concat());
        }
        let options = CString::new(options).or(Err(Errno::EINVAL))?;
        steps.push(Step::Mount { kind: c"overlay", target: c_path(&upper)?, options, is_read_only: false });
    }
    Ok(steps)
}

pub(super) fn has_landlock() -> bool {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(LANDLOCK)).and_then(Ruleset::create);
    ruleset.is_ok_and(|ruleset| Option::<OwnedFd>::from(ruleset).is_some())
}

/// `None` where the kernel has no Landlock.
pub(super) fn ruleset(layout: &Layout, allows_network: bool) -> Result<Option<OwnedFd>, RulesetError> {
    let (all, read) = (AccessFs::from_all(LANDLOCK), AccessFs::from_read(LANDLOCK) & !AccessFs::ResolveUnix);
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(LANDLOCK))?;
    // In a namespace there is no network but a loopback of the program's own, which tests may well use.
    if layout.view == View::Plain && !allows_network {
        ruleset = ruleset.handle_access(AccessNet::from_all(LANDLOCK))?;
    }
    // There, too, everything lies beneath the stage's root, and it is the mounts that are read-only.
    let mut ruleset = ruleset.create()?.add_rules(path_beneath_rules([&layout.root], all))?;
    if layout.view == View::Plain {
        ruleset = ruleset.add_rules(path_beneath_rules(DEVICES, read | AccessFs::WriteFile | AccessFs::Truncate))?;
        ruleset = ruleset.add_rules(path_beneath_rules(["/proc", "/sys/fs/cgroup"], read))?;
        for (path, shown) in &layout.exposure.0 {
            if let Shown::Entry { is_writable, .. } = shown {
                ruleset = ruleset.add_rules(path_beneath_rules([path], if *is_writable { all } else { read }))?;
            }
        }
    }
    Ok(ruleset.into())
}
