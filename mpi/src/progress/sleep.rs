//! The last stage of a wait, in which a thread uses no CPU.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use muster_shm::Bell;

use super::{step, tasks};
use crate::engine::{self, Bed, Interest, Subject, Tidings};
use crate::events::{self, Kind};
use crate::job::{self, Job};
use crate::stall::Vigil;
use crate::{attendance, is_multithreaded, readable};

/// The sleep of a thread that nothing can wake.
const BLIND_SLEEP: Duration = Duration::from_millis(1);

/// One thread's wait for one condition.
pub(super) struct Wait<'a> {
    pub interest: Interest,
    subject: Subject,
    vigil: Vigil,
    pub is_done: &'a mut dyn FnMut() -> bool,
    publish: &'a mut dyn FnMut(Bell),
    /// What else to sleep on, and since when.
    input: Option<(BorrowedFd<'a>, Instant)>,
    /// Whether other threads took packets during the last sleep.
    had_company: bool,
    /// Whether the other sleepers may count on this thread to watch.
    has_slept: bool,
}

impl<'a> Wait<'a> {
    #[inline]
    pub fn new(
        (interest, subject): (Interest, Subject),
        is_done: &'a mut dyn FnMut() -> bool,
        publish: &'a mut dyn FnMut(Bell),
    ) -> Self {
        Self {
            interest,
            subject,
            vigil: Vigil::default(),
            is_done,
            publish,
            input: None,
            had_company: false,
            has_slept: false,
        }
    }

    pub fn sleep_once(&mut self) -> bool {
        let advanced = self.sleep();
        self.had_company = false;
        self.stay_awake();
        advanced
    }

    /// Says whether anything advanced. Another sleep or [`Wait::stay_awake`] must follow soon.
    pub fn sleep(&mut self) -> bool {
        let Some(job) = Job::current() else {
            std::thread::sleep(BLIND_SLEEP);
            return false;
        };
        job::flush_output();
        self.vigil.keep(self.interest, self.subject);
        let seen = Tidings::now();
        (self.publish)(job.doorbell().bell());
        // Pairs with the fence of whoever sets the flag: it sees the bell, or we see the flag.
        fence(Ordering::SeqCst);
        if tasks::run() | (self.is_done)() {
            return true;
        }
        let Some(relief) = attendance::relieve_helper() else {
            return true;
        };
        let mut pipe = None;
        let bed = || match self.input.and_then(|_| std::io::pipe().ok()) {
            Some((reader, writer)) => {
                pipe = Some(reader);
                Bed::Pipe(writer)
            }
            None => Bed::Parked(std::thread::current()),
        };
        let (interest, may_doze) = (self.interest, self.had_company);
        let rest = engine::if_started(|engine| engine.lie_down(interest, seen, may_doze, bed));
        let Some(rest) = rest.flatten() else {
            return true;
        };
        self.has_slept = true;
        let mut limit = rest.limit;
        if let Some((_, since)) = self.input.filter(|_| is_multithreaded()) {
            // Another thread can read what this one waits for.
            limit = limit.min(BLIND_SLEEP.max(since.elapsed() / 16));
        }
        let input = self.input.map(|(descriptor, _)| descriptor);
        let mut was_rung = false;
        if rest.is_watcher {
            let network = job.network_descriptor().filter(|_| rest.is_armed);
            was_rung = job.doorbell().sleep([input, network], limit);
        } else if let (Some(input), Some(pipe)) = (input, &pipe) {
            // A shorter limit would be no sleep at all.
            let limit = limit.max(Duration::from_millis(1));
            readable::wait([Some(input), Some(pipe.as_fd())], limit);
        } else {
            std::thread::park_timeout(limit);
        }
        let advanced;
        (advanced, self.had_company) = engine::with(|engine| engine.get_up(&rest, was_rung));
        drop(relief);
        events::raise_in_wait(
            Kind::SleepEnded,
            || [rest.since.elapsed().as_nanos() as i64],
        );
        advanced
    }

    /// Leaves the watch to a thread that still sleeps.
    pub fn stay_awake(&mut self) {
        if std::mem::take(&mut self.has_slept) && is_multithreaded() {
            engine::with(|engine| engine.hand_over());
        }
    }
}

pub(super) fn wait_for_input(descriptor: BorrowedFd<'_>, is_done: &mut dyn FnMut() -> bool) {
    // Asking costs a system call, and the descriptor tells when that is worth repeating.
    let (mut not_yet, mut publish) = (|| false, |_| {});
    let mut wait = Wait::new(
        (Interest::Nothing, Subject::Input),
        &mut not_yet,
        &mut publish,
    );
    wait.input = Some((descriptor, Instant::now()));
    while !is_done() {
        if !step(false) {
            wait.sleep();
        }
    }
    wait.stay_awake();
}
