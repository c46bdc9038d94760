//! A program's standard streams, and the loop that moves them.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{MemfdFlags, SealFlags};
use tellin_kernel::host_program::{LaunchInput, Reply};
use tellin_kernel::{Errno, PIECE, Remote, RemoteInput, Replies, Result};

use super::System;
use super::supervisor::Report;

/// What the sandbox tells the loop, one byte each. A lower byte closes the output with that index.
pub(super) const TAKE_INPUT: u8 = 2;
pub(super) const MAKE_ROOM: u8 = 3;
pub(super) const GIVE_UP: u8 = 4;
/// How many pieces of output may wait in the sandbox.
const OUTPUT_AHEAD: isize = 4;

/// The pipe has one slot at first, so that room in it means that the program has read all of the first piece.
struct Feed {
    writer: Option<PipeWriter>,
    piece: Vec<u8>,
    /// How much of `piece` has been written.
    position: usize,
    total: u64,
    is_first: bool,
}

pub(super) struct Streams {
    /// The program's own, kept to learn how much it has read.
    input: File,
    feed: Option<Feed>,
    outputs: [Option<PipeReader>; 2],
    /// The program's ends, until it has them.
    writers: Vec<OwnedFd>,
}

fn never_block<End: AsFd>(end: End) -> Result<End> {
    rustix::io::ioctl_fionbio(&end, true).system().map(|()| end)
}

impl Streams {
    pub(super) fn new(given: &LaunchInput, merges_output: bool) -> Result<Streams> {
        let mut feed = None;
        let input = match given {
            LaunchInput::Null => File::open("/dev/null")?,
            LaunchInput::File { bytes, offset } => {
                let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
                let mut file = File::from(rustix::fs::memfd_create(c"stdin", flags).system()?);
                file.write_all(bytes).and_then(|()| file.seek(SeekFrom::Start(*offset)))?;
                rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK).system()?;
                file
            }
            LaunchInput::Pipe => {
                let (reader, writer) = io::pipe()?;
                rustix::pipe::fcntl_setpipe_size(&writer, 1).system()?;
                let writer = Some(never_block(writer)?);
                feed = Some(Feed { writer, piece: Vec::new(), position: 0, total: 0, is_first: true });
                OwnedFd::from(reader).into()
            }
        };
        let (mut outputs, mut writers) = ([None, None], Vec::new());
        for output in &mut outputs[..if merges_output { 1 } else { 2 }] {
            let (reader, writer) = io::pipe()?;
            *output = Some(never_block(reader)?);
            writers.push(writer.into());
        }
        Ok(Streams { input, feed, outputs, writers })
    }

    pub(super) fn program_ends(&self) -> [BorrowedFd<'_>; 3] {
        [self.input.as_fd(), self.writers[0].as_fd(), self.writers[self.writers.len() - 1].as_fd()]
    }

    /// Moves the streams until the supervisor has something to report. `EPIPE` means that the sandbox has gone.
    pub(super) fn relay(
        &mut self,
        remote: &mut Remote<Reply>,
        mut nudges: &PipeReader,
        report: &PipeReader,
    ) -> Result<()> {
        self.writers.clear();
        let (mut block, mut room) = (vec![0; PIECE], OUTPUT_AHEAD);
        loop {
            let busy = self.feed.as_ref().filter(|feed| !feed.piece.is_empty()).and_then(|feed| feed.writer.as_ref());
            let [output, error] =
                self.outputs.each_ref().map(|output| output.as_ref().filter(|_| room > 0).map(PipeReader::as_fd));
            let watched = [output, error, Some(nudges.as_fd()), Some(report.as_fd()), busy.map(PipeWriter::as_fd)];
            let [has_output, has_error, is_nudged, has_report, has_room] = poll(watched)?;
            for index in
                [(0, has_output), (1, has_error)].into_iter().filter_map(|(index, ready)| ready.then_some(index))
            {
                room -= isize::from(self.pass_on(index, &mut block, &remote.replies)? > 0);
            }
            if has_report {
                return Ok(());
            }
            if let Some(feed) = self.feed.as_mut().filter(|_| has_room) {
                feed.advance(&remote.replies)?;
            }
            let mut nudge = [GIVE_UP];
            match is_nudged.then(|| nudges.read_exact(&mut nudge).map(|()| nudge[0])).transpose()? {
                Some(GIVE_UP) => return Err(Errno::EPIPE),
                Some(TAKE_INPUT) => self.feed.iter_mut().for_each(|feed| feed.take(&mut remote.input)),
                Some(MAKE_ROOM) => room += 1,
                Some(index) => self.outputs[usize::from(index)] = None,
                None => {}
            }
        }
    }

    /// Sends on what one output has, and tells how much that was.
    fn pass_on(&mut self, index: usize, block: &mut [u8], replies: &Replies<Reply>) -> Result<usize> {
        match self.outputs[index].as_mut().map(|output| output.read(block)) {
            Some(Ok(count @ 1..)) => {
                return replies.send([Reply::Output, Reply::Error][index](block[..count].to_vec())).map(|()| count);
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.outputs[index] = None,
        }
        Ok(0)
    }

    /// Sends the rest of the output and the program's end, once the supervisor has gone.
    pub(super) fn finish(mut self, (report, number): (Report, u8), replies: &Replies<Reply>) -> Result<()> {
        let mut block = vec![0; PIECE];
        for index in 0..2 {
            while self.pass_on(index, &mut block, replies)? > 0 {}
        }
        let taken = match &self.feed {
            Some(feed) => feed.total.saturating_sub(rustix::io::ioctl_fionread(&self.input).system()?),
            None => self.input.stream_position()?,
        };
        replies.send(Reply::InputTaken(taken))?;
        replies.send(if report == Report::Exited { Reply::Exited(number) } else { Reply::Killed(number) })
    }
}

/// Waits until one of these is ready: the last for writing, the others for reading.
fn poll(watched: [Option<BorrowedFd<'_>>; 5]) -> Result<[bool; 5]> {
    let events = |index| if index + 1 == watched.len() { PollFlags::OUT } else { PollFlags::IN };
    let entry = |(index, fd): (usize, &Option<_>)| fd.map(|fd| PollFd::from_borrowed_fd(fd, events(index)));
    let mut entries: Vec<PollFd<'_>> = watched.iter().enumerate().filter_map(entry).collect();
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut entries, None)).system()?;
    let mut results = entries.iter().map(|entry| !entry.revents().is_empty());
    Ok(watched.map(|fd| fd.is_some() && results.next() == Some(true)))
}

impl Feed {
    fn take(&mut self, input: &mut RemoteInput) {
        match input.next() {
            Some(piece) => (self.piece, self.position) = (piece, 0),
            None => self.writer = None,
        }
    }

    /// The pipe has room.
    fn advance(&mut self, replies: &Replies<Reply>) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        if self.position == self.piece.len() {
            self.is_first = false;
            // A user who has too many pipes is refused a larger one, which is only slower.
            let _ = rustix::pipe::fcntl_setpipe_size(&*writer, PIECE);
        } else {
            let count = match writer.write(&self.piece[self.position..]) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
                written => written?,
            };
            self.position += count;
            self.total += count as u64;
        }
        if self.is_first || self.position < self.piece.len() {
            return Ok(());
        }
        self.piece.clear();
        replies.send(Reply::WantsInput)
    }
}
