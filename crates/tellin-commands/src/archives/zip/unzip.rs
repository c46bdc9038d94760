//! The command lines of unzip and zipinfo.

use super::directory::{Damage, Directory, Entry};
use super::extract::{Action, Extraction, Settings};
use super::{Patterns, listing, say};
use crate::archives::destination::File;
use crate::frame::*;
use tellin_kernel::OpenFlags;
use tellin_text::options::Parser;

pub const UNZIP: Command = Command {
    declaration: Declaration::new("unzip", "List, test or unpack a zip archive.")
        .usage(&["[OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...] [-d DIR]", "-Z [ZIPINFO-OPTION]... ARCHIVE"])
        .options(&[
            option("-l", "list the members"),
            option("-v", "list them with their methods and checksums"),
            option("-t", "check the members"),
            option("-p", "print their content"),
            option("-c", "print their names and content"),
            option("-z", "print the archive's comment"),
            option("-d DIR", "unpack into DIR, which is made if its parent exists"),
            option("-o", "overwrite files without asking"),
            option("-n", "overwrite nothing"),
            option("-u", "unpack only the members that are new or newer"),
            option("-f", "unpack only the members that are newer than their files"),
            option("-j", "unpack without directories"),
            option("-C", "match patterns in either case"),
            option("-D", "restore no times of directories; twice, none at all"),
            option("-q", "say less; twice, less still"),
            option("-h, --help", "show this help"),
            missing("-a"),
            missing("-b"),
            missing("-B"),
            missing("-K"),
            missing("-L"),
            missing("-O CHARSET"),
            missing("-P PASSWORD"),
            missing("-T"),
            missing("-U"),
            missing("-W"),
            missing("-X"),
            missing("-:"),
        ])
        .notes(
            "It reads stored, deflated and bzip2 members, and zip64. Encrypted members and wildcards in ARCHIVE are not\n\
             supported. No member is written through a link that leads out of the destination.",
        )
        .stop_at_operand()
        .statuses(10, 2)
        .examples(&[example("echo hi > a; zip -q a.zip a; unzip -q a.zip -d out; cat out/a", "hi\n")]),
    main: unzip,
};

pub const ZIPINFO: Command = Command {
    declaration: Declaration::new("zipinfo", "List a zip archive in the manner of ls -l.")
        .usage(&["[OPTION]... ARCHIVE [PATTERN]... [-x PATTERN...]"])
        .options(&[
            option("-1", "print only the names"),
            option("-2", "print the names, and what -h and -t ask for"),
            option("-s", "the short form, which is the default"),
            option("-m", "add the share that compression saved"),
            option("-l", "add the compressed size"),
            option("-h", "print the heading"),
            option("-t", "print the totals"),
            option("-T", "print times as YYYYMMDD.hhmmss"),
            missing("-C"),
            missing("-v"),
            missing("-z"),
        ])
        .stop_at_operand()
        .statuses(10, 2)
        .examples(&[example("touch a b; zip -q c.zip a b; zipinfo -1 c.zip", "a\nb\n")]),
    main: zipinfo,
};

const NO_ARCHIVE: u8 = 9;
pub const NO_MATCH: u8 = 11;

struct Opened<'a> {
    name: Vec<u8>,
    file: File<'a>,
    directory: Directory,
    wanted: Patterns<'a>,
    unwanted: Patterns<'a>,
}

/// The patterns of the members to take, and of those to leave.
type Lists<'a> = [Vec<&'a [u8]>; 2];

/// Divides what follows the archive's name, which may include `-d DIR`.
fn split<'a>(run: &mut Run, operands: &[&'a [u8]]) -> Result<(Lists<'a>, Option<&'a [u8]>)> {
    let (mut lists, mut current, mut directory) = ([Vec::new(), Vec::new()], 0, None);
    let mut rest = operands.iter().copied();
    rest.next().ok_or_else(|| Error::usage("missing archive"))?;
    while let Some(operand) = rest.next() {
        match operand {
            b"-x" => current = 1,
            b"-d" => {
                directory = Some(rest.next().ok_or_else(|| {
                    run.write_error("error:  must specify directory to which to extract with -d option\n");
                    Error::Exit(10)
                })?);
            }
            [b'-', b'd', attached @ ..] => directory = Some(attached),
            _ => lists[current].push(operand),
        }
    }
    Ok((lists, directory))
}

