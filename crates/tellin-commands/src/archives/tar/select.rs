//! The names on the command line, and the patterns that choose and exclude members.

use crate::frame::*;
use tellin_kernel::memory::Charge;
use tellin_text::Fuel;
use tellin_text::pattern::{self, Pattern};

/// The options that say how the names after them match. `None` is the default, which depends on the name's role.
#[derive(Clone, Copy, Default)]
pub struct Matching {
    pub wildcards: Option<bool>,
    pub anchored: Option<bool>,
    pub ignore_case: bool,
    pub no_recursion: bool,
}

/// Matches a name, and with it all that is below.
pub struct Rule {
    patterns: Vec<Pattern>,
    _charge: Charge,
}

impl Rule {
    pub fn new(text: &[u8], matching: Matching, is_exclusion: bool, utf8: bool) -> Result<Rule> {
        let _charge = Charge::new(1024 + text.len() * 128)?;
        let is_literal = !matching.wildcards.unwrap_or(is_exclusion);
        let escaped = |&byte| (is_literal && pattern::is_special(byte)).then_some(b'\\').into_iter().chain([byte]);
        let text: Vec<u8> = text.iter().flat_map(escaped).collect();
        let options = pattern::Options { extglob: false, ignore_case: matching.ignore_case, utf8 };
        let mut patterns = Vec::new();
        for start in ["", "*/"].iter().take(if matching.anchored.unwrap_or(!is_exclusion) { 1 } else { 2 }) {
            for end in ["", "/*"].iter().take(if matching.no_recursion { 1 } else { 2 }) {
                patterns.push(Pattern::new(&[start.as_bytes(), &text, end.as_bytes()].concat(), options)?);
            }
        }
        Ok(Rule { patterns, _charge })
    }

    /// `name` has no slash at its end.
    pub fn matches(&self, name: &[u8], fuel: Fuel) -> Result<bool> {
        for pattern in &self.patterns {
            if !fuel(1) {
                return Err(Errno::Stopped.into());
            } else if pattern.matches(name, fuel)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The position of the first rule that matches.
pub fn find(rules: &[Rule], name: &[u8], fuel: Fuel) -> Result<Option<usize>> {
    for (index, rule) in rules.iter().enumerate() {
        if rule.matches(name, fuel)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A file or a member that was asked for, with the options that were in force.
pub struct Name {
    pub text: tellin_kernel::memory::Buffer,
    pub matching: Matching,
    /// How many of the `-C` options and of the exclusions came before it.
    pub directories: usize,
    pub exclusions: usize,
}

pub const VERSION_CONTROL: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .arch-ids \
    {arch} =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs";
pub const BACKUPS: &str = ".#* *~ #*#";
