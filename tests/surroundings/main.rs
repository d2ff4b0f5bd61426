//! Jobs in hard surroundings: each works, or is refused with the cause and the fix.
//!
//! Every test has a node of the test cluster to itself, so its mounts, sockets and processes are
//! its own. They need what that cluster needs, and without it are reported as ignored.

mod containers;
mod disks;
mod limits;
mod site;
mod users;
mod workout;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::cluster::{Cluster, Options};

use site::Site;

fn main() -> ExitCode {
    let trials = [
        containers::trials(),
        disks::trials(),
        limits::trials(),
        users::trials(),
    ];
    let trials = trials.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A test that is named after its function. It must leave no process behind.
fn trial<F: FnOnce(&Site<'_>) + Send + 'static>(test: F) -> Trial {
    let name = std::any::type_name::<F>().trim_start_matches("surroundings::");
    let options = Options {
        nodes: 1,
        ..Options::default()
    };
    let trial = Trial::test(name, move || {
        let cluster = Cluster::start(options);
        test(&Site::new(cluster.node(1)));
        cluster.node(1).assert_becomes_idle();
        Ok(())
    });
    trial.with_ignored_flag(!support::is_ci() && options.obstacle().is_some())
}
