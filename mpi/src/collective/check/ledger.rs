//! What some members have said about one call, with those that say the same folded together.

use std::collections::BTreeMap;

use muster_pmi_client::RankSet;

use crate::collective::words::{Words, as_words};

/// In a [`Stream`], an end that is not one member. As a root, `MPI_PROC_NULL`.
pub(super) const NO_MEMBER: usize = usize::MAX;

/// Each value, with the members that give it.
pub(super) type Tally<T> = BTreeMap<T, RankSet>;

#[derive(Default)]
pub(super) struct Ledger {
    pub names: Tally<String>,
    pub turns: Tally<u64>,
    pub roots: Tally<usize>,
    pub operations: Tally<InGroup>,
    pub shares: Tally<Share>,
    /// Of a reduction's elements.
    pub counts: Tally<InGroup>,
}

/// A value on which only the members of one group must agree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InGroup {
    /// Its first member.
    pub group: usize,
    pub value: String,
}

/// Data whose size and types must be the same for all who speak of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stream {
    pub from: usize,
    pub to: usize,
    /// Tells apart those with the same ends.
    pub ordinal: usize,
}

/// What a member says of a stream.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Share {
    pub stream: Stream,
    pub bytes: usize,
    /// The fingerprint of the type signature, or 0 for data that matches any.
    pub signature: u64,
    /// The code of the one named type that all of the data has, or 0.
    pub basic_type: usize,
    pub is_incoming: bool,
}

as_words! {
    Ledger { names, turns, roots, operations, shares, counts }
    InGroup { group, value }
    Stream { from, to, ordinal }
    Share { stream, bytes, signature, basic_type, is_incoming }
}

impl Stream {
    /// Whether it has one sender and one receiver, both of whom must speak of it.
    pub fn is_between_two(&self) -> bool {
        self.from != NO_MEMBER && self.to != NO_MEMBER
    }
}

impl Ledger {
    pub fn merge(&mut self, other: Self) {
        merge(&mut self.names, other.names);
        merge(&mut self.turns, other.turns);
        merge(&mut self.roots, other.roots);
        merge(&mut self.operations, other.operations);
        merge(&mut self.shares, other.shares);
        merge(&mut self.counts, other.counts);
    }
}

fn merge<T: Ord>(tally: &mut Tally<T>, other: Tally<T>) {
    for (value, theirs) in other {
        let ours = tally.entry(value).or_default();
        *ours = ours.ranges().chain(theirs.ranges()).collect();
    }
}

impl<T: Words + Ord> Words for Tally<T> {
    fn write(&self, into: &mut Vec<u8>) {
        self.len().write(into);
        for (value, members) in self {
            value.write(into);
            members.to_string().write(into);
        }
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        let len = usize::read(from)?;
        let entry = |_| Some((T::read(from)?, RankSet::parse(&String::read(from)?)?));
        (0..len).map(entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::collective::words::fuzz_words;

    #[test]
    fn fuzz_ledgers() {
        fn tally<T: Ord>(value: T) -> Tally<T> {
            Tally::from([(value, RankSet::from_iter([0, 1, 2, 7]))])
        }
        let in_group = |value: &str| InGroup {
            group: 0,
            value: value.into(),
        };
        let stream = Stream {
            from: 1,
            to: NO_MEMBER,
            ordinal: 0,
        };
        fuzz_words(&Ledger {
            names: tally("MPI_Reduce".into()),
            turns: tally(3),
            roots: tally(1),
            operations: tally(in_group("MPI_SUM")),
            shares: tally(Share {
                stream,
                bytes: 8,
                signature: 5,
                basic_type: 0x209,
                is_incoming: true,
            }),
            counts: tally(in_group("count 2")),
        });
    }
}
