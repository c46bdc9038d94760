//! The variables that zsh has and bash has not. A tied array is a view of its scalar, which alone holds the value.

use bstr::ByteSlice;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Errno, Signal};
use tellin_syntax::zsh::{DECLARATIONS, RESERVED_WORDS};
use triomphe::Arc;

use crate::builtins::BuiltinId;
use crate::interrupt::{Interrupt, Run};
use crate::machine::{Frame, FrameKind, Input, Positional, Shell};
use crate::options::Flag;
use crate::options::zsh::ZshOption;
use crate::value::Value;
use crate::variables::{Attributes, Content, Key, Keyed, Slot};

const PLAIN: Attributes = Attributes::empty();
const FIXED: Attributes = Attributes::READONLY;
const COUNT: Attributes = Attributes::READONLY.union(Attributes::INTEGER);
/// Those of modules, which a local variable hides.
const ADDED: Attributes = Attributes::HIDING.union(Attributes::SILENT);
const LISTED: Attributes = ADDED.union(Attributes::READONLY);

const COMPUTED: [(Slot, Attributes); 32] = [
    (Slot::ZSH_ARGV, PLAIN),
    (Slot::ZSH_ARGC, COUNT),
    (Slot::ZSH_STATUS, COUNT),
    (Slot::ZSH_PIPESTATUS, PLAIN),
    (Slot::ZSH_PATH, Attributes::TIED),
    (Slot::ZSH_FPATH, Attributes::TIED),
    (Slot::ZSH_CDPATH, Attributes::TIED),
    (Slot::ZSH_MANPATH, Attributes::TIED),
    (Slot::ZSH_PSVAR, Attributes::TIED),
    (Slot::ZSH_FUNCSTACK, LISTED),
    (Slot::ZSH_FUNCTRACE, LISTED),
    (Slot::ZSH_FUNCFILETRACE, LISTED),
    (Slot::ZSH_FUNCSOURCETRACE, LISTED),
    (Slot::ZSH_FUNCTIONS, ADDED),
    (Slot::ZSH_ALIASES, ADDED),
    (Slot::ZSH_COMMANDS, ADDED),
    (Slot::ZSH_OPTIONS, ADDED),
    (Slot::ZSH_MAPFILE, ADDED),
    (Slot::ZSH_PARAMETERS, LISTED),
    (Slot::ZSH_BUILTINS, LISTED),
    (Slot::ZSH_RESWORDS, LISTED),
    (Slot::ZSH_DIRSTACK, ADDED),
    (Slot::ZSH_EPOCHTIME, LISTED),
    (Slot::ZSH_SIGNALS, Attributes::HIDING),
    (Slot::ZSH_SUBSHELL, COUNT),
    (Slot::ZSH_CONTEXT, FIXED),
    (Slot::ZSH_CONTEXTS, FIXED),
    (Slot::ZSH_ARGZERO, PLAIN),
    (Slot::ZSH_SCRIPT, PLAIN),
    (Slot::ZSH_DEBUG_CMD, PLAIN),
    (Slot::ZSH_USERNAME, PLAIN),
    (Slot::ZSH_ZERO, PLAIN),
];

const DEFAULTS: [(Slot, &str); 11] = [
    (Slot::ZSH_VERSION, "5.9"),
    (Slot::ZSH_NAME, "zsh"),
    (Slot::ZSH_PS3, "?# "),
    (Slot::ZSH_PS4, "+%N:%i> "),
    (Slot::ZSH_NULLCMD, "cat"),
    (Slot::ZSH_READNULLCMD, "more"),
    (Slot::ZSH_WORDCHARS, "*?_-.[]~=/&;!#$%^(){}<>"),
    (Slot::ZSH_TIMEFMT, "%J  %U user %S system %P cpu %*E total"),
    (Slot::ZSH_TMPPREFIX, "/tmp/zsh"),
    (Slot::ZSH_CPUTYPE, "x86_64"),
    (Slot::ZSH_MACHTYPE, "x86_64"),
];

const TIES: [(Slot, Slot); 5] = [
    (Slot::ZSH_PATH, Slot::PATH),
    (Slot::ZSH_FPATH, Slot::FPATH),
    (Slot::ZSH_CDPATH, Slot::CDPATH),
    (Slot::ZSH_MANPATH, Slot::MANPATH),
    (Slot::ZSH_PSVAR, Slot::PSVAR),
];

impl Slot {
    /// Whether, while it is computed, it is an associative array.
    pub fn is_zsh_table(self) -> bool {
        use Slot as S;
        matches!(
            self,
            S::ZSH_FUNCTIONS
                | S::ZSH_ALIASES
                | S::ZSH_COMMANDS
                | S::ZSH_OPTIONS
                | S::ZSH_MAPFILE
                | S::ZSH_PARAMETERS
                | S::ZSH_BUILTINS
        )
    }
}

