//! Where characters are in long texts, so that a loop of `length(s)` and `substr(s, i, 1)` takes linear time.

use tellin_kernel::memory::{self, Text};
use tellin_text::characters;

/// So few bytes are quicker to scan than to remember.
pub const SHORT: usize = 1024;
/// Enough for a loop that compares texts.
const MOST_TEXTS: usize = 4;

/// The UTF-8 texts that were last asked about, the latest first.
#[derive(Default)]
pub struct Positions(Vec<Known>);

struct Known {
    /// Holding it keeps its address from being used for other bytes.
    text: Text,
    count: Option<usize>,
    /// So many characters at the start are known to be one byte each.
    narrow: usize,
    /// The last character that was looked for, and its offset.
    last: (usize, usize),
}

impl Positions {
    /// `None` for a text so large that to keep it after its last use might exhaust the memory.
    fn find(&mut self, text: &Text) -> Option<&mut Known> {
        if let Some(index) = self.0.iter().position(|known| known.text.as_ptr() == text.as_ptr()) {
            self.0[..=index].rotate_right(1);
        } else if text.len() <= memory::available() / (4 * MOST_TEXTS) {
            self.0.truncate(MOST_TEXTS - 1);
            self.0.insert(0, Known { text: text.share(), count: None, narrow: 0, last: (0, 0) });
        } else {
            return None;
        }
        self.0.first_mut()
    }

    /// Lets go of a text, so that it can grow in place.
    #[inline]
    pub fn forget(&mut self, text: &Text) {
        self.0.retain(|known| known.text.as_ptr() != text.as_ptr());
    }

    /// As [`characters::count`], and then how many bytes were read for it.
    pub fn count(&mut self, text: &Text) -> (usize, usize) {
        let Some(known) = self.find(text) else { return (characters::count(text, true), text.len()) };
        let read = if known.count.is_some() { 0 } else { text.len() };
        let count = *known.count.get_or_insert_with(|| characters::count(text, true));
        known.narrow = if count == text.len() { count } else { known.narrow };
        (count, read)
    }

    /// As [`characters::offset`], and then how many bytes were read for it.
    pub fn offset(&mut self, text: &Text, index: usize) -> (usize, usize) {
        let Some(known) = self.find(text) else {
            return (characters::offset(text, index, true), index.min(text.len()));
        };
        if index <= known.narrow {
            return (index, 0);
        }
        let (from, start) =
            if index - known.narrow < index.abs_diff(known.last.0) { (known.narrow, known.narrow) } else { known.last };
        let offset = match index.checked_sub(from) {
            Some(ahead) => start + characters::offset(&text[start..], ahead, true),
            None => (index..from).fold(start, |end, _| end - characters::decode_last(&text[..end], true).1),
        };
        // At the end, the text may have fewer characters than `index`.
        if offset < text.len() {
            known.last = (index, offset);
            known.narrow = if offset == index { index } else { known.narrow };
        }
        (offset, offset.abs_diff(start))
    }
}
