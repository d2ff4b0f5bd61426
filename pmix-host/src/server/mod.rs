//! The process that runs libpmix's server, and does over PMI what that asks of its host.
//!
//! `api` and `upcalls` are the C interface, downwards and upwards. The rest are methods of [`Host`]:
//! `jobs` describes jobs, `fences` gathers the nodes of one, `names` publishes, and `dynamic` starts
//! other jobs and meets them. `pieces` fits long values into PMI's.

mod api;
mod dynamic;
mod fences;
mod jobs;
mod names;
mod pieces;
mod upcalls;

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use muster_pmi_client::Client;
use muster_pmix::{Proc, Status, Value};

use crate::report::await_dismissal;
use crate::{Brief, Report};
use api::Api;

/// Libpmix's upcalls carry no pointer to their host.
static HOST: OnceLock<Host> = OnceLock::new();

type Result<T, E = Failure> = std::result::Result<T, E>;
type Pairs = Vec<(String, Value)>;

/// What a rank is told. If it is news to the user too, that has been reported.
#[derive(Debug)]
struct Failure(Status);

impl Failure {
    fn told(status: Status, text: impl ToString) -> Self {
        Report::Notice(text.to_string()).send();
        Self(status)
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl From<muster_pmi_client::Error> for Failure {
    fn from(error: muster_pmi_client::Error) -> Self {
        Self::told(Status::ERROR, format!("cannot serve PMIx: {error}"))
    }
}

/// A rank's way to the launcher.
struct Line {
    socket: OwnedFd,
    /// Made when the rank connects, since it tells the launcher that the rank uses MPI.
    client: OnceLock<Client>,
}

struct Host {
    brief: Brief,
    api: Api,
    /// Stands for the whole job.
    job: Proc,
    lines: BTreeMap<u32, Line>,
    /// How often each collective has been entered, by the hash of its kind and members.
    rounds: Mutex<BTreeMap<u64, u64>>,
    /// The other jobs that libpmix has been told of.
    known_jobs: Mutex<BTreeSet<String>>,
    /// The names under which this server has published for other jobs' servers.
    posted: Mutex<BTreeSet<String>>,
}

pub(crate) fn run(brief: Brief, library: &Path, directory: &Path) -> io::Result<()> {
    let started = start(brief, library, directory);
    match &started {
        Ok((_, port)) => Report::Serving(*port).send(),
        Err(text) => Report::Failed(text.clone()).send(),
    }
    await_dismissal();
    // The gate bounds this, and removes the directory too, unless it was the gate that died.
    if let Ok((host, _)) = started {
        host.api.finalize();
    }
    fs::remove_dir_all(directory)
}

fn start(brief: Brief, path: &Path, directory: &Path) -> Result<(&'static Host, u16), String> {
    let api = Api::load(path, &upcalls::MODULE).map_err(|error| {
        format!(
            "the program needs PMIx, and no libpmix can be loaded ({error}); \
             install it, or name one in MUSTER_PMIX_LIBRARY"
        )
    })?;
    let line = |socket| Line {
        socket,
        client: OnceLock::new(),
    };
    let lines = brief.take_lines().map(line);
    let host = Host {
        api,
        job: (Proc::new(&brief.namespace, 0).ok_or("the job's name is too long")?).wildcard(),
        lines: brief.local_ranks().zip(lines).collect(),
        rounds: Mutex::default(),
        known_jobs: Mutex::default(),
        posted: Mutex::default(),
        brief,
    };
    let host = HOST.get_or_init(|| host);
    let port = host.open(directory).map_err(|Failure(status)| {
        format!(
            "the PMIx server of {} does not start ({status}); \
             MUSTER_PMIX_LIBRARY can name another libpmix",
            path.display()
        )
    })?;
    Ok((host, port))
}

impl Host {
    fn client(&self, rank: u32) -> Result<&Client> {
        let client = self.lines.get(&rank).and_then(|line| line.client.get());
        client.ok_or(Failure(Status::ERR_NOT_FOUND))
    }

    /// For what is asked in no rank's name.
    fn any_client(&self) -> Result<&Client> {
        let client = self.lines.values().find_map(|line| line.client.get());
        client.ok_or(Failure(Status::ERR_NOT_FOUND))
    }

    fn handle_connected(&'static self, rank: u32) -> Result<()> {
        let line = self.lines.get(&rank).ok_or(Status::ERR_NOT_FOUND)?;
        if let Some(client) = line.client.get() {
            client.restart()?;
        } else {
            let socket = line.socket.try_clone();
            let socket = socket.map_err(muster_pmi_client::Error::from)?;
            let client = Client::from_socket(socket, rank, self.brief.shape.size())?;
            line.client.get_or_init(|| client);
        }
        self.offer_addresses(rank)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find<'a>(pairs: &'a Pairs, key: &str) -> Option<&'a Value> {
    let pair = pairs.iter().find(|(name, _)| name == key);
    pair.map(|(_, value)| value)
}

/// Tries until there is a result, since PMI cannot wait for a value.
fn keep_trying<T>(mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(50);
    let mut pause = Duration::from_micros(500);
    loop {
        if let Some(result) = attempt()? {
            return Ok(result);
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}
