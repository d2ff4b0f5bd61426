//! What libpmix asks of its host. Each entry copies its arguments and leaves the work to [`Host`].
//!
//! They run on libpmix's only thread, so whatever waits for other ranks gets a thread of its own.
//!
//! # Safety
//! Throughout, libpmix passes what `<pmix_server.h>` says: whole arrays with their lengths, lists of
//! C strings that end with a null, and a callback that is to be called once, from any thread.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{ptr, thread};

use muster_pmix::sys::{
    pmix_app_t, pmix_info_t, pmix_op_cbfunc_t, pmix_pdata_t, pmix_release_cbfunc_t,
};
use muster_pmix::{Infos, Proc, Status, items, pmix_key_t, pmix_nspace_t, read_infos};

use super::api::{Module, copy};
use super::dynamic::Program;
use super::{Failure, HOST, Host, Pairs, Result};
use crate::Report;

type Info = *const pmix_info_t;
type Text = *const c_char;
type Release = Option<pmix_release_cbfunc_t>;
type OpDone = pmix_op_cbfunc_t;
type DataDone = unsafe extern "C" fn(Status, *const u8, usize, Token, Release, *mut c_void);
type InfosDone = unsafe extern "C" fn(Status, Info, usize, Token, Release, *mut c_void);
type LookupDone = unsafe extern "C" fn(Status, *const pmix_pdata_t, usize, Token);
type SpawnDone = unsafe extern "C" fn(Status, Text, Token);

/// What a callback wants back.
#[repr(transparent)]
struct Token(*mut c_void);

// SAFETY: only libpmix looks behind it, which expects it back on any thread.
unsafe impl Send for Token {}

pub(super) static MODULE: Module = {
    let mut slots = [ptr::null(); 64];
    slots[0] = client_connected as *const ();
    slots[1] = client_finalized as *const ();
    slots[2] = abort as *const ();
    slots[3] = fence as *const ();
    slots[4] = direct_modex as *const ();
    slots[5] = publish as *const ();
    slots[6] = lookup as *const ();
    slots[7] = unpublish as *const ();
    slots[8] = spawn as *const ();
    slots[9] = connect as *const ();
    slots[10] = disconnect as *const ();
    slots[17] = log as *const ();
    slots[19] = job_control as *const ();
    slots[25] = group as *const ();
    Module(slots)
};

fn host() -> &'static Host {
    HOST.get().expect("the host is made before libpmix starts")
}

fn status_of<T>(outcome: &Result<T>) -> Status {
    (outcome.as_ref().err()).map_or(Status::SUCCESS, |Failure(status)| *status)
}

/// The result of an upcall that is over, and so calls no callback.
fn at_once(outcome: Result<()>) -> Status {
    outcome.map_or_else(|Failure(status)| status, |()| Status::OPERATION_SUCCEEDED)
}

fn later(work: impl FnOnce() + Send + 'static) -> Status {
    let started = thread::Builder::new().spawn(work);
    started.map_or(Status::ERR_OUT_OF_RESOURCE, |_| Status::SUCCESS)
}

/// Keeps `value` until libpmix calls the function.
fn lend<T>(value: T) -> (Release, *mut c_void) {
    unsafe extern "C" fn release<T>(value: *mut c_void) {
        // SAFETY: it is the box below, which comes back once.
        drop(unsafe { Box::from_raw(value.cast::<T>()) });
    }
    (Some(release::<T>), Box::into_raw(Box::new(value)).cast())
}

fn op_later(done: OpDone, to: Token, work: impl FnOnce() -> Result<()> + Send + 'static) -> Status {
    later(move || {
        let to = to;
        // SAFETY: see the module.
        unsafe { done(status_of(&work()), to.0) }
    })
}

fn data_later(
    done: DataDone,
    to: Token,
    work: impl FnOnce() -> Result<Vec<u8>> + Send + 'static,
) -> Status {
    later(move || {
        let outcome = work();
        let (status, data) = (status_of(&outcome), outcome.unwrap_or_default());
        let (first, size) = (
            data.first().map_or(ptr::null(), |_| data.as_ptr()),
            data.len(),
        );
        let (release, lent) = lend(data);
        // SAFETY: see the module. The bytes last until they are released.
        unsafe { done(status, first, size, to, release, lent) }
    })
}

fn infos_later(
    done: InfosDone,
    to: Token,
    work: impl FnOnce() -> Result<Pairs> + Send + 'static,
) -> Status {
    later(move || {
        let outcome = work();
        let status = status_of(&outcome);
        let infos: Infos = outcome.into_iter().flatten().collect();
        let (first, count) = (infos.as_ptr(), infos.len());
        let (release, lent) = lend(infos);
        // SAFETY: see the module. The infos last until they are released.
        unsafe { done(status, first, count, to, release, lent) }
    })
}

unsafe fn bytes(text: Text) -> Vec<u8> {
    // SAFETY: see the module.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_bytes().into()
}

unsafe fn list(first: *const Text) -> Vec<Vec<u8>> {
    // SAFETY: see the module.
    unsafe {
        let texts = (0..).map_while(|index| (!first.is_null()).then(|| *first.add(index)));
        let texts = texts.take_while(|text| !text.is_null());
        texts.map(|text| bytes(text)).collect()
    }
}

/// It waits for the launcher, which so knows of the rank before that can exit.
extern "C" fn client_connected(rank: &Proc, _: Token, _: Token, _: Token) -> Status {
    at_once(host().handle_connected(rank.rank))
}

extern "C" fn client_finalized(rank: &Proc, _: Token, _: Token, _: Token) -> Status {
    at_once((host().client(rank.rank)).and_then(|client| Ok(client.finalize()?)))
}

