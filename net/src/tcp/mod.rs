//! TCP: one listener per rank, and one connection per pair of ranks that talk.
//!
//! `dial` and `opening` bring a link from an address to a proven connection; `stream` carries its
//! frames. This module owns the sockets' poller and hands out its events. `port` and `line`
//! use the same parts for the first contact between two jobs.

mod address;
mod dial;
mod handshake;
mod line;
mod opening;
mod port;
mod stream;
mod sys;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use muster_shm::with_descriptor;
use socket2::{Domain, Socket, Type};

use crate::interfaces::{self, Interface};
use crate::{Address, Closure, Config, Header, Identity, LinkId, Payload, Sink, Ticket, Transport};
use address::Listing;
pub use address::network_stack;
use dial::Dial;
pub use line::Line;
use opening::Opening;
pub use port::{Call, Port};
use stream::{SCRATCH_BYTES, Stream};
use sys::Poller;

/// Poller tokens below this are links. Above it come the connections that are still opening.
const LISTENER: u64 = 1 << 32;

/// Asking one socket costs one system call, and asking the poller first costs two. So while one
/// link has all the traffic, the poller is asked only once in this many polls.
const POLLS_PER_SURVEY: u32 = 8;

enum State {
    /// Without a dial, only the peer is calling.
    Opening(Option<Box<Dial>>),
    Open(Stream),
    Closed {
        is_flushed: bool,
    },
}

struct Link {
    peer: Identity,
    state: State,
}

/// The TCP transport.
pub struct Tcp {
    config: Config,
    listing: Listing,
    encoded: (Vec<u8>, Vec<u8>),
    interfaces: Vec<Interface>,
    listener: Socket,
    poller: Poller,
    links: Vec<Link>,
    by_peer: HashMap<Identity, LinkId>,
    /// By token, which is by age.
    openings: BTreeMap<u64, Opening>,
    last_token: u64,
    dialing: Vec<LinkId>,
    /// The link that delivered last, and whether it also delivered before that.
    latest: Option<(LinkId, bool)>,
    polls: u32,
    is_draining: bool,
    last_liveness_check: Instant,
    scratch: Vec<u8>,
}

fn new_socket(address: SocketAddr) -> io::Result<Socket> {
    let kind = Type::STREAM.nonblocking();
    let socket = with_descriptor(|| Socket::new(Domain::for_address(address), kind, None))?;
    // Accepted sockets inherit both settings.
    socket.set_tcp_nodelay(true)?;
    // BBR paces a burst at the rate of the quiet time before it, and MPI traffic is all bursts.
    if socket
        .tcp_congestion()
        .is_ok_and(|name| name.starts_with(b"bbr"))
    {
        let unpaced = socket.set_tcp_congestion(b"cubic");
        // Where neither is allowed, the link is only slower.
        let _ = unpaced.or_else(|_| socket.set_tcp_congestion(b"reno"));
    }
    Ok(socket)
}

/// A socket that takes calls to all of `addresses`, and its port.
fn listen(addresses: &[IpAddr]) -> io::Result<(Socket, u16)> {
    let address = match *addresses {
        [only] => only,
        _ if addresses.iter().any(IpAddr::is_ipv6) => Ipv6Addr::UNSPECIFIED.into(),
        _ => Ipv4Addr::UNSPECIFIED.into(),
    };
    let address = SocketAddr::new(address, 0);
    let socket = new_socket(address)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    socket.listen(i32::MAX)?;
    let bound = socket.local_addr()?.as_socket();
    Ok((socket, bound.ok_or(io::ErrorKind::AddrNotAvailable)?.port()))
}

impl Tcp {
    /// Listens on a port that the kernel picks.
    pub fn listen(config: Config) -> io::Result<Self> {
        let interfaces = with_descriptor(interfaces::list)?;
        let allowed = config.interfaces.select(&interfaces)?;
        let mut addresses: Vec<_> = allowed.iter().map(|found| found.address).collect();
        // A job that is confined to one address, or to loopback, opens no port elsewhere.
        if addresses.iter().all(IpAddr::is_loopback) {
            addresses.truncate(1);
        }
        let (listener, port) = listen(&addresses)?;
        let listing = Listing {
            stack: address::network_stack(),
            addresses,
            port,
            key: crate::random_key()?,
        };
        let poller = Poller::new()?;
        poller.add(&listener, LISTENER, false)?;
        Ok(Self {
            config,
            encoded: listing.encode(),
            listing,
            interfaces,
            listener,
            poller,
            links: Vec::new(),
            by_peer: HashMap::new(),
            openings: BTreeMap::new(),
            last_token: LISTENER,
            dialing: Vec::new(),
            latest: None,
            polls: 0,
            is_draining: false,
            last_liveness_check: Instant::now(),
            scratch: vec![0; SCRATCH_BYTES],
        })
    }

    fn link_or_new(&mut self, peer: Identity) -> LinkId {
        *self.by_peer.entry(peer).or_insert_with(|| {
            let state = State::Opening(None);
            self.links.push(Link { peer, state });
            LinkId(self.links.len() as u32 - 1)
        })
    }

    fn state(&mut self, link: LinkId) -> &mut State {
        &mut self.links[link.0 as usize].state
    }

    fn open_sockets(&self) -> impl Iterator<Item = &Socket> {
        self.links.iter().filter_map(|link| match &link.state {
            State::Open(stream) => Some(&stream.socket),
            _ => None,
        })
    }

