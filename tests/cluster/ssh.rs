//! Jobs through a real `sshd`, with each of the launchers that speak to one.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use libc::{SIGKILL, SIGSTOP};
use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};
use support::process::{assert_all_end, descendants, eventually, signal};
use support::{Job, Outcome, Running, Scratch, binary, peer, program, repository};

use crate::mimic::Needs;

const SPREAD: &str = "tests/nodes/programs/spread.c";
const SOON: Duration = Duration::from_secs(20);
const LAUNCHERS: &[&str] = &[
    "ssh",
    #[cfg(feature = "libssh2")]
    "libssh2",
];

pub fn trials() -> Vec<Trial> {
    let plain = Options::default();
    let crowded = Options {
        networks: 2,
        container_bridge: true,
        ..plain
    };
    let ipv6 = Options {
        ipv6_only: true,
        ..plain
    };
    let mut trials = vec![trial(
        "ssh",
        crowded,
        ranks_find_the_one_network_that_joins_them,
    )];
    let mpich = trial("ssh", plain, an_mpich_program_runs_across_nodes);
    trials.push(mpich.needs(peer("mpich-5").is_some()));
    for launcher in LAUNCHERS {
        trials.extend([
            trial(launcher, crowded, a_job_spans_the_head_and_a_chain_of_nodes),
            trial(launcher, ipv6, a_job_needs_no_ipv4),
            trial(launcher, plain, megabytes_pass_both_ways_unchanged),
            trial(
                launcher,
                plain,
                a_key_is_taken_from_the_agent_or_a_named_file,
            ),
            trial(launcher, plain, a_login_that_fails_is_named_with_its_cause),
            trial(launcher, plain, a_host_without_its_known_key_is_refused),
            trial(
                launcher,
                crowded,
                a_partition_of_the_ranks_network_alone_ends_the_job,
            ),
            trial(launcher, plain, a_killed_rank_ends_every_node),
            trial(launcher, plain, what_one_node_lacks_is_named),
            trial(launcher, plain, a_killed_agent_ends_every_node),
            trial(launcher, plain, a_stopped_agent_ends_every_node_and_itself),
            trial(launcher, plain, a_killed_launcher_ends_every_node),
            trial(launcher, plain, a_partition_ends_the_ranks_on_both_sides),
        ]);
    }
    trials
}

/// A cluster, and the launcher under test.
struct Site<'a> {
    cluster: &'a Cluster,
    launcher: &'a str,
}

/// Every test must leave the nodes idle.
fn trial<F: FnOnce(&Site<'_>) + Send + 'static>(
    launcher: &'static str,
    options: Options,
    test: F,
) -> Trial {
    let name = std::any::type_name::<F>().rsplit("::").next().unwrap();
    crate::named_trial(format!("{launcher}::{name}"), options, move |cluster| {
        test(&Site { cluster, launcher });
        cluster
            .nodes()
            .iter()
            .for_each(Machine::assert_becomes_idle);
    })
}

impl Site<'_> {
    fn mpiexec(&self, flags: &str) -> Job {
        let job = self.cluster.mpiexec().args(["--launcher", self.launcher]);
        job.env_remove("SSH_AUTH_SOCK")
            .args(flags.split_whitespace())
    }

    /// Two ranks on each node, which have begun to exchange messages for ever.
    fn busy(&self, flags: &str) -> Running {
        let job = self.mpiexec(&format!("-hosts node1:2,node2:2 {flags}"));
        let job = job.arg(program(SPREAD)).arg("for-ever").spawn();
        job.wait_for_lines(4);
        job
    }

    /// Signals the first process on `node2` with this command line.
    fn signal(&self, program: PathBuf, argument: &str, number: i32) {
        let command = format!("{} {argument}", program.display());
        let mut processes = self.cluster.node(2).processes().into_iter();
        let process = processes.find(|process| process.command.trim() == command);
        signal(process.expect(&command).pid, number);
    }

    fn ssh_file(&self, name: &str) -> PathBuf {
        self.cluster.home().join(".ssh").join(name)
    }
}

#[track_caller]
fn assert_one_message(outcome: &Outcome, status: i32, parts: &[&str]) {
    assert_eq!(
        outcome.assert_code(status).stderr.lines().count(),
        1,
        "{outcome}"
    );
    for part in parts {
        outcome.assert_stderr_contains(part);
    }
}

