//! One sandbox of the server, with its queue. It has a thread only while there is work.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use data_encoding::BASE64;
use serde_json::{Value, json};
use tellin::{CancelToken, Stream};
use tellin_door::{Answer, Door, Fault, Hooks, Object, Params, Setup, json};

use super::wire::{self, Reply};
use super::{Server, lock};

type Job = Box<dyn FnOnce(&mut Occupant) + Send>;

struct Occupant {
    door: Arc<Door>,
    snapshots: HashMap<String, Object>,
    last_snapshot: u64,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    is_working: bool,
    /// The runs that are queued or under way, oldest first, with their requests' ids.
    runs: VecDeque<(Option<Value>, CancelToken)>,
}

pub(super) struct Slot {
    pub(super) id: u64,
    pub(super) label: Option<String>,
    occupant: Mutex<Occupant>,
    queue: Mutex<Queue>,
    fell_idle: Condvar,
}

impl Slot {
    pub(super) fn new(door: Arc<Door>, label: Option<String>) -> Arc<Slot> {
        let (id, occupant) = (door.id, Mutex::new(Occupant { door, snapshots: HashMap::new(), last_snapshot: 0 }));
        Arc::new(Slot { id, label, occupant, queue: Mutex::default(), fell_idle: Condvar::new() })
    }

    fn push(self: Arc<Slot>, job: Job) -> Option<Reply> {
        let mut queue = lock(&self.queue);
        queue.jobs.push_back(job);
        let slot = self.clone();
        if !queue.is_working && std::thread::Builder::new().spawn(move || slot.work()).is_err() {
            *queue = Queue::default();
        } else {
            queue.is_working = true;
        }
        None
    }

    fn work(&self) {
        let next = || {
            let mut queue = lock(&self.queue);
            queue.is_working = !queue.jobs.is_empty();
            queue.jobs.pop_front()
        };
        while let Some(job) = next() {
            job(&mut lock(&self.occupant));
        }
        self.fell_idle.notify_all();
    }

    /// Cancels the run of one request, or else all. Gives their number.
    pub(super) fn cancel(&self, request: Option<&Value>) -> usize {
        let queue = lock(&self.queue);
        let chosen = queue.runs.iter().filter(|(id, _)| request.is_none() || id.as_ref() == request);
        chosen.inspect(|(_, token)| token.cancel()).count()
    }

    /// Waits for the queue, whose runs are cancelled after `grace`, and then destroys the sandbox.
    pub(super) fn close(&self, grace: Option<Duration>) -> Result<(), Fault> {
        if let Some(grace) = grace {
            drop(self.fell_idle.wait_timeout_while(lock(&self.queue), grace, |queue| queue.is_working));
            self.cancel(None);
        }
        drop(
            self.fell_idle
                .wait_while(lock(&self.queue), |queue| queue.is_working)
                .unwrap_or_else(PoisonError::into_inner),
        );
        lock(&self.occupant).destroy()
    }

    pub(super) fn replace(self: Arc<Slot>, setup: Setup, reply: Reply) -> Option<Reply> {
        self.push(Box::new(move |occupant| {
            // A set-up that fails must lose nothing. But a state file or a journal can have only one holder.
            let trial = Door::open(setup.without_files());
            let opened = trial.and_then(|_| occupant.destroy()).and_then(|()| Door::open(setup));
            reply.send(opened.map(|door| occupant.door = door).map(|()| json!({"ok": true})));
        }))
    }

    pub(super) fn ask(
        self: Arc<Slot>,
        server: Arc<Server>,
        method: String,
        params: Params,
        reply: Reply,
    ) -> Option<Reply> {
        let is_run = matches!(&*method, "run" | "plugins.call");
        let token = is_run.then(CancelToken::new);
        lock(&self.queue).runs.extend(token.clone().map(|token| (reply.id.clone(), token)));
        let slot = self.clone();
        self.push(Box::new(move |occupant| {
            let result = match token {
                Some(token) => occupant.run(&server, &method, params, token, &reply),
                None => occupant.answer(&server, &method, params),
            };
            if is_run {
                lock(&slot.queue).runs.pop_front();
            }
            reply.send(result);
        }))
    }
}

fn decode(params: &mut Params, name: &str) -> Result<Option<Vec<u8>>, Fault> {
    let decode =
        |text: String| BASE64.decode(text.as_bytes()).map_err(|_| Fault::invalid(format!("{name} must be base64")));
    params.text(name)?.map(decode).transpose()
}

