//! Connections that are not links yet: calls that were placed or accepted, and their handshakes.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::time::Instant;

use muster_shm::{random_word, with_descriptor};
use socket2::Socket;

use super::dial::Dial;
use super::handshake::{Handshake, Verdict};
use super::stream::Stream;
use super::{State, Tcp, new_socket};
use crate::{Closure, Identity, LinkId, Sink};

/// Beyond this many connections that have not said hello, the oldest is dropped.
pub(super) const MAX_STRANGERS: usize = 128;

pub(super) struct Opening {
    pub socket: Socket,
    pub handshake: Handshake,
    heard: Vec<u8>,
    /// Where the call went, if it is ours.
    pub target: Option<SocketAddr>,
    /// The hello, until the call has connected.
    pub hello: Option<Vec<u8>>,
}

pub(super) enum Step {
    Waiting,
    Open(Vec<u8>),
    HungUp,
    Failed(String),
}

impl Opening {
    /// A call that has come in.
    pub fn accepted(socket: Socket, handshake: Handshake) -> Self {
        Self {
            socket,
            handshake,
            heard: Vec::new(),
            target: None,
            hello: None,
        }
    }

    /// A call of ours, which may still be connecting.
    pub fn placed(socket: Socket, target: SocketAddr, call: (Handshake, Vec<u8>)) -> Self {
        Self {
            target: Some(target),
            hello: Some(call.1),
            ..Self::accepted(socket, call.0)
        }
    }

    /// Handshake messages are tiny and the socket is new, so a send is whole or has failed.
    pub fn say(&self, bytes: &[u8]) -> io::Result<()> {
        match self.socket.send_with_flags(bytes, libc::MSG_NOSIGNAL)? {
            taken if taken == bytes.len() => Ok(()),
            _ => Err(io::ErrorKind::WriteZero.into()),
        }
    }

    pub fn step(&mut self) -> Step {
        if let Some(hello) = &self.hello {
            match self.say(hello) {
                Ok(()) => self.hello = None,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Step::Waiting,
                Err(error) => return Step::Failed(error.kind().to_string()),
            }
        }
        loop {
            let missing = self.handshake.awaited_bytes() - self.heard.len();
            match (&self.socket)
                .take(missing as u64)
                .read_to_end(&mut self.heard)
            {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Step::Waiting,
                Ok(count) if count == missing => {}
                _ => return Step::HungUp,
            }
            match self.handshake.handle(&std::mem::take(&mut self.heard)) {
                Verdict::Continue(reply) if reply.is_empty() || self.say(&reply).is_ok() => {}
                Verdict::Continue(_) => return Step::HungUp,
                Verdict::Open(greeting) => return Step::Open(greeting),
                Verdict::Refuse => return Step::Failed("another program answered".into()),
            }
        }
    }
}

impl Tcp {
    fn add_opening(&mut self, opening: Opening) -> io::Result<u64> {
        self.last_token += 1;
        (self.poller).add(&opening.socket, self.last_token, opening.hello.is_some())?;
        self.openings.insert(self.last_token, opening);
        Ok(self.last_token)
    }

    fn drop_openings(&mut self, mut is_dropped: impl FnMut(&Opening) -> bool) {
        for (_, opening) in self
            .openings
            .extract_if(.., |_, opening| is_dropped(opening))
        {
            self.poller.remove(&opening.socket);
        }
    }

    pub(super) fn drop_openings_with(&mut self, peer: Identity) {
        self.drop_openings(|opening| opening.handshake.peer() == Some(peer));
    }

    /// Drops the oldest strangers until `kept` are left. Says whether there were more.
    fn drop_strangers(&mut self, kept: usize) -> bool {
        let is_stranger = |opening: &Opening| opening.handshake.peer().is_none();
        let strangers = self
            .openings
            .values()
            .filter(|opening| is_stranger(opening));
        let surplus = strangers.count().saturating_sub(kept);
        let mut turns = 0..surplus;
        self.drop_openings(|opening| is_stranger(opening) && turns.next().is_some());
        surplus > 0
    }

    /// Takes one call off the listener. Only a member of the job counts as progress.
    pub(super) fn accept(&mut self, sink: &mut dyn Sink) -> bool {
        let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        let socket = match with_descriptor(|| self.listener.accept4(flags)) {
            Ok((socket, _)) => socket,
            Err(error) => {
                if error.raw_os_error() == Some(libc::EMFILE) && !self.drop_strangers(0) {
                    sink.failed(format!(
                        "cannot accept a connection: {error}; raise `ulimit -n`"
                    ));
                }
                return false;
            }
        };
        if self.openings.len() >= MAX_STRANGERS {
            self.drop_strangers(MAX_STRANGERS - 1);
        }
        // If this fails the socket is closed, and the caller tries again.
        let added = random_word().and_then(|nonce| {
            let handshake = Handshake::listen(self.config.me, self.listing.key, nonce);
            self.add_opening(Opening::accepted(socket, handshake))
        });
        added.is_ok_and(|token| self.continue_opening(token, sink))
    }

