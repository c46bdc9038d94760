//! The commands of `-x` and `-X`.

use crate::files::names::split_last;
use crate::frame::*;
use crate::search::child::CommandLine;
use tellin_kernel::ExitStatus;
use tellin_kernel::memory::Buffer;

const MARKS: [&str; 5] = ["{}", "{/}", "{//}", "{.}", "{/.}"];

pub struct Template<'a> {
    words: Vec<&'a [u8]>,
    /// Whether one run takes many paths.
    pub is_batch: bool,
}

/// The text before the first mark, the mark, and the text after it.
fn split_mark(word: &[u8]) -> Option<(&[u8], &'static str, &[u8])> {
    memchr::memchr_iter(b'{', word).find_map(|at| {
        let mark = MARKS.into_iter().find(|mark| word[at..].starts_with(mark.as_bytes()))?;
        Some((&word[..at], mark, &word[at + mark.len()..]))
    })
}

/// The part of a path that a mark stands for.
fn part<'p>(mark: &str, path: &'p [u8]) -> &'p [u8] {
    let (directory, name) = split_last(path);
    let extension = memchr::memrchr(b'.', name).filter(|&dot| dot > 0).map_or(0, |dot| name.len() - dot);
    match mark {
        "{/}" => name,
        "{//}" => directory.map_or(b".", |directory| if directory.is_empty() { b"/" } else { directory }),
        "{.}" => &path[if path.starts_with(b"./") { 2 } else { 0 }..path.len() - extension],
        "{/.}" => &name[..name.len() - extension],
        _ => path,
    }
}

impl<'a> Template<'a> {
    pub fn new(words: impl Iterator<Item = &'a [u8]>, is_batch: bool) -> Result<Self> {
        let mut words: Vec<_> = words.collect();
        match words.iter().filter(|word| split_mark(word).is_some()).count() {
            0 => words.push(b"{}"),
            2.. if is_batch => return Err(Error::usage("Only one placeholder allowed for batch commands")),
            _ if is_batch && split_mark(words[0]).is_some() => {
                return Err(Error::usage("First argument of exec-batch is expected to be a fixed executable"));
            }
            _ => {}
        }
        Ok(Template { words, is_batch })
    }

    /// A word with a mark is given once for each path.
    pub fn run(&self, run: &mut Run, paths: &[&[u8]]) -> Result {
        let (mut line, mut argument) = (CommandLine::default(), Buffer::new());
        for &word in &self.words {
            for path in paths.iter().take(if split_mark(word).is_some() { usize::MAX } else { 1 }) {
                run.process.tick(1 + word.len() / 8)?;
                let mut rest = word;
                argument.clear();
                while let Some((before, mark, after)) = split_mark(rest) {
                    argument.extend(before)?;
                    argument.extend(part(mark, path))?;
                    rest = after;
                }
                argument.extend(rest)?;
                line.push(&argument)?;
            }
        }
        let message = match line.run(run.process.fork()?) {
            Ok(status) => {
                run.status |= u8::from(status != ExitStatus::Exited(0));
                return Ok(());
            }
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(Errno::ENOENT) => [b"Command not found: ", line.arguments()[0]].concat(),
            Err(errno) => format!("Problem while executing command: {errno} (os error {})", errno as u8).into(),
        };
        super::complain(run, &message);
        run.status = 1;
        Ok(())
    }
}
