//! What lasts from call to call, and how a call is set up and wound down.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use crate::branches::link::Link;
use crate::broker::{Broker, Chronicle, Heritage};
use crate::budget::Budget;
use crate::call::Call;
use crate::filesystem::{Filesystem, Node, Volume};
use crate::process::{ProcessTable, ROOT_PID};
use crate::programs::Programs;
use crate::scheduler::Scheduler;
use crate::task::Task;
use crate::{
    AddedProgram, Change, DiskUsage, Errno, ExitStatus, Grants, Host, Limit, Limits, Mounted, Notice, Pid, Process,
    ProgramTable, Signal, Stop, fuel, memory,
};

const UMASK: u32 = 0o022;

/// A sandbox between calls: plain data, with no thread or stack. A clone shares its files copy-on-write.
#[derive(Clone)]
pub struct Kernel {
    filesystem: Filesystem,
    programs: Arc<Programs>,
    grants: Arc<Grants>,
    directory: Node,
    umask: u32,
    last_pid: Pid,
    memory: usize,
    chronicle: Chronicle,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions {
    pub limits: Limits,
    /// The call is the embedder's own: permission bits do not apply, and it may mount.
    pub privileged: bool,
    /// The root process's changes of directory end with the call.
    pub keep_directory: bool,
}

#[derive(Debug)]
pub struct CallReport {
    /// The root process's status. It means nothing if the call was stopped.
    pub status: ExitStatus,
    pub stop: Option<Stop>,
    /// Why the last of the live output could not be written.
    pub output_error: Option<Errno>,
    pub notices: Vec<Notice>,
    pub changes: Vec<Change>,
    pub peak_memory: usize,
    pub disk: DiskUsage,
    pub commands: u64,
    /// The script line that the root process last gave as its origin.
    pub line: u32,
}

impl Kernel {
    /// A kernel with the base filesystem and these programs in `/usr/bin`. Build one and clone it for each sandbox.
    pub fn new(tables: &[ProgramTable]) -> Kernel {
        let programs = Arc::new(Programs::new(tables));
        let (filesystem, home) = Filesystem::base(programs.clone());
        let chronicle = Chronicle::default();
        Kernel {
            filesystem,
            programs,
            grants: Arc::default(),
            directory: home,
            umask: UMASK,
            last_pid: ROOT_PID,
            memory: 0,
            chronicle,
        }
    }

    pub fn support_wasm(&mut self, support: crate::WasmSupport) {
        self.filesystem.set_libraries(&support);
        Arc::make_mut(&mut self.programs).wasm = Some(support);
    }

    /// Lets any other program on `PATH` go before these, wherever it stands. They have no namesake on a real machine,
    /// so a script that uses such a name means a program of its own.
    pub fn let_yield(&mut self, names: impl IntoIterator<Item = &'static str>) {
        Arc::make_mut(&mut self.programs).yielding = names.into_iter().collect();
    }

    /// Says which programs run in a call on the real machine.
    pub fn choose_programs(&mut self, choice: crate::real::Choice) {
        Arc::make_mut(&mut self.programs).choice = Some(choice);
    }

    /// Makes randomness repeatable and the clock virtual.
    pub fn seed(&mut self, seed: u64) {
        self.chronicle = Chronicle { seeded: Some(fastrand::Rng::with_seed(seed)), ..Chronicle::default() };
    }

    pub fn grants(&self) -> &Grants {
        &self.grants
    }

    pub fn grants_mut(&mut self) -> &mut Grants {
        Arc::make_mut(&mut self.grants)
    }

    /// Adds a program to this kernel's `/usr/bin`, in place of any with that name.
    pub fn add_program(&mut self, name: &[u8], program: AddedProgram) {
        Arc::make_mut(&mut self.programs).add(name, program);
        self.filesystem.set_programs(self.programs.clone());
    }

    /// The embedder's mounts, in the order that they were made.
    pub fn mounted(&self) -> Vec<Mounted> {
        self.filesystem.mounted()
    }

    /// This kernel with a new sandbox's files and no mounts, for stored state to be loaded into.
    pub fn emptied(&self) -> Kernel {
        let (mut filesystem, directory) = Filesystem::base(self.programs.clone());
        self.programs.wasm.iter().for_each(|wasm| filesystem.set_libraries(wasm));
        Kernel { filesystem, directory, umask: UMASK, memory: 0, ..self.clone() }
    }

    /// Takes the files, directory, umask and memory account of `other`. The programs, grants and clock stay.
    pub fn restore(&mut self, other: Kernel) {
        let Kernel { filesystem, directory, umask, memory, .. } = other;
        (self.filesystem, self.directory, self.umask, self.memory) = (filesystem, directory, umask, memory);
        self.filesystem.set_programs(self.programs.clone());
    }

    pub fn disk_usage(&self) -> DiskUsage {
        self.filesystem.usage()
    }

    /// What earlier calls have left charged.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Memory that a snapshot shares is not released when the sandbox lets go of it, so the account can run high.
    pub fn lower_memory(&mut self, measured: usize) {
        self.memory = self.memory.min(measured);
    }

