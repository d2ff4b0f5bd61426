//! A launcher that speaks only PMIx: Open MPI's `mpirun`, or `srun --mpi=pmix`.

use std::collections::BTreeMap;
use std::env;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use muster_pmi_client::{NodeMap, RankSet};
use muster_pmix::RANK_WILDCARD;
use muster_pmix::{Ancestor, Client, Library, Pending, SONAME, Status, Value};
use muster_settings::PMIX_LIBRARY;

use crate::job::address_key;
use crate::signals::without_signals;
use crate::{Error, Result, error, lock, settings};

/// Slurm's server can deny a key instead of waiting for it, while its rank is starting.
const MOST_DENIALS: u32 = 5000;
const AFTER_DENIAL: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub(crate) struct Pmix {
    client: Client,
    pub(super) size: u32,
    /// `None` for a job on one node.
    pub(super) node_map: Option<NodeMap>,
    pub(super) launcher_pid: u32,
    /// The one fence of each set that this rank has met in, or `None` once it has been passed.
    fences: Mutex<BTreeMap<RankSet, Option<Pending>>>,
}

fn failed(call: &str) -> impl Fn(Status) -> Error {
    move |status| error!(Other, "the launcher's {call} failed with {status}")
}

/// How this rank keeps its messages moving while the server is awaited.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    /// Waits until the condition holds, which data on the descriptor makes true.
    pub wait_for_input: fn(BorrowedFd<'_>, &mut dyn FnMut() -> bool),
    /// Does what needs no wait.
    pub advance: fn(),
}

impl Progress {
    fn wait_for(self, call: &Pending) -> Result<(), Status> {
        (self.wait_for_input)(call.as_fd(), &mut || call.outcome().is_some());
        call.outcome().expect("the wait ends only with an outcome")
    }
}

fn load(launchers: Option<PathBuf>) -> Result<Library> {
    let candidates = match settings::text(&PMIX_LIBRARY) {
        chosen if chosen.is_empty() => launchers.into_iter().chain([SONAME.into()]).collect(),
        chosen => vec![PathBuf::from(chosen)],
    };
    Library::load(candidates).map_err(|cause| {
        error!(
            Other,
            "the launcher speaks only PMIx, and libpmix cannot be loaded: {cause}\n\
             help: set {} to the launcher's {SONAME}, or start the program with Muster's mpiexec",
            PMIX_LIBRARY.variable
        )
    })
}

fn number(client: &Client, rank: u32, key: &str) -> Option<u32> {
    client.fact(rank, key)?.as_u32()
}

/// A shell that a launcher has started hands its variables on to all that is run from it.
fn check_size(size: u32) -> Result<()> {
    let stated = ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter();
    match stated
        .filter_map(|name| Some((name, env::var(name).ok()?)))
        .next()
    {
        Some((name, stated)) if size == 1 && stated != "1" => Err(error!(
            Other,
            "{name} is {stated}, but PMIX_NAMESPACE names a job of one process\n\
             help: give srun --mpi=pmix or --mpi=pmi2, or start the program with Muster's mpiexec"
        )),
        _ => Ok(()),
    }
}

fn node_map(client: &Client, size: u32) -> Result<Option<NodeMap>> {
    let local_size = number(client, RANK_WILDCARD, "pmix.local.size");
    if local_size == Some(size) {
        return Ok(None);
    }
    // Slurm gives the map whole. Other launchers name each rank's host.
    let whole = client.fact(RANK_WILDCARD, "pmix.anlmap");
    let by_host = || {
        let mut numbers = BTreeMap::new();
        let nodes = (0..size).map(|rank| {
            let (host, next) = (client.fact(rank, "pmix.hname")?, numbers.len() as u32);
            Some(*numbers.entry(host.as_str()?.to_owned()).or_insert(next))
        });
        NodeMap::from_nodes(&nodes.collect::<Option<Vec<_>>>()?)
    };
    let map = whole.and_then(|text| NodeMap::parse(text.as_str()?));
    let agrees = |map: &NodeMap| {
        let here = map.ranks_on(map.node_of(client.me().rank), size);
        local_size.is_none_or(|count| count as usize == here.len())
    };
    let map = map.filter(agrees).or_else(by_host).filter(agrees);
    map.map(Some).ok_or_else(|| {
        error!(
            Other,
            "the launcher's PMIx server does not say which ranks share a node\n\
             help: start the program with Muster's mpiexec"
        )
    })
}

