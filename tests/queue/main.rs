//! `muster at` and `muster queue`.
//!
//! The master is a node of the test cluster. It has a home of its own, sees no load but its own,
//! and ends every process with the test. So these tests need what that cluster needs.

mod commands;
mod faults;
mod master;
#[path = "../support/mimic.rs"]
mod mimic;
mod turns;

use std::process::ExitCode;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};

use master::Master;
use mimic::Needs;

fn main() -> ExitCode {
    mimic::run([commands::trials(), faults::trials(), turns::trials()])
}

/// A test with so many nodes, the first of which is the master. It must leave no process behind,
/// so the server must leave by itself.
fn trial<F: FnOnce(&Master<'_>) + Send + 'static>(nodes: usize, test: F) -> Trial {
    let name = mimic::name_of::<F>();
    let options = Options {
        nodes,
        ..Options::default()
    };
    let trial = mimic::new(name, move || {
        let cluster = Cluster::start(options);
        let master = Master::new(&cluster, 1);
        test(&master);
        cluster
            .nodes()
            .iter()
            .for_each(|it| it.assert_becomes_idle());
    });
    trial.needs_cluster(options)
}
