//! From syntax tree to bytecode. Nothing here depends on the shell's variables, or on any option but the dialect.

mod arithmetic;
mod commands;
mod conditions;
mod parameters;
mod simple;
mod words;
mod zsh;

use tellin_kernel::Process;
use tellin_syntax::tree::{Element, List, Word};
use triomphe::Arc;

use crate::code::{Address, Code, Constant, Mode, Op, Site, SiteKind};
use crate::interrupt::Run;
use crate::machine::Shared;
use crate::value::Value;
use crate::variables::Slot;

pub struct Compiler<'a> {
    process: &'a Process,
    shared: &'a Shared,
    code: Code,
    /// The `set -e` context, which is decided here and nowhere else.
    tested: bool,
    /// How deep subscripts are nested inside arithmetic, which the shell's parser does not see.
    subscript_depth: usize,
    is_zsh: bool,
    /// zsh runs the `DEBUG` trap once for each item of a list, and the next site is the first of one.
    starts_item: bool,
    /// zsh: whether the next command's standard input and output are pipes of its pipeline.
    piped: [bool; 2],
}

/// An op whose target is not known yet.
#[must_use]
struct Pending(Address);

impl<'a> Compiler<'a> {
    pub fn new(process: &'a Process, shared: &'a Shared, is_zsh: bool) -> Compiler<'a> {
        Compiler {
            process,
            shared,
            code: Code::default(),
            tested: false,
            subscript_depth: 0,
            is_zsh,
            starts_item: false,
            piped: [false; 2],
        }
    }

    /// With `last`, the process ends after these commands.
    pub fn commands(mut self, list: &List, last: bool) -> Run<Arc<Code>> {
        self.list(list, last)?;
        self.finish()
    }

    /// The whole text of a pair of backquotes.
    pub fn lone_substitution(mut self, list: &List) -> Run<Arc<Code>> {
        self.substitution(list)?;
        self.finish()
    }

    /// Code that leaves the word's expansion on the value stack.
    pub fn lone_word(mut self, word: &Word, mode: Mode) -> Run<Arc<Code>> {
        self.parts(&word.parts, mode)?;
        self.finish()
    }

    /// Code that leaves the expansion of the body of a here-document on the value stack.
    pub fn lone_quoted_word(mut self, word: &Word) -> Run<Arc<Code>> {
        self.quoted_text(word)?;
        self.finish()
    }

    /// Code that leaves the value of already expanded arithmetic on the integer stack.
    pub fn lone_expression(mut self, text: &[u8]) -> Run<Arc<Code>> {
        self.expression(Value::new(text), Vec::new(), false)?;
        self.finish()
    }

    pub fn lone_definition(
        mut self,
        function: &std::sync::Arc<tellin_syntax::tree::Function>,
    ) -> Run<Arc<crate::code::Definition>> {
        self.definition(function).map(|index| self.code.functions[index as usize].clone())
    }

    /// Code that runs the collected words.
    pub fn lone_call(mut self) -> Run<Arc<Code>> {
        self.emit(Op::Run { builtin: None, redirected: false, bound: false, last: false })?;
        self.finish()
    }

    /// Code that fills the open array literal.
    pub fn lone_elements(mut self, elements: &[Element]) -> Run<Arc<Code>> {
        self.elements(elements)?;
        self.finish()
    }

    fn finish(mut self) -> Run<Arc<Code>> {
        self.emit(Op::End)?;
        Ok(Arc::new(self.code))
    }

    fn here(&self) -> Address {
        self.code.ops.len() as Address
    }

    fn emit(&mut self, op: Op) -> Run {
        self.process.tick(1)?;
        Ok(self.code.ops.push(op)?)
    }

    fn emit_pending(&mut self, op: Op) -> Run<Pending> {
        self.emit(op)?;
        Ok(Pending(self.here() - 1))
    }

    /// Points the pending ops at the next op.
    fn land(&mut self, pending: impl IntoIterator<Item = Pending>) {
        let here = self.here();
        for Pending(address) in pending {
            if let Some(target) = self.code.ops[address as usize].target_mut() {
                *target = here;
            }
        }
    }

    fn constant(&mut self, text: &[u8]) -> Run<Constant> {
        self.code.constants.push(Value::new(text))?;
        Ok(self.code.constants.len() as Constant - 1)
    }

    fn emit_text(&mut self, op: impl FnOnce(Constant) -> Op, text: &[u8]) -> Run {
        let constant = self.constant(text)?;
        self.emit(op(constant))
    }

    fn slot(&self, name: &[u8]) -> Run<Slot> {
        self.shared.slot_in(name, self.is_zsh)
    }

    fn site(&mut self, line: u32, kind: SiteKind, text: Vec<u8>) -> Run<u32> {
        let is_announced = if self.is_zsh { std::mem::take(&mut self.starts_item) } else { kind != SiteKind::Silent };
        self.code.sites.push(Site {
            line,
            tested: self.tested,
            negated: false,
            kind,
            is_announced,
            text: text.into(),
            end: 0,
        })?;
        Ok(self.code.sites.len() as u32 - 1)
    }

    /// Compiles one command between its `Begin` and the place where a skipped command goes on.
    fn at_site(&mut self, line: u32, kind: SiteKind, text: Vec<u8>, body: impl FnOnce(&mut Self) -> Run) -> Run {
        let site = self.site(line, kind, text)?;
        self.emit(Op::Begin(site))?;
        body(self)?;
        self.code.sites[site as usize].end = self.here();
        Ok(())
    }

    fn begin_silently(&mut self, line: u32, text: Vec<u8>) -> Run {
        self.at_site(line, SiteKind::Silent, text, |_| Ok(()))
    }

    fn with_tested(&mut self, tested: bool, body: impl FnOnce(&mut Self) -> Run) -> Run {
        let outer = std::mem::replace(&mut self.tested, tested);
        body(self)?;
        self.tested = outer;
        Ok(())
    }

    fn check_status(&mut self) -> Run {
        if self.tested { Ok(()) } else { self.emit(Op::CheckStatus) }
    }

    /// An op that starts a child, and the child's body.
    fn child(&mut self, op: Op, body: impl FnOnce(&mut Self) -> Run) -> Run {
        let start = self.emit_pending(op)?;
        body(self)?;
        self.emit(Op::End)?;
        self.land([start]);
        Ok(())
    }
}

fn not_an_identifier(name: &[u8]) -> Vec<u8> {
    [b"`", name, b"': not a valid identifier"].concat()
}
