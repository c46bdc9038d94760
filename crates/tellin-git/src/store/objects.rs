//! Commits, tags and trees.

use gix_object::{CommitRef, TagRef, TreeRefIter};

use super::{Store, parse_id};
use crate::identity::Person;
use crate::prelude::*;

const SHA1: gix_hash::Kind = gix_hash::Kind::Sha1;

/// What a tree or the index has under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub mode: u32,
    pub id: Id,
}

impl Item {
    pub const NONE: Item = Item { mode: 0, id: NULL };
    pub const TREE: u32 = 0o40000;
    pub const FILE: u32 = 0o100644;
    pub const PROGRAM: u32 = 0o100755;
    pub const LINK: u32 = 0o120000;
    pub const SUBMODULE: u32 = 0o160000;

    pub fn new(mode: u32, id: Id) -> Item {
        let mode = match mode & 0o170000 {
            0o100000 if mode & 0o100 != 0 => Item::PROGRAM,
            0o100000 => Item::FILE,
            mode @ (Item::TREE | Item::LINK) => mode,
            _ => Item::SUBMODULE,
        };
        Item { mode, id }
    }

    pub fn exists(self) -> bool {
        self.mode != 0
    }

    pub fn is_tree(self) -> bool {
        self.mode == Item::TREE
    }

    pub fn is_file(self) -> bool {
        matches!(self.mode, Item::FILE | Item::PROGRAM)
    }

    pub fn has_type_of(self, other: Item) -> bool {
        self.mode >> 12 == other.mode >> 12
    }

    pub fn kind(self) -> Kind {
        match self.mode {
            Item::TREE => Kind::Tree,
            Item::SUBMODULE => Kind::Commit,
            _ => Kind::Blob,
        }
    }

    pub fn octal(self) -> String {
        format!("{:06o}", self.mode)
    }
}

pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Person,
    pub committer: Person,
    pub message: Vec<u8>,
    _charge: Charge,
}

pub struct Tag {
    pub target: Id,
    pub target_kind: Kind,
    pub name: Vec<u8>,
    pub tagger: Option<Person>,
    pub message: Vec<u8>,
}

fn body(data: &[u8]) -> Vec<u8> {
    data.split_once_str("\n\n").map(|parts| parts.1.to_vec()).unwrap_or_default()
}

/// `entries` are in git's order.
pub fn tree_bytes<'a>(entries: impl IntoIterator<Item = (&'a [u8], Item)>) -> Result<Buffer> {
    let mut bytes = Buffer::new();
    for (name, item) in entries {
        let mode = match item.mode {
            Item::TREE => "40000 ",
            Item::FILE => "100644 ",
            Item::PROGRAM => "100755 ",
            Item::LINK => "120000 ",
            _ => "160000 ",
        };
        [mode.as_bytes(), name, b"\0", item.id.as_slice()].into_iter().try_for_each(|part| bytes.extend(part))?;
    }
    Ok(bytes)
}

