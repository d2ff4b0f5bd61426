//! Slurm's PMI-2 client under Muster's `mpiexec`.

use std::path::Path;

use libtest_mimic::Trial;
use support::{Job, Outcome, Scratch, mpiexec, repository};

use crate::{RANKS, TWO_NODES, assert_one_job, trial};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(
            "pmi2::a_client_is_served_on_one_node",
            ["libpmi2"],
            |[prefix]| {
                assert_one_job(&run(&prefix, &[], &["3", "(vector,(0,1,3))"]));
            },
        ),
        trial(
            "pmi2::a_client_is_served_across_nodes",
            ["libpmi2"],
            |[prefix]| {
                assert_one_job(&run(
                    &prefix,
                    &TWO_NODES,
                    &["2", "(vector,(0,1,2),(1,1,1))"],
                ));
            },
        ),
        trial(
            "pmi2::an_abort_ends_the_job_with_its_message",
            ["libpmi2"],
            |[prefix]| {
                let outcome = run(&prefix, &[], &["abort"]);
                outcome
                    .assert_code(1)
                    .assert_stderr_contains("the ice is too thin");
            },
        ),
    ]
}

fn run(prefix: &Path, options: &[&str], arguments: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    let client = scratch.join("client");
    let cc = Job::new("cc").arg(repository("tests/peers/programs/pmi2.c"));
    let cc = cc.arg("-I").arg(prefix.join("usr/include"));
    let cc = cc.arg("-L").arg(prefix.join("lib")).arg("-lpmi2");
    cc.arg("-o").arg(&client).run().assert_success();
    let job = mpiexec().env("LD_LIBRARY_PATH", prefix.join("lib"));
    job.args(options)
        .ranks(RANKS)
        .arg(client)
        .args(arguments)
        .run()
}
