use super::canonical::{Existing, canonical};
use super::names;
use crate::frame::*;

pub const REALPATH: Command = Command {
    declaration: Declaration::new("realpath", "Print the absolute path of each FILE, without links, . or ..")
        .usage(&["[OPTION]... FILE..."])
        .options(&[
            option("-e, --canonicalize-existing", "the last component must exist too"),
            option("-m, --canonicalize-missing", "no component need exist"),
            option("-L, --logical", "act on .. before following links"),
            option("-P, --physical", "follow links as they come, which is the default"),
            option("-q, --quiet", "leave out most error messages"),
            option("--relative-to=DIRECTORY", "print the way from DIRECTORY"),
            option("--relative-base=DIRECTORY", "print a relative path only for what is below DIRECTORY"),
            option("-s, --strip, --no-symlinks", "follow no links"),
            option("-z, --zero", "end each line with NUL"),
        ])
        .examples(&[example("realpath --relative-to=/tmp /bin", "../usr/bin\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let (mut existing, mut follows, mut logical) = (Existing::AllButLast, true, false);
    let (mut from, mut base, mut quiet, mut terminator) = (None, None, false, b'\n');
    let operands = run.options(|_, option| {
        match option.key {
            "--canonicalize-existing" => existing = Existing::All,
            "--canonicalize-missing" => existing = Existing::None,
            "--logical" => (follows, logical) = (false, true),
            "--physical" | "--strip" => (follows, logical) = (option.key == "--physical", false),
            "--quiet" => quiet = true,
            "--relative-to" => from = Some(option.value),
            "--relative-base" => base = Some(option.value),
            "--zero" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let resolve = |path: &[u8]| {
        let path = canonical(process, path, existing, follows)?;
        if logical { canonical(process, &path, existing, true) } else { Ok(path) }
    };
    let directory = |path: &[u8]| {
        let checked =
            |path: Vec<u8>| if existing == Existing::All { process.place(&path).map(|_| path) } else { Ok(path) };
        resolve(path).and_then(checked).context(|| run.quote_before_colon(path))
    };
    let (from, base) = (from.or(base).map(directory).transpose()?, base.map(directory).transpose()?);
    let is_below_base = |path: &[u8]| base.as_ref().is_none_or(|base| names::is_within(path, base));
    for operand in operands {
        match (resolve(operand), &from) {
            (Ok(path), Some(from)) if is_below_base(from) && is_below_base(&path) => {
                run.output.line(&names::relative(&path, from), terminator)?;
            }
            (Ok(path), _) => run.output.line(&path, terminator)?,
            (Err(_), _) if quiet => run.status = 1,
            (failure, _) => _ = run.attempt(failure.context(|| run.quote_before_colon(operand)))?,
        }
    }
    Ok(())
}
