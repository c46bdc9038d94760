//! Finding a repository, and the files in its own directory.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;
use std::time::Duration;

use tellin_kernel::{Access, Lock, OpenFlags, Process};

use crate::config::{self, Config, Setting};
use crate::console::{Child, Console, Sink};
use crate::prelude::*;
use crate::store::Store;
use crate::{references, worktree};

/// What all the work trees of a repository share.
const COMMON: [&str; 7] = ["config", "hooks", "info", "objects", "packed-refs", "refs", "shallow"];
const KNOWN_EXTENSIONS: [&str; 5] = ["noop", "noop-v1", "preciousobjects", "worktreeconfig", "relativeworktrees"];

/// One run of git, in a repository or in none. With a work tree, the process stands at its top.
pub struct Git<'p> {
    console: Console<'p>,
    /// Absolute, and empty outside a repository.
    pub directory: Vec<u8>,
    pub common_directory: Vec<u8>,
    pub top: Option<Vec<u8>>,
    /// Where the user stands, from the top. It is empty, or ends in a slash.
    pub prefix: Vec<u8>,
    pub config: Config,
    pub store: Store<'p>,
    pub(crate) packed_references: RefCell<Option<Rc<references::Packed>>>,
    pub(crate) worktree: worktree::Memory,
    pub(crate) mailmap: OnceCell<gix_mailmap::Snapshot>,
}

impl<'p> Deref for Git<'p> {
    type Target = Console<'p>;

    fn deref(&self) -> &Console<'p> {
        &self.console
    }
}

fn is_git_directory(process: &Process, path: &[u8]) -> bool {
    let has = |name: &str| process.stat(&cat![path, "/", name]).is_ok();
    has("HEAD") && (has("objects") && has("refs") || has("commondir"))
}

fn follow(process: &Process, base: &[u8], path: &[u8]) -> Result<Vec<u8>> {
    let path = if path.starts_with(b"/") { path.to_vec() } else { cat![base, "/", path] };
    process.realpath(&path).map_err(|_| fatal!["not a git repository: ", path])
}

/// The repository's own directory for the work tree at `top`, if that is one.
pub fn own_directory(process: &Process, top: &[u8]) -> Result<Option<Vec<u8>>> {
    let path = cat![top.strip_suffix(b"/").unwrap_or(top), "/.git"];
    match process.stat(&path).if_there("cannot access", &path)? {
        Some(found) if found.is_file() => {
            let text = process.read_file(&path).about("cannot read", &path)?;
            let target = text.strip_prefix(b"gitdir: ").ok_or_else(|| fatal!["invalid gitfile format: ", path])?;
            follow(process, top, target.trim_ascii_end()).map(Some)
        }
        found => Ok(found.is_some_and(|_| is_git_directory(process, &path)).then_some(path)),
    }
}

