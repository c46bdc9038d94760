//! Reading a JSON object, all of whose keys must be known.

use std::time::Duration;
use std::{fmt, io};

use serde_json::{Map, Value};

/// Why a method failed.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The name of a Linux error, or one of the constants here.
    pub code: String,
    pub message: String,
}

impl Fault {
    pub const INVALID: &str = "INVALID_PARAMS";
    pub const NO_METHOD: &str = "UNKNOWN_METHOD";
    pub const DESTROYED: &str = "DESTROYED";
    pub const REENTERED: &str = "REENTERED";
    pub const INTERNAL: &str = "INTERNAL";

    pub fn new(code: &str, message: impl Into<String>) -> Fault {
        Fault { code: code.to_owned(), message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Fault {
        Fault::new(Fault::INVALID, message)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code, self.message)
    }
}

impl From<tellin::Error> for Fault {
    fn from(error: tellin::Error) -> Fault {
        Fault::new(error.code(), error.to_string())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        let refusal = tellin_kernel::stored::Refusal::from(error);
        Fault::new(refusal.errno.name(), refusal.cause)
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> io::Error {
        let kind = tellin_kernel::Errno::named(&fault.code).map_or(io::ErrorKind::Other, tellin_kernel::Errno::kind);
        io::Error::new(kind, fault.message)
    }
}

/// `timeoutMs`, `timeout_ms` and `timeout-ms` are one name.
fn is_same_name(one: &str, other: &str) -> bool {
    let letters = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    letters(one).eq(letters(other))
}

#[derive(Clone, Default)]
pub struct Params(Map<String, Value>);

impl Params {
    /// `what` names it in an error.
    pub fn new(value: Value, what: &str) -> Result<Params, Fault> {
        match value {
            Value::Object(map) => Ok(Params(map)),
            Value::Null => Ok(Params::default()),
            _ => Err(Fault::invalid(format!("{what} must be an object"))),
        }
    }

    pub fn parse(text: &str) -> Result<Params, Fault> {
        // The only JSON of an SDK's that does not parse has a lone surrogate or a number that is not finite.
        let unread = |_| Fault::invalid("text must be valid Unicode, and numbers finite");
        Params::new(serde_json::from_str(text).map_err(unread)?, "the parameters")
    }

    pub fn insert(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Null is kept, for where it lifts a limit.
    pub fn take_raw(&mut self, name: &str) -> Option<Value> {
        let key = self.0.keys().find(|key| is_same_name(key, name))?.clone();
        self.0.remove(&key)
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.take_raw(name).filter(|value| !value.is_null())
    }

    fn typed<T>(&mut self, name: &str, what: &str, read: impl FnOnce(Value) -> Option<T>) -> Result<Option<T>, Fault> {
        self.take(name)
            .map(|value| read(value).ok_or_else(|| Fault::invalid(format!("{name} must be {what}"))))
            .transpose()
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>, Fault> {
        self.typed(name, "a string", into_text)
    }

    pub fn required(&mut self, name: &str) -> Result<String, Fault> {
        self.text(name)?.ok_or_else(|| Fault::invalid(format!("{name} is required")))
    }

    pub fn texts(&mut self, name: &str) -> Result<Option<Vec<String>>, Fault> {
        self.typed(name, "a list of strings", |value| serde_json::from_value(value).ok())
    }

    pub fn switch(&mut self, name: &str) -> Result<bool, Fault> {
        Ok(self.typed(name, "true or false", |value| value.as_bool())?.unwrap_or(false))
    }

    pub fn number(&mut self, name: &str) -> Result<Option<u64>, Fault> {
        self.typed(name, "a whole number, from 0", |value| value.as_u64())
    }

    pub fn milliseconds(&mut self, name: &str) -> Result<Option<Duration>, Fault> {
        self.typed(name, "a number, from 0", |value| Duration::try_from_secs_f64(value.as_f64()? / 1000.0).ok())
    }

    /// An object of strings.
    pub fn pairs(&mut self, name: &str) -> Result<Vec<(String, String)>, Fault> {
        let read = |value| match value {
            Value::Object(map) => map.into_iter().map(|(name, value)| Some((name, into_text(value)?))).collect(),
            _ => None,
        };
        Ok(self.typed(name, "an object of strings", read)?.unwrap_or_default())
    }

    pub fn group(&mut self, name: &str) -> Result<Option<Params>, Fault> {
        self.take(name).map(|value| Params::new(value, name)).transpose()
    }

    /// Takes in the keys of the group `name`, as if they stood here.
    pub fn flatten(&mut self, name: &str) -> Result<(), Fault> {
        for (key, value) in self.group(name)?.unwrap_or_default().0 {
            if self.0.keys().any(|own| is_same_name(own, &key)) {
                return Err(Fault::invalid(format!("{key} is given twice")));
            }
            self.0.insert(key, value);
        }
        Ok(())
    }

    /// Refuses any key that has not been taken.
    pub fn finish(self) -> Result<(), Fault> {
        self.0.keys().next().map_or(Ok(()), |key| Err(Fault::invalid(format!("unknown or repeated key {key:?}"))))
    }
}

fn into_text(value: Value) -> Option<String> {
    if let Value::String(text) = value { Some(text) } else { None }
}
