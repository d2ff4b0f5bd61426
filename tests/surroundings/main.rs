//! Jobs in hard surroundings: each works, or is refused with the cause and the fix.
//!
//! Every test has a node of the test cluster to itself, so its mounts, sockets and processes are
//! its own. They need what that cluster needs, and without it are reported as ignored.

mod containers;
mod disks;
mod limits;
#[path = "../support/mimic.rs"]
mod mimic;
mod site;
mod users;
mod workout;

use std::process::ExitCode;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};

use mimic::Needs;
use site::Site;

fn main() -> ExitCode {
    mimic::run([
        containers::trials(),
        disks::trials(),
        limits::trials(),
        users::trials(),
    ])
}

/// A test that is named after its function. It must leave no process behind.
fn trial<F: FnOnce(&Site<'_>) + Send + 'static>(test: F) -> Trial {
    let name = mimic::name_of::<F>();
    let options = Options {
        nodes: 1,
        ..Options::default()
    };
    let trial = mimic::new(name, move || {
        let cluster = Cluster::start(options);
        test(&Site::new(cluster.node(1)));
        cluster.node(1).assert_becomes_idle();
    });
    trial.needs_cluster(options)
}
