//! How letters travel: as messages to one context that every process has, whatever its windows.

use crate::{Channel, ContextId, Error, RecvBuffer, Request, Result, SendBuffer, SendMode, Status};

/// The id of that context.
fn mailbox_id() -> ContextId {
    ContextId::from_bits(0).derive("one-sided letters")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Batch,
    Reply,
}

/// Where this process's letters arrive.
pub(super) struct Mailbox(Channel);

impl Mailbox {
    pub fn open() -> Result<Self> {
        Channel::open(mailbox_id(), 0, crate::Group::empty()).map(Self)
    }

    /// The next letter, with its sender's rank in the window that it names.
    pub fn take(&self) -> Option<(Kind, usize, Vec<u8>)> {
        let message = self.0.take_oldest()?;
        let mut bytes = vec![0; message.status().bytes];
        let status = message.recv(&mut RecvBuffer::from_bytes(&mut bytes));
        let is_batch = status.tag == Kind::Batch as i32;
        let kind = if is_batch { Kind::Batch } else { Kind::Reply };
        Some((kind, status.source as usize, bytes))
    }
}

/// The ways to the ranks of one window.
pub(super) struct Post {
    letters: Channel,
    /// For the data of long puts and gets, which is matched in order.
    bulk: Channel,
}

/// The data of a put goes one way and that of a get the other, so two ranks can exchange both.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    ToTarget,
    ToOrigin,
}

impl Post {
    pub fn open(bulk: &Channel) -> Result<Self> {
        Ok(Self {
            letters: bulk.towards(mailbox_id())?,
            bulk: bulk.clone(),
        })
    }

    pub fn window(&self) -> u64 {
        self.bulk.id().to_bits()
    }

    pub fn send(&self, kind: Kind, rank: usize, bytes: Vec<u8>) -> Letter {
        // SAFETY: the letter keeps the vector, whose bytes never move, while the send needs them.
        let buffer = unsafe { SendBuffer::from_bytes(&bytes).alias() };
        let sent = (self.letters).isend(buffer, rank as i32, kind as i32, SendMode::Standard);
        Letter {
            request: sent.unwrap_or_else(failed),
            bytes,
        }
    }

    pub fn send_bulk(&self, lane: Lane, rank: usize, data: SendBuffer<'static>) -> Request {
        let sent = (self.bulk).isend(data, rank as i32, lane as i32, SendMode::Standard);
        sent.unwrap_or_else(failed)
    }

    pub fn receive_bulk(&self, lane: Lane, rank: usize, room: RecvBuffer<'static>) -> Request {
        (self.bulk.irecv(room, rank as i32, lane as i32)).unwrap_or_else(failed)
    }
}

fn failed(error: Error) -> Request {
    Request::completed(Status::of_failure(error))
}

/// A letter on its way.
pub(super) struct Letter {
    request: Request,
    bytes: Vec<u8>,
}

impl Letter {
    pub(crate) fn has_left(&mut self) -> bool {
        self.request.is_complete()
    }

    /// Why it could not be sent.
    pub(crate) fn failure(&mut self) -> Option<Error> {
        self.request.status()?.error.clone()
    }
}

impl Drop for Letter {
    fn drop(&mut self) {
        // This happens only to a window that is never freed, and waiting here could hang.
        if !self.has_left() {
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}
