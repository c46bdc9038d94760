//! How zsh makes fields of a word: arrays and their products, then braces, a leading `~` or `=`, and globs.

use tellin_kernel::memory::Counted;
use tellin_text::zsh::pattern::{self, unescape};

use super::deliver::Delivery;
use crate::code::{Destination, Mode, Quoting};
use crate::expand::operand::Data;
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// A field as a pattern, and whether it stays if it is empty.
type Field = (Value, bool);

/// The fields of the open words that hold `${^array}`. Each of its elements starts the field that the rest starts with.
#[derive(Default)]
pub struct Products {
    fields: Counted<Field>,
    /// For each such array: the depth of its word, where the fields after it start, and the starts that it makes.
    factors: Counted<(usize, usize, Counted<Field>)>,
}

impl Products {
    pub fn is_open(&self, depth: usize) -> bool {
        self.factors.last().is_some_and(|factor| factor.0 == depth)
    }

    pub fn discard(&mut self, depth: usize) {
        while self.is_open(depth)
            && let Some((_, start, _)) = self.factors.pop()
        {
            self.fields.truncate(start);
        }
    }
}

impl Shell<'_> {
    /// An unquoted scalar.
    #[inline]
    pub fn append_whole(&mut self, text: &[u8]) -> Run {
        if self.options.has(Flag::WordSplit) || self.options.has(Flag::GlobSubst) {
            return self.deliver(Data::One(Value::new(text)), &Default::default(), false, Destination::Word);
        }
        self.append(text, Quoting::Quoted)
    }

    pub(super) fn append_delivery(&mut self, delivery: Delivery, quoting: Quoting, quoted: bool, product: bool) -> Run {
        let items = match delivery.data {
            Data::Many { items, .. } if matches!(self.words.mode(), Mode::Fields | Mode::List) => items,
            data => return self.scalar_of(data).and_then(|value| self.append(&value, quoting)),
        };
        self.process.tick(items.len())?;
        if product {
            self.words.saw_array = true;
            let (start, is_kept) = self.words.take_field()?;
            let field = |item: &Value| {
                let item = if quoting == Quoting::Quoted { self.escaped_pattern(item) } else { item.clone() };
                (text!(start, item).into(), is_kept || delivery.keeps_empty)
            };

            let factor =
                (self.words.depth(), self.words.products.fields.len(), Counted::collect(items.iter().map(field))?);
            return Ok(self.words.products.factors.push(factor)?);
        }
        let count = items.len();
        self.words.note_list(quoted, count == 0 && delivery.blanks == [false; 2]);
        self.stacks.values.reserve(count)?;
        if delivery.blanks[0] {
            self.end_field()?;
        }
        let is_direct = quoting == Quoting::Quoted && !self.words.products.is_open(self.words.depth());
        for (index, item) in items.iter().enumerate() {
            let is_last = index + 1 == count;
            if is_direct && index > 0 && !is_last {
                self.stacks.values.extend((delivery.keeps_empty || !item.is_empty()).then(|| item.clone()))?;
                continue;
            }
            self.append(item, quoting)?;
            self.words.start_field(delivery.keeps_empty);
            if !is_last || delivery.blanks[1] {
                self.end_field()?;
            }
        }
        Ok(())
    }

    /// Ends a field that has something to expand, or that is part of a product.
    #[inline(never)]
    pub fn end_special_field(&mut self) -> Run {
        let field = self.words.take_field()?;
        if self.words.products.is_open(self.words.depth()) {
            Ok(self.words.products.fields.push(field)?)
        } else {
            self.finish_field(&field.0)
        }
    }

    /// Multiplies out the word that is being closed.
    #[inline(never)]
    pub fn close_products(&mut self) -> Run {
        // Where the fields that the latest product made start, and how many there are.
        let (depth, mut first, mut made) = (self.words.depth(), usize::MAX, 0);
        let products = &mut self.words.products;
        while products.is_open(depth)
            && let Some((_, start, factor)) = products.factors.pop()
        {
            let mut ends = Counted::collect(products.fields.drain_from(start))?;
            let others = Counted::collect(ends.drain_from(if start == first { made } else { 1 }))?;
            products.fields.reserve(factor.len().saturating_mul(ends.len()))?;
            for (head, tail) in factor.iter().flat_map(|head| ends.iter().map(move |tail| (head, tail))) {
                self.process.tick(1)?;
                products.fields.push((text!(head.0, tail.0).into(), head.1 || tail.1))?;
            }
            (first, made) = (start, products.fields.len() - start);
            products.fields.extend(others.iter().cloned())?;
        }
        let fields = Counted::collect(products.fields.drain_from(first))?;
        fields
            .iter()
            .filter(|(text, is_kept)| *is_kept || !text.is_empty())
            .try_for_each(|field| self.finish_field(&field.0))
    }

    fn finish_field(&mut self, field: &Value) -> Run {
        let mut pending = Counted::collect([field.clone()])?;
        while let Some(field) = pending.pop() {
            self.process.tick(1 + field.len() / 16)?;
            if !self.options.has(Flag::IgnoreBraces) && self.expand_first_braces(&field, &mut pending)? {
                continue;
            }
            let field = self.expand_starts(field)?;
            if self.words.mode() == Mode::Fields
                && !self.options.has(Flag::NoGlob)
                && pattern::has_wildcards(&field, self.pattern_options())
            {
                self.words.patterns.push((self.stacks.values.len(), field.clone()))?;
            }
            self.stacks.values.push(if field.contains(&b'\\') { unescape(&field).into() } else { field })?;
        }
        Ok(())
    }

    /// Expands a `~` or `=` at the start, and under `MAGIC_EQUAL_SUBST` those after `=` and `:`.
    fn expand_starts(&mut self, field: Value) -> Run<Value> {
        let equals = pattern::unescaped(&field)
            .skip(1)
            .find(|&(_, byte)| byte == b'=')
            .filter(|_| self.options.has(Flag::MagicEquals));
        let Some((at, _)) = equals else { return Ok(self.expand_start(&field)?.unwrap_or(field)) };
        let mut text = field[..=at].to_vec();
        for part in field[at + 1..].split_inclusive(|&byte| byte == b':') {
            let name = part.strip_suffix(b":").unwrap_or(part);
            text.extend(text!(self.expand_start(name)?.as_deref().unwrap_or(name), part[name.len()..]));
        }
        Ok(text.into())
    }

    /// The pattern with its leading `~name` or `=command` expanded, if it has one.
    pub fn expand_start(&mut self, field: &[u8]) -> Run<Option<Value>> {
        let end = match field {
            [b'~', ..] => memchr::memchr(b'/', field).unwrap_or(field.len()),
            [b'=', _, ..] => field.len(),
            _ => return Ok(None),
        };
        let prefix = unescape(&field[usize::from(field[0] == b'~')..end]);
        if field[0] == b'~' && !prefix.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte)) {
            return Ok(None);
        }
        Ok(self.zsh_tilde(&prefix)?.map(|path| text!(self.escaped_pattern(&path), field[end..]).into()))
    }

    /// What `~prefix` stands for, or `=command` if that is the prefix.
    pub fn zsh_tilde(&mut self, prefix: &[u8]) -> Run<Option<Value>> {
        let (found, fault) = match prefix {
            [b'=', ..] if self.options.has(Flag::NoEquals) => return Ok(None),
            [b'=', name @ ..] => (self.program_path(name)?, text!(name, " not found")),
            [sign @ (b'+' | b'-'), digits @ ..] if !digits.is_empty() && self.options.has(Flag::PushdMinus) => {
                (self.tilde(&text!([b'+' + b'-' - sign], digits)), text!("not enough directory stack entries."))
            }
            [b'+' | b'-' | b'0'..=b'9', ..] => {
                let found = self.tilde(prefix).or_else(|| (prefix == b"-").then(|| self.definitions.directory.clone()));
                (found, text!("not enough directory stack entries."))
            }
            _ => {
                let named = self.table(Slot::ZSH_NAMEDDIRS).and_then(|names| names.get(prefix)).cloned();
                let variable = if tellin_syntax::is_name(prefix) { self.text_of(prefix)? } else { None };
                let found = named.or(variable.filter(|path| path.starts_with(b"/"))).or_else(|| self.tilde(prefix));
                (found, text!("no such user or named directory: ", prefix))
            }
        };
        if found.is_none() && !self.options.has(Flag::KeepUnmatched) { Err(self.abort(fault)) } else { Ok(found) }
    }

    /// The shortest `~name` for the start of a path, and how much of the path it stands for.
    pub fn named_prefix(&self, path: &[u8]) -> (Vec<u8>, usize) {
        let home = self.setting(Slot::HOME).unwrap_or_default();
        let named = self
            .table(Slot::ZSH_NAMEDDIRS)
            .into_iter()
            .flat_map(|names| names.iter())
            .map(|(name, directory)| (&**name, directory));
        let fits = |(name, directory): &(&[u8], &Value)| {
            directory.len() > name.len() + 1 && matches!(path.strip_prefix(&***directory), Some([] | [b'/', ..]))
        };
        let best =
            named.chain([(&b""[..], &home)]).filter(fits).max_by_key(|(name, directory)| directory.len() - name.len());
        best.map_or((Vec::new(), 0), |(name, directory)| (text!("~", name), directory.len()))
    }

    pub fn abbreviated(&self, path: &[u8]) -> Vec<u8> {
        let (start, length) = self.named_prefix(path);
        text!(start, path[length..])
    }
}
