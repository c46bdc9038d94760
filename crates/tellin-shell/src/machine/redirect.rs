//! Redirections. Each notes what it displaced, so that closing its block puts the descriptors back.

use tellin_kernel::memory::Buffer;
use tellin_kernel::{DESCRIPTOR_LIMIT, Errno, Fd, Handle, NoticeKind, OpenFlags, STDERR, STDIN, STDOUT};
use tellin_syntax::tree::RedirectOperator;

use super::{Block, Shell};
use crate::code::{Code, RedirectTarget};
use crate::interrupt::Run;
use crate::options::Flag;
use crate::value::{Value, decimal};

/// The lowest descriptor that `{name}>` picks.
const LOWEST_NAMED: Fd = 10;

/// The message of a redirection that failed. It is empty if the cause has been reported.
type Attempt<T = ()> = Run<Result<T, Vec<u8>>>;

fn descriptor_number(text: &[u8]) -> Option<Fd> {
    (!text.is_empty() && text.iter().all(u8::is_ascii_digit))
        .then(|| decimal(text).and_then(|fd| fd.try_into().ok()).unwrap_or(Fd::MAX))
}

impl Shell<'_> {
    pub(super) fn displace(&mut self, fd: Fd, handle: Option<Handle>) -> Run {
        self.stacks.displaced.reserve(1)?;
        Ok(self.stacks.displaced.push((fd, self.process.install(fd, handle)))?)
    }

    /// `default` is the operator's own descriptor, which tells its direction.
    fn add_redirection(&mut self, fd: Fd, default: Fd, handle: Handle) -> Run {
        let handle = if self.is_zsh() { self.with_multios(fd, default == STDOUT, handle)? } else { handle };
        self.displace(fd, Some(handle))
    }

    /// zsh's `>&p` and `<&p`.
    pub fn coprocess_descriptor(&mut self, is_output: bool) -> Run<Option<Fd>> {
        let descriptors = self.slot(b"COPROC").and_then(|slot| self.list_of(slot))?;
        Ok(descriptors.get(usize::from(is_output)).and_then(|fd| descriptor_number(fd)))
    }

    pub(super) fn restore_descriptors(&mut self, start: usize) {
        for (fd, handle) in self.stacks.displaced.drain_from(start).rev() {
            self.process.install(fd, handle);
        }
    }

    /// `exec`: the running command's redirections stay.
    pub fn keep_redirections(&mut self) {
        if let (true, Some(&Block::Redirects(start))) = (self.stacks.redirected, self.stacks.blocks.last()) {
            self.stacks.displaced.truncate(start);
            let depth = self.stacks.blocks.len();
            self.stacks.chores.retain(|chore| chore.0 < depth);
        }
    }

    /// Reports a failure and sets the status. Says whether the redirection worked.
    fn settle_redirection(&mut self, result: Result<(), Vec<u8>>) -> Run<bool> {
        let Err(message) = result else { return Ok(true) };
        self.process.tick(0)?;
        if !message.is_empty() {
            self.report(message);
        }
        self.finish(self.process.status_after_denial(1));
        Ok(false)
    }

    pub(super) fn here_document(&mut self, code: &Code, target: RedirectTarget) -> Run<bool> {
        let body = Handle::from_bytes(Buffer::from_slice(&self.stacks.pop_value())?);
        let result = self.attach(code, target, STDIN, body)?;
        self.settle_redirection(result)
    }

    pub(super) fn redirect(
        &mut self,
        code: &Code,
        target: RedirectTarget,
        operator: RedirectOperator,
        text: &[u8],
    ) -> Run<bool> {
        self.mark_origin();
        let start = self.stacks.target_mark;
        if self.options.has(Flag::Posix) {
            self.words.patterns.truncate(0);
        } else if !self.words.patterns.is_empty() {
            self.expand_patterns()?;
        }
        if self.is_zsh() && !self.options.has(Flag::NoMultios) && self.stacks.values.len() > start {
            for word in self.stacks.take_values(start)?.iter() {
                let result = self.apply(code, target, operator, word, text)?;
                if !self.settle_redirection(result)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let word = (self.stacks.values.len() == start + 1).then(|| self.stacks.pop_value());
        self.stacks.values.truncate(start);
        let result = match word {
            Some(word) => self.apply(code, target, operator, &word, text)?,
            None => Err(text!(text, ": ambiguous redirect")),
        };
        self.settle_redirection(result)
    }

    fn apply(
        &mut self,
        code: &Code,
        target: RedirectTarget,
        operator: RedirectOperator,
        word: &Value,
        text: &[u8],
    ) -> Attempt {
        use RedirectOperator::*;
        let default = if matches!(operator, Read | ReadWrite | DuplicateInput | HereString) { STDIN } else { STDOUT };
        let (create, overwrite) = (OpenFlags::WRITE | OpenFlags::CREATE, OpenFlags::TRUNCATE);
        let flags = match operator {
            Read => OpenFlags::READ,
            ReadWrite => OpenFlags::READ | create,
            Append | AppendBoth
                if self.is_zsh() && self.options.has(Flag::NoClobber) && !self.options.has(Flag::AppendCreate) =>
            {
                OpenFlags::APPEND | OpenFlags::WRITE
            }
            Append | AppendBoth | ClobberAppend | ClobberAppendBoth => OpenFlags::APPEND | create,
            Write | WriteBoth if self.options.has(Flag::NoClobber) => match self.process.stat(word) {
                Ok(file) if file.size == 0 && self.options.has(Flag::ClobberEmpty) => create,
                Ok(file) if !file.is_file() => create,
                // Scripts take locks this way, so the test and the creation are one step.
                _ => create | OpenFlags::EXCLUSIVE,
            },
            Write | WriteBoth | Clobber | ClobberBoth => create | overwrite,
            HereString => {
                let mut body = Buffer::with_capacity(word.len() + 1)?;
                body.extend(word).and_then(|()| body.push(b'\n'))?;
                return self.attach(code, target, STDIN, Handle::from_bytes(body));
            }
            DuplicateInput | DuplicateOutput if word == "p" && self.is_zsh() => {
                return match self.coprocess_descriptor(operator == DuplicateOutput)? {
                    Some(from) => self.duplicate(code, target, default, from, false, text),
                    None => Ok(Err(text!("coprocess: bad file descriptor"))),
                };
            }
            DuplicateInput | DuplicateOutput if word == "-" => return self.close(code, target, default),
            DuplicateInput | DuplicateOutput => {
                let (number, moves) = word.strip_suffix(b"-").map_or((&**word, false), |number| (number, true));
                return match (descriptor_number(number), operator, target) {
                    (Some(from), ..) => self.duplicate(code, target, default, from, moves, text),
                    (None, DuplicateOutput, RedirectTarget::Default | RedirectTarget::Number(STDOUT))
                        if !word.is_empty() =>
                    {
                        self.apply(code, RedirectTarget::Default, WriteBoth, word, text)
                    }
                    _ if word.is_empty() => Ok(Err(self.fault(text, Errno::EBADF))),
                    _ => Ok(Err(text!(word, ": ambiguous redirect"))),
                };
            }
        };
        if (word.starts_with(b"/dev/tcp/") || word.starts_with(b"/dev/udp/")) && !self.process.is_on_host() {
            let message = text!(word, ": sockets are not supported");
            self.process.notice(NoticeKind::Unsupported, &message);
            return Ok(Err(message));
        }
        let handle = match self.process.open_handle(word, flags, 0o666) {
            Ok(handle) => handle,
            Err(Errno::EEXIST) if !self.is_zsh() => return Ok(Err(text!(word, ": cannot overwrite existing file"))),
            Err(errno) => return Ok(Err(self.fault(word, errno))),
        };
        if matches!(operator, WriteBoth | AppendBoth | ClobberBoth | ClobberAppendBoth) {
            self.add_redirection(STDERR, STDOUT, handle.clone())?;
        }
        self.attach(code, target, default, handle)
    }

    fn duplicate(
        &mut self,
        code: &Code,
        target: RedirectTarget,
        default: Fd,
        from: Fd,
        moves: bool,
        text: &[u8],
    ) -> Attempt {
        if !self.is_zsh()
            && (target == RedirectTarget::Number(from) || (target == RedirectTarget::Default && from == default))
        {
            return Ok(Ok(()));
        }
        let Some(handle) = self.process.handle(from) else {
            return Ok(Err(self.fault(text.strip_suffix(b"-").unwrap_or(text), Errno::EBADF)));
        };
        let attached = self.attach(code, target, default, handle)?;
        if moves && attached.is_ok() {
            self.displace(from, None)?;
        }
        Ok(attached)
    }

    fn attach(&mut self, code: &Code, target: RedirectTarget, default: Fd, handle: Handle) -> Attempt {
        let name = match target {
            RedirectTarget::Default => return self.add_redirection(default, default, handle).map(Ok),
            RedirectTarget::Number(fd @ 0..DESCRIPTOR_LIMIT) => {
                return self.add_redirection(fd, default, handle).map(Ok);
            }
            RedirectTarget::Number(fd) => return Ok(Err(self.fault(Value::number(fd), Errno::EBADF))),
            RedirectTarget::Variable(name) => &code.constants[name as usize],
        };
        let fd = match self.process.install_from(handle, LOWEST_NAMED) {
            Ok(fd) => fd,
            Err(errno) => return Ok(Err(self.fault("redirection error: cannot duplicate fd", errno))),
        };
        if !self.assign_named(name, Value::number(fd))? {
            self.process.install(fd, None);
            return Ok(Err(text!(name, ": cannot assign fd to variable")));
        }
        if self.options.has(Flag::VarRedirClose) {
            self.stacks.displaced.push((fd, None))?;
        }
        Ok(Ok(()))
    }

    fn close(&mut self, code: &Code, target: RedirectTarget, default: Fd) -> Attempt {
        let fd = match target {
            RedirectTarget::Default => default,
            RedirectTarget::Number(fd) => fd,
            RedirectTarget::Variable(name) => {
                let name = &code.constants[name as usize];
                let operand = self.named(name)?.map(|target| self.target_operand(target)).transpose()?;
                let value = operand.map(|operand| self.operand_value(operand.data)).transpose()?.flatten();
                match value.and_then(|value| descriptor_number(&value)) {
                    Some(fd) => fd,
                    None => return Ok(Err(text!(name, ": ambiguous redirect"))),
                }
            }
        };
        self.stacks.redirections.retain(|earlier| earlier.0 != fd);
        if fd < DESCRIPTOR_LIMIT { self.displace(fd, None).map(Ok) } else { Ok(Ok(())) }
    }
}
