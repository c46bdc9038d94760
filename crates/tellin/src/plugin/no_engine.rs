//! What stands for `engine` in a build with no WebAssembly.

use tellin_kernel::{NoticeKind, Process, Result};

use super::{Component, Ending, PluginTool};

const REFUSAL: &str = "this tellin was built without WebAssembly";

pub(super) fn list(_: &Process, _: &Component) -> Result<Ending<Vec<PluginTool>>> {
    Ok(Err((2, REFUSAL.to_owned())))
}

pub(super) fn call(
    process: &Process,
    _: &Component,
    _: (&str, &str),
    _: &[(Vec<u8>, Vec<u8>)],
) -> Result<Ending<String>> {
    process.notice(NoticeKind::Unsupported, REFUSAL);
    Ok(Err((2, REFUSAL.to_owned())))
}
