//! The hosts that `mpiexec` was given, as spawned ranks may use them.

use std::collections::HashSet;
use std::thread::available_parallelism;

use muster_mapping::Host;

use crate::cli::Request;
use crate::plan::{Plan, beowulf, hosts, own_name};
use crate::refusal::Refusal;
use crate::remote_shell::Method;

pub(super) struct Known {
    pub own_name: String,
    pub method: Method,
    /// Each is there once.
    pub listed: Vec<Host>,
}

impl Known {
    pub fn new(first: &Plan) -> Result<Self, Refusal> {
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
        Ok(Self {
            own_name,
            method,
            listed,
        })
    }
}
