//! Buffered sends (MPI-5.0 section 3.6).
//!
//! An attached buffer only sets the allowance: the copies live on the heap. So a message needs no
//! overhead, and no pattern of sends can fragment the buffer.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::Channel;
use crate::compression::typed_copy;
use crate::request::Pool;
use crate::{Request, Result, SendBuffer, SendMode, Status, error, lock, progress};

/// The buffer that a process, session or communicator has attached, and the sends that use it.
#[derive(Debug, Default)]
pub struct SendPool(Arc<Mutex<Pool>>);

impl SendPool {
    /// The allowance of `MPI_BUFFER_AUTOMATIC`.
    pub const UNLIMITED: usize = usize::MAX;

    /// Allows `bytes` of messages to be under way. `address` is only kept for `detach`.
    pub fn attach(&self, address: usize, bytes: usize) -> Result<()> {
        let attached = &mut lock(&self.0).attached;
        if attached.is_some() {
            return Err(error!(
                Buffer,
                "a buffer is attached already; detach it first"
            ));
        }
        *attached = Some((address, bytes));
        Ok(())
    }

    /// Waits for the buffered sends, and gives back what was attached, if anything was.
    pub fn detach(&self) -> Option<(usize, usize)> {
        self.flush();
        lock(&self.0).attached.take()
    }

    /// Whether a buffer is attached.
    pub fn is_attached(&self) -> bool {
        lock(&self.0).attached.is_some()
    }

    /// `MPI_Bsend` and `MPI_Ibsend`: copies the message, and sends the copy in the background.
    /// The request is complete from the start; it serves only to cancel the send.
    pub fn bsend(
        &self,
        channel: &Channel,
        buffer: &SendBuffer<'_>,
        dest: i32,
        tag: i32,
    ) -> Result<Request> {
        if !channel.check_send(dest, tag)? {
            return Ok(Request::completed(Status::empty()));
        }
        if lock(&self.0).check_room(buffer.len()).is_err() {
            progress::poll();
        }
        let mut pool = lock(&self.0);
        pool.check_room(buffer.len())?;
        let bytes = buffer.to_vec()?;
        // SAFETY: the pool keeps the bytes until the send is over, even when it is dropped.
        let outgoing = unsafe { typed_copy(&bytes, buffer.datatype()).alias() };
        let send = channel.isend(outgoing, dest, tag, SendMode::Standard)?;
        if send.has_left() {
            return Ok(send);
        }
        send.owe();
        Ok(pool.keep(Arc::downgrade(&self.0), send, bytes))
    }

    /// Waits for the buffered sends that have been started.
    pub fn flush(&self) {
        let started = lock(&self.0).started();
        progress::wait_until(|| lock(&self.0).has_sent(started));
    }

    /// Like [`SendPool::flush`], without waiting.
    pub fn iflush(&self) -> Request {
        let (pool, started) = (self.0.clone(), lock(&self.0).started());
        Request::spawn(poll_fn(move |_| match lock(&pool).has_sent(started) {
            true => Poll::Ready(Ok(Status::empty())),
            false => Poll::Pending,
        }))
    }
}
