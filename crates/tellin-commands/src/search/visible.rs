//! The walk of rg and fd, which passes over hidden files and those that ignore files name.
//!
//! The `ignore` crate only matches here: its own walker and loaders would read the host.

use super::walk::{Step, Walk};
use crate::frame::*;
use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::Types;
use tellin_kernel::memory::Charge;
use tellin_kernel::{FileKind, Metadata, Process};

/// Globs are compiled by a library, which takes no fuel and nests by recursion.
const MAX_GLOBS_SIZE: usize = 256 << 10;
const MAX_BRACES: usize = 64;
/// Roughly what a compiled glob takes for each of its bytes.
const GLOB_WEIGHT: usize = 128;

/// Checks and pays for a list of globs, one a line.
pub fn admit_globs(process: &Process, globs: &[u8]) -> Result<Charge> {
    if globs.len() > MAX_GLOBS_SIZE || globs.lines().any(|glob| memchr::memchr_iter(b'{', glob).count() > MAX_BRACES) {
        return Err(Error::unsupported(format!("over {MAX_GLOBS_SIZE} bytes of globs, or {MAX_BRACES} braces in one")));
    }
    process.tick(8 * globs.len())?;
    Ok(Charge::new(GLOB_WEIGHT * globs.len())?)
}

pub fn library_error(error: impl ToString) -> Error {
    Error::message(error.to_string())
}

/// What decides whether a file is seen.
pub struct Rules {
    /// The command's own ignore file, which outranks `.ignore`.
    own_name: &'static str,
    pub shows_hidden: bool,
    pub reads_dot: bool,
    pub reads_git: bool,
    pub reads_exclude: bool,
    pub reads_global: bool,
    pub reads_parents: bool,
    /// Whether git's files count only inside a repository.
    pub requires_git: bool,
    pub ignores_case: bool,
    pub follows_links: bool,
    pub one_device: bool,
    pub max_depth: usize,
    pub types: Types,
    overrides: Override,
    global: Option<Gitignore>,
    /// The ignore files that were named. The last outranks the others.
    named: Vec<Gitignore>,
    charge: Charge,
}

impl Rules {
    pub fn new(own_name: &'static str) -> Rules {
        Rules {
            own_name,
            shows_hidden: false,
            reads_dot: true,
            reads_git: true,
            reads_exclude: true,
            reads_global: true,
            reads_parents: true,
            requires_git: true,
            ignores_case: false,
            follows_links: false,
            one_device: false,
            max_depth: usize::MAX,
            types: Types::empty(),
            overrides: Override::empty(),
            global: None,
            named: Vec::new(),
            charge: Charge::default(),
        }
    }

    pub fn read_ignore_files(&mut self, reads: bool) {
        (self.reads_dot, self.reads_git, self.reads_exclude) = (reads, reads, reads);
        (self.reads_global, self.reads_parents) = (reads, reads);
    }

    /// Sets the globs that outrank every ignore file, each with whether it ignores case. A `!` excludes.
    pub fn set_globs(&mut self, process: &Process, root: &[u8], globs: &[(impl AsRef<[u8]>, bool)]) -> Result {
        if globs.is_empty() {
            return Ok(());
        }
        let all = bstr::join("\n", globs.iter().map(|glob| glob.0.as_ref()));
        self.charge.grow(admit_globs(process, &all)?.size())?;
        let mut builder = OverrideBuilder::new(root.to_path_lossy());
        for (glob, ignores_case) in globs {
            builder.case_insensitive(*ignores_case).map_err(library_error)?;
            builder.add(&glob.as_ref().to_str_lossy()).map_err(library_error)?;
        }
        self.overrides = builder.build().map_err(library_error)?;
        Ok(())
    }

