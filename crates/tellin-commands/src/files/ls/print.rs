//! The layouts of `ls`.

use super::super::owner::name_of;
use super::Item;
use super::settings::{Layout, Marks, Settings};
use crate::frame::*;
use std::borrow::Cow;
use tellin_kernel::{FileKind, Metadata, Timestamp};
use tellin_text::quote::{Style, gnu};
use tellin_text::{characters, mode, time};

const HALF_YEAR: Timestamp = 31_556_952 / 2 * SECOND;
const GAP: usize = 2;

// The fields that come before a name.
const INODE: usize = 0;
const BLOCKS: usize = 1;
const LINKS: usize = 2;
const OWNER: usize = 3;
const GROUP: usize = 4;
const AUTHOR: usize = 5;
const SIZE: usize = 6;
const FIELDS: usize = 7;

pub struct Printer<'a> {
    settings: &'a Settings<'a>,
    utf8: bool,
    widths: [usize; FIELDS],
    /// Names without quotes are indented, to line up with those that have them.
    indents: bool,
    has_coloured: bool,
    /// The time of day and the zone, once they are needed.
    clock: Option<(Timestamp, time::Zone)>,
}

impl<'a> Printer<'a> {
    pub fn new(run: &Run, settings: &'a Settings<'a>) -> Self {
        Printer { settings, utf8: run.utf8, widths: [0; FIELDS], indents: false, has_coloured: false, clock: None }
    }

