use crate::frame::*;
use tellin_text::mode::Mode;

pub const MKFIFO: Command = Command {
    declaration: Declaration::new("mkfifo", "Make a named pipe at each NAME.")
        .usage(&["[OPTION]... NAME..."])
        .options(&[
            option("-m, --mode=MODE", "give it this mode, written as for chmod"),
            missing("-Z, --context[=CONTEXT]"),
        ])
        .examples(&[example("mkfifo pipe; echo hi > pipe & cat pipe", "hi\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut text = None;
    let operands = run.options(|_, option| {
        match option.key {
            "--mode" => text = Some(option.value),
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let mut mode = 0o666;
    if let Some(text) = text {
        mode = Mode::parse(text).ok_or_else(|| Error::message("invalid mode"))?.apply(mode, false, run.process.umask());
        if mode > 0o777 {
            return Err(Error::message("mode must specify only file permission bits"));
        }
        run.process.set_umask(0);
    }
    for path in operands {
        run.attempt(run.process.mkfifo(path, mode).context(|| format!("cannot create fifo {}", run.quote_file(path))))?;
    }
    Ok(())
}
