use super::canonical::{Existing, canonical};
use crate::frame::*;

pub const READLINK: Command = Command {
    declaration: Declaration::new("readlink", "Print what each symbolic link holds, or a file's real path.")
        .usage(&["[OPTION]... FILE..."])
        .options(&[
            option("-f, --canonicalize", "print the real path; all but its last component must exist"),
            option("-e, --canonicalize-existing", "the same, where all must exist"),
            option("-m, --canonicalize-missing", "the same, where nothing need exist"),
            option("-n, --no-newline", "print no newline"),
            option("-q, -s, --quiet, --silent", "print no error messages, which is the default"),
            option("-v, --verbose", "print error messages"),
            option("-z, --zero", "end each line with NUL"),
        ])
        .examples(&[example("readlink /bin; readlink -f /bin", "usr/bin\n/usr/bin\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut existing, mut verbose, mut bare, mut terminator) = (None, false, false, b'\n');
    let operands = run.options(|_, option| {
        match option.key {
            "--canonicalize" => existing = Some(Existing::AllButLast),
            "--canonicalize-existing" => existing = Some(Existing::All),
            "--canonicalize-missing" => existing = Some(Existing::None),
            "--no-newline" => bare = true,
            "--quiet" | "--verbose" => verbose = option.key == "--verbose",
            "--zero" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    if bare && operands.len() > 1 {
        run.warn("ignoring --no-newline with multiple arguments");
        bare = false;
    }
    let process = run.process;
    for path in operands {
        match existing.map_or_else(|| process.readlink(path), |existing| canonical(process, path, existing, true)) {
            Ok(text) if bare => run.output.write(&text)?,
            Ok(text) => run.output.line(&text, terminator)?,
            Err(_) if !verbose => run.status = 1,
            failure => _ = run.attempt(failure.context(|| run.quote_before_colon(path)))?,
        }
    }
    Ok(())
}
