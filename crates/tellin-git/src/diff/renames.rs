//! Pairing the files that went with those that came.

use std::cmp::Reverse;

use super::Change;
use crate::prelude::*;
use crate::worktree::is_binary;

const CANDIDATES: usize = 4;

#[derive(Clone, Copy)]
pub struct Renaming {
    /// The similarity that makes a pair, out of [`Renaming::WHOLE`].
    pub least: u32,
    pub finds_copies: bool,
    /// With more than the square of this many pairs to try, only those that are identical or share a name are found.
    pub limit: usize,
}

/// A file's size, and how many of its bytes are in pieces with each hash.
struct Sketch {
    size: usize,
    pieces: Vec<(u32, u32)>,
    _charge: Charge,
}

impl Sketch {
    /// A piece is a line, or 64 bytes of one. git's own hash is used, since its collisions are part of the score.
    fn of(content: &[u8]) -> Result<Sketch> {
        let (is_text, mut counts) = (!is_binary(content), HashMap::<u32, u32>::default());
        let (mut state, mut length) = (0u64, 0);
        for (index, &byte) in content.iter().enumerate() {
            if is_text && byte == b'\r' && content.get(index + 1) == Some(&b'\n') {
                continue;
            }
            state = state.rotate_left(7);
            (state, length) = (state & !0xffff_ffff | u64::from((state as u32).wrapping_add(byte.into())), length + 1);
            if length == 64 || byte == b'\n' || index + 1 == content.len() {
                *counts
                    .entry((state as u32).wrapping_add(((state >> 32) as u32).wrapping_mul(0x61)) % 107_927)
                    .or_default() += length;
                (state, length) = (0, 0);
            }
        }
        let mut pieces = Vec::from_iter(counts);
        pieces.sort_unstable();
        Ok(Sketch { size: content.len(), _charge: Charge::new(8 * pieces.len() + 64)?, pieces })
    }

    fn similarity(&self, other: &Sketch, least: u32) -> u32 {
        let (larger, whole) = (self.size.max(other.size) as u64, u64::from(Renaming::WHOLE));
        if other.size == 0 || larger * (whole - u64::from(least)) < self.size.abs_diff(other.size) as u64 * whole {
            return 0;
        }
        let mut rest = &other.pieces[..];
        let shared = self.pieces.iter().map(|&(hash, count)| {
            rest = &rest[rest.iter().take_while(|piece| piece.0 < hash).count()..];
            rest.first().filter(|piece| piece.0 == hash).map_or(0, |piece| u64::from(count.min(piece.1)))
        });
        (shared.sum::<u64>() * whole / larger) as u32
    }
}

struct Matcher<'a> {
    git: &'a Git<'a>,
    changes: &'a [Change],
    sketches: HashMap<Id, Rc<Sketch>>,
    /// For each change that has found one, its source and their similarity.
    pairs: HashMap<usize, (usize, u32)>,
    /// For each change, how many have it as their source.
    uses: Vec<usize>,
}

