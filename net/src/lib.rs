//! Transports between machines. Nothing here knows MPI, starts a thread, or blocks.
//!
//! A [`Transport`] carries packets, with the same [`Header`] as an inbox, over one ordered link per
//! peer. A link opens on first use, from either end. Every rank has a secret key, which is part of
//! its published address; addresses travel only inside the job, and a peer that cannot show the key
//! is not heard.

mod frame;
mod interfaces;
mod ofi;
#[cfg(test)]
mod recorder;
mod tcp;

use std::fmt;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

pub use interfaces::InterfaceFilter;
pub use muster_shm::{Header, Ticket};
pub use ofi::Ofi;
pub use tcp::{Call, Line, Port, Tcp, network_stack};

/// A payload of up to this many bytes reaches the [`Sink`] in one piece.
pub const WHOLE_BYTES: usize = 40;

/// A process, as `world:rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    /// The launch that started it.
    pub world: u64,
    /// Its rank in that launch.
    pub rank: u32,
}

/// How a transport is set up.
#[derive(Clone, Debug)]
pub struct Config {
    /// This process.
    pub me: Identity,
    /// The network interfaces on which it may be reached.
    pub interfaces: InterfaceFilter,
    /// How long a peer's machine may stay silent, on connecting or later, before it counts as lost.
    pub timeout: Duration,
}

/// How to reach a process. The ranks of a node can share one copy of `node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    /// The part that is usually the same throughout a node.
    pub node: &'a [u8],
    /// The process's own part, with its key.
    pub process: &'a [u8],
}

/// Numbers the links of a transport from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(pub u32);

/// Why a link carries nothing more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closure {
    /// The peer has ended.
    Ended,
    /// It never opened. The text says what was tried.
    Unreachable(String),
    /// It broke, and packets may be lost.
    Lost(String),
}

impl fmt::Display for Closure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ended => formatter.write_str("it has ended"),
            Self::Unreachable(cause) | Self::Lost(cause) => formatter.write_str(cause),
        }
    }
}

/// The bytes of a packet to write.
pub enum Payload<'a> {
    /// They lie in one piece, and need not be copied.
    Bytes(&'a [u8]),
    /// This many, which the function writes into the slice that it is given once.
    Packed(usize, &'a mut dyn FnMut(&mut [u8])),
}

/// Part of a packet that has come. The pieces of a link come in order.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Where it came from.
    pub link: LinkId,
    /// The packet's header.
    pub header: Header,
    /// The packet's number on this link, as [`Transport::write`] gave it to the sender.
    pub ticket: Ticket,
    /// Whether more of the packet follows.
    pub continues: bool,
}

/// Takes what arrives.
pub trait Sink {
    /// Takes the next bytes of a packet.
    fn deliver(&mut self, piece: Piece, bytes: &[u8]);

    /// Where the next `length` bytes of a packet belong, if they can be read straight there. This
    /// is only asked once a first piece has been delivered.
    fn place(&mut self, link: LinkId, header: Header, length: usize) -> Option<&mut [u8]>;

    /// Says that the first `length` bytes of that place have been filled.
    fn placed(&mut self, piece: Piece, length: usize);

    /// Says, once, that a link has closed. All that came on it has been delivered.
    fn closed(&mut self, link: LinkId, peer: Identity, why: Closure);

    /// Says that the transport as a whole cannot go on.
    fn failed(&mut self, cause: String);
}

/// A way to reach the processes of other machines.
pub trait Transport: Send {
    /// What peers need for [`Transport::connect`].
    fn address(&self) -> Address<'_>;

    /// The link to `peer`, if it needs no [`Transport::connect`].
    fn link_to(&self, peer: Identity) -> Option<LinkId>;

    /// Who is at the other end of `link`.
    fn peer_at(&self, link: LinkId) -> Identity;

    /// Begins to open the link to `peer`, unless that is done. A failure comes to the [`Sink`].
    fn connect(&mut self, peer: Identity, address: Address<'_>) -> io::Result<LinkId>;

    /// The longest payload that `write` takes: at least 64 KiB.
    fn max_payload(&self) -> usize;

    /// Takes a whole packet, or nothing if the link is not open or has no room.
    fn write(&mut self, link: LinkId, header: Header, payload: Payload<'_>) -> Option<Ticket>;

    /// Whether all that the link has taken would arrive even if this process polled no more.
    fn is_flushed(&self, link: LinkId) -> bool;

    /// Whether the process could exit without losing anything that is flushed. Until it could,
    /// sleeps are short.
    fn drain(&mut self) -> bool {
        true
    }

    /// Tells the peers that this process ends of its own will.
    fn hang_up(&mut self) {}

    /// Says that a send waits for the peer, every quarter of a second while it does. A transport
    /// that does not learn by itself of a peer's end must now find out.
    fn probe(&mut self, _link: LinkId) {}

    /// Moves what can be moved, and says whether anything was. Called in tight loops.
    fn poll(&mut self, sink: &mut dyn Sink) -> bool;

    /// Like `poll`, but misses nothing, and sees to time limits. Called every quarter of a second
    /// at least while the process waits, and after every sleep.
    fn tend(&mut self, sink: &mut dyn Sink) -> bool;

    /// Says how long the process may sleep on [`Transport::descriptor`]; `None` if it has work.
    fn prepare_to_sleep(&mut self) -> Option<Duration>;

    /// Readable when `tend` has something to do. It stays open as long as the transport.
    fn descriptor(&self) -> Option<BorrowedFd<'_>>;
}

type Key = [u8; 16];

fn random_key() -> io::Result<Key> {
    let (high, low) = (muster_shm::random_word()?, muster_shm::random_word()?);
    Ok((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
}
