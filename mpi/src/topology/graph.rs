//! Graph and distributed graph topologies (MPI-5.0 sections 8.5.3 and 8.5.4).
//!
//! Both allow loops and repeated edges.

use crate::{Result, error};

/// A whole graph: the neighbours of all nodes in one list, and where each node's neighbours end.
#[derive(Clone, Debug)]
pub struct Graph {
    ends: Vec<i32>,
    edges: Vec<i32>,
}

impl Graph {
    /// The length of the edge list that `ends` describes.
    pub fn edge_count(ends: &[i32]) -> Result<usize> {
        let mut count = 0;
        for (node, &end) in ends.iter().enumerate() {
            if end < count {
                return Err(error!(
                    Arg,
                    "index[{node}] is {end}, but as a running total it must be at least {count}"
                ));
            }
            count = end;
        }
        Ok(count as usize)
    }

    /// The graph in which node `i` has the neighbours `edges[ends[i - 1]..ends[i]]`.
    pub fn new(ends: &[i32], edges: &[i32]) -> Result<Self> {
        let (nodes, expected, given) = (ends.len(), Self::edge_count(ends)?, edges.len());
        if expected != given {
            return Err(error!(Arg, "the index counts {expected} edges of {given}"));
        }
        if let Some(stray) = edges.iter().find(|&&node| node as usize >= nodes) {
            return Err(error!(
                Arg,
                "an edge leads to node {stray}, which is not in 0..{nodes}"
            ));
        }
        Ok(Self {
            ends: ends.into(),
            edges: edges.into(),
        })
    }

    /// For each node, the number of edges of it and of all nodes before it.
    pub fn ends(&self) -> &[i32] {
        &self.ends
    }

    /// The neighbours of every node in turn.
    pub fn edges(&self) -> &[i32] {
        &self.edges
    }

    /// The neighbours of `rank`.
    pub fn neighbours(&self, rank: i32) -> Result<&[i32]> {
        let nodes = self.ends.len();
        let node = usize::try_from(rank).ok().filter(|&node| node < nodes);
        let node = node.ok_or_else(|| error!(Rank, "rank {rank} is not in a graph of {nodes}"))?;
        Ok(self.edges_of(node))
    }

    pub(super) fn edges_of(&self, node: usize) -> &[i32] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.edges[start as usize..self.ends[node] as usize]
    }
}

/// One process's part of a distributed graph.
#[derive(Clone, Debug, Default)]
pub struct DistributedGraph {
    /// The edges that end here.
    pub incoming: Edges,
    /// The edges that start here.
    pub outgoing: Edges,
}

impl DistributedGraph {
    /// Whether the edges carry weights.
    pub fn is_weighted(&self) -> bool {
        self.incoming.weights.is_some() || self.outgoing.weights.is_some()
    }
}

/// A process's edges in one direction.
#[derive(Clone, Debug, Default)]
pub struct Edges {
    /// The rank at the other end of each.
    pub ranks: Vec<i32>,
    /// The weight of each, unless the graph has none.
    pub weights: Option<Vec<i32>>,
}

/// An edge that any process may contribute to a distributed graph.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// Where it starts.
    pub source: i32,
    /// Where it ends.
    pub destination: i32,
    /// Not negative; ignored in a graph without weights.
    pub weight: i32,
}
