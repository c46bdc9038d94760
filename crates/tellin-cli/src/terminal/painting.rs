//! How the prompt and the line look, and when a line is complete.

use std::borrow::Cow;
use std::sync::{Arc, Once};

use nu_ansi_term::{Color, Style};
use reedline::{
    AbbrExpandContext, Highlighter, PromptEditMode, PromptHistorySearch, PromptHistorySearchStatus, StyledText,
    ValidationResult, Validator,
};
use tellin::terminal::{Prompt, Role, outline};

use super::modes;
use crate::inert;

pub(super) struct Shown<'a> {
    prompt: &'a Prompt,
    /// The editor's first call comes just after it has set the terminal's modes.
    first: Once,
}

impl Shown<'_> {
    pub(super) fn new(prompt: &Prompt) -> Shown<'_> {
        Shown { prompt, first: Once::new() }
    }
}

impl reedline::Prompt for Shown<'_> {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.first.call_once(modes::process_output);
        Cow::from(&self.prompt.left)
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        Cow::from(&self.prompt.right)
    }

    fn render_prompt_indicator(&self, _mode: PromptEditMode) -> Cow<'_, str> {
        Cow::from("")
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        Cow::from(&self.prompt.continuation)
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let failed = if matches!(search.status, PromptHistorySearchStatus::Failing) { "failed " } else { "" };
        format!("({failed}search: {}) ", inert(&search.term)).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }

    fn get_prompt_multiline_color(&self) -> Color {
        Color::Default
    }

    fn get_indicator_color(&self) -> Color {
        Color::Default
    }

    fn get_prompt_right_color(&self) -> Color {
        Color::Default
    }

    fn right_prompt_on_last_line(&self) -> bool {
        true
    }
}

/// Judges the line with the shell's own parser.
pub(super) struct Painter(pub(super) Arc<Prompt>);

fn style(role: Role) -> Style {
    match role {
        Role::Command => Color::Green.normal(),
        Role::Argument => Style::new(),
        Role::Quoted => Color::Yellow.normal(),
        Role::Assignment => Color::Blue.normal(),
        Role::Keyword => Color::Purple.normal(),
        Role::Operator => Color::Cyan.normal(),
        Role::Comment => Style::new().dimmed(),
    }
}

impl Highlighter for Painter {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        let mut roles = vec![Role::Argument; line.len()];
        for (range, role) in outline(line.as_bytes(), self.0.syntax).tokens.into_iter().rev() {
            roles.get_mut(range).unwrap_or_default().fill(role);
        }
        let (mut styled, mut start) = (StyledText::new(), 0);
        for end in (1..=line.len()).filter(|&end| line.is_char_boundary(end)) {
            if roles.get(end) != Some(&roles[start]) {
                styled.push((style(roles[start]), line[start..end].to_owned()));
                start = end;
            }
        }
        styled
    }

    /// Only a command's name is an abbreviation. The editor cannot forget one, so an erased one is passed over here.
    fn should_expand_abbr(&self, line: &str, start: usize, _context: AbbrExpandContext) -> bool {
        let word = line[start..].split_whitespace().next().unwrap_or_default();
        self.0.abbreviations.iter().any(|(name, _)| name == word)
            && outline(line.as_bytes(), self.0.syntax).tokens.contains(&(start..start + word.len(), Role::Command))
    }
}

impl Validator for Painter {
    fn validate(&self, line: &str) -> ValidationResult {
        match outline(line.as_bytes(), self.0.syntax).is_complete {
            true => ValidationResult::Complete,
            false => ValidationResult::Incomplete,
        }
    }
}
