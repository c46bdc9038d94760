//! Decides which node each comment belongs to, so that it moves, stays or goes with that node.

use super::super::tree::{FOOT, HEAD, Id, LINE, Tree};
use crate::frame::*;
use std::ops::Range;

pub(super) struct Comment {
    pub span: Range<usize>,
    pub column: usize,
    /// Whether it is all that its line holds.
    pub is_alone: bool,
    /// The node that ends before it on its line.
    pub follows: Option<Id>,
}

/// A key of a mapping or an item of a sequence.
pub(super) struct Entry {
    pub node: Id,
    pub start: usize,
    pub column: usize,
    /// The entry whose value holds this one.
    pub outer: Option<usize>,
}

fn has_blank_line<'a>(blanks: impl Iterator<Item = &'a u8>) -> bool {
    blanks.take_while(|byte| byte.is_ascii_whitespace()).filter(|&&byte| byte == b'\n').nth(1).is_some()
}

fn add(tree: &mut Tree, node: Id, place: usize, text: &str, after_blank: bool) -> Result {
    let comment = &mut tree[node].comments[place];
    if !comment.is_empty() {
        comment.append(if after_blank { b"\n\n" } else { b"\n" })?;
    }
    Ok(comment.append(text.as_bytes())?)
}

/// Lines of comment go with the entry after them, unless they cling to the one before and are set off from the next, by
/// a blank line or by their depth.
pub(super) fn attach(tree: &mut Tree, text: &str, root: Id, entries: &[Entry], comments: &[Comment]) -> Result {
    let blank_before = |comment: &Comment| has_blank_line(text.as_bytes()[..comment.span.start].iter().rev());
    let blank_after = |comment: &Comment| has_blank_line(text.as_bytes()[comment.span.end..].iter());
    let are_one_block = |upper: &Comment, lower: &Comment| {
        upper.is_alone && !blank_after(upper) && text[upper.span.end..lower.span.start].trim_start().is_empty()
    };
    for block in comments.chunk_by(are_one_block) {
        let (first, last) = (&block[0], &block[block.len() - 1]);
        let position = entries.partition_point(|entry| entry.start < first.span.start);
        let next = entries.get(position);
        let mut previous = position.checked_sub(1).map(|index| &entries[index]);
        while let Some(entry) = previous
            && let Some(outer) = entry.outer
            && (entry.column > first.column || entries[outer].column >= first.column)
        {
            tree.process.tick(1)?;
            previous = Some(&entries[outer]);
        }
        let owner = match (first.follows, previous, next) {
            (Some(node), ..) => (node, LINE),
            (_, _, Some(next)) if !first.is_alone => (next.node, HEAD),
            (_, Some(previous), None) if !blank_before(first) => (previous.node, FOOT),
            (_, Some(previous), Some(next))
                if !blank_before(first) && next.outer != Some(position - 1) && blank_after(last)
                    || !blank_before(first) && previous.column > next.column =>
            {
                (previous.node, FOOT)
            }
            (_, _, Some(next)) => (next.node, HEAD),
            (_, None, None) if text[last.span.end..].trim_start().starts_with(|it| it != '-' && it != '#') => {
                (root, HEAD)
            }
            (.., None) => (root, FOOT),
        };
        for (index, comment) in block.iter().enumerate() {
            tree.process.tick(4 + comment.span.len() / 16)?;
            // A foot ends where its lines come back to the depth of the next entry.
            let is_next_head =
                owner.1 == FOOT && !blank_after(last) && next.is_some_and(|next| comment.column <= next.column);
            let (node, place) = next.filter(|_| is_next_head).map_or(owner, |next| (next.node, HEAD));
            let after_blank = index == 0 && place == FOOT && blank_before(comment);
            add(tree, node, place, &text[comment.span.clone()], after_blank)?;
        }
        if owner.1 == HEAD && blank_after(last) {
            tree[owner.0].comments[HEAD].append(b"\n")?;
        }
    }
    Ok(())
}
