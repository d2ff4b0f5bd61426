//! Places spawned ranks on the hosts that `mpiexec` was given, where fewest run for their slots.

use std::collections::{BTreeMap, HashMap, HashSet};

use muster_mapping::{Host, Hosts, Namesakes};

use super::known::Known;
use super::turns::Turns;
use super::{Command, bad_hint};
use crate::cli::{Block, MOST_LISTED_HOSTS, add_soft_sizes};
use crate::job::{JobPlan, Reach};
use crate::plan::placement::soft_size;
use crate::plan::{Plan, hosts};
use crate::refusal::Refusal;
use crate::remote_shell::Method;

/// The hosts to choose from, and what has been placed on them.
pub(super) struct Pool<'a> {
    first: &'a Plan,
    known: &'a Known,
    /// Among the first job's hosts and the listed ones.
    namesakes: Namesakes<'a>,
    by_name: HashMap<&'a str, &'a Host>,
    /// Of the listed hosts, and the index of each there.
    turns: Turns<'a>,
    index_of: HashMap<&'a str, usize>,
    /// Those that commands have named, so that each is read once.
    hostfiles: HashMap<String, Hosts>,
    named_hosts: usize,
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
        known: &'a Known,
        running: impl Iterator<Item = &'b JobPlan>,
    ) -> Self {
        let mut load = HashMap::new();
        for job in running {
            for ranks in job.node_of.chunk_by(|a, b| a == b) {
                let name = job.hosts[ranks[0] as usize].name.clone();
                *load.entry(name).or_default() += ranks.len() as u32;
            }
        }
        let all = first.job.hosts.iter().chain(&known.listed);
        let names = known.listed.iter().map(|host| &*host.name);
        Self {
            first,
            known,
            namesakes: Namesakes::among(all.clone()),
            by_name: all.rev().map(|host| (&*host.name, host)).collect(),
            turns: Turns::new(&known.listed, |host| load_of(&load, host)),
            index_of: names.zip(0..).collect(),
            hostfiles: HashMap::new(),
            named_hosts: 0,
            load,
            used: Vec::new(),
            node_of: Vec::new(),
            node_named: HashMap::new(),
        }
    }

    /// Whether `mpiexec` starts the ranks of `host` itself.
    pub(super) fn is_own(&self, host: &Host) -> bool {
        let job = &self.first.job;
        match job.own_node {
            Some(node) => job.hosts[node as usize].name == host.name,
            None => self.known.method != Method::Fork && host.name == self.known.own_name,
        }
    }

    pub(super) fn reach(&self) -> Result<Reach, Refusal> {
        let Plan {
            job,
            request,
            settings,
            ..
        } = self.first;
        let mut reach = crate::reach::reach(request, settings, self.known.method)?;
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
    fn named_by(&mut self, command: &Command<'_>) -> Result<Option<Vec<Host>>, Refusal> {
        let mut named = Hosts::default();
        for key in ["host", "hosts"] {
            if let Some(list) = command.text_hint(key) {
                named.push_list(&list).map_err(|why| bad_hint(key, why))?;
            }
        }
        if let Some(path) = command.text_hint("hostfile").filter(|_| named.is_empty()) {
            named = match self.hostfiles.get(&path) {
                Some(listed) => listed.clone(),
                None => hosts::read_hostfile(&path)?,
            };
            self.hostfiles.insert(path, named.clone());
        }
        if named.is_empty() {
            return Ok(None);
        }
        self.named_hosts += named.iter().len();
        if self.named_hosts > MOST_LISTED_HOSTS {
            return Err(Refusal::usage(format!(
                "the programs' lists together pass the limit of {MOST_LISTED_HOSTS} hosts; \
                 give the hosts to mpiexec instead"
            )));
        }
        let (is_real, own_name) = (self.known.method != Method::Fork, &self.known.own_name);
        named.rename(|host| match self.namesakes.find(&host.name) {
            Some(known) => Some(known.name.clone()),
            None => (is_real && host.is_local(own_name)).then(|| own_name.clone()),
        });
        let mut hosts = named.merged();
        for host in &mut hosts {
            if let Some(known) = self.by_name.get(&*host.name) {
                host.user = host.user.take().or_else(|| known.user.clone());
                host.port = host.port.or(known.port);
                host.max_slots = host.max_slots.or(known.max_slots);
            }
        }
        Ok(Some(hosts))
    }

    /// Places the ranks of one command, and says how many there are.
    pub(super) fn place(&mut self, command: &Command<'_>) -> Result<u32, Refusal> {
        let Some(named) = self.named_by(command)? else {
            let size = ranks_of(command, self.turns.free_slots())?;
            let is_strict = self.first.request.map_by.oversubscribe == Some(false);
            let has_room = |host: &Host, taken| match is_strict {
                true => taken < host.slots,
                false => host.max_slots.is_none_or(|most| taken < most),
            };
            for (index, ranks) in deal(size, || self.turns.deal(has_room))? {
                self.add(&self.known.listed[index], ranks);
            }
            return Ok(size);
        };
        let load = |host: &Host| load_of(&self.load, host);
        let size = ranks_of(command, Turns::new(&named, load).free_slots())?;
        // Hosts that are named get their slots' worth, however busy they are.
        let mut turns = Turns::new(&named, |_| 0);
        let has_room =
            |host: &Host, taken| host.max_slots.is_none_or(|most| load(host) + taken < most);
        for (index, ranks) in deal(size, || turns.deal(has_room))? {
            self.add(&named[index], ranks);
            if let Some(&listed) = self.index_of.get(&*named[index].name) {
                self.turns.take(listed, ranks);
            }
        }
        Ok(size)
    }

    fn add(&mut self, host: &Host, ranks: u32) {
        let node = *self.node_named.entry(host.name.clone()).or_insert_with(|| {
            self.used.push(host.clone());
            self.used.len() as u32 - 1
        });
        self.node_of.extend((0..ranks).map(|_| node));
        *self.load.entry(host.name.clone()).or_default() += ranks;
    }
}

fn load_of(load: &HashMap<String, u32>, host: &Host) -> u32 {
    load.get(&host.name).copied().unwrap_or(0)
}

/// How many of `size` ranks each host gets, by its index.
fn deal(
    size: u32,
    mut next: impl FnMut() -> Option<usize>,
) -> Result<BTreeMap<usize, u32>, Refusal> {
    let mut counts = BTreeMap::new();
    for placed in 0..size {
        let index = next().ok_or_else(|| {
            Refusal::usage(format!(
                "cannot place {size} ranks, as the hosts have room for {placed} more; \
                 spawn fewer, or allow oversubscription"
            ))
        })?;
        *counts.entry(index).or_default() += 1;
    }
    Ok(counts)
}

fn ranks_of(command: &Command<'_>, free_slots: u64) -> Result<u32, Refusal> {
    let (asked, free) = (command.given.processes, free_slots.try_into());
    match command.text_hint("soft") {
        Some(text) => soft(&text, asked, free.unwrap_or(u32::MAX)),
        None => Ok(asked),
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
