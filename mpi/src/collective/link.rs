//! The messages of one collective.
//!
//! A failed transfer does not stop an algorithm, for that would leave the other ranks waiting. The
//! link keeps the first error, to be reported at the end. From then on its messages are empty, so
//! that whoever depends on this rank's data fails too, and takes no wrong result for a right one.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::compressed::Plan;
use super::wire::Wire;
use super::{RecvParts, SendParts};
use crate::compression::LONGEST_UNCOMPRESSED;
use crate::{Error, ErrorClass, RecvBuffer, Result, SendBuffer, Status, error};

/// The most transfers that an exchange with all peers keeps under way.
pub(super) const WINDOW: usize = 32;

pub(super) struct Link<'w, W> {
    wire: &'w W,
    tag: i32,
    pub(super) rank: usize,
    /// The number of peers.
    pub(super) size: usize,
    /// The size of this rank's own group, if the peers are another.
    own_side: Option<usize>,
    failure: &'w OnceLock<Error>,
    /// How its long messages are compressed, if they are.
    pub(super) plan: Option<&'w Plan>,
}

impl<'w, W: Wire> Link<'w, W> {
    pub(super) fn new(
        wire: &'w W,
        tag: i32,
        own_side: Option<usize>,
        failure: &'w OnceLock<Error>,
    ) -> Self {
        Self {
            wire,
            tag,
            rank: wire.rank(),
            size: wire.peers(),
            own_side,
            failure,
            plan: None,
        }
    }