#[track_caller]
fn assert_spreads(job: Job) {
    let lines = ["0/3 on node1 0/2", "1/3 on node1 1/2", "2/3 on node2 0/1"];
    job.run().assert_success().assert_lines(lines);
}

fn a_job_spans_the_head_and_a_chain_of_nodes(site: &Site<'_>) {
    let job = site.mpiexec("--fan-out 1 -hosts node1,head,node2:2");
    let outcome = job.arg(program(SPREAD)).run();
    outcome.assert_success().assert_stderr("").assert_lines([
        "0/4 on node1 0/1",
        "1/4 on head 0/1",
        "2/4 on node2 0/2",
        "3/4 on node2 1/2",
    ]);
}

fn a_job_needs_no_ipv4(site: &Site<'_>) {
    let address = site.cluster.address(site.cluster.node(1), 0);
    let job = site.mpiexec(&format!("-hosts root@[{address}]:2,node2"));
    assert_spreads(job.arg(program(SPREAD)));
}

fn ranks_find_the_one_network_that_joins_them(site: &Site<'_>) {
    site.cluster.cut(site.cluster.node(1), 0);
    assert_spreads(
        site.mpiexec("-hosts node1-eth1:2,node2")
            .arg(program(SPREAD)),
    );
}

fn an_mpich_program_runs_across_nodes(site: &Site<'_>) {
    let (prefix, scratch) = (peer("mpich-5").unwrap(), Scratch::new());
    let spread = scratch.join("spread");
    let cc = Job::new("cc")
        .arg(repository(SPREAD))
        .arg("-o")
        .arg(&spread);
    let cc = cc.arg("-I").arg(repository("tests/mpi/programs"));
    let cc = cc
        .arg("-I")
        .arg(prefix.join("include"))
        .arg("-L")
        .arg(prefix.join("lib"));
    cc.args(["-lmpi", "-Wl,--allow-shlib-undefined"])
        .run()
        .assert_success();
    let job = site.mpiexec("-hosts node1:2,node2 -genv UCX_TLS self,sm,tcp -genv LD_LIBRARY_PATH");
    assert_spreads(job.arg(prefix.join("lib")).arg(spread));
}

fn megabytes_pass_both_ways_unchanged(site: &Site<'_>) {
    let byte = |at: u32| (at.wrapping_mul(2_654_435_761) >> 24) as u8;
    let input: Vec<u8> = (0..6_000_000).map(byte).collect();
    let job = site
        .mpiexec("-hosts node1,node2 --stdin 1 cat")
        .input(input.clone());
    assert!(job.run().assert_success().stdout_bytes == input);
}

fn a_key_is_taken_from_the_agent_or_a_named_file(site: &Site<'_>) {
    let key = site.ssh_file("moved");
    fs::rename(site.ssh_file("id_ed25519"), &key).unwrap();
    let job = site
        .mpiexec("-host node1 --launcher-args")
        .arg(format!("-i {}", key.display()));
    job.arg("hostname")
        .run()
        .assert_success()
        .assert_stdout("node1\n");

    let script = r#"ssh-add -q "$0" && rm "$0" && "$1" --launcher "$2" -host node2 hostname"#;
    let socket = site.ssh_file("socket");
    let agent = site
        .cluster
        .head()
        .job("ssh-agent")
        .args(["-D", "-a"])
        .arg(&socket);
    let agent = agent.spawn();
    assert!(eventually(SOON, || socket.exists()));
    let job = site
        .cluster
        .head()
        .job("sh")
        .args(["-c", script])
        .env("SSH_AUTH_SOCK", socket);
    let outcome = job.arg(key).arg(binary("mpiexec")).arg(site.launcher).run();
    outcome.assert_success().assert_stdout("node2\n");
    drop(agent);
}

fn a_login_that_fails_is_named_with_its_cause(site: &Site<'_>) {
    let scratch = Scratch::new();
    let fails = |second: &str, cause| {
        let hosts = scratch.write("hosts", format!("node1\n{second}\n"));
        let outcome = site.mpiexec("-f").arg(hosts).args(["sleep", "999"]).run();
        let host = second.split(' ').next().unwrap();
        assert_one_message(
            &outcome,
            1,
            &[&format!("cannot start the agent on {host}: "), cause],
        );
    };
    fails("node2 port=23", "refused");
    fails("node9", "not known");
    fails(
        "node2 user=nobody-here",
        "nobody-here@node2: Permission denied",
    );
    site.cluster.refuse_logins(site.cluster.node(2));
    fails("node2", "Permission denied");
}

