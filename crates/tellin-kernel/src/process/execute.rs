//! Finding programs, and running a file in the current process.

use super::{Process, Wait};
use crate::filesystem::system;
use crate::memory::Charge;
use crate::programs::MAGIC;
use crate::{Access, DENIED_STATUS, Denial, Errno, FileKind, NoticeKind, OpenFlags, Result, STDERR};

/// How much of a file is read to learn how it runs, and so the longest `#!` line.
const HEADER_LENGTH: usize = 256;
/// How many interpreters may themselves be scripts.
const INTERPRETER_LEVELS: usize = 4;

impl Process {
    /// Runs the file at `path` in this process, as `execve` would, and gives its status. An error means that it did
    /// not start, and then the process is unchanged. A file that is neither a program nor a `#!` script is `ENOEXEC`.
    pub fn execute(&self, path: &[u8], argv: &[&[u8]]) -> Result<u8> {
        if let Some(real) = self.real() {
            return real.execute(path, argv);
        }
        self.execute_at_level(path, argv, 0)
    }

    fn execute_at_level(&self, path: &[u8], argv: &[&[u8]], level: usize) -> Result<u8> {
        let node = self.resolve(path, true)?;
        let metadata = self.metadata(&node)?;
        if metadata.kind != FileKind::File {
            return Err(Errno::EACCES);
        }
        self.volume().require(&metadata, Access::EXECUTE)?;
        if let Some(name) = system::program_name(&node) {
            return self.start_program(name, argv);
        }
        let mut header = [0; HEADER_LENGTH];
        let length =
            self.read_description(&self.open_node(&node, None, OpenFlags::READ)?.0, &mut header, Wait::FOREVER)?;
        if let Some(name) = header[..length].strip_prefix(MAGIC) {
            return self.start_program(name, argv);
        }
        if let Some(wasm) = self.0.call.programs.wasm.as_ref().filter(|_| header[..length].starts_with(b"\0asm")) {
            // A script can call a module what it likes, so the allowlist knows only a package by its own name.
            let real = self.realpath(path).unwrap_or_default();
            let package = real.strip_prefix(b"/usr/share/pkg/bin/").and_then(|name| name.strip_suffix(b".wasm"));
            let run = |process: &Process, argv: &[&[u8]]| (wasm.run)(process, path, argv);
            return self.become_program(package.unwrap_or(b"wasm"), argv, run);
        }
        let programs = &self.grants().programs;
        if header.starts_with(b"\x7fELF") && (programs.looks_further || !programs.names.is_empty()) {
            return Ok(self.refuse_machine_code(path));
        }
        let (interpreter, argument) = interpreter_line(&header[..length]).ok_or(Errno::ENOEXEC)?;
        if level > INTERPRETER_LEVELS {
            return Err(Errno::ELOOP);
        }
        let rest = argv.iter().skip(1).copied();
        let argv: Vec<&[u8]> = [interpreter].into_iter().chain(argument).chain([path]).chain(rest).collect();
        self.execute_at_level(interpreter, &argv, level + 1)
    }

    /// Whether the embedder or a grant has put this name in `/usr/bin`.
    pub fn is_added_program(&self, name: &[u8]) -> bool {
        self.0.call.programs.is_added(name)
    }

    /// Whether this is one of the sandbox's own programs that lets any other of its name on `PATH` go first.
    pub fn is_yielding(&self, path: &[u8]) -> bool {
        let yields = |name: &[u8]| self.0.call.programs.yields(name);
        if let Some(real) = self.real() {
            return real.own_program(path).is_some_and(yields);
        }
        path.rsplit(|byte| *byte == b'/').next().is_some_and(yields)
            && self.resolve(path, true).is_ok_and(|node| system::program_name(&node).is_some_and(yields))
    }

    /// Whether `/usr/bin` was born with a program of this name.
    pub fn has_program(&self, name: &[u8]) -> bool {
        self.0.call.programs.get(name).is_some()
    }

    /// Why these bytes are not a WebAssembly program that can run here, if they are not.
    pub fn check_module(&self, module: &[u8]) -> Result<Result<(), String>> {
        match &self.0.call.programs.wasm {
            Some(wasm) => (wasm.check)(self, module),
            None => Ok(Err("this tellin was built without WebAssembly".to_owned())),
        }
    }

    pub(super) fn start_program(&self, name: &[u8], argv: &[&[u8]]) -> Result<u8> {
        let program = self.0.call.programs.get(name).ok_or(Errno::ENOEXEC)?;
        self.become_program(name, argv, program)
    }

