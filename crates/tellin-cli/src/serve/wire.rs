//! The envelope of JSON-RPC 2.0.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tellin_door::Fault;

use super::lock;

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;

pub(super) fn write(message: &Value) {
    let mut output = io::stdout().lock();
    // A client that has gone will close our input too.
    let _ = output.write_all(format!("{message}\n").as_bytes()).and_then(|()| output.flush());
}

/// The responses to one array of requests, written when the last has come.
#[derive(Default)]
pub(super) struct Batch(Mutex<Vec<Value>>);

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = std::mem::take(&mut *lock(&self.0));
        if !responses.is_empty() {
            write(&responses.into());
        }
    }
}

/// The way back for one request. A notification has no `id`, and gets nothing.
pub(super) struct Reply {
    pub(super) id: Option<Value>,
    batch: Option<Arc<Batch>>,
}

impl Reply {
    fn finish(&mut self, name: &str, body: Value) {
        let Some(id) = self.id.take() else { return };
        let mut response = json!({"jsonrpc": "2.0", "id": id});
        response[name] = body;
        match &self.batch {
            Some(batch) => lock(&batch.0).push(response),
            None => write(&response),
        }
    }

    /// Gives `None`, as the reply is spent.
    pub(super) fn send(mut self, result: Result<Value, Fault>) -> Option<Reply> {
        match result {
            Ok(value) => self.finish("result", value),
            Err(fault) => {
                let (code, message) = match &*fault.code {
                    Fault::INVALID => (-32602, fault.message),
                    Fault::NO_METHOD => (-32601, fault.message),
                    Fault::INTERNAL => (-32603, fault.message),
                    _ => (1, fault.to_string()),
                };
                self.finish("error", json!({"code": code, "message": message}));
            }
        }
        None
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.finish("error", json!({"code": -32603, "message": "the server could not start a thread"}));
    }
}

/// For a line whose `id` is not known.
pub(super) fn refuse(code: i32, message: &str, batch: Option<Arc<Batch>>) -> Option<Reply> {
    Reply { id: Some(Value::Null), batch }.finish("error", json!({"code": code, "message": message}));
    None
}

/// The method and the parameters. An invalid request has been answered.
pub(super) fn read_request(mut request: Value, batch: Option<Arc<Batch>>) -> Option<(String, Value, Reply)> {
    let id = request.get("id").cloned();
    let has_valid_id = matches!(id, None | Some(Value::Null | Value::String(_) | Value::Number(_)));
    match request["method"].as_str().map(str::to_owned) {
        Some(method) if has_valid_id && request["jsonrpc"] == "2.0" => {
            Some((method, request["params"].take(), Reply { id, batch }))
        }
        _ => {
            let message =
                "a request is an object with \"jsonrpc\": \"2.0\", a method, and an id that is a string or a number";
            let id = Some(id.filter(|_| has_valid_id).unwrap_or_default());
            Reply { id, batch }.finish("error", json!({"code": INVALID_REQUEST, "message": message}));
            None
        }
    }
}
