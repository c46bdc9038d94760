//! The machine's stacks and registers. A subshell starts with empty ones.

use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{Fd, Handle};

use super::Block;
use crate::builtins::BuiltinId;
use crate::expand::Operand;
use crate::expand::zsh::Number;
use crate::value::Value;
use crate::variables::{Key, LiteralKey};

/// Spare lists and buffers above this size are freed, not kept.
const LARGEST_SPARE: usize = 4096;

#[derive(Default)]
pub struct Stacks {
    pub values: Counted<Value>,
    pub integers: Vec<i64>,
    pub keys: Vec<Key>,
    pub operands: Vec<Operand>,
    pub literals: Vec<OpenLiteral>,
    pub blocks: Counted<Block>,
    /// What each redirected descriptor was before.
    pub displaced: Counted<(Fd, Option<Handle>)>,

    /// Where the words of the running command, and of its current redirection, start among the values.
    pub mark: usize,
    pub target_mark: usize,
    /// Whether the running simple command has redirections, and assignments in front of it.
    pub redirected: bool,
    pub bound: bool,
    /// The result so far of `[[ … ]]`.
    pub verdict: u8,
    /// The status of the running command's last substitution.
    pub substitution_status: Option<u8>,
    pub arithmetic_depth: u32,
    /// The builtin that is running, which messages name.
    pub builtin: Option<BuiltinId>,
    /// Whether `command` is running it, so that its errors do not end a shell in posix mode.
    pub shielded: bool,
    /// Whether this process exists only for the code that it was started with.
    pub disposable: bool,
    /// The code that this shell was started on, if it is a real job's.
    pub job: Option<triomphe::Arc<crate::code::Code>>,

    pub scratch: Buffer,
    // The rest but the last are zsh's.
    pub numbers: Vec<Number>,
    /// How the expression that is running wants its result written, and the result of the last one.
    pub radix: Option<tellin_syntax::zsh::math::Radix>,
    pub last_number: Option<Number>,
    /// The arrays among the words of `typeset`: the command's site, the word's place, and its elements.
    pub declared: Vec<(u32, usize, crate::variables::ArrayLiteral)>,
    /// The descriptors that the running command has redirected, and whether for output.
    pub redirections: Vec<(Fd, bool)>,
    /// Each with the number of blocks that were open when it was noted.
    pub chores: Counted<(usize, super::zsh::Chore)>,
    pub on_return: Option<Value>,
    spare_lists: Vec<Counted<Value>>,
}

/// A `name=( … )` whose words are being collected.
pub struct OpenLiteral {
    pub start: usize,
    pub keyed: bool,
    pub keys: Counted<LiteralKey>,
}

/// The compiler keeps the stacks balanced, so an empty one is a bug that the defaults here only contain.
impl Stacks {
    #[inline]
    pub fn pop_value(&mut self) -> Value {
        debug_assert!(!self.values.is_empty());
        self.values.pop().unwrap_or_default()
    }

    #[inline]
    pub fn pop_integer(&mut self) -> i64 {
        debug_assert!(!self.integers.is_empty());
        self.integers.pop().unwrap_or_default()
    }

    #[inline]
    pub fn pop_key(&mut self) -> Key {
        debug_assert!(!self.keys.is_empty());
        self.keys.pop().unwrap_or(Key::Index(0))
    }

    #[inline]
    pub fn pop_operand(&mut self) -> Operand {
        debug_assert!(!self.operands.is_empty());
        self.operands.pop().unwrap_or(Operand::NONE)
    }

    /// Moves the values from `start` on into a list of their own.
    #[inline]
    pub fn take_values(&mut self, start: usize) -> tellin_kernel::Result<Counted<Value>> {
        let mut list = self.spare_lists.pop().unwrap_or_default();
        if start == 0 {
            std::mem::swap(&mut list, &mut self.values);
        } else {
            list.take_from(&mut self.values, start)?;
        }
        Ok(list)
    }

    #[inline]
    pub fn keep_list(&mut self, mut list: Counted<Value>) {
        if (1..LARGEST_SPARE / size_of::<Value>()).contains(&list.capacity()) && self.spare_lists.len() < 64 {
            list.truncate(0);
            self.spare_lists.push(list);
        }
    }

    pub fn keep_scratch(&mut self, mut buffer: Buffer) {
        if buffer.capacity() <= LARGEST_SPARE {
            buffer.clear();
            self.scratch = buffer;
        }
    }
}
