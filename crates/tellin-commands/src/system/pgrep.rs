use super::kill::leading_signal;
use super::launch::signal;
use super::selection::{has_the_user, numbers, program};
use crate::frame::*;
use tellin_kernel::{ProcessInfo, Signal};
use tellin_text::options::Entry;
use tellin_text::regex::{self, Extent, Regex, Syntax};

/// The first four are only for `pgrep`, and the last two only for `pkill`.
const OPTIONS: &[Entry] = &[
    option("-d, --delimiter=TEXT", "put TEXT between the processes"),
    option("-l, --list-name", "print each one's name too"),
    option("-a, --list-full", "print each one's command line too"),
    option("-v, --inverse", "take those that do not match"),
    option("-c, --count", "print how many match"),
    option("-f, --full", "match the whole command line, not the name"),
    option("-g, --pgroup=GROUPS", "take only those in these process groups"),
    option("-i, --ignore-case", "match either case"),
    option("-n, --newest", "take only the latest"),
    option("-o, --oldest", "take only the earliest"),
    option("-P, --parent=PIDS", "take only the children of these"),
    option("-u, -U, --euid, --uid=USERS", "take only those of these users"),
    option("-x, --exact", "match all of the name"),
    option("-F, --pidfile=FILE", "take only the process whose id is in FILE"),
    missing("-G, --group=GROUPS"),
    missing("-O, --older=SECONDS"),
    missing("-s, --session=SESSIONS"),
    missing("-t, --terminal=TERMINALS"),
    missing("-r, --runstates=STATES"),
    missing("-L, --logpidfile"),
    missing("-A, --ignore-ancestors"),
    option("--signal=SIGNAL", "send SIGNAL, not TERM; also written -SIGNAL"),
    option("-e, --echo", "name each process"),
];

pub const PGREP: Command = Command {
    declaration: Declaration::new("pgrep", "Print the ids of the processes whose name matches an extended regex.")
        .usage(&["[OPTION]... PATTERN"])
        .options(OPTIONS.split_at(OPTIONS.len() - 2).0)
        .statuses(2, 2)
        .examples(&[example("sleep 5 & sleep 0.01; pgrep -c sleep; kill $!", "1\n")]),
    main: |run| main(run, None),
};

pub const PKILL: Command = Command {
    declaration: Declaration::new("pkill", "Send a signal to the processes whose name matches an extended regex.")
        .usage(&["[-SIGNAL] [OPTION]... PATTERN"])
        .options(OPTIONS.split_at(4).1)
        .statuses(2, 2)
        .examples(&[example("sleep 5 & sleep 0.01; pkill sleep; wait $!; echo $?", "143\n")]),
    main: |run| {
        let signal = leading_signal(run).unwrap_or(Signal::TERM);
        main(run, Some(signal))
    },
};

fn main(run: &mut Run, mut sent: Option<Signal>) -> Result {
    let process = run.process;
    // Jobs that have just been started get to name themselves, as they would have on Linux.
    process.yield_now()?;
    let mut table: Vec<(ProcessInfo, bool)> = process.processes().into_iter().map(|info| (info, true)).collect();
    let (mut flags, mut delimiter, mut has_criteria) = (Vec::new(), &b"\n"[..], false);
    let operands = run.options(|run, option| {
        let invalid = |what: &str| Error::message([what.as_bytes(), b": ", option.value].concat());
        let ids = || numbers(option.value).ok_or_else(|| invalid("not a number"));
        let mut keep = |test: &dyn Fn(&ProcessInfo) -> bool| {
            has_criteria = true;
            table.iter_mut().for_each(|(info, is_kept)| *is_kept &= test(info));
        };
        match option.key {
            "--delimiter" => delimiter = option.value,
            "--signal" => sent = Some(signal(option.value).ok_or_else(|| invalid("unknown signal"))?),
            "--pgroup" => ids().map(|ids| {
                keep(&|info| ids.contains(&info.group) || ids.contains(&0) && info.group == process.process_group())
            })?,
            "--parent" => ids().map(|ids| keep(&|info| ids.contains(&info.parent_pid)))?,
            "--euid" => {
                has_the_user(run, option.value).map(|has| keep(&|_| has)).ok_or_else(|| invalid("invalid user name"))?
            }
            "--pidfile" => {
                let ids = process.read_file(option.value).ok().and_then(|text| numbers(text.trim_ascii()));
                ids.map(|ids| keep(&|info| ids.first() == Some(&info.pid)))
                    .ok_or_else(|| Error::usage("pidfile not valid"))?;
            }
            key => flags.push(key),
        }
        Ok(())
    })?;
    let has = |key| flags.contains(&key);
    let extent = if has("--exact") { Extent::Whole } else { Extent::Any };
    let options = regex::Options {
        syntax: Syntax::Extended,
        ignore_case: has("--ignore-case"),
        utf8: run.utf8,
        extent,
        ..Default::default()
    };
    let pattern = match operands[..] {
        [] if has_criteria || has("--newest") || has("--oldest") => None,
        [] => return Err(Error::usage("no matching criteria specified")),
        [pattern] => Some(Regex::new(pattern, options)?),
        _ => return Err(Error::usage("only one pattern can be provided")),
    };
    let mut found = Vec::new();
    for (info, is_kept) in table.iter().filter(|row| row.0.pid != process.pid()) {
        let text = if has("--full") { &info.command_line } else { program(info) };
        let matches = pattern.as_ref().map_or(Ok(true), |pattern| pattern.is_match(text, &run.fuel()))?;
        found.extend(((*is_kept && matches) != has("--inverse")).then_some(info));
    }
    if has("--newest") {
        found.reverse();
    }
    found.truncate(if has("--newest") || has("--oldest") { 1 } else { usize::MAX });
    run.status = u8::from(found.is_empty());
    for (index, info) in found.iter().enumerate() {
        if let Some(signal) = sent {
            if process.kill(info.pid, signal).is_ok() && has("--echo") {
                run.output.write(program(info))?;
                writeln!(run.output, " killed (pid {})", info.pid)?;
            }
        } else if !has("--count") {
            run.output.number(info.pid, 0)?;
            if has("--list-full") || has("--list-name") {
                run.output.write(
                    &[&b" "[..], if has("--list-full") { &info.command_line } else { program(info) }].concat(),
                )?;
            }
            run.output.write(if index + 1 == found.len() { b"\n" } else { delimiter })?;
        }
    }
    if has("--count") {
        writeln!(run.output, "{}", found.len())?;
    }
    Ok(())
}
