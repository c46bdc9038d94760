//! Other repositories: how the configuration names them, and the two ways to reach one.

mod http;
mod local;
mod reach;

use crate::prelude::*;

/// `[+]SOURCE[:DESTINATION]`, in which one `*` on each side stands for the same text.
#[derive(Clone)]
pub struct Refspec {
    pub forces: bool,
    pub source: Vec<u8>,
    pub destination: Option<Vec<u8>>,
}

fn translate(name: &[u8], from: &[u8], to: &[u8]) -> Option<Vec<u8>> {
    match from.split_once_str("*") {
        Some((before, after)) => Some(to.replacen("*", name.strip_prefix(before)?.strip_suffix(after)?, 1)),
        None => (name == from).then(|| to.to_vec()),
    }
}

impl Refspec {
    pub fn parse(text: &[u8]) -> Refspec {
        let rest = text.strip_prefix(b"+").unwrap_or(text);
        let (source, destination) = rest
            .rsplit_once_str(":")
            .map_or((rest, None), |(source, destination)| (source, Some(destination.to_vec())));
        Refspec {
            forces: rest != text,
            source: source.to_vec(),
            destination: destination.filter(|name| !name.is_empty()),
        }
    }

    pub fn is_pattern(&self) -> bool {
        self.source.contains(&b'*')
    }

    pub fn forward(&self, name: &[u8]) -> Option<Vec<u8>> {
        translate(name, &self.source, self.destination.as_ref()?)
    }

    pub fn backward(&self, name: &[u8]) -> Option<Vec<u8>> {
        translate(name, self.destination.as_ref()?, &self.source)
    }
}

/// The refspecs of a command line, where `tag NAME` stands for what `spell` makes of the tag's full name.
pub fn refspec_words(mut words: &[&[u8]], spell: fn(&[u8]) -> Vec<u8>) -> Result<Vec<Vec<u8>>> {
    let mut specs = Vec::new();
    while let Some(&word) = words.split_off_first() {
        specs.push(match word {
            b"tag" => spell(&cat![
                "refs/tags/",
                words.split_off_first().ok_or_else(|| fatal!["tag shorthand without <tag>"])?
            ]),
            _ => word.to_vec(),
        });
    }
    Ok(specs)
}

impl Git<'_> {
    pub fn fetch_specs(&self, remote: &[u8]) -> Vec<Refspec> {
        self.config.all(cat!["remote.", remote, ".fetch"]).map(Refspec::parse).collect()
    }

    /// Our reference that follows one of a remote's.
    pub fn tracking_name(&self, remote: &[u8], name: &[u8]) -> Option<Vec<u8>> {
        self.fetch_specs(remote).iter().find_map(|spec| spec.forward(name))
    }

    /// The remote, and the reference of its, that one of ours follows.
    pub fn source_of(&self, name: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
        self.config.subsections("remote").into_iter().find_map(|remote| {
            Some((remote.to_vec(), self.fetch_specs(remote).iter().find_map(|spec| spec.backward(name))?))
        })
    }

    /// The remote of the current branch, or the only one, or `origin`.
    pub fn usual_remote(&self) -> Result<Vec<u8>> {
        let own = self.branch()?.and_then(|branch| self.branch_setting(&branch, "remote"));
        Ok(own.unwrap_or(if let [only] = self.config.subsections("remote")[..] { only } else { b"origin" }).to_vec())
    }

    /// The remote that a branch is pushed to, if that is set apart from the one that it follows.
    pub fn push_remote(&self, branch: Option<&[u8]>) -> Option<&[u8]> {
        branch.and_then(|branch| self.branch_setting(branch, "pushremote")).or(self.config.get("remote.pushdefault"))
    }

    /// Our reference that follows the one to which `git push` would send a branch.
    pub fn push_target(&self, branch: &[u8]) -> Result<Vec<u8>> {
        let remote = self.push_remote(Some(branch)).or(self.branch_setting(branch, "remote")).unwrap_or(b"origin");
        if self.config.get(cat!["remote.", remote, ".push"]).is_some() {
            return Err(unsupported!["@{push} for a remote with refspecs to push"]);
        }
        let (same, upstream) = (self.tracking_name(remote, branch), self.upstream(branch));
        let target = match self.config.get("push.default").unwrap_or(b"simple") {
            b"nothing" => None,
            b"current" | b"matching" => same,
            b"upstream" | b"tracking" => upstream,
            _ => same.filter(|same| Some(same) == upstream.as_ref()),
        };
        target.ok_or_else(|| {
            fatal!["cannot resolve the push of '", crate::references::short(branch), "' to a single destination"]
        })
    }

    /// A remote's first URL.
    pub fn url_of(&self, remote: &[u8], pushes: bool) -> Vec<u8> {
        self.urls_of(remote, pushes).swap_remove(0)
    }

    /// A remote's URLs, of which there is at least one. A word that names no remote is a URL itself.
    pub fn urls_of(&self, remote: &[u8], pushes: bool) -> Vec<Vec<u8>> {
        // An empty value clears the list.
        let setting = |key| {
            let mut urls =
                Vec::from_iter(self.config.all(cat!["remote.", remote, key]).rev().take_while(|url| !url.is_empty()));
            urls.reverse();
            Some(urls).filter(|urls| !urls.is_empty())
        };
        let rewritten = |url: &[u8], key: &[u8]| {
            let rules = self.config.settings.iter().filter_map(|rule| {
                Some((rule.key.strip_prefix(b"url.")?.strip_suffix(key)?, url.strip_prefix(rule.value.as_deref()?)?))
            });
            rules.min_by_key(|rule| rule.1.len()).map(|(base, rest)| cat![base, rest])
        };
        let own = setting(".pushurl").filter(|_| pushes);
        let takes_aliases = pushes && own.is_none();
        let urls = own.or_else(|| setting(".url")).unwrap_or(vec![remote]);
        let aliases =
            Vec::from_iter(urls.iter().filter(|_| takes_aliases).filter_map(|url| rewritten(url, b".pushinsteadof")));
        if aliases.is_empty() {
            urls.iter().map(|url| rewritten(url, b".insteadof").unwrap_or(url.to_vec())).collect()
        } else {
            aliases
        }
    }
}

