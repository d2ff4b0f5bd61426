//! The C entry points of the MPI standard ABI.
