//! What this process has sent to whom.

use super::Engine;
use super::peers::{Link, Traffic};

/// A process that this one has a link to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contact {
    pub rank: u32,
    pub is_remote: bool,
    pub sent: Traffic,
}

impl Engine {
    pub fn contacts(&self) -> Vec<Contact> {
        let linked =
            (self.peers.iter()).filter(|peer| matches!(peer.link, Link::Open(_) | Link::Remote(_)));
        let contacts = linked.map(|peer| Contact {
            rank: peer.process.rank,
            is_remote: matches!(peer.link, Link::Remote(_)),
            sent: peer.traffic,
        });
        contacts.collect()
    }
}
