//! Pathname expansion.

use tellin_kernel::memory::Counted;
use tellin_kernel::{Errno, FileKind};
use tellin_text::pattern;

use crate::interrupt::{Interrupt, Run};
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// Splits at `separator`, but not inside the group of an extended glob or, for `:`, inside brackets.
fn split(text: &[u8], separator: u8) -> Vec<&[u8]> {
    let (mut pieces, mut start, mut depth, mut escaped) = (Vec::new(), 0, 0_usize, false);
    let last_close = memchr::memrchr(b')', text);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            _ if std::mem::take(&mut escaped) && byte != b'/' => {}
            b'\\' => escaped = true,
            b'(' if last_close > Some(at) => depth += 1,
            b'[' if separator == b':' => depth += 1,
            b']' if separator == b':' => depth = depth.saturating_sub(1),
            b')' => depth = depth.saturating_sub(1),
            _ if byte == separator && depth == 0 => {
                pieces.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

impl Shell<'_> {
    /// Puts the matching names in place of each collected word that is a pattern.
    pub fn expand_patterns(&mut self) -> Run {
        if self.is_zsh() {
            return self.expand_globs();
        }
        let patterns = std::mem::take(&mut self.words.patterns);
        let Some(&(first, _)) = patterns.first() else { return Ok(()) };
        let mut patterns = patterns.iter().peekable();
        for (position, word) in (first..).zip(self.stacks.take_values(first)?.drain_from(0)) {
            let Some((_, pattern)) = patterns.next_if(|(at, _)| *at == position) else {
                self.stacks.values.push(word)?;
                continue;
            };
            let mut names = self.glob(pattern)?;
            if !names.is_empty() {
                self.stacks.values.take_from(&mut names, 0)?;
            } else if self.options.has(Flag::FailGlob) {
                return Err(self.abort(text!("no match: ", word)));
            } else if !self.options.has(Flag::NullGlob) {
                self.stacks.values.push(word)?;
            }
        }
        Ok(())
    }

    /// The paths that match, sorted.
    pub fn glob(&self, source: &[u8]) -> Run<Counted<Value>> {
        let (extglob, globstar) = (self.options.has(Flag::ExtGlob), self.options.has(Flag::GlobStar));
        self.process.tick(source.len())?;
        self.mark_origin();
        let mut components = split(source, b'/');
        // Before a final `**`, bash keeps the slash after a directory only if it was spelled out.
        let is_spelled_out = !components[..components.len() - 1].iter().any(|part| pattern::has_magic(part, extglob));
        components.dedup_by(|next, previous| globstar && *next == b"**" && *previous == b"**");
        // Each path so far is empty or ends in a slash, until the last component.
        let mut paths = Counted::collect([Value::EMPTY])?;
        for (index, &component) in components.iter().enumerate() {
            let last = index + 1 == components.len();
            let mut found = Counted::new();
            for path in paths.iter() {
                if globstar && component == b"**" {
                    if !last {
                        found.push(path.clone())?;
                    } else if self.process.stat(path).is_ok() {
                        found.push(path.slice(0..path.len() - usize::from(!is_spelled_out && path.len() > 1)))?;
                    }
                    self.descendants(path, last, components.get(index + 1) == Some(&&b""[..]), &mut found)?;
                } else if pattern::has_magic(component, extglob) {
                    self.matching_entries(path, &Value::new(component), last, &mut found)?;
                } else {
                    let joined = text!(path, pattern::unescape(component), if last { "" } else { "/" });
                    self.process.tick(1 + joined.len() / 64)?;
                    if !last || self.process.lstat(&joined).is_ok() {
                        found.push(joined.into())?;
                    }
                }
            }
            paths = found;
        }
        self.drop_ignored(&mut paths)?;
        self.process.tick(paths.len() * 4)?;
        paths.sort_unstable();
        Ok(paths)
    }

    pub fn entries(&self, directory: &[u8]) -> Run<Vec<tellin_kernel::DirectoryEntry>> {
        match self.process.read_dir(if directory.is_empty() { b"." } else { directory }) {
            Err(Errno::Stopped) => Err(Interrupt::Stopped),
            entries => Ok(entries.unwrap_or_default()),
        }
    }

    fn matching_entries(&self, directory: &[u8], component: &Value, last: bool, found: &mut Counted<Value>) -> Run {
        let pattern = self.pattern(component, self.options.has(Flag::ExtGlob), self.options.has(Flag::NoCaseGlob))?;
        let (fuel, slash) = (self.fuel(), if last { "" } else { "/" });
        for dots in [&b"."[..], b".."].into_iter().filter(|_| !self.options.has(Flag::GlobSkipDots)) {
            if pattern.matches_file_name(dots, &fuel)? && self.process.stat(&text!(directory, dots)).is_ok() {
                found.push(text!(directory, dots, slash).into())?;
            }
        }
        for entry in self.entries(directory)? {
            self.process.tick(1)?;
            let matches = if self.options.has(Flag::DotGlob) {
                pattern.matches(&entry.name, &fuel)?
            } else {
                pattern.matches_file_name(&entry.name, &fuel)?
            };
            if matches && (last || matches!(entry.kind, FileKind::Directory | FileKind::Symlink)) {
                found.push(text!(directory, entry.name, slash).into())?;
            }
        }
        Ok(())
    }

    /// `**`: all below a directory. It lists a link to a directory only at the end, and never enters one.
    fn descendants(&self, top: &Value, last: bool, before_slash: bool, found: &mut Counted<Value>) -> Run {
        let mut pending = Counted::collect([top.clone()])?;
        while let Some(directory) = pending.pop() {
            for entry in self.entries(&directory)? {
                self.process.tick(1)?;
                if entry.name.starts_with(b".") && !self.options.has(Flag::DotGlob) {
                    continue;
                }
                let path = text!(directory, entry.name);
                if entry.kind == FileKind::Directory {
                    pending.push(text!(path, "/").into())?;
                }
                if last {
                    found.push(path.into())?;
                } else if entry.kind == FileKind::Directory
                    || (entry.kind == FileKind::Symlink && (before_slash || !top.is_empty()))
                {
                    found.push(text!(path, "/").into())?;
                }
            }
        }
        Ok(())
    }

    /// `GLOBIGNORE`, whose patterns match a path one component at a time.
    fn drop_ignored(&self, paths: &mut Counted<Value>) -> Run {
        let Some(ignored) = self.setting(Slot::GLOBIGNORE).filter(|ignored| !ignored.is_empty()) else { return Ok(()) };
        let (extglob, ignore_case) = (self.options.has(Flag::ExtGlob), self.options.has(Flag::NoCaseGlob));
        let mut kept = Counted::new();
        'paths: for path in paths.drain_from(0) {
            let names: Vec<&[u8]> = path.split(|&byte| byte == b'/').collect();
            if matches!(names.last().copied(), Some(b"." | b"..")) {
                continue;
            }
            'patterns: for source in split(&ignored, b':') {
                self.process.tick(1 + source.len())?;
                let components = split(source, b'/');
                // Bash lets a final `*` run on past a slash.
                let runs_on = source.ends_with(b"*") && !source.ends_with(b"\\*") && names.len() > components.len();
                if components.len() != names.len() && !runs_on {
                    continue;
                }
                for (component, name) in components.into_iter().zip(&names) {
                    if !self.pattern(&Value::new(component), extglob, ignore_case)?.matches(name, &self.fuel())? {
                        continue 'patterns;
                    }
                }
                continue 'paths;
            }
            kept.push(path)?;
        }
        *paths = kept;
        Ok(())
    }
}
