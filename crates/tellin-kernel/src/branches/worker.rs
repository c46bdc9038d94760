//! The life of one branch, on its thread.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};

use super::Body;
use super::desk::{self, Desk, lock};
use super::link::{BranchHost, Link, Message, Output};
use super::shares::{Lease, Share};
use crate::broker::Heritage;
use crate::filesystem::Fork;
use crate::journal::Journal;
use crate::process::Enclosure;
use crate::{Ambient, CallOptions, Kernel, Limits, Notice, Process, Stop, StopKind, fuel, memory};

pub(super) struct Job {
    kernel: Kernel,
    body: Body,
    item: Arc<[u8]>,
    link: Arc<Link>,
    ambient: Arc<dyn Ambient>,
    journal: Option<Journal>,
    heritage: Heritage,
    limits: Limits,
    depth: usize,
    enclosure: Option<Arc<Enclosure>>,
    lease: Lease,
    share: Share,
}

#[derive(Default)]
pub(super) struct Report {
    pub(super) status: u8,
    pub(super) stop: Option<Stop>,
    pub(super) notices: Vec<Notice>,
    pub(super) commands: u64,
    pub(super) fork: Option<Fork>,
    /// The disk and the memory that the fork holds until it is merged.
    pub(super) share: Option<(Share, Lease)>,
}

pub(super) fn work(queue: Arc<Mutex<Receiver<Job>>>, desk: Arc<Desk>) {
    desk::join(desk.clone());
    let next = || lock(&queue).recv();
    while let Ok(job) = next() {
        let (link, lease) = (job.link.clone(), job.lease.another());
        if link.is_abandoned() {
            continue;
        }
        link.post(catch_unwind(AssertUnwindSafe(|| job.run())).unwrap_or_else(|_| {
            let stop = Some(Stop { kind: StopKind::Fault, message: "internal error: a branch panicked".to_owned() });
            let report = Some(Box::new(Report { stop, ..Report::default() }));
            Message { output: Output { pieces: Vec::new(), lease }, report }
        }));
    }
    drop(queue);
    desk.announce();
}

impl Job {
    pub(super) fn new(process: &Process, body: Body, item: Arc<[u8]>, link: Arc<Link>) -> Job {
        let (call, broker) = (process.call(), process.broker());
        let (limits, is_replaying) = (call.budget.limits, broker.is_replaying());
        let kernel = process.fork_kernel();
        // A replay stops where the journal says that a limit was met, so its threads must not compete for any.
        let lease = match is_replaying {
            true => Lease::on_pool(limits.memory.unwrap_or(usize::MAX), 0),
            false => memory::lease(),
        };
        let share = call.budget.share().for_branch((!is_replaying).then(|| kernel.disk_usage()));
        let (ambient, journal) = (broker.host.ambient().clone(), broker.journal_for_branch());
        let (heritage, depth, enclosure) = (broker.heritage(), process.depth(), process.enclosure_for_branch());
        Job { kernel, body, item, link, ambient, journal, heritage, limits, depth, enclosure, lease, share }
    }

    fn run(self) -> Message {
        let Job { mut kernel, body, item, link, ambient, journal, heritage, limits, depth, enclosure, lease, share } =
            self;
        let journal = journal.map(|journal| Rc::new(RefCell::new(journal)));
        let (output, mut kept) = (Output { pieces: Vec::new(), lease: lease.another() }, lease.another());
        let host = Rc::new(BranchHost { link: link.clone(), ambient, journal, output: RefCell::new(output) });
        let (_fuel, _meter) = (fuel::Scope::enter(), memory::Scope::leasing(lease));
        let call = kernel.begin(
            host.clone(),
            &CallOptions { limits, ..CallOptions::default() },
            Some((link.clone(), heritage)),
        );
        call.budget.share.replace(Some(share));
        call.volume.borrow_mut().begin_trail();
        let report = kernel.run(&call, true, |process| {
            process.set_depth(depth);
            process.set_enclosure(enclosure);
            body(process, &item)
        });
        call.broker.end_branch();
        if call.broker.is_virtual() {
            link.set_clock(call.broker.monotonic());
        }
        let fork = call.volume.borrow_mut().end_trail(kernel.into_filesystem(), report.changes);
        memory::settle();
        if !kept.resize(fork.footprint()) {
            memory::refuse();
        }
        call.claim_tasks();
        let report = Report {
            status: report.status.code(),
            stop: call.budget.stop(),
            notices: report.notices,
            commands: report.commands,
            fork: Some(fork),
            share: call.budget.share.take().map(|share| (share, kept)),
        };
        Message { output: host.take_output(), report: Some(Box::new(report)) }
    }
}
