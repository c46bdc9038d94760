//! Where a symbolic link will lead on the host, once a plan is applied.

use tellin_kernel::Result;
use tellin_kernel::review::Version;

use super::plan::Plan;
use super::{join, names};

/// The host gives up on a path after this many links.
const LINK_LIMIT: usize = 40;

/// Follows `target` from `directory` as the host will. `None` means that it leaves the mount.
pub(super) fn resolve(plan: &Plan, directory: &[u8], target: &[u8]) -> Result<Option<Vec<u8>>> {
    if target.starts_with(b"/") {
        return Ok(None);
    }
    let (mut place, mut links) = (directory.to_vec(), 0);
    let mut rest = Vec::from_iter(names(target).rev().map(<[u8]>::to_vec));
    while let Some(name) = rest.pop() {
        if name == b".." {
            if place.is_empty() {
                return Ok(None);
            }
            place.truncate(parent(&place).len());
            continue;
        }
        let next = join(&place, &name);
        match plan.afterwards(&next)?.as_ref().and_then(Version::target) {
            Some([b'/', ..]) => return Ok(None),
            Some(_) if links == LINK_LIMIT => return Ok(Some(next)),
            Some(target) => {
                links += 1;
                rest.extend(names(target).rev().map(<[u8]>::to_vec));
            }
            None => place = next,
        }
    }
    Ok(Some(place))
}

pub(super) fn parent(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|byte| *byte == b'/').unwrap_or(0)]
}

/// Why the link at `path` may not be made.
pub(super) fn fault(plan: &Plan, path: &[u8], link: &Version) -> Result<Option<&'static str>> {
    let target = link.target().unwrap_or_default();
    Ok(if target.starts_with(b"/") {
        Some("it is a link to an absolute path, which on the host is outside the mount")
    } else if resolve(plan, parent(path), target)?.is_none() {
        Some("it is a link that points out of the mount")
    } else if names(target).skip_while(|name| *name == b"..").any(|name| name == b"..") {
        // `x/..` is inside today, and outside once a later apply makes `x` a link to `.`.
        Some("it is a link with `..` after a name, which a later change could point out of the mount")
    } else {
        None
    })
}
