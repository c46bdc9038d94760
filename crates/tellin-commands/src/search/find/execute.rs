//! `-exec`, `-execdir`, `-ok` and `-okdir`.

use super::evaluate::File;
use super::parse::mistake;
use crate::files::names::{split_last, without_trailing_slashes};
use crate::files::prompt::ask;
use crate::frame::*;
use crate::search::child::{CommandLine, LINE_SIZE, detach_input};
use tellin_kernel::ExitStatus;

pub struct Execution<'a> {
    words: &'a [&'a [u8]],
    /// Whether it ends in `{} +`, which is left out of `words`.
    gathers: bool,
    asks: bool,
    /// Where the line is to run, if in the directory of its files.
    directory: Option<Vec<u8>>,
    line: CommandLine,
}

fn has_mark(word: &[u8]) -> bool {
    memchr::memmem::find(word, b"{}").is_some()
}

fn check_search_path(run: &Run, name: &[u8]) -> Result {
    let environment = run.process.env();
    let mut directories = environment.get(b"PATH").into_iter().flat_map(|path| path.split(|&byte| byte == b':'));
    match directories.find(|directory| !directory.starts_with(b"/")) {
        None => Ok(()),
        Some(b"" | b".") => Err(mistake(
            "The current directory is included in the PATH environment variable, which is insecure in combination with \
             the {} action of find.  Please remove the current directory from your $PATH (that is, remove \".\", doubled \
             colons, or leading or trailing colons)",
            &[name],
        )),
        Some(directory) => Err(mistake(
            "The relative path {} is included in the PATH environment variable, which is insecure in combination with the \
             {} action of find.  Please remove that entry from $PATH",
            &[run.quote(directory).as_bytes(), name],
        )),
    }
}

impl<'a> Execution<'a> {
    /// Takes the command, and what ends it, from the front of `rest`.
    pub fn parse(run: &Run, name: &[u8], rest: &mut &'a [&'a [u8]]) -> Result<Self> {
        let (asks, is_local) = (name.starts_with(b"-ok"), name.ends_with(b"dir"));
        if is_local {
            check_search_path(run, name)?;
        }
        let ends = |&at: &usize| rest[at] == b";" || !asks && rest[at] == b"+" && at > 0 && has_mark(rest[at - 1]);
        let end = (0..rest.len()).find(ends).ok_or_else(|| mistake("missing argument to `{}'", &[name]))?;
        let (gathers, mut words) = (rest[end] == b"+", &rest[..end]);
        *rest = &rest[end + 1..];
        if words.is_empty() {
            return Err(mistake("invalid argument `;' to `{}'", &[name]));
        }
        if gathers && let Some(last) = words.split_off_last() {
            let name = name.escape_ascii();
            if words.iter().any(|word| has_mark(word)) {
                return Err(Error::message(format!("Only one instance of {{}} is supported with {name} ... +")));
            }
            if *last != b"{}" {
                let (form, mark, last) =
                    (run.quote(format!("{name} ... {{}} +").as_bytes()), run.quote(b"{}"), run.quote(last));
                return Err(Error::message(format!(
                    "In {form} the {mark} must appear by itself, but you specified {last}"
                )));
            }
        }
        Ok(Execution { words, gathers, asks, directory: is_local.then(Vec::new), line: CommandLine::default() })
    }

    /// Runs the command for a file, or keeps the file for a later run.
    pub fn offer(&mut self, run: &mut Run, file: &File) -> Result<bool> {
        let local;
        let mut path = file.path();
        if self.directory.is_some() {
            let directory =
                split_last(without_trailing_slashes(path)).0.map_or(&b"."[..], |parent| &path[..parent.len() + 1]);
            if self.directory.as_deref() != Some(directory) {
                self.run_waiting(run)?;
                self.directory = Some(directory.to_vec());
            }
            let slash = &b"/"[..usize::from(path.ends_with(b"/"))];
            local = if file.name() == b"/" { b"/".to_vec() } else { [b"./", file.name(), slash].concat() };
            path = &local;
        }
        if !self.gathers {
            if self.asks && !ask(run, &[b"< ", self.words[0], b" ... ", file.path(), b" > ? "].concat())? {
                return Ok(false);
            }
            self.words.iter().try_for_each(|word| self.line.push_replacing(word, b"{}", path))?;
            return self.launch(run);
        }
        if self.line.size() + path.len() >= LINE_SIZE {
            self.run_waiting(run)?;
        }
        if self.line.size() == 0 {
            self.line = CommandLine::of(self.words)?;
        }
        self.line.push(path)?;
        Ok(true)
    }

    /// Runs the command for the files that have been kept, if there are any.
    pub fn run_waiting(&mut self, run: &mut Run) -> Result {
        if self.line.size() > 0 && !self.launch(run)? {
            run.status = 1;
        }
        Ok(())
    }

    fn launch(&mut self, run: &mut Run) -> Result<bool> {
        let (line, child) = (std::mem::take(&mut self.line), run.process.fork()?);
        if self.asks {
            detach_input(&child)?;
        }
        let entered = self.directory.as_ref().map_or(Ok(()), |directory| child.chdir(directory));
        let problem = match entered.and_then(|()| line.run(child)) {
            Ok(ExitStatus::Exited(status)) => return Ok(status == 0),
            Ok(ExitStatus::Signaled(signal)) => format!(" terminated by signal {}", signal.number()),
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(errno) => format!(": {errno}"),
        };
        run.warn(run.quote(line.arguments()[0]) + &problem);
        Ok(false)
    }
}
