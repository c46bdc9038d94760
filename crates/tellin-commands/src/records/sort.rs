use super::datum::{Datum, OneKind};
use super::stream::{Expected, Field, read};
use crate::frame::*;
use std::cmp::Ordering;
use tellin_jq::records::Raw;
use tellin_kernel::memory::{Buffer, Charge};

pub const SORT_BY: Command = Command {
    declaration: Declaration::new(
        "sort-by",
        "Sort the records by the FIELDs. Equal ones keep their order; nulls come last.",
    )
    .usage(&["[OPTION]... FIELD..."])
    .options(&[
        option("-r, --reverse", "put the greatest first"),
        option("-i, --ignore-case", "take upper and lower case as the same"),
    ])
    .statuses(2, 1)
    .examples(&[example(r#"printf '{"n":%s}\n' 9 10 | sort-by n --reverse"#, "{\"n\":10}\n{\"n\":9}\n")]),
    main,
};

/// Texts, end to end.
#[derive(Default)]
pub struct Texts {
    bytes: Buffer,
    ends: List<usize>,
}

impl Texts {
    pub fn push(&mut self, text: &[u8]) -> Result {
        self.bytes.extend(text)?;
        Ok(self.ends.push(self.bytes.len())?)
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len()).map(|index| self.get(index))
    }
}

fn main(run: &mut Run) -> Result {
    let (mut reverses, mut ignores_case, process) = (false, false, run.process);
    let operands = run.options(|_, option| {
        match option.key {
            "--reverse" => reverses = true,
            "--ignore-case" => ignores_case = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let fields = Field::all(&operands)?;
    let (mut records, mut values, mut kinds) =
        (Texts::default(), Texts::default(), vec![OneKind::default(); fields.len()]);
    read(run, Expected::new(&fields), |record, _| {
        for (field, kind) in fields.iter().zip(&mut kinds) {
            let value = field.of(record);
            kind.admit(&field.path, value, record.line)?;
            values.push(value.0)?;
        }
        records.push(record.text)
    })?;
    let (mut keys, mut copies) = (List::new(), Charge::default());
    keys.reserve(values.iter().len())?;
    for value in values.iter() {
        process.tick(1 + value.len() / 64)?;
        if ignores_case || value.contains(&b'\\') {
            copies.grow(value.len() + 16)?;
        }
        keys.push(match Datum::from(Raw(value)) {
            Datum::Text(text) if ignores_case => {
                Datum::Text(String::from_utf8_lossy(&text).to_lowercase().into_bytes().into())
            }
            other => other,
        })?;
    }
    let key = |index: usize| &keys[index * fields.len()..][..fields.len()];
    let order = |(left, right): (&Datum, &Datum)| match left.order(right, process) {
        Some(order) if reverses => order.reverse(),
        Some(order) => order,
        None => left.is_null().cmp(&right.is_null()),
    };
    let mut indexes = List::collect(0..records.iter().len())?;
    tellin_jq::value::sort_by(&mut indexes, |left, right| {
        process.tick(2)?;
        Ok::<_, Errno>(
            key(left).iter().zip(key(right)).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal),
        )
    })?;
    Ok(indexes.iter().try_for_each(|index| run.output.line(records.get(*index), b'\n'))?)
}
