//! Variables: what they hold, where they live, and the rules for reading and assigning them.

mod assign;
mod computed;
mod environment;
mod indexed;
mod keyed;
mod lookup;
mod names;
mod store;
mod zsh;

use tellin_kernel::memory::Counted;
use triomphe::Arc;

pub use self::assign::{ArrayLiteral, LiteralKey};
pub use self::computed::Random;
pub use self::indexed::Indexed;
pub use self::keyed::Keyed;
pub use self::lookup::{Target, split_subscript};
pub use self::names::{Names, Slot};
pub use self::store::{ScopeKind, Variables};
pub use self::zsh::{drop_repeated, float_text, integer_text};
use crate::interrupt::Run;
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
    /// zsh: a subscript inside arithmetic that has yet to be read as script.
    Written(Value),
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
    pub struct Attributes: u32 {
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
        // The rest are zsh's.
        const LEFT = 1 << 10;
        const RIGHT = 1 << 11;
        const ZEROED = 1 << 12;
        const SCIENTIFIC = 1 << 13;
        const FIXED = 1 << 14;
        const UNIQUE = 1 << 15;
        const TIED = 1 << 16;
        /// `-h`: a local of this name is no special variable.
        const HIDING = 1 << 17;
        /// `-H`: listings leave out its value.
        const SILENT = 1 << 18;
        /// A function whose file has not been read.
        const AUTOLOADS = 1 << 19;
        /// The bits of a width, a base or a precision.
        const NUMBER = 0xfff << 20;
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
    /// The same for zsh's. Only stored state has the last.
    pub const ZSH_LETTERS: [(u8, Attributes); 10] = [
        (b'E', Attributes::SCIENTIFIC),
        (b'F', Attributes::FIXED),
        (b'h', Attributes::HIDING),
        (b'H', Attributes::SILENT),
        (b'L', Attributes::LEFT),
        (b'R', Attributes::RIGHT),
        (b'Z', Attributes::ZEROED),
        (b'U', Attributes::UNIQUE),
        (b'T', Attributes::TIED),
        (b'X', Attributes::AUTOLOADS),
    ];
    pub const FLOAT: Attributes = Attributes::SCIENTIFIC.union(Attributes::FIXED);
    pub const PADDED: Attributes = Attributes::LEFT.union(Attributes::RIGHT).union(Attributes::ZEROED);
    /// Those by which zsh changes a value when it is read.
    pub const FORMATTED: Attributes =
        Attributes::FLOAT.union(Attributes::PADDED).union(Attributes::CASES).union(Attributes::NUMBER);
    pub const LARGEST_NUMBER: usize = 0xfff;

    pub fn number(self) -> usize {
        (self.bits() >> 20) as usize
    }

    pub fn set_number(&mut self, number: usize) {
        *self = (*self - Attributes::NUMBER)
            | Attributes::from_bits_retain((number.min(Attributes::LARGEST_NUMBER) as u32) << 20);
    }

    /// Whether the first value will set its width.
    pub fn awaits_width(self) -> bool {
        self.intersects(Attributes::PADDED) && self.number() == 0
    }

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

    /// The list of a computed variable, which is made at each use.
    pub fn collect(values: impl IntoIterator<Item = Value>) -> Run<Content> {
        let values = Counted::collect(values)?;
        tellin_kernel::spend_fuel(values.len());
        Ok(Content::list(values))
    }

    pub fn list(values: Counted<Value>) -> Content {
        Content::Indexed(Arc::new(Indexed::Dense(values)))
    }
}

impl Key {
    pub fn into_text(self) -> Value {
        match self {
            Key::Index(index) => Value::number(index),
            Key::Name(name) | Key::Written(name) => name,
        }
    }
}
