//! A module whose memory starts as another's was, once that had done the part of its start-up that never varies.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tellin_kernel::Process;
use wasmtime::{Instance, Module, Store, Val};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use crate::instance::{self, Ending, Guest};
use crate::{Failure, modules};

const ENTRY: &str = "wizer.initialize";

struct Initialised(Box<Store<Guest>>, Instance);

impl InstanceState for Initialised {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        match self.1.get_global(&mut *self.0, name).map(|global| global.get(&mut *self.0)) {
            Some(Val::I32(value)) => SnapshotVal::I32(value),
            Some(Val::I64(value)) => SnapshotVal::I64(value),
            Some(Val::F32(value)) => SnapshotVal::F32(value),
            Some(Val::F64(value)) => SnapshotVal::F64(value),
            Some(Val::V128(value)) => SnapshotVal::V128(value.as_u128()),
            _ => unreachable!("instrumenting exports each global, and refuses those that are not numbers"),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        contents(self.1.get_memory(&mut *self.0, name).map_or(&[], |memory| memory.data(&*self.0)));
    }
}

pub(crate) fn take(process: &Process, bytes: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut wizer = Wizer::new();
    wizer.init_func(ENTRY);
    let (context, instrumented) = wizer.instrument(bytes).map_err(Failure::refused)?;
    let engine = modules::engine().map_err(Failure::refused)?;
    // It runs only once, so it is not worth a place in the cache. The compiler needs a thread's own stack.
    let compiled = std::thread::scope(|scope| scope.spawn(|| Module::new(engine, &instrumented)).join());
    let module = compiled.map_err(|_| Failure::refused("the compiler failed"))?.map_err(Failure::refused)?;
    let ending = instance::enter(process, &instance::link(&module).map_err(Failure::refused)?, ENTRY, &[b"guest"])?;
    let Ending::Returned(store, instance) = ending else { return Err(Failure::refused("it exited as it started up")) };
    let mut state = Initialised(store, instance);
    match pin!(wizer.snapshot(&context, &mut state)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(image) => image.map_err(Failure::refused),
        Poll::Pending => unreachable!("reading the state never waits"),
    }
}
