//! Components of the world `tellin:plugin`. Whoever invokes one runs its scripts.

use std::sync::{Arc, Mutex};

use tellin_kernel::memory::{self, Charge};
use tellin_kernel::{Process, Result as KernelResult};
use wasmtime::Store;
use wasmtime::component::{Component, HasSelf, Linker};

pub use self::world::exports::tellin::plugin::tools::{Failure as ToolFailure, Tool};
use self::world::tellin::plugin::shell;
pub use self::world::tellin::plugin::shell::{Captured, Failure as ShellFailure, Limits, Output, Request};
use crate::Failure;
use crate::call::Interrupt;
use crate::instance::{Allowance, drive, new_store, suspend, trapped};
use crate::modules::{self, lock};

mod world {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "plugin",
        imports: { default: async | trappable },
        exports: { default: async },
    });
}

pub(crate) type Ready = world::PluginPre<Tenant>;
pub type Answer = Result<Output, ShellFailure>;

/// The most that a plugin can hand over at once. Its lists may all point at the same bytes.
const LARGEST_VALUE: usize = 128 << 20;

#[derive(Default)]
struct Mailbox {
    request: Option<Request>,
    answer: Option<Answer>,
}

/// What a store holds.
pub(crate) struct Tenant {
    mailbox: Arc<Mutex<Mailbox>>,
    allowance: Allowance,
}

impl shell::Host for Tenant {
    async fn run(&mut self, request: Request) -> wasmtime::Result<Answer> {
        lock(&self.mailbox).request = Some(request);
        suspend().await;
        lock(&self.mailbox).answer.take().ok_or_else(|| wasmtime::Error::msg("the shell gave no answer"))
    }
}

pub(crate) fn link(component: &Component) -> Result<Ready, String> {
    let mut linker = Linker::new(component.engine());
    let ready = world::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |tenant| tenant)
        .and_then(|()| linker.instantiate_pre(component))
        .and_then(Ready::new);
    ready.map_err(|error| format!("it is not of the world tellin:plugin/plugin@1: {error:#}"))
}

/// Why a plugin gave no answer.
pub enum Fault {
    /// The call is over, and knows why.
    Stopped,
    /// With the status for it.
    Told(u8, String),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Fault {
        match failure {
            Failure::Stopped => Fault::Stopped,
            Failure::Told(status, message) => Fault::Told(status, message),
        }
    }
}

/// A component, and the SHA-256 of it that the caller has taken.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub bytes: &'a [u8],
    pub digest: &'a str,
}

/// Makes an instance, and does `work` with it.
fn enter<T>(
    process: &Process,
    source: Source,
    mut run: impl FnMut(Request) -> KernelResult<Answer>,
    work: impl AsyncFnOnce(&mut Store<Tenant>, world::Plugin) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let (ready, mailbox) = (modules::of_component(process, source)?, Arc::<Mutex<Mailbox>>::default());
    let tenant = Tenant { mailbox: mailbox.clone(), allowance: Allowance::new()? };
    let mut store = new_store(tenant, |tenant| &mut tenant.allowance)?;
    store.set_hostcall_fuel(memory::available().min(LARGEST_VALUE));
    // An answer counts until the next request, by when the plugin has its own copy.
    let mut held = Charge::noted(0);
    let serve = || {
        let Some(request) = lock(&mailbox).request.take() else { return Ok(false) };
        let texts = request.args.iter().chain(request.env.iter().flat_map(|(name, value)| [name, value]));
        let size = texts.map(|text| text.len() + size_of::<String>()).sum::<usize>() + request.script.len();
        let answer = held.set(size).and_then(|()| run(request)).or(Err(Interrupt::Stopped))?;
        if let Ok(output) | Err(ShellFailure::TimedOut(output)) = &answer {
            held.set(output.stdout.bytes.len() + output.stderr.bytes.len()).or(Err(Interrupt::Stopped))?;
        }
        lock(&mailbox).answer = Some(answer);
        Ok(true)
    };
    let ended = drive(process, serve, async {
        let plugin = ready.instantiate_async(&mut *store).await?;
        work(&mut store, plugin).await
    });
    ended.or(Err(Failure::Stopped))?.map_err(|error| trapped(process, error))
}

pub fn list(process: &Process, source: Source) -> Result<Vec<Tool>, Fault> {
    let refuse = |_| Ok(Err(ShellFailure::Denied("there is no shell while tools are listed".to_owned())));
    Ok(enter(process, source, refuse, async |store, plugin| plugin.tellin_plugin_tools().call_list(store).await)?)
}

pub fn call(
    process: &Process,
    source: Source,
    (tool, input): (&str, &str),
    run: impl FnMut(Request) -> KernelResult<Answer>,
) -> Result<Result<String, ToolFailure>, Fault> {
    Ok(enter(process, source, run, async |store, plugin| {
        plugin.tellin_plugin_tools().call_call(store, tool, input).await
    })?)
}