/// Puts `bytes` under `name` as text, and also exactly if they are not UTF-8.
fn put_stream(object: &mut Value, name: &str, bytes: &[u8]) {
    object[name] = json::text(bytes);
    if str::from_utf8(bytes).is_err() {
        object[format!("{name}Base64")] = BASE64.encode(bytes).into();
    }
}

impl Occupant {
    fn destroy(&mut self) -> Result<(), Fault> {
        self.snapshots.clear();
        self.door.call("destroy", Params::default(), Hooks::default()).map(drop)
    }

    fn run(
        &self,
        server: &Server,
        method: &str,
        mut params: Params,
        token: CancelToken,
        reply: &Reply,
    ) -> Result<Value, Fault> {
        let data = match (params.text("stdin")?, decode(&mut params, "stdinBase64")?) {
            (Some(_), Some(_)) => return Err(Fault::invalid("give stdin or stdinBase64, and not both")),
            (text, bytes) => bytes.or(text.map(String::into_bytes)),
        };
        let asked = params.clone().milliseconds("timeoutMs")?;
        if let Some((_, most)) = asked.zip(server.ceilings.timeout_limit()).filter(|(asked, most)| asked > most) {
            let message =
                format!("timeoutMs is at most {}: a request cannot widen the server's grants", most.as_millis());
            return Err(Fault::new("EACCES", message));
        }
        let mut hooks = Hooks { data, object: Some(Object::Token(token)), ..Hooks::default() };
        if params.switch("stream")? {
            let id = reply.id.clone();
            hooks.on_output = Some(Box::new(move |stream, bytes| {
                let name = if stream == Stream::Stdout { "stdout" } else { "stderr" };
                let params = json!({"id": id, "stream": name, "data": BASE64.encode(bytes)});
                wire::write(&json!({"jsonrpc": "2.0", "method": "output", "params": params}));
            }));
        }
        let Answer { mut value, blocks, .. } = self.door.call(method, params, hooks)?;
        ["stdout", "stderr"].into_iter().zip(&blocks).for_each(|(name, bytes)| put_stream(&mut value, name, bytes));
        Ok(value)
    }

    fn answer(&mut self, server: &Server, method: &str, mut params: Params) -> Result<Value, Fault> {
        let mut hooks = Hooks::default();
        if params.take_raw("hostPath").is_some() {
            return Err(Fault::invalid("unknown key \"hostPath\""));
        } else if matches!(method, "files.write" | "persistence.import") {
            hooks.data = decode(&mut params, "data")?;
        }
        if method.starts_with("files.") {
            let is_bound = params.switch("asScript")? || server.shared.has_path_rules();
            params.insert("asScript", is_bound);
        }
        let missing = |id: &str| Fault::new("ENOENT", format!("there is no snapshot {id:?}"));
        match method {
            "sandbox.fork" => {
                let label = params.text("label")?;
                let Some(Object::Door(fork)) = self.door.call("fork", params, hooks)?.object else {
                    return Ok(Value::Null);
                };
                return Ok(server.add(fork, label));
            }
            "snapshot.create" => {
                let id = params.text("id")?.unwrap_or_else(|| self.unused_id());
                self.snapshots
                    .extend(self.door.call(method, params, hooks)?.object.map(|snapshot| (id.clone(), snapshot)));
                return Ok(json!({"id": id}));
            }
            "snapshot.delete" => {
                let id = params.required("id")?;
                params.finish()?;
                return self.snapshots.remove(&id).map(|_| json!({"ok": true})).ok_or_else(|| missing(&id));
            }
            "snapshot.restore" => {
                let id = params.required("id")?;
                hooks.object = Some(self.snapshots.get(&id).cloned().ok_or_else(|| missing(&id))?);
            }
            _ => {}
        }
        let Answer { mut value, blocks, .. } = self.door.call(method, params, hooks)?;
        match blocks.first() {
            Some(patch) if method == "changes.diff" => put_stream(&mut value, "patch", patch),
            Some(data) => value = json!({"data": BASE64.encode(data)}),
            None => {}
        }
        Ok(value)
    }

    fn unused_id(&mut self) -> String {
        loop {
            self.last_snapshot += 1;
            if !self.snapshots.contains_key(&self.last_snapshot.to_string()) {
                return self.last_snapshot.to_string();
            }
        }
    }
}
