//! Branches on the real machine. Each is a real fork, whose changes are made at once and whose output is taken in order.

use std::sync::Arc;

use super::{Branches, Ending};
use crate::{Capture, Fd, OpenFlags, Pid, Result, STDERR, STDIN, STDOUT};

pub(super) struct Forked {
    item: Arc<[u8]>,
    pid: Pid,
    output: [(Fd, Capture); 2],
}

impl Branches<'_> {
    pub(super) fn fork(&mut self, item: &[u8]) -> Result<()> {
        let (process, child) = (self.process, self.process.fork()?);
        child.install(STDIN, Some(process.open_handle(b"/dev/null", OpenFlags::READ, 0)?));
        let output = [STDOUT, STDERR].map(|fd| {
            let (capture, writer) = process.capture();
            child.install(fd, Some(writer));
            (fd, capture)
        });
        let pid = child.spawn_real(false, |child| (self.body)(child, item))?;
        self.forked.push_back(Forked { item: item.into(), pid, output });
        Ok(())
    }

    pub(super) fn take_fork(&mut self, input: Option<Fd>) -> Result<Option<Ending>> {
        let Some(pid) = self.forked.front().map(|forked| forked.pid) else { return Ok(None) };
        let look = || self.process.try_wait(pid).transpose().map(Some).or(self.is_readable(input).then_some(None));
        let Some(status) = self.process.await_any(input.as_slice(), crate::Wait::FOREVER, look)?.transpose()? else {
            return Ok(None);
        };
        let Some(Forked { item, output, .. }) = self.forked.pop_front() else { return Ok(None) };
        for (fd, capture) in output {
            self.process.write(fd, &self.process.finish_capture(capture)?)?;
        }
        Ok(Some(Ending { item, status: status.code(), clash: None, wrote_through: true }))
    }
}
