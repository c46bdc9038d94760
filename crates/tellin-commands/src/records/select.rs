//! The verbs that keep some records as they are, or count them.

use super::datum::Datum;
use super::expression::{self, Expression};
use super::stream::{Expected, Field, read, read_while, write_line};
use crate::frame::*;
use std::collections::HashMap;
use tellin_jq::records::{Raw, Record};
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Charge};

pub const WHERE: Command = Command {
    declaration: Declaration::new("where", "Keep the records for which CONDITION is true.")
        .usage(&["CONDITION"])
        .notes(expression::NOTES)
        .statuses(2, 1)
        .stop_at_operand()
        .examples(&[example(r#"printf '{"size":%s}\n' 10 2000000 | where 'size > 1mb'"#, "{\"size\":2000000}\n")]),
    main: |run| {
        let operands = run.operands()?;
        run.expect_operands(&operands, 1, usize::MAX)?;
        let source = operands.join(&b' ');
        let condition = Expression::parse(&source, run.process, run.zone())?;
        read(run, Expression::expected([&condition]), |record, output| {
            if condition.holds(record)? { write_line(output, record.text) } else { Ok(()) }
        })
    },
};

pub const FIRST: Command = Command {
    declaration: Declaration::new("first", "Keep the first COUNT records, or the first one, and read no more.")
        .usage(&["[COUNT]"])
        .statuses(2, 1)
        .examples(&[example(r#"yes '{"a":1}' | first 2"#, "{\"a\":1}\n{\"a\":1}\n")]),
    main: |run| {
        let operands = run.operands()?;
        run.expect_operands(&operands, 0, 1)?;
        let invalid = || Error::usage(format!("invalid count {}", run.quote(operands[0])));
        let mut left = operands.first().map_or(Some(1), |count| saturating_count(count)).ok_or_else(invalid)?;
        if left == 0 {
            return Ok(());
        }
        read_while(run, Expected::default(), |record, output| {
            left -= 1;
            write_line(output, record.text).map(|()| left > 0)
        })
    },
};

pub const LENGTH: Command = Command {
    declaration: Declaration::new("length", "Count the records.")
        .usage(&[""])
        .statuses(2, 1)
        .examples(&[example("touch a b; ls --json | length", "2\n")]),
    main: |run| {
        let (operands, mut count) = (run.operands()?, 0u64);
        run.expect_operands(&operands, 0, 0)?;
        read(run, Expected::default(), |_, _| {
            count += 1;
            Ok(())
        })?;
        Ok(writeln!(run.output, "{count}")?)
    },
};

pub const UNIQ_BY: Command = Command {
    declaration: Declaration::new(
        "uniq-by",
        "Keep the first record with each value of the FIELDs, or of all its fields.",
    )
    .usage(&["[FIELD]..."])
    .statuses(2, 1)
    .examples(&[example(r#"printf '{"a":%s}\n' 1 2 1 | uniq-by a"#, "{\"a\":1}\n{\"a\":2}\n")]),
    main: |run| {
        let (fields, mut keys, process) = (Field::all(&run.operands()?)?, Keys::default(), run.process);
        read(run, Expected::new(&fields).holding_output(), |record, output| {
            let (count, whole) = (keys.len(), fields.is_empty().then_some(Raw(record.text)));
            let is_new = keys.number(values(&fields, record).chain(whole), process)? == count;
            if is_new { write_line(output, record.text) } else { Ok(()) }
        })
    },
};

pub fn values<'a>(fields: &[Field], record: Record<'a>) -> impl Iterator<Item = Raw<'a>> {
    fields.iter().map(move |field| field.of(record))
}

/// Numbers the different lists of values, from 0, in the order that they come.
#[derive(Default)]
pub struct Keys {
    numbers: HashMap<Box<[u8]>, usize, foldhash::fast::RandomState>,
    key: Buffer,
    charge: Charge,
}

impl Keys {
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn number<'a>(&mut self, mut values: impl Iterator<Item = Raw<'a>>, process: &Process) -> Result<usize> {
        self.key.clear();
        values.try_for_each(|value| Datum::from(value).write_key(process, &mut self.key))?;
        let next = self.len();
        if let Some(number) = self.numbers.get(&*self.key) {
            return Ok(*number);
        }
        self.charge.grow(self.key.len() + 80)?;
        self.numbers.insert(self.key[..].into(), next);
        Ok(next)
    }
}
