//! Tree to code. A builtin that is defined in jq is parsed and compiled only when a filter calls it.

use super::code::{Argument, Op, Program};
use super::parser::parse;
use super::tree::{Definition, Id, Node, Tree, WHOLE};
use super::{CompileError, Source, Span};
use crate::value::{Object, Operator};
use crate::{Value, builtins};
use tellin_kernel::Process;
use tellin_kernel::memory::{Charge, Counted, Text};

pub(super) type Result<T = ()> = std::result::Result<T, CompileError>;

/// No more undefined names than this are reported.
const MOST_MISTAKES: usize = 100;

/// What a filter may refer to outside itself.
pub struct Surroundings<'a> {
    pub variables: &'a Object,
    /// The directories in which modules are sought.
    pub library: &'a [&'a [u8]],
    /// The directory of the filter's file.
    pub origin: &'a [u8],
}

#[derive(Clone)]
pub(super) enum Meaning {
    /// These hold the number of bindings below them.
    Variable(usize),
    Parameter(usize),
    Label(usize),
    Function {
        address: usize,
        arity: usize,
        depth: usize,
    },
    Data(Value),
}

pub(super) struct Compiler<'a> {
    pub process: &'a Process,
    pub surroundings: &'a Surroundings<'a>,
    program: Program,
    pub scope: Counted<(Text, Meaning)>,
    /// Names before this one are hidden, from a builtin or a module.
    pub floor: usize,
    /// The number of bindings at this point of the code.
    depth: usize,
    compiled_builtins: Vec<(&'static str, usize)>,
    mistakes: Vec<String>,
}

impl Program {
    pub fn compile(text: &[u8], surroundings: &Surroundings, process: &Process) -> Result<Program> {
        let tree = parse(Source { name: "<top-level>", text }, process)?;
        let mut compiler = Compiler {
            process,
            surroundings,
            program: Program { code: Counted::new(), charge: Charge::default() },
            scope: Counted::new(),
            floor: 0,
            depth: 0,
            compiled_builtins: Vec::new(),
            mistakes: Vec::new(),
        };
        let main =
            tree.main.ok_or_else(|| CompileError::Mistakes(vec!["Top-level program not given (try \".\")".into()]))?;
        compiler.import_all(&tree, surroundings.origin, 0)?;
        compiler.define_all(&tree, &tree.definitions)?;
        compiler.filter(&tree, main)?;
        compiler.emit(Op::Output)?;
        if !compiler.mistakes.is_empty() {
            return Err(CompileError::Mistakes(compiler.mistakes));
        }
        compiler.program.mark_tail_calls();
        Ok(compiler.program)
    }

    fn mark_tail_calls(&mut self) {
        // Whether running from each address only returns. Jumps go forward, so one pass from the end tells.
        let mut returns = vec![false; self.code.len() + 1];
        for (address, op) in self.code.iter_mut().enumerate().rev() {
            match op {
                Op::Return => returns[address] = true,
                Op::Unbind(_) => returns[address] = returns[address + 1],
                Op::Jump(target) => returns[address] = returns[*target],
                Op::Call { is_tail, .. } | Op::CallParameter { is_tail, .. } => *is_tail = returns[address + 1],
                _ => {}
            }
        }
    }
}

