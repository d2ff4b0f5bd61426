//! Finds the hosts of each program, in its own list, the first program's, or the hostfile.

use muster_mapping::Hosts;
use muster_settings::{self as settings, Settings, Source, text};

use crate::cli::{Block, Request};
use crate::refusal::Refusal;

/// `None` stands for this machine, with no slots given. Unless nodes are simulated, all its names
/// have become `own_name`.
pub(super) fn of_programs(
    request: &Request,
    settings: &Settings,
    own_name: &str,
    simulates_nodes: bool,
) -> Result<Vec<Option<Hosts>>, Refusal> {
    let with_one_own_name = |mut hosts: Hosts| {
        if !simulates_nodes {
            hosts.rename(|host| host.is_local(own_name).then(|| own_name.into()));
        }
        hosts
    };
    let first = &request.blocks[0].hosts;
    // `-host` is a flag, and so beats a hostfile from a variable or from muster.toml.
    let is_flag = matches!(settings.source(&settings::HOSTFILE), Source::Flag(_));
    let path = settings.text(&settings::HOSTFILE);
    let path = path.filter(|_| is_flag || first.is_empty());
    let hostfile = path.map(read_hostfile).transpose()?.map(with_one_own_name);

    let of_block = |block: &Block| {
        let list = [&block.hosts, first].into_iter().find(|l| !l.is_empty());
        let mut hosts = match (&hostfile, list.cloned().map(with_one_own_name)) {
            (Some(file), Some(list)) => Some(file.narrowed_to(&list).map_err(Refusal::usage)?),
            (file, list) => list.or_else(|| file.clone()),
        };
        if request.map_by.no_local {
            let others = hosts.get_or_insert_default();
            others.remove(own_name);
            if others.is_empty() {
                return Err(Refusal::usage(
                    "no rank may run on this machine, and no other is listed; add -host or -f",
                ));
            }
        }
        Ok(hosts)
    };
    request.blocks.iter().map(of_block).collect()
}

fn read_hostfile(path: &str) -> Result<Hosts, Refusal> {
    let hosts = Hosts::from_hostfile(&String::from_utf8_lossy(&text::read(path.as_ref())?));
    hosts.map_err(|error| Refusal::usage(format!("{path}:{}: {}", error.line, error.problem)))
}
