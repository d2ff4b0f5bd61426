//! Turns a request into a plan, refusing whatever can be known to fail before anything starts.

mod beowulf;
mod hosts;
mod placement;
mod spawn;
mod variables;

use std::cell::OnceCell;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::SystemTime;

use muster_settings::{self as settings, Settings, Source};

use crate::cli::{Block, Request};
use crate::destinations::Destinations;
use crate::job::{JobPlan, ProgramPlan, UseMpi};
use crate::job_map::Claims;
use crate::reach;
use crate::refusal::Refusal;
use crate::remote::check_job_bytes;
use crate::remote_shell::Method;
use crate::rules::{OnDeadlock, Rules};
use crate::sys::mpir;
pub(crate) use hosts::of_programs as hosts_of_programs;
use placement::Layout;
pub(crate) use spawn::Birth;

pub(crate) struct Plan {
    pub job: JobPlan,
    pub destinations: Destinations,
    pub profile: Option<PathBuf>,
    pub report: Option<PathBuf>,
    pub rules: Rules,
    pub has_stand_ins: bool,
    /// Lines to print before the job starts.
    pub notices: Vec<String>,
    pub settings: Settings,
    /// What is left of it, for planning the jobs that ranks spawn.
    request: Request,
    /// The CPUs of a `NO_OVER` job, held until its ranks hold them.
    _claims: Claims,
}

impl Plan {
    pub fn new(mut request: Request) -> Result<Self, Refusal> {
        let (settings, layout) = lay_out(&request)?;
        let method = layout.method;
        let notices = notices(&request, &settings, &layout);
        let has_agents = layout.hosts.len() > 1 || layout.own_node.is_none();
        let reach = has_agents.then(|| reach::reach(&request, &settings, method));
        let simulates_nodes = has_agents && method == Method::Fork;
        let inheritable = variables::Inheritable::default();
        let program = |block: &Block| ProgramPlan {
            command: block.command.clone(),
            variables: variables::of_program(
                &request,
                block,
                &settings,
                simulates_nodes,
                (&inheritable, &layout.inheritance),
            ),
            executable: None,
            directory: block.directory.clone().map(PathBuf::into_os_string),
            search_path: block.search_path.clone(),
        };
        let process_sets = request.process_sets.iter();
        let process_sets = process_sets.map(|(name, ranks)| (name.clone(), ranks.to_string()));
        // Process ids alone repeat between containers that share `/dev/shm`.
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let job = JobPlan {
            name: format!("muster_{}_{:x}", std::process::id(), time.as_nanos()),
            hosts: layout.hosts,
            own_node: layout.own_node,
            reach: reach.transpose()?,
            programs: within_limit(request.blocks.iter().map(program).map(Ok))?,
            node_of: layout.node_of,
            app_nums: layout.app_nums,
            binding: layout.binding,
            cpu_set: request.cpu_set.clone(),
            tenant: layout.tenant,
            stdin_rank: request.stdin_rank.unwrap_or(Some(0)),
            merges_stderr: request.merges_stderr,
            shows_bindings: request.shows_bindings,
            uses_pmi_port: request.uses_pmi_port,
            pmix_secret: RandomState::new().hash_one(time),
            pmix_library: settings.text(&settings::PMIX_LIBRARY).map(Into::into),
            sets_open_mpi_variables: settings.text(&settings::RANK_VARIABLES) == Some("all"),
            wants_profile: request.profile.is_some(),
            wants_report: request.report.is_some(),
            is_debugged: mpir::is_being_debugged(),
            is_launcherless: request.is_launcherless,
            universe_size: layout.universe_size,
            memory_kinds: request.memory_kinds.clone(),
            process_sets: process_sets.collect(),
            origin: None,
            use_mpi: UseMpi::of(&settings, request.is_launcherless),
            has_adapted: false.into(),
            tree: OnceCell::new(),
        };
        variables::require_one_checking_mode(&job.programs)?;
        let time_limit = settings.duration(&settings::TIMEOUT);
        Ok(Self {
            rules: Rules {
                time_limit: time_limit.filter(|limit| !limit.is_zero()),
                grace_period: settings
                    .duration(&settings::GRACE_PERIOD)
                    .unwrap_or_default(),
                on_deadlock: match settings.text(&settings::DEADLOCK) {
                    Some("end") => OnDeadlock::End,
                    Some("ignore") => OnDeadlock::Ignore,
                    _ => OnDeadlock::Report,
                },
                keeps_going: request.keeps_going,
                lists_statuses: request.lists_statuses,
            },
            notices,
            _claims: layout.claims,
            has_stand_ins: settings
                .text(&settings::STAND_INS)
                .map_or(request.is_launcherless, |it| it == "on"),
            destinations: std::mem::take(&mut request.destinations),
            profile: request.profile.take(),
            report: request.report.take(),
            settings,
            request,
            job,
        })
    }
}