impl Pmix {
    #[cold]
    pub(super) fn connect() -> Result<Self> {
        let ancestor = Ancestor::find().map(|it| (it.pid, it.library));
        let (launcher_pid, launchers_library) = ancestor.unzip();
        let library = load(launchers_library)?;
        let unreachable = |cause: &dyn std::fmt::Display| {
            error!(
                Other,
                "cannot join the job that PMIX_NAMESPACE and PMIX_RANK name, with {}: {cause}\n\
                 help: set {} to the launcher's {SONAME}, or unset PMIX_RANK to run alone",
                library.path().display(),
                PMIX_LIBRARY.variable
            )
        };
        let client = without_signals(|| Client::connect(&library));
        let client = client.map_err(|cause| unreachable(&cause))?;
        let size = number(&client, RANK_WILDCARD, "pmix.job.size");
        let size = size.filter(|&size| client.me().rank < size && size <= i32::MAX as u32);
        let size = size.ok_or_else(|| unreachable(&"it has no size"))?;
        check_size(size)?;
        Ok(Self {
            node_map: node_map(&client, size)?,
            client,
            size,
            launcher_pid: launcher_pid.unwrap_or_else(std::os::unix::process::parent_id),
            fences: Mutex::default(),
        })
    }

    pub(super) fn namespace(&self) -> &str {
        self.client.me().namespace()
    }

    pub(super) fn rank(&self) -> u32 {
        self.client.me().rank
    }

    pub(super) fn appnum(&self) -> Option<u32> {
        number(&self.client, self.rank(), "pmix.appnum")
    }

    pub(super) fn universe_size(&self) -> Option<u32> {
        number(&self.client, RANK_WILDCARD, "pmix.univ.size")
    }

    pub(super) fn publish(&self, key: &str, value: &str) -> Result<()> {
        (self.client.put(key, &value.into())).map_err(failed("PMIx_Put"))
    }

    pub(super) fn look_up(&self, owner: u32, key: &str) -> Result<Option<String>> {
        match self.client.get(owner, key).map_err(failed("PMIx_Get"))? {
            Some(Value::String(text)) => Ok(Some(text)),
            _ => Ok(None),
        }
    }

    /// Waits until those of `members` that are `wanted` can be looked up, which is when they have
    /// come here too. All members must call it.
    pub fn acquaint(
        &self,
        members: RankSet,
        mut wanted: impl Iterator<Item = u32>,
        progress: Progress,
    ) -> Result<()> {
        // Slurm's fences over part of a job go astray. Open MPI's look-ups soon give up, and complain.
        match members.len() < self.size as usize && self.namespace().starts_with("slurm.") {
            true => wanted.try_for_each(|rank| self.await_address(rank, progress)),
            false => self.fence_once(members, progress),
        }
    }

    fn await_address(&self, rank: u32, progress: Progress) -> Result<()> {
        let mut denials = 0;
        loop {
            let get = self.client.start_get(rank, &address_key(rank));
            match get.and_then(|get| progress.wait_for(&get)) {
                Err(Status::ERR_TIMEOUT) => {}
                Err(Status::ERR_NOT_FOUND) if denials < MOST_DENIALS => {
                    denials += 1;
                    (progress.advance)();
                    std::thread::sleep(AFTER_DENIAL);
                }
                outcome => return outcome.map_err(failed("PMIx_Get")),
            }
        }
    }

    /// A fence has no tag, so the threads of one rank could not tell theirs apart. Hence a set has
    /// only one, for the life of the process.
    fn fence_once(&self, members: RankSet, progress: Progress) -> Result<()> {
        let failed = failed("PMIx_Fence");
        let mut fences = lock(&self.fences);
        let fence = match fences.get(&members) {
            Some(None) => return Ok(()),
            Some(Some(fence)) => fence.clone(),
            None => {
                let is_part = members.len() < self.size as usize;
                let ranks: Option<Vec<u32>> = is_part.then(|| members.iter().collect());
                let fence = self.client.start_fence(ranks.as_deref()).map_err(&failed)?;
                fences.insert(members.clone(), Some(fence.clone()));
                fence
            }
        };
        drop(fences);
        progress.wait_for(&fence).map_err(failed)?;
        lock(&self.fences).insert(members, None);
        Ok(())
    }

    pub(super) fn abort(&self, code: i32, message: &str) -> Result<()> {
        (self.client.abort(code, message)).map_err(failed("PMIx_Abort"))
    }

    pub(super) fn finalize(&self) -> Result<()> {
        self.client.finalize().map_err(failed("PMIx_Finalize"))
    }
}
