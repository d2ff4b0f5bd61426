//! Probes and matched receives (MPI-5.0 section 3.8).

use super::Channel;
use crate::compression::{Compression, Terms};
use crate::engine::{self, Arrival, ContextIndex, Engine, Subject};
use crate::{ANY_SOURCE, ANY_TAG, RecvBuffer, Request, Result, Status, progress};

/// A message that a probe has matched, and that only this value can receive.
#[derive(Debug)]
pub struct Message(Option<(Arrival, Compression)>);

impl Message {
    /// What a probe of `MPI_PROC_NULL` finds.
    pub const fn of_nobody() -> Self {
        Self(None)
    }

    /// Whether this is [`Message::of_nobody`].
    pub fn is_of_nobody(&self) -> bool {
        self.0.is_none()
    }

    /// The message's envelope and length.
    pub fn status(&self) -> Status {
        self.0
            .as_ref()
            .map_or(Status::of_nobody(), |it| it.0.status())
    }

    /// `MPI_Mrecv`.
    pub fn recv(self, buffer: &mut RecvBuffer<'_>) -> Status {
        // SAFETY: the receive is over before this function returns, and `buffer` rests till then.
        self.irecv(unsafe { buffer.alias() }).into_status()
    }

    /// `MPI_Imrecv`.
    pub fn irecv(self, buffer: RecvBuffer<'static>) -> Request {
        match self.0 {
            Some((arrival, setting)) => Request::posted(engine::with(|engine| {
                engine.receive_arrival(buffer, arrival, |_, datatype| {
                    Terms::of_program(setting, datatype)
                })
            })),
            None => Request::completed(Status::of_nobody()),
        }
    }
}

type Look<T> = fn(&mut Engine, ContextIndex, i32, i32) -> Option<T>;

impl Channel {
    /// `MPI_Probe`.
    pub fn probe(&self, source: i32, tag: i32) -> Result<Status> {
        if !self.check_recv(source, tag)? {
            return Ok(Status::of_nobody());
        }
        Ok(self.wait_for(Engine::peek_arrival, source, tag))
    }

    /// `MPI_Iprobe`.
    pub fn iprobe(&self, source: i32, tag: i32) -> Result<Option<Status>> {
        if !self.check_recv(source, tag)? {
            return Ok(Some(Status::of_nobody()));
        }
        Ok(self.look_once(Engine::peek_arrival, source, tag))
    }

    /// `MPI_Mprobe`.
    pub fn mprobe(&self, source: i32, tag: i32) -> Result<Message> {
        let is_real = self.check_recv(source, tag)?;
        Ok(Message(is_real.then(|| {
            self.wait_for(Engine::reserve_arrival, source, tag)
        })))
    }

    /// `MPI_Improbe`.
    pub fn improbe(&self, source: i32, tag: i32) -> Result<Option<Message>> {
        if !self.check_recv(source, tag)? {
            return Ok(Some(Message::of_nobody()));
        }
        let arrival = self.look_once(Engine::reserve_arrival, source, tag);
        Ok(arrival.map(|arrival| Message(Some(arrival))))
    }

    /// Matches the oldest message that has come, and makes no progress.
    pub(crate) fn take_oldest(&self) -> Option<Message> {
        self.take_tagged(ANY_TAG)
    }

    /// Like [`take_oldest`](Self::take_oldest), among the messages with this tag.
    pub(crate) fn take_tagged(&self, tag: i32) -> Option<Message> {
        let arrival =
            engine::with(|engine| engine.reserve_arrival(self.0.context, ANY_SOURCE, tag));
        arrival.map(|arrival| Message(Some(arrival)))
    }

    fn look_once<T>(&self, look: Look<T>, source: i32, tag: i32) -> Option<T> {
        // Progress is made even when the message is there: a program may only ever probe.
        progress::poll();
        engine::with(|engine| look(engine, self.0.context, source, tag))
    }

    fn wait_for<T>(&self, look: Look<T>, source: i32, tag: i32) -> T {
        let subject = || Subject::Probe {
            context: self.id(),
            source,
            tag,
        };
        progress::block_on_about(
            subject,
            std::future::poll_fn(|_| {
                let found = engine::with(|engine| look(engine, self.0.context, source, tag));
                found.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
            }),
        )
    }
}
