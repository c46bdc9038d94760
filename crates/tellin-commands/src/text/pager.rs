//! `less` and `more`, which with no screen to page copy their input.

use crate::frame::*;
use std::collections::BTreeSet;
use tellin_text::options::Entry;

const SCREEN_ONLY: &str = "affects only the screen, and there is none";

pub const LESS: Command = Command {
    declaration: Declaration::new(
        "less",
        "Copy each FILE, or standard input, as less does when its output is no terminal.",
    )
    .usage(&["[OPTION]... [FILE]..."])
    .notes("Its options and +COMMAND affect only the screen, and there is none.")
    .examples(&[example("seq 2 | less -R", "1\n2\n")]),
    main: less,
};

const MORE_OPTIONS: &[Entry] = &[
    option("-d, --silent", SCREEN_ONLY),
    option("-f, --logical", SCREEN_ONLY),
    option("-l, --no-pause", SCREEN_ONLY),
    option("-c, --print-over", SCREEN_ONLY),
    option("-p, --clean-print", SCREEN_ONLY),
    option("-e, --exit-on-eof", SCREEN_ONLY),
    option("-s, --squeeze", SCREEN_ONLY),
    option("-u, --plain", SCREEN_ONLY),
    option("-n, --lines=COUNT", SCREEN_ONLY),
    option("-NUM", SCREEN_ONLY),
];

pub const MORE: Command = Command {
    declaration: Declaration::new(
        "more",
        "Copy standard input and each FILE, as more does when its output is no terminal.",
    )
    .usage(&["[OPTION]... [FILE]..."])
    .options(MORE_OPTIONS)
    .examples(&[example("seq 2 | more", "1\n2\n")]),
    main: more,
};

fn less(run: &mut Run) -> Result {
    run.answer_lone_option()?;
    let mut names = run.arguments;
    while let [option @ ([b'-', _, ..] | [b'+', ..]), rest @ ..] = names {
        let takes_value = matches!(option, [b'-', letter] if b"bhjkoOpPtTxyz#".contains(letter));
        names = rest.get(usize::from(takes_value)..).unwrap_or_default();
        if *option == b"--" {
            break;
        }
    }
    let (names, mut seen) = (if names.is_empty() { &[b"-" as &[u8]] } else { names }, BTreeSet::new());
    // The real program's complaints go to its screen, which is standard output.
    for &name in names.iter().filter(|&name| seen.insert(name)) {
        match run.open(name).and_then(|mut input| input.copy_to(&mut run.output)) {
            Ok(()) => {}
            Err(Errno::EISDIR) => run.output.line(&[name, b" is a directory"].concat(), b'\n')?,
            Err(errno) => run.output.line(&[name, b": ", errno.message().as_bytes()].concat(), b'\n')?,
        }
    }
    Ok(())
}

fn more(run: &mut Run) -> Result {
    let mut names = run.options(|_, _| Ok(()))?;
    if let Some(start) = names.iter().find(|name| name.starts_with(b"+")) {
        return Err(Error::unsupported([b"starting at ", *start].concat()));
    }
    let has_terminal = run.process.is_terminal(tellin_kernel::STDIN);
    if !has_terminal {
        run.open(b"-")?.copy_to(&mut run.output)?;
    }
    let shows_names = names.len() > 1 || !has_terminal;
    for name in names.drain(..) {
        match run.open(name) {
            Err(errno) => run.warn([b"cannot open ", name, b": ", errno.message().as_bytes()].concat()),
            Ok(input) if run.process.fstat(input.fd())?.is_directory() => {
                run.output.write(&[b"\n*** ", name, b": directory ***\n\n"].concat())?;
            }
            Ok(mut input) => {
                if shows_names {
                    run.output.write(&[b"::::::::::::::\n", name, b"\n::::::::::::::\n"].concat())?;
                }
                input.copy_to(&mut run.output)?;
            }
        }
    }
    Ok(())
}
