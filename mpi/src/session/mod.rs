//! Sessions (MPI-5.0 section 11.3), from which every communicator descends.
//!
//! Starting one is local: it takes a share in the process's runtime and waits for nobody. A group
//! comes from one of its process sets, and only the members of that group meet to make a
//! communicator.

mod environment;
mod process_sets;

use std::ffi::OsStr;
use std::sync::{Arc, Mutex, OnceLock};

pub use environment::launch_info;

use crate::lock::lock;
use crate::{
    Blamable, ErrorHandler, Group, HasErrorHandler, Info, ProcessId, Result, Runtime, SendPool,
    ThreadLevel, error, memory_kinds, stall,
};

const THREAD_LEVEL_KEY: &str = "thread_level";
const THREAD_LEVELS: [(&str, ThreadLevel); 4] = [
    ("MPI_THREAD_SINGLE", ThreadLevel::Single),
    ("MPI_THREAD_FUNNELED", ThreadLevel::Funneled),
    ("MPI_THREAD_SERIALIZED", ThreadLevel::Serialized),
    ("MPI_THREAD_MULTIPLE", ThreadLevel::Multiple),
];

/// One independent use of MPI by this process.
#[derive(Clone)]
pub struct Session(Arc<State>);

struct State {
    me: ProcessId,
    thread_level: ThreadLevel,
    /// Gone once the session is finalized. Calls that block hold a clone instead of the lock.
    runtime: Mutex<Option<Arc<Runtime>>>,
    error_handler: Mutex<ErrorHandler>,
    send_pool: SendPool,
    asked_memory_kinds: OnceLock<String>,
}

impl Session {
    /// The process set of all that were launched together.
    pub const WORLD: &str = "mpi://WORLD";
    /// The process set of this process alone.
    pub const SELF: &str = "mpi://SELF";
    /// The process set of those on this process's node.
    pub const NODE: &str = "muster://node";
    /// The process set of the first process of each node.
    pub(crate) const NODE_ROOTS: &str = "muster://node-roots";

    /// Starts a session without waiting for any other process. Every thread level is granted.
    pub fn new(thread_level: ThreadLevel, handler: ErrorHandler) -> Result<Self> {
        handler.check_for::<Self>()?;
        let runtime = Runtime::acquire()?;
        // A program that has promised one thread, and has several, cannot be taken at its word.
        if thread_level != ThreadLevel::Funneled {
            stall::expect_other_threads();
        }
        Ok(Self(Arc::new(State {
            me: runtime.me(),
            thread_level,
            runtime: Mutex::new(Some(Arc::new(runtime))),
            error_handler: Mutex::new(handler),
            send_pool: SendPool::default(),
            asked_memory_kinds: OnceLock::new(),
        })))
    }

    /// As [`new`](Self::new), at the `thread_level` of `info`. Without that key any thread may call
    /// MPI at any time, since a library seldom knows what threads its caller has.
    pub fn with_info(info: &Info, handler: ErrorHandler) -> Result<Self> {
        let session = Self::new(Self::thread_level_in(info)?, handler)?;
        stall::introduce();
        if let Some(kinds) = info.get(memory_kinds::KEY) {
            (session.0.asked_memory_kinds).get_or_init(|| kinds.to_string_lossy().into());
        }
        Ok(session)
    }

    fn thread_level_in(info: &Info) -> Result<ThreadLevel> {
        let Some(wanted) = info.get(THREAD_LEVEL_KEY) else {
            return Ok(ThreadLevel::Multiple);
        };
        let found = THREAD_LEVELS.iter().find(|(name, _)| wanted == *name);
        let &(_, level) = found.ok_or_else(|| {
            let names = THREAD_LEVELS.map(|(name, _)| name).join(", ");
            error!(
                InfoValue,
                "{THREAD_LEVEL_KEY} is {wanted:?}; use one of {names}"
            )
        })?;
        Ok(level)
    }

    /// Ends the session once its messages have left. It waits for no call of another process, except
    /// for the receives of those messages.
    pub fn finalize(&self) -> Result<()> {
        self.check_active()?;
        self.send_pool().flush();
        let runtime = lock(&self.0.runtime).take();
        let busy = || error!(Session, "another thread is still using the session");
        runtime
            .and_then(Arc::into_inner)
            .ok_or_else(busy)?
            .release()
    }

    pub(crate) fn runtime(&self) -> Result<Arc<Runtime>> {
        let runtime = lock(&self.0.runtime).clone();
        runtime.ok_or_else(|| error!(Session, "the session has been finalized"))
    }

    pub(crate) fn check_active(&self) -> Result<()> {
        self.runtime().map(drop)
    }

    /// This process.
    pub fn me(&self) -> ProcessId {
        self.0.me
    }

    /// The thread level that it was started with.
    pub(crate) fn thread_level(&self) -> ThreadLevel {
        self.0.thread_level
    }

    /// The index of this process's program on the launcher's command line, if known.
    pub fn app_num(&self) -> Result<Option<i32>> {
        Ok(self.runtime()?.app_num())
    }

    /// How many processes the job could usefully have, if known.
    pub fn universe_size(&self) -> Result<Option<i32>> {
        Ok(self.runtime()?.universe_size())
    }

    /// Whether all that were launched together run on this machine, and so read one clock.
    pub fn is_on_one_node(&self) -> Result<bool> {
        let runtime = self.runtime()?;
        Ok(runtime.world().iter().all(|it| runtime.shares_node(it)))
    }

    /// The hints in force.
    pub fn info(&self) -> Info {
        let levels = THREAD_LEVELS.into_iter();
        let level = levels.filter(|&(_, level)| level == self.thread_level());
        let level = level.map(|(name, _)| (THREAD_LEVEL_KEY, name.into()));
        Info::of(level.chain([self.memory_kinds()]))
    }

    /// The kinds of memory that buffers may be in, as an info key and its value.
    pub(crate) fn memory_kinds(&self) -> (&'static str, String) {
        let asked = self.0.asked_memory_kinds.get().map(String::as_str);
        (memory_kinds::KEY, memory_kinds::granted(asked))
    }

    /// The buffer attached to it for buffered sends.
    pub fn send_pool(&self) -> &SendPool {
        &self.0.send_pool
    }

    /// The names of the process sets that this process is in.
    pub fn process_sets(&self) -> Result<Vec<&str>> {
        process_sets::names(self.runtime()?.job())
    }

    /// The members of the process set `name`, which this process need not be in.
    pub fn group(&self, name: impl AsRef<OsStr>) -> Result<Group> {
        let name = name.as_ref();
        if let Some(group) = process_sets::find(self.runtime()?.job(), name)? {
            return Ok(group);
        }
        let names = self.process_sets()?.join(", ");
        Err(error!(
            Arg,
            "there is no process set {name:?}; this process is in {names}"
        ))
    }

    /// What is known of the process set `name`.
    pub fn process_set_info(&self, name: impl AsRef<OsStr>) -> Result<Info> {
        let size = self.group(name)?.size();
        Ok(Info::of([("mpi_size", size.to_string())]))
    }

    pub(crate) fn rank_in(&self, group: &Group) -> Result<usize> {
        let outside = || error!(Group, "the calling process is not in the group");
        group.rank_of(self.me()).ok_or_else(outside)
    }

    /// A number that its clones share and no other live session has.
    #[doc(hidden)]
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Blamable for Session {
    const NOUN: &str = "session";
}

impl HasErrorHandler for Session {
    fn handler_slot(&self) -> &Mutex<ErrorHandler> {
        &self.0.error_handler
    }
}
