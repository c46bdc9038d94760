//! The last of zsh's rules for `${…}`, from the length to the removal of empty words.

use tellin_kernel::memory::Counted;
use tellin_syntax::zsh::tree::Flags;

use crate::code::{Destination, Mode, Quoting};
use crate::expand::operand::{Data, Items, Operand};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// A result on its way into a word.
pub(super) struct Delivery {
    pub data: Data,
    pub keeps_empty: bool,
    /// Whether blanks part it from the text before it, and from the text after.
    pub blanks: [bool; 2],
}

impl Shell<'_> {
    /// `$name` with no flags, where it is not a plain scalar.
    #[inline(never)]
    pub fn deliver_variable(&mut self, slot: Slot, quoted: bool, to: Destination) -> Run {
        let (flags, operand) = (Flags::default(), self.fetch(slot)?);
        let operand = self.settle(operand, &flags, [quoted, false, true])?;
        self.deliver(operand.data, &flags, quoted, to)
    }

    pub fn deliver(&mut self, mut data: Data, flags: &Flags, quoted: bool, to: Destination) -> Run {
        let is_single = to == Destination::Value
            || (to == Destination::Word && !matches!(self.words.mode(), Mode::Fields | Mode::List));
        let globs = flags.globs.unwrap_or(self.options.has(Flag::GlobSubst)) && !quoted;
        data = data.or_empty();
        if flags.as_character {
            data = self.map(data, Self::character)?;
        }
        if flags.length {
            data = Data::One(Value::number(self.length_of(data, flags)?));
        }
        // An empty array is quoted and padded as an empty word is.
        let shapes = flags.quote.is_some() || flags.left.is_some() || flags.right.is_some();
        if shapes
            && flags.product != Some(true)
            && matches!(&data, Data::Many { items, joined: true } if items.len() == 0)
        {
            data = Data::list([Value::EMPTY], true)?;
        }
        let is_pattern =
            flags.joins_as_pattern && to == Destination::Word && !globs && matches!(data, Data::Many { .. });
        if is_pattern {
            data = self.map(data, |shell, value| Ok(shell.escaped_pattern(value)))?;
        }
        let mut delivery = self.join_and_split(data, flags, quoted, is_single)?;
        if flags.case.is_some()
            || flags.escapes.is_some()
            || flags.prompt > 0
            || flags.quote.is_some()
            || flags.abbreviates
            || flags.visible
        {
            delivery.data = self.map(delivery.data, |shell, value| shell.restyle(value, flags))?;
        }
        delivery.data = self.as_list(delivery.data, flags, is_single)?;
        if flags.left.is_some() || flags.right.is_some() {
            delivery.data = self.map(delivery.data, |shell, value| shell.pad(value, flags))?;
        }
        if flags.evaluates {
            delivery.data = self.evaluate_again(delivery.data, quoted || is_single)?;
        }
        match (to, delivery.data) {
            (Destination::Value, data) => {
                let mut value = self.scalar_of(data)?;
                if globs && value.starts_with(b"~") {
                    value = self
                        .expand_start(&value)?
                        .map_or(value, |text| tellin_text::zsh::pattern::unescape(&text).into());
                }
                Ok(self.stacks.values.push(value)?)
            }
            (Destination::Operand, Data::Many { items, .. })
                if !delivery.keeps_empty && items.iter().any(|item| item.is_empty()) =>
            {
                self.stacks
                    .operands
                    .push(Data::list(items.iter().filter(|item| !item.is_empty()).cloned(), true)?.into());
                Ok(())
            }
            (Destination::Operand, data) => {
                // The expansion around it sees a plain array.
                let data = match data {
                    Data::Many { items: items @ Items::Keyed(_), .. } => Data::array(items.into_list()?),
                    Data::Many { items, .. } => Data::Many { items, joined: true },
                    data => data,
                };
                self.stacks.operands.push(Operand::from(data));
                Ok(())
            }
            (Destination::Word, data) => {
                let quoting = if globs || is_pattern { Quoting::Literal } else { Quoting::Quoted };
                let product = flags.product.unwrap_or(self.options.has(Flag::RcExpand));
                self.append_delivery(Delivery { data, ..delivery }, quoting, quoted, product)
            }
        }
    }

    fn join_and_split(&mut self, mut data: Data, flags: &Flags, quoted: bool, is_single: bool) -> Run<Delivery> {
        let by_fields = flags.splits.unwrap_or(self.options.has(Flag::WordSplit) && !quoted);
        let splits = !is_single && (by_fields || flags.split.is_some());
        if let Data::Many { .. } = data {
            if flags.join.is_some()
                || (!flags.each && (is_single || (splits && !self.separators().is_empty()) || flags.split.is_some()))
            {
                data = self.join_with(data, flags.join.as_ref())?;
            } else if splits && flags.each {
                data = self.join_with(data, flags.split.as_ref())?;
            }
        }
        let (Data::One(text), true) = (&data, splits) else {
            return Ok(Delivery { data, keeps_empty: quoted, blanks: [false; 2] });
        };
        let separator = flags.split.as_ref().map(|separator| self.argument(separator)).transpose()?;
        let super::Split { mut words, blanks } = self.split(text, separator.as_deref())?;
        let is_array = words.len() > 1 || blanks.contains(&true);
        let data = if is_array { Data::array(words) } else { Data::One(words.pop().unwrap_or_default()) };
        Ok(Delivery { data, keeps_empty: separator.is_none() || (quoted && flags.each), blanks })
    }

    /// The flags that see all the words together.
    fn as_list(&mut self, mut data: Data, flags: &Flags, is_single: bool) -> Run<Data> {
        if let Some(letters) = &flags.lexical {
            let mut words = Counted::new();
            self.map(data, |shell, value| shell.lexical_words(value, letters, &mut words).map(|()| Value::EMPTY))?;
            data = if words.len() > 1 { Data::array(words) } else { Data::One(words.pop().unwrap_or_default()) };
        }
        match data {
            data if is_single => self.join_with(data, None),
            Data::One(value) if flags.as_array > 0 && flags.each && value.is_empty() => Data::list([], false),
            Data::One(value) if flags.as_array > 0 => Data::list([value], true),
            Data::Many { items, joined } if flags.unique || flags.order.is_some() => {
                let mut values = items.into_list()?;
                if flags.unique {
                    crate::variables::drop_repeated(&mut values, self.process)?;
                }
                flags.order.map_or(Ok(()), |order| self.sort(&mut values, order))?;
                Ok(Data::Many { items: Items::List(values), joined })
            }
            data => Ok(data),
        }
    }

    /// `(e)`
    fn evaluate_again(&mut self, data: Data, is_single: bool) -> Run<Data> {
        match data {
            Data::One(text) if !is_single => {
                let mark = self.stacks.values.len();
                self.words.saw_array = false;
                self.expand_text(&text, tellin_syntax::parse_quoted_text, Some(Mode::List))?;
                self.gather(mark).map(|operand| operand.data)
            }
            data => self.map(data, |shell, text| shell.expand_quoted(text)),
        }
    }
}
