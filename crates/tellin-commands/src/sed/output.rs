//! Where sed writes: the files that the script names.

use crate::frame::*;
use tellin_kernel::io::Reader;
use tellin_kernel::{Fd, OpenFlags, Process, STDERR, STDIN, STDOUT};

/// The files of `w` and `R`, each opened once, when the script is compiled.
#[derive(Default)]
pub struct Files<'p> {
    pub writers: Vec<NamedWriter>,
    /// A file that does not open reads as empty.
    pub readers: Vec<(Vec<u8>, Option<Reader<'p>>)>,
}

pub struct NamedWriter {
    name: Vec<u8>,
    fd: Fd,
    owes_terminator: bool,
}

impl<'p> Files<'p> {
    pub fn writer(&mut self, process: &Process, name: &[u8]) -> Result<usize> {
        if let Some(index) = self.writers.iter().position(|writer| writer.name == name) {
            return Ok(index);
        }
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE | OpenFlags::CLOSE_ON_EXEC;
        let fd = match name {
            b"/dev/stdout" => STDOUT,
            b"/dev/stderr" => STDERR,
            _ => process.open(name, flags, 0o666).context(|| [b"couldn't open file ", name].concat())?,
        };
        self.writers.push(NamedWriter { name: name.to_vec(), fd, owes_terminator: false });
        Ok(self.writers.len() - 1)
    }

    pub fn reader(&mut self, process: &'p Process, name: &[u8]) -> usize {
        self.readers.iter().position(|reader| reader.0 == name).unwrap_or_else(|| {
            let reader =
                if name == b"/dev/stdin" { Ok(Reader::new(process, STDIN)) } else { Reader::open(process, name) };
            // A name past the limit on descriptors is not kept, so that the search above stays short.
            if reader.is_err()
                && let Some(index) = self.readers.iter().position(|reader| reader.1.is_none())
            {
                return index;
            }
            self.readers.push((name.to_vec(), reader.ok()));
            self.readers.len() - 1
        })
    }
}

impl NamedWriter {
    /// Writes at once, because the script or a child may read the file back.
    pub fn line(&mut self, run: &mut Run, text: &[u8], terminator: u8, terminated: bool) -> Result {
        let ending = |wanted| if wanted { std::slice::from_ref(&terminator) } else { &[] };
        let owed = std::mem::replace(&mut self.owes_terminator, !terminated);
        for piece in [ending(owed), text, ending(terminated)].into_iter().filter(|piece| !piece.is_empty()) {
            match self.fd {
                STDOUT => run.output.write(piece)?,
                fd => run.process.write(fd, piece).context(|| [b"couldn't write to ", &self.name[..]].concat())?,
            }
        }
        Ok(())
    }
}
