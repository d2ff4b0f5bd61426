//! The table of sends and receives that are under way.

use muster_shm::{Header, Ticket};

use super::stream::Inflow;
use super::{ContextIndex, PeerId, Receipt, SendMode};
use crate::{RecvBuffer, SendBuffer, Status};

/// Names an operation, also to its peer. Packets can outlive the operation that they concern, so
/// the id has a generation besides the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OperationId(pub(super) u64);

impl OperationId {
    #[inline(always)]
    fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

pub(super) struct Send {
    pub buffer: SendBuffer<'static>,
    pub peer: PeerId,
    pub envelope: Header,
    pub phase: SendPhase,
}

#[derive(Clone, Copy)]
pub(super) enum SendPhase {
    /// In the peer's backlog.
    Queued(SendMode),
    /// Waits to be accepted.
    Announced(Ticket),
    /// The receiver has been asked to drop the message. An eager one is complete either way.
    Recalled { was_eager: bool },
    Streaming {
        receive: OperationId,
        offset: usize,
        end: usize,
    },
    /// Like `Streaming`, as frames.
    Encoding { receive: OperationId, end: usize },
    /// The network has it all, but has not passed it all on.
    Unflushed,
}

pub(super) struct Receive {
    pub buffer: RecvBuffer<'static>,
    pub phase: ReceivePhase,
}

pub(super) enum ReceivePhase {
    Posted {
        context: ContextIndex,
        source: i32,
    },
    /// Matched by a message that came first, and about to accept it.
    Matched,
    Accepted(Box<Inflow>),
}

#[repr(u64)]
enum State {
    Free,
    Send(Send),
    Receive(Receive),
    Done(Status),
    /// An eager send that is over, but can still be recalled.
    Written(Receipt),
}

struct Entry {
    id: OperationId,
    /// Nobody will collect the status.
    is_abandoned: bool,
    /// A send that the program takes for done, so that the process must not end before it does.
    is_owed: bool,
    state: State,
}

#[derive(Default)]
pub(super) struct Operations {
    entries: Vec<Entry>,
    free: Vec<u32>,
    owed_sends: usize,
}

impl Operations {
    #[inline(always)]
    fn add(&mut self, state: State) -> OperationId {
        let index = self
            .free
            .pop()
            .map_or_else(|| self.grow(), |at| at as usize);
        let entry = &mut self.entries[index];
        // A free entry owns nothing, so the check for something to drop can be spared.
        std::mem::forget(std::mem::replace(&mut entry.state, state));
        entry.id
    }

    #[cold]
    fn grow(&mut self) -> usize {
        self.entries.push(Entry {
            id: OperationId(self.entries.len() as u64),
            is_abandoned: false,
            is_owed: false,
            state: State::Free,
        });
        self.entries.len() - 1
    }

    #[inline(always)]
    fn remove(&mut self, id: OperationId) -> State {
        self.free.push(id.index() as u32);
        let entry = &mut self.entries[id.index()];
        entry.id.0 = id.0.wrapping_add(1 << 32);
        entry.is_abandoned = false;
        std::mem::replace(&mut entry.state, State::Free)
    }

    #[inline(always)]
    fn state(&mut self, id: OperationId) -> Option<&mut State> {
        let entry = self.entries.get_mut(id.index())?;
        (entry.id == id).then_some(&mut entry.state)
    }

    pub fn add_send(&mut self, send: Send) -> OperationId {
        self.add(State::Send(send))
    }

    #[inline(always)]
    pub fn add_receive(&mut self, receive: Receive) -> OperationId {
        self.add(State::Receive(receive))
    }

    /// Like [`Self::add_receive`], unless the table would have to grow.
    #[inline(always)]
    pub fn add_receive_at_once(&mut self, make: impl FnOnce() -> Receive) -> Option<OperationId> {
        let entry = self.entries.get_mut(self.free.pop()? as usize)?;
        std::mem::forget(std::mem::replace(&mut entry.state, State::Receive(make())));
        Some(entry.id)
    }

    /// Ends a posted receive of a predefined type with the status that `store` gives, if any.
    #[inline(always)]
    pub fn complete_plain_receive(
        &mut self,
        id: OperationId,
        store: impl FnOnce(&mut [u8]) -> Option<Status>,
    ) -> Option<()> {
        let entry = self.entries.get_mut(id.index())?;
        let State::Receive(Receive {
            buffer,
            phase: ReceivePhase::Posted { .. },
        }) = &mut entry.state
        else {
            return None;
        };
        if entry.is_abandoned || buffer.datatype().code().is_none() {
            return None;
        }
        let status = store(buffer.as_bytes_mut()?)?;
        // Such a receive owns nothing.
        std::mem::forget(std::mem::replace(&mut entry.state, State::Done(status)));
        Some(())
    }

