//! Whom a long wait needs, and whether anything here could still move by itself.

use std::collections::{BTreeMap, BTreeSet};

use super::operations::ReceivePhase;
use super::{ContextIndex, Engine, Interest, OperationId};
use crate::{ANY_SOURCE, ANY_TAG, ContextId, Group, ProcessId};

/// Operations under further envelopes are listed without their tags and communicators.
const MOST_ENVELOPES: usize = 4;

/// What a context is for.
#[derive(Default)]
pub(crate) enum Role {
    #[default]
    Internal,
    /// The program's own messages, on a communicator of this name.
    Communicator(String),
    /// The collectives of the communicator that this context is, or serves.
    Serves(ContextId),
}

#[derive(Default)]
pub(super) struct Label {
    pub role: Role,
    /// While the context is open.
    pub peers: Option<Group>,
}

/// What a wait is about. Ranks are those of the context.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    /// The operation of its interest, or else any.
    Operations,
    Collective(ContextId),
    /// A rank's turn in shared memory. A number past the last rank stands for some of them.
    Member(ContextId, usize),
    Probe {
        context: ContextId,
        source: i32,
        tag: i32,
    },
    /// The launcher, or another job.
    Input,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Receive,
    Send,
    Collective,
    Signal,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Receive => "receive",
            Self::Send => "send",
            Self::Collective => "collective",
            Self::Signal => "signal",
        }
    }
}

pub(crate) struct Need {
    pub kind: Kind,
    pub peers: BTreeSet<ProcessId>,
    /// Any of the communicator's peers will do.
    pub is_any: bool,
    pub tag: Option<i32>,
    pub communicator: Option<Communicator>,
}

pub(crate) struct Communicator {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) peers: Group,
}

/// Differs from an earlier one if anything has been sent, taken or given up since.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Standing {
    counts: [u64; 5],
    /// Whether nothing is left to do here until a packet comes.
    pub is_settled: bool,
    pub balance: i64,
}

/// A kind, the communicator's id, the tag, and whether any peer will do.
type Envelope = (Kind, Option<u64>, Option<i32>, bool);

/// One thing that is waited for.
struct Item {
    kind: Kind,
    context: Option<ContextIndex>,
    peer: Option<ProcessId>,
    is_any: bool,
    tag: i32,
}

impl Engine {
    pub fn set_role(&mut self, context: ContextIndex, role: Role) {
        self.contexts[context].label.role = role;
    }

    /// The packets that the network has taken from this process, less those that it has brought.
    pub fn network_balance(&self) -> i64 {
        (self.remote.packets_out.wrapping_sub(self.remote.packets_in)).cast_signed()
    }

    pub fn standing(&self) -> Standing {
        let is_flushed = (self.peers.iter()).all(|peer| peer.link.is_flushed(&self.remote));
        let is_doomed = self.remote.has_failed() || self.undelivered().is_some();
        Standing {
            counts: [
                self.inbox.front().into(),
                self.remote.packets_in,
                self.remote.packets_out,
                self.peers.iter().map(|peer| peer.traffic.messages).sum(),
                self.operations.sends().count() as u64,
            ],
            is_settled: is_flushed && !self.has_transfers() && !is_doomed,
            balance: self.network_balance(),
        }
    }

    /// The processes that sends wait for. If one has ended, its sends will soon fail.
    pub fn receivers(&self) -> BTreeSet<ProcessId> {
        let sends = self.operations.sends();
        sends
            .map(|(_, send)| self.peers[send.peer].process)
            .collect()
    }

    pub fn needs(&self, interest: Interest, subject: Subject) -> Vec<Need> {
        let mut needs = BTreeMap::<Envelope, BTreeSet<ProcessId>>::new();
        for item in self.items(interest, subject) {
            let mut envelope = self.envelope_of(&item);
            if needs.len() >= MOST_ENVELOPES && !needs.contains_key(&envelope) {
                (envelope.1, envelope.2) = (None, None);
            }
            needs.entry(envelope).or_default().extend(item.peer);
        }
        let need = |((kind, communicator, tag, is_any), peers): (Envelope, _)| Need {
            kind,
            peers,
            is_any,
            tag,
            communicator: communicator.and_then(|id| self.communicator(id)),
        };
        needs.into_iter().map(need).collect()
    }

