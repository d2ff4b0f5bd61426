//! Back-pressure on output that crosses the tree. It does no I/O.
//!
//! An agent reads a stream only while less than two chunks of it are unpaid, and `mpiexec` pays only
//! while the stream's destination has room. Each stream has its own account, so one that must wait
//! for another's line to end cannot keep that other from ending it.

use std::collections::BTreeMap;

use super::Message;
use crate::job::JobPlan;
use crate::node::{Consumer, Stream, chunk_bytes};

/// The agent's side.
pub(super) struct Debtor {
    window: usize,
    unpaid: BTreeMap<Stream, usize>,
}

impl Debtor {
    pub fn new(job: &JobPlan) -> Self {
        Self {
            window: 2 * chunk_bytes(job),
            unpaid: BTreeMap::new(),
        }
    }

    pub fn may_send(&self, stream: Stream) -> bool {
        self.unpaid
            .get(&stream)
            .is_none_or(|&bytes| bytes < self.window)
    }

    pub fn handle_sent(&mut self, stream: Stream, bytes: usize) {
        *self.unpaid.entry(stream).or_default() += bytes;
    }

    pub fn handle_credit(&mut self, stream: Stream, bytes: usize) {
        let unpaid = self.unpaid.entry(stream).or_default();
        *unpaid = unpaid.saturating_sub(bytes);
    }
}

/// The side of `mpiexec`.
pub(crate) struct Creditor {
    chunk: usize,
    received: BTreeMap<Stream, usize>,
    /// The streams of which a chunk or more has come since their last credit.
    due: Vec<Stream>,
}

impl Creditor {
    pub fn new(job: &JobPlan) -> Self {
        Self {
            chunk: chunk_bytes(job),
            received: BTreeMap::new(),
            due: Vec::new(),
        }
    }

    pub fn handle_received(&mut self, stream: Stream, bytes: usize) {
        let received = self.received.entry(stream).or_default();
        if *received < self.chunk && *received + bytes >= self.chunk {
            self.due.push(stream);
        }
        *received += bytes;
    }

    /// Hands `send` each credit that can be given now, and the rank that it is for.
    pub fn pay(&mut self, consumer: &impl Consumer, mut send: impl FnMut(u32, &Message)) {
        for stream in self.due.extract_if(.., |stream| consumer.has_room(*stream)) {
            let bytes = self.received.remove(&stream).unwrap_or(0);
            send(stream.rank, &Message::Credit { stream, bytes });
        }
    }
}
