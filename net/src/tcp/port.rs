//! A place where another job can make contact, known by a name that holds its addresses and key.
//!
//! A caller on the same network stack comes through an abstract Unix socket, and any other through
//! TCP. Both go through the `handshake`, so the key never travels. Callers wait in the kernel's
//! queue until the owner looks, and learn at once if it closes the port or dies.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use muster_shm::{random_word, with_descriptor};
use siphasher::sip::SipHasher24;
use socket2::{Domain, SockAddr, Socket, Type};

use super::address::{Listing, network_stack};
use super::dial::Dial;
use super::handshake::Handshake;
use super::opening::{MAX_STRANGERS, Opening, Step};
use super::sys::{self, Poller};
use super::{Line, listen, new_socket};
use crate::{Address, Identity, InterfaceFilter, Key, interfaces};

/// Changes with the format of a name.
const PREFIX: &str = "muster1-";

/// Programs built for other MPIs have room for this many bytes.
const MAX_NAME_BYTES: usize = 255;

/// The length of a [`Listing`]'s own part.
const OWN_BYTES: usize = 2 + size_of::<Key>();

/// The owner is the lower, so it is the one that chooses a caller.
const OWNER: Identity = Identity { world: 0, rank: 0 };
const CALLER: Identity = Identity { world: 0, rank: 1 };

fn name_of(listing: &Listing) -> String {
    let (node, own) = listing.encode();
    let digits = own.iter().chain(&node).map(|byte| format!("{byte:02x}"));
    std::iter::once(PREFIX.into()).chain(digits).collect()
}

fn listing_of(name: &str) -> Option<Listing> {
    let digits = name.strip_prefix(PREFIX)?;
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(byte).collect();
    let (process, node) = bytes.as_ref()?.split_at_checked(OWN_BYTES)?;
    Listing::decode(Address { node, process })
}

/// Anybody can list abstract sockets, so this tells nothing of the key.
fn local_address(key: &Key) -> io::Result<SockAddr> {
    let number = SipHasher24::new_with_key(key).hash(b"port");
    SockAddr::unix(format!("\0muster.port.{number:016x}"))
}

fn local_socket() -> io::Result<Socket> {
    with_descriptor(|| Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None))
}

/// An open port. It is readable when [`Port::poll`] could go on.
pub struct Port {
    listing: Listing,
    listeners: Vec<Socket>,
    poller: Poller,
    /// The oldest first.
    callers: VecDeque<Opening>,
    patience: Duration,
}

impl Port {
    /// Opens a port that other machines reach through the interfaces that `filter` allows.
    /// `patience` is how long a caller's machine may stay silent.
    pub fn open(filter: &InterfaceFilter, patience: Duration) -> io::Result<Self> {
        let all = interfaces::list()?;
        // A machine with no network at all can still have callers of its own.
        let allowed = if all.is_empty() {
            all
        } else {
            filter.select(&all)?
        };
        let mut addresses: Vec<_> = allowed.iter().map(|found| found.address).collect();
        addresses.retain(|address| !address.is_loopback());
        addresses.sort_by_key(IpAddr::is_ipv6);
        let mut listing = Listing {
            stack: network_stack(),
            addresses,
            port: 0,
            key: crate::random_key()?,
        };
        while name_of(&listing).len() > MAX_NAME_BYTES {
            listing.addresses.pop();
        }
        let local = local_socket()?;
        local.bind(&local_address(&listing.key)?)?;
        local.listen(i32::MAX)?;
        let mut listeners = vec![local];
        if !listing.addresses.is_empty() {
            let listener;
            (listener, listing.port) = listen(&listing.addresses)?;
            listeners.push(listener);
        }
        let poller = Poller::new()?;
        (listeners.iter()).try_for_each(|listener| poller.add(listener, 0, false))?;
        Ok(Self {
            listing,
            listeners,
            poller,
            callers: VecDeque::new(),
            patience,
        })
    }

