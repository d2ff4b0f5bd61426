//! The command that runs the comparison.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    muster_bench::end_jobs_on_signals();
    match muster_bench::compare(&muster_bench::Options::parse(), &mut std::io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("muster-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}
