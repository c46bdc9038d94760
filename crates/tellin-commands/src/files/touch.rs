use super::walk::examine;
use crate::frame::*;
use tellin_kernel::{OpenFlags, Timestamp};
use tellin_text::time;

pub const TOUCH: Command = Command {
    declaration: Declaration::new("touch", "Set the times of each FILE to now, and create it if it is missing.")
        .usage(&["[OPTION]... FILE..."])
        .options(&[
            option("-a", "set only the time of access"),
            option("-c, --no-create", "create nothing"),
            option("-d, --date=PHRASE", "use this time, written as for date -d"),
            option("-f", "has no effect, as in GNU's"),
            option("-h, --no-dereference", "set the times of a symbolic link itself"),
            option("-m", "set only the time of modification"),
            option("-r, --reference=FILE", "use the times of FILE"),
            option("-t STAMP", "use the time [[CC]YY]MMDDhhmm[.ss]"),
            option("--time=WHICH", "access, atime or use for -a; modify or mtime for -m"),
        ])
        .examples(&[example("touch -d 2024-03-01 f && date -r f +%F", "2024-03-01\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let (mut chosen, mut creates, mut follows) = ([false; 2], true, true);
    let (mut phrase, mut reference, mut stamp) = (None, None, None);
    let invalid = |run: &Run, text| Error::message(format!("invalid date format {}", run.quote(text)));
    let operands = run.options(|run, option| {
        match option.key {
            "-a" => chosen[0] = true,
            "-m" => chosen[1] = true,
            "--time" => {
                let words = [("atime", 0), ("access", 0), ("use", 0), ("mtime", 1), ("modify", 1)];
                chosen[run.choose(option, &words)?] = true;
            }
            "--no-create" => creates = false,
            "--date" => phrase = Some(option.value),
            "-f" => {}
            "--no-dereference" => follows = false,
            "--reference" => reference = Some(option.value),
            "-t" => {
                let parsed = time::parse_stamp(option.value, false, process.now(), &run.zone());
                stamp = Some(parsed.ok_or_else(|| invalid(run, option.value))?);
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if stamp.is_some() && (phrase.is_some() || reference.is_some()) {
        return Err(Error::usage("cannot specify times from more than one source"));
    }
    let mut times: [Timestamp; 2] = [stamp.unwrap_or_else(|| process.now()); 2];
    if let Some(path) = reference {
        let metadata = examine(process, path, follows)
            .context(|| format!("failed to get attributes of {}", run.quote_file(path)))?;
        times = [metadata.accessed, metadata.modified];
    }
    if let Some(phrase) = phrase {
        for time in &mut times {
            *time = time::parse(phrase, *time, &run.zone()).ok_or_else(|| invalid(run, phrase))?;
        }
    }
    if operands.is_empty() {
        return Err(Error::usage("missing file operand"));
    }
    let [accessed, modified] = [0, 1].map(|which| (chosen[which] || !chosen[1 - which]).then_some(times[which]));
    for name in operands {
        let path = if name == b"-" { b"/dev/stdout" } else { name };
        let set = || process.set_times(path, accessed, modified, follows || name == b"-");
        // Opening a file of an overlay for writing would copy it, so that is done only when nothing else will do.
        let (mut result, mut verb) = (set(), "setting times of");
        if result.is_err() && creates && follows {
            let opened = process.open_handle(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::NONBLOCK, 0o666);
            result = set();
            if let (Err(errno), Err(_)) = (opened, result)
                && errno != Errno::EISDIR
            {
                (result, verb) = (Err(errno), "cannot touch");
            }
        }
        if creates || result != Err(Errno::ENOENT) {
            run.attempt(result.context(|| format!("{verb} {}", run.quote_file(name))))?;
        }
    }
    Ok(())
}
