//! The messages of commits and tags.

use crate::console::Child;
use crate::prelude::*;

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// The first paragraph, on one line.
pub fn subject(message: &[u8]) -> Vec<u8> {
    bstr::join(
        " ",
        message
            .lines()
            .skip_while(|line| is_blank(line))
            .take_while(|line| !is_blank(line))
            .map(<[u8]>::trim_ascii_end),
    )
}

/// What follows the first paragraph.
pub fn body(message: &[u8]) -> &[u8] {
    let rest = message.lines_with_terminator().skip_while(|line| is_blank(line)).skip_while(|line| !is_blank(line));
    &message[message.len() - rest.skip_while(|line| is_blank(line)).map(<[u8]>::len).sum::<usize>()..]
}

/// With no blanks at the ends of lines, no empty lines at its ends or in runs, and no lines that start with `comment`.
pub fn cleaned(message: &[u8], comment: Option<&[u8]>) -> Vec<u8> {
    let (mut text, mut is_after_gap) = (Vec::new(), false);
    for line in
        message.lines().filter(|line| comment.is_none_or(|mark| !line.starts_with(mark))).map(<[u8]>::trim_ascii_end)
    {
        if !line.is_empty() {
            text.extend(cat![when(is_after_gap && !text.is_empty(), "\n"), line, "\n"]);
        }
        is_after_gap = line.is_empty();
    }
    text
}

/// The subject, fit to be a file's name.
pub fn slug(message: &[u8]) -> Vec<u8> {
    let line = message.lines().find(|line| !is_blank(line)).unwrap_or_default();
    let words =
        line.split(|byte| !byte.is_ascii_alphanumeric() && !b"._".contains(byte)).filter(|word| !word.is_empty());
    let mut slug = bstr::join("-", words);
    slug.dedup_by(|next, last| *next == b'.' && *last == b'.');
    slug.trim_end_with(|letter| ".-".contains(letter)).to_vec()
}

fn is_trailer(line: &[u8]) -> bool {
    let is_token =
        |token: &[u8]| !token.is_empty() && token.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    line.split_once_str(":").is_some_and(|(token, _)| is_token(token.trim_ascii_end()))
        || line.starts_with(b"(cherry picked from commit ")
}

/// The last paragraph, if it is one of trailers.
pub fn trailers(message: &[u8]) -> &[u8] {
    let last = message.trim_ascii_end().rsplit_once_str("\n\n").map_or(&b""[..], |parts| parts.1);
    let lines = Vec::from_iter(last.lines().filter(|line| !line.starts_with(b" ")));
    let count = lines.iter().filter(|line| is_trailer(line)).count();
    let has_own = lines.iter().any(|line| line.starts_with(b"Signed-off-by: ") || line.starts_with(b"(cherry picked"));
    if count == lines.len() || has_own && 4 * count >= lines.len() { last } else { b"" }
}

/// Adds a line to the trailers, unless it is the last already.
pub fn with_trailer(message: &[u8], line: &[u8]) -> Vec<u8> {
    match trailers(message).lines().next_back() {
        Some(last) if last == line => message.to_vec(),
        last => cat![message.trim_ascii_end(), when(last.is_none(), "\n"), "\n", line, "\n"],
    }
}

impl Git<'_> {
    /// What a comment in a message starts with.
    pub fn comment_mark(&self) -> &[u8] {
        let setting = self.config.get("core.commentstring").or(self.config.get("core.commentchar"));
        setting.filter(|mark| !matches!(*mark, b"" | b"auto")).unwrap_or(b"#")
    }

    /// The message as the editor leaves it in `file`, without comments.
    pub fn edited_message(&self, file: &str, message: &[u8]) -> Result<Vec<u8>> {
        Ok(cleaned(&self.edited(self.editor(), file, message)?, Some(self.comment_mark())))
    }

    pub fn signed_off(&self, message: &[u8]) -> Result<Vec<u8>> {
        Ok(with_trailer(message, &cat!["Signed-off-by: ", self.committer()?.address()]))
    }

    /// What `--message` or `--file` gives.
    pub fn given_message(&self, arguments: &Arguments) -> Result<Option<Vec<u8>>> {
        let paragraphs = arguments.values("--message");
        match (arguments.value("--file"), paragraphs.is_empty()) {
            (Some(_), false) => Err(fatal!["options '-m' and '-F' cannot be used together"]),
            (Some(file), true) => Ok(Some(self.read_user_file(file)?.to_vec())),
            (None, false) => {
                Ok(Some(bstr::join("\n", paragraphs.iter().map(|text| cat![text, when(!text.ends_with(b"\n"), "\n")]))))
            }
            (None, true) => Ok(None),
        }
    }

    /// The command that the user has named as an editor. There is none by default.
    pub fn editor(&self) -> Option<&[u8]> {
        self.variable("GIT_EDITOR")
            .or(self.config.get("core.editor"))
            .or(self.variable("VISUAL"))
            .or(self.variable("EDITOR"))
    }

    /// The text as the editor leaves it in a file of the repository's, or as it is if there is no editor.
    pub fn edited(&self, editor: Option<&[u8]>, name: &str, text: &[u8]) -> Result<Vec<u8>> {
        let Some(editor) = editor else { return Ok(text.to_vec()) };
        self.write(name, text)?;
        if self.run_line(editor, &[&self.path(name)], Child::default())?.0 != 0 {
            return Err(failed!["there was a problem with the editor '", editor, "'"]);
        }
        Ok(self.read(name)?.unwrap_or_default().to_vec())
    }
}
