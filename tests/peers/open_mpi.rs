//! Open MPI's programs, unmodified, under Muster's `mpiexec`, which serves them PMIx.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};
use support::{Job, Outcome, Scratch, mpiexec, peer_variables, process, repository};

use crate::mimic::Needs;
use crate::{RANKS, SPAWNER, TWO_NODES, VISITOR, assert_one_job, assert_spawned, trial};

const HOSTED: &str = "tests/peers/programs/hosted.c";
const WITH_PMIX_BUILT_IN: &str = "openmpi-4-pmix3";

/// These keep Open MPI on loopback, and spare it the search for network cards.
const VARIABLES: [(&str, &str); 3] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader,tcp"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
];

/// One test's Open MPI, and the place where it runs.
struct Site {
    peer: &'static str,
    prefix: PathBuf,
    scratch: Scratch,
    flags: &'static [&'static str],
}

macro_rules! named {
    ($($test:ident),* $(,)?) => { vec![$((stringify!($test), $test as fn(&Site))),*] };
}

type Tests = Vec<(&'static str, fn(&Site))>;

/// Those for one node, and those for two.
fn tests(peer: &str) -> [Tests; 2] {
    let mut anywhere = named![runs_collectives];
    let mut on_one_node = named![ends_when_a_rank_fails];
    let mut across_nodes = named![connects_within_a_job, shares_memory_on_each_node];
    if peer == WITH_PMIX_BUILT_IN {
        on_one_node.extend(named![refuses_to_spawn]);
    } else {
        anywhere.extend(named![ends_when_a_rank_never_comes, spawns]);
        on_one_node.extend(named![
            starts_behind_a_script_and_again,
            starts_when_loaded_late,
            yields_only_if_crowded,
        ]);
        across_nodes.extend(named![
            publishes_a_name,
            aborts_with_its_code,
            knows_its_programs_and_universe,
            fetches_addresses_on_demand,
        ]);
    }
    on_one_node.extend(named![
        leaves_nothing_when_mpiexec_is_killed,
        ends_when_libpmix_turns_a_rank_away,
    ]);
    if peer == "openmpi-5" {
        anywhere.extend(named![makes_communicators_from_sessions]);
        on_one_node.extend(named![
            ends_when_the_server_dies_or_hangs,
            refuses_to_run_without_libpmix,
            goes_on_after_strangers_calls,
            refuses_to_connect_to_another_launchers_job,
        ]);
    }
    [on_one_node, across_nodes].map(|own| [own, anywhere.clone()].concat())
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for peer in ["openmpi-4", WITH_PMIX_BUILT_IN, "openmpi-5"] {
        let version = peer.replace("openmpi-", "open_mpi::v").replace('-', "_");
        let places = [("", &[][..]), ("_across_nodes", &TWO_NODES)];
        for ((place, flags), tests) in places.into_iter().zip(tests(peer)) {
            for (action, test) in tests {
                let name = format!("{version}_{action}{place}");
                trials.push(trial(name, [peer], move |[prefix]| {
                    let site = Site::new(peer, prefix, flags);
                    test(&site);
                    assert_eq!(site.files(), [] as [PathBuf; 0]);
                }));
            }
        }
        if peer == WITH_PMIX_BUILT_IN {
            continue;
        }
        let name = format!("{version}_runs_and_spawns_through_ssh");
        let through_ssh = trial(name, [peer], move |[prefix]| {
            runs_and_spawns_through_ssh(&Site::new(peer, prefix, &[]));
        });
        trials.push(through_ssh.needs_cluster(Options::default()));
    }
    trials
}

impl Site {
    fn new(peer: &'static str, prefix: PathBuf, flags: &'static [&'static str]) -> Self {
        let scratch = Scratch::new();
        fs::create_dir(scratch.join("tmp")).unwrap();
        Self {
            peer,
            prefix,
            scratch,
            flags,
        }
    }

    fn compile_with(&self, source: &str, flags: &[&str]) -> PathBuf {
        let program = self.scratch.join(Path::new(source).file_stem().unwrap());
        let job = Job::new(self.prefix.join("bin/mpicc")).env("OMPI_CC", "cc");
        let job = job.arg("-I").arg(repository("tests/mpi/programs"));
        let job = job.arg(repository(source)).args(flags);
        job.arg("-o").arg(&program).run().assert_success();
        program
    }

    fn compile(&self, source: &str) -> PathBuf {
        self.compile_with(source, &[])
    }

    fn installation(&self) -> Vec<(String, String)> {
        let libraries = self.prefix.join("lib").display().to_string();
        let mut variables = peer_variables(self.peer);
        variables.push(("LD_LIBRARY_PATH".into(), libraries));
        variables
    }

    /// With nothing that leads to this Open MPI. Its shared memory goes where [`Self::files`] looks.
    fn bare(&self, launcher: Job) -> Job {
        let places = ["sm", "vader"].map(|it| format!("OMPI_MCA_btl_{it}_backing_directory"));
        // On simulated nodes it goes there anyway.
        let places = places.into_iter().filter(|_| self.flags.is_empty());
        let places = places.chain(["TMPDIR".into()]);
        launcher
            .with(|command| command.envs(places.map(|name| (name, self.scratch.join("tmp")))))
            .with(|command| command.envs(VARIABLES))
            .env("MUSTER_NAME_DIR", self.scratch.join("names"))
            .args(self.flags)
    }

    fn mpiexec(&self) -> Job {
        (self.bare(mpiexec())).with(|command| command.envs(self.installation()))
    }

    fn visit(&self, launcher: Job, scenario: &str) -> Outcome {
        let per_node = if self.flags.is_empty() { "3" } else { "2" };
        let job = launcher.env("RANKS_PER_NODE", per_node).ranks(RANKS);
        let version = format!("Open MPI v{}", self.peer.split('-').nth(1).unwrap());
        let job = job.arg(self.compile(VISITOR));
        job.arg(version).arg(scenario).run()
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.scratch.join("tmp")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

/// The lines of `hosted facts`, up to the word that depends on the machine.
fn facts(outcome: &Outcome) -> Vec<&str> {
    let lines = outcome.assert_success().sorted_lines().into_iter();
    lines.map(|it| it.rsplit_once(',').unwrap().0).collect()
}

const TWO_RANKS: [&str; 2] = ["0 of 2: app 0, universe 2", "1 of 2: app 0, universe 2"];

fn runs_collectives(site: &Site) {
    let outcome = site.visit(site.mpiexec(), "collectives");
    assert_one_job(outcome.assert_stderr(""));
}

fn shares_memory_on_each_node(site: &Site) {
    const TWO_PAIRS: [&str; 4] = ["--launcher", "fork", "--hosts", "a:2,b:2"];
    let site = &Site::new(site.peer, site.prefix.clone(), &TWO_PAIRS);
    let job = site.mpiexec().ranks(4).arg(site.compile(HOSTED));
    let job = job.arg("wait").spawn();
    job.wait_for_lines(4);
    let is_segment = |file: &fs::DirEntry| file.path().to_string_lossy().contains("_segment.");
    let files = |node| fs::read_dir(node).unwrap().flatten();
    let nodes = site.files().into_iter();
    let segments = nodes.map(|node| files(node).filter(is_segment).count());
    assert_eq!(segments.collect::<Vec<_>>(), [2, 2]);
    job.signal(libc::SIGTERM);
    job.wait().assert_code(143);
    assert_eq!(site.files(), [] as [PathBuf; 0]);
}

fn fetches_addresses_on_demand(site: &Site) {
    let flags = "--mca pmix_base_async_modex 1 --mca pmix_base_collect_data 0";
    assert_one_job(&site.visit(site.mpiexec().args(flags.split(' ')), "collectives"));
}

fn publishes_a_name(site: &Site) {
    assert_one_job(&site.visit(site.mpiexec(), "publish"));
}

fn aborts_with_its_code(site: &Site) {
    let outcome = site.visit(site.mpiexec(), "abort");
    outcome.assert_code(42).assert_stdout("");
    outcome.assert_stderr_contains("aborted with code 42");
}

fn knows_its_programs_and_universe(site: &Site) {
    let program = site.compile(HOSTED);
    let job = site.mpiexec().args(["-usize", "9"]).ranks(1).arg(&program);
    let outcome = job.arg(":").ranks(2).arg(&program).run();
    let apps = [0, 1, 1].into_iter().enumerate();
    let expected = apps.map(|(rank, app)| format!("{rank} of 3: app {app}, universe 9"));
    assert_eq!(facts(&outcome), expected.collect::<Vec<_>>());
}

fn yields_only_if_crowded(site: &Site) {
    let program = site.compile(HOSTED);
    let allowed = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = allowed.split("Cpus_allowed_list:\t").nth(1).unwrap();
    let cpu = allowed.split(['-', ',', '\n']).next().unwrap();
    for (ranks, manner) in [(1, "spins"), (2, "yields")] {
        let job = Job::new("taskset").args(["-c", cpu]);
        let job = site.bare(job.arg(support::binary("mpiexec")));
        let job = job.with(|command| command.envs(site.installation()));
        let outcome = job.ranks(ranks).arg(&program).run();
        outcome.assert_success().assert_stdout_contains(manner);
    }
}

/// Only the script knows where Open MPI is.
fn starts_behind_a_script_and_again(site: &Site) {
    let variables = site.installation().into_iter();
    let exports = variables.map(|(name, value)| format!("export {name}='{value}'\n"));
    let script = exports.collect::<String>() + r#""$1" && "$1""#;
    let job = site
        .bare(mpiexec())
        .ranks(2)
        .args(["sh", "-c", &script, "sh"]);
    let outcome = job.arg(site.compile(HOSTED)).run();
    assert_eq!(facts(&outcome), TWO_RANKS.map(|line| [line; 2]).concat());
}

fn starts_when_loaded_late(site: &Site) {
    let library = site.compile_with(HOSTED, &["-shared", "-fPIC"]);
    let loader = site.scratch.join("loader");
    let job = Job::new("cc").arg(repository("tests/peers/programs/late_loader.c"));
    job.arg("-o").arg(&loader).run().assert_success();
    let outcome = site.mpiexec().ranks(2).arg(loader).arg(library).run();
    assert_eq!(facts(&outcome), TWO_RANKS);
}

fn ends_when_a_rank_fails(site: &Site) {
    let program = site.compile(HOSTED);
    for (fate, code, cause) in [
        ("crash", 137, "was killed by SIGKILL"),
        ("leave", 1, "without calling MPI_Finalize"),
        ("misuse", 6, "MPI_ERR_RANK"),
    ] {
        let outcome = site.mpiexec().ranks(2).arg(&program).arg(fate).run();
        outcome.assert_code(code).assert_stderr_contains(cause);
        outcome.assert_stderr_contains("mpiexec: rank 1 on");
    }
}

fn ends_when_a_rank_never_comes(site: &Site) {
    let job = site.mpiexec().ranks(2).arg(site.compile(HOSTED));
    let outcome = job.arg(":").ranks(1).arg("true").run();
    outcome.assert_code(1).assert_stderr_contains("rank 2 on");
    outcome.assert_stderr_contains("without initializing MPI");
}

/// A job whose ranks sleep, its processes, and among them the gate and the server.
fn sleeping(site: &Site, program: &Path) -> (support::Running, Vec<u32>, [u32; 2]) {
    let job = site.mpiexec().ranks(2).arg(program).arg("wait").spawn();
    job.wait_for_lines(2);
    assert_eq!(site.files().len(), 3, "a directory and two segments");
    let all = process::descendants(job.pid());
    let with_words = |count| {
        let is_it = |pid: &&u32| {
            let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
            command.contains("--muster-pmix-host") && command.matches('\0').count() == count
        };
        *all.iter().find(is_it).unwrap()
    };
    let helpers = [2, 4].map(with_words);
    (job, all, helpers)
}

fn leaves_nothing_when_mpiexec_is_killed(site: &Site) {
    let (job, all, _) = sleeping(site, &site.compile(HOSTED));
    job.signal(libc::SIGKILL);
    job.wait().assert_failure();
    process::assert_all_end(&all);
}

fn ends_when_the_server_dies_or_hangs(site: &Site) {
    let program = site.compile(HOSTED);
    for (helper, signal, code, cause) in [
        (0, libc::SIGKILL, 1, "the PMIx server has gone"),
        (1, libc::SIGKILL, 2, "the PMIx server has ended"),
        (1, libc::SIGSTOP, 143, "the job was ended by SIGTERM"),
    ] {
        let (job, all, helpers) = sleeping(site, &program);
        process::signal(helpers[helper], signal);
        if signal == libc::SIGSTOP {
            job.signal(libc::SIGTERM);
        }
        job.wait().assert_code(code).assert_stderr_contains(cause);
        process::assert_all_end(&all);
        process::eventually(Duration::from_secs(5), || site.files().is_empty());
        assert_eq!(site.files(), [] as [PathBuf; 0]);
    }
}

fn refuses_to_run_without_libpmix(site: &Site) {
    let job = site.mpiexec().env("MUSTER_PMIX_LIBRARY", "/no/libpmix.so");
    let outcome = site.visit(job, "collectives");
    outcome.assert_code(2).assert_stdout("");
    outcome.assert_stderr_contains("no libpmix can be loaded (/no/libpmix.so: ");
}

fn ends_when_libpmix_turns_a_rank_away(site: &Site) {
    let job = site.mpiexec().ranks(1).args(["env", "PMIX_RANK=7"]);
    let outcome = job.arg(site.compile(HOSTED)).run();
    outcome.assert_code(2).assert_stdout("");
    outcome.assert_stderr_contains("has turned a rank away");
}

/// Strangers stay silent, say a little, or talk until they are cut off. They outnumber the launcher's
/// descriptors, and come both before the gate has started and after.
fn goes_on_after_strangers_calls(site: &Site) {
    let script = r#"port=/dev/tcp/127.0.0.1/${PMIX_SERVER_URI41##*:}
        for round in 1 2; do
            for i in {1..20}; do exec {silent}<>$port {talker}<>$port; echo hi >&$talker; done
            yes >$port 2>/dev/null
            "$0" || exit
        done"#;
    let job = Job::new("prlimit").arg("--nofile=140");
    let job = site.bare(job.arg(support::binary("mpiexec")));
    let job = job.with(|command| command.envs(site.installation()));
    let job = job.ranks(2).args(["bash", "-c", script]);
    let outcome = job.arg(site.compile(HOSTED)).run();
    assert_eq!(facts(&outcome), TWO_RANKS.map(|line| [line; 2]).concat());
}

fn connects_within_a_job(site: &Site) {
    let job = site.mpiexec().ranks(RANKS).arg(site.compile(HOSTED));
    job.arg("connect").run().assert_success().assert_stderr("");
}

fn refuses_to_connect_to_another_launchers_job(site: &Site) {
    let program = site.compile(HOSTED);
    let job = || site.mpiexec().ranks(1).arg(&program);
    let server = job().arg("serve").spawn();
    server.wait_for_lines(1);
    let caller = job().arg("call").spawn();
    // Each would tell the same, but the first to end may take its note with it.
    let has_ended = |job: &support::Running| !process::is_alive(job.pid());
    process::eventually(Duration::from_secs(30), || {
        has_ended(&server) || has_ended(&caller)
    });
    let mut jobs = [server, caller];
    jobs.sort_by_key(|job| !has_ended(job));
    let [first, second] = jobs;
    let refused = first.wait();
    refused.assert_failure();
    refused.assert_stderr_contains("can connect only under one mpiexec");
    second.signal(libc::SIGTERM);
    second.wait().assert_failure();
}

fn spawns(site: &Site) {
    let job = site.mpiexec().ranks(1).arg(site.compile(SPAWNER));
    let outcome = job.arg("/no/such").run();
    assert_spawned(&outcome);
    outcome.assert_stderr_contains("cannot start /no/such: not found");
}

fn refuses_to_spawn(site: &Site) {
    let outcome = site.mpiexec().ranks(1).arg(site.compile(SPAWNER)).run();
    outcome.assert_failure();
    outcome.assert_stderr_contains("cannot spawn: this Open MPI's PMIx is too old");
}

fn makes_communicators_from_sessions(site: &Site) {
    let job = site.mpiexec().ranks(RANKS).arg(site.compile(HOSTED));
    assert_one_job(&job.arg("sessions").run());
}

/// With Open MPI's own choice of transports, and its usual places for files.
fn runs_and_spawns_through_ssh(site: &Site) {
    let cluster = Cluster::start(Options::default());
    let launcher = || {
        let job = cluster.mpiexec().args(["-hosts", "node1:2,node2:1"]);
        job.with(|command| command.envs(site.installation()))
    };
    let job = launcher().env("RANKS_PER_NODE", "2").ranks(RANKS);
    let job = job.arg(site.compile(VISITOR));
    assert_one_job(&job.args(["Open MPI", "collectives"]).run());
    assert_spawned(&launcher().ranks(1).arg(site.compile(SPAWNER)).run());
    let job = launcher().ranks(RANKS).arg(site.compile(HOSTED));
    job.arg("misuse").run().assert_code(6);
    cluster
        .nodes()
        .iter()
        .for_each(Machine::assert_becomes_idle);
    for node in cluster.nodes() {
        let files = node.job("ls").arg("/dev/shm").run();
        files.assert_success().assert_stdout("");
    }
}
