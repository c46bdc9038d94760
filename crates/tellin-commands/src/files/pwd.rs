use crate::frame::*;
use tellin_kernel::Process;

pub const PWD: Command = Command {
    declaration: Declaration::new("pwd", "Print the path of the working directory.")
        .usage(&["[OPTION]..."])
        .options(&[
            option("-L, --logical", "print $PWD if it leads here, links and all"),
            option("-P, --physical", "print the path without links, which is the default"),
        ])
        .examples(&[example("cd /usr && env pwd", "/usr\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut logical = run.has_variable("POSIXLY_CORRECT");
    let operands = run.options(|_, option| {
        match option.key {
            "--logical" => logical = true,
            "--physical" => logical = false,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if !operands.is_empty() {
        run.warn("ignoring non-option arguments");
    }
    let path = match run.process.env().get(b"PWD") {
        Some(path) if logical && leads_here(run.process, path) => path.to_vec(),
        _ => run.process.cwd().map_err(|_| {
            Error::message(format!("couldn't find directory entry in {} with matching i-node", run.quote(b"..")))
        })?,
    };
    Ok(run.output.line(&path, b'\n')?)
}

fn leads_here(process: &Process, path: &[u8]) -> bool {
    path.starts_with(b"/")
        && !path.split(|&byte| byte == b'/').any(|part| part == b"." || part == b"..")
        && matches!((process.stat(path), process.stat(b".")), (Ok(named), Ok(here)) if named.is_same_file(&here))
}
