//! Turns a request into a plan, refusing whatever can be known to fail before anything starts.

mod hosts;
mod placement;
mod program;

use muster_settings::{self as settings, Settings, Source};

use crate::cli::Request;
use crate::front::{Destinations, Rules};
use crate::node::NodePlan;
use crate::refusal::Refusal;
use placement::Layout;

pub(crate) struct Plan {
    pub node: NodePlan,
    pub destinations: Destinations,
    pub stdin_rank: Option<u32>,
    pub rules: Rules,
    /// Lines to print before the job starts.
    pub notices: Vec<String>,
}

impl Plan {
    pub fn new(request: Request) -> Result<Self, Refusal> {
        let mut settings = Settings::load().map_err(Refusal::usage)?;
        for (setting, value) in &request.settings {
            let outcome = settings.set(setting, value.clone(), Source::Flag(setting.name));
            outcome.map_err(Refusal::usage)?;
        }
        let host = nix::unistd::gethostname().unwrap_or_else(|_| "localhost".into());
        let host = host.to_string_lossy().into_owned();
        let layout = Layout::new(&request, &settings, &host, false)?;
        if let Some(other) = layout.hosts.iter().find(|other| other.name != host) {
            let problem = format!("host {} is not this machine", other.name);
            return Err(Refusal::usage(problem));
        }
        let map = request.shows_map.then(|| layout.describe(&request));
        let cpus = layout.own_cpus(&request)?;
        let node = NodePlan {
            programs: program::prepare_all(&request, &settings, &layout.app_nums, &host)?,
            host,
            app_nums: layout.app_nums,
            cpus,
            merges_stderr: request.merges_stderr,
            uses_pmi_port: request.uses_pmi_port,
            sets_open_mpi_variables: settings.text(&settings::RANK_VARIABLES) == Some("all"),
            universe_size: layout.universe_size,
            memory_kinds: request.memory_kinds.clone(),
        };
        let stdin_rank = request.stdin_rank.unwrap_or(Some(0));
        if let Some(rank) = stdin_rank.filter(|&rank| rank >= node.size()) {
            let last = node.size() - 1;
            let problem = format!("--stdin: there is no rank {rank}; the last is {last}");
            return Err(Refusal::usage(problem));
        }
        let time_limit = settings.duration(&settings::TIMEOUT);
        Ok(Self {
            rules: Rules {
                time_limit: time_limit.filter(|limit| !limit.is_zero()),
                grace_period: settings
                    .duration(&settings::GRACE_PERIOD)
                    .unwrap_or_default(),
                keeps_going: request.keeps_going,
                lists_statuses: request.lists_statuses,
            },
            notices: notices(&request, &settings, map, &node),
            destinations: request.destinations,
            node,
            stdin_rank,
        })
    }
}

fn notices(
    request: &Request,
    settings: &Settings,
    map: Option<Vec<String>>,
    node: &NodePlan,
) -> Vec<String> {
    let mut notices = Vec::new();
    if !request.is_quiet {
        notices.extend_from_slice(settings.warnings());
        if !request.ignored.is_empty() {
            notices.push(format!("ignoring {}", request.ignored.join(", ")));
        }
    }
    let host = &node.host;
    notices.extend(map.into_iter().flatten());
    if request.shows_bindings {
        notices.extend(
            (0..node.app_nums.len()).map(|rank| match node.cpus.get(rank) {
                Some(cpus) => format!("rank {rank} on {host} is bound to CPUs {cpus}"),
                None => format!("rank {rank} on {host} is not bound"),
            }),
        );
    }
    notices
}
