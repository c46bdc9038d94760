//! The thread that reads lines, one for each request of the shell's.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nu_ansi_term::Style;
use reedline::{
    ColumnarMenu, Completer, CompletionResult, DefaultHinter, EditCommand, MenuBuilder, Reedline, ReedlineEvent,
    ReedlineMenu, Signal, Span, Suggestion,
};
use tellin::terminal::{Action, Draft, Event, Prompt, Request, outline};

use super::history::Store;
use super::keys::{self, Keys};
use super::painting::{Painter, Shown};
use super::{Place, Post, expansion, modes};
use crate::{complain, inert, reason};

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The shell, as this thread sees it.
struct Link {
    requests: Mutex<Receiver<Request>>,
    post: Post<Event>,
}

struct Editor {
    /// Its settings are changed by value, so it is briefly absent.
    reedline: Option<Reedline>,
    history: Store,
    detour: Arc<Mutex<keys::Detour>>,
    /// For `!!`: this shell's own last line, whatever others have entered since.
    last_line: Option<String>,
}

pub(super) fn serve(place: Place, requests: Receiver<Request>, post: Post<Event>) {
    /// The shell must not wait for ever on an editor that has panicked.
    struct Farewell(Arc<Link>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.post.send(Event::Lost);
        }
    }
    let Farewell(link) = &Farewell(Arc::new(Link { requests: Mutex::new(requests), post }));
    let mut editor = Editor::new(Store::open(place), link.clone());
    loop {
        let Ok(Request::Edit(prompt)) = lock(&link.requests).recv() else { return };
        match editor.read(*prompt) {
            Ok(event) => link.post.send(event),
            Err(error) => return complain(&format!("cannot read the terminal: {}", reason(&error))),
        }
    }
}

impl Editor {
    fn new(history: Store, link: Arc<Link>) -> Editor {
        let has_colors = crate::review::has_colors();
        let menu = ColumnarMenu::default().with_name(keys::MENU).with_marker("");
        let mut reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(has_colors)
            .with_history(Box::new(history.clone()))
            .with_completer(Box::new(Asker { link, last: None }))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true);
        // Without colour, a suggestion would look like what was typed.
        if has_colors {
            reedline = reedline.with_hinter(Box::new(DefaultHinter::default().with_style(Style::new().dimmed())));
        }
        Editor { reedline: Some(super::messages::shown_by(reedline)), history, detour: Arc::default(), last_line: None }
    }

    fn read(&mut self, prompt: Prompt) -> io::Result<Event> {
        modes::settle(prompt.was_interrupted);
        let prompt = Arc::new(prompt);
        // The editor asks where the cursor is through standard output.
        let event = if io::stdout().is_terminal() { self.edit(&prompt)? } else { read_plainly(&prompt)? };
        let Event::Line(mut line) = event else { return Ok(event) };
        if prompt.expands_history {
            match expansion::expand(&line, prompt.syntax, || self.last_line()) {
                Ok(None) => {}
                Ok(Some(expanded)) => {
                    writeln!(io::stderr(), "{expanded}")?;
                    line = expanded;
                }
                Err(message) => {
                    complain(&message);
                    return Ok(Event::Line(String::new()));
                }
            }
        }
        if prompt.keeps_history && !line.trim().is_empty() && !(prompt.ignores_space && line.starts_with(' ')) {
            self.history.add(&line);
            self.last_line = Some(line.clone());
        }
        Ok(Event::Line(line))
    }

    fn last_line(&self) -> Option<String> {
        self.last_line.clone().or_else(|| self.history.last())
    }

    fn edit(&mut self, prompt: &Arc<Prompt>) -> io::Result<Event> {
        let (mut draft, mut is_accepted) = (prompt.draft.clone(), prompt.is_accepted);
        loop {
            let mut reedline = (self.reedline.take().ok_or(io::ErrorKind::Other)?)
                .with_edit_mode(Box::new(Keys::new(prompt.clone(), self.detour.clone())))
                .with_highlighter(Box::new(Painter(prompt.clone())))
                .with_validator(Box::new(Painter(prompt.clone())))
                .with_abbreviations(prompt.abbreviations.iter().cloned().collect());
            if let Some(Draft { text, cursor: position }) = draft.take() {
                let place = EditCommand::MoveToPosition { position, select: false };
                reedline.run_edit_commands(&[EditCommand::Clear, EditCommand::InsertString(text), place]);
            }
            for event in std::mem::take(&mut *lock(&self.detour)).later {
                match event {
                    ReedlineEvent::Edit(commands) => reedline.run_edit_commands(&commands),
                    event => is_accepted |= event == ReedlineEvent::Enter,
                }
            }
            let reedline = self.reedline.insert(reedline.with_immediately_accept(std::mem::take(&mut is_accepted)));
            match reedline.read_line(&Shown::new(prompt))? {
                Signal::Success(line) => return Ok(Event::Line(line)),
                Signal::CtrlD => return Ok(Event::End),
                Signal::HostCommand(_) => {}
                _ => return Ok(Event::Abandoned),
            }
            let mut now = Draft {
                text: reedline.current_buffer_contents().to_owned(),
                cursor: reedline.current_insertion_point(),
            };
            let action = lock(&self.detour).action.clone();
            match action {
                Some(Action::Function(name)) if keys::LAST_ARGUMENT.contains(&&*name) => {
                    let line = self.last_line().unwrap_or_default();
                    let word = expansion::last_word(&line, prompt.syntax);
                    now.text.insert_str(now.cursor, word);
                    now.cursor += word.len();
                }
                Some(Action::Function(name)) => complain(&format!("zle: no such widget `{}'", inert(&name))),
                Some(action) => return Ok(Event::Widget(action, now)),
                None => {}
            }
            draft = Some(now);
        }
    }
}

