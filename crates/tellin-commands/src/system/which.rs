use crate::frame::*;
use tellin_kernel::Access;

pub const WHICH: Command = Command {
    declaration: Declaration::new("which", "Print the file that each NAME would run, by PATH.")
        .usage(&["[-a] NAME..."])
        .options(&[option("-a", "print every match, not only the first")])
        .stop_at_operand()
        .statuses(2, 1)
        .examples(&[example("which cat", "/usr/bin/cat\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (process, mut most) = (run.process, 1);
    let operands = run.options(|_, _| {
        most = usize::MAX;
        Ok(())
    })?;
    let environment = process.env();
    let search_path = environment.get(b"PATH").unwrap_or(tellin_kernel::DEFAULT_PATH.as_bytes());
    run.status = u8::from(operands.is_empty());
    for name in operands {
        let is_path = name.contains(&b'/');
        let directories = search_path.split(|&byte| byte == b':').filter(|_| !is_path);
        let candidates =
            directories.map(|directory| [if directory.is_empty() { b"." } else { directory }, b"/", name].concat());
        let runs = |path: &Vec<u8>| {
            process.stat(path).is_ok_and(|found| found.is_file()) && process.access(path, Access::EXECUTE).is_ok()
        };
        let all = candidates.chain(is_path.then(|| name.to_vec())).filter(runs);
        let yielding = all.clone().filter(|path| process.is_yielding(path));
        let mut found = all.filter(|path| !process.is_yielding(path)).chain(yielding).take(most).peekable();
        run.status |= u8::from(found.peek().is_none());
        found.try_for_each(|path| run.output.line(&path, b'\n'))?;
    }
    Ok(())
}