impl Compiler<'_> {
    fn emit(&mut self, op: Op) -> Result {
        Ok(self.program.code.push(op)?)
    }

    fn emit_all<const N: usize>(&mut self, ops: [Op; N]) -> Result {
        Ok(self.program.code.extend(ops)?)
    }

    fn here(&self) -> usize {
        self.program.code.len()
    }

    /// Leaves room for an op whose address is not known yet.
    fn reserve(&mut self) -> Result<usize> {
        self.emit(Op::Backtrack).map(|()| self.here() - 1)
    }

    /// Fills that room with an op that leads here.
    fn land(&mut self, room: usize, op: fn(usize) -> Op) {
        self.program.code[room] = op(self.here());
    }

    fn find<T>(&self, name: &str, accept: impl Fn(&Meaning) -> Option<T>) -> Result<Option<T>> {
        self.process.tick(self.scope.len() / 8)?;
        Ok(self.scope[self.floor..].iter().rev().filter(|entry| entry.0 == *name).find_map(|entry| accept(&entry.1)))
    }

    fn up(&self, place: usize) -> usize {
        self.depth - 1 - place
    }

    fn undefined(&mut self, tree: &Tree, name: String, span: &Span) -> Result {
        if self.mistakes.len() < MOST_MISTAKES {
            let report = tree.source.report(&format!("{name} is not defined"), span.clone());
            self.program.charge.grow(report.len())?;
            self.mistakes.push(report);
        }
        Ok(())
    }

    /// Binds the top of the stack, and gives its place.
    fn bind(&mut self, name: Option<&str>) -> Result<usize> {
        if let Some(name) = name {
            self.scope.push((name.into(), Meaning::Variable(self.depth)))?;
        }
        self.depth += 1;
        self.emit(Op::Bind).map(|()| self.depth - 1)
    }

    /// The names and bindings that `inner` makes end with it.
    fn scoped(&mut self, inner: impl FnOnce(&mut Self) -> Result) -> Result {
        let (names, depth) = (self.scope.len(), self.depth);
        inner(self)?;
        self.scope.truncate(names);
        let count = std::mem::replace(&mut self.depth, depth) - depth;
        if count > 0 { self.emit(Op::Unbind(count)) } else { Ok(()) }
    }

    /// Compiles code that is jumped over here and called from elsewhere, and gives its address.
    fn subroutine(&mut self, inner: impl FnOnce(&mut Self) -> Result) -> Result<usize> {
        let over = self.reserve()?;
        self.scoped(inner)?;
        self.emit(Op::Return)?;
        self.land(over, Op::Jump);
        Ok(over + 1)
    }

    pub(super) fn define_all(&mut self, tree: &Tree, definitions: &[Definition]) -> Result {
        for Definition { name, parameters, body } in definitions {
            let meaning = Meaning::Function { address: self.here() + 1, arity: parameters.len(), depth: self.depth };
            self.scope.push(((*name).into(), meaning))?;
            self.subroutine(|this| {
                let first = this.depth;
                for (name, _) in parameters {
                    this.scope.push(((*name).into(), Meaning::Parameter(this.depth)))?;
                    this.depth += 1;
                }
                for (index, (name, _)) in parameters.iter().enumerate().filter(|(_, parameter)| parameter.1) {
                    this.emit_all([
                        Op::Begin,
                        Op::CallParameter { up: this.up(first + index), is_tail: false },
                        Op::End,
                    ])?;
                    this.bind(Some(name))?;
                }
                this.filter(tree, *body)
            })?;
        }
        Ok(())
    }

    fn variable(&mut self, tree: &Tree, name: &str, span: &Span, push: bool) -> Result {
        let is_variable = |meaning: &Meaning| matches!(meaning, Meaning::Variable(_) | Meaning::Data(_));
        let value = match self.find(name, |meaning| is_variable(meaning).then(|| meaning.clone()))? {
            Some(Meaning::Variable(place)) => {
                return self.emit(if push { Op::PushVariable } else { Op::Load }(self.up(place)));
            }
            Some(Meaning::Data(value)) => value,
            _ if let Some(value) = self.surroundings.variables.get(name.as_bytes()) => value.clone(),
            _ if name == "ENV" => builtins::environment(self.process)?,
            _ => return self.undefined(tree, format!("${name}"), span),
        };
        self.emit(if push { Op::PushConstant } else { Op::Constant }(value))
    }

    /// Puts each result on the stack, and keeps the current value.
    fn operand(&mut self, tree: &Tree, id: Id) -> Result {
        match &tree.nodes[id] {
            Node::Identity => self.emit(Op::Push),
            Node::Constant(value) => self.emit(Op::PushConstant(value.clone())),
            Node::Variable(name, span) => self.variable(tree, name, span, true),
            _ => self.aside(|this| this.filter(tree, id)),
        }
    }

    fn aside(&mut self, inner: impl FnOnce(&mut Self) -> Result) -> Result {
        self.emit(Op::Begin)?;
        inner(self)?;
        self.emit(Op::End)
    }

    fn collect(&mut self, inner: impl FnOnce(&mut Self) -> Result) -> Result {
        self.emit(Op::PushConstant(Value::array([])?))?;
        let fork = self.reserve()?;
        inner(self)?;
        self.emit(Op::Append)?;
        self.land(fork, Op::Fork);
        self.emit(Op::Pop)
    }

    fn path(&mut self, tree: &Tree, id: Id) -> Result {
        self.emit(Op::BeginPath)?;
        self.filter(tree, id)?;
        self.emit(Op::EndPath)
    }

    fn push_paths(&mut self, tree: &Tree, id: Id) -> Result {
        self.aside(|this| this.collect(|this| this.path(tree, id)))
    }

    fn edit(&mut self, tree: &Tree, target: Id, update: impl FnOnce(&mut Self) -> Result) -> Result {
        self.push_paths(tree, target)?;
        self.emit(Op::BeginEdit)?;
        let next = self.reserve()?;
        update(self)?;
        self.emit_all([Op::StoreEdit(next), Op::DeleteEdit(next)])?;
        self.land(next, |end| Op::NextEdit { end });
        Ok(())
    }

    /// The condition is on the stack.
    fn branch(
        &mut self,
        then: impl FnOnce(&mut Self) -> Result,
        otherwise: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let test = self.reserve()?;
        then(self)?;
        let over = self.reserve()?;
        self.land(test, Op::JumpUnless);
        otherwise(self)?;
        self.land(over, Op::Jump);
        Ok(())
    }

    fn attempt(&mut self, body: impl FnOnce(&mut Self) -> Result, catch: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.reserve()?;
        body(self)?;
        self.emit(Op::EndTry)?;
        let over = self.reserve()?;
        self.land(start, Op::Try);
        catch(self)?;
        self.land(over, Op::Jump);
        Ok(())
    }

    /// Binds the top of the stack to a pattern.
    fn destructure(&mut self, tree: &Tree, pattern: Id) -> Result {
        self.process.check_stack()?;
        let Node::Pattern(name, parts) = &tree.nodes[pattern] else { return Ok(()) };
        let whole = self.bind(*name)?;
        for &(key, part) in parts {
            self.aside(|this| {
                this.emit(Op::Load(this.up(whole)))?;
                if key == WHOLE { Ok(()) } else { this.operand(tree, key).and_then(|()| this.emit(Op::Index(false))) }
            })?;
            self.destructure(tree, part)?;
        }
        Ok(())
    }

    /// Binds the top of the stack to the first of the patterns with which `body` meets no error.
    fn with_patterns(&mut self, tree: &Tree, patterns: &[Id], body: &dyn Fn(&mut Self) -> Result) -> Result {
        self.process.check_stack()?;
        self.scoped(|this| {
            if let [pattern] = patterns {
                return this.destructure(tree, *pattern).and_then(|()| body(this));
            }
            let value = this.bind(None)?;
            this.emit(Op::Push)?;
            let input = this.bind(None)?;
            let mut pending = patterns.to_vec();
            while let Some(Node::Pattern(name, parts)) = pending.pop().map(|id| &tree.nodes[id]) {
                this.process.tick(1)?;
                pending.extend(parts.iter().map(|part| part.1));
                this.scope.extend(name.map(|name| (name.into(), Meaning::Data(Value::Null))))?;
            }
            let restart = |this: &mut Self, patterns: &[Id]| {
                this.emit_all([Op::Load(this.up(input)), Op::PushVariable(this.up(value))])?;
                this.with_patterns(tree, patterns, body)
            };
            this.attempt(|this| restart(this, &patterns[..1]), |this| restart(this, &patterns[1..]))
        })
    }

    /// Runs `update` on the state that is on top of the stack, for each result of `source`.
    fn fold(&mut self, tree: &Tree, source: Id, patterns: &[Id], update: Id, extract: Option<Id>) -> Result {
        self.filter(tree, source)?;
        self.emit(Op::Push)?;
        self.with_patterns(tree, patterns, &|this| {
            this.emit(Op::TakeState)?;
            this.filter(tree, update)?;
            this.emit(Op::SetState)?;
            if let Some(extract) = extract { this.filter(tree, extract) } else { this.emit(Op::Backtrack) }
        })
    }

    fn filter(&mut self, tree: &Tree, id: Id) -> Result {
        self.process.check_stack()?;
        self.process.tick(4)?;
        match &tree.nodes[id] {
            Node::Identity | Node::Pattern(..) => Ok(()),
            Node::Constant(value) => self.emit(Op::Constant(value.clone())),
            Node::Variable(name, span) => self.variable(tree, name, span, false),
            Node::Call(name, arguments, span) => self.call(tree, name, arguments, span),
            Node::Pipe(stages) => stages.iter().try_for_each(|&stage| self.filter(tree, stage)),
            &Node::Index { target, key, optional } => {
                self.binary(tree, target, key, Op::Index(optional), |key| Op::IndexConstant(key, optional))
            }
            &Node::Binary(operator, left, right) => {
                self.binary(tree, left, right, Op::Binary(operator), |right| Op::BinaryConstant(operator, right))
            }
            &Node::Each { target, optional } => self.filter(tree, target).and_then(|()| self.emit(Op::Each(optional))),
            &Node::Array(inner) => self.collect(|this| this.filter(tree, inner)),
            Node::Comma(items) => self.comma(tree, items),
            node => self.compound(tree, node),
        }
    }

    /// The right side runs first, so the left gets the only hold on the input.
    fn binary(&mut self, tree: &Tree, left: Id, right: Id, op: Op, fused: impl FnOnce(Value) -> Op) -> Result {
        let op = match &tree.nodes[right] {
            Node::Constant(value) => fused(value.clone()),
            _ => self.operand(tree, right).map(|()| op)?,
        };
        self.filter(tree, left)?;
        self.emit(op)
    }

    fn comma(&mut self, tree: &Tree, items: &[Id]) -> Result {
        let mut exits = Counted::new();
        for &item in &items[..items.len() - 1] {
            let fork = self.reserve()?;
            self.filter(tree, item)?;
            exits.push(self.reserve()?)?;
            self.land(fork, Op::Fork);
        }
        self.filter(tree, items[items.len() - 1])?;
        exits.iter().for_each(|&exit| self.land(exit, Op::Jump));
        Ok(())
    }

    fn compound(&mut self, tree: &Tree, node: &Node) -> Result {
        let truth = |id| move |this: &mut Self| this.filter(tree, id).and_then(|()| this.emit(Op::ToBoolean));
        match *node {
            Node::And(left, right) => {
                self.operand(tree, left)?;
                self.branch(truth(right), |this| this.emit(Op::Constant(false.into())))
            }
            Node::Or(left, right) => {
                self.operand(tree, left)?;
                self.branch(|this| this.emit(Op::Constant(true.into())), truth(right))
            }
            Node::If(condition, then, otherwise) => {
                self.operand(tree, condition)?;
                self.branch(|this| this.filter(tree, then), |this| this.filter(tree, otherwise))
            }
            Node::Alternative(left, right) => {
                self.emit(Op::PushConstant(false.into()))?;
                let fork = self.reserve()?;
                self.filter(tree, left)?;
                self.emit(Op::KeepTrue)?;
                let over = self.reserve()?;
                self.land(fork, Op::Fork);
                self.branch(|this| this.emit(Op::Backtrack), |this| this.filter(tree, right))?;
                self.land(over, Op::Jump);
                Ok(())
            }
            Node::Assign(target, value) => {
                self.operand(tree, value)?;
                self.push_paths(tree, target)?;
                self.emit(Op::Assign)
            }
            Node::Modify(target, update) => self.edit(tree, target, |this| this.filter(tree, update)),
            Node::Update(operator, target, value) => self.update(tree, operator, target, value),
            Node::Object(ref entries) => {
                entries.iter().flat_map(|entry| [entry.0, entry.1]).try_for_each(|id| self.operand(tree, id))?;
                self.emit(Op::Object(entries.len()))
            }
            Node::Try(body, catch) => self.attempt(
                |this| this.filter(tree, body),
                |this| if let Some(catch) = catch { this.filter(tree, catch) } else { this.emit(Op::Backtrack) },
            ),
            Node::Bind { source, ref patterns, body } => {
                self.operand(tree, source)?;
                self.with_patterns(tree, patterns, &|this| this.filter(tree, body))
            }
            Node::Reduce { source, ref patterns, start, update } => {
                self.operand(tree, start)?;
                let fork = self.reserve()?;
                self.fold(tree, source, patterns, update, None)?;
                self.land(fork, Op::Fork);
                self.emit(Op::Pop)
            }
            Node::Foreach { source, ref patterns, start, update, extract } => {
                self.operand(tree, start)?;
                self.fold(tree, source, patterns, update, Some(extract))?;
                self.emit(Op::Discard)
            }
            Node::Label(name, body) => self.scoped(|this| {
                this.scope.push((name.into(), Meaning::Label(this.depth)))?;
                this.emit(Op::Mark)?;
                this.bind(None)?;
                this.filter(tree, body)
            }),
            Node::Break(name, ref span) => self.leave(tree, name, span),
            Node::Define(ref definitions, rest) => {
                self.scoped(|this| this.define_all(tree, definitions).and_then(|()| this.filter(tree, rest)))
            }
            _ => Ok(()),
        }
    }

    fn update(&mut self, tree: &Tree, operator: Operator, target: Id, value: Id) -> Result {
        self.operand(tree, value)?;
        self.scoped(|this| {
            this.bind(None)?;
            this.edit(tree, target, |this| this.emit_all([Op::PushVariable(0), Op::Binary(operator)]))
        })
    }

    fn leave(&mut self, tree: &Tree, name: &str, span: &Span) -> Result {
        match self.find(name, |meaning| if let Meaning::Label(place) = *meaning { Some(place) } else { None })? {
            None => self.undefined(tree, format!("$*label-{name}"), span),
            Some(place) => self.emit_all([Op::PushVariable(self.up(place)), Op::Break]),
        }
    }

    /// A call without a span was made up by the parser, and always means the builtin.
    fn call(&mut self, tree: &Tree, name: &str, arguments: &[Id], span: &Span) -> Result {
        let found = self.find(name, |meaning| match *meaning {
            Meaning::Parameter(_) if arguments.is_empty() => Some(meaning.clone()),
            Meaning::Function { arity, .. } if arity == arguments.len() => Some(meaning.clone()),
            _ => None,
        })?;
        let (address, depth) = match found.filter(|_| !span.is_empty()) {
            Some(Meaning::Parameter(place)) => {
                return self.emit(Op::CallParameter { up: self.up(place), is_tail: false });
            }
            Some(Meaning::Function { address, depth, .. }) => (address, depth),
            _ if self.special_form(tree, name, arguments)? => return Ok(()),
            _ if let Some(native) = builtins::native(name, arguments.len()) => {
                arguments.iter().rev().try_for_each(|&argument| self.operand(tree, argument))?;
                return self.emit(Op::Native(native, arguments.len()));
            }
            _ if let Some(text) = builtins::definition(name, arguments.len()) => (self.define_builtin(text)?, 0),
            _ => return self.undefined(tree, format!("{name}/{}", arguments.len()), span),
        };
        self.program.charge.grow((1 + arguments.len()) * size_of::<Argument>())?;
        let arguments = arguments.iter().map(|&argument| self.argument(tree, argument)).collect::<Result<_>>()?;
        self.emit(Op::Call { address, up: self.depth - depth, arguments, is_tail: false })
    }

    fn argument(&mut self, tree: &Tree, id: Id) -> Result<Argument> {
        if let Node::Call(name, arguments, span) = &tree.nodes[id]
            && arguments.is_empty()
            && !span.is_empty()
            && let Some(Some(place)) = self.find(name, |meaning| match *meaning {
                Meaning::Parameter(place) => Some(Some(place)),
                Meaning::Function { arity: 0, .. } => Some(None),
                _ => None,
            })?
        {
            return Ok(Argument::Passed(self.up(place)));
        }
        self.subroutine(|this| this.filter(tree, id)).map(Argument::Code)
    }

    fn define_builtin(&mut self, text: &'static str) -> Result<usize> {
        if let Some(known) = self.compiled_builtins.iter().find(|known| std::ptr::eq(known.0, text)) {
            return Ok(known.1);
        }
        let address = self.here() + 1;
        self.compiled_builtins.push((text, address));
        let tree = parse(Source { name: "<builtin>", text: text.as_bytes() }, self.process)?;
        let outer = (self.floor, self.depth);
        (self.floor, self.depth) = (self.scope.len(), 0);
        self.define_all(&tree, &tree.definitions)?;
        self.scope.truncate(self.floor);
        (self.floor, self.depth) = outer;
        Ok(address)
    }

    /// Compiles one of [`builtins::SPECIAL_FORMS`], if this is one.
    fn special_form(&mut self, tree: &Tree, name: &str, arguments: &[Id]) -> Result<bool> {
        match (name, arguments) {
            ("empty", []) => self.emit(Op::Backtrack),
            ("path", &[inner]) => self.path(tree, inner),
            ("getpath", &[path]) => self.operand(tree, path).and_then(|()| self.emit(Op::GetPath)),
            ("select", &[condition]) => {
                self.operand(tree, condition)?;
                self.branch(|_| Ok(()), |this| this.emit(Op::Backtrack))
            }
            ("map", &[inner]) => {
                self.collect(|this| this.emit(Op::Each(false)).and_then(|()| this.filter(tree, inner)))
            }
            ("first", &[inner]) => {
                self.emit(Op::Mark)?;
                self.filter(tree, inner)?;
                self.emit(Op::Cut)
            }
            ("_count", &[end, step]) => {
                self.operand(tree, end)?;
                self.operand(tree, step)?;
                self.emit(Op::Range)
            }
            _ => return Ok(false),
        }?;
        Ok(true)
    }
}
