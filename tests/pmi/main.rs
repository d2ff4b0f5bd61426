//! The PMI server and client, through `mpiexec`.

mod libpmi;
mod report;
mod wire;
