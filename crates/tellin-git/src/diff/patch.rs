//! Patches, and `--check`.

use tellin_text::base85;

use super::{Change, Comparison, Options};
use crate::prelude::*;
use crate::store::deflate;
use crate::worktree::{Attribute, is_binary};

impl Git<'_> {
    pub fn is_binary_change(&self, change: &Change, contents: &[Rc<Buffer>; 2]) -> Result<bool> {
        Ok(match self.attributes(&change.path, ["diff"])? {
            [Attribute::Unset] => true,
            [Attribute::Set] => false,
            [Attribute::Value(driver)] if self.config.is_on(cat!["diff.", driver, ".binary"]) => true,
            _ => contents.iter().any(|content| is_binary(content)),
        })
    }

    pub(super) fn abbreviated(&self, id: Id, options: &Options) -> Result<String> {
        self.store.abbreviate(id, options.abbreviation.map_or_else(|| self.abbreviation(), Ok)?)
    }

    fn header(&self, change: &Change, labels: &[Vec<u8>; 2], is_full: bool, options: &Options) -> Result<Vec<u8>> {
        let Change { old, new, .. } = *change;
        let mut header = cat!["diff --git ", labels[0], " ", labels[1], "\n"];
        header.extend(match change.status {
            b'A' => cat!["new file mode ", new.octal(), "\n"],
            b'D' => cat!["deleted file mode ", old.octal(), "\n"],
            _ if old.mode != new.mode => cat!["old mode ", old.octal(), "\nnew mode ", new.octal(), "\n"],
            _ => Vec::new(),
        });
        if let (Some((source, score)), b'C' | b'R') = (&change.source, change.status) {
            let (verb, [from, to]) = (
                if change.status == b'C' { "copy" } else { "rename" },
                [source, &change.path].map(|path| self.quote(options.shown(path))),
            );
            header.extend(cat!["similarity index ", score, "%\n", verb, " from ", from, "\n", verb, " to ", to, "\n"]);
        }
        if old.id != new.id {
            let name = |id: Id| if is_full { Ok(id.to_string()) } else { self.abbreviated(id, options) };
            header.extend(cat![
                "index ",
                name(old.id)?,
                "..",
                name(new.id)?,
                (old.mode == new.mode).then(|| cat![" ", old.octal()]),
                "\n"
            ]);
        }
        Ok(header)
    }

    /// Tells whether it printed anything.
    pub(super) fn print_patch(&self, change: &Change, options: &Options) -> Result<bool> {
        let Change { path, old, new, .. } = change;
        if change.status == b'U' {
            say!(self, "* Unmerged path ", options.shown(path));
            return Ok(true);
        } else if change.status == b'T' {
            self.print_patch(&Change::new(path, *old, Item::NONE), options)?;
            return self.print_patch(&Change::new(path, Item::NONE, *new), options);
        }
        if options.has_external_program {
            return Err(unsupported!["diff.external; give --no-ext-diff"]);
        } else if options.has_converters
            && old.id != new.id
            && let [Attribute::Value(driver)] = self.attributes(path, ["diff"])?
            && self.config.is_on(cat!["diff.", driver, ".textconv"])
        {
            let key = cat!["diff.", driver, ".textconv"];
            return Err(unsupported![key, ", as for ", path, "; give --no-textconv, or git -c ", key, "="]);
        }
        let contents = if old.id == new.id { Default::default() } else { [self.content(*old)?, self.content(*new)?] };
        let is_binary = old.id != new.id && !options.is_text && self.is_binary_change(change, &contents)?;
        let paths = [change.old_path(), path].map(|path| options.shown(path.strip_prefix(b"/").unwrap_or(path)));
        let labels = [0, 1].map(|side| self.quote(&cat![options.prefixes[side], paths[side]]));
        let header =
            self.header(change, &labels, options.has_full_index || is_binary && options.shows_binary, options)?;
        let labels = [0, 1].map(|side| if [old, new][side].exists() { &labels[side][..] } else { b"/dev/null" });
        if is_binary {
            self.out(&header)?;
            if !options.shows_binary {
                say!(self, "Binary files ", labels[0], " and ", labels[1], " differ");
                return Ok(true);
            }
            say!(self, "GIT binary patch");
            for content in contents.iter().rev() {
                say!(self, "literal ", content.len());
                base85::lines(&deflate(self.process, &[content])?).try_for_each(|line| self.out(&line))?;
                say!(self);
            }
            return Ok(true);
        }
        let comparison = Comparison::new(self, [&contents[0], &contents[1]], options.method)?;
        let hunks = comparison.hunks(self, options)?;
        if hunks.is_empty() && change.status == b'M' && old.mode == new.mode {
            return Ok(false);
        }
        self.out(&header)?;
        for (mark, label) in ["--- ", "+++ "].into_iter().zip(labels).filter(|_| !hunks.is_empty()) {
            say!(self, mark, label, when(label.contains(&b' '), "\t"));
        }
        for hunk in &hunks {
            self.out(&hunk.header())?;
            if let Some(words) = &options.words {
                self.print_words(comparison.lines(hunk), words)?;
                continue;
            }
            for (mark, line) in comparison.lines(hunk) {
                [&[mark], line, when(!line.ends_with(b"\n"), "\n\\ No newline at end of file\n").as_bytes()]
                    .into_iter()
                    .try_for_each(|part| self.out(part))?;
            }
        }
        Ok(true)
    }

    /// Prints the faults that a change adds, and tells whether there are any.
    pub(super) fn check_change(&self, change: &Change, options: &Options) -> Result<bool> {
        let contents = [self.content(change.old)?, self.content(change.new)?];
        let [rules] = self.attributes(&change.path, ["whitespace"])?;
        let rules = match &rules {
            Attribute::Value(rules) => rules,
            Attribute::Unset => &b"-blank-at-eol,-blank-at-eof,-space-before-tab"[..],
            _ => self.config.get("core.whitespace").unwrap_or_default(),
        };
        let rules = rules.replace("-trailing-space", "-blank-at-eol,-blank-at-eof");
        if rules.split_str(",").any(|rule| matches!(rule, b"indent-with-non-tab" | b"tab-in-indent")) {
            return Err(unsupported!["the whitespace rules ", rules]);
        } else if self.is_binary_change(change, &contents)? {
            return Ok(false);
        }
        let (has, mut is_faulty) = (|rule: &str| rules.split_str(",").any(|own| own == rule.as_bytes()), false);
        let comparison = Comparison::new(self, [&contents[0], &contents[1]], options.method)?;
        let mut report = |number: usize, fault: &[u8]| {
            is_faulty = true;
            self.out(&cat![options.shown(&change.path), ":", number + 1, ": ", fault, "\n"])
        };
        for number in comparison.changes.iter().flat_map(|change| change.lines[1].clone()) {
            let line = comparison.texts[1].get(number);
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let is_marker =
                line.len() >= 7 && b"<=>|".contains(&line[0]) && line[..7].iter().all(|byte| *byte == line[0]);
            if is_marker && line.get(7).is_none_or(u8::is_ascii_whitespace) {
                report(number, b"leftover conflict marker")?;
            }
            let bare = line.strip_suffix(b"\r").filter(|_| has("cr-at-eol")).unwrap_or(line);
            let indent = &bare[..bare.trim_ascii_end().find_not_byteset(b" \t").unwrap_or(0)];
            let faults = [
                when(bare.last().is_some_and(u8::is_ascii_whitespace) && !has("-blank-at-eol"), "trailing whitespace"),
                when(indent.contains_str(" \t") && !has("-space-before-tab"), "space before tab in indent"),
            ];
            if faults != ["", ""] {
                report(
                    number,
                    &cat![bstr::join(", ", faults.into_iter().filter(|fault| !fault.is_empty())), ".\n+", line],
                )?;
            }
        }
        let [old, new] =
            contents.each_ref().map(|text| text.lines().rev().take_while(|line| line.trim_ascii().is_empty()).count());
        if new > old && !has("-blank-at-eof") {
            report(comparison.texts[1].count() - new, b"new blank line at EOF.")?;
        }
        Ok(is_faulty)
    }
}
