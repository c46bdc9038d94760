//! The door's methods for Node. Each call has a thread of its own, so the event loop and its pool never wait.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, unsafe_code)]

use std::sync::{Arc, Mutex, mpsc};

use napi::bindgen_prelude::{Buffer, FnArgs, Function, Object as JsObject, Uint8Array};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Status};
use napi_derive::napi;
use serde_json::{Value, json};
use tellin::{CancelToken, Stream};
use tellin_door::{Answer, Callbacks, Door, Fault, Hooks, Object, Params, Setup};

/// Enough to parse a template that nests as deeply as any script may.
const STACK_SIZE: usize = 8 << 20;

/// How a call ended: with `code` and a message in `text`, or else with JSON there.
#[napi(object, object_from_js = false)]
pub struct Returned {
    pub code: Option<String>,
    pub text: String,
    pub blocks: Vec<Buffer>,
    pub object: Option<Handle>,
}

type Settlement = Result<Answer, Fault>;

/// A promise, and what fulfils it from any thread.
fn promise(env: &Env) -> napi::Result<(JsObject<'_>, impl FnOnce(Settlement) + Send + 'static)> {
    let (deferred, promise) = env.create_deferred()?;
    let fulfil = move |result: Result<Answer, Fault>| {
        let result = result.map(|Answer { value, blocks, object }| (value.to_string(), blocks, object));
        deferred.resolve(Box::new(move |_| {
            Ok(match result {
                Ok((text, blocks, object)) => {
                    let blocks = blocks.into_iter().map(Buffer::from).collect();
                    Returned { code: None, text, blocks, object: object.map(|object| Handle(Some(object))) }
                }
                Err(Fault { code, message }) => {
                    Returned { code: Some(code), text: message, blocks: Vec::new(), object: None }
                }
            })
        }) as Box<dyn FnOnce(Env) -> napi::Result<Returned> + Send>);
    };
    Ok((promise, fulfil))
}

fn in_background(
    env: &Env,
    work: impl FnOnce() -> Result<Answer, Fault> + Send + 'static,
) -> napi::Result<JsObject<'_>> {
    let (promise, fulfil) = promise(env)?;
    std::thread::Builder::new().name("tellin".to_owned()).stack_size(STACK_SIZE).spawn(move || fulfil(work()))?;
    Ok(promise)
}

/// A door, a snapshot or a cancel token.
#[napi]
pub struct Handle(Option<Object>);

impl Drop for Handle {
    /// Dropping a sandbox may ask questions of this very thread.
    fn drop(&mut self) {
        if let Some(Object::Door(door)) =
            self.0.take().filter(|object| !matches!(object, Object::Door(door) if door.is_destroyed()))
        {
            // If no thread can start, the sandbox must not be dropped here either.
            let door = std::mem::ManuallyDrop::new(door);
            let _ = std::thread::Builder::new().spawn(move || drop(std::mem::ManuallyDrop::into_inner(door)));
        }
    }
}

#[napi]
impl Handle {
    #[napi(getter)]
    pub fn id(&self) -> f64 {
        if let Some(Object::Door(door)) = &self.0 { door.id as f64 } else { 0.0 }
    }

    #[napi]
    pub fn cancel(&self) {
        match &self.0 {
            Some(Object::Door(door)) => door.cancel(),
            Some(Object::Token(token)) => token.cancel(),
            _ => {}
        }
    }

    #[napi]
    pub fn call<'env>(
        &self,
        env: &'env Env,
        method: String,
        params: String,
        data: Option<Uint8Array>,
        object: Option<&Handle>,
        on_output: Option<Function<'_, Question, ()>>,
    ) -> napi::Result<JsObject<'env>> {
        let Some(Object::Door(door)) = self.0.clone() else {
            return Err(napi::Error::from_reason("this is not a sandbox"));
        };
        let object = object.and_then(|handle| handle.0.clone());
        let mut hooks = Hooks { data: data.map(|data| data.to_vec()), object, ..Hooks::default() };
        if let Some(listener) = on_output.map(Dispatcher::new).transpose()? {
            let id = door.id;
            hooks.on_output = Some(Box::new(move |stream, bytes| {
                let name = if stream == Stream::Stdout { "stdout" } else { "stderr" };
                // JavaScript deals with its listener's failure.
                let _ = listener.ask(id, "output", json!(name), Some(bytes));
            }));
        }
        in_background(env, move || door.call(&method, Params::parse(&params)?, hooks))
    }
}

