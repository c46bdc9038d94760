//! `chown` and `chgrp`. As on Linux, the user cannot give a file away.

use super::change::{self, Change};
use super::walk::{Follow, Walk};
use crate::frame::*;
use tellin_kernel::{Metadata, Process};
use tellin_text::options::Entry;

const OPTIONS: &[Entry] = &[
    option("--from=[USER][:GROUP]", "change only the files that have this owner and group"),
    change::CHANGES,
    change::SILENT,
    change::VERBOSE,
    option("--dereference", "change what a symbolic link leads to, which is the default"),
    option("-h, --no-dereference", "change a symbolic link itself"),
    change::ALLOW_ROOT,
    change::REFUSE_ROOT,
    change::REFERENCE,
    change::RECURSIVE,
    option("-H", "with -R, enter the links that are operands"),
    option("-L", "with -R, enter all links"),
    option("-P", "with -R, enter no link, which is the default"),
];

pub const CHOWN: Command = Command {
    declaration: Declaration::new("chown", "Change the owner and group of each FILE.")
        .usage(&["[OPTION]... [USER][:[GROUP]] FILE...", "[OPTION]... --reference=FILE FILE..."])
        .options(OPTIONS)
        .notes("The user is not root, and cannot give a file away.")
        .examples(&[example("touch f && chown -v user:user f", "ownership of 'f' retained as user:user\n")]),
    main: |run| main(run, true),
};

pub const CHGRP: Command = Command {
    declaration: Declaration::new("chgrp", "Change the group of each FILE.")
        .usage(&["[OPTION]... GROUP FILE...", "[OPTION]... --reference=FILE FILE..."])
        .options(OPTIONS.split_at(1).1)
        .examples(&[example("touch f && chgrp -v user f", "group of 'f' retained as user\n")]),
    main: |run| main(run, false),
};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Owner {
    pub user: Option<u32>,
    pub group: Option<u32>,
}

/// The name of a user or of that user's group, or else the number.
pub fn name_of(process: &Process, id: u32) -> String {
    process.user_name(id).map_or_else(|| id.to_string(), str::to_owned)
}

impl Owner {
    /// A user or group, by name or number.
    pub fn id(process: &Process, text: &[u8]) -> Option<u32> {
        process.user_id(text).or_else(|| str::from_utf8(text).ok()?.parse().ok().filter(|id| *id != u32::MAX))
    }

    fn parse(run: &Run, text: &[u8], with_user: bool) -> Result<Owner> {
        let invalid = |kind: &str| Error::message(format!("invalid {kind}: {}", run.quote(text)));
        let read = |part: &[u8], kind| {
            (!part.is_empty()).then(|| Owner::id(run.process, part).ok_or_else(|| invalid(kind))).transpose()
        };
        let separator = memchr::memchr(b':', text).or_else(|| memchr::memchr(b'.', text));
        Ok(match separator.map(|index| (&text[..index], &text[index + 1..])) {
            _ if !with_user => Owner { user: None, group: read(text, "group")? },
            None => Owner { user: read(text, "user")?, group: None },
            Some((user @ [_, ..], [])) => {
                let id = Some(run.process.user_id(user).ok_or_else(|| invalid("spec"))?);
                Owner { user: id, group: id }
            }
            Some((user, group)) => Owner { user: read(user, "user")?, group: read(group, "group")? },
        })
    }

    fn matches(self, metadata: &Metadata) -> bool {
        self.user.is_none_or(|id| id == metadata.uid) && self.group.is_none_or(|id| id == metadata.gid)
    }

    /// The same parts, as a file has them.
    fn of(self, metadata: &Metadata) -> Owner {
        Owner { user: self.user.and(Some(metadata.uid)), group: self.group.and(Some(metadata.gid)) }
    }

    fn words(self, process: &Process) -> String {
        self.user.iter().chain(&self.group).map(|id| name_of(process, *id)).collect::<Vec<_>>().join(":")
    }
}

fn main(run: &mut Run, with_user: bool) -> Result {
    let (mut change, mut from, mut dereferences, mut follow) =
        (Change::default(), Owner::default(), None, Follow::Never);
    let mut operands = run.options(|run, option| {
        match option.key {
            "--from" => from = Owner::parse(run, option.value, true)?,
            "--dereference" | "--no-dereference" => dereferences = Some(option.key == "--dereference"),
            "-H" => follow = Follow::Operands,
            "-L" => follow = Follow::Always,
            "-P" => follow = Follow::Never,
            _ => change.read_option(option)?,
        }
        Ok(())
    })?;
    let is_physical = change.recursive && follow == Follow::Never;
    if is_physical && dereferences == Some(true) {
        return Err(Error::message("-R --dereference requires either -H or -L"));
    }
    let dereferences = dereferences.unwrap_or(!is_physical);
    run.expect_operands(&operands, 1 + usize::from(change.reference.is_none()), usize::MAX)?;
    let owner = match change.reference(run)? {
        Some(reference) => Owner { user: with_user.then_some(reference.uid), group: Some(reference.gid) },
        None => Owner::parse(run, operands.remove(0), with_user)?,
    };
    let process = run.process;
    let apply = |run: &mut Run, walk: &Walk, mut found: Option<Metadata>| -> Result {
        let name = run.quote_file(walk.path());
        let noun = if !with_user { "group" } else { "ownership" };
        if dereferences && found.is_some_and(|metadata| metadata.is_symlink()) {
            let result = process.stat(walk.name()).context(|| format!("cannot dereference {name}"));
            found = result.clone().ok();
            change.attempt(run, result.map(drop))?;
        }
        let new = [if with_user && owner.user.is_none() { ":" } else { "" }, &owner.words(process)].concat();
        let report = match found {
            None => format!("failed to change {noun} of {name} to {new}"),
            Some(metadata) => {
                let result = match from.matches(&metadata) {
                    true => process.chown(walk.name(), owner.user, owner.group, dereferences),
                    false => Ok(()),
                };
                let shown = Owner { user: owner.user.or(owner.group.filter(|_| with_user)), ..owner };
                let old = shown.of(&metadata).words(process);
                match change.attempt(run, result.context(|| format!("changing {noun} of {name}")))? {
                    false => format!("failed to change {noun} of {name} from {old} to {new}"),
                    true if old.is_empty() => format!("{noun} of {name} retained"),
                    true => format!("{noun} of {name} retained as {old}"),
                }
            }
        };
        if change.names_all {
            writeln!(run.output, "{report}")?;
        }
        Ok(())
    };
    let follow = if change.recursive { follow } else { Follow::Never };
    operands.iter().try_for_each(|path| change.for_each(run, path, (follow, true), apply))
}
