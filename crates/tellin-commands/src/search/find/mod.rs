//! find: `parse` makes an `expression` of the arguments, and `evaluate` tries it on each file.

mod evaluate;
mod execute;
mod expression;
mod format;
mod parse;
mod primaries;

pub use expression::clock;

use super::walk::{Step, Walk};
use crate::frame::*;
use evaluate::{Evaluator, File};
use expression::{Links, Plan};
use tellin_kernel::{FileKind, Metadata};

pub const FIND: Command = Command {
    declaration: Declaration::new("find", "Try EXPRESSION on each file under each PATH, in the order of names.")
        .usage(&["[-H] [-L] [-P] [PATH]... [EXPRESSION]"])
        .options(&[
            option("-P", "follow no symbolic links (the default)"),
            option("-H", "follow only the links that are a PATH"),
            option("-L", "follow all links"),
            option("-O LEVEL", "allow tests to be reordered, which they never are"),
            option("--json", "make -print give records, as ls does; it may stand anywhere"),
            missing("-D FLAGS"),
        ])
        .notes(
            "PATH is . and the action is -print, unless given. N is exactly N, +N is more and -N is less.\n\
             Operators: ( A ), ! A, -not A, A B, A -a B, A -and B, A -o B, A -or B, A , B\n\
             Options: -daystart -depth -files0-from FILE -follow -ignore_readdir_race -maxdepth N -mindepth N -mount\n  \
             -noignore_readdir_race -noleaf -nowarn -regextype TYPE -warn -xdev\n\
             Names: -name -iname -path -ipath -wholename -iwholename -lname -ilname GLOB, -regex -iregex REGEX\n\
             Times: -amin -cmin -mmin -atime -ctime -mtime -used N, -newer -anewer -cnewer FILE, -newerXY REFERENCE\n\
             Tests: -empty -executable -false -gid N -group NAME -inum N -links N -nogroup -nouser -perm [-/]MODE\n  \
             -readable -samefile FILE -size N[bcwkMG] -true -type -xtype [bcdflps] -uid N -user NAME -writable\n\
             Actions: -delete -ls -print -print0 -printf FORMAT -prune -quit, -fls -fprint -fprint0 -fprintf FILE,\n  \
             -exec -execdir -ok -okdir COMMAND ; and -exec -execdir COMMAND {} +\n\
             Not supported: -context, -fstype, %F and %Z.",
        )
        .examples(&[example("mkdir d; touch d/a.c d/b.h; find . -type f -name '*.c'", "./d/a.c\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (plan, mut evaluator) = parse::parse(run)?;
    let listed = plan.listed_roots.iter().flat_map(|list| list.split_inclusive(|&byte| byte == 0));
    for root in plan.roots.iter().copied().chain(listed.map(|name| name.strip_suffix(b"\0").unwrap_or(name))) {
        if !evaluator.quits {
            search(run, &plan, &mut evaluator, root)?;
        }
    }
    evaluator.finish(run)
}

/// Reports a failure about a file, and goes on.
fn complain(run: &mut Run, path: &[u8], errno: Errno) -> Result {
    let result = Err::<(), _>(errno).context(|| run.quote(path));
    run.attempt(result).map(drop)
}

fn search(run: &mut Run, plan: &Plan, evaluator: &mut Evaluator, root: &[u8]) -> Result {
    if root.is_empty() {
        return complain(run, root, Errno::ENOENT);
    }
    let mut walk = Walk::new(run.process, root);
    // What was known of each directory that waits until its entries are done.
    let mut entered: Vec<Option<Metadata>> = Vec::new();
    let (mut device, mut step) = (0, Some(Step::Entry(FileKind::Symlink)));
    while let Some(current) = step.filter(|_| !evaluator.quits) {
        let depth = walk.depth();
        let follows = plan.links == Links::Always || plan.links == Links::Roots && depth == 0;
        let mut file = File { walk: &walk, root, follows, kind: FileKind::Directory, metadata: None };
        let mut descends = false;
        match current {
            Step::Leave if plan.depth_first => {
                file.metadata = entered.pop().flatten();
                evaluator.visit(run, plan, &mut file)?;
            }
            Step::Leave => {}
            Step::Entry(kind) => {
                file.kind = kind;
                let must_know = depth == 0
                    || kind == FileKind::Symlink && follows
                    || kind == FileKind::Directory && (follows || plan.one_device || plan.depth_first);
                if !must_know || file.identify(run, plan)? {
                    let own_device = file.metadata.as_ref().map(|metadata| metadata.device);
                    device = own_device.filter(|_| depth == 0).unwrap_or(device);
                    descends = file.kind == FileKind::Directory
                        && depth < plan.max_depth
                        && (!plan.one_device || own_device == Some(device));
                    evaluator.prunes = false;
                    if !(descends && plan.depth_first) {
                        evaluator.visit(run, plan, &mut file)?;
                    }
                }
            }
        }
        let metadata = file.metadata;
        if descends && !evaluator.prunes && !evaluator.quits {
            match walk.enter(metadata.as_ref().filter(|_| plan.links == Links::Always)) {
                Ok(()) => entered.extend(plan.depth_first.then_some(metadata)),
                Err(Errno::ENOENT) if plan.ignores_races => {}
                Err(errno) => {
                    complain(run, walk.path(), errno)?;
                    if plan.depth_first {
                        let mut file = File { walk: &walk, root, follows, kind: FileKind::Directory, metadata };
                        evaluator.visit(run, plan, &mut file)?;
                    }
                }
            }
        }
        step = walk.step()?;
    }
    Ok(())
}
