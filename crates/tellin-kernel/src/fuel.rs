//! Fuel, the deterministic measure of work. It decides when tasks switch, and drives the virtual clock.
//!
//! The counter is a thread-local so that a tick is one subtraction, and so that the memory meter can trip it.

use std::cell::Cell;
use std::time::Duration;

/// Fuel between two looks at the deadline, the cancellation flag and the other tasks.
const QUANTUM: i64 = 20_000;
const NANOSECONDS_PER_UNIT: u64 = 10;
/// The cost of a kernel call that stays in memory.
pub(crate) const KERNEL_CALL: usize = 8;
/// The cost of a request that leaves the sandbox.
pub(crate) const HOST_REQUEST: usize = 256;
pub(crate) const BYTES_PER_UNIT: usize = 64;

thread_local! {
    static LEFT: Cell<i64> = const { Cell::new(QUANTUM) };
    /// What will have been spent when `LEFT` reaches zero.
    static SPENT_AT_ZERO: Cell<i64> = const { Cell::new(QUANTUM) };
}

/// Spends fuel, and tells whether the quantum has run out.
#[inline(always)]
pub(crate) fn burn(units: usize) -> bool {
    let left = LEFT.get().wrapping_sub((units as u64).min(1 << 32) as i64);
    LEFT.set(left);
    left < 0
}

/// Accounts for work where no process is at hand. The next tick acts on it.
#[inline]
pub fn spend_fuel(units: usize) {
    burn(units);
}

fn set_left(left: i64) {
    SPENT_AT_ZERO.set(spent().wrapping_add(left));
    LEFT.set(left);
}

pub(crate) fn refill() {
    set_left(QUANTUM);
}

/// Sends the next tick down its slow path.
pub(crate) fn interrupt() {
    set_left(-1);
}

fn spent() -> i64 {
    SPENT_AT_ZERO.get().wrapping_sub(LEFT.get())
}

/// The fuel that this call has spent, as processor time.
pub(crate) fn elapsed() -> Duration {
    Duration::from_nanos((spent() as u64).saturating_mul(NANOSECONDS_PER_UNIT))
}

/// Counts from zero until dropped, then gives the counter back to the enclosing call, if any.
pub(crate) struct Scope(i64, i64);

impl Scope {
    pub(crate) fn enter() -> Scope {
        Scope(LEFT.replace(QUANTUM), SPENT_AT_ZERO.replace(QUANTUM))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        LEFT.set(self.0);
        SPENT_AT_ZERO.set(self.1);
    }
}
