//! The verifier. It finds what is wrong before anything runs, and writes what each name means into the tree.

mod calls;
pub mod effects;
mod expressions;
mod matching;
mod scope;
mod statements;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tellin_kernel::memory::Charge;
use tellin_kernel::{Limit, Process};

use crate::diagnostic::{Diagnostic, Result, Span, fault, likeliest};
use crate::sources::{Namespace, Program, Table};
use crate::syntax::tree::{Definition, Expression, ExpressionKind, Function, TypeDeclaration, Typed, Unary};
use crate::types::Type;
use crate::value::Value;
use effects::Conduct;
use scope::Scope;

/// How many errors are reported, and how many warnings.
const MOST_FINDINGS: usize = 20;
/// The most parts of a declared type, with its aliases spelled out.
const LARGEST_TYPE: usize = 1000;

pub struct Verdict {
    pub findings: Vec<Diagnostic>,
    /// For each function.
    pub conduct: Vec<Conduct>,
    /// For each declared type. An alias has none.
    pub fields: Vec<Fields>,
    charge: Charge,
}

pub type Fields = Rc<BTreeMap<Rc<str>, Type>>;

struct Signature {
    parameters: Vec<Typed>,
    returns: Type,
    is_tool: bool,
}

struct Verifier<'a> {
    process: &'a Process,
    namespaces: &'a [Namespace],
    types: &'a [TypeDeclaration],
    signatures: Vec<Rc<Signature>>,
    builtins: BTreeMap<&'static str, Rc<[Vec<Type>]>>,
    verdict: Verdict,
    errors: usize,
    /// The name of the function being verified, which is empty for the main program.
    function: Rc<str>,
    scope: Scope,
    returns: Type,
    /// What it has returned so far.
    returned: Type,
    is_in_loop: bool,
}

pub fn verify(program: &mut Program, process: &Process) -> Result<Verdict> {
    let mut verifier = Verifier {
        process,
        namespaces: &program.namespaces,
        types: &program.types,
        signatures: Vec::new(),
        builtins: BTreeMap::new(),
        verdict: Verdict { findings: Vec::new(), conduct: Vec::new(), fields: Vec::new(), charge: Charge::default() },
        errors: 0,
        function: "".into(),
        scope: Scope::default(),
        returns: Type::Any,
        returned: Type::Never,
        is_in_loop: false,
    };
    for TypeDeclaration { name, definition } in &program.types {
        let fields = match definition {
            Definition::Record(fields) => verifier.declared(fields)?,
            Definition::Alias(kind) => verifier.resolve(kind, name.span).and(Ok(Vec::new()))?,
        };
        verifier.verdict.fields.push(Rc::new(fields.into_iter().map(|field| (field.name.text, field.kind)).collect()));
    }
    for function in &mut program.functions {
        function.parameters = verifier.declared(&function.parameters)?;
        function.returns = verifier.resolve(&function.returns, function.name.span)?;
        let (parameters, returns) = (function.parameters.clone(), function.returns.clone());
        verifier.signatures.push(Rc::new(Signature { parameters, returns, is_tool: function.tool.is_some() }));
    }
    for function in &mut program.functions {
        verifier.function(function)?;
    }
    Ok(verifier.verdict)
}

impl<'a> Verifier<'a> {
    fn function(&mut self, function: &mut Function) -> Result<()> {
        self.verdict.conduct.push(Conduct::default());
        if function.tool.is_some() {
            function.slots = function.parameters.len() as u32;
            return Ok(());
        }
        (self.function, self.returns) = (function.name.text.clone(), function.returns.clone());
        self.scope = Scope::default();
        for Typed { name, kind } in &function.parameters {
            self.scope.declare(&name.text, kind.clone());
        }
        self.statements(&mut function.body, Some(function.name.span))?;
        function.slots = self.scope.slots();
        Ok(())
    }

    /// Suggestions take a search, which is not made for a finding that would be left out.
    fn has_room(&self) -> bool {
        self.errors < MOST_FINDINGS
    }

    /// Gives the type for what is at fault, which causes no further errors.
    fn report(&mut self, mut finding: Diagnostic) -> Type {
        let is_warning = finding.is_warning();
        let count = if is_warning { self.verdict.findings.len() - self.errors } else { self.errors };
        if count < MOST_FINDINGS {
            finding.notes.extend((!self.function.is_empty()).then(|| format!("in function '{}'", self.function)));
            self.errors += usize::from(!is_warning);
            self.verdict.findings.push(finding);
        }
        Type::Any
    }

    /// The tables that a place can see: its file's, and then the whole program's.
    fn tables(&self, place: Span, pick: fn(&Namespace) -> &Table) -> [&'a Table; 2] {
        [place.file as usize, 0].map(|file| pick(&self.namespaces[file]))
    }

    fn find_type(&self, name: &str, place: Span) -> Option<usize> {
        self.tables(place, |names| &names.types).iter().find_map(|table| table.get(name)).copied()
    }

