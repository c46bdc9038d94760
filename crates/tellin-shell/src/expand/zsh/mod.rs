//! What zsh's ops of expansion do. They share bash's operands and its builder of words.

mod braces;
mod deliver;
mod fields;
mod flags;
mod glob;
mod matching;
mod math;
mod math_functions;
mod modifiers;
mod operand;
mod prompt;
mod qualifiers;
mod subscript;

pub use self::fields::Products;
pub use self::flags::Split;
pub use self::matching::Glob;
pub use self::math::Number;
pub use self::subscript::Assigned;
