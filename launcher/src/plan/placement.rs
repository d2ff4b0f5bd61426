//! Gathers hosts and policies from the request and the settings, and has them mapped.
//!
//! The machine's topology is read only if a flag needs it.

use std::path::Path;
use std::thread::available_parallelism;

use muster_mapping::{BindTo, Binding, CpuSet, Demand, Host, Hosts, JobMap, Placement, Topology};
use muster_settings::{self as settings, Settings, Source, text};

use crate::cli::{Block, Request, Universe};
use crate::refusal::Refusal;
use crate::sys::cpus;

pub(super) struct Layout {
    pub app_nums: Vec<u32>,
    pub cpus: Vec<CpuSet>,
    pub universe_size: Option<u32>,
}

impl Layout {
    pub fn new(request: &Request, settings: &Settings, own_name: &str) -> Result<Self, Refusal> {
        let machine = Machine::new(request, settings)?;
        let listed = listed_hosts(request, settings, own_name)?;
        let placement = Placement {
            spread: request.map_by.spread,
            per_node: machine.ranks_per_node()?,
            forbid_oversubscription: request.map_by.oversubscribe == Some(false),
        };
        let needs_cpu_count = placement.forbid_oversubscription
            || matches!(request.universe, Some(Universe::Slots))
            || request
                .blocks
                .iter()
                .any(|block| !block.soft_sizes.is_empty());
        let own_slots = if needs_cpu_count { machine.slots()? } else { 1 };
        let mut this_machine = Hosts::default();
        this_machine
            .push(Host::new(own_name, own_slots))
            .map_err(Refusal::usage)?;

        let slots = |hosts: &Hosts| {
            let slots = hosts
                .iter()
                .map(|host| placement.per_node.unwrap_or(host.slots));
            slots.fold(0, u32::saturating_add)
        };
        let mut demands = Vec::new();
        for (block, listed) in request.blocks.iter().zip(&listed) {
            let hosts = listed.as_ref().unwrap_or(&this_machine);
            let has_slots = listed.is_some() || placement.per_node.is_some();
            // Programs that share a list would leave each other nothing.
            let fills_slots = has_slots && (request.blocks.len() == 1 || !block.hosts.is_empty());
            let ranks = match block.soft_sizes[..] {
                [] if fills_slots => block.ranks,
                [] => block.ranks.or(Some(1)),
                _ => Some(soft_size(block, block.ranks.unwrap_or(slots(hosts)))?),
            };
            demands.push(Demand { ranks, hosts });
        }
        let map = JobMap::place(&demands, placement).map_err(Refusal::usage)?;
        Ok(Self {
            // Every node of the map is this machine.
            app_nums: map.ranks.iter().map(|place| place.program).collect(),
            cpus: machine.bind(map.ranks.len())?,
            universe_size: request.universe.map(|universe| match universe {
                Universe::Size(size) => size,
                Universe::Slots => slots(demands[0].hosts).max(map.ranks.len() as u32),
            }),
        })
    }
}

fn soft_size(block: &Block, most: u32) -> Result<u32, Refusal> {
    let sizes = block.soft_sizes.iter().filter(|(first, ..)| *first <= most);
    let largest = sizes.map(|&(first, last, step)| first + (last.min(most) - first) / step * step);
    let problem = || Refusal::usage(format!("-soft allows no size from 1 to {most}; raise -n"));
    largest.max().filter(|&size| size > 0).ok_or_else(problem)
}

