//! zip, unzip and zipinfo. The `zip` crate is not used: it writes only names that are UTF-8, and drops repeated names
//! and fields that the listings show.

mod add;
mod directory;
mod extract;
mod listing;
mod pack;
mod unzip;

pub use pack::ZIP;
pub use unzip::{UNZIP, ZIPINFO};

use crate::frame::*;
use tellin_kernel::memory::Charge;
use tellin_text::pattern::{Options, Pattern};

/// Patterns for the names of members, in which `*` matches slashes too.
#[derive(Default)]
struct Patterns<'a> {
    /// Each with its text, and whether it has matched.
    list: List<(Pattern, &'a [u8], bool)>,
    charge: Charge,
}

impl<'a> Patterns<'a> {
    fn new(run: &Run, texts: &[&'a [u8]], ignore_case: bool) -> Result<Self> {
        let mut this = Patterns::default();
        for text in texts {
            this.charge.grow(text.len() * 32)?;
            this.list.push((
                Pattern::new(text, Options { extglob: false, ignore_case, utf8: run.utf8 })?,
                text,
                false,
            ))?;
        }
        Ok(this)
    }

    fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    fn matches(&mut self, run: &Run, name: &[u8]) -> Result<bool> {
        run.process.tick(self.list.len())?;
        let mut any = false;
        for (pattern, _, has_matched) in self.list.iter_mut() {
            if pattern.matches(name, &run.fuel())? {
                (any, *has_matched) = (true, true);
            }
        }
        Ok(any)
    }

    fn unmatched(&self) -> impl Iterator<Item = &'a [u8]> {
        self.list.iter().filter(|pattern| !pattern.2).map(|pattern| pattern.1)
    }
}

/// A name as it is shown: a control byte is spelled with a caret.
fn printable(name: &[u8]) -> Vec<u8> {
    name.iter()
        .flat_map(|&byte| if byte < 32 { [Some(b'^'), Some(byte + 64)] } else { [Some(byte), None] })
        .flatten()
        .collect()
}

fn say(run: &mut Run, pieces: &[&[u8]]) -> Result {
    Ok(pieces.iter().try_for_each(|piece| run.output.write(piece))?)
}
