//! Writing files into an archive.

use super::member::{BLOCK, Layout, Member, Owner, RECORD, kind};
use super::select::{self, Name};
use super::transform::{self, Role};
use super::{Tar, fatal};
use crate::files::names;
use crate::files::walk::{Follow, Visit, Walk};
use crate::frame::*;
use std::collections::BTreeMap;
use tellin_kernel::io::{Reader, Writer};
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Fd, FileKind, Metadata};

pub struct Packer<'p> {
    output: Writer<'p>,
    written: u64,
    /// The file that the archive ends up in.
    archive: Option<Metadata>,
    /// The first name of each file that may be met again.
    links: BTreeMap<(u64, u64), Buffer>,
    /// For `-u`: the time of each member that the archive had.
    times: BTreeMap<Vec<u8>, i128>,
    /// For `--remove-files`: each path that was stored, with its count of `-C` options, children first.
    pub stored: List<(usize, Buffer)>,
    charge: Charge,
}

impl<'p> Packer<'p> {
    pub fn new(run: &Run<'p>, fd: Fd, archive: Option<Metadata>) -> Self {
        let (output, archive) = (Writer::new(run.process, fd), archive.filter(Metadata::is_file));
        let (links, times, stored, charge) = Default::default();
        Packer { output, written: 0, archive, links, times, stored, charge }
    }

    pub fn remember(&mut self, member: &Member) -> Result<(), Errno> {
        self.charge.grow(member.name.len() + 96)?;
        self.times.insert(names::without_trailing_slashes(&member.name).to_vec(), member.modified);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        self.written += bytes.len() as u64;
        self.output.write(bytes)
    }

    fn fill_to(&mut self, end: u64) -> Result<(), Errno> {
        while self.written < end {
            self.write(&[0; BLOCK][..(end - self.written).min(BLOCK as u64) as usize])?;
        }
        Ok(())
    }
}

impl Tar<'_, '_> {
    /// Stores every name, and ends the archive, which has `start` bytes already.
    pub fn pack(&mut self, packer: &mut Packer, start: u64) -> Result {
        packer.written = start;
        let settings = self.settings;
        let result = settings.names.iter().try_for_each(|name| self.pack_tree(packer, name)).and_then(|()| {
            packer.fill_to((packer.written + 2 * BLOCK as u64).next_multiple_of(RECORD))?;
            Ok(packer.output.flush()?)
        });
        if let Err(Error::System(errno)) = result {
            self.cannot(self.archive_name(), "write", errno)?;
            return Err(fatal(self.run, ""));
        }
        if !settings.names.is_empty() && !settings.idle_options.is_empty() {
            self.run.fail(
                "The following options were used after any non-optional arguments in archive create or update mode.  \
                 These options are positional and affect only arguments that follow them.  \
                 Please, rearrange them properly.",
            );
            settings.idle_options.iter().for_each(|option| self.run.fail(format!("{option} has no effect")));
        }
        result
    }

    fn cannot_read(&mut self, path: &[u8], verb: &str, errno: Errno) -> Result {
        if self.settings.ignore_failed_read && errno != Errno::Stopped {
            self.warn(path, &format!("Warning: Cannot {verb}: {errno}"));
            return Ok(());
        }
        self.cannot(path, verb, errno)
    }

    fn pack_tree(&mut self, packer: &mut Packer, name: &Name) -> Result {
        let settings = self.settings;
        self.enter(name.directories)?;
        let follow = if settings.dereference { Follow::Always } else { Follow::Never };
        let mut walk = Walk::new(self.run.process, names::without_trailing_slashes(&name.text), follow)?;
        while let Some(visit) = walk.step()? {
            let is_leaving = matches!(visit, Visit::Leave(..));
            let exclusions = &settings.exclusions[..name.exclusions];
            if !is_leaving && select::find(exclusions, walk.path(), &self.run.fuel())?.is_some() {
                walk.skip();
                continue;
            }
            let is_stored = match visit {
                Visit::Entry(metadata) => {
                    if name.matching.no_recursion {
                        walk.skip();
                    }
                    self.pack_file(packer, &walk, &metadata)?
                        && (name.matching.no_recursion || !metadata.is_directory())
                }
                Visit::Leave(_, None) => true,
                Visit::Leave(_, Some(errno)) => self.cannot_read(walk.path(), "open", errno).map(|()| false)?,
                Visit::Inaccessible(errno) => self.cannot_read(walk.path(), "stat", errno).map(|()| false)?,
                Visit::Cycle(_) => self.cannot_read(walk.path(), "stat", Errno::ELOOP).map(|()| false)?,
            };
            if is_stored && settings.remove_files {
                packer.stored.push((name.directories, Buffer::from_slice(walk.path())?))?;
            }
        }
        Ok(())
    }

