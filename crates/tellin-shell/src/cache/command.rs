//! `zcache`: looking after the bytecode cache.

use tellin_kernel::{Errno, Process, ProgramTable, STDERR, STDOUT};
use tellin_syntax::Parser;
use tellin_syntax::tree::Bytes;

use super::entry::{Directory, Header, Kind};
use super::{Next, Tape};
use crate::State;
use crate::interrupt::Run;
use crate::machine::{Reading, Shell};
use crate::options::Flag;

/// For `--host` only.
pub const CACHE_PROGRAMS: ProgramTable = &[("zcache", zcache)];

const USAGE: &str = "Usage: zcache info | verify | rebuild | clean
Look after the cache of compiled files that have been sourced or autoloaded.

  info     print its directory, the number of entries and their size
  verify   list the entries that would be compiled again, and fail if there are any
  rebuild  compile those again now, and remove those whose source is unknown or gone
  clean    remove every entry
";

/// What went wrong, as it follows the command's name.
type Failure = Vec<u8>;

fn zcache(process: &Process, argv: &[&[u8]]) -> u8 {
    let mut shell = Box::new(State::new(&process.env()).lend(process));
    let directory =
        shell.cache_directory().ok_or_else(|| text!("neither XDG_CACHE_HOME nor HOME names a directory of yours"));
    let result = match argv[1..] {
        [b"info"] => directory.and_then(|directory| info(&directory)),
        [b"verify"] => directory.and_then(|directory| verify(&directory)),
        [b"rebuild"] => directory.and_then(|directory| rebuild(&mut shell, &directory)),
        [b"clean"] => directory.and_then(|directory| clean(&directory)),
        [b"--help"] => Ok((text!(USAGE), 0)),
        _ => {
            return process
                .write(STDERR, b"tellin: zcache: expected one of info, verify, rebuild and clean\n")
                .map_or(2, |()| 2);
        }
    };
    let printed =
        result.and_then(|(text, status)| process.write(STDOUT, &text).map(|()| status).map_err(about(b"write error")));
    printed.unwrap_or_else(|failure| process.write(STDERR, &text!("tellin: zcache: ", failure, "\n")).map_or(1, |()| 1))
}

fn about(subject: &[u8]) -> impl Fn(Errno) -> Failure {
    move |errno| text!(subject, ": ", errno.message())
}

fn info(directory: &Directory) -> Result<(Vec<u8>, u8), Failure> {
    let paths = directory.list(false).map_err(about(&directory.path))?;
    let size: u64 = paths.iter().filter_map(|path| directory.process.lstat(path).ok()).map(|file| file.size).sum();
    Ok((text!("directory: ", directory.path, format!("\nentries: {}\nbytes: {size}\n", paths.len())), 0))
}

/// An entry that a shell would not use.
struct Fault {
    path: Vec<u8>,
    /// The source's path, or the entry's if that is not known.
    subject: Vec<u8>,
    problem: &'static str,
    /// What it should say, and the text to compile.
    remedy: Option<(Header, Bytes)>,
}

fn faults(directory: &Directory) -> Result<Vec<Fault>, Failure> {
    let process = directory.process;
    let judge = |path: Vec<u8>| {
        let Some(header) =
            directory.read(&path).map(|entry| entry.header).filter(|header| directory.path_of(header) == path)
        else {
            return Some(Fault { subject: path.clone(), path, problem: "damaged", remedy: None });
        };
        let is_file = process.stat(&header.source).is_ok_and(|file| file.is_file());
        let text = is_file.then(|| process.read_file(&header.source).ok()).flatten().map(Bytes::from_owner);
        let remedy =
            text.and_then(|text| Some((Header::new(process, header.source.clone(), header.kind, &text)?, text)));
        let problem = match &remedy {
            None => "its source cannot be read",
            Some((fresh, _)) if !fresh.has_build_of(&header) => "from another version",
            Some((fresh, _)) if *fresh != header => "stale",
            Some(_) => return None,
        };
        Some(Fault { path, subject: header.source, problem, remedy })
    };
    Ok(directory.list(false).map_err(about(&directory.path))?.into_iter().filter_map(judge).collect())
}

fn verify(directory: &Directory) -> Result<(Vec<u8>, u8), Failure> {
    let lines = Vec::from_iter(faults(directory)?.iter().map(|fault| text!(fault.subject, ": ", fault.problem, "\n")));
    Ok((lines.concat(), u8::from(!lines.is_empty())))
}

fn remove(directory: &Directory, path: &[u8]) -> Result<(), Failure> {
    directory
        .process
        .unlink(path)
        .or_else(|errno| if errno == Errno::ENOENT { Ok(()) } else { Err(about(path)(errno)) })
}

fn rebuild(shell: &mut Shell<'_>, directory: &Directory) -> Result<(Vec<u8>, u8), Failure> {
    for Fault { path, remedy, .. } in faults(directory)? {
        match remedy.and_then(|(header, text)| compile(shell, header, text).ok()) {
            Some(tape) => tape.write(shell, shell.process).map_err(about(&path))?,
            None => remove(directory, &path)?,
        }
    }
    Ok((Vec::new(), 0))
}

/// Compiles a file as a new shell would, and runs nothing. If it changes how it is read, the next `source` mends that.
fn compile(shell: &mut Shell<'_>, header: Header, text: Bytes) -> Run<Tape> {
    let (kind, name) = (header.kind, header.source.rsplit(|&byte| byte == b'/').next().unwrap_or_default().to_vec());
    let mut tape = Tape::blank(header);
    shell.options.set(Flag::Zsh, kind != Kind::Bash);
    if kind == Kind::Autoload {
        return shell.record_function(&mut tape, &name, &text, false).map(|_| tape);
    }
    let (mut parser, options) = (Parser::new(text, 1), shell.syntax_options());
    while let Next::Source = tape.next(shell, &mut parser)? {
        match (parser.next_command(options, &mut Reading::of(shell)), shell.shared.asked.take()) {
            (Ok(Some(list)), asked) => {
                tape.record(options, asked, Some((&shell.compiler().commands(&list, false)?, list.items.is_empty())))
            }
            (Ok(None), _) => {
                tape.reach_end();
                break;
            }
            (Err(_), _) => break,
        }
    }
    Ok(tape)
}

fn clean(directory: &Directory) -> Result<(Vec<u8>, u8), Failure> {
    directory.list(true).map_err(about(&directory.path))?.iter().try_for_each(|path| remove(directory, path))?;
    Ok((Vec::new(), 0))
}
