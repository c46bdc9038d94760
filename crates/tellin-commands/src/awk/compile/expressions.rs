//! From tree to bytecode: expressions.

use tellin_kernel::memory::Text;

use super::Compiler;
use crate::awk::code::{Address, Arithmetic, Builtin, Op, Place, Variable};
use crate::awk::tree::{Expression, Node};
use crate::awk::value::{Pattern, Value};
use crate::frame::{Error, Result};

impl Compiler<'_, '_, '_> {
    pub fn value(&mut self, node: Node) -> Result {
        self.expression(node, true)
    }

    fn constant_field(&self, node: Node) -> Option<u32> {
        let Expression::Field(number) = *self.tree.get(node) else { return None };
        if let Expression::Number(number @ 0.0..1e9) = *self.tree.get(number) { Some(number as u32) } else { None }
    }

    /// A value that only arithmetic will see.
    fn number(&mut self, node: Node) -> Result {
        match self.constant_field(node) {
            Some(field) => self.emit(Op::FieldNumber(field)),
            None => self.value(node),
        }
    }

    /// The op that adds to `target`, if that is `array[$field]`: the usual way to count and to sum by a column.
    fn tally(&mut self, target: Node) -> Result<Option<Op>> {
        let Expression::Element(array, subscripts) = self.tree.get(target) else { return Ok(None) };
        let (Expression::Variable(name), &[subscript]) = (self.tree.get(*array), &subscripts[..]) else {
            return Ok(None);
        };
        let Place::Variable(variable) = self.named(name)? else { return Ok(None) };
        Ok(self.constant_field(subscript).map(|field| Op::AddByField(variable, field)))
    }

    fn values(&mut self, nodes: &[Node]) -> Result<u32> {
        nodes.iter().try_for_each(|&node| self.value(node)).map(|()| nodes.len() as u32)
    }

    fn add_constant(&mut self, value: Value) -> Result<u32> {
        self.program.constants.push(value)?;
        Ok(self.program.constants.len() as u32 - 1)
    }

    pub fn constant(&mut self, value: Value) -> Result {
        self.add_constant(value).and_then(|index| self.emit(Op::Constant(index)))
    }

    fn regex(&mut self, source: &[u8]) -> Result<u32> {
        match Pattern::new(Text::new(source), self.run.utf8) {
            Err(Error::Message(message)) => Err(self.error(message)),
            pattern => self.add_constant(Value::Regex(pattern?)),
        }
    }

    /// Where a regex stands for itself, and not for a match of the record.
    pub fn pattern(&mut self, node: Node) -> Result {
        match self.tree.get(node) {
            Expression::Regex(source) => self.regex(source).and_then(|index| self.emit(Op::Constant(index))),
            _ => self.value(node),
        }
    }

    pub fn subscript(&mut self, subscripts: &[Node]) -> Result {
        match self.values(subscripts)? {
            1 => Ok(()),
            count => self.emit(Op::Subscript(count)),
        }
    }

    fn named(&mut self, name: &[u8]) -> Result<Place> {
        if let Some(index) =
            self.parameters.and_then(|parameters| parameters.iter().position(|parameter| *parameter == name))
        {
            return Ok(Place::Variable(Variable::Local(index as u32)));
        }
        if self.program.function(name).is_some() {
            let name = name.escape_ascii();
            return Err(self.error(format!(
                "function `{name}' called with space between name and `(',\nor used as a variable or an array"
            )));
        }
        let program = &mut self.program;
        Ok(Place::global(*program.globals.entry(name.to_vec()).or_insert_with(|| {
            program.global_count += 1;
            program.global_count - 1
        })))
    }

    /// Pushes what locates an assignable expression, then emits the op that uses it.
    pub fn with_place(&mut self, node: Node, op: impl FnOnce(Place) -> Op) -> Result {
        self.run.process.check_stack()?;
        let place = match self.tree.get(node) {
            Expression::Variable(name) => self.named(name)?,
            Expression::Field(number) => self.value(*number).map(|()| Place::Field)?,
            Expression::Element(array, subscripts) => {
                let variable =
                    if let Expression::Variable(name) = self.tree.get(*array) { Some(self.named(name)?) } else { None };
                let place = match variable {
                    Some(Place::Variable(variable)) => Place::Element(variable),
                    _ => self.array(*array).map(|()| Place::Nested)?,
                };
                self.subscript(subscripts).map(|()| place)?
            }
            _ => return Err(self.error("the argument is not a variable, a field or an element")),
        };
        self.emit(op(place))
    }

    pub fn array(&mut self, node: Node) -> Result {
        self.with_place(node, Op::Array)
    }

    fn argument(&mut self, node: Node) -> Result {
        match self.tree.get(node) {
            Expression::Variable(_) | Expression::Element(..) => self.with_place(node, Op::Argument),
            _ => self.value(node),
        }
    }

    /// Gives the jumps that are taken when the condition's truth is `when`.
    pub fn branch(&mut self, node: Node, when: bool) -> Result<Vec<Address>> {
        self.run.process.check_stack()?;
        Ok(match *self.tree.get(node) {
            Expression::Not(inner) => self.branch(inner, !when)?,
            Expression::Group(ref members) if members.len() == 1 => self.branch(members[0], when)?,
            Expression::Logical(left, decisive, right) => {
                let mut decided = self.branch(left, decisive)?;
                let mut jumps = self.branch(right, when)?;
                if decisive != when {
                    self.land(decided.drain(..));
                }
                decided.append(&mut jumps);
                decided
            }
            Expression::Compare(left, comparison, right) => {
                self.values(&[left, right])?;
                vec![self.pending(Op::JumpIfCompared(comparison, when, 0))?]
            }
            _ => vec![self.value(node).and_then(|()| self.pending(Op::JumpIf(when, 0)))?],
        })
    }

    fn choice(&mut self, condition: Node, mut arm: impl FnMut(&mut Self, bool) -> Result) -> Result {
        let otherwise = self.branch(condition, false)?;
        arm(self, true)?;
        let end = self.pending(Op::Jump(0))?;
        self.land(otherwise);
        arm(self, false).map(|()| self.land([end]))
    }

    /// Leaves the value on the stack only if it is `kept`.
    pub fn expression(&mut self, node: Node, kept: bool) -> Result {
        self.run.process.check_stack()?;
        self.line = self.tree.expressions[node as usize].1;
        let op = match *self.tree.get(node) {
            Expression::Assign(target, None, value) if !kept && let Some(op) = self.appending(target, value)? => {
                return self.emit(op);
            }
            Expression::Assign(target, Some(Arithmetic::Add), value)
                if !kept && let Some(op) = self.tally(target)? =>
            {
                self.number(value).map(|()| op)?
            }
            Expression::Increment { target, by, .. } if !kept && let Some(op) = self.tally(target)? => {
                self.emit(Op::Number(by.into())).map(|()| op)?
            }
            Expression::Assign(target, operator, value) => {
                if operator.is_some() { self.number(value) } else { self.value(value) }?;
                let op =
                    |place| operator.map_or(Op::Set { place, kept }, |operator| Op::Update { place, operator, kept });
                return self.with_place(target, op);
            }
            Expression::Increment { target, by, postfix } => {
                return self.with_place(target, |place| Op::Increment { place, by, postfix, kept });
            }
            _ if !kept => self.value(node).map(|()| Op::Pop)?,
            Expression::Number(number) => Op::Number(number),
            Expression::String(ref text) => return self.constant(Value::String(text.clone())),
            Expression::Regex(source) => Op::MatchRecord(self.regex(source)?),
            Expression::TypedRegex(source) => Op::Constant(self.regex(source)?),
            Expression::Field(_) if let Some(field) = self.constant_field(node) => Op::Field(field),
            Expression::Variable(_) | Expression::Field(_) | Expression::Element(..) => {
                return self.with_place(node, Op::Get);
            }
            Expression::Group(ref members) if members.len() == 1 => return self.value(members[0]),
            Expression::Group(_) => return Err(self.error("a list in parentheses must be followed by `in'")),
            Expression::Choice(condition, yes, no) => {
                return self.choice(condition, |this, holds| this.value(if holds { yes } else { no }));
            }
            Expression::Logical(..) => return self.choice(node, |this, holds| this.emit(Op::Number(holds.into()))),
            Expression::In(ref subscripts, array) => {
                self.subscript(subscripts).and_then(|()| self.array(array)).map(|()| Op::Contains)?
            }
            Expression::Match { subject, pattern, negated } => {
                self.value(subject).and_then(|()| self.pattern(pattern)).map(|()| Op::Match { negated })?
            }
            Expression::Compare(left, comparison, right) => {
                self.values(&[left, right]).map(|_| Op::Compare(comparison))?
            }
            Expression::Arithmetic(left, operator, right) => {
                self.number(left).and_then(|()| self.number(right)).map(|()| Op::Arithmetic(operator))?
            }
            Expression::Concatenate(ref pieces) => Op::Concatenate(self.values(pieces)?),
            Expression::Negate(operand) => self.value(operand).map(|()| Op::Negate)?,
            Expression::Plus(operand) => self.value(operand).map(|()| Op::Plus)?,
            Expression::Not(operand) => self.value(operand).map(|()| Op::Not)?,
            Expression::Call(name, ref arguments) => {
                let Some(function) = self.program.function(name) else {
                    self.report("fatal", format!("function `{}' not defined", name.escape_ascii()));
                    return Err(Error::Exit(2));
                };
                arguments.iter().try_for_each(|&argument| self.argument(argument))?;
                Op::Call { function, count: arguments.len() as u32 }
            }
            Expression::IndirectCall(name, ref arguments) => {
                arguments.iter().try_for_each(|&argument| self.argument(argument))?;
                self.value(name).map(|()| Op::CallByName(arguments.len() as u32))?
            }
            Expression::Builtin(builtin, ref arguments) => return self.builtin(builtin, arguments),
            Expression::Getline { supply, source, target } => {
                self.values(source.as_slice())?;
                match target {
                    Some(target) => return self.with_place(target, |place| Op::Getline(supply, Some(place))),
                    None => Op::Getline(supply, None),
                }
            }
        };
        self.emit(op)
    }

    /// `name = name …` grows in place, provided that the pieces cannot change the variable.
    fn appending(&mut self, target: Node, value: Node) -> Result<Option<Op>> {
        let tree = self.tree;
        let (Expression::Variable(name), Expression::Concatenate(pieces)) = (tree.get(target), tree.get(value)) else {
            return Ok(None);
        };
        // The nodes of an expression lie just before it.
        let is_pure =
            tree.expressions[pieces[0] as usize..value as usize].iter().all(|(expression, _)| match expression {
                Expression::Assign(..) | Expression::Increment { .. } | Expression::Getline { .. } => false,
                Expression::Call(..) | Expression::IndirectCall(..) => false,
                Expression::Builtin(builtin, _) => {
                    !matches!(builtin, Builtin::Substitute | Builtin::SubstituteAll | Builtin::Match)
                }
                _ => true,
            });
        match (self.named(name)?, tree.get(pieces[0])) {
            (Place::Variable(variable), Expression::Variable(first)) if first == name && is_pure => {
                Ok(Some(Op::Append(variable, self.values(&pieces[1..])?)))
            }
            _ => Ok(None),
        }
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Node]) -> Result {
        use Builtin::*;
        let is_substitution = matches!(builtin, Substitute | SubstituteAll);
        for (index, &argument) in arguments.iter().enumerate() {
            match (builtin, index) {
                (Substitute | SubstituteAll | Replace, 0) | (Match, 1) | (Split | PatternSplit, 2) => {
                    self.pattern(argument)?
                }
                (Split | PatternSplit, 1 | 3) | (Match, 2) | (SortValues | SortKeys, 0 | 1) => self.array(argument)?,
                (Length | IsArray | TypeOf, _) => self.argument(argument)?,
                (_, 2) if is_substitution => {}
                _ => self.value(argument)?,
            }
        }
        let substitute = |place| Op::Substitute { all: builtin == SubstituteAll, place };
        match arguments.get(2) {
            _ if !is_substitution => self.emit(Op::Builtin(builtin, arguments.len() as u32)),
            None => self.emit(Op::Number(0.0)).and_then(|()| self.emit(substitute(Place::Field))),
            Some(&target) if self.tree.is_assignable(target) => self.with_place(target, substitute),
            Some(&value) => {
                let place = self.hidden_variable();
                self.value(value)?;
                self.emit(Op::Set { place, kept: false }).and_then(|()| self.emit(substitute(place)))
            }
        }
    }
}
