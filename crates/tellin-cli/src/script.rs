//! The call that a command line describes.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read};

use clap::ArgMatches;
use tellin::Call;
use tellin_shell::{Invocation, Source};

use crate::{Refusal, flags, reason};

/// Adds what the flags say of how a script runs.
pub(crate) fn with_flags(mut call: Call, matches: &ArgMatches) -> Call {
    call = flags::shell_options(matches).fold(call, Call::option).inherit_stdin();
    call = flags::dialect(matches).into_iter().fold(call, Call::dialect);
    with_handling(call, matches)
}

/// Adds what the flags say of a call's changes and output.
pub(crate) fn with_handling(mut call: Call, matches: &ArgMatches) -> Call {
    if matches.get_flag("atomic") {
        call = call.atomic();
    }
    if matches.get_flag("json") { call } else { call.inherit_output() }
}

/// The script with its name and arguments. `limit` bounds how much of a file is read.
pub(crate) fn given(matches: &ArgMatches, limit: Option<usize>) -> Result<Call, Refusal> {
    choose(matches, limit, || Ok(Call::from_stdin()))
}

/// Like [`given`], but a script on standard input is read at once.
pub(crate) fn whole(matches: &ArgMatches, limit: Option<usize>) -> Result<Call, Refusal> {
    choose(matches, limit, || read_script("standard input".as_ref(), Ok(io::stdin()), limit).map(Call::new))
}

/// The positional parameters, if the command line asks for an interactive shell.
#[cfg(feature = "terminal")]
pub(crate) fn interactive_arguments(matches: &ArgMatches) -> Option<Vec<Vec<u8>>> {
    let mut operands = matches.get_many::<OsString>("operands").into_iter().flatten().peekable();
    let reads_input =
        matches.get_flag("stdin") || operands.next_if(|first| *first == "-").is_some() || operands.peek().is_none();
    let is_interactive =
        reads_input && !matches.get_flag("command") && io::stdin().is_terminal() && io::stderr().is_terminal();
    is_interactive.then(|| operands.map(|word| word.as_encoded_bytes().to_vec()).collect())
}

fn choose(
    matches: &ArgMatches,
    limit: Option<usize>,
    input: impl FnOnce() -> Result<Call, Refusal>,
) -> Result<Call, Refusal> {
    let Invocation { source, name, arguments, .. } = with_operands(matches, limit, Invocation::default())?;
    let call = match source {
        Source::Command(text) => name.into_iter().fold(Call::new(text), Call::name),
        Source::File { name, text } => Call::from_file_text(name, text),
        Source::StandardInput | Source::Terminal(_) => input()?,
    };
    Ok(arguments.into_iter().fold(call, Call::arg))
}

/// Fills in the script, its name and its arguments.
pub(crate) fn with_operands(
    matches: &ArgMatches,
    limit: Option<usize>,
    mut invocation: Invocation,
) -> Result<Invocation, Refusal> {
    let bytes = |word: &OsString| word.as_encoded_bytes().to_vec();
    let mut operands = matches.get_many::<OsString>("operands").into_iter().flatten().peekable();
    let reads_input = matches.get_flag("stdin") || operands.next_if(|first| *first == "-").is_some();
    if matches.get_flag("command") {
        let text = operands.next().ok_or_else(|| Refusal(2, "-c: option requires an argument".to_owned()))?;
        (invocation.source, invocation.name) = (Source::Command(bytes(text)), operands.next().map(bytes));
    } else if let Some(path) = operands.next_if(|_| !reads_input) {
        invocation.source = Source::File { name: bytes(path), text: read_script(path, File::open(path), limit)? };
    } else if cfg!(not(feature = "terminal")) && io::stdin().is_terminal() {
        return Err(Refusal(
            2,
            "this build has no interactive shell: give a script with -c, a file or a pipe".to_owned(),
        ));
    }
    Ok(Invocation { arguments: operands.map(bytes).collect(), ..invocation })
}

/// Reads at most one byte more than the limit, which is enough for the sandbox to refuse it. The statuses are bash's.
fn read_script(path: &OsStr, file: io::Result<impl Read>, limit: Option<usize>) -> Result<Vec<u8>, Refusal> {
    let most = limit.map_or(u64::MAX, |limit| (limit as u64).saturating_add(1));
    let mut text = Vec::new();
    file.and_then(|file| file.take(most).read_to_end(&mut text)).map_err(|error| {
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Refusal(status, format!("{}: {}", path.display(), reason(&error)))
    })?;
    Ok(text)
}
