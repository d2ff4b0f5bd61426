//! `--use-mpi`: which MPI library the ranks of a node run on.
//!
//! Before its first rank starts, a node makes a [`Choice`]:
//!
//! 1. `loader` tells which MPI libraries its programs need, and whether they are there.
//! 2. With `auto`, the nodes come to an `agreement` on whether the job must move to Muster.
//! 3. If the programs are not to keep their libraries, the `supplier` gets the others ready,
//! 4. and `guide` gives the variables that lead the loader to them.

mod agreement;
mod guide;
mod loader;
mod names;
mod supplier;

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_settings::{CHECK, COMPRESS};
use nix::unistd::Pid;

pub(crate) use agreement::{Agreement, Finding, Ruling};
pub use guide::GUIDE_PATH;
pub(crate) use loader::Start;
pub(crate) use names::complained_of;
pub use supplier::{C_ONLY, SUPPLY_FLAG};

use crate::job::{JobPlan, UseMpi, Variables};
use crate::refusal::{Refusal, status};
use crate::sys::Spawner;
use agreement::{Found, Topic};
use guide::Guide;
use loader::{Linkage, Need};
use names::Abi;
use supplier::Supplier;

/// Marks a directory as an adapter's, and holds the description of its target.
pub const ADAPTER_RECORD: &str = "adapter-target.toml";

/// How long the user waits for an adapter before being told why.
const PATIENCE: Duration = Duration::from_secs(3);

enum Stage {
    /// The programs have another MPI here, which other nodes may lack.
    AwaitingRuling,
    /// The libraries are to be looked for, on the loop's next turn.
    Due,
    Supplying {
        supplier: Supplier,
        remark_at: Option<Instant>,
    },
    Guided(Guide),
    /// The programs start as they are, if at all.
    Unguided,
}

pub(crate) struct Choice<'a> {
    job: &'a JobPlan,
    stage: Stage,
    /// Those that the programs here may use, and whether they use the C library only.
    abis: BTreeMap<Abi, bool>,
    may_need_pmix: bool,
    /// What to tell the user if the programs keep their libraries.
    idle_setting: Option<String>,
    findings: VecDeque<Finding>,
}

impl<'a> Choice<'a> {
    pub fn new(job: &'a JobPlan) -> Self {
        Self {
            job,
            stage: Stage::Unguided,
            abis: BTreeMap::new(),
            may_need_pmix: !matches!(job.use_mpi, UseMpi::Auto | UseMpi::Muster),
            idle_setting: None,
            findings: VecDeque::new(),
        }
    }