    /// A line that is no glob is passed over, as git does.
    fn load(&self, process: &Process, path: &[u8], charge: &mut Charge) -> Result<Gitignore> {
        let text = process.read_file(path)?;
        charge.grow(admit_globs(process, &text)?.size())?;
        let mut builder = GitignoreBuilder::new(".");
        builder.case_insensitive(self.ignores_case).map_err(library_error)?;
        for line in text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).lines() {
            _ = builder.add_line(None, &line.to_str_lossy());
        }
        builder.build().map_err(library_error)
    }

    fn load_if_present(&self, process: &Process, path: &[u8], charge: &mut Charge) -> Result<Option<Gitignore>> {
        match self.load(process, path, charge) {
            Err(Error::System(errno)) if errno != Errno::Stopped => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    pub fn add_file(&mut self, process: &Process, path: &[u8]) -> Result {
        let mut charge = Charge::default();
        self.named.push(self.load(process, path, &mut charge)?);
        Ok(self.charge.grow(charge.size())?)
    }

    /// Reads the user's own list of what git ignores. Call it once the rules are set.
    pub fn load_global(&mut self, process: &Process) -> Result {
        if !self.reads_global || !self.reads_git {
            return Ok(());
        }
        let home = process.env().get(b"HOME").unwrap_or_default().to_vec();
        let configured = |path: &Vec<u8>| {
            let text = process.read_file(path).ok()?;
            let mut settings = text.lines().filter_map(|line| line.split_once_str("="));
            let (_, value) = settings.find(|(name, _)| name.trim_ascii().eq_ignore_ascii_case(b"excludesfile"))?;
            Some(value.trim_ascii().replace("\"", "").replace("~", &home))
        };
        let path = [[&home[..], b"/.gitconfig"].concat(), configuration_path(process, "git/config")]
            .iter()
            .find_map(configured);
        let mut charge = Charge::default();
        self.global = self.load_if_present(
            process,
            &path.unwrap_or_else(|| configuration_path(process, "git/ignore")),
            &mut charge,
        )?;
        Ok(self.charge.grow(charge.size())?)
    }
}

/// The path of a file in the user's directory of settings.
pub fn configuration_path(process: &Process, name: &str) -> Vec<u8> {
    let environment = process.env();
    match environment.get(b"XDG_CONFIG_HOME").filter(|directory| !directory.is_empty()) {
        Some(directory) => [directory, b"/", name.as_bytes()].concat(),
        None => [environment.get(b"HOME").unwrap_or_default(), b"/.config/", name.as_bytes()].concat(),
    }
}

/// The ignore files of one directory.
#[derive(Default)]
struct Layer {
    /// The length of the directory's real path, with a slash after it.
    prefix_length: usize,
    /// From the highest rank: the command's own, `.ignore`, `.gitignore` and the repository's `exclude`.
    lists: [Option<Gitignore>; 4],
    is_repository: bool,
    charge: Charge,
}

/// Why a part of the tree was not seen.
pub enum Trouble {
    System(Errno),
    /// A link leads back to this enclosing directory.
    Loop(Vec<u8>),
    BrokenLink,
}

pub struct Visible<'a> {
    process: &'a Process,
    rules: &'a Rules,
    pub walk: Walk<'a>,
    /// One for each directory above the root, then one for each that has been entered.
    layers: Vec<Layer>,
    /// The real path of the root, with a slash after it, and then the path of the entry below the root.
    real_path: Vec<u8>,
    root_length: usize,
    device: u64,
    /// Whether the next step enters the current entry. Clear it to prune.
    pub descends: bool,
}

impl<'a> Visible<'a> {
    /// `root` is a directory, and is not itself yielded.
    pub fn new(process: &'a Process, rules: &'a Rules, root: &[u8]) -> Result<Self> {
        let walk = Walk::new(process, root);
        let mut real_path = process.realpath(walk.path())?;
        if real_path != b"/" {
            real_path.push(b'/');
        }
        let (root_length, descends) = (real_path.len(), rules.max_depth > 0);
        let device = if rules.one_device { process.stat(walk.path())?.device } else { 0 };
        let mut this = Visible { process, rules, walk, layers: Vec::new(), real_path, root_length, device, descends };
        for slash in memchr::memchr_iter(b'/', &this.real_path[..root_length - 1]) {
            let directory = &this.real_path[..=slash];
            let has = |name: &str| {
                (rules.reads_parents || rules.reads_git && name == ".git")
                    && process.lstat(&[directory, name.as_bytes()].concat()).is_ok()
            };
            this.layers.push(this.layer(directory, has)?);
        }
        Ok(this)
    }

    /// `directory` ends with a slash, and `has` tells whether it holds a name.
    fn layer(&self, directory: &[u8], has: impl Fn(&str) -> bool) -> Result<Layer> {
        let rules = self.rules;
        let mut layer = Layer { prefix_length: directory.len(), is_repository: has(".git"), ..Layer::default() };
        let wanted = [
            (rules.own_name, rules.reads_dot && has(rules.own_name)),
            (".ignore", rules.reads_dot && has(".ignore")),
            (".gitignore", rules.reads_git && has(".gitignore")),
            (".git/info/exclude", rules.reads_git && rules.reads_exclude && layer.is_repository),
        ];
        for (list, (name, _)) in layer.lists.iter_mut().zip(wanted).filter(|(_, wanted)| wanted.1) {
            *list = rules.load_if_present(self.process, &[directory, name.as_bytes()].concat(), &mut layer.charge)?;
        }
        Ok(layer)
    }

