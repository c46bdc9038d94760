//! Which commits a range holds, and in what order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::prelude::*;

/// How many commits are still looked at once all that wait are excluded, in case their dates are out of order.
const SLACK: usize = 5;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    #[default]
    AsFound,
    Topological,
    CommitDate,
    AuthorDate,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub tips: Vec<Id>,
    pub bottoms: Vec<Id>,
    /// The tips that are on the left of `...`.
    pub left: Vec<Id>,
    /// Commits that change nothing here are passed over, and so are the sides of merges that bring nothing.
    pub pathspec: Pathspec,
    pub order: Order,
    pub since: Option<i64>,
    pub follows_first_parent: bool,
    pub keeps_all_sides: bool,
    pub keeps_only_descendants: bool,
    /// Whether a step's parents are its nearest ancestors that are shown.
    pub rewrites_parents: bool,
}

#[derive(Clone)]
pub struct Step {
    pub commit: Rc<Commit>,
    pub parents: Vec<Id>,
    pub is_left: bool,
}

#[derive(Default)]
struct Node {
    is_queued: bool,
    is_excluded: bool,
    is_left: bool,
    changes_nothing: bool,
    /// What is left of its parents, once it has been looked at.
    parents: Option<Vec<Id>>,
}

pub struct Walk<'a> {
    git: &'a Git<'a>,
    plan: Plan,
    nodes: HashMap<Id, Node>,
    queue: BinaryHeap<(i64, Reverse<usize>, Id)>,
    count: usize,
    /// All the commits, if they had to be found before the first could be given.
    listed: Option<VecDeque<Id>>,
}

