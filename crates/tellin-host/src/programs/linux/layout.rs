//! Where the sandbox's files and the host's meet, in the tree that a program sees.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use tellin_kernel::{MountMode, Process};

use super::exposure::{DEVICES, Exposure, Shown};
use super::{ProgramLauncher, as_bytes, as_path};

/// The directories of the root that are the host's, so that a script cannot put a library in a program's way.
const RESERVED: [&str; 11] = ["bin", "dev", "etc", "lib", "lib32", "lib64", "libx32", "proc", "sbin", "sys", "usr"];
const DESCRIPTOR_LINKS: [(&str, &str); 4] =
    [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
/// A mount with more than this is not copied, where it need not be. Each entry counts for a sixteenth of a MiB.
const LARGE_MOUNT: u64 = 64 << 20;
const ENTRY_WEIGHT: u64 = 64 << 10;

/// How a program sees its stage, best first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    /// As `Mapped`, and large mounts are not copied: overlayfs lays the stage over the host's directory.
    Layered,
    /// As its root, in namespaces of its own.
    Mapped,
    /// As a directory of the host's.
    Plain,
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Role {
    /// It leads to other places, and is the sandbox's own directory if there is one.
    #[default]
    Way,
    /// Nothing of the sandbox's is staged here.
    Reserved,
    /// The root of one of the sandbox's mounts.
    Mount {
        is_read_only: bool,
        /// The embedder's own tree, whose times say nothing of its content.
        is_provider: bool,
        /// The host's directory that shows through.
        lower: Option<PathBuf>,
    },
    /// Something of the host's will be mounted here.
    Point {
        is_directory: bool,
    },
    Link(PathBuf),
}

#[derive(Default)]
pub(super) struct Place {
    pub(super) role: Role,
    pub(super) children: BTreeMap<Vec<u8>, Place>,
}

impl Place {
    /// Whether the stage has this entry only for the sake of the host's paths.
    pub(super) fn is_scaffold(&self) -> bool {
        !matches!(self.role, Role::Way | Role::Mount { .. })
    }

    fn set(&mut self, path: &Path, role: Role) {
        let mut place = self;
        for component in path.components() {
            if let Component::Normal(name) = component {
                if matches!(place.role, Role::Link(_)) {
                    place.role = Role::Reserved;
                }
                place = place.children.entry(name.as_bytes().to_vec()).or_default();
            }
        }
        place.role = role;
    }
}

pub(super) struct Layout {
    pub(super) view: View,
    /// The stage's root, on the host.
    pub(super) root: PathBuf,
    pub(super) places: Place,
    pub(super) exposure: Exposure,
    /// The sandbox's mounts, outer ones first.
    pub(super) mounts: Vec<(PathBuf, Role)>,
}

impl Layout {
    pub(super) fn new(
        launcher: &ProgramLauncher,
        process: &Process,
        program: &Path,
        root: PathBuf,
        view: View,
    ) -> Layout {
        let (surroundings, mut places, mut mounts) = (launcher.surroundings(), Place::default(), Vec::new());
        RESERVED.iter().for_each(|name| places.set(Path::new(name), Role::Reserved));
        let mut omitted = Vec::new();
        for (guest, mode) in process.mount_points().into_iter().filter_map(|point| Some((point.path, point.mode?))) {
            let is_here = |(_, given): &&(PathBuf, Vec<u8>)| process.realpath(given).is_ok_and(|real| real == guest);
            let host = launcher.rules.mounts.iter().find(is_here).map(|(host, _)| host);
            let guest = as_path(&guest).to_owned();
            // A stage must not be copied into itself.
            let stages = host.and_then(|host| launcher.stages.base().strip_prefix(host).ok());
            omitted.extend(stages.map(|stages| guest.join(stages)));
            let is_layered = |(above, role): &(PathBuf, Role)| {
                guest.starts_with(above) && matches!(role, Role::Mount { lower: Some(_), .. })
            };
            let can_layer = view == View::Layered && stages.is_none() && !mounts.iter().any(is_layered);
            let lower = host.filter(|host| can_layer && is_large(host)).cloned();
            mounts.push((
                guest,
                Role::Mount { is_read_only: mode == MountMode::ReadOnly, is_provider: host.is_none(), lower },
            ));
        }
        let mut holes = surroundings.private.clone();
        let mut exposure = surroundings.exposure_for(program);
        if view == View::Plain {
            holes.extend(surroundings.secrets.iter().cloned());
            exposure = exposure.without(&holes);
        } else {
            holes.extend(mounts.iter().map(|(guest, _)| guest.clone()));
            // A program's own directories may be in a mount, but none takes the place of a whole one.
            exposure = exposure.without(&holes);
            exposure.0.retain(|path, _| mounts.iter().all(|(guest, _)| guest != path));
            places.make_room(&exposure);
        }
        mounts.iter().for_each(|(guest, role)| places.set(guest, role.clone()));
        omitted.iter().for_each(|path| places.set(path, Role::Reserved));
        let has_layers = mounts.iter().any(|(_, role)| matches!(role, Role::Mount { lower: Some(_), .. }));
        let view = if view == View::Layered && !has_layers { View::Mapped } else { view };
        Layout { view, root, places, exposure, mounts }
    }

    /// Where one of the sandbox's absolute paths is on the host.
    pub(super) fn on_host(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    pub(super) fn is_hosts(&self, path: &Path) -> bool {
        RESERVED.iter().any(|name| path.starts_with(Path::new("/").join(name))) || self.exposure.holds(path)
    }

    /// Whether the program finds this absolute path of the sandbox's only in the stage, under another name.
    pub(super) fn is_displaced(&self, path: &Path) -> bool {
        self.view == View::Plain
            && path.is_absolute()
            && !path.starts_with(&self.root)
            && (self.mounts.iter().any(|(guest, _)| path.starts_with(guest)) || !self.is_hosts(path))
    }

    /// The name by which the program finds a path of the sandbox's.
    pub(super) fn outward(&self, path: &[u8]) -> Vec<u8> {
        if self.is_displaced(as_path(path)) { [as_bytes(&self.root), path].concat() } else { path.to_vec() }
    }

    /// The sandbox's name for a path that the program gave.
    pub(super) fn inward<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        path.strip_prefix(as_bytes(&self.root)).filter(|rest| rest.starts_with(b"/")).unwrap_or(path)
    }
}

impl Place {
    fn make_room(&mut self, exposure: &Exposure) {
        for (path, shown) in &exposure.0 {
            let role = match shown {
                Shown::Link(target) => Role::Link(target.clone()),
                Shown::Entry { is_directory, .. } => Role::Point { is_directory: *is_directory },
            };
            self.set(path, role);
        }
        DEVICES.iter().for_each(|path| self.set(Path::new(path), Role::Point { is_directory: false }));
        ["/proc", "/dev/shm"].iter().for_each(|path| self.set(Path::new(path), Role::Point { is_directory: true }));
        for (name, target) in DESCRIPTOR_LINKS {
            self.set(&Path::new("/dev").join(name), Role::Link(target.into()));
        }
    }
}

/// It looks no further than it must to know.
fn is_large(directory: &Path) -> bool {
    let (mut weight, mut pending) = (0, vec![directory.to_owned()]);
    while let Some(directory) = pending.pop() {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            weight += ENTRY_WEIGHT + metadata.len();
            if weight > LARGE_MOUNT {
                return true;
            }
            pending.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    false
}