/// There is no answer: the launcher kills the rank.
#[rustfmt::skip]
unsafe extern "C" fn abort(
    rank: &Proc, _: Token, code: c_int, message: Text, _: *const Proc, _: usize, _: Token, _: Token,
) -> Status {
    // SAFETY: see the module.
    let message = String::from_utf8_lossy(&unsafe { bytes(message) }).into_owned();
    let message = if message == "N/A" { "" } else { &message };
    status_of(&(host().client(rank.rank)).and_then(|client| Ok(client.abort(code, message)?)))
}

#[rustfmt::skip]
unsafe extern "C" fn fence(
    members: *const Proc, count: usize, info: Info, infos: usize, data: *const u8, size: usize,
    done: DataDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let (members, options, data) =
        unsafe { (copy(members, count), read_infos(info, infos), copy(data, size)) };
    data_later(done, to, move || host().fence(&members, &options, data))
}

extern "C" fn direct_modex(&rank: &Proc, _: Info, _: usize, done: DataDone, to: Token) -> Status {
    data_later(done, to, move || host().addresses(rank))
}

unsafe extern "C" fn publish(
    &by: &Proc,
    info: Info,
    infos: usize,
    done: OpDone,
    to: Token,
) -> Status {
    // SAFETY: see the module.
    let pairs = unsafe { read_infos(info, infos) };
    op_later(done, to, move || host().publish(by.rank, &pairs))
}

#[rustfmt::skip]
unsafe extern "C" fn lookup(
    &by: &Proc, keys: *const Text, info: Info, infos: usize, done: LookupDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let (keys, options) = unsafe { (list(keys), read_infos(info, infos)) };
    later(move || {
        let outcome = host().look_up(by.rank, &keys, &options);
        let status = status_of(&outcome);
        let entry = |(key, value): (String, muster_pmix::Value)| pmix_pdata_t {
            proc: by,
            key: pmix_key_t::new(&key).unwrap_or(pmix_key_t::EMPTY),
            value: value.to_c().into_raw(),
        };
        // With no function to release them, only libpmix's version knows how long they must last.
        let found = Vec::leak(outcome.into_iter().flatten().map(entry).collect());
        // SAFETY: see the module.
        unsafe { done(status, found.as_ptr(), found.len(), to) }
    })
}

#[rustfmt::skip]
unsafe extern "C" fn unpublish(
    &by: &Proc, keys: *const Text, _: Info, _: usize, done: OpDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let keys = unsafe { list(keys) };
    op_later(done, to, move || host().unpublish(by.rank, &keys))
}

#[rustfmt::skip]
unsafe extern "C" fn spawn(
    &by: &Proc, info: Info, infos: usize, apps: *const pmix_app_t, count: usize,
    done: SpawnDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let programs: Vec<Program> = unsafe {
        let program = |app: &pmix_app_t| Program {
            file: bytes(app.cmd),
            arguments: list(app.argv.cast()),
            environment: list(app.env.cast()),
            directory: bytes(app.cwd),
            ranks: app.maxprocs.try_into().unwrap_or_default(),
            hints: [read_infos(app.info, app.ninfo), read_infos(info, infos)].concat(),
        };
        items(apps, count).iter().map(program).collect()
    };
    later(move || {
        // Open MPI learns the new job's name from that job.
        static UNNAMED: pmix_nspace_t = pmix_nspace_t::EMPTY;
        let status = status_of(&host().spawn(by.rank, &programs));
        // SAFETY: see the module.
        unsafe { done(status, UNNAMED.as_ptr(), to) }
    })
}

#[rustfmt::skip]
unsafe extern "C" fn connect(
    members: *const Proc, count: usize, _: Info, _: usize, done: OpDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let members = unsafe { copy(members, count) };
    op_later(done, to, move || host().connect(&members))
}

#[rustfmt::skip]
unsafe extern "C" fn disconnect(
    members: *const Proc, count: usize, _: Info, _: usize, done: OpDone, to: Token,
) -> Status {
    // SAFETY: see the module.
    let members = unsafe { copy(members, count) };
    op_later(done, to, move || host().fence(&members, &Vec::new(), Vec::new()).map(drop))
}

/// Open MPI 5 explains its errors this way.
#[rustfmt::skip]
unsafe extern "C" fn log(
    _: *const Proc, data: Info, count: usize, _: Info, _: usize, done: Option<OpDone>, to: Token,
) {
    // SAFETY: see the module.
    let entries = unsafe { read_infos(data, count) };
    let printed = entries.iter().filter(|(key, _)| key.starts_with("pmix.log.std"));
    for text in printed.filter_map(|(_, value)| value.as_str()) {
        Report::Notice(text.into()).send();
    }
    if let Some(done) = done {
        op_later(done, to, || Ok(()));
    }
}

/// Libpmix itself removes the files that ranks register this way, but only if there is an entry.
#[rustfmt::skip]
extern "C" fn job_control(
    _: *const Proc, _: *const Proc, _: usize, _: Info, _: usize, _: Token, _: Token,
) -> Status {
    Status::ERR_NOT_SUPPORTED
}

#[rustfmt::skip]
unsafe extern "C" fn group(
    operation: c_int, name: Text, members: *const Proc, count: usize, info: Info, infos: usize,
    done: InfosDone, to: Token,
) -> Status {
    const CONSTRUCT: c_int = 0;
    // The end of a group needs no wait, and libpmix 5.0 would ask twice if it had to.
    if operation != CONSTRUCT {
        return Status::OPERATION_SUCCEEDED;
    }
    // SAFETY: see the module.
    let (name, members, options) =
        unsafe { (bytes(name), copy(members, count), read_infos(info, infos)) };
    infos_later(done, to, move || host().group(&name, members, &options))
}
