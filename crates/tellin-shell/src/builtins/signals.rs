//! `trap` and `kill`.

use tellin_kernel::{Errno, Signal};
use tellin_text::quote;

use super::Outcome;
use super::jobs::process_id;
use crate::machine::{Shell, Trap};
use crate::options::Flag;
use crate::value::{Value, decimal};

const NAMED: [(&str, Trap); 4] =
    [("EXIT", Trap::Exit), ("DEBUG", Trap::Debug), ("ERR", Trap::Error), ("RETURN", Trap::Return)];

fn parse(word: &[u8]) -> Option<Trap> {
    let named = NAMED.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|named| named.1);
    named.or_else(|| Trap::from_signal(word))
}

fn required(shell: &Shell<'_>, word: &[u8]) -> Outcome<Trap> {
    parse(word).ok_or_else(|| shell.failure(text!(word, ": invalid signal specification")))
}

/// Every event that can be trapped, in the order of listings.
pub fn events() -> impl Iterator<Item = Trap> {
    let signals = Signal::all().map(|signal| Trap::Signal(signal.number()));
    [Trap::Exit].into_iter().chain(signals).chain([Trap::Debug, Trap::Error, Trap::Return])
}

pub fn event_name(trap: Trap, prefix: &str) -> String {
    match trap.signal() {
        Some(signal) => signal.name().map_or_else(|| signal.number().to_string(), |name| format!("{prefix}{name}")),
        None => NAMED.iter().filter(|named| named.1 == trap).map(|named| named.0).collect(),
    }
}

/// A name as `kill -l` gives it. zsh has other names for two signals.
fn listed_name(shell: &Shell<'_>, trap: Trap) -> String {
    match event_name(trap, "") {
        name if shell.is_zsh() && name == "ABRT" => "IOT".to_owned(),
        name if shell.is_zsh() && name == "IO" => "POLL".to_owned(),
        name => name,
    }
}

fn list_signals(shell: &Shell<'_>) -> Outcome {
    if shell.is_zsh() {
        let names = Vec::from_iter((1..32).map(|number| listed_name(shell, Trap::Signal(number))));
        return shell.print(&text!(names.join(" "), "\n")).map(|()| 0);
    }
    let signals = Signal::all().filter_map(|signal| Some((signal.number(), signal.name()?)));
    let cells = signals
        .enumerate()
        .map(|(index, (number, name))| format!("{number:2}) SIG{name}{}", if index % 5 == 4 { '\n' } else { '\t' }));
    shell.print(&text!(cells.collect::<String>(), "\n")).map(|()| 0)
}

pub fn trap(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "lp")?;
    let posix = shell.options.has(Flag::Posix);
    let show = |shell: &Shell<'_>, trap: Trap| {
        let mut action = Vec::new();
        match shell.traps.listed(trap) {
            Some(listed) => quote::single(listed, &mut action),
            None if posix && flags.has(b'p') => action.push(b'-'),
            None => return Ok(0),
        }
        shell.print(&text!("trap -- ", action, " ", event_name(trap, if posix { "" } else { "SIG" }), "\n")).map(|()| 0)
    };
    let (action, events) = match flags.operands {
        _ if flags.has(b'l') => return list_signals(shell),
        [] => return events().try_fold(0, |_, trap| show(shell, trap)),
        events if flags.has(b'p') => return shell.for_each(events, |shell, word| show(shell, required(shell, word)?)),
        [first, ..] if first.iter().all(u8::is_ascii_digit) && parse(first).is_some() => (None, flags.operands),
        [only] if !posix && parse(only).is_some() => (None, flags.operands),
        [_] => return Err(shell.usage()),
        [action, events @ ..] => (Some(action).filter(|&action| action != "-"), events),
    };
    shell.for_each(events, |shell, word| {
        shell.set_trap(required(shell, word)?, action.cloned());
        Ok(0)
    })
}

pub fn kill(shell: &mut Shell<'_>, mut words: &[Value]) -> Outcome {
    let (mut name, mut lists): (Option<&[u8]>, _) = (None, false);
    while let Some(word) = words.first().map(|word| &**word) {
        match word {
            b"--help" => return Err(shell.own_help()),
            b"-?" => return Err(shell.usage()),
            b"-l" | b"-L" => lists = true,
            b"-s" | b"-n" => {
                words = &words[1..];
                name = Some(words.first().ok_or_else(|| shell.failure(text!(word, ": option requires an argument")))?);
            }
            b"--" => {
                words = &words[1..];
                break;
            }
            [b'-', b's', rest @ ..] if parse(rest).is_some() && !rest[0].is_ascii_digit() => name = Some(rest),
            [b'-', b'n', rest @ ..] if rest.first().is_some_and(u8::is_ascii_digit) => name = Some(rest),
            [b'-', rest @ ..] if name.is_none() => name = Some(rest),
            _ => break,
        }
        words = &words[1..];
    }
    if lists {
        return if words.is_empty() {
            list_signals(shell)
        } else {
            shell.for_each(words, |shell, word| translate(shell, word))
        };
    }
    let signal = name.map_or(Ok(Signal::TERM), |name| {
        Ok::<_, super::Early>(required(shell, name)?.signal().unwrap_or(Signal::PROBE))
    })?;
    if words.is_empty() {
        return Err(shell.usage());
    }
    let mut status = 1;
    shell.for_each(words, |shell, word| {
        let pids = match process_id(word) {
            Some(pid) => vec![pid],
            None if word.starts_with(b"%") => match shell.job_named(word)? {
                // A stopped job acts on these only once it goes on.
                job if shell.controls_jobs() && matches!(signal, Signal::TERM | Signal::HUP) => {
                    shell
                        .process
                        .kill(-job.leader(), signal)
                        .and_then(|()| shell.process.kill(-job.leader(), Signal::CONT))
                        .ok();
                    Vec::new()
                }
                job if shell.options.has(Flag::Monitor) => vec![-job.leader()],
                job => job.running().collect(),
            },
            None if word.is_empty() => return Err(shell.failure("`': not a pid or valid job spec")),
            None => return Err(shell.failure(text!(word, ": arguments must be process or job IDs"))),
        };
        for pid in pids {
            match shell.process.kill(pid, signal) {
                Err(Errno::ESRCH) if word.starts_with(b"%") => {}
                Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
                Err(errno) => return Err(shell.failure(text!("(", Value::number(pid), ") - ", errno.message()))),
                Ok(()) => {}
            }
        }
        status = 0;
        Ok(0)
    })?;
    // Like bash, it succeeds if any signal was sent.
    Ok(status)
}

/// `kill -l`: the name for a number or an exit status, and the number for a name.
fn translate(shell: &Shell<'_>, word: &[u8]) -> Outcome {
    let answer = match decimal(word) {
        Some(status @ 129..=192) => listed_name(shell, Trap::Signal(status as u8 - 128)),
        Some(_) => listed_name(shell, required(shell, word)?),
        None => {
            let trap = required(shell, word)?;
            events().take_while(|&event| event != trap).count().to_string()
        }
    };
    shell.print(&text!(answer, "\n")).map(|()| 0)
}
