//! libfabric, loaded at run time: one reliable-datagram endpoint per rank.
//!
//! `library` loads it, `address` picks a provider, and `endpoint` moves datagrams. A packet is one
//! datagram in an `envelope`, so `links` need no handshake, only counters. One is flushed once the
//! peer's side has acknowledged every send. An endpoint says nothing of a peer that has gone:
//! `vigil` finds that out, over a `lifeline`.

mod abi;
mod address;
mod endpoint;
mod envelope;
mod library;
mod lifeline;
mod links;
mod vigil;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use crate::{
    Address, Closure, Config, Header, Identity, Key, LinkId, Payload, Sink, Ticket, Transport,
    interfaces,
};
use address::Listing;
use endpoint::{Completion, Endpoint, Rest};
use envelope::{ENVELOPE_BYTES, Envelope, MAX_MESSAGE_BYTES, MAX_PAYLOAD};
use library::Library;
use lifeline::{Lifeline, News};
use links::{Health, Links, Route};
use vigil::{LEAST_PATIENCE, Step};

/// How many sends of one link may be under way.
const WINDOW: u32 = 32;

/// Beyond this many sends in all, each link gets one. So stalled peers hold up no other.
const SHARED_BUFFERS: usize = 256;

/// How often `tend` reads the queue, if it does not run dry.
const READS_PER_TURN: usize = 64;

/// The limit of a sleep from which the provider may not wake this process.
const NAP: Duration = Duration::from_millis(1);

/// The limit of any sleep, because the lifeline wakes nobody.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

/// The libfabric transport.
pub struct Ofi {
    config: Config,
    provider: String,
    key: Key,
    encoded: (Vec<u8>, Vec<u8>),
    endpoint: Endpoint,
    lifeline: Lifeline,
    links: Links,
    /// The links with an unsent message.
    refused: Vec<LinkId>,
    /// The links to close at the next `tend`.
    given_up: Vec<(LinkId, Closure)>,
    /// Empty between polls.
    completions: Vec<Completion>,
}

impl Ofi {
    /// Loads libfabric, and opens an endpoint with the best provider that is allowed.
    pub fn open(config: Config) -> io::Result<Self> {
        let allowed = config.interfaces.select(&interfaces::list()?)?;
        let allowed: Vec<_> = allowed.iter().map(|found| found.address).collect();
        let (mut endpoint, provider) = library::keeping_signal_handlers(|| {
            let library = Library::load()?;
            let offers = library.offers(MAX_MESSAGE_BYTES)?;
            let offer = address::choose(&offers, &allowed)?;
            let endpoint = Endpoint::open(library, &offer).map_err(|cause| {
                io::Error::other(format!(
                    "{cause} (provider {} on {}); FI_PROVIDER chooses another",
                    offer.provider, offer.device
                ))
            })?;
            let provider = format!(
                "{} with address format {}",
                offer.provider, offer.address_format
            );
            io::Result::Ok((endpoint, provider))
        })?;
        let (lifeline, key) = (Lifeline::listen(config.clone())?, crate::random_key()?);
        let listing = Listing {
            provider: &provider,
            name: &endpoint.name()?,
            key,
            lifeline: lifeline.address(),
        };
        Ok(Self {
            config,
            encoded: listing.encode(),
            provider,
            key,
            endpoint,
            lifeline,
            links: Links::default(),
            refused: Vec::new(),
            given_up: Vec::new(),
            completions: Vec::new(),
        })
    }

    /// C expressions over libfabric's headers, each with the value that this code relies on.
    #[doc(hidden)]
    pub fn assumptions() -> Vec<(String, u64)> {
        abi::assumptions()
    }

    fn advance(&mut self, sink: &mut dyn Sink) -> io::Result<bool> {
        let waiting = self.refused.len();
        self.refused
            .retain(|&id| self.links.get(id).offer(id, &mut self.endpoint));
        let mut advanced = self.refused.len() < waiting;
        self.endpoint.poll(&mut self.completions)?;
        for completion in self.completions.drain(..) {
            match completion {
                Completion::Sent(label, outcome) => {
                    let link = self.links.get(LinkId(label));
                    link.under_way -= 1;
                    match outcome {
                        Ok(()) => link.vigil.handle_progress(),
                        Err(cause) => link.fail(&cause),
                    }
                    advanced = true;
                }
                Completion::Received(buffer, length) => {
                    let message = &self.endpoint.bytes(&buffer)[..length];
                    advanced |= self.links.receive(&self.key, message, sink);
                    self.endpoint.receive_into(buffer)?;
                }
            }
        }
        Ok(advanced)
    }

    fn hear_lifeline(&mut self) -> io::Result<()> {
        for (peer, news) in self.lifeline.tend()? {
            let id = self.links.find_or_add(peer);
            let vigil = &mut self.links.get(id).vigil;
            match news {
                News::Answer => vigil.handle_answer(Instant::now()),
                News::HangUp(why) => vigil.handle_hang_up(why),
            }
        }
        Ok(())
    }
}

