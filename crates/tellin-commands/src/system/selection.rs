//! What `ps`, `pgrep` and `pkill` ask about processes.

use crate::frame::*;
use tellin_kernel::{Pid, ProcessInfo};

/// The program's name, cut short as Linux does.
pub fn program(process: &ProcessInfo) -> &[u8] {
    let first = process.command_line.split(|&byte| byte == b' ').next().unwrap_or_default();
    let name = first.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    &name[..name.len().min(15)]
}

pub fn words(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| matches!(byte, b',' | b' ')).filter(|word| !word.is_empty())
}

pub fn numbers(list: &[u8]) -> Option<Vec<Pid>> {
    words(list).map(|word| str::from_utf8(word).ok()?.parse().ok()).collect()
}

/// Whether a list of users has the one who owns every process, or `None` if it has one that does not exist.
pub fn has_the_user(run: &Run, list: &[u8]) -> Option<bool> {
    let ids = words(list).map(|word| run.process.user_id(word).or_else(|| str::from_utf8(word).ok()?.parse().ok()));
    Some(ids.collect::<Option<Vec<u32>>>()?.contains(&run.process.uid()))
}
