//! A test cluster that runs one job at a time: how it starts one, and what is there to be found.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, iter};

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use support::cluster::{Cluster, Machine, Options, Process};
use support::{Job, Scratch, process};

use super::plan::{Layout, Plan, ROUNDS, Victim, Workload};

pub const OPTIONS: Options = Options {
    nodes: 2,
    networks: 2,
    ipv6_only: false,
    container_bridge: false,
    slurm: false,
};

/// How long a node may stay silent, and how long a job waits for a rank that is left stopped.
pub const TIMEOUT: Duration = Duration::from_secs(2);

/// The variables that name a place for files, other than the home.
const PLACES: [&str; 2] = ["TMPDIR", "XDG_RUNTIME_DIR"];
const PLACES_IN_THE_HOME: [&str; 4] = [
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

pub struct Site<'a> {
    pub cluster: Cluster,
    mpiexec: PathBuf,
    program: &'a Path,
    /// The directory of that library.
    libfabric: &'a Path,
    /// The job's working and temporary directory.
    directory: Scratch,
    records: Scratch,
}

/// A process of the site. Its signals cannot reach another that gets the same id.
pub struct Handle {
    pid: u32,
    pidfd: OwnedFd,
}

impl Handle {
    /// Says whether the process was still there.
    pub fn signal(&self, signal: Signal) -> bool {
        self.is_alive() && pidfd_send_signal(&self.pidfd, signal).is_ok()
    }

    pub fn is_alive(&self) -> bool {
        process::is_alive(self.pid)
    }
}

impl<'a> Site<'a> {
    pub fn new(prefix: &Path, program: &'a Path, libfabric: &'a Path) -> Self {
        Self {
            cluster: Cluster::start(OPTIONS),
            mpiexec: prefix.join("bin/mpiexec"),
            program,
            libfabric,
            directory: Scratch::new(),
            records: Scratch::new(),
        }
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.records.join("ledger")
    }

    pub fn job(&self, plan: &Plan) -> Job {
        let timeout = TIMEOUT.as_secs_f64().to_string();
        let interface = match plan.fault.map(|fault| fault.victim) {
            Some(Victim::RanksLink) => "eth1",
            _ => "eth0",
        };
        let mut flags = match plan.layout {
            Layout::OneNode => vec![],
            Layout::Simulated => vec!["--launcher", "fork", "--hosts", "a,b,c"],
            Layout::Ssh => vec!["--hosts", "head,node1,node2", "--interface", interface],
        };
        flags.extend(["--network-timeout", &timeout]);
        if plan.is_chain {
            flags.extend(["--fan-out", "1"]);
        }
        if plan.has_time_limit() {
            flags.extend(["--timeout", &timeout]);
        }
        let directory = self.directory.path();
        let mut job = Job::new(&self.mpiexec).current_dir(directory);
        job = PLACES.iter().fold(job, |job, it| job.env(it, directory));
        job = PLACES_IN_THE_HOME.iter().fold(job, Job::env_remove);
        if plan.workload == Workload::Libfabric {
            flags.extend(["--network", "ofi"]);
            job = job.env("FI_PROVIDER", "tcp");
            job = job.env("LD_LIBRARY_PATH", self.libfabric);
        }
        let defect = plan.defect.map(|check| check.to_string());
        let dawdle = plan.dawdle.as_micros() as u64;
        (self.cluster.head().host(job))
            .env("DEFECT", defect.unwrap_or_default())
            .env("WORKLOAD", plan.workload.name())
            .args(flags)
            .ranks(plan.ranks)
            .arg(self.program)
            .args([plan.traffic_seed, ROUNDS.into(), 0, dawdle].map(|it| it.to_string()))
            .arg(self.ledger_path())
    }

    fn machines(&self) -> impl Iterator<Item = &Machine> {
        iter::once(self.cluster.head()).chain(self.cluster.nodes())
    }

    /// `None` if the process has ended. The descriptor comes before the look at where the process
    /// runs: if the id has changed hands in between, it names one that has ended.
    pub fn handle(&self, pid: u32) -> Option<Handle> {
        let pidfd = pidfd_open(Pid::from_raw(pid.cast_signed())?, PidfdFlags::empty()).ok()?;
        let is_here = self.machines().any(|machine| machine.runs(pid));
        is_here.then_some(Handle { pid, pidfd })
    }

