use super::datum::{Datum, OneKind, is_whole};
use super::select::{Keys, values};
use super::sort::Texts;
use super::stream::{Expected, Field, Object, quoted, read};
use crate::frame::*;
use bstr::ByteSlice;
use std::cmp::Ordering;
use tellin_jq::records::Raw;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Text};

pub const GROUP_BY: Command = Command {
    declaration: Declaration::new(
        "group-by",
        "Give one record for each value of the FIELDs, with its count and totals.",
    )
    .usage(&["[FIELD]... [OPTION]..."])
    .options(&[
        option("--count", "give the number of records as count, which is always done"),
        option("--sum=FIELD", "give the sum as sum_FIELD"),
        option("--mean=FIELD", "give the mean as mean_FIELD"),
        option("--min=FIELD", "give the least as min_FIELD"),
        option("--max=FIELD", "give the greatest as max_FIELD"),
    ])
    .notes("Groups are in the order first seen. With no FIELD all records are one group. Nulls are left out of totals.")
    .statuses(2, 1)
    .examples(&[example(
        r#"printf '{"k":"a","n":%s}\n' 1 2 | group-by k --sum n"#,
        "{\"k\":\"a\",\"count\":2,\"sum_n\":3}\n",
    )]),
    main,
};

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Sum,
    Mean,
    /// The value that is this to all the others.
    Extreme(Ordering),
}

struct Column {
    measure: Measure,
    field: Field,
    kind: OneKind,
}

/// One column of one group.
#[derive(Clone, Default)]
struct Total {
    count: u64,
    /// The whole numbers are summed exactly, and the others with what rounding has lost beside them.
    whole: i128,
    fractional: Option<(f64, f64)>,
    extreme: Option<Text>,
}

impl Total {
    fn add(&mut self, column: &mut Column, value: Raw, line: usize, process: &Process) -> Result {
        match (column.measure, Datum::from(value)) {
            (_, Datum::Null) => return Ok(()),
            (Measure::Extreme(wanted), datum) => {
                column.kind.admit(&column.field.path, value, line)?;
                if self.extreme.as_ref().is_none_or(|best| datum.order(&Raw(best).into(), process) == Some(wanted)) {
                    self.extreme = Some(Text::new(value.0));
                }
            }
            (_, Datum::Number(number, digits)) => {
                let whole = str::from_utf8(digits).ok().filter(|_| is_whole(digits)).and_then(|text| text.parse().ok());
                match whole.and_then(|whole| self.whole.checked_add(whole)) {
                    Some(sum) => self.whole = sum,
                    None => self.fractional = Some(compensated(self.fractional.unwrap_or_default(), number)),
                }
            }
            (_, other) => {
                return Err(Error::message(format!(
                    "{} ({}) is not a number",
                    column.field.path.as_bstr(),
                    other.describe()
                )));
            }
        }
        self.count += 1;
        Ok(())
    }

    fn write(&self, measure: Measure, output: &mut Buffer) -> Result {
        let (sum, lost) = compensated(self.fractional.unwrap_or_default(), self.whole as f64);
        match measure {
            Measure::Sum if self.fractional.is_none() => Ok(write!(output, "{}", self.whole)?),
            Measure::Sum => Datum::computed(sum + lost)?.write(output),
            Measure::Mean if self.count > 0 => Datum::computed((sum + lost) / self.count as f64)?.write(output),
            _ => Ok(output.extend(self.extreme.as_deref().unwrap_or(Raw::NULL.0))?),
        }
    }
}

/// Neumaier's summation.
fn compensated((sum, lost): (f64, f64), number: f64) -> (f64, f64) {
    let (large, small) = if sum.abs() >= number.abs() { (sum, number) } else { (number, sum) };
    (large + small, lost + (large - (large + small) + small))
}

fn main(run: &mut Run) -> Result {
    let (mut columns, mut names, process) = (Vec::new(), vec![b"count".to_vec()], run.process);
    let operands = run.options(|_, option| {
        let measure = match option.key {
            "--count" => return Ok(()),
            "--sum" => Measure::Sum,
            "--mean" => Measure::Mean,
            "--min" => Measure::Extreme(Ordering::Less),
            "--max" => Measure::Extreme(Ordering::Greater),
            _ => return Err(option.into()),
        };
        let field = Field::new(option.value)?;
        names.push([&option.key.as_bytes()[2..], b"_", &field.path].concat());
        columns.push(Column { measure, field, kind: OneKind::default() });
        Ok(())
    })?;
    let fields = Field::all(&operands)?;
    names.splice(..0, fields.iter().map(|field| field.path.to_vec()));
    let mut seen = std::collections::BTreeSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(Error::usage(format!("the result would have two fields called {}", name.as_bstr())));
    }
    let names = names.iter().map(|name| quoted(name)).collect::<Result<Vec<_>>>()?;
    let (mut keys, mut shown, mut counts, mut totals) = (Keys::default(), Texts::default(), List::new(), List::new());
    let expected = Expected::new(fields.iter().chain(columns.iter().map(|column| &column.field)));
    let width = columns.len();
    let add_group = |counts: &mut List<u64>, totals: &mut List<Total>| {
        counts.push(0).and_then(|()| totals.extend(std::iter::repeat_n(Total::default(), width)))
    };
    if fields.is_empty() {
        add_group(&mut counts, &mut totals)?;
    }
    read(run, expected, |record, _| {
        let group = keys.number(values(&fields, record), process)?;
        if group == counts.len() {
            values(&fields, record).try_for_each(|value| shown.push(value.0))?;
            add_group(&mut counts, &mut totals)?;
        }
        counts[group] += 1;
        let mut pairs = columns.iter_mut().zip(&mut totals[group * width..]);
        pairs.try_for_each(|(column, total)| {
            let value = column.field.of(record);
            total.add(column, value, record.line, process)
        })
    })?;
    let (mut line, mut shown) = (Buffer::new(), shown.iter());
    for (group, count) in counts.iter().enumerate() {
        let mut object = Object::open(&mut line)?;
        names[..fields.len()].iter().zip(&mut shown).try_for_each(|(name, value)| object.put(name, value))?;
        write!(object.key(&names[fields.len()])?, "{count}")?;
        for ((name, column), total) in names[fields.len() + 1..].iter().zip(&columns).zip(&totals[group * width..]) {
            total.write(column.measure, object.key(name)?)?;
        }
        object.end_line()?;
        run.output.write(&line)?;
        line.clear();
    }
    Ok(())
}
