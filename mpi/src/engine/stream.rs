//! Announced messages, from their match to their last byte.
//!
//! The sender streams from the front. While it is away, the receiver fetches from the back, and
//! the message is whole when the two meet.

use std::time::{Duration, Instant};

use muster_shm::{Crowding, Header, MAX_BURST_BYTES};

use super::coded::failed;
use super::control::{Announcement, Control, STREAM};
use super::operations::{Operations, ReceivePhase, SendPhase};
use super::peers::Link;
use super::receive::receive_status;
use super::{Drain, Engine, OperationId, PeerId};
use crate::Status;
use crate::compression::{Declaration, Decoder, Terms};
use crate::events::{self, Kind};
use crate::job::outgrows_cache;

/// How long a sender must stay silent before it counts as away. Fetching is the slower way, so it
/// must not take over from a sender that only needs a moment, or a CPU.
fn patience(crowding: Crowding) -> Duration {
    Duration::from_micros(if crowding == Crowding::Roomy { 10 } else { 500 })
}

/// One fetch is this long at most, so that a sender that returns is soon noticed.
const FETCH_BYTES: usize = 256 << 10;

/// So many fetches in a row, and then the caller can see whether its wait is over.
const FETCHES_PER_TURN: usize = 16;

/// A sender streams this many bursts, a quarter of an inbox, before it looks at its own inbox.
const BURSTS_PER_POLL: usize = 4;

/// For a shorter message it is not worth adding up the receives that are under way.
const SHORTEST_COLD: usize = 256 << 10;

/// The receiver's side of an accepted message.
pub(super) struct Inflow {
    pub status: Status,
    pub peer: PeerId,
    announcement: Announcement,
    /// Everything before this offset has been streamed.
    pub front: usize,
    /// Everything from this offset on has been fetched.
    back: usize,
    /// Whether the data would leave the cache before the program can read it.
    is_cold: bool,
    /// If the stream consists of frames.
    pub decoder: Option<Box<Decoder>>,
}

enum Fetch {
    Advanced,
    NotYet,
    /// The receive is over, or its data cannot be fetched.
    Never,
}

impl Operations {
    /// Stores a streamed packet in receive `id`, unless that is over. Says how many bytes it gains.
    #[inline(never)]
    pub fn store_streamed(&mut self, id: OperationId, bytes: &[u8], continues: bool) -> usize {
        let Some(receive) = self.receive(id) else {
            return 0;
        };
        let ReceivePhase::Accepted(inflow) = &mut receive.phase else {
            return 0;
        };
        let Some(decoder) = &mut inflow.decoder else {
            receive.buffer.store(inflow.front, bytes, inflow.is_cold);
            return bytes.len();
        };
        match decoder.take(bytes, continues, &mut receive.buffer) {
            Ok(gained) => gained,
            // The rest of the message is dropped as it comes.
            Err(error) => {
                let status = failed(&inflow.status, error);
                self.complete(id, status);
                0
            }
        }
    }
}

impl Engine {
    /// Asks for the data of the message that receive `id` has matched.
    pub(super) fn accept(
        &mut self,
        id: OperationId,
        source: u32,
        tag: i32,
        (announcement, declared): (Announcement, Declaration),
        terms: Option<Terms>,
    ) {
        let peer = self.peers.find_or_connect(self.job, announcement.sender);
        let is_own = announcement.sender == self.job.me();
        let own_send = is_own.then(|| self.operations.send(announcement.send));
        let own_data = own_send.flatten().map(|send| send.buffer.clone());
        let Some(receive) = self.operations.receive(id) else {
            return;
        };
        let status = receive_status(source, tag, announcement.bytes, receive.buffer.len());
        let bytes = status.bytes;
        events::raise_later(Kind::RendezvousMatched, || {
            [source.into(), tag.into(), bytes as i64]
        });
        if let Some(data) = own_data {
            // A message to oneself is copied once, and at once.
            let _truncation_is_in_status = receive.buffer.copy_from(&data);
            self.operations.complete(id, status);
            return self.end_stream(announcement.send);
        }
        let mut decoder = None;
        if terms.is_some() || declared != Declaration::PLAIN {
            match self.agree(peer, announcement, declared, terms) {
                Ok(agreed) => decoder = agreed.filter(|_| bytes > 0),
                Err(error) => return self.operations.complete(id, failed(&status, error)),
            }
        }
        let as_frames = decoder.is_some();
        let is_cold = bytes >= SHORTEST_COLD && outgrows_cache(self.operations.awaited_bytes());
        if let Link::Broken(_) = self.peers[peer].link {
            self.fail_with_link(peer, id);
        } else if bytes == 0 {
            self.operations.complete(id, status);
        } else if let Some(receive) = self.operations.receive(id) {
            receive.phase = ReceivePhase::Accepted(Box::new(Inflow {
                status,
                peer,
                announcement,
                front: 0,
                back: bytes,
                is_cold,
                decoder,
            }));
            if announcement.address != 0 {
                self.list_as_fetchable(id);
            }
        }
        let (send, receive) = (announcement.send, id);
        self.reply(
            peer,
            Control::Accept {
                send,
                receive,
                bytes,
                as_frames,
            },
        );
    }

    fn list_as_fetchable(&mut self, id: OperationId) {
        // A rank that is never idle never prunes the list, so do that before it grows.
        if self.fetchable.len() == self.fetchable.capacity() {
            self.fetchable
                .retain(|id| self.operations.receive(*id).is_some());
            self.fetchable.reserve(self.fetchable.len());
        }
        self.fetchable.push_back(id);
        self.sleepers.stir_if(true);
    }

