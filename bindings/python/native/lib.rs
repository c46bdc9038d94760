//! `tellin._native`: the door's methods for Python. No call holds the GIL while it works or waits.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::Value;
use tellin::{CancelToken, Stream};
use tellin_door::{Callbacks, Door, Fault, Hooks, Object, Params, Setup};

pyo3::create_exception!(_native, Failure, PyException, "Its arguments are a code and a message.");

fn raise(fault: Fault) -> PyErr {
    Failure::new_err((fault.code, fault.message))
}

/// A door, a snapshot or a cancel token.
#[pyclass(frozen, module = "tellin._native")]
struct Handle(Option<Object>);

impl Drop for Handle {
    /// Dropping a sandbox may wait for threads that call back into Python.
    fn drop(&mut self) {
        if let Some(door @ Object::Door(_)) = self.0.take() {
            Python::attach(|python| python.detach(|| drop(door)));
        }
    }
}

type Returned<'py> = (String, Vec<Bound<'py, PyBytes>>, Option<Handle>);

#[pymethods]
impl Handle {
    #[getter]
    fn id(&self) -> u64 {
        if let Some(Object::Door(door)) = &self.0 { door.id } else { 0 }
    }

    fn cancel(&self) {
        match &self.0 {
            Some(Object::Door(door)) => door.cancel(),
            Some(Object::Token(token)) => token.cancel(),
            _ => {}
        }
    }

    /// An exception from a signal's handler or from `on_output` cancels a run, and is raised once that has ended.
    #[allow(clippy::too_many_arguments)]
    fn call<'py>(
        &self,
        python: Python<'py>,
        method: &str,
        params: &str,
        data: Option<&[u8]>,
        object: Option<&Handle>,
        on_output: Option<Py<PyAny>>,
        checks_signals: bool,
    ) -> PyResult<Returned<'py>> {
        let Some(Object::Door(door)) = &self.0 else { return Err(raise(Fault::invalid("this is not a sandbox"))) };
        let object = object.and_then(|handle| handle.0.clone());
        let (mut hooks, raised) =
            (Hooks { data: data.map(<[u8]>::to_vec), object, ..Hooks::default() }, Arc::new(Mutex::new(None)));
        let keep =
            |raised: &Mutex<Option<PyErr>>, error| _ = raised.lock().map(|mut slot| _ = slot.get_or_insert(error));
        if checks_signals {
            let raised = raised.clone();
            hooks.cancel_when = Some(Box::new(move || {
                Python::attach(|python| python.check_signals()).map_err(|error| keep(&raised, error)).is_err()
            }));
        }
        if let Some(listener) = on_output {
            let (raised, door, mut has_failed) = (raised.clone(), door.clone(), false);
            hooks.on_output = Some(Box::new(move |stream, bytes| {
                let name = if stream == Stream::Stdout { "stdout" } else { "stderr" };
                let tell = |python: Python<'_>| listener.call1(python, (name, PyBytes::new(python, bytes))).err();
                if let Some(error) = (!has_failed).then(|| Python::attach(tell)).flatten() {
                    has_failed = true;
                    keep(&raised, error);
                    door.cancel();
                }
            }));
        }
        let result = python.detach(|| door.call(method, Params::parse(params)?, hooks));
        raised.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)?;
        let answer = result.map_err(raise)?;
        let blocks = answer.blocks.iter().map(|block| PyBytes::new(python, block)).collect();
        Ok((answer.value.to_string(), blocks, answer.object.map(|object| Handle(Some(object)))))
    }
}

/// The way from a command to its process.
#[pyclass(frozen, module = "tellin._native")]
struct Link(Arc<tellin_door::Link>);

#[pymethods]
impl Link {
    fn request<'py>(
        &self,
        python: Python<'py>,
        action: String,
        subject: String,
        data: &[u8],
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (sender, receiver) = mpsc::channel();
        self.0.request(action, subject, data.to_vec(), Box::new(move |result| _ = sender.send(result)));
        let result = python
            .detach(move || receiver.recv())
            .unwrap_or_else(|_| Err(Fault::new("EPIPE", "the command has ended")));
        Ok(PyBytes::new(python, &result.map_err(raise)?))
    }
}

/// A `tellin._callbacks.Dispatcher`.
struct Dispatcher(Py<PyAny>);

impl Callbacks for Dispatcher {
    fn ask(&self, door: u64, question: &str, details: Value, data: Option<&[u8]>) -> Result<(Value, Vec<u8>), Fault> {
        let ask = |python: Python<'_>| {
            let arguments = (door, question, details.to_string(), data.map(|data| PyBytes::new(python, data)));
            let answer = self.0.bind(python).call_method1("ask", arguments).and_then(|answer| {
                let (code, text, bytes): (Option<String>, String, Bound<'_, PyBytes>) = answer.extract()?;
                Ok((code, text, bytes.as_bytes().to_vec()))
            });
            answer.map_err(|error| Fault::new("EIO", error.to_string()))
        };
        match Python::try_attach(ask).unwrap_or_else(|| Err(Fault::new("EIO", "Python is shutting down")))? {
            (Some(code), message, _) => Err(Fault { code, message }),
            (None, text, bytes) => Ok((serde_json::from_str(&text).map_err(std::io::Error::from)?, bytes)),
        }
    }

    fn start_command(self: Arc<Self>, door: u64, details: Value, link: Arc<tellin_door::Link>) {
        let fail =
            |link: &tellin_door::Link| link.request("exit".to_owned(), "1".to_owned(), Vec::new(), Box::new(drop));
        let own = link.clone();
        let started =
            std::thread::Builder::new().name("tellin-command".to_owned()).stack_size(8 << 20).spawn(move || {
                Python::try_attach(|python| {
                    let ran =
                        self.0.call_method1(python, "run_command", (door, details.to_string(), Link(own.clone())));
                    ran.err().into_iter().for_each(|error| error.write_unraisable(python, None));
                });
                // This does nothing if the command has given its status.
                fail(&own);
            });
        if started.is_err() {
            fail(&link);
        }
    }
}

#[pyfunction]
fn open(python: Python<'_>, options: &str, dispatcher: Option<Py<PyAny>>) -> PyResult<Handle> {
    let callbacks = dispatcher.map(|dispatcher| Arc::new(Dispatcher(dispatcher)) as Arc<dyn Callbacks>);
    let door = python.detach(|| Door::open(Setup::read(Params::parse(options)?, callbacks)?));
    Ok(Handle(Some(Object::Door(door.map_err(raise)?))))
}

#[pyfunction]
fn token() -> Handle {
    Handle(Some(Object::Token(CancelToken::new())))
}

#[pyfunction]
fn main(python: Python<'_>, arguments: Vec<OsString>) -> u8 {
    python.detach(|| tellin_cli::main(arguments))
}

#[pyfunction]
fn set_bundled(directory: std::path::PathBuf) {
    tellin::guests::set_bundled(directory);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Failure, Handle, Link, main, open, set_bundled, token};
}
