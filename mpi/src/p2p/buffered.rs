//! Buffered sends (MPI-5.0 section 3.6).
//!
//! An attached buffer only sets the allowance: the copies live on the heap. So a message needs no
//! overhead, and no pattern of sends can fragment the buffer.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;

use super::Channel;
use crate::compression::typed_copy;
use crate::{Request, Result, SendBuffer, SendMode, Status, error, lock, progress};

/// The buffer that a process, session or communicator has attached, and the sends that use it.
#[derive(Debug, Default)]
pub struct SendPool(Arc<Mutex<Pool>>);

#[derive(Debug, Default)]
struct Pool {
    /// The address to give back, and the allowance in bytes.
    attached: Option<(usize, usize)>,
    copies: VecDeque<Copy>,
    used: usize,
    started: u64,
}

#[derive(Debug)]
struct Copy {
    number: u64,
    send: Request,
    bytes: Vec<u8>,
}

/// Finds the copy of a buffered send again.
#[derive(Debug)]
pub(crate) struct BufferedSend {
    pool: Weak<Mutex<Pool>>,
    number: u64,
}

impl BufferedSend {
    /// Tries to cancel the send, unless it is over. The result tells whether that worked.
    pub(crate) fn cancel(&self) -> Option<Request> {
        let mut copy = lock(&*self.pool.upgrade()?).remove(self.number)?;
        copy.send.cancel();
        Some(Request::spawn(poll_fn(move |_| copy.poll())))
    }
}

impl Copy {
    fn poll(&mut self) -> Poll<Result<Status>> {
        let status = self.send.status().cloned();
        status.map_or(Poll::Pending, |status| Poll::Ready(Ok(status)))
    }
}

impl Pool {
    fn remove(&mut self, number: u64) -> Option<Copy> {
        let place = self
            .copies
            .binary_search_by_key(&number, |copy| copy.number);
        let copy = self.copies.remove(place.ok()?)?;
        self.used -= copy.bytes.len();
        Some(copy)
    }

    /// Frees the oldest copies, up to the first that is still needed.
    fn reclaim_oldest(&mut self) {
        while let Some(copy) = self.copies.pop_front_if(|copy| copy.send.is_complete()) {
            self.used -= copy.bytes.len();
        }
    }

    fn reclaim_all(&mut self) {
        self.copies.retain_mut(|copy| !copy.send.is_complete());
        self.used = self.copies.iter().map(|copy| copy.bytes.len()).sum();
    }

    /// Whether the first `count` sends are over.
    fn has_sent(&mut self, count: u64) -> bool {
        self.reclaim_oldest();
        self.copies.front().is_none_or(|copy| copy.number >= count)
    }

    fn check_room(&mut self, bytes: usize) -> Result<()> {
        let Some((_, allowance)) = self.attached else {
            return Err(error!(
                Buffer,
                "a buffered send needs a buffer; call MPI_Buffer_attach first"
            ));
        };
        self.reclaim_oldest();
        if bytes > allowance - self.used {
            self.reclaim_all();
        }
        match allowance - self.used {
            free if bytes <= free => Ok(()),
            free => Err(error!(
                Buffer,
                "the message has {bytes} bytes, but only {free} of the attached {allowance} are \
                 free; attach a larger buffer"
            )),
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        progress::wait_until(|| self.has_sent(u64::MAX));
    }
}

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
        let number = pool.started;
        pool.started += 1;
        pool.used += bytes.len();
        pool.copies.push_back(Copy {
            number,
            send,
            bytes,
        });
        let pool = Arc::downgrade(&self.0);
        Ok(Request::buffered(BufferedSend { pool, number }))
    }

    /// Waits for the buffered sends that have been started.
    pub fn flush(&self) {
        let started = lock(&self.0).started;
        progress::wait_until(|| lock(&self.0).has_sent(started));
    }

    /// Like [`SendPool::flush`], without waiting.
    pub fn iflush(&self) -> Request {
        let (pool, started) = (self.0.clone(), lock(&self.0).started);
        Request::spawn(poll_fn(move |_| match lock(&pool).has_sent(started) {
            true => Poll::Ready(Ok(Status::empty())),
            false => Poll::Pending,
        }))
    }
}
