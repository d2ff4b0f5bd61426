//! Keeps a process on this machine for each rank on another, for plain `ps` and `kill`.
//!
//! They are the launcher's children. One tells of the signals that it can catch; that it was stopped
//! or killed, the launcher learns as any parent does. `sys::stand_in` is their side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, iter};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::Front;
use crate::job::{JobPlan, ROOT};
use crate::node::Order;
use crate::sys::descriptors::{FileLimit, pipe, set_nonblocking};
use crate::sys::stand_in::{self, Report};
use crate::sys::{Command, Interest, Poller, SpawnError, Spawner, Token, c_string, process};

/// Dropping it ends them all.
pub(super) struct StandIns<'a> {
    poller: &'a Poller,
    reports: File,
    /// By the stand-in's number.
    ranks: Vec<u32>,
    /// Each leads the process group of its program's stand-ins.
    nurseries: Vec<Pid>,
    /// Not yet reaped, so their ids are still theirs.
    rank_of: BTreeMap<Pid, u32>,
    pid_of: BTreeMap<u32, Pid>,
}

impl<'a> StandIns<'a> {
    /// Makes one for each remote rank from `first_rank` on, if there is any.
    fn start(
        job: &JobPlan,
        first_rank: u32,
        poller: &'a Poller,
    ) -> Result<Option<Self>, SpawnError> {
        let ranks = (first_rank..job.size()).filter(|&rank| job.agent_of(rank) != ROOT);
        let ranks: Vec<u32> = ranks.collect();
        if ranks.is_empty() {
            return Ok(None);
        }
        let (reports, writer) = pipe()?;
        set_nonblocking(&reports)?;
        poller.watch(&reports, Token::StandIns, Interest::Read)?;
        let mut this = Self {
            poller,
            reports,
            ranks,
            nurseries: Vec::new(),
            rank_of: BTreeMap::new(),
            pid_of: BTreeMap::new(),
        };
        let mut spawner = Spawner::new(0, FileLimit::raise()?)?;
        let null = File::options().write(true).open("/dev/null")?;
        // The launcher's own file may need it to load.
        let path = env::var_os("LD_LIBRARY_PATH");
        let path = Vec::from_iter(path.map(|it| c_string(&["LD_LIBRARY_PATH=".as_ref(), &it])));
        let program_of = |rank: &u32| job.app_nums[*rank as usize];
        let mut first = 0;
        for alike in this.ranks.chunk_by(|a, b| program_of(a) == program_of(b)) {
            let program = &job.programs[program_of(&alike[0]) as usize];
            let file = Path::new(program.executable.as_ref().unwrap_or(&program.command[0]));
            let name = file.file_name().unwrap_or_default().as_bytes();
            let arguments: Vec<_> = program.command.iter().map(|it| c_string(&[it])).collect();
            this.nurseries.push(spawner.spawn(&Command {
                path: c"/proc/self/exe",
                arguments: &arguments,
                environment: [&path, &[stand_in::order(first, alike.len(), name)]],
                directory: None,
                cpus: None,
                stdin: None,
                stdout: writer.as_fd(),
                stderr: null.as_fd(),
                socket: None,
                ignored_signals: &[],
            })?);
            first += alike.len();
        }
        Ok(Some(this))
    }

    pub fn of(&self, rank: u32) -> Option<Pid> {
        self.pid_of.get(&rank).copied()
    }

    pub fn retire(&mut self, rank: u32) {
        if let Some(pid) = self.pid_of.remove(&rank) {
            self.rank_of.remove(&pid);
            process::signal(pid, libc::SIGKILL);
        }
    }

    /// Returns the signals that they have got, each with its rank.
    fn read_reports(&mut self, ended_ranks: &BTreeSet<u32>) -> Vec<(u32, i32)> {
        let mut bytes = Vec::new();
        if self.reports.read_to_end(&mut bytes).is_ok() {
            self.poller.forget(&self.reports);
        }
        let mut signals = Vec::new();
        for report in bytes.as_chunks().0.iter().map(Report::from_bytes) {
            let rank = self.ranks[report.number as usize];
            if report.signal != 0 {
                signals.push((rank, report.signal));
            } else if ended_ranks.contains(&rank) {
                process::signal(report.pid, libc::SIGKILL);
            } else {
                self.rank_of.insert(report.pid, rank);
                self.pid_of.insert(rank, report.pid);
            }
        }
        signals
    }
}

impl Drop for StandIns<'_> {
    fn drop(&mut self) {
        for &leader in &self.nurseries {
            // While a child of the launcher is in the group, its number cannot be another's.
            let group = Pid::from_raw(-leader.as_raw());
            if process::has_child_in_group(leader) && killpg(leader, Signal::SIGKILL).is_ok() {
                while waitpid(group, None).is_ok() {}
            }
        }
    }
}

impl Front<'_> {
    /// A job is worth more than its stand-ins, so it runs without if it must.
    pub(super) fn start_stand_ins(&mut self) {
        // A caller is rank 0, or its stand-in.
        match StandIns::start(self.job, self.caller.is_some().into(), self.poller) {
            Ok(stand_ins) => self.stand_ins = stand_ins,
            Err(SpawnError::Setup(why) | SpawnError::Exec(why)) => self.lack_stand_ins(&why),
        }
    }

    fn lack_stand_ins(&mut self, why: &io::Error) {
        let why = muster_settings::text::reason(why);
        (self.output).say(&format!("ps will not show every remote rank: {why}"));
    }

    /// Passes on the signals that stand-ins have caught.
    pub(super) fn hear_stand_ins(&mut self) {
        let heard = (self.stand_ins.as_mut()).map(|it| it.read_reports(&self.ended_ranks));
        for (rank, signal) in heard.into_iter().flatten() {
            self.order(Order::SignalRank { rank, signal });
        }
    }

    /// Passes on the two that they cannot. `ended` has the children that were just reaped.
    pub(super) fn check_stand_ins(&mut self, ended: &[(Pid, std::process::ExitStatus)]) {
        self.hear_stand_ins();
        let Some(stand_ins) = &mut self.stand_ins else {
            return;
        };
        let (mut signals, mut failure) = (Vec::new(), None);
        for (pid, status) in ended {
            if let Some(rank) = stand_ins.rank_of.remove(pid) {
                stand_ins.pid_of.remove(&rank);
                signals.push((rank, libc::SIGKILL));
            } else if stand_ins.nurseries.contains(pid) {
                failure = status.code().filter(|&errno| errno != 0).or(failure);
            }
        }
        let stopped = iter::from_fn(process::newly_stopped_child);
        signals
            .extend(stopped.filter_map(|pid| Some((*stand_ins.rank_of.get(&pid)?, libc::SIGSTOP))));
        for (rank, signal) in signals {
            self.order(Order::SignalRank { rank, signal });
        }
        if let Some(errno) = failure {
            self.lack_stand_ins(&io::Error::from_raw_os_error(errno));
        }
    }
}
