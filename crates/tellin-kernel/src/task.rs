//! Tasks: stackful coroutines on pooled stacks. All of the kernel's unsafe code is here.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::rc::Rc;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use smallvec::SmallVec;

use crate::memory::Charge;

const STACK_SIZE: usize = 8 << 20;
/// What must be left of a stack at each check, for the frames that run before the next one.
const HEADROOM: usize = 1 << 20;
/// Stack use is charged in steps of this size, beyond the first. A stack that went past the first is not pooled.
const STACK_STEP: usize = 256 << 10;
/// The charge for the pages that a shallow task touches.
pub(crate) const TASK_CHARGE: usize = 32 << 10;
const POOL_SIZE: usize = 16;

thread_local! {
    static POOL: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    /// The task that is inside `resume` on this thread.
    static RUNNING: Cell<Option<NonNull<Task>>> = const { Cell::new(None) };
}

/// Runs the embedder's code on the stack that the call was made from. Interpreters such as Python's measure their
/// stack, and a task's is not theirs. `body` cannot suspend the task.
pub fn on_callers_stack<T>(body: impl FnOnce() -> T) -> T {
    struct SameThread<F>(F);
    // SAFETY: it never leaves this thread. The bound only keeps a yielder out of the closure, and `body` has none.
    unsafe impl<F> Send for SameThread<F> {}
    // SAFETY: `resume` borrows the task for as long as it is noted there.
    let task = RUNNING.get().map(|task| unsafe { task.as_ref() });
    let Some(yielder) = task.and_then(Task::own_yielder) else { return body() };
    let body = SameThread(body);
    // SAFETY: the yielder lives at the base of this coroutine's stack, and we are running on that stack.
    unsafe { yielder.as_ref() }.on_parent_stack(move || { body }.0())
}

pub(crate) type Errand = Box<dyn FnOnce() + Send>;