impl Matcher<'_> {
    fn pair(&mut self, target: usize, source: usize, score: u32) {
        self.pairs.insert(target, (source, score));
        self.uses[source] += 1;
    }

    fn sketch(&mut self, item: Item) -> Result<Rc<Sketch>> {
        if !self.sketches.contains_key(&item.id) {
            let content = self.git.content(item)?;
            self.git.tick(content.len() / 16)?;
            self.sketches.insert(item.id, Rc::new(Sketch::of(&content)?));
        }
        Ok(self.sketches[&item.id].clone())
    }

    fn score(&mut self, target: usize, source: usize, least: u32) -> Result<u32> {
        let (old, new) = (self.changes[source].old, self.changes[target].new);
        if !old.is_file() || !new.is_file() {
            return Ok(0);
        }
        let (old, new) = (self.sketch(old)?, self.sketch(new)?);
        self.git.tick(1 + old.pieces.len() / 16).map(|()| old.similarity(&new, least))
    }

    fn name(&self, change: usize) -> &[u8] {
        base_name(&self.changes[change].path)
    }

    fn pair_identical(&mut self, targets: &[usize], sources: &[usize], reuses: bool) {
        let mut by_id = HashMap::<Id, Vec<usize>>::default();
        sources.iter().for_each(|source| by_id.entry(self.changes[*source].old.id).or_default().push(*source));
        for &target in targets {
            let new = self.changes[target].new;
            let fits =
                |source: &&usize| self.changes[**source].old.has_type_of(new) && (reuses || self.uses[**source] == 0);
            let worth = |source: &&usize| {
                Reverse(u8::from(self.uses[**source] == 0) + u8::from(self.name(**source) == self.name(target)))
            };
            if let Some(&source) = by_id.get(&new.id).into_iter().flatten().filter(fits).take(100).min_by_key(worth) {
                self.pair(target, source, Renaming::WHOLE);
            }
        }
    }

    fn pair_namesakes(&mut self, targets: &[usize], sources: &[usize], least: u32) -> Result {
        let mut names = BTreeMap::<&[u8], [Vec<usize>; 2]>::new();
        for (side, list) in [targets, sources].into_iter().enumerate() {
            list.iter().for_each(|change| {
                names.entry(base_name(&self.changes[*change].path)).or_default()[side].push(*change)
            });
        }
        for lists in names.values() {
            if let (&[target], &[source]) = (&lists[0][..], &lists[1][..])
                && let score = self.score(target, source, least)?
                && score >= least
            {
                self.pair(target, source, score);
            }
        }
        Ok(())
    }

    fn pair_similar(&mut self, targets: &[usize], sources: &[usize], renaming: &Renaming) -> Result {
        let mut candidates = Vec::new();
        for &target in targets {
            let mut own = Vec::new();
            for &source in sources {
                let score = self.score(target, source, renaming.least)?;
                own.extend(
                    (score >= renaming.least)
                        .then(|| (Reverse((score, self.name(source) == self.name(target))), target, source)),
                );
            }
            own.sort_unstable();
            candidates.extend(own.into_iter().take(CANDIDATES));
        }
        candidates.sort_unstable();
        for reuses in [false, renaming.finds_copies] {
            for &(Reverse((score, _)), target, source) in &candidates {
                if !self.pairs.contains_key(&target) && (reuses || self.uses[source] == 0) {
                    self.pair(target, source, score);
                }
            }
        }
        Ok(())
    }
}

impl Renaming {
    pub const WHOLE: u32 = 60_000;
    pub const USUAL: Renaming = Renaming { least: Renaming::WHOLE / 2, finds_copies: false, limit: 1000 };

    pub fn apply(&self, git: &Git, changes: Vec<Change>) -> Result<Vec<Change>> {
        let having = |letters: &[u8]| {
            Vec::from_iter((0..changes.len()).filter(|index| letters.contains(&changes[*index].status)))
        };
        let (mut targets, mut sources) = (having(b"A"), having(if self.finds_copies { b"DM" } else { b"D" }));
        if targets.is_empty() || sources.is_empty() {
            return Ok(changes);
        }
        let uses = changes.iter().map(|change| usize::from(change.status == b'M')).collect();
        let mut matcher =
            Matcher { git, changes: &changes, sketches: HashMap::default(), pairs: HashMap::default(), uses };
        matcher.pair_identical(&targets, &sources, self.finds_copies);
        for by_name in [true, false].into_iter().filter(|_| self.least < Renaming::WHOLE) {
            targets.retain(|target| !matcher.pairs.contains_key(target));
            sources.retain(|source| self.finds_copies || matcher.uses[*source] == 0);
            match by_name {
                true if self.finds_copies => {}
                true => matcher.pair_namesakes(&targets, &sources, self.least + (Renaming::WHOLE - self.least) / 2)?,
                false if self.limit == 0 || targets.len() * sources.len() <= self.limit.saturating_pow(2) => {
                    matcher.pair_similar(&targets, &sources, self)?
                }
                false => tell!(git, "warning: exhaustive rename detection was skipped due to too many files."),
            }
        }
        let (Matcher { pairs, uses, .. }, mut refined) = (matcher, Vec::new());
        let mut left = uses.clone();
        for (index, change) in
            changes.iter().enumerate().filter(|(index, change)| change.status != b'D' || uses[*index] == 0)
        {
            refined.push(change.clone());
            if let (Some(&(source, score)), Some(last)) = (pairs.get(&index), refined.last_mut()) {
                left[source] -= 1;
                last.status = if left[source] > 0 { b'C' } else { b'R' };
                (last.old, last.source) =
                    (changes[source].old, Some((changes[source].path.clone(), score * 100 / Renaming::WHOLE)));
            }
        }
        Ok(refined)
    }
}
