//! Starts MPI jobs and looks after them.