impl Shell<'_> {
    /// Switches to the zsh dialect. Its variables are made the first time.
    pub fn enter_zsh(&mut self) -> Run {
        self.options.set(Flag::Zsh, true);
        if self.variables.get(Slot::ZSH_STATUS.global()).exists() {
            return Ok(());
        }
        let facts = [
            (Slot::ZSH_HOST, Content::Text(self.host_name())),
            (Slot::ZSH_GID, Content::Integer(self.process.gid().into())),
            (Slot::ZSH_EGID, Content::Integer(self.process.gid().into())),
            (Slot::ZSH_TRY_BLOCK_ERROR, Content::Integer(-1)),
        ];
        let tables = [Slot::ZSH_GALIASES, Slot::ZSH_SALIASES, Slot::ZSH_NAMEDDIRS];
        let all = COMPUTED.into_iter().map(|(slot, attributes)| (slot, Content::Computed, attributes));
        let all = all.chain(DEFAULTS.map(|(slot, text)| (slot, Content::Text(text.into()), PLAIN)));
        let all = all.chain(facts.map(|(slot, content)| (slot, content, PLAIN)));
        for (slot, content, attributes) in
            all.chain(tables.map(|slot| (slot, Content::Keyed(Arc::new(Keyed::for_zsh())), ADDED)))
        {
            let variable = self.variables.get_mut(slot)?;
            if !variable.exists() {
                (variable.content, variable.attributes) = (content, attributes);
            }
        }

        TIES.into_iter().try_for_each(|(_, scalar)| {
            self.variables.get_mut(scalar).map(|variable| variable.attributes |= Attributes::TIED)
        })?;
        Ok(())
    }

    /// Whether it is an ordinary scalar to us, and a special one to zsh.
    pub fn is_special_scalar(&self, slot: Slot) -> bool {
        TIES.iter().any(|tie| tie.1 == slot)
            || matches!(
                slot,
                Slot::HOME
                    | Slot::IFS
                    | Slot::TERM
                    | Slot::LANG
                    | Slot::LC_ALL
                    | Slot::OPTIND
                    | Slot::OPTARG
                    | Slot::SHLVL
                    | Slot::UID
                    | Slot::EUID
                    | Slot::PPID
            )
    }

    /// The scalar that a tied array shows, and its separator.
    pub fn tie(&self, array: Slot) -> Option<(Slot, u8)> {
        let variable = self.variables.get(array);
        if !matches!(variable.content, Content::Computed) || !variable.is(Attributes::TIED) {
            return None;
        }
        TIES.iter().find(|tie| tie.0 == array).map(|tie| (tie.1, b':')).or_else(|| {
            let (separator, scalar) = self.table(Slot::ZSH_TIES)?.get(&self.shared.name(array))?.split_first()?;
            Some((self.slot(scalar).ok()?, *separator))
        })
    }

    /// The array that shows this scalar.
    pub fn tied_array(&self, scalar: Slot) -> Option<Slot> {
        let made = self
            .table(Slot::ZSH_TIES)
            .into_iter()
            .flat_map(|ties| ties.iter())
            .filter_map(|(name, _)| self.slot(name).ok());
        TIES.iter().map(|tie| tie.0).chain(made).find(|&array| self.tie(array).is_some_and(|tie| tie.0 == scalar))
    }

    pub fn drop_repeated_parts(&mut self, scalar: Slot) -> Run {
        let Some((array, (_, separator))) = self.tied_array(scalar).and_then(|array| Some((array, self.tie(array)?)))
        else {
            return Ok(());
        };
        let mut parts = self.list_of(array)?;
        super::drop_repeated(&mut parts, self.process)?;
        self.variables.get_mut(scalar)?.content = Content::Text(self.joined(parts.iter(), &[separator])?);
        Ok(())
    }

    fn frames(&self) -> impl Iterator<Item = (&Frame, Option<&Frame>)> {
        let frames = &self.context.frames;
        let callers =
            (0..frames.len()).rev().map(|index| (&frames[index], index.checked_sub(1).map(|outer| &frames[outer])));
        callers.filter(|(frame, _)| frame.kind != FrameKind::Main)
    }

    fn contexts(&self) -> impl Iterator<Item = Value> {
        let outermost = if self.context.input == Input::Command { "cmdarg" } else { "toplevel" };
        let inner = self.context.frames.iter().filter_map(|frame| match frame.kind {
            FrameKind::Function => Some("shfunc"),
            FrameKind::Source => Some("file"),
            FrameKind::Eval => Some("eval"),
            FrameKind::Main => None,
        });
        [outermost]
            .into_iter()
            .chain(inner)
            .chain((0..self.context.substitution_depth).map(|_| "cmdsubst"))
            .map(Value::from)
    }

    pub fn compute_special(&mut self, slot: Slot) -> Run<Content> {
        if let Some((scalar, separator)) = self.tie(slot) {
            let text = self.variables.get(scalar).content.scalar().unwrap_or_default();
            return Content::collect(
                text.split(|&byte| byte == separator).filter(|_| !text.is_empty()).map(Value::new),
            );
        }
        let (context, place) =
            (&self.context, |name: &[u8], line: u32| Value::from(text!(name, ":", Value::number(line))));
        Ok(match slot {
            Slot::ZSH_ARGV => Content::collect(context.positional.iter().cloned())?,
            Slot::ZSH_ARGC => Content::Integer(context.positional.len() as i64),
            Slot::ZSH_STATUS => Content::Integer(context.status.into()),
            Slot::ZSH_PIPESTATUS => {
                Content::collect(context.stage_statuses.iter().map(|&status| Value::number(status)))?
            }
            Slot::ZSH_FUNCSTACK => Content::collect(self.frames().map(|(frame, _)| frame.zsh_name().clone()))?,
            Slot::ZSH_FUNCTRACE => Content::collect(self.frames().map(|(frame, caller)| {
                let name = caller.map_or(&context.name, Frame::zsh_name);
                place(name, frame.call_line.saturating_sub(caller.map_or(0, |caller| caller.first_line)))
            }))?,
            Slot::ZSH_FUNCFILETRACE => {
                Content::collect(self.frames().map(|(frame, caller)| place(self.file_of(caller), frame.call_line)))?
            }
            Slot::ZSH_FUNCSOURCETRACE => {
                Content::collect(self.frames().map(|(frame, _)| place(self.file_of(Some(frame)), frame.first_line)))?
            }
            Slot::ZSH_RESWORDS => Content::collect(RESERVED_WORDS.into_iter().chain(DECLARATIONS).map(Value::from))?,
            Slot::ZSH_DIRSTACK => Content::collect(self.directory_stack().skip(1))?,
            Slot::ZSH_EPOCHTIME => self
                .clock()
                .and_then(|now| Content::collect([now.as_secs(), now.subsec_nanos().into()].map(Value::number)))?,
            Slot::ZSH_SIGNALS => {
                let signals = Signal::all().take(31).filter_map(|signal| Some(Value::new(signal.name()?.as_bytes())));
                Content::collect(["EXIT".into()].into_iter().chain(signals).chain(["ZERR".into(), "DEBUG".into()]))?
            }
            Slot::ZSH_SUBSHELL => Content::Integer(context.subshell_depth.into()),
            Slot::ZSH_CONTEXTS => Content::collect(self.contexts())?,
            Slot::ZSH_CONTEXT => Content::Text(self.joined(Counted::collect(self.contexts())?.iter(), b":")?),
            Slot::ZSH_SCRIPT if context.input != Input::File => Content::Declared,
            Slot::ZSH_ARGZERO | Slot::ZSH_SCRIPT => Content::Text(context.name.clone()),
            Slot::ZSH_DEBUG_CMD => self.traps.interrupted.clone().map_or(Content::Declared, Content::Text),
            Slot::ZSH_USERNAME => Content::Text(self.user_name()),
            _ if slot.is_zsh_table() => {
                let mut table = Keyed::for_zsh();
                for key in self.special_keys(slot)?.drain_from(0) {
                    if let Some(value) = self.special_entry(slot, &key)? {
                        *table.entry(key)? = value;
                    }
                }
                Content::Keyed(Arc::new(table))
            }
            _ => Content::Declared,
        })
    }

    pub fn names_in(&self, directory: &[u8]) -> Run<Vec<Value>> {
        Ok(self.entries(directory)?.into_iter().map(|entry| entry.name.into()).collect())
    }

    fn special_keys(&mut self, slot: Slot) -> Run<Counted<Value>> {
        let mut keys = Counted::new();
        match slot {
            Slot::ZSH_FUNCTIONS => {
                keys.extend(self.definitions.sorted_functions().into_iter().map(|each| each.0.clone()))?
            }
            Slot::ZSH_ALIASES => {
                keys.extend(self.definitions.aliases.iter().flat_map(|all| all.iter()).map(|each| each.0.clone()))?
            }
            Slot::ZSH_OPTIONS => keys.extend(ZshOption::all().map(|option| option.name().into()))?,
            Slot::ZSH_PARAMETERS => keys.extend(self.sorted_variables()?.into_iter().map(|each| each.0))?,
            Slot::ZSH_BUILTINS => keys.extend(BuiltinId::all_of_zsh().map(|builtin| builtin.name().into()))?,
            _ => {
                let path = if slot == Slot::ZSH_COMMANDS {
                    self.setting(Slot::PATH).unwrap_or_default()
                } else {
                    Value::EMPTY
                };
                for directory in path.split_str(":") {
                    keys.extend(self.names_in(directory)?)?;
                }
            }
        }
        self.process.tick(keys.len())?;
        Ok(keys)
    }

    /// One entry of a special table, which need not be made for it.
    pub fn special_entry(&mut self, slot: Slot, key: &[u8]) -> Run<Option<Value>> {
        Ok(match slot {
            Slot::ZSH_FUNCTIONS => self.definitions.function(key).map(|function| function.zsh_body().into()),
            Slot::ZSH_ALIASES => self.definitions.alias(key).cloned(),
            Slot::ZSH_COMMANDS if key.is_empty() || key.contains(&b'/') => None,
            Slot::ZSH_COMMANDS => self.program_path(key)?,
            Slot::ZSH_OPTIONS => ZshOption::find(key)
                .map(|(option, on)| if self.options.get(option) == on { "on" } else { "off" }.into()),
            Slot::ZSH_PARAMETERS if tellin_syntax::is_name(key) => {
                self.slot(key).and_then(|slot| self.describe_type(slot))?
            }
            Slot::ZSH_BUILTINS => BuiltinId::find_in(key, true).map(|_| "defined".into()),
            Slot::ZSH_MAPFILE => match self.process.read_file(key) {
                Err(Errno::Stopped) => return Err(Interrupt::Stopped),
                read => read.ok().map(|text| text.into_vec().into()),
            },
            _ => self.element(slot, &Key::Name(Value::new(key)))?,
        })
    }

    /// With no value, takes the entry away.
    pub fn set_special_entry(&mut self, slot: Slot, key: &Value, value: Option<Value>) -> Run {
        match (slot, value) {
            (Slot::ZSH_FUNCTIONS, Some(body)) => self.define_from_body(key, &body, PLAIN)?,
            (Slot::ZSH_FUNCTIONS, None) => self.undefine(key),
            (Slot::ZSH_ALIASES, Some(value)) => *self.definitions.aliases_mut().entry(key.clone())? = value,
            (Slot::ZSH_ALIASES, None) => _ = self.definitions.aliases_mut().remove(key),
            (Slot::ZSH_COMMANDS, Some(path)) => self.remember_program(key.clone(), path, 0)?,
            (Slot::ZSH_COMMANDS, None) => self.definitions.hashed_mut().retain(|hashed| hashed.name != *key),
            (Slot::ZSH_OPTIONS, value) => match value.as_deref().unwrap_or(b"off") {
                value @ (b"on" | b"off") => _ = self.switch_named(key, value == b"on")?,
                value => self.report(text!("invalid value: ", value)),
            },
            (Slot::ZSH_MAPFILE, value) => {
                let changed =
                    value.map_or_else(|| self.process.unlink(key), |text| self.process.write_file(key, &text));
                if let Err(errno) = changed {
                    self.process.tick(0)?;
                    self.report(self.fault(key, errno));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn set_special_scalar(&mut self, slot: Slot, value: Value, append: bool) -> Run {
        match slot {
            Slot::ZSH_ZERO => match self
                .context
                .frames
                .iter_mut()
                .rfind(|frame| matches!(frame.kind, FrameKind::Function | FrameKind::Source))
            {
                Some(frame) => frame.zero = Some(value),
                None => self.context.name = value,
            },
            Slot::ZSH_ARGZERO => self.context.name = value,
            _ if slot.is_zsh_table() => {
                return Err(self.abort(text!(self.shared.name(slot), ": attempt to set slice of associative array")));
            }
            _ if self.content(slot)?.is_array() => return self.set_array(slot, Counted::collect([value])?, append),
            _ => self.assign_computed(slot, Key::Index(0), value, append)?,
        }
        Ok(())
    }

    pub fn set_special_array(&mut self, slot: Slot, mut values: Counted<Value>) -> Run {
        match (slot, self.tie(slot)) {
            (_, Some((_, separator))) if !slot.is_zsh() && values.iter().any(|value| value.contains(&separator)) => {
                self.context.status = self.unsupported("an element of a tied array that holds its separator");
                return Err(crate::interrupt::Jump::Abort.into());
            }
            (_, Some((scalar, separator))) => {
                let text = self.joined(values.iter(), &[separator])?;
                self.variables.set_attributes(scalar, Attributes::TIED, PLAIN)?;
                return self.set_scalar(scalar, text, false);
            }
            (Slot::ZSH_ARGV, _) => self.context.positional = Positional::new(values, 0),
            (Slot::ZSH_DIRSTACK, _) => {
                values.reverse();
                self.definitions.directories = values;
            }
            (Slot::ZSH_PIPESTATUS, _) => {}
            _ => return Err(self.abort(text!(self.shared.name(slot), ": attempt to assign array value to non-array"))),
        }
        Ok(())
    }
}
