//! Calls that depend on other ranks, which the caller waits for in its own way.

use std::ffi::c_void;
use std::io::{PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, OnceLock};

use super::{Client, key_of};
use crate::name::pmix_key_t;
use crate::sys::pmix_value_t;
use crate::{Infos, Proc, Status, Value};

/// A call that has begun. It is readable from the moment that it is over.
#[derive(Clone, Debug)]
pub struct Pending(Arc<Signal>);

#[derive(Debug)]
struct Signal {
    outcome: OnceLock<Status>,
    reader: PipeReader,
    writer: PipeWriter,
}

/// What libpmix may read until it calls back.
struct Arguments {
    processes: Vec<Proc>,
    key: pmix_key_t,
    directives: Infos,
}

struct Request {
    arguments: Arguments,
    signal: Arc<Signal>,
}

/// # Safety
/// `request` is a `Box<Request>` that nothing else owns.
unsafe extern "C" fn on_end(status: Status, request: *mut c_void) {
    // SAFETY: see above.
    let signal = unsafe { Box::from_raw(request.cast::<Request>()) }.signal;
    signal.outcome.get_or_init(|| status);
    // The pipe is empty, and has its reader.
    let _ = (&signal.writer).write(&[0]);
}

/// # Safety
/// As for [`on_end`].
unsafe extern "C" fn on_value(status: Status, _: *mut pmix_value_t, request: *mut c_void) {
    // SAFETY: see above.
    unsafe { on_end(status, request) }
}

impl Client {
    /// Enters a fence of these ranks, or of the whole job for `None`. It brings each member's puts
    /// to the others. The set is all that identifies it, so enter one at a time for each set.
    pub fn start_fence(&self, ranks: Option<&[u32]>) -> Result<Pending, Status> {
        let listed = |ranks: &[u32]| ranks.iter().map(|&rank| self.me.with_rank(rank)).collect();
        let arguments = Arguments {
            processes: ranks.map_or_else(|| vec![self.me.wildcard()], listed),
            key: pmix_key_t::EMPTY,
            directives: Infos::from_iter([("pmix.collect", Value::Bool(true))]),
        };
        // SAFETY: the lists have the given lengths, and this call calls back as `start` wants.
        unsafe {
            self.start(arguments, |all, request| {
                let Arguments {
                    processes,
                    directives,
                    ..
                } = &*all;
                let (count, length) = (processes.len(), directives.len());
                (self.calls.fence)(
                    processes.as_ptr(),
                    count,
                    directives.as_ptr(),
                    length,
                    on_end,
                    request,
                )
            })
        }
    }

    /// Asks for what `rank` puts under `key`, which [`Client::get`] then gives at once. It involves
    /// no other rank. The server may give up with [`Status::ERR_TIMEOUT`].
    pub fn start_get(&self, rank: u32, key: &str) -> Result<Pending, Status> {
        let arguments = Arguments {
            processes: vec![self.me.with_rank(rank)],
            key: key_of(key)?,
            directives: Infos::new(),
        };
        // SAFETY: there is one process and no directive, and this call calls back as `start` wants.
        unsafe {
            self.start(arguments, |all, request| {
                let (owner, key) = ((*all).processes.as_ptr(), (*all).key.as_ptr());
                (self.calls.start_get)(owner, key, std::ptr::null(), 0, on_value, request)
            })
        }
    }

    /// Sends off this rank's puts, and makes the call. Its arguments last until [`on_end`].
    ///
    /// # Safety
    /// If `call` gives `SUCCESS`, its second argument comes to [`on_end`] once, and otherwise never.
    unsafe fn start(
        &self,
        arguments: Arguments,
        call: impl FnOnce(*const Arguments, *mut c_void) -> Status,
    ) -> Result<Pending, Status> {
        self.commit()?;
        let (reader, writer) = std::io::pipe().map_err(|_| Status::ERR_OUT_OF_RESOURCE)?;
        let pending = Pending(Arc::new(Signal {
            outcome: OnceLock::new(),
            reader,
            writer,
        }));
        let signal = pending.0.clone();
        let request = Box::into_raw(Box::new(Request { arguments, signal }));
        // SAFETY: the request is live until it comes to `on_end`, which it does once.
        unsafe {
            match call(&raw const (*request).arguments, request.cast()) {
                Status::SUCCESS => {}
                status => on_end(status, request.cast()),
            }
        }
        Ok(pending)
    }
}

impl Pending {
    /// `None` until it is over.
    pub fn outcome(&self) -> Option<Result<(), Status>> {
        self.0.outcome.get().map(|status| status.check())
    }
}

impl AsFd for Pending {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.reader.as_fd()
    }
}
