use super::copy::{Copier, Method, Overwrite, Preserve, Settings, When};
use super::destination::{self, Destination, Target};
use super::names;
use super::route::Route;
use super::walk::Follow;
use crate::frame::*;

pub const CP: Command = Command {
    declaration: Declaration::new("cp", "Copy SOURCE to TARGET, or each SOURCE into DIRECTORY.")
        .usage(&["[OPTION]... SOURCE TARGET", "[OPTION]... SOURCE... DIRECTORY", "[OPTION]... -t DIRECTORY SOURCE..."])
        .options(&[
            option("-a, --archive", "the same as -dR --preserve=all"),
            option("--attributes-only", "leave out the content"),
            destination::BACKUP,
            option("--copy-contents", "with -r, read fifos and devices as files"),
            option("-d", "the same as -P --preserve=links"),
            option("-f, --force", "remove a target that cannot be opened"),
            option("-i, --interactive", "ask before overwriting"),
            option("-H", "follow the symbolic links that are operands"),
            option("-l, --link", "make hard links in place of copies"),
            option("-L, --dereference", "follow all symbolic links"),
            option("-n, --no-clobber", "overwrite nothing"),
            option("-P, --no-dereference", "copy symbolic links as links"),
            option("-p", "keep mode and times"),
            option("--preserve[=LIST]", "keep some of mode, timestamps, ownership, links, xattr and all"),
            option("--no-preserve=LIST", "do not keep these"),
            option("--parents", "make each source's whole path below DIRECTORY"),
            option("-r, -R, --recursive", "copy directories, with all that is in them"),
            option("--reflink[=WHEN]", "with always, fail unless the copy can share its bytes; auto or never"),
            option("--remove-destination", "remove each target first"),
            option("--sparse=WHEN", "leave holes: auto, always or never"),
            option("--strip-trailing-slashes", "take slashes off the end of each source"),
            option("-s, --symbolic-link", "make symbolic links in place of copies"),
            destination::SUFFIX,
            destination::DIRECTORY,
            destination::NO_DIRECTORY,
            option("-u, --update", "overwrite only what is older than its source"),
            option("-v, --verbose", "name each copy"),
            option("-x, --one-file-system", "stay out of other mounts"),
            missing("-Z, --context[=CONTEXT]"),
        ])
        .notes("Copies always belong to the user, and files have no extended attributes.")
        .examples(&[example("mkdir a && touch a/f && cp -rv a b", "'a' -> 'b'\n'a/f' -> 'b/f'\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut settings, mut destination) = (Settings::default(), Destination::default());
    let (mut follow, mut parents, mut strips) = (None, false, false);
    let when = [("auto", When::Auto), ("always", When::Always), ("never", When::Never)];
    let mut operands = run.options(|run, option| {
        match option.key {
            "--archive" => (follow, settings.recursive, settings.preserve) = (Some(Follow::Never), true, Preserve::ALL),
            "--attributes-only" => settings.attributes_only = true,
            "--copy-contents" => settings.reads_fifos = true,
            "-d" => (follow, settings.preserve.links) = (Some(Follow::Never), true),
            "--force" => settings.removes_unopenable = true,
            "--interactive" => settings.overwrite = Overwrite::Ask,
            "--no-clobber" => settings.overwrite = Overwrite::Never,
            "-H" => follow = Some(Follow::Operands),
            "--dereference" => follow = Some(Follow::Always),
            "--no-dereference" => follow = Some(Follow::Never),
            "--link" | "--symbolic-link" => {
                let method = if option.key == "--link" { Method::HardLink } else { Method::SymbolicLink };
                if ![Method::Copy, method].contains(&std::mem::replace(&mut settings.method, method)) {
                    return Err(Error::usage("cannot make both hard and symbolic links"));
                }
            }
            "--preserve" | "--no-preserve" if option.has_value => read_attributes(run, option, &mut settings)?,
            "-p" | "--preserve" => (settings.preserve.mode, settings.preserve.times) = (true, true),
            "--parents" => parents = true,
            "--recursive" => settings.recursive = true,
            "--reflink" => settings.reflink = if option.has_value { run.choose(option, &when)? } else { When::Always },
            "--remove-destination" => settings.removes_first = true,
            "--sparse" => settings.sparse = run.choose(option, &[when[2], when[0], when[1]])?,
            "--strip-trailing-slashes" => strips = true,
            "--update" => settings.only_newer = true,
            "--verbose" => settings.verbose = true,
            "--one-file-system" => settings.one_file_system = true,
            _ => destination.read_option(option)?,
        }
        Ok(())
    })?;
    let keeps_links = settings.recursive && settings.method != Method::HardLink;
    settings.follow = follow.unwrap_or(if keeps_links { Follow::Never } else { Follow::Always });
    settings.choose_backups(run, &destination)?;
    let mut target = destination.target(run, &mut operands)?;
    let own_backup;
    if let Target::File(path) = target {
        if parents {
            return Err(Error::usage("with --parents, the destination must be a directory"));
        }
        // `cp -f --backup x x` is GNU's way to make a backup.
        if let Some(backups) = settings.backups.take_if(|_| settings.removes_unopenable && operands[0] == path) {
            own_backup = backups.name(run, path);
            target = Target::File(&own_backup);
        }
    }
    let (preserve, verbose) = (settings.preserve, settings.verbose);
    let mut copier = Copier::new(settings, operands.len());
    for source in operands {
        let source = if strips { names::without_trailing_slashes(source) } else { source };
        match target {
            Target::Directory(directory) if parents => {
                let result = copy_with_parents(run, &mut copier, (source, directory), preserve, verbose);
                run.attempt(result)?;
            }
            _ => _ = copier.copy(run, source, &target.path_for(source))?,
        }
    }
    Ok(())
}

impl Settings {
    pub fn choose_backups(&mut self, run: &Run, destination: &Destination) -> Result {
        if destination.wants_backup() && self.overwrite == Overwrite::Never {
            return Err(Error::usage("options --backup and --no-clobber are mutually exclusive"));
        }
        self.backups = destination.backups(run)?;
        Ok(())
    }
}

fn read_attributes(run: &Run, option: Found, settings: &mut Settings) -> Result {
    let words = ["mode", "timestamps", "ownership", "links", "context", "xattr", "all"].map(|word| (word, word));
    let keeps = option.key == "--preserve";
    for value in option.value.split(|&byte| byte == b',') {
        let word = run.choose(Found { value, ..option }, &words)?;
        if matches!(word, "mode" | "all") {
            (settings.preserve.mode, settings.new_mode) = (keeps, (!keeps).then_some(0o666));
        }
        if matches!(word, "timestamps" | "all") {
            settings.preserve.times = keeps;
        }
        if matches!(word, "links" | "all") {
            settings.preserve.links = keeps;
        }
        if word == "context" && keeps {
            return Err(Error::message("cannot preserve security context without an SELinux-enabled kernel"));
        }
    }
    Ok(())
}

fn copy_with_parents(
    run: &mut Run,
    copier: &mut Copier,
    (source, directory): (&[u8], &[u8]),
    preserve: Preserve,
    verbose: bool,
) -> Result {
    let process = run.process;
    let below = |path: &[u8]| names::join(directory, &path[path.iter().take_while(|&&byte| byte == b'/').count()..]);
    let mut made = Vec::new();
    for ancestor in names::ancestors(source) {
        let path = below(ancestor);
        let original = process.place(ancestor).and_then(|_| process.stat(ancestor));
        let original = original.context(|| format!("failed to get attributes of {}", run.quote_file(ancestor)))?;
        match process.mkdir(&path, original.mode | 0o700) {
            Err(Errno::EEXIST) if process.place(&path).is_ok() => continue,
            Err(Errno::EEXIST) => {
                return Err(Error::message(format!("{} exists but is not a directory", run.quote_file(&path))));
            }
            result => result.context(|| format!("cannot make directory {}", run.quote_file(&path)))?,
        }
        if verbose {
            run.output.line(&[ancestor, b" -> ", &path].concat(), b'\n')?;
        }
        made.push((original, path));
    }
    copier.copy(run, source, &below(names::without_trailing_slashes(source)))?;
    for (original, path) in made.iter().rev() {
        process.chmod(path, original.mode & !process.umask())?;
        preserve.apply(run, original, &Route::new(path)?)?;
    }
    Ok(())
}
