//! Collective communication, MPI-5.0 chapter 6 and section 8.6.
//!
//! A call is described by a [`Collective`] and given to the communicator's [`Team`]. A blocking call
//! goes to the shared-memory board if it can (`on_node`). Otherwise `schedule` turns it into a
//! future that sends messages over a `link`; the same future is waited for, spawned as a request,
//! or made anew by each start of a persistent one. A team on several nodes is `spanning`: its future
//! goes through a `hierarchy` of such collectives, within each node and among the nodes' roots.
//! Its exchanges are `node_aware` instead.
//!
//! Ranks may lay their data out differently, so an algorithm is chosen only from what they share:
//! the ranks' nodes and the number of packed bytes. The reductions of one level have one order, the
//! binomial tree: a range splits at the largest power of two below its length, lower ranks on the left.

mod call;
mod chain;
pub(crate) mod check;
mod compressed;
mod discovery;
mod exchange;
mod hierarchy;
mod indexed;
mod inter;
mod link;
pub(crate) mod node_aware;
mod nodes;
mod on_node;
mod packed;
mod parts;
mod poster;
mod reduce;
mod reducer;
mod rooted;
mod schedule;
mod spanning;
mod spokesman;
mod team;
#[cfg(test)]
mod tests;
mod verdict;
mod wire;
mod words;

pub use call::{Collective, Neighbours, Operands};
pub use discovery::Letter;
pub use indexed::{IndexedEdge, IndexedExchange, IndexedPattern, IndexedSide};
pub use parts::{Buffer, Parts, RecvParts, SendParts};
pub use reducer::Reducer;
pub use team::Team;
