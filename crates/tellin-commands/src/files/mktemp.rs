use super::names;
use crate::frame::*;
use tellin_kernel::OpenFlags;

pub const MKTEMP: Command = Command {
    declaration: Declaration::new("mktemp", "Make a file or directory with a new name, and print the name.")
        .usage(&["[OPTION]... [TEMPLATE]"])
        .options(&[
            option("-d, --directory", "make a directory"),
            option("-u, --dry-run", "only print a name"),
            option("-q, --quiet", "do not say why it could not be made"),
            option("--suffix=SUFFIX", "put SUFFIX after the template"),
            option("-p DIRECTORY, --tmpdir[=DIRECTORY]", "make it in DIRECTORY, or else in $TMPDIR or /tmp"),
            option("-t", "make it in $TMPDIR, or else as -p says"),
        ])
        .notes("The last run of three or more X is replaced. With no TEMPLATE it is tmp.XXXXXXXXXX, as with --tmpdir.")
        .examples(&[example("dirname \"$(mktemp -d)\"", "/tmp\n")]),
    main,
};

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

fn main(run: &mut Run) -> Result {
    let (mut is_directory, mut dry, mut quiet, mut old_style) = (false, false, false, false);
    let (mut suffix, mut directory) = (None, None);
    let operands = run.options(|_, option| {
        match option.key {
            "--directory" => is_directory = true,
            "--dry-run" => dry = true,
            "--quiet" => quiet = true,
            "--suffix" => suffix = Some(option.value),
            "--tmpdir" => directory = Some(option.value),
            "-t" => old_style = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let given: &[u8] = match operands[..] {
        [] => b"tmp.XXXXXXXXXX",
        [template] => template,
        _ => return Err(Error::usage("too many templates")),
    };
    if suffix.is_some() && !given.ends_with(b"X") {
        return Err(Error::message(format!("with --suffix, template {} must end in X", run.quote(given))));
    }
    let mut template = [given, suffix.unwrap_or_default()].concat();
    let (stem, suffix) = template.split_at(memchr::memrchr(b'X', given).map_or(given.len(), |last| last + 1));
    let (count, after) = (stem.iter().rev().take_while(|&&byte| byte == b'X').count(), suffix.len());
    let invalid =
        |what: &str, text: &[u8], why: &str| Error::message(format!("invalid {what}{}, {why}", run.quote(text)));
    if suffix.contains(&b'/') {
        return Err(invalid("suffix ", suffix, "contains directory separator"));
    } else if count < 3 {
        return Err(Error::message(format!("too few X's in template {}", run.quote(&template))));
    } else if old_style && template.contains(&b'/') {
        return Err(invalid("template, ", &template, "contains directory separator"));
    }
    let process = run.process;
    if directory.is_some() || old_style || operands.is_empty() {
        if template.starts_with(b"/") {
            let rule = "with --tmpdir, it may not be absolute";
            return Err(Error::message(format!("invalid template, {}; {rule}", run.quote(&template))));
        }
        let environment = process.env();
        let variable = environment.get(b"TMPDIR");
        let choices = if old_style { [variable, directory] } else { [directory, variable] };
        template =
            names::join(choices.into_iter().flatten().find(|path| !path.is_empty()).unwrap_or(b"/tmp"), &template);
    }
    let (mut path, end) = (template.clone(), template.len() - after);
    let mut result = Err(Errno::EEXIST);
    for _ in 0..LETTERS.len().pow(3) {
        let random = &mut path[end - count..end];
        process.random_bytes(random)?;
        random.iter_mut().for_each(|byte| *byte = LETTERS[usize::from(*byte) % LETTERS.len()]);
        result = match (dry, is_directory) {
            (true, _) => match process.lstat(&path) {
                Err(Errno::ENOENT) => Ok(()),
                found => found.and(Err(Errno::EEXIST)),
            },
            (_, true) => process.mkdir(&path, 0o700),
            _ => {
                process.open_handle(&path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE, 0o600).map(drop)
            }
        };
        if result != Err(Errno::EEXIST) {
            break;
        }
    }
    if quiet && result.is_err() {
        return Err(Error::Exit(1));
    }
    let kind = if is_directory { "directory" } else { "file" };
    result.context(|| format!("failed to create {kind} via template {}", run.quote(&template)))?;
    Ok(run.output.line(&path, b'\n')?)
}
