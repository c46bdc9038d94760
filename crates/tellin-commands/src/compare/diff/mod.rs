//! diff: which files are compared with which. The search for changes is in `tellin_text::diff`.

mod columns;
mod content;
mod formats;
mod settings;

use crate::files::describe::kind;
use crate::files::names;
use crate::frame::*;
use settings::Settings;
use std::cmp::Ordering;
use tellin_kernel::memory::Charge;
use tellin_kernel::{Metadata, STDIN};

pub const DIFF: Command =
    Command { declaration: settings::DECLARATION, main: |run| super::with_named_pointer(run, main) };

fn main(run: &mut Run) -> Result {
    let last = run.arguments.last().copied().unwrap_or(b"diff");
    let (settings, operands) = Settings::read(run)?;
    let mut compare = |old: &[u8], new: &[u8]| settings.visit(run, [old.to_vec(), new.to_vec()], [true; 2], None);
    match (settings.fixed, &operands[..]) {
        ([Some(_), Some(_)], _) => Err(Error::message("--from-file and --to-file both specified")),
        ([Some(old), None], _) => operands.iter().try_for_each(|new| compare(old, new)),
        ([None, Some(new)], _) => operands.iter().try_for_each(|old| compare(old, new)),
        (_, [old, new]) => compare(old, new),
        (_, [_, _, extra, ..]) => Err(Error::usage([b"extra operand '", *extra, b"'"].concat())),
        _ => Err(Error::usage([b"missing operand after '", operands.first().copied().unwrap_or(last), b"'"].concat())),
    }
}

/// Two files to compare.
struct Pair<'p> {
    paths: [Vec<u8>; 2],
    /// `None` for an absent file that is taken as empty.
    files: [Option<Metadata>; 2],
    /// The directories that hold them, unless they are operands.
    parent: Option<&'p Pair<'p>>,
}

/// Prints a sentence about a difference.
fn report(run: &mut Run, parts: &[&[u8]]) -> Result {
    run.status = run.status.max(1);
    Ok(run.output.line(&parts.concat(), b'\n')?)
}