/// Gives `body` to `send`, for another thread to run, and waits for that. A panic in it goes on here.
pub(crate) fn run_elsewhere<T: Send>(body: impl FnOnce() -> T + Send, send: impl FnOnce(Errand)) -> T {
    let mut place = (Some(body), None);
    let (done, waiting) = std::sync::mpsc::channel::<()>();
    /// Waits until the errand has been dropped, whether or not it ran, and even if `send` panics.
    struct Wait(std::sync::mpsc::Receiver<()>);
    impl Drop for Wait {
        fn drop(&mut self) {
            let _ = self.0.recv();
        }
    }
    let (wait, (body, result)) = (Wait(waiting), &mut place);
    let errand: Box<dyn FnOnce() + Send + '_> = Box::new(move || {
        *result = body.take().map(|body| std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)));
        drop(done);
    });
    // SAFETY: the errand only borrows `place`, which it does not use once `done` has gone, and `wait` waits for that.
    send(unsafe { std::mem::transmute::<Box<dyn FnOnce() + Send + '_>, Errand>(errand) });
    drop(wait);
    let result = place.1.unwrap_or_else(|| Err(Box::new("a callback was never run")));
    result.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}

pub(crate) type RunQueue = Rc<RefCell<VecDeque<Rc<Task>>>>;

pub(crate) struct Task {
    coroutine: Cell<Option<Coroutine<(), (), ()>>>,
    /// Set only while this task's own code is running.
    yielder: Cell<Option<NonNull<Yielder<(), ()>>>>,
    queue: RunQueue,
    /// Whether a wake has nothing to do: the task is queued already, or has finished.
    awake: Cell<bool>,
    stack_base: usize,
    /// The lowest address that has been paid for.
    stack_floor: Cell<usize>,
    stack_charge: RefCell<Charge>,
}

pub(crate) enum StackError {
    Full,
    OutOfMemory,
}

impl Task {
    /// Queues a task that runs `body`, or gives `None` if the host has no stack to give.
    pub(crate) fn spawn(queue: &RunQueue, body: Box<dyn FnOnce()>) -> Option<Rc<Task>> {
        // SAFETY: the body borrows nothing.
        unsafe { Task::spawn_borrowing(queue, body) }
    }

    /// Queues a task whose body borrows from the caller, and calls `drive`, which should run it to its end.
    pub(crate) fn scope(queue: &RunQueue, body: Box<dyn FnOnce() + '_>, drive: impl FnOnce(Rc<Task>)) -> Option<()> {
        struct Discard(Rc<Task>);
        impl Drop for Discard {
            fn drop(&mut self) {
                drop(self.0.coroutine.take());
            }
        }
        // SAFETY: `Discard` drops the coroutine, unwinding it if it has not finished, before the borrows end. It is
        // never running then, as a coroutine is resumed only inside `drive`.
        let task = Discard(unsafe { Task::spawn_borrowing(queue, body) }?);
        drive(task.0.clone());
        Some(())
    }

    /// # Safety
    /// The coroutine must finish, or be dropped, before what `body` borrows goes away.
    unsafe fn spawn_borrowing(queue: &RunQueue, body: Box<dyn FnOnce() + '_>) -> Option<Rc<Task>> {
        let pooled = POOL.try_with(|pool| pool.borrow_mut().pop()).ok().flatten();
        let stack = pooled.or_else(|| DefaultStack::new(STACK_SIZE).ok())?;
        let stack_base = stack.base().get();
        let task = Rc::new(Task {
            coroutine: Cell::new(None),
            yielder: Cell::new(None),
            queue: queue.clone(),
            awake: Cell::new(false),
            stack_base,
            stack_floor: Cell::new(stack_base - STACK_STEP),
            stack_charge: RefCell::default(),
        });
        let own = task.clone();
        let entry = move |yielder: &Yielder<(), ()>, ()| {
            own.yielder.set(Some(NonNull::from(yielder)));
            body();
        };
        // SAFETY: the caller keeps the borrows alive.
        task.coroutine.set(Some(unsafe { Coroutine::with_stack_unchecked(stack, entry) }));
        task.wake();
        Some(task)
    }

    /// Queues the task. Waking is always harmless, because every wait tests its condition again.
    #[inline]
    pub(crate) fn wake(self: &Rc<Task>) {
        if !self.awake.replace(true) {
            self.queue.borrow_mut().push_back(self.clone());
        }
    }

    /// Runs the task until it suspends, and tells whether it has just finished.
    pub(crate) fn resume(&self) -> bool {
        let Some(mut coroutine) = self.coroutine.take() else { return false };
        self.awake.set(false);
        struct Restore(Option<NonNull<Task>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                RUNNING.set(self.0);
            }
        }
        let _outer = Restore(RUNNING.replace(Some(NonNull::from(self))));
        if let CoroutineResult::Yield(()) = coroutine.resume(()) {
            self.coroutine.set(Some(coroutine));
            return false;
        }
        self.yielder.set(None);
        self.awake.set(true);
        if self.stack_charge.take().size() == 0 {
            // The pool is gone only while the thread is ending, and then the stack is simply unmapped.
            let _ = POOL.try_with(|pool| {
                let mut pool = pool.borrow_mut();
                if pool.len() < POOL_SIZE {
                    pool.push(coroutine.into_stack());
                }
            });
        }
        true
    }

    /// Gives control back to the scheduler. This is the only place where a task is suspended. It refuses, giving
    /// `false`, unless it is called on the task's own stack.
    pub(crate) fn suspend(&self) -> bool {
        let Some(yielder) = self.own_yielder() else { return false };
        self.yielder.set(None);
        // SAFETY: the yielder lives at the base of this coroutine's stack, and we are running on that stack.
        unsafe { yielder.as_ref() }.suspend(());
        self.yielder.set(Some(yielder));
        true
    }

    /// `None` unless the caller is on this task's stack.
    #[inline]
    fn own_yielder(&self) -> Option<NonNull<Yielder<(), ()>>> {
        self.yielder.get().filter(|_| self.stack_base.wrapping_sub(stack_pointer()) < STACK_SIZE)
    }

    pub(crate) fn stack_floor(&self) -> usize {
        self.stack_floor.get()
    }

    /// Pays for the stack down to the caller's frame.
    #[cold]
    pub(crate) fn deepen_stack(&self) -> Result<(), StackError> {
        let depth = self.stack_base.saturating_sub(stack_pointer()).next_multiple_of(STACK_STEP);
        if depth > STACK_SIZE - HEADROOM {
            return Err(StackError::Full);
        }
        self.stack_charge.borrow_mut().set(depth).map_err(|_| StackError::OutOfMemory)?;
        self.stack_floor.set(self.stack_base - depth);
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

/// The tasks that wait for one thing to happen.
#[derive(Default)]
pub(crate) struct Waiters(RefCell<SmallVec<[Rc<Task>; 1]>>);

impl Waiters {
    pub(crate) fn add(&self, task: &Rc<Task>) {
        let mut tasks = self.0.borrow_mut();
        tasks.retain(|waiting| !waiting.awake.get() && !Rc::ptr_eq(waiting, task));
        tasks.push(task.clone());
    }

    #[inline]
    pub(crate) fn wake_all(&self) {
        if !self.is_empty() {
            self.0.take().iter().for_each(Task::wake);
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub(crate) fn forget(&self) {
        std::mem::forget(self.0.take());
    }

    pub(crate) fn remove(&self, task: &Rc<Task>) {
        self.0.borrow_mut().retain(|waiting| !Rc::ptr_eq(waiting, task));
    }
}
