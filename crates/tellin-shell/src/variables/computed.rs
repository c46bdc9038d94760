//! The variables whose values the shell works out on each use.

use triomphe::Arc;

use super::{Attributes, Content, Key, Keyed, Slot};
use crate::interrupt::Run;
use crate::machine::{Frame, FrameKind, Shell};
use crate::options::{SET, SHOPT};
use crate::value::{Value, decimal};

const PLAIN: Attributes = Attributes::empty();

pub(super) const COMPUTED: &[(Slot, Attributes)] = &[
    (Slot::RANDOM, Attributes::INTEGER),
    (Slot::SRANDOM, Attributes::INTEGER),
    (Slot::SECONDS, Attributes::INTEGER),
    (Slot::EPOCHSECONDS, PLAIN),
    (Slot::EPOCHREALTIME, PLAIN),
    (Slot::LINENO, PLAIN),
    (Slot::BASHPID, Attributes::INTEGER),
    (Slot::BASH_SUBSHELL, PLAIN),
    (Slot::BASH_COMMAND, PLAIN),
    (Slot::BASH_ARGV0, PLAIN),
    (Slot::HISTCMD, Attributes::INTEGER),
    (Slot::SHELLOPTS, Attributes::READONLY),
    (Slot::BASHOPTS, Attributes::READONLY),
    (Slot::FUNCNAME, PLAIN),
    (Slot::BASH_SOURCE, PLAIN),
    (Slot::BASH_LINENO, PLAIN),
    (Slot::BASH_ARGC, PLAIN),
    (Slot::BASH_ARGV, PLAIN),
    (Slot::PIPESTATUS, PLAIN),
    (Slot::DIRSTACK, PLAIN),
    (Slot::GROUPS, PLAIN),
    (Slot::BASH_ALIASES, PLAIN),
    (Slot::BASH_CMDS, PLAIN),
    (Slot::UNDERSCORE, PLAIN),
];

/// The generator behind `$RANDOM`: Park and Miller's, as in bash, so that a seeded script gets the same numbers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Random {
    /// Drawn on first use, so that a shell which never asks takes nothing from the broker.
    state: Option<u32>,
    last: u32,
}

impl Random {
    fn next(&mut self, mut state: u32) -> u32 {
        loop {
            state = (u64::from(if state == 0 { 123_459_876 } else { state }) * 16_807 % 0x7fff_ffff) as u32;
            let number = (state >> 16 ^ state & 0xffff) & 0x7fff;
            if number != self.last {
                *self = Random { state: Some(state), last: number };
                return number;
            }
        }
    }
}

fn colon_list<'a>(names: impl Iterator<Item = &'a str>) -> Content {
    Content::Text(names.collect::<Vec<_>>().join(":").into_bytes().into())
}

