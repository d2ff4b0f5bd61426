//! What a command inherits besides its environment and directory. A job gets its own submitter's,
//! not that of whoever happened to start the server.

use muster_launcher::cpus;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

const LIMITS: [(&str, Resource); 9] = [
    ("as", Resource::RLIMIT_AS),
    ("core", Resource::RLIMIT_CORE),
    ("cpu", Resource::RLIMIT_CPU),
    ("data", Resource::RLIMIT_DATA),
    ("fsize", Resource::RLIMIT_FSIZE),
    ("memlock", Resource::RLIMIT_MEMLOCK),
    ("nofile", Resource::RLIMIT_NOFILE),
    ("nproc", Resource::RLIMIT_NPROC),
    ("stack", Resource::RLIMIT_STACK),
];

const THIS_PROCESS: Pid = Pid::from_raw(0);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heritage {
    pub umask: u32,
    pub soft_limits: Vec<(String, u64)>,
    /// The CPUs that it may run on.
    pub affinity: Vec<u16>,
}

impl Heritage {
    pub fn of_this_process() -> Self {
        let mask = umask(Mode::empty());
        umask(mask);
        let soft = |&(name, resource): &(&str, _)| Some((name.into(), getrlimit(resource).ok()?.0));
        let allowed = cpus::allowed().unwrap_or_default();
        Self {
            umask: mask.bits(),
            soft_limits: LIMITS.iter().filter_map(soft).collect(),
            affinity: allowed.iter().flat_map(u16::try_from).collect(),
        }
    }

    /// If none of those CPUs is left, this process keeps its own.
    pub fn assume_affinity(&self) {
        let allowed = self.affinity.iter().map(|&cpu| u32::from(cpu));
        let _ = cpus::bind(THIS_PROCESS, &allowed.collect());
    }

    /// As far as the hard limits allow. It allocates nothing, and so may follow a fork.
    pub(super) fn assume_limits(&self) {
        umask(Mode::from_bits_truncate(self.umask));
        for (name, resource) in LIMITS {
            if let Some((_, soft)) = self.soft_limits.iter().find(|(known, _)| known == name)
                && let Ok((_, hard)) = getrlimit(resource)
            {
                let _ = setrlimit(resource, hard.min(*soft), hard);
            }
        }
    }
}

/// One submitter's limits must not end the server, or the keeper of another job.
pub(super) fn lift_fatal_limits() {
    use Resource::{RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE};
    for resource in [RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE] {
        let _ = getrlimit(resource).and_then(|(_, hard)| setrlimit(resource, hard, hard));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Affinity belongs to a thread, so other tests keep theirs.
    #[test]
    fn the_affinity_is_assumed_as_far_as_its_cpus_exist() {
        let assume = |affinity| {
            let heritage = Heritage {
                umask: 0,
                soft_limits: Vec::new(),
                affinity,
            };
            heritage.assume_affinity();
            cpus::allowed().unwrap()
        };
        let own = cpus::allowed().unwrap();
        assert_eq!(assume(Vec::new()), own);
        assert_eq!(assume(vec![u16::MAX]), own);
        let last = own.iter().last().unwrap();
        let bound = assume(vec![last.try_into().unwrap(), u16::MAX]);
        assert_eq!(Vec::from_iter(bound.iter()), [last]);
    }
}
