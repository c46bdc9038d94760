//! Variables: what they hold, where they live, and the rules for reading and assigning them.

mod assign;
mod computed;
mod environment;
mod indexed;
mod keyed;
mod lookup;
mod names;
mod store;

use triomphe::Arc;

pub use self::assign::{ArrayLiteral, LiteralKey};
pub use self::computed::Random;
pub use self::indexed::Indexed;
pub use self::keyed::Keyed;
pub use self::lookup::{Target, split_subscript};
pub use self::names::{Names, Slot};
pub use self::store::{ScopeKind, Variables};
use crate::value::Value;

#[derive(Clone)]
pub struct Variable {
    pub content: Content,
    pub attributes: Attributes,
    /// The scope that this binding belongs to. The global one is 0.
    pub scope: u32,
}

#[derive(Clone)]
pub enum Content {
    Absent,
    /// It exists, with attributes or as a local, but has no value.
    Declared,
    /// The result of arithmetic. It reads as its decimal text.
    Integer(i64),
    Text(Value),
    Indexed(Arc<Indexed>),
    Keyed(Arc<Keyed>),
    /// The shell works it out on each use, like `RANDOM`.
    Computed,
}

/// An evaluated subscript.
#[derive(Debug, Clone)]
pub enum Key {
    Index(i64),
    Name(Value),
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
    pub struct Attributes: u16 {
        const INTEGER = 1;
        const NAMEREF = 1 << 1;
        const READONLY = 1 << 2;
        const TRACED = 1 << 3;
        const EXPORTED = 1 << 4;
        const CAPITALIZED = 1 << 5;
        const LOWER = 1 << 6;
        const UPPER = 1 << 7;
        /// An array that was declared and never assigned.
        const UNASSIGNED = 1 << 8;
        /// The binding of `name=value eval …`, which `local` has taken over.
        const LOCAL = 1 << 9;
    }
}

impl Attributes {
    /// In the order that `declare -p` prints them.
    pub const LETTERS: [(u8, Attributes); 8] = [
        (b'i', Attributes::INTEGER),
        (b'n', Attributes::NAMEREF),
        (b'r', Attributes::READONLY),
        (b't', Attributes::TRACED),
        (b'x', Attributes::EXPORTED),
        (b'c', Attributes::CAPITALIZED),
        (b'l', Attributes::LOWER),
        (b'u', Attributes::UPPER),
    ];
    pub const CASES: Attributes = Attributes::CAPITALIZED.union(Attributes::LOWER).union(Attributes::UPPER);
}

impl Variable {
    pub const ABSENT: Variable = Variable { content: Content::Absent, attributes: Attributes::empty(), scope: 0 };

    /// Whether it has any of these attributes.
    #[inline]
    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    pub fn exists(&self) -> bool {
        !matches!(self.content, Content::Absent)
    }

    pub fn is_set(&self) -> bool {
        !matches!(self.content, Content::Absent | Content::Declared) && !self.is(Attributes::UNASSIGNED)
    }

    /// The option letters that would declare it.
    pub fn letters(&self) -> Vec<u8> {
        let kind = match self.content {
            Content::Indexed(_) => Some(b'a'),
            Content::Keyed(_) => Some(b'A'),
            _ => None,
        };
        let attributes = Attributes::LETTERS.iter().filter(|(_, attribute)| self.is(*attribute));
        kind.into_iter().chain(attributes.map(|(letter, _)| *letter)).collect()
    }
}

impl Content {
    #[inline]
    pub fn is_scalar(&self) -> bool {
        matches!(self, Content::Absent | Content::Declared | Content::Integer(_) | Content::Text(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Content::Indexed(_) | Content::Keyed(_))
    }

    /// What `$name` gives: for an array, element 0.
    #[inline]
    pub fn scalar(&self) -> Option<Value> {
        match self {
            Content::Text(value) => Some(value.clone()),
            Content::Integer(number) => Some(Value::number(*number)),
            Content::Indexed(array) => array.get(0).cloned(),
            Content::Keyed(array) => array.get(b"0").cloned(),
            Content::Absent | Content::Declared | Content::Computed => None,
        }
    }

    pub fn list(values: tellin_kernel::memory::Counted<Value>) -> Content {
        Content::Indexed(Arc::new(Indexed::Dense(values)))
    }
}

impl Key {
    pub fn into_text(self) -> Value {
        match self {
            Key::Index(index) => Value::number(index),
            Key::Name(name) => name,
        }
    }
}
