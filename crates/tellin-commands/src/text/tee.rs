use crate::frame::*;
use smallvec::{SmallVec, smallvec};
use tellin_kernel::{Disposition, Fd, OpenFlags, STDOUT, Signal};

pub const TEE: Command = Command {
    declaration: Declaration::new("tee", "Copy standard input to each FILE, and to standard output.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-a, --append", "add to the files instead of replacing them"),
            option("-i, --ignore-interrupts", "ignore SIGINT"),
            option(
                "-p, --output-error[=MODE]",
                "on a failed write: warn, warn-nopipe (the default), exit, exit-nopipe",
            ),
        ])
        .examples(&[example("echo hi | tee copy; cat copy", "hi\nhi\n")]),
    main,
};

#[derive(Clone, Copy, PartialEq)]
struct OnError {
    exit: bool,
    report_pipes: bool,
}

const WARN_NO_PIPE: OnError = OnError { exit: false, report_pipes: false };
const MODES: &[(&str, OnError)] = &[
    ("warn", OnError { exit: false, report_pipes: true }),
    ("warn-nopipe", WARN_NO_PIPE),
    ("exit", OnError { exit: true, report_pipes: true }),
    ("exit-nopipe", OnError { exit: true, report_pipes: false }),
];

fn main(run: &mut Run) -> Result {
    let (mut flags, mut on_error) = (OpenFlags::TRUNCATE, WARN_NO_PIPE);
    let operands = run.options(|run, option| {
        match option.key {
            "--append" => flags = OpenFlags::APPEND,
            "--ignore-interrupts" => _ = run.process.set_disposition(Signal::INT, Disposition::Ignore),
            "--output-error" => {
                on_error = if option.has_value { run.choose(option, MODES)? } else { WARN_NO_PIPE };
                run.process.set_disposition(Signal::PIPE, Disposition::Ignore);
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let report = |run: &mut Run, name: &[u8], errno: Errno| {
        let result = Err::<(), _>(errno).context(|| run.quote_before_colon(name));
        if on_error.exit { result } else { run.attempt(result).map(drop) }
    };
    let mut targets: SmallVec<[(Fd, &[u8]); 4]> = smallvec![(STDOUT, &b"standard output"[..])];
    for name in operands {
        match run.process.open(name, OpenFlags::WRITE | OpenFlags::CREATE | flags, 0o666) {
            Ok(fd) => targets.push((fd, name)),
            Err(errno) => report(run, name, errno)?,
        }
    }
    let mut input = run.open(b"-")?;
    while !targets.is_empty()
        && let Some(chunk) = input.chunk().context(|| "read error")?
    {
        let mut index = 0;
        while let Some(&(fd, name)) = targets.get(index) {
            let Err(errno) = run.process.write(fd, chunk) else {
                index += 1;
                continue;
            };
            targets.remove(index);
            if errno != Errno::EPIPE || on_error.report_pipes {
                report(run, name, errno)?;
            }
        }
    }
    Ok(())
}
