//! Running a module as a process.

use std::future::poll_fn;
use std::pin::pin;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock, Mutex};
use std::task::{Context, Poll, Waker};

use tellin_kernel::memory::Charge;
use tellin_kernel::{Limit, Process, Signal};
use wasmtime::{Caller, Extern, FuncType, Instance, Linker, Module, ResourceLimiter, Store, Trap, Val, ValType};

use crate::call::{Call, Import, Interrupt, imports};
use crate::modules::{Ready, engine, lock};
use crate::{Failure, preview1};

/// How many instructions run between two ticks, and how many make a unit of the kernel's fuel.
const INSTRUCTIONS_A_TICK: u64 = 1 << 19;
const INSTRUCTIONS_A_UNIT: u64 = 32;
/// For the part of its stack that a guest usually touches.
const STACK_CHARGE: usize = 1 << 20;

pub(crate) const START: &str = "_start";

static IMPORTS: LazyLock<Vec<Import>> = LazyLock::new(imports);

/// The guest's memory, while the guest is suspended in an import.
struct Lent(NonNull<[u8]>);

#[allow(unsafe_code)]
// SAFETY: it never leaves the thread. wasmtime only asks that it could.
unsafe impl Send for Lent {}

#[derive(Default)]
struct Mailbox {
    request: Option<(usize, Lent)>,
    arguments: Vec<i64>,
    answer: i64,
}

/// What a store holds.
pub(crate) struct Guest {
    mailbox: Arc<Mutex<Mailbox>>,
    memory: Option<wasmtime::Memory>,
    allowance: Allowance,
}

/// Charges an instance's memories and tables to the call's budget.
pub(crate) struct Allowance(Charge);

impl Allowance {
    pub(crate) fn new() -> Result<Allowance, Failure> {
        Ok(Allowance(Charge::new(STACK_CHARGE)?))
    }
}

impl ResourceLimiter for Allowance {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.0.grow(desired - current)?;
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = |count: usize| count.saturating_mul(size_of::<usize>());
        self.memory_growing(bytes(current), bytes(desired), maximum.map(bytes))
    }

    /// Each memory takes gigabytes of address space.
    fn memories(&self) -> usize {
        4
    }
}

/// Hands control to [`drive`] once.
pub(crate) async fn suspend() {
    let mut has_waited = false;
    poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

async fn post(
    index: usize,
    mut caller: Caller<'_, Guest>,
    arguments: &[Val],
    results: &mut [Val],
) -> wasmtime::Result<()> {
    if caller.data().memory.is_none() {
        caller.data_mut().memory = caller.get_export("memory").and_then(Extern::into_memory);
    }
    let memory = caller.data().memory.map_or(&mut [][..], |memory| memory.data_mut(&mut caller));
    let request = Some((index, Lent(NonNull::from(memory))));
    {
        let mut mailbox = lock(&caller.data().mailbox);
        mailbox.request = request;
        mailbox.arguments.clear();
        mailbox.arguments.extend(arguments.iter().filter_map(|value| value.i32().map(i64::from).or(value.i64())));
    }
    suspend().await;
    let (answer, is_long) = (lock(&caller.data().mailbox).answer, IMPORTS[index].signature.ends_with('I'));
    results.fill(if is_long { Val::I64(answer) } else { Val::I32(answer as i32) });
    Ok(())
}

pub(crate) fn link(module: &Module) -> Result<Ready, String> {
    let (engine, mut linker) = (module.engine(), Linker::new(module.engine()));
    let types = |letters: &str| {
        Vec::from_iter(letters.chars().map(|letter| if letter == 'I' { ValType::I64 } else { ValType::I32 }))
    };
    for (index, import) in IMPORTS.iter().enumerate() {
        let (parameters, result) = import.signature.split_once('>').unwrap_or((import.signature, ""));
        let kind = FuncType::new(engine, types(parameters), types(result));
        let defined = linker.func_new_async(import.module, import.name, kind, move |caller, arguments, results| {
            Box::new(post(index, caller, arguments, results))
        });
        defined.map_err(|error| error.to_string())?;
    }
    linker.instantiate_pre(module).map_err(|error| format!("it is not a WASI preview1 program: {error:#}"))
}

/// Polls `work` to its end, spending the process's fuel for it. Dropping it unwinds the guest. `serve` answers the
/// request that the guest has posted, and tells whether there was one.
pub(crate) fn drive<T>(
    process: &Process,
    mut serve: impl FnMut() -> Result<bool, Interrupt>,
    work: impl Future<Output = T>,
) -> Result<T, Interrupt> {
    let mut work = pin!(work);
    loop {
        if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return Ok(result);
        }
        if !serve()? {
            process.tick((INSTRUCTIONS_A_TICK / INSTRUCTIONS_A_UNIT) as usize).or(Err(Interrupt::Stopped))?;
        }
    }
}

