//! Commands that compare files, and patch, which applies what diff finds.

mod cmp;
mod diff;
mod patch;

use crate::frame::*;
use std::cell::RefCell;
use tellin_kernel::memory::Charge;

family! {
    cmp::CMP,
    diff::DIFF,
    patch::PATCH,
}

/// Runs `main`. Unlike coreutils, these tools put their name before the pointer to `--help`.
fn with_named_pointer(run: &mut Run, main: fn(&mut Run) -> Result) -> Result {
    let result = main(run);
    let Err(Error::Usage(message)) = result else { return result };
    run.warn(message);
    Err(Error::message(format!("Try '{} --help' for more information.", run.declaration.name)))
}

/// Grants memory to tellin-text, and keeps it charged until dropped.
fn allowance() -> impl Fn(usize) -> bool {
    let charge = RefCell::new(Charge::noted(0));
    move |size| charge.borrow_mut().grow(size).is_ok()
}