    fn describe(&mut self, path: &[u8], metadata: &Metadata) -> Result<Member> {
        let (settings, process) = (self.settings, self.run.process);
        let owner = |given: &Option<Owner>, id: u32| {
            let own = || Owner { name: process.user_name(id).unwrap_or_default().into(), id: id.into() };
            let owner = given.clone().unwrap_or_else(own);
            if settings.numeric_owner { Owner { name: Vec::new(), ..owner } } else { owner }
        };
        let is_directory = metadata.is_directory();
        let name = self.safer(path, Role::Member);
        let mut name = transform::apply(self.run, &settings.transforms, name, Role::Member)?;
        if is_directory && !name.ends_with(b"/") {
            name.push(b'/')?;
        }
        Ok(Member {
            name,
            mode: settings
                .mode
                .as_ref()
                .map_or(metadata.mode, |mode| mode.apply(metadata.mode, is_directory, process.umask())),
            user: owner(&settings.owner, metadata.uid),
            group: owner(&settings.group, metadata.gid),
            modified: settings
                .time
                .filter(|&time| !settings.clamps_time || time < metadata.modified)
                .unwrap_or(metadata.modified),
            ..Member::default()
        })
    }

    /// Stores one file, and tells whether it did.
    fn pack_file(&mut self, packer: &mut Packer, walk: &Walk, metadata: &Metadata) -> Result<bool> {
        let (settings, process, path) = (self.settings, self.run.process, walk.path());
        if packer.archive.is_some_and(|archive| archive.is_same_file(metadata)) {
            self.warn(path, "file is the archive; not dumped");
            return Ok(false);
        }
        let mut member = self.describe(path, metadata)?;
        let known = packer.times.get(names::without_trailing_slashes(&member.name));
        if known.is_some_and(|time| time.div_euclid(SECOND) >= metadata.modified.div_euclid(SECOND)) {
            return Ok(false);
        }
        let identity = (metadata.device, metadata.inode);
        let may_recur = metadata.links > 1 || settings.dereference || settings.names.len() > 1;
        let may_recur = may_recur && !metadata.is_directory() && !settings.hard_dereference && metadata.inode != 0;
        let mut input = None;
        member.kind = match (metadata.kind, packer.links.get(&identity)) {
            (_, Some(first)) => {
                member.link = transform::apply(self.run, &settings.transforms, first, Role::LinkTarget)?;
                kind::LINK
            }
            (FileKind::File, _) => match Reader::open(process, walk.name()) {
                Ok(opened) => {
                    (input, member.size) = (Some(opened), metadata.size);
                    kind::FILE
                }
                Err(errno) => return self.cannot_read(path, "open", errno).map(|()| false),
            },
            (FileKind::Symlink, _) => match process.readlink(walk.name()) {
                Ok(target) => {
                    member.link = transform::apply(self.run, &settings.transforms, &target, Role::SymlinkTarget)?;
                    kind::SYMLINK
                }
                Err(errno) => return self.cannot_read(path, "readlink", errno).map(|()| false),
            },
            (FileKind::Directory, _) => kind::DIRECTORY,
            (FileKind::Fifo, _) => kind::FIFO,
            (FileKind::Socket, _) => {
                self.warn(path, "socket ignored");
                return Ok(false);
            }
            (FileKind::CharacterDevice | FileKind::BlockDevice, _) => {
                return Err(Error::unsupported("storing a device"));
            }
        };
        if settings.layout == Layout::Ustar
            && let Some(problem) = member.ustar_problem()
        {
            self.warn(if problem.starts_with("link") { &member.link } else { path }, problem);
            self.run.status = 2;
            return Ok(false);
        }
        if may_recur && member.kind != kind::LINK {
            packer.charge.grow(96)?;
            packer.links.insert(identity, Buffer::from_slice(self.safer(path, Role::LinkTarget))?);
        }
        if settings.verbosity > 0 {
            let slash: &[u8] = if metadata.is_directory() && !path.ends_with(b"/") { b"/" } else { b"" };
            let own = [path, slash].concat();
            self.show(&member, if settings.shows_transformed { &member.name } else { &own })?;
        }
        let mut headers = Buffer::new();
        member.write(settings.layout, [metadata.accessed, metadata.changed], &mut headers)?;
        packer.write(&headers)?;
        input.map_or(Ok(true), |mut input| self.pack_data(packer, &mut input, path, member.size))
    }

    /// Stores exactly the `size` bytes that the header promised.
    fn pack_data(&mut self, packer: &mut Packer, input: &mut Reader, path: &[u8], size: u64) -> Result<bool> {
        let (end, mut is_whole) = (packer.written + size, true);
        while packer.written < end && is_whole {
            let left = end - packer.written;
            match input.chunk() {
                Ok(Some(chunk)) => packer.write(&chunk[..left.min(chunk.len() as u64) as usize])?,
                Ok(None) => {
                    self.warn(path, &format!("File shrank by {left} bytes; padding with zeros"));
                    (self.run.status, is_whole) = (self.run.status.max(1), false);
                }
                Err(errno) => is_whole = self.cannot_read(path, "read", errno).map(|()| false)?,
            }
        }
        packer.fill_to(end.next_multiple_of(BLOCK as u64))?;
        Ok(is_whole)
    }

    pub fn remove_stored(&mut self, stored: &[(usize, Buffer)]) -> Result {
        let process = self.run.process;
        for (directories, path) in stored {
            self.enter(*directories)?;
            let is_directory = process.lstat(path).is_ok_and(|metadata| metadata.is_directory());
            match if is_directory { process.rmdir(path) } else { process.unlink(path) } {
                Ok(()) | Err(Errno::ENOENT) => {}
                Err(errno) => self.cannot(path, if is_directory { "rmdir" } else { "unlink" }, errno)?,
            }
        }
        Ok(())
    }
}
