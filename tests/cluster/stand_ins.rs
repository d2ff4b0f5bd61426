//! Jobs under stand-ins for PBS, LSF and Grid Engine, which do what their manuals say through SSH.

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};
use support::{Job, Scratch, binary, program};

use crate::slurm::{TWO_AND_ONE, WHEREABOUTS};
use crate::trial;

const COOKIE: &str = "0123456789ABCDEF0123456789ABCDEF";

pub fn trials() -> Vec<Trial> {
    let ipv6 = Options {
        ipv6_only: true,
        networks: 2,
        container_bridge: true,
        ..Options::default()
    };
    let plain = Options::default();
    vec![
        trial(plain, each_scheduler_starts_the_agents_of_its_allocation),
        trial(plain, hosts_outside_the_allocation_are_reached_by_ssh),
        trial(ipv6, any_bytes_pass_through_the_call_back_of_pbs),
        trial(plain, a_failed_start_under_pbs_names_the_host_and_the_cause),
        trial(plain, nothing_outlives_mpiexec_under_pbs),
    ]
}

/// The files of a batch job with two slots on `node1` and one on `node2`.
struct Site(Scratch);

impl Site {
    fn new() -> Self {
        let files = Scratch::new();
        files.write("nodes", "node1\nnode1\nnode2\n");
        files.write(
            "queues",
            "node1 2 all.q@node1 UNDEFINED\nnode2 1 all.q@node2 UNDEFINED\n",
        );
        let own = files.path().display();
        let note = format!("echo \"${{0##*/}} $1\" >>{own}/calls");
        // A PBS task gets its words as they are, the cookie, no input, and the job's output file.
        let task = format!(
            "{note}; host=$1; shift; words=; for word; do words=\"$words '$word'\"; done
             exec ssh -n $host \"PBS_JOBCOOKIE={COOKIE} $words\" >>{own}/job.out 2>&1"
        );
        files.script("bin/pbs_tmrsh", &task);
        files.script(
            "bin/pbsdsh",
            &format!("[ $1 = -h ] || exit 9; shift; {task}"),
        );
        let shell = format!("{note}; exec ssh \"$@\"");
        files.script("lsf/blaunch", &shell);
        let qrsh = format!("[ \"$1 $2\" = '-inherit -V' ] || exit 9; shift 2; {shell}");
        files.script("sge/bin/lx/qrsh", &qrsh);
        Self(files)
    }

    /// `variables` are `NAME=VALUE;...`, in which `@` is this site's directory.
    fn mpiexec(&self, cluster: &Cluster, variables: &str) -> Job {
        let variables = format!("PATH=@/bin:/usr/bin:/bin;{variables}");
        let variables = variables.replace('@', self.0.path().to_str().unwrap());
        let variables = variables.split(';').filter_map(|pair| pair.split_once('='));
        cluster.mpiexec().with(|command| command.envs(variables))
    }

    fn under_pbs(&self, cluster: &Cluster) -> Job {
        let job = self.mpiexec(cluster, "PBS_NODEFILE=@/nodes");
        job.env("PBS_JOBCOOKIE", COOKIE)
    }
}

fn each_scheduler_starts_the_agents_of_its_allocation(cluster: &Cluster) {
    for (starter, variables) in [
        ("pbs_tmrsh", "PBS_NODEFILE=@/nodes"),
        ("pbsdsh", "PBS_NODEFILE=@/nodes;PBS_VERSION=TORQUE-6.1.3"),
        ("blaunch", "LSB_MCPU_HOSTS=node1 2 node2 1;LSF_BINDIR=@/lsf"),
        ("qrsh", "PE_HOSTFILE=@/queues;SGE_ROOT=@/sge;ARC=lx"),
    ] {
        let site = Site::new();
        let prefix = site.0.join("a $prefix");
        std::os::unix::fs::symlink(binary("mpiexec").parent().unwrap(), site.0.join("real"))
            .unwrap();
        site.0.script(
            "a $prefix/bin/mpiexec",
            "exec \"${0%/*}/../../real/mpiexec\" \"$@\"",
        );
        let job = site
            .mpiexec(cluster, variables)
            .env("PBS_JOBCOOKIE", COOKIE);
        let outcome = job
            .arg("--prefix")
            .arg(prefix)
            .arg(program(WHEREABOUTS))
            .run();
        outcome.assert_success().assert_lines(TWO_AND_ONE);
        let calls = site.0.read("calls");
        let mut calls: Vec<_> = calls.lines().collect();
        calls.sort_unstable();
        assert_eq!(calls, [1, 2].map(|node| format!("{starter} node{node}")));
    }
}

fn hosts_outside_the_allocation_are_reached_by_ssh(cluster: &Cluster) {
    let site = Site::new();
    let run = |flags: &str| {
        let job = site.mpiexec(cluster, "LSB_HOSTS=node1;LSF_BINDIR=@/lsf");
        job.args(flags.split(' ')).arg("hostname").run()
    };
    run("-hosts node1,node2").assert_lines(["node1", "node2"]);
    run("--launcher ssh").assert_stdout("node1\n");
    assert!(!site.0.join("calls").exists());
    run("-hosts node1.lab").assert_stdout("node1\n");
    assert_eq!(site.0.read("calls"), "blaunch node1\n");
}

fn any_bytes_pass_through_the_call_back_of_pbs(cluster: &Cluster) {
    // Of the head's three addresses, one is silent and one leads to the node itself.
    cluster.cut(cluster.head(), 1);
    let bytes: Vec<u8> = (0..=255).cycle().take(4 << 20).collect();
    let site = Site::new();
    let job = site.under_pbs(cluster).ranks(1).arg("cat");
    assert!(job.input(bytes.clone()).run().assert_success().stdout_bytes == bytes);
}

fn a_failed_start_under_pbs_names_the_host_and_the_cause(cluster: &Cluster) {
    let site = Site::new();
    let job = || site.under_pbs(cluster).ranks(1).arg("true");
    let outcome = job().env("PBS_JOBCOOKIE", "another job's").run();
    outcome.assert_failure().assert_stderr_contains("node1");
    outcome.assert_stderr_contains("before the agent called back");
    assert!(site.0.read("job.out").contains("another PBS_JOBCOOKIE"));

    let outcome = job().env_remove("PBS_JOBCOOKIE").run();
    outcome
        .assert_failure()
        .assert_stderr_contains("PBS_JOBCOOKIE is not set");
    let outcome = job().env("PATH", "/usr/bin").run();
    outcome
        .assert_failure()
        .assert_stderr_contains("cannot run pbs_tmrsh");
}

fn nothing_outlives_mpiexec_under_pbs(cluster: &Cluster) {
    let site = Site::new();
    let job = site.under_pbs(cluster);
    let job = job.args(["sh", "-c", "echo; exec sleep 100"]).spawn();
    job.wait_for_lines(3);
    job.signal(libc::SIGKILL);
    cluster.nodes().iter().for_each(|n| n.assert_becomes_idle());
    cluster.head().assert_becomes_idle();
}
