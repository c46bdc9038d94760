//! The crate's callbacks, as questions to another language.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tellin::{Approval, ApprovalRequest, AuditEvent, DirEntry, FileKind, Metadata, Provider, Store};
use tellin_kernel::Errno;

use crate::door::current;
use crate::files::{KINDS, kind};
use crate::{Fault, Link, Params, json};

/// `door` is the id of the sandbox that asks, or 0 outside its methods.
pub trait Callbacks: Send + Sync {
    /// Waits for the answer, which is JSON and perhaps bytes. It is called on the stack of the method's caller, or on
    /// the thread that autosaves.
    fn ask(&self, door: u64, question: &str, details: Value, data: Option<&[u8]>) -> Result<(Value, Vec<u8>), Fault>;

    /// Starts a command elsewhere, and returns at once. It is called on a task's stack, where no interpreter may run.
    fn start_command(self: Arc<Self>, door: u64, details: Value, link: Arc<Link>);
}

pub(crate) fn on_audit(callbacks: Arc<dyn Callbacks>) -> impl Fn(&AuditEvent) -> io::Result<()> {
    move |event| Ok(callbacks.ask(current(), "audit", serde_json::from_str(&event.to_json())?, None).map(drop)?)
}

/// Anything but a clear yes is a denial.
pub(crate) fn on_approval(callbacks: Arc<dyn Callbacks>) -> impl Fn(&ApprovalRequest) -> Approval {
    move |ApprovalRequest { capability, subject, grant, command, line, .. }| {
        let request =
            json!({"capability": capability, "subject": subject, "grant": grant, "command": command, "line": line});
        match callbacks.ask(current(), "approval", request, None) {
            Ok((answer, _)) if answer == "once" => Approval::Once,
            Ok((answer, _)) if answer == "always" => Approval::Always,
            _ => Approval::Deny,
        }
    }
}

pub(crate) fn on_autosave_error(callbacks: Arc<dyn Callbacks>) -> impl Fn(&tellin::Error) {
    // There is nobody left to tell if this fails too.
    move |error| {
        drop(callbacks.ask(
            current(),
            "autosaveError",
            json!({"code": error.code(), "message": error.to_string()}),
            None,
        ))
    }
}

pub(crate) struct ForeignStore(pub(crate) Arc<dyn Callbacks>);

impl Store for ForeignStore {
    fn load(&self, namespace: &str) -> io::Result<Option<(Box<dyn Read>, String)>> {
        let (revision, state) = self.0.ask(current(), "store.load", json!({"namespace": namespace}), None)?;
        Ok(serde_json::from_value::<Option<String>>(revision)?
            .map(|revision| (Box::new(Cursor::new(state)) as _, revision)))
    }

    fn save(
        &self,
        namespace: &str,
        expected: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        let (mut state, details) = (Vec::new(), json!({"namespace": namespace, "expected": expected}));
        write(&mut state)?;
        Ok(serde_json::from_value(self.0.ask(current(), "store.save", details, Some(&state))?.0)?)
    }

    fn clear(&self, namespace: &str) -> io::Result<()> {
        Ok(self.0.ask(current(), "store.clear", json!({"namespace": namespace}), None).map(drop)?)
    }
}

/// With where it is mounted.
pub(crate) struct ForeignTree(pub(crate) Arc<dyn Callbacks>, pub(crate) String);

impl ForeignTree {
    /// The other language's method gets the path, and then `arguments`.
    fn ask(&self, method: &str, path: &[u8], arguments: Value, data: Option<&[u8]>) -> io::Result<(Value, Vec<u8>)> {
        let path = str::from_utf8(path).or(Err(io::ErrorKind::NotFound))?;
        let details = json!({"mount": self.1, "method": method, "path": path, "arguments": arguments});
        // By way of an `ErrorKind`, EPERM would become EACCES, and ELOOP would be lost.
        let exact = |fault: Fault| Errno::named(&fault.code).unwrap_or(Errno::EIO).into();
        self.0.ask(current(), "provider", details, data).map_err(exact)
    }

    fn tell(&self, method: &str, path: &[u8], arguments: Value) -> io::Result<()> {
        self.ask(method, path, arguments, None).map(drop)
    }
}

fn read_kind(entry: &mut Params) -> Result<FileKind, Fault> {
    let name = entry.required("type")?;
    let known = KINDS.iter().find(|known| known.1 == name);
    known.map(|known| known.0).ok_or_else(|| Fault::invalid("type must be file, dir or symlink"))
}

impl Provider for ForeignTree {
    fn metadata(&self, path: &[u8]) -> io::Result<Metadata> {
        let mut entry = Params::new(self.ask("stat", path, json!([]), None)?.0, "an entry")?;
        let mut metadata = Metadata::new(read_kind(&mut entry)?, entry.number("size")?.unwrap_or(0));
        metadata.mode = entry.number("mode")?.map_or(metadata.mode, |mode| mode as u32);
        metadata.modified =
            UNIX_EPOCH.checked_add(entry.milliseconds("modified")?.unwrap_or(Duration::ZERO)).unwrap_or(UNIX_EPOCH);
        Ok(metadata)
    }

    fn read_dir(&self, path: &[u8]) -> io::Result<Vec<DirEntry>> {
        let entry = |entry| {
            let mut entry = Params::new(entry, "an entry")?;
            Ok(DirEntry::new(entry.required("name")?, read_kind(&mut entry)?))
        };
        serde_json::from_value::<Vec<Value>>(self.ask("list", path, json!([]), None)?.0)?
            .into_iter()
            .map(entry)
            .collect()
    }

    fn read_at(&self, path: &[u8], buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self.ask("read", path, json!([offset, buffer.len()]), None)?.1 {
            bytes if bytes.len() > buffer.len() => Err(io::Error::other("more was read than was asked for")),
            bytes => (&bytes[..]).read(buffer),
        }
    }

    fn read_link(&self, path: &[u8]) -> io::Result<Vec<u8>> {
        Ok(serde_json::from_value::<String>(self.ask("readLink", path, json!([]), None)?.0)?.into())
    }

    fn create(&self, path: &[u8], made: FileKind) -> io::Result<()> {
        self.tell("create", path, json!([kind(made)]))
    }

    fn write_at(&self, path: &[u8], bytes: &[u8], offset: u64) -> io::Result<()> {
        self.ask("write", path, json!([offset]), Some(bytes)).map(drop)
    }

    fn set_size(&self, path: &[u8], size: u64) -> io::Result<()> {
        self.tell("truncate", path, json!([size]))
    }

    fn set_mode(&self, path: &[u8], mode: u32) -> io::Result<()> {
        self.tell("chmod", path, json!([mode]))
    }

    fn set_modified(&self, path: &[u8], time: SystemTime) -> io::Result<()> {
        self.tell("touch", path, json!([json::milliseconds(time)]))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        self.tell("rename", from, json!([str::from_utf8(to).or(Err(io::ErrorKind::InvalidInput))?]))
    }

    fn remove(&self, path: &[u8]) -> io::Result<()> {
        self.tell("remove", path, json!([]))
    }
}