    /// Runs `body` outside any call, adding what it charges to this kernel's baseline.
    pub fn metered<T>(&mut self, body: impl FnOnce() -> T) -> T {
        let _meter = memory::Scope::enter(self.memory, None);
        let result = body();
        self.memory = memory::used();
        result
    }

    /// Runs `root` as the root process, and returns when it and all that it started have ended.
    pub fn call(&mut self, host: Rc<dyn Host>, options: CallOptions, root: impl FnOnce(&Process) -> u8) -> CallReport {
        let _fuel = fuel::Scope::enter();
        let _meter = memory::Scope::enter(self.memory, options.limits.memory);
        let call = self.begin(host, &options, None);
        self.run(&call, options.keep_directory, root)
    }

    pub(crate) fn run(
        &mut self,
        call: &Rc<Call>,
        keep_directory: bool,
        root: impl FnOnce(&Process) -> u8,
    ) -> CallReport {
        let process = Process::root(call, self.directory.clone(), self.umask);
        let state = process.state();
        let mut status = ExitStatus::Signaled(Signal::KILL);
        let body = Box::new(|| {
            status = process.run_as_task(root);
            if call.machine.is_some() && matches!(status, ExitStatus::Signaled(_)) {
                call.end_jobs();
            }
            call.end_root();
        });
        let driven = Task::scope(&call.scheduler.queue, body, |task| {
            state.start_on(task);
            call.scheduler.live_tasks.set(1);
            call.drive();
        });
        if driven.is_none() {
            call.budget.exceed(Limit::Memory);
        }
        if !keep_directory {
            self.directory = state.directory();
        }
        self.umask = state.umask();
        let line = state.origin().line;
        drop(state);
        CallReport { line, ..self.finish(call, status) }
    }

    pub(crate) fn into_filesystem(self) -> Filesystem {
        self.filesystem
    }

    pub(crate) fn begin(
        &mut self,
        host: Rc<dyn Host>,
        options: &CallOptions,
        parent: Option<(Arc<Link>, Heritage)>,
    ) -> Rc<Call> {
        let budget = Rc::new(Budget::new(options.limits));
        let system = host.system();
        let processes = Rc::new(ProcessTable::new(system.as_deref().map_or(self.last_pid, crate::real::inner_pids)));
        let (parent, heritage) = parent.unzip();
        let broker = Broker::new(host, &self.chronicle, self.grants.clone(), budget.clone(), processes.clone());
        let broker = Rc::new(heritage.into_iter().fold(broker, Broker::inherited));
        // The files are moved rather than cloned, so that a write finds them unshared and copies nothing.
        let volume = Volume::new(self.filesystem.take(), budget.clone(), broker.clone(), options.privileged);
        Rc::new(Call {
            budget,
            broker,
            scheduler: Scheduler::default(),
            processes,
            volume: Rc::new(RefCell::new(volume)),
            programs: self.programs.clone(),
            fifos: RefCell::default(),
            locks: RefCell::default(),
            range_locks: RefCell::default(),
            pipes_made: Cell::new(0),
            root_ended: Cell::new(false),
            linger_deadline: Cell::new(None),
            began_panicking: std::thread::panicking(),
            parent,
            desk: Default::default(),
            threads: Cell::new(0),
            terminal: Default::default(),
            machine: system.map(crate::real::Machine::new),
        })
    }

    fn finish(&mut self, call: &Call, status: ExitStatus) -> CallReport {
        let mut volume = call.volume.borrow_mut();
        let changes = call.contain(|| volume.end_call()).unwrap_or_default();
        self.filesystem = volume.take_filesystem();
        self.last_pid = call.processes.last_pid();
        self.chronicle = call.broker.chronicle();
        call.broker.conclude(status.code());
        self.memory = memory::used();
        CallReport {
            status,
            stop: call.budget.stop(),
            output_error: call.broker.unreported_error(),
            notices: call.budget.notices.take(),
            changes,
            peak_memory: memory::peak(),
            disk: self.filesystem.usage(),
            commands: call.budget.commands.get(),
            line: 0,
        }
    }
}

impl Process {
    /// The sandbox as it is now, in this process's directory, for a thread of the host's to read its files through.
    /// It costs the same for any size. Nothing that is done in it is audited, and nothing comes back from it.
    pub fn snapshot(&self) -> Kernel {
        let call = self.call();
        Kernel {
            filesystem: call.volume.borrow().filesystem().clone(),
            programs: call.programs.clone(),
            grants: Arc::new(Grants { paths: self.grants().paths.clone(), ..Grants::default() }),
            directory: self.state().directory(),
            umask: self.umask(),
            last_pid: ROOT_PID,
            memory: 0,
            chronicle: Chronicle::default(),
        }
    }

    /// The sandbox as it is now, for a branch. The first child there has a pid that no other branch's has.
    pub(crate) fn fork_kernel(&self) -> Kernel {
        let Call { broker, processes, .. } = self.call();
        let (grants, chronicle) = (broker.grants.clone(), broker.chronicle_for_branch());
        Kernel { grants, chronicle, last_pid: processes.next_pid() - 1, ..self.snapshot() }
    }
}