/// Stops as soon as the programs' copies of the variables are too much.
fn within_limit(
    programs: impl Iterator<Item = Result<ProgramPlan, Refusal>>,
) -> Result<Vec<ProgramPlan>, Refusal> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for program in programs {
        let program = program?;
        bytes += program.bytes();
        check_job_bytes(bytes).map_err(Refusal::usage)?;
        taken.push(program);
    }
    Ok(taken)
}

pub(crate) fn settings(request: &Request) -> Result<Settings, Refusal> {
    let mut settings = Settings::load().map_err(Refusal::usage)?;
    for (setting, value) in &request.settings {
        let outcome = settings.set(setting, value.clone(), Source::Flag(setting.name));
        outcome.map_err(Refusal::usage)?;
    }
    Ok(settings)
}

pub(crate) fn own_name() -> String {
    let host = nix::unistd::gethostname().unwrap_or_else(|_| "localhost".into());
    host.to_string_lossy().into_owned()
}

fn lay_out(request: &Request) -> Result<(Settings, Layout), Refusal> {
    let settings = settings(request)?;
    variables::check_copies(request)?;
    let layout = Layout::new(request, &settings, &own_name())?;
    check_named_ranks(request, layout.app_nums.len() as u32)?;
    Ok((settings, layout))
}

/// The ticket and CPUs of a job that is not to start yet.
pub(crate) fn claims(request: &Request) -> Result<(u64, Claims), Refusal> {
    let (_, layout) = lay_out(request)?;
    Ok((layout.tenant.ticket, layout.claims))
}

/// What `--dry-run` prints.
pub(crate) fn preview(request: &Request) -> Result<String, Refusal> {
    let (_, layout) = lay_out(request)?;
    let mut lines = layout.describe(request);
    if request.shows_bindings {
        lines.extend(layout.predict_bindings(request)?);
    }
    Ok(lines.join("\n") + "\n")
}

/// Refuses a flag that names a rank which the job does not have.
pub(crate) fn check_named_ranks(request: &Request, size: u32) -> Result<(), Refusal> {
    let stdin = ("--stdin".to_owned(), request.stdin_rank.flatten());
    let sets = request.process_sets.iter();
    let sets = sets.map(|(name, ranks)| (format!("--pset {name}"), ranks.last()));
    for (flag, highest) in sets.chain([stdin]) {
        if let Some(rank) = highest.filter(|&rank| rank >= size) {
            let problem = format!("{flag}: there is no rank {rank}; the last is {}", size - 1);
            return Err(Refusal::usage(problem));
        }
    }
    Ok(())
}

fn notices(request: &Request, settings: &Settings, layout: &Layout) -> Vec<String> {
    let mut notices = Vec::new();
    if !request.is_quiet {
        notices.extend_from_slice(settings.warnings());
        notices.extend_from_slice(&layout.notices);
        if !request.ignored.is_empty() {
            notices.push(format!("ignoring {}", request.ignored.join(", ")));
        }
    }
    if request.shows_map {
        notices.extend(layout.describe(request));
    }
    notices
}
