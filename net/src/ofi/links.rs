//! What is kept for each peer: the way to it, the sends under way, and the order of its packets.

use std::collections::HashMap;
use std::io;

use super::endpoint::{Buffer, Destination, Endpoint};
use super::envelope::{Envelope, Sorter};
use super::vigil::Vigil;
use crate::{Identity, Key, LinkId, Piece, Sink};

/// What it takes to write to a peer.
pub(super) struct Route {
    pub destination: Destination,
    pub key: Key,
    /// The two parts of its lifeline's address.
    pub lifeline: (Vec<u8>, Vec<u8>),
}

pub(super) enum Health {
    Sound,
    /// A send has failed, for this reason. The vigil will tell whether the peer has ended.
    Failed(String),
    Closed,
}

pub(super) struct Link {
    pub peer: Identity,
    /// `None` while only the peer has written.
    pub route: Option<Route>,
    pub health: Health,
    pub written: u64,
    /// Packets that have been written and not acknowledged, with `unsent`.
    pub under_way: u32,
    /// A message and its length, which the provider has not taken yet.
    pub unsent: Option<(Buffer, usize)>,
    pub sorter: Sorter,
    pub vigil: Vigil,
}

impl Link {
    pub fn is_flushed(&self) -> bool {
        self.under_way == 0 && matches!(self.health, Health::Sound)
    }

    pub fn fail(&mut self, cause: &io::Error) {
        if matches!(self.health, Health::Sound) {
            self.health = Health::Failed(cause.to_string());
        }
    }

    /// Offers the unsent message to the provider, and says whether it still waits.
    pub fn offer(&mut self, id: LinkId, endpoint: &mut Endpoint) -> bool {
        if let Some(route) = &self.route
            && let Some((buffer, length)) = self.unsent.take()
        {
            match self.health {
                Health::Sound => match endpoint.send(buffer, length, route.destination, id.0) {
                    Ok(refused) => self.unsent = refused.map(|buffer| (buffer, length)),
                    Err(cause) => self.fail(&cause),
                },
                _ => endpoint.release(buffer),
            }
        }
        self.unsent.is_some()
    }
}

#[derive(Default)]
pub(super) struct Links {
    pub all: Vec<Link>,
    pub by_peer: HashMap<Identity, LinkId>,
}

impl Links {
    pub fn get(&mut self, id: LinkId) -> &mut Link {
        &mut self.all[id.0 as usize]
    }

    pub fn find_or_add(&mut self, peer: Identity) -> LinkId {
        *self.by_peer.entry(peer).or_insert_with(|| {
            self.all.push(Link {
                peer,
                route: None,
                health: Health::Sound,
                written: 0,
                under_way: 0,
                unsent: None,
                sorter: Sorter::default(),
                vigil: Vigil::default(),
            });
            LinkId(self.all.len() as u32 - 1)
        })
    }

    /// Delivers a message, and says whether it came from the job.
    pub fn receive(&mut self, key: &Key, message: &[u8], sink: &mut dyn Sink) -> bool {
        let Some((envelope, payload)) = Envelope::open(key, message) else {
            return false;
        };
        let link = self.find_or_add(envelope.sender);
        let Link { health, sorter, .. } = self.get(link);
        if !matches!(health, Health::Closed) {
            sorter.feed(envelope, payload, |envelope, payload| {
                let (header, ticket) = (envelope.header, envelope.ticket());
                sink.deliver(
                    Piece {
                        link,
                        header,
                        ticket,
                        continues: false,
                    },
                    payload,
                );
            });
        }
        true
    }
}
