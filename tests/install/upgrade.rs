//! Upgrading under running jobs. `scripts/check-install` does the same with Cargo, tar and pip.

use std::time::Duration;

use support::{Scratch, binary, direct, repository};

use crate::install;

#[test]
fn running_jobs_and_linked_programs_survive_an_upgrade() {
    // As pip does, it moves a file away before it deletes it.
    const UPGRADE: &str = r#"mv "$1/bin/mpiexec" "$1/old" && rm "$1/old" &&
        MUSTER_FC=no-such-compiler "$0" install --prefix "$1""#;
    let scratch = Scratch::new();
    let prefix = scratch.join("two words");
    install(&prefix);
    let job = direct(repository("scripts/check-upgrade")).arg(prefix.join("bin"));
    let job = job.args(["sh", "-c", UPGRADE]).arg(binary("muster"));
    let outcome = job.arg(prefix).time_limit(Duration::from_secs(300)).run();
    outcome.assert_success();
}
