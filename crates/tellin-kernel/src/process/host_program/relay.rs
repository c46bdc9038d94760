//! Passing streams and signals between the sandbox and a host program, until it ends.
//!
//! One task does it all, and never blocks on one thing alone: a full pipe must not hold back a signal.

use std::collections::VecDeque;
use std::io::SeekFrom;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Ending, Failure, Reply, Run};
use crate::description::Object;
use crate::memory::{Buffer, Charge};
use crate::task::Waiters;
use crate::{Errno, Fd, NoticeKind, PIECE, Process, Result, STDERR, STDIN, STDOUT, Signal, Stream, Wait};

const AT_ONCE: Wait = Wait { deadline: Some(Duration::ZERO), interruptible: false };
/// The most input that a program is shown before it has read any.
const FIRST_PIECE: usize = 4096;
/// The most input that can have been sent and not read: what the host's pipe holds, and a piece that waits for it.
const UNREAD_INPUT: usize = 2 * PIECE;
/// What the replies and the input that are on their way may hold.
const IN_FLIGHT: usize = 20 * PIECE;
const STREAMS: [(Stream, Fd); 2] = [(Stream::Output, STDOUT), (Stream::Error, STDERR)];

/// Piped input. The first piece is only shown, so a program that reads none takes none, even from those who read
/// beside it. Later pieces are taken, and what the program leaves of them is put back.
#[derive(Default)]
struct Feed {
    is_wanted: bool,
    sent: u64,
    taken: u64,
    /// The end of what has been sent.
    recent: VecDeque<u8>,
    block: Buffer,
}

impl Feed {
    fn send_next(&mut self, run: &Run<'_>) -> Result<()> {
        let is_first = self.sent == 0;
        self.block.resize(if is_first { FIRST_PIECE } else { PIECE }, 0)?;
        match run.process.read_with(STDIN, &mut self.block, AT_ONCE) {
            Err(Errno::ETIMEDOUT | Errno::EAGAIN) => return Ok(()),
            Err(Errno::Stopped) => return Err(Errno::Stopped),
            Ok(count @ 1..) => {
                let piece = &self.block[..count];
                if is_first {
                    run.process.unread(piece)?;
                } else {
                    self.taken += count as u64;
                }
                self.sent += count as u64;
                self.recent.drain(..(self.recent.len() + count).saturating_sub(UNREAD_INPUT));
                self.recent.extend(piece);
                // The host may have finished already, and says so in its replies.
                if run.exchange.send(run.process, piece, Wait::FOREVER) == Err(Errno::Stopped) {
                    return Err(Errno::Stopped);
                }
            }
            ended => {
                ended.err().inspect(|errno| run.warn(&format!("read error: {errno}")));
                run.exchange.end_input();
            }
        }
        self.is_wanted = false;
        run.tell(|running| running.take_input());
        Ok(())
    }

    /// Leaves standard input as if exactly `total` bytes had been taken from it.
    fn settle(&mut self, process: &Process, total: u64) -> Result<()> {
        if total < self.taken {
            let recent = self.recent.make_contiguous();
            process.unread(&recent[recent.len().saturating_sub((self.taken - total) as usize)..])?;
        }
        let mut shown = total.saturating_sub(self.taken).min(self.block.len() as u64) as usize;
        while let Ok(count @ 1..) = process.read_with(STDIN, &mut self.block[..shown], AT_ONCE) {
            shown -= count;
        }
        self.taken = total;
        Ok(())
    }
}

struct Relay<'a> {
    run: &'a Run<'a>,
    feed: Feed,
    /// Where standard input stood, if the program got it as a file.
    file_offset: Option<u64>,
    /// Output that has not been written, each piece with its index in `STREAMS`.
    backlog: VecDeque<(usize, Vec<u8>)>,
    is_closed: [bool; 2],
    has_lost_output: bool,
    ending: Option<Ending>,
}

/// Gives how the program ended, and whether its output was written without error.
pub(super) fn relay(run: &Run<'_>, is_piped: bool, file_offset: Option<u64>) -> Result<(Ending, bool), Failure> {
    let (process, _in_flight) = (run.process, Charge::new(IN_FLIGHT)?);
    let (feed, backlog) = (Feed { is_wanted: is_piped, ..Feed::default() }, VecDeque::new());
    let mut relay =
        Relay { run, feed, file_offset, backlog, is_closed: [false; 2], has_lost_output: false, ending: None };
    let mut was_signalled = false;
    loop {
        while let Some(signal) = process.take_pending_signal() {
            was_signalled = true;
            match &mut relay.ending {
                // With no buffers between, the program would still be waiting to write.
                Some(ending) if !relay.backlog.is_empty() => *ending = Ending::Killed(signal),
                _ => run.tell(|running| running.signal(signal)),
            }
        }
        (0..2).filter(|index| process.has_lost_reader(STREAMS[*index].1)).for_each(|index| relay.close(index));
        if relay.feed.is_wanted {
            relay.feed.send_next(run)?;
        }
        relay.write_backlog()?;
        match relay.ending {
            Some(ending @ Ending::Killed(_)) if was_signalled => return Ok((ending, true)),
            Some(ending) if relay.backlog.is_empty() => return Ok((ending, !relay.has_lost_output)),
            Some(_) => relay.sleep()?,
            None => match run.exchange.receive(process, AT_ONCE) {
                Err(Errno::ETIMEDOUT) => relay.sleep()?,
                reply => relay.take(reply?)?,
            },
        }
    }
}

