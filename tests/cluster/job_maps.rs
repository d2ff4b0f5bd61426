//! Job maps under real load, through a real `sshd`.
//!
//! The master is `node1`, because a node sees no process and no job but its own, whatever other
//! tests are doing. Slots give each node its CPUs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};
use support::{Job, Outcome, Running, Scratch, binary, process, program};

use crate::slurm::WHEREABOUTS;

/// Node 0 is `node2` and node 1 is `node3`.
const HOSTS: &str = "node2:2\nnode3:3\nnode1:2\n";
const WHERE: [&str; 3] = ["sh", "-c", "echo $PMI_RANK $(hostname)"];
const SLEEP: [&str; 3] = ["sh", "-c", "hostname; exec sleep 100"];
/// The lowest priority spares the other tests, and is load all the same.
const SPIN: [&str; 5] = ["nice", "-n19", "sh", "-c", "echo; while :; do :; done"];

pub fn trials() -> Vec<Trial> {
    vec![
        trial(each_variable_places_ranks_as_beomap_says),
        trial(busy_loops_steer_np_and_refuse_no_over),
        trial(other_jobs_count_once_asleep_or_awake),
        trial(nodes_that_are_down_are_left_out),
        trial(of_two_masters_one_wins_and_its_claim_dies_with_it),
        trial(jobs_that_fit_together_get_different_cpus),
        trial(another_users_job_is_counted),
        trial(real_cpus_are_told_apart),
    ]
}

struct Site<'a> {
    cluster: &'a Cluster,
    files: Scratch,
}

fn trial<F: FnOnce(&Site<'_>) + Send + 'static>(test: F) -> Trial {
    let name = crate::mimic::name_of::<F>();
    let options = Options {
        nodes: 3,
        ..Options::default()
    };
    crate::named_trial(name.into(), options, |cluster| {
        let files = Scratch::new();
        files.write("hosts", HOSTS);
        let site = Site { cluster, files };
        test(&site);
        site.await_rest();
    })
}

impl Site<'_> {
    /// Words such as `NP=2` become variables, and the others arguments.
    fn prepare(&self, job: Job, words: &str) -> Job {
        let job = job.current_dir(self.files.path());
        let add = |job: Job, word: &str| match word.split_once('=') {
            Some((name, value)) => job.env(name, value),
            None => job.arg(word),
        };
        let usual = ["MUSTER_HOSTFILE=hosts", "MUSTER_SURVEY_TIMEOUT=50"];
        (usual.into_iter().chain(words.split_whitespace())).fold(job, add)
    }

    fn on(&self, node: usize, command: &str, words: &str) -> Job {
        self.prepare(self.cluster.node(node).job(binary(command)), words)
    }

    fn mpiexec(&self, words: &str) -> Job {
        self.on(1, "mpiexec", words)
    }

    fn beomap(&self, words: &str) -> Outcome {
        self.on(1, "beomap", words).run()
    }

    /// `map` is in the numbers of `beomap`.
    #[track_caller]
    fn assert_runs_on(&self, words: &str, map: &str) {
        let line = |(rank, node): (usize, &str)| {
            format!("{rank} node{}", node.parse::<i32>().unwrap() + 2)
        };
        let outcome = self.mpiexec(words).args(WHERE).run();
        (outcome.assert_success()).assert_lines(map.split(':').enumerate().map(line));
    }

    #[track_caller]
    fn assert_refused(&self, words: &str, numbers: &str) {
        let outcome = self.mpiexec(words).env("NO_OVER", "1").arg("echo").run();
        outcome.assert_code(75).assert_stdout("");
        outcome.assert_stderr_contains(&format!("NO_OVER: {numbers}"));
    }

    fn busy_loop(&self, node: usize) -> Running {
        let job = self.cluster.node(node).job("env");
        started(job.args(SPIN), 1)
    }

    fn await_rest(&self) {
        let nodes = self.cluster.nodes();
        nodes.iter().for_each(Machine::assert_becomes_idle);
    }
}

/// Returns once it has printed so many lines.
fn started(job: Job, lines: usize) -> Running {
    let running = job.spawn();
    running.wait_for_lines(lines);
    running
}