    fn undefined_type(&self, name: &str, place: Span) -> Diagnostic {
        let usual = match name {
            "num" | "number" | "int" | "float" => Some("a number is `n`"),
            "str" | "string" | "text" => Some("text is `t`"),
            "bool" => Some("a bool is `b`"),
            _ => None,
        };
        let known = self.tables(place, |names| &names.types).into_iter().flat_map(Table::keys);
        let error = fault("T003", format!("undefined type '{name}'")).at(place).maybe_suggest(usual.map(str::to_owned));
        error.maybe_suggest(self.has_room().then(|| likeliest(name, known.map(|name| &**name))).flatten())
    }

    fn declared(&mut self, declared: &[Typed]) -> Result<Vec<Typed>> {
        let mut seen = BTreeSet::new();
        let mut one = |Typed { name, kind }: &Typed| {
            if !seen.insert(name.text.clone()) {
                self.report(fault("T002", format!("'{}' is declared twice", name.text)).at(name.span));
            }
            Ok(Typed { name: name.clone(), kind: self.resolve(kind, name.span)? })
        };
        declared.iter().map(&mut one).collect()
    }

    fn resolve(&mut self, kind: &Type, place: Span) -> Result<Type> {
        let mut room = LARGEST_TYPE;
        let resolved = self.expand(kind, place, &mut Vec::new(), &mut room)?;
        self.verdict.charge.grow(64 * (LARGEST_TYPE - room))?;
        Ok(resolved)
    }

    /// `aliases` are those that are being spelled out.
    fn expand(&mut self, kind: &Type, place: Span, aliases: &mut Vec<usize>, room: &mut usize) -> Result<Type> {
        self.process.tick(1 + aliases.len() / 16)?;
        self.process.check_stack()?;
        // Two sums are compared variant by variant.
        let cost = if let Type::Sum(variants) = kind { 4 * variants.len() } else { 1 };
        *room = room.checked_sub(cost).ok_or_else(|| self.process.exceed(Limit::Nesting))?;
        let Type::Named(name) = kind else {
            let parts = kind.parts().iter().map(|part| self.expand(part, place, aliases, room));
            return Ok(kind.with_parts(parts.collect::<Result<Vec<_>>>()?));
        };
        let Some(number) = self.find_type(name, place) else {
            return Ok(if name.len() == 1 { Type::Any } else { self.report(self.undefined_type(name, place)) });
        };
        let TypeDeclaration { name, definition } = &self.types[number];
        match definition {
            Definition::Record(_) => Ok(Type::Record(number, name.text.clone())),
            Definition::Alias(_) if aliases.contains(&number) => {
                Ok(self.report(fault("T003", format!("the alias '{}' stands for itself", name.text)).at(place)))
            }
            Definition::Alias(inner) => {
                aliases.push(number);
                self.expand(inner, name.span, aliases, room).inspect(|_| _ = aliases.pop())
            }
        }
    }

    /// Reports, with `code`, a value that cannot stand for `wanted`. `role` says what the value is.
    fn require(
        &mut self,
        wanted: &Type,
        value: &mut Expression,
        given: &Type,
        code: &'static str,
        role: &dyn Fn() -> String,
    ) {
        let given = &if matches!(wanted, Type::Result(_)) { settle(value, given) } else { given.clone() };
        if let (Type::Sum(variants), ExpressionKind::Literal(Value::Text(text))) = (wanted, &value.kind)
            && !variants.iter().any(|variant| *text == **variant)
        {
            self.report(fault(code, format!("{} must be one of: {}", role(), variants.join(", "))).at(value.span));
        } else if !wanted.accepts(given) {
            let error = fault(code, format!("{} must be {wanted}, but is {given}", role())).at(value.span);
            self.report(error.maybe_suggest(conversion(wanted, given)));
        }
    }
}

/// Makes a result of the value, if it is from `env`, and gives its type then.
fn settle(value: &mut Expression, given: &Type) -> Type {
    if *given != Type::Setting {
        return given.clone();
    }
    let kind = std::mem::replace(&mut value.kind, ExpressionKind::Local(0));
    value.kind = ExpressionKind::Unary(Unary::Settle, Box::new(Expression { kind, span: value.span }));
    Type::result(Type::Text, Type::Text)
}

/// How to get one type from the other.
fn conversion(wanted: &Type, given: &Type) -> Option<String> {
    let advice = match (wanted, given) {
        (Type::Text, Type::Number) => "`str` makes text of a number",
        (Type::Number, Type::Text) => "`num` reads a number from text, and gives R n t",
        (Type::Result(parts), _) if parts[0].accepts(given) => "`~value` makes a result of it",
        (Type::Result(_), _) => return None,
        (_, Type::Result(_)) => "unwrap the result with `!` after the function's name, or match it: `?r{~v:…;^e:…}`",
        (_, Type::Optional(_)) => "it may be nil: give it a default with `??`",
        (_, Type::Function(parts)) if parts.len() == 1 => "call a function that has no parameters as `name()`",
        (_, Type::Function(_)) => "an operand cannot be a call: bind the call first, or put it in parentheses",
        _ => return None,
    };
    Some(advice.to_owned())
}
