use super::fields::is_blank;
use crate::frame::*;
use std::collections::{BTreeMap, VecDeque};
use tellin_kernel::memory::{Buffer, Charge};

pub const TSORT: Command = Command {
    declaration: Declaration::new(
        "tsort",
        "Print the words of FILE, or of standard input, so that each pair is in order.",
    )
    .usage(&["[FILE]"])
    .examples(&[example("echo b c a b | tsort", "a\nb\nc\n")]),
    main,
};

#[derive(Default)]
struct Node<'t> {
    name: &'t [u8],
    /// How many words must still be printed before it.
    waiting: usize,
    successors: Vec<usize>,
    is_printed: bool,
}

/// Walks backward from the first word that waits until it meets a word again. Reports that loop, and breaks it.
fn break_loop(run: &mut Run, nodes: &mut [Node], alphabetical: &[usize]) -> Result {
    let (mut path, mut places) = (Vec::new(), BTreeMap::new());
    for &index in alphabetical.iter().cycle() {
        run.process.tick(1 + nodes[index].successors.len() / 8)?;
        let edge = nodes[index].successors.iter().rposition(|successor| Some(successor) == path.last());
        if nodes[index].waiting == 0 || edge.is_none() && !path.is_empty() {
            continue;
        }
        if let (Some(&place @ 1..), Some(edge)) = (places.get(&index), edge) {
            path[place..].iter().rev().for_each(|&member: &usize| run.fail(nodes[member].name));
            let freed = nodes[index].successors.remove(edge);
            nodes[freed].waiting -= 1;
            break;
        }
        places.insert(index, path.len());
        path.push(index);
    }
    Ok(())
}

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    run.expect_operands(&operands, 0, 1)?;
    let (name, mut text) = (operands.first().copied().unwrap_or(b"-"), Buffer::new());
    let shown = run.quote_before_colon(name);
    run.open(name).context(|| &shown)?.read_rest(&mut text).context(|| format!("{shown}: read error"))?;
    let (mut numbers, mut nodes, mut charge, mut first) = (BTreeMap::new(), Vec::new(), Charge::default(), None);
    for name in text.split(|&byte| is_blank(byte)).filter(|word| !word.is_empty()) {
        run.process.tick(8)?;
        let index = *numbers.entry(name).or_insert(nodes.len());
        charge.grow(if index == nodes.len() { 256 } else { 16 })?;
        if index == nodes.len() {
            nodes.push(Node { name, ..Node::default() });
        }
        match first.take() {
            None => first = Some(index),
            Some(before) if before == index => {}
            Some(before) => {
                nodes[before].successors.push(index);
                nodes[index].waiting += 1;
            }
        }
    }
    if first.is_some() {
        return Err(Error::message(format!("{shown}: input contains an odd number of tokens")));
    }
    let mut alphabetical: Vec<usize> = numbers.into_values().collect();
    loop {
        let mut queue: VecDeque<usize> =
            alphabetical.iter().copied().filter(|&index| nodes[index].waiting == 0).collect();
        while let Some(index) = queue.pop_front() {
            run.output.line(nodes[index].name, b'\n')?;
            nodes[index].is_printed = true;
            for successor in std::mem::take(&mut nodes[index].successors).into_iter().rev() {
                nodes[successor].waiting -= 1;
                queue.extend((nodes[successor].waiting == 0).then_some(successor));
            }
        }
        alphabetical.retain(|&index| !nodes[index].is_printed);
        if alphabetical.is_empty() {
            return Ok(());
        }
        run.fail(format!("{shown}: input contains a loop:"));
        break_loop(run, &mut nodes, &alphabetical)?;
    }
}
