//! The kernel's sections of stored state. Only a privileged call may load.

use std::io::{Read, Write};

use super::Process;
use crate::Mounted;
use crate::stored::{Checked, Reader, Refusal, Writer};

impl Process {
    pub fn save_files<W: Write>(&self, writer: &mut Writer<W>) -> Checked {
        self.volume().save(writer)
    }

    /// Loads into an [emptied](crate::Kernel::emptied) kernel, and makes `mounts` among what it loads.
    pub fn load_files<R: Read>(&self, reader: &mut Reader<R>, mounts: &[Mounted]) -> Checked {
        self.volume().load(reader, mounts)
    }

    /// Mounts among files that were loaded in some other way.
    pub fn mount_again(&self, mount: &Mounted) -> Checked {
        self.volume().mount_again(mount, &mount.guest)
    }

    /// The working directory, unless it has been removed, and the umask.
    pub fn save_place<W: Write>(&self, writer: &mut Writer<W>) -> Checked {
        writer.put(&(self.cwd().ok(), self.umask()))
    }

    /// A working directory that is no longer there is not entered.
    pub fn load_place<R: Read>(&self, reader: &mut Reader<R>) -> Checked {
        while let Some((directory, umask)) = reader.record::<(Option<&[u8]>, u32)>()? {
            if umask > 0o777 {
                return Err(Refusal::malformed("the umask is impossible"));
            }
            self.set_umask(umask);
            let _ = directory.map(|directory| self.chdir(directory));
        }
        Ok(())
    }
}
