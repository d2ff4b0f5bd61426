//! An mpiexec launcher, PMI server and MPI library.
