//! Choosing, sorting and formatting references, for `branch`, `tag` and `for-each-ref`.

use std::cmp::Ordering;

use crate::history::placeholders::hex_byte;
use crate::identity::Person;
use crate::message;
use crate::pieces::width;
use crate::prelude::*;

pub const DECLARED: &str = "--format= --sort= --contains? --no-contains? --merged? --no-merged? --points-at= -i|--ignore-case --omit-empty --color?";
pub const FILTERS: &str = "--contains --no-contains --merged --no-merged --points-at";

pub type Reference = (Vec<u8>, Id);

/// Runs of digits count by their value.
fn version_key(text: &[u8]) -> Vec<(usize, &[u8])> {
    text.chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit())
        .map(|run| (if run[0].is_ascii_digit() { 48 << 16 | run.len() } else { usize::from(run[0]) << 16 }, run))
        .collect()
}

impl Git<'_> {
    /// Whether `id` is `wanted`, or a tag that leads to it.
    fn points_at(&self, mut id: Id, wanted: Id) -> Result<bool> {
        while id != wanted && self.store.kind(id)? == Kind::Tag {
            id = self.store.tag(id)?.target;
        }
        Ok(id == wanted)
    }

    fn shaped_name(&self, name: &[u8], shape: &[u8]) -> Result<Vec<u8>> {
        let names = Vec::from_iter(name.split_str("/"));
        let count = |text: &[u8]| {
            number::<isize>(text).map(|count| {
                if count < 0 {
                    names.len().saturating_sub(count.unsigned_abs())
                } else {
                    names.len().min(count as usize)
                }
            })
        };
        match shape.split_once_str("=") {
            None if shape.is_empty() => Ok(name.to_vec()),
            None if shape == b"short" => self.shorten(name),
            Some((b"lstrip" | b"strip", text)) if let Some(count) = count(text) => Ok(bstr::join("/", &names[count..])),
            Some((b"rstrip", text)) if let Some(count) = count(text) => {
                Ok(bstr::join("/", &names[..names.len() - count]))
            }
            _ => Err(fatal!["unrecognized argument to a name's field: ", shape]),
        }
    }

    fn upstream_field(&self, name: &[u8], shape: &[u8]) -> Result<Vec<u8>> {
        let (Some(upstream), Some(tracking)) = (self.upstream(name), self.tracking(name)?) else {
            return Ok(Vec::new());
        };
        Ok(match shape {
            b"track" if tracking.brief().is_empty() => Vec::new(),
            b"track" => cat!["[", tracking.brief(), "]"],
            b"track,nobracket" => tracking.brief(),
            b"trackshort" => {
                cat![tracking.distance.map(|[ahead, behind]| ["=", ">", "<", "<>"][ahead.min(1) + 2 * behind.min(1)])]
            }
            b"remotename" => cat![self.branch_setting(name, "remote")],
            b"remoteref" => cat![self.branch_setting(name, "merge")],
            _ => self.shaped_name(&upstream, shape)?,
        })
    }

    fn object_field(&self, id: Id, name: &[u8], shape: &[u8]) -> Result<Vec<u8>> {
        let object = self.store.read(id)?;
        let commit = (object.kind == Kind::Commit).then(|| self.store.commit(id)).transpose()?;
        let tag = (object.kind == Kind::Tag).then(|| self.store.tag(id)).transpose()?;
        let text = commit
            .as_ref()
            .map(|commit| &commit.message[..])
            .or(tag.as_ref().map(|tag| &tag.message[..]))
            .unwrap_or_default();
        let hex = |id: &Id| match shape.strip_prefix(b"short") {
            None if shape.is_empty() => Ok(id.to_string()),
            None => Err(fatal!["unrecognized %(", name, ") argument: ", shape]),
            Some(length) => self
                .store
                .abbreviate(*id, length.strip_prefix(b"=").and_then(number).map_or_else(|| self.abbreviation(), Ok)?),
        };
        let (committer, tagger) =
            (commit.as_ref().map(|commit| &commit.committer), tag.as_ref().and_then(|tag| tag.tagger.as_ref()));
        let roles = [
            ("author", commit.as_ref().map(|commit| &commit.author)),
            ("committer", committer),
            ("tagger", tagger),
            ("creator", committer.or(tagger)),
        ];
        if let Some((part, person)) =
            roles.into_iter().find_map(|(role, person)| Some((name.strip_prefix(role.as_bytes())?, person)))
        {
            let Some(person @ Person { name, email, when }) = person else { return Ok(Vec::new()) };
            return match (part, shape) {
                (b"", b"") => Ok(person.line()),
                (b"name", b"") => Ok(name.clone()),
                (b"email", b"") => Ok(cat!["<", email, ">"]),
                (b"email", b"trim") => Ok(email.clone()),
                (b"date", _) => self.date(*when, shape),
                _ => Err(unsupported!["a person's field ", part, ":", shape]),
            };
        }
        Ok(match (name, shape) {
            (b"objectname", _) => hex(&id)?.into(),
            (b"objecttype", b"") => cat![object.kind],
            (b"objectsize", b"") => cat![object.data.len()],
            (b"tree", _) => cat![commit.map(|commit| hex(&commit.tree)).transpose()?],
            (b"parent", _) => {
                commit.iter().flat_map(|commit| &commit.parents).map(hex).collect::<Result<Vec<_>>>()?.join(" ").into()
            }
            (b"numparent", b"") => cat![commit.map(|commit| commit.parents.len())],
            (b"object", b"") => cat![tag.map(|tag| tag.target)],
            (b"type", b"") => cat![tag.map(|tag| tag.target_kind)],
            (b"tag", b"") => cat![tag.map(|tag| tag.name)],
            (b"subject", b"") | (b"contents", b"subject") => message::subject(text),
            (b"body", b"") | (b"contents", b"body") => message::body(text).to_vec(),
            (b"contents", b"") => text.to_vec(),
            (b"contents", _) if let Some(count) = shape.strip_prefix(b"lines=").and_then(number) => {
                bstr::join("\n    ", text.lines().take(count))
            }
            _ => return Err(unsupported!["the field ", name, when(!shape.is_empty(), ":"), shape]),
        })
    }

    pub fn field(&self, (name, id): &Reference, atom: &[u8]) -> Result<Vec<u8>> {
        match atom.split_once_str(":").unwrap_or((atom, b"")) {
            (b"refname", shape) => self.shaped_name(name, shape),
            (b"symref", shape) => self.follow(name).and_then(|(target, _)| {
                if target == *name { Ok(Vec::new()) } else { self.shaped_name(&target, shape) }
            }),
            (b"upstream", shape) => self.upstream_field(name, shape),
            (b"HEAD", b"") => Ok(cat![if self.branch()?.as_ref() == Some(name) { "*" } else { " " }]),
            (b"color", _) => Ok(Vec::new()),
            ([b'*', ..], _) if self.store.kind(*id)? != Kind::Tag => Ok(Vec::new()),
            ([b'*', field @ ..], shape) => self.object_field(self.store.peel(*id)?.0, field, shape),
            (field, shape) => self.object_field(*id, field, shape),
        }
    }

    /// Expands a format up to `%(then)`, `%(else)` or `%(end)`, and gives that word too.
    fn expand_until<'f>(&self, reference: &Reference, format: &mut &'f [u8]) -> Result<(Vec<u8>, &'f [u8])> {
        self.process.check_stack()?;
        let mut text = Vec::new();
        while let Some((literal, rest)) = format.split_once_str("%") {
            text.extend(literal);
            let Some(inner) = rest.strip_prefix(b"(") else {
                text.push(hex_byte(rest).unwrap_or(b'%'));
                *format = &rest[hex_byte(rest).map_or(rest.starts_with(b"%").into(), |_| 2)..];
                continue;
            };
            let (atom, after) =
                inner.split_once_str(")").ok_or_else(|| Error::Usage(cat!["malformed format string %", rest]))?;
            *format = after;
            text.extend(match atom.split_once_str(":").unwrap_or((atom, b"")) {
                (b"then" | b"else" | b"end", _) => return Ok((text, atom)),
                (b"if", test) => {
                    let subject = self.expand_part(reference, format, "then")?.0;
                    let (yes, word) = self.expand_part(reference, format, "else end")?;
                    let no = if word == b"else" { self.expand_part(reference, format, "end")?.0 } else { Vec::new() };
                    let holds = test.split_once_str("=").map_or(!subject.trim_ascii().is_empty(), |(kind, wanted)| {
                        (subject == wanted) == (kind == b"equals")
                    });
                    if holds { yes } else { no }
                }
                (b"align", settings) => {
                    let inner = self.expand_part(reference, format, "end")?.0;
                    let size = settings
                        .split(|byte| b",=".contains(byte))
                        .find_map(number::<u16>)
                        .ok_or_else(|| fatal!["positive width expected with the %(align) atom"])?;
                    let spare = usize::from(size).saturating_sub(width(&inner));
                    let before = if settings.contains_str("right") {
                        spare
                    } else {
                        spare / 2 * usize::from(settings.contains_str("middle"))
                    };
                    cat![" ".repeat(before), inner, " ".repeat(spare - before)]
                }
                _ => self.field(reference, atom)?,
            });
        }
        Ok((cat![text, std::mem::take(format)], b""))
    }

    /// The same, where that word must be one of `endings`, which have spaces between them.
    fn expand_part<'f>(
        &self,
        reference: &Reference,
        format: &mut &'f [u8],
        endings: &str,
    ) -> Result<(Vec<u8>, &'f [u8])> {
        match self.expand_until(reference, format)? {
            (text, word) if endings.split(' ').any(|ending| ending.as_bytes() == word) => Ok((text, word)),
            (_, b"") => Err(fatal!["format: %(end) atom missing"]),
            (_, word) => Err(fatal!["format: %(", word, ") atom used without corresponding atom"]),
        }
    }

    pub fn print_references(&self, given: &Arguments, references: &[Reference], default: &[u8]) -> Result {
        for reference in references {
            let line = self.expand_part(reference, &mut given.value("--format").unwrap_or(default), "")?.0;
            self.out(&cat![line, when(!line.is_empty() || !given.has("--omit-empty"), "\n")])?;
        }
        Ok(())
    }

    fn sort(&self, references: Vec<Reference>, key: &[u8], ignores_case: bool) -> Result<Vec<Reference>> {
        let (atom, is_descending) = (key.strip_prefix(b"-").unwrap_or(key), key.starts_with(b"-"));
        let version = atom.strip_prefix(b"v:").or(atom.strip_prefix(b"version:"));
        let atom = cat![version.unwrap_or(atom), when(atom.ends_with(b"date"), ":unix")];
        let is_numeric =
            version.is_some() || atom.ends_with(b":unix") || atom.ends_with(b"size") || atom == b"numparent";
        let keyed = references.into_iter().map(|reference| {
            self.field(&reference, &atom)
                .map(|key| (if ignores_case { key.to_ascii_lowercase() } else { key }, reference))
        });
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        let order = |one: &[u8], other: &[u8]| -> Ordering {
            if is_numeric { version_key(one).cmp(&version_key(other)) } else { one.cmp(other) }
        };
        keyed.sort_by(|(one, _), (other, _)| if is_descending { order(other, one) } else { order(one, other) });
        Ok(keyed.into_iter().map(|keyed| keyed.1).collect())
    }

    /// Filters and sorts as the options say. `matches` judges a reference's name by one of the patterns.
    pub fn choose(
        &self,
        given: &Arguments,
        mut references: Vec<Reference>,
        setting: &str,
        matches: &dyn Fn(&[u8], &[u8]) -> bool,
    ) -> Result<Vec<Reference>> {
        given.refuse_colour()?;
        let mut patterns = Vec::from_iter(given.operands.iter().map(Some));
        for found in given.found.iter().filter(|found| FILTERS.split(' ').any(|key| key == found.key)) {
            // The word after one of these is its commit, if there is any.
            let word = found.value.or_else(|| patterns.get_mut(found.position)?.take().copied()).unwrap_or(b"HEAD");
            let other = self.resolve(word)?.ok_or_else(|| Error::Usage(cat!["malformed object name ", word]))?;
            let mut kept = Vec::new();
            for (name, id) in references {
                let holds = match (self.store.peel_to(id, Kind::Commit)?, self.store.peel(other)?.0, found.key) {
                    (.., "--points-at") => self.points_at(id, other)?,
                    (None, ..) => continue,
                    (Some(own), other, "--merged" | "--no-merged") => self.is_ancestor(own, other)?,
                    (Some(own), other, _) => self.is_ancestor(other, own)?,
                };
                kept.extend((holds != found.key.starts_with("--no-")).then_some((name, id)));
            }
            references = kept;
        }
        references.retain(|(name, _)| {
            patterns.iter().all(Option::is_none) || patterns.iter().flatten().any(|pattern| matches(pattern, name))
        });
        let keys = self.config.all(setting).chain(given.values("--sort"));
        keys.into_iter().try_fold(references, |references, key| self.sort(references, key, given.has("--ignore-case")))
    }
}
