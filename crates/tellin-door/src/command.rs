//! A command that runs in another language, on another thread. A process in the sandbox does its I/O for it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use serde_json::{Map, Value, json};
use tellin::Context;
use tellin_kernel::memory::Charge;

use crate::door::{current, lock};
use crate::{Callbacks, Fault, json};

type Done = Box<dyn FnOnce(Result<Vec<u8>, Fault>) + Send>;

struct Request {
    action: String,
    subject: String,
    data: Vec<u8>,
    done: Done,
}

#[derive(Default)]
struct State {
    requests: VecDeque<Request>,
    waker: Option<Waker>,
    is_closed: bool,
}

/// The way from a command to its process.
#[derive(Default)]
pub struct Link(Mutex<State>);

fn ended() -> Fault {
    Fault::new("EPIPE", "the command has ended")
}

impl Link {
    /// Asks the process to `read` a block, `readLine`, `readAll`, write to `stdout` or `stderr`, `readFile` or
    /// `writeFile` at the path `subject`, or `exit` with that status. Requests are done in order.
    pub fn request(&self, action: String, subject: String, data: Vec<u8>, done: Done) {
        let mut state = lock(&self.0);
        if state.is_closed {
            drop(state);
            return done(Err(ended()));
        }
        state.requests.push_back(Request { action, subject, data, done });
        state.waker.take().into_iter().for_each(Waker::wake);
    }

    async fn next(&self) -> Request {
        poll_fn(|context| {
            let mut state = lock(&self.0);
            state.waker = Some(context.waker().clone());
            state.requests.pop_front().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

struct CloseAtEnd(Arc<Link>);

impl Drop for CloseAtEnd {
    fn drop(&mut self) {
        let left = std::mem::replace(&mut *lock(&self.0.0), State { is_closed: true, ..State::default() });
        left.requests.into_iter().for_each(|request| (request.done)(Err(ended())));
    }
}

pub(crate) fn adapt(name: String, callbacks: Arc<dyn Callbacks>) -> impl Fn(&Context<'_>) -> io::Result<u8> {
    move |context| {
        let arguments: Result<Vec<&str>, _> = context.args().iter().map(|word| str::from_utf8(word)).collect();
        let arguments = arguments.map_err(|_| io::Error::other("an argument is not UTF-8"))?;
        let variables = context.vars().into_iter().map(|(name, value)| (name, json::text(&value)));
        let variables = Value::from(Map::from_iter(variables));
        let details = json!({"name": name, "args": arguments, "env": variables, "cwd": json::text(&context.cwd()?)});
        let (link, mut input) = (CloseAtEnd(Arc::default()), context.stdin());
        callbacks.clone().start_command(tellin_kernel::on_calling_thread(current), details, link.0.clone());
        loop {
            let Request { action, subject, data, done } = context.block_on(link.0.next())?;
            let nothing = |()| Vec::new();
            let result = match &*action {
                "read" => gather(&mut input, |block| Some(block.len())),
                "readLine" => gather(&mut input, |block| memchr::memchr(b'\n', block).map(|end| end + 1)),
                "readAll" => gather(&mut input, |_| None),
                "stdout" => context.stdout().write_all(&data).map(nothing),
                "stderr" => context.stderr().write_all(&data).map(nothing),
                "readFile" => context.open(&subject).and_then(|mut file| gather(&mut file, |_| None)),
                "writeFile" => context.write_file(&subject, data).map(nothing),
                _ => {
                    done(Ok(Vec::new()));
                    return subject.parse().map_err(|_| io::Error::other("its status must be from 0 to 255"));
                }
            };
            done(result.map_err(Fault::from));
        }
    }
}

/// Reads until `end` finds a place in a block, within the `memory` limit: `yes | command` must not exhaust the host.
fn gather(input: &mut impl BufRead, end: impl Fn(&[u8]) -> Option<usize>) -> io::Result<Vec<u8>> {
    let (mut bytes, mut charge) = (Vec::new(), Charge::new(0)?);
    loop {
        let block = input.fill_buf()?;
        let (found, length) = (end(block), block.len());
        charge.grow(length)?;
        input.by_ref().take(found.unwrap_or(length) as u64).read_to_end(&mut bytes)?;
        if found.is_some() || length == 0 {
            return Ok(bytes);
        }
    }
}