impl Store<'_> {
    pub fn commit(&self, id: Id) -> Result<Rc<Commit>> {
        if let Some(commit) = self.commits.borrow().get(&id) {
            return self.process.tick(2).map(|()| commit.clone()).map_err(Error::from);
        }
        let (data, corrupt) = (self.read_as(id, Kind::Commit)?, || fatal!["commit ", id, " is corrupt"]);
        let parsed = CommitRef::from_bytes(&data, SHA1).map_err(|_| corrupt())?;
        let parents = parsed.parents.iter().filter(|_| !self.shallow().contains(&id)).map(|parent| parse_id(parent));
        let is_latin = parsed
            .encoding
            .is_some_and(|name| name.eq_ignore_ascii_case(b"ISO-8859-1") || name.eq_ignore_ascii_case(b"latin1"));
        let text = |bytes: &[u8]| {
            if is_latin { String::from_iter(bytes.iter().map(|byte| char::from(*byte))).into() } else { bytes.to_vec() }
        };
        let commit = Rc::new(Commit {
            id,
            tree: parse_id(parsed.tree).ok_or_else(corrupt)?,
            parents: parents.collect::<Option<_>>().ok_or_else(corrupt)?,
            author: Person::parse(&text(parsed.author)),
            committer: Person::parse(&text(parsed.committer)),
            message: text(parsed.message),
            _charge: Charge::new(parsed.message.len() + 640)?,
        });
        self.commits.borrow_mut().insert(id, commit.clone());
        Ok(commit)
    }

    pub fn tag(&self, id: Id) -> Result<Tag> {
        let (data, corrupt) = (self.read_as(id, Kind::Tag)?, || fatal!["tag ", id, " is corrupt"]);
        let parsed = TagRef::from_bytes(&data, SHA1).map_err(|_| corrupt())?;
        let (target, tagger) =
            (parse_id(parsed.target).ok_or_else(corrupt)?, parsed.tagger.map(|line| Person::parse(line)));
        Ok(Tag { target, target_kind: parsed.target_kind, name: parsed.name.to_vec(), tagger, message: body(&data) })
    }

    pub fn kind(&self, id: Id) -> Result<Kind> {
        if self.commits.borrow().contains_key(&id) { Ok(Kind::Commit) } else { self.read(id).map(|object| object.kind) }
    }

    /// What tags lead to.
    pub fn peel(&self, mut id: Id) -> Result<(Id, Kind)> {
        loop {
            match self.kind(id)? {
                Kind::Tag => id = self.tag(id)?.target,
                kind => return Ok((id, kind)),
            }
        }
    }

    /// The object of this kind that `id` stands for, through tags and from a commit to its tree.
    pub fn peel_to(&self, id: Id, wanted: Kind) -> Result<Option<Id>> {
        match if wanted == Kind::Tag { (id, self.kind(id)?) } else { self.peel(id)? } {
            (id, Kind::Commit) if wanted == Kind::Tree => Ok(Some(self.commit(id)?.tree)),
            (id, kind) => Ok((kind == wanted).then_some(id)),
        }
    }

    /// The empty tree for no commit.
    pub fn tree_of(&self, commit: Option<Id>) -> Result<Id> {
        commit.map_or(Ok(EMPTY_TREE), |id| self.commit(id).map(|commit| commit.tree))
    }

    pub fn entries<'a>(&self, id: Id, data: &'a [u8]) -> Result<Vec<(&'a [u8], Item)>> {
        self.process.tick(data.len() / 64)?;
        let entries = TreeRefIter::from_bytes(data, SHA1).map(|entry| {
            let entry = entry.ok().filter(|entry| !entry.filename.is_empty());
            let entry = entry.ok_or_else(|| fatal!["tree ", id, " is corrupt"])?;
            Ok((entry.filename.as_bytes(), Item::new(entry.mode.value().into(), entry.oid.to_owned())))
        });
        entries.collect()
    }

    /// What a tree has at a path, which may be [`Item::NONE`].
    pub fn lookup(&self, tree: Id, path: &[u8]) -> Result<Item> {
        let mut item = Item::new(Item::TREE, tree);
        for name in path.split_str("/").filter(|name| !name.is_empty()) {
            if !item.is_tree() {
                return Ok(Item::NONE);
            }
            let data = self.read_as(item.id, Kind::Tree)?;
            item =
                self.entries(item.id, &data)?.iter().find(|entry| entry.0 == name).map_or(Item::NONE, |entry| entry.1);
        }
        Ok(item)
    }

    pub fn write_commit(&self, tree: Id, parents: &[Id], people: [&Person; 2], message: &[u8]) -> Result<Id> {
        let parents = Vec::from_iter(parents.iter().flat_map(|parent| cat!["parent ", parent, "\n"]));
        let [author, committer] = people.map(Person::line);
        self.write(
            Kind::Commit,
            &cat!["tree ", tree, "\n", parents, "author ", author, "\ncommitter ", committer, "\n\n", message],
        )
    }
}

impl Commit {
    pub fn subject(&self) -> Vec<u8> {
        crate::message::subject(&self.message)
    }
}
