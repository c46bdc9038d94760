//! The types of expressions.

use std::collections::BTreeSet;

use super::{Verifier, conversion};
use crate::diagnostic::{Result, Span, fault, likeliest};
use crate::syntax::tree::{Binary, Block, Expression, ExpressionKind, Lazy, Name, Unary};
use crate::types::Type;
use crate::value::Value;

pub fn type_of(literal: &Value) -> Type {
    match literal {
        Value::Number(_) => Type::Number,
        Value::Text(_) => Type::Text,
        Value::Bool(_) => Type::Bool,
        _ => Type::Nil,
    }
}

fn list_of(items: &[Type]) -> Type {
    Type::list(items.iter().fold(Type::Never, |all, item| all.join(item)))
}

impl Verifier<'_> {
    pub fn expression(&mut self, expression: &mut Expression) -> Result<Type> {
        self.value(expression, false)
    }

    pub fn expressions(&mut self, expressions: &mut [Expression]) -> Result<Vec<Type>> {
        expressions.iter_mut().map(|expression| self.expression(expression)).collect()
    }

    pub fn branches(&mut self, branches: &mut [Block], span: Span) -> Result<Vec<Type>> {
        branches.iter_mut().map(|branch| self.branch(branch, None, span)).collect()
    }

    /// With `is_tail`, the function returns the value, and each arm that may give it is judged by itself.
    pub fn value(&mut self, expression: &mut Expression, is_tail: bool) -> Result<Type> {
        self.process.tick(4)?;
        self.process.check_stack()?;
        let span = expression.span;
        let kind = match &mut expression.kind {
            ExpressionKind::Match(subject, arms) => return self.matching(subject, arms, is_tail),
            ExpressionKind::Ternary(condition, [yes, no]) => {
                self.expression(condition)?;
                let tail = is_tail.then_some(span);
                return Ok(self.block(yes, None, tail)?.join(&self.block(no, None, tail)?));
            }
            ExpressionKind::Literal(value) => type_of(value),
            ExpressionKind::Name(_) | ExpressionKind::Local(_) => self.name(expression, false)?,
            ExpressionKind::List(items) => list_of(&self.expressions(items)?),
            ExpressionKind::Record(name, fields) => self.record(name, fields, span)?,
            ExpressionKind::With(of, fields) => {
                let whole = self.expression(of)?;
                self.fields(&whole, fields, ["T020", "T021", "T022"]).and(Ok(whole))?
            }
            ExpressionKind::Field { of, name, is_safe } => {
                let whole = self.expression(of)?;
                self.field(&whole, name, *is_safe, ["T018", "T019"])
            }
            ExpressionKind::Index { of, is_safe, .. } => {
                let whole = self.expression(of)?;
                self.item(if *is_safe { whole.present() } else { &whole }, span, "T023")
            }
            ExpressionKind::Unary(operator, operand) => {
                let kind = self.expression(operand)?;
                match operator {
                    Unary::Not => Type::Bool,
                    Unary::Ok => Type::result(kind, Type::Never),
                    Unary::Err => Type::result(Type::Never, kind),
                    Unary::Settle => Type::result(Type::Text, Type::Text),
                    Unary::Negate => {
                        self.require(&Type::Number, operand, &kind, "T012", &|| "what '-' negates".to_owned());
                        Type::Number
                    }
                }
            }
            ExpressionKind::Binary(operator, sides) => {
                let (left, right) = (self.expression(&mut sides[0])?, self.expression(&mut sides[1])?);
                self.binary(*operator, left.plain(), &right, span)
            }
            ExpressionKind::Lazy(operator, sides) => {
                let (left, right) = (self.expression(&mut sides[0])?, self.expression(&mut sides[1])?);
                if *operator == Lazy::Otherwise && matches!(left, Type::Result(_)) {
                    let warning = fault("W003", "a result is never nil, so this default is never used").at(span);
                    self.report(warning.suggest("match it: `?r{~v:v;^_:default}`"));
                }
                if *operator == Lazy::Otherwise { left.present().join(&right) } else { Type::Bool }
            }
            ExpressionKind::Call(call) => self.call(call, span)?,
            ExpressionKind::Parallel(branches) => list_of(&self.branches(branches, span)?),
            ExpressionKind::ParallelMap(variable, list, body) => {
                let item = self.item_to_visit(list)?;
                Type::list(self.branch(body, Some((variable, item)), span)?)
            }
        };
        if is_tail {
            self.give(expression, &kind);
        }
        Ok(kind)
    }

    fn binary(&mut self, operator: Binary, left: &Type, item: &Type, span: Span) -> Type {
        use Type::{List, Number, Text};
        let right = item.plain();
        let known = if left.is_open() { right } else { left };
        let both = |wanted: &Type| [left, right].iter().all(|side| side.is_open() || *side == wanted);
        let (code, wanted) = match (operator, left) {
            (Binary::Equal | Binary::Unequal, _) => return Type::Bool,
            (Binary::Append, List(old)) if old.accepts(item) || **old == Type::Nil => {
                return Type::list(old.join(item));
            }
            (Binary::Append, _) if left.is_open() => return Type::list(Type::Any),
            (Binary::Append, _) => ("T011", "a list and an item like its others"),
            (Binary::Add, _) if both(&Number) || both(&Text) => return known.clone(),
            (Binary::Add, _) if [left, right].iter().all(|side| side.is_open() || matches!(side, List(_))) => {
                return left.join(right);
            }
            (Binary::Add, _) => ("T009", "two numbers, two texts or two lists"),
            _ if operator.is_comparison() && (both(&Number) || both(&Text)) => return Type::Bool,
            _ if operator.is_comparison() => ("T010", "two numbers or two texts"),
            _ if both(&Number) => return Number,
            _ => ("T009", "two numbers"),
        };
        let error = fault(code, format!("'{}' takes {wanted}, but has {left} and {right}", operator.symbol())).at(span);
        let goal = if operator == Binary::Add && [left, right].contains(&&Text) { &Text } else { &Number };
        let advice = [left, right].into_iter().find_map(|side| conversion(goal, side));
        self.report(error.maybe_suggest(advice.filter(|_| operator != Binary::Append)))
    }

    pub fn item_to_visit(&mut self, list: &mut Expression) -> Result<Type> {
        let kind = self.expression(list)?;
        Ok(self.item(&kind, list.span, "T014"))
    }

    pub fn item(&mut self, list: &Type, span: Span, code: &'static str) -> Type {
        match list {
            Type::List(item) if **item != Type::Never => (**item).clone(),
            Type::List(_) | Type::Any | Type::Never => Type::Any,
            _ => {
                let error = fault(code, format!("this needs a list, but has {list}")).at(span);
                self.report(error.maybe_suggest(conversion(&Type::list(Type::Any), list)))
            }
        }
    }

    /// The codes are for what is no record, and for a field that the record lacks.
    pub fn field(&mut self, whole: &Type, name: &Name, is_safe: bool, codes: [&'static str; 2]) -> Type {
        let (number, record) = match if is_safe { whole.present() } else { whole } {
            Type::Record(number, record) => (*number, record),
            open if open.is_open() => return Type::Any,
            _ => {
                let advice = match whole {
                    Type::Optional(_) => Some(format!("it may be nil: write `.?{}`", name.text)),
                    Type::Map(_) => Some(format!("a map's value is `mget m \"{}\"`", name.text)),
                    Type::List(_) => {
                        Some("an index is a literal number; for another, write `hd (slc xs i +i 1)`".into())
                    }
                    _ => conversion(&Type::Any, whole),
                };
                let error = fault(codes[0], format!("'{}' needs a record, but this is {whole}", name.text));
                return self.report(error.at(name.span).maybe_suggest(advice));
            }
        };
        let fields = self.verdict.fields[number].clone();
        if let Some(kind) = fields.get(&name.text) {
            return kind.clone();
        }
        let names = || fields.keys().map(|name| &**name);
        let error = fault(codes[1], format!("'{record}' has no field '{}'", name.text)).at(name.span);
        let all = || format!("its fields are: {}", Vec::from_iter(names().take(50)).join(", "));
        self.report(error.maybe_suggest(self.has_room().then(|| likeliest(&name.text, names()).unwrap_or_else(all))))
    }

    /// The last code is for a value of the wrong type.
    fn fields(&mut self, whole: &Type, fields: &mut [(Name, Expression)], codes: [&'static str; 3]) -> Result<()> {
        let mut seen = BTreeSet::new();
        for (name, value) in fields {
            let (given, wanted) = (self.expression(value)?, self.field(whole, name, false, [codes[0], codes[1]]));
            self.require(&wanted, value, &given, codes[2], &|| format!("the field '{}'", name.text));
            if !seen.insert(name.text.clone()) {
                self.report(fault(codes[1], format!("the field '{}' is given twice", name.text)).at(name.span));
            }
        }
        Ok(())
    }

    fn record(&mut self, name: &mut Name, fields: &mut [(Name, Expression)], span: Span) -> Result<Type> {
        let named = Type::Named(name.text.clone());
        let kind = self.find_type(&name.text, span).map(|_| self.resolve(&named, name.span)).transpose()?;
        let Some(whole @ Type::Record(number, record)) = &kind else {
            let advice = "declare a record as `type name{x:n}`, and a function as `name x:n>n;body`";
            return Ok(self.report(self.undefined_type(&name.text, name.span).suggest(advice)));
        };
        self.fields(whole, fields, ["T018", "T016", "T017"])?;
        let (declared, given) =
            (self.verdict.fields[*number].clone(), BTreeSet::from_iter(fields.iter().map(|field| &field.0.text)));
        if let Some((missing, kind)) = declared.iter().find(|(field, _)| !given.contains(field)) {
            let error = fault("T015", format!("this '{record}' lacks the field '{missing}'")).at(span);
            self.report(error.suggest(format!("add `{missing}:` and a value of type {kind}")));
        }
        name.text = record.clone();
        Ok(whole.clone())
    }
}