impl<'a> Walk<'a> {
    pub fn between(git: &'a Git<'a>, tips: &[Id], bottoms: &[Id]) -> Result<Walk<'a>> {
        Walk::new(git, Plan { tips: tips.to_vec(), bottoms: bottoms.to_vec(), ..Plan::default() })
    }

    pub fn new(git: &'a Git<'a>, plan: Plan) -> Result<Walk<'a>> {
        let mut walk = Walk {
            git,
            plan: plan.clone(),
            nodes: HashMap::default(),
            queue: BinaryHeap::new(),
            count: 0,
            listed: None,
        };
        plan.bottoms.iter().for_each(|id| walk.node(*id).is_excluded = true);
        plan.left.iter().for_each(|id| walk.node(*id).is_left = true);
        plan.bottoms.iter().chain(&plan.tips).try_for_each(|id| walk.enqueue(*id))?;
        if !plan.bottoms.is_empty() || plan.order != Order::AsFound || plan.rewrites_parents {
            let found = walk.find_all()?;
            let found = if plan.keeps_only_descendants { walk.descendants(found)? } else { found };
            walk.listed = Some(if plan.order == Order::AsFound { found } else { walk.sorted(&found)? }.into());
        }
        Ok(walk)
    }

    fn node(&mut self, id: Id) -> &mut Node {
        self.nodes.entry(id).or_default()
    }

    fn enqueue(&mut self, id: Id) -> Result {
        if !std::mem::replace(&mut self.node(id).is_queued, true) {
            self.count += 1;
            self.queue.push((self.git.store.commit(id)?.committer.when.seconds, Reverse(self.count), id));
        }
        Ok(())
    }

    /// With all its ancestors that have been met.
    fn exclude(&mut self, id: Id) -> Result {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.node(id).is_excluded, true) && self.node(id).is_queued {
                pending.extend(&self.git.store.commit(id)?.parents);
            }
        }
        Ok(())
    }

    fn is_relevant(&self, id: Id) -> bool {
        !self.nodes.get(&id).is_some_and(|node| node.is_excluded) || self.plan.bottoms.contains(&id)
    }

    /// The parents to follow, and whether the commit is as they are within the pathspec.
    fn simplify(&self, commit: &Commit) -> Result<(Vec<Id>, bool)> {
        let count = if self.plan.follows_first_parent { 1 } else { usize::MAX };
        let differs = |parent| self.git.trees_differ(self.git.store.tree_of(parent)?, commit.tree, &self.plan.pathspec);
        if self.plan.pathspec.is_empty() || commit.parents.is_empty() {
            return Ok((commit.parents.clone(), !self.plan.pathspec.is_empty() && !differs(None)?));
        }
        let (mut changes, mut has_relevant) = ([false; 2], false);
        for &parent in commit.parents.iter().take(count) {
            let (is_relevant, differs) = (self.is_relevant(parent), differs(Some(parent))?);
            if is_relevant && !differs && !self.plan.keeps_all_sides {
                return Ok((vec![parent], true));
            }
            has_relevant |= is_relevant;
            changes[usize::from(is_relevant)] |= differs;
        }
        Ok((commit.parents.clone(), !changes[usize::from(has_relevant)]))
    }

    /// Takes the newest commit that waits, and queues its parents.
    fn advance(&mut self) -> Result<Option<(i64, Id)>> {
        let Some((date, _, id)) = self.queue.pop() else { return Ok(None) };
        let commit = self.git.store.commit(id)?;
        self.node(id).is_excluded |= self.plan.since.is_some_and(|since| date < since);
        if self.node(id).is_excluded {
            for &parent in commit
                .parents
                .iter()
                .filter(|_| self.plan.since.is_none() || !self.plan.bottoms.is_empty())
                .collect::<Vec<_>>()
            {
                self.enqueue(parent)?;
                self.exclude(parent)?;
            }
            return Ok(Some((date, id)));
        }
        let ((parents, changes_nothing), is_left) = (self.simplify(&commit)?, self.node(id).is_left);
        for &parent in parents.iter().take(if self.plan.follows_first_parent { 1 } else { usize::MAX }) {
            self.node(parent).is_left |= is_left;
            self.enqueue(parent)?;
        }
        (self.node(id).parents, self.node(id).changes_nothing) = (Some(parents), changes_nothing);
        Ok(Some((date, id)))
    }

    fn find_all(&mut self) -> Result<Vec<Id>> {
        let (mut found, mut oldest, mut slack) = (Vec::new(), i64::MAX, SLACK);
        while slack > 0
            && let Some((date, id)) = self.advance()?
        {
            if self.nodes[&id].is_excluded {
                let is_live = self.queue.peek().is_some_and(|next| oldest <= next.0)
                    || self.queue.iter().any(|next| !self.nodes[&next.2].is_excluded);
                slack = if is_live { SLACK } else { slack - 1 };
            } else {
                oldest = date;
                found.push(id);
            }
        }
        found.retain(|id| !self.nodes[id].is_excluded);
        Ok(found)
    }

    fn parents(&self, id: Id) -> &[Id] {
        self.nodes.get(&id).and_then(|node| node.parents.as_deref()).unwrap_or_default()
    }

    fn descendants(&mut self, found: Vec<Id>) -> Result<Vec<Id>> {
        let (mut reached, mut before) = (HashSet::from_iter(self.plan.bottoms.iter().copied()), 0);
        while before != reached.len() {
            before = reached.len();
            self.git.tick(found.len())?;
            for id in found.iter().rev() {
                reached.extend(self.parents(*id).iter().any(|parent| reached.contains(parent)).then_some(*id));
            }
        }
        found.iter().for_each(|id| self.node(*id).is_excluded = !reached.contains(id));
        Ok(found.into_iter().filter(|id| reached.contains(id)).collect())
    }

    /// No parent comes before a child of its own.
    fn sorted(&self, found: &[Id]) -> Result<Vec<Id>> {
        let mut children = HashMap::from_iter(found.iter().map(|id| (*id, 0usize)));
        found
            .iter()
            .flat_map(|id| self.parents(*id))
            .for_each(|parent| _ = children.entry(*parent).and_modify(|count| *count += 1));
        let (mut ready, mut sorted, mut count) = (BinaryHeap::new(), Vec::new(), 0);
        let mut freed = Vec::from_iter(found.iter().copied().filter(|id| children[id] == 0));
        if self.plan.order == Order::Topological {
            freed.reverse();
        }
        loop {
            for id in freed.drain(..) {
                let commit = self.git.store.commit(id)?;
                count += 1;
                let key = match self.plan.order {
                    Order::CommitDate => commit.committer.when.seconds,
                    Order::AuthorDate => commit.author.when.seconds,
                    _ => count,
                };
                ready.push((key, -count, id));
            }
            let Some((.., id)) = ready.pop() else { return Ok(sorted) };
            sorted.push(id);
            for parent in self.parents(id) {
                let Some(left) = children.get_mut(parent) else { continue };
                *left -= 1;
                freed.extend((*left == 0).then_some(*parent));
            }
        }
    }

    /// Whether it has been reached, is in the range, and changes the pathspec or ties two lines together.
    pub fn shows(&self, id: Id) -> bool {
        let ties = || {
            self.plan.rewrites_parents
                && self.parents(id).iter().filter(|parent| self.is_relevant(**parent)).count() > 1
        };
        self.nodes
            .get(&id)
            .is_some_and(|node| node.parents.is_some() && !node.is_excluded && (!node.changes_nothing || ties()))
    }

    /// The nearest ancestor that is not passed over.
    fn rewritten(&self, mut id: Id) -> Option<Id> {
        while self.nodes.get(&id).is_some_and(|node| node.changes_nothing && !node.is_excluded) {
            let relevant = Vec::from_iter(self.parents(id).iter().filter(|parent| self.is_relevant(**parent)));
            id = match (self.parents(id), &relevant[..]) {
                ([], _) => return None,
                ([only], _) | (_, &[only]) => *only,
                ([first, ..], _) if self.plan.follows_first_parent => *first,
                _ => break,
            };
        }
        Some(id)
    }

    pub fn next(&mut self) -> Result<Option<Step>> {
        loop {
            let next = match &mut self.listed {
                Some(listed) => listed.pop_front(),
                None => self.advance()?.map(|next| next.1),
            };
            let Some(id) = next else { return Ok(None) };
            if self.shows(id) {
                let mut parents = Vec::new();
                for parent in self.parents(id).iter().filter_map(|parent| {
                    if self.plan.rewrites_parents { self.rewritten(*parent) } else { Some(*parent) }
                }) {
                    parents.extend((!parents.contains(&parent)).then_some(parent));
                }
                return Ok(Some(Step {
                    commit: self.git.store.commit(id)?,
                    parents,
                    is_left: self.nodes[&id].is_left,
                }));
            }
        }
    }

    pub fn commits(mut self) -> Result<Vec<Rc<Commit>>> {
        std::iter::from_fn(|| self.next().transpose()).map(|step| step.map(|step| step.commit)).collect()
    }
}
