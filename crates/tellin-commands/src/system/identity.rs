//! Who the user is. Each user has one group, of the same name and number.

use crate::frame::*;
use tellin_kernel::USER_NAME;

pub const WHOAMI: Command = Command {
    declaration: Declaration::new("whoami", "Print the user's name.").examples(&[example("whoami", "user\n")]),
    main: |run| {
        let operands = run.operands()?;
        run.expect_operands(&operands, 0, 0)?;
        Ok(run.output.line(USER_NAME.as_bytes(), b'\n')?)
    },
};

pub const GROUPS: Command = Command {
    declaration: Declaration::new("groups", "Print the groups of each USER, or of the current one.")
        .usage(&["[USER]..."])
        .examples(&[example("groups root", "root : root\n")]),
    main: |run| {
        let operands = run.operands()?;
        if operands.is_empty() {
            run.output.line(USER_NAME.as_bytes(), b'\n')?;
        }
        for name in operands {
            match run.process.user_id(name) {
                Some(_) => run.output.line(&[name, b" : ", name].concat(), b'\n')?,
                None => run.fail(format!("{}: no such user", run.quote(name))),
            }
        }
        Ok(())
    },
};

pub const ID: Command = Command {
    declaration: Declaration::new("id", "Print the ids of each USER, or of the current one.")
        .usage(&["[OPTION]... [USER]..."])
        .options(&[
            option("-a", "has no effect, as in GNU's"),
            option("-g, --group", "print only the group"),
            option("-G, --groups", "print only all the groups"),
            option("-n, --name", "print names, not numbers"),
            option("-r, --real", "print the real id, which is the effective one too"),
            option("-u, --user", "print only the user"),
            option("-z, --zero", "end each line with NUL"),
            missing("-Z, --context"),
        ])
        .examples(&[example("id", "uid=1000(user) gid=1000(user) groups=1000(user)\n")]),
    main: id,
};

fn id(run: &mut Run) -> Result {
    let (mut only, mut named, mut real, mut terminator) = (None, false, false, b'\n');
    let mut operands = run.options(|_, option| {
        match option.key {
            "-a" => {}
            "--group" | "--groups" | "--user" => {
                if only.replace(option.key).is_some_and(|other| other != option.key) {
                    return Err(Error::message("cannot print \"only\" of more than one choice"));
                }
            }
            "--name" => named = true,
            "--real" => real = true,
            "--zero" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if only.is_none() && (named || real) {
        return Err(Error::message("cannot print only names or real IDs in default format"));
    } else if only.is_none() && terminator == 0 {
        return Err(Error::message("option --zero not permitted in default format"));
    } else if operands.is_empty() {
        operands.push(USER_NAME.as_bytes());
    }
    for user in operands {
        let id = run.process.user_id(user).or_else(|| str::from_utf8(user).ok()?.parse().ok());
        let Some((id, name)) = id.and_then(|id| Some((id, run.process.user_name(id)?))) else {
            run.fail(format!("{}: no such user", run.quote(user)));
            continue;
        };
        let line = match only {
            None => format!("uid={id}({name}) gid={id}({name}) groups={id}({name})"),
            Some(_) if named => name.to_owned(),
            Some(_) => id.to_string(),
        };
        run.output.line(line.as_bytes(), terminator)?;
    }
    Ok(())
}
