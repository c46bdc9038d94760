//! Running the shell's code for a key, with the line in variables.

use super::{Action, Draft, RunningWidget, lossy};
use crate::interrupt::Run;
use crate::machine::{Origin, Shell, Trap};
use crate::value::{Value, decimal};

/// Holds the place of the `DEBUG` trap while a widget runs, so that no other command pays for keeping `BUFFER` and
/// its parts in step. No script can write a NUL.
pub const TIE_BUFFER: &[u8] = &[0];

const VARIABLES: [&str; 7] = ["READLINE_LINE", "READLINE_POINT", "BUFFER", "LBUFFER", "RBUFFER", "CURSOR", "WIDGET"];

impl Draft {
    /// Variables count the cursor in characters.
    fn with_cursor_at(text: String, characters: i64) -> Draft {
        let cursor = text.char_indices().nth(characters.max(0) as usize).map_or(text.len(), |(index, _)| index);
        Draft { text, cursor }
    }

    pub(super) fn characters_before_cursor(&self) -> usize {
        self.text[..self.cursor].chars().count()
    }
}

impl Shell<'_> {
    pub(super) fn run_widget(&mut self, action: &Action, draft: Draft) -> Run<RunningWidget> {
        let trap = self.traps.listed(Trap::Debug).cloned();
        let unchanged = RunningWidget { draft: draft.clone(), ..RunningWidget::default() };
        let widget = self.aside(|shell| {
            shell.edit(|editing| editing.widget = Some(unchanged.clone()))?;
            match action {
                Action::Widget(name) => shell.run_zsh_widget(name, &draft)?,
                Action::Command(command) => shell.run_bound_command(command, &draft)?,
                Action::Function(_) | Action::Macro(_) => {}
            }
            Ok(shell.editing().widget.clone())
        })?;
        if matches!(action, Action::Widget(_)) {
            self.set_trap(Trap::Debug, trap);
        }
        self.aside(|shell| {
            shell.edit(|editing| editing.widget = None)?;
            let own = if matches!(action, Action::Widget(_)) { &VARIABLES[2..] } else { &VARIABLES[..2] };
            own.iter().try_for_each(|name| shell.slot(name.as_bytes()).and_then(|slot| shell.unset(slot)).map(drop))
        })?;
        Ok(widget.flatten().unwrap_or(unchanged))
    }

    fn string(&mut self, name: &str) -> Run<String> {
        Ok(lossy(&self.text_of(name.as_bytes())?.unwrap_or_default()))
    }

    fn run_bound_command(&mut self, command: &[u8], draft: &Draft) -> Run {
        self.assign_named(b"READLINE_LINE", Value::new(draft.text.as_bytes()))?;
        self.assign_named(b"READLINE_POINT", Value::number(draft.characters_before_cursor()))?;
        self.evaluate_source(&Value::new(command), Origin::Eval)?;
        let point = decimal(self.string("READLINE_POINT")?.as_bytes()).unwrap_or(0);
        let draft = Draft::with_cursor_at(self.string("READLINE_LINE")?, point);
        self.edit(|editing| editing.widget = Some(RunningWidget { draft, ..RunningWidget::default() }))
    }

    fn run_zsh_widget(&mut self, name: &str, draft: &Draft) -> Run {
        let name = Value::new(name.as_bytes());
        let function = self.editing().widgets.get(&name).cloned().unwrap_or_default();
        self.set_text(b"WIDGET", name)?;
        let cursor = self.slot(b"CURSOR")?;
        self.variables.set_attributes(cursor, crate::variables::Attributes::INTEGER, Default::default())?;
        self.show_draft(draft.clone())?;
        self.set_trap(Trap::Debug, Some(Value::new(TIE_BUFFER)));
        self.call_function(&function, &[])?;
        self.tie_buffer()
    }

    pub(crate) fn show_draft(&mut self, draft: Draft) -> Run {
        let (left, right) = draft.text.split_at(draft.cursor);
        for (name, text) in [("BUFFER", &*draft.text), ("LBUFFER", left), ("RBUFFER", right)] {
            self.set_text(name.as_bytes(), Value::new(text.as_bytes()))?;
        }
        self.set_text(b"CURSOR", Value::number(draft.characters_before_cursor()))?;
        self.edit(|editing| editing.widget.get_or_insert_default().draft = draft)
    }

    /// Makes `BUFFER`, `LBUFFER`, `RBUFFER` and `CURSOR` agree with whichever of them the last command changed.
    pub(crate) fn tie_buffer(&mut self) -> Run {
        let Some(old) = self.editing().widget.as_ref().map(|widget| widget.draft.clone()) else { return Ok(()) };
        let (left, right) = (self.string("LBUFFER")?, self.string("RBUFFER")?);
        let new = if (&*left, &*right) == old.text.split_at(old.cursor) {
            let cursor = decimal(self.string("CURSOR")?.as_bytes()).unwrap_or(0);
            Draft::with_cursor_at(self.string("BUFFER")?, cursor)
        } else {
            Draft { cursor: left.len(), text: left + &right }
        };
        if new == old { Ok(()) } else { self.show_draft(new) }
    }
}