    fn quoted<'n>(&self, name: &'n [u8], style: Style) -> Cow<'n, [u8]> {
        let mut text = Cow::Borrowed(name);
        if style != Style::Literal {
            let mut quoted = Vec::new();
            gnu(name, style, self.utf8, &mut quoted);
            text = Cow::Owned(quoted);
        }
        if self.settings.hides_controls {
            let shown = characters::codes(&text, self.utf8);
            let shown = shown.map(|(code, bytes)| if characters::code_width(code).is_some() { bytes } else { b"?" });
            text = Cow::Owned(shown.flatten().copied().collect());
        }
        text
    }

    fn is_quoted(&self, name: &[u8]) -> bool {
        self.quoted(name, self.settings.quoting).len() > name.len()
    }

    pub fn heading(&self, run: &mut Run, path: &[u8], after_gap: bool) -> Result {
        let style = self.settings.quoting;
        let mut name = self.quoted(path, if style == Style::ShellEscape { Style::BeforeColon } else { style });
        // Here it is the colon that needs a backslash, and not the space.
        if matches!(style, Style::Escape | Style::C | Style::Locale) {
            let mut escaped = Vec::new();
            for &byte in name.iter() {
                match byte {
                    b':' => escaped.push(b'\\'),
                    b' ' if style == Style::Escape => _ = escaped.pop(),
                    _ => {}
                }
                escaped.push(byte);
            }
            name = Cow::Owned(escaped);
        }
        Ok(run.output.write(&[if after_gap { b"\n" } else { &b""[..] }, &name, b":\n"].concat())?)
    }

    pub fn total(&self, run: &mut Run, items: &[Item]) -> Result {
        if self.settings.layout == Layout::Long || self.settings.blocks {
            let bytes =
                items.iter().flat_map(|item| &item.metadata).map(|metadata| metadata.blocks.saturating_mul(512));
            let total = self.settings.block_unit.show(bytes.fold(0, u64::saturating_add));
            run.output.line(format!("total {total}").as_bytes(), self.settings.terminator)?;
        }
        Ok(())
    }

    fn fields(&self) -> impl Iterator<Item = usize> + use<> {
        let (settings, long) = (self.settings, self.settings.layout == Layout::Long);
        let shown = [settings.inode, settings.blocks, true, settings.owner, settings.group, settings.author, true];
        (0..FIELDS).filter(move |&field| shown[field] && (long || field < LINKS))
    }

    fn field(&self, run: &Run, item: &Item, field: usize) -> String {
        let Some(metadata) = &item.metadata else { return "?".to_owned() };
        let person = |id: u32| if self.settings.numeric { id.to_string() } else { name_of(run.process, id) };
        match field {
            INODE => metadata.inode.to_string(),
            BLOCKS => self.settings.block_unit.show(metadata.blocks.saturating_mul(512)),
            LINKS => metadata.links.to_string(),
            OWNER | AUTHOR => person(metadata.uid),
            GROUP => person(metadata.gid),
            _ => self.settings.size_unit.show(metadata.size),
        }
    }

    /// Prints `items`, with fields wide enough for all of `measured`.
    pub fn items(&mut self, run: &mut Run, items: &[&Item], measured: &[Item]) -> Result {
        let settings = self.settings;
        for field in self.fields().filter(|_| settings.layout != Layout::Commas) {
            self.widths[field] = measured.iter().map(|item| self.field(run, item, field).len()).max().unwrap_or(0);
        }
        let has_columns = matches!(settings.layout, Layout::Down | Layout::Across) && settings.width > 0;
        self.indents = (has_columns || settings.layout == Layout::Long)
            && matches!(settings.quoting, Style::Shell | Style::ShellEscape)
            && measured.iter().any(|item| self.is_quoted(&item.name));
        if items.is_empty() {
            return Ok(());
        }
        match settings.layout {
            Layout::Long | Layout::Lines => items.iter().try_for_each(|item| {
                self.item(run, item)?;
                Ok(run.output.push(settings.terminator)?)
            }),
            _ if has_columns => self.columns(run, items),
            _ => self.filled(run, items),
        }
    }

    fn mark(&self, kind: FileKind, metadata: Option<&Metadata>) -> &'static [u8] {
        let is_executable = metadata.is_some_and(|metadata| metadata.mode & 0o111 != 0);
        let (mark, least): (&[u8], _) = match kind {
            FileKind::Directory => (b"/", Marks::Slash),
            FileKind::Symlink => (b"@", Marks::Kind),
            FileKind::Fifo => (b"|", Marks::Kind),
            FileKind::Socket => (b"=", Marks::Kind),
            FileKind::File if is_executable => (b"*", Marks::All),
            _ => (b"", Marks::None),
        };
        if self.settings.marks >= least { mark } else { b"" }
    }

    fn width(&self, run: &Run, item: &Item) -> usize {
        let before: usize =
            self.fields().map(|field| self.field(run, item, field).len().max(self.widths[field]) + 1).sum();
        let name = characters::width(&self.quoted(&item.name, self.settings.quoting), self.utf8);
        let indent = usize::from(self.indents && !self.is_quoted(&item.name));
        before + indent + name + self.mark(item.kind, item.metadata.as_deref()).len()
    }

    fn item(&mut self, run: &mut Run, item: &Item) -> Result {
        let metadata = item.metadata.as_deref();
        for field in self.fields() {
            if field == LINKS {
                run.output.push(item.kind.letter())?;
                run.output.line(&metadata.map_or([b'?'; 9], |metadata| mode::render(metadata.mode)), b' ')?;
            }
            let (text, width) = (self.field(run, item, field), self.widths[field]);
            match field {
                OWNER | GROUP | AUTHOR if !self.settings.numeric => write!(run.output, "{text:<width$} ")?,
                _ => write!(run.output, "{text:>width$} ")?,
            }
            if field == SIZE {
                self.time(run, metadata)?;
            }
        }
        if self.indents && !self.is_quoted(&item.name) {
            run.output.push(b' ')?;
        }
        let dangles = item.link.as_ref().is_some_and(|link| link.1.is_none());
        self.name(run, &item.name, metadata, dangles)?;
        let mark = match item.link.as_deref().filter(|_| self.settings.layout == Layout::Long) {
            None => self.mark(item.kind, metadata),
            Some((text, end)) => {
                run.output.write(b" -> ")?;
                self.name(run, text, end.as_ref(), false)?;
                end.filter(|_| self.settings.marks > Marks::Slash)
                    .map_or(&b""[..], |end| self.mark(end.kind, Some(&end)))
            }
        };
        Ok(run.output.write(mark)?)
    }

    fn time(&mut self, run: &mut Run, metadata: Option<&Metadata>) -> Result {
        let (now, zone) = self.clock.get_or_insert_with(|| (run.process.now(), run.zone()));
        let formats = self.settings.time_formats;
        match metadata.map(|metadata| self.settings.clock.read(metadata)) {
            Some(time) => {
                if time > *now {
                    *now = run.process.now();
                }
                let is_recent = time <= *now && *now - time < HALF_YEAR;
                time::format(formats[usize::from(is_recent)], time, zone, time::Flavour::Gnu, &mut run.output)?;
            }
            None => {
                let mut sample = tellin_kernel::memory::Buffer::new();
                time::format(formats[0], 0, zone, time::Flavour::Gnu, &mut sample)?;
                (1..sample.len()).try_for_each(|_| run.output.push(b' '))?;
                run.output.push(b'?')?;
            }
        }
        Ok(run.output.push(b' ')?)
    }

    fn name(&mut self, run: &mut Run, name: &[u8], metadata: Option<&Metadata>, dangles: bool) -> Result {
        let text = self.quoted(name, self.settings.quoting);
        let Some(code) = self.settings.colours.as_ref().and_then(|colours| colours.code(name, metadata, dangles))
        else {
            return Ok(run.output.write(&text)?);
        };
        let reset: &[u8] = b"\x1b[0m";
        let start = if std::mem::replace(&mut self.has_coloured, true) { b"" } else { reset };
        Ok(run.output.write(&[start, b"\x1b[", code, b"m", &text, reset].concat())?)
    }

    /// As many names on a line as fit.
    fn filled(&mut self, run: &mut Run, items: &[&Item]) -> Result {
        let separator = if self.settings.layout == Layout::Commas { b',' } else { b' ' };
        let mut position = 0;
        for (index, item) in items.iter().enumerate() {
            let width = self.width(run, item);
            if index > 0 {
                let fits = self.settings.width == 0 || position + width + GAP < self.settings.width;
                position = if fits { position + GAP } else { 0 };
                run.output.write(&[separator, if fits { b' ' } else { self.settings.terminator }])?;
            }
            self.item(run, item)?;
            position += width;
        }
        Ok(run.output.push(self.settings.terminator)?)
    }

    fn columns(&mut self, run: &mut Run, items: &[&Item]) -> Result {
        let (settings, count) = (self.settings, items.len());
        let widths: Vec<usize> = items.iter().map(|item| self.width(run, item)).collect();
        let is_down = settings.layout == Layout::Down;
        let mut columns = vec![0];
        for wanted in (2..=count.min(settings.width.div_ceil(GAP + 1))).rev() {
            run.process.tick(count)?;
            let mut trial = vec![GAP + 1; wanted];
            for (index, width) in widths.iter().enumerate() {
                let column = if is_down { index / count.div_ceil(wanted) } else { index % wanted };
                trial[column] = trial[column].max(width + if column + 1 == wanted { 0 } else { GAP });
            }
            if trial.iter().sum::<usize>() < settings.width || trial.iter().all(|width| *width == GAP + 1) {
                columns = trial;
                break;
            }
        }
        let rows = count.div_ceil(columns.len());
        for row in 0..rows {
            let (mut position, mut start) = (0, 0);
            for (column, width) in columns.iter().enumerate() {
                let index = if is_down { column * rows + row } else { row * columns.len() + column };
                let Some(item) = items.get(index) else { break };
                while position < start {
                    let tabs = settings.tab > 0 && start / settings.tab > (position + 1) / settings.tab;
                    position += if tabs { settings.tab - position % settings.tab } else { 1 };
                    run.output.push(if tabs { b'\t' } else { b' ' })?;
                }
                self.item(run, item)?;
                (position, start) = (start + widths[index], start + width);
            }
            run.output.push(settings.terminator)?;
        }
        Ok(())
    }
}