    fn items(&self, interest: Interest, subject: Subject) -> Vec<Item> {
        let find = |id: ContextId| self.contexts.find(id.to_bits());
        match (subject, interest) {
            (Subject::Operations, Interest::Operation(id)) => self.pending(|it| it == id),
            (Subject::Operations, _) => self.pending(|_| true),
            (Subject::Collective(id), _) => {
                let whole = self.item(Kind::Collective, find(id), None, ANY_TAG);
                let envelope = self.envelope_of(&whole);
                let mut items = self.pending(|_| true);
                items.retain(|item| self.envelope_of(item) == envelope);
                items.push(whole);
                items
            }
            (Subject::Member(id, rank), _) => {
                vec![self.item(Kind::Signal, find(id), Some(rank as i32), ANY_TAG)]
            }
            (
                Subject::Probe {
                    context,
                    source,
                    tag,
                },
                _,
            ) => vec![self.item(Kind::Receive, find(context), Some(source), tag)],
            (Subject::Input | Subject::Unknown, _) => Vec::new(),
        }
    }

    fn item(&self, kind: Kind, context: Option<ContextIndex>, rank: Option<i32>, tag: i32) -> Item {
        let peers = context.and_then(|it| self.contexts[it].label.peers.as_ref());
        let peer = peers.zip(rank).and_then(|(peers, rank)| {
            let rank = peers.check_rank(rank).ok()?;
            Some(peers.process(rank))
        });
        Item {
            kind,
            context,
            peer,
            is_any: rank == Some(ANY_SOURCE),
            tag,
        }
    }

    fn pending(&self, is_wanted: impl Fn(OperationId) -> bool) -> Vec<Item> {
        let mut items = Vec::new();
        for (index, context) in self.contexts.with_indices() {
            let posted = context.matcher.receives();
            for (source, tag, _) in posted.filter(|(.., id)| is_wanted(**id)) {
                items.push(self.item(Kind::Receive, Some(index), Some(source), tag));
            }
        }
        for (id, receive) in self.operations.receives() {
            if let ReceivePhase::Accepted(inflow) = &receive.phase
                && is_wanted(id)
            {
                items.push(Item {
                    peer: Some(self.peers[inflow.peer].process),
                    ..self.item(Kind::Receive, None, None, ANY_TAG)
                });
            }
        }
        for (_, send) in self.operations.sends().filter(|(id, _)| is_wanted(*id)) {
            let context = self.contexts.find(send.envelope.context);
            items.push(Item {
                peer: Some(self.peers[send.peer].process),
                ..self.item(Kind::Send, context, None, send.envelope.tag)
            });
        }
        items
    }

    /// The library's own tags and contexts would mean nothing to the user.
    fn envelope_of(&self, item: &Item) -> Envelope {
        let (mut context, mut is_collective) = (item.context, false);
        while let Some(index) = context {
            match self.contexts[index].label.role {
                Role::Serves(owner) => {
                    (context, is_collective) = (self.contexts.find(owner.to_bits()), true);
                }
                Role::Communicator(_) => break,
                Role::Internal => context = None,
            }
        }
        let id = context.map(|index| self.contexts[index].id);
        let tag = id.and(Some(item.tag)).filter(|&tag| tag != ANY_TAG);
        match is_collective {
            true => (Kind::Collective, id, None, false),
            false => (item.kind, id, tag, item.is_any),
        }
    }

    fn communicator(&self, id: u64) -> Option<Communicator> {
        let Label {
            role: Role::Communicator(name),
            peers: Some(peers),
        } = &self.contexts[self.contexts.find(id)?].label
        else {
            return None;
        };
        let (name, peers) = (name.clone(), peers.clone());
        Some(Communicator { id, name, peers })
    }
}
