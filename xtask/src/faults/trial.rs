//! One job from start to end: its fault is dealt, and all that the checks need is observed.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fmt, io};

use rustix::process::Signal;
use support::Outcome;
use support::cluster::{Machine, Process};
use support::process::eventually;

use super::checks::Check;
use super::ledger::{Ledger, Progress};
use super::plan::{Fault, Harm, Phase, Plan, Victim};
use super::site::{Handle, Site, TIMEOUT};

/// How long a job may take to reach a phase, to end, and to be gone.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same for a control that is known never to.
const PATIENCE_WITH_A_CONTROL: Duration = Duration::from_secs(1);
/// A job's start-up and shutdown last only milliseconds.
const AIMING_INTERVAL: Duration = Duration::from_micros(300);
const SURVEY_INTERVAL: Duration = Duration::from_millis(50);

/// What became of a job.
pub struct Trial {
    /// `None` if the victim had ended before its fault came, or there was none.
    pub hit: Option<Phase>,
    /// Whether nothing was done to it that lasted anywhere near a time limit.
    pub was_spared: bool,
    pub has_hung: bool,
    pub orphans: Vec<Process>,
    pub files: Vec<PathBuf>,
    pub progress: Progress,
    pub outcome: Outcome,
}

/// What can be stopped or cut, and continued or mended.
enum Target<'a> {
    Process(Handle),
    Link(&'a Machine, usize),
}

struct Run<'a> {
    site: &'a Site<'a>,
    ledger: Ledger,
    launcher_pid: u32,
    /// `None` if it ended at once.
    launcher: Option<Handle>,
}

impl Trial {
    pub fn run(site: &Site<'_>, plan: &Plan) -> io::Result<Self> {
        let patience = |check| match plan.defect == Some(check) {
            true => PATIENCE_WITH_A_CONTROL,
            false => PATIENCE,
        };
        let ledger = Ledger::create(&site.ledger_path(), plan.ranks)?;
        let job = site.job(plan).time_limit(10 * PATIENCE).spawn();
        let run = Run {
            site,
            ledger,
            launcher_pid: job.pid(),
            launcher: site.handle(job.pid()),
        };

        let aimed = plan.fault.and_then(|it| Some((it, run.aim(&it)?)));
        let struck_at = Instant::now();
        let struck = aimed.filter(|(fault, target)| run.strike(target, fault.harm));
        let hit = struck.as_ref().map(|_| run.ledger.read().phase());
        let mut was_spared = struck.is_none() && !plan.has_time_limit();
        let mut orphans = Vec::new();
        match &struck {
            Some((fault, target)) if fault.harm == Harm::Interrupt => {
                sleep(fault.pause);
                run.relent(target);
                was_spared = struck_at.elapsed() < TIMEOUT / 4;
            }
            // It cannot end while it is stopped, but the other nodes must give it up.
            Some((fault, target))
                if (fault.victim, fault.harm) == (Victim::Launcher, Harm::Silence) =>
            {
                sleep(TIMEOUT + fault.pause);
                orphans = survivors(PATIENCE, || site.agents_ranks(run.launcher_pid));
                run.relent(target);
            }
            _ => {}
        }

        let has_hung = !eventually(patience(Check::Hang), || !run.is_running());
        if let Some((fault, target @ Target::Link(..))) = &struck
            && fault.harm == Harm::Silence
        {
            if !has_hung {
                orphans = survivors(PATIENCE, || site.agents_ranks(run.launcher_pid));
            }
            run.relent(target);
        }
        // Those of a job that hangs show where it does.
        let patience = patience(Check::Orphan) * u32::from(!has_hung);
        orphans.extend(survivors(patience, || site.processes()));
        let files = site.files();
        site.clear()?;
        Ok(Self {
            hit,
            was_spared,
            has_hung,
            orphans,
            files,
            progress: run.ledger.read(),
            outcome: job.wait_or_time_out(),
        })
    }
}

impl<'a> Run<'a> {
    fn is_running(&self) -> bool {
        self.launcher.as_ref().is_some_and(Handle::is_alive)
    }

    /// `None` if the job ends, or hangs, before there is anything.
    fn wait_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let deadline = Instant::now() + PATIENCE;
        while self.is_running() && Instant::now() < deadline {
            if let Some(found) = look() {
                return Some(found);
            }
            sleep(AIMING_INTERVAL);
        }
        None
    }

    /// Returns when the fault is due.
    fn aim(&self, fault: &Fault) -> Option<Target<'a>> {
        let (site, launcher) = (self.site, self.launcher_pid);
        let wait_until = |holds: &dyn Fn(Progress) -> bool| {
            self.wait_for(|| holds(self.ledger.read()).then_some(()))
        };
        // Looking for a process takes longer than reading the ledger.
        if fault.aim != Phase::StartUp {
            // Spawned ranks come and go.
            let round = if fault.is_spawned { fault.round } else { 1 };
            wait_until(&|progress| progress.have_all_begun(round))?;
        }
        let link = |network| Target::Link(&site.cluster.nodes()[fault.index], network);
        let target = self.wait_for(|| match fault.victim {
            Victim::Rank => site
                .rank(launcher, fault.index, fault.is_spawned)
                .map(Target::Process),
            Victim::Agent => site.agent(launcher, fault.index).map(Target::Process),
            Victim::Launcher => site.handle(launcher).map(Target::Process),
            Victim::Link => Some(link(0)),
            Victim::RanksLink => Some(link(1)),
        })?;
        wait_until(&|progress| match fault.aim {
            Phase::StartUp => true,
            Phase::Traffic => progress.have_all_begun(fault.round),
            Phase::Shutdown => progress.phase() == Phase::Shutdown,
        })?;
        sleep(fault.delay);
        Some(target)
    }

    /// Says whether there was still something to hit.
    fn strike(&self, target: &Target<'_>, harm: Harm) -> bool {
        match *target {
            Target::Process(ref it) if harm == Harm::Kill => it.signal(Signal::KILL),
            Target::Process(ref it) => it.signal(Signal::STOP),
            Target::Link(node, network) => {
                self.site.cluster.cut(node, network);
                let is_hit = self.is_running();
                if !is_hit {
                    self.relent(target);
                }
                is_hit
            }
        }
    }

    fn relent(&self, target: &Target<'_>) {
        match *target {
            Target::Process(ref it) => drop(it.signal(Signal::CONT)),
            Target::Link(node, network) => self.site.cluster.mend(node, network),
        }
    }
}

/// Those of some processes that do not end within `limit`.
fn survivors(limit: Duration, list: impl Fn() -> Vec<Process>) -> Vec<Process> {
    let deadline = Instant::now() + limit;
    loop {
        let left = list();
        if left.is_empty() || Instant::now() >= deadline {
            return left;
        }
        sleep(SURVEY_INTERVAL);
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Hit in {:?}; at the end, {:?}", self.hit, self.progress)?;
        for process in &self.orphans {
            writeln!(f, "Still there: {}", process.command)?;
        }
        for file in &self.files {
            writeln!(f, "Left: {}", file.display())?;
        }
        write!(f, "{}", self.outcome)
    }
}
