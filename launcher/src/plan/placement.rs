//! Gathers hosts and policies from the request and the settings, and has them mapped.
//!
//! The machine's topology is read only if a flag needs it.

use std::collections::HashMap;
use std::thread::available_parallelism;

use muster_mapping::{BindTo, Binding, Demand, Host, Hosts, JobMap, Placement, Spread, Topology};
use muster_settings::{self as settings, Settings};

use super::beowulf::Beowulf;
use super::hosts;
use crate::cli::{Block, Request, Universe};
use crate::job_map::{self, Claims, Inheritance, Site};
use crate::load::Tenant;
use crate::node::topology;
use crate::refusal::Refusal;
use crate::remote_shell::Method;

pub(super) struct Layout {
    /// One for each node that has ranks.
    pub hosts: Vec<Host>,
    /// The node whose ranks `mpiexec` starts itself.
    pub own_node: Option<u32>,
    /// How the other nodes are reached.
    pub method: Method,
    pub node_of: Vec<u32>,
    pub app_nums: Vec<u32>,
    pub binding: Binding,
    pub universe_size: Option<u32>,
    pub tenant: Tenant,
    pub claims: Claims,
    pub inheritance: Inheritance,
    /// What the job-map variables did.
    pub notices: Vec<String>,
}

impl Layout {
    pub fn new(request: &Request, settings: &Settings, own_name: &str) -> Result<Self, Refusal> {
        let machine = Machine::new(request, settings)?;
        let choices = job_map::choices(request)?;
        let (mut listed, method) = hosts::of_programs(request, settings, own_name)?;
        let tenant = job_map::tenant(request, choices.as_ref());
        let site = Site {
            request,
            settings,
            method,
            tenant,
        };
        let mut beowulf = choices.as_ref().map(|it| Beowulf::new(site, it, own_name));
        let whole_map = match &mut beowulf {
            Some(beowulf) => beowulf.shape(&mut listed)?,
            None if request.map_by.no_local => {
                hosts::leave_out(&mut listed, own_name).map(|()| None)?
            }
            None => None,
        };
        let spans = request.map_by.spread == Spread::Span || request.rank_by == Some(Spread::Span);
        let placement = Placement {
            spread: request.map_by.spread,
            rank_by: request.rank_by,
            objects_per_node: if spans { machine.objects()? } else { 1 },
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
            let hosts = hosts.merged().into_iter();
            let slots = hosts.map(|host| placement.per_node.unwrap_or(host.slots));
            slots.fold(0, u32::saturating_add)
        };
        let lists = listed.iter().map(|it| it.as_ref().unwrap_or(&this_machine));
        let lists = Vec::from_iter(lists.map(|hosts| (hosts, slots(hosts))));
        let mut demands = Vec::new();
        for (block, list) in request.blocks.iter().zip(hosts::list_numbers(request)) {
            let (hosts, slots) = lists[list];
            let has_slots = listed[list].is_some() || placement.per_node.is_some();
            // Programs that share a list would leave each other nothing.
            let fills_slots = has_slots && (request.blocks.len() == 1 || !block.hosts.is_empty());
            let asked = block.ranks.or(beowulf.as_ref().and_then(Beowulf::ranks));
            let ranks = match block.soft_sizes[..] {
                [] if fills_slots => asked,
                [] => asked.or(Some(1)),
                _ => Some(soft_size(block, asked.unwrap_or(slots))?),
            };
            demands.push(Demand { ranks, hosts });
        }
        let is_simulated =
            method == Method::Fork && whole_map.is_none() && listed.iter().any(Option::is_some);
        let map = whole_map.map_or_else(|| JobMap::place(&demands, placement), Ok);
        let map = map.map_err(Refusal::usage)?;
        let finished = beowulf.map(|beowulf| beowulf.finish(&map, &listed));
        let (claims, notices) = finished.transpose()?.unwrap_or_default();
        let own_node = map.nodes.iter().position(|host| host.name == own_name);
        Ok(Self {
            own_node: own_node.filter(|_| !is_simulated).map(|node| node as u32),
            hosts: map.nodes,
            method,
            node_of: map.ranks.iter().map(|place| place.node).collect(),
            app_nums: map.ranks.iter().map(|place| place.program).collect(),
            binding: machine.binding,
            tenant,
            claims,
            // Rank 0 of a launcherless job has seen the variables, so every rank must.
            inheritance: Inheritance::new(choices.as_ref().filter(|_| !request.is_launcherless)),
            notices,
            universe_size: request.universe.map(|universe| match universe {
                Universe::Size(size) => size,
                Universe::Slots => lists[0].1.max(map.ranks.len() as u32),
            }),
        })
    }

