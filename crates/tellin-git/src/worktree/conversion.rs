//! What happens to a file between the work tree and the store: filters and line ends.

use super::Attribute;
use crate::console::{Child, Sink};
use crate::prelude::*;

#[derive(Default)]
struct Plan {
    is_text: bool,
    /// Only if it looks like text.
    is_automatic: bool,
    wants_returns: bool,
    filter: Option<Vec<u8>>,
}

#[derive(Default)]
struct Census {
    pairs: usize,
    lone_feeds: usize,
    is_binary: bool,
}

impl Census {
    fn of(content: &[u8]) -> Census {
        let pairs = content.find_iter("\r\n").count();
        let [feeds, returns] = [b'\n', b'\r'].map(|byte| memchr::memchr_iter(byte, content).count());
        let is_odd = |byte: &&u8| matches!(**byte, 0..=7 | 11 | 14..=26 | 28..=31 | 127);
        let odd = content.strip_suffix(b"\x1a").unwrap_or(content).iter().filter(is_odd).count();
        let is_binary = returns > pairs || content.contains(&0) || (content.len() - odd - feeds - returns) >> 7 < odd;
        Census { pairs, lone_feeds: feeds - pairs, is_binary }
    }
}

impl Git<'_> {
    fn plan(&self, path: &[u8]) -> Result<Plan> {
        let [text, old, ending, filter, ident, encoding] =
            self.attributes(path, ["text", "crlf", "eol", "filter", "ident", "working-tree-encoding"])?;
        if ident == Attribute::Set
            || matches!(&encoding, Attribute::Value(name) if !name.eq_ignore_ascii_case(b"UTF-8"))
        {
            return Err(unsupported!["the attributes ident and working-tree-encoding, as on ", path]);
        }
        let setting = self.config.get("core.autocrlf");
        let (is_input, converts) = (setting == Some(b"input"), self.config.is_on("core.autocrlf"));
        let ending = if let Attribute::Value(name) = ending { Some(name == b"crlf") } else { None };
        let (is_text, is_automatic) = match if text == Attribute::Unspecified { old } else { text } {
            Attribute::Unset => (false, false),
            Attribute::Set => (true, false),
            Attribute::Value(value) => (true, value == b"auto"),
            Attribute::Unspecified => (ending.is_some() || converts, ending.is_none()),
        };
        let wants_returns = ending.unwrap_or(!is_input && (converts || self.config.get("core.eol") == Some(b"crlf")));
        Ok(Plan {
            is_text,
            is_automatic,
            wants_returns,
            filter: if let Attribute::Value(name) = filter { Some(name) } else { None },
        })
    }

    fn filtered(&self, plan: &Plan, direction: &str, path: &[u8], content: Buffer) -> Result<Buffer> {
        let Some(name) = &plan.filter else { return Ok(content) };
        let key = |key: &str| cat!["filter.", name, ".", key];
        let mut word = Vec::new();
        tellin_text::quote::single(path, &mut word);
        let run = |command: &[u8]| {
            self.run_line(
                &command.replace("%f", &word),
                &[],
                Child { input: Some(&content), output: Sink::Captured, ..Child::default() },
            )
        };
        match self.config.get(key(direction)).map(run).transpose()? {
            Some((0, filtered)) => Ok(filtered),
            None if self.config.get(key("process")).is_some() => {
                Err(unsupported!["the filter process of ", name, ", as for ", path])
            }
            _ if self.config.is_on(key("required")) => {
                Err(fatal![path, ": ", direction, " filter '", name, "' failed"])
            }
            Some(_) => Ok(content).inspect(|_| tell!(self, "error: external filter '", name, "' failed")),
            None => Ok(content),
        }
    }

    /// On the way in. `old` is the blob that the index has.
    pub fn clean(&self, path: &[u8], content: Buffer, old: Id, warns: bool) -> Result<Buffer> {
        let plan = self.plan(path)?;
        let content = self.filtered(&plan, "clean", path, content)?;
        let census = Some(&plan).filter(|plan| plan.is_text).map(|_| Census::of(&content));
        let Some(census) = census.filter(|census| !(plan.is_automatic && census.is_binary)) else { return Ok(content) };
        // What was committed with CRLF stays so.
        let stored = if plan.is_automatic && census.pairs > 0 && old != NULL { self.store.find(old)? } else { None };
        if stored.map(|object| Census::of(&object.data)).is_some_and(|old| old.pairs > 0 && !old.is_binary) {
            return Ok(content);
        }
        let (count, [from, to]) =
            if plan.wants_returns { (census.lone_feeds, ["LF", "CRLF"]) } else { (census.pairs, ["CRLF", "LF"]) };
        match self.config.get("core.safecrlf").filter(|setting| *setting != b"warn") {
            _ if !warns || count == 0 => {}
            None => tell!(
                self,
                "warning: in the working copy of '",
                path,
                "', ",
                from,
                " will be replaced by ",
                to,
                " the next time Git touches it"
            ),
            Some(_) if self.config.is_on("core.safecrlf") => {
                return Err(fatal![from, " would be replaced by ", to, " in ", path]);
            }
            Some(_) => {}
        }
        Ok(if census.pairs == 0 { content } else { Buffer::from_vec(content.replace("\r\n", "\n")) })
    }

    /// On the way out. `None` if nothing changes.
    pub fn smudge(&self, path: &[u8], content: &[u8]) -> Result<Option<Buffer>> {
        let plan = self.plan(path)?;
        let is_due =
            |census: Census| census.lone_feeds > 0 && !(plan.is_automatic && (census.pairs > 0 || census.is_binary));
        let converts = plan.is_text && plan.wants_returns && is_due(Census::of(content));
        if !converts && plan.filter.is_none() {
            return Ok(None);
        }
        let mut converted = Buffer::with_capacity(content.len())?;
        for line in content.lines_with_terminator() {
            let bare = line.strip_suffix(b"\n").filter(|bare| converts && !bare.ends_with(b"\r"));
            converted.extend(bare.unwrap_or(line))?;
            converted.extend(when(bare.is_some(), "\r\n").as_bytes())?;
        }
        self.filtered(&plan, "smudge", path, converted).map(Some)
    }
}
