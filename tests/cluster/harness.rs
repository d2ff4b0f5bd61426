//! The cluster does what the other tests rely on.

use libtest_mimic::Trial;
use support::Outcome;
use support::cluster::{Cluster, Options};

use crate::trial;

pub fn trials() -> Vec<Trial> {
    let options = Options {
        networks: 2,
        ipv6_only: true,
        container_bridge: true,
        ..Options::default()
    };
    vec![
        trial(options, a_cut_is_silent_and_on_one_network),
        trial(Options::default(), what_a_login_leaves_behind_is_seen),
    ]
}

fn hostname(cluster: &Cluster, host: &str, seconds: u32) -> Outcome {
    let ssh = cluster.head().job("ssh");
    let ssh = ssh.arg(format!("-oConnectTimeout={seconds}"));
    ssh.args([host, "hostname"]).run()
}

fn a_cut_is_silent_and_on_one_network(cluster: &Cluster) {
    cluster.cut(cluster.node(1), 0);
    hostname(cluster, "node1", 1).assert_stderr_contains("timed out");
    hostname(cluster, "node1-eth1", 30).assert_stdout("node1\n");
    cluster.mend(cluster.node(1), 0);
    hostname(cluster, "node1", 30).assert_stdout("node1\n");
}

fn what_a_login_leaves_behind_is_seen(cluster: &Cluster) {
    let node = cluster.node(2);
    let ssh = cluster.node(1).job("ssh").arg(node.name());
    let login = ssh.arg("sleep 100 >&- 2>&- & echo $!").run();
    let own_pid: u32 = login.assert_success().stdout.trim().parse().unwrap();
    let left = node.processes().into_iter().find(|p| p.own_pid == own_pid);
    support::process::signal(left.expect("it is running").pid, libc::SIGKILL);
    node.assert_becomes_idle();

    cluster.refuse_logins(node);
    hostname(cluster, "node2", 30).assert_stderr_contains("Permission denied");
}
