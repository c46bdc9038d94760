//! The engine, and compiled modules: kept in this process and on the host, by content and by the engine's version.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tellin_kernel::Process;
use wasmtime::{Config, Engine, InstancePre, Module};

use crate::instance::{self, Guest};
use crate::{Failure, GuestFile, depot};

pub(crate) const LARGEST_MODULE: u64 = 64 << 20;
/// CPython needs this much to raise `RecursionError` rather than trap.
const WASM_STACK: usize = 16 << 20;
const KEPT_IN_PROCESS: usize = 32;

pub(crate) type Ready = InstancePre<Guest>;

pub(crate) fn engine() -> Result<&'static Engine, String> {
    static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
        let mut config = Config::new();
        config.consume_fuel(true).max_wasm_stack(WASM_STACK).async_stack_size(WASM_STACK + (2 << 20));
        // A journal must replay on another processor.
        config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
        config.wasm_backtrace_max_frames(None).native_unwind_info(false).generate_address_map(false);
        Engine::new(&config).map_err(|error| format!("{error:#}"))
    });
    ENGINE.as_ref().map_err(Clone::clone)
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A module that is being compiled, or has been.
#[derive(Default)]
struct Slot {
    result: Mutex<Option<Result<Ready, String>>>,
    filled: Condvar,
}

/// The most recently used first.
static SLOTS: Mutex<VecDeque<(String, Arc<Slot>)>> = Mutex::new(VecDeque::new());

fn digest(parts: &[&[u8]]) -> String {
    let hasher = parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part));
    data_encoding::HEXLOWER.encode(&hasher.finalize())
}

pub(crate) fn of_bytes(process: &Process, bytes: &[u8]) -> Result<Ready, Failure> {
    process.tick(bytes.len() / 64)?;
    if bytes.get(4..8).is_some_and(|version| version[2..] != [0, 0]) {
        return Err(Failure::refused("it is a component, and only a WASI preview1 module runs as a program"));
    }
    load(process, digest(&[b"module ", bytes]), || Ok(bytes.to_vec()))
}

/// A guest is too large to hash at each start, so its build stands for its content.
pub(crate) fn of_guest(process: &Process, name: &str, file: &GuestFile) -> Result<Ready, Failure> {
    let key = digest(&[b"guest ", name.as_bytes(), file.build.as_bytes(), file.mark.as_bytes()]);
    load(process, key, || depot().ok_or(std::io::ErrorKind::NotFound)?.read(&file.path))
}

fn load(process: &Process, key: String, source: impl FnOnce() -> std::io::Result<Vec<u8>>) -> Result<Ready, Failure> {
    let mut slots = lock(&SLOTS);
    let known = slots.iter().position(|slot| slot.0 == key).and_then(|index| slots.remove(index));
    let (is_new, slot) = (known.is_none(), known.map(|known| known.1).unwrap_or_default());
    slots.push_front((key.clone(), slot.clone()));
    slots.truncate(KEPT_IN_PROCESS);
    drop(slots);
    if is_new && let Err(cause) = begin(&key, &slot, source) {
        slot.fill(Err(cause));
        lock(&SLOTS).retain(|slot| slot.0 != key);
    }
    let mut result = None;
    process.await_pure_work(|| {
        let waited =
            slot.filled.wait_timeout_while(lock(&slot.result), Duration::from_millis(10), |result| result.is_none());
        result = waited.unwrap_or_else(PoisonError::into_inner).0.clone();
        result.is_some()
    })?;
    result.ok_or(Failure::Stopped)?.map_err(Failure::refused)
}

impl Slot {
    fn fill(&self, module: Result<Module, String>) {
        *lock(&self.result) = Some(module.and_then(|module| instance::link(&module)));
        self.filled.notify_all();
    }
}

/// Loads the module from the cache, or starts a thread that compiles it. That goes on even if the call ends.
fn begin(key: &str, slot: &Arc<Slot>, source: impl FnOnce() -> std::io::Result<Vec<u8>>) -> Result<(), String> {
    static COMPILER: Mutex<()> = Mutex::new(());
    let (engine, mut version) = (engine()?, DefaultHasher::new());
    engine.precompile_compatibility_hash().hash(&mut version);
    let path = depot().and_then(|depot| depot.compiled(&format!("{key}-{:016x}", version.finish())));
    #[allow(unsafe_code)]
    // SAFETY: the depot's files are written only by us, whole, and are never changed afterwards.
    let cached = move |path: &std::path::Path| unsafe { Module::deserialize_file(engine, path) }.ok();
    if let Some(module) = path.as_deref().and_then(cached) {
        slot.fill(Ok(module));
        return Ok(());
    }
    let (bytes, slot) = (source().map_err(|error| error.to_string())?, Arc::downgrade(slot));
    let compile = move || {
        // One at a time, so that a script cannot pile them up. A slot that has left the list is wanted no more.
        let _turn = lock(&COMPILER);
        let Some(slot) = slot.upgrade() else { return };
        let module = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Module::new(engine, bytes)));
        let module = module.unwrap_or_else(|_| Err(wasmtime::Error::msg("the compiler failed")));
        // Once it is in a file, instances can share the pages of its memory. Without one it still runs.
        let keep = |module: &Module| {
            depot()?.keep(path.as_deref()?, &module.serialize().ok()?).ok()?;
            cached(path.as_deref()?)
        };
        slot.fill(
            module
                .map(|module| keep(&module).unwrap_or(module))
                .map_err(|error| format!("not a valid module: {}", error.root_cause())),
        );
    };
    let thread = std::thread::Builder::new().name("tellin-compile".to_owned()).stack_size(8 << 20).spawn(compile);
    thread.map(drop).map_err(|error| format!("cannot start a thread: {error}"))
}