impl Settings<'_> {
    fn label<'n>(&'n self, pair: &'n Pair, side: usize) -> &'n [u8] {
        self.labels[side].unwrap_or(&pair.paths[side])
    }

    fn look(&self, run: &Run, path: &[u8]) -> Result<Metadata, Errno> {
        match path {
            b"-" => run.process.fstat(STDIN).map(|file| Metadata { modified: run.process.now(), ..file }),
            _ if self.keeps_links => run.process.lstat(path),
            _ => run.process.stat(path),
        }
    }

    /// Compares two paths, and reports any failure. One that is not `listed` in its directory is known to be absent.
    fn visit(&self, run: &mut Run, mut paths: [Vec<u8>; 2], listed: [bool; 2], parent: Option<&Pair>) -> Result {
        let mut found = [0, 1].map(|side| listed[side].then(|| self.look(run, &paths[side])).transpose());
        for side in [0, 1] {
            let is_missing = found[side] == Err(Errno::ENOENT) && parent.is_none() && found[1 - side].is_ok();
            if is_missing && self.allows_absent[side] {
                found[side] = Ok(None);
            }
        }
        if let (None, [Ok(old), Ok(new)]) = (parent, &found)
            && let [old, new] = [old, new].map(|file| file.as_ref().map(Metadata::is_directory))
            && old.zip(new).is_some_and(|(old, new)| old != new)
        {
            let side = usize::from(new == Some(true));
            if paths[1 - side] == b"-" {
                return Err(Error::message("cannot compare '-' to a directory"));
            }
            paths[side] = names::join(&paths[side], names::base(&paths[1 - side]));
            found[side] = self.look(run, &paths[side]).map(Some);
        }
        let [old, new] = found;
        let (old, new) = (run.attempt(old.context(|| &paths[0]))?, run.attempt(new.context(|| &paths[1]))?);
        let (Some(old), Some(new)) = (old, new) else { return Ok(()) };
        let result = self.compare(run, &Pair { paths, files: [old, new], parent });
        run.attempt(result).map(drop)
    }

    fn compare(&self, run: &mut Run, pair: &Pair) -> Result {
        let [Some(old), Some(new)] = [0, 1].map(|side| pair.files[side].as_ref().or(pair.files[1 - side].as_ref()))
        else {
            return Ok(());
        };
        let absent = pair.files.iter().position(Option::is_none);
        let ([old_path, new_path], [old_label, new_label]) = (&pair.paths, [0, 1].map(|side| self.label(pair, side)));
        let is_odd =
            |file: &Metadata| file.is_directory() || pair.parent.is_some() && !file.is_file() && !file.is_symlink();
        let mismatch: [&[u8]; 8] = [
            b"File ",
            old_label,
            b" is a ",
            kind(old).as_bytes(),
            b" while file ",
            new_label,
            b" is a ",
            kind(new).as_bytes(),
        ];
        let is_same = if absent.is_none() && old.is_same_file(new) && !self.prints_common_lines() {
            true
        } else if old.is_directory() && new.is_directory() {
            if self.style == Some(settings::Style::Formats) {
                run.fail("-D option not supported with directories");
                return Err(Error::Exit(2));
            } else if pair.parent.is_none() || self.recursive {
                return self.directories(run, pair);
            }
            return Ok(run
                .output
                .line(&[b"Common subdirectories: ", &old_path[..], b" and ", new_path].concat(), b'\n')?);
        } else if let (Some(side), Some(parent), true) = (absent, pair.parent, is_odd(old)) {
            return report(run, &[b"Only in ", &parent.paths[1 - side], b": ", names::base(old_path)]);
        } else if is_odd(old) || is_odd(new) || old.is_symlink() != new.is_symlink() {
            return report(run, &mismatch);
        } else if old.is_symlink() {
            let [old, new] = pair.paths.each_ref().map(|path| run.process.readlink(path).context(|| path));
            if old? != new? {
                return report(run, &[b"Symbolic links ", old_path, b" and ", new_path, b" differ"]);
            }
            true
        } else {
            !self.contents(run, pair)?
        };
        if is_same && self.reports_identical && !old.is_directory() {
            run.output.line(&[b"Files ", old_label, b" and ", new_label, b" are identical"].concat(), b'\n')?;
        }
        Ok(())
    }

    fn order(&self, one: &[u8], other: &[u8]) -> Ordering {
        match self.folds_names {
            true => one.iter().map(u8::to_ascii_lowercase).cmp(other.iter().map(u8::to_ascii_lowercase)),
            false => one.cmp(other),
        }
    }

    fn list(&self, run: &Run, pair: &Pair, side: usize) -> Result<Vec<Vec<u8>>> {
        let (mut names, path, fuel) = (Vec::new(), &pair.paths[side], run.fuel());
        let entries = pair.files[side].as_ref().map(|_| run.process.read_dir(path)).transpose().context(|| path)?;
        let starting = self.starting.filter(|_| pair.parent.is_none()).unwrap_or_default();
        for entry in entries.into_iter().flatten() {
            let mut is_excluded = self.order(&entry.name, starting).is_lt();
            for glob in &self.excluded {
                run.process.tick(1)?;
                is_excluded = is_excluded || glob.matches(&entry.name, &fuel)?;
            }
            names.extend((!is_excluded).then_some(entry.name));
        }
        names.sort_by(|one, other| self.order(one, other));
        Ok(names)
    }

    fn directories(&self, run: &mut Run, pair: &Pair) -> Result {
        run.process.check_stack()?;
        let loops = |side: usize| {
            let ancestors = std::iter::successors(pair.parent, |pair| pair.parent);
            let mut ancestors = ancestors.filter_map(|ancestor| ancestor.files[side].as_ref());
            pair.files[side].as_ref().is_none_or(|file| ancestors.any(|ancestor| ancestor.is_same_file(file)))
        };
        if loops(0) && loops(1) {
            let path = &pair.paths[usize::from(pair.files[0].is_none())];
            return Err(Error::message([path, &b": recursive directory loop"[..]].concat()));
        }
        let lists = [self.list(run, pair, 0)?, self.list(run, pair, 1)?];
        let _charge = Charge::new(lists.iter().flatten().map(|name| name.len() + size_of_val(name)).sum())?;
        let [mut old, mut new] = lists.each_ref().map(|list| list.iter().peekable());
        loop {
            let order = match (old.peek(), new.peek()) {
                (Some(old), Some(new)) => self.order(old, new),
                (old, new) => old.is_none().cmp(&new.is_none()),
            };
            let names = [old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge())];
            let Some(name) = names[0].or(names[1]) else { return Ok(()) };
            if let Some(side) = (0..2).find(|&side| names[side].is_none() && !self.allows_absent[side]) {
                report(run, &[b"Only in ", &pair.paths[1 - side], b": ", name])?;
            } else {
                let paths = [0, 1].map(|side| names::join(&pair.paths[side], names[side].unwrap_or(name)));
                self.visit(run, paths, names.map(|name| name.is_some()), Some(pair))?;
            }
        }
    }
}
