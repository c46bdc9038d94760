//! The clocks, randomness and the waits, each asked of the host or of the journal.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Broker, VIRTUAL_EPOCH};
use crate::journal::{Clock, Polled, Question};
use crate::{Errno, Result, Timestamp, fuel};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Interruption {
    Timeout,
    Cancellation,
}

/// The name that a process runs under, which keeps its questions apart from those of other programs.
fn program(command_line: &[u8]) -> &[u8] {
    command_line.split(|byte| *byte == b' ').next().unwrap_or_default()
}

impl crate::Process {
    /// Notes which build of `name` runs, and under replay diverges if the journal has another.
    pub fn pin(&self, name: &str, build: &str) -> Result<()> {
        let (broker, asked) = (self.broker(), &|| format!("to run {name}"));
        match broker.steady(&Question::Build.about(name.as_bytes()), asked, || build.to_owned())? {
            recorded if recorded == build => Ok(()),
            _ => Err(broker.diverge(&format!("the journal was recorded with another build of {name}"))),
        }
    }

    /// Waits for pure work on another thread. `is_done` may block for a few milliseconds. No other task runs and no
    /// fuel is spent, so a script runs the same whether the work was needed or not. A timeout or a cancel ends it.
    pub fn await_pure_work(&self, mut is_done: impl FnMut() -> bool) -> Result<()> {
        while !is_done() {
            if self.broker().host.is_cancelled() || self.broker().time_left() == Some(Duration::ZERO) {
                self.yield_now()?;
            }
        }
        Ok(())
    }
}

impl Broker {
    pub(crate) fn is_virtual(&self) -> bool {
        self.seeded.is_some()
    }

    /// Real time since the call began.
    pub(crate) fn elapsed(&self) -> Duration {
        if !self.has_journal() {
            return self.host.ambient().elapsed();
        }
        let time = self.reading(Clock::Elapsed, || self.host.ambient().elapsed().as_nanos() as i128);
        self.latest.update(|latest| latest.max(Duration::from_nanos(time.try_into().unwrap_or(0))));
        self.latest.get()
    }

    pub(crate) fn monotonic(&self) -> Duration {
        self.origin.get().saturating_add(if self.is_virtual() { fuel::elapsed() } else { self.elapsed() })
    }

    /// The time of day, for the kernel's own use.
    #[inline]
    pub(crate) fn now(&self) -> Timestamp {
        if self.is_virtual() {
            return VIRTUAL_EPOCH + self.monotonic().as_nanos() as Timestamp;
        }
        self.reading(Clock::Wall, || self.host.ambient().now())
    }

    /// The time of day, for a program. If the recorded script asks more often in a later release, it gets the
    /// kernel's last reading, and the check of its output tells whether that mattered.
    pub(crate) fn now_for(&self, command_line: &[u8]) -> Timestamp {
        if self.is_virtual() || !self.has_journal() {
            return self.now();
        }
        if let Ok(Polled::Answer(time)) =
            self.poll(&Question::Time.about(program(command_line)), || Some(self.host.ambient().now()))
        {
            return time;
        }
        if self.replayer().is_some_and(|replayer| replayer.is_other_script) {
            self.unanswered(&|| "for the time".to_owned());
        }
        self.now()
    }

    /// Moves the virtual clock forward.
    pub(crate) fn skip(&self, time: Duration) {
        self.origin.set(self.origin.get().saturating_add(time));
    }

    /// Real time until the call's timeout. It is not journalled, so it may bound a wait but decide nothing.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        let deadline = self.budget.limits.timeout?.saturating_add(self.budget.timed_from.get()?);
        Some(deadline.saturating_sub(self.host.ambient().elapsed()))
    }

    /// A replay is interrupted where the recording was. It can be cancelled too, and can time out if that did not.
    pub(crate) fn interruption(&self) -> Option<Interruption> {
        let real = || match self.host.is_cancelled() {
            true => Some(Interruption::Cancellation),
            false => (self.time_left() == Some(Duration::ZERO)).then_some(Interruption::Timeout),
        };
        if !self.has_journal() {
            return real();
        }
        let key = Question::Interruption.key();
        if let Ok(Polled::Answer(interruption)) = self.poll(&key, real) {
            return Some(interruption);
        }
        let mut replayer = self.replayer()?;
        real().filter(|interruption| *interruption == Interruption::Cancellation || !replayer.has_answer_ahead(&key))
    }

    /// Every task is blocked: waits for the next timer, the timeout, the bell or, if `for_input`, input.
    pub(crate) fn wait(&self, until_timer: Option<Duration>, for_input: bool) {
        let position = self.budget.commands.get();
        match self.replayer().map(|mut replayer| replayer.wait(position, until_timer)) {
            None => self.host.wait(until_timer.into_iter().chain(self.time_left()).min(), for_input),
            Some(true) => {}
            Some(false) => _ = self.diverge("the script waits for something that the journal does not have"),
        }
    }

    pub(crate) fn has_rung(&self) -> bool {
        self.poll_flag(Question::Bell, || self.host.has_rung())
    }

    pub(crate) fn fill_random(&self, command_line: &[u8], mut bytes: &mut [u8]) -> Result<()> {
        if let Some(generator) = &self.seeded {
            generator.borrow_mut().fill(bytes);
            return Ok(());
        }
        let key = Question::Random.about(program(command_line));
        while !bytes.is_empty() {
            let real = |bytes: &mut [u8]| self.host.ambient().fill_random(bytes).map(|()| bytes.len());
            let count = self.stream(&key, &|| "for random bytes".to_owned(), bytes, real)?;
            bytes = bytes.get_mut(count..).filter(|_| count > 0).ok_or(Errno::EIO)?;
        }
        Ok(())
    }
}
