//! Commands that change one thing about the process, and then run another command in it.

use super::launch::become_command;
use crate::frame::*;
use tellin_kernel::{Disposition, OpenFlags, STDERR, STDIN, STDOUT, Signal};

fn failed_to_run(run: &Run, name: &[u8]) -> String {
    format!("failed to run command {}", run.quote_file(name))
}

pub const NOHUP: Command = Command {
    declaration: Declaration::new("nohup", "Run COMMAND with HUP ignored, and its output kept off the terminal.")
        .usage(&["COMMAND [ARG]..."])
        .stop_at_operand()
        .statuses(125, 125)
        .examples(&[example("nohup bash -c 'kill -HUP $$; echo alive'", "alive\n")]),
    main: nohup,
};

fn nohup(run: &mut Run) -> Result {
    let (process, operands) = (run.process, run.operands()?);
    run.expect_operands(&operands, 1, usize::MAX)?;
    let [input, output, errors] = [STDIN, STDOUT, STDERR].map(|fd| process.is_terminal(fd));
    let ignoring = if input { "ignoring input and " } else { "" };
    if input {
        process.install(STDIN, Some(process.open_handle(b"/dev/null", OpenFlags::WRITE, 0)?));
    }
    if output {
        let file = process.open_handle(b"nohup.out", OpenFlags::APPEND | OpenFlags::CREATE, 0o600);
        process.install(STDOUT, Some(file.context(|| "failed to open 'nohup.out'")?));
        run.warn(format!("{ignoring}appending output to 'nohup.out'"));
    } else if errors {
        run.warn(format!("{ignoring}redirecting stderr to stdout"));
    } else if input {
        run.warn("ignoring input");
    }
    if errors {
        process.dup2(STDOUT, STDERR)?;
    }
    process.set_disposition(Signal::HUP, Disposition::Ignore);
    become_command(run, &operands, |run| failed_to_run(run, operands[0]))
}

pub const NICE: Command = Command {
    declaration: Declaration::new("nice", "Run COMMAND with a higher niceness, or print the niceness.")
        .usage(&["[OPTION] [COMMAND [ARG]...]"])
        .options(&[option("-n, --adjustment=AMOUNT", "add AMOUNT, not 10"), option("-NUM", "the same as -n NUM")])
        .notes("Children inherit the number, but all processes get equal turns.")
        .stop_at_operand()
        .statuses(125, 125)
        .examples(&[example("nice -n 3 nice", "3\n")]),
    main: nice,
};

fn nice(run: &mut Run) -> Result {
    let mut amount = None;
    if let [[b'-', text @ ..], rest @ ..] = run.arguments
        && matches!(text, [b'-' | b'+', b'0'..=b'9', ..])
    {
        (amount, run.arguments) = (Some(text), rest);
    }
    let operands = run.options(|_, option| {
        amount = Some(option.value);
        Ok(())
    })?;
    let parse = |text: &[u8]| {
        let amount = str::from_utf8(text).ok().and_then(|text| text.trim_start().parse::<i128>().ok());
        amount.ok_or_else(|| Error::message(format!("invalid adjustment {}", run.quote(text))))
    };
    let current = run.process.niceness();
    match (amount.map(parse).transpose()?, operands.is_empty()) {
        (None, true) => return Ok(writeln!(run.output, "{current}")?),
        (Some(_), true) => return Err(Error::usage("a command must be given with an adjustment")),
        (Some(..0), _) => run.warn(format!("cannot set niceness: {}", Errno::EACCES)),
        (amount, _) => run.process.set_niceness((current + amount.unwrap_or(10).min(19) as u8).min(19)),
    }
    become_command(run, &operands, |run| run.quote(operands[0]))
}

pub const STDBUF: Command = Command {
    declaration: Declaration::new("stdbuf", "Check the buffering modes, and run COMMAND.")
        .usage(&["OPTION... COMMAND [ARG]..."])
        .options(&[
            option("-i, --input=MODE", "for standard input: 0 or a size"),
            option("-o, --output=MODE", "for standard output: L, 0 or a size"),
            option("-e, --error=MODE", "for standard error: L, 0 or a size"),
        ])
        .notes("GNU's reaches only programs that use C's streams. The commands here do not, and buffer as they choose.")
        .stop_at_operand()
        .statuses(125, 125)
        .examples(&[example("stdbuf -oL echo hi", "hi\n")]),
    main: stdbuf,
};

fn stdbuf(run: &mut Run) -> Result {
    let (mut environment, mut has_mode) = (run.process.env(), false);
    let operands = run.options(|run, option| {
        let mode = match option.value {
            b"L" if option.key == "--input" => return Err(Error::usage("line buffering stdin is meaningless")),
            b"L" => "L".to_owned(),
            size => {
                let invalid = |_| Error::message(format!("invalid mode {}", run.quote(size)));
                tellin_text::options::size(size, "EGkKMPTYZ").map_err(invalid)?.to_string()
            }
        };
        environment.set(format!("_STDBUF_{}", option.key[2..3].to_ascii_uppercase()).as_bytes(), mode.as_bytes());
        has_mode = true;
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    if !has_mode {
        return Err(Error::usage("you must specify a buffering mode option"));
    }
    run.process.set_env(environment);
    become_command(run, &operands, |run| format!("failed to run command {}", run.quote(operands[0])))
}
