//! Paths taken apart and put together as text, without a look at the files.

pub fn without_trailing_slashes(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte != b'/').map_or(path.len().min(1), |last| last + 1)]
}

/// The last component, without slashes, or `/` for the root.
pub fn base(path: &[u8]) -> &[u8] {
    let path = without_trailing_slashes(path);
    memchr::memrchr(b'/', path).filter(|_| path.len() > 1).map_or(path, |slash| &path[slash + 1..])
}

/// What comes before the last component, or `.` if nothing does.
pub fn directory(path: &[u8]) -> &[u8] {
    let path = without_trailing_slashes(path);
    memchr::memrchr(b'/', path).map_or(b".", |slash| without_trailing_slashes(&path[..=slash]))
}

pub fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    let slash: &[u8] = if directory.is_empty() || directory.ends_with(b"/") { b"" } else { b"/" };
    [directory, slash, name].concat()
}

pub fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|part| !part.is_empty())
}

/// Each directory that leads to the last component, from the first.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let path = without_trailing_slashes(path);
    memchr::memchr_iter(b'/', path).filter(|&end| end > 0 && path[end - 1] != b'/').map(|end| &path[..end])
}

/// Whether the canonical `path` is `directory`, or lies below it.
pub fn is_within(path: &[u8], directory: &[u8]) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| matches!(rest, [] | [b'/', ..]) || directory == b"/")
}

/// The way from one canonical path, a directory, to another.
pub fn relative(path: &[u8], from: &[u8]) -> Vec<u8> {
    let shared = components(path).zip(components(from)).take_while(|(left, right)| left == right).count();
    let up = components(from).skip(shared).map(|_| &b".."[..]);
    let parts: Vec<&[u8]> = up.chain(components(path).skip(shared)).collect();
    if parts.is_empty() { b".".to_vec() } else { parts.join(&b'/') }
}

/// Splits a path at its last slash, if it has one.
pub fn split_last(path: &[u8]) -> (Option<&[u8]>, &[u8]) {
    memchr::memrchr(b'/', path).map_or((None, path), |slash| (Some(&path[..slash]), &path[slash + 1..]))
}