impl Relay<'_> {
    fn take(&mut self, reply: Option<Reply>) -> Result<(), Failure> {
        let (run, process) = (self.run, self.run.process);
        match reply {
            Some(Reply::Output(bytes)) => self.backlog.push_back((0, bytes)),
            Some(Reply::Error(bytes)) => self.backlog.push_back((1, bytes)),
            Some(Reply::WantsInput) => {
                self.feed.settle(process, self.feed.sent)?;
                self.feed.is_wanted = true;
            }
            Some(Reply::InputTaken(position)) => {
                self.feed.is_wanted = false;
                match self.file_offset {
                    Some(offset) if offset == position => {}
                    Some(_) => drop(process.seek(STDIN, SeekFrom::Start(position))?),
                    None => self.feed.settle(process, position)?,
                }
            }
            Some(Reply::Withheld(variable)) => {
                let message = format!("{variable} is not passed on, because it could make the program run other code");
                process.notice(NoticeKind::Denied, format!("{}: {message}", run.name));
                run.warn(&message);
            }
            Some(Reply::Unconfined) => {
                let reason = "this kernel has no Landlock; --require-confinement refuses such runs";
                process.notice(NoticeKind::Unconfined, format!("{}: not confined, as {reason}", run.name));
            }
            Some(Reply::Exited(status)) => self.ending = Some(Ending::Exited(status)),
            Some(Reply::Killed(number)) => {
                self.ending = Some(Ending::Killed(Signal::from_number(number.into()).unwrap_or(Signal::KILL)));
            }
            other => return Err(Failure::of(other)),
        }
        Ok(())
    }

    fn close(&mut self, index: usize) {
        if !std::mem::replace(&mut self.is_closed[index], true) {
            self.run.tell(|running| running.close(STREAMS[index].0));
        }
    }

    /// Writes what can be written without waiting.
    fn write_backlog(&mut self) -> Result<()> {
        while let Some((index, mut bytes)) = self.backlog.pop_front() {
            bytes.drain(..self.write(index, &bytes)?);
            if !bytes.is_empty() {
                self.backlog.push_front((index, bytes));
                break;
            }
            self.run.tell(|running| running.make_room());
        }
        Ok(())
    }

    /// Gives how many of the bytes are done with.
    fn write(&mut self, index: usize, bytes: &[u8]) -> Result<usize> {
        let (process, fd) = (self.run.process, STREAMS[index].1);
        if self.is_closed[index] {
            return Ok(bytes.len());
        }
        let handle = process.handle(fd).filter(|handle| handle.is_writable() && !process.has_lost_reader(fd));
        if let Some(Object::Pipe(pipe, _)) = handle.as_ref().map(|handle| &handle.0.object) {
            return pipe.offer(bytes);
        }
        match process.write(fd, bytes) {
            Ok(()) => return Ok(bytes.len()),
            Err(Errno::Stopped) => return Err(Errno::Stopped),
            Err(Errno::EPIPE) => {}
            Err(errno) => {
                self.has_lost_output = true;
                self.run.warn(&format!("write error: {errno}"));
            }
        }
        self.close(index);
        Ok(bytes.len())
    }

    /// Sleeps until there may be something to do. No other task has run since the exchange was tried.
    fn sleep(&self) -> Result<()> {
        let process = self.run.process;
        let scheduler = &process.0.call.scheduler;
        let handles = [STDIN, STDOUT, STDERR].map(|fd| process.handle(fd));
        let [input, outputs @ ..] = handles.each_ref().map(|handle| handle.as_ref().map(|handle| &handle.0.object));
        let mut lists = SmallVec::<[&Waiters; 4]>::new();
        match input.filter(|_| self.feed.is_wanted) {
            Some(Object::Pipe(pipe, _)) if !pipe.is_readable() => lists.push(&pipe.readers.waiters),
            Some(Object::Input(input)) if input.unread() == 0 => lists.push(&scheduler.input_waiters),
            Some(_) => return process.enter(),
            None => {}
        }
        for (index, output) in outputs.into_iter().enumerate().filter(|(index, _)| !self.is_closed[*index]) {
            let next = self.backlog.front().filter(|(stream, _)| *stream == index);
            match output {
                Some(Object::Pipe(pipe, _))
                    if pipe.readers.open.get() == 0 || next.is_some_and(|(_, bytes)| pipe.has_room_for(bytes)) =>
                {
                    return process.enter();
                }
                Some(Object::Pipe(pipe, _)) => lists.push(&pipe.writers.waiters),
                _ => {}
            }
        }
        let task = process.current_task()?;
        lists.iter().for_each(|waiters| waiters.add(&task));
        let woken = match self.ending {
            Some(_) => process.block(None, Wait::INTERRUPTIBLE),
            None => process.await_outside(Wait::INTERRUPTIBLE),
        };
        lists.iter().for_each(|waiters| waiters.remove(&task));
        if woken == Err(Errno::EINTR) { Ok(()) } else { woken }
    }
}

impl Process {
    /// Puts back the last bytes that were read from standard input, for whoever reads it next.
    fn unread(&self, bytes: &[u8]) -> Result<()> {
        let handle = self.handle(STDIN).ok_or(Errno::EBADF)?;
        match &handle.0.object {
            Object::Pipe(pipe, _) => pipe.put_back(bytes)?,
            Object::Input(input) => {
                let mut ahead = Buffer::from_slice(bytes)?;
                ahead.extend(&input.ahead.borrow()[input.start.take()..])?;
                input.ahead.replace(ahead);
                self.0.call.scheduler.input_waiters.wake_all();
            }
            _ => handle.0.offset.update(|offset| offset.saturating_sub(bytes.len() as u64)),
        }
        Ok(())
    }
}
