//! The interactive shell. The line editor is outside, on a thread of its own, so that jobs run while a line is typed.

pub(crate) mod complete;
mod conversation;
mod jobs;
mod widgets;

use std::collections::BTreeMap;
use std::fmt::Debug;

use tellin_kernel::{Bell, Signal};

pub(crate) use self::widgets::TIE_BUFFER;
use crate::HistoryEntry;
use crate::builtins::Specification;
use crate::value::Value;

/// The editor, as the shell sees it.
pub trait Terminal: Debug + Send + Sync {
    /// `bell` is to be rung after each event and each signal.
    fn open(&self, bell: Bell);

    fn send(&self, request: Request);

    /// Never blocks. Each request is answered by one event.
    fn receive(&self) -> Option<Event>;

    /// The next signal that the terminal has sent.
    fn signal(&self) -> Option<Signal>;

    /// Called with the working directory before each new prompt, when all output has been written.
    fn before_prompt(&self, directory: &[u8]);

    /// Called with each command line that is about to run.
    fn before_command(&self, line: &[u8]);

    /// The file to read first.
    fn startup_file(&self) -> Option<Vec<u8>>;

    /// The latest entries of the shared history, the oldest first, unless this shell may not see them.
    fn history(&self, count: usize) -> Option<Vec<HistoryEntry>>;

    /// The editor's own functions, by readline's names and zsh's.
    fn functions(&self) -> Vec<&'static str>;

    /// The options of one of tellin's own commands, with their dashes.
    fn options_of(&self, command: &[u8]) -> Vec<String>;
}

pub enum Request {
    Edit(Box<Prompt>),
    /// The answer to [`Event::Complete`].
    Offer(Completions),
}

pub enum Event {
    Line(String),
    /// The line was given up.
    Abandoned,
    /// Ctrl-D on an empty line.
    End,
    /// The terminal has gone.
    Lost,
    /// A key that is bound to the shell's own code.
    Widget(Action, Draft),
    Complete(Draft),
}

/// The line being edited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub text: String,
    /// In bytes.
    pub cursor: usize,
}

/// All that the editor needs to read one line.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub left: String,
    pub right: String,
    pub continuation: String,
    /// What a widget has left to edit, and whether it has accepted that.
    pub draft: Option<Draft>,
    pub is_accepted: bool,
    /// A signal ended or stopped the last command, so it may not have put the terminal's modes back.
    pub was_interrupted: bool,
    pub is_vi: bool,
    pub syntax: tellin_syntax::Options,
    pub bindings: Vec<(Keymap, Vec<u8>, Action)>,
    pub abbreviations: Vec<(String, String)>,
    pub keeps_history: bool,
    pub expands_history: bool,
    /// A line that starts with a space stays out of the history.
    pub ignores_space: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keymap {
    Emacs,
    ViInsert,
    ViCommand,
}

/// What a key does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// One of the editor's own.
    Function(String),
    /// Keys to take in its place.
    Macro(Vec<u8>),
    /// `bind -x`
    Command(Vec<u8>),
    /// `zle -N`
    Widget(String),
}

#[derive(Debug, Default)]
pub struct Completions {
    /// Each replaces the text from here to the cursor.
    pub start: usize,
    pub candidates: Vec<Candidate>,
}

#[derive(Debug)]
pub struct Candidate {
    pub text: String,
    pub shown: String,
    /// A space follows it.
    pub is_final: bool,
}

/// What `complete`, `bind`, `bindkey`, `zle` and `abbr` have set.
#[derive(Clone, Default)]
pub(crate) struct Editing {
    pub specifications: BTreeMap<Value, Specification>,
    /// The options of the completion that is under way, as `compopt` leaves them.
    pub completing: Option<u8>,
    pub bindings: BTreeMap<(Keymap, Value), (ActionKind, Value)>,
    /// The function of each widget.
    pub widgets: BTreeMap<Value, Value>,
    pub abbreviations: BTreeMap<Value, Value>,
    pub widget: Option<RunningWidget>,
    /// After `history -c`, only this shell's later lines are listed.
    pub hides_shared_history: bool,
    charge: tellin_kernel::memory::Charge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ActionKind {
    /// A function of the editor's, or a widget.
    Named,
    Macro,
    Command,
}

#[derive(Clone, Default)]
pub(crate) struct RunningWidget {
    pub draft: Draft,
    pub is_accepted: bool,
    pub resets_prompt: bool,
}

/// What an entry of any of the tables weighs, at most, apart from its text.
const ENTRY: usize = 512;

impl crate::machine::Shell<'_> {
    pub(crate) fn terminal(&self) -> Option<&std::sync::Arc<dyn Terminal>> {
        self.shared.terminal.get()
    }

    /// Whether this is the shell that shows the prompt, and no subshell of it.
    #[inline]
    pub(crate) fn is_prompting(&self) -> bool {
        self.terminal().is_some() && self.context.subshell_depth == 0
    }

    pub(crate) fn editing(&self) -> std::sync::Arc<Editing> {
        self.context.editing.clone().unwrap_or_default()
    }

    pub(crate) fn edit<T>(&mut self, change: impl FnOnce(&mut Editing) -> T) -> crate::interrupt::Run<T> {
        let editing = std::sync::Arc::make_mut(self.context.editing.get_or_insert_default());
        let result = change(editing);
        let Editing { specifications, bindings, widgets, abbreviations, charge, .. } = editing;
        charge.set(ENTRY * (specifications.len() + bindings.len() + widgets.len() + abbreviations.len()))?;
        Ok(result)
    }
}

fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
