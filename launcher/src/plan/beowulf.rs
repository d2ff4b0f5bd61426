//! Where the job-map variables enter a plan.
//!
//! If the job has a size and no flag places its ranks, the variables make the whole map, as they do
//! for `beomap`. Otherwise they narrow the hosts over which the flags deal, and `NO_OVER` has the
//! last word on the result.

use std::collections::HashSet;
use std::iter::repeat_n;

use muster_mapping::beowulf::{Choice, Choices, MASTER, Mapper, Nodes, Size};
use muster_mapping::{Hosts, JobMap};

use crate::cli::Block;
use crate::job_map::{Claims, Site, flags_place};
use crate::refusal::Refusal;

pub(super) struct Beowulf<'a> {
    site: Site<'a>,
    choices: &'a Choices,
    own_name: &'a str,
    claims: Option<Claims>,
    warning: Option<String>,
}

impl<'a> Beowulf<'a> {
    pub fn new(site: Site<'a>, choices: &'a Choices, own_name: &'a str) -> Self {
        Self {
            site,
            choices,
            own_name,
            claims: None,
            warning: None,
        }
    }

    /// The size of a program that has no `-n`.
    pub fn ranks(&self) -> Option<u32> {
        match (&self.choices.size, self.site.request.blocks.len()) {
            (Some(Size::Ranks(ranks)), 1) => Some(*ranks),
            _ => None,
        }
    }

    /// Returns the whole map, or else changes the lists of hosts.
    pub fn shape(&mut self, listed: &mut [Option<Hosts>]) -> Result<Option<JobMap>, Refusal> {
        let request = self.site.request;
        let nodes = Nodes::new(
            self.own_name,
            listed[0].as_ref().unwrap_or(&Hosts::default()),
        );
        let mapper = Mapper::new(self.choices, &nodes).map_err(Refusal::usage)?;
        if !flags_place(request) && (self.choices.size.is_some() || request.is_launcherless) {
            let map = self.map(&mapper)?;
            let size = |block: &Block| match request.blocks.len() {
                1 => map.len(),
                _ => block.ranks.unwrap_or(1) as usize,
            };
            let programs = (0..).zip(&request.blocks);
            let programs = programs.flat_map(|(program, block)| repeat_n(program, size(block)));
            return Ok(Some(nodes.job_map(&map, programs)));
        }
        if matches!(self.choices.size, Some(Size::AllCpus | Size::AllNodes)) {
            let mut hosts = Hosts::default();
            for (host, share) in nodes.hosts().iter().zip(nodes.shares(&self.map(&mapper)?)) {
                if share > 0 {
                    let mut host = host.clone();
                    host.slots = share;
                    hosts.push(host).map_err(Refusal::usage)?;
                }
            }
            listed[0] = Some(hosts);
            return Ok(None);
        }
        leave_out_barred(self.choices, listed, self.own_name)?;
        Ok(None)
    }

    fn map(&mut self, mapper: &Mapper<'_>) -> Result<Vec<usize>, Refusal> {
        let findings = self.site.map(mapper)?;
        (self.claims, self.warning) = (Some(findings.claims), findings.warning);
        findings.map
    }

    /// Claims the CPUs of a map that flags made, and returns the lines to print.
    pub fn finish(
        mut self,
        map: &JobMap,
        listed: &[Option<Hosts>],
    ) -> Result<(Claims, Vec<String>), Refusal> {
        if self.claims.is_none() && self.choices.has(Choice::NoOver) {
            let (mut hosts, mut names) = (Hosts::default(), HashSet::new());
            for host in listed.iter().flatten().flat_map(Hosts::merged) {
                if names.insert(host.name.clone()) {
                    hosts.push(host).map_err(Refusal::usage)?;
                }
            }
            let nodes = Nodes::new(self.own_name, &hosts);
            let cpus = nodes.cpus_of(map, self.site.tenant.cpus_per_rank);
            self.map(&Mapper::exclusive(cpus.map_err(Refusal::usage)?, &nodes))?;
        }
        let lines = self.notice().into_iter().chain(self.warning).collect();
        Ok((self.claims.unwrap_or_default(), lines))
    }

    /// Names as plain as `NP` get set by accident.
    fn notice(&self) -> Option<String> {
        let is_lent = self.site.tenant.ticket != self.site.tenant.job;
        let is_plain = |choice| choice != Choice::Map && !(is_lent && choice == Choice::NoOver);
        let plain = self.choices.variables().filter(|it| is_plain(it.choice));
        let plain: Vec<_> = plain.map(ToString::to_string).collect();
        (!plain.is_empty() && !self.site.request.is_launcherless)
            .then(|| format!("following {} from the environment", plain.join(" ")))
    }
}

/// Takes the hosts that the variables rule out off each list.
pub(super) fn leave_out_barred(
    choices: &Choices,
    listed: &mut [Option<Hosts>],
    own_name: &str,
) -> Result<(), Refusal> {
    let nodes = Nodes::new(own_name, listed[0].as_ref().unwrap_or(&Hosts::default()));
    let mapper = Mapper::new(choices, &nodes).map_err(Refusal::usage)?;
    let barred = (nodes.hosts().iter().enumerate()).filter(|&(node, _)| !mapper.allows(node));
    let barred: HashSet<&str> = barred.map(|(_, host)| &*host.name).collect();
    for list in listed {
        if let Some(hosts) = list {
            hosts.retain(|host| !barred.contains(&*host.name));
        }
        list.take_if(|hosts| hosts.is_empty());
        if list.is_none() && !mapper.allows(MASTER) {
            return Err(Refusal::usage(
                "NO_LOCAL leaves a program no host; list another for it",
            ));
        }
    }
    Ok(())
}
