//! Which of a peer's addresses to call when, and when to give up. No I/O.
//!
//! The best address gets a head start, and then the next is called as well, so an address that
//! swallows packets costs little. Once a call is connected there is no time limit, because the
//! peer answers only when it is in MPI.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use super::address::Listing;
use crate::Key;

pub(super) const HEAD_START: Duration = Duration::from_millis(50);

/// How often an address is called again after it hung up. A listener does that to make room, and
/// the choosing side does it to a connection that has lost the race.
/// Each round lets at least a listener's worth of callers through.
const REDIALS: usize = 100;

#[derive(Debug)]
pub(super) struct Dial {
    pub key: Key,
    untried: VecDeque<SocketAddr>,
    /// The calls under way: where to, and until when one may take to connect.
    calls: Vec<(SocketAddr, Option<Instant>)>,
    next_call: Instant,
    timeout: Duration,
    redials: usize,
    failures: Vec<String>,
    /// Whether a call could not be placed for want of a descriptor.
    pub lacks_descriptor: bool,
}

impl Dial {
    pub fn new(
        listing: &Listing,
        candidates: Vec<IpAddr>,
        timeout: Duration,
        now: Instant,
    ) -> Self {
        let skipped = listing
            .addresses
            .iter()
            .filter(|address| !candidates.contains(address));
        let skipped = skipped.filter(|address| !address.is_loopback());
        let at_port = |address: &IpAddr| SocketAddr::new(*address, listing.port);
        Self {
            key: listing.key,
            untried: candidates.iter().map(at_port).collect(),
            calls: Vec::new(),
            next_call: now,
            timeout,
            redials: 0,
            lacks_descriptor: false,
            failures: skipped
                .map(|address| format!("{address}: this machine has it too"))
                .collect(),
        }
    }

    /// The next address to call, if one is due.
    pub fn poll_call(&mut self, now: Instant) -> Option<SocketAddr> {
        if now < self.next_call && !self.calls.is_empty() {
            return None;
        }
        let address = self.untried.pop_front()?;
        self.calls.push((address, Some(now + self.timeout)));
        self.next_call = now + HEAD_START;
        Some(address)
    }

    /// A call that has not connected in time, and must be reported as failed.
    pub fn poll_overdue(&self, now: Instant) -> Option<SocketAddr> {
        let is_overdue = |call: &&(_, Option<Instant>)| call.1.is_some_and(|limit| limit <= now);
        self.calls.iter().find(is_overdue).map(|call| call.0)
    }

    pub fn handle_connected(&mut self, address: SocketAddr) {
        for call in self.calls.iter_mut().filter(|call| call.0 == address) {
            call.1 = None;
        }
    }

    /// The right peer has answered, so no other address is needed.
    pub fn handle_proven(&mut self) {
        self.untried.clear();
    }

    pub fn handle_failure(&mut self, address: SocketAddr, cause: &str) {
        self.calls.retain(|call| call.0 != address);
        self.failures.push(format!("{address}: {cause}"));
    }

    pub fn handle_hang_up(&mut self, address: SocketAddr) {
        if self.redials == REDIALS {
            return self.handle_failure(address, "it hung up");
        }
        self.redials += 1;
        self.calls.retain(|call| call.0 != address);
        self.untried.push_back(address);
    }

    /// What went wrong with each address, once there is no hope left.
    pub fn verdict(&self) -> Option<String> {
        (self.calls.is_empty() && self.untried.is_empty()).then(|| match &self.failures[..] {
            [] => "it listens on loopback only, on another machine".into(),
            failures => format!("none of its addresses works ({})", failures.join("; ")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(9);

    fn dial(now: Instant) -> (Dial, [SocketAddr; 2]) {
        let addresses: Vec<IpAddr> = ["192.0.2.1", "192.0.2.2", "172.17.0.1"]
            .map(|a| a.parse().unwrap())
            .into();
        let (candidates, port) = (addresses[..2].to_vec(), 5);
        let targets = [0, 1].map(|at| SocketAddr::new(addresses[at], port));
        let listing = Listing {
            stack: 0,
            addresses,
            port,
            key: [0; 16],
        };
        (Dial::new(&listing, candidates, TIMEOUT, now), targets)
    }

    #[test]
    fn the_next_address_is_called_after_a_head_start_or_a_failure() {
        let now = Instant::now();
        let (mut slow, [first, second]) = dial(now);
        assert_eq!(slow.poll_call(now), Some(first));
        assert_eq!(slow.poll_call(now), None);
        assert_eq!(slow.poll_call(now + HEAD_START), Some(second));

        let (mut refused, _) = dial(now);
        refused.poll_call(now);
        refused.handle_failure(first, "refused");
        assert_eq!(refused.poll_call(now), Some(second));
    }

    #[test]
    fn only_a_call_that_is_not_connected_times_out() {
        let now = Instant::now();
        let (mut dial, [first, _]) = dial(now);
        dial.poll_call(now);
        assert_eq!(dial.poll_overdue(now + TIMEOUT / 2), None);
        assert_eq!(dial.poll_overdue(now + TIMEOUT), Some(first));
        dial.handle_connected(first);
        assert_eq!(dial.poll_overdue(now + TIMEOUT * 100), None);
    }

    #[test]
    fn the_verdict_names_every_address() {
        let now = Instant::now();
        let (mut dial, [first, _]) = dial(now);
        while let Some(address) = dial.poll_call(now) {
            assert_eq!(dial.verdict(), None);
            match address == first {
                true => dial.handle_failure(address, "refused"),
                false => dial.handle_hang_up(address),
            }
        }
        let expected = "none of its addresses works (172.17.0.1: this machine has it too; \
                        192.0.2.1:5: refused; 192.0.2.2:5: it hung up)";
        assert_eq!(dial.verdict().unwrap(), expected);
    }
}
