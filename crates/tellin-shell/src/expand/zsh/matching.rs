//! Patterns at work: tests, `#`, `%` and `/`, and the variables that a match sets.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Charge, Counted};
use tellin_syntax::zsh::tree::{Extent, Flags};
use tellin_text::characters;
use tellin_text::zsh::pattern::{self, Failure, Fault, Fit, Match, Pattern};

use crate::expand::operand::{Data, Items};
use crate::interrupt::{Interrupt, Run};
use crate::machine::{CompiledPattern, Shell, too_deep};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

#[derive(Clone)]
pub enum Glob {
    /// bash would read it the same, and its matcher needs no backtracking.
    Plain(Rc<CompiledPattern>),
    Full(Rc<(Pattern, pattern::Options, Charge)>),
}

impl Glob {
    pub fn captures(&self) -> bool {
        matches!(self, Glob::Full(full) if full.0.captures())
    }
}

fn spanning(whole: Range<usize>) -> Match {
    Match { whole, groups: Vec::new() }
}

impl Shell<'_> {
    pub fn pattern_options(&self) -> pattern::Options {
        pattern::Options {
            extended: self.options.has(Flag::ExtendedGlob),
            prefixed_groups: self.options.has(Flag::KshGlob),
            plain_parentheses: self.options.has(Flag::ShGlob),
            ignore_case: false,
            utf8: self.utf8(),
        }
    }

    /// A pattern that matches only this text.
    pub fn escaped_pattern(&self, text: &[u8]) -> Value {
        let escaped =
            text.iter().flat_map(|&byte| pattern::is_special(byte).then_some(b'\\').into_iter().chain([byte]));
        escaped.collect::<Vec<u8>>().into()
    }

    pub fn zsh_pattern(&mut self, source: &Value, extended: bool) -> Run<Glob> {
        let options = self.pattern_options();
        self.compile_glob(source, pattern::Options { extended: extended || options.extended, ..options })?
            .ok_or_else(|| self.abort(text!("bad pattern: ", pattern::unescape(source))))
    }

    /// `None` for a bad pattern.
    pub fn compile_glob(&self, source: &Value, options: pattern::Options) -> Run<Option<Glob>> {
        let source = &self.with_classes_filled(source);
        if pattern::is_plain(source, options) && !options.ignore_case {
            return self.pattern(source, false, false).map(|plain| Some(Glob::Plain(plain)));
        }
        if let Some(Glob::Full(full)) = self.shared.globs.borrow().get(source)
            && full.1 == options
        {
            return Ok(Some(Glob::Full(full.clone())));
        }
        self.process.tick(source.len())?;
        self.process.check_stack()?;
        match Pattern::new(source, options) {
            Ok(full) => {
                let charge = Charge::new(full.footprint())?;
                Ok(Some(crate::machine::remember(
                    &self.shared.globs,
                    source,
                    Glob::Full(Rc::new((full, options, charge))),
                )))
            }
            Err(Fault::TooDeep) => Err(too_deep(self.process)),

            Err(Fault::Syntax) => Ok(None),
        }
    }

    /// Writes out the classes whose members are in variables.
    fn with_classes_filled(&self, source: &Value) -> Value {
        if !source.windows(3).any(|start| matches!(start, b"[:I" | b"[:W")) {
            return source.clone();
        }
        let members = |slot| self.setting(slot).unwrap_or_default();
        let blanks: Vec<u8> = members(Slot::IFS).iter().copied().filter(u8::is_ascii_whitespace).collect();
        let filled =
            source[..].replace("[:IDENT:]", "[:word:]").replace("[:IFS:]", self.escaped_pattern(&members(Slot::IFS)));
        let words = text!("[:alnum:]", self.escaped_pattern(&members(Slot::ZSH_WORDCHARS)));
        filled.replace("[:IFSSPACE:]", blanks).replace("[:WORD:]", words).into()
    }

    pub fn run_full(&mut self, pattern: &Pattern, text: &[u8], within: Range<usize>, fit: Fit) -> Run<Option<Match>> {
        self.process.tick(1)?;
        pattern.run(text, within, fit, &self.fuel()).map_err(|failure| match failure {
            Failure::Stopped => Interrupt::Stopped,
            Failure::TooComplex => self.abort("the pattern backtracks too far"),
        })
    }

    fn whole_match(&mut self, glob: &Glob, text: &[u8], start: usize) -> Run<Option<Match>> {
        match glob {
            Glob::Plain(plain) => Ok(plain.matches(&text[start..], &self.fuel())?.then(|| spanning(start..text.len()))),
            Glob::Full(full) => self.run_full(&full.0, text, start..text.len(), Fit::Whole),
        }
    }

    pub fn glob_matches(&mut self, glob: &Glob, text: &[u8]) -> Run<bool> {
        let Some(found) = self.whole_match(glob, text, 0)? else { return Ok(false) };
        self.record_match(glob, text, &found).map(|()| true)
    }

    /// Whether the text matches a pattern that a builtin was given.
    pub fn is_match(&mut self, source: &Value, text: &[u8]) -> Run<bool> {
        self.zsh_pattern(source, false).and_then(|glob| self.glob_matches(&glob, text))
    }

    pub fn prefix_match(&mut self, glob: &Glob, text: &[u8], start: usize, longest: bool) -> Run<Option<Match>> {
        let full = match glob {
            Glob::Plain(plain) => {
                return Ok(plain
                    .prefix(&text[start..], longest, &self.fuel())?
                    .map(|end| spanning(start..start + end)));
            }
            Glob::Full(full) => &full.0,
        };
        let Some(found) = self.run_full(full, text, start..text.len(), Fit::Start)? else { return Ok(None) };
        for end in self.boundaries(text, start..found.whole.end).filter(|&end| !longest && end < found.whole.end) {
            if let Some(shorter) = self.run_full(full, text, start..end, Fit::Start)? {
                return Ok(Some(shorter));
            }
        }
        Ok(Some(found))
    }

    pub fn suffix_match(&mut self, glob: &Glob, text: &[u8], longest: bool) -> Run<Option<Match>> {
        if let Glob::Plain(plain) = glob {
            return Ok(plain.suffix(text, longest, &self.fuel())?.map(|start| spanning(start..text.len())));
        }
        let mut starts = self.boundaries(text, 0..text.len());
        while let Some(start) = if longest { starts.next() } else { starts.next_back() } {
            if let Some(found) = self.whole_match(glob, text, start)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The offsets between characters, both ends of the range included.
    fn boundaries<'t>(&self, text: &'t [u8], range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> + use<'t> {
        let utf8 = self.utf8();
        (range.start..=range.end)
            .filter(move |&at| !utf8 || at == 0 || text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80))
    }

    /// Sets `MATCH` and `match`, with their places, if the pattern asks for them.
    fn record_match(&mut self, glob: &Glob, text: &[u8], found: &Match) -> Run {
        let Glob::Full(full) = glob else { return Ok(()) };
        self.record_captures(text, full.0.reports_match.then(|| found.whole.clone()), &found.groups)
    }

    pub fn record_captures(
        &mut self,
        text: &[u8],
        whole: Option<Range<usize>>,
        groups: &[Option<Range<usize>>],
    ) -> Run {
        let (utf8, origin) = (self.utf8(), i64::from(self.options.has(Flag::KshArrays)));
        let count = |end: usize| characters::count(&text[..end], utf8) as i64 - origin;
        if whole.is_some() || !groups.is_empty() {
            self.process.tick(text.len() / 256)?;
        }
        if let Some(whole) = whole {
            self.set_text(b"MATCH", Value::new(&text[whole.clone()]))?;
            for (name, place) in [(&b"MBEGIN"[..], count(whole.start) + 1), (b"MEND", count(whole.end))] {
                self.slot(name).and_then(|slot| self.set_number(slot, super::Number::Integer(place), None))?;
            }
        }
        if !groups.is_empty() {
            let places = |place: &dyn Fn(&Range<usize>) -> i64| {
                Counted::collect(groups.iter().map(|group| Value::number(group.as_ref().map_or(-1, place))))
            };
            self.set_list(
                b"match",
                Counted::collect(groups.iter().map(|group| Value::new(&text[group.clone().unwrap_or_default()])))?,
            )?;
            self.set_list(b"mbegin", places(&|group| count(group.start) + 1)?)?;
            self.set_list(b"mend", places(&|group| count(group.end))?)?;
        }
        Ok(())
    }

    /// The `nth` match that starts at `from` or later, or with `is_backward` the `nth` from the end.
    fn inner_match(
        &mut self,
        glob: &Glob,
        text: &[u8],
        from: usize,
        [longest, is_backward]: [bool; 2],
        nth: &mut i64,
    ) -> Run<Option<Match>> {
        if let (Glob::Plain(plain), true, false, ..=1) = (glob, longest, is_backward, *nth) {
            return Ok(plain.find(text, from, &self.fuel())?.map(spanning));
        }
        let mut starts = self.boundaries(text, from..text.len());
        while let Some(start) = if is_backward { starts.next_back() } else { starts.next() } {
            self.process.tick(1)?;
            if let Some(found) = self.prefix_match(glob, text, start, longest)? {
                if *nth <= 1 {
                    return Ok(Some(found));
                }
                *nth -= 1;
            }
        }
        Ok(None)
    }

    fn find(&mut self, glob: &Glob, text: &[u8], extent: Extent, substring: bool, mut nth: i64) -> Run<Option<Match>> {
        match extent {
            Extent::Whole => self.whole_match(glob, text, 0),
            Extent::Prefix { longest } if substring => self.inner_match(glob, text, 0, [longest, false], &mut nth),
            Extent::Suffix { longest } if substring => self.inner_match(glob, text, 0, [longest, true], &mut nth),
            Extent::Prefix { longest } => self.prefix_match(glob, text, 0, longest),
            Extent::Suffix { longest } => self.suffix_match(glob, text, longest),
            Extent::Anywhere => self.inner_match(glob, text, 0, [!substring, false], &mut nth),
        }
    }

    fn nth(&mut self, flags: &Flags) -> Run<i64> {
        flags.nth.as_ref().map_or(Ok(1), |text| self.flag_number(text).map(i64::saturating_abs))
    }

    /// `#`, `%` and `:#`
    pub fn remove_match(&mut self, data: Data, source: &Value, extent: Extent, flags: &Flags) -> Run<Data> {
        let (glob, nth) = (self.zsh_pattern(source, flags.extended)?, self.nth(flags)?);
        let reports = |letter: u8| flags.report.contains(&letter) || (letter == b'R' && flags.report.is_empty());
        let remove = |shell: &mut Self, value: &Value| {
            let found = shell.find(&glob, value, extent, flags.substring, nth)?;
            found.iter().try_for_each(|found| shell.record_match(&glob, value, found))?;
            let Range { start, end } = found.as_ref().map_or(0..0, |found| found.whole.clone());
            if flags.report.is_empty() && (start == 0 || end == value.len()) {
                return Ok((found.is_some(), value.slice(if start == 0 { end..value.len() } else { 0..start })));
            }
            let count = |range: Range<usize>| characters::count(&value[range], shell.utf8());
            let numbers = [count(0..start) + 1, count(0..end) + 1, count(start..end)]
                .map(|number| Value::number(number).to_vec());
            let texts = [value[start..end].to_vec(), text!(value[..start], value[end..])].into_iter().chain(numbers);
            let shown: Vec<_> =
                b"MRBEN".iter().zip(texts).filter(|(letter, _)| reports(**letter)).map(|(_, text)| text).collect();
            Ok((found.is_some(), shown.join(&b' ').into()))
        };
        match data {
            Data::Many { items, joined } if extent == Extent::Whole => {
                let mut kept = Counted::new();
                for item in items.iter() {
                    self.process.tick(1)?;
                    let (is_match, value) = remove(self, item)?;
                    let has_numbers = b"BEN".iter().any(|&letter| reports(letter));
                    kept.extend((has_numbers || reports(if is_match { b'M' } else { b'R' })).then_some(value))?;
                }
                Ok(Data::Many { items: Items::List(kept), joined })
            }
            Data::Unset if !flags.report.is_empty() => remove(self, &Value::EMPTY).map(|removed| Data::One(removed.1)),
            data => self.map(data, |shell, value| remove(shell, value).map(|removed| removed.1)),
        }
    }

    /// `/`, `//` and `:/`. The replacement is expanded anew for each match only if the match sets variables.
    pub fn replace_matches(
        &mut self,
        data: Data,
        source: &Value,
        (extent, all): (Extent, bool),
        flags: &Flags,
        replacement: &mut dyn FnMut(&mut Self) -> Run<Value>,
    ) -> Run<Data> {
        let (glob, first) = (self.zsh_pattern(source, flags.extended)?, self.nth(flags)?);
        let fixed = (!glob.captures()).then(|| replacement(self)).transpose()?;
        let extent = match extent {
            Extent::Prefix { .. } => Extent::Prefix { longest: !flags.substring },
            Extent::Suffix { .. } => Extent::Suffix { longest: !flags.substring },
            _ => extent,
        };
        self.map(data.or_empty(), |shell, value| {
            let (mut text, mut copied) = (Buffer::new(), 0);
            let mut next = shell.find(&glob, value, extent, flags.substring && extent == Extent::Anywhere, first)?;
            if next.is_none() {
                return Ok(value.clone());
            }
            while let Some(found) = next {
                shell.process.tick(1)?;
                text.extend(&value[copied..found.whole.start])?;
                copied = found.whole.end;
                match &fixed {
                    Some(fixed) => text.extend(fixed)?,
                    None => {
                        text.extend(&shell.record_match(&glob, value, &found).and_then(|()| replacement(shell))?)?
                    }
                }
                let from = copied
                    + if found.whole.is_empty() { characters::first_length(&value[copied..], shell.utf8()) } else { 0 };
                let goes_on = all && extent == Extent::Anywhere && from < value.len();
                next = if goes_on {
                    shell.inner_match(&glob, value, from, [!flags.substring, false], &mut 1)?
                } else {
                    None
                };
                next.take_if(|found| found.whole.start == value.len());
            }
            text.extend(&value[copied..])?;
            Ok(Value::new(&text))
        })
    }
}
