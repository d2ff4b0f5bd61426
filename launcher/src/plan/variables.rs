//! The environment of a program, which is the same on every node.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use muster_settings::{
    BUFFER_LIMIT, CHECK, COMPRESS, COMPRESS_ON_NODE, CONNECT_TIMEOUT, INITIAL_ERRHANDLER,
    INTERFACE, NETWORK, NETWORK_TIMEOUT, NODE_AWARE, Setting, Settings, Source,
};

use crate::cli::{Block, Request};
use crate::inherited::is_from_another_job;
use crate::job::{BYTES_OF_AN_ITEM, ProgramPlan, Variables, variable_bytes};
use crate::job_map::Inheritance;
use crate::refusal::Refusal;
use crate::remote::check_job_bytes;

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

/// The launcher's own variables. They are kept only where programs pick among them.
#[derive(Default)]
pub(super) struct Inheritable(OnceCell<Variables>);

impl Inheritable {
    fn all(&self) -> &Variables {
        self.0.get_or_init(|| env::vars_os().collect())
    }

    fn named<'a>(
        &'a self,
        names: &'a BTreeSet<OsString>,
    ) -> impl Iterator<Item = (&'a OsString, &'a OsString)> {
        (names.iter()).filter_map(|name| self.all().get_key_value(name))
    }
}

/// The only variables that a program inherits, if there is such a list.
fn passed_on<'a>(request: &'a Request, block: &'a Block) -> Option<&'a BTreeSet<OsString>> {
    let own = block.environment.inherits.as_ref();
    own.or(request.environment.inherits.as_ref())?.as_ref()
}

/// Refuses programs whose copies of the variables would be too much, without making any.
pub(super) fn check_copies(request: &Request) -> Result<(), Refusal> {
    if request.blocks.len() == 1 {
        return Ok(());
    }
    let inheritable = Inheritable::default();
    let all: usize = inheritable.all().iter().map(variable_bytes).sum();
    let of_job: usize = request.environment.set.iter().map(variable_bytes).sum();
    let mut bytes = 0;
    for block in &request.blocks {
        let own: usize = block.environment.set.iter().map(variable_bytes).sum();
        let listed = |names: &BTreeSet<_>| {
            let found = inheritable.named(names).map(variable_bytes);
            found.sum::<usize>().max(names.len() * BYTES_OF_AN_ITEM)
        };
        bytes += passed_on(request, block).map_or(all, listed) + of_job + own;
        check_job_bytes(bytes).map_err(Refusal::usage)?;
    }
    Ok(())
}

pub(super) fn of_program(
    request: &Request,
    block: &Block,
    settings: &Settings,
    simulates_nodes: bool,
    (inheritable, inheritance): (&Inheritable, &Inheritance),
) -> Variables {
    let (job, own) = (&request.environment, &block.environment);
    let mut variables: Variables = match passed_on(request, block) {
        None => env::vars_os().collect(),
        Some(names) => (inheritable.named(names))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
    };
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
