//! What the ops of word expansion do.

mod arithmetic;
mod glob;
mod operand;
mod operators;
mod prompt;
mod separators;
mod transform;
mod words;
pub mod zsh;

pub use self::arithmetic::apply;
pub use self::operand::{Data, Operand, Origin};
pub use self::separators::{Separator, Separators};
pub use self::transform::{declaration, quoted_array};
pub use self::words::Words;
