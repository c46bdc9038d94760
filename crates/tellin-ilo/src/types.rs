//! Types, as they are written and as the verifier infers them.

use std::fmt;
use std::rc::Rc;

/// An inferred type with more parts than this is forgotten, so that no program can make one grow without a bound.
const LARGEST: usize = 64;

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    /// Known only when the program runs.
    Any,
    /// Of no value: the items of `[]`, the error of `~1`, or the value of `ret`.
    Never,
    Nil,
    Number,
    Text,
    Bool,
    /// What `env` gives: text or nil, which becomes a result wherever one is wanted.
    Setting,
    List(Rc<Type>),
    Optional(Rc<Type>),
    /// Keys are always text.
    Map(Rc<Type>),
    Result(Rc<[Type; 2]>),
    /// The parameters, and last the result.
    Function(Rc<[Type]>),
    Sum(Rc<[Rc<str>]>),
    /// By the number of its declaration.
    Record(usize, Rc<str>),
    /// A name that the verifier has yet to look up; in a builtin's signature, a type variable.
    Named(Rc<str>),
}

impl Type {
    pub fn list(item: Type) -> Type {
        Type::List(Rc::new(item.bounded()))
    }

    pub fn result(ok: Type, error: Type) -> Type {
        Type::Result(Rc::new([ok.bounded(), error.bounded()]))
    }

    pub fn bounded(self) -> Type {
        if self.size() > LARGEST { Type::Any } else { self }
    }

    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Type::size).sum::<usize>()
    }

    pub fn parts(&self) -> &[Type] {
        match self {
            Type::List(part) | Type::Optional(part) | Type::Map(part) => std::slice::from_ref(part),
            Type::Result(parts) => &parts[..],
            Type::Function(parts) => parts,
            _ => &[],
        }
    }

    /// The same kind of type, with as many other parts.
    pub fn with_parts(&self, parts: impl IntoIterator<Item = Type>) -> Type {
        let mut parts = parts.into_iter();
        let mut next = || parts.next().unwrap_or(Type::Any);
        match self {
            Type::List(_) => Type::List(Rc::new(next())),
            Type::Optional(_) => Type::Optional(Rc::new(next())),
            Type::Map(_) => Type::Map(Rc::new(next())),
            Type::Result(_) => Type::Result(Rc::new([next(), next()])),
            Type::Function(_) => Type::Function(parts.collect()),
            other => other.clone(),
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Type::Any | Type::Never)
    }

    /// Whether both are built alike from parts, whatever those are.
    pub fn has_shape_of(&self, other: &Type) -> bool {
        let count = self.parts().len();
        count > 0 && count == other.parts().len() && std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The type as an operator sees it.
    pub fn plain(&self) -> &Type {
        if matches!(self, Type::Sum(_) | Type::Setting) { &Type::Text } else { self }
    }

    /// What is left when it is not nil.
    pub fn present(&self) -> &Type {
        match self {
            Type::Optional(inner) => inner,
            Type::Setting => &Type::Text,
            Type::Nil => &Type::Never,
            other => other,
        }
    }

    /// Whether a value of type `given` may stand where this is wanted. As in ilo 0.8.2, an optional may stand for
    /// what it holds.
    pub fn accepts(&self, given: &Type) -> bool {
        match (self, given) {
            _ if self.is_open() || given.is_open() => true,
            (Type::Optional(_) | Type::Setting, Type::Nil) => true,
            (Type::Optional(_) | Type::Setting, _) | (_, Type::Optional(_) | Type::Setting) => {
                self.present().accepts(given.present())
            }
            (Type::Sum(wanted), Type::Sum(given)) => given.iter().all(|variant| wanted.contains(variant)),
            _ if self.has_shape_of(given) => self.parts().iter().zip(given.parts()).all(|(a, b)| a.accepts(b)),
            _ => self.plain() == given.plain(),
        }
    }

    /// The type of a value that has one or the other.
    pub fn join(&self, other: &Type) -> Type {
        match (self, other) {
            (Type::Never, known) | (known, Type::Never) => known.clone(),
            _ if self == other => self.clone(),
            _ if self.has_shape_of(other) => {
                self.with_parts(self.parts().iter().zip(other.parts()).map(|(a, b)| a.join(b))).bounded()
            }
            _ if self.plain() == other.plain() => Type::Text,
            _ => Type::Any,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Type::Any | Type::Never => "?",
            Type::Nil => "_",
            Type::Number => "n",
            Type::Text => "t",
            Type::Bool => "b",
            Type::Setting => "O t",
            Type::List(_) => "L",
            Type::Optional(_) => "O",
            Type::Map(_) => "M t",
            Type::Result(_) => "R",
            Type::Function(_) => "F",
            Type::Sum(variants) => return write!(formatter, "S {}", variants.join(" ")),
            Type::Record(_, name) | Type::Named(name) => name,
        })?;
        self.parts().iter().try_for_each(|part| match part {
            Type::Function(_) | Type::Sum(_) => write!(formatter, " ({part})"),
            _ => write!(formatter, " {part}"),
        })
    }
}
