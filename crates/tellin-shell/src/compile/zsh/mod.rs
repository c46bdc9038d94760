//! The nodes that only zsh's tree has.

mod commands;
mod expansion;
mod math;

pub(super) use self::expansion::may_be_list;
use super::{Compiler, Pending};
use crate::code::{Math, Op, Zsh};
use crate::interrupt::Run;

impl Compiler<'_> {
    pub(super) fn zsh(&mut self, op: Zsh) -> Run {
        self.emit(Op::Zsh(op))
    }

    fn zsh_pending(&mut self, op: Zsh) -> Run<Pending> {
        self.emit_pending(Op::Zsh(op))
    }

    pub(super) fn math(&mut self, op: Math) -> Run {
        self.emit(Op::Math(op))
    }
}

/// Whether unquoted text is only itself, whatever the options are.
pub(super) fn is_inert(text: &[u8]) -> bool {
    let expands = |pair: &[u8]| matches!(pair, [b'=' | b':', b'~' | b'=']);
    text == b"["
        || !(text.iter().any(|byte| b"*?[(|<#^{".contains(byte))
            || matches!(text, [b'~', ..] | [b'=', _, ..])
            || text.windows(2).any(expands))
}
