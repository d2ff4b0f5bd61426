//! Jobs on the test cluster, through real SSH and a real Slurm.
//!
//! It needs root and `scripts/install-peers`. Without them a test is reported as ignored, except
//! when `CI=true`, where it fails.

mod dynamic;
mod harness;
mod job_maps;
mod libfabric;
#[path = "../support/mimic.rs"]
mod mimic;
mod pmix_launchers;
mod process_space;
mod slurm;
mod ssh;
mod stand_ins;

use std::process::ExitCode;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};

use mimic::Needs;

fn main() -> ExitCode {
    let mut trials = harness::trials();
    trials.extend(job_maps::trials());
    trials.extend(dynamic::trials());
    trials.extend(libfabric::trials());
    trials.extend(pmix_launchers::trials());
    trials.extend(process_space::trials());
    trials.extend(ssh::trials());
    trials.extend(slurm::trials());
    trials.extend(stand_ins::trials());
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    mimic::run([trials])
}

/// A test with a cluster of its own, named after its function.
fn trial<F: FnOnce(&Cluster) + Send + 'static>(options: Options, test: F) -> Trial {
    let name = mimic::name_of::<F>();
    named_trial(name.into(), options, test)
}

fn named_trial(
    name: String,
    options: Options,
    test: impl FnOnce(&Cluster) + Send + 'static,
) -> Trial {
    let trial = mimic::new(name, move || {
        test(&Cluster::start(options));
    });
    trial.needs_cluster(options)
}
