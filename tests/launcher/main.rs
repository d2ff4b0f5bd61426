//! `mpiexec` from the outside: flags, streams, signals and failures.
