//! The commands that are one kernel call each.

use crate::frame::*;

pub const LINK: Command = Command {
    declaration: Declaration::new("link", "Give the file EXISTING another name.")
        .usage(&["EXISTING NAME"])
        .examples(&[example("touch a && link a b && stat -c %h a", "2\n")]),
    main: |run| {
        let operands = run.operands()?;
        run.expect_operands(&operands, 2, 2)?;
        let subject =
            || format!("cannot create link {} to {}", run.quote_file(operands[1]), run.quote_file(operands[0]));
        run.process.link(operands[0], operands[1]).context(subject)
    },
};

pub const UNLINK: Command = Command {
    declaration: Declaration::new("unlink", "Remove one name of a file.")
        .usage(&["FILE"])
        .examples(&[example("touch a b && unlink a && ls", "b\n")]),
    main: |run| {
        let operands = run.operands()?;
        run.expect_operands(&operands, 1, 1)?;
        run.process.unlink(operands[0]).context(|| format!("cannot unlink {}", run.quote_file(operands[0])))
    },
};

pub const SYNC: Command = Command {
    declaration: Declaration::new("sync", "Check that each FILE exists. The sandbox holds back no writes.")
        .usage(&["[OPTION] [FILE]..."])
        .options(&[
            option("-d, --data", "be concerned only with the files' content"),
            option("-f, --file-system", "be concerned with the files' whole filesystems"),
        ])
        .notes("Writes to an rw mount have reached the host, which is not asked to put them on its disk.")
        .examples(&[example("echo hi > f && sync f && cat f", "hi\n")]),
    main: sync,
};

fn sync(run: &mut Run) -> Result {
    let (mut data, mut whole) = (false, false);
    let operands = run.options(|_, option| {
        match option.key {
            "--data" => data = true,
            "--file-system" => whole = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if data && whole {
        return Err(Error::message("cannot specify both --data and --file-system"));
    } else if data && operands.is_empty() {
        return Err(Error::message("--data needs at least one argument"));
    }
    for path in operands {
        run.attempt(run.process.stat(path).context(|| format!("error opening {}", run.quote_file(path))))?;
    }
    Ok(())
}
