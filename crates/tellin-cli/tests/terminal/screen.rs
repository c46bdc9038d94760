//! A program in a real pseudo-terminal, and what a person would see of it.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// The editor turns bracketed paste on before each prompt, and off after each line.
const EDITING: &str = "\x1b[?2004h";
const RUNNING: &str = "\x1b[?2004l";
const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";

pub struct Screen {
    pub child: Child,
    master: File,
    slave: File,
    parser: vt100::Parser,
    written: Vec<u8>,
}

impl Screen {
    pub fn start(program: &str, arguments: &[&str], home: &Path) -> Screen {
        let master = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        let size = libc::winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the descriptor is a pseudo-terminal's master, and the one that it gives has no other owner.
        let slave = unsafe {
            libc::unlockpt(master.as_raw_fd());
            libc::ioctl(master.as_raw_fd(), libc::TIOCSWINSZ, &size);
            File::from_raw_fd(libc::ioctl(
                master.as_raw_fd(),
                libc::TIOCGPTPEER,
                libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC,
            ))
        };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(home).env_clear().env("HOME", home);
        command.envs([("PATH", "/usr/bin:/bin"), ("TERM", "xterm"), ("LC_ALL", "C.UTF-8")]);
        for name in ["CACHE_HOME", "CONFIG_HOME", "DATA_HOME", "RUNTIME_DIR", "STATE_HOME"] {
            command.env(format!("XDG_{name}"), home.join(name.to_lowercase()));
        }
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave.try_clone().unwrap());
        // SAFETY: these calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP]
                    .into_iter()
                    .for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let parser = vt100::Parser::new(size.ws_row, size.ws_col, 0);
        Screen { child: command.spawn().unwrap(), master, slave, parser, written: Vec::new() }
    }

    /// False if nothing came for a moment.
    fn absorb(&mut self) -> bool {
        let mut poll = libc::pollfd { fd: self.master.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is one valid entry.
        if unsafe { libc::poll(&mut poll, 1, 10) } < 1 {
            return false;
        }
        let mut bytes = [0; 4096];
        let count = self.master.read(&mut bytes).unwrap();
        for &byte in &bytes[..count] {
            self.written.push(byte);
            self.parser.process(&[byte]);
            if self.written.ends_with(WHERE_IS_THE_CURSOR) {
                let (row, column) = self.view().cursor_position();
                self.press(&format!("\x1b[{};{}R", row + 1, column + 1));
            }
        }
        true
    }

    pub fn view(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Screen) -> bool) {
        let started = Instant::now();
        while !holds(self) {
            assert!(started.elapsed() < PATIENCE, "waited for {what}, and the screen has:\n{}", self.view().contents());
            self.absorb();
        }
    }

    /// The cursor's row, up to the cursor.
    pub fn line(&self) -> String {
        let (row, column) = self.view().cursor_position();
        self.view().contents_between(row, 0, row, column)
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        self.until(text, |screen| screen.view().contents().contains(text));
    }

    #[track_caller]
    pub fn line_ends(&mut self, text: &str) {
        self.until(text, |screen| screen.line().ends_with(text) && !screen.view().hide_cursor());
    }

    /// Presses the keys, waits for the next prompt, and gives what was printed before it.
    #[track_caller]
    pub fn after(&mut self, keys: &str) -> String {
        let start = self.written.len();
        self.press(keys);
        let mut printed = String::new();
        self.until("a prompt", |screen| {
            let text = String::from_utf8_lossy(&screen.written[start..]);
            let Some((before, prompt)) = text.rsplit_once(EDITING) else { return false };
            printed = before.split_once(RUNNING).map_or(before, |halves| halves.1).replace('\r', "").trim().to_owned();
            prompt.contains("\x1b[?25h")
        });
        printed
    }

    #[track_caller]
    pub fn run(&mut self, line: &str) -> String {
        self.after(&format!("{line}\r"))
    }

    /// Waits until the editor has given the terminal back. Keys that come sooner are not echoed, and Enter ends no line.
    #[track_caller]
    pub fn await_command(&mut self) {
        self.until("the command", |screen| !screen.view().bracketed_paste() && screen.modes()[2] & libc::ICANON != 0);
    }

    pub fn modes(&self) -> [libc::tcflag_t; 3] {
        // SAFETY: all zeros are a valid `termios`, which the call fills in.
        let modes = unsafe {
            let mut modes = std::mem::zeroed();
            libc::tcgetattr(self.slave.as_raw_fd(), &mut modes);
            modes
        };
        [modes.c_iflag, modes.c_oflag, modes.c_lflag]
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(self.child.id() as i32, signal) };
    }

    #[track_caller]
    pub fn status(&mut self) -> Option<i32> {
        self.until("the end", |screen| screen.child.try_wait().unwrap().is_some());
        while self.absorb() {}
        self.child.wait().unwrap().code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
