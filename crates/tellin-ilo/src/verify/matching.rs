//! Matches: each pattern must be able to match, and together they must leave nothing out.

use super::expressions::type_of;
use super::{Verifier, settle};
use crate::diagnostic::{Result, fault, likeliest};
use crate::syntax::tree::{Arm, Expression, Pattern};
use crate::types::Type;
use crate::value::Value;

impl Verifier<'_> {
    pub fn matching(&mut self, subject: &mut Expression, arms: &mut [Arm], is_tail: bool) -> Result<Type> {
        let mut whole = self.expression(subject)?;
        if arms.iter().any(|arm| matches!(arm.pattern, Pattern::Ok | Pattern::Err)) {
            whole = settle(subject, &whole);
        }
        let (errors, mut kind) = (self.errors, Type::Never);
        let bound = Vec::from_iter(arms.iter().map(|arm| self.pattern(arm, &whole)));
        self.process.tick(arms.len() * if let Type::Sum(variants) = whole.present() { variants.len() } else { 1 })?;
        if let Some(missing) = missing(&whole, arms).filter(|_| errors == self.errors) {
            let error = fault("T024", format!("this match on {whole} leaves values out")).at(subject.span);
            self.report(error.suggest(format!("add the arm `{missing}:…`")));
        }
        for (arm, bound) in arms.iter_mut().zip(bound) {
            let variable = arm.variable.as_mut().map(|variable| (variable, bound));
            kind = kind.join(&self.block(&mut arm.body, variable, is_tail.then_some(arm.span))?);
        }
        Ok(kind)
    }

    /// The type of what the pattern binds.
    fn pattern(&mut self, arm: &Arm, whole: &Type) -> Type {
        let advice = match (&arm.pattern, whole.present()) {
            (Pattern::Number, _) => return Type::Number,
            (Pattern::Text, _) => return Type::Text,
            (Pattern::Bool, _) => return Type::Bool,
            (Pattern::List, list @ Type::List(_)) => return list.clone(),
            (Pattern::List, _) => return Type::list(Type::Any),
            (Pattern::Ok, Type::Result(parts)) => return parts[0].clone(),
            (Pattern::Err, Type::Result(parts)) => return parts[1].clone(),
            (Pattern::Variant(word), Type::Sum(variants)) if variants.contains(word) => return Type::Text,
            (Pattern::Variant(word), Type::Sum(variants)) => likeliest(word, variants.iter().map(|name| &**name)),
            (Pattern::Variant(word), _) => {
                Some(format!("write \"{word}\" to match that text, or `_` to match anything"))
            }
            (Pattern::Anything | Pattern::Literal(Value::Nil(_)), _) => return Type::Any,
            (_, open) if open.is_open() => return Type::Any,
            (Pattern::Literal(value), present) if present.accepts(&type_of(value)) => return Type::Any,
            (Pattern::Literal(_), Type::Result(_)) => Some("a result's patterns are `~v` and `^e`".to_owned()),
            _ => None,
        };
        self.report(fault("T024", format!("this pattern can never match {whole}")).at(arm.span).maybe_suggest(advice))
    }
}

/// A pattern for some value that no arm takes.
fn missing(whole: &Type, arms: &[Arm]) -> Option<String> {
    let has = |holds: &dyn Fn(&Pattern) -> bool| arms.iter().any(|arm| holds(&arm.pattern));
    let has_kind = |kind: Pattern| has(&|pattern| std::mem::discriminant(pattern) == std::mem::discriminant(&kind));
    let unless = |is_covered: bool, pattern: &str| (!is_covered).then(|| pattern.to_owned());
    let truth = |truth| has(&|pattern| matches!(pattern, Pattern::Literal(Value::Bool(own)) if *own == truth));
    let results = || unless(has_kind(Pattern::Ok), "~v").or_else(|| unless(has_kind(Pattern::Err), "^e"));
    match whole {
        _ if has_kind(Pattern::Anything) => None,
        Type::Result(_) => results(),
        Type::Any | Type::Never if has_kind(Pattern::Ok) || has_kind(Pattern::Err) => results(),
        Type::Any | Type::Never => None,
        Type::Nil | Type::Optional(_) | Type::Setting => {
            unless(has(&|pattern| matches!(pattern, Pattern::Literal(Value::Nil(_)))), "nil")
                .or_else(|| missing(whole.present(), arms))
        }
        Type::Bool if has_kind(Pattern::Bool) => None,
        Type::Bool => unless(truth(true), "true").or_else(|| unless(truth(false), "false")),
        Type::Text | Type::Sum(_) if has_kind(Pattern::Text) => None,
        Type::Sum(variants) => variants.iter().find_map(|variant| {
            let is_it = |pattern: &Pattern| match pattern {
                Pattern::Variant(word) => word == variant,
                Pattern::Literal(Value::Text(text)) => *text == **variant,
                _ => false,
            };
            unless(has(&is_it), variant)
        }),
        Type::Number => unless(has_kind(Pattern::Number), "_"),
        Type::List(_) => unless(has_kind(Pattern::List), "_"),
        _ => Some("_".to_owned()),
    }
}
