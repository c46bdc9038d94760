//! The lines that `--graph` draws beside commits.

use crate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// All of the commit has been drawn.
    #[default]
    Rest,
    /// The commit before was cut short.
    Gap,
    /// Making room for a merge of more than two.
    Widen,
    Commit,
    Fork,
    /// Moving lines leftward to their columns.
    Narrow,
}

#[derive(Default)]
pub struct Graph {
    commit: Option<Id>,
    mark: u8,
    parents: Vec<Id>,
    /// The commits that the lines lead to, before this commit and after it.
    columns: Vec<Id>,
    next_columns: Vec<Id>,
    /// For each character of a row, the column that the line there is bound for.
    targets: Vec<Option<usize>>,
    last_targets: Vec<Option<usize>>,
    pub width: usize,
    phase: Phase,
    last_phase: Phase,
    place: usize,
    last_place: usize,
    /// How many lines the commit adds on its right.
    added: isize,
    last_added: isize,
    /// Whether a merge's first parent lies to its left.
    leans_left: bool,
    widened: usize,
}

impl Graph {
    /// `parents` are those that will be shown.
    pub fn add(&mut self, commit: Id, parents: Vec<Id>, mark: u8) {
        self.columns = std::mem::take(&mut self.next_columns);
        self.targets = vec![None; 2 * (self.columns.len() + parents.len() + 1)];
        (self.commit, self.mark, self.parents, self.last_place, self.last_added) =
            (Some(commit), mark, parents, self.place, self.added);
        (self.width, self.added, self.widened) = (0, 0, 0);
        for (place, id) in self.lines().into_iter().enumerate() {
            if id != commit {
                self.route(id, None);
                continue;
            }
            self.place = place;
            for (index, parent) in self.parents.clone().into_iter().enumerate() {
                self.route(parent, (index == 0 && self.parents.len() > 1).then_some(place));
            }
            self.width += 2 * usize::from(self.parents.is_empty());
        }
        self.targets.truncate(self.targets.iter().rposition(Option::is_some).map_or(1, |last| last + 1));
        self.phase = if self.phase == Phase::Rest { self.before_commit() } else { Phase::Gap };
    }

    /// The columns, and the commit if no line leads to it.
    fn lines(&self) -> Vec<Id> {
        self.columns.iter().copied().chain(self.commit.filter(|commit| !self.columns.contains(commit))).collect()
    }

    /// `merge` is the place of the merge whose first parent this is.
    fn route(&mut self, id: Id, merge: Option<usize>) {
        let target = self.next_columns.iter().position(|other| *other == id).unwrap_or(self.next_columns.len());
        self.next_columns.extend((target == self.next_columns.len()).then_some(id));
        let (mut at, mut growth) = (self.width, 2);
        if let Some(place) = merge {
            self.leans_left = place > target;
            self.added = self.parents.len() as isize - 1 - isize::from(self.leans_left);
            if self.leans_left {
                (at, growth) = (at - (2 * (place - target)).saturating_sub(3).max(1), 0);
            }
        } else if self.added > 0 && self.targets[at - 2] == Some(target) {
            (at, growth, self.added) = (at - 2, 0, -1);
        }
        (self.targets[at], self.width) = (Some(target), self.width + growth);
    }

    fn dashes(&self) -> usize {
        self.parents.len().saturating_sub(2 + usize::from(self.leans_left))
    }

    fn before_commit(&self) -> Phase {
        if self.place + 1 < self.columns.len() && self.widened < 2 * self.dashes() {
            Phase::Widen
        } else {
            Phase::Commit
        }
    }

    fn after_commit(&self) -> Phase {
        if self.targets.iter().enumerate().all(|(at, target)| target.is_none_or(|target| target == at / 2)) {
            Phase::Rest
        } else {
            Phase::Narrow
        }
    }

    pub fn is_finished(&self) -> bool {
        self.phase == Phase::Rest
    }

    pub fn is_at_commit(&self) -> bool {
        self.phase == Phase::Commit
    }

    fn widening_row(&self) -> String {
        let cell = |place: usize| match place.cmp(&self.place) {
            std::cmp::Ordering::Equal => format!("|{} ", " ".repeat(self.widened)),
            std::cmp::Ordering::Greater
                if self.widened > 0 || self.last_phase == Phase::Fork && self.last_place < place =>
            {
                "\\ ".to_owned()
            }
            _ => "| ".to_owned(),
        };
        (0..self.columns.len()).map(cell).collect()
    }

