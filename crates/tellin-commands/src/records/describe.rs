use super::flatten::leaves;
use super::stream::{Expected, read, write_string};
use super::table::Names;
use crate::frame::*;
use smallvec::SmallVec;
use tellin_jq::records::Raw;
use tellin_kernel::memory::Buffer;

pub const DESCRIBE: Command = Command {
    declaration: Declaration::new(
        "describe",
        "Give a record for each field: its path, its types and how many records have it.",
    )
    .usage(&[""])
    .statuses(2, 1)
    .examples(&[example(
        r#"printf '{"a":{"b":%s}}\n' 1 null | describe"#,
        "{\"field\":\"a.b\",\"type\":\"number|null\",\"count\":2}\n",
    )]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (operands, process) = (run.operands()?, run.process);
    run.expect_operands(&operands, 0, 0)?;
    let (mut names, mut facts, mut buffer) = (Names::default(), List::new(), Buffer::new());
    read(run, Expected::default(), |record, _| {
        leaves(Raw(record.text), &mut buffer, process, &mut |path, value| {
            let index = names.number(path)?;
            if index == facts.len() {
                facts.push((SmallVec::<[&str; 6]>::new(), 0u64))?;
            }
            let (kinds, count) = &mut facts[index];
            kinds.extend(Some(value.kind()).filter(|kind| !kinds.contains(kind)));
            *count += 1;
            Ok(())
        })
    })?;
    for (name, (kinds, count)) in names.list.iter().zip(facts.iter_mut()) {
        kinds.sort_by_key(|kind| *kind == "null");
        buffer.extend(b"{\"field\":")?;
        write_string(&mut buffer, name)?;
        writeln!(buffer, ",\"type\":\"{}\",\"count\":{count}}}", kinds.join("|"))?;
    }
    Ok(run.output.write(&buffer)?)
}
