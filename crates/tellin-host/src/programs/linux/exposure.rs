//! Which of the host's own paths a program can reach: the system, and toolchains.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::ProgramRules;

const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store", "/sys/devices/system/cpu"];
pub(super) const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// What belongs with a directory of programs, in the one above it.
const BESIDE_PROGRAMS: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// A toolchain's variable, its usual place in the home directory, and its parts that hold no credentials.
const TOOLCHAINS: [(&str, &str, &[&str]); 7] = [
    ("CARGO_HOME", ".cargo", &["bin", "registry", "git", "config", "config.toml"]),
    ("RUSTUP_HOME", ".rustup", &[""]),
    ("PYENV_ROOT", ".pyenv", &[""]),
    ("RBENV_ROOT", ".rbenv", &[""]),
    ("GOROOT", "", &[""]),
    ("JAVA_HOME", "", &[""]),
    ("HOMEBREW_PREFIX", "", &["Cellar", "opt", "etc"]),
];
const MOST_LINKS: usize = 40;

#[derive(Clone, PartialEq)]
pub(super) enum Shown {
    Link(PathBuf),
    Entry { is_directory: bool, is_writable: bool },
}

/// Paths with no link above their last name. A directory stands for all that it holds.
#[derive(Clone, Default)]
pub(super) struct Exposure(pub(super) BTreeMap<PathBuf, Shown>);

impl Exposure {
    /// The entry that `path` leads to. The links on the way are shown.
    fn resolve(&mut self, path: &Path, links: usize) -> Option<PathBuf> {
        let (mut walked, mut rest) = (PathBuf::from("/"), path.components());
        while let Some(component) = rest.next() {
            match component {
                Component::Normal(name) => walked.push(name),
                Component::ParentDir => drop(walked.pop()),
                _ => continue,
            }
            if let Ok(target) = walked.read_link() {
                let onward = walked.parent()?.join(&target).join(rest);
                self.0.insert(walked, Shown::Link(target));
                return self.resolve(&onward, links.checked_sub(1)?);
            }
        }
        Some(walked)
    }

    fn show(&mut self, path: &Path, is_writable: bool) {
        let Some((path, Ok(metadata))) = self.resolve(path, MOST_LINKS).map(|path| (path.clone(), path.metadata()))
        else {
            return;
        };
        let is_writable = is_writable || matches!(self.0.get(&path), Some(Shown::Entry { is_writable: true, .. }));
        self.0.insert(path, Shown::Entry { is_directory: metadata.is_dir(), is_writable });
    }

    /// The same less `holes`, and with no entry that another covers. A directory above a hole gives way to its entries.
    pub(super) fn without(&self, holes: &[PathBuf]) -> Exposure {
        let mut result = Exposure::default();
        self.0.iter().for_each(|(path, shown)| result.add_around(path, shown.clone(), holes));
        result
    }

    fn add_around(&mut self, path: &Path, shown: Shown, holes: &[PathBuf]) {
        let is_writable = matches!(shown, Shown::Entry { is_writable: true, .. });
        let covers = |above: &Path| match self.0.get(above) {
            Some(Shown::Entry { is_writable: writable, .. }) => *writable || !is_writable,
            _ => false,
        };
        if path.ancestors().any(covers) {
            return;
        }
        if matches!(shown, Shown::Link(_)) || !holes.iter().any(|hole| hole != path && hole.starts_with(path)) {
            return drop(self.0.insert(path.to_owned(), shown));
        }
        for entry in path.read_dir().into_iter().flatten().flatten().filter(|entry| !holes.contains(&entry.path())) {
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let shown = entry.path().read_link().map_or(Shown::Entry { is_directory, is_writable }, Shown::Link);
            self.add_around(&entry.path(), shown, holes);
        }
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.0.contains_key(above))
    }
}

