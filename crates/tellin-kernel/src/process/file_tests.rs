//! The questions that `test` and `[[ … ]]` ask about files.

use std::cmp::Ordering;

use crate::{Access, FileKind, Process};

impl Process {
    /// `operator` is the letter of the test, such as `d`.
    pub fn test_file(&self, operator: u8, path: &[u8]) -> bool {
        match operator {
            b'r' => self.access(path, Access::READ).is_ok(),
            b'w' => self.access(path, Access::WRITE).is_ok(),
            b'x' => self.access(path, Access::EXECUTE).is_ok(),
            b'h' | b'L' => self.lstat(path).is_ok_and(|file| file.is_symlink()),
            _ => self.stat(path).is_ok_and(|file| match operator {
                b'f' => file.is_file(),
                b'd' => file.is_directory(),
                b'p' => file.kind == FileKind::Fifo,
                b'S' => file.kind == FileKind::Socket,
                b'b' => file.kind == FileKind::BlockDevice,
                b'c' => file.kind == FileKind::CharacterDevice,
                b's' => file.size > 0,
                b'u' => file.mode & 0o4000 != 0,
                b'g' => file.mode & 0o2000 != 0,
                b'k' => file.mode & 0o1000 != 0,
                b'O' => file.uid == self.uid(),
                b'G' => file.gid == self.gid(),
                b'N' => file.modified > file.accessed,
                _ => matches!(operator, b'e' | b'a'),
            }),
        }
    }

    /// The order of two files by when they were modified, and whether they are one file. A missing file is the older.
    pub fn compare_files(&self, left: &[u8], right: &[u8]) -> (Ordering, bool) {
        let (left, right) = (self.stat(left).ok(), self.stat(right).ok());
        let age = left.map(|file| file.modified).cmp(&right.map(|file| file.modified));
        (age, left.zip(right).is_some_and(|(left, right)| left.is_same_file(&right)))
    }
}
