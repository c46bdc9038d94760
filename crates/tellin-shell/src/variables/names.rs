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

    /// The variable that only zsh knows by this name.
    pub fn of_zsh(name: &[u8]) -> Option<Slot> {
        ZSH_SLOTS.get(name).copied()
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// Whether it has the same number in every shell.
    pub fn is_known(self) -> bool {
        (self.visible().0 as usize) < KNOWN.len()
    }

    pub fn known(number: u32) -> Option<Slot> {
        Some(Slot(number)).filter(|slot| slot.is_known())
    }

    pub fn is_zsh(self) -> bool {
        (FIRST_OF_ZSH..KNOWN.len()).contains(&(self.visible().0 as usize))
    }

    /// Whether the shell reacts when this variable is assigned or unset.
    #[inline]
    pub fn is_watched(self) -> bool {
        self.visible().0 <= Slot::BASH_XTRACEFD.0
    }
}

macro_rules! known_names {
    ($($name:ident)*; $($own:ident $spelled:literal)*; $($hidden:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* $($own,)* }
        impl Slot {
            $(pub const $name: Slot = Slot(Known::$name as u32);)*
            $(pub const $own: Slot = Slot(Known::$own as u32);)*
        }
        const KNOWN: &[&str] = &[$(stringify!($name),)* $($spelled,)* $(stringify!($hidden),)*];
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
    BASH_CMDS REPLY OPTARG BASH_REMATCH FPATH MANPATH PSVAR UNDERSCORE;
    // In zsh, the names from here on mean variables that bash cannot see. Those with a dot are the shell's own tables.
    ZSH_ARGV "argv" ZSH_ARGC "ARGC" ZSH_STATUS "status" ZSH_PIPESTATUS "pipestatus" ZSH_PATH "path"
    ZSH_FPATH "fpath" ZSH_CDPATH "cdpath" ZSH_MANPATH "manpath" ZSH_PSVAR "psvar" ZSH_FUNCSTACK "funcstack"
    ZSH_FUNCTRACE "functrace" ZSH_FUNCFILETRACE "funcfiletrace" ZSH_FUNCSOURCETRACE "funcsourcetrace"
    ZSH_FUNCTIONS "functions" ZSH_ALIASES "aliases" ZSH_COMMANDS "commands" ZSH_OPTIONS "options"
    ZSH_MAPFILE "mapfile" ZSH_PARAMETERS "parameters" ZSH_BUILTINS "builtins" ZSH_RESWORDS "reswords"
    ZSH_DIRSTACK "dirstack" ZSH_EPOCHTIME "epochtime" ZSH_SIGNALS "signals" ZSH_SUBSHELL "ZSH_SUBSHELL"
    ZSH_CONTEXT "ZSH_EVAL_CONTEXT" ZSH_CONTEXTS "zsh_eval_context" ZSH_ARGZERO "ZSH_ARGZERO" ZSH_SCRIPT "ZSH_SCRIPT"
    ZSH_DEBUG_CMD "ZSH_DEBUG_CMD" ZSH_USERNAME "USERNAME" ZSH_ZERO "0" ZSH_VERSION "ZSH_VERSION" ZSH_NAME "ZSH_NAME"
    ZSH_PS3 "PS3" ZSH_PS4 "PS4" ZSH_NULLCMD "NULLCMD" ZSH_READNULLCMD "READNULLCMD" ZSH_WORDCHARS "WORDCHARS"
    ZSH_TIMEFMT "TIMEFMT" ZSH_TMPPREFIX "TMPPREFIX" ZSH_CPUTYPE "CPUTYPE" ZSH_MACHTYPE "MACHTYPE" ZSH_HOST "HOST"
    ZSH_GID "GID" ZSH_EGID "EGID" ZSH_TRY_BLOCK_ERROR "TRY_BLOCK_ERROR" ZSH_GALIASES "galiases"
    ZSH_SALIASES "saliases" ZSH_NAMEDDIRS "nameddirs" ZSH_TIES ".ties" ZSH_STYLES ".styles" ZSH_MATH ".math"
    ZSH_MODULES ".modules" ZSH_SUBSTITUTION ".substitution";
    // These are special only to bash.
    BASH BASH_VERSION BASH_VERSINFO BASH_EXECUTION_STRING BASHPID BASH_SUBSHELL BASH_COMMAND BASH_ARGV0 BASHOPTS
    SHELLOPTS FUNCNAME BASH_SOURCE BASH_LINENO BASH_ARGC BASH_ARGV PIPESTATUS DIRSTACK GROUPS BASH_ALIASES BASH_CMDS
    SRANDOM HOSTTYPE OPTERR GLOBIGNORE POSIXLY_CORRECT
}

fn known_name(index: usize) -> &'static str {
    if index == Slot::UNDERSCORE.0 as usize { "_" } else { KNOWN[index] }
}

static KNOWN_SLOTS: LazyLock<Table<Slot>> = LazyLock::new(|| slots_of(0..FIRST_OF_ZSH));
static ZSH_SLOTS: LazyLock<Table<Slot>> = LazyLock::new(|| slots_of(FIRST_OF_ZSH..KNOWN.len()));

const FIRST_OF_ZSH: usize = Slot::UNDERSCORE.0 as usize + 1;

fn slots_of(indices: std::ops::Range<usize>) -> Table<Slot> {
    indices.map(|index| (known_name(index).into(), Slot(index as u32))).collect()
}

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