    /// The same link, with its messages compressed by `plan`.
    pub(super) fn with<'p>(&self, plan: Option<&'p Plan>) -> Link<'p, W>
    where
        'w: 'p,
    {
        Link { plan, ..*self }
    }

    /// Longer data could be compressed on its way.
    pub(super) fn longest_plain(&self) -> usize {
        self.plan.map_or(usize::MAX, |_| LONGEST_UNCOMPRESSED)
    }

    /// A link of the same collective to some of this rank's group.
    pub(super) fn beside(&self, (wire, tag): &'w (W, i32)) -> Self {
        Self::new(wire, *tag, None, self.failure)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The first failure so far.
    pub(super) fn outcome(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// A wire to the same peers that can outlive this collective, and that no other uses.
    pub(super) fn private_wire(&self) -> Result<W> {
        self.wire.derive(self.tag)
    }

    /// The rank `distance` after this one, around the ring.
    pub(super) fn after(&self, distance: usize) -> usize {
        (self.rank + distance) % self.size
    }

    /// The rank `distance` before this one, around the ring.
    pub(super) fn before(&self, distance: usize) -> usize {
        (self.rank + self.size - distance) % self.size
    }

    /// Keeps an error for the end.
    pub(super) fn note<T>(&self, outcome: Result<T>) -> Option<T> {
        let keep = |error| self.failure.get_or_init(|| error);
        outcome.map_err(keep).ok()
    }

    /// Notes a receive that failed or fell short of `room`. Unless it must be `exact`, only an empty
    /// one does that: programs give the `v` forms generous counts, which other MPIs accept.
    pub(super) fn check_arrival(&self, outcome: Result<Status>, room: usize, exact: bool) {
        if let Some(status) = self
            .note(outcome.map_err(|error| in_a_collectives_terms(error, room)))
            .filter(|status| exact || status.bytes == 0)
        {
            self.note(same_len(status.bytes, room));
        }
    }

    pub(super) fn start_send<'a>(&self, data: SendBuffer<'a>, to: usize) -> W::Transfer<'a> {
        let data = match self.failure.get() {
            None => data,
            Some(_) => SendBuffer::from_bytes(&[]),
        };
        match self.plan.map(|plan| plan.sending(&data)) {
            None => self.wire.start_send(data, to, self.tag),
            Some(terms) => self.wire.start_coded_send(data, to, self.tag, terms),
        }
    }

    pub(super) fn start_recv<'a>(&self, room: RecvBuffer<'a>, from: usize) -> W::Transfer<'a> {
        match self.plan.map(|plan| plan.receiving(&room)) {
            None => self.wire.start_recv(room, from, self.tag),
            Some(terms) => self.wire.start_coded_recv(room, from, self.tag, terms),
        }
    }

    pub(super) async fn send(&self, data: SendBuffer<'_>, to: usize) {
        self.note(self.start_send(data, to).await);
    }

    /// Receives a message that must fill `room`, as it may be passed on.
    pub(super) async fn recv(&self, room: RecvBuffer<'_>, from: usize) {
        let expected = room.len();
        self.check_arrival(self.start_recv(room, from).await, expected, true);
    }

    pub(super) async fn send_bytes(&self, data: &[u8], to: usize) {
        self.send(SendBuffer::from_bytes(data), to).await;
    }

    pub(super) async fn recv_bytes(&self, room: &mut [u8], from: usize) {
        self.recv(RecvBuffer::from_bytes(room), from).await;
    }

    pub(super) async fn swap(
        &self,
        data: SendBuffer<'_>,
        to: usize,
        room: RecvBuffer<'_>,
        from: usize,
    ) {
        let sending = self.start_send(data, to);
        self.recv(room, from).await;
        self.note(sending.await);
    }

    pub(super) async fn swap_bytes(&self, data: &[u8], to: usize, room: &mut [u8], from: usize) {
        let (data, room) = (SendBuffer::from_bytes(data), RecvBuffer::from_bytes(room));
        self.swap(data, to, room, from).await;
    }

    /// Sends to and receives from every other rank directly. Empty parts make no message.
    ///
    /// In step `s` a rank sends to the one `s` after it and receives from the one `s` before it. So
    /// both ends of a message start it in the same step, and waiting for old steps cannot deadlock.
    pub(super) async fn exchange(
        &self,
        send: Option<&SendParts<'_>>,
        recv: Option<&RecvParts<'_>>,
    ) {
        let (first_step, ring) = match self.own_side {
            None => (1, self.size),
            Some(own_size) => (0, self.size.max(own_size)),
        };
        let exact = recv.is_some_and(RecvParts::is_exact);
        let (mut sends, mut recvs) = (VecDeque::new(), VecDeque::new());
        for step in first_step..ring + WINDOW / 2 {
            if step < ring {
                let (to, from) = ((self.rank + step) % ring, (self.rank + ring - step) % ring);
                let room = recv.filter(|_| from < self.size).map(|all| all.part(from));
                if let Some(room) = room.filter(|room| !room.is_empty()) {
                    recvs.push_back((step, room.len(), self.start_recv(room, from)));
                }
                let data = send.filter(|_| to < self.size).map(|all| all.part(to));
                if let Some(data) = data.filter(|data| !data.is_empty()) {
                    sends.push_back((step, self.start_send(data, to)));
                }
            }
            let is_old = |started: usize| started + WINDOW / 2 <= step + 1;
            if let Some((_, room, transfer)) = recvs.pop_front_if(|entry| is_old(entry.0)) {
                self.check_arrival(transfer.await, room, exact);
            }
            if let Some((_, transfer)) = sends.pop_front_if(|entry| is_old(entry.0)) {
                self.note(transfer.await);
            }
        }
    }
}

/// The program knows nothing of a collective's own tags and buffers.
#[cold]
fn in_a_collectives_terms(error: Error, room: usize) -> Error {
    match error.class() {
        Some(ErrorClass::Truncate) => error!(
            Truncate,
            "more than the {room} bytes that were expected came, so the ranks' calls or amounts \
             differ; mpiexec --check says how"
        ),
        _ => error,
    }
}

/// Checks an amount of data against what this rank's other arguments call for.
#[inline]
pub(super) fn same_len(found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(error!(
        Truncate,
        "{found} bytes came where {expected} were expected; \
         the counts and datatypes of a collective must match exactly on all ranks"
    ))
}