    /// The send, unless it is over.
    pub fn send(&mut self, id: OperationId) -> Option<&mut Send> {
        match self.state(id)? {
            State::Send(send) => Some(send),
            _ => None,
        }
    }

    /// The receive, unless it is over.
    #[inline(always)]
    pub fn receive(&mut self, id: OperationId) -> Option<&mut Receive> {
        match self.state(id)? {
            State::Receive(receive) => Some(receive),
            _ => None,
        }
    }

    pub fn is_under_way(&mut self, id: OperationId) -> bool {
        matches!(self.state(id), Some(State::Send(_) | State::Receive(_)))
    }

    pub fn sends(&self) -> impl Iterator<Item = (OperationId, &Send)> {
        self.entries.iter().filter_map(|entry| match &entry.state {
            State::Send(send) => Some((entry.id, send)),
            _ => None,
        })
    }

    pub fn receives(&self) -> impl Iterator<Item = (OperationId, &Receive)> {
        self.entries.iter().filter_map(|entry| match &entry.state {
            State::Receive(receive) => Some((entry.id, receive)),
            _ => None,
        })
    }

    /// The room of the receives that are under way, as far as a short search finds them.
    pub fn awaited_bytes(&self) -> usize {
        let room = |entry: &Entry| match &entry.state {
            State::Receive(receive) => receive.buffer.len(),
            _ => 0,
        };
        let rooms = self.entries.iter().take(256).map(room);
        rooms.fold(0, usize::saturating_add)
    }

    /// Ends an operation that is under way.
    #[inline(always)]
    pub fn complete(&mut self, id: OperationId, status: Status) {
        self.end(id, State::Done(status));
    }

    /// Ends a send whose last byte has left. An eager one has a receipt.
    pub fn complete_written(&mut self, id: OperationId, receipt: Option<Receipt>) {
        self.end(
            id,
            receipt.map_or(State::Done(Status::empty()), State::Written),
        );
    }

    /// The receipt, if this is an eager send that is over.
    pub fn receipt(&mut self, id: OperationId) -> Option<Receipt> {
        match self.state(id)? {
            State::Written(receipt) => Some(*receipt),
            _ => None,
        }
    }

    #[inline(always)]
    fn end(&mut self, id: OperationId, outcome: State) {
        let entry = &mut self.entries[id.index()];
        if entry.is_owed {
            entry.is_owed = false;
            self.owed_sends -= 1;
        }
        // Stored even if nobody wants it, so that it is made in place and not moved from the stack.
        entry.state = outcome;
        if entry.is_abandoned {
            self.remove(id);
        }
    }

    /// Removes the operation if it is over, and gives its status.
    #[inline(always)]
    pub fn collect(&mut self, id: OperationId) -> Option<Status> {
        let status = match &mut self.entries[id.index()].state {
            State::Done(status) => std::mem::take(status),
            State::Written(_) => Status::empty(),
            _ => return None,
        };
        std::mem::forget(self.remove(id));
        Some(status)
    }

    /// Lets the operation go on, and disappear when it is over.
    pub fn abandon(&mut self, id: OperationId) {
        if self.collect(id).is_none() {
            self.entries[id.index()].is_abandoned = true;
            self.owe(id);
        }
    }

    fn owe(&mut self, id: OperationId) {
        if self.send(id).is_some()
            && !std::mem::replace(&mut self.entries[id.index()].is_owed, true)
        {
            self.owed_sends += 1;
        }
    }

    pub fn has_owed_sends(&self) -> bool {
        self.owed_sends != 0
    }
}

impl super::Engine {
    /// The status of the operation if it is over, after which its id means nothing.
    #[inline(always)]
    pub fn collect(&mut self, id: OperationId) -> Option<Status> {
        self.operations.collect(id)
    }

    /// Like [`Self::collect`] for a status without an error, which `report` reads in place.
    #[inline(always)]
    pub fn end_if_successful(&mut self, id: OperationId, report: impl FnOnce(&Status)) -> bool {
        let State::Done(status @ Status { error: None, .. }) =
            &self.operations.entries[id.index()].state
        else {
            return false;
        };
        report(status);
        std::mem::forget(self.operations.remove(id));
        true
    }

    /// Keeps the last session from ending while this send is under way.
    pub fn owe(&mut self, id: OperationId) {
        self.operations.owe(id);
    }

    /// Lets the operation go on with nobody to collect it.
    pub fn abandon(&mut self, id: OperationId) {
        self.operations.abandon(id);
    }
}
