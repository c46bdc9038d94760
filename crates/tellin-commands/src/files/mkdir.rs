use super::names;
use crate::frame::*;
use tellin_text::mode::Mode;

pub const MKDIR: Command = Command {
    declaration: Declaration::new("mkdir", "Make each DIRECTORY.")
        .usage(&["[OPTION]... DIRECTORY..."])
        .options(&[
            option("-m, --mode=MODE", "give it this mode, written as for chmod"),
            option("-p, --parents", "make its parents too, and accept a directory that exists"),
            option("-v, --verbose", "name each directory that is made"),
            missing("-Z, --context[=CONTEXT]"),
        ])
        .examples(&[example("mkdir -p a/b && ls a", "b\n")]),
    main,
};

/// How directories are made.
#[derive(Default)]
pub struct Maker {
    pub parents: bool,
    /// The words before the name of each directory that is made.
    pub announcement: Option<&'static str>,
}

fn main(run: &mut Run) -> Result {
    let (mut maker, mut mode) = (Maker::default(), None);
    let operands = run.options(|_, option| {
        match option.key {
            "--mode" => mode = Some(option.value),
            "--parents" => maker.parents = true,
            "--verbose" => maker.announcement = Some("created directory"),
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let parse = |text| Mode::parse(text).ok_or_else(|| Error::message(format!("invalid mode {}", run.quote(text))));
    let mode = mode.map(parse).transpose()?.map(|mode| mode.apply(0o777, true, run.process.umask()));
    for path in operands {
        let result = maker.make(run, path).and_then(|is_new| match mode.filter(|_| is_new) {
            Some(mode) => Ok(run.process.chmod(path, mode | run.process.stat(path)?.mode & 0o2000)?),
            None => Ok(()),
        });
        run.attempt(result)?;
    }
    Ok(())
}

impl Maker {
    /// Tells whether the directory is new.
    pub fn make(&self, run: &mut Run, path: &[u8]) -> Result<bool> {
        let process = run.process;
        match process.mkdir(path, 0o777) {
            Ok(()) => self.announce(run, path).map(|()| true),
            Err(Errno::EEXIST) if self.parents && process.place(path).is_ok() => Ok(false),
            Err(errno) if self.parents && errno != Errno::EEXIST => {
                let start = process.move_to(process.place(if path.starts_with(b"/") { b"/" } else { b"." })?);
                let result = self.descend(run, path);
                process.move_to(start);
                result
            }
            Err(errno) => Err(errno).context(|| cannot_create(run, path)),
        }
    }

    /// Makes one component at a time and moves into it, so that the path may be of any length.
    fn descend(&self, run: &mut Run, path: &[u8]) -> Result<bool> {
        let (process, umask) = (run.process, run.process.umask());
        for ancestor in names::ancestors(path) {
            let name = names::base(ancestor);
            process.set_umask(umask & !0o300);
            let made = process.mkdir(name, 0o777);
            process.set_umask(umask);
            if made.is_ok() {
                self.announce(run, ancestor)?;
            }
            let entered = process.chdir(name);
            let entered = if entered == Err(Errno::ENOENT) { made.and(entered) } else { entered };
            entered.context(|| cannot_create(run, ancestor))?;
        }
        match process.mkdir(names::base(path), 0o777) {
            Ok(()) => self.announce(run, path).map(|()| true),
            Err(_) if process.place(names::base(path)).is_ok() => Ok(false),
            Err(errno) => Err(errno).context(|| cannot_create(run, path)),
        }
    }

    fn announce(&self, run: &mut Run, path: &[u8]) -> Result {
        if let Some(words) = self.announcement {
            let name = run.quote_file(path);
            writeln!(run.output, "{}: {words} {name}", run.declaration.name)?;
        }
        Ok(())
    }
}

fn cannot_create(run: &Run, path: &[u8]) -> String {
    format!("cannot create directory {}", run.quote(path))
}
