//! The person's bindings, in front of the editor's emacs and vi keys.

use std::sync::{Arc, Mutex};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use reedline::{
    EditCommand, EditMode, Emacs, EventStatus, PromptEditMode, PromptViMode, ReedlineEvent, ReedlineRawEvent, Vi,
};
use tellin::terminal::{Action, Keymap, Prompt};

use super::editor::lock;

pub(super) const MENU: &str = "completions";
/// The editor has no such function, so it is left and entered again.
pub(super) const LAST_ARGUMENT: [&str; 3] = ["yank-last-arg", "insert-last-argument", "insert-last-word"];
/// How many keys the macros of one keystroke may stand for, since they can name each other.
const MOST_MACRO_KEYS: usize = 1024;

/// What xterm sends for each key that is no character. Other spellings follow the usual one.
#[rustfmt::skip]
const SEQUENCES: [(&str, KeyCode); 31] = [
    ("\x1b[A", KeyCode::Up), ("\x1b[B", KeyCode::Down), ("\x1b[C", KeyCode::Right), ("\x1b[D", KeyCode::Left),
    ("\x1b[H", KeyCode::Home), ("\x1b[F", KeyCode::End), ("\x1b[2~", KeyCode::Insert), ("\x1b[3~", KeyCode::Delete),
    ("\x1b[5~", KeyCode::PageUp), ("\x1b[6~", KeyCode::PageDown), ("\x1b[Z", KeyCode::BackTab),
    ("\x1bOA", KeyCode::Up), ("\x1bOB", KeyCode::Down), ("\x1bOC", KeyCode::Right), ("\x1bOD", KeyCode::Left),
    ("\x1bOH", KeyCode::Home), ("\x1bOF", KeyCode::End), ("\x1b[1~", KeyCode::Home), ("\x1b[4~", KeyCode::End),
    ("\x1bOP", KeyCode::F(1)), ("\x1bOQ", KeyCode::F(2)), ("\x1bOR", KeyCode::F(3)), ("\x1bOS", KeyCode::F(4)),
    ("\x1b[15~", KeyCode::F(5)), ("\x1b[17~", KeyCode::F(6)), ("\x1b[18~", KeyCode::F(7)), ("\x1b[19~", KeyCode::F(8)),
    ("\x1b[20~", KeyCode::F(9)), ("\x1b[21~", KeyCode::F(10)), ("\x1b[23~", KeyCode::F(11)), ("\x1b[24~", KeyCode::F(12)),
];

/// Takes the first key off the bytes of a binding, as crossterm would report it.
fn next_key(text: &mut &str) -> Option<KeyEvent> {
    if let Some((rest, code)) = SEQUENCES.iter().find_map(|(bytes, code)| Some((text.strip_prefix(bytes)?, *code))) {
        *text = rest;
        return Some(code.into());
    }
    if let [0x1b, b'[', b'1', b';', held @ b'2'..=b'8', last, ..] = *text.as_bytes()
        && let Some((_, code)) = SEQUENCES.iter().find(|(bytes, _)| *bytes.as_bytes() == [0x1b, b'[', last])
    {
        *text = &text[6..];
        let bits = [KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL].into_iter().enumerate();
        return Some(KeyEvent::new(
            *code,
            bits.filter(|(bit, _)| (held - b'1') >> bit & 1 == 1).map(|each| each.1).collect(),
        ));
    }
    let is_meta = text.len() > 1 && text.starts_with('\x1b');
    let mut letters = text[usize::from(is_meta)..].chars();
    let control = |letter: u8| KeyEvent::new(KeyCode::Char(letter.into()), KeyModifiers::CONTROL);
    let mut key = match letters.next()? {
        '\r' => KeyCode::Enter.into(),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        '\0' => control(b' '),
        letter @ '\x01'..='\x1a' => control(letter as u8 - 1 + b'a'),
        letter @ '\x1c'..='\x1f' => control(letter as u8 - 0x1c + b'4'),
        letter if letter.is_uppercase() => KeyEvent::new(KeyCode::Char(letter), KeyModifiers::SHIFT),
        letter => KeyCode::Char(letter).into(),
    };
    *text = letters.as_str();
    key.modifiers.set(KeyModifiers::ALT, is_meta);
    Some(key)
}

