use super::copy::{Copier, Done, Preserve, Settings};
use super::destination::{self, Destination};
use super::mkdir::Maker;
use super::names;
use super::owner::Owner;
use super::walk::Follow;
use crate::frame::*;
use tellin_kernel::Process;
use tellin_kernel::io::Reader;
use tellin_text::mode::Mode;

pub const INSTALL: Command = Command {
    declaration: Declaration::new("install", "Copy files and set their mode, or make directories.")
        .usage(&["[OPTION]... SOURCE TARGET", "[OPTION]... SOURCE... DIRECTORY", "[OPTION]... -d DIRECTORY..."])
        .options(&[
            destination::BACKUP,
            option("-c", "has no effect, as in GNU's"),
            option("-C, --compare", "leave a target that has the right content and mode"),
            option("-d, --directory", "make each operand as a directory, with its parents"),
            option("-D", "make the directories that lead to the target"),
            option("-g, --group=GROUP", "set the group"),
            option("-m, --mode=MODE", "set this mode, not 755"),
            option("-o, --owner=USER", "set the owner"),
            option("-p, --preserve-timestamps", "keep the times of each source"),
            destination::SUFFIX,
            destination::DIRECTORY,
            destination::NO_DIRECTORY,
            option("-v, --verbose", "name each file and directory"),
            missing("-s, --strip"),
            missing("--strip-program=PROGRAM"),
            missing("--preserve-context"),
            missing("-Z, --context[=CONTEXT]"),
        ])
        .examples(&[example("install -Dm 600 /dev/null a/b && stat -c %a a/b", "600\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let mut settings =
        Settings { follow: Follow::Always, removes_first: true, new_mode: Some(0o600), ..Settings::default() };
    let (mut destination, mut owner, mut mode) = (Destination::default(), Owner::default(), &b"755"[..]);
    let (mut compares, mut directories, mut parents) = (false, false, false);
    let mut operands = run.options(|run, option| {
        let invalid = |kind: &str| Error::message(format!("invalid {kind} {}", run.quote(option.value)));
        match option.key {
            "-c" => {}
            "--compare" => compares = true,
            "--directory" => directories = true,
            "-D" => parents = true,
            "--group" => owner.group = Some(Owner::id(process, option.value).ok_or_else(|| invalid("group"))?),
            "--owner" => owner.user = Some(Owner::id(process, option.value).ok_or_else(|| invalid("user"))?),
            "--mode" => mode = option.value,
            "--preserve-timestamps" => settings.preserve = Preserve { times: true, ..Preserve::default() },
            "--verbose" => settings.verbose = true,
            _ => destination.read_option(option)?,
        }
        Ok(())
    })?;
    let mode = Mode::parse(mode).ok_or_else(|| Error::message(format!("invalid mode {}", run.quote(mode))))?;
    let mode = mode.apply(0, directories, 0);
    if compares && settings.preserve.times {
        return Err(Error::usage("options --compare (-C) and --preserve-timestamps are mutually exclusive"));
    }
    process.set_umask(0o022);
    let maker = Maker { parents: true, announcement: settings.verbose.then_some("creating directory") };
    let finish = |run: &Run, path: &[u8]| {
        if owner != Owner::default() {
            let result = process.chown(path, owner.user, owner.group, true);
            result.context(|| format!("cannot change ownership of {}", run.quote_file(path)))?;
        }
        process.chmod(path, mode).context(|| format!("cannot change permissions of {}", run.quote(path)))
    };
    if directories && !operands.is_empty() {
        if destination.directory.is_some() {
            return Err(Error::message("target directory not allowed when installing a directory"));
        }
        return operands.iter().try_for_each(|path| {
            let result = maker.make(run, path).and_then(|_| finish(run, path));
            run.attempt(result).map(drop)
        });
    }
    match (destination.directory, &operands[..]) {
        (Some(directory), [_, ..]) if parents => _ = maker.make(run, directory)?,
        (None, [_, target]) if parents => _ = maker.make(run, names::directory(target))?,
        _ => {}
    }
    let target = destination.target(run, &mut operands)?;
    settings.choose_backups(run, &destination)?;
    let mut copier = Copier::new(settings, operands.len());
    for source in operands {
        let path = target.path_for(source);
        let is_current = compares && is_installed(process, source, &path, mode) == Ok(true);
        if is_current || copier.copy(run, source, &path)? == Done::Copied {
            run.attempt(finish(run, &path))?;
        }
    }
    Ok(())
}

fn is_installed(process: &Process, source: &[u8], target: &[u8], mode: u32) -> Result<bool, Errno> {
    let (original, copy) = (process.stat(source)?, process.lstat(target)?);
    if !original.is_file() || !copy.is_file() || original.size != copy.size || copy.mode != mode {
        return Ok(false);
    }
    let (mut source, mut target) = (Reader::open(process, source)?, Reader::open(process, target)?);
    loop {
        let (left, right) = (source.fill()?, target.fill()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        source.consume(length);
        target.consume(length);
    }
}
