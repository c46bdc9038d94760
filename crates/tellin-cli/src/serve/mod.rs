//! `tellin serve`: JSON-RPC 2.0 on the standard streams, one object a line. This file reads and routes the requests.

mod slot;
mod wire;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tellin::Policy;
use tellin_door::{Door, Fault, Params, Setup};

use self::slot::Slot;
use self::wire::{Batch, Reply};
use crate::{Refusal, server};

const LONGEST_LINE: u64 = 128 << 20;
/// How long `kill` and `sandbox.destroy` let earlier requests go on before they cancel them.
const GRACE: Duration = Duration::from_secs(1);
/// The methods that go to a sandbox's queue.
const QUEUED: &str = "run check cwd files.write files.read files.list files.stat files.mkdir files.rm files.chmod \
    files.edit env.set env.get env.unset snapshot.create snapshot.restore snapshot.delete sandbox.fork \
    persistence.export persistence.import shell.history.list shell.history.clear changes.diff changes.apply \
    changes.discard plugins.list plugins.call tool.describe";

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Server {
    shared: Setup,
    first: Setup,
    ceilings: Policy,
    /// The sandbox of a request that names none.
    default: Arc<Slot>,
    others: Mutex<BTreeMap<u64, Arc<Slot>>>,
    /// Destroyed ones that may still be at work.
    leaving: Mutex<Vec<std::thread::JoinHandle<()>>>,
}

pub(crate) fn run() -> Result<u8, Refusal> {
    let about = "Serve sandboxes by JSON-RPC on the standard streams. See `tellin docs json-rpc`.";
    let server::Settings { shared, first, ceilings, .. } = server::settings("serve", about, Vec::new())?;
    let default = Slot::new(Door::open(first.clone())?, None);
    let server =
        Arc::new(Server { shared, first, ceilings, default, others: Mutex::default(), leaving: Mutex::default() });
    let mut input = io::stdin().lock();
    let kill = loop {
        let mut line = Vec::new();
        let unread = |error| Refusal(1, format!("read error: {}", crate::reason(&error)));
        let length = input.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut line).map_err(unread)?;
        if length == 0 {
            break None;
        } else if length as u64 > LONGEST_LINE && !line.ends_with(b"\n") {
            wire::refuse(wire::INVALID_REQUEST, "the line is longer than 128 MiB", None);
            input.skip_until(b'\n').map_err(unread)?;
        } else if let Some(kill) = server.read(&line) {
            break Some(kill);
        }
    };
    let closed = server.close_all(kill.is_some());
    kill.into_iter().for_each(|reply| _ = reply.send(closed.clone().map(|()| json!({"ok": true}))));
    closed.map(|()| 0).map_err(|fault| Refusal(1, fault.message))
}

impl Server {
    /// Gives the reply to `kill`, if that is what the line asks.
    fn read(self: &Arc<Server>, line: &[u8]) -> Option<Reply> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice(line) {
            _ if line.is_empty() => None,
            Err(error) => wire::refuse(wire::PARSE_ERROR, &format!("not valid JSON: {error}"), None),
            Ok(Value::Array(requests)) if !requests.is_empty() => {
                let batch = Arc::new(Batch::default());
                requests
                    .into_iter()
                    .filter_map(|request| self.accept(request, Some(batch.clone())))
                    .reduce(|_, later| later)
            }
            Ok(request) => self.accept(request, None),
        }
    }

    fn accept(self: &Arc<Server>, request: Value, batch: Option<Arc<Batch>>) -> Option<Reply> {
        let (method, params, reply) = wire::read_request(request, batch)?;
        let routed = Params::new(params, "params").and_then(|mut params| {
            let named = params.text("sandboxId")?.map(|id| self.find(&id)).transpose()?;
            Ok((named, params))
        });
        let (named, mut params) = match routed {
            Ok(routed) => routed,
            Err(fault) => return reply.send(Err(fault)),
        };
        let slot = named.clone().unwrap_or_else(|| self.default.clone());
        match (&*method, named) {
            ("kill", None) => match params.finish() {
                Ok(()) => Some(reply),
                Err(fault) => reply.send(Err(fault)),
            },
            ("kill" | "sandbox.destroy", Some(slot)) => match params.finish() {
                Ok(()) => self.destroy(slot, reply),
                Err(fault) => reply.send(Err(fault)),
            },
            ("sandbox.destroy", None) => reply.send(Err(Fault::invalid("sandboxId is required"))),
            ("cancel", _) => {
                let request = params.take("id");
                reply.send(params.finish().map(|()| json!({"ok": true, "cancelled": slot.cancel(request.as_ref())})))
            }
            ("create", named) => {
                let base = if named.is_some() { &self.shared } else { &self.first };
                match base.narrowed(params, &self.ceilings) {
                    Ok(setup) => slot.replace(setup, reply),
                    Err(fault) => reply.send(Err(fault)),
                }
            }
            ("sandbox.create", _) => reply.send(
                params
                    .text("label")
                    .and_then(|label| Ok(self.add(Door::open(self.shared.narrowed(params, &self.ceilings)?)?, label))),
            ),
            ("sandbox.list", _) => {
                let entry = |(id, slot): (&u64, &Arc<Slot>)| json!({"sandboxId": id.to_string(), "label": slot.label});
                reply.send(
                    params
                        .finish()
                        .map(|()| json!({"sandboxes": Value::from_iter(lock(&self.others).iter().map(entry))})),
                )
            }
            _ if QUEUED.split(' ').any(|known| known == method) => slot.ask(self.clone(), method, params, reply),
            _ => reply.send(Err(Fault::new(Fault::NO_METHOD, format!("there is no method {method:?}")))),
        }
    }

    fn find(&self, id: &str) -> Result<Arc<Slot>, Fault> {
        let slot = id.parse().ok().and_then(|id| lock(&self.others).get(&id).cloned());
        slot.ok_or_else(|| Fault::new("ENOENT", format!("there is no sandbox {id:?}")))
    }

    fn add(&self, door: Arc<Door>, label: Option<String>) -> Value {
        let id = door.id;
        lock(&self.others).insert(id, Slot::new(door, label));
        json!({"sandboxId": id.to_string()})
    }

    fn destroy(&self, slot: Arc<Slot>, reply: Reply) -> Option<Reply> {
        lock(&self.others).remove(&slot.id);
        let mut leaving = lock(&self.leaving);
        leaving.retain(|thread| !thread.is_finished());
        let close = move || _ = reply.send(slot.close(Some(GRACE)).map(|()| json!({"ok": true})));
        // A reply that is dropped tells of the failure.
        leaving.extend(std::thread::Builder::new().spawn(close));
        None
    }

    /// Requests that are under way are answered first.
    fn close_all(&self, is_killed: bool) -> Result<(), Fault> {
        let started = std::time::Instant::now();
        let grace = || is_killed.then(|| GRACE.saturating_sub(started.elapsed()));
        let mut result = self.default.close(grace());
        lock(&self.leaving).drain(..).for_each(|thread| _ = thread.join());
        // A fork that is still queued adds to these.
        let next = || lock(&self.others).pop_first();
        while let Some((_, slot)) = next() {
            result = result.and(slot.close(grace()));
        }
        result
    }
}