    pub(super) fn start_stream(
        &mut self,
        id: OperationId,
        receive: OperationId,
        end: usize,
        as_frames: bool,
    ) {
        let Some(send) = self.operations.send(id) else {
            return;
        };
        let (offset, peer) = (0, send.peer);
        if as_frames {
            send.phase = SendPhase::Encoding { receive, end };
        } else {
            send.phase = SendPhase::Streaming {
                receive,
                offset,
                end,
            };
            self.go_plain(id, peer, end);
        }
        if end == 0 {
            return self.end_stream(id);
        }
        self.peers[peer].streams.push_back(id);
        self.mark_congested(peer);
    }

    pub(super) fn end_stream(&mut self, id: OperationId) {
        if self.operations.send(id).is_some() {
            self.operations.complete(id, Status::empty());
        }
    }

    /// Writes more of the messages that `peer` has accepted. Says whether any of it fitted.
    pub(super) fn feed_streams(&mut self, peer: PeerId) -> bool {
        let mut bursts = 0;
        while let Some(&id) = self.peers[peer].streams.front()
            && bursts < BURSTS_PER_POLL
        {
            let Some(send) = self.operations.send(id) else {
                self.peers[peer].streams.pop_front();
                continue;
            };
            let written = match send.phase {
                SendPhase::Encoding { .. } => self.write_frame(peer, id),
                _ => self.write_burst(peer, id),
            };
            let Some(is_last) = written else { break };
            bursts += 1;
            if is_last {
                self.peers[peer].streams.pop_front();
                self.end_written_send(peer, id, None);
            }
        }
        bursts > 0
    }

    /// Writes the next burst of send `id`, and says whether it is the last. `None` if it has to wait.
    #[inline(always)]
    fn write_burst(&mut self, peer: PeerId, id: OperationId) -> Option<bool> {
        let send = self.operations.send(id)?;
        let SendPhase::Streaming {
            receive,
            offset,
            end,
        } = &mut send.phase
        else {
            unreachable!("only accepted sends are streamed");
        };
        let header = Header {
            kind: STREAM,
            context: receive.0,
            ..send.envelope
        };
        let link = &self.peers[peer].link;
        let longest = match link {
            Link::Remote(_) => self.remote.max_payload(&send.buffer),
            _ => MAX_BURST_BYTES,
        };
        let part = *offset..(*end).min(*offset + longest);
        let means = (self.doorbell, &mut self.remote);
        link.write(means, header, &send.buffer, part.clone())?;
        *offset = part.end;
        Some(offset == end)
    }

    /// Counts `length` bytes that have been stored at the front of receive `id`.
    #[inline(never)]
    pub(super) fn streamed(&mut self, id: OperationId, length: usize) {
        if let Some(receive) = self.operations.receive(id)
            && let ReceivePhase::Accepted(inflow) = &mut receive.phase
        {
            inflow.front += length;
            self.peers[inflow.peer].silent_since = None;
            self.finish_if_whole(id);
        }
    }

    fn finish_if_whole(&mut self, id: OperationId) {
        if let Some(receive) = self.operations.receive(id)
            && let ReceivePhase::Accepted(inflow) = &mut receive.phase
            && inflow.front >= inflow.back
        {
            let (peer, send) = (inflow.peer, inflow.announcement.send);
            let sender_has_more = inflow.front < inflow.status.bytes;
            let status = std::mem::take(&mut inflow.status);
            self.operations.complete(id, status);
            if sender_has_more {
                self.reply(peer, Control::Fetched { send });
            }
        }
    }

    /// Fetches parts of messages whose senders are away. Says whether there were any.
    pub(super) fn fetch(&mut self) -> bool {
        let now = Instant::now();
        let (mut place, mut fetches) = (0, 0);
        while let Some(&id) = self.fetchable.get(place)
            && fetches < FETCHES_PER_TURN
        {
            match self.fetch_piece(id, now) {
                Fetch::Advanced => fetches += 1,
                Fetch::NotYet => place += 1,
                Fetch::Never => drop(self.fetchable.remove(place)),
            }
        }
        self.sleepers.stir_if(fetches > 0);
        fetches > 0
    }

    fn fetch_piece(&mut self, id: OperationId, now: Instant) -> Fetch {
        let Some(receive) = self.operations.receive(id) else {
            return Fetch::Never;
        };
        let ReceivePhase::Accepted(inflow) = &mut receive.phase else {
            return Fetch::Never;
        };
        let peer = &mut self.peers[inflow.peer];
        if now - *peer.silent_since.get_or_insert(now) < patience(self.job.crowding()) {
            return Fetch::NotYet;
        }
        let Link::Open(outlet) = &mut peer.link else {
            return Fetch::Never;
        };
        let start = inflow.front.max(inflow.back.saturating_sub(FETCH_BYTES));
        let address = inflow.announcement.address + start as u64;
        let read = |piece: &mut [u8]| outlet.read_memory(address, piece);
        if !receive.buffer.fill(start..inflow.back, read) {
            return Fetch::Never;
        }
        // A sender that came back may have finished and reused its buffer meanwhile. But then the
        // whole message is in the inbox, where it overwrites what was just read and ends the receive.
        let end = self.inbox.end();
        self.drain_inbox(Drain::Fully);
        if self.inbox.has_passed(end)
            && let Some(receive) = self.operations.receive(id)
            && let ReceivePhase::Accepted(inflow) = &mut receive.phase
        {
            inflow.back = start;
            self.finish_if_whole(id);
        }
        Fetch::Advanced
    }
}
