//! Barriers over the job, a node or a list of ranks.

use muster_pmi_wire::{BarrierFailure, Group, RankSet, Request, Scope, Tag};

use crate::handshake::Dialect;
use crate::link::BarrierSlot;
use crate::socket::Patience;
use crate::{Client, Error, Result, Ticket};

/// Who takes part in a barrier. The caller must be among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Members<'a> {
    /// Every rank of the job.
    World,
    /// The job's ranks on this node.
    Node,
    /// These ranks, in any order.
    Ranks(&'a [u32]),
}

/// What only Muster's server can be asked to do about a barrier.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms {
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) fallible: bool,
    pub(crate) numbered: bool,
}

impl Client {
    /// Waits until all `members` have called this with the same `tag`. Their earlier puts are then
    /// visible to each other.
    pub fn barrier(&self, members: Members<'_>, tag: Option<&str>) -> Result<()> {
        self.wait_barrier(&self.start_barrier(members, tag)?)
    }

    /// Enters a barrier without waiting. Those that a rank is in at once need different tags.
    ///
    /// A PMI 1.1 server has one barrier at a time, of the whole job, and ignores the tag.
    pub fn start_barrier(&self, members: Members<'_>, tag: Option<&str>) -> Result<Ticket> {
        self.start_on(Terms::default(), members, tag)
    }

    /// Like [`Client::start_barrier`], and asks for the number of the [round](Ticket::round).
    pub fn start_numbered_barrier(&self, members: Members<'_>, tag: &str) -> Result<Ticket> {
        let terms = Terms {
            numbered: self.job.dialect == Dialect::Muster,
            ..Terms::default()
        };
        self.start_on(terms, members, Some(tag))
    }

    fn start_on(&self, terms: Terms, members: Members<'_>, tag: Option<&str>) -> Result<Ticket> {
        let scope = match members {
            Members::World => Scope::World,
            Members::Node if self.node_map().is_some_and(|map| map.is_single_node()) => {
                Scope::World
            }
            Members::Node => Scope::Node,
            Members::Ranks(ranks) => self.scope_of(ranks.iter().copied().collect())?,
        };
        let tag = tag.map(|tag| Tag::of(tag.as_bytes())).unwrap_or_default();
        self.enter(Group { scope, tag }, terms)
    }

    /// Whether the barrier is over. It never waits.
    pub fn test_barrier(&self, ticket: &Ticket) -> Result<bool> {
        self.is_over(ticket, Patience::None)
    }

    /// Sleeps until the barrier is over.
    pub(crate) fn wait_barrier(&self, ticket: &Ticket) -> Result<()> {
        self.is_over(ticket, Patience::Unlimited).map(drop)
    }

    /// Checks a set of members, and spells it as every other member will.
    pub(crate) fn scope_of(&self, ranks: RankSet) -> Result<Scope> {
        let (rank, size) = (self.rank(), self.size());
        ranks.last().map_or(Ok(()), |last| self.check_rank(last))?;
        if !ranks.contains(rank) {
            return Err(Error::InvalidArgument(format!(
                "the members leave out the caller, rank {rank}"
            )));
        }
        Ok(match self.job.dialect {
            _ if ranks.len() == size as usize => Scope::World,
            Dialect::Muster => Scope::Set(ranks),
            _ => Scope::List(ranks.iter().collect()),
        })
    }

    pub(crate) fn enter(&self, group: Group, terms: Terms) -> Result<Ticket> {
        let group = match group.scope {
            Scope::World if group.tag == Tag::default() || !self.supports_groups() => None,
            _ if self.supports_groups() => Some(group),
            Scope::List(ranks) if ranks.len() == 1 => {
                return Ok(Ticket(BarrierSlot::new(Ok(None).into())));
            }
            _ => {
                return Err(Error::Unsupported(
                    "the launcher speaks only PMI 1.1, which has no barrier over part of a job\n\
                     help: start the job with Muster's mpiexec, or with Hydra from MPICH 5"
                        .into(),
                ));
            }
        };
        let tag = group.as_ref().map(|group| group.tag).unwrap_or_default();
        let slot = self.link.expect_barrier(tag).ok_or_else(|| {
            Error::InvalidArgument(String::from(match self.supports_groups() {
                true => "this rank is already in a barrier with that tag; give each its own",
                false => "this rank is already in a barrier, and PMI 1.1 allows only one at a time",
            }))
        })?;
        let Terms {
            timeout_ms,
            fallible,
            numbered,
        } = terms;
        self.link.turn().send(&Request::BarrierIn {
            group,
            timeout_ms,
            fallible,
            numbered,
        })?;
        Ok(Ticket(slot))
    }

    pub(crate) fn is_over(&self, ticket: &Ticket, patience: Patience) -> Result<bool> {
        match self.link.barrier_outcome(&ticket.0, patience)? {
            None => Ok(false),
            Some(Ok(_)) => Ok(true),
            Some(Err(BarrierFailure::TimedOut)) => Err(Error::TimedOut),
            Some(Err(BarrierFailure::MemberLost(rank))) => Err(Error::MemberLost { rank }),
            Some(Err(BarrierFailure::Refused)) => {
                Err(Error::refused("barrier_in", "the barrier failed"))
            }
        }
    }
}
