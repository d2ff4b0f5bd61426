//! What crosses between nodes.

use muster_bench_kit::mpi::{Comm, Counter, Op};
use muster_sparse::Pattern;
use serde::{Deserialize, Serialize};

const COUNTERS: [&str; 4] = [
    "muster_network_messages",
    "muster_network_bytes",
    "muster_two_step_exchanges",
    "muster_three_step_exchanges",
];

/// A value for each of the [`COUNTERS`].
pub(crate) type Counts = [u64; COUNTERS.len()];

/// Of one product, over all ranks.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub(crate) messages: u64,
    pub(crate) bytes: u64,
    /// Those of most exchanges: 1 for direct, 2 or 3.
    pub(crate) steps: u8,
}

impl Traffic {
    /// Collective: a message for each edge between nodes.
    pub(crate) fn of_pattern(world: &Comm, nodes: &[usize], pattern: &Pattern) -> Self {
        let edges = pattern.sent.edges.iter();
        let far = edges.filter(|edge| nodes[edge.rank] != nodes[world.rank()]);
        let bytes: usize = far.clone().map(|edge| edge.words * size_of::<u64>()).sum();
        Self::of_counts(world, [far.count() as u64, bytes as u64, 0, 0], 1)
    }

    /// Collective: the mean over so many products.
    pub(crate) fn of_counts(world: &Comm, own: Counts, products: u64) -> Self {
        let mut all = Counts::default();
        world.allreduce(&own, &mut all, Op::Sum);
        let [messages, bytes, two_step, three_step] = all;
        let direct = (products * world.size() as u64).saturating_sub(two_step + three_step);
        let (_, steps) = (direct, 1).max((two_step, 2)).max((three_step, 3));
        let mean = |total| (total + products / 2) / products;
        Self {
            messages: mean(messages),
            bytes: mean(bytes),
            steps,
        }
    }
}

/// Muster's performance variables.
pub(crate) struct Meter(Vec<Counter>);

impl Meter {
    /// Other MPIs have none.
    pub(crate) fn find() -> Option<Self> {
        let counters = COUNTERS.into_iter().map(Counter::find);
        counters.collect::<Option<_>>().map(Self)
    }

    pub(crate) fn read(&self) -> Counts {
        std::array::from_fn(|index| self.0[index].read())
    }
}
