//! `tellin guests`: building the guests with the recipe that `build.rs` has packed, and saying where they are.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{ArgMatches, Command, value_parser};

use crate::{Refusal, flags, print, reason};

const RECIPE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recipe"));
const MODULES: [&str; 3] = ["python.image.wasm", "qjs.wasm", "sqlite3.wasm"];

/// Each file's path and text.
fn recipe() -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    let mut parts = RECIPE.split(|byte| *byte == 0);
    std::iter::from_fn(move || Some((Path::new(OsStr::from_bytes(parts.next()?)), parts.next()?)))
}

fn command() -> Command {
    let directory = |name, help| flags::setting(name, "DIR", help).value_parser(value_parser!(PathBuf));
    let install = Command::new("install")
        .about("Build the guests from pinned source, unless they are up to date")
        .arg(directory("into", "Install here, and not in the user's cache"))
        .arg(directory("archives", "Take the source archives from here, and download only the others"))
        .arg(directory("work", "Keep the downloads and intermediate files here"));
    Command::new("guests")
        .bin_name("tellin guests")
        .about("Python, JavaScript and SQLite, as WebAssembly")
        .subcommand_required(true)
        .subcommand(install)
        .subcommand(Command::new("status").about("Say what is installed, and where"))
        .subcommand(
            Command::new("prepare").about("Compile the installed guests for this machine now, and not at first use"),
        )
        .subcommand(Command::new("archives").about("List the source archives, with their SHA-256 and URL"))
}

pub(crate) fn run() -> Result<u8, Refusal> {
    match command().try_get_matches_from(&crate::arguments()[1..])?.subcommand() {
        Some(("install", matches)) => install(matches),
        Some(("prepare", _)) => Ok(tellin::guests::prepare().map(|()| 0)?),
        Some(("status", _)) => status(),
        _ => print(recipe().find(|(path, _)| *path == Path::new("archives")).map_or(&b""[..], |(_, text)| text)),
    }
}

fn located(path: Option<PathBuf>) -> Result<PathBuf, Refusal> {
    path.ok_or_else(|| Refusal(1, "guests: the user has no cache; set HOME or XDG_CACHE_HOME".into()))
}

fn usual_directory() -> Result<PathBuf, Refusal> {
    located(tellin::guests::directory())
}

fn status() -> Result<u8, Refusal> {
    let directory = usual_directory()?;
    let (mut text, mut is_whole) = (format!("{}\n", directory.display()), true);
    for name in MODULES {
        let size = fs::metadata(directory.join(name)).map(|found| format!("{} bytes", found.len()));
        is_whole &= size.is_ok();
        let _ = writeln!(text, "  {name:<18} {}", size.unwrap_or_else(|_| "missing".into()));
    }
    print(text)?;
    if is_whole { Ok(0) } else { Err(Refusal(1, "guests: run `tellin guests install`".into())) }
}

fn install(matches: &ArgMatches) -> Result<u8, Refusal> {
    let given = |name| matches.get_one::<PathBuf>(name).cloned();
    let destination = given("into").map_or_else(usual_directory, Ok)?;
    let work = given("work")
        .map_or_else(|| located(tellin::guests::cache_root()).map(|cache| cache.join("guest-build")), Ok)?;
    let unpacked = work.join(format!("recipe.{}", std::process::id()));
    let failure = |what: &Path, error: io::Error| Refusal(1, format!("guests: {}: {}", what.display(), reason(&error)));
    for (path, text) in recipe() {
        let path = unpacked.join(path);
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&path, text)).map_err(|error| failure(&path, error))?;
    }
    let mut build = std::process::Command::new("bash");
    build
        .args([unpacked.join("build"), destination.clone(), work])
        .envs(given("archives").map(|path| ("TELLIN_ARCHIVES", path)));
    let ended = build.status().map_err(|error| failure(Path::new("bash"), error));
    fs::remove_dir_all(&unpacked).map_err(|error| failure(&unpacked, error))?;
    if !ended?.success() {
        return Ok(1);
    }
    tellin::guests::use_directory(destination);
    Ok(tellin::guests::prepare().map(|()| 0)?)
}