    /// Looks at the programs that run on `host`.
    pub fn examine(&mut self, programs: &[Start<'_>], host: &str) -> Result<(), Refusal> {
        // Any MPI may come in that way.
        let preloads = |start: &Start<'_>| start.variables.contains_key(OsStr::new("LD_PRELOAD"));
        self.may_need_pmix |= programs.iter().any(preloads);
        match self.job.use_mpi {
            UseMpi::Own => Ok(()),
            UseMpi::Auto => self.look_for_own(programs, host),
            _ => programs.iter().try_for_each(|it| self.impose_on(it)),
        }
    }

    fn look_for_own(&mut self, programs: &[Start<'_>], host: &str) -> Result<(), Refusal> {
        let has_others = self.job.tree().agents() > 1;
        let mut first = None;
        for start in programs {
            let linkage = Linkage::of(start);
            if let Some(need) = linkage.missing(start) {
                check_adaptable(start, &linkage).map_err(|refusal| Refusal {
                    status: status::NOT_FOUND,
                    ..refusal
                })?;
                let line = format!(
                    "running on Muster: {} needs {}, which the loader does not find on {host}",
                    start.path.display(),
                    need.name
                );
                self.move_to_muster(programs, line);
                return Ok(());
            }
            let is_on_muster = linkage.needs().iter().all(is_musters);
            if let Some(found) = found(start, &linkage, is_on_muster) {
                if !is_on_muster && self.idle_setting.is_none() {
                    self.idle_setting = idle_setting(start);
                }
                if let Some(line) = found.clash_with(&mut first) {
                    self.move_to_muster(programs, line);
                    return Ok(());
                }
            }
            // A script may hide the MPI that another of the job's programs lacks.
            let may_hide_one = linkage.needs().is_empty() && self.job.programs.len() > 1;
            if has_others && (may_hide_one || !is_on_muster) {
                self.stage = Stage::AwaitingRuling;
            }
            self.may_need_pmix |=
                linkage.needs().is_empty() || !(is_on_muster || is_mpich_on_pmi(linkage.needs()));
        }
        match has_others {
            true => self.findings.push_back(Finding::Complete(first)),
            false => self.keep_libraries(),
        }
        Ok(())
    }

    fn move_to_muster(&mut self, programs: &[Start<'_>], reason: String) {
        self.stage = Stage::Due;
        // The job's other programs may be static.
        self.may_need_pmix |= programs.len() > 1;
        self.findings.push_back(Finding::Unfit(reason));
    }

    fn keep_libraries(&mut self) {
        self.stage = Stage::Unguided;
        if let Some(line) = self.idle_setting.take() {
            self.remark(Topic::IdleSetting, line);
        }
    }

    fn impose_on(&mut self, start: &Start<'_>) -> Result<(), Refusal> {
        let linkage = Linkage::of(start);
        check_adaptable(start, &linkage)?;
        if matches!(linkage, Linkage::Fixed) {
            let line = format!(
                "--use-mpi cannot replace an MPI inside {}, which is static or not built for glibc",
                start.path.display()
            );
            self.remark(Topic::FixedProgram, line);
            self.may_need_pmix = true;
        }
        if linkage.needs().is_empty() {
            self.abis.extend(Abi::KNOWN.map(|abi| (abi, false)));
        }
        for need in linkage.needs() {
            *self.abis.entry(need.abi).or_insert(true) &= !names::is_binding(&need.name);
        }
        self.stage = Stage::Due;
        Ok(())
    }

    pub fn handle_ruling(&mut self, ruling: Ruling) {
        if matches!(self.stage, Stage::AwaitingRuling) {
            match ruling {
                Ruling::Keep => self.keep_libraries(),
                Ruling::Adapt => self.stage = Stage::Due,
            }
        }
    }

    /// Does what is due. Call it with SIGCHLD taken over. `variables` are those of a program.
    pub fn advance(&mut self, variables: &Variables, spawner: &mut Spawner) -> Result<(), Refusal> {
        if !matches!(self.stage, Stage::Due) {
            return Ok(());
        }
        let mut arguments = Vec::new();
        if let Some(mpicc) = self.mpicc() {
            arguments.push(mpicc.into());
            for (abi, &is_c_only) in &self.abis {
                let mark = if is_c_only { C_ONLY } else { "" };
                arguments.extend(abi.description().map(|it| [it, mark].concat().into()));
            }
        } else if let Some(root) = supplier::own_tree() {
            self.stage = Stage::Guided(Guide::to_muster(&root));
            return Ok(());
        }
        let supplier = Supplier::start(&arguments, variables, spawner);
        self.stage = Stage::Supplying {
            supplier: supplier.map_err(|refusal| self.failure(refusal))?,
            remark_at: Some(Instant::now() + PATIENCE),
        };
        Ok(())
    }

    /// `None` if the child that has ended is not the supplier.
    pub fn handle_exit(&mut self, pid: Pid, exit: ExitStatus) -> Option<Result<(), Refusal>> {
        let supplier = match std::mem::replace(&mut self.stage, Stage::Unguided) {
            Stage::Supplying { supplier, .. } if supplier.is(pid) => supplier,
            stage => {
                self.stage = stage;
                return None;
            }
        };
        let outcome = supplier.finish(exit).map(|(root, rest)| {
            self.stage = Stage::Guided(match rest.split_first() {
                Some((target, directories)) => Guide::to_other(&root, target, directories),
                None => Guide::to_muster(&root),
            });
        });
        Some(outcome.map_err(|refusal| self.failure(refusal)))
    }

    pub fn handle_time(&mut self, now: Instant) {
        if let Stage::Supplying { remark_at, .. } = &mut self.stage
            && remark_at.take_if(|due| *due <= now).is_some()
            && let Some(mpicc) = self.mpicc()
        {
            let line = format!("building adapters for {}; they are kept", mpicc.display());
            self.remark(Topic::LongWait, line);
        }
    }

    /// A rank has failed, and its loader had not found `library`.
    pub fn handle_complaint(&mut self, library: &str) {
        if self.job.use_mpi == UseMpi::Auto && matches!(self.stage, Stage::Unguided) {
            let line = format!(
                "{library} is missing for a program that a wrapper starts or that loads MPI \
                 late, which cannot be foreseen; add --use-mpi muster"
            );
            self.remark(Topic::HiddenProgram, line);
        }
    }

    /// No rank is to start any more.
    pub fn abandon(&mut self) {
        if !self.is_made() {
            self.stage = Stage::Unguided;
        }
    }

    /// False if [`Self::examine`] has found that all programs will run on an MPI that speaks PMI.
    pub fn may_need_pmix(&self) -> bool {
        self.may_need_pmix
    }

    /// Whether ranks may start.
    pub fn is_made(&self) -> bool {
        matches!(self.stage, Stage::Guided(_) | Stage::Unguided)
    }

    /// The variables to set for a program, given what it has.
    pub fn variables(&self, value_of: impl Fn(&str) -> Option<OsString>) -> Variables {
        match &self.stage {
            Stage::Guided(guide) => guide.variables(value_of),
            _ => Variables::new(),
        }
    }

    pub fn poll_finding(&mut self) -> Option<Finding> {
        self.findings.pop_front()
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        match self.stage {
            Stage::Due => Some(now),
            Stage::Supplying { remark_at, .. } => remark_at,
            _ => None,
        }
    }

    fn mpicc(&self) -> Option<&'a Path> {
        match &self.job.use_mpi {
            UseMpi::Other(mpicc) => Some(Path::new(mpicc)),
            _ => None,
        }
    }

    fn remark(&mut self, topic: Topic, line: String) {
        self.findings.push_back(Finding::Remark(topic, line));
    }

    fn failure(&self, refusal: Refusal) -> Refusal {
        let message = match self.mpicc() {
            Some(mpicc) => format!("--use-mpi {}: {}", mpicc.display(), refusal.message),
            None => format!("cannot run on Muster: {}", refusal.message),
        };
        Refusal { message, ..refusal }
    }
}

/// `None` if the program shows no MPI that could be replaced. An adapter may lead to any.
fn found(start: &Start<'_>, linkage: &Linkage, is_on_muster: bool) -> Option<Found> {
    let need = linkage.needs().first()?;
    let is_plain = || need.abi != Abi::Unknown && !is_adapter(need);
    (is_on_muster || is_plain()).then(|| Found {
        foreign_abi: (!is_on_muster).then_some(need.abi),
        program: start.path.display().to_string(),
        library: need.name.clone(),
    })
}

/// Another MPI ignores these, and a check that is not made would pass for one that found nothing.
fn idle_setting(start: &Start<'_>) -> Option<String> {
    let setting = [&CHECK, &COMPRESS].into_iter().find(|setting| {
        let value = start.variables.get(OsStr::new(setting.variable));
        value.is_some_and(|value| !value.is_empty() && value.to_str() != setting.default)
    })?;
    Some(format!(
        "--{} has no effect on {}, which runs on its own MPI; add --use-mpi muster",
        setting.name,
        start.path.display()
    ))
}

fn lies_beside(need: &Need, file: &str) -> bool {
    (need.path.as_ref()).is_some_and(|path| path.with_file_name(file).exists())
}

/// Whether the library was found in the `lib` of a tree of Muster's.
fn is_musters(need: &Need) -> bool {
    need.abi == Abi::Standard && lies_beside(need, "muster/build-id")
}

/// One that `muster abi adapt` has made, or a ready-made one in a tree's `lib/muster`.
fn is_adapter(need: &Need) -> bool {
    lies_beside(need, ADAPTER_RECORD) || lies_beside(need, "../build-id")
}

/// Some builds of MPICH speak only PMIx, which shows in what their C library needs. An adapter
/// may lead to any MPI.
fn is_mpich_on_pmi(needs: &[Need]) -> bool {
    let is_plain = |need: &Need| {
        let is_mpich = need.abi == Abi::Mpich && need.path.is_some();
        is_mpich && !need.has_pmix && !lies_beside(need, ADAPTER_RECORD)
    };
    needs.iter().all(is_plain) && needs.iter().any(|need| !names::is_binding(&need.name))
}

fn check_adaptable(start: &Start<'_>, linkage: &Linkage) -> Result<(), Refusal> {
    let unknown = linkage.needs().iter().find(|it| it.abi == Abi::Unknown);
    unknown.map_or(Ok(()), |need| {
        Err(Refusal::usage(format!(
            "cannot adapt {}: it needs {}, for which there is no ready-made adapter; put that \
             library, or one from `muster abi adapt`, on LD_LIBRARY_PATH and use --use-mpi own",
            start.path.display(),
            need.name
        )))
    })
}