    /// Each rank's CPUs, on nodes that are like this machine.
    pub fn predict_bindings(&self, request: &Request) -> Result<Vec<String>, Refusal> {
        let topology = topology(request.cpu_set.as_ref())?;
        let mut sizes = vec![0; self.hosts.len()];
        self.node_of.iter().for_each(|&n| sizes[n as usize] += 1);
        let assign = |size| self.binding.assign(&topology, size).map(Vec::into_iter);
        let cpus: Result<Vec<_>, _> = sizes.into_iter().map(assign).collect();
        let mut cpus = cpus.map_err(Refusal::usage)?;
        let is_bound = self.binding.pins() || request.cpu_set.is_some();
        let predict = |(rank, &node): (usize, &u32)| {
            let host = &self.hosts[node as usize].name;
            match cpus[node as usize].next().filter(|_| is_bound) {
                Some(cpus) => format!("rank {rank} on {host} would be bound to CPUs {cpus}"),
                None => format!("rank {rank} on {host} would not be bound"),
            }
        };
        Ok(self.node_of.iter().enumerate().map(predict).collect())
    }

    /// The map in words: a line for each program on each node.
    pub fn describe(&self, request: &Request) -> Vec<String> {
        let (mut groups, mut group_of) = (Vec::new(), HashMap::new());
        for (rank, key) in (0..).zip(self.node_of.iter().zip(&self.app_nums)) {
            let group = *group_of.entry(key).or_insert_with(|| {
                groups.push((key, Vec::new()));
                groups.len() - 1
            });
            groups[group].1.push(rank);
        }
        let describe = |((&node, &program), ranks): ((&u32, &u32), Vec<u32>)| {
            let host = &self.hosts[node as usize].name;
            let program = request.blocks[program as usize].command[0].display();
            let runs = ranks.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            let list = runs.collect::<Vec<_>>().join(",");
            match ranks.len() {
                1 => format!("rank {list} on {host} runs {program}"),
                _ => format!("ranks {list} on {host} run {program}"),
            }
        };
        groups.into_iter().map(describe).collect()
    }
}

pub(super) fn soft_size(block: &Block, most: u32) -> Result<u32, Refusal> {
    let sizes = block.soft_sizes.iter().filter(|(first, ..)| *first <= most);
    let largest = sizes.map(|&(first, last, step)| first + (last.min(most) - first) / step * step);
    let problem = || Refusal::usage(format!("-soft allows no size from 1 to {most}; raise -n"));
    largest.max().filter(|&size| size > 0).ok_or_else(problem)
}

/// Answers the questions that need this machine's CPUs. Other nodes are taken to be alike.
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
        topology(self.request.cpu_set.as_ref())
    }

    /// The ranks that fit without sharing a CPU.
    fn slots(&self) -> Result<u32, Refusal> {
        let cpus = self.topology()?.objects(self.binding.cpu_level());
        // This also knows the CPU quota of a container.
        let quota = available_parallelism().map_or(usize::MAX, usize::from);
        let cpus = cpus.map_err(Refusal::usage)?.len().min(quota) as u32;
        Ok((cpus / self.binding.map_by.cpus_per_rank.unwrap_or(1)).max(1))
    }

    /// How many objects of `--map-by` a node has.
    fn objects(&self) -> Result<u32, Refusal> {
        let Some(level) = self.binding.map_by.level else {
            return Ok(1);
        };
        let objects = self.topology()?.objects(level).map_err(Refusal::usage)?;
        Ok(objects.len() as u32)
    }

    fn ranks_per_node(&self) -> Result<Option<u32>, Refusal> {
        match (self.request.per_node, self.binding.map_by.per_object) {
            (None, Some(each)) => Ok(Some(each.saturating_mul(self.objects()?))),
            (per_node, _) => Ok(per_node),
        }
    }
}