    /// What a caller needs: one word of at most 255 bytes.
    pub fn name(&self) -> String {
        name_of(&self.listing)
    }

    /// The line to a caller that has proven to know the name, if there is one.
    pub fn poll(&mut self) -> io::Result<Option<Line>> {
        self.take_calls()?;
        let mut index = 0;
        while let Some(caller) = self.callers.get_mut(index) {
            let step = caller.step();
            if matches!(step, Step::Waiting) {
                index += 1;
                continue;
            }
            let caller = self.callers.remove(index).expect("it was just there");
            self.poller.remove(&caller.socket);
            if matches!(step, Step::Open(choice) if caller.say(&choice).is_ok()) {
                return Line::watched(caller.socket, self.patience).map(Some);
            }
        }
        Ok(None)
    }

    /// Takes one from each listener, so that honest callers wait in the kernel and are not dropped.
    fn take_calls(&mut self) -> io::Result<()> {
        let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        for listener in &self.listeners {
            let socket = match with_descriptor(|| listener.accept4(flags)) {
                Ok((socket, _)) => socket,
                Err(error) if error.raw_os_error() == Some(libc::EMFILE) => return Err(error),
                // Nobody waits, or the caller has given up.
                Err(_) => continue,
            };
            let is_stranger = |caller: &Opening| caller.handshake.peer().is_none();
            if self.callers.len() >= MAX_STRANGERS
                && let Some(oldest) = self.callers.iter().position(is_stranger)
                && let Some(stranger) = self.callers.remove(oldest)
            {
                self.poller.remove(&stranger.socket);
            }
            self.poller.add(&socket, 0, false)?;
            let handshake = Handshake::listen(OWNER, self.listing.key, random_word()?);
            self.callers.push_back(Opening::accepted(socket, handshake));
        }
        Ok(())
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}

/// A call to a port. It is readable when [`Call::poll`] could go on; poll it now and then anyway.
pub struct Call {
    dial: Dial,
    is_here: bool,
    poller: Poller,
    attempts: Vec<Opening>,
    patience: Duration,
}

impl Call {
    /// `patience` is how long an address may stay silent.
    pub fn new(name: &str, patience: Duration) -> io::Result<Self> {
        let listing = listing_of(name);
        let listing =
            listing.ok_or_else(|| io::Error::other("Muster's MPI_Open_port gives no such name"))?;
        let is_here = listing.stack == network_stack();
        let candidates = match is_here {
            // It stands for the Unix socket.
            true => vec![Ipv4Addr::LOCALHOST.into()],
            false => interfaces::candidates(&interfaces::list()?, &listing.addresses, false),
        };
        Ok(Self {
            dial: Dial::new(&listing, candidates, patience, Instant::now()),
            is_here,
            poller: Poller::new()?,
            attempts: Vec::new(),
            patience,
        })
    }

    /// The line, once the port's owner has chosen this call. An error means that it never will.
    pub fn poll(&mut self) -> io::Result<Option<Line>> {
        let now = Instant::now();
        while let Some(target) = self.dial.poll_call(now) {
            match self.place(target) {
                Ok(attempt) => self.attempts.push(attempt),
                Err(error) => self.dial.handle_failure(target, &error.to_string()),
            }
        }
        for mut attempt in std::mem::take(&mut self.attempts) {
            let (mut step, target) = (attempt.step(), attempt.target.expect("the call is ours"));
            if attempt.hello.is_none() {
                self.dial.handle_connected(target);
                // The owner may take any time to look, but its machine must go on answering.
                if let Step::Waiting = step
                    && let Err(cause) = sys::check_liveness(&attempt.socket, self.patience)
                {
                    step = Step::Failed(cause);
                }
            }
            match step {
                Step::Waiting if self.dial.poll_overdue(now) != Some(target) => {
                    (self.poller).change(&attempt.socket, 0, attempt.hello.is_some())?;
                    self.attempts.push(attempt);
                    continue;
                }
                Step::Waiting => self.dial.handle_failure(target, "no answer"),
                Step::HungUp => self.dial.handle_hang_up(target),
                Step::Failed(cause) => self.dial.handle_failure(target, &cause),
                Step::Open(_) => return Line::watched(attempt.socket, self.patience).map(Some),
            }
            self.poller.remove(&attempt.socket);
        }
        match self.dial.verdict() {
            Some(_) if self.is_here => Err(io::Error::other("it is closed, or its job has ended")),
            Some(cause) => Err(io::Error::other(format!(
                "it is closed or out of reach: {cause}"
            ))),
            // Nothing would wake the caller for the addresses that are left.
            None if self.attempts.is_empty() => self.poll(),
            None => Ok(None),
        }
    }

