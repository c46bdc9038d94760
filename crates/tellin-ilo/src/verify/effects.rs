//! What a program can do beyond computing, through every call and import.

use std::collections::BTreeSet;

use crate::syntax::tree::Name;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Shell,
    Files,
    Network,
    Tools,
    Environment,
    Clock,
    Random,
}

impl Effect {
    pub fn name(self) -> &'static str {
        ["sh", "files", "network", "tools", "env", "clock", "random"][self as usize]
    }
}

/// Where a builtin or a tool that has an effect is named.
pub struct Site {
    pub effect: Effect,
    pub name: Name,
}

/// What one function's own body does.
#[derive(Default)]
pub struct Conduct {
    pub sites: Vec<Site>,
    pub callees: Vec<usize>,
}

/// The sites that these functions can reach, each with the function that holds it, by effect and then by place.
pub fn reachable(conduct: &[Conduct], mut pending: Vec<usize>) -> Vec<(usize, &Site)> {
    let (mut seen, mut sites) = (BTreeSet::new(), Vec::new());
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            pending.extend(&conduct[function].callees);
            sites.extend(conduct[function].sites.iter().map(|site| (function, site)));
        }
    }
    sites.sort_by_key(|(_, site)| (site.effect, site.name.span.file, site.name.span.start));
    sites
}
