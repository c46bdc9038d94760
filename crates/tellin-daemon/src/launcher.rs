//! Starts this same tellin again, cut loose from whatever started this one.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, io, path};

use crate::{About, Result};

/// The words that come before tellin's own arguments.
#[derive(Clone)]
pub(crate) struct Launcher(Vec<OsString>);

impl Launcher {
    /// `arguments` is tellin's command line. The process's own is longer where Python or Node runs tellin.
    /// Call it early: an upgrade replaces the file, and a script changes the directory.
    pub(crate) fn new(arguments: &[OsString]) -> Result<Launcher> {
        let mut words = Vec::from_iter(env::args_os());
        words.truncate((words.len() + 1).saturating_sub(arguments.len()));
        if words.len() <= 1 {
            return Ok(Launcher(vec![env::current_exe().about("cannot find tellin's own file")?.into()]));
        }
        let last = words.len() - 1;
        for at in [0, last] {
            if at == last || words[at].as_encoded_bytes().contains(&b'/') {
                words[at] = path::absolute(&words[at]).about("cannot find tellin's own file")?.into();
            }
        }
        Ok(Launcher(words))
    }

    /// The child has a session of its own, every signal's default, and no descriptor but the standard three.
    #[allow(unsafe_code)]
    pub(crate) fn command(&self, umask: u32) -> Command {
        let names = fs::read_dir("/dev/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
        let highest = names.filter_map(|name| name.to_str()?.parse().ok()).max().unwrap_or(0).max(255);
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).current_dir("/");
        // SAFETY: between fork and exec this allocates nothing, and makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(move || {
                (3..=highest).for_each(|fd| _ = libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC));
                (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                let mut none = std::mem::zeroed();
                libc::sigemptyset(&mut none);
                libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
                libc::umask(umask as libc::mode_t);
                rustix::process::setsid().map(drop).map_err(io::Error::from)
            });
        }
        command
    }
}
