mod colours;
mod print;
mod settings;

use super::names;
use super::route::Route;
use super::walk::{self, Follow};
use crate::frame::*;
use crate::records::source;
use crate::text::sort::key::version;
use print::Printer;
use settings::{Layout, Marks, Order, Settings};
use std::cmp::Ordering;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{DirectoryEntry, FileKind, Metadata};

pub const LS: Command = Command {
    declaration: Declaration::new("ls", "List each FILE, or what is in it, or what is in the working directory.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(settings::OPTIONS)
        .statuses(2, 2)
        .examples(&[example("mkdir a && touch b .c && ls -AF", ".c\na/\nb\n")]),
    main,
};

struct Item {
    name: Vec<u8>,
    kind: FileKind,
    /// Absent if nothing needs it, or if it could not be had.
    metadata: Option<Box<Metadata>>,
    /// What a link holds, and what that leads to.
    link: Option<Box<(Vec<u8>, Option<Metadata>)>>,
    /// For sorting by version.
    key: Buffer,
}

impl Item {
    fn leads_to_directory(&self) -> bool {
        self.kind == FileKind::Directory
            || self.link.as_ref().and_then(|link| link.1).is_some_and(|end| end.is_directory())
    }
}

/// A directory that is still to be listed.
struct Waiting {
    path: Route,
    depth: usize,
}

struct Lister<'a> {
    settings: &'a Settings<'a>,
    /// The next one last.
    waiting: Vec<Waiting>,
}

fn main(run: &mut Run) -> Result {
    let environment = run.process.env();
    let (settings, mut operands) = Settings::parse(run, &environment)?;
    let mut names_directories = operands.len() > 1 || settings.recursive;
    if operands.is_empty() {
        operands.push(b".");
    }
    let (mut lister, mut printer) = (Lister { settings: &settings, waiting: Vec::new() }, Printer::new(run, &settings));
    let (mut items, _charge) = (Vec::new(), Charge::new(operands.len() * ITEM_SIZE)?);
    for name in operands {
        let item = lister.operand(run, name).context(|| format!("cannot access {}", run.quote_file(name)));
        items.extend(run.attempt(item)?);
    }
    lister.sort(run, &mut items)?;
    let is_file = |item: &&Item| !settings.enters || item.kind != FileKind::Directory;
    let files: Vec<&Item> = items.iter().filter(is_file).collect();
    if settings.json { print_records(run, b"", files.iter().copied()) } else { printer.items(run, &files, &items) }?;
    if settings.enters {
        lister.queue(run, &Route::new(b"")?, &items, 0)?;
    }
    let (mut has_printed, mut ancestors) = (!files.is_empty(), Vec::new());
    names_directories |= has_printed;
    while let Some(Waiting { path, depth }) = lister.waiting.pop() {
        let (entries, _charge) = match path.call(run.process, |way| walk::list(run.process, way)) {
            Ok(listing) => listing,
            Err(errno) => {
                complain(run, "cannot open directory", &path, errno, depth == 0)?;
                continue;
            }
        };
        if settings.recursive && settings.follow == Follow::Always {
            let metadata = path.call(run.process, |way| run.process.stat(way))?;
            ancestors.truncate(depth);
            run.process.tick(depth / 16)?;
            if ancestors.iter().any(|other| metadata.inode != 0 && metadata.is_same_file(other)) {
                run.fail(format!("{}: not listing already-listed directory", run.quote_before_colon(&path)));
                continue;
            }
            ancestors.push(metadata);
        }
        if names_directories && !settings.json {
            printer.heading(run, &path, std::mem::replace(&mut has_printed, true))?;
        }
        let _charge = Charge::new(entries.len() * ITEM_SIZE)?;
        let items = lister.items(run, &path, entries)?;
        if settings.json {
            print_records(run, if names_directories { &path } else { b"" }, items.iter())?;
        } else {
            printer.total(run, &items)?;
            printer.items(run, &items.iter().collect::<Vec<_>>(), &items)?;
        }
        if settings.recursive {
            lister.queue(run, &path, &items, depth + 1)?;
        }
    }
    Ok(())
}

/// Records have no headings, so where `ls` would print one, the `directory` goes before each name.
fn print_records<'i>(run: &mut Run, directory: &[u8], items: impl Iterator<Item = &'i Item>) -> Result {
    let mut known = items.filter_map(|item| Some((names::join(directory, &item.name), item.metadata.as_ref()?)));
    known.try_for_each(|(name, metadata)| run.print_record(&source::file(&name, metadata)))
}

/// Roughly what an item takes, with its metadata and its printed form.
const ITEM_SIZE: usize = 400;

