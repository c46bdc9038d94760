//! The shell's string: bytes, inline when short, shared when long, and charged to the budget.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use tellin_kernel::{Result, memory};
use triomphe::Arc;

const INLINE: usize = 22;
/// The reference count, the vector's header and the allocator's bookkeeping.
const OVERHEAD: usize = 64;

/// A map whose order is never shown to a script.
pub type Table<V> = std::collections::HashMap<Value, V, foldhash::fast::FixedState>;

#[derive(Clone)]
pub struct Value(Storage);

#[derive(Clone)]
enum Storage {
    Inline { length: u8, bytes: [u8; INLINE] },
    Shared(Arc<Allocation>),
}

struct Allocation(Vec<u8>);

impl Drop for Allocation {
    fn drop(&mut self) {
        memory::release(self.0.capacity() + OVERHEAD);
    }
}

impl Value {
    pub const EMPTY: Value = Value(Storage::Inline { length: 0, bytes: [0; INLINE] });

    /// Copies bytes that are already paid for, so the charge is settled at the next tick.
    #[inline]
    pub fn new(text: &[u8]) -> Value {
        if text.len() > INLINE {
            return Value::from(text.to_vec());
        }
        let mut bytes = [0; INLINE];
        bytes[..text.len()].copy_from_slice(text);
        Value(Storage::Inline { length: text.len() as u8, bytes })
    }

    pub fn number(number: impl itoa::Integer) -> Value {
        Value::new(itoa::Buffer::new().format(number).as_bytes())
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
        *self = Value(Storage::Shared(Arc::new(Allocation([self, suffix].concat()))));
        Ok(())
    }

    /// The part of this value at `range`, without a copy if that is all of it.
    pub fn slice(&self, range: std::ops::Range<usize>) -> Value {
        if range.len() == self.len() { self.clone() } else { Value::new(&self[range]) }
    }
}

/// The number that `text` spells in plain decimal, if arithmetic would read it the same way.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        _ => (false, text),
    };
    if digits.is_empty() || digits.len() > 18 || (digits[0] == b'0' && digits.len() > 1) {
        return None;
    }
    let mut number = 0;
    for &byte in digits {
        if !byte.is_ascii_digit() {
            return None;
        }
        number = number * 10 + i64::from(byte - b'0');
    }
    Some(if negative { -number } else { number })
}

/// A decimal number as builtins accept one: with a sign, and blanks around it.
pub fn decimal(text: &[u8]) -> Option<i64> {
    plain_integer(text)
        .or_else(|| str::from_utf8(text).ok()?.trim_ascii_start().trim_end_matches([' ', '\t']).parse().ok())
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Value {
        if bytes.len() <= INLINE {
            return Value::new(&bytes);
        }
        memory::note(bytes.capacity() + OVERHEAD);
        Value(Storage::Shared(Arc::new(Allocation(bytes))))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::new(text.as_bytes())
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::EMPTY
    }
}

impl Deref for Value {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length).min(INLINE)],
            Storage::Shared(shared) => &shared.0,
        }
    }
}

impl AsRef<[u8]> for Value {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Value {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        **self == **other
    }
}

impl PartialEq<str> for Value {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl Eq for Value {}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Value) -> Ordering {
        (**self).cmp(other)
    }
}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        bstr::BStr::new(self).fmt(formatter)
    }
}