/// The rows of `beomap --explain`, with single spaces.
fn rows(outcome: &Outcome) -> Vec<String> {
    let rows = outcome
        .stdout
        .lines()
        .skip_while(|l| !l.starts_with("NODE"));
    let tidy = |row: &str| row.split_whitespace().collect::<Vec<_>>().join(" ");
    rows.skip(1).map(tidy).collect()
}

fn each_variable_places_ranks_as_beomap_says(site: &Site<'_>) {
    for (words, map) in [
        ("NP=3", "-1:-1:0"),
        ("NP=8", "-1:-1:-1:0:0:1:1:1"),
        ("ALL_CPUS=1", "-1:-1:0:0:1:1:1"),
        ("ALL_NODES=1 EXCLUDE=0", "-1:1"),
        ("NP=3 NO_LOCAL=0", "0:0:1"),
        ("NP=3 ALL_LOCAL=1", "-1:-1:-1"),
        ("BEOWULF_JOB_MAP=1:-1:0:1", "1:-1:0:1"),
    ] {
        site.beomap(words).assert_stdout(&format!("{map}\n"));
        site.await_rest();
        site.assert_runs_on(words, map);
        site.await_rest();
    }
    let job = site.mpiexec("NP=3 NO_OVER=1").arg(program(WHEREABOUTS));
    job.run().assert_success().assert_lines([
        "0 of 3 on node1 with 2",
        "1 of 3 on node1 with 2",
        "2 of 3 on node2 with 1",
    ]);
}

fn busy_loops_steer_np_and_refuse_no_over(site: &Site<'_>) {
    let _loops = [2, 2, 3].map(|node| site.busy_loop(node));
    site.assert_runs_on("NP=4", "-1:-1:1:1");
    site.assert_runs_on("BEOWULF_JOB_MAP=0:0:0", "0:0:0");
    site.assert_runs_on("NP=4 NO_OVER=1", "-1:-1:1:1");
    site.assert_refused("NP=5", "5 CPUs wanted, 4 idle");
    site.assert_refused("BEOWULF_JOB_MAP=-1:0", "1 CPU wanted, 0 idle on node2");
    site.assert_refused("-host node3:3 -n 3", "3 CPUs wanted, 2 idle on node3");

    let _on_master = [1, 1].map(|node| site.busy_loop(node));
    site.assert_refused("-n 2", "2 CPUs wanted, 2 idle, but none on the master");
    let explained = site.beomap("--all-cpus --no-over --explain");
    explained.assert_stdout_contains("1:1\nNODE");
    assert_eq!(
        rows(&explained),
        [
            "-1 node1 2 0 2 0 0 no CPU is idle",
            "0 node2 2 0 2 0 0 no CPU is idle",
            "1 node3 3 0 1 2 2 has the idle CPUs",
        ]
    );
}

fn other_jobs_count_once_asleep_or_awake(site: &Site<'_>) {
    let _asleep = started(site.mpiexec("-host node1:1,node2:2").args(SLEEP), 3);
    let _awake = started(site.on(3, "mpiexec", "-host node3:2").args(SPIN), 2);
    assert_eq!(
        rows(&site.beomap("NP=2 --explain")),
        [
            "-1 node1 2 1 0 1 1 runs rank 0; has the idle CPUs",
            "0 node2 2 2 0 0 0 no CPU is idle",
            "1 node3 3 2 0 1 1 has the idle CPUs",
        ]
    );
    site.assert_refused("NP=3", "3 CPUs wanted, 2 idle");
}

fn nodes_that_are_down_are_left_out(site: &Site<'_>) {
    let cluster = site.cluster;
    cluster.refuse_logins(cluster.node(2));
    site.assert_runs_on("ALL_CPUS=1", "-1:-1:1:1:1");
    let outcome = site.beomap("ALL_NODES=1");
    outcome.assert_stdout("-1:1\n");
    outcome.assert_stderr_contains("node2 is down: ssh exited with status 255");
    site.assert_refused("NP=6", "6 CPUs wanted, 5 idle");

    site.await_rest();
    cluster.cut(cluster.node(3), 0);
    let outcome = site.beomap("NO_LOCAL=1 --survey-timeout 0.3");
    outcome.assert_code(1).assert_stdout("");
    outcome.assert_stderr_contains("node3 is down: no answer in 0.3 s");
}

