//! Walking commits, and printing them.

mod ancestry;
mod graph;
pub mod placeholders;
pub mod pretty;
pub mod selection;
pub mod show;
mod walk;

pub use graph::Graph;
pub use walk::{Order, Plan, Step, Walk};
