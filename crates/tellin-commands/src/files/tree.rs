use super::describe::kind_and_permissions;
use super::owner::name_of;
use super::route::Route;
use super::{names, walk};
use crate::frame::*;
use crate::text::sort::key::version;
use std::cmp::Ordering;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{FileKind, Metadata};
use tellin_text::characters;
use tellin_text::pattern::{self, Pattern};

pub const TREE: Command = Command {
    declaration: Declaration::new("tree", "Draw each DIRECTORY, or the working directory, with all that is in it.")
        .usage(&["[OPTION]... [DIRECTORY]..."])
        .options(&[
            option("-a", "list the names that start with a dot too"),
            option("-d", "list only directories"),
            option("-f", "print whole paths"),
            option("-x", "stay out of other mounts"),
            option("-L LEVELS", "go no deeper than this"),
            option("-P PATTERNS", "list only the files that match one of the globs, which | divides"),
            option("-I PATTERNS", "leave out what matches"),
            option("--ignore-case", "match either case"),
            option("--prune", "leave out the directories with nothing to list"),
            option("--filelimit=COUNT", "enter no directory with more entries than this"),
            option("--noreport", "print no counts"),
            option("--charset=NAME", "draw with ascii or utf-8"),
            option("-N", "print names as they are, not with octal escapes"),
            option("-Q", "put names in double quotes"),
            option("-p", "print modes"),
            option("-u", "print owners"),
            option("-g", "print groups"),
            option("-s", "print sizes"),
            option("-h", "print sizes like 1.5K"),
            option("-F", "mark each name with one of */=|"),
            option("-v", "sort numbers in names by their value"),
            option("-t", "sort by time, the oldest first"),
            option("--sort=KEY", "name, version, size, mtime or ctime"),
            option("-r", "reverse the order"),
            option("--dirsfirst", "put directories before files"),
            option("--filesfirst", "put files before directories"),
            option("-i", "draw no lines"),
            option("-n", "use no colours, as tree never does"),
            missing("-l, -R, -C"),
            missing("-J, -X, -H"),
            missing("-D, -c, -U"),
            missing("-q, -A, -S"),
            missing("-o FILE"),
            missing("--gitignore, --matchdirs, --fromfile"),
            missing("--du, --si, --timefmt"),
            missing("--inodes, --device, --info"),
        ])
        .statuses(1, 1)
        .examples(&[example("mkdir a && touch a/f && tree a", "a\n└── f\n\n1 directory, 1 file\n")]),
    main,
};

struct Branch {
    path: Route,
    metadata: Metadata,
    /// What a link leads to, or else the same as `metadata`.
    end: Option<Metadata>,
    key: Buffer,
    remark: String,
    branches: Vec<Branch>,
    _charge: Charge,
}

impl Branch {
    fn new(run: &Run, path: Route) -> Result<Branch, Errno> {
        let (process, _charge) = (run.process, Charge::new(2 * size_of::<Branch>())?);
        let metadata = path.call(process, |way| process.lstat(way))?;
        let end = if metadata.is_symlink() { path.call(process, |way| process.stat(way)).ok() } else { Some(metadata) };
        Ok(Branch { path, metadata, end, key: Buffer::new(), remark: String::new(), branches: Vec::new(), _charge })
    }

    fn is_directory(&self) -> bool {
        self.end.is_some_and(|end| end.is_directory())
    }
}

#[derive(Default)]
struct Tree {
    flags: Vec<&'static str>,
    order: &'static str,
    levels: Option<usize>,
    most_entries: Option<usize>,
    wanted: Vec<Glob>,
    ignored: Vec<Glob>,
    is_ascii: bool,
    /// Of files, and of directories.
    counts: [u64; 2],
}

/// With whether it matches only directories.
type Glob = (Pattern, bool);

