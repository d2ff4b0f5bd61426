//! `mpiexec` from the outside: flags, streams, signals and failures.

mod binding;
mod config_files;
mod editors;
mod exit_status;
mod flags;
mod hosts;
mod input;
mod input_limits;
mod job_maps;
mod launcherless;
mod limits;
mod listing;
mod mpi_programs;
mod output;
mod programs;
mod settings;
mod shell;
mod signals;
mod terminal;