    fn dial(&mut self, link: LinkId) -> Option<&mut Dial> {
        match self.state(link) {
            State::Opening(dial) => dial.as_deref_mut(),
            _ => None,
        }
    }

    pub(super) fn place_calls(&mut self, link: LinkId, now: Instant) {
        while let Some(dial) = self.dial(link)
            && let Some(target) = dial.poll_call(now)
        {
            let (key, peer) = (dial.key, self.links[link.0 as usize].peer);
            let placed = new_socket(target).and_then(|socket| {
                match socket.connect(&target.into()) {
                    Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => {
                        return Err(error);
                    }
                    _ => {}
                }
                let call = Handshake::call(self.config.me, peer, key, random_word()?);
                self.add_opening(Opening::placed(socket, target, call))
            });
            if let (Err(error), Some(dial)) = (placed, self.dial(link)) {
                dial.lacks_descriptor |= error.raw_os_error() == Some(libc::EMFILE);
                dial.handle_failure(target, &error.to_string());
            }
        }
    }

    pub(super) fn continue_opening(&mut self, token: u64, sink: &mut dyn Sink) -> bool {
        let Some(mut opening) = self.openings.remove(&token) else {
            return false;
        };
        let was_connecting = opening.hello.is_some();
        let step = opening.step();
        let link = opening.handshake.peer().map(|peer| self.link_or_new(peer));
        let is_wanted = link.is_none_or(|link| matches!(self.state(link), State::Opening(_)));
        if let (Some(target), Some(dial)) = (opening.target, link.and_then(|link| self.dial(link)))
        {
            match &step {
                Step::HungUp => dial.handle_hang_up(target),
                Step::Failed(cause) => dial.handle_failure(target, cause),
                _ if opening.hello.is_some() => {}
                _ => dial.handle_connected(target),
            }
            if opening.handshake.is_proven() && matches!(step, Step::Waiting) {
                dial.handle_proven();
            }
        }
        match (step, link) {
            (Step::Waiting, _) if is_wanted => {
                if was_connecting && opening.hello.is_none() {
                    // At worst the poller keeps reporting room, which only costs time.
                    let _ = self.poller.change(&opening.socket, token, false);
                }
                self.openings.insert(token, opening);
            }
            (Step::Open(greeting), Some(link)) if is_wanted => {
                self.open(link, opening.socket, greeting, sink)
            }
            _ => {
                self.poller.remove(&opening.socket);
                if let Some(link) = link {
                    self.tend_dial(link, Instant::now(), sink);
                }
            }
        }
        link.is_some()
    }

    fn open(&mut self, link: LinkId, socket: Socket, greeting: Vec<u8>, sink: &mut dyn Sink) {
        let watched = self.poller.change(&socket, link.0.into(), false);
        *self.state(link) = State::Open(Stream::new(socket, link, greeting, self.config.timeout));
        self.drop_openings_with(self.links[link.0 as usize].peer);
        match watched {
            Ok(()) => drop(self.serve(link, sink)),
            Err(error) => self.close(link, Closure::Lost(error.to_string()), sink),
        }
    }

    /// Says whether a link was given up.
    pub(super) fn tend_dials(&mut self, now: Instant, sink: &mut dyn Sink) -> bool {
        let mut gave_up = false;
        for link in std::mem::take(&mut self.dialing) {
            gave_up |= self.tend_dial(link, now, sink);
            if self.dial(link).is_some() {
                self.dialing.push(link);
            }
        }
        gave_up
    }

    fn tend_dial(&mut self, link: LinkId, now: Instant, sink: &mut dyn Sink) -> bool {
        let peer = self.links[link.0 as usize].peer;
        while let Some(target) = self.dial(link).and_then(|dial| dial.poll_overdue(now)) {
            // It may have connected while this process was away from MPI.
            let is_it = |opening: &Opening| {
                opening.target == Some(target) && opening.handshake.peer() == Some(peer)
            };
            let has_connected = self
                .openings
                .values()
                .any(|call| is_it(call) && call.socket.peer_addr().is_ok());
            match self.dial(link) {
                Some(dial) if has_connected => dial.handle_connected(target),
                Some(dial) => {
                    dial.handle_failure(target, "no answer");
                    self.drop_openings(is_it);
                }
                None => {}
            }
        }
        self.place_calls(link, now);
        let Some(verdict) = self.dial(link).and_then(|dial| dial.verdict()) else {
            return false;
        };
        // The peer's own call may yet succeed, or already hold its choice and its last words.
        if self
            .openings
            .values()
            .any(|opening| opening.handshake.peer() == Some(peer))
        {
            return false;
        }
        // The peer is not to blame, and would wait for ever.
        if self.dial(link).is_some_and(|dial| dial.lacks_descriptor) {
            let rank = peer.rank;
            sink.failed(format!(
                "cannot call rank {rank}: too many open files; raise `ulimit -n`"
            ));
        }
        self.close(link, Closure::Unreachable(verdict), sink);
        true
    }
}
