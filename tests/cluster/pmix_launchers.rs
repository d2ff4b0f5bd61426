//! Muster's programs on three nodes, under the launchers that speak only PMIx.

use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};
use support::{Job, peer, peer_variables, program};

use crate::mimic::Needs;
use crate::slurm::{TWO_AND_ONE, WHEREABOUTS};
use crate::{named_trial, trial};

pub fn trials() -> Vec<Trial> {
    let three = Options {
        nodes: 3,
        ..Options::default()
    };
    let slurm = Options {
        slurm: true,
        ..three
    };
    let mut trials = vec![trial(slurm, srun_starts_a_program_with_pmix)];
    for version in ["openmpi-4", "openmpi-5"] {
        let name = format!("pmix_launchers::{}_spans_nodes", version.replace('-', "_"));
        let test = move |cluster: &Cluster| mpirun_spans_nodes(cluster, version);
        trials.push(named_trial(name, three, test).needs(peer(version).is_some()));
    }
    trials
}

/// `dealt` starts so many ranks, on the nodes in turn.
fn check_launcher(cluster: &Cluster, dealt: impl Fn(usize) -> Job) {
    let line = |rank| format!("{rank} of 6 on node{} with 2", rank % 3 + 1);
    let outcome = dealt(6).arg(program(WHEREABOUTS)).run();
    outcome.assert_success().assert_lines((0..6).map(line));
    let subsets = program("tests/mpi/programs/session/every_subset.c");
    dealt(5).arg(subsets).run().assert_success();
    let bridges = program("tests/mpi/programs/session/bridges.c");
    // One rank is later than a server waits for a value.
    let late = ["sh", "-c", "[ $PMIX_RANK != 4 ] || sleep 2.5; exec \"$0\""];
    let outcome = dealt(5).args(late).arg(bridges).run();
    outcome.assert_success();
    let visitor = dealt(3).arg(program("tests/peers/programs/visitor.c"));
    visitor.args(["Muster ", "abort"]).run().assert_code(42);
    (cluster.nodes().iter()).for_each(Machine::assert_becomes_idle);
}

fn srun_starts_a_program_with_pmix(cluster: &Cluster) {
    let srun = |ranks: usize| {
        cluster
            .head()
            .job("srun")
            .args(["-Q", "--mpi=pmix"])
            .ranks(ranks)
    };
    let outcome = srun(3).arg("-N2").arg(program(WHEREABOUTS)).run();
    outcome.assert_success().assert_lines(TWO_AND_ONE);
    check_launcher(cluster, |ranks| srun(ranks).args(["-N3", "-mplane=1"]));

    // The tasks of an inner step inherit the variables of a job of one.
    let inner = srun(1).args([
        "-N1",
        "-c2",
        "srun",
        "--overlap",
        "--mpi=none",
        "-n2",
        "-c1",
    ]);
    let outcome = inner.arg(program(WHEREABOUTS)).run();
    outcome.assert_failure().assert_stdout("");
    outcome.assert_stderr_contains("SLURM_STEP_NUM_TASKS is 2");
}

fn mpirun_spans_nodes(cluster: &Cluster, version: &str) {
    let prefix = peer(version).expect("run scripts/install-peers");
    // Debian's daemon is not where it expects to be.
    let variables = peer_variables(version).into_iter();
    let variables: String = variables
        .map(|(name, value)| format!("{name}={value} "))
        .collect();
    let daemon = format!("env {variables}{}/usr/bin/orted", prefix.display());
    check_launcher(cluster, |ranks| {
        let mpirun = cluster.head().job(prefix.join("bin/mpirun"));
        let mpirun =
            mpirun.args("--allow-run-as-root -H node1:2,node2:2,node3:2 --map-by node".split(' '));
        let mpirun = mpirun.args(["--bind-to", "none"]).ranks(ranks);
        // The machines share `/tmp`, where their daemons would remove each other's files.
        let mpirun = mpirun.env("PRTE_MCA_prte_tmpdir_base", "/run");
        let mpirun = mpirun.env("OMPI_MCA_orte_tmpdir_base", "/run");
        match version {
            "openmpi-4" => mpirun.env("OMPI_MCA_orte_launch_agent", &daemon),
            _ => mpirun,
        }
    });
}
