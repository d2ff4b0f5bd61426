//! Finds the hosts of each program: in its own list, the first program's, the hostfile, or the
//! allocation of the surrounding batch job. Where they came from decides how they are reached.

use muster_mapping::{Host, Hosts, Namesakes};
use muster_settings::{self as settings, Settings, Source, text};

use crate::cli::{Block, Request};
use crate::refusal::Refusal;
use crate::remote_shell::Method;
use crate::scheduler::Allocation;

/// The lists, from that of the first program on; [`list_numbers`] tells which program has which.
/// `None` stands for this machine, with no slots given. Unless nodes are simulated, all its names
/// have become `own_name`.
pub(crate) fn of_programs(
    request: &Request,
    settings: &Settings,
    own_name: &str,
) -> Result<(Vec<Option<Hosts>>, Method), Refusal> {
    let mut method = crate::reach::chosen_method(settings);
    if request.is_lone {
        return Ok((vec![None], method.unwrap_or(Method::Ssh)));
    }
    let (merges_own_names, alias) = (method != Some(Method::Fork), Allocation::own_alias());
    let is_own = move |host: &Host| host.is_local(own_name) || Some(&host.name) == alias.as_ref();
    let with_one_own_name = |mut hosts: Hosts| {
        hosts.rename(|host| (merges_own_names && is_own(host)).then(|| own_name.into()));
        hosts
    };
    let mut lists = listed(request, settings, with_one_own_name)?;

    let is_other = |host: &Host| host.name != own_name;
    let lists_others = lists.iter().flatten().flat_map(Hosts::iter).any(is_other);
    if (lists.contains(&None) || (lists_others && method.is_none()))
        && let Some(allocation) = Allocation::of_this_job().map_err(Refusal::usage)?
    {
        let allocated = with_one_own_name(allocation.hosts);
        if method.is_none() && adopt_names(&mut lists, &allocated, own_name) {
            method = Some(Method::Scheduler(allocation.scheduler));
        }
        for list in &mut lists {
            list.get_or_insert_with(|| allocated.clone());
        }
    }
    Ok((lists, method.unwrap_or(Method::Ssh)))
}

/// For each program, the index of its list.
pub(super) fn list_numbers(request: &Request) -> Vec<usize> {
    distinct_lists(request).1
}

/// Programs share a list where they can, so that many programs on many hosts cost only their sum.
fn distinct_lists(request: &Request) -> (Vec<&Hosts>, Vec<usize>) {
    let mut lists = vec![&request.blocks[0].hosts];
    let mut numbers = Vec::new();
    for Block { hosts, .. } in &request.blocks {
        if !hosts.is_empty() && lists.last() != Some(&hosts) {
            lists.push(hosts);
        }
        numbers.push(if hosts.is_empty() { 0 } else { lists.len() - 1 });
    }
    (lists, numbers)
}

/// Obeys `--nolocal`.
pub(super) fn leave_out(lists: &mut [Option<Hosts>], own_name: &str) -> Result<(), Refusal> {
    for list in lists {
        let others = list.get_or_insert_default();
        others.remove(own_name);
        if others.is_empty() {
            return Err(Refusal::usage(
                "no rank may run on this machine, and no other is listed; add -host or -f",
            ));
        }
    }
    Ok(())
}

/// The lists that the user gave.
fn listed(
    request: &Request,
    settings: &Settings,
    tidy: impl Fn(Hosts) -> Hosts,
) -> Result<Vec<Option<Hosts>>, Refusal> {
    let first = &request.blocks[0].hosts;
    // `-host` is a flag, and so beats a hostfile from a variable or from muster.toml.
    let is_flag = matches!(settings.source(&settings::HOSTFILE), Source::Flag(_));
    let path = settings.text(&settings::HOSTFILE);
    let path = path.filter(|_| is_flag || first.is_empty());
    let hostfile = path.map(read_hostfile).transpose()?.map(&tidy);
    let given = |list: &Hosts| (!list.is_empty()).then(|| tidy(list.clone()));
    let mut lists = Vec::from_iter(distinct_lists(request).0.into_iter().map(given));
    if let Some(hostfile) = hostfile {
        let narrowed = hostfile.narrow(lists.iter_mut().flatten());
        narrowed.map_err(Refusal::usage)?;
        lists[0].get_or_insert(hostfile);
    }
    Ok(lists)
}

/// If the scheduler can reach every listed host, gives them the names that it knows them by.
fn adopt_names(lists: &mut [Option<Hosts>], allocated: &Hosts, own_name: &str) -> bool {
    let namesakes = Namesakes::among(allocated.iter());
    let known_name = |host: &Host| {
        let known = namesakes.find(&host.name)?;
        // Only a remote shell can log in as somebody else, or at another port.
        (host.user.is_none() && host.port.is_none()).then(|| known.name.clone())
    };
    let reaches_all = (lists.iter().flatten().flat_map(Hosts::iter))
        .all(|host| host.name == own_name || known_name(host).is_some());
    if reaches_all {
        for list in lists.iter_mut().flatten() {
            list.rename(known_name);
        }
    }
    reaches_all
}

pub(super) fn read_hostfile(path: &str) -> Result<Hosts, Refusal> {
    let hosts = Hosts::from_hostfile(&String::from_utf8_lossy(&text::read(path.as_ref())?));
    hosts.map_err(|error| Refusal::usage(format!("{path}:{}: {}", error.line, error.problem)))
}
