//! Virtual topologies (MPI-5.0 section 8.5). `reorder` is a permission that Muster does not use.

use muster::topology::{
    Dimension, DistributedGraph, Edge, Edges, Graph, Grid, Topology, balance_dimensions,
};
use muster::{Communicator, Result, error};

use super::comm::{deliver, deliver_with_info};
use super::group::rank_or_undefined;
use crate::args::{Array, Out, OutArray};
use crate::c::{self, MPI_Comm};
use crate::kinds::SharedInfo;

pub(crate) fn topo_test(comm: &Communicator, status: Out<i32>) -> Result<()> {
    status.set(match comm.topology() {
        None => c::MPI_UNDEFINED,
        Some(Topology::Cartesian(_)) => c::MPI_CART,
        Some(Topology::Graph { .. }) => c::MPI_GRAPH,
        Some(Topology::DistributedGraph(_)) => c::MPI_DIST_GRAPH,
    });
    Ok(())
}

pub(crate) fn dims_create(nnodes: i32, dims: OutArray<i32>) -> Result<()> {
    let mut extents: Vec<_> = (0..dims.len()).map(|axis| dims.at(axis).get()).collect();
    balance_dimensions(nnodes, &mut extents)?;
    dims.fill(extents);
    Ok(())
}

fn grid(dims: &[i32], periods: &[i32]) -> Result<Grid> {
    let dimension = |(&extent, &period): (&i32, &i32)| Dimension {
        extent,
        periodic: period != 0,
    };
    Grid::new(dims.iter().zip(periods).map(dimension).collect())
}

pub(crate) fn cart_create(
    comm_old: &Communicator,
    dims: &[i32],
    periods: &[i32],
    comm_cart: Out<MPI_Comm>,
) -> Result<()> {
    let comm = comm_old.checked("MPI_Cart_create");
    let made = comm.and_then(|it| it.with_grid(grid(dims, periods)?));
    deliver(made, comm_cart)
}

pub(crate) fn cart_map(
    comm: &Communicator,
    dims: &[i32],
    periods: &[i32],
    newrank: Out<i32>,
) -> Result<()> {
    // Unlike making an empty grid, asking about one does no harm: no rank has a place in it.
    let is_empty = dims.iter().min() == Some(&0);
    let size = if is_empty {
        0
    } else {
        grid(dims, periods)?.size()
    };
    newrank.set(rank_or_undefined(comm.map_rank(size)?));
    Ok(())
}

pub(crate) fn cart_sub(
    comm: &Communicator,
    remain_dims: Array<i32>,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let flags = remain_dims.read(comm.cartesian()?.coordinates().len())?;
    let kept: Vec<_> = flags.iter().map(|&flag| flag != 0).collect();
    let comm = comm.checked("MPI_Cart_sub");
    deliver(comm.and_then(|it| it.slice_grid(&kept)), newcomm)
}

pub(crate) fn cartdim_get(comm: &Communicator, ndims: Out<i32>) -> Result<()> {
    ndims.set(comm.cartesian()?.coordinates().len() as i32);
    Ok(())
}

fn write_coordinates(coordinates: &[i32], coords: OutArray<i32>) -> Result<()> {
    let (axes, room) = (coordinates.len(), coords.len());
    if room < axes {
        return Err(error!(
            Arg,
            "`maxdims` is {room}, but the grid has {axes} dimensions"
        ));
    }
    coords.fill(coordinates.iter().copied());
    Ok(())
}

pub(crate) fn cart_get(
    comm: &Communicator,
    dims: OutArray<i32>,
    periods: OutArray<i32>,
    coords: OutArray<i32>,
) -> Result<()> {
    let cartesian = comm.cartesian()?;
    write_coordinates(cartesian.coordinates(), coords)?;
    let dimensions = cartesian.grid().dimensions();
    dims.fill(dimensions.iter().map(|dimension| dimension.extent));
    periods.fill(dimensions.iter().map(|dimension| dimension.periodic));
    Ok(())
}

pub(crate) fn cart_coords(comm: &Communicator, rank: i32, coords: OutArray<i32>) -> Result<()> {
    write_coordinates(&comm.cartesian()?.grid().coordinates_of(rank)?, coords)
}

pub(crate) fn cart_rank(comm: &Communicator, coords: Array<i32>, rank: Out<i32>) -> Result<()> {
    let grid = comm.cartesian()?.grid();
    rank.set(grid.rank_at(coords.read(grid.dimensions().len())?)? as i32);
    Ok(())
}

pub(crate) fn cart_shift(
    comm: &Communicator,
    direction: i32,
    disp: i32,
    rank_source: Out<i32>,
    rank_dest: Out<i32>,
) -> Result<()> {
    let (source, destination) = comm.cartesian()?.shift(direction, disp)?;
    rank_source.set(source);
    rank_dest.set(destination);
    Ok(())
}

fn graph(index: &[i32], edges: Array<i32>) -> Result<Graph> {
    Graph::new(index, edges.read(Graph::edge_count(index)?)?)
}

