//! The server: it gives each job its turn, for as long as any waits or runs.
//!
//! A submitter stores its job and then looks for a server. A server that means to leave gives up
//! its lock and then looks for jobs. So at least one of them sees the other.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::own_program::{own_path, own_program};
use crate::policy::{self, Attempt, Hold, Waiting};
use crate::state::{Job, Standing, State};
use crate::store::{Role, Store};
use crate::sys::{self, Signals};
use crate::{JobId, keeper, now};

/// Nobody rings when foreign load ends, so it is measured again after pauses that grow.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(5);
/// On a large cluster, at most a fifth of the time goes to measuring.
const REST_PER_EFFORT: u32 = 4;
/// Bounds the harm of a clock that is set, and of a ring that cannot arrive.
const LONGEST_SLEEP: Duration = Duration::from_secs(15);

/// Serves until the queue is empty. Says whether it did, and not another server.
pub(crate) fn serve(store: &Store) -> Result<bool> {
    own_path();
    let signals = Signals::take_over(&[]).map_err(|why| Error::System("take signals", why))?;
    let mut server = Server {
        store,
        active: BTreeMap::new(),
        ended: HashSet::new(),
        keepers: Vec::new(),
    };
    let mut has_served = false;
    while let Some(role) = store.locks.try_take(Role::Server)? {
        has_served = true;
        server.run(&signals)?;
        drop(role);
        if server.look()?.is_none() {
            break;
        }
    }
    Ok(has_served)
}

struct Server<'a> {
    store: &'a Store,
    /// These two only spare it from reading files again.
    active: BTreeMap<JobId, Waiting>,
    ended: HashSet<JobId>,
    keepers: Vec<Child>,
}

impl Server<'_> {
    fn run(&mut self, signals: &Signals) -> Result<()> {
        let mut retry = FIRST_RETRY;
        while let Some(waiting) = self.look()? {
            let began = Instant::now();
            let holds = policy::round(now(), &waiting, |job| self.attempt(job.id));
            if holds.len() < waiting.len() {
                retry = FIRST_RETRY;
            }
            let rest = retry.max(began.elapsed() * REST_PER_EFFORT);
            let pauses = holds.iter().filter_map(|(_, hold)| match *hold {
                Hold::Until(time) => Some(Duration::from_millis((time - now()).max(0) as u64)),
                Hold::Busy | Hold::Stalled => Some(rest),
                Hold::Behind(_) => None,
            });
            let pause = pauses.fold(LONGEST_SLEEP, Duration::min);
            retry = match self.sleep(signals, pause) {
                true => FIRST_RETRY,
                false => LAST_RETRY.min(retry * 2),
            };
        }
        Ok(())
    }

    /// Says whether something has changed: it was rung, or a running job's keeper has ended.
    fn sleep(&mut self, signals: &Signals, pause: Duration) -> bool {
        let deadline = Instant::now() + pause;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let was_rung = signals.wait(&[], left).contains(sys::BELL);
            let before = self.keepers.len();
            (self.keepers).retain_mut(|keeper| matches!(keeper.try_wait(), Ok(None)));
            let has_changed = was_rung || self.keepers.len() < before;
            if has_changed || left.is_zero() {
                return has_changed;
            }
        }
    }

    /// The jobs that wait, or `None` if none waits or runs.
    fn look(&mut self) -> Result<Option<Vec<Waiting>>> {
        let mut known = std::mem::take(&mut self.active);
        let mut waiting = Vec::new();
        for id in self.store.ids()? {
            if self.ended.contains(&id) {
                continue;
            }
            let found = match known.remove(&id) {
                Some(place) => Standing::read(self.store, id)?.map(|it| (it.state, place)),
                None => Job::read(self.store, id)?.and_then(|it| Some((it.state(), it.place()?))),
            };
            match found {
                Some((state @ (State::Waiting | State::Running), place)) => {
                    waiting.extend((state == State::Waiting).then(|| place.clone()));
                    self.active.insert(id, place);
                }
                // It may be mended, or the disk may answer next time.
                None | Some((State::Unreadable, _)) => {}
                Some(_) => drop(self.ended.insert(id)),
            }
        }
        Ok((!self.active.is_empty()).then_some(waiting))
    }

    fn attempt(&mut self, id: JobId) -> Attempt {
        // Read afresh next time, in case the keeper finds its file damaged.
        self.active.remove(&id);
        self.ask_keeper(id).unwrap_or_else(|error| {
            let remark = Error::System("start its keeper", error).to_string();
            if let Ok(file) = self.store.progress_file(id) {
                file.remark(Some(&remark));
            }
            // The trouble may pass, and then the job must not have lost its place.
            Attempt::Busy
        })
    }

    fn ask_keeper(&mut self, id: JobId) -> io::Result<Attempt> {
        let mut command = own_program();
        command.arg(keeper::FLAG).arg(self.store.directory());
        let mut keeper = command.arg(id.to_string()).stdout(Stdio::piped()).spawn()?;
        let mut answer = [0];
        let _ = keeper
            .stdout
            .take()
            .expect("it is piped")
            .read_exact(&mut answer);
        match keeper::attempt_of(answer[0]) {
            Some(Attempt::Left) => {
                self.keepers.push(keeper);
                Ok(Attempt::Left)
            }
            Some(attempt) => keeper.wait().map(|_| attempt),
            None => Err(io::Error::other(format!(
                "it ended with {}",
                keeper.wait()?
            ))),
        }
    }
}
