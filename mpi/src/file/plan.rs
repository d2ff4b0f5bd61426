//! Whether a collective access is aggregated, and which rank then serves which part of the file.
//!
//! The file is cut into *windows*, which are dealt to the aggregators in turn. A *round* serves one
//! window of each. Every rank makes the same plan from the same summaries.

use std::ops::Range;

use super::hints::{Choice, Hints, Number, Switch};
use super::parcel::damaged;
use super::view::{LARGEST_OFFSET, Selection};
use crate::Result;

/// On one node, copying a piece of this size twice more costs as much as a system call saves.
const SMALL_ON_ONE_NODE: u128 = 16 << 10;
/// Nodes that write within the same stripe of a parallel file system fight over its lock.
const SMALL_BETWEEN_NODES: u128 = 1 << 20;
/// Between nodes, even pieces that do not interleave are worth joining below this size.
const TINY_BETWEEN_NODES: u128 = 64 << 10;
/// The messages of a round cost each rank about as much as this many system calls.
const CALLS_PER_ROUND: u128 = 8;

/// What one rank tells the others about its part of an access.
#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    span: Range<u64>,
    len: u64,
    pieces: u64,
    is_unordered: bool,
    /// Whether more converted chunks follow this one.
    pub has_more: bool,
}

impl Summary {
    pub fn of(selection: Selection<'_>, has_more: bool) -> Self {
        Self {
            span: selection.span(),
            len: selection.len as u64,
            pieces: selection.pieces(),
            is_unordered: !selection.is_rising(),
            has_more,
        }
    }

    pub fn to_words(&self) -> [u64; 5] {
        let flags = u64::from(self.is_unordered) | u64::from(self.has_more) << 1;
        [self.span.start, self.span.end, self.len, self.pieces, flags]
    }

    pub fn from_words([start, end, len, pieces, flags]: [u64; 5]) -> Result<Self> {
        let summary = Self {
            span: start..end,
            len,
            pieces,
            is_unordered: flags & 1 != 0,
            has_more: flags & 2 != 0,
        };
        let is_planned = len > 0 && !summary.is_unordered;
        let is_sound = !is_planned || start < end && end <= LARGEST_OFFSET;
        is_sound.then_some(summary).ok_or_else(damaged)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    /// The lowest offset of any rank.
    pub start: u64,
    window: u64,
    aggregators: u64,
}

impl Plan {
    /// Gives nothing if the ranks do better on their own.
    pub fn choose(
        all: &[Summary],
        hints: &Hints,
        choice: Choice,
        spans_nodes: bool,
    ) -> Option<Self> {
        let active = || all.iter().filter(|it| it.len > 0);
        if active().any(|it| it.is_unordered) {
            return None;
        }
        let start = active().map(|it| it.span.start).min()?;
        let reach = active().map(|it| it.span.end).max()? - start;
        let [buffer, aggregators, unit] = [
            Number::CollectiveBuffer,
            Number::Aggregators,
            Number::StripingUnit,
        ]
        .map(|number| hints.number(number) as u64);
        let largest = if buffer < unit {
            buffer
        } else {
            buffer - buffer % unit
        };
        let window = reach
            .div_ceil(aggregators)
            .next_multiple_of(unit)
            .min(largest);

        let sum = |of: fn(&Summary) -> u64| active().map(|it| u128::from(of(it))).sum::<u128>();
        let (len, pieces) = (sum(|it| it.len), sum(|it| it.pieces));
        let rounds = u128::from(reach.div_ceil(window * aggregators));
        let interleaves = sum(|it| it.span.end - it.span.start) > reach.into()
            && pieces >= CALLS_PER_ROUND * rounds * all.len() as u128;
        let is_dense = 2 * len >= reach.into() && active().count() > 1;
        let pays = match spans_nodes {
            false => interleaves && len < pieces * SMALL_ON_ONE_NODE,
            true => {
                interleaves && len < pieces * SMALL_BETWEEN_NODES
                    || is_dense && len < pieces * TINY_BETWEEN_NODES
            }
        };
        let switch = hints.choice(choice);
        (switch == Switch::Enable || switch == Switch::Automatic && pays).then_some(Self {
            start,
            window,
            aggregators,
        })
    }

    /// The windows of the round that begins with the one that holds `offset`, in rising order,
    /// each with the number of its aggregator.
    pub fn round(self, offset: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
        let first = offset / self.window;
        (first..first + self.aggregators).map(move |index| {
            let start = index * self.window;
            (
                (index % self.aggregators) as usize,
                start..start + self.window,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Info;

    /// Four ranks with `pieces` pieces of `len` bytes each, which lie `stride` apart. Each rank
    /// starts `shift` after the one before.
    fn is_aggregated(nodes: usize, hint: &str, [pieces, len, stride, shift]: [u64; 4]) -> bool {
        let summary = |rank| Summary {
            span: rank * shift..rank * shift + (pieces - 1) * stride + len,
            len: pieces * len,
            pieces,
            ..Summary::default()
        };
        let hints = Hints::new(4, nodes).updated(&Info::of([("romio_cb_write", hint)]), 4);
        Plan::choose(
            &[0, 1, 2, 3].map(summary),
            &hints,
            Choice::AggregateWrites,
            nodes > 1,
        )
        .is_some()
    }

    #[test]
    fn fuzz_summaries() {
        let hints = Hints::new(4, 2).updated(&Info::of([("romio_cb_write", "enable")]), 4);
        let sample = [[0, 900, 64, 8, 0], [8, 908, 64, 8, 2]].map(|it| it.map(u64::to_le_bytes));
        fuzz::Fuzzer::new([sample.as_flattened().as_flattened()]).bytes(|bytes| {
            let (all, _) = bytes.as_chunks().0.as_chunks();
            let read = |words: &[_; 5]| Summary::from_words(words.map(u64::from_le_bytes)).ok();
            let all: Vec<_> = all.iter().map(read).collect::<Option<_>>()?;
            let plan = Plan::choose(&all, &hints, Choice::AggregateWrites, true)?;
            assert!(plan.round(plan.start).any(|it| it.1.contains(&plan.start)));
            Some(())
        });
    }

    #[test]
    fn aggregation_is_chosen_where_it_pays() {
        const K: u64 = 1 << 10;
        for (name, access, on_one_node, between_nodes) in [
            ("small and interleaved", [K, 64, 256, 64], true, true),
            (
                "medium and interleaved",
                [K, 64 * K, 256 * K, 64 * K],
                false,
                true,
            ),
            (
                "large and interleaved",
                [K, 4 * K * K, 16 * K * K, 4 * K * K],
                false,
                false,
            ),
            ("large blocks", [1, K * K, 0, K * K], false, false),
            ("tiny blocks", [1, 100, 0, 100], false, true),
            ("far apart", [K, 64, K * K * K, 64], false, false),
            (
                "each in a region of its own",
                [K, 8, 64, 64 * K],
                false,
                false,
            ),
        ] {
            assert_eq!(is_aggregated(1, "automatic", access), on_one_node, "{name}");
            assert_eq!(
                is_aggregated(2, "automatic", access),
                between_nodes,
                "{name}"
            );
            assert!(is_aggregated(1, "enable", access) && !is_aggregated(2, "disable", access));
        }
    }
}
