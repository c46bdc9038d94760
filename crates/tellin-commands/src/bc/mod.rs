//! bc, the calculator. Each line is compiled and run before the next is read.

mod code;
mod compiler;
mod expressions;
mod integer;
mod lexer;
mod machine;
mod number;

use crate::frame::*;
use compiler::Compiler;
use lexer::Lexer;
use machine::Machine;

family! { BC }

const BC: Command = Command {
    declaration: Declaration::new("bc", "Calculate with any number of digits: run each file, and then standard input.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-l, --mathlib", "set scale to 20, and define s, c, a, l, e and j"),
            option("-q, --quiet", "print no banner, which is the default"),
            option("-v, --version", "show the version"),
            missing("-h"),
            missing("-i, --interactive"),
            missing("-s, --standard"),
            missing("-w, --warn"),
            missing("-c, --compile"),
        ])
        .notes("Long lines are broken with a backslash, unless BC_LINE_LENGTH is 0.")
        .examples(&[
            example("echo 'scale=3; 2/3' | bc", ".666\n"),
            example("echo '4*a(1)' | bc -l", "3.14159265358979323844\n"),
        ]),
    main,
};

fn unreadable(run: &mut Run, errno: Errno) -> Error {
    if errno != Errno::Stopped {
        run.write_error("read() in flex scanner failed\n");
    }
    Error::Exit(1)
}

fn main(run: &mut Run) -> Result {
    let (environment, mut wants_library) = (run.process.env(), false);
    let mut files = run.options(|_, option| {
        wants_library |= option.key == "--mathlib";
        if matches!(option.key, "--mathlib" | "--quiet") { Ok(()) } else { Err(option.into()) }
    })?;
    for word in environment.get(b"BC_ENV_ARGS").unwrap_or_default().split(|&byte| byte == b' ') {
        match word {
            b"-l" | b"-lq" | b"-ql" | b"--mathlib" => wants_library = true,
            b"" | b"-q" | b"--quiet" => {}
            _ => return Err(Error::unsupported([word, b" in BC_ENV_ARGS"].concat())),
        }
    }
    let mut machine = Machine::new(run, wants_library)?;
    for name in files.drain(..) {
        let Some(input) = machine.run.open(name).ok().filter(|_| name != b"-") else {
            machine.run.write_error([b"File ", name, b" is unavailable.\n"].concat());
            return Err(Error::Exit(1));
        };
        let mut lexer = Lexer::new(Some(input), b"")?;
        while let Some(line) = Compiler::new(machine.run, &mut machine.symbols, &mut lexer, Some(name)).line()? {
            machine.execute(line)?;
        }
    }
    while let Some(line) =
        Compiler::new(machine.run, &mut machine.symbols, &mut machine.standard, Some(b"(standard_in)")).line()?
    {
        machine.execute(line)?;
    }
    Ok(())
}
