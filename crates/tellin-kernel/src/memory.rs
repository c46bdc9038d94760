//! The memory meter of the running call.
//!
//! The meter is a thread-local, installed around each call, so values charge and release themselves with no handle.
//! What is still charged when a call ends is the next call's baseline. Outside a call nothing is limited.
//! Once a call has branches, the limit of each thread's meter is a lease on the call's, which grows and shrinks.

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use crate::branches::shares::Lease;
pub use crate::counted::Counted;
pub use crate::text::Text;
use crate::{Errno, Result, fuel};

thread_local! {
    static USED: Cell<usize> = const { Cell::new(0) };
    static PEAK: Cell<usize> = const { Cell::new(0) };
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static EXCEEDED: Cell<bool> = const { Cell::new(false) };
    /// The scope drops it. With no destructor here, a meter works while its thread ends.
    static LEASE: Cell<ManuallyDrop<Option<Lease>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// What a lease takes beyond its need, so that it is seldom changed.
const LEASE_SLACK: usize = 32 << 10;

fn swap_lease(lease: Option<Lease>) -> Option<Lease> {
    ManuallyDrop::into_inner(LEASE.replace(ManuallyDrop::new(lease)))
}

fn with_lease<T>(body: impl FnOnce(&mut Lease) -> T) -> Option<T> {
    let mut lease = swap_lease(None);
    let result = lease.as_mut().map(body);
    swap_lease(lease);
    result
}

/// Fits the lease to `used`, if there is one and the pool allows.
#[cold]
fn fit_lease(used: usize) -> bool {
    let fit = |lease: &mut Lease| {
        (lease.resize(used.saturating_add(LEASE_SLACK)) || lease.resize(used)).then(|| lease.size())
    };
    let Some(size) = with_lease(fit).flatten() else { return false };
    LIMIT.set(size);
    PEAK.set(PEAK.get().min(size));
    true
}

/// Gives back what this thread's lease no longer needs.
pub(crate) fn settle() {
    if LIMIT.get().saturating_sub(USED.get()) > 2 * LEASE_SLACK {
        fit_lease(USED.get());
    }
}

/// An empty lease on this call's memory, which its threads share from now on.
pub(crate) fn lease() -> Lease {
    with_lease(|lease| lease.another()).unwrap_or_else(|| {
        let lease = Lease::on_pool(LIMIT.get(), PEAK.get());
        swap_lease(Some(lease.another()));
        fit_lease(USED.get());
        lease
    })
}

/// Charges `size` bytes that are about to be allocated. Failure ends the call, and charges nothing.
#[inline]
pub fn charge(size: usize) -> Result<()> {
    let used = USED.get().saturating_add(size);
    if used > PEAK.get() {
        if used > isize::MAX as usize || used > LIMIT.get() && !fit_lease(used) {
            return Err(refuse());
        }
        PEAK.set(used);
    }
    USED.set(used);
    Ok(())
}

/// Charges `size` bytes without failing: going over the limit ends the call at its next tick. For small sizes.
#[inline]
pub fn note(size: usize) {
    if charge(size).is_err() {
        USED.set(USED.get().saturating_add(size));
    }
}

#[inline]
pub fn release(size: usize) {
    USED.set(USED.get().saturating_sub(size));
}

pub fn used() -> usize {
    USED.get()
}

/// What may still be charged.
pub fn available() -> usize {
    LIMIT.get().saturating_sub(USED.get()).saturating_add(with_lease(|lease| lease.unlent()).unwrap_or(0))
}

#[cold]
pub(crate) fn refuse() -> Errno {
    EXCEEDED.set(true);
    fuel::interrupt();
    Errno::Stopped
}

/// Runs `body`, which copies or drops a sandbox's values, without touching the meter of any call around it.
pub fn unmetered<T>(body: impl FnOnce() -> T) -> T {
    let (_fuel, _meter) = (fuel::Scope::enter(), Scope::enter(0, None));
    body()
}

/// Starts afresh with what is charged now as the baseline, as the next call would.
pub(crate) fn renew(limit: Option<usize>) {
    drop(ManuallyDrop::new(Scope::enter(USED.get(), limit)).4.take());
}

pub(crate) fn is_exceeded() -> bool {
    EXCEEDED.get()
}

pub(crate) fn peak() -> usize {
    with_lease(|lease| lease.peak()).unwrap_or(PEAK.get())
}

/// Installs a meter until dropped, then restores that of the enclosing call, if any.
pub(crate) struct Scope(usize, usize, usize, bool, Option<Lease>);

impl Scope {
    /// A baseline near the limit gets a little room beyond it, so that a script can still run `unset`. The room
    /// halves each time that it is filled, so the total stays bounded.
    pub(crate) fn enter(baseline: usize, limit: Option<usize>) -> Scope {
        let limit = limit
            .map_or(usize::MAX, |limit| limit.max(baseline.midpoint(limit.saturating_add((limit / 8).min(4 << 20)))));
        let peak = baseline.min(limit);
        Scope(
            USED.replace(baseline),
            PEAK.replace(peak),
            LIMIT.replace(limit),
            EXCEEDED.replace(false),
            swap_lease(None),
        )
    }

    /// The meter of a branch.
    pub(crate) fn leasing(lease: Lease) -> Scope {
        Scope(USED.replace(0), PEAK.replace(0), LIMIT.replace(0), EXCEEDED.replace(false), swap_lease(Some(lease)))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        USED.set(self.0);
        PEAK.set(self.1);
        LIMIT.set(self.2);
        EXCEEDED.set(self.3);
        swap_lease(self.4.take());
    }
}

/// An amount of memory that stays charged until this is dropped.
#[derive(Debug, Default)]
pub struct Charge(usize);

impl Charge {
    #[inline]
    pub fn new(size: usize) -> Result<Charge> {
        charge(size).map(|()| Charge(size))
    }

    /// Like [`Charge::new`], by way of [`note`].
    #[inline]
    pub fn noted(size: usize) -> Charge {
        note(size);
        Charge(size)
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0
    }

    #[inline]
    pub fn grow(&mut self, size: usize) -> Result<()> {
        charge(size).map(|()| self.0 += size)
    }

    /// Like [`Charge::grow`], by way of [`note`].
    #[inline]
    pub fn note(&mut self, size: usize) {
        note(size);
        self.0 = self.0.saturating_add(size);
    }

    #[inline]
    pub fn shrink(&mut self, size: usize) {
        let size = size.min(self.0);
        release(size);
        self.0 -= size;
    }

    /// Grows or shrinks to `size`.
    #[inline]
    pub fn set(&mut self, size: usize) -> Result<()> {
        self.shrink(self.0.saturating_sub(size));
        self.grow(size - self.0)
    }
}

/// It is cloned with the data that it stands for, and pays the fuel for that copy.
impl Clone for Charge {
    #[inline]
    fn clone(&self) -> Self {
        fuel::burn(self.0 / fuel::BYTES_PER_UNIT);
        Charge::noted(self.0)
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        release(self.0);
    }
}

/// A byte vector whose capacity is charged before it is allocated.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    #[inline]
    pub const fn new() -> Buffer {
        Buffer(Vec::new())
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Result<Buffer> {
        let mut buffer = Buffer::new();
        buffer.grow_to(capacity)?;
        Ok(buffer)
    }

    pub fn from_slice(bytes: &[u8]) -> Result<Buffer> {
        let mut buffer = Buffer::with_capacity(bytes.len())?;
        buffer.0.extend_from_slice(bytes);
        Ok(buffer)
    }

    /// Takes over a vector that already exists, by way of [`note`].
    pub fn from_vec(bytes: Vec<u8>) -> Buffer {
        note(bytes.capacity());
        Buffer(bytes)
    }

    /// Gives up the bytes, and with them the charge.
    pub fn into_vec(mut self) -> Vec<u8> {
        release(self.0.capacity());
        std::mem::take(&mut self.0)
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        if additional > self.0.capacity() - self.0.len() { self.grow(additional) } else { Ok(()) }
    }

    /// Doubles, but near the limit takes only half of what is left, so that data which fits is not refused.
    #[inline(never)]
    fn grow(&mut self, additional: usize) -> Result<()> {
        let capacity = self.0.capacity();
        let ample = capacity + capacity.max(32).min(available() / 2);
        self.grow_to(self.0.len().saturating_add(additional).max(ample))
    }

    fn grow_to(&mut self, capacity: usize) -> Result<()> {
        let growth = capacity - self.0.capacity();
        charge(growth)?;
        self.0.try_reserve_exact(capacity - self.0.len()).map_err(|_| {
            release(growth);
            refuse()
        })
    }

    #[inline]
    pub fn push(&mut self, byte: u8) -> Result<()> {
        self.reserve(1)?;
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        self.reserve(bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub fn resize(&mut self, length: usize, fill: u8) -> Result<()> {
        self.reserve(length.saturating_sub(self.0.len()))?;
        self.0.resize(length, fill);
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u8> {
        self.0.pop()
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Removes the first `count` bytes, moving the rest down.
    #[inline]
    pub fn drain_front(&mut self, count: usize) {
        self.0.drain(..count.min(self.0.len()));
    }

    pub fn shrink_to_fit(&mut self) {
        let before = self.0.capacity();
        self.0.shrink_to_fit();
        release(before - self.0.capacity());
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Buffer::from_vec(self.0.clone())
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        release(self.0.capacity());
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl AsRef<[u8]> for Buffer {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.extend(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