    pub(super) fn become_program(
        &self,
        name: &[u8],
        argv: &[&[u8]],
        program: impl FnOnce(&Process, &[&[u8]]) -> u8,
    ) -> Result<u8> {
        if let Err(Denial(message)) = self.require_command(name).and_then(|()| self.require_inside_fences(name)) {
            // There is nowhere left to report a failure to write this.
            let _ = self.write(STDERR, format!("tellin: {message}\n").as_bytes());
            return Ok(DENIED_STATUS);
        }
        let _depth = self.descend()?;
        // The caller may share one text among many arguments, but the program may copy each.
        let _arguments = Charge::new(argv.iter().map(|argument| argument.len()).sum())?;
        let nameless = [name];
        let argv = if argv.is_empty() { &nameless } else { argv };
        self.close_for_exec();
        self.0.caught.set(0);
        self.0.pending.set(0);
        self.set_command_line(argv);
        self.count_command();
        self.forget_denial();
        Ok(self.status_after_denial(program(self, argv)))
    }

    /// Searches the directories of `path_variable` for an executable file. An empty one is the working directory, and
    /// a name with a slash is given back as it is. `EACCES` means that only files that cannot be run were found.
    pub fn find_program(&self, name: &[u8], path_variable: &[u8]) -> Result<Vec<u8>> {
        if name.contains(&b'/') {
            return Ok(name.to_vec());
        }
        let (mut otherwise, yields) = (Err(Errno::ENOENT), self.0.call.programs.yields(name));
        let mut candidate = Vec::with_capacity(32 + name.len());
        for directory in path_variable.split(|byte| *byte == b':').filter(|_| !name.is_empty()) {
            candidate.clear();
            candidate.extend_from_slice(if directory.is_empty() { b"." } else { directory });
            if !candidate.ends_with(b"/") {
                candidate.push(b'/');
            }
            candidate.extend_from_slice(name);
            match self.stat(&candidate) {
                Ok(metadata) if metadata.kind == FileKind::Directory => {}
                Ok(_) if yields && self.is_yielding(&candidate) => otherwise = otherwise.or(Ok(candidate.clone())),
                Ok(metadata) if self.may_execute(&candidate, &metadata) => return Ok(candidate),
                Ok(_) => otherwise = otherwise.or(Err(Errno::EACCES)),
                Err(Errno::Stopped) => return Err(Errno::Stopped),
                Err(_) => {}
            }
        }
        otherwise.or_else(|errno| self.real().and_then(|real| real.own_path(name)).ok_or(errno))
    }

    fn may_execute(&self, path: &[u8], metadata: &crate::Metadata) -> bool {
        match self.real() {
            Some(real) => real.access(path, Access::EXECUTE).is_ok(),
            None => self.volume().require(metadata, Access::EXECUTE).is_ok(),
        }
    }

    /// Runs `argv` in this process as `execvp` would: by this process's `PATH`, and with `/bin/sh` for a file of no
    /// known format. A name that is not found leaves a notice.
    pub fn execute_command(&self, argv: &[&[u8]]) -> Result<u8> {
        self.execute_command_as(argv.first().ok_or(Errno::ENOENT)?, argv)
    }

    /// Like [`Process::execute_command`], where the name to search for is not the first argument.
    pub fn execute_command_as(&self, name: &[u8], argv: &[&[u8]]) -> Result<u8> {
        let found = self.find_program(name, self.env().get(b"PATH").unwrap_or(b"/bin:/usr/bin"));
        if found == Err(Errno::ENOENT) {
            if let Some(offer) = self.offer(name) {
                return Ok(offer.run(self, argv));
            }
            self.notice(NoticeKind::NotFound, [name, b": command not found"].concat());
        }
        let path = found?;
        match self.execute(&path, argv) {
            Err(Errno::ENOEXEC) => {
                let argv: Vec<&[u8]> =
                    [&b"/bin/sh"[..], &path].into_iter().chain(argv.iter().skip(1).copied()).collect();
                self.execute(argv[0], &argv)
            }
            result => result,
        }
    }
}

/// The interpreter of a `#!` line, and its one optional argument.
fn interpreter_line(header: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    fn trim(bytes: &[u8]) -> &[u8] {
        let start = bytes.iter().position(|byte| !is_blank(byte)).unwrap_or(bytes.len());
        &bytes[start..bytes.iter().rposition(|byte| !is_blank(byte)).map_or(start, |last| last + 1)]
    }
    fn is_blank(byte: &u8) -> bool {
        matches!(byte, b' ' | b'\t')
    }
    let line = trim(header.strip_prefix(b"#!")?.split(|byte| matches!(byte, b'\n' | 0)).next()?);
    let (interpreter, argument) = line.split_at(line.iter().position(is_blank).unwrap_or(line.len()));
    (!interpreter.is_empty()).then(|| (interpreter, Some(trim(argument)).filter(|argument| !argument.is_empty())))
}
