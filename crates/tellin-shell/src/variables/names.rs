//! Variable names, numbered once so that compiled code addresses variables by slot.

use std::sync::LazyLock;

use tellin_kernel::Result;
use tellin_kernel::memory::Charge;

use crate::value::{Table, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot(pub(super) u32);

const GLOBAL: u32 = 1 << 31;

impl Slot {
    /// The same name's outermost binding, behind any local ones.
    pub fn global(self) -> Slot {
        Slot(self.0 | GLOBAL)
    }

    /// The same name's innermost binding.
    pub fn visible(self) -> Slot {
        Slot(self.0 & !GLOBAL)
    }

    /// Whether the shell reacts when this variable is assigned or unset.
    #[inline]
    pub fn is_watched(self) -> bool {
        self.visible().0 <= Slot::BASH_XTRACEFD.0
    }
}

macro_rules! known_names {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }
        impl Slot { $(pub const $name: Slot = Slot(Known::$name as u32);)* }
        const KNOWN: &[&str] = &[$(stringify!($name),)*];
    };
}

// The watched names come first, up to BASH_XTRACEFD.
known_names! {
    PATH OPTIND POSIXLY_CORRECT GLOBIGNORE IGNOREEOF LC_ALL LC_CTYPE BASH_XTRACEFD
    IFS HOME PWD OLDPWD CDPATH SHLVL LANG TZ PS3 PS4 FUNCNEST TIMEFORMAT TMOUT COLUMNS
    BASH BASH_VERSION BASH_VERSINFO BASH_EXECUTION_STRING BASH_ENV HOSTNAME HOSTTYPE MACHTYPE OSTYPE PPID UID EUID
    OPTERR SHELL TERM
    RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME LINENO BASHPID BASH_SUBSHELL BASH_COMMAND BASH_ARGV0 HISTCMD
    SHELLOPTS BASHOPTS FUNCNAME BASH_SOURCE BASH_LINENO BASH_ARGC BASH_ARGV PIPESTATUS DIRSTACK GROUPS BASH_ALIASES
    BASH_CMDS REPLY OPTARG BASH_REMATCH UNDERSCORE
}

fn known_name(index: usize) -> &'static str {
    if index == Slot::UNDERSCORE.0 as usize { "_" } else { KNOWN[index] }
}

static KNOWN_SLOTS: LazyLock<Table<Slot>> =
    LazyLock::new(|| (0..KNOWN.len()).map(|index| (known_name(index).into(), Slot(index as u32))).collect());

/// Only grows, so a slot means the same in a shell and in every subshell or fork made from it.
#[derive(Clone, Default)]
pub struct Names {
    slots: Table<Slot>,
    names: Vec<Value>,
    charge: Charge,
}

impl Names {
    pub fn find(&self, name: &[u8]) -> Option<Slot> {
        self.slots.get(name).or_else(|| KNOWN_SLOTS.get(name)).copied()
    }

    pub fn add(&mut self, name: &[u8]) -> Result<Slot> {
        // Both tables here and the variable's own entry, with room for their growth.
        self.charge.grow(160)?;
        let slot = Slot((KNOWN.len() + self.names.len()) as u32);
        let name = Value::new(name);
        self.names.push(name.clone());
        self.slots.insert(name, slot);
        Ok(slot)
    }

    pub fn footprint(&self) -> usize {
        self.charge.size() + self.names.iter().map(Value::footprint).sum::<usize>()
    }

    pub fn name(&self, slot: Slot) -> Value {
        let index = slot.visible().0 as usize;
        match index.checked_sub(KNOWN.len()) {
            Some(index) => self.names[index].clone(),
            None => known_name(index).into(),
        }
    }
}
