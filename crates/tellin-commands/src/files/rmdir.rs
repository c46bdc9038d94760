use super::names;
use crate::frame::*;

pub const RMDIR: Command = Command {
    declaration: Declaration::new("rmdir", "Remove each DIRECTORY, if it is empty.")
        .usage(&["[OPTION]... DIRECTORY..."])
        .options(&[
            option("--ignore-fail-on-non-empty", "do not mind a directory that has entries"),
            option("-p, --parents", "remove the directories that lead to it too"),
            option("-v, --verbose", "name each directory"),
        ])
        .examples(&[example("mkdir -p a/b c && rmdir -p a/b && ls", "c\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut tolerant, mut parents, mut verbose) = (false, false, false);
    let operands = run.options(|_, option| {
        match option.key {
            "--ignore-fail-on-non-empty" => tolerant = true,
            "--parents" => parents = true,
            "--verbose" => verbose = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let process = run.process;
    for operand in operands {
        let mut path = operand;
        loop {
            if verbose {
                writeln!(run.output, "rmdir: removing directory, {}", run.quote_file(path))?;
            }
            let bare = names::without_trailing_slashes(path);
            match process.rmdir(path) {
                Ok(()) if parents && bare.contains(&b'/') => {
                    path = names::directory(path);
                    continue;
                }
                Ok(()) => {}
                Err(Errno::ENOTEMPTY) if tolerant => {}
                Err(Errno::EACCES | Errno::EPERM | Errno::EROFS | Errno::EBUSY)
                    if tolerant && process.read_dir(path).is_ok_and(|entries| !entries.is_empty()) => {}
                Err(Errno::ENOTDIR)
                    if bare != path && process.readlink(bare).is_ok() && process.stat(path) != Err(Errno::ENOTDIR) =>
                {
                    run.fail(format!("failed to remove {}: Symbolic link not followed", run.quote_file(path)));
                }
                Err(errno) => {
                    let kind = if path == operand || errno == Errno::ENOTDIR { "" } else { "directory " };
                    run.attempt::<()>(
                        Err(errno).context(|| format!("failed to remove {kind}{}", run.quote_file(path))),
                    )?;
                }
            }
            break;
        }
    }
    Ok(())
}