impl<'p> Git<'p> {
    /// `directory` is empty for no repository.
    pub fn open(process: &'p Process, directory: Vec<u8>, top: Option<Vec<u8>>) -> Result<Git<'p>> {
        let mut common_directory = directory.clone();
        if !directory.is_empty()
            && let Ok(text) = process.read_file(&cat![directory, "/commondir"])
        {
            common_directory = follow(process, &directory, text.trim_ascii_end())?;
        }
        let mut git = Git {
            console: Console::new(process),
            store: Store::new(process, &common_directory)?,
            directory,
            common_directory,
            top,
            prefix: Vec::new(),
            config: Config::default(),
            packed_references: RefCell::default(),
            worktree: Default::default(),
            mailmap: OnceCell::new(),
        };
        git.reload_config()?;
        git.check_format()?;
        if git.config.is_on("core.bare")
            && git.directory == git.common_directory
            && git.variable("GIT_WORK_TREE").is_none()
        {
            git.top = None;
        }
        Ok(git)
    }

    /// The repository whose work tree or own directory is exactly `path`.
    pub fn open_at(process: &'p Process, path: &[u8]) -> Result<Option<Git<'p>>> {
        for path in [path.to_vec(), cat![path, ".git"]].iter().filter_map(|path| process.realpath(path).ok()) {
            if let Some(directory) = own_directory(process, &path)? {
                return Git::open(process, directory, Some(path)).map(Some);
            } else if is_git_directory(process, &path) {
                let top = path.strip_suffix(b"/.git").map(<[u8]>::to_vec);
                return Git::open(process, path, top).map(Some);
            }
        }
        Ok(None)
    }

    /// Looks upward from the working directory, and moves to the top of the work tree.
    pub fn discover(process: &'p Process) -> Result<Git<'p>> {
        let (here, environment) = (process.cwd().about("unable to read", b"the current directory")?, process.env());
        let mut found = (Vec::new(), None);
        if let Some(named) = environment.get(b"GIT_DIR") {
            let directory = follow(process, &here, named).ok().filter(|path| is_git_directory(process, path));
            found = (directory.ok_or_else(|| fatal!["not a git repository: '", named, "'"])?, Some(here.clone()));
        } else {
            for place in [&here[..]]
                .into_iter()
                .chain(ancestors(&here).rev())
                .map(|place| if place.is_empty() { b"/" } else { place })
            {
                if let Some(directory) = own_directory(process, place)? {
                    found = (directory, Some(place.to_vec()));
                    break;
                } else if is_git_directory(process, place) {
                    found = (place.to_vec(), None);
                    break;
                }
            }
        }
        let mut git = Git::open(process, found.0, found.1)?;
        let named = environment.get(b"GIT_WORK_TREE").map(|path| (&here, path));
        let configured = git.config.get("core.worktree").filter(|_| git.directory == git.common_directory);
        if let Some((base, path)) = named.or(configured.map(|path| (&git.directory, path))).filter(|_| git.exists()) {
            git.top = Some(follow(process, base, path)?);
        }
        if let Some(top) = &git.top {
            let within = cat![here, when(here != b"/", "/")];
            git.prefix = within.strip_prefix(&cat![top, when(top != b"/", "/")][..]).unwrap_or_default().to_vec();
            process.chdir(top).about("cannot change to", top)?;
        }
        Ok(git)
    }

    pub fn exists(&self) -> bool {
        !self.directory.is_empty()
    }

    pub fn system_file(&self) -> &[u8] {
        self.variable("GIT_CONFIG_SYSTEM").unwrap_or(b"/etc/gitconfig")
    }

    /// The two files of the user's own, of which the second is the usual one.
    pub fn global_files(&self) -> [Vec<u8>; 2] {
        match self.variable("GIT_CONFIG_GLOBAL") {
            Some(file) => [Vec::new(), file.to_vec()],
            None => [self.user_file("config"), cat![self.variable("HOME"), "/.gitconfig"]],
        }
    }

    pub fn user_file(&self, name: &str) -> Vec<u8> {
        let base =
            self.variable("XDG_CONFIG_HOME").map_or_else(|| cat![self.variable("HOME"), "/.config"], <[u8]>::to_vec);
        cat![base, "/git/", name]
    }

    pub fn reload_config(&mut self) -> Result {
        let home = self.variable("HOME").unwrap_or_default().to_vec();
        let branch =
            self.read("HEAD")?.and_then(|text| Some(text.strip_prefix(b"ref: refs/heads/")?.trim_ascii().to_vec()));
        let mut config = Config {
            settings: Vec::new(),
            home,
            git_directory: self.directory.clone(),
            branch: branch.unwrap_or_default(),
        };
        if self.variable("GIT_CONFIG_NOSYSTEM").is_none() {
            config.read(self.process, self.system_file(), "system", 0)?;
        }
        self.global_files().iter().try_for_each(|file| config.read(self.process, file, "global", 0))?;
        if self.exists() {
            config.read(self.process, &self.path("config"), "local", 0)?;
        }
        if config.is_on("extensions.worktreeconfig") {
            config.read(self.process, &self.path("config.worktree"), "worktree", 0)?;
        }
        for index in 0..self.variable("GIT_CONFIG_COUNT").and_then(number).unwrap_or(0usize) {
            let [key, value] = ["KEY", "VALUE"].map(|part| self.variable(&format!("GIT_CONFIG_{part}_{index}")));
            let key = config::normal_key(key.ok_or_else(|| fatal!["missing config key GIT_CONFIG_KEY_", index])?)?;
            config.settings.push(Setting { key, value: value.map(<[u8]>::to_vec), scope: "command", file: Vec::new() });
        }
        self.config = config;
        Ok(())
    }

    fn check_format(&self) -> Result {
        if let Some(version) =
            self.config.get("core.repositoryformatversion").filter(|version| !matches!(*version, b"0" | b"1"))
        {
            return Err(fatal!["Expected git repo version <= 1, found ", version]);
        }
        for setting in self.config.settings.iter().filter(|setting| setting.scope == "local") {
            let value = setting.value.as_deref().unwrap_or(b"true");
            match (setting.key.strip_prefix(b"extensions."), value) {
                (Some(b"objectformat"), b"sha1") | (Some(b"refstorage"), b"files") => {}
                (Some(name), _) if KNOWN_EXTENSIONS.iter().any(|known| known.as_bytes() == name) => {}
                (Some(b"partialclone"), _) => return Err(unsupported!["a partial clone"]),
                (Some(name), _) => return Err(unsupported!["a repository with the extension ", name, " = ", value]),
                (None, b"true") if setting.key.ends_with(b".promisor") => return Err(unsupported!["a partial clone"]),
                (None, _) => {}
            }
        }
        Ok(())
    }

    pub fn require_work_tree(&self) -> Result {
        self.top.as_ref().map(drop).ok_or_else(|| fatal!["this operation must be run in a work tree"])
    }

    /// Where a file of the repository's is.
    pub fn path(&self, name: impl AsRef<[u8]>) -> Vec<u8> {
        let name = name.as_ref();
        let first = name.strip_prefix(b"logs/").unwrap_or(name).split_str("/").next().unwrap_or_default();
        let is_common = COMMON.iter().any(|common| common.as_bytes() == first) && !name.starts_with(b"refs/bisect/");
        cat![if is_common { &self.common_directory } else { &self.directory }, "/", name]
    }

    /// A file that the user has named, from where the user stands.
    pub fn user_path(&self, path: &[u8]) -> Vec<u8> {
        cat![(!path.starts_with(b"/")).then_some(&self.prefix), path]
    }

    /// The same file's bytes, or for `-` standard input.
    pub fn read_user_file(&self, path: &[u8]) -> Result<Buffer> {
        if path == b"-" {
            self.input()
        } else {
            self.process.read_file(&self.user_path(path)).about("could not open", path)
        }
    }

    pub fn read(&self, name: impl AsRef<[u8]>) -> Result<Option<Buffer>> {
        let path = self.path(name);
        if self.exists() { self.process.read_file(&path).if_there("could not read", &path) } else { Ok(None) }
    }

    /// Without its last newline, and empty if it is missing.
    pub fn read_line(&self, name: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        Ok(self.read(name)?.map(|text| text.trim_ascii_end().to_vec()).unwrap_or_default())
    }

    pub fn has(&self, name: impl AsRef<[u8]>) -> bool {
        self.process.lstat(&self.path(name)).is_ok()
    }

    /// Replaces a file of the repository's, whole or not at all.
    pub fn write(&self, name: impl AsRef<[u8]>, bytes: &[u8]) -> Result {
        self.store.place(&self.path(name), bytes, 0o666)
    }

    pub fn append(&self, name: impl AsRef<[u8]>, bytes: &[u8]) -> Result {
        let path = self.path(name);
        make_directories(self.process, parent(&path))?;
        let fd = self
            .process
            .open(&path, OpenFlags::APPEND | OpenFlags::CREATE, 0o666)
            .about("unable to append to", &path)?;
        self.process.write(fd, bytes).and(self.process.close(fd)).about("unable to append to", &path)
    }

    /// Removes a file or a directory of the repository's, if it is there.
    pub fn remove(&self, name: impl AsRef<[u8]>) -> Result {
        remove_all(self.process, &self.path(name))
    }

    /// Runs `body` while no other git of this call can, unless the real git has locked `name`. We make no lock files,
    /// since a process that a limit has stopped could not remove them.
    pub fn locked<T>(&self, name: impl AsRef<[u8]>, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let lock = cat![self.path(name), ".lock"];
        if self.process.lstat(&lock).is_ok() {
            return Err(fatal![
                "Unable to create '",
                lock,
                "': File exists.\n\nAnother git process seems to be running in this repository."
            ]);
        }
        let fd = self.process.open(&self.common_directory, OpenFlags::READ | OpenFlags::CLOSE_ON_EXEC, 0)?;
        while self.process.try_lock(fd, Some(Lock::Exclusive)) == Err(Errno::EAGAIN) {
            self.process.sleep(Duration::from_millis(1))?;
        }
        let result = body();
        self.process.close(fd)?;
        result
    }

    /// Changes the repository's own configuration. `None` unsets a key.
    pub fn configure(&self, key: &[u8], value: Option<&[u8]>) -> Result {
        self.edit_config(|text, file| config::edit(text, file, key, value, &|_| true).map(|edited| edited.0))
    }

    pub fn rename_section(&self, old: &[u8], new: Option<&[u8]>) -> Result {
        self.edit_config(|text, file| Ok(config::rename_section(text, file, old, new)?.unwrap_or(text.to_vec())))
    }

    pub fn edit_config(&self, edit: impl FnOnce(&[u8], &[u8]) -> Result<Vec<u8>>) -> Result {
        self.locked("config", || {
            let text = self.read("config")?.unwrap_or_default();
            let edited = edit(&text, &self.path("config"))?;
            if edited == *text { Ok(()) } else { self.write("config", &edited) }
        })
    }

    /// Runs a hook if there is one, and tells whether all is well.
    pub fn hook(&self, name: &str, arguments: &[&[u8]], input: &[u8]) -> Result<bool> {
        let Some(path) = self.hook_path(name) else { return Ok(true) };
        let is_receiving = matches!(name, "pre-receive" | "update" | "post-receive" | "post-update");
        let directory = self.top.as_deref().filter(|_| !is_receiving).unwrap_or(&self.directory);
        let child = Child {
            variables: &[("GIT_EDITOR", b":")],
            input: Some(input),
            directory: Some(directory),
            output: Sink::Errors,
        };
        Ok(self.run(&[&[&path[..]], arguments].concat(), child)?.0 == 0)
    }

    pub fn hook_path(&self, name: &str) -> Option<Vec<u8>> {
        let directory =
            self.config.get("core.hookspath").map_or_else(|| self.path("hooks"), |path| self.config.expand(path));
        let base = (!directory.starts_with(b"/")).then(|| cat![self.top.as_ref().unwrap_or(&self.directory), "/"]);
        Some(cat![base, directory, "/", name]).filter(|path| self.process.access(path, Access::EXECUTE).is_ok())
    }

    /// A path as git prints it.
    pub fn quote(&self, path: &[u8]) -> Vec<u8> {
        crate::pieces::quoted(path, self.worktree.keeps_high(&self.config))
    }

    /// A path from the top, as seen from where the user stands.
    pub fn relative(&self, path: &[u8]) -> Vec<u8> {
        let shared = self.prefix.iter().zip(path).take_while(|(own, other)| own == other).count();
        let shared = self.prefix[..shared].rfind_byte(b'/').map_or(0, |slash| slash + 1);
        let relative = cat!["../".repeat(self.prefix[shared..].find_iter("/").count()), &path[shared..]];
        if relative.is_empty() { b"./".to_vec() } else { relative }
    }

    /// Prints a path and what ends its record: NUL after the very bytes, or else a newline after the quoted name.
    pub fn out_path(&self, path: &[u8], is_raw: bool) -> Result {
        self.out(&if is_raw { cat![path, "\0"] } else { cat![self.quote(path), "\n"] })
    }
}

pub fn make_directories(process: &Process, path: &[u8]) -> Result {
    if path.is_empty() || process.stat(path).is_ok_and(|found| found.is_directory()) {
        return Ok(());
    }
    let mut each = ancestors(path).chain([path]).filter(|path| !path.is_empty() && process.stat(path).is_err());
    each.try_for_each(|path| {
        process
            .mkdir(path, 0o777)
            .or_else(|errno| if errno == Errno::EEXIST { Ok(()) } else { Err(errno) })
            .about("cannot create directory", path)
    })
}

/// Follows no link.
pub fn remove_all(process: &Process, path: &[u8]) -> Result {
    match process.lstat(path).if_there("cannot access", path)? {
        None => Ok(()),
        Some(found) if found.is_directory() => {
            process.check_stack()?;
            let entries = process.read_dir(path).about("cannot open directory", path)?;
            entries.iter().try_for_each(|entry| remove_all(process, &cat![path, "/", entry.name]))?;
            process.rmdir(path).about("unable to remove", path)
        }
        Some(_) => process.unlink(path).about("unable to unlink", path),
    }
}
