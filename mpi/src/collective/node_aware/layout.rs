//! Where a node's bundles lie on its stage, and who waits for whom.
//!
//! A bundle of *fixed* parcels is just their bytes. *Elastic* parcels change their lengths from one
//! exchange to the next, so their bundle begins with an entry for each, and the bytes follow in the
//! order in which the ranks came.

use std::collections::BTreeSet;

use muster_shm::stage::Size;
use rustc_hash::FxHashMap;

use super::parcel::{Item, Wishes};
use crate::collective::nodes::Nodes;
use crate::collective::words::{Words, as_words};

/// An elastic parcel's start and length.
pub(super) const ENTRY_LEN: usize = 16;
/// Bundles do not share cache lines.
const ALIGNMENT: usize = 64;

/// Where a parcel lies.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    /// Of a fixed parcel's bytes, or of an elastic one's bundle's.
    pub start: usize,
    /// The most that it may have.
    pub len: usize,
    /// Only for an elastic parcel: its entry, and the counter of its bundle's bytes.
    pub entry: usize,
    pub counter: usize,
}

/// A bundle that a rank sends or receives.
#[derive(Clone, Copy, Debug)]
pub(super) struct Duty {
    pub peer: usize,
    pub start: usize,
    /// That of its entries and bytes, at most.
    pub len: usize,
    pub entries_len: usize,
    pub counter: usize,
}

/// A counter at which `owner` waits for so many ranks, itself among them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Latch {
    pub owner: usize,
    pub counter: usize,
    pub expected: usize,
}

/// All that one rank needs to know.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub size: Size,
    /// For each of its parcels, and each of its sources.
    pub writes: Vec<Slot>,
    pub reads: Vec<Slot>,
    /// Where each source's label lies on the stage, before the first exchange.
    pub labels: Vec<usize>,
    pub sends: Vec<Duty>,
    pub receives: Vec<Duty>,
    /// Where it arrives once its parcels are written.
    pub packed: Vec<Latch>,
    /// Where it arrives once its bundles have come too. These belong to every rank that reads what
    /// it writes, or writes what it reads, so that none can get two exchanges ahead of another.
    pub ready: Vec<Latch>,
}

as_words! {
    Size { counters, side_len }
    Slot { start, len, entry, counter }
    Duty { peer, start, len, entries_len, counter }
    Latch { owner, counter, expected }
    Plan { size, writes, reads, labels, sends, receives, packed, ready }
}

/// One rank, while the layout is made. The sets hold positions on the node.
#[derive(Default)]
struct Member {
    rank: usize,
    plan: Plan,
    /// Those whose parcels it sends.
    clients: BTreeSet<usize>,
    /// Those who send its parcels.
    carriers: BTreeSet<usize>,
    partners: BTreeSet<usize>,
}

pub(super) struct Layout<'a> {
    nodes: &'a Nodes,
    home: usize,
    is_elastic: bool,
    size: Size,
    members: Vec<Member>,
    /// By writer and target node.
    written: FxHashMap<(usize, usize), Slot>,
    /// By source, with the position of the rank that puts it there.
    readable: FxHashMap<usize, (Slot, usize)>,
}

impl<'a> Layout<'a> {
    pub fn new(nodes: &'a Nodes, home: usize, is_elastic: bool) -> Self {
        let member = |rank| Member {
            rank,
            ..Member::default()
        };
        let members: Vec<_> = nodes.members(home).map(member).collect();
        Self {
            size: Size {
                counters: 2 * members.len(),
                side_len: 0,
            },
            nodes,
            home,
            is_elastic,
            members,
            written: FxHashMap::default(),
            readable: FxHashMap::default(),
        }
    }

    pub fn add_outgoing(&mut self, node: usize, items: &[Item], sender: usize, peer: usize) {
        let (duty, slots) = self.place(items, peer);
        self.size.counters += usize::from(self.is_elastic);
        let carrier = self.position(sender);
        self.members[carrier].plan.sends.push(duty);
        for (item, slot) in items.iter().zip(slots) {
            let writer = self.position(item.source);
            self.written.insert((item.source, node), slot);
            for client in [writer, carrier] {
                self.members[carrier].clients.insert(client);
                self.members[client].carriers.insert(carrier);
            }
            self.pair(writer, carrier);
        }
    }

