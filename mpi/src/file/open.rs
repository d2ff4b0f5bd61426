//! Opening, closing and deleting files (MPI-5.0 section 14.2).

use std::ffi::OsStr;
use std::sync::{Arc, Mutex};

use super::counter::Counter;
use super::crew::{Crew, Turn, both_ends, same};
use super::hints::Hints;
use super::storage::{self, Storage};
use super::{File, Mode, Settings, State, View};
use crate::{Communicator, Info, Result, lock, progress};

impl File {
    /// Collective. `mode` is the bits of a [`Mode`]. If it fails on one rank, it does on all.
    pub fn open(comm: &Communicator, name: &OsStr, mode: i32, info: &Info) -> Result<Self> {
        let crew = Crew::of(comm)?;
        crew.comm().keep_assertions(info);
        let (turn, is_first) = (crew.turn(), comm.rank() == 0);
        let runtime = comm.session().runtime()?;
        let is_near = |process| runtime.shares_node(process);
        let spans_nodes = !comm.group().iter().all(is_near);
        let seat = comm
            .group()
            .iter()
            .take(comm.rank())
            .filter(|&it| is_near(it))
            .count();

        // Nothing is created unless the arguments of all are good.
        let arguments = Mode::from_bits(mode).and_then(|mode| Ok((storage::path_of(name)?, mode)));
        let modes = arguments
            .as_ref()
            .map(|_| both_ends(mode as u64))
            .map_err(Clone::clone);
        same("amode", turn.settle(modes)?)?;
        let (path, mode) = arguments?;
        let (seats, nodes) = order_of_seats(&turn, spans_nodes, seat)?;

        let (mut opened, mut counter) = (None, None);
        let [end, a, b, c, d, hints @ ..] = turn.lead(|| {
            let storage = opened.insert(Storage::open(path, mode, true)?);
            let end = if mode.has(Mode::APPEND) {
                storage.size()?
            } else {
                0
            };
            let (hosted, [a, b, c, d]) = Counter::host(turn.size(), end)?;
            counter = Some(hosted);
            let hints = Hints::new(turn.size(), nodes).updated(info, turn.size());
            let mut words = [end, a, b, c, d].into_iter().chain(hints.0);
            Ok([0; 5 + Hints::COUNT].map(|_| words.next().unwrap_or(0)))
        })?;
        let (offer, host) = ([a, b, c, d], comm.group().process(0));
        let opened = opened.map_or_else(|| Storage::open(path, mode, false), Ok);
        let counter = counter.or_else(|| is_near(host).then(|| Counter::map(offer))?);
        let needs = |storage: &Storage| {
            let locks = spans_nodes && mode.writes() && storage.is_on_nfs();
            [locks, counter.is_none()].map(u64::from)
        };
        let needs = turn.settle(opened.as_ref().map(needs).map_err(Clone::clone));
        if needs.is_err() && is_first && mode.has(Mode::CREATE) && mode.has(Mode::EXCL) {
            // Or the next attempt would fail for another reason. This error is the one to report.
            storage::remove(path).ok();
        }
        let [needs_locks, needs_desk] = needs?.map(|word| word != 0);
        let remote = needs_desk.then(|| Counter::through_desk(&turn, offer));
        let shared_pointer = counter.or(remote).expect("a rank with none needs the desk");

        let doomed = (is_first && mode.has(Mode::DELETE_ON_CLOSE))
            .then(|| std::path::absolute(path).unwrap_or_else(|_| path.into()));
        Ok(Self(Arc::new(State {
            storage: opened?,
            crew,
            mode,
            name: name.into(),
            doomed,
            seats,
            spans_nodes,
            settings: Mutex::new(Arc::new(Settings {
                view: Arc::new(View::of_bytes()),
                hints: Hints(hints),
                is_atomic: false,
                needs_locks,
                sieves_writes: false,
            })),
            own_pointer: Mutex::new(end),
            shared_pointer,
            split: Mutex::default(),
            buffers: Mutex::default(),
            in_background: 0.into(),
            error_handler: Mutex::new(Self::error_handler(None)),
        })))
    }

    /// Collective. It waits for the accesses that are under way, and closes even if it fails.
    pub fn close(&self) -> Result<()> {
        let turn = self.quiet_turn();
        let unended = lock(&self.0.split).take();
        let unended = unended.and_then(|(_, request)| request.into_status().error);
        let closed = self.0.storage.close().and(unended.map_or(Ok([]), Err));
        let closed = turn.settle(closed).map(drop);
        if !self.0.mode.has(Mode::DELETE_ON_CLOSE) {
            return closed;
        }
        let delete = || self.0.doomed.as_deref().map_or(Ok(()), storage::remove);
        closed.and(turn.lead(|| delete().map(|()| [])).map(drop))
    }

    /// Removes a file's name.
    pub fn delete(name: &OsStr) -> Result<()> {
        storage::remove(storage::path_of(name)?)
    }
}

/// Sorts the ranks by their `seat`, which is their place within their node, and counts the nodes.
fn order_of_seats(turn: &Turn, spans_nodes: bool, seat: usize) -> Result<(Vec<u32>, usize)> {
    let mut ranks: Vec<_> = (0..turn.size() as u32).collect();
    if !spans_nodes {
        return Ok((ranks, 1));
    }
    let seats = progress::block_on(turn.allgather([seat as u64]))?;
    ranks.sort_by_key(|&rank| seats[rank as usize]);
    Ok((ranks, seats.iter().filter(|&&it| it == [0]).count()))
}
