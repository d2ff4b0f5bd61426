//! What the benchmarks of `muster bench` share.
//!
//! A [`Benchmark`] has two halves, both in the `muster` executable:
//!
//! 1. The front reads the command line and the user's files, and gives a plan to a [`Job`]. That
//!    runs `mpiexec muster --bench-rank NAME PLAN`.
//! 2. Each [`Rank`] loads [`mpi`], and measures. Rank 0 sends its progress and its answer back as
//!    lines of output (`message`), so the nodes need not share a file with the front.
//! 3. The front makes a [`Report`] of the answer, out of [`Table`]s and a [`Figure`].

mod calibration;
mod job;
mod memory;
mod message;
pub mod mpi;
mod number;
mod placement;
mod plot;
mod progress;
mod rank;
mod report;
pub mod sizes;
mod table;

use std::io::Write;
use std::path::Path;

use clap::{ArgMatches, Command};

pub use calibration::calls_to_fill;
pub use job::Job;
pub use memory::check_memory;
pub use number::{bytes, extremes, figure, median};
pub use plot::{Axis, Figure, Plot, Ratio, Ratios, Scale, Series};
pub use rank::{RANK_FLAG, Rank, Setup, serve};
pub use report::Report;
pub use table::Table;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// Something that the user gave is refused. The exit status is 2.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Failure(String),
}

pub struct Benchmark {
    /// Its name and its own options.
    pub command: fn() -> Command,
    /// The simulated nodes that it runs on, unless the user places it.
    pub nodes: u32,
    pub ranks_per_node: u32,
    /// The front half.
    pub run: fn(&ArgMatches, &Job) -> Result<Report>,
    /// What each rank does. One may fail alone: the first error is shown, and the job is ended.
    pub rank: fn(&Rank) -> Result<()>,
}

impl Benchmark {
    pub fn name(&self) -> String {
        (self.command)().get_name().into()
    }

    /// Its own options, and those that all have.
    pub fn grammar(&self) -> Command {
        let command = (self.command)().next_help_heading("Files to write");
        let command = command.args(report::options()).next_help_heading("Ranks");
        command.args(placement::options(self))
    }

    /// Runs the benchmark with the `mpiexec` and `muster` in the directory `commands`.
    pub fn perform(&self, options: &ArgMatches, commands: &Path, out: impl Write) -> Result<()> {
        let job = Job::new(self, options, commands)?;
        report::check_files(options)?;
        (self.run)(options, &job)?.deliver(options, out)
    }
}