    fn locate(&mut self) {
        self.real_path.truncate(self.root_length);
        self.real_path.extend_from_slice(self.walk.relative_path());
    }

    /// The absolute path of the entry, in which only the root's links are resolved.
    pub fn real_path(&self) -> &[u8] {
        &self.real_path
    }

    fn enter(&mut self, metadata: Option<Metadata>) -> Result<Option<Trouble>> {
        match self.walk.enter(metadata.as_ref()) {
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(errno) => return Ok(Some(Trouble::System(errno))),
            Ok(()) => {}
        }
        if !self.real_path.ends_with(b"/") {
            self.real_path.push(b'/');
        }
        let entries = self.walk.coming();
        let has = |name: &str| entries.binary_search_by(|entry| entry.name[..].cmp(name.as_bytes())).is_ok();
        self.layers.push(self.layer(&self.real_path, has)?);
        Ok(None)
    }

    /// Whether the ignore files say to show the entry, if they speak of it.
    fn listed(&self, is_directory: bool) -> Option<bool> {
        let ask = |list: &Gitignore, path: &[u8]| verdict(list.matched(path.to_path_lossy(), is_directory));
        let repository = self.layers.iter().rposition(|layer| layer.is_repository);
        let git_start = repository.or((!self.rules.requires_git).then_some(0));
        let by_rank = |rank: usize| {
            let mut layers = self.layers[if rank < 2 { 0 } else { git_start? }..].iter().rev();
            layers.find_map(|layer| ask(layer.lists[rank].as_ref()?, &self.real_path[layer.prefix_length..]))
        };
        let mut others = self.rules.global.iter().filter(|_| git_start.is_some()).chain(self.rules.named.iter().rev());
        (0..4).find_map(by_rank).or_else(|| others.find_map(|list| ask(list, self.walk.path())))
    }

    fn shows(&self, is_directory: bool) -> bool {
        let path = self.walk.path().to_path_lossy();
        verdict(self.rules.overrides.matched(&path, is_directory)).unwrap_or_else(|| {
            let listed = self.listed(is_directory);
            let typed =
                if listed == Some(false) { None } else { verdict(self.rules.types.matched(&path, is_directory)) };
            typed.or(listed).unwrap_or(self.rules.shows_hidden || !self.walk.name().starts_with(b"."))
        })
    }

    /// Goes to the next entry that is to be seen, and gives its kind, or the trouble at [`Walk::path`].
    pub fn advance(&mut self) -> Result<Option<Result<FileKind, Trouble>>> {
        let (process, rules) = (self.process, self.rules);
        if std::mem::take(&mut self.descends)
            && let Some(trouble) =
                self.enter(rules.follows_links.then(|| process.stat(self.walk.path()).ok()).flatten())?
        {
            return Ok(Some(Err(trouble)));
        }
        while let Some(step) = self.walk.step()? {
            let Step::Entry(mut kind) = step else {
                self.layers.pop();
                continue;
            };
            process.tick(4 * self.layers.len())?;
            self.locate();
            if kind == FileKind::Symlink && rules.follows_links {
                let trouble = match process.stat(self.walk.path()) {
                    Ok(target) => {
                        kind = target.kind;
                        self.walk.ancestor(&target).map(|ancestor| Trouble::Loop(ancestor.to_vec()))
                    }
                    Err(Errno::ENOENT) => Some(Trouble::BrokenLink),
                    Err(errno) => Some(Trouble::System(errno)),
                };
                if let Some(trouble) = trouble {
                    return Ok(Some(Err(trouble)));
                }
            }
            if self.shows(kind == FileKind::Directory) {
                self.descends = kind == FileKind::Directory
                    && self.walk.depth() < rules.max_depth
                    && (!rules.one_device || process.stat(self.walk.path()).is_ok_and(|it| it.device == self.device));
                return Ok(Some(Ok(kind)));
            }
        }
        Ok(None)
    }
}

fn verdict<T>(found: Match<T>) -> Option<bool> {
    (!found.is_none()).then(|| found.is_whitelist())
}

impl Trouble {
    /// In the words of Rust's standard library, which the real tools use.
    pub fn describe(&self, path: &[u8]) -> Vec<u8> {
        match self {
            Trouble::System(errno) => [path, format!(": {errno} (os error {})", *errno as u8).as_bytes()].concat(),
            Trouble::BrokenLink => Trouble::System(Errno::ENOENT).describe(path),
            Trouble::Loop(ancestor) => {
                [b"File system loop found: ", path, b" points to an ancestor ", ancestor].concat()
            }
        }
    }
}
