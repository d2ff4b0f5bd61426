//! Sends and receives as futures that borrow their buffers: the steps of collectives.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Channel, Message};
use crate::compression::Terms;
use crate::{ANY_SOURCE, RecvBuffer, Request, Result, SendBuffer, SendMode, Status, engine};

/// A send or receive that is under way. It must not be leaked, which is why it is private to
/// the crate: dropping it is what ends the engine's use of the buffer.
#[derive(Debug)]
#[must_use = "dropping a transfer cancels it or waits for it"]
pub(crate) struct Transfer<'a> {
    request: Request,
    buffer: PhantomData<&'a mut [u8]>,
}

impl Channel {
    /// Starts a receive of an empty message from any rank.
    pub(crate) fn start_recv_signal(&self, tag: i32) -> Transfer<'static> {
        Transfer::new(self.post_recv(RecvBuffer::from_bytes(&mut []), ANY_SOURCE, tag))
    }

    /// Starts a standard send to a rank that is known to be valid.
    pub(crate) fn start_send<'a>(
        &self,
        buffer: SendBuffer<'a>,
        dest: usize,
        tag: i32,
    ) -> Transfer<'a> {
        self.start_send_in(SendMode::Standard, buffer, dest, tag)
    }

    /// Like [`start_send`](Self::start_send), in any mode.
    pub(crate) fn start_send_in<'a>(
        &self,
        mode: SendMode,
        buffer: SendBuffer<'a>,
        dest: usize,
        tag: i32,
    ) -> Transfer<'a> {
        // SAFETY: the transfer borrows the memory, and outlives the send.
        let buffer = unsafe { buffer.alias() };
        self.post_send(buffer, dest, tag, mode, Transfer::new)
    }

    /// Starts a receive from a rank that is known to be valid.
    pub(crate) fn start_recv<'a>(
        &self,
        buffer: RecvBuffer<'a>,
        source: usize,
        tag: i32,
    ) -> Transfer<'a> {
        // SAFETY: the transfer borrows the memory, and outlives the receive.
        let buffer = unsafe { buffer.alias() };
        Transfer::new(self.post_recv(buffer, source as i32, tag))
    }

    /// Like [`Channel::start_send`], compressed if `terms` cover the message.
    pub(crate) fn start_coded_send<'a>(
        &self,
        buffer: SendBuffer<'a>,
        dest: usize,
        tag: i32,
        terms: Terms,
    ) -> Transfer<'a> {
        if buffer.len() <= terms.longest_plain {
            return self.start_send(buffer, dest, tag);
        }
        // SAFETY: the transfer borrows the memory, and outlives the send.
        let (buffer, to) = (unsafe { buffer.alias() }, self.destination(dest, tag));
        Transfer::new(Request::pending(engine::with(|engine| {
            engine.start_coded_send(to, buffer, SendMode::Standard, terms)
        })))
    }

    /// The other end of [`Channel::start_coded_send`].
    pub(crate) fn start_coded_recv<'a>(
        &self,
        buffer: RecvBuffer<'a>,
        source: usize,
        tag: i32,
        terms: Terms,
    ) -> Transfer<'a> {
        // SAFETY: the transfer borrows the memory, and outlives the receive.
        let buffer = unsafe { buffer.alias() };
        Transfer::new(Request::posted(engine::with(|engine| {
            engine.start_coded_receive(self.0.context, buffer, (source as i32, tag), terms)
        })))
    }
}

impl Transfer<'_> {
    fn new(request: Request) -> Self {
        let buffer = PhantomData;
        Self { request, buffer }
    }
}

impl Future for Transfer<'_> {
    type Output = Result<Status>;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        match self.request.status() {
            Some(status) => Poll::Ready(status.clone().into_result()),
            None => Poll::Pending,
        }
    }
}

impl Drop for Transfer<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.request.is_complete() {
            self.request.cancel();
            self.request.wait();
        }
    }
}

/// A matched message on its way into a vector.
pub(crate) struct Incoming {
    /// Declared first, so that it ends before the vector is freed.
    transfer: Transfer<'static>,
    room: Vec<u8>,
}

impl Incoming {
    pub(crate) fn new(message: Message, mut room: Vec<u8>) -> Self {
        // SAFETY: the vector's memory stays where it is, untouched, until the transfer is over.
        let buffer = unsafe { RecvBuffer::from_bytes(&mut room).alias() };
        let transfer = Transfer::new(message.irecv(buffer));
        Self { transfer, room }
    }

    pub(crate) async fn finish(mut self) -> Result<Vec<u8>> {
        (&mut self.transfer).await?;
        Ok(self.room)
    }
}
