//! `bash`, `sh` and `zsh` as programs: a new shell in the same process, made from its command line and environment.

use tellin_kernel::memory::Counted;
use tellin_kernel::{Errno, NoticeKind, Process, ProgramTable, STDERR, STDOUT};

use crate::State;
use crate::interrupt::Run;
use crate::machine::{Script, Shell, Startup};
use crate::options::{self, Flag};
use crate::value::Value;
use crate::variables::Slot;

pub const PROGRAMS: ProgramTable = &[("bash", shell), ("sh", shell), ("zsh", shell)];

const USAGE: &str = "Usage: bash [OPTION]... [-c SCRIPT [NAME] | FILE] [ARGUMENT]...
Run a script: the text after -c, a file, or standard input.
It takes the options of `set', -O and +O for those of `shopt', -s, and --posix.
";

fn shell(process: &Process, argv: &[&[u8]]) -> u8 {
    let environment = process.env();
    let mut shell = Box::new(State::new(&environment).lend(process));
    shell.context.name = Value::new(argv[0]);
    let prepared =
        shell.introduce().and_then(|()| shell.inherit(&environment)).and_then(|()| read_command_line(&mut shell, argv));
    match prepared {
        Ok(Ok(startup)) => shell.start(startup),
        Ok(Err(status)) => status,
        Err(_) => 1,
    }
}

/// The inner error is the status of a shell that has nothing to run.
fn read_command_line(shell: &mut Shell<'_>, argv: &[&[u8]]) -> Run<Result<Startup, u8>> {
    let (process, program) = (shell.process, argv[0]);
    let fail = |message: Vec<u8>, status: u8| {
        process.write(STDERR, &text!(program, ": ", message, "\n")).ok();
        Ok(Err(status))
    };
    let unsupported = |option: &[u8]| {
        process.notice(NoticeKind::Unsupported, text!(program, ": ", option, ": not supported"));
        fail(text!(option, ": not supported"), 2)
    };
    let show = |text: &str| Ok(Err(u8::from(process.write(STDOUT, text.as_bytes()).is_err())));
    let mut options: Vec<Value> = Vec::new();
    if program == b"sh" || program.ends_with(b"/sh") {
        options.extend(["-o".into(), "posix".into()]);
    }
    if program == b"zsh" || program.ends_with(b"/zsh") {
        shell.enter_zsh()?;
    }
    let (mut rest, mut has_command, mut reads_input) = (&argv[1..], false, false);
    while let [word @ [sign @ (b'-' | b'+'), letters @ ..], after @ ..] = rest {
        rest = after;
        match *word {
            b"-" | b"--" => break,
            b"--version" if shell.is_zsh() => return show("zsh 5.9 (x86_64-pc-linux-gnu), as tellin implements it\n"),
            [b'-', b'-', name @ ..] if shell.is_zsh() && name != b"help" => {
                options.extend(["-o".into(), Value::from(bstr::ByteSlice::replace(name, "-", ""))])
            }
            b"--version" => {
                return show("GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu), as tellin implements it\n");
            }
            b"--help" => return show(USAGE),
            b"--posix" | b"--verbose" => options.extend(["-o".into(), Value::new(&word[2..])]),
            b"--login" => shell.options.set(Flag::LoginShell, true),
            // No startup file is read in any case.
            b"--norc" | b"--noprofile" | b"--noediting" => {}
            b"--rcfile" | b"--init-file" => rest = rest.get(1..).unwrap_or_default(),
            b"--restricted" | b"--debugger" | b"--pretty-print" | b"--dump-strings" | b"--dump-po-strings" => {
                return unsupported(word);
            }
            [b'-', b'-', ..] => return fail(text!(word, ": invalid option"), 2),
            _ => {
                for &letter in letters {
                    let option = [*sign, letter];
                    match letter {
                        b'c' => has_command = true,
                        b's' => reads_input = true,
                        b'l' => shell.options.set(Flag::LoginShell, true),
                        b'i' | b'r' | b'D' => return unsupported(&option),
                        _ if shell.is_zsh() && letter != b'o' => options.push(Value::new(&option)),
                        b'o' | b'O' => {
                            let Some(&name) = rest.split_off_first() else {
                                return fail(text!(option, ": option requires an argument"), 2);
                            };
                            match (letter, options::shopt_by_name(name)) {
                                (b'o', _) => options.extend([Value::new(&option), Value::new(name)]),
                                (_, Some(flag)) if flag.is_unsupported(*sign == b'-') => return unsupported(name),
                                (_, Some(flag)) => shell.options.set(flag, *sign == b'-'),
                                (_, None) => return fail(text!(name, ": invalid shell option name"), 2),
                            }
                        }
                        _ if options::by_letter(letter).is_some() => options.push(Value::new(&option)),
                        _ => return fail(text!(option, ": invalid option"), 2),
                    }
                }
            }
        }
    }
    let (script, name) = if has_command {
        let Some(command) = rest.split_off_first() else { return fail(text!("-c: option requires an argument"), 2) };
        (Script::Command(Value::new(command)), rest.split_off_first().map_or(program, |name| name))
    } else if !reads_input && let Some(&name) = rest.split_off_first() {
        let path = shell.setting(Slot::PATH).unwrap_or_default();
        let on_path = || shell.files_on_path(name, &path).next().filter(|_| !name.contains(&b'/'));
        let text = process.read_file(name).or_else(|errno| process.read_file(&on_path().ok_or(errno)?));
        match text {
            Ok(text) => (Script::File { name: Value::new(name), text: text.into_vec().into() }, name),
            Err(_) if shell.is_zsh() => return fail(text!("can't open input file: ", name), 127),
            Err(errno) => {
                return fail(text!(name, ": ", errno.message()), if errno == Errno::ENOENT { 127 } else { 126 });
            }
        }
    } else {
        (Script::StandardInput, program)
    };
    let arguments = Counted::collect(rest.iter().map(|argument| Value::new(argument)))?;
    Ok(Ok(Startup { script, name: Value::new(name), arguments, options }))
}
