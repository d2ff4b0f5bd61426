//! Places spawned ranks on the hosts that `mpiexec` was given, where fewest run for their slots.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::thread::available_parallelism;

use muster_mapping::{Host, Hosts, Namesakes};

use super::{Command, bad_hint};
use crate::cli::{Block, Request, add_soft_sizes};
use crate::job::{JobPlan, Reach};
use crate::plan::placement::soft_size;
use crate::plan::{Plan, beowulf, hosts, own_name};
use crate::refusal::Refusal;
use crate::remote_shell::Method;

/// The hosts to choose from, and what has been placed on them.
pub(super) struct Pool<'a> {
    first: &'a Plan,
    own_name: String,
    method: Method,
    listed: Vec<Host>,
    /// How many ranks each host has, of all jobs.
    load: HashMap<String, u32>,
    /// The new job's hosts, and the index of each rank's.
    pub used: Vec<Host>,
    pub node_of: Vec<u32>,
    node_named: HashMap<String, u32>,
}

impl<'a> Pool<'a> {
    pub(super) fn new<'b>(
        first: &'a Plan,
        running: impl Iterator<Item = &'b JobPlan>,
    ) -> Result<Self, Refusal> {
        let own_name = own_name();
        // A program that was started alone has run here, whatever hosts its surroundings list.
        let unflagged = first.request.is_lone.then(Request::of_no_flags);
        let request = unflagged.as_ref().unwrap_or(&first.request);
        let (mut lists, method) = hosts::of_programs(request, &first.settings, &own_name)?;
        if first.request.map_by.no_local {
            hosts::leave_out(&mut lists, &own_name)?;
        }
        if let Some(choices) = crate::job_map::choices(&first.request)? {
            beowulf::leave_out_barred(&choices, &mut lists, &own_name)?;
        }
        let cpus = available_parallelism().map_or(1, usize::from) as u32;
        let (mut listed, mut names) = (Vec::new(), HashSet::new());
        for list in lists {
            let hosts = list.map_or_else(|| vec![Host::new(&own_name, cpus)], |it| it.merged());
            for mut host in hosts {
                host.slots = first.request.per_node.unwrap_or(host.slots);
                if names.insert(host.name.clone()) {
                    listed.push(host);
                }
            }
        }
        let mut load = HashMap::new();
        for job in running {
            for (node, ranks) in job
                .node_of
                .chunk_by(|a, b| a == b)
                .map(|it| (it[0], it.len()))
            {
                *load
                    .entry(job.hosts[node as usize].name.clone())
                    .or_default() += ranks as u32;
            }
        }
        Ok(Self {
            first,
            own_name,
            method,
            listed,
            load,
            used: Vec::new(),
            node_of: Vec::new(),
            node_named: HashMap::new(),
        })
    }

    /// Whether `mpiexec` starts the ranks of `host` itself.
    pub(super) fn is_own(&self, host: &Host) -> bool {
        let job = &self.first.job;
        match job.own_node {
            Some(node) => job.hosts[node as usize].name == host.name,
            None => self.method != Method::Fork && host.name == self.own_name,
        }
    }

    pub(super) fn reach(&self) -> Result<Reach, Refusal> {
        let Plan {
            job,
            request,
            settings,
            ..
        } = self.first;
        let mut reach = crate::reach::reach(request, settings, self.method)?;
        // Only `mpiexec` can open the tunnels that spare the logins.
        let with_agents: HashSet<_> = job.hosts.iter().map(|host| &host.name).collect();
        if self
            .used
            .iter()
            .all(|host| with_agents.contains(&host.name) || self.is_own(host))
        {
            reach.fan_out = u32::MAX;
        }
        Ok(reach)
    }

    /// The hosts that a command names, under the names and logins that `mpiexec` knows them by.
    fn named_by(&self, command: &Command<'_>) -> Result<Option<Vec<Host>>, Refusal> {
        let mut named = Hosts::default();
        for key in ["host", "hosts"] {
            if let Some(list) = command.text_hint(key) {
                named.push_list(&list).map_err(|why| bad_hint(key, why))?;
            }
        }
        if let Some(path) = command.text_hint("hostfile").filter(|_| named.is_empty()) {
            named = hosts::read_hostfile(&path)?;
        }
        if named.is_empty() {
            return Ok(None);
        }
        let known = self.first.job.hosts.iter().chain(&self.listed);
        let namesakes = Namesakes::among(known.clone());
        let known: HashMap<_, _> = known.rev().map(|host| (&host.name, host)).collect();
        let is_real = self.method != Method::Fork;
        named.rename(|host| match namesakes.find(&host.name) {
            Some(known) => Some(known.name.clone()),
            None => (is_real && host.is_local(&self.own_name)).then(|| self.own_name.clone()),
        });
        let mut hosts = named.merged();
        for host in &mut hosts {
            if let Some(known) = known.get(&host.name) {
                host.user = host.user.take().or_else(|| known.user.clone());
                host.port = host.port.or(known.port);
                host.max_slots = host.max_slots.or(known.max_slots);
            }
        }
        Ok(Some(hosts))
    }

    /// Places the ranks of one command, and says how many there are.
    pub(super) fn place(&mut self, command: &Command<'_>) -> Result<u32, Refusal> {
        let named = self.named_by(command)?;
        let hosts = named.as_ref().unwrap_or(&self.listed);
        let load = |host: &Host| self.load.get(&host.name).copied().unwrap_or(0);
        let mut size = command.0.processes;
        if let Some(text) = command.text_hint("soft") {
            let free = hosts
                .iter()
                .map(|host| host.slots.saturating_sub(load(host)));
            size = soft(&text, size, free.fold(0, u32::saturating_add))?;
        }
        let is_strict = self.first.request.map_by.oversubscribe == Some(false) && named.is_none();
        // Hosts that are named get their slots' worth, however busy they are.
        let start = |host| if named.is_some() { 0 } else { load(host) };
        let turn =
            |index: usize, taken: u32| Reverse((taken / hosts[index].slots.max(1), index, taken));
        let mut turns: BinaryHeap<_> = (hosts.iter().enumerate())
            .map(|(index, host)| turn(index, start(host)))
            .collect();
        let mut counts = vec![0; hosts.len()];
        for placed in 0..size {
            let has_room = |&Reverse((_, index, _)): &Reverse<(u32, usize, u32)>| {
                let host = &hosts[index];
                let most = if is_strict {
                    Some(host.slots)
                } else {
                    host.max_slots
                };
                most.is_none_or(|most| load(host) + counts[index] < most)
            };
            let next = std::iter::from_fn(|| turns.pop()).find(has_room);
            let Reverse((_, index, taken)) = next.ok_or_else(|| {
                Refusal::usage(format!(
                    "cannot place {size} ranks, as the hosts have room for {placed} more; \
                     spawn fewer, or allow oversubscription"
                ))
            })?;
            counts[index] += 1;
            turns.push(turn(index, taken + 1));
        }
        for (host, count) in hosts.iter().zip(counts).filter(|(_, count)| *count > 0) {
            let node = *self.node_named.entry(host.name.clone()).or_insert_with(|| {
                self.used.push(host.clone());
                self.used.len() as u32 - 1
            });
            self.node_of.extend((0..count).map(|_| node));
            *self.load.entry(host.name.clone()).or_default() += count;
        }
        Ok(size)
    }
}

/// The largest size up to `most` that the list allows and that fits the free slots, or else the
/// smallest.
fn soft(text: &str, most: u32, free: u32) -> Result<u32, Refusal> {
    let mut block = Block::default();
    add_soft_sizes(&mut block, text).map_err(|why| bad_hint("soft", why))?;
    let smallest = block.soft_sizes.iter().filter_map(|&(first, last, step)| {
        Some(if first == 0 { step } else { first }).filter(|&size| size <= last.min(most))
    });
    let size = soft_size(&block, free.min(most)).ok().or(smallest.min());
    size.ok_or_else(|| bad_hint("soft", format!("it allows no size from 1 to {most}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_soft_size_is_the_largest_that_fits_or_else_the_smallest() {
        for (text, free, size) in [
            ("2:16:2", 7, Some(6)),
            ("9,4:8", 1, Some(4)),
            ("0:9:3", 2, Some(3)),
            ("16000000", 0, Some(16_000_000)),
            ("0,0:2:3,17000000", 5, None),
        ] {
            assert_eq!(soft(text, 1 << 24, free).ok(), size, "{text}");
        }
    }
}