/// Starts the jobs at once, and returns those that run. The others must have status 75.
fn race(site: &Site<'_>, jobs: impl IntoIterator<Item = Job>) -> Vec<Running> {
    let script = r#"touch "$0"; hostname; exec sleep 100"#;
    let start = |(number, job): (usize, Job)| {
        let sign = site.files.join(format!("started{number}"));
        let job = job.env("NO_OVER", "1").args(["sh", "-c", script]);
        (job.arg(&sign).spawn(), sign)
    };
    let jobs: Vec<_> = jobs.into_iter().enumerate().map(start).collect();
    let mut winners = Vec::new();
    for (job, sign) in jobs {
        let is_decided = || sign.exists() || !process::is_alive(job.pid());
        assert!(process::eventually(Duration::from_secs(55), is_decided));
        match sign.exists() {
            true => winners.push(job),
            false => drop(job.wait().assert_code(75).assert_stdout("")),
        }
    }
    winners
}

fn of_two_masters_one_wins_and_its_claim_dies_with_it(site: &Site<'_>) {
    // Each takes its own node first, and so what the other needs next.
    let jobs = [1, 2].map(|master| site.on(master, "mpiexec", "BEOWULF_JOB_MAP=0:0:2:2"));
    let winners = race(site, jobs);
    assert_eq!(winners.len(), 1);
    winners[0].wait_for_lines(4);
    site.assert_refused("NP=4", "4 CPUs wanted, 3 idle");

    // The job's first process is `nsenter`.
    process::signal(process::descendants(winners[0].pid())[0], libc::SIGKILL);
    site.await_rest();
    site.assert_runs_on("NP=7 NO_OVER=1", "-1:-1:0:0:1:1:1");
}

fn jobs_that_fit_together_get_different_cpus(site: &Site<'_>) {
    let winners = race(site, [(); 4].map(|()| site.mpiexec("NP=2 NO_LOCAL=1")));
    assert_eq!(winners.len(), 2);
    let hosts: Vec<_> = (winners.iter().flat_map(|job| job.wait_for_lines(2))).collect();
    let ranks_on = |node| hosts.iter().filter(|host| *host == node).count();
    assert!(
        ranks_on("node2") <= 2 && ranks_on("node3") <= 3,
        "{hosts:?}"
    );
}

fn another_users_job_is_counted(site: &Site<'_>) {
    fs::set_permissions(site.files.path(), Permissions::from_mode(0o755)).unwrap();
    fs::copy(binary("mpiexec"), site.files.join("mpiexec")).unwrap();
    let guest = site.cluster.node(1).job("setpriv");
    let guest = guest.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    let words =
        "./mpiexec NP=2 ALL_LOCAL=1 NO_OVER=1 HOME=/nonexistent XDG_CONFIG_HOME=/nonexistent";
    let _guest = started(site.prepare(guest, words).args(SLEEP), 2);
    site.assert_refused("NP=1", "1 CPU wanted, 0 idle");
}

fn real_cpus_are_told_apart(site: &Site<'_>) {
    let show = "grep Cpus_allowed_list /proc/self/status | cut -f2; exec sleep 100";
    let bound = || {
        let job = site.mpiexec("NP=1 NO_OVER=1 --bind-to hwthread");
        started(job.args(["sh", "-c", show]), 1)
    };
    let jobs = [bound(), bound()];
    let [first, second] = jobs.each_ref().map(|job| job.wait_for_lines(1).remove(0));
    if std::thread::available_parallelism().unwrap().get() == 1 {
        return assert_eq!(first, second);
    }
    assert_ne!(first, second);
    drop(jobs);
    site.await_rest();

    let within = |cpu: &str| site.cluster.node(1).job("taskset").args(["-c", cpu]);
    let _loop = started(within(&first).args(SPIN), 1);
    for (cpu, status) in [(&first, 75), (&second, 0)] {
        let beomap = within(cpu).arg(binary("beomap"));
        beomap.arg("--no-over").run().assert_code(status);
    }
}
