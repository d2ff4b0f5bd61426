//! The environment of a program, which is the same on every node.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use muster_settings::{
    BUFFER_LIMIT, CHECK, COMPRESS, COMPRESS_ON_NODE, CONNECT_TIMEOUT, INITIAL_ERRHANDLER,
    INTERFACE, NETWORK, NETWORK_TIMEOUT, NODE_AWARE, Setting, Settings, Source,
};

use crate::cli::{Block, Request};
use crate::inherited::is_from_another_job;
use crate::job::{ProgramPlan, Variables};
use crate::job_map::Inheritance;
use crate::refusal::Refusal;

/// The library reads these from its environment only.
const FOR_THE_LIBRARY: &[&Setting] = &[
    &INITIAL_ERRHANDLER,
    &CHECK,
    &NETWORK,
    &NODE_AWARE,
    &INTERFACE,
    &NETWORK_TIMEOUT,
    &CONNECT_TIMEOUT,
    &BUFFER_LIMIT,
    &COMPRESS,
    &COMPRESS_ON_NODE,
];

pub(super) fn of_program(
    request: &Request,
    block: &Block,
    settings: &Settings,
    simulates_nodes: bool,
    inheritance: &Inheritance,
) -> Variables {
    let (job, own) = (&request.environment, &block.environment);
    let only = own.inherits.as_ref().or(job.inherits.as_ref());
    let only = only.and_then(Option::as_ref);
    let mut variables: Variables = env::vars_os()
        .filter(|(name, _)| only.is_none_or(|names| names.contains(name)))
        .collect();
    inheritance.apply(&mut variables);
    // gfortran would otherwise hold a rank's output until it ends.
    let unbuffered = variables.entry("GFORTRAN_UNBUFFERED_PRECONNECTED".into());
    unbuffered.or_insert_with(|| "y".into());
    if simulates_nodes {
        variables.insert(INTERFACE.variable.into(), "lo".into());
    }
    for setting in FOR_THE_LIBRARY {
        if *settings.source(setting) != Source::Default {
            let value = settings.text(setting).unwrap_or_default();
            variables.insert(setting.variable.into(), value.into());
        }
    }
    variables.extend(job.set.clone().into_iter().chain(own.set.clone()));
    variables.retain(|name, _| !is_from_another_job(name.as_bytes()));
    variables
}

/// Ranks that compare their collectives would wait for ever for those that do not.
pub(super) fn require_one_checking_mode(programs: &[ProgramPlan]) -> Result<(), Refusal> {
    let name = CHECK.variable;
    let is_on =
        |it: &ProgramPlan| (it.variables.get(OsStr::new(name))).is_some_and(|it| it == "on");
    match programs.iter().any(is_on) && !programs.iter().all(is_on) {
        false => Ok(()),
        true => Err(Refusal::usage(format!(
            "{name} is on for only some of the programs; use --check, which applies to all"
        ))),
    }
}