impl Shell<'_> {
    fn entropy(&self) -> Run<u32> {
        let mut bytes = [0; 4];
        self.process.random_bytes(&mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }

    pub(super) fn compute(&mut self, slot: Slot) -> Run<Content> {
        let context = &self.context;
        let frames = || context.frames.iter().rev();
        let arguments = || frames().filter_map(|frame: &Frame| frame.arguments.as_ref());
        Ok(match slot {
            _ if slot.is_zsh() || self.variables.get(slot).is(Attributes::TIED) => self.compute_special(slot)?,
            Slot::SECONDS if self.variables.get(slot).is(Attributes::FLOAT) => Content::Text(
                format!("{:?}", self.clock()?.as_secs_f64() - context.seconds_origin as f64).into_bytes().into(),
            ),
            Slot::LINENO if self.is_zsh() => Content::Integer(self.zsh_place().1.into()),
            Slot::RANDOM => {
                let state = self.context.random.state.map_or_else(|| self.entropy(), Ok)?;
                Content::Integer(self.context.random.next(state).into())
            }
            Slot::SRANDOM => Content::Integer(self.entropy()?.into()),
            Slot::SECONDS => Content::Integer((self.clock()?.as_secs() as i64).wrapping_sub(context.seconds_origin)),
            Slot::EPOCHSECONDS => Content::Integer(self.clock()?.as_secs() as i64),
            Slot::EPOCHREALTIME => {
                let now = self.clock()?;
                Content::Text(format!("{}.{:06}", now.as_secs(), now.subsec_micros()).into_bytes().into())
            }
            Slot::LINENO => Content::Integer(context.line.into()),
            Slot::BASHPID => Content::Integer(self.become_real().map(|()| self.process.pid())?.into()),
            Slot::BASH_SUBSHELL => Content::Integer(context.subshell_depth.into()),
            Slot::BASH_COMMAND => Content::Text(self.command_text()),
            Slot::BASH_ARGV0 => Content::Text(context.name.clone()),
            Slot::UNDERSCORE => Content::Text(context.last_argument.clone()),
            Slot::SHELLOPTS => {
                colon_list(SET.iter().filter(|option| self.options.has(option.0)).map(|option| option.1))
            }
            Slot::BASHOPTS => {
                colon_list(SHOPT.iter().filter(|option| self.options.has(option.0)).map(|option| option.1))
            }
            Slot::FUNCNAME if !frames().any(|frame| frame.kind == FrameKind::Function) => Content::Declared,
            Slot::FUNCNAME => Content::collect(frames().map(|frame| frame.name.clone()))?,
            Slot::BASH_SOURCE => Content::collect(frames().map(|frame| frame.source.clone()))?,
            Slot::BASH_LINENO => Content::collect(frames().map(|frame| Value::number(frame.call_line)))?,
            Slot::BASH_ARGC => Content::collect(arguments().map(|arguments| Value::number(arguments.len())))?,
            Slot::BASH_ARGV => Content::collect(arguments().flat_map(|arguments| arguments.iter().rev().cloned()))?,
            Slot::PIPESTATUS => Content::collect(context.stage_statuses.iter().map(|&status| Value::number(status)))?,
            Slot::DIRSTACK => Content::collect(self.directory_stack())?,
            Slot::GROUPS => Content::collect(self.process.groups().into_iter().map(Value::number))?,
            Slot::BASH_ALIASES => Content::Keyed(self.definitions.aliases.clone().unwrap_or_default()),
            Slot::BASH_CMDS => {
                let mut paths = Keyed::with_buckets(256);
                for hashed in self.definitions.hashed.iter().flat_map(|hashed| hashed.iter()) {
                    *paths.entry(hashed.name.clone())? = hashed.path.clone();
                }
                Content::Keyed(Arc::new(paths))
            }
            _ => Content::Integer(0),
        })
    }

    /// Most of these variables ignore assignments, as they do in bash.
    pub(super) fn assign_computed(&mut self, slot: Slot, key: Key, mut value: Value, append: bool) -> Run {
        if append && let Some(old) = self.element(slot, &key)? {
            let adds = self.is_zsh() && self.variables.get(slot).is(Attributes::INTEGER);
            value = if adds {
                Value::number(self.evaluate(&old)?.wrapping_add(self.evaluate(&value)?))
            } else {
                text!(old, value).into()
            };
        }
        match slot {
            Slot::RANDOM => self.context.random = Random { state: Some(self.evaluate(&value)? as u32), last: 0 },
            Slot::SECONDS => {
                self.context.seconds_origin =
                    (self.clock()?.as_secs() as i64).wrapping_sub(decimal(&value).unwrap_or(0));
            }
            Slot::BASH_SUBSHELL => self.context.subshell_depth = decimal(&value).unwrap_or(0) as u32,
            Slot::BASH_ARGV0 => self.context.name = value,
            Slot::UNDERSCORE => self.context.last_argument = value,
            Slot::BASH_ALIASES => *self.definitions.aliases_mut().entry(key.into_text())? = value,
            Slot::BASH_CMDS => self.remember_program(key.into_text(), value, 0)?,
            Slot::DIRSTACK => {
                if let Key::Index(index @ 1..) = key
                    && let Some(entry) = self.definitions.directories.iter_mut().rev().nth(index as usize - 1)
                {
                    *entry = value;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
