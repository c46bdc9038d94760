//! The files that a sandbox is born with.

use std::sync::Arc;

use super::content::Content;
use super::resolve::split;
use super::system::{self, DEVICE_TABLE, EMPTY_TABLE, REPORT_TABLE};
use super::{Body, Filesystem, Inode, InodeId, Node, ROOT};
use crate::{FileKind, HOME, HOST_NAME, Metadata, MountMode, Mounted, Provider, Result, USER_ID, USER_NAME};

const ROOT_DEVICE: u64 = 1;
const ROOT_ID: u32 = 0;

impl Filesystem {
    /// The base filesystem, and its home directory. None of it counts toward the quota.
    pub(crate) fn base(programs: Arc<dyn Provider>) -> (Filesystem, Node) {
        let mut files = Filesystem::empty();
        // The sticky bit lets scripts add to the root, but not move what is there.
        let metadata =
            Metadata { inode: ROOT, device: ROOT_DEVICE, ..Metadata::system(FileKind::Directory, 0o1777, 4096) };
        files.inodes.insert_mut(ROOT, Inode { metadata, mount: None, body: Body::directory(ROOT, b"", None) });
        files.last_inode = ROOT;
        let home = files.populate(programs).expect("each entry's parent is made before it");
        (files, Node::Memory(home))
    }

    pub(crate) fn set_programs(&mut self, programs: Arc<dyn Provider>) {
        self.mounts[system::PROGRAMS as usize].provider = programs;
    }

    pub(crate) fn set_libraries(&mut self, support: &crate::WasmSupport) {
        self.mounts[system::LIBRARY as usize].provider = support.library.clone();
        self.mounts[system::VENDOR as usize].provider = support.vendor.clone();
    }

    fn add_mount(&mut self, parent: InodeId, guest: &str, provider: Arc<dyn Provider>, mode: MountMode) -> Result<()> {
        let metadata = provider.metadata(b"")?;
        let mounted = Mounted { guest: guest.as_bytes().into(), provider, mode };
        self.graft((parent, split(guest.as_bytes()).1), mounted, metadata)?;
        self.inode_mut(parent)?.metadata.links += 1;
        Ok(())
    }

    fn populate(&mut self, programs: Arc<dyn Provider>) -> Result<InodeId> {
        let usr = self.add_directory(ROOT, "usr", ROOT_ID, 0o755)?;
        let mounts = [
            (usr, "/usr/bin", programs, MountMode::Overlay),
            (ROOT, "/dev", Arc::new(DEVICE_TABLE), MountMode::ReadOnly),
            (ROOT, "/proc", Arc::new(REPORT_TABLE), MountMode::ReadOnly),
        ];
        for (parent, guest, provider, mode) in mounts {
            self.add_mount(parent, guest, provider, mode)?;
        }
        let link = Metadata::system(FileKind::Symlink, 0o777, 7);
        self.attach(ROOT, b"bin", link, Body::Symlink(Arc::from(&b"usr/bin"[..])))?;
        let local = self.add_directory(usr, "local", USER_ID, 0o755)?;
        self.add_directory(local, "bin", USER_ID, 0o755)?;
        self.add_directory(ROOT, "tmp", ROOT_ID, 0o1777)?;
        self.add_directory(ROOT, "app", USER_ID, 0o755)?;
        self.add_directory(ROOT, "mnt", USER_ID, 0o755)?;

        let etc = self.add_directory(ROOT, "etc", ROOT_ID, 0o755)?;
        let user = format!("{USER_NAME}:x:{USER_ID}:");
        self.add_file(etc, "passwd", &format!("root:x:0:0:root:/root:/bin/bash\n{user}{USER_ID}::{HOME}:/bin/bash\n"))?;
        self.add_file(etc, "group", &format!("root:x:0:\n{user}\n"))?;
        self.add_file(etc, "hostname", &format!("{HOST_NAME}\n"))?;

        let homes = self.add_directory(ROOT, "home", USER_ID, 0o755)?;
        let home = self.add_directory(homes, USER_NAME, USER_ID, 0o755)?;

        let libraries = self.add_directory(usr, "lib", ROOT_ID, 0o755)?;
        self.add_mount(libraries, "/usr/lib/python3.13", Arc::new(EMPTY_TABLE), MountMode::ReadOnly)?;
        self.add_mount(ROOT, "/data_js", Arc::new(EMPTY_TABLE), MountMode::Overlay)?;
        Ok(home)
    }

    fn add_directory(&mut self, parent: InodeId, name: &str, owner: u32, mode: u32) -> Result<InodeId> {
        self.inode_mut(parent)?.metadata.links += 1;
        let metadata = Metadata { uid: owner, gid: owner, ..Metadata::system(FileKind::Directory, mode, 4096) };
        self.attach(parent, name.as_bytes(), metadata, Body::directory(parent, name.as_bytes(), None))
    }

    fn add_file(&mut self, parent: InodeId, name: &str, text: &str) -> Result<InodeId> {
        let mut content = Content::default();
        content.write(text.as_bytes(), 0);
        self.attach(parent, name.as_bytes(), Metadata::system(FileKind::File, 0o644, 0), Body::File(content))
    }
}