    fn commit_row(&self) -> String {
        let cell = |place: usize| {
            let was_spreading = self.last_phase == Phase::Fork && self.last_added > 0 && self.last_place < place;
            let was_closing =
                self.last_phase == Phase::Narrow && self.last_targets.get(2 * place + 1) == Some(&Some(place));
            match (place > self.place, self.added) {
                _ if place == self.place => format!(
                    "{}{}{} ",
                    char::from(self.mark),
                    "-".repeat((2 * self.dashes()).saturating_sub(1)),
                    when(self.dashes() > 0, ".")
                ),
                (true, 2..) => "\\ ".to_owned(),
                (true, 1) => if was_spreading { "\\ " } else { "| " }.to_owned(),
                _ if was_closing && self.targets.get(2 * place).copied().flatten() < Some(place) => "/ ".to_owned(),
                _ => "| ".to_owned(),
            }
        };
        (0..self.lines().len()).map(cell).collect()
    }

    fn fork_row(&self) -> String {
        let (mut row, mut is_past_parent) = (String::new(), false);
        for (place, id) in self.lines().into_iter().enumerate() {
            if place == self.place {
                for index in 0..self.parents.len() {
                    let stroke = (index + usize::from(!self.leans_left)).min(2);
                    row += ["/", "|", "\\"][stroke];
                    row += when(stroke == 2 && (self.added > 0 || index + 1 < self.parents.len()), " ");
                }
                row += when(self.added == 0, " ");
            } else if place > self.place {
                row += if self.added > 0 { "\\ " } else { "| " };
            } else {
                row += "|";
                row += when(!self.leans_left || place + 1 != self.place, if is_past_parent { "_" } else { " " });
            }
            is_past_parent |= id == self.parents[0];
        }
        row
    }

    fn narrowing_row(&mut self) -> String {
        // Only one line a row may run level, across the others: where it starts, and its column.
        let (mut targets, mut level) = (vec![None; self.targets.len()], None);
        for (at, target) in self.targets.iter().enumerate().filter_map(|(at, target)| Some((at, (*target)?))) {
            let (landing, edge) = match targets[at.max(1) - 1] {
                _ if at == 2 * target => (at, None),
                None => (at - 1, Some(at)),
                Some(other) if other == target => continue,
                Some(_) => (at - 2, Some(at - 1)),
            };
            targets[landing] = Some(target);
            if let (None, Some(edge)) = (level, edge) {
                level = Some((edge, target));
                (2 * target + 3..at.saturating_sub(2)).step_by(2).for_each(|at| targets[at] = Some(target));
            }
        }
        self.last_targets = targets.clone();
        targets.pop_if(|last| last.is_none());
        let (mut row, mut has_run_level) = (String::new(), false);
        for (at, slot) in targets.iter_mut().enumerate() {
            let (stroke, goes_on) = match (*slot, level) {
                (None, _) => (' ', true),
                (Some(target), _) if at == 2 * target => ('|', true),
                (Some(target), Some((edge, own))) if target == own && at + 1 != edge => ('_', at == 2 * target + 3),
                _ => ('/', !(has_run_level && level.is_some_and(|level| at < level.0))),
            };
            has_run_level |= stroke == '_';
            *slot = slot.filter(|_| goes_on);
            row.push(stroke);
        }
        self.targets = targets;
        row
    }

    pub fn next_row(&mut self) -> String {
        let (row, next) = match self.phase {
            Phase::Rest => return format!("{:1$}", "| ".repeat(self.next_columns.len()), self.width),
            Phase::Gap => ("...".to_owned(), self.before_commit()),
            Phase::Widen => (self.widening_row(), (self.widened += 1, self.before_commit()).1),
            Phase::Commit => {
                (self.commit_row(), if self.parents.len() > 1 { Phase::Fork } else { self.after_commit() })
            }
            Phase::Fork => (self.fork_row(), self.after_commit()),
            Phase::Narrow => (self.narrowing_row(), self.after_commit()),
        };
        (self.last_phase, self.phase) = (self.phase, next);
        format!("{row:0$}", self.width)
    }

    /// A row for a line that is not the commit's own.
    pub fn padding(&mut self) -> String {
        if self.phase != Phase::Commit {
            return self.next_row();
        }
        let cell = |id: &Id| {
            format!(
                "|{}",
                " ".repeat(if Some(*id) == self.commit {
                    (2 * self.parents.len()).saturating_sub(4).max(1)
                } else {
                    1
                })
            )
        };
        self.last_phase = Phase::Rest;
        format!("{:1$}", String::from_iter(self.columns.iter().map(cell)), self.width)
    }
}