fn main(run: &mut Run) -> Result {
    let (mut tree, mut globs) = (Tree { is_ascii: !run.utf8, ..Tree::default() }, Vec::new());
    let mut operands = run.options(|run, option| {
        let count = || str::from_utf8(option.value).ok()?.parse().ok().filter(|count| *count > 0);
        match (option.key, &option.value.to_ascii_lowercase()[..]) {
            ("-L", _) => {
                tree.levels = Some(count().ok_or_else(|| Error::message("Invalid level, must be greater than 0."))?)
            }
            ("--filelimit", _) => tree.most_entries = count(),
            ("-P" | "-I", _) => globs.push(option),
            ("--charset", b"ascii" | b"us-ascii" | b"unicode") => tree.is_ascii = true,
            ("--charset", b"utf-8" | b"utf8") => tree.is_ascii = false,
            ("--charset", name) => return Err(Error::unsupported([b"the charset ", name].concat())),
            ("-v", _) => tree.order = "version",
            ("-t", _) => tree.order = "mtime",
            ("--sort", _) => {
                tree.order = run.choose(option, &["name", "version", "size", "mtime", "ctime"].map(|key| (key, key)))?
            }
            (flag, _) if !tree.has(flag) => tree.flags.push(flag),
            _ => {}
        }
        Ok(())
    })?;
    let options = pattern::Options { extglob: false, ignore_case: tree.has("--ignore-case"), utf8: run.utf8 };
    for option in globs {
        for text in option.value.split(|&byte| byte == b'|') {
            let glob = (Pattern::new(text.strip_suffix(b"/").unwrap_or(text), options)?, text.ends_with(b"/"));
            if option.key == "-P" { &mut tree.wanted } else { &mut tree.ignored }.push(glob);
        }
    }
    if operands.is_empty() {
        operands.push(b".");
    }
    for path in operands {
        let path = if tree.has("-f") { names::without_trailing_slashes(path) } else { path };
        let Ok(mut root) = Branch::new(run, Route::new(path)?) else {
            run.output.line(&[path, b"  [error opening dir]"].concat(), b'\n')?;
            run.status = 2;
            continue;
        };
        tree.grow(run, &mut root, 0)?;
        tree.counts[usize::from(root.is_directory())] += u64::from(!root.is_directory() || !root.branches.is_empty());
        tree.draw(run, &root, &mut String::new())?;
    }
    if !tree.has("--noreport") {
        let [files, directories] = tree.counts;
        write!(run.output, "\n{directories} director{}", if directories == 1 { "y" } else { "ies" })?;
        if !tree.has("-d") {
            write!(run.output, ", {files} file{}", if files == 1 { "" } else { "s" })?;
        }
        run.output.push(b'\n')?;
    }
    Ok(())
}

