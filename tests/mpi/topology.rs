//! Virtual topologies (MPI-5.0 chapter 8).

support::passes! {
    grids_are_queried_shifted_and_sliced: "topology/cartesian" at [7];
    graphs_keep_their_loops_repeats_and_weights: "topology/graphs" at [4];
}
