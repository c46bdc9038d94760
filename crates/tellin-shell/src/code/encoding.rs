//! Bytecode as bytes, for the cache. The form is derived from the types, so only the build that wrote it can read it.
//!
//! A slot is a number that holds in one shell only, so each is written as a place in a table of names. A function is
//! decoded when it is first called, and its tree is parsed again when it is first printed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tellin_syntax::tree::{Bytes, Command, CommandKind, Function};
use tellin_syntax::{Options, Parser};
use triomphe::Arc;

use super::{Code, Definition};
use crate::value::Value;
use crate::variables::Slot;

/// Encoded code, with the slots that its table of names has in this shell.
pub struct Encoded {
    pub bytes: Bytes,
    pub slots: Vec<Slot>,
}

thread_local! {
    /// The place of each slot that has been met, by its number.
    static PLACES: RefCell<HashMap<u32, (u32, Slot)>> = RefCell::default();
    static DECODING: RefCell<Option<std::sync::Arc<Encoded>>> = const { RefCell::new(None) };
}

/// Encodes as many of the codes as can be, and gives the slots whose names make the table.
pub fn encode<'a>(codes: impl Iterator<Item = &'a Code>) -> (Vec<Vec<u8>>, Vec<Slot>) {
    let encoded = codes.map_while(|code| postcard::to_allocvec(code).ok()).collect();
    let mut places = Vec::from_iter(PLACES.take().into_values());
    places.sort_unstable_by_key(|place| place.0);
    (encoded, places.into_iter().map(|place| place.1).collect())
}

/// `bytes` must lie within `within`.
pub fn decode(within: &std::sync::Arc<Encoded>, bytes: &[u8]) -> Option<Arc<Code>> {
    let outer = DECODING.replace(Some(within.clone()));
    let code = postcard::from_bytes(bytes);
    DECODING.set(outer);
    code.ok().map(Arc::new)
}

#[derive(Serialize, Deserialize)]
enum StoredSlot {
    /// The same in every shell of this build.
    Known(u32),
    Named {
        place: u32,
        is_global: bool,
    },
}

impl Serialize for Slot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = |places: &mut HashMap<u32, (u32, Slot)>| {
            let next = (places.len() as u32, self.visible());
            places.entry(self.visible().number()).or_insert(next).0
        };
        match self.is_known() {
            true => StoredSlot::Known(self.number()),
            false => StoredSlot::Named { place: PLACES.with_borrow_mut(place), is_global: *self != self.visible() },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Slot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Slot, D::Error> {
        let slot = match StoredSlot::deserialize(deserializer)? {
            StoredSlot::Known(number) => Slot::known(number),
            StoredSlot::Named { place, is_global } => DECODING
                .with_borrow(|within| within.as_ref()?.slots.get(place as usize).copied())
                .map(|slot| if is_global { slot.global() } else { slot }),
        };
        slot.ok_or_else(|| serde::de::Error::custom("no such slot"))
    }
}

/// A value that may still have to be made from its encoded form.
pub struct Lazy<T> {
    made: OnceLock<T>,
    source: Option<Box<dyn Fn() -> Option<T> + Send + Sync>>,
}

impl<T> Lazy<T> {
    fn later(make: impl Fn() -> Option<T> + Send + Sync + 'static) -> Lazy<T> {
        Lazy { made: OnceLock::new(), source: Some(Box::new(make)) }
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Lazy<T> {
        Lazy { made: value.into(), source: None }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        let make = || self.source.as_ref().and_then(|make| make());
        self.made.get_or_init(|| make().expect("this build wrote the entry, and its checksum holds"))
    }
}

#[derive(Serialize, Deserialize)]
struct StoredDefinition<'a> {
    name: Value,
    line: u32,
    is_zsh: bool,
    #[serde(with = "serde_bytes")]
    code: &'a [u8],
    #[serde(with = "serde_bytes")]
    text: &'a [u8],
}

fn print(tree: &Function, is_zsh: bool) -> Vec<u8> {
    if is_zsh {
        text!("f () ", tellin_syntax::zsh::print::function(tree))
    } else {
        tellin_syntax::print::function(b"f", tree)
    }
}

fn parse(text: Bytes, is_zsh: bool) -> Option<std::sync::Arc<Function>> {
    let options = Options { extglob: !is_zsh, zsh: is_zsh.then(Default::default), ..Options::default() };
    let list = Parser::new(text, 1).next_command(options, &mut ()).ok()??;
    match &list.items.first()?.first.stages[..] {
        [Command { kind: CommandKind::Function(function) | CommandKind::Functions { function, .. }, .. }] => {
            Some(function.clone())
        }
        _ => None,
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (text, is_zsh) = (Bytes::from(print(&self.tree, self.is_zsh)), self.is_zsh);
        let reads_back = parse(text.clone(), is_zsh).is_some_and(|tree| print(&tree, is_zsh) == text);
        let code = postcard::to_allocvec(&**self.code).ok().filter(|_| reads_back);
        let code = &code.ok_or_else(|| serde::ser::Error::custom("a function does not read back"))?;
        StoredDefinition { name: self.name.clone(), line: self.line, is_zsh, code, text: &text }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Definition, D::Error> {
        let StoredDefinition { name, line, is_zsh, code, text } = StoredDefinition::deserialize(deserializer)?;
        let within = DECODING.with_borrow(Option::clone).ok_or_else(|| serde::de::Error::custom("no entry"))?;
        let (code, text) = (within.bytes.slice_ref(code), within.bytes.slice_ref(text));
        Ok(Definition {
            name,
            line,
            tree: Lazy::later(move || parse(text.clone(), is_zsh)),
            code: Lazy::later(move || decode(&within, &code)),
            is_zsh,
            footprint: 0,
            _charge: Default::default(),
        })
    }
}

/// `#[serde(with = …)]` for a shared pointer, which is written as what it points to.
pub(super) mod pointer {
    use super::*;

    pub fn serialize<S: Serializer>(pointer: &impl Deref<Target: Serialize>, serializer: S) -> Result<S::Ok, S::Error> {
        (**pointer).serialize(serializer)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<T>, D::Error> {
        T::deserialize(deserializer).map(Arc::new)
    }
}

/// The same for a list of them.
pub(super) mod pointers {
    use tellin_kernel::memory::Counted;

    use super::*;

    pub fn serialize<P: Deref<Target: Serialize>, S: Serializer>(
        list: &Counted<P>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(list.iter().map(Deref::deref))
    }

    pub fn deserialize<'de, P, D: Deserializer<'de>>(deserializer: D) -> Result<Counted<P>, D::Error>
    where
        P: Deref + From<Box<P::Target>>,
        Box<P::Target>: Deserialize<'de>,
    {
        let boxes = Vec::<Box<P::Target>>::deserialize(deserializer)?;
        Ok(Vec::from_iter(boxes.into_iter().map(P::from)).into())
    }
}
