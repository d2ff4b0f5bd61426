//! What a session stands on: the job, the engine, and the meeting of a group's members.
//!
//! The first session joins the job and starts the engine, and both stay until the process ends.
//! Sessions are only counted, so they may overlap and start again.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, Once};

use muster_shm::Inbox;

use crate::job::{Job, Launcher, launcher_error};
pub use crate::job::{abort, processor_name};
pub use crate::stall::expect_other_threads;
pub use crate::stall::stack::{Continuation, current_call, name_continuations};
use crate::{
    ContextId, Group, ProcessId, Result, bootstrap, engine, error, helper, lock, port, progress,
    report, service_names, stall,
};

/// How a program uses threads (MPI-5.0 section 11.6). Every level is as safe and as fast as
/// the others: locking begins when a second thread calls MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadLevel {
    /// There is one thread.
    Single,
    /// Only the main thread calls MPI.
    Funneled,
    /// One thread at a time calls MPI.
    Serialized,
    /// Any thread calls MPI at any time.
    Multiple,
}

/// How many runtimes have been acquired and not released.
static HOLDERS: Mutex<usize> = Mutex::new(0);

/// A copy of that, since the lock is held while the last release waits.
static SESSIONS: AtomicUsize = AtomicUsize::new(0);

/// How many sessions are open.
pub(crate) fn sessions() -> usize {
    SESSIONS.load(Ordering::Relaxed)
}

/// The process that is to sign off when it exits, or 0.
static SIGNS_OFF_AT_EXIT: AtomicU32 = AtomicU32::new(0);

/// One session's hold on the job.
#[derive(Debug)]
pub(crate) struct Runtime {
    job: &'static Job,
}

impl Runtime {
    /// Joins the job, if this is the first time. It waits for no other process.
    pub fn acquire() -> Result<Self> {
        let mut holders = lock(&HOLDERS);
        let job = match Job::current() {
            None => start()?,
            Some(job) => {
                let launcher = job.launcher().and_then(Launcher::restartable);
                if let (0, Some(client)) = (*holders, launcher) {
                    client.restart().map_err(launcher_error)?;
                }
                job
            }
        };
        SIGNS_OFF_AT_EXIT.store(0, Ordering::Relaxed);
        *holders += 1;
        SESSIONS.store(*holders, Ordering::Relaxed);
        Ok(Self { job })
    }

    /// Ends the hold. After the last one, the process may exit without harm to the others.
    pub fn release(self) -> Result<()> {
        let mut holders = lock(&HOLDERS);
        *holders -= 1;
        SESSIONS.store(*holders, Ordering::Relaxed);
        if *holders > 0 {
            return Ok(());
        }
        helper::shut_down();
        engine::with(|engine| engine.say_farewell());
        progress::wait_until(|| engine::with(|engine| engine.owes_nothing()));
        service_names::withdraw_names();
        report::send(self.job)?;
        if self.job.own_network_address().is_some() {
            stall::tell_idle();
        }
        if let Some(client) = self.job.launcher().and_then(Launcher::restartable) {
            client.finalize().map_err(launcher_error)?;
        }
        static REGISTER: Once = Once::new();
        // Registered only now, so that it also follows a finalization in an exit handler.
        // SAFETY: the library is never unloaded, so the function is still there at exit.
        REGISTER.call_once(|| unsafe {
            libc::atexit(sign_off);
        });
        SIGNS_OFF_AT_EXIT.store(std::process::id(), Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn job(&self) -> &'static Job {
        self.job
    }

    /// This process.
    pub fn me(&self) -> ProcessId {
        self.job.me()
    }

    /// The processes that were launched together with this one.
    pub fn world(&self) -> Group {
        Group::world(self.me().world, self.job.size() as usize)
    }

    /// Which program of the launcher's command line this process runs.
    pub fn app_num(&self) -> Option<i32> {
        self.job.launcher()?.appnum()?.try_into().ok()
    }

    /// How many processes could usefully run, if the launcher says.
    pub fn universe_size(&self) -> Option<i32> {
        self.job.launcher()?.universe_size()?.try_into().ok()
    }

    /// Whether `process` runs on this machine.
    pub fn shares_node(&self, process: ProcessId) -> bool {
        self.job.shares_node(process)
    }

    /// Waits for the members of `group`, and nobody else, to call this with the same `tag`. They
    /// can then reach each other, and all get the same fresh id.
    pub fn meet(&self, group: &Group, tag: &str) -> Result<ContextId> {
        bootstrap::meet(self.job, group, tag)
    }

    /// Like [`Runtime::meet`], for a tag under which the group meets only once.
    pub(crate) fn meet_once(&self, group: &Group, tag: &str) -> Result<ContextId> {
        bootstrap::meet_once(self.job, group, tag)
    }

    /// Waits for the members of a group that has met. Under PMI it opens no link to any of them.
    pub(crate) fn synchronize(&self, group: &Group) -> Result<()> {
        bootstrap::synchronize(self.job, group)
    }
}

fn start() -> Result<&'static Job> {
    let buffer_limit = crate::settings::bytes(&muster_settings::BUFFER_LIMIT)?;
    let stage = report::stage("shared_memory");
    let inbox = Inbox::new()
        .map_err(|cause| error!(Other, "cannot make this rank's shared memory: {cause}"))?;
    drop(stage);
    let _stage = report::stage("launcher");
    let job = Job::join(inbox.address())?;
    engine::start(job, inbox, buffer_limit, stall::suspect_polling);
    stall::tell_idle();
    Ok(job)
}

/// Does what would rule out another session.
extern "C" fn sign_off() {
    // A forked child runs its parent's exit handlers too.
    if SIGNS_OFF_AT_EXIT.load(Ordering::Relaxed) != std::process::id() {
        return;
    }
    engine::with(|engine| engine.hang_up());
    port::parent::decline();
    let launcher = Job::current().and_then(Job::launcher);
    if let Some(launcher) = launcher.filter(|launcher| launcher.restartable().is_none()) {
        // There is nobody left to tell of a failure.
        let _ = launcher.finalize();
    }
}
