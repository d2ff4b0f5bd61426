//! What jobs tell each other on a node, as names of abstract Unix sockets.
//!
//! Such a name is taken atomically, is seen by every user in `/proc/net/unix`, and goes when its
//! holder does. Nothing listens on these sockets. The names, with all numbers in hexadecimal:
//!
//! ```text
//! muster-cpus/1/SPACE/KIND/TICKET/JOB/PID/CPUS    a mark
//! muster-cpus/1/SPACE/lock                        held while CPUs are counted and claimed
//! muster-cpus/1/0/pin/CPU                         a CPU that a NO_OVER job is bound to
//! ```

use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr, bind, socket};
use serde::{Deserialize, Serialize};

/// With the version of the names' format.
const PREFIX: &str = "muster-cpus/1";
/// The lock is held for one reading of the marks, so a longer wait means a stopped holder.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_micros(500);

pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// Who uses CPUs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tenant {
    pub job: u64,
    /// The reservation that the job runs in, or else the job again.
    pub ticket: u64,
    pub cpus_per_rank: u32,
    /// Whether it asked for CPUs of its own.
    pub is_exclusive: bool,
    /// A rank on the master that does not descend from the launcher.
    pub adopted: Option<u32>,
}

impl Tenant {
    pub fn new(ticket: Option<u64>) -> Self {
        let job = random();
        Self {
            job,
            ticket: ticket.unwrap_or(job),
            cpus_per_rank: 1,
            is_exclusive: false,
            adopted: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// A process that measures the load, and is none itself.
    Survey,
    /// CPUs held for jobs that will bring the ticket.
    Reservation,
    /// CPUs held for a job that is starting.
    Claim,
    Ranks,
}

const KINDS: [(Kind, &str); 4] = [
    (Kind::Survey, "survey"),
    (Kind::Reservation, "held"),
    (Kind::Claim, "claim"),
    (Kind::Ranks, "ranks"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark {
    pub kind: Kind,
    pub ticket: u64,
    pub job: u64,
    /// The process that, with its descendants, does the job's work.
    pub pid: u32,
    pub cpus: u32,
}

impl Mark {
    fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split('/');
        let word = parts.next()?;
        let mut number = || u64::from_str_radix(parts.next()?, 16).ok();
        Some(Self {
            kind: KINDS.iter().find(|(_, known)| *known == word)?.0,
            ticket: number()?,
            job: number()?,
            pid: number()?.try_into().ok()?,
            cpus: number()?.try_into().ok()?,
        })
    }
}

/// A name that is held. Dropping it gives the name up.
#[derive(Debug)]
pub(crate) struct Posted {
    _socket: OwnedFd,
}

/// The names of one node: this machine, or one that is simulated on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Space(u32);

impl Space {
    pub const REAL: Self = Self(0);

    /// A simulated node that has this machine's name is this machine.
    pub fn simulated(name: &str) -> Self {
        if nix::unistd::gethostname().is_ok_and(|own| own == name) {
            return Self::REAL;
        }
        let [a, b, c, d, ..] = hmac_sha256::Hash::hash(name.as_bytes());
        Self(u32::from_le_bytes([a, b, c, d]).max(1))
    }

    pub(super) fn take(self, name: &str) -> io::Result<Posted> {
        let name = format!("{PREFIX}/{:x}/{name}", self.0);
        let flags = SockFlag::SOCK_CLOEXEC;
        let socket = socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
        bind(
            socket.as_raw_fd(),
            &UnixAddr::new_abstract(name.as_bytes())?,
        )?;
        Ok(Posted { _socket: socket })
    }

    pub fn post(self, kind: Kind, tenant: &Tenant, pid: u32, cpus: u32) -> io::Result<Posted> {
        let (word, Tenant { ticket, job, .. }) = (KINDS[kind as usize].1, tenant);
        self.take(&format!("{word}/{ticket:x}/{job:x}/{pid:x}/{cpus:x}"))
    }

    /// `None` if its holder does not let go. Any user can take the name, so nobody may depend on it.
    pub(super) fn lock(self) -> Option<Posted> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.take("lock") {
                Err(why) if why.kind() == io::ErrorKind::AddrInUse && Instant::now() < deadline => {
                    thread::sleep(LOCK_RETRY);
                }
                taken => return taken.ok(),
            }
        }
    }

    /// The marks here, and those of the other nodes on this machine.
    pub(super) fn marks(self) -> io::Result<(Vec<Mark>, Vec<Mark>)> {
        let table = fs::read("/proc/net/unix")
            .map_err(|why| io::Error::other(format!("cannot read /proc/net/unix: {why}")))?;
        let (mut here, mut elsewhere) = (Vec::new(), Vec::new());
        let start = format!(" @{PREFIX}/");
        let parse = |line: &str| {
            let (space, name) = line.split_once(&start)?.1.split_once('/')?;
            Some((u32::from_str_radix(space, 16).ok()?, Mark::parse(name)?))
        };
        for (space, mark) in String::from_utf8_lossy(&table).lines().filter_map(parse) {
            let marks = if space == self.0 {
                &mut here
            } else {
                &mut elsewhere
            };
            // A table that changes while it is read can repeat a line.
            if !marks.contains(&mark) {
                marks.push(mark);
            }
        }
        Ok((here, elsewhere))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_of_each_kind_is_seen_in_its_space_while_it_is_held() {
        let tenant = Tenant::new(Some(u64::MAX));
        let space = Space::simulated(&format!("node{}", tenant.job));
        for (kind, _) in KINDS {
            let posted = space.post(kind, &tenant, u32::MAX, u32::MAX).unwrap();
            let mark = Mark {
                kind,
                ticket: u64::MAX,
                job: tenant.job,
                pid: u32::MAX,
                cpus: u32::MAX,
            };
            assert_eq!(space.marks().unwrap().0, [mark]);
            assert!(Space::REAL.marks().unwrap().1.contains(&mark));
            drop(posted);
            assert_eq!(space.marks().unwrap().0, []);
        }
    }

    #[test]
    fn fuzz_marks() {
        fuzz::Fuzzer::new(["claim/ff/1f/4711/8"]).text(|name| Mark::parse(name).map(drop));
    }
}
