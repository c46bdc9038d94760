//! Where a call's standard input comes from.

use std::io::{Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use tellin_kernel::{Errno, Result};

use crate::Cancellation;

const CHUNK: usize = 32 << 10;

pub enum Input {
    Bytes(Vec<u8>),
    /// A reader that may block. It is read on a thread of its own, from when the script first wants input.
    Reader(Box<dyn Read + Send>),
    /// The process's own descriptor 0.
    Inherit,
}

impl Default for Input {
    fn default() -> Self {
        Input::Bytes(Vec::new())
    }
}

/// Input that arrives in chunks.
#[derive(Default)]
pub(crate) struct Feed {
    chunk: Cursor<Vec<u8>>,
    error: Option<Errno>,
    unstarted: Option<Box<dyn Read + Send>>,
    chunks: Option<Receiver<Result<Vec<u8>>>>,
}

impl Feed {
    /// `None` for the process's own input.
    pub(crate) fn new(input: Input) -> Option<Feed> {
        match input {
            Input::Bytes(bytes) => Some(Feed { chunk: Cursor::new(bytes), ..Feed::default() }),
            Input::Reader(reader) => Some(Feed { unstarted: Some(reader), ..Feed::default() }),
            Input::Inherit => None,
        }
    }

    pub(crate) fn is_ready(&mut self, bell: &Arc<Cancellation>) -> bool {
        if let Some(reader) = self.unstarted.take() {
            match start_reading(reader, bell.clone()) {
                Ok(chunks) => self.chunks = Some(chunks),
                Err(error) => self.error = Some(error.into()),
            }
        }
        let is_spent = self.chunk.position() == self.chunk.get_ref().len() as u64 && self.error.is_none();
        match self.chunks.as_ref().filter(|_| is_spent).map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => return false,
            Some(Err(TryRecvError::Disconnected)) => self.chunks = None,
            Some(Ok(Ok(chunk))) => self.chunk = Cursor::new(chunk),
            Some(Ok(Err(errno))) => self.error = Some(errno),
            None => {}
        }
        true
    }

    pub(crate) fn read(&mut self, buffer: &mut [u8], bell: &Arc<Cancellation>) -> Result<usize> {
        if !self.is_ready(bell) {
            return Err(Errno::EAGAIN);
        }
        self.error.map_or_else(|| Ok(self.chunk.read(buffer)?), Err)
    }
}

/// The thread ends at the end of the input, or at the first chunk that it reads after the call has ended.
fn start_reading(
    mut reader: Box<dyn Read + Send>,
    bell: Arc<Cancellation>,
) -> std::io::Result<Receiver<Result<Vec<u8>>>> {
    /// Rings last of all, when the channel has closed, even if the reader panics.
    struct RingAtEnd(Arc<Cancellation>);
    impl Drop for RingAtEnd {
        fn drop(&mut self) {
            self.0.ring();
        }
    }
    let (sender, receiver) = sync_channel(1);
    std::thread::Builder::new().name("tellin-input".to_owned()).spawn(move || {
        let bell = RingAtEnd(bell);
        let sender = sender;
        let mut buffer = vec![0; CHUNK];
        loop {
            let chunk = match reader.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Errno::EIO),
                result => result.map(|count| buffer[..count].to_vec()).map_err(Errno::from),
            };
            let has_failed = chunk.is_err();
            if sender.send(chunk).is_err() || has_failed {
                return;
            }
            bell.0.ring();
        }
    })?;
    Ok(receiver)
}
