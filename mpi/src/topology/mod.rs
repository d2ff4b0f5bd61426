//! Virtual topologies (MPI-5.0 chapter 8), as values that know nothing of communication.
//!
//! The calls that attach one to a communicator are in `comm::topology`. Ranks are never reordered.

mod cartesian;
mod dims;
mod graph;

pub use cartesian::{Cartesian, Dimension, Grid};
pub use dims::balance_dimensions;
pub use graph::{DistributedGraph, Edge, Edges, Graph};

/// The topology of a communicator, as one of its members sees it.
#[derive(Debug)]
pub enum Topology {
    /// A grid or torus.
    Cartesian(Cartesian),
    /// A graph that every member knows in full.
    Graph {
        /// The whole graph.
        graph: Graph,
        /// This process's node.
        rank: usize,
    },
    /// A graph of which each member knows its own edges.
    DistributedGraph(DistributedGraph),
}

impl Topology {
    /// The ranks that a neighbourhood collective receives from, in the order of its buffer.
    pub fn sources(&self) -> &[i32] {
        match self {
            Self::DistributedGraph(graph) => &graph.incoming.ranks,
            symmetric => symmetric.destinations(),
        }
    }

    /// The ranks that a neighbourhood collective sends to, in the order of its buffer.
    pub fn destinations(&self) -> &[i32] {
        match self {
            Self::Cartesian(cartesian) => cartesian.neighbours(),
            Self::Graph { graph, rank } => graph.edges_of(*rank),
            Self::DistributedGraph(graph) => &graph.outgoing.ranks,
        }
    }
}