    /// The job's processes. A session of `sshd` is none: it waits for as long as TCP does.
    pub fn processes(&self) -> Vec<Process> {
        let all = self.machines().flat_map(Machine::processes);
        all.filter(|it| !is_login(it)).collect()
    }

    /// The ranks that `mpiexec` does not run itself.
    pub fn agents_ranks(&self, launcher: u32) -> Vec<Process> {
        let mut processes = self.processes();
        let is_agents = |pid| status(pid, "PPid").is_some_and(|it| it != launcher.to_string());
        processes.retain(|it| self.is_rank(it.pid) && is_agents(it.pid));
        processes
    }

    fn is_rank(&self, pid: u32) -> bool {
        words(pid, "cmdline").first() == Some(&self.program.into())
    }

    /// What the launcher and the nodes have started. It is far quicker than a search of all
    /// processes, which would miss most of a job's start-up.
    fn family(&self, launcher: u32) -> impl Iterator<Item = u32> {
        let nodes = self.cluster.nodes().iter().map(Machine::first_pid);
        let mut waiting: VecDeque<u32> = iter::once(launcher).chain(nodes).collect();
        iter::from_fn(move || {
            let pid = waiting.pop_front()?;
            let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
            let children = children.unwrap_or_default();
            waiting.extend(children.split_whitespace().flat_map(str::parse::<u32>));
            Some(pid)
        })
    }

    pub fn rank(&self, launcher: u32, rank: usize, is_spawned: bool) -> Option<Handle> {
        let number = format!("PMI_RANK={rank}").into();
        let is_it = |variables: Vec<OsString>| {
            variables.contains(&number) && variables.contains(&"PMI_SPAWNED=1".into()) == is_spawned
        };
        let is_wanted = |&pid: &u32| self.is_rank(pid) && is_it(words(pid, "environ"));
        self.handle(self.family(launcher).find(is_wanted)?)
    }

    /// An agent counts from when it has its job, and takes over its signals.
    pub fn agent(&self, launcher: u32, index: usize) -> Option<Handle> {
        let command: [OsString; 2] = [self.mpiexec.clone().into(), "--muster-agent".into()];
        let has_job = |pid| status(pid, "SigBlk").is_some_and(|mask| mask.contains(|c| c != '0'));
        let is_agent =
            |&pid: &u32| has_exec(pid) && words(pid, "cmdline") == command && has_job(pid);
        self.handle(self.family(launcher).filter(is_agent).nth(index)?)
    }

    /// What the job has left in any place that is the site's own, but for the program's own data.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = self.all_files();
        files.retain(|path| path.extension().is_none_or(|it| it != "traffic"));
        files
    }

    fn all_files(&self) -> Vec<PathBuf> {
        let own = [self.directory.path().into(), self.cluster.home()];
        let places = self.machines().map(|it| it.file("/dev/shm")).chain(own);
        let entries = places.flat_map(|place| fs::read_dir(place).expect("the site is up"));
        let paths = entries.flatten().map(|entry| entry.path());
        paths.filter(|path| !path.ends_with(".ssh")).collect()
    }

    fn kill_all(&self) {
        let all = self.machines().flat_map(Machine::processes);
        for handle in all.filter_map(|process| self.handle(process.pid)) {
            handle.signal(Signal::KILL);
        }
    }

    /// Leaves the next job nothing of this one.
    pub fn clear(&self) -> io::Result<()> {
        let is_clear = process::eventually(10 * TIMEOUT, || {
            self.kill_all();
            self.processes().is_empty()
        });
        if !is_clear {
            return Err(io::Error::other("a job's processes cannot be killed"));
        }
        let remove = |path| fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        self.all_files().iter().try_for_each(remove)
    }
}

fn is_login(process: &Process) -> bool {
    let starts = ["sshd", "/usr/sbin/sshd"];
    starts.iter().any(|it| process.command.starts_with(it))
}

/// The strings in one of a process's files in `/proc`.
fn words(pid: u32, file: &str) -> Vec<OsString> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let words = bytes.split(|&byte| byte == 0).filter(|it| !it.is_empty());
    words.map(|word| OsStr::from_bytes(word).into()).collect()
}

fn status(pid: u32, key: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = |line: &str| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().into());
    text.lines().find_map(value)
}

/// Until then, a child looks like its parent.
fn has_exec(pid: u32) -> bool {
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap_or_default();
    let flags = fields.split_whitespace().nth(6);
    let flags = flags.and_then(|flags| flags.parse::<u64>().ok());
    flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC == 0)
}