/// What is the same for every program.
pub(super) struct Surroundings {
    exposure: Exposure,
    home: Option<PathBuf>,
    /// The mounted directories and the stages, which a program sees only as the sandbox shows them.
    pub(super) private: Vec<PathBuf>,
    /// What `/etc` keeps from ordinary users, and root could read.
    pub(super) secrets: Vec<PathBuf>,
    /// The host's `PATH`, less what cannot be reached.
    pub(super) search_path: Vec<PathBuf>,
    pub(super) toolchain_homes: Vec<(&'static str, PathBuf)>,
}

impl Surroundings {
    pub(super) fn survey(rules: &ProgramRules, search_path: &[PathBuf], stages: &Path) -> Surroundings {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let private = rules.mounts.iter().map(|(host, _)| host.clone()).chain([stages.to_owned()]).collect();
        let (exposure, search_directories, toolchain_homes) = Default::default();
        let mut all = Surroundings {
            exposure,
            home,
            private,
            secrets: secrets(),
            search_path: search_directories,
            toolchain_homes,
        };
        let mut exposure = Exposure::default();
        SYSTEM.iter().for_each(|path| exposure.show(Path::new(path), false));
        for (variable, usual, parts) in TOOLCHAINS {
            let usual = all.home.as_ref().filter(|_| !usual.is_empty()).map(|home| home.join(usual));
            let place = std::env::var_os(variable).map(PathBuf::from).or(usual);
            if let Some(place) = place.filter(|place| place.is_absolute() && all.is_apart_from_home(place)) {
                parts.iter().for_each(|part| exposure.show(&place.join(part), false));
                all.toolchain_homes.push((variable, place));
            }
        }
        for directory in search_path {
            if all.is_apart_from_home(directory) && !all.is_private(directory) && !all.search_path.contains(directory) {
                all.show_programs(&mut exposure, directory);
                all.search_path.push(directory.clone());
            }
        }
        if rules.allows_network {
            exposure.show(Path::new("/etc/resolv.conf"), false);
        }
        rules.readable.iter().for_each(|path| exposure.show(path, false));
        rules.writable.iter().for_each(|path| exposure.show(path, true));
        Surroundings { exposure, ..all }
    }

    /// Whether this exists, and showing it would not show the whole home directory.
    fn is_apart_from_home(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| !self.home.as_deref().unwrap_or(Path::new("/")).starts_with(path))
    }

    fn is_private(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.private.iter().any(|private| path.starts_with(private)))
    }

    /// Shows a directory of programs, with the libraries that are installed beside it.
    fn show_programs(&self, exposure: &mut Exposure, directory: &Path) {
        exposure.show(directory, false);
        let Some(prefix) = directory.parent().filter(|prefix| is_bin(directory) && self.is_apart_from_home(prefix))
        else {
            return;
        };
        // That one holds the data of the user's applications.
        let parts = BESIDE_PROGRAMS.iter().filter(|part| **part != "share" || !prefix.ends_with(".local"));
        for path in parts.map(|part| prefix.join(part)) {
            if self.is_private(directory) || !self.is_private(&path) {
                exposure.show(&path, false);
            }
        }
    }

    /// What this program can reach.
    pub(super) fn exposure_for(&self, program: &Path) -> Exposure {
        let mut exposure = self.exposure.clone();
        for file in [program.to_owned()].into_iter().chain(program.canonicalize()) {
            exposure.show(&file, false);
            let Some(directory) = file.parent() else { continue };
            let is_environment = || directory.with_file_name("pyvenv.cfg").exists();
            if is_bin(directory) && (!self.is_private(directory) || is_environment()) {
                self.show_programs(&mut exposure, directory);
            }
            let package = directory.ancestors().find(|above| above.parent() == Some(Path::new("/opt")));
            package.filter(|package| !self.is_private(package)).inspect(|package| exposure.show(package, false));
        }
        exposure
    }
}

fn is_bin(directory: &Path) -> bool {
    ["bin", "sbin"].map(|name| Some(OsStr::new(name))).contains(&directory.file_name())
}

fn secrets() -> Vec<PathBuf> {
    let entries = ["/etc", "/etc/ssh", "/etc/ssl"].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let is_secret = |entry: &std::fs::DirEntry| entry.metadata().is_ok_and(|metadata| metadata.mode() & 0o004 == 0);
    entries.filter(is_secret).map(|entry| entry.path()).collect()
}
