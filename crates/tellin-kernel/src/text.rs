//! The string of the interpreters: bytes, inline when short, shared when long, and charged to the budget.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use triomphe::Arc;

use crate::{Result, fuel, memory};

const INLINE: usize = 22;
/// The reference count, the vector's header and the allocator's bookkeeping.
const OVERHEAD: usize = 64;

pub struct Text(Storage);

enum Storage {
    Inline { length: u8, bytes: [u8; INLINE] },
    Shared(Arc<Allocation>),
}

struct Allocation(Vec<u8>);

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        memory::release(self.0.capacity() + OVERHEAD);
    }
}

impl Text {
    pub const EMPTY: Text = Text(Storage::Inline { length: 0, bytes: [0; INLINE] });

    /// Copies bytes that are already paid for, so the charge is settled at the next tick.
    #[inline]
    pub fn new(text: &[u8]) -> Text {
        if text.len() > INLINE {
            return Text::from(text.to_vec());
        }
        let mut bytes = [0; INLINE];
        bytes[..text.len()].copy_from_slice(text);
        Text(Storage::Inline { length: text.len() as u8, bytes })
    }

    #[inline]
    pub fn number(number: impl itoa::Integer) -> Text {
        Text::new(itoa::Buffer::new().format(number).as_bytes())
    }

    /// Appends in place when nothing else holds the bytes, so that `text+=piece` in a loop is linear.
    pub fn append(&mut self, suffix: &[u8]) -> Result<()> {
        let needed = self.len() + suffix.len();
        match &mut self.0 {
            Storage::Inline { length, bytes } if needed <= INLINE => {
                bytes[usize::from(*length)..needed].copy_from_slice(suffix);
                *length = needed as u8;
                return Ok(());
            }
            Storage::Shared(shared) => {
                if let Some(Allocation(bytes)) = Arc::get_mut(shared) {
                    if needed > bytes.capacity() {
                        let capacity = needed.max(bytes.capacity() + bytes.capacity() / 2);
                        memory::charge(capacity - bytes.capacity())?;
                        bytes.reserve_exact(capacity - bytes.len());
                    }
                    bytes.extend_from_slice(suffix);
                    return Ok(());
                }
            }
            Storage::Inline { .. } => {}
        }
        memory::charge(needed + OVERHEAD)?;
        *self = Text(Storage::Shared(Arc::new(Allocation([self, suffix].concat()))));
        Ok(())
    }

    /// Takes other bytes, in the same allocation if nothing else holds it and they fit it well.
    #[inline]
    pub fn replace(&mut self, text: &[u8]) -> Result<()> {
        if let Storage::Shared(shared) = &mut self.0
            && let Some(Allocation(bytes)) = Arc::get_mut(shared)
            && (text.len()..text.len() + 256).contains(&bytes.capacity())
        {
            bytes.clear();
            bytes.extend_from_slice(text);
            return Ok(());
        }
        *self = Text::EMPTY;
        self.append(text)
    }

    /// A clone that costs no fuel, for bookkeeping that must not change how a script runs.
    #[inline]
    pub fn share(&self) -> Text {
        Text(match &self.0 {
            &Storage::Inline { length, bytes } => Storage::Inline { length, bytes },
            Storage::Shared(shared) => Storage::Shared(shared.clone()),
        })
    }

    /// The memory that this holds beside itself.
    pub fn footprint(&self) -> usize {
        match &self.0 {
            Storage::Inline { .. } => 0,
            Storage::Shared(shared) => shared.0.capacity() + OVERHEAD,
        }
    }

    /// The part of this text at `range`, without a copy if that is all of it.
    #[inline]
    pub fn slice(&self, range: std::ops::Range<usize>) -> Text {
        if range.len() == self.len() { self.clone() } else { Text::new(&self[range]) }
    }
}

/// A clone shares the bytes, but pays fuel for one pass over them, which whoever fetches a value may go on to make.
impl Clone for Text {
    #[inline]
    fn clone(&self) -> Text {
        Text(match &self.0 {
            &Storage::Inline { length, bytes } => Storage::Inline { length, bytes },
            Storage::Shared(shared) => {
                fuel::burn(shared.0.len() / 256);
                Storage::Shared(shared.clone())
            }
        })
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        if bytes.len() <= INLINE {
            return Text::new(&bytes);
        }
        memory::note(bytes.capacity() + OVERHEAD);
        Text(Storage::Shared(Arc::new(Allocation(bytes))))
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Text {
        Text::new(text.as_bytes())
    }
}

impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Text::new)
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Text {
        Text::EMPTY
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length).min(INLINE)],
            Storage::Shared(shared) => &shared.0,
        }
    }
}

impl AsRef<[u8]> for Text {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Text {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Text) -> bool {
        **self == **other
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Text) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Text) -> Ordering {
        (**self).cmp(other)
    }
}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.escape_ascii())
    }
}
