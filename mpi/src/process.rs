//! The identity of a process, which no communicator changes.

/// Names the set of processes that one launch started. Every process computes the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct WorldId(pub u64);

/// A process as `world:rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId {
    /// The launch that started it.
    pub(crate) world: WorldId,
    /// Its rank in that launch.
    pub(crate) rank: u32,
}
