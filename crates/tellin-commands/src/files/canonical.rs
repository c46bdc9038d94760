//! Absolute paths without links, `.` or `..`, for files that need not exist.

use super::names;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Errno, Process};

/// GNU's tools follow longer chains than the kernel does.
const LINK_LIMIT: usize = 1024;

/// Which components must exist.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    All,
    AllButLast,
    None,
}

pub fn canonical(process: &Process, path: &[u8], existing: Existing, follow: bool) -> Result<Vec<u8>, Errno> {
    let mut done = match path.first() {
        None => return Err(Errno::ENOENT),
        Some(b'/') => Buffer::new(),
        Some(_) => Buffer::from_vec(process.cwd()?),
    };
    done.truncate(if done.len() == 1 { 0 } else { done.len() });
    let (mut rest, mut position, mut links) = (Buffer::from_slice(path)?, 0, 0);
    while let Some(start) = rest[position..].iter().position(|&byte| byte != b'/').map(|skip| position + skip) {
        process.tick(1)?;
        position = memchr::memchr(b'/', &rest[start..]).map_or(rest.len(), |length| start + length);
        let (name, after, parent) = (&rest[start..position], &rest[position..], done.len());
        if name == b".." {
            done.truncate(memchr::memrchr(b'/', &done).unwrap_or(0));
        }
        if matches!(name, b"." | b"..") {
            continue;
        }
        done.push(b'/')?;
        done.extend(name)?;
        let next = names::components(after).find(|part| *part != b".");
        let needs_directory = !after.is_empty() && matches!(next, None | Some(b".."));
        let problem = match if follow { process.readlink(&done) } else { Err(Errno::EINVAL) } {
            Ok(target) if links < LINK_LIMIT => {
                links += 1;
                done.truncate(if target.starts_with(b"/") { 0 } else { parent });
                let mut expanded = Buffer::from_vec(target);
                expanded.extend(after)?;
                process.tick(expanded.len() / 64)?;
                (rest, position) = (expanded, 0);
                continue;
            }
            Ok(_) => Some(Errno::ELOOP),
            Err(Errno::EINVAL) if needs_directory => process.place(&done).err(),
            Err(Errno::EINVAL) if !follow && after.is_empty() => process.stat(&done).err(),
            Err(Errno::EINVAL) => None,
            Err(errno) => Some(errno),
        };
        match (problem, existing) {
            (Some(Errno::Stopped), _) => return Err(Errno::Stopped),
            (None, _) | (_, Existing::None) => {}
            (Some(Errno::ENOENT), Existing::AllButLast) if names::components(after).next().is_none() => {}
            (Some(errno), _) => return Err(errno),
        }
    }
    Ok(if done.is_empty() { b"/".to_vec() } else { done.into_vec() })
}
