//! The names of events, and the patterns that choose among them.

use globset::{GlobBuilder, GlobMatcher};

use crate::Result;

const TOPICS: [(&str, &str); 5] =
    [("shell", "commands"), ("shell", "chpwd"), ("tag", "commands"), ("tag", "chpwd"), ("job", "ended")];
const LONGEST_TAG: usize = 64;
const LONGEST_PATTERN: usize = 256;

fn glob(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).build().ok()?.compile_matcher())
}

/// Refuses a pattern that no event could match, since its subscriber would wait for ever.
pub(crate) fn pattern(text: &str) -> Result<GlobMatcher> {
    let compile = || {
        let (scope, topic) = text.rsplit_once('.').filter(|_| text.len() <= LONGEST_PATTERN)?;
        let (kind, name) = scope.split_once(':').or((scope == "*").then_some(("*", "*")))?;
        let is_name = !name.is_empty() && (kind == "tag" || kind == "*" || !name.contains(char::is_alphabetic));
        let (kind, topic) = (glob(kind)?, glob(topic)?);
        TOPICS.iter().find(|known| is_name && kind.is_match(known.0) && topic.is_match(known.1))?;
        glob(text)
    };
    compile().ok_or_else(|| {
        let forms = "shell:ID or tag:NAME with .commands or .chpwd, or job:ID.ended";
        format!("'{}' matches no event; use {forms}", text.escape_debug())
    })
}

pub(crate) fn check_tag(tag: &str) -> Result {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if tag.starts_with(char::is_alphabetic) && tag.len() <= LONGEST_TAG && tag.chars().all(is_plain) && tag != "all" {
        return Ok(());
    }
    let rule =
        format!("a tag is a letter and then letters, digits, '-', '_' or '.', in {LONGEST_TAG} bytes, but not 'all'");
    Err(format!("invalid tag '{}': {rule}", tag.escape_debug()))
}
