//! The commands that are WebAssembly programs of our own building.

use std::io;
use std::path::Path;

use tellin_kernel::{NoticeKind, Process, ProgramTable};

use crate::{Failure, depot, image, instance, modules};

/// Each guest's files. The first that is there runs.
const PYTHON: &[&str] = &["python.image.wasm", "python.wasm"];
const QUICKJS: &[&str] = &["qjs.wasm"];
const SQLITE: &[&str] = &["sqlite3.wasm"];

pub const PROGRAMS: ProgramTable = &[
    ("python", |process, argv| run(process, PYTHON, argv)),
    ("python3", |process, argv| run(process, PYTHON, argv)),
    ("pip", pip),
    ("pip3", pip),
    ("js", |process, argv| run(process, QUICKJS, argv)),
    ("qjs", |process, argv| run(process, QUICKJS, argv)),
    ("node", |process, argv| run(process, QUICKJS, argv)),
    ("sqlite3", |process, argv| run(process, SQLITE, argv)),
];

const PYTHON_USAGE: &str = "[OPTION]... [-c CODE | -m MODULE | FILE | -] [ARGUMENT]...";
const PIP_USAGE: &str = "COMMAND [OPTION]... [PACKAGE]...";
const QUICKJS_USAGE: &str = "[OPTION]... [-e CODE | FILE] [ARGUMENT]...";
const NOTES: &str = "  It runs as WebAssembly, on the sandbox's files. Its --help lists the options.\n";

/// For the reference: each program's name, usage, summary and notes.
pub const PAGES: &[(&str, &str, &str, &str)] = &[
    ("python", PYTHON_USAGE, "Run Python 3.13.", NOTES),
    ("python3", PYTHON_USAGE, "Run Python 3.13.", NOTES),
    ("pip", PIP_USAGE, "Install pure-Python packages.", NOTES),
    ("pip3", PIP_USAGE, "Install pure-Python packages.", NOTES),
    ("js", QUICKJS_USAGE, "Run JavaScript, on QuickJS.", NOTES),
    ("qjs", QUICKJS_USAGE, "Run JavaScript, on QuickJS.", NOTES),
    ("node", QUICKJS_USAGE, "Run JavaScript on QuickJS, with the usual modules of Node.", NOTES),
    ("sqlite3", "[OPTION]... [FILE [SQL]...]", "Query and change an SQLite database.", NOTES),
];

fn pip(process: &Process, argv: &[&[u8]]) -> u8 {
    let start = b"import sys; from pip._internal.cli.main import main; sys.argv[0] = 'pip'; sys.exit(main())";
    run(process, PYTHON, &[&[&b"/usr/bin/python3"[..], b"-Pc", start], &argv[1..]].concat())
}

fn load(process: &Process, files: &[&str]) -> Result<modules::Ready, Failure> {
    let Some((name, file)) = files.iter().find_map(|name| Some((name, depot()?.find_guest(name)?))) else {
        let message = "the guests are not installed; on the host, run `tellin guests install`";
        process.notice(NoticeKind::NotFound, message);
        return Err(Failure::Told(127, message.to_owned()));
    };
    process.pin(name, &file.build)?;
    modules::of_guest(process, name, &file)
}

pub(crate) fn run(process: &Process, files: &[&str], argv: &[&[u8]]) -> u8 {
    let ran = load(process, files).and_then(|module| instance::run(process, &module, argv));
    ran.unwrap_or_else(|failure| failure.report(process, argv[0]))
}

/// Takes Python's image unless it is there, and puts every guest in the cache.
pub fn prepare_guests(process: &Process, write: &dyn Fn(&Path, &[u8]) -> io::Result<()>) -> Result<(), String> {
    let prepare = || {
        let depot = depot().ok_or(Failure::Stopped)?;
        if let (None, Some(plain)) = (depot.find_guest(PYTHON[0]), depot.find_guest(PYTHON[1])) {
            let image = image::take(process, &depot.read(&plain.path).map_err(Failure::refused)?)?;
            write(&plain.path.with_file_name(PYTHON[0]), &image).map_err(Failure::refused)?;
        }
        [PYTHON, QUICKJS, SQLITE].into_iter().try_for_each(|files| load(process, files).map(drop))
    };
    prepare().map_err(|failure| if let Failure::Told(_, cause) = failure { cause } else { "it was stopped".to_owned() })
}