fn keys_of(bytes: &[u8]) -> Vec<KeyEvent> {
    let text = String::from_utf8_lossy(bytes);
    let mut rest = &*text;
    std::iter::from_fn(|| next_key(&mut rest)).collect()
}

fn complete() -> ReedlineEvent {
    ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext])
}

/// Each function, by readline's name and then by zsh's others.
fn functions() -> Vec<(&'static str, ReedlineEvent)> {
    use {EditCommand as Command, ReedlineEvent as Does};
    let (edit, select) = (|command| Does::Edit(vec![command]), false);
    vec![
        ("accept-line", Does::Enter),
        ("abort send-break", Does::CtrlC),
        ("backward-char", Does::Left),
        ("backward-delete-char", edit(Command::Backspace)),
        ("backward-kill-line unix-line-discard", edit(Command::CutFromLineStart)),
        ("backward-kill-word", edit(Command::CutWordLeft)),
        ("backward-word", edit(Command::MoveWordLeft { select })),
        ("beginning-of-history", Does::FirstHistory),
        ("beginning-of-line", edit(Command::MoveToLineStart { select })),
        ("capitalize-word", edit(Command::CapitalizeWord)),
        ("clear-screen", Does::ClearScreen),
        ("complete menu-complete complete-word expand-or-complete", complete()),
        ("delete-char", edit(Command::Delete)),
        ("downcase-word down-case-word", edit(Command::LowercaseWord)),
        ("end-of-line", edit(Command::MoveToLineEnd { select })),
        ("forward-char", Does::UntilFound(vec![Does::HistoryHintComplete, Does::Right])),
        ("forward-word", edit(Command::MoveWordRight { select })),
        ("history-search-backward history-beginning-search-backward up-line-or-search", Does::Up),
        ("history-search-forward history-beginning-search-forward down-line-or-search", Does::Down),
        ("kill-line", edit(Command::KillLine)),
        ("kill-whole-line", edit(Command::CutCurrentLine)),
        ("kill-word", edit(Command::CutWordRight)),
        ("menu-complete-backward reverse-menu-complete", Does::MenuPrevious),
        ("next-history down-history down-line-or-history", Does::Down),
        ("previous-history up-history up-line-or-history", Does::Up),
        ("redo", edit(Command::Redo)),
        ("redraw-current-line redisplay", Does::Repaint),
        ("reverse-search-history history-incremental-search-backward", Does::SearchHistory),
        ("transpose-chars", edit(Command::SwapGraphemes)),
        ("transpose-words", edit(Command::SwapWords)),
        ("undo", edit(Command::Undo)),
        ("unix-word-rubout", edit(Command::CutBigWordLeft)),
        ("upcase-word up-case-word", edit(Command::UppercaseWord)),
        ("vi-movement-mode vi-cmd-mode", Does::SwitchMode(PromptViMode::Normal.into())),
        ("yank", edit(Command::PasteCutBufferBefore)),
    ]
}

pub(super) fn function_names() -> Vec<&'static str> {
    let mut names = Vec::from_iter(functions().into_iter().flat_map(|each| each.0.split(' ')).chain(LAST_ARGUMENT));
    names.sort_unstable();
    names
}

/// Why the editor was left in the middle of a line.
#[derive(Default)]
pub(super) struct Detour {
    pub(super) action: Option<Action>,
    /// Keys that came in the same burst, which the editor would drop.
    pub(super) later: Vec<ReedlineEvent>,
}

pub(super) struct Keys {
    inner: Box<dyn EditMode>,
    /// The person's come first, and then readline's where the editor's differ.
    bindings: Vec<(Keymap, Vec<KeyEvent>, Action)>,
    /// The start of a longer binding.
    held: Vec<KeyEvent>,
    macro_keys: usize,
    detour: Arc<Mutex<Detour>>,
}

