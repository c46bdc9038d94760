//! Tries the expression on one file.

use super::complain;
use super::execute::Execution;
use super::expression::{Expression, Plan, Target, Test, Wanted, kind_bit};
use super::format::Listing;
use crate::files::names::{split_last, without_trailing_slashes};
use crate::frame::*;
use crate::records::source;
use crate::search::walk::Walk;
use tellin_kernel::io::Writer;
use tellin_kernel::{FileKind, Metadata, OpenFlags, Process, STDERR};

/// The file at which a walk stands.
pub struct File<'a> {
    pub walk: &'a Walk<'a>,
    pub root: &'a [u8],
    /// Whether a link here stands for its target.
    pub follows: bool,
    pub kind: FileKind,
    pub metadata: Option<Metadata>,
}

/// The metadata of a link's target, or of the link if that leads nowhere.
fn follow(process: &Process, path: &[u8]) -> Result<Metadata, Errno> {
    match process.stat(path) {
        Err(Errno::ENOENT | Errno::ENOTDIR) => process.lstat(path),
        other => other,
    }
}

impl File<'_> {
    pub fn path(&self) -> &[u8] {
        self.walk.path()
    }

    /// The last part of the path, without slashes after it.
    pub fn name(&self) -> &[u8] {
        match without_trailing_slashes(self.walk.name()) {
            name @ [_, _, ..] if self.walk.depth() == 0 => split_last(name).1,
            name => name,
        }
    }

    /// Asks for the metadata once. A failure is reported, and gives `None`.
    pub fn metadata(&mut self, run: &mut Run, plan: &Plan) -> Result<Option<&Metadata>> {
        if self.metadata.is_none() {
            match if self.follows { follow(run.process, self.path()) } else { run.process.lstat(self.path()) } {
                Ok(metadata) => (self.kind, self.metadata) = (metadata.kind, Some(metadata)),
                Err(Errno::ENOENT) if plan.ignores_races && self.walk.depth() > 0 => {}
                Err(errno) => complain(run, self.path(), errno)?,
            }
        }
        Ok(self.metadata.as_ref())
    }

    /// Learns what the file is. False, after a message, if that fails or it leads back to an enclosing directory.
    pub fn identify(&mut self, run: &mut Run, plan: &Plan) -> Result<bool> {
        let walk = self.walk;
        let Some(metadata) = self.metadata(run, plan)? else { return Ok(false) };
        let Some(ancestor) = walk.ancestor(metadata) else { return Ok(true) };
        let (path, ancestor) = (run.quote(walk.path()), run.quote(ancestor));
        run.fail(format!("File system loop detected; {path} is part of the same file system loop as {ancestor}."));
        Ok(false)
    }

    /// Empty unless the file is a link.
    pub fn link_target(&self, process: &Process) -> Vec<u8> {
        (self.kind == FileKind::Symlink).then(|| process.readlink(self.path()).ok()).flatten().unwrap_or_default()
    }
}

/// What changes as the expression is tried.
#[derive(Default)]
pub struct Evaluator<'a> {
    pub executions: Vec<Execution<'a>>,
    files: Vec<(&'a [u8], Metadata, Writer<'a>)>,
    listing: Listing,
    pub prunes: bool,
    pub quits: bool,
}

impl<'a> Evaluator<'a> {
    /// Opens a file for `-fprint` and its like, once however often it is named.
    pub fn open(&mut self, run: &Run<'a>, path: &'a [u8]) -> Result<Target> {
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE | OpenFlags::CLOSE_ON_EXEC;
        let fd = match path {
            b"/dev/stdout" => return Ok(None),
            b"/dev/stderr" => STDERR,
            _ => run.process.open(path, flags, 0o666).context(|| run.quote(path))?,
        };
        let metadata = run.process.fstat(fd)?;
        Ok(self.files.iter().position(|file| file.1.is_same_file(&metadata)).or_else(|| {
            self.files.push((path, metadata, Writer::new(run.process, fd)));
            Some(self.files.len() - 1)
        }))
    }

    fn flush(&mut self, run: &mut Run) -> Result {
        for (path, _, writer) in &mut self.files {
            writer.flush().context(|| run.quote(path))?;
        }
        Ok(run.output.flush()?)
    }

    pub fn finish(&mut self, run: &mut Run) -> Result {
        self.flush(run)?;
        self.executions.iter_mut().try_for_each(|execution| execution.run_waiting(run))
    }

