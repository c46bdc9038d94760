use super::stream::{Expected, Field, Object, read, write_string};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::records::Raw;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Text};

pub const FLATTEN: Command = Command {
    declaration: Declaration::new(
        "flatten",
        "Turn nested objects into fields like a.b, and a list into a record for each item.",
    )
    .usage(&["[OPTION]... [FIELD]"])
    .options(&[option("-k, --keep-lists", "leave every list as it is")])
    .notes("FIELD is the list to spread, which a record with several needs. An empty list gives one record, with null.")
    .statuses(2, 1)
    .examples(&[example(r#"echo '{"a":{"b":1},"c":[2,3]}' | flatten"#, "{\"a.b\":1,\"c\":2}\n{\"a.b\":1,\"c\":3}\n")]),
    main,
};

/// Gives `visit` each value within `value` that is no object with members, and its path.
pub fn leaves<'a>(
    value: Raw<'a>,
    path: &mut Buffer,
    process: &Process,
    visit: &mut impl FnMut(&[u8], Raw<'a>) -> Result,
) -> Result {
    process.check_stack()?;
    process.tick(1 + value.0.len() / 16)?;
    let length = path.len();
    for member in value.members() {
        path.extend(&member.name())?;
        if member.value.members().next().is_some() {
            path.push(b'.')?;
            leaves(member.value, path, process, visit)?;
        } else {
            visit(path, member.value)?;
        }
        path.truncate(length);
    }
    Ok(())
}

type Leaves<'a> = List<(Text, Raw<'a>)>;

fn gather<'a>(value: Raw<'a>, prefix: &[u8], process: &Process) -> Result<Leaves<'a>> {
    let (mut found, mut path) = (Leaves::new(), Buffer::from_slice(prefix)?);
    leaves(value, &mut path, process, &mut |path, value| Ok(found.push((Text::new(path), value))?))?;
    Ok(found)
}

fn write<'l>(leaves: impl Iterator<Item = &'l (Text, Raw<'l>)> + Clone, output: &mut Buffer) -> Result {
    let mut names = List::collect(leaves.clone().map(|leaf| &leaf.0))?;
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Error::message(format!("two fields would be called {}", pair[0].as_bstr())));
    }
    let (mut object, mut key) = (Object::open(output)?, Buffer::new());
    for (path, value) in leaves {
        key.clear();
        write_string(&mut key, path)?;
        object.put(&key, value.0)?;
    }
    object.end_line()
}

fn main(run: &mut Run) -> Result {
    let (mut keeps_lists, process) = (false, run.process);
    let operands = run.options(|_, _| {
        keeps_lists = true;
        Ok(())
    })?;
    run.expect_operands(&operands, 0, usize::from(!keeps_lists))?;
    let named = Field::all(&operands)?;
    read(run, Expected::new(&named).holding_output(), |record, output| {
        let all = gather(Raw(record.text), b"", process)?;
        let is_spread = |(path, value): &(Text, Raw)| value.is_list() && named.iter().all(|field| field.path == *path);
        let mut lists = (0..all.len()).filter(|index| !keeps_lists && is_spread(&all[*index]));
        let Some(index) = lists.next() else { return write(all.iter(), output) };
        let (before, (path, list), after) = (&all[..index], &all[index], &all[index + 1..]);
        if let Some(other) = lists.next() {
            let (one, other) = (path.as_bstr(), all[other].0.as_bstr());
            return Err(Error::message(format!(
                "{one} and {other} are both lists; name the one to spread, or give --keep-lists"
            )));
        }
        let prefix = [path, &b"."[..]].concat();
        for item in list.items().chain(list.items().next().is_none().then_some(Raw::NULL)) {
            process.tick(record.text.len().saturating_sub(list.0.len()) / 16)?;
            let mut inner = gather(item, &prefix, process)?;
            if inner.is_empty() {
                inner.push((path.clone(), item))?;
            }
            write(before.iter().chain(inner.iter()).chain(after), output)?;
        }
        Ok(())
    })
}
