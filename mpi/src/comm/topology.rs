//! Making communicators with a topology (MPI-5.0 section 8.5).
//!
//! Ranks keep their order, so only a general distributed graph needs messages.

use std::sync::Arc;

use super::{Communicator, Shape};
use crate::topology::{Cartesian, DistributedGraph, Edge, Edges, Graph, Grid, Topology};
use crate::{ContextId, Group, Result, error};

impl Communicator {
    /// Its topology, if it has one.
    #[inline]
    pub fn topology(&self) -> Option<&Topology> {
        self.0.shape.topology.as_deref()
    }

    /// Its topology, for a call that needs one of any kind.
    pub fn neighbourhood(&self) -> Result<&Topology> {
        let refusal = || error!(Topology, "the communicator has no topology");
        self.topology().ok_or_else(refusal)
    }

    /// Its grid, for a call that needs one.
    pub fn cartesian(&self) -> Result<&Cartesian> {
        match self.topology() {
            Some(Topology::Cartesian(cartesian)) => Ok(cartesian),
            _ => Err(error!(Topology, "the communicator is not Cartesian")),
        }
    }

    /// Its graph, for a call that needs one.
    pub fn graph(&self) -> Result<&Graph> {
        match self.topology() {
            Some(Topology::Graph { graph, .. }) => Ok(graph),
            _ => Err(error!(Topology, "the communicator is not a graph")),
        }
    }

    /// This process's part of its distributed graph, for a call that needs one.
    pub fn distributed_graph(&self) -> Result<&DistributedGraph> {
        match self.topology() {
            Some(Topology::DistributedGraph(graph)) => Ok(graph),
            _ => Err(error!(
                Topology,
                "the communicator is not a distributed graph"
            )),
        }
    }

    /// This process's rank in a topology of `nodes` processes, if it would be in it.
    pub fn map_rank(&self, nodes: usize) -> Result<Option<usize>> {
        self.require_intra()?;
        let size = self.size();
        if nodes > size {
            return Err(error!(
                Arg,
                "the topology needs {nodes} processes, and the communicator has {size}"
            ));
        }
        Ok(Some(self.rank()).filter(|&rank| rank < nodes))
    }

    /// Lays the first members out as `grid`.
    pub fn with_grid(&self, grid: Grid) -> Result<Option<Self>> {
        self.with_first(grid.size(), |rank| {
            Cartesian::new(grid, rank).map(Topology::Cartesian)
        })
    }

    /// Makes the first members the nodes of `graph`.
    pub fn with_graph(&self, graph: Graph) -> Result<Option<Self>> {
        self.with_first(graph.ends().len(), |rank| {
            Ok(Topology::Graph { graph, rank })
        })
    }

    /// `MPI_Cart_sub`: the part of its grid through this process along the `kept` axes.
    pub fn slice_grid(&self, kept: &[bool]) -> Result<Self> {
        let context = self.next_context();
        let (grid, ranks) = self.cartesian()?.slice(kept)?;
        let group = self.group().include(&ranks)?;
        let cartesian = Cartesian::new(grid, self.session().rank_in(&group)?)?;
        self.open_with(context, group, Topology::Cartesian(cartesian))
    }

    /// A distributed graph, for which each member gives the edges that start or end at itself.
    pub fn with_adjacent_edges(&self, graph: DistributedGraph) -> Result<Self> {
        let context = self.next_context();
        self.require_intra()?;
        for Edges { ranks, weights } in [&graph.incoming, &graph.outgoing] {
            if weights.as_ref().is_some_and(|it| it.len() != ranks.len()) {
                return Err(error!(Arg, "the edges and the weights differ in number"));
            }
            self.check_edges(ranks.iter().copied(), weights.iter().flatten().copied())?;
        }
        let topology = Topology::DistributedGraph(graph);
        self.open_with(context, self.group().clone(), topology)
    }

    /// A distributed graph, for which any member may give any edges.
    ///
    /// A process's edges are ordered by the rank that gave them, then as given. Both ends thus
    /// agree on the order of repeated edges, as neighbourhood collectives require.
    pub fn with_edges(&self, edges: &[Edge], weighted: bool) -> Result<Self> {
        let context = self.next_context();
        self.require_intra()?;
        let ends = edges.iter().flat_map(|it| [it.source, it.destination]);
        let weights = edges.iter().filter(|_| weighted).map(|edge| edge.weight);
        let checked = self.check_edges(ends, weights);
        // A process with bad edges still takes part, so that the others do not wait for it.
        let mine = self.deliver_edges(if checked.is_ok() { edges } else { &[] })?;
        checked?;

        let rank = self.rank() as i32;
        let side = |ends: fn(&Edge) -> (i32, i32)| {
            let edges = mine.iter().filter(|edge| ends(edge).0 == rank);
            Edges {
                ranks: edges.clone().map(|edge| ends(edge).1).collect(),
                weights: weighted.then(|| edges.map(|edge| edge.weight).collect()),
            }
        };
        let topology = Topology::DistributedGraph(DistributedGraph {
            incoming: side(|edge| (edge.destination, edge.source)),
            outgoing: side(|edge| (edge.source, edge.destination)),
        });
        self.open_with(context, self.group().clone(), topology)
    }

    /// Sends each edge to its ends, and returns the edges that touch this process.
    fn deliver_edges(&self, edges: &[Edge]) -> Result<Vec<Edge>> {
        let mut outgoing = vec![Vec::<u8>::new(); self.size()];
        for edge in edges {
            let record = [edge.source, edge.destination, edge.weight].map(i32::to_le_bytes);
            outgoing[edge.source as usize].extend(record.as_flattened());
            if edge.destination != edge.source {
                outgoing[edge.destination as usize].extend(record.as_flattened());
            }
        }
        let incoming = self.exchange_with_all(&outgoing)?;
        let (records, _) = incoming.as_chunks().0.as_chunks();
        let edge = |record: &[_; 3]| {
            let [source, destination, weight] = record.map(i32::from_le_bytes);
            Edge {
                source,
                destination,
                weight,
            }
        };
        Ok(records.iter().map(edge).collect())
    }

    fn check_edges(
        &self,
        mut ends: impl Iterator<Item = i32>,
        mut weights: impl Iterator<Item = i32>,
    ) -> Result<()> {
        ends.try_for_each(|rank| self.group().check_rank(rank).map(drop))?;
        match weights.find(|&weight| weight < 0) {
            None => Ok(()),
            Some(weight) => Err(error!(Arg, "an edge has the negative weight {weight}")),
        }
    }

    fn with_first(
        &self,
        nodes: usize,
        topology: impl FnOnce(usize) -> Result<Topology>,
    ) -> Result<Option<Self>> {
        let context = self.next_context();
        let Some(rank) = self.map_rank(nodes)? else {
            return Ok(None);
        };
        let group = Group::from_processes(self.group().iter().take(nodes));
        self.open_with(context, group, topology(rank)?).map(Some)
    }

    fn open_with(&self, context: ContextId, group: Group, topology: Topology) -> Result<Self> {
        let shape = self.part(context, group, None);
        self.open_child(Shape {
            topology: Some(Arc::new(topology)),
            ..shape.expect("this process is in its own topology")
        })
    }
}
