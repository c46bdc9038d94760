//! The verbs that take, drop or set fields.

use super::expression::{self, Expression};
use super::stream::{Expected, Field, Object, quoted, read, write_line};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::records::{Raw, Record};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

const FIELD_NOTES: &str =
    "A FIELD is a name, or a path like user.emails.0. With ? after it, it is no error if no record has it.";

pub const PICK: Command = Command {
    declaration: Declaration::new("pick", "Keep only these FIELDs, in this order. One that a record lacks is null.")
        .usage(&["FIELD..."])
        .notes(FIELD_NOTES)
        .statuses(2, 1)
        .examples(&[example(r#"echo '{"a":1,"b":{"c":2},"d":3}' | pick b.c a"#, "{\"b.c\":2,\"a\":1}\n")]),
    main: |run| {
        let fields = distinct_fields(run)?;
        let keys = fields.iter().map(|field| quoted(&field.path)).collect::<Result<Vec<_>>>()?;
        read(run, Expected::new(&fields).holding_output(), |record, output| {
            let mut object = Object::open(output)?;
            fields.iter().zip(&keys).try_for_each(|(field, key)| object.put(key, field.of(record).0))?;
            object.end_line()
        })
    },
};

pub const REJECT: Command = Command {
    declaration: Declaration::new("reject", "Drop these FIELDs.")
        .usage(&["FIELD..."])
        .notes(FIELD_NOTES)
        .statuses(2, 1)
        .examples(&[example(r#"echo '{"a":1,"b":{"c":2,"d":3}}' | reject a b.c"#, "{\"b\":{\"d\":3}}\n")]),
    main: |run| {
        let (fields, mut editor) = (distinct_fields(run)?, Editor::new(run.process));
        read(run, Expected::new(&fields).holding_output(), |record, output| {
            editor.apply(record, fields.iter().map(|field| (field, None)), output)
        })
    },
};

pub const UPDATE: Command = Command {
    declaration: Declaration::new("update", "Set each FIELD to the value of its EXPRESSION, adding it if it is new.")
        .usage(&["FIELD EXPRESSION [FIELD EXPRESSION]..."])
        .notes(expression::NOTES)
        .statuses(2, 1)
        .stop_at_operand()
        .examples(&[example(r#"echo '{"n":2}' | update n 'n * 10' unit '"kg"'"#, "{\"n\":20,\"unit\":\"kg\"}\n")]),
    main: update,
};

pub const GET: Command = Command {
    declaration: Declaration::new(
        "get",
        "Print the value of FIELD in each record: a string as it is, the rest as JSON.",
    )
    .usage(&["[OPTION]... FIELD"])
    .options(&[option("--json", "print strings as JSON too"), option("-0, --null", "end each value with NUL")])
    .notes(FIELD_NOTES)
    .statuses(2, 1)
    .examples(&[example("touch a b; ls --json | get name", "a\nb\n")]),
    main: get,
};

fn distinct_fields(run: &mut Run) -> Result<Vec<Field>> {
    let operands = run.operands()?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let mut seen = std::collections::BTreeSet::new();
    Ok(Field::all(&operands)?.into_iter().filter(|field| seen.insert(field.path.to_vec())).collect())
}

fn get(run: &mut Run) -> Result {
    let (mut as_json, mut terminator) = (false, b'\n');
    let operands = run.options(|_, option| {
        match option.key {
            "--json" => as_json = true,
            "--null" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, 1)?;
    let field = Field::new(operands[0])?;
    read(run, Expected::new([&field]).holding_output(), |record, output| {
        let value = field.of(record);
        output.extend(&if as_json { value.0.into() } else { value.text() })?;
        Ok(output.push(terminator)?)
    })
}

fn update(run: &mut Run) -> Result {
    let operands = run.operands()?;
    run.expect_operands(&operands, operands.len().max(1).next_multiple_of(2), usize::MAX)?;
    let (mut fields, mut expressions) = (Vec::new(), Vec::new());
    for pair in operands.chunks(2) {
        fields.push(Field::new(pair[0])?);
        expressions.push(Expression::parse(pair[1], run.process, run.zone())?);
    }
    let mut editor = Editor::new(run.process);
    read(run, Expression::expected(&expressions).holding_output(), |record, output| {
        editor.apply(record, fields.iter().zip(expressions.iter().map(Some)), output)
    })
}

struct Editor<'p> {
    process: &'p Process,
    before: Buffer,
    after: Buffer,
    value: Buffer,
}

impl<'p> Editor<'p> {
    fn new(process: &'p Process) -> Editor<'p> {
        Editor { process, before: Buffer::new(), after: Buffer::new(), value: Buffer::new() }
    }

    /// Sets each field, or with no expression drops it. Every expression sees the record as it came.
    fn apply<'e>(
        &mut self,
        record: Record,
        edits: impl Iterator<Item = (&'e Field, Option<&'e Expression<'e>>)>,
        output: &mut Buffer,
    ) -> Result {
        self.after.clear();
        self.after.extend(record.text)?;
        for (field, expression) in edits {
            std::mem::swap(&mut self.before, &mut self.after);
            self.after.clear();
            self.value.clear();
            expression.map_or(Ok(()), |expression| expression.write(record, &mut self.value))?;
            let edit = Edit { process: self.process, field, value: expression.map(|_| &*self.value) };
            edit.rewrite(Raw(&self.before), &field.path, &mut self.after)?;
        }
        write_line(output, &self.after)
    }
}

struct Edit<'a> {
    process: &'a Process,
    field: &'a Field,
    /// `None` drops the field.
    value: Option<&'a [u8]>,
}

impl Edit<'_> {
    /// Writes `old` with the edit made at `path` within it.
    fn rewrite(&self, old: Raw, path: &[u8], output: &mut Buffer) -> Result {
        self.process.check_stack()?;
        self.process.tick(old.0.len() / 16)?;
        let (first, rest) = path.split_once_str(".").map_or((path, None), |(first, rest)| (first, Some(rest)));
        let index = str::from_utf8(first).ok().and_then(|index| index.parse().ok());
        match index.filter(|index| old.items().nth(*index).is_some()) {
            Some(index) => self.rewrite_list(old, index, rest, output),
            None if old.is_object() || old.is_null() && self.value.is_some() => self.rewrite_object(old, path, output),
            None if self.value.is_none() => Ok(output.extend(old.0)?),
            None => Err(Error::message(format!("cannot set {} within this {}", self.field.path.as_bstr(), old.kind()))),
        }
    }

    fn rewrite_list(&self, old: Raw, index: usize, rest: Option<&[u8]>, output: &mut Buffer) -> Result {
        output.push(b'[')?;
        let start = output.len();
        for (at, item) in old.items().enumerate().filter(|item| item.0 != index || rest.or(self.value).is_some()) {
            output.extend(if output.len() > start { b"," } else { b"" })?;
            match rest {
                Some(rest) if at == index => self.rewrite(item, rest, output)?,
                _ => output.extend(self.value.filter(|_| at == index).unwrap_or(item.0))?,
            }
        }
        Ok(output.push(b']')?)
    }

    fn rewrite_object(&self, old: Raw, path: &[u8], output: &mut Buffer) -> Result {
        // As when a field is read, the longest name that the path starts with is taken.
        let is_named = !path.contains(&b'.') || old.members().any(|member| member.is_named(path));
        let rest =
            (!is_named).then(|| old.members().filter_map(|member| member.rest_of(path)).min_by_key(|rest| rest.len()));
        let (mut object, mut is_done) = (Object::open(output)?, false);
        for member in old.members() {
            let inner = rest.flatten().filter(|rest| member.rest_of(path) == Some(rest));
            is_done |= inner.is_some() || member.is_named(path);
            match inner {
                Some(rest) => self.rewrite(member.value, rest, object.key(member.key.0)?)?,
                None if member.is_named(path) => self.value.map_or(Ok(()), |value| object.put(member.key.0, value))?,
                None => object.put(member.key.0, member.value.0)?,
            }
        }
        match (self.value.filter(|_| !is_done), path.split_once_str(".")) {
            (Some(_), Some((first, rest))) => self.rewrite(Raw::NULL, rest, object.key(&quoted(first)?)?)?,
            (Some(value), None) => object.put(&quoted(path)?, value)?,
            (None, _) => {}
        }
        object.close()
    }
}
