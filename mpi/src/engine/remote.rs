//! The engine's side of the network: the same packets as in an inbox, over a transport's links.

use std::time::{Duration, Instant};

use muster_net::{Closure, Identity, LinkId, Payload, Piece, Sink, Transport};
use muster_shm::{Header, Packet, Ticket};
use rustc_hash::FxHashMap;

use super::Engine;
use super::control::{EAGER, STREAM};
use super::eager::{Landing, Partial};
use super::operations::ReceivePhase;
use super::{OperationId, Operations};
use crate::job::Job;
use crate::{ProcessId, Result, SendBuffer, WorldId, error};

/// A crash breaks links too. The launcher gets this long to report it as the first cause.
const GRACE: Duration = Duration::from_secs(1);

/// While shared memory keeps a rank busy, the network is asked once in this many polls.
const POLLS_PER_LOOK: u32 = 16;

#[derive(Default)]
pub(super) struct Remote {
    /// `None` until the network is needed, and while it is delivering.
    transport: Option<Box<dyn Transport>>,
    /// By link.
    partials: Vec<Option<Partial>>,
    closures: FxHashMap<ProcessId, Closure>,
    /// Since when, and why, the job cannot go on.
    doom: Option<(Instant, String)>,
    /// Whether the latest packet came from the network.
    pub is_busy: bool,
    skipped_polls: u32,
    /// Over all processes these two add up alike once nothing is in flight.
    pub packets_out: u64,
    pub packets_in: u64,
}

pub(crate) fn identity(process: ProcessId) -> Identity {
    Identity {
        world: process.world.0,
        rank: process.rank,
    }
}

impl Remote {
    #[inline]
    pub fn is_started(&self) -> bool {
        self.transport.is_some()
    }

    /// The link to `process`, which may still be opening. `None` while the transport is delivering.
    pub fn link_to(&mut self, job: &Job, process: ProcessId) -> Option<Result<LinkId>> {
        let (transport, peer) = (self.transport.as_mut()?, identity(process));
        Some(transport.link_to(peer).map(Ok).unwrap_or_else(|| {
            let link =
                job.with_network_address(process, |address| transport.connect(peer, address))?;
            link.map_err(|cause| error!(Other, "cannot reach {}: {cause}", job.describe(process)))
        }))
    }

    /// Who is at the other end. `None` while the transport is delivering.
    pub fn process_at(&self, link: LinkId) -> Option<ProcessId> {
        let Identity { world, rank } = self.transport.as_ref()?.peer_at(link);
        let world = WorldId(world);
        Some(ProcessId { world, rank })
    }

    /// The most bytes of `buffer` to give to one `write`.
    pub fn max_payload(&self, buffer: &SendBuffer<'_>) -> usize {
        match (&self.transport, buffer.contiguous()) {
            (Some(transport), Some(_)) => transport.max_payload(),
            // Packed data should still be in the cache when the kernel copies it.
            _ => muster_shm::MAX_BURST_BYTES,
        }
    }

    pub fn write(
        &mut self,
        link: LinkId,
        header: Header,
        buffer: &SendBuffer<'_>,
        part: std::ops::Range<usize>,
    ) -> Option<Ticket> {
        let pack = &mut |into: &mut [u8]| buffer.pack(part.start, into);
        let payload = match buffer.as_bytes() {
            Some(bytes) => Payload::Bytes(&bytes[part.clone()]),
            None => Payload::Packed(part.len(), pack),
        };
        let ticket = self.transport.as_mut()?.write(link, header, payload)?;
        self.packets_out += 1;
        Some(ticket)
    }

    pub fn is_flushed(&self, link: LinkId) -> bool {
        self.transport
            .as_ref()
            .is_some_and(|transport| transport.is_flushed(link))
    }

    pub fn probe(&mut self, link: LinkId) {
        if let Some(transport) = &mut self.transport {
            transport.probe(link);
        }
    }

    /// Whether all that was written has left this machine.
    pub fn drain(&mut self) -> bool {
        self.transport
            .as_mut()
            .is_none_or(|transport| transport.drain())
    }

    pub fn hang_up(&mut self) {
        if let Some(transport) = &mut self.transport {
            transport.hang_up();
        }
    }

    pub fn closure(&self, process: ProcessId) -> Option<&Closure> {
        self.closures.get(&process)
    }

    /// How long the process may sleep as far as the network goes; `None` if it has work.
    pub fn prepare_to_sleep(&mut self) -> Option<Duration> {
        self.transport
            .as_mut()
            .map_or(Some(Duration::MAX), |transport| {
                transport.prepare_to_sleep()
            })
    }

    pub fn has_failed(&self) -> bool {
        self.doom.is_some()
    }

    /// Why the job must end, once the launcher has had its turn.
    pub fn doom(&self, now: Instant) -> Option<&str> {
        let (since, cause) = self.doom.as_ref()?;
        (now - *since >= GRACE).then_some(cause)
    }