pub(crate) fn graph_create(
    comm_old: &Communicator,
    index: &[i32],
    edges: Array<i32>,
    comm_graph: Out<MPI_Comm>,
) -> Result<()> {
    let comm = comm_old.checked("MPI_Graph_create");
    let made = comm.and_then(|it| it.with_graph(graph(index, edges)?));
    deliver(made, comm_graph)
}

pub(crate) fn graph_map(
    comm: &Communicator,
    index: &[i32],
    edges: Array<i32>,
    newrank: Out<i32>,
) -> Result<()> {
    newrank.set(rank_or_undefined(
        comm.map_rank(graph(index, edges)?.ends().len())?,
    ));
    Ok(())
}

pub(crate) fn graphdims_get(comm: &Communicator, nnodes: Out<i32>, nedges: Out<i32>) -> Result<()> {
    let graph = comm.graph()?;
    nnodes.set(graph.ends().len() as i32);
    nedges.set(graph.edges().len() as i32);
    Ok(())
}

pub(crate) fn graph_get(
    comm: &Communicator,
    index: OutArray<i32>,
    edges: OutArray<i32>,
) -> Result<()> {
    let graph = comm.graph()?;
    index.fill(graph.ends().iter().copied());
    edges.fill(graph.edges().iter().copied());
    Ok(())
}

pub(crate) fn graph_neighbors_count(
    comm: &Communicator,
    rank: i32,
    nneighbors: Out<i32>,
) -> Result<()> {
    nneighbors.set(comm.graph()?.neighbours(rank)?.len() as i32);
    Ok(())
}

pub(crate) fn graph_neighbors(
    comm: &Communicator,
    rank: i32,
    neighbors: OutArray<i32>,
) -> Result<()> {
    neighbors.fill(comm.graph()?.neighbours(rank)?.iter().copied());
    Ok(())
}

fn weights_if_any<'call>(weights: Array<i32>, len: usize) -> Result<Option<&'call [i32]>> {
    let weighted = weights.address() != c::MPI_UNWEIGHTED;
    weighted.then(|| weights.read(len)).transpose()
}

pub(crate) fn dist_graph_create_adjacent(
    comm_old: &Communicator,
    sources: &[i32],
    sourceweights: Array<i32>,
    destinations: &[i32],
    destweights: Array<i32>,
    info: Option<&SharedInfo>,
    comm_dist_graph: Out<MPI_Comm>,
) -> Result<()> {
    let edges = |ranks: &[i32], weights| -> Result<Edges> {
        let weights = weights_if_any(weights, ranks.len())?.map(Vec::from);
        Ok(Edges {
            ranks: ranks.into(),
            weights,
        })
    };
    let graph = DistributedGraph {
        incoming: edges(sources, sourceweights)?,
        outgoing: edges(destinations, destweights)?,
    };
    let comm = comm_old.checked("MPI_Dist_graph_create_adjacent");
    let made = comm.and_then(|it| it.with_adjacent_edges(graph));
    deliver_with_info(made, info, comm_dist_graph)
}

pub(crate) fn dist_graph_create(
    comm_old: &Communicator,
    sources: &[i32],
    degrees: Vec<usize>,
    destinations: Array<i32>,
    weights: Array<i32>,
    info: Option<&SharedInfo>,
    comm_dist_graph: Out<MPI_Comm>,
) -> Result<()> {
    let count = degrees.iter().sum();
    let (destinations, weights) = (destinations.read(count)?, weights_if_any(weights, count)?);
    let starts = sources.iter().zip(degrees);
    let starts = starts.flat_map(|(&source, degree)| std::iter::repeat_n(source, degree));
    let edge = |(index, source): (usize, i32)| Edge {
        source,
        destination: destinations[index],
        weight: weights.map_or(0, |weights| weights[index]),
    };
    let edges: Vec<_> = starts.enumerate().map(edge).collect();
    let comm = comm_old.checked("MPI_Dist_graph_create");
    let made = comm.and_then(|it| it.with_edges(&edges, weights.is_some()));
    deliver_with_info(made, info, comm_dist_graph)
}

pub(crate) fn dist_graph_neighbors_count(
    comm: &Communicator,
    indegree: Out<i32>,
    outdegree: Out<i32>,
    weighted: Out<i32>,
) -> Result<()> {
    let graph = comm.distributed_graph()?;
    indegree.set(graph.incoming.ranks.len() as i32);
    outdegree.set(graph.outgoing.ranks.len() as i32);
    weighted.set(graph.is_weighted());
    Ok(())
}

pub(crate) fn dist_graph_neighbors(
    comm: &Communicator,
    sources: OutArray<i32>,
    sourceweights: Option<OutArray<i32>>,
    destinations: OutArray<i32>,
    destweights: Option<OutArray<i32>>,
) -> Result<()> {
    let write = |edges: &Edges, ranks: OutArray<i32>, weights: Option<OutArray<i32>>| {
        ranks.fill(edges.ranks.iter().copied());
        if let Some(weights) = weights {
            weights.fill(edges.weights.iter().flatten().copied());
        }
    };
    let graph = comm.distributed_graph()?;
    write(&graph.incoming, sources, sourceweights);
    write(&graph.outgoing, destinations, destweights);
    Ok(())
}