impl<'a> Opened<'a> {
    /// With `announces`, the archive's name is printed first.
    fn new(run: &mut Run<'a>, given: &[u8], lists: &Lists<'a>, ignore_case: bool, announces: bool) -> Result<Self> {
        let (process, program) = (run.process, run.declaration.name.as_bytes());
        let [plain, lower, upper] = ["", ".zip", ".ZIP"].map(|suffix| [given, suffix.as_bytes()].concat());
        let exists = |name: &&Vec<u8>| process.stat(name).is_ok_and(|found| !found.is_directory());
        let Some(name) = [&plain, &lower, &upper].into_iter().find(exists).cloned() else {
            if tellin_text::pattern::has_magic(given, false) {
                return Err(Error::unsupported("wildcards in the archive's name"));
            }
            run.write_error(
                [program, b":  cannot find or open ", &plain, b", ", &lower, b" or ", &upper, b".\n"].concat(),
            );
            return Err(Error::Exit(NO_ARCHIVE));
        };
        let file = File::open(process, &name, OpenFlags::READ, 0).map_err(|errno| {
            run.write_error(
                [b"error:  cannot open zipfile [ ", &name[..], format!(" ]\n        {errno}\n").as_bytes()].concat(),
            );
            Error::Exit(NO_ARCHIVE)
        })?;
        if announces {
            say(run, &[b"Archive:  ", &name, b"\n"])?;
        }
        let directory = Directory::read(process, file.fd).map_err(|damage| match damage {
            Damage::System(errno) if errno != Errno::ESPIPE => errno.into(),
            Damage::Corrupt => {
                let problem = b"]:  start of central directory not found;\n  zipfile corrupt.\n  \
                    (please check that you have transferred or created the zipfile in the\n  \
                    appropriate BINARY mode and that you have compiled UnZip properly)\n";
                run.write_error([b"error [", &name[..], problem].concat());
                Error::Exit(3)
            }
            _ => {
                let heading =
                    if announces && program == b"unzip" { Vec::new() } else { [b"[", &name[..], b"]\n"].concat() };
                let problem = b"  End-of-central-directory signature not found.  Either this file is not\n  \
                    a zipfile, or it constitutes one disk of a multi-part archive.  In the\n  \
                    latter case the central directory and zipfile comment will be found on\n  \
                    the last disk(s) of this archive.\n";
                run.write_error(
                    [&heading[..], problem, program, b":  cannot find zipfile directory in one of ", given].concat(),
                );
                let indent = " ".repeat(program.len() + 3);
                run.write_error(
                    [b" or\n", indent.as_bytes(), &lower, b", and cannot find ", &upper, b", period.\n"].concat(),
                );
                Error::Exit(NO_ARCHIVE)
            }
        })?;
        if directory.prefix > 0 {
            let plural = if directory.prefix == 1 { "" } else { "s" };
            let problem = format!("]:  {} extra byte{plural} at beginning or within zipfile\n", directory.prefix);
            run.write_error(
                [b"warning [", &name[..], problem.as_bytes(), b"  (attempting to process anyway)\n"].concat(),
            );
            run.status = 1;
        }
        let (wanted, unwanted) =
            (Patterns::new(run, &lists[0], ignore_case)?, Patterns::new(run, &lists[1], ignore_case)?);
        Ok(Opened { name, file, directory, wanted, unwanted })
    }
}

fn choose<'d>(
    run: &Run,
    directory: &'d Directory,
    wanted: &mut Patterns,
    unwanted: &mut Patterns,
) -> Result<List<&'d Entry>> {
    let mut chosen = List::new();
    for entry in directory.entries.iter() {
        if (wanted.is_empty() || wanted.matches(run, &entry.name)?) && !unwanted.matches(run, &entry.name)? {
            chosen.push(entry)?;
        }
    }
    Ok(chosen)
}

fn cautions(wanted: &Patterns, unwanted: &Patterns) -> Vec<u8> {
    let line = |what: &str, pattern: &[u8]| {
        [b"caution: ", what.as_bytes(), b"filename not matched:  ", pattern, b"\n"].concat()
    };
    wanted
        .unmatched()
        .flat_map(|pattern| line("", pattern))
        .chain(unwanted.unmatched().flat_map(|pattern| line("excluded ", pattern)))
        .collect()
}