fn complain(run: &mut Run, action: &str, path: &[u8], errno: Errno, is_serious: bool) -> Result {
    if errno == Errno::Stopped {
        return Err(errno.into());
    }
    run.warn(format!("{action} {}: {errno}", run.quote_file(path)));
    run.status = run.status.max(1 + u8::from(is_serious));
    Ok(())
}

impl Lister<'_> {
    fn operand(&self, run: &Run, name: &[u8]) -> Result<Item, Errno> {
        let mut metadata = walk::examine(run.process, name, self.settings.follow.applies(true))?;
        if metadata.is_symlink() && self.settings.follows_to_directories {
            metadata = run.process.stat(name).ok().filter(Metadata::is_directory).unwrap_or(metadata);
        }
        self.item(run, name, name.to_vec(), metadata)
    }

    fn item(&self, run: &Run, path: &[u8], name: Vec<u8>, metadata: Metadata) -> Result<Item, Errno> {
        let link = metadata.is_symlink().then(|| run.process.readlink(path)).transpose()?;
        let link = link.map(|text| Box::new((text, run.process.stat(path).ok())));
        Ok(Item { name, kind: metadata.kind, metadata: Some(Box::new(metadata)), link, key: Buffer::new() })
    }

    fn items(&self, run: &mut Run, directory: &Route, entries: Vec<DirectoryEntry>) -> Result<Vec<Item>> {
        let settings = self.settings;
        let follows = settings.follow == Follow::Always;
        let needs_metadata = settings.layout == Layout::Long
            || matches!(settings.order, Order::Time | Order::Size)
            || settings.marks == Marks::All
            || settings.json
            || settings.inode
            || settings.blocks
            || settings.colours.is_some();
        let needs_links =
            settings.directories_first || follows && (settings.recursive || settings.marks != Marks::None);
        let dots = [&b"."[..], b".."].into_iter().filter(|_| settings.dots);
        let dots = dots.map(|name| DirectoryEntry { name: name.to_vec(), kind: FileKind::Directory });
        let mut items = Vec::with_capacity(entries.len());
        'entries: for DirectoryEntry { name, kind } in dots.chain(entries) {
            if name.starts_with(b".") && !settings.hidden {
                continue;
            }
            for pattern in &settings.ignored {
                run.process.tick(1)?;
                if pattern.matches_file_name(&name, &run.fuel())? {
                    continue 'entries;
                }
            }
            let mut item = Item { name, kind, metadata: None, link: None, key: Buffer::new() };
            if needs_metadata || needs_links && kind == FileKind::Symlink {
                let path = directory.join(run.process, &item.name)?;
                match path.call(run.process, |way| walk::examine(run.process, way, follows)) {
                    Ok(metadata) => item = path.call(run.process, |way| self.item(run, way, item.name, metadata))?,
                    Err(errno) => {
                        complain(
                            run,
                            "cannot access",
                            if **directory == *b"." { &item.name } else { &path },
                            errno,
                            false,
                        )?;
                    }
                }
            }
            items.push(item);
        }
        self.sort(run, &mut items)?;
        Ok(items)
    }

    fn sort(&self, run: &Run, items: &mut [Item]) -> Result {
        let settings = self.settings;
        if settings.order == Order::None {
            return Ok(());
        }
        for item in items.iter_mut().filter(|_| settings.order == Order::Version) {
            version(&item.name, &mut item.key)?;
        }
        fn extension(item: &Item) -> &[u8] {
            memchr::memrchr(b'.', &item.name).map_or(&[], |dot| &item.name[dot..])
        }
        let time = |item: &Item| item.metadata.as_ref().map_or(0, |metadata| settings.clock.read(metadata));
        let size = |item: &Item| item.metadata.as_ref().map_or(0, |metadata| metadata.size);
        let width = |item: &Item| tellin_text::characters::width(&item.name, run.utf8);
        items.sort_by(|left, right| {
            let order = match settings.order {
                Order::None | Order::Name => Ordering::Equal,
                Order::Time => time(right).cmp(&time(left)),
                Order::Size => size(right).cmp(&size(left)),
                Order::Extension => extension(left).cmp(extension(right)),
                Order::Version => left.key[..].cmp(&right.key),
                Order::Width => width(left).cmp(&width(right)),
            };
            let order = order.then_with(|| left.name.cmp(&right.name));
            if settings.reverse { order.reverse() } else { order }
        });
        if settings.directories_first {
            items.sort_by_key(|item| !item.leads_to_directory());
        }
        Ok(run.process.tick(items.len() * 4)?)
    }

    fn queue(&mut self, run: &Run, parent: &Route, items: &[Item], depth: usize) -> Result {
        for item in items.iter().rev().filter(|item| item.kind == FileKind::Directory) {
            if depth == 0 || !matches!(&item.name[..], b"." | b"..") {
                self.waiting.push(Waiting { path: parent.join(run.process, &item.name)?, depth });
            }
        }
        Ok(())
    }
}