    fn place(&self, target: SocketAddr) -> io::Result<Opening> {
        let (socket, address) = match self.is_here {
            true => (local_socket()?, local_address(&self.dial.key)?),
            false => (new_socket(target)?, target.into()),
        };
        sys::probe_when_idle(&socket, self.patience);
        match socket.connect(&address) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
            _ => self.poller.add(&socket, 0, true)?,
        }
        let call = Handshake::call(CALLER, OWNER, self.dial.key, random_word()?);
        Ok(Opening::placed(socket, target, call))
    }
}

impl AsFd for Call {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(30);

    fn local_port() -> Port {
        Port::open(&InterfaceFilter::new("lo"), PATIENCE).unwrap()
    }

    #[test]
    fn a_caller_gets_past_strangers_and_swaps_long_messages() {
        let mut port = local_port();
        let strangers = [&b""[..], &[7; 200]].map(|noise| {
            let mut socket = local_socket().unwrap();
            socket
                .connect(&local_address(&port.listing.key).unwrap())
                .unwrap();
            socket.write_all(noise).unwrap();
            socket
        });
        let mut call = Call::new(&port.name(), PATIENCE).unwrap();
        let (mut ours, mut theirs) = (None, None);
        for _ in 0..10 {
            ours = ours.or_else(|| call.poll().unwrap());
            theirs = theirs.or_else(|| port.poll().unwrap());
        }
        let mut lines = [ours.unwrap(), theirs.unwrap()];
        let messages = [vec![1; 3 << 20], vec![2; 1 << 20]];
        lines[0].offer(&messages[0]);
        lines[1].offer(&messages[1]);
        let mut heard = [None, None];
        while heard.contains(&None) {
            for (line, heard) in lines.iter_mut().zip(&mut heard).filter(|it| it.1.is_none()) {
                *heard = line.poll().unwrap();
            }
        }
        assert!(heard.into_iter().flatten().rev().eq(messages));
        assert!(port.poll().unwrap().is_none());
        drop(strangers);
    }

    #[test]
    fn a_waiting_caller_learns_that_the_port_has_closed() {
        let port = local_port();
        let mut call = Call::new(&port.name(), PATIENCE).unwrap();
        assert!(call.poll().unwrap().is_none());
        drop(port);
        assert!(call.poll().unwrap_err().to_string().contains("closed"));
    }

    #[test]
    fn a_name_that_is_cut_or_foreign_is_refused() {
        let name = local_port().name();
        for bad in ["", "host:27", &name[..name.len() - 1], &name[..30]] {
            assert!(Call::new(bad, PATIENCE).is_err(), "{bad}");
        }
    }

    #[test]
    fn fuzz_port_names() {
        let sample = name_of(&Listing {
            stack: 3,
            addresses: vec!["10.0.0.1".parse().unwrap(), "fd00::1".parse().unwrap()],
            port: 40_001,
            key: [7; 16],
        });
        fuzz::Fuzzer::new([sample])
            .words(["04", "10"])
            .text(|name| {
                let listing = listing_of(name)?;
                if name.len() <= MAX_NAME_BYTES {
                    assert_eq!(listing_of(&name_of(&listing)), Some(listing));
                }
                Some(())
            });
    }
}