/// The hosts of each program, if any were listed.
fn listed_hosts(
    request: &Request,
    settings: &Settings,
    own_name: &str,
) -> Result<Vec<Option<Hosts>>, Refusal> {
    if request.map_by.no_local {
        return Err(Refusal::usage(
            "no rank may run on this machine, and Muster cannot start ranks on others",
        ));
    }
    let first = &request.blocks[0].hosts;
    // `-host` is a flag, and so beats a hostfile from a variable or from muster.toml.
    let is_flag = matches!(settings.source(&settings::HOSTFILE), Source::Flag(_));
    let path = settings
        .text(&settings::HOSTFILE)
        .filter(|_| is_flag || first.is_empty());
    let hostfile = path
        .map(|path| read_hostfile(Path::new(path)))
        .transpose()?;
    let of_block = |block: &Block| {
        let list = [&block.hosts, first]
            .into_iter()
            .find(|list| !list.is_empty());
        let hosts = match (&hostfile, list) {
            (Some(file), Some(list)) => Some(file.narrowed_to(list).map_err(Refusal::usage)?),
            (file, list) => file.as_ref().or(list).cloned(),
        };
        if let Some(other) = hosts
            .iter()
            .flat_map(Hosts::iter)
            .find(|h| !h.is_local(own_name))
        {
            let origin = path.filter(|_| list.is_none());
            return Err(Refusal::usage(format!(
                "{}: host {} is not this machine ({own_name}), and Muster cannot start ranks on \
                 others; list only localhost",
                origin.unwrap_or("-host"),
                other.name
            )));
        }
        Ok(hosts)
    };
    request.blocks.iter().map(of_block).collect()
}

fn read_hostfile(path: &Path) -> Result<Hosts, Refusal> {
    Hosts::from_hostfile(&String::from_utf8_lossy(&text::read(path)?)).map_err(|error| {
        Refusal::usage(format!(
            "{}:{}: {}",
            path.display(),
            error.line,
            error.problem
        ))
    })
}

/// Answers the questions that need this machine's CPUs.
struct Machine<'a> {
    request: &'a Request,
    binding: Binding,
}

impl<'a> Machine<'a> {
    fn new(request: &'a Request, settings: &Settings) -> Result<Self, Refusal> {
        let bind_to = settings.text(&settings::BIND_TO).map(str::parse::<BindTo>);
        let source = settings.source(&settings::BIND_TO);
        let bind_to = bind_to
            .transpose()
            .map_err(|why| Refusal::usage(format!("{source}: {why}")))?;
        let binding = Binding {
            map_by: request.map_by.clone(),
            bind_to,
            fill: request.fills_domains,
        };
        Ok(Self { request, binding })
    }

    fn topology(&self) -> Result<Topology, Refusal> {
        let allowed = cpus::allowed();
        let allowed = allowed.map_err(|why| Refusal::system("cannot list the CPUs", &why))?;
        let mut topology = Topology::of_this_machine(allowed);
        if let Some(cpus) = &self.request.cpu_set {
            topology.restrict(cpus.clone()).map_err(Refusal::usage)?;
        }
        Ok(topology)
    }

    /// The ranks that fit without sharing a CPU.
    fn slots(&self) -> Result<u32, Refusal> {
        let cpus = self.topology()?.objects(self.binding.cpu_level());
        // This also knows the CPU quota of a container.
        let quota = available_parallelism().map_or(usize::MAX, usize::from);
        let cpus = cpus.map_err(Refusal::usage)?.len().min(quota) as u32;
        Ok((cpus / self.binding.map_by.cpus_per_rank.unwrap_or(1)).max(1))
    }

    fn ranks_per_node(&self) -> Result<Option<u32>, Refusal> {
        let map_by = &self.binding.map_by;
        match (self.request.per_node, map_by.per_object, map_by.level) {
            (None, Some(each), Some(level)) => {
                let objects = self.topology()?.objects(level).map_err(Refusal::usage)?;
                Ok(Some(each.saturating_mul(objects.len() as u32)))
            }
            (per_node, each, _) => Ok(per_node.or(each)),
        }
    }

    fn bind(&self, ranks: usize) -> Result<Vec<CpuSet>, Refusal> {
        if !self.binding.pins() && self.request.cpu_set.is_none() {
            return Ok(Vec::new());
        }
        self.binding
            .assign(&self.topology()?, ranks)
            .map_err(Refusal::usage)
    }
}