    pub fn add_incoming(&mut self, items: &[Item], receiver: usize, peer: usize) {
        let (duty, slots) = self.place(items, peer);
        let carrier = self.position(receiver);
        self.members[carrier].plan.receives.push(duty);
        for (item, slot) in items.iter().zip(slots) {
            self.readable.insert(item.source, (slot, carrier));
        }
    }

    /// A fixed parcel for this node.
    pub fn add_staying(&mut self, item: &Item) {
        if item.len > 0 {
            let slot = self.place(std::slice::from_ref(item), item.source).1[0];
            self.written.insert((item.source, self.home), slot);
            (self.readable).insert(item.source, (slot, self.position(item.source)));
        }
    }

    /// Takes the wishes by position, and the parcels for this node. Gives the plans and the labels.
    pub fn finish<'i>(
        mut self,
        wishes: &[Wishes],
        arriving: impl Iterator<Item = &'i Item>,
    ) -> (Vec<Plan>, Vec<u8>) {
        // The first stands for the sources that have no parcel.
        let (mut labels, mut label_starts) = (Vec::new(), FxHashMap::default());
        Vec::<u64>::new().write(&mut labels);
        for item in arriving {
            label_starts.insert(item.source, labels.len());
            item.label.write(&mut labels);
        }
        self.size.side_len = self.size.side_len.max(labels.len());
        for (position, wishes) in wishes.iter().enumerate() {
            self.pair(position, position);
            for source in &wishes.sources {
                let found = self.readable.get(source).copied();
                let (slot, filler) = found.unwrap_or((Slot::default(), position));
                self.pair(position, filler);
                let plan = &mut self.members[position].plan;
                plan.reads.push(slot);
                plan.labels
                    .push(label_starts.get(source).copied().unwrap_or(0));
            }
            let member = &mut self.members[position];
            for parcel in &wishes.parcels {
                let slot = self.written.get(&(member.rank, parcel.node));
                member.plan.writes.push(slot.copied().unwrap_or_default());
            }
        }
        let latches = |(position, member): (usize, &Member)| {
            [(0, &member.clients), (1, &member.partners)].map(|(offset, arrivals)| Latch {
                owner: member.rank,
                counter: 2 * position + offset,
                expected: arrivals.len(),
            })
        };
        let latches: Vec<_> = self.members.iter().enumerate().map(latches).collect();
        let plan = |member: Member| Plan {
            size: self.size,
            packed: member.carriers.iter().map(|&it| latches[it][0]).collect(),
            ready: member.partners.iter().map(|&it| latches[it][1]).collect(),
            ..member.plan
        };
        (self.members.into_iter().map(plan).collect(), labels)
    }

    fn position(&self, rank: usize) -> usize {
        self.nodes.locate(rank).1
    }

    fn pair(&mut self, one: usize, other: usize) {
        self.members[one].partners.insert(other);
        self.members[other].partners.insert(one);
    }

    /// Makes room for a bundle.
    fn place(&mut self, items: &[Item], peer: usize) -> (Duty, Vec<Slot>) {
        let start = self.size.side_len.next_multiple_of(ALIGNMENT);
        let entries_len = usize::from(self.is_elastic) * items.len() * ENTRY_LEN;
        let (counter, mut end) = (self.size.counters, start + entries_len);
        let slot = |(index, item): (usize, &Item)| {
            let slot = Slot {
                start: match self.is_elastic {
                    true => start + entries_len,
                    false => end,
                },
                len: item.len + item.spare,
                entry: start + index * ENTRY_LEN,
                counter,
            };
            end += slot.len;
            slot
        };
        let slots = items.iter().enumerate().map(slot).collect();
        self.size.side_len = end;
        let duty = Duty {
            peer,
            start,
            len: end - start,
            entries_len,
            counter,
        };
        (duty, slots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::collective::words::fuzz_words;

    #[test]
    fn fuzz_plans() {
        let duty = Duty {
            peer: 4,
            start: 64,
            len: 80,
            entries_len: 16,
            counter: 1,
        };
        let latch = Latch {
            owner: 0,
            counter: 2,
            expected: 3,
        };
        fuzz_words(&Plan {
            writes: vec![Slot::default()],
            labels: vec![128],
            sends: vec![duty],
            ready: vec![latch],
            ..Plan::default()
        });
    }
}
