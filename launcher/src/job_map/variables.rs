//! The job-map variables of this process: which count, and which its ranks get.

use std::env;

use muster_mapping::Spread;
use muster_mapping::beowulf::{Choice, Choices, Given};
use muster_settings::{OVERRULED_VARIABLE, RESERVATION_VARIABLE};

use crate::cli::{Block, Purpose, Request};
use crate::job::Variables;
use crate::load::Tenant;
use crate::refusal::Refusal;

fn value(choice: Choice) -> Option<String> {
    let value = env::var_os(choice.variable())?;
    Some(value.to_string_lossy().into_owned())
}

/// A word for a variable with its value, of one length whatever the value's.
fn fingerprint(choice: Choice, value: &str) -> String {
    let [a, b, c, d, ..] = hmac_sha256::Hash::hash(value.as_bytes());
    let hash = u32::from_le_bytes([a, b, c, d]);
    format!("{}:{hash:08x}", choice.variable())
}

/// Its value, unless that is left over from a surrounding job whose flags overruled it.
pub(crate) fn variable(choice: Choice) -> Option<String> {
    let value = value(choice)?;
    let overruled = env::var(OVERRULED_VARIABLE).unwrap_or_default();
    let mut words = overruled.split_whitespace();
    (!words.any(|word| word == fingerprint(choice, &value))).then_some(value)
}

fn names_hosts(request: &Request) -> bool {
    request.blocks.iter().any(|block| !block.hosts.is_empty())
}

fn counts_per_node(request: &Request) -> bool {
    request.per_node.is_some() || request.map_by.per_object.is_some()
}

/// Whether flags say where ranks go, so that variables can only adjust that.
pub(crate) fn flags_place(request: &Request) -> bool {
    let is_soft = |block: &Block| !block.soft_sizes.is_empty();
    names_hosts(request)
        || counts_per_node(request)
        || request.map_by.spread != Spread::BySlot
        || request.map_by.cpus_per_rank.is_some()
        || request.map_by.oversubscribe == Some(false)
        || request.rank_by.is_some()
        || request.blocks.iter().any(is_soft)
}

/// What the variables add to the flags, if anything.
pub(crate) fn choices(request: &Request) -> Result<Option<Choices>, Refusal> {
    if request.is_lone {
        return Ok(None);
    }
    let is_wish = request.purpose != Purpose::Start;
    let is_always_mapped = is_wish || request.is_launcherless;
    if !is_always_mapped
        && Choice::ALL
            .into_iter()
            .all(|choice| value(choice).is_none())
    {
        return Ok(None);
    }
    let mut options = Vec::new();
    if request.blocks.len() > 1 || request.blocks[0].ranks.is_some() {
        let ranks = request.blocks.iter().map(|block| block.ranks.unwrap_or(1));
        let ranks = ranks.fold(0, u32::saturating_add);
        options.push(Given::by_option(Choice::Np, "-n", ranks));
    }
    if request.map_by.no_local {
        options.push(Given::by_option(Choice::NoLocal, "--nolocal", ""));
    }
    if is_wish {
        options.push(Given::by_option(Choice::NoOver, "NO_OVER", ""));
    }
    let is_overruled = |choice| match choice {
        Choice::Map => flags_place(request),
        Choice::AllLocal | Choice::Exclude => names_hosts(request),
        Choice::AllCpus | Choice::AllNodes => {
            let is_wide = request.map_by.cpus_per_rank.is_some();
            names_hosts(request) || counts_per_node(request) || is_wide
        }
        Choice::Np | Choice::NoLocal | Choice::NoOver => false,
    };
    let choices = Choices::read(options, |c| variable(c).filter(|_| !is_overruled(c)));
    let choices = choices.map_err(Refusal::usage)?;
    let has_effect = is_always_mapped || choices.variables().next().is_some();
    Ok(has_effect.then_some(choices))
}

/// A new job, in the reservation that this process was lent.
pub(crate) fn tenant(request: &Request, choices: Option<&Choices>) -> Tenant {
    let lent = env::var(RESERVATION_VARIABLE).ok();
    let lent = lent.filter(|_| request.purpose == Purpose::Start);
    Tenant {
        cpus_per_rank: request.map_by.cpus_per_rank.unwrap_or(1),
        is_exclusive: choices.is_some_and(|choices| choices.has(Choice::NoOver)),
        ..Tenant::new(lent.and_then(|ticket| u64::from_str_radix(&ticket, 16).ok()))
    }
}

/// Keeps the variables from shaping the jobs that ranks start.
///
/// One that shaped this job is spent, and goes. One that flags overruled may mean something else
/// to the program, so it stays, with a note that it is not for Muster.
pub(crate) struct Inheritance {
    spent: Vec<&'static str>,
    overruled: Vec<String>,
}

impl Inheritance {
    pub fn new(choices: Option<&Choices>) -> Self {
        let spent = choices.into_iter().flat_map(Choices::variables);
        let spent: Vec<_> = spent.map(|given| given.choice.variable()).collect();
        let kept = Choice::ALL.into_iter();
        let kept = kept.filter(|choice| !spent.contains(&choice.variable()));
        let overruled = kept.filter_map(|choice| Some(fingerprint(choice, &value(choice)?)));
        Self {
            overruled: overruled.collect(),
            spent,
        }
    }

    pub fn apply(&self, inherited: &mut Variables) {
        let own = [RESERVATION_VARIABLE, OVERRULED_VARIABLE];
        for name in self.spent.iter().chain(&own) {
            inherited.remove(std::ffi::OsStr::new(name));
        }
        if !self.overruled.is_empty() {
            inherited.insert(OVERRULED_VARIABLE.into(), self.overruled.join(" ").into());
        }
    }
}
