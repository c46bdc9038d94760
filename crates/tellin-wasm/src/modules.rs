//! The engine, and compiled modules: kept in this process and on the host, by content and by the engine's version.

use std::any::Any;
use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tellin_kernel::Process;
use wasmtime::component::Component;
use wasmtime::{Config, Engine, InstancePre, Module};

use crate::instance::{self, Guest};
use crate::{Failure, GuestFile, depot, plugin};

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

/// A module or a component.
trait Compiled: Sized + Send + 'static {
    const KIND: &str;
    /// With its imports resolved.
    type Ready: Clone + Send + Sync + 'static;

    fn compile(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self>;
    fn store(&self) -> wasmtime::Result<Vec<u8>>;
    /// From a file of the depot's.
    fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self>;
    fn link(&self) -> Result<Self::Ready, String>;
}

macro_rules! compiled {
    ($type:ty, $kind:literal, $ready:ty, $link:path) => {
        impl Compiled for $type {
            const KIND: &str = $kind;
            type Ready = $ready;

            fn compile(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self> {
                Self::from_binary(engine, bytes)
            }

            fn store(&self) -> wasmtime::Result<Vec<u8>> {
                self.serialize()
            }

            #[allow(unsafe_code)]
            fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
                // SAFETY: the depot's files are written only by us, whole, and are never changed afterwards.
                unsafe { Self::deserialize_file(engine, path) }
            }

            fn link(&self) -> Result<$ready, String> {
                $link(self)
            }
        }
    };
}

compiled!(Module, "module", Ready, instance::link);
compiled!(Component, "component", plugin::Ready, plugin::link);

/// Something that is being compiled, or has been.
struct Slot<C: Compiled> {
    result: Mutex<Option<Result<C::Ready, String>>>,
    filled: Condvar,
}

/// The most recently used first.
static SLOTS: Mutex<VecDeque<(String, Arc<dyn Any + Send + Sync>)>> = Mutex::new(VecDeque::new());

fn digest(parts: &[&[u8]]) -> String {
    let hasher = parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part));
    data_encoding::HEXLOWER.encode(&hasher.finalize())
}

pub(crate) fn too_large() -> Failure {
    Failure::refused(format!("a module may be at most {} MiB", LARGEST_MODULE >> 20))
}

/// Whether the header is a component's, unless it is none of WebAssembly's.
fn is_component(bytes: &[u8]) -> Result<bool, Failure> {
    match bytes {
        _ if bytes.len() as u64 > LARGEST_MODULE => Err(too_large()),
        [0, b'a', b's', b'm', _, _, layer @ ..] if layer.len() >= 2 => Ok(layer[..2] != [0, 0]),
        _ => Err(Failure::refused("not a valid module: it does not start with WebAssembly's header")),
    }
}

pub(crate) fn of_bytes(process: &Process, bytes: &[u8]) -> Result<Ready, Failure> {
    process.tick(bytes.len() / 64)?;
    if is_component(bytes)? {
        return Err(Failure::refused("it is a component, and only a WASI preview1 module runs as a program"));
    }
    load::<Module>(process, digest(&[b"module ", bytes]), || Ok(bytes.to_vec()))
}

pub(crate) fn of_component(process: &Process, source: plugin::Source) -> Result<plugin::Ready, Failure> {
    if !is_component(source.bytes)? {
        return Err(Failure::refused("it is a core module; make a component of it with `wasm-tools component new`"));
    }
    load::<Component>(process, digest(&[b"component ", source.digest.as_bytes()]), || Ok(source.bytes.to_vec()))
}

/// A guest is too large to hash at each start, so its build stands for its content.
pub(crate) fn of_guest(process: &Process, name: &str, file: &GuestFile) -> Result<Ready, Failure> {
    let key = digest(&[b"guest ", name.as_bytes(), file.build.as_bytes(), &file.size.to_le_bytes()]);
    load::<Module>(process, key, || depot().ok_or(std::io::ErrorKind::NotFound)?.read(&file.path))
}

fn load<C: Compiled>(
    process: &Process,
    key: String,
    source: impl FnOnce() -> std::io::Result<Vec<u8>>,
) -> Result<C::Ready, Failure> {
    let mut slots = lock(&SLOTS);
    let known = slots.iter().position(|slot| slot.0 == key).and_then(|index| slots.remove(index)?.1.downcast().ok());
    let is_new = known.is_none();
    let slot = known.unwrap_or_else(|| Arc::new(Slot::<C> { result: Mutex::new(None), filled: Condvar::new() }));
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

impl<C: Compiled> Slot<C> {
    fn fill(&self, compiled: Result<C, String>) {
        *lock(&self.result) = Some(compiled.and_then(|compiled| compiled.link()));
        self.filled.notify_all();
    }
}

/// One at a time, so that a script cannot pile them up.
static COMPILER: Mutex<()> = Mutex::new(());

/// Loads it from the cache, or starts a thread that compiles it. That goes on even if the call ends.
fn begin<C: Compiled>(
    key: &str,
    slot: &Arc<Slot<C>>,
    source: impl FnOnce() -> std::io::Result<Vec<u8>>,
) -> Result<(), String> {
    let (engine, mut version) = (engine()?, DefaultHasher::new());
    engine.precompile_compatibility_hash().hash(&mut version);
    let path = depot().and_then(|depot| depot.compiled(&format!("{key}-{:016x}", version.finish())));
    if let Some(compiled) = path.as_deref().and_then(|path| C::map(engine, path).ok()) {
        slot.fill(Ok(compiled));
        return Ok(());
    }
    let (bytes, slot) = (source().map_err(|error| error.to_string())?, Arc::downgrade(slot));
    let compile = move || {
        let _turn = lock(&COMPILER);
        // A slot that has left the list is wanted no more.
        let Some(slot) = slot.upgrade() else { return };
        let compiled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| C::compile(engine, &bytes)));
        let compiled = compiled.unwrap_or_else(|_| Err(wasmtime::Error::msg("the compiler failed")));
        // Once it is in a file, instances can share the pages of its memory. Without one it still runs.
        let keep = |compiled: &C| {
            depot()?.keep(path.as_deref()?, &compiled.store().ok()?).ok()?;
            C::map(engine, path.as_deref()?).ok()
        };
        slot.fill(
            compiled
                .map(|compiled| keep(&compiled).unwrap_or(compiled))
                .map_err(|error| format!("not a valid {}: {}", C::KIND, error.root_cause())),
        );
    };
    let thread = std::thread::Builder::new().name("tellin-compile".to_owned()).stack_size(8 << 20).spawn(compile);
    thread.map(drop).map_err(|error| format!("cannot start a thread: {error}"))
}
