use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tellin::{DirectoryStore, NoticeKind, Persistence, Sandbox, Store};
use tempfile::TempDir;

use super::printed;

/// Far longer than any test, for a save that must come about in some other way.
const NEVER: Duration = Duration::from_secs(3600);
const PATIENCE: Duration = Duration::from_secs(60);

fn build(persistence: Persistence, directory: &TempDir) -> Sandbox {
    Sandbox::builder()
        .persistence(persistence.store(DirectoryStore::new(directory.path().join("states"))))
        .build()
        .unwrap()
}

/// Tells of each save, and fails while it is full.
struct Watched(Mutex<Sender<Vec<u8>>>, Arc<AtomicBool>);

fn watched() -> (Watched, Receiver<Vec<u8>>, Arc<AtomicBool>) {
    let ((sender, saves), is_full) = (channel(), Arc::new(AtomicBool::new(false)));
    (Watched(sender.into(), is_full.clone()), saves, is_full)
}

impl Store for Watched {
    fn load(&self, _: &str) -> io::Result<Option<(Box<dyn Read>, String)>> {
        Ok(None)
    }

    fn save(
        &self,
        _: &str,
        _: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        if self.1.load(Ordering::SeqCst) {
            return Err(io::Error::other("the bucket is full"));
        }
        let mut state = Vec::new();
        write(&mut state)?;
        self.0.lock().unwrap().send(state).unwrap();
        Ok(Some(String::new()))
    }

    fn clear(&self, _: &str) -> io::Result<()> {
        Ok(())
    }
}

fn value_in(state: Vec<u8>) -> Vec<u8> {
    let mut sandbox = Sandbox::new();
    sandbox.import_state(state).unwrap();
    sandbox.env("x").unwrap()
}

#[test]
fn an_ephemeral_sandbox_stores_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let mut sandbox = build(Persistence::ephemeral(), &directory);
    sandbox.run("x=1");
    assert_eq!(sandbox.save_state().unwrap_err().code(), "ENOTSUP");
    sandbox.close().unwrap();
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_session_is_stored_and_loaded_only_on_request() {
    let directory = tempfile::tempdir().unwrap();
    let mut first = build(Persistence::session(), &directory);
    assert!(!first.load_state().unwrap());
    first.run("x=saved");
    first.save_state().unwrap();
    first.run("x=unsaved");
    first.close().unwrap();

    let mut second = build(Persistence::session(), &directory);
    assert_eq!(second.env("x"), None);
    assert!(!build(Persistence::session().namespace("other"), &directory).load_state().unwrap());
    assert!(second.load_state().unwrap());
    assert_eq!(second.env("x").unwrap(), b"saved");
    second.clear_persisted_state().unwrap();
    assert!(!second.load_state().unwrap());
    assert_eq!(directory.path().join("states").read_dir().unwrap().count(), 0);
}

#[test]
fn a_persistent_sandbox_is_saved_when_closed_or_dropped_and_its_forks_are_not() {
    let directory = tempfile::tempdir().unwrap();
    let open = || build(Persistence::persistent().autosave(NEVER), &directory);
    let mut first = open();
    first.write_file("a", "1\n").unwrap();
    first.close().unwrap();
    open().set_env("x", "2").unwrap();
    open().fork().run("x=fork");
    assert_eq!(printed(&mut open(), "cat a; echo $x"), "1\n2\n");
}

#[test]
fn an_autosave_comes_while_the_sandbox_is_idle_and_only_after_a_change() {
    let (store, saves, _) = watched();
    let persistence = Persistence::persistent().autosave(Duration::from_millis(5)).store(store);
    let mut sandbox = Sandbox::builder().persistence(persistence).build().unwrap();
    for value in ["1", "2"] {
        sandbox.run(format!("x={value}"));
        assert_eq!(value_in(saves.recv_timeout(PATIENCE).unwrap()), value.as_bytes());
    }
    sandbox.read_dir("/").unwrap();
    sandbox.close().unwrap();
    assert!(saves.try_recv().is_err());
}

#[test]
fn a_failed_autosave_is_reported_and_tried_again() {
    let ((store, saves, is_full), (sender, errors)) = (watched(), channel());
    let persistence = Persistence::persistent().autosave(Duration::ZERO).store(store);
    let persistence = persistence.on_error(move |error| drop(sender.send(error.to_string())));
    let mut sandbox = Sandbox::builder().persistence(persistence).build().unwrap();
    is_full.store(true, Ordering::SeqCst);
    sandbox.run("x=1");
    let message = "cannot save the state of \"default\": the bucket is full";
    assert_eq!(errors.recv_timeout(PATIENCE).unwrap(), message);
    let notice = sandbox.run("x=2").notices.remove(0);
    assert_eq!((notice.kind, &*notice.message), (NoticeKind::AutosaveFailed, message));
    errors.recv_timeout(PATIENCE).unwrap();
    is_full.store(false, Ordering::SeqCst);
    sandbox.close().unwrap();
    assert_eq!(value_in(saves.try_recv().unwrap()), b"2");
}

#[test]
fn two_sandboxes_in_one_namespace_cannot_lose_each_others_work() {
    let directory = tempfile::tempdir().unwrap();
    let [mut first, mut second] = [(); 2].map(|()| build(Persistence::persistent().autosave(NEVER), &directory));
    first.run("x=first");
    second.run("x=second");
    first.close().unwrap();
    assert_eq!(second.save_state().unwrap_err().code(), "EBUSY");
    assert!(second.load_state().unwrap());
    second.run("x+=,second");
    second.close().unwrap();
    assert_eq!(build(Persistence::persistent(), &directory).env("x").unwrap(), b"first,second");
}

#[test]
fn a_namespace_is_never_a_path() {
    let directory = tempfile::tempdir().unwrap();
    let store = DirectoryStore::new(directory.path().join("states"));
    for namespace in ["", ".", "..", "../out", "/tmp/out", "a/b", "a\\b", ".hidden", "a\0", "a\n", &"n".repeat(201)] {
        let persistence = Persistence::persistent().namespace(namespace).store(store.clone());
        assert_eq!(Sandbox::builder().persistence(persistence).build().unwrap_err().code(), "EINVAL", "{namespace:?}");
        assert!(store.clear(namespace).is_err(), "{namespace:?}");
    }
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_damaged_stored_state_stops_the_build_and_is_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("default.wsnd");
    std::fs::write(&path, "WSND\x03\0\0\0oops").unwrap();
    let persistence = Persistence::persistent().store(DirectoryStore::new(directory.path()));
    let error = Sandbox::builder().persistence(persistence).env("x", "1").build().unwrap_err();
    assert_eq!(error.to_string(), "cannot load the state of \"default\": it is cut short");
    assert_eq!(std::fs::read(path).unwrap(), b"WSND\x03\0\0\0oops");
}