/// Without a user's name or password.
pub fn anonymous(url: &[u8]) -> Vec<u8> {
    let Some((scheme, rest)) = url.split_once_str("://") else { return url.to_vec() };
    let host = rest[..rest.find_byte(b'/').unwrap_or(rest.len())].rfind_byte(b'@').map_or(0, |at| at + 1);
    cat![scheme, "://", &rest[host..]]
}

#[derive(Clone)]
pub struct Offered {
    pub name: Vec<u8>,
    pub id: Id,
    /// What an annotated tag leads to.
    pub peeled: Option<Id>,
}

/// A change that a push asks for. [`NULL`] is no reference.
pub struct Update {
    pub name: Vec<u8>,
    pub old: Id,
    pub new: Id,
    /// Why the other side has refused it.
    pub refusal: Option<Vec<u8>>,
}

enum Route<'p> {
    Local(Box<Git<'p>>),
    Http(http::Server),
}

pub struct Connection<'p> {
    route: Route<'p>,
    pub references: Vec<Offered>,
    /// The branch that its `HEAD` links to, if it says.
    pub head: Option<Vec<u8>>,
}

impl<'p> Connection<'p> {
    pub fn open(git: &Git<'p>, url: &[u8], pushes: bool) -> Result<Connection<'p>> {
        let path = match url.split_once_str("://") {
            Some((b"http" | b"https", _)) => return http::open(git, url, pushes),
            Some((b"file", path)) => path,
            None if url.split_str("/").next().is_none_or(|first| !first.contains(&b':')) => url,
            _ => return Err(unsupported!["the transport of ", anonymous(url), "; use an https:// URL"]),
        };
        local::open(
            Git::open_at(git.process, path)?
                .ok_or_else(|| fatal!["'", url, "' does not appear to be a git repository"])?,
        )
    }

    pub fn find(&self, name: &[u8]) -> Option<&Offered> {
        crate::references::candidates(name).find_map(|full| self.references.iter().find(|offered| offered.name == full))
    }

    /// Brings all that these objects need. With `depth`, only that many commits of each history.
    pub fn fetch(&self, git: &mut Git, wanted: &[Id], depth: Option<usize>) -> Result {
        let mut wanted = Vec::from_iter(BTreeSet::from_iter(wanted.iter().copied()));
        let known = git.all_tips()?;
        // An object that no reference reaches may be what is left of a fetch that was stopped.
        wanted.retain(|id| depth.is_some() || !git.is_complete(*id, &known));
        if wanted.is_empty() {
            return Ok(());
        }
        let shallow = match &self.route {
            Route::Local(other) => local::fetch(git, other, &wanted, &known, depth)?,
            Route::Http(server) => server.fetch(git, &wanted, &known, depth)?,
        };
        git.store.set_shallow(shallow)?;
        git.objects_between(&wanted, &known)?.into_iter().try_for_each(|id| {
            if git.store.has(id)? { Ok(()) } else { Err(fatal!["the remote did not send the object ", id]) }
        })
    }

    pub fn push(&self, git: &Git, updates: &mut [Update]) -> Result {
        let wanted = Vec::from_iter(updates.iter().map(|update| update.new).filter(|id| *id != NULL));
        let known = self
            .references
            .iter()
            .filter(|offered| git.store.has(offered.id).unwrap_or(false))
            .filter_map(|offered| git.store.peel_to(offered.id, Kind::Commit).transpose());
        let objects = git.objects_between(&wanted, &known.collect::<Result<Vec<_>>>()?)?;
        match &self.route {
            Route::Local(other) => local::push(git, other, updates, &objects),
            Route::Http(server) => server.push(git, updates, &objects),
        }
    }
}
