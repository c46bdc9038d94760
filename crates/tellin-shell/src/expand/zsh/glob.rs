//! zsh's filename generation: the walk, and what its qualifiers then make of the names.

use std::cmp::Ordering;

use tellin_kernel::memory::Counted;
use tellin_kernel::{FileKind, Metadata};
use tellin_text::zsh::pattern::{self, Fit, unescape, unescaped};

use super::Glob;
use super::flags::{compare, merge_sort};
use super::qualifiers::{Condition, Qualifiers, SortKey, Test};
use crate::builtins::BuiltinId;
use crate::interrupt::Run;
use crate::machine::{Origin, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

enum Component {
    Name(Vec<u8>),
    Pattern(Glob),
    /// `(pattern/)#`, or `**/` for any name.
    Repeated {
        each: Glob,
        follows: bool,
    },
}

#[derive(Clone)]
struct Found {
    name: Value,
    /// For each key of the order: a figure, or the text that code made.
    keys: Vec<(i128, Value)>,
}

/// Splits at each `separator` that is outside groups and brackets.
fn split(source: &[u8], separator: u8) -> Vec<&[u8]> {
    let (mut pieces, mut start, mut depth, mut bracket) = (Vec::new(), 0, 0usize, None);
    for (at, byte) in unescaped(source) {
        match byte {
            b']' if bracket.is_some_and(|open| at > open + 1) => bracket = None,
            _ if bracket.is_some() && byte != b'/' => {}
            b'[' => bracket = Some(at),
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ if byte == separator && depth == 0 && (separator == b'/' || (at > start && at + 1 < source.len())) => {
                pieces.push(&source[std::mem::replace(&mut start, at + 1)..at]);
            }
            _ => {}
        }
    }
    pieces.push(&source[start..]);
    pieces
}

/// The flags that a component sets for the rest of the path.
fn lasting_flags(mut component: &[u8]) -> Vec<u8> {
    let mut flags = Vec::new();
    while let Some(start) = memchr::memmem::find(component, b"(#") {
        let end = start + memchr::memchr(b')', &component[start..]).map_or(2, |close| close + 1);
        let is_nested = unescaped(&component[..start])
            .fold(0, |depth, (_, byte)| depth + i32::from(byte == b'(') - i32::from(byte == b')'))
            > 0;
        flags.extend(if is_nested || matches!(component.get(start + 2), Some(b's' | b'e' | b'c')) {
            &[]
        } else {
            &component[start..end]
        });
        component = &component[end..];
    }
    flags
}

/// Whether one path lies deeper than another under the directory that they share.
fn by_depth(left: &[u8], right: &[u8]) -> Ordering {
    let common = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let is_deeper = |path: &[u8]| path[common..].strip_suffix(b"/").unwrap_or(&path[common..]).contains(&b'/');
    is_deeper(right).cmp(&is_deeper(left))
}

impl Shell<'_> {
    /// Puts the matching names in place of each collected word that is a pattern.
    pub fn expand_globs(&mut self) -> Run {
        let patterns = std::mem::take(&mut self.words.patterns);
        let Some(&(first, _)) = patterns.first() else { return Ok(()) };
        let (mut patterns, mut has_match) = (patterns.iter().peekable(), false);
        for (position, word) in (first..).zip(self.stacks.take_values(first)?.drain_from(0)) {
            let Some((_, pattern)) = patterns.next_if(|(at, _)| *at == position) else {
                self.stacks.values.push(word)?;
                continue;
            };
            match self.generate(pattern)? {
                Some(mut names) => {
                    has_match |= !names.is_empty();
                    self.stacks.values.take_from(&mut names, 0)?;
                }
                None if self.options.has(Flag::CshNullGlob) => {}
                None if self.options.has(Flag::KeepUnmatched) => self.stacks.values.push(word)?,
                None => return self.unmatched(&text!("no matches found: ", word)),
            }
        }
        if self.options.has(Flag::CshNullGlob) && !has_match { self.unmatched(b"no match") } else { Ok(()) }
    }

    /// zsh globs a program's words after it has forked, so there the error ends that command and not the script.
    fn unmatched(&mut self, message: &[u8]) -> Run {
        let error = self.abort(message);
        let name = self
            .stacks
            .values
            .get(self.stacks.mark)
            .filter(|_| self.is_simple_command() && self.stacks.literals.is_empty());
        if name.is_none_or(|name| {
            self.definitions.function(name).is_some() || (name != "command" && BuiltinId::find_in(name, true).is_some())
        }) {
            return Err(error);
        }
        self.stacks.values.truncate(self.stacks.mark);
        self.stacks.substitution_status = Some(1);
        Ok(())
    }

    /// `None` if nothing matches and that is not allowed for.
    pub fn generate(&mut self, whole: &Value) -> Run<Option<Counted<Value>>> {
        self.mark_origin();
        let mut source = &**whole;
        let qualifiers = self.qualifiers(&mut source)?;
        let options = pattern::Options { ignore_case: self.options.has(Flag::NoCaseGlob), ..self.pattern_options() };
        let mut pieces = if options.extended { split(source, b'~') } else { vec![source] };
        let excluded = pieces.split_off(1);
        let Some((components, flags)) = self.components(pieces[0], options)? else {
            if self.options.has(Flag::NoBadPattern) {
                return Ok(Some(Counted::collect([unescape(whole).into()])?));
            }
            return Err(self.abort(text!("bad pattern: ", unescape(whole))));
        };
        let excluded: Vec<Glob> =
            excluded.iter().map(|each| self.zsh_pattern(&text!(flags, each).into(), false)).collect::<Run<_>>()?;
        let (mut found, mut paths) = (Counted::new(), self.walk(&components, qualifiers.dots)?);
        paths.sort_unstable();
        'paths: for path in paths.iter() {
            for each in &excluded {
                if self.glob_matches(each, path)? {
                    continue 'paths;
                }
            }
            self.qualify(path, &qualifiers, &mut found)?;
            if qualifiers.most.is_some_and(|most| found.len() >= most) {
                break;
            }
        }
        if found.is_empty() && !qualifiers.may_be_empty {
            return Ok(None);
        }
        self.arrange(found, &qualifiers).map(Some)
    }

    /// With the flags that last to the end. `None` for a bad pattern.
    fn components(&self, source: &[u8], options: pattern::Options) -> Run<Option<(Vec<Component>, Vec<u8>)>> {
        self.process.tick(source.len())?;
        let (mut components, mut flags) = (Vec::new(), Vec::new());
        let mut pieces = split(source, b'/').into_iter().peekable();
        while let Some(mut piece) = pieces.next() {
            let compile = |source: &[u8], flags: &[u8]| self.compile_glob(&text!(flags, source).into(), options);
            loop {
                let only_flags = if options.extended {
                    piece.len() - piece.strip_prefix(&*lasting_flags(piece)).map_or(piece.len(), <[u8]>::len)
                } else {
                    0
                };
                flags.extend(piece.split_off(..only_flags).unwrap_or_default());
                let stars = piece.iter().take_while(|&&byte| byte == b'*').count();
                let is_whole = stars == piece.len() && pieces.peek().is_some();
                let group = piece
                    .starts_with(b"(")
                    .then(|| memchr::memmem::find(piece, b"/)#"))
                    .flatten()
                    .filter(|_| options.extended);
                let (each, follows, length) = match group {
                    Some(end) => (&piece[1..end], false, end + 3),
                    None if (2..=3).contains(&stars) && is_whole => (&b"*"[..], stars == 3, stars),
                    None if (2..=3).contains(&stars) && self.options.has(Flag::GlobStarShort) => {
                        (&b"*"[..], stars == 3, stars - 1)
                    }
                    None => break,
                };
                let Some(each) = compile(each, &flags)? else { return Ok(None) };
                piece = &piece[length..];
                if group.is_some()
                    && let Some(rest) = piece.strip_prefix(b"#")
                {
                    components.push(Component::Pattern(each.clone()));
                    piece = rest;
                }
                components.push(Component::Repeated { each, follows });
                if group.is_none() && is_whole {
                    piece = pieces.next().unwrap_or_default();
                }
            }
            let is_fixed = matches!(piece, b"" | b"." | b"..")
                || (flags.is_empty()
                    && !options.ignore_case
                    && !pattern::has_wildcards(piece, options)
                    && piece != b"[");
            components.push(match if is_fixed { None } else { Some(compile(piece, &flags)?) } {
                None => Component::Name(unescape(piece)),
                Some(Some(glob)) if !piece.contains(&b'/') => Component::Pattern(glob),
                Some(_) => return Ok(None),
            });
            flags.extend(if options.extended { lasting_flags(piece) } else { Vec::new() });
        }
        Ok(Some((components, flags)))
    }

    fn matches_name(&mut self, glob: &Glob, name: &[u8], dots: bool) -> Run<bool> {
        self.process.tick(1)?;
        match glob {
            _ if dots || !name.starts_with(b".") => self.glob_matches(glob, name),
            Glob::Plain(plain) => Ok(plain.matches_file_name(name, &self.fuel())?),
            Glob::Full(full) => Ok(self.run_full(&full.0, name, 0..name.len(), Fit::FileName)?.is_some()),
        }
    }

    fn walk(&mut self, components: &[Component], dots: bool) -> Run<Counted<Value>> {
        // Each path so far is empty or ends in a slash, until the last component.
        let mut paths = Counted::collect([Value::EMPTY])?;
        for (index, component) in components.iter().enumerate() {
            let (is_last, mut found) = (index + 1 == components.len(), Counted::new());
            while let Some(path) = paths.pop() {
                let (glob, follows) = match component {
                    Component::Name(name) => {
                        let joined = text!(path, name, if is_last { "" } else { "/" });
                        self.process.tick(1 + joined.len() / 64)?;
                        found.extend((!is_last || self.process.lstat(&joined).is_ok()).then(|| joined.into()))?;
                        continue;
                    }
                    Component::Pattern(glob) => (glob, true),
                    Component::Repeated { each, follows } => (each, *follows),
                };
                let repeats = matches!(component, Component::Repeated { .. });
                for entry in self.entries(&path)? {
                    let leads_on = entry.kind == FileKind::Directory || (follows && entry.kind == FileKind::Symlink);
                    if (is_last || leads_on) && self.matches_name(glob, &entry.name, dots)? {
                        let next = text!(path, entry.name, if is_last { "" } else { "/" });
                        if repeats { &mut paths } else { &mut found }.push(next.into())?;
                    }
                }
                found.extend(repeats.then_some(path))?;
            }
            paths = found;
        }
        Ok(paths)
    }

    /// A link that leads nowhere is described itself.
    fn describe_file(&self, path: &[u8], follows: bool) -> Option<Metadata> {
        follows.then(|| self.process.stat(path).ok()).flatten().or_else(|| self.process.lstat(path).ok())
    }

    /// Runs a qualifier's code on a name. Gives whether it succeeded, and the names that it leaves.
    fn run_qualifier(&mut self, code: &Value, name: &Value) -> Run<(bool, Counted<Value>)> {
        let (reply, kept) = (
            self.slot(b"reply")?,
            (self.stacks.mark, self.stacks.target_mark, self.context.status, self.context.tested),
        );
        self.set_scalar(Slot::REPLY, name.clone(), false)?;
        self.remove_variable(reply)?;
        self.context.tested = true;
        self.evaluate_source(code, Origin::Eval)?;
        let holds = self.context.status == 0;
        (self.stacks.mark, self.stacks.target_mark, self.context.status, self.context.tested) = kept;
        Ok((holds, self.list_of(if self.variables.get(reply).is_set() { reply } else { Slot::REPLY })?))
    }

    /// Adds the path, or the names that code gives for it, if it meets the qualifiers.
    fn qualify(&mut self, path: &Value, qualifiers: &Qualifiers, found: &mut Counted<Found>) -> Run {
        let mut names = Counted::collect([path.clone()])?;
        'groups: for alternatives in &qualifiers.groups {
            'alternatives: for conditions in alternatives {
                for Condition { test, negated, follows } in conditions {
                    self.process.tick(1)?;
                    let holds;
                    if let Test::Code(code) = test {
                        (holds, names) = self.run_qualifier(code, path)?;
                    } else {
                        holds = self
                            .describe_file(path, *follows)
                            .map_or(Ok(false), |file| self.passes(test, path, &file))?;
                    }
                    if holds == *negated {
                        continue 'alternatives;
                    }
                }
                continue 'groups;
            }
            return Ok(());
        }
        let mark = qualifiers.marks.and_then(|(style, follows)| {
            let file = self.describe_file(path, follows)?;
            let marks = [
                (FileKind::Directory, b'/'),
                (FileKind::Symlink, b'@'),
                (FileKind::Fifo, b'|'),
                (FileKind::Socket, b'='),
                (FileKind::BlockDevice, b'#'),
                (FileKind::CharacterDevice, b'%'),
            ];
            let mark = marks
                .iter()
                .find(|mark| mark.0 == file.kind)
                .map_or(if file.mode & 0o111 == 0 { b' ' } else { b'*' }, |mark| mark.1);
            (style == b'T' || mark == b'/').then_some(mark)
        });
        for name in names.drain_from(0) {
            let name = self.modify(text!(name, mark.as_slice()).into(), &qualifiers.modifiers, true)?;
            let keys = qualifiers.order.iter().map(|key| self.sort_key(key, path, &name)).collect::<Run<_>>()?;
            found.push(Found { name, keys })?;
        }
        Ok(())
    }

    fn sort_key(&mut self, key: &SortKey, path: &Value, name: &Value) -> Run<(i128, Value)> {
        if key.letter == b'e' {
            return self.run_qualifier(&key.code, name).map(|(_, mut names)| (0, names.pop().unwrap_or_default()));
        }
        let file = b"Llamc".contains(&key.letter).then(|| self.describe_file(path, key.follows)).flatten();
        // The newest come first.
        let figure = file.map_or(0, |file| match key.letter {
            b'L' => file.size.into(),
            b'l' => file.links.into(),
            b'a' => -file.accessed,
            b'm' => -file.modified,
            _ => -file.changed,
        });
        Ok((figure, Value::EMPTY))
    }

    /// Sorts the names, takes the range that is asked for, and adds the words that go with each.
    fn arrange(&mut self, mut found: Counted<Found>, qualifiers: &Qualifiers) -> Run<Counted<Value>> {
        self.process.tick(found.len() * 4)?;
        let by_name = |left: &Value, right: &Value| compare(left, right, qualifiers.numeric, false);
        merge_sort(&mut found, |left, right| {
            let by_key = qualifiers.order.iter().zip(left.keys.iter().zip(&right.keys)).map(|(key, (ours, theirs))| {
                let order = match key.letter {
                    b'n' => by_name(&left.name, &right.name),
                    b'd' => by_depth(&left.name, &right.name),
                    _ => ours.0.cmp(&theirs.0).then_with(|| by_name(&ours.1, &theirs.1)),
                };
                if key.reverse { order.reverse() } else { order }
            });
            let unordered = qualifiers.order.is_empty().then(|| by_name(&left.name, &right.name));
            by_key.chain(unordered).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })?;
        let (count, origin) = (found.len() as i64, i64::from(self.options.has(Flag::KshArrays)));
        let place = |index: i64| if index < 0 { index.saturating_add(count + 1) } else { index.saturating_add(origin) };
        let (first, last) = qualifiers.range.map_or((1, count), |(first, last)| (place(first), place(last)));
        let chosen = found.get((first.max(1) - 1) as usize..last.clamp(0, count) as usize).unwrap_or_default();
        let [before, after] = &qualifiers.companions;
        Ok(Counted::collect(chosen.iter().flat_map(|each| before.iter().chain([&each.name]).chain(after)).cloned())?)
    }
}
