//! Merging two texts that have one base.

use std::ops::Range;

use tellin_text::diff::git::Method;

use crate::diff::Comparison;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Take {
    Ours,
    Theirs,
    Both,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Style {
    #[default]
    Plain,
    /// `diff3`
    WithBase,
    /// `zdiff3`
    WithBaseTrimmed,
}

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub method: Method,
    pub style: Style,
    /// What is taken in place of a conflict.
    pub favoured: Option<Take>,
    /// How much longer than usual the markers are.
    pub nesting: usize,
}

impl Settings {
    pub fn usual(git: &Git) -> Result<Settings> {
        Settings::styled(git.config.get("merge.conflictstyle").unwrap_or(b"merge"))
    }

    pub fn styled(name: &[u8]) -> Result<Settings> {
        let style = match name {
            b"merge" => Style::Plain,
            b"diff3" => Style::WithBase,
            b"zdiff3" => Style::WithBaseTrimmed,
            _ => return Err(fatal!["unknown conflict style '", name, "'"]),
        };
        Ok(Settings { style, ..Settings::default() })
    }
}

/// A stretch that one side or both have changed, as lines of the base, of ours and of theirs.
#[derive(Clone)]
struct Region {
    lines: [Range<usize>; 3],
    /// `None` for a conflict.
    take: Option<Take>,
}

/// Changes that overlap or touch make one region. A change that both sides have made makes none.
fn regions(sides: &[Comparison; 2]) -> Vec<Region> {
    let (mut rests, mut shifts, mut regions) =
        (sides.each_ref().map(|side| &side.changes[..]), [0isize; 2], Vec::new());
    while let Some(start) = rests.iter().filter_map(|rest| Some(rest.first()?.lines[0].start)).min() {
        let (before, mut end, mut counts) = (shifts, start, [0, 0]);
        let is_shared = matches!(rests, [[own, ..], [other, ..]] if own.lines[0] == other.lines[0]
            && sides[0].texts[1].span(own.lines[1].clone()) == sides[1].texts[1].span(other.lines[1].clone()));
        while let Some(side) = (0..2).find(|side| rests[*side].first().is_some_and(|next| next.lines[0].start <= end)) {
            let [old, new] = &rests[side][0].lines;
            (end, shifts[side], counts[side], rests[side]) =
                (end.max(old.end), new.end as isize - old.end as isize, counts[side] + 1, &rests[side][1..]);
        }
        let [ours, theirs] =
            [0, 1].map(|side| start.saturating_add_signed(before[side])..end.saturating_add_signed(shifts[side]));
        let take = [(counts[1] == 0, Take::Ours), (counts[0] == 0, Take::Theirs)]
            .into_iter()
            .find(|take| take.0)
            .map(|take| take.1);
        regions.extend((!is_shared).then_some(Region { lines: [start..end, ours, theirs], take }));
    }
    regions
}

/// Narrows each conflict to where the sides differ, and then joins those that only a few lines part.
fn refined(git: &Git, sides: &[Comparison; 2], regions: Vec<Region>, method: Method) -> Result<Vec<Region>> {
    let mut refined: Vec<Region> = Vec::new();
    for region in regions {
        let [base, ours, theirs] = &region.lines;
        let mut parts = vec![region.clone()];
        if region.take.is_none() && !ours.is_empty() && !theirs.is_empty() {
            let comparison = Comparison::new(
                git,
                [sides[0].texts[1].span(ours.clone()), sides[1].texts[1].span(theirs.clone())],
                method,
            )?;
            let moved = |lines: &Range<usize>, by: &Range<usize>| by.start + lines.start..by.start + lines.end;
            parts = comparison
                .changes
                .iter()
                .map(|change| Region {
                    lines: [base.clone(), moved(&change.lines[0], ours), moved(&change.lines[1], theirs)],
                    take: None,
                })
                .collect();
            parts.extend(parts.is_empty().then(|| Region { take: Some(Take::Ours), ..region.clone() }));
        }
        for part in parts {
            match refined.last_mut() {
                Some(last)
                    if last.take.is_none() && part.take.is_none() && part.lines[1].start - last.lines[1].end <= 3 =>
                {
                    (last.lines[1].end, last.lines[2].end) = (part.lines[1].end, part.lines[2].end);
                }
                _ => refined.push(part),
            }
        }
    }
    Ok(refined)
}

/// The texts and their labels are the base, ours and theirs. Tells whether there was no conflict.
pub fn merge(git: &Git, texts: [&[u8]; 3], labels: [&[u8]; 3], settings: Settings) -> Result<(Buffer, bool)> {
    let sides = [
        Comparison::new(git, [texts[0], texts[1]], settings.method)?,
        Comparison::new(git, [texts[0], texts[2]], settings.method)?,
    ];
    let (lines, mut regions) = ([&sides[0].texts[0], &sides[0].texts[1], &sides[1].texts[1]], regions(&sides));
    if settings.style == Style::Plain {
        regions = refined(git, &sides, regions, settings.method)?;
    }
    let (mut merged, mut done, mut is_clean) = (Buffer::new(), 0, true);
    for Region { lines: mut spans, take } in regions {
        let is_same = |ours: usize, theirs: usize| lines[1].get(ours) == lines[2].get(theirs);
        if take.is_none() && settings.style == Style::WithBaseTrimmed {
            let start =
                spans[1].clone().zip(spans[2].clone()).take_while(|(ours, theirs)| is_same(*ours, *theirs)).count();
            spans[1..].iter_mut().for_each(|span| span.start += start);
            let end = spans[1]
                .clone()
                .rev()
                .zip(spans[2].clone().rev())
                .take_while(|(ours, theirs)| is_same(*ours, *theirs))
                .count();
            spans[1..].iter_mut().for_each(|span| span.end -= end);
        }
        merged.extend(lines[1].span(done..spans[1].start))?;
        done = spans[1].end;
        // Markers end as the lines around them do.
        let has_return = |side: usize, line: usize| {
            (lines[side].count() > 0)
                .then(|| lines[side].get(line.min(lines[side].count() - 1)))
                .filter(|line| line.ends_with(b"\n"))
                .map(|line| line.ends_with(b"\r\n"))
        };
        let is_dos = [1, 2].iter().all(|side| has_return(*side, spans[*side].start.saturating_sub(1)) != Some(false))
            && has_return(0, 0) == Some(true);
        let ending = if is_dos { "\r\n" } else { "\n" };
        let parts = [0, 1, 2].map(|side| lines[side].span(spans[side].clone()));
        let whole =
            |side: usize| cat![parts[side], when(!parts[side].is_empty() && !parts[side].ends_with(b"\n"), ending)];
        let marker = |sign: &str, label: &[u8]| {
            cat![sign.repeat(7 + settings.nesting), when(!label.is_empty(), " "), label, ending]
        };
        merged.extend(&match take.or(settings.favoured) {
            Some(Take::Ours) => parts[1].to_vec(),
            Some(Take::Theirs) => parts[2].to_vec(),
            Some(Take::Both) => cat![whole(1), parts[2]],
            None => {
                is_clean = false;
                let base = (settings.style != Style::Plain).then(|| cat![marker("|", labels[0]), whole(0)]);
                cat![marker("<", labels[1]), whole(1), base, marker("=", b""), whole(2), marker(">", labels[2])]
            }
        })?;
    }
    merged.extend(lines[1].span(done..lines[1].count()))?;
    Ok((merged, is_clean))
}