fn unzip(run: &mut Run) -> Result {
    if run.arguments.first().is_some_and(|first| first.starts_with(b"-Z")) {
        run.declaration = &ZIPINFO.declaration;
        return zipinfo(run);
    }
    match run.arguments {
        [] => run.arguments = &[b"--help"],
        [b"-v"] => run.arguments = &[b"--version"],
        _ => {}
    }
    let (mut settings, mut ignore_case) = (Settings::default(), false);
    let operands = run.options(|_, option| {
        match option.key {
            "-l" if settings.action == Action::VerboseList => {}
            "-l" => settings.action = Action::List,
            "-v" => settings.action = Action::VerboseList,
            "-t" => settings.action = Action::Test,
            "-p" => (settings.action, settings.quiet) = (Action::Print, settings.quiet + 2),
            "-c" => settings.action = Action::Print,
            "-z" => settings.action = Action::Comment,
            "-d" => settings.directory = Some(option.value),
            "-o" => settings.overwrites = settings.overwrites.or(Some(true)),
            "-n" => settings.overwrites = Some(false),
            "-u" => settings.only_newer = true,
            "-f" => (settings.only_newer, settings.only_existing) = (true, true),
            "-j" => settings.junk_paths = true,
            "-C" => ignore_case = true,
            "-D" => settings.untimed += 1,
            "-q" => settings.quiet += 1,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let (lists, directory) = split(run, &operands)?;
    settings.directory = directory.or(settings.directory);
    let action = settings.action;
    if settings.directory.is_some() && action != Action::Unpack {
        run.write_error("caution:  not extracting; -d ignored\n");
    }
    let Opened { name, file, directory, mut wanted, mut unwanted } =
        Opened::new(run, operands[0], &lists, ignore_case, settings.quiet == 0)?;
    if !directory.comment.is_empty() && (settings.quiet == 0 || action == Action::Comment) {
        let shown: Vec<u8> = chomp(&directory.comment, b'\n').iter().copied().filter(|&byte| byte != b'\r').collect();
        run.output.line(&shown, b'\n')?;
    }
    if action == Action::Comment {
        return Ok(());
    } else if directory.entries.is_empty() {
        run.write_error([b"warning [", &name[..], b"]:  zipfile is empty\n"].concat());
        return Err(Error::Exit(1));
    }
    let chosen = choose(run, &directory, &mut wanted, &mut unwanted)?;
    if matches!(action, Action::List | Action::VerboseList) {
        run.status = if chosen.is_empty() { NO_MATCH } else { run.status };
        return listing::table(run, &chosen, action == Action::VerboseList, settings.quiet < 2);
    }
    let quiet = settings.quiet;
    Extraction::all(run, settings, file.fd, &chosen)?;
    if run.status < 2 && (wanted.unmatched().next().is_some() || chosen.is_empty()) {
        run.status = NO_MATCH;
    }
    if action != Action::Test {
        run.write_error(cautions(&wanted, &unwanted));
        return Ok(());
    }
    run.output.write(&cautions(&wanted, &unwanted))?;
    let count = format!(" for the {} file{} tested", chosen.len(), if chosen.len() == 1 { "" } else { "s" });
    let (start, end) = match run.status {
        _ if quiet > 1 => return Ok(()),
        2.. => ("At least one error was detected in ", ""),
        _ if wanted.is_empty() && unwanted.is_empty() => ("No errors detected in compressed data of ", ""),
        _ => ("No errors detected in ", &count[..]),
    };
    say(run, &[start.as_bytes(), &name, end.as_bytes(), b".\n"])
}

fn zipinfo(run: &mut Run) -> Result {
    let mut arguments = run.arguments.to_vec();
    let first = arguments.first().and_then(|first| first.strip_prefix(b"-Z")).map(|letters| [b"-", letters].concat());
    if let Some(first) = &first {
        arguments.splice(..1, (first.len() > 1).then_some(&first[..]));
    }
    let mut parser = Parser::new(run.declaration, &arguments);
    let (mut style, mut has_heading, mut has_totals, mut has_decimal_time) = (None, false, false, false);
    while let Some(option) = run.next_option(&mut parser)? {
        match option.key {
            "-1" | "-2" | "-s" | "-m" | "-l" => style = option.letter,
            "-h" => has_heading = true,
            "-t" => has_totals = true,
            "-T" => has_decimal_time = true,
            _ => return Err(option.into()),
        }
    }
    let operands = &run.arguments[run.arguments.len() - parser.operands().len()..];
    let (lists, _) = split(run, operands)?;
    let style = style.or((!has_heading && !has_totals || operands.len() > 1).then_some(b's'));
    let is_whole = operands.len() == 1 && style.is_some_and(|style| style.is_ascii_alphabetic());
    let [has_heading, has_totals] = [has_heading, has_totals].map(|asked| is_whole || asked && style != Some(b'1'));
    let Opened { directory, mut wanted, mut unwanted, .. } = Opened::new(run, operands[0], &lists, false, has_heading)?;
    if has_heading {
        writeln!(
            run.output,
            "Zip file size: {} bytes, number of entries: {}",
            directory.file_size,
            directory.entries.len()
        )?;
    }
    if directory.entries.is_empty() {
        run.output.write(b"Empty zipfile.\n")?;
        return Err(Error::Exit(1));
    }
    let chosen = choose(run, &directory, &mut wanted, &mut unwanted)?;
    style.map_or(Ok(()), |style| listing::information(run, &chosen, style, has_decimal_time))?;
    if has_totals {
        listing::summary(run, &chosen)?;
    }
    run.write_error(cautions(&wanted, &unwanted));
    run.status = if chosen.is_empty() { NO_MATCH } else { run.status };
    Ok(())
}
