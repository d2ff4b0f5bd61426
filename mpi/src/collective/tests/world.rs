//! Ranks as futures in one thread. No message is buffered, so a send ends only when it is received,
//! and an algorithm that relies on buffering deadlocks.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use super::super::link::Wire;
use super::super::schedule::Route;
use crate::{RecvBuffer, Result, SendBuffer, Status};

type Outcome = Arc<OnceLock<Result<Status>>>;

#[derive(Default)]
struct Queues {
    sends: VecDeque<(SendBuffer<'static>, Outcome)>,
    recvs: VecDeque<(RecvBuffer<'static>, Outcome)>,
}

#[derive(Default)]
struct Network {
    queues: HashMap<(usize, usize, i32), Queues>,
    started: usize,
    unmatched: HashMap<usize, usize>,
    most_unmatched: usize,
}

pub(super) struct FakeWire {
    network: Arc<Mutex<Network>>,
    process: usize,
    rank: usize,
    peers: Range<usize>,
}

pub(super) struct FakeTransfer(Outcome);

impl Future for FakeTransfer {
    type Output = Result<Status>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<Status>> {
        self.0.get().cloned().map_or(Poll::Pending, Poll::Ready)
    }
}

impl FakeWire {
    fn start(
        &self,
        key: (usize, usize, i32),
        add: impl FnOnce(&mut Queues, Outcome),
    ) -> FakeTransfer {
        let (network, outcome) = (&mut *self.network.lock().unwrap(), Outcome::default());
        network.started += 1;
        let unmatched = network.unmatched.entry(self.process).or_default();
        *unmatched += 1;
        network.most_unmatched = network.most_unmatched.max(*unmatched);
        let queues = network.queues.entry(key).or_default();
        add(queues, outcome.clone());
        if !queues.sends.is_empty() && !queues.recvs.is_empty() {
            let (data, sent) = queues.sends.pop_front().unwrap();
            let (mut room, received) = queues.recvs.pop_front().unwrap();
            let status = |()| Status::of_message(0, 0, data.len());
            received.set(room.copy_from(&data).map(status)).unwrap();
            sent.set(Ok(Status::empty())).unwrap();
            for process in [key.0, key.1] {
                *network.unmatched.get_mut(&process).unwrap() -= 1;
            }
        }
        FakeTransfer(outcome)
    }

    fn process_of(&self, peer: usize) -> usize {
        self.peers.clone().nth(peer).expect("no such peer")
    }
}

impl Wire for FakeWire {
    type Transfer<'a> = FakeTransfer;

    fn rank(&self) -> usize {
        self.rank
    }

    fn peers(&self) -> usize {
        self.peers.len()
    }

    fn start_send(&self, data: SendBuffer<'_>, to: usize, tag: i32) -> FakeTransfer {
        // SAFETY: the algorithms await every transfer before they free its memory.
        let data = unsafe { data.alias() };
        let key = (self.process, self.process_of(to), tag);
        self.start(key, |queues, outcome| {
            queues.sends.push_back((data, outcome))
        })
    }

    fn start_recv(&self, room: RecvBuffer<'_>, from: usize, tag: i32) -> FakeTransfer {
        // SAFETY: as in `start_send`.
        let room = unsafe { room.alias() };
        let key = (self.process_of(from), self.process, tag);
        self.start(key, |queues, outcome| {
            queues.recvs.push_back((room, outcome))
        })
    }
}

/// What the ranks did to the network.
pub(super) struct Traffic {
    pub messages: usize,
    /// The most transfers that one rank had waiting at once.
    pub most_unmatched: usize,
}

/// Runs `body` with the rank of each member of one group.
pub(super) fn group(size: usize, body: impl AsyncFn(Route<FakeWire>, usize)) -> Traffic {
    groups([size, 0], async |route, _, rank| body(route, rank).await)
}

/// Runs `body` with the side and the rank of each member of two groups.
pub(super) fn groups(
    sizes: [usize; 2],
    body: impl AsyncFn(Route<FakeWire>, usize, usize),
) -> Traffic {
    let network = Arc::new(Mutex::new(Network::default()));
    let sides = [0..sizes[0], sizes[0]..sizes[0] + sizes[1]];
    let mut ranks = Vec::new();
    for (side, members) in sides.iter().enumerate() {
        for (rank, process) in members.clone().enumerate() {
            let wire = |peers: &Range<usize>| {
                let (network, peers) = (network.clone(), peers.clone());
                (
                    FakeWire {
                        network,
                        process,
                        rank,
                        peers,
                    },
                    0,
                )
            };
            let (local, remote) = (
                wire(members),
                (sizes[1] > 0).then(|| wire(&sides[1 - side])),
            );
            ranks.push(Box::pin(body(Route { local, remote }, side, rank)));
        }
    }
    let mut context = Context::from_waker(Waker::noop());
    while !ranks.is_empty() {
        let state = |left: usize| (left, network.lock().unwrap().started);
        let before = state(ranks.len());
        ranks.retain_mut(|rank| rank.as_mut().poll(&mut context).is_pending());
        assert_ne!(state(ranks.len()), before, "deadlock among {sizes:?}");
        ranks.reverse();
    }
    let network = network.lock().unwrap();
    assert!(network.unmatched.values().all(|&count| count == 0));
    Traffic {
        messages: network.started / 2,
        most_unmatched: network.most_unmatched,
    }
}
