//! From tree to bytecode: rules and statements.

mod expressions;

use std::collections::BTreeSet;

use super::code::{Address, Comparison, Function, Op, Place, Program, SPECIAL_NAMES, Variable};
use super::lexer::{self, Line, Source};
use super::tree::{Block, Expression, Node, Pattern, Rule, Statement, Tree};
use crate::frame::{Error, Result, Run};

struct Compiler<'c, 'a, 's> {
    run: &'c mut Run<'a>,
    sources: &'c [Source],
    tree: &'c Tree<'s>,
    program: Program,
    line: Line,
    /// What is being compiled: a function's parameters, or the keyword of a rule that has no record.
    parameters: Option<&'c [&'s [u8]]>,
    rule: Option<&'static str>,
    /// The jumps out of each open loop or `switch`: `break`s, and for a loop `continue`s.
    exits: Vec<(Vec<Address>, Option<Vec<Address>>)>,
}

pub fn compile(run: &mut Run, sources: &[Source], tree: &Tree) -> Result<Program> {
    let mut program = Program { global_count: SPECIAL_NAMES.len() as u32, ..Program::default() };
    program.globals.extend(SPECIAL_NAMES.iter().map(|name| name.as_bytes().to_vec()).zip(0..));
    program.reads_input = tree.rules.iter().any(|rule| rule.pattern != Pattern::Begin);
    let mut functions: Vec<_> = tree.functions.iter().collect();
    functions.sort_by_key(|function| function.name);
    program.functions.extend(functions.iter().map(|function| Function {
        name: function.name.to_vec(),
        parameters: function.parameters.iter().map(|name| name.to_vec()).collect(),
        start: 0,
    }));
    let mut compiler =
        Compiler { run, sources, tree, program, line: (0, 1), parameters: None, rule: None, exits: Vec::new() };
    compiler.program.begin = compiler.rules(Some("BEGIN"), |pattern| pattern == Pattern::Begin)?;
    compiler.program.end = compiler.rules(Some("END"), |pattern| pattern == Pattern::End)?;
    compiler.program.begin_file = compiler.rules(Some("BEGINFILE"), |pattern| pattern == Pattern::BeginFile)?;
    compiler.program.end_file = compiler.rules(Some("ENDFILE"), |pattern| pattern == Pattern::EndFile)?;
    compiler.program.main =
        compiler.rules(None, |pattern| matches!(pattern, Pattern::Always | Pattern::When(_) | Pattern::Range(..)))?;
    for (index, function) in functions.iter().enumerate() {
        compiler.line = function.line;
        if index > 0 && functions[index - 1].name == function.name {
            return Err(compiler.error(format!("function name `{}' previously defined", function.name.escape_ascii())));
        }
        let mut seen = BTreeSet::from_iter(SPECIAL_NAMES.map(str::as_bytes).into_iter().chain([function.name]));
        if let Some(taken) = function.parameters.iter().find(|&&name| !seen.insert(name)) {
            let (name, taken) = (function.name.escape_ascii(), taken.escape_ascii());
            return Err(compiler.error(format!("function `{name}': cannot use `{taken}' as a parameter name")));
        }
        (compiler.parameters, compiler.program.functions[index].start) =
            (Some(&function.parameters[..]), compiler.here());
        compiler.block(&function.body)?;
        compiler.statement(&Statement::Return(None))?;
    }
    Ok(compiler.program)
}

