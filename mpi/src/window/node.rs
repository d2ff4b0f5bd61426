//! Gives the ranks of each node one segment, while a window is made.

use std::io;

use muster_shm::window::Plan;
use muster_shm::{
    Address, Bell, Caller, Doorbell, Segment, page_size, random_word, with_descriptor,
};

use super::Flavour;
use super::card::{Card, Wish};
use super::gather::{allgather, cause_on};
use crate::job::Job;
use crate::{Communicator, Result, error};

/// The ranks that share a segment with this one, and what lies where in it.
pub(super) struct Node {
    members: Vec<usize>,
    pub plan: Plan,
    /// Where the room for each member's memory begins.
    pub rooms: Vec<usize>,
    pub is_contiguous: bool,
    len: usize,
}

impl Node {
    fn of(members: Vec<usize>, cards: &[Card], wish: &Wish<'_>) -> Self {
        let plan = Plan {
            seats: members.len(),
            ranks: cards.len(),
            is_dynamic: wish.flavour == Flavour::Dynamic,
        };
        let is_contiguous =
            wish.flavour == Flavour::Shared && !cards.iter().all(|card| card.allows_gaps);
        let (page, mut len) = (page_size(), plan.bytes());
        let mut rooms = Vec::new();
        for card in members.iter().map(|&member| &cards[member]) {
            rooms.push(len);
            len = len.saturating_add(match wish.allocates() {
                false => 0,
                true if is_contiguous => card.size,
                // A page is placed near the rank that first touches it, so none is shared.
                true => card.size.next_multiple_of(page) + card.alignment.saturating_sub(page),
            });
        }
        Self {
            members,
            plan,
            rooms,
            is_contiguous,
            len,
        }
    }

    /// Shares a segment with the ranks of this node. If that fails, each rank is a node of its own.
    pub fn join(
        comm: &Communicator,
        job: &Job,
        cards: &[Card],
        wish: &Wish<'_>,
    ) -> Result<(Self, Segment)> {
        let me = comm.rank();
        let members = (0..cards.len()).filter(|&rank| cards[rank].leader == cards[me].leader);
        let mut node = Self::of(members.collect(), cards, wish);
        let mut segment = share(comm, job, &node.members, node.len)?;
        if segment.is_err() && wish.flavour != Flavour::Shared {
            node = Self::of(vec![me], cards, wish);
            segment = share(comm, job, &node.members, node.len)?;
        }
        let len = node.len;
        match segment {
            Ok(segment) => Ok((node, segment)),
            Err(cause) if wish.flavour == Flavour::Shared => {
                Err(error!(RmaShared, "cannot share {len} bytes: {cause}"))
            }
            Err(cause) => Err(error!(NoMem, "cannot allocate {len} bytes: {cause}")),
        }
    }

    pub fn seat_of(&self, rank: usize) -> Option<usize> {
        self.members.binary_search(&rank).ok()
    }
}

/// The segment of `len` bytes that the first of `members`, this node's ranks, makes. All ranks of
/// `comm` call this. The inner result is an error on all of them if any has got no segment.
fn share(
    comm: &Communicator,
    job: &Job,
    members: &[usize],
    len: usize,
) -> Result<io::Result<Segment>> {
    let made = (members[0] == comm.rank()).then(|| match members {
        [_] => Segment::private(len),
        _ => with_descriptor(|| Segment::create(len)),
    });
    let words = match &made {
        Some(Ok(segment)) => segment.address().to_words(),
        _ => [0; 3],
    };
    let address = Address::from_words(allgather(comm, words)?[members[0]]);
    let mut segment = made.unwrap_or_else(|| with_descriptor(|| Segment::open(&address)));

    // Where `/proc` refuses, the descriptor comes over a socket that is put up for the purpose.
    let put_up = || -> io::Result<Doorbell> {
        let door = Doorbell::new(Bell::from_bits(random_word()?))?;
        door.make_room_for_offer().map(|()| door)
    };
    let door = segment.is_err().then(put_up).transpose();
    let door = door.unwrap_or_else(|cause| {
        segment = Err(cause);
        None
    });
    let bell = door.as_ref().map_or(0, |door| door.bell().to_bits());
    let mut outcomes = allgather(comm, [segment.is_ok().into(), bell])?;
    if outcomes.iter().any(|&[has_one, _]| has_one == 0) {
        for &member in members {
            if let (Ok(segment), [_, bell @ (1..)]) = (&segment, outcomes[member]) {
                // A rank whose offer is lost, or that did not make the segment, changes nothing.
                segment.offer(job.doorbell(), Bell::from_bits(bell)).ok();
            }
        }
        allgather(comm, [0])?;
        if let Some(Caller::Offers(_, descriptor)) = door.and_then(|door| door.answer()) {
            segment = Segment::from_descriptor(descriptor, &address);
        }
        outcomes = allgather(comm, [segment.is_ok().into(), 0])?;
    }
    if let Some(rank) = outcomes.iter().position(|&[has_one, _]| has_one == 0) {
        let cause = cause_on(comm, rank, segment.as_ref().err())?;
        let failure = format!("rank {rank} could not map the memory: {cause}");
        return Ok(Err(io::Error::other(failure)));
    }
    Ok(segment.map(|mut segment| {
        segment.close_descriptor();
        segment
    }))
}