type Replied = Result<(Value, Vec<u8>), Fault>;

/// The way back from a question, or from a command to its process.
#[napi]
pub struct Reply {
    sender: Mutex<Option<mpsc::Sender<Replied>>>,
    link: Option<Arc<tellin_door::Link>>,
}

#[napi]
impl Reply {
    /// With a `code`, `text` is a message, and otherwise JSON.
    #[napi]
    pub fn answer(&self, code: Option<String>, text: String, data: Option<Uint8Array>) {
        let value = match code {
            Some(code) => Err(Fault { code, message: text }),
            None => serde_json::from_str(&text).map_err(|error| Fault::new("EIO", error.to_string())),
        };
        let sender = self.sender.lock().ok().and_then(|mut sender| sender.take());
        _ = sender
            .map(|sender| sender.send(value.map(|value| (value, data.map(|data| data.to_vec()).unwrap_or_default()))));
    }

    #[napi]
    pub fn request<'env>(
        &self,
        env: &'env Env,
        action: String,
        subject: String,
        data: Uint8Array,
    ) -> napi::Result<JsObject<'env>> {
        let link = self.link.as_ref().ok_or_else(|| napi::Error::from_reason("this is not a command"))?;
        let (promise, fulfil) = promise(env)?;
        link.request(action, subject, data.to_vec(), Box::new(move |result| fulfil(result.map(Answer::from))));
        Ok(promise)
    }
}

/// The sandbox's id, the question, its details as JSON, its bytes, and the way back.
type Question = FnArgs<(f64, String, String, Option<Buffer>, Reply)>;

/// It is weak, so an idle sandbox does not keep the process alive.
struct Dispatcher(ThreadsafeFunction<Question, (), Question, Status, false, true>);

impl Dispatcher {
    fn new(function: Function<'_, Question, ()>) -> napi::Result<Dispatcher> {
        function.build_threadsafe_function().weak::<true>().build().map(Dispatcher)
    }

    fn send(&self, door: u64, question: &str, details: &Value, data: Option<&[u8]>, reply: Reply) -> bool {
        let question =
            (door as f64, question.to_owned(), details.to_string(), data.map(|data| data.to_vec().into()), reply);
        self.0.call(question.into(), ThreadsafeFunctionCallMode::NonBlocking) == Status::Ok
    }
}

impl Callbacks for Dispatcher {
    fn ask(&self, door: u64, question: &str, details: Value, data: Option<&[u8]>) -> Replied {
        let (sender, receiver) = mpsc::channel();
        let is_sent = self.send(door, question, &details, data, Reply { sender: Mutex::new(Some(sender)), link: None });
        is_sent
            .then(|| receiver.recv().ok())
            .flatten()
            .unwrap_or_else(|| Err(Fault::new("EIO", "the callback never answered")))
    }

    fn start_command(self: Arc<Self>, door: u64, details: Value, link: Arc<tellin_door::Link>) {
        if !self.send(door, "command", &details, None, Reply { sender: Mutex::new(None), link: Some(link.clone()) }) {
            link.request("exit".to_owned(), "1".to_owned(), Vec::new(), Box::new(drop));
        }
    }
}

#[napi]
pub fn open<'env>(
    env: &'env Env,
    options: String,
    dispatcher: Option<Function<'_, Question, ()>>,
) -> napi::Result<JsObject<'env>> {
    let callbacks =
        dispatcher.map(Dispatcher::new).transpose()?.map(|dispatcher| Arc::new(dispatcher) as Arc<dyn Callbacks>);
    in_background(env, move || {
        let door = Door::open(Setup::read(Params::parse(&options)?, callbacks)?)?;
        Ok(Answer { object: Some(Object::Door(door)), ..Answer::default() })
    })
}

#[napi]
pub fn token() -> Handle {
    Handle(Some(Object::Token(CancelToken::new())))
}

#[napi]
pub fn main(arguments: Vec<String>) -> u32 {
    tellin_cli::main(arguments.into_iter().map(Into::into).collect()).into()
}

#[napi]
pub fn set_bundled(directory: String) {
    tellin::guests::set_bundled(directory.into());
}
