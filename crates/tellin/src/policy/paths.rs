//! Rules on paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};
use tellin_kernel::{Errno, PathRules};

use super::Policy;
use crate::Error;

/// Rules on paths bind scripts, in mounts and in the sandbox's own files, but not the file API.
///
/// A pattern is a glob with `*`, `?`, `[…]`, `{…,…}` and `**`. One that starts with `/` is a path of the sandbox; any
/// other matches at every depth. A rule that matches a directory covers all that it holds.
impl Policy {
    /// Lets no script list, read or change what matches `pattern`, such as `.env` or `/repo/secrets`.
    pub fn hide(mut self, pattern: &str) -> Policy {
        self.hidden.push(pattern.to_owned());
        self
    }

    /// Lets scripts read what matches `pattern`, such as `.git`, but not create, change, move or remove it.
    pub fn protect(mut self, pattern: &str) -> Policy {
        self.protected.push(pattern.to_owned());
        self
    }

    pub(crate) fn path_rules(&self) -> Result<Option<Arc<dyn PathRules>>, Error> {
        if self.hidden.is_empty() && self.protected.is_empty() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Rules { hidden: Patterns::new(&self.hidden)?, protected: Patterns::new(&self.protected)? })))
    }
}

/// The globs for what `pattern` matches, and for what lies below that. A pattern that could never match is an error,
/// since it would leave the policy looser than its author meant.
pub(crate) fn globs(pattern: &str) -> Result<[Glob; 2], String> {
    let trimmed = pattern.trim_end_matches('/');
    if trimmed.strip_prefix('/').unwrap_or(trimmed).split('/').any(|name| matches!(name, "" | "." | "..")) {
        return Err("expected a name such as .env, or an absolute path with no `.' or `..'".to_owned());
    } else if pattern.starts_with(['~', '!']) || pattern.trim() != pattern {
        return Err("`~', `!' and blanks at the ends have no meaning here; write [~] for the character".to_owned());
    } else if is_list(pattern) {
        return Err("give each pattern by itself; write [,] for the character".to_owned());
    }
    let whole = if trimmed.starts_with('/') { trimmed.to_owned() } else { format!("/**/{trimmed}") };
    let glob = |text: &str| {
        let built = GlobBuilder::new(text).literal_separator(true).backslash_escape(true).build();
        built.map_err(|error| error.kind().to_string())
    };
    Ok([glob(&whole)?, glob(&format!("{whole}/**"))?])
}

/// Whether a comma stands outside all brackets and braces.
fn is_list(pattern: &str) -> bool {
    let mut depth = 0usize;
    pattern.chars().any(|letter| {
        depth = (depth + usize::from("[{".contains(letter))).saturating_sub(usize::from("]}".contains(letter)));
        letter == ',' && depth == 0
    })
}

struct Patterns {
    texts: Vec<String>,
    /// Two for each text.
    globs: GlobSet,
}

impl Patterns {
    fn new(texts: &[String]) -> Result<Patterns, Error> {
        let refuse = |text: &str, cause| Error::new(Errno::EINVAL, format!("bad path rule `{text}': {cause}"));
        let pairs = texts.iter().map(|text| globs(text).map_err(|cause| refuse(text, cause)));
        let globs = GlobSet::new(pairs.collect::<Result<Vec<_>, _>>()?.as_flattened());
        let globs = globs.map_err(|error| refuse(error.glob().unwrap_or_default(), error.kind().to_string()))?;
        Ok(Patterns { texts: texts.to_vec(), globs })
    }

    fn find(&self, path: &[u8]) -> Option<&str> {
        let path = OsStr::from_bytes(path);
        self.globs.is_match(path).then(|| &*self.texts[self.globs.matches(path)[0] / 2])
    }
}

struct Rules {
    hidden: Patterns,
    protected: Patterns,
}

impl PathRules for Rules {
    fn hiding(&self, path: &[u8]) -> Option<&str> {
        self.hidden.find(path)
    }

    fn protecting(&self, path: &[u8]) -> Option<&str> {
        self.protected.find(path)
    }
}