    fn close(&mut self, link: LinkId, why: Closure, sink: &mut dyn Sink) {
        let is_flushed = self.is_flushed(link);
        if let State::Open(stream) =
            std::mem::replace(self.state(link), State::Closed { is_flushed })
        {
            self.poller.remove(&stream.socket);
        }
        let peer = self.links[link.0 as usize].peer;
        self.drop_openings_with(peer);
        sink.closed(link, peer, why);
    }

    /// Writes and reads what an open link allows.
    fn serve(&mut self, link: LinkId, sink: &mut dyn Sink) -> bool {
        let State::Open(stream) = &mut self.links[link.0 as usize].state else {
            return false;
        };
        let has_written = stream.flush();
        watch_for_room(&self.poller, link, stream);
        match stream.read(link, &mut self.scratch, sink) {
            Ok(false) => return has_written,
            Ok(true) => {
                let again = self.latest.is_some_and(|(latest, _)| latest == link);
                self.latest = Some((link, again));
            }
            Err(why) => self.close(link, why, sink),
        }
        true
    }

    fn survey(&mut self, sink: &mut dyn Sink) -> bool {
        let mut advanced = false;
        for token in self.poller.ready() {
            advanced |= match u32::try_from(token) {
                Ok(link) => self.serve(LinkId(link), sink),
                Err(_) if token == LISTENER => self.accept(sink),
                Err(_) => self.continue_opening(token, sink),
            };
        }
        advanced
    }
}

fn watch_for_room(poller: &Poller, link: LinkId, stream: &mut Stream) {
    let wants_room = !stream.is_flushed();
    if wants_room != stream.awaits_room
        && poller
            .change(&stream.socket, link.0.into(), wants_room)
            .is_ok()
    {
        stream.awaits_room = wants_room;
    }
}

impl Transport for Tcp {
    fn address(&self) -> Address<'_> {
        let (node, process) = &self.encoded;
        Address { node, process }
    }

    fn link_to(&self, peer: Identity) -> Option<LinkId> {
        let link = *self.by_peer.get(&peer)?;
        (!matches!(self.links[link.0 as usize].state, State::Opening(None))).then_some(link)
    }

    fn peer_at(&self, link: LinkId) -> Identity {
        self.links[link.0 as usize].peer
    }

    fn connect(&mut self, peer: Identity, address: Address<'_>) -> io::Result<LinkId> {
        let listing = Listing::decode(address)
            .ok_or_else(|| io::Error::other("its address is not one of the tcp network"))?;
        let link = self.link_or_new(peer);
        if matches!(self.state(link), State::Opening(None)) {
            let is_here = listing.stack == self.listing.stack;
            let candidates = interfaces::candidates(&self.interfaces, &listing.addresses, is_here);
            let dial = Dial::new(&listing, candidates, self.config.timeout, Instant::now());
            *self.state(link) = State::Opening(Some(Box::new(dial)));
            self.dialing.push(link);
            self.place_calls(link, Instant::now());
        }
        Ok(link)
    }

    fn max_payload(&self) -> usize {
        crate::frame::MAX_PAYLOAD
    }

    fn write(&mut self, link: LinkId, header: Header, payload: Payload<'_>) -> Option<Ticket> {
        let State::Open(stream) = &mut self.links[link.0 as usize].state else {
            return None;
        };
        let ticket = stream.write(header, payload, &mut self.scratch);
        watch_for_room(&self.poller, link, stream);
        ticket
    }

    fn is_flushed(&self, link: LinkId) -> bool {
        match &self.links[link.0 as usize].state {
            State::Opening(_) => false,
            State::Open(stream) => stream.is_flushed(),
            State::Closed { is_flushed } => *is_flushed,
        }
    }

    /// The kernel soon gives up on the unsent bytes of a socket whose process has gone.
    fn drain(&mut self) -> bool {
        let is_draining = self.open_sockets().any(sys::has_unsent_bytes);
        self.is_draining = is_draining;
        !is_draining
    }

    /// Exiting with unread bytes resets a connection, which would pass for a fault.
    fn hang_up(&mut self) {
        for socket in self.open_sockets() {
            // It fails only if the peer has gone already.
            let _ = socket.shutdown(Shutdown::Write);
        }
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.polls = self.polls.wrapping_add(1);
        match self.latest {
            Some((link, true))
                if self.openings.is_empty() && !self.polls.is_multiple_of(POLLS_PER_SURVEY) =>
            {
                self.serve(link, sink)
            }
            _ => self.survey(sink),
        }
    }

    fn tend(&mut self, sink: &mut dyn Sink) -> bool {
        let mut advanced = self.survey(sink);
        let now = Instant::now();
        advanced |= self.tend_dials(now, sink);
        if now - self.last_liveness_check >= self.config.timeout / 8 {
            self.last_liveness_check = now;
            for link in (0..self.links.len() as u32).map(LinkId) {
                if let State::Open(stream) = &self.links[link.0 as usize].state
                    && let Err(why) = stream.check_liveness(self.config.timeout)
                {
                    self.close(link, why, sink);
                    advanced = true;
                }
            }
        }
        advanced
    }

    fn prepare_to_sleep(&mut self) -> Option<Duration> {
        Some(match self.dialing.is_empty() {
            _ if self.is_draining => Duration::from_millis(2),
            true => Duration::MAX,
            false => dial::HEAD_START,
        })
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.poller.as_fd())
    }
}
