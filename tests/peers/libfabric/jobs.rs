//! MPI programs on simulated nodes of one rank each.

use std::os::unix::fs::symlink;
use std::path::Path;

use libtest_mimic::Trial;
use support::{Job, Scratch, mpiexec, program};

use crate::trial;

const PROGRAMS: [(&str, usize); 9] = [
    ("tests/mpi/programs/transport/random_traffic.c", 3),
    ("tests/mpi/programs/transport/threads.c", 2),
    ("tests/mpi/programs/transport/stalled_receiver.c", 3),
    ("tests/mpi/programs/transport/departed_receiver.c", 2),
    ("tests/mpi/programs/compression/messages.c", 2),
    ("tests/mpi/programs/compression/conflicts.c", 3),
    ("tests/peers/programs/absent_peers.c", 2),
    ("tests/peers/programs/cancelled_send.c", 2),
    (UNDISTURBED, 2),
];

const UNDISTURBED: &str = "tests/peers/programs/undisturbed.c";

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (version, peer) in [("version_1", "libfabric"), ("version_2", "mpich-5")] {
        for (source, nodes) in PROGRAMS {
            let stem = Path::new(source).file_stem().unwrap().display();
            let name = format!("libfabric::{version}_carries_{stem}");
            trials.push(trial(name, [peer], move |[prefix]| {
                let libraries = libraries_of(&prefix);
                over_ofi(&libraries, nodes)
                    .arg(program(source))
                    .run()
                    .assert_success();
            }));
        }
    }
    let name = "libfabric::a_missing_provider_is_named_with_the_fix";
    trials.push(trial(name, ["libfabric"], |[prefix]| {
        let libraries = libraries_of(&prefix);
        let job = over_ofi(&libraries, 2).env("FI_PROVIDER", "pigeon");
        let outcome = job.arg(program(UNDISTURBED)).run();
        outcome
            .assert_failure()
            .assert_stderr_contains("FI_PROVIDER=\"pigeon\"; unset that");
    }));
    let name = "libfabric::a_library_that_cannot_be_loaded_is_named_with_the_fix";
    trials.push(trial(name, [], |[]| {
        // This also hides a library that the system may have.
        let libraries = Scratch::new();
        libraries.write("libfabric.so.1", "");
        let outcome = over_ofi(&libraries, 2).arg(program(UNDISTURBED)).run();
        outcome
            .assert_failure()
            .assert_stderr_contains("cannot load libfabric");
        outcome.assert_stderr_contains("LD_LIBRARY_PATH");
    }));
    trials
}

/// A directory with the prefix's libraries, but for any MPI library.
fn libraries_of(prefix: &Path) -> Scratch {
    let links = Scratch::new();
    for entry in prefix.join("lib").read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if !name.starts_with("libmpi") {
            symlink(entry.path(), links.join(&name)).unwrap();
        }
    }
    links
}

fn over_ofi(libraries: &Scratch, nodes: usize) -> Job {
    let hosts = ["a", "b", "c"][..nodes].join(",");
    let job = mpiexec().args(["--launcher", "fork", "--hosts", &hosts]);
    job.ranks(nodes)
        .env("MUSTER_NETWORK", "ofi")
        .env("MUSTER_NETWORK_TIMEOUT", "2")
        .env("FI_PROVIDER", "tcp")
        .env("LD_LIBRARY_PATH", libraries.join(""))
}