impl Transport for Ofi {
    fn address(&self) -> Address<'_> {
        let (node, process) = &self.encoded;
        Address { node, process }
    }

    fn link_to(&self, peer: Identity) -> Option<LinkId> {
        let id = *self.links.by_peer.get(&peer)?;
        self.links.all[id.0 as usize].route.as_ref().map(|_| id)
    }

    fn peer_at(&self, link: LinkId) -> Identity {
        self.links.all[link.0 as usize].peer
    }

    fn connect(&mut self, peer: Identity, address: Address<'_>) -> io::Result<LinkId> {
        let listing = Listing::decode(address)
            .ok_or_else(|| io::Error::other("its address is not one of the ofi network"))?;
        if listing.provider != self.provider {
            return Err(io::Error::other(format!(
                "it uses libfabric's provider {}, and this rank {}; set FI_PROVIDER and \
                 MUSTER_INTERFACE so that all nodes agree",
                listing.provider, self.provider
            )));
        }
        let id = self.links.find_or_add(peer);
        if let route @ None = &mut self.links.get(id).route {
            *route = Some(Route {
                destination: self.endpoint.insert(listing.name)?,
                key: listing.key,
                lifeline: (
                    listing.lifeline.node.into(),
                    listing.lifeline.process.into(),
                ),
            });
        }
        Ok(id)
    }

    fn max_payload(&self) -> usize {
        MAX_PAYLOAD
    }

    fn write(&mut self, id: LinkId, header: Header, payload: Payload<'_>) -> Option<Ticket> {
        let link = self.links.get(id);
        let key = link.route.as_ref()?.key;
        let is_scarce = self.endpoint.buffers_in_use() >= SHARED_BUFFERS;
        let has_room = link.unsent.is_none() && link.under_way < if is_scarce { 1 } else { WINDOW };
        if !has_room || !matches!(link.health, Health::Sound) {
            return None;
        }
        let buffer = match self.endpoint.take_buffer() {
            Ok(buffer) => buffer,
            Err(cause) => {
                link.fail(&cause);
                return None;
            }
        };
        let message = self.endpoint.bytes(&buffer);
        let length = ENVELOPE_BYTES
            + match payload {
                Payload::Bytes(bytes) => {
                    message[ENVELOPE_BYTES..][..bytes.len()].copy_from_slice(bytes);
                    bytes.len()
                }
                Payload::Packed(length, pack) => {
                    pack(&mut message[ENVELOPE_BYTES..][..length]);
                    length
                }
            };
        let envelope = Envelope {
            sender: self.config.me,
            number: link.written,
            header,
        };
        envelope.seal(&key, &mut message[..length]);
        link.written += 1;
        link.under_way += 1;
        link.unsent = Some((buffer, length));
        if link.offer(id, &mut self.endpoint) {
            self.refused.push(id);
        }
        Some(envelope.ticket())
    }

    fn is_flushed(&self, id: LinkId) -> bool {
        self.links.all[id.0 as usize].is_flushed()
    }

    fn probe(&mut self, id: LinkId) {
        let link = self.links.get(id);
        let (patience, failure) = match &link.health {
            Health::Sound => (self.config.timeout, None),
            Health::Failed(cause) => (LEAST_PATIENCE, Some(cause.clone())),
            Health::Closed => return,
        };
        let is_flushed = link.is_flushed();
        let Some(Route {
            lifeline: (node, process),
            ..
        }) = &link.route
        else {
            return;
        };
        let why = match link.vigil.handle_probe(is_flushed, patience) {
            Step::Wait => return,
            Step::Gone(why) => why,
            Step::Cut => failure.map(Closure::Lost).unwrap_or_else(|| {
                Closure::Unreachable(format!(
                    "it answers over TCP, but nothing reaches it through libfabric's provider {}",
                    self.provider
                ))
            }),
            step => match self.lifeline.call(link.peer, Address { node, process }) {
                Ok(call) if step == Step::Ask && self.lifeline.ask(call) => {
                    return link.vigil.handle_asked();
                }
                Ok(_) => return,
                Err(cause) => Closure::Unreachable(cause.to_string()),
            },
        };
        self.given_up.push((id, why));
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.advance(sink).unwrap_or_else(|cause| {
            sink.failed(cause.to_string());
            false
        })
    }

    fn tend(&mut self, sink: &mut dyn Sink) -> bool {
        let mut advanced = (0..READS_PER_TURN).take_while(|_| self.poll(sink)).count() > 0;
        if let Err(cause) = self.hear_lifeline() {
            sink.failed(cause.to_string());
        }
        for (id, why) in self.given_up.drain(..) {
            let link = self.links.get(id);
            if !matches!(
                std::mem::replace(&mut link.health, Health::Closed),
                Health::Closed
            ) {
                sink.closed(id, link.peer, why);
                advanced = true;
            }
        }
        advanced
    }

    fn prepare_to_sleep(&mut self) -> Option<Duration> {
        match self.endpoint.prepare_to_sleep() {
            Rest::HasWork => None,
            // Nothing announces that a refused message would now be taken.
            Rest::Safe if self.refused.is_empty() => {
                Some(self.lifeline.longest_sleep().min(LONGEST_SLEEP))
            }
            Rest::Safe | Rest::Unknown => Some(NAP),
        }
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.endpoint.descriptor()
    }
}