impl<'c, 's> Compiler<'c, '_, 's> {
    fn report(&mut self, kind: &str, message: impl AsRef<[u8]>) {
        self.run.warn([&lexer::place(self.sources, self.line), kind.as_bytes(), b": ", message.as_ref()].concat());
    }

    fn error(&mut self, message: impl AsRef<[u8]>) -> Error {
        self.report("error", message);
        Error::Exit(1)
    }

    fn here(&self) -> Address {
        self.program.ops.len() as Address
    }

    fn emit(&mut self, op: Op) -> Result {
        self.run.process.tick(2)?;
        self.program.lines.push(self.line)?;
        Ok(self.program.ops.push(op)?)
    }

    /// Emits a jump whose target is given later.
    fn pending(&mut self, op: Op) -> Result<Address> {
        self.emit(op).map(|()| self.here() - 1)
    }

    fn point(&mut self, jumps: impl IntoIterator<Item = Address>, target: Address) {
        for jump in jumps {
            if let Op::Jump(next) | Op::JumpIf(_, next) | Op::JumpIfCompared(_, _, next) | Op::NextKey(next) =
                &mut self.program.ops[jump as usize]
            {
                *next = target;
            }
        }
    }

    fn land(&mut self, jumps: impl IntoIterator<Item = Address>) {
        self.point(jumps, self.here());
    }

    fn hidden_variable(&mut self) -> Place {
        self.program.global_count += 1;
        Place::Variable(Variable::Global(self.program.global_count - 1))
    }

    fn rules(&mut self, keyword: Option<&'static str>, belongs: fn(Pattern) -> bool) -> Result<Address> {
        let start = self.here();
        self.rule = keyword;
        self.tree.rules.iter().filter(|rule| belongs(rule.pattern)).try_for_each(|rule| self.rule(rule))?;
        self.emit(Op::End).map(|()| start)
    }

    fn rule(&mut self, rule: &Rule) -> Result {
        self.line = rule.line;
        let skips = match rule.pattern {
            Pattern::When(condition) => self.branch(condition, false)?,
            Pattern::Range(first, last) => {
                let place = self.hidden_variable();
                self.emit(Op::Get(place))?;
                let inside = self.pending(Op::JumpIf(true, 0))?;
                let skips = self.branch(first, false)?;
                self.land([inside]);
                self.value(last)?;
                self.emit(Op::Not)?;
                self.emit(Op::Set { place, kept: false }).map(|()| skips)?
            }
            _ => Vec::new(),
        };
        match &rule.action {
            Some(action) => self.block(action)?,
            None => self.emit(Op::Print { formatted: false, count: 0, redirection: None })?,
        }
        self.land(skips);
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Result {
        self.run.process.check_stack()?;
        block.iter().try_for_each(|(statement, line)| {
            self.line = *line;
            self.statement(statement)
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result {
        match statement {
            Statement::Block(block) => self.block(block),
            Statement::Expression(node) => self.expression(*node, false),
            Statement::Print { formatted, arguments, target } => {
                target.iter().map(|target| &target.1).chain(arguments).try_for_each(|&node| self.value(node))?;
                self.emit(Op::Print {
                    formatted: *formatted,
                    count: arguments.len() as u32,
                    redirection: target.map(|target| target.0),
                })
            }
            Statement::If(branches, otherwise) => {
                let mut ends = Vec::new();
                for (index, (condition, body)) in branches.iter().enumerate() {
                    let skips = self.branch(*condition, false)?;
                    self.block(body)?;
                    if index + 1 < branches.len() || !otherwise.is_empty() {
                        ends.push(self.pending(Op::Jump(0))?);
                    }
                    self.land(skips);
                }
                self.block(otherwise).map(|()| self.land(ends))
            }
            Statement::Loop { start, condition, step, body, tests_first } => {
                self.block(start)?;
                let entry = tests_first.then(|| self.pending(Op::Jump(0))).transpose()?;
                let top = self.here();
                let breaks = self.loop_body(body)?;
                self.block(step)?;
                self.land(entry);
                let repeats = match condition {
                    Some(condition) => self.branch(*condition, true)?,
                    None => vec![self.pending(Op::Jump(0))?],
                };
                self.point(repeats, top);
                self.land(breaks);
                Ok(())
            }
            Statement::ForIn { variable, array, body } => {
                self.array(*array)?;
                self.emit(Op::OpenKeys)?;
                let top = self.pending(Op::NextKey(0))?;
                self.with_place(*variable, |place| Op::Set { place, kept: false })?;
                let breaks = self.loop_body(body)?;
                self.emit(Op::Jump(top))?;
                self.land(breaks.into_iter().chain([top]));
                self.emit(Op::CloseKeys)
            }
            Statement::Switch(subject, cases) => self.switch(*subject, cases),
            Statement::Delete(node) => match self.tree.get(*node) {
                Expression::Element(array, subscripts) => {
                    self.subscript(subscripts)?;
                    self.array(*array).and_then(|()| self.emit(Op::DeleteElement))
                }
                _ => self.array(*node).and_then(|()| self.emit(Op::DeleteAll)),
            },
            Statement::Exit(status) => {
                status.map_or(Ok(()), |status| self.value(status))?;
                self.emit(Op::Exit { has_status: status.is_some() })
            }
            Statement::Return(_) if self.parameters.is_none() => {
                Err(self.error("`return' used outside function context"))
            }
            Statement::Return(Some(value)) => self.value(*value).and_then(|()| self.emit(Op::Return)),
            Statement::Return(None) => self.constant(Default::default()).and_then(|()| self.emit(Op::Return)),
            Statement::Break | Statement::Continue => {
                let (jump, breaks) = (self.pending(Op::Jump(0))?, matches!(statement, Statement::Break));
                let list = self
                    .exits
                    .iter_mut()
                    .rev()
                    .find_map(|exits| if breaks { Some(&mut exits.0) } else { exits.1.as_mut() });
                list.map(|list| list.push(jump)).ok_or_else(|| match breaks {
                    true => self.error("`break' is not allowed outside a loop or switch"),
                    false => self.error("`continue' is not allowed outside a loop"),
                })
            }
            Statement::Next if let Some(rule) = self.rule => Err(self.error(format!("`next' used in {rule} action"))),
            Statement::NextFile if let Some(rule @ ("BEGIN" | "END" | "ENDFILE")) = self.rule => {
                Err(self.error(format!("`nextfile' used in {rule} action")))
            }
            Statement::Next => self.emit(Op::Next),
            Statement::NextFile => self.emit(Op::NextFile),
        }
    }

    /// `continue` goes to the end of the body. Gives the jumps of `break`.
    fn loop_body(&mut self, body: &Block) -> Result<Vec<Address>> {
        self.exits.push((Vec::new(), Some(Vec::new())));
        self.block(body)?;
        let (breaks, continues) = self.exits.pop().unwrap_or_default();
        self.land(continues.into_iter().flatten());
        Ok(breaks)
    }

    fn switch(&mut self, subject: Node, cases: &[(Option<Node>, Block)]) -> Result {
        let place = self.hidden_variable();
        self.value(subject)?;
        self.emit(Op::Set { place, kept: false })?;
        let mut entries = Vec::new();
        for value in cases.iter().filter_map(|case| case.0) {
            self.emit(Op::Get(place))?;
            self.pattern(value)?;
            entries.push(match self.tree.get(value) {
                Expression::Regex(_) | Expression::TypedRegex(_) => {
                    self.emit(Op::Match { negated: false }).and_then(|()| self.pending(Op::JumpIf(true, 0)))?
                }
                _ => self.pending(Op::JumpIfCompared(Comparison::Equal, true, 0))?,
            });
        }
        let (mut entries, mut otherwise) = (entries.into_iter(), Some(self.pending(Op::Jump(0))?));
        self.exits.push((Vec::new(), None));
        for (value, body) in cases {
            self.land(if value.is_some() { entries.next() } else { otherwise.take() });
            self.block(body)?;
        }
        let (breaks, _) = self.exits.pop().unwrap_or_default();
        self.land(breaks.into_iter().chain(otherwise));
        Ok(())
    }
}
