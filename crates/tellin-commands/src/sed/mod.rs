//! sed: `parse` turns the script into a flat `program`, which `machine` runs over `input`.

mod escapes;
mod input;
mod machine;
mod output;
mod parse;
mod program;
mod space;
pub mod substitute;

use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::leading_digits;

family! {
    SED,
}

/// The status for a failure of input or output.
const IO_STATUS: u8 = 4;

const SED: Command = Command {
    declaration: Declaration::new("sed", "Edit each line of the FILEs, or of standard input, by a script.")
        .usage(&["[OPTION]... {script-only-if-no-other-script} [input-file]..."])
        .options(&[
            option("-n, --quiet, --silent", "print only what the script asks for"),
            option("-e, --expression=SCRIPT", "add to the script"),
            option("-f, --file=FILE", "add FILE to the script"),
            option("-i[SUFFIX], --in-place[=SUFFIX]", "replace each file, and keep the old one if SUFFIX is given"),
            option("--follow-symlinks", "with -i, replace a link's target and not the link"),
            option("-l, --line-length=N", "the width at which the l command wraps"),
            option("--posix", "refuse GNU's extensions"),
            option("-E, -r, --regexp-extended", "regexes are extended, not basic"),
            option("-s, --separate", "line numbers and $ belong to each file"),
            option("--sandbox", "refuse the commands e, r, R, w and W"),
            option("-u, --unbuffered", "read no further than needed, and write each line at once"),
            option("-z, --null-data, --zero-terminated", "lines end with NUL"),
            option("-b, --binary", "keep carriage returns, as is always done"),
            missing("--debug"),
        ])
        .notes(
            "Addresses: N, FIRST~STEP, $, /REGEX/IM, \\cREGEXc; a range may start at 0 and end with +N or ~N.\n\
             Commands: { } # : = a b c d D e F g G h H i l n N p P q Q r R s t T v w W x y z.\n\
             Flags of s: NUMBER e g i m p w. In its replacement: & \\1 to \\9 \\L \\U \\E \\l \\u.",
        )
        .examples(&[example(r"echo 'hello world' | sed -E 's/(\w+) (\w+)/\u\2 \1/'", "World hello\n")])
        .statuses(1, IO_STATUS),
    main,
};

#[derive(Default)]
struct Settings<'a> {
    quiet: bool,
    extended: bool,
    separate: bool,
    sandbox: bool,
    unbuffered: bool,
    follow_links: bool,
    /// `--posix`
    strict: bool,
    /// `POSIXLY_CORRECT`
    correct: bool,
    /// The backup's name, where `*` is the file's own.
    in_place: Option<&'a [u8]>,
    line_length: u64,
    terminator: u8,
}

fn usage(run: &mut Run, message: &[u8]) -> Error {
    if !message.is_empty() {
        run.warn(message);
    }
    run.write_error(run.declaration.help());
    Error::Exit(1)
}

fn main(run: &mut Run) -> Result {
    let correct = run.has_variable("POSIXLY_CORRECT");
    let mut settings = Settings { line_length: 70, terminator: b'\n', correct, ..Settings::default() };
    let mut compiler = parse::Compiler::default();
    // As in GNU's, a piece of script is compiled under the options that came before it.
    let operands = run.options(|run, option| {
        match option.key {
            "--quiet" => settings.quiet = true,
            "--expression" => compiler.add(run, &mut settings, option.value, None)?,
            "--file" => {
                let mut script = Buffer::new();
                let read = run.open(option.value).and_then(|mut file| file.read_rest(&mut script));
                read.context(|| [b"couldn't open file ", option.value].concat())?;
                compiler.add(run, &mut settings, &script, Some(option.value))?;
            }
            "--in-place" => (settings.in_place, settings.separate) = (Some(option.value), true),
            "--follow-symlinks" => settings.follow_links = true,
            "--line-length" => settings.line_length = leading_digits(option.value, 10, usize::MAX).0,
            "--posix" => (settings.strict, settings.correct) = (true, true),
            "--regexp-extended" => settings.extended = true,
            "--separate" => settings.separate = true,
            "--sandbox" => settings.sandbox = true,
            "--unbuffered" => settings.unbuffered = true,
            "--null-data" => settings.terminator = 0,
            "--binary" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    });
    let mut operands = match operands {
        Err(Error::Usage(message)) => return Err(usage(run, &message)),
        other => other?,
    };
    if !compiler.has_script() {
        if operands.is_empty() {
            return Err(usage(run, b""));
        }
        compiler.add(run, &mut settings, operands.remove(0), None)?;
    }
    let (program, files) = compiler.finish(run)?;
    if operands.is_empty() {
        if settings.in_place.is_some() {
            return Err(Error::message("no input files"));
        }
        operands.push(b"-");
    }
    machine::execute(run, &settings, &program, files, &operands)
}
