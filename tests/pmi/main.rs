//! The PMI server and client, through `mpiexec`.
