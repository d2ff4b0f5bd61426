//! The file from which every rank reads its expected values.

use std::fs;
use std::time::Duration;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};
use support::{Running, Scratch, process};

use crate::mimic::Needs;
use crate::{assert_no_data_set, bench, trial};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(an_interrupted_run_leaves_no_file_and_no_process),
        trial(real_nodes_must_share_the_directory).needs_cluster(Options::default()),
    ]
}

/// A process of the job that has a file of the scratch directory open, whose name is gone.
fn holder(job: &Running, scratch: &Scratch) -> u32 {
    let has_file = |pid: &u32| {
        let open = fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten();
        let mut targets = open.filter_map(|entry| fs::read_link(entry.path()).ok());
        targets.any(|it| it.starts_with(scratch.path()) && !it.exists())
    };
    let mut found = None;
    process::eventually(Duration::from_secs(60), || {
        found = process::descendants(job.pid()).into_iter().find(has_file);
        found.is_some()
    });
    found.expect("the ranks open the data set")
}

fn an_interrupted_run_leaves_no_file_and_no_process(scratch: &Scratch) {
    for (signal, hits_front) in [
        (libc::SIGINT, true),
        (libc::SIGKILL, true),
        (libc::SIGKILL, false),
    ] {
        let job = bench(scratch, "--sizes 64M --repeat 10000").spawn();
        let (rank, all) = (holder(&job, scratch), process::descendants(job.pid()));
        process::signal(if hits_front { job.pid() } else { rank }, signal);
        job.wait().assert_failure().assert_stdout("");
        process::assert_all_end(&all);
        assert_no_data_set(scratch.path());
    }
}

fn real_nodes_must_share_the_directory(scratch: &Scratch) {
    let cluster = Cluster::start(Options::default());
    let run = |more: &str| {
        let options = "--hosts node1,node2 --operations p2p --sizes 8 --codecs off --repeat 1";
        cluster
            .head()
            .host(bench(scratch, &format!("{options} {more}")))
            .run()
    };
    run("")
        .assert_success()
        .assert_stdout_contains(", 2 ranks on 2 nodes\n");
    assert_no_data_set(scratch.path());

    // Each machine has its own.
    let outcome = run("--directory /dev/shm");
    outcome.assert_code(2).assert_stderr(
        "muster: node2 cannot open the data set that node1 has made in /dev/shm: No such file \
         or directory\n\
         note: every rank reads its expected values from that file, so that they meet no codec\n\
         help: give --directory one that all nodes share\n",
    );
    cluster.node(1).administer("test -z \"$(ls /dev/shm)\"");
    cluster
        .nodes()
        .iter()
        .for_each(|node| node.assert_becomes_idle());
}
