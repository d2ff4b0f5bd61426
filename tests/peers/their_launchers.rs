//! Muster's programs under other MPIs' launchers.

use std::path::Path;

use libtest_mimic::Trial;
use support::{Job, Outcome, Scratch, program};

use crate::{RANKS, SPAWNER, VISITOR, assert_one_job, assert_spawned, trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (hydra, peer) in [("hydra_4", "mpich-4"), ("hydra_5", "mpich-5")] {
        let name = format!("their_launchers::{hydra}_spawns");
        trials.push(trial(name, [peer], |[prefix]| {
            let names = Scratch::new();
            let job = hydra_in(&prefix).env("MUSTER_NAME_DIR", names.path());
            assert_spawned(&job.ranks(1).arg(program(SPAWNER)).run());
        }));
        let name = format!("their_launchers::{hydra}_lets_a_tag_be_used_again");
        trials.push(trial(name, [peer], |[prefix]| {
            let same_tag = program("tests/mpi/programs/session/same_tag.c");
            let job = hydra_in(&prefix).ranks(RANKS).arg(same_tag);
            job.run().assert_success();
        }));
        for (channel, flag) in [("a_descriptor", None), ("a_port", Some("-pmi-port"))] {
            let name = |action| format!("their_launchers::{hydra}_{action}_through_{channel}");
            trials.push(trial(name("runs_a_job"), [peer], move |[prefix]| {
                assert_one_job(&visit(hydra_in(&prefix).args(flag), "collectives"));
            }));
            trials.push(trial(name("hears_an_abort"), [peer], move |[prefix]| {
                visit(hydra_in(&prefix).args(flag), "abort").assert_code(42);
            }));
        }
    }
    trials
}

pub fn hydra_in(prefix: &Path) -> Job {
    let hydra = Job::new(prefix.join("bin/mpiexec"));
    let hydra = hydra.args(["-launcher", "fork", "-localhost", "127.0.0.1"]);
    // Only Hydra needs its prefix's libraries, among which MPICH 5 has a `libmpi_abi`.
    let hydra = hydra.args(["-genv", "LD_LIBRARY_PATH", "/nonexistent"]);
    hydra.env("LD_LIBRARY_PATH", prefix.join("lib"))
}

fn visit(launcher: Job, scenario: &str) -> Outcome {
    let job = launcher.ranks(RANKS).arg(program(VISITOR));
    job.args(["Muster ", scenario]).run()
}
