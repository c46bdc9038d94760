//! The text of `--help`, and of a command's page in the reference.

use super::Declaration;

const HELP_COLUMN: usize = 30;
const WIDTH: usize = 100;

impl Declaration {
    pub fn help(&self) -> String {
        let mut text = String::new();
        for (index, usage) in self.usage.iter().enumerate() {
            text += format!("{} {} {usage}", if index == 0 { "Usage:" } else { "  or: " }, self.name).trim_end();
            text += "\n";
        }
        text += &format!("{}\n\n", self.summary);
        self.describe(["", "", "Not supported:", "Examples:"], text)
    }

    pub fn manual(&self) -> String {
        let mut text = format!("NAME\n  {} - {}\n\nSYNOPSIS\n", self.name, self.summary);
        for usage in self.usage {
            text += format!("  {} {usage}", self.name).trim_end();
            text += "\n";
        }
        self.describe(["\nOPTIONS\n", "NOTES\n", "NOT SUPPORTED\n ", "EXAMPLES"], text)
    }

    /// Adds to `text` the options, the notes, the missing options and the examples, each after its heading.
    fn describe(&self, headings: [&str; 4], mut text: String) -> String {
        text += headings[0];
        for entry in self.entries() {
            let Some(help) = entry.help else { continue };
            let names = format!("  {}{}", if entry.synopsis.starts_with("--") { "    " } else { "" }, entry.synopsis);
            text += &names;
            let mut column = names.len();
            if column + 2 > HELP_COLUMN {
                text += "\n";
                column = 0;
            }
            text += &" ".repeat(HELP_COLUMN - 1 - column);
            wrap(help, HELP_COLUMN - 1, HELP_COLUMN - 1, &mut text);
        }
        if !self.notes.is_empty() {
            text += &format!("\n{}{}\n", headings[1], self.notes.trim_end());
        }
        let missing: Vec<_> =
            self.options.iter().filter(|entry| entry.help.is_none()).map(|entry| entry.synopsis).collect();
        if !missing.is_empty() {
            text += &format!("\n{}", headings[2]);
            wrap(&missing.join("; "), headings[2].len(), 1, &mut text);
        }
        if !self.examples.is_empty() {
            text += &format!("\n{}\n", headings[3]);
        }
        for example in self.examples {
            text += &format!("  $ {}\n", example.script.replace('\n', "\n  > "));
            example.output.lines().for_each(|line| text += &format!("  {line}\n"));
        }
        text
    }
}

/// Appends words, each after a space, to a line that has reached `column`, and ends the last line.
fn wrap(words: &str, mut column: usize, indent: usize, text: &mut String) {
    for word in words.split_whitespace() {
        if column + 1 + word.len() > WIDTH {
            *text += &format!("\n{:indent$}", "");
            column = indent;
        }
        *text += &format!(" {word}");
        column += 1 + word.len();
    }
    text.push('\n');
}