    pub fn visit(&mut self, run: &mut Run, plan: &Plan, file: &mut File) -> Result {
        if file.walk.depth() >= plan.min_depth {
            self.evaluate(run, plan, &plan.expression, file)?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        run: &mut Run,
        target: Target,
        write: impl FnOnce(&mut dyn std::io::Write) -> Result,
    ) -> Result<bool> {
        match target.map(|index| &mut self.files[index]) {
            Some((path, _, writer)) => write(writer).context(|| run.quote(path))?,
            None => write(&mut run.output)?,
        }
        Ok(true)
    }

    fn evaluate(&mut self, run: &mut Run, plan: &Plan, expression: &Expression, file: &mut File) -> Result<bool> {
        let (process, fuel) = (run.process, run.fuel());
        Ok(match expression {
            Expression::All(parts) | Expression::Any(parts) | Expression::Each(parts) => {
                process.tick(parts.len())?;
                let decisive = match expression {
                    Expression::All(_) => Some(false),
                    Expression::Any(_) => Some(true),
                    _ => None,
                };
                let mut value = true;
                for part in parts {
                    value = self.evaluate(run, plan, part, file)?;
                    if Some(value) == decisive || self.quits {
                        break;
                    }
                }
                value
            }
            Expression::Not(inner) => !self.evaluate(run, plan, inner, file)?,
            Expression::Constant(value) => *value,
            Expression::Name(glob) => glob.matches(file.name(), &fuel)?,
            Expression::Path(glob) => glob.matches(file.path(), &fuel)?,
            Expression::Regex(regex) => regex.is_match(run, file.path())?,
            Expression::Kind(kinds) => kinds & kind_bit(file.kind) != 0,
            Expression::Print(None, terminator) if !plan.json => {
                run.output.line(file.path(), *terminator).map(|()| true)?
            }
            Expression::Prune => {
                self.prunes = true;
                true
            }
            Expression::Quit => {
                self.quits = true;
                true
            }
            _ => self.consult(run, plan, expression, file)?,
        })
    }

    /// A primary that needs the kernel. It is apart so that the frames of nested expressions stay small.
    #[inline(never)]
    fn consult(&mut self, run: &mut Run, plan: &Plan, expression: &Expression, file: &mut File) -> Result<bool> {
        let (process, path) = (run.process, file.walk.path());
        Ok(match expression {
            Expression::LinkName(glob) => {
                file.kind == FileKind::Symlink && glob.matches(&file.link_target(process), &run.fuel())?
            }
            Expression::OtherKind(kinds) => {
                match if file.follows { process.lstat(path) } else { follow(process, path) } {
                    Ok(metadata) => kinds & kind_bit(metadata.kind) != 0,
                    Err(errno) => complain(run, path, errno).map(|()| false)?,
                }
            }
            Expression::Access(access) => process.access(path, *access).is_ok(),
            Expression::Empty if file.kind == FileKind::Directory => match process.read_dir(path) {
                Ok(entries) => entries.is_empty(),
                Err(errno) => complain(run, path, errno).map(|()| false)?,
            },
            Expression::Empty => file.metadata(run, plan)?.is_some_and(|it| it.is_file() && it.size == 0),
            Expression::Test(test) => file.metadata(run, plan)?.is_some_and(|metadata| test.holds(process, metadata)),
            Expression::Print(None, _) => match file.metadata(run, plan)? {
                Some(metadata) => run.print_record(&source::file(path, metadata)).map(|()| true)?,
                None => false,
            },
            Expression::Print(target, terminator) => {
                self.write(run, *target, |output| Ok(output.write_all(&[path, &[*terminator]].concat())?))?
            }
            Expression::Format(target, format) => {
                if format.needs_metadata && file.metadata(run, plan)?.is_none() {
                    return Ok(false);
                }
                self.write(run, *target, |output| format.write(process, file, output))?
            }
            Expression::List(target) => {
                let Some(metadata) = file.metadata(run, plan)?.cloned() else { return Ok(false) };
                let line = self.listing.line(run, file, &metadata)?;
                self.write(run, *target, |output| Ok(output.write_all(&line)?))?
            }
            Expression::Execute(index) => {
                self.flush(run)?;
                self.executions[*index].offer(run, file)?
            }
            Expression::Delete if path == b"." => true,
            Expression::Delete => {
                let removed =
                    match if file.kind == FileKind::Directory { process.rmdir(path) } else { process.unlink(path) } {
                        Err(Errno::ENOENT) if plan.ignores_races => Ok(()),
                        removed => removed.context(|| format!("cannot delete {}", run.quote(path))),
                    };
                run.attempt(removed)?.is_some()
            }
            _ => return Err(Error::unsupported("this primary")),
        })
    }
}

impl Test {
    fn holds(&self, process: &Process, metadata: &Metadata) -> bool {
        match *self {
            Test::Number(field, order, number) => field(metadata).cmp(&number) == order,
            Test::Size(unit, order, number) => metadata.size.div_ceil(unit).cmp(&number) == order,
            Test::Time(clock, after, until) => clock(metadata) > after && clock(metadata) <= until,
            Test::Permissions { wanted, of_file, of_directory } => {
                let bits = if metadata.is_directory() { of_directory } else { of_file };
                match wanted {
                    Wanted::Exactly => metadata.mode == bits,
                    Wanted::All => metadata.mode & bits == bits,
                    Wanted::Any => bits == 0 || metadata.mode & bits != 0,
                }
            }
            Test::SameFile(ref other) => metadata.is_same_file(other),
            Test::NoUser => process.user_name(metadata.uid).is_none(),
            Test::NoGroup => process.group_name(metadata.gid).is_none(),
        }
    }
}
