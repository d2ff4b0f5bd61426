//! Jobs on several nodes, all simulated on this machine.

mod faults;
mod mpi_programs;
mod remote_shells;
#[allow(dead_code, reason = "the tests of one node use the rest")]
#[path = "../launcher/shell.rs"]
mod shell;
mod start;
mod streams;

use support::Job;

/// Ranks 0 and 1 are on `a`, 2 on `b` and 3 on `c`, in a chain: `c` is three links away.
const CHAIN: &str = "--launcher fork --fan-out 1 -hosts a:2,b,c";

/// Runs a script, which knows its `$rank`, on [`CHAIN`].
fn on_chain(flags: &str, script: &str) -> Job {
    shell::ranks(&format!("{CHAIN} {flags}"), script)
}
