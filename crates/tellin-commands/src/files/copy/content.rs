//! The bytes of one file.

use super::{Job, Settings, When};
use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::io::Reader;
use tellin_kernel::{Fd, Metadata, OpenFlags};

impl Settings {
    /// Whether the file is read, rather than made anew as what it is.
    pub(super) fn copies_content(&self, metadata: &Metadata) -> bool {
        metadata.is_file()
            || !metadata.is_directory() && !metadata.is_symlink() && (!self.recursive || self.reads_fifos)
    }

    pub(super) fn copy_content(&self, run: &mut Run, job: Job, exists: bool) -> Result {
        let mut reader = job
            .source
            .call(run.process, |way| Reader::open(run.process, way))
            .context(|| format!("cannot open {} for reading", run.quote_file(job.source)))?;
        let fd = self.open_target(run, job, exists)?;
        let result = if self.attributes_only { Ok(()) } else { self.transfer(run, job, &mut reader, fd) };
        run.process.install(fd, None);
        result
    }

    fn open_target(&self, run: &mut Run, job: Job, exists: bool) -> Result<Fd> {
        let (process, target) = (run.process, job.target);
        let cannot_create = |run: &Run| format!("cannot create regular file {}", run.quote_file(target));
        let open = |flags, mode| target.call(process, |way| process.open(way, flags, mode));
        if exists {
            let flags = if self.attributes_only { OpenFlags::WRITE } else { OpenFlags::WRITE | OpenFlags::TRUNCATE };
            match open(flags, 0) {
                Err(_) if self.removes_unopenable => {}
                result => return result.context(|| cannot_create(run)),
            }
            process.unlink(target).context(|| format!("cannot remove {}", run.quote_file(target)))?;
            if self.verbose {
                writeln!(run.output, "removed {}", run.quote_file(target))?;
            }
        }
        let mode = self.new_mode.unwrap_or(job.metadata.mode & 0o777);
        match open(OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE, mode) {
            Err(Errno::EEXIST) => {
                Err(Error::message(format!("not writing through dangling symlink {}", run.quote_file(target))))
            }
            Err(Errno::EISDIR) => Err(Errno::ENOTDIR).context(|| cannot_create(run)),
            result => result.context(|| cannot_create(run)),
        }
    }

    fn transfer(&self, run: &Run, job: Job, reader: &mut Reader, fd: Fd) -> Result {
        let process = run.process;
        let (source, target) = (|| run.quote_file(job.source), || run.quote_file(job.target));
        if self.sparse != When::Never {
            match process.clone_file(reader.fd(), fd) {
                Err(Errno::ENOTSUP) if self.reflink != When::Always => {}
                result => return result.context(|| format!("failed to clone {} from {}", target(), source())),
            }
        }
        let has_holes = job.metadata.blocks < job.metadata.size / 512;
        let makes_holes =
            (self.sparse == When::Always || self.sparse == When::Auto && has_holes) && process.fstat(fd)?.is_file();
        while let Some(chunk) = reader.chunk().context(|| format!("error reading {}", source()))? {
            let result = if makes_holes && chunk.iter().all(|&byte| byte == 0) {
                process.seek(fd, SeekFrom::Current(chunk.len() as i64)).and_then(|end| process.ftruncate(fd, end))
            } else {
                process.write(fd, chunk)
            };
            result.context(|| format!("error writing {}", target()))?;
        }
        Ok(())
    }
}