pub(crate) fn new_store<T>(data: T, allowance: fn(&mut T) -> &mut Allowance) -> Result<Box<Store<T>>, Failure> {
    let mut store = Box::new(Store::new(engine().map_err(Failure::refused)?, data));
    store.limiter(move |data| allowance(data));
    store
        .set_fuel(u64::MAX)
        .and_then(|()| store.fuel_async_yield_interval(Some(INSTRUCTIONS_A_TICK)))
        .map_err(Failure::refused)?;
    Ok(store)
}

/// What becomes of an error that has ended an instance.
pub(crate) fn trapped(process: &Process, error: wasmtime::Error) -> Failure {
    match error.downcast_ref::<Trap>() {
        _ if process.tick(0).is_err() => Failure::Stopped,
        Some(Trap::StackOverflow) => process.exceed(Limit::Stack).into(),
        Some(trap) => Failure::Told(128 + Signal::ABRT.number(), trap.to_string()),
        None => Failure::refused(error),
    }
}

pub(crate) enum Ending {
    Exited(u8),
    Returned(Box<Store<Guest>>, Instance),
}

pub(crate) fn check_entry(module: &Ready, entry: &str) -> Result<(), Failure> {
    let takes_nothing = |kind: &FuncType| kind.params().len() + kind.results().len() == 0;
    if !module.module().get_export(entry).is_some_and(|export| export.func().is_some_and(takes_nothing)) {
        return Err(Failure::refused(format!("it is not a WASI preview1 program: it has no function `{entry}`")));
    }
    Ok(())
}

/// Makes an instance, and calls its export `entry`.
pub(crate) fn enter(process: &Process, module: &Ready, entry: &str, argv: &[&[u8]]) -> Result<Ending, Failure> {
    check_entry(module, entry)?;
    let (mailbox, mut descriptors) = (Arc::<Mutex<Mailbox>>::default(), preview1::Table::default());
    let guest = Guest { mailbox: mailbox.clone(), memory: None, allowance: Allowance::new()? };
    let mut store = new_store(guest, |guest| &mut guest.allowance)?;
    let serve = || {
        let Mailbox { request, arguments, answer } = &mut *lock(&mailbox);
        let Some((index, Lent(mut memory))) = request.take() else { return Ok(false) };
        #[allow(unsafe_code)]
        // SAFETY: the guest is suspended until the next poll, so nothing else uses its memory, and that cannot move.
        let memory = unsafe { memory.as_mut() };
        *answer = (IMPORTS[index].body)(&mut Call { process, memory, arguments, argv, descriptors: &mut descriptors })?;
        Ok(true)
    };
    let ended = drive(process, serve, async {
        let instance = module.instantiate_async(&mut *store).await?;
        instance.get_typed_func::<(), ()>(&mut *store, entry)?.call_async(&mut *store, ()).await.map(|()| instance)
    });
    match ended {
        Ok(Ok(instance)) => Ok(Ending::Returned(store, instance)),
        Ok(Err(error)) => Err(trapped(process, error)),
        Err(Interrupt::Exit(status)) => Ok(Ending::Exited(status)),
        Err(Interrupt::Stopped) => Err(Failure::Stopped),
    }
}

pub(crate) fn run(process: &Process, module: &Ready, argv: &[&[u8]]) -> Result<u8, Failure> {
    enter(process, module, START, argv).map(|ending| if let Ending::Exited(status) = ending { status } else { 0 })
}