    fn partial(partials: &mut Vec<Option<Partial>>, link: LinkId) -> &mut Option<Partial> {
        let link = link.0 as usize;
        if link >= partials.len() {
            partials.resize_with(link + 1, || None);
        }
        &mut partials[link]
    }
}

impl Engine {
    pub fn attach_network(&mut self, transport: Box<dyn Transport>) {
        self.remote.transport = Some(transport);
    }

    /// Asking costs a system call, so `is_urgent` says that shared memory is not worth preferring.
    #[inline(never)]
    pub(super) fn poll_network(&mut self, is_urgent: bool) -> bool {
        self.remote.skipped_polls += 1;
        if !is_urgent && !self.remote.is_busy && self.remote.skipped_polls < POLLS_PER_LOOK {
            return false;
        }
        self.remote.skipped_polls = 0;
        self.with_transport(|transport, sink| transport.poll(sink))
    }

    pub(super) fn tend_network(&mut self) -> bool {
        self.with_transport(|transport, sink| transport.tend(sink))
    }

    /// The transport is out of the engine meanwhile, so what the engine replies waits in a backlog.
    fn with_transport(&mut self, action: fn(&mut dyn Transport, &mut dyn Sink) -> bool) -> bool {
        let Some(mut transport) = self.remote.transport.take() else {
            return false;
        };
        let advanced = action(&mut *transport, self);
        self.remote.transport = Some(transport);
        self.hold_flooders_back();
        self.remote.is_busy |= advanced;
        self.sleepers.count_delivery(advanced);
        if advanced && !self.congested.is_empty() {
            self.flush_backlogs();
        }
        advanced
    }

    fn landing(&mut self, link: LinkId) -> Landing<'_> {
        Landing {
            contexts: &mut self.contexts,
            operations: &mut self.operations,
            partial: Remote::partial(&mut self.remote.partials, link),
        }
    }
}

/// The next `length` bytes of the buffer of the receive that a packet belongs to.
fn next_part<'a>(
    operations: &'a mut Operations,
    partial: &Option<Partial>,
    header: Header,
    length: usize,
) -> Option<&'a mut [u8]> {
    let (buffer, offset) = match (header.kind, partial) {
        (EAGER, &Some(Partial::Matched { receive, offset })) => {
            (&mut operations.receive(receive)?.buffer, offset)
        }
        (STREAM, _) => {
            let receive = operations.receive(OperationId(header.context))?;
            let ReceivePhase::Accepted(inflow) = &receive.phase else {
                return None;
            };
            if inflow.decoder.is_some() {
                return None;
            }
            (&mut receive.buffer, inflow.front)
        }
        _ => return None,
    };
    buffer.as_bytes_mut()?.get_mut(offset..offset + length)
}

impl Sink for Engine {
    fn deliver(&mut self, piece: Piece, payload: &[u8]) {
        let Piece {
            link,
            header,
            ticket,
            continues,
        } = piece;
        self.remote.packets_in += u64::from(!continues);
        match header.kind {
            EAGER => {
                let packet = Packet {
                    header,
                    ticket,
                    continues,
                    payload,
                };
                let mut landing = self.landing(link);
                if !landing.take_if_wanted(&packet) {
                    landing.set_aside(&packet);
                    self.mind_the_limit(Some(link));
                }
            }
            STREAM => {
                let id = OperationId(header.context);
                let length = self.operations.store_streamed(id, payload, continues);
                self.streamed(id, length);
            }
            kind => self.obey(
                header,
                ticket,
                super::control::Control::decode(kind, payload),
            ),
        }
    }

    fn place(&mut self, link: LinkId, header: Header, length: usize) -> Option<&mut [u8]> {
        let partial = Remote::partial(&mut self.remote.partials, link);
        next_part(&mut self.operations, partial, header, length)
    }

    fn placed(&mut self, piece: Piece, length: usize) {
        self.remote.packets_in += u64::from(!piece.continues);
        match piece.header.kind {
            EAGER => self
                .landing(piece.link)
                .placed(piece.header, length, piece.continues),
            _ => self.streamed(OperationId(piece.header.context), length),
        }
    }

    fn closed(&mut self, _: LinkId, peer: Identity, why: Closure) {
        let (world, rank) = (WorldId(peer.world), peer.rank);
        match &why {
            Closure::Lost(_) if world != self.job.me().world => {
                self.ties.note_loss(ProcessId { world, rank })
            }
            Closure::Lost(cause) => {
                self.failed(format!("lost the connection to rank {rank}: {cause}"))
            }
            _ => {}
        }
        self.remote.closures.insert(ProcessId { world, rank }, why);
    }

    fn failed(&mut self, cause: String) {
        self.remote.doom.get_or_insert((Instant::now(), cause));
    }
}