impl Keys {
    pub(super) fn new(prompt: Arc<Prompt>, detour: Arc<Mutex<Detour>>) -> Keys {
        let usual = [
            ("\t", "complete"),
            ("\x1b[Z", "menu-complete-backward"),
            ("\x17", "unix-word-rubout"),
            ("\x15", "unix-line-discard"),
        ];
        let usual = [Keymap::Emacs, Keymap::ViInsert].into_iter().flat_map(|keymap| usual.map(|each| (keymap, each)));
        let emacs = [("\x1b.", LAST_ARGUMENT[0]), ("\x19", "yank"), ("\x1f", "undo"), ("\x18\x15", "undo")];
        let usual = usual.chain(emacs.map(|each| (Keymap::Emacs, each)));
        let usual =
            usual.map(|(keymap, (keys, name))| (keymap, keys_of(keys.as_bytes()), Action::Function(name.to_owned())));
        let own = prompt.bindings.iter().map(|(keymap, keys, action)| (*keymap, keys_of(keys), action.clone()));
        let inner: Box<dyn EditMode> = if prompt.is_vi { Box::new(Vi::default()) } else { Box::new(Emacs::default()) };
        Keys { inner, bindings: own.chain(usual).collect(), held: Vec::new(), macro_keys: 0, detour }
    }

    fn keymap(&self) -> Keymap {
        match self.inner.edit_mode() {
            PromptEditMode::Vi(PromptViMode::Insert) => Keymap::ViInsert,
            PromptEditMode::Vi(_) => Keymap::ViCommand,
            _ => Keymap::Emacs,
        }
    }

    fn press(&mut self, key: KeyEvent, events: &mut Vec<ReedlineEvent>) {
        let keymap = self.keymap();
        // Escape and the next key come as one when they are typed quickly.
        let escaped = (keymap != Keymap::Emacs && key.modifiers.contains(KeyModifiers::ALT))
            .then(|| [KeyCode::Esc.into(), KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT)]);
        self.held.push(key);
        let mut fitting = self.bindings.iter().filter(|(own, keys, _)| *own == keymap && keys.starts_with(&self.held));
        if let Some((_, _, action)) = fitting.clone().find(|(_, keys, _)| keys.len() == self.held.len()) {
            let action = action.clone();
            self.held.clear();
            return self.act(action, events);
        }
        if fitting.next().is_some() {
            return;
        }
        let held = std::mem::take(&mut self.held);
        if let (Some(keys), 1) = (escaped, held.len()) {
            return keys.into_iter().for_each(|key| self.press(key, events));
        }
        if let Ok(raw) = Event::Key(held[0]).try_into() {
            let event = self.inner.parse_event(raw);
            self.emit(event, events);
        }
        held[1..].iter().for_each(|key| self.press(*key, events));
    }

    fn emit(&self, event: ReedlineEvent, events: &mut Vec<ReedlineEvent>) {
        let mut detour = lock(&self.detour);
        if detour.action.is_some() { detour.later.push(event) } else { events.push(event) }
    }

    fn act(&mut self, action: Action, events: &mut Vec<ReedlineEvent>) {
        let known = |name: &str| functions().into_iter().find(|each| each.0.split(' ').any(|own| own == name));
        match action {
            Action::Function(name) if let Some((_, event)) = known(&name) => self.emit(event, events),
            Action::Macro(text) => {
                for key in keys_of(&text) {
                    self.macro_keys += 1;
                    if self.macro_keys <= MOST_MACRO_KEYS {
                        self.press(key, events);
                    }
                }
            }
            action => {
                self.emit(ReedlineEvent::ExecuteHostCommand(String::new()), events);
                lock(&self.detour).action.get_or_insert(action);
            }
        }
    }
}

impl EditMode for Keys {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        let key = match Event::from(event) {
            Event::Key(key) => key,
            other => return other.try_into().map_or(ReedlineEvent::None, |raw| self.inner.parse_event(raw)),
        };
        let mut events = Vec::new();
        self.macro_keys = 0;
        self.press(key, &mut events);
        // The editor joins a burst of edits into one, and would miss an abbreviation before a space in it.
        if events.len() == 1 && key.code != KeyCode::Char(' ') {
            events.remove(0)
        } else {
            ReedlineEvent::Multiple(events)
        }
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.inner.edit_mode()
    }

    fn handle_mode_specific_event(&mut self, event: ReedlineEvent) -> EventStatus {
        self.inner.handle_mode_specific_event(event)
    }
}
