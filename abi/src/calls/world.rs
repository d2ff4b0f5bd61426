//! The world model (MPI-5.0 section 11.2): `MPI_COMM_WORLD` exists between two calls, once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use muster::{Result, ThreadLevel, World, error, lock};

use crate::args::Out;
use crate::c;
use crate::handle::allow_threads;
use crate::panic::end_job_on_panic;

struct Start {
    thread_level: i32,
    main_thread: libc::pthread_t,
}

static START: OnceLock<Start> = OnceLock::new();
static WORLD: Mutex<Option<World>> = Mutex::new(None);
static FINALIZED: AtomicBool = AtomicBool::new(false);

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no conditions.
    unsafe { libc::pthread_self() }
}

fn started() -> Result<&'static Start> {
    START
        .get()
        .ok_or_else(|| error!(Other, "MPI_Init has not been called"))
}

pub(super) fn thread_level(thread_level: i32) -> Result<ThreadLevel> {
    Ok(match thread_level {
        c::MPI_THREAD_SINGLE => ThreadLevel::Single,
        c::MPI_THREAD_FUNNELED => ThreadLevel::Funneled,
        c::MPI_THREAD_SERIALIZED => ThreadLevel::Serialized,
        c::MPI_THREAD_MULTIPLE => ThreadLevel::Multiple,
        _ => return Err(error!(Arg, "{thread_level} is not an MPI_THREAD_ constant")),
    })
}

fn start(thread_level: i32) -> Result<()> {
    let level = self::thread_level(thread_level)?;
    if START.get().is_some() {
        return Err(error!(
            Other,
            "MPI_Init has been called before; use MPI_Session_init to start MPI more than once"
        ));
    }
    end_job_on_panic();
    if thread_level == c::MPI_THREAD_MULTIPLE {
        allow_threads();
    }
    let world = World::init(level)?;
    c::MPI_COMM_WORLD.define(world.everyone().clone());
    c::MPI_COMM_SELF.define(world.alone().clone());
    if let Some(parent) = world.connect_to_parent()? {
        super::parent::keep_parent(parent)?;
    }
    *lock(&WORLD) = Some(world);
    START.get_or_init(|| Start {
        thread_level,
        main_thread: this_thread(),
    });
    Ok(())
}

pub(crate) fn init() -> Result<()> {
    start(c::MPI_THREAD_SINGLE)
}

pub(crate) fn init_thread(required: i32, provided: Out<i32>) -> Result<()> {
    start(required)?;
    provided.set(required);
    Ok(())
}

pub(crate) fn finalize() -> Result<()> {
    started()?;
    let world = lock(&WORLD).take();
    let world = world.ok_or_else(|| error!(Other, "MPI_Finalize has been called before"))?;
    let outcome = world.finalize();
    c::MPI_COMM_SELF.undefine();
    c::MPI_COMM_WORLD.undefine();
    FINALIZED.store(true, Ordering::Release);
    outcome
}

pub(crate) fn initialized(flag: Out<i32>) -> Result<()> {
    flag.set(START.get().is_some());
    Ok(())
}

pub(crate) fn finalized(flag: Out<i32>) -> Result<()> {
    flag.set(FINALIZED.load(Ordering::Acquire));
    Ok(())
}

pub(crate) fn query_thread(provided: Out<i32>) -> Result<()> {
    provided.set(started()?.thread_level);
    Ok(())
}

pub(crate) fn is_thread_main(flag: Out<i32>) -> Result<()> {
    flag.set(started()?.main_thread == this_thread());
    Ok(())
}
