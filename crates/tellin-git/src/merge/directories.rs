//! When one side has moved a whole directory, what the other side adds there moves with it.

use super::trees::Merger;
use crate::diff::Change;
use crate::prelude::*;

/// For each directory that a side no longer has, where most of its files went. `None` if that is a tie.
fn moves(merger: &Merger, side: usize, changes: &[Change]) -> Result<BTreeMap<Vec<u8>, Option<Vec<u8>>>> {
    let mut counts = BTreeMap::<&[u8], BTreeMap<&[u8], usize>>::new();
    for change in changes.iter().filter(|change| change.status == b'R') {
        let (mut old, mut new) = (parent(change.old_path()), parent(&change.path));
        while !old.is_empty() && !merger.git.store.lookup(merger.trees[side], old)?.is_tree() {
            *counts.entry(old).or_default().entry(new).or_default() += 1;
            if new.is_empty() || base_name(old) != base_name(new) {
                break;
            }
            (old, new) = (parent(old), parent(new));
        }
    }
    let winner = |targets: &BTreeMap<&[u8], usize>| {
        let mut best = targets.iter().filter(|target| Some(target.1) == targets.values().max());
        best.next().filter(|_| best.next().is_none()).map(|target| target.0.to_vec())
    };
    Ok(counts.iter().map(|(old, targets)| (old.to_vec(), winner(targets))).collect())
}

pub(super) fn follow(merger: &mut Merger, changes: &mut [Vec<Change>; 2]) -> Result {
    let setting = merger.git.config.get("merge.directoryrenames").filter(|setting| *setting != b"conflict");
    let is_trusted = setting.map(|setting| crate::config::boolean(Some(setting)) == Some(true));
    if merger.depth > 0 || is_trusted == Some(false) {
        return Ok(());
    }
    let all = [moves(merger, 1, &changes[0])?, moves(merger, 2, &changes[1])?];
    for (side, other) in [(1, 2), (2, 1)] {
        let is_new = |change: &&mut Change| matches!(change.status, b'A' | b'R');
        let is_moved =
            |directory: &&[u8]| all[other - 1].contains_key(*directory) && !all[side - 1].contains_key(*directory);
        // A directory counts as moved only if a file has been put directly in it.
        let touched = BTreeSet::from_iter(
            changes[side - 1].iter_mut().filter(is_new).map(|change| parent(&change.path).to_vec()),
        );
        for change in changes[side - 1].iter_mut().filter(is_new) {
            let old = change.path.clone();
            let Some(directory) = ancestors(&old)
                .rev()
                .filter(is_moved)
                .find(|directory| touched.iter().any(|own| cat![*directory, "/"].starts_with(&cat![own, "/"])))
            else {
                continue;
            };
            let Some(target) = &all[other - 1][directory] else {
                merger.meeting(&old).is_disputed = true;
                merger.note(directory, cat!["CONFLICT (directory rename split): Unclear where to rename ", directory, " to; it was renamed to multiple other directories, with no destination getting a majority of the files."]);
                continue;
            };
            let new = cat![target, &old[directory.len() + usize::from(target.is_empty())..]];
            if all[side - 1].contains_key(target) {
                continue;
            } else if merger.git.store.lookup(merger.trees[side], &new)?.exists()
                || merger.meetings.get(&new).is_some_and(|meeting| meeting.items[side].exists())
            {
                merger.meeting(&old).is_disputed = true;
                merger.note(
                    &new,
                    cat![
                        "CONFLICT (implicit dir rename): Existing file/dir at ",
                        new,
                        " in the way of implicit directory rename(s) putting the following path(s) there: ",
                        old,
                        "."
                    ],
                );
                continue;
            }
            merger.meeting(&old).items[side] = Item::NONE;
            let meeting = merger.meeting(&new);
            (meeting.items[side], meeting.paths[side], meeting.is_disputed) =
                (change.new, old.clone(), is_trusted.is_none());
            let what = if change.status == b'A' {
                cat![old, " added in ", merger.labels[side]]
            } else {
                cat![change.old_path(), " renamed to ", old, " in ", merger.labels[side], ","]
            };
            let what = cat![what, " inside a directory that was renamed in ", merger.labels[other]];
            merger.note(
                &new,
                match is_trusted {
                    Some(_) => cat!["Path updated: ", what, "; moving it to ", new, "."],
                    None => cat![
                        "CONFLICT (file location): ",
                        what,
                        ", suggesting it should perhaps be moved to ",
                        new,
                        "."
                    ],
                },
            );
            change.path = new;
        }
    }
    Ok(())
}
