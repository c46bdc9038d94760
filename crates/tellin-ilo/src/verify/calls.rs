//! Names and calls.

use std::collections::BTreeMap;
use std::rc::Rc;

use tellin_kernel::{DEFAULT_PATH, Errno};

use super::effects::{Effect, Site};
use super::{Signature, Verifier, conversion};
use crate::builtins::{self, Builtin, commands};
use crate::diagnostic::{Diagnostic, Result, Span, fault, likeliest};
use crate::sources::Table;
use crate::syntax::parse_signature;
use crate::syntax::tree::{Call, Expression, ExpressionKind, Name, Target};
use crate::types::Type;
use crate::value::Value;

/// What the type variables of a builtin's signature stand for in one call.
type Bindings = BTreeMap<Rc<str>, Type>;

impl Verifier<'_> {
    fn find_function(&self, name: &str, place: Span) -> Option<usize> {
        self.tables(place, |names| &names.functions).iter().find_map(|table| table.get(name)).copied()
    }

    fn undefined(&self, code: &'static str, what: &str, name: &str, span: Span) -> Diagnostic {
        let error = fault(code, format!("undefined {what} '{name}'")).at(span);
        if !self.has_room() {
            return error;
        }
        let functions = self.tables(span, |names| &names.functions).into_iter().flat_map(Table::keys);
        let functions = functions.map(|name| &**name).chain(builtins::TABLE.iter().map(|builtin| builtin.name));
        let is_known = |first: &str| self.scope.names().any(|own| own == first);
        let difference = name.split_once('-').filter(|(first, _)| is_known(first));
        let error =
            error.maybe_suggest(difference.map(|(left, right)| format!("to subtract, write `-{left} {right}`")));
        if code == "T004" {
            let variables = self.scope.names().filter(|name| !matches!(*name, "" | "_"));
            let near = likeliest(name, variables).or_else(|| likeliest(name, functions).filter(|_| name.len() > 2));
            return error.maybe_suggest(near).suggest(format!("bind it first, outside any block: `{name}=…`"));
        }
        let advice =
            format!("declare it as a function, or as an outside command: `tool {name}\"what it does\" x:t>R t t`");
        error.maybe_suggest(likeliest(name, functions)).suggest(advice)
    }

    /// A name by itself. A builtin that takes arguments may be named only as another function's argument.
    pub fn name(&mut self, expression: &mut Expression, is_argument: bool) -> Result<Type> {
        let ExpressionKind::Name(text) = &expression.kind else { return self.expression(expression) };
        let name = Name { text: text.clone(), span: expression.span };
        if let Some(local) = self.scope.get(&name.text) {
            expression.kind = ExpressionKind::Local(local.slot);
            return Ok(local.kind.clone());
        }
        if let Some(number) = self.find_function(&name.text, name.span) {
            self.refer(number, &name)?;
            expression.kind = ExpressionKind::Literal(Value::Function(number as u32, Rc::new(name.text)));
            let Signature { parameters, returns, .. } = &*self.signatures[number];
            let parts = parameters.iter().map(|parameter| &parameter.kind).chain([returns]);
            let kind = Type::Function(parts.cloned().collect());
            self.process.tick(kind.size())?;
            return Ok(kind.bounded());
        }
        let Some(builtin) = builtins::find(&name.text) else {
            return Ok(self.report(self.undefined("T004", "variable", &name.text, name.span)));
        };
        if is_argument && builtin.arity > 0 {
            self.note_effect(builtin.effect, &name);
            expression.kind = ExpressionKind::Literal(Value::Builtin(builtin));
            let forms = self.forms(builtin)?;
            let fitting = forms.iter().filter(|form| form.len() == builtin.arity + 1);
            let kinds = fitting.map(|form| substitute(&Type::Function(form[..].into()), &Bindings::new(), &Type::Any));
            return Ok(kinds.fold(Type::Never, |all, kind| all.join(&kind)));
        }
        let call = Call { name, arguments: Vec::new(), options: Vec::new(), unwraps: false, target: Target::Unknown };
        expression.kind = ExpressionKind::Call(Box::new(call));
        self.expression(expression)
    }

    fn note_effect(&mut self, effect: Option<Effect>, name: &Name) {
        if let Some((effect, conduct)) = effect.zip(self.verdict.conduct.last_mut()) {
            conduct.sites.push(Site { effect, name: name.clone() });
        }
    }

    /// A function that is only named may be called all the same, by whatever gets it.
    fn refer(&mut self, number: usize, name: &Name) -> Result<()> {
        self.verdict.conduct.last_mut().into_iter().for_each(|conduct| conduct.callees.push(number));
        if !self.signatures[number].is_tool {
            return Ok(());
        }
        self.note_effect(Some(Effect::Tools), name);
        let environment = self.process.env();
        match self
            .process
            .find_program(name.text.as_bytes(), environment.get(b"PATH").unwrap_or(DEFAULT_PATH.as_bytes()))
        {
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(_) => {
                let error = fault("T031", format!("no command stands behind the tool '{}'", name.text)).at(name.span);
                self.report(error.suggest("the embedder must add a command of that name to the sandbox"));
            }
            Ok(_) => {}
        }
        Ok(())
    }

    pub fn call(&mut self, call: &mut Call, span: Span) -> Result<Type> {
        let given = call.arguments.iter_mut().map(|argument| self.name(argument, true)).collect::<Result<Vec<_>>>()?;
        let name = call.name.clone();
        let local = self.scope.get(&name.text).map(|local| (local.slot, local.kind.clone()));
        let own = self.find_function(&name.text, span);
        let builtin = match builtins::find(&name.text) {
            Some(builtin) if own.is_none() || self.overrules(builtin, call)? => Some(builtin),
            _ => None,
        };
        let kind = match (local, builtin, own) {
            (Some((slot, Type::Function(parts))), ..) => {
                call.target = Target::Local(slot);
                let (parameters, returns) = parts.split_at(parts.len() - 1);
                self.arguments(call, &given, Vec::from_iter(parameters.iter().map(|kind| (None, kind))), span);
                returns[0].clone()
            }
            (_, Some(builtin), _) => self.builtin(builtin, call, &given, span)?,
            (_, _, Some(number)) => {
                self.refer(number, &name)?;
                call.target = Target::Function(number);
                let signature = self.signatures[number].clone();
                self.process.tick(signature.parameters.len())?;
                let parameters = signature.parameters.iter().map(|own| (Some(&*own.name.text), &own.kind));
                self.arguments(call, &given, parameters.collect(), span);
                signature.returns.clone()
            }
            (Some((slot, Type::Any | Type::Never)), ..) => {
                call.target = Target::Local(slot);
                Type::Any
            }
            (Some((_, kind)), ..) => {
                let error = fault("T005", format!("'{}' is {kind}, and cannot be called", name.text)).at(span);
                self.report(error.suggest("to subtract, write `x - 1` or `-x 1`; a guard on a variable needs braces"))
            }
            _ => self.report(self.undefined("T005", "function", &name.text, name.span)),
        };
        self.options(call)?;
        Ok(if call.unwraps { self.unwrapped(&kind, &name) } else { kind })
    }

    /// Whether the builtin is called although a function has its name, as in ilo 0.8.2, which has no `sh`.
    fn overrules(&mut self, builtin: &'static Builtin, call: &Call) -> Result<bool> {
        let fits =
            builtin.name != "sh" && self.forms(builtin)?.iter().any(|form| form.len() == call.arguments.len() + 1);
        if fits && *self.function != *builtin.name {
            let warning = fault("W004", format!("this calls the builtin '{}', not your function", builtin.name));
            self.report(warning.at(call.name.span).suggest("rename the function"));
        }
        Ok(fits)
    }

    fn arguments(&mut self, call: &mut Call, given: &[Type], parameters: Vec<(Option<&str>, &Type)>, span: Span) {
        let callee = &call.name.text;
        if parameters.len() != given.len() {
            let spell = |(name, kind): &(Option<&str>, &Type)| {
                name.map_or(format!(" {kind}"), |name| format!(" {name}:{kind}"))
            };
            let usage = String::from_iter(parameters.iter().take(50).map(spell));
            self.report(wrong_count(
                callee,
                &parameters.len().to_string(),
                given.len(),
                span,
                &format!("`{callee}{usage}`"),
            ));
            return;
        }
        for (index, (argument, (_, wanted))) in call.arguments.iter_mut().zip(parameters).enumerate() {
            self.require(wanted, argument, &given[index], "T007", &|| format!("argument {} of '{callee}'", index + 1));
        }
    }

    fn forms(&mut self, builtin: &'static Builtin) -> Result<Rc<[Vec<Type>]>> {
        if !self.builtins.contains_key(builtin.name) {
            let forms = builtin.signatures.iter().map(|signature| parse_signature(signature, self.process));
            self.builtins.insert(builtin.name, forms.collect::<Result<_>>()?);
        }
        Ok(self.builtins[builtin.name].clone())
    }

    fn builtin(&mut self, builtin: &'static Builtin, call: &mut Call, given: &[Type], span: Span) -> Result<Type> {
        call.target =
            Target::Builtin(if builtin.name == "env" && !call.unwraps { &builtins::ENV_OR_NIL } else { builtin });
        self.note_effect(builtin.effect, &call.name);
        let given = if builtin.name == "fmt" { self.template(call, given) } else { given };
        let forms = self.forms(builtin)?;
        let fitting = Vec::from_iter(forms.iter().filter(|form| form.len() == given.len() + 1));
        let usage =
            Vec::from_iter(builtin.signatures.iter().map(|form| format!("`{} {form}`", builtin.name))).join(" or ");
        let outcomes = Vec::from_iter(fitting.iter().map(|form| apply(form, given)));
        if let Some(kind) = outcomes.iter().flatten().cloned().reduce(|all, kind| all.join(&kind)) {
            return Ok(if builtin.name == "env" && !call.unwraps { Type::Setting } else { kind });
        }
        let Some((form, Err(index))) = fitting.iter().zip(outcomes).max_by_key(|(_, outcome)| outcome.clone().err())
        else {
            let mut counts = Vec::from_iter(forms.iter().map(|form| (form.len() - 1).to_string()));
            counts.dedup();
            return Ok(self.report(wrong_count(builtin.name, &counts.join(" or "), given.len(), span, &usage)));
        };
        let message = format!("argument {} of '{}' cannot be {}", index + 1, builtin.name, given[index]);
        let error = fault("T013", message).at(call.arguments[index].span);
        let advice = conversion(&form[index], &given[index]).filter(|_| !matches!(form[index], Type::Function(_)));
        Ok(self.report(error.maybe_suggest(advice).suggest(format!("it is {usage}"))))
    }

    /// `fmt` takes any values after its template. Gives the types that its signature speaks of.
    fn template<'t>(&mut self, call: &Call, given: &'t [Type]) -> &'t [Type] {
        if let [Expression { kind: ExpressionKind::Literal(Value::Text(text)), span }, values @ ..] =
            &call.arguments[..]
            && let holes = bstr::ByteSlice::find_iter(&text[..], "{}").count()
            && holes < values.len()
        {
            let message = format!("this has {holes} of `{{}}` for {} values, and drops the rest", values.len());
            self.report(fault("W005", message).at(*span).suggest("an argument that is a call needs parentheses"));
        }
        &given[..given.len().min(1)]
    }

    fn options(&mut self, call: &mut Call) -> Result<()> {
        let is_shell = matches!(call.target, Target::Builtin(builtin) if builtin.name == "sh");
        let mut seen = Vec::new();
        for (name, mut value) in std::mem::take(&mut call.options) {
            let given = self.expression(&mut value)?;
            let known = commands::OPTIONS.iter().find(|option| is_shell && *option.0 == *name.text);
            if let Some((option, kind)) = known.filter(|option| !seen.contains(&option.0)) {
                seen.push(option);
                let wanted = &parse_signature(kind, self.process)?[0];
                self.require(wanted, &mut value, &given, "T013", &|| format!("the option '{option}'"));
                call.arguments
                    .extend([Expression { kind: ExpressionKind::Literal((*option).into()), span: name.span }, value]);
            } else if !matches!(call.target, Target::Unknown) {
                let problem = if known.is_some() { "already has the option" } else { "has no option" };
                let error = fault("T032", format!("'{}' {problem} '{}'", call.name.text, name.text)).at(name.span);
                let names = commands::OPTIONS.map(|option| option.0);
                self.report(error.suggest(format!("only 'sh' has options, once each: {}", names.join(", "))));
            }
        }
        Ok(())
    }

    fn unwrapped(&mut self, kind: &Type, name: &Name) -> Type {
        if !matches!(self.returns, Type::Result(_) | Type::Any) {
            let message = format!("'!' passes an error up, but this function returns {}", self.returns);
            let advice = format!("make it return `R {} t`, or match the result", self.returns);
            self.report(fault("T026", message).at(name.span).suggest(advice));
        }
        match kind {
            Type::Result(parts) => parts[0].clone(),
            Type::Any | Type::Never => Type::Any,
            _ => {
                let error = fault("T025", format!("'!' needs a result, but '{}' gives {kind}", name.text));
                self.report(error.at(name.span).suggest("leave out the '!'"))
            }
        }
    }
}