impl Tree {
    fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    fn lists(&self, run: &Run, branch: &Branch) -> Result<bool> {
        let matches = |globs: &[Glob]| -> Result<bool> {
            run.process.tick(globs.len())?;
            for (pattern, _) in globs.iter().filter(|glob| !glob.1 || branch.is_directory()) {
                if pattern.matches(names::base(&branch.path), &run.fuel())? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let is_wanted = branch.is_directory() || !self.has("-d") && (self.wanted.is_empty() || matches(&self.wanted)?);
        Ok(is_wanted && !matches(&self.ignored)?)
    }

    /// The longest path bounds the depth.
    fn grow(&self, run: &mut Run, parent: &mut Branch, depth: usize) -> Result {
        run.process.check_stack()?;
        let Ok((entries, _charge)) = parent.path.call(run.process, |way| walk::list(run.process, way)) else {
            parent.remark = "  [error opening dir]".to_owned();
            run.status = if parent.is_directory() { 2 } else { run.status };
            return Ok(());
        };
        let mut branches = Vec::new();
        for entry in entries.iter().filter(|entry| self.has("-a") || !entry.name.starts_with(b".")) {
            match Branch::new(run, parent.path.join(run.process, &entry.name)?) {
                Ok(branch) if self.lists(run, &branch)? => branches.push(branch),
                Err(Errno::ENAMETOOLONG) => return Err(Error::unsupported("a tree deeper than the longest path")),
                _ => {}
            }
        }
        if self.most_entries.is_some_and(|most| branches.len() > most) {
            parent.remark = format!("  [{} entries exceeds filelimit, not opening dir]", branches.len());
            return Ok(());
        }
        for branch in &mut branches {
            let is_foreign = self.has("-x") && parent.end.is_some_and(|end| end.device != branch.metadata.device);
            if branch.metadata.is_directory() && !is_foreign && self.levels.is_none_or(|levels| depth + 1 < levels) {
                self.grow(run, branch, depth + 1)?;
            }
            if self.order == "version" {
                version(names::base(&branch.path), &mut branch.key)?;
            }
        }
        if self.has("--prune") && !self.has("-d") {
            branches.retain(|branch| !branch.is_directory() || !branch.branches.is_empty());
        }
        branches.sort_by(|left, right| match self.order {
            "version" => left.key[..].cmp(&right.key),
            "size" => right.metadata.size.cmp(&left.metadata.size),
            "mtime" => left.metadata.modified.cmp(&right.metadata.modified),
            "ctime" => left.metadata.changed.cmp(&right.metadata.changed),
            _ => Ordering::Equal,
        });
        if self.has("-r") {
            branches.reverse();
        }
        if self.has("--dirsfirst") || self.has("--filesfirst") {
            branches.sort_by_key(|branch| branch.is_directory() != self.has("--dirsfirst"));
        }
        parent.branches = branches;
        Ok(())
    }

    /// Finishes the line of `branch`, and draws what is below it.
    fn draw(&mut self, run: &mut Run, branch: &Branch, indent: &mut String) -> Result {
        run.process.check_stack()?;
        self.facts(run, &branch.metadata)?;
        let is_root = indent.is_empty();
        self.name(run, if is_root || self.has("-f") { &branch.path } else { names::base(&branch.path) })?;
        if branch.metadata.is_symlink() && !is_root {
            run.output.write(b" -> ")?;
            let text = branch.path.call(run.process, |way| run.process.readlink(way))?;
            self.name(run, &text)?;
        }
        let mark = match branch.end.filter(|_| self.has("-F")).map(|end| (end.kind, end.mode & 0o111)) {
            Some((FileKind::Directory, _)) if !self.has("-d") => "/",
            Some((FileKind::Fifo, _)) => "|",
            Some((FileKind::Socket, _)) => "=",
            Some((FileKind::File, 1..)) => "*",
            _ => "",
        };
        writeln!(run.output, "{mark}{}", branch.remark)?;
        let lines = match self.is_ascii {
            true => [("|-- ", "|   "), ("`-- ", "    ")],
            false => [("├── ", "│\u{a0}\u{a0} "), ("└── ", "    ")],
        };
        for (index, child) in branch.branches.iter().enumerate() {
            let ((fork, below), length) = (lines[usize::from(index + 1 == branch.branches.len())], indent.len());
            if !self.has("-i") {
                run.output.write(indent.as_bytes())?;
                run.output.write(fork.as_bytes())?;
            }
            self.counts[usize::from(child.is_directory())] += 1;
            indent.push_str(below);
            self.draw(run, child, indent)?;
            indent.truncate(length);
        }
        Ok(())
    }

    fn facts(&self, run: &mut Run, metadata: &Metadata) -> Result {
        let person = |id| format!("{:<8}", name_of(run.process, id));
        let size = || match metadata.size.checked_ilog(1024) {
            _ if !self.has("-h") => format!("{:>11}", metadata.size),
            None | Some(0) => format!("{:>4}", metadata.size),
            Some(power) => {
                let scaled = (metadata.size >> (10 * (power - 1))) as f64 / 1024.0;
                let digits = usize::from(scaled < 10.0);
                format!("{scaled:3.digits$}{}", char::from(b" KMGTPE"[power as usize]))
            }
        };
        let facts = [
            self.has("-p").then(|| kind_and_permissions(metadata)),
            self.has("-u").then(|| person(metadata.uid)),
            self.has("-g").then(|| person(metadata.gid)),
            (self.has("-s") || self.has("-h")).then(size),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        if !facts.is_empty() {
            write!(run.output, "[{}]  ", facts.join(" "))?;
        }
        Ok(())
    }

    fn name(&self, run: &mut Run, name: &[u8]) -> Result {
        let quote: &[u8] = if self.has("-Q") { b"\"" } else { b"" };
        run.output.write(quote)?;
        for (code, bytes) in characters::codes(name, run.utf8) {
            match characters::code_width(code) {
                None if !self.has("-N") => bytes.iter().try_for_each(|byte| write!(run.output, "\\{byte:03o}"))?,
                _ => run.output.write(bytes)?,
            }
        }
        Ok(run.output.write(quote)?)
    }
}
