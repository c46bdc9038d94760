//! Patches as `git apply` reads and applies them, and the mail that carries them.

mod applying;
pub mod mail;
mod reading;

pub use applying::{Application, Place};
pub use reading::{Patch, read};
