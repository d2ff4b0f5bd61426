//! Info objects (MPI-5.0 chapter 10).

support::passes! {
    info_objects_work_before_during_and_after_mpi: "info/objects one two" at [2];
}
