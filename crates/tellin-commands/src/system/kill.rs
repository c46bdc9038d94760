use super::launch::signal;
use crate::frame::*;
use tellin_kernel::Signal;

pub const KILL: Command = Command {
    declaration: Declaration::new(
        "kill",
        "Send a signal, by default TERM, to each process, or with a minus to a group.",
    )
    .usage(&["[-SIGNAL | -s SIGNAL] PID...", "-l [SIGNAL]"])
    .options(&[
        option("-s, --signal=SIGNAL", "send this signal"),
        option("-l[SIGNAL], --list[=SIGNAL]", "list the signals, or turn a name into a number and back"),
        option("-L, --table", "list the signals with their numbers"),
        missing("-q, --queue=VALUE"),
    ])
    .allow_negative_operands()
    .examples(&[example("env kill -l 15", "TERM\n")]),
    main,
};

/// Takes a first argument such as `-9` or `-HUP`.
pub fn leading_signal(run: &mut Run) -> Option<Signal> {
    let [[b'-', name @ ..], rest @ ..] = run.arguments else { return None };
    signal(name).inspect(|_| run.arguments = rest)
}

fn name(signal: Signal) -> &'static str {
    if signal == Signal::IO { "POLL" } else { signal.name().unwrap_or("0") }
}

fn main(run: &mut Run) -> Result {
    let (mut chosen, mut listing) = (leading_signal(run).unwrap_or(Signal::TERM), None);
    let unknown = |name: &[u8]| Error::message([b"unknown signal name ", name].concat());
    let operands = run.options(|_, option| {
        match option.key {
            "--signal" => chosen = signal(option.value).ok_or_else(|| unknown(option.value))?,
            "--list" | "--table" => listing = Some(option),
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let standard = Signal::all().take(31).map(|signal| (signal.number(), name(signal)));
    match listing.map(|option| (option.key, option.has_value.then_some(option.value).or(operands.first().copied()))) {
        Some(("--list", Some(text))) => match signal(text).ok_or_else(|| unknown(text))? {
            found if text[0].is_ascii_digit() => writeln!(run.output, "{}", name(found))?,
            found => writeln!(run.output, "{}", found.number())?,
        },
        Some((key, _)) => {
            for (number, name) in standard {
                match (key, number) {
                    ("--list", 16 | 31) => writeln!(run.output, "{name}")?,
                    ("--list", _) => write!(run.output, "{name} ")?,
                    _ if number % 7 == 0 => writeln!(run.output, "{number:2} {name}")?,
                    _ => write!(run.output, "{number:2} {name:<8}{}", if number == 31 { "\n" } else { "" })?,
                }
            }
        }
        None => {
            run.expect_operands(&operands, 1, usize::MAX)?;
            for text in operands {
                let pid = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
                let pid = pid.ok_or_else(|| Error::message([b"failed to parse argument: '", text, b"'"].concat()))?;
                run.attempt(run.process.kill(pid, chosen).context(|| format!("({pid})")))?;
            }
        }
    }
    Ok(())
}
