//! The table of MPI functions and constants, and what is generated from it.