fn a_host_without_its_known_key_is_refused(site: &Site<'_>) {
    let file = site.ssh_file("known_hosts");
    let known = fs::read_to_string(&file).unwrap();
    let [(names, key), (_, other_key)] =
        [0, 1].map(|line| known.lines().nth(line).unwrap().split_once(' ').unwrap());
    for text in [
        String::new(),
        format!("{names} {other_key}\n"),
        format!("{known}@revoked * {key}\n"),
    ] {
        fs::write(&file, text).unwrap();
        let outcome = site.mpiexec("-host node1 hostname").run();
        assert_one_message(
            outcome.assert_stdout(""),
            1,
            &["node1", "key verification failed"],
        );
    }
    let hash = site.cluster.head().job("ssh-keygen").args(["-H", "-f"]);
    fs::write(&file, format!("# a comment\nnode1 {key}\n")).unwrap();
    hash.arg(&file).run().assert_success();
    site.mpiexec("-host node1 hostname")
        .run()
        .assert_success()
        .assert_stdout("node1\n");
}

fn what_one_node_lacks_is_named(site: &Site<'_>) {
    let scratch = Scratch::new();
    let app = scratch.script("shared/app", "exec sleep 999");
    let shared = scratch.join("shared");
    let node = site.cluster.node(2);
    node.administer(&format!("mount -t tmpfs none {}", scratch.path().display()));
    let job = || site.mpiexec("-hosts node1,node2");
    assert_one_message(
        &job().arg(&app).run(),
        127,
        &["rank 1 on node2 cannot start", "not found"],
    );
    let outcome = job().arg("-wdir").arg(shared).arg("./app").run();
    assert_one_message(&outcome, 2, &["rank 1 on node2 cannot enter the directory"]);

    fs::create_dir(scratch.join("bin")).unwrap();
    std::os::unix::fs::symlink(binary("mpiexec"), scratch.join("bin/mpiexec")).unwrap();
    let outcome = job()
        .arg("--prefix")
        .arg(scratch.path())
        .args(["sleep", "999"])
        .run();
    assert_one_message(
        &outcome,
        1,
        &["the agent on node2", "bin/mpiexec: not found"],
    );
}

fn a_killed_rank_ends_every_node(site: &Site<'_>) {
    let job = site.busy("");
    site.signal(program(SPREAD), "for-ever", SIGKILL);
    assert_one_message(&job.wait(), 137, &["on node2 was killed by SIGKILL"]);
}

fn a_killed_agent_ends_every_node(site: &Site<'_>) {
    let job = site.busy("");
    site.signal(binary("mpiexec"), "--muster-agent", SIGKILL);
    assert_one_message(&job.wait(), 1, &["lost the agent on node2"]);
}

fn a_stopped_agent_ends_every_node_and_itself(site: &Site<'_>) {
    let job = site.busy("--network-timeout 2");
    site.signal(binary("mpiexec"), "--muster-agent", SIGSTOP);
    assert_one_message(&job.wait(), 1, &["on node2: it has been silent for 2 s"]);
}

fn a_killed_launcher_ends_every_node(site: &Site<'_>) {
    let job = site.busy("--fan-out 1");
    let shells = descendants(job.pid());
    job.signal(SIGKILL);
    assert_all_end(&shells);
}

/// The ranks themselves would wait for ever, so it is the agents that notice.
fn a_partition_ends_the_ranks_on_both_sides(site: &Site<'_>) {
    let job = site.busy("--network-timeout 2 -genv MUSTER_NETWORK_TIMEOUT 0");
    site.cluster.cut(site.cluster.node(2), 0);
    assert_one_message(
        &job.wait(),
        1,
        &["lost the agent on node2: it has been silent for 2 s"],
    );
    // Only `sshd`'s own session waits for the network to return.
    let node = site.cluster.node(2);
    let is_clear = || {
        node.processes()
            .iter()
            .all(|left| left.command.starts_with("sshd"))
    };
    assert!(eventually(SOON, is_clear), "{:?}", node.processes());
    site.cluster.mend(node, 0);
}

fn a_partition_of_the_ranks_network_alone_ends_the_job(site: &Site<'_>) {
    let job = site.busy("--network-timeout 2 -iface eth1");
    site.cluster.cut(site.cluster.node(2), 1);
    let error_class_of_a_lost_peer = 58;
    assert_one_message(
        &job.wait(),
        error_class_of_a_lost_peer,
        &["connection to rank"],
    );
}