/// With only the editing that the terminal itself does.
fn read_plainly(prompt: &Prompt) -> io::Result<Event> {
    let mut text = String::new();
    loop {
        write!(io::stderr(), "{}", if text.is_empty() { &prompt.left } else { &prompt.continuation })?;
        if io::stdin().read_line(&mut text)? == 0 {
            return Ok(if text.is_empty() { Event::End } else { Event::Line(text) });
        }
        let line = text.strip_suffix('\n').unwrap_or(&text);
        if outline(line.as_bytes(), prompt.syntax).is_complete {
            return Ok(Event::Line(line.to_owned()));
        }
    }
}

/// Asks the shell for completions, and waits.
struct Asker {
    link: Arc<Link>,
    /// One Tab asks several times, and a completion function should run once.
    last: Option<(Draft, std::time::Instant, Vec<Suggestion>)>,
}

/// How long an answer counts as part of the same keystroke.
const SAME_KEYSTROKE: std::time::Duration = std::time::Duration::from_millis(20);

impl Completer for Asker {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let draft = Draft { text: line.to_owned(), cursor: line.floor_char_boundary(cursor) };
        if let Some((_, _, known)) =
            self.last.as_ref().filter(|last| last.0 == draft && last.1.elapsed() < SAME_KEYSTROKE)
        {
            return CompletionResult::fresh(known.clone());
        }
        let answer = modes::with_signals(|| {
            self.link.post.send(Event::Complete(draft.clone()));
            lock(&self.link.requests).recv()
        });
        let Ok(Request::Offer(offer)) = answer else { return CompletionResult::fresh(Vec::new()) };
        let suggestions = Vec::from_iter(offer.candidates.into_iter().map(|candidate| Suggestion {
            value: candidate.text,
            display_override: Some(inert(&candidate.shown)),
            span: Span::new(line.floor_char_boundary(offer.start.min(draft.cursor)), draft.cursor),
            append_whitespace: candidate.is_final,
            ..Suggestion::default()
        }));
        self.last = Some((draft, std::time::Instant::now(), suggestions.clone()));
        CompletionResult::fresh(suggestions)
    }
}
