//! Muster's programs under Open MPI's `mpirun`, on one node.

use std::path::PathBuf;

use libtest_mimic::Trial;
use support::{Job, Scratch, mpiexec, program};

use crate::{RANKS, VISITOR, assert_one_job, trial};

const LODGER: &str = "tests/peers/programs/lodger.c";

type Test = fn(&OpenMpi);

struct OpenMpi {
    prefix: PathBuf,
    /// An `mpirun` that ends removes the directory in which another is about to make its own.
    temporary: Scratch,
}

impl OpenMpi {
    fn new(prefix: PathBuf) -> Self {
        let temporary = Scratch::new();
        Self { prefix, temporary }
    }

    fn mpirun(&self) -> Job {
        let job = Job::new(self.prefix.join("bin/mpirun")).env("TMPDIR", self.temporary.path());
        job.args(["--allow-run-as-root", "--oversubscribe"])
    }
}

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, Test); 5] = [
        ("runs_a_job", runs_a_job),
        ("hears_an_abort", hears_an_abort),
        ("serves_sessions", serves_sessions),
        ("numbers_its_programs", numbers_its_programs),
        ("never_starts_singletons", never_starts_singletons),
    ];
    let mut trials = Vec::new();
    for version in ["openmpi-4", "openmpi-5"] {
        for (name, test) in tests {
            let name = format!("pmix_launchers::{}_{name}", version.replace('-', "_"));
            trials.push(trial(name, [version], move |[prefix]| {
                test(&OpenMpi::new(prefix))
            }));
        }
    }
    let name = "pmix_launchers::libpmix_is_not_loaded_under_a_pmi_launcher";
    trials.push(trial(name, [], |[]| {
        let job = mpiexec().env("MUSTER_PMIX_LIBRARY", "/nowhere/libpmix.so.2");
        let job = job.ranks(RANKS).args(["env", "PMIX_RANK=0"]);
        assert_one_job(&visit(job, "collectives").run());
    }));
    trials
}

fn visit(launcher: Job, scenario: &str) -> Job {
    launcher.arg(program(VISITOR)).args(["Muster ", scenario])
}

fn built(name: &str) -> PathBuf {
    program(&format!("tests/mpi/programs/{name}.c"))
}

fn runs_a_job(peer: &OpenMpi) {
    // The launcher's libpmix is found past a script, with no help from the loader.
    let script = ["sh", "-c", "unset LD_LIBRARY_PATH; \"$@\"; exit", "sh"];
    let job = peer.mpirun().ranks(RANKS).args(script);
    assert_one_job(visit(job, "collectives").run().assert_stderr(""));
    let names = Scratch::new();
    let job = peer.mpirun().env("MUSTER_NAME_DIR", names.path());
    job.ranks(2)
        .arg(built("dynamic/ports"))
        .run()
        .assert_success();
}

fn hears_an_abort(peer: &OpenMpi) {
    let outcome = visit(peer.mpirun().ranks(RANKS), "abort").run();
    outcome
        .assert_code(42)
        .assert_stderr_contains("muster: rank 2 on ");
    let job = peer.mpirun().ranks(RANKS).arg(program(LODGER));
    job.arg("early").run().assert_code(43);
}

fn serves_sessions(peer: &OpenMpi) {
    for name in [
        "subset",
        "every_subset",
        "restart",
        "racing_threads",
        "same_tag",
    ] {
        // Some ranks of the first never call MPI.
        let job = peer
            .mpirun()
            .env("OMPI_MCA_orte_allowed_exit_without_sync", "1");
        let job = job.env("PRTE_MCA_prte_allowed_exit_without_sync", "1");
        let job = job.ranks(5).arg(built(&format!("session/{name}")));
        job.run().assert_success().assert_stderr("");
    }
}

fn numbers_its_programs(peer: &OpenMpi) {
    let job = peer.mpirun().ranks(1).arg(program(LODGER)).arg(":");
    let outcome = job.ranks(2).arg(program(LODGER)).run();
    let lines = ["0 runs 0", "1 runs 1", "2 runs 1"];
    outcome.assert_success().assert_lines(lines);
}

fn never_starts_singletons(peer: &OpenMpi) {
    let job = peer
        .mpirun()
        .env("MUSTER_PMIX_LIBRARY", "/nowhere/libpmix.so.2");
    let outcome = visit(job.ranks(RANKS), "collectives").run();
    outcome.assert_failure().assert_stdout("");
    outcome.assert_stderr_contains("libpmix cannot be loaded: /nowhere/libpmix.so.2");

    // Variables that have outlived their server.
    let files = Scratch::new();
    let job = Job::new(program(VISITOR)).args(["Muster ", "collectives"]);
    let job = job.env("PMIX_NAMESPACE", "gone").env("PMIX_RANK", "1");
    let job = job.env("MUSTER_PMIX_LIBRARY", peer.prefix.join("lib/libpmix.so.2"));
    let outcome = job.env("TMPDIR", files.path()).run();
    outcome.assert_failure().assert_stdout("");
    outcome.assert_stderr_contains("cannot join the job");
}