fn wrong_count(callee: &str, wanted: &str, given: usize, span: Span, usage: &str) -> Diagnostic {
    let plural = if wanted == "1" { "" } else { "s" };
    let error = fault("T006", format!("'{callee}' takes {wanted} argument{plural}, but has {given}"));
    error.at(span).suggest(format!("it is {usage}; an argument or operand that is a call needs parentheses"))
}

/// The type of a call by this signature, or which argument does not fit it. Functions come last, so that they are
/// checked against what the other arguments have bound.
fn apply(form: &[Type], given: &[Type]) -> Result<Type, usize> {
    let mut bindings = Bindings::new();
    let mut order = Vec::from_iter(0..given.len());
    order.sort_by_key(|index| matches!(form[*index], Type::Function(_)));
    order
        .into_iter()
        .try_for_each(|index| bind(&form[index], &given[index], &mut bindings).then_some(()).ok_or(index))?;
    Ok(substitute(&form[given.len()], &bindings, &Type::Never))
}

fn bind(wanted: &Type, given: &Type, bindings: &mut Bindings) -> bool {
    match (wanted, given) {
        (Type::Named(name), _) => {
            bindings.insert(name.clone(), bindings.get(name).map_or(given.clone(), |old| old.join(given)));
            true
        }
        (_, Type::Any | Type::Never) => wanted.parts().iter().all(|part| bind(part, given, bindings)),
        (_, Type::Optional(inner)) => bind(wanted, inner, bindings),
        (Type::Function(wanted), Type::Function(given)) if wanted.len() == given.len() => {
            let last = wanted.len() - 1;
            let takes = |index: usize| given[index].accepts(&substitute(&wanted[index], bindings, &Type::Any));
            (0..last).all(takes) && bind(&wanted[last], &given[last], bindings)
        }
        _ if wanted.has_shape_of(given) => wanted.parts().iter().zip(given.parts()).all(|(a, b)| bind(a, b, bindings)),
        _ => wanted.accepts(given),
    }
}

fn substitute(kind: &Type, bindings: &Bindings, unbound: &Type) -> Type {
    match kind {
        Type::Named(name) => bindings.get(name).unwrap_or(unbound).clone(),
        _ => kind.with_parts(kind.parts().iter().map(|part| substitute(part, bindings, unbound))).bounded(),
    }
}
