//! A file's kind and mode, in words and letters.

use tellin_kernel::{FileKind, Metadata};

pub fn kind(metadata: &Metadata) -> &'static str {
    match metadata.kind {
        FileKind::File if metadata.size == 0 => "regular empty file",
        FileKind::File => "regular file",
        FileKind::Directory => "directory",
        FileKind::Symlink => "symbolic link",
        FileKind::Fifo => "fifo",
        FileKind::CharacterDevice => "character special file",
        FileKind::BlockDevice => "block special file",
        FileKind::Socket => "socket",
    }
}

/// `rwxr-xr-x`
pub fn permissions(mode: u32) -> String {
    tellin_text::mode::render(mode).into_iter().map(char::from).collect()
}

/// `drwxr-xr-x`
pub fn kind_and_permissions(metadata: &Metadata) -> String {
    format!("{}{}", char::from(metadata.kind.letter()), permissions(metadata.mode))
}
