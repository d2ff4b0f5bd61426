//! Muster with outside programs: other MPIs' libraries and launchers, and build systems.
//!
//! `scripts/install-peers` fetches them. A test whose program is missing is reported as ignored,
//! except when `CI=true`, where it fails.

mod build_systems;
mod descriptions;
mod header;
mod libfabric;
mod libpmi;
#[path = "../support/mimic.rs"]
mod mimic;
mod open_mpi;
mod pmi2;
mod pmix_launchers;
mod standard_abi;
mod their_launchers;
mod their_libraries;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::Trial;
use support::{Outcome, peer};

use mimic::Needs;

const VISITOR: &str = "tests/peers/programs/visitor.c";
const SPAWNER: &str = "tests/peers/programs/spawner.c";
const RANKS: usize = 3;
const TWO_NODES: [&str; 4] = ["--launcher", "fork", "--hosts", "a:2,b:1"];

fn main() -> ExitCode {
    mimic::run([
        their_libraries::trials(),
        their_launchers::trials(),
        pmix_launchers::trials(),
        libpmi::trials(),
        libfabric::trials(),
        open_mpi::trials(),
        pmi2::trials(),
        build_systems::trials(),
        descriptions::trials(),
        header::trials().into(),
        standard_abi::trials().into(),
    ])
}

/// A test that is given the prefix of each of these peers.
fn trial<const N: usize>(
    name: impl Into<String>,
    needs: [&'static str; N],
    test: impl FnOnce([PathBuf; N]) + Send + 'static,
) -> Trial {
    let is_there = needs.iter().all(|name| peer(name).is_some());
    let trial = mimic::new(name, move || {
        let missing = |name| panic!("{name} is missing: run `scripts/install-peers {name}`");
        test(needs.map(|name| peer(name).unwrap_or_else(|| missing(name))));
    });
    trial.needs(is_there)
}

/// The visitor passed on every rank, and the ranks were one job.
#[track_caller]
fn assert_one_job(outcome: &Outcome) {
    let lines = (0..RANKS).map(|rank| format!("{rank} of {RANKS}"));
    outcome.assert_success().assert_lines(lines);
}

/// The spawner met its two children.
#[track_caller]
fn assert_spawned(outcome: &Outcome) {
    let lines = [
        "0 of nobody meets 2",
        "0 of parent meets 1",
        "1 of parent meets 1",
    ];
    outcome.assert_success().assert_lines(lines);
}

/// `PATH` with these prefixes' commands first.
fn path_with(prefixes: &[&Path]) -> std::ffi::OsString {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let first = prefixes.iter().map(|prefix| prefix.join("bin"));
    std::env::join_paths(first.chain(std::env::split_paths(&inherited))).unwrap()
}
