//! Ranks as futures in one thread. No message is buffered, so a send ends only when it is received,
//! and an algorithm that relies on buffering deadlocks.

use std::collections::{HashMap, HashSet, VecDeque};
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use super::super::hierarchy::Levels;
use super::super::nodes::Nodes;
use super::super::schedule::Route;
use super::super::wire::Wire;
use crate::compression::tests::carry;
use crate::compression::{Compression, Terms};
use crate::{ErrorClass, RecvBuffer, Result, SendBuffer, Status};

type Outcome = Arc<OnceLock<Result<Status>>>;

#[derive(Default)]
struct Queues {
    sends: VecDeque<(SendBuffer<'static>, Option<Terms>, Outcome, usize)>,
    recvs: VecDeque<(RecvBuffer<'static>, Option<Terms>, Outcome)>,
}

#[derive(Default)]
struct Network {
    queues: HashMap<(usize, usize, i32), Queues>,
    started: usize,
    delivered: Vec<(usize, usize)>,
    bytes: usize,
    unmatched: HashMap<usize, usize>,
    most_unmatched: usize,
    /// Whether a rank waits for the others to get as far as they can.
    has_latecomer: bool,
}

/// In a queue's key, the source of all empty messages on derived wires.
const ANYBODY: usize = usize::MAX;

#[derive(Clone)]
pub(super) struct FakeWire {
    network: Arc<Mutex<Network>>,
    process: usize,
    rank: usize,
    peers: Vec<usize>,
    /// Added to every tag, to keep a derived wire's messages apart.
    context: i32,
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
            let (data, theirs, sent, sender) = queues.sends.pop_front().unwrap();
            let (mut room, ours, received) = queues.recvs.pop_front().unwrap();
            let carried = carry((&data, theirs), (&mut room, ours));
            let refusal =
                (carried.clone().err()).filter(|it| it.class() == Some(ErrorClass::NotSame));
            network.bytes += carried.as_ref().unwrap_or(&0);
            let status = |_| Status::of_message(0, 0, data.len());
            received.set(carried.map(status)).unwrap();
            sent.set(refusal.map_or(Ok(Status::empty()), Err)).unwrap();
            network.delivered.push((sender, key.1));
            for process in [sender, key.1] {
                *network.unmatched.get_mut(&process).unwrap() -= 1;
            }
        }
        FakeTransfer(outcome)
    }

    /// With its tag. `rank` is what the peers call `process`.
    fn new(
        network: &Arc<Mutex<Network>>,
        (process, rank): (usize, usize),
        peers: impl Iterator<Item = usize>,
        tag: i32,
    ) -> (Self, i32) {
        let wire = Self {
            network: network.clone(),
            process,
            rank,
            peers: peers.collect(),
            context: 0,
        };
        (wire, tag)
    }

    pub(super) async fn wait_until_others_are_stuck(&self) {
        self.network.lock().unwrap().has_latecomer = true;
        let poll = |_: &mut Context<'_>| match self.network.lock().unwrap().has_latecomer {
            true => Poll::Pending,
            false => Poll::Ready(()),
        };
        std::future::poll_fn(poll).await;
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

    fn derive(&self, tag: i32) -> Result<Self> {
        let context = -8 * (tag + 1);
        Ok(Self {
            context,
            ..self.clone()
        })
    }

    fn start_recv_signal(&self, tag: i32) -> FakeTransfer {
        let key = (ANYBODY, self.process, self.context + tag);
        let room = RecvBuffer::from_bytes(&mut []);
        self.start(key, |queues, outcome| {
            queues.recvs.push_back((room, None, outcome))
        })
    }

    fn start_send(&self, data: SendBuffer<'_>, to: usize, tag: i32) -> FakeTransfer {
        self.send(data, to, tag, None)
    }

    fn start_recv(&self, room: RecvBuffer<'_>, from: usize, tag: i32) -> FakeTransfer {
        self.recv(room, from, tag, None)
    }

    fn start_coded_send(
        &self,
        data: SendBuffer<'_>,
        to: usize,
        tag: i32,
        terms: Terms,
    ) -> FakeTransfer {
        self.send(data, to, tag, Some(terms))
    }

    fn start_coded_recv(
        &self,
        room: RecvBuffer<'_>,
        from: usize,
        tag: i32,
        terms: Terms,
    ) -> FakeTransfer {
        self.recv(room, from, tag, Some(terms))
    }
}

impl FakeWire {
    fn send(
        &self,
        data: SendBuffer<'_>,
        to: usize,
        tag: i32,
        terms: Option<Terms>,
    ) -> FakeTransfer {
        // SAFETY: the algorithms await every transfer before they free its memory.
        let data = unsafe { data.alias() };
        let is_signal = self.context != 0 && data.is_empty();
        let source = if is_signal { ANYBODY } else { self.process };
        let key = (source, self.peers[to], self.context + tag);
        self.start(key, |queues, outcome| {
            queues.sends.push_back((data, terms, outcome, self.process))
        })
    }

    fn recv(
        &self,
        room: RecvBuffer<'_>,
        from: usize,
        tag: i32,
        terms: Option<Terms>,
    ) -> FakeTransfer {
        // SAFETY: as in `send`.
        let room = unsafe { room.alias() };
        let key = (self.peers[from], self.process, self.context + tag);
        self.start(key, |queues, outcome| {
            queues.recvs.push_back((room, terms, outcome))
        })
    }
}

/// What the ranks did to the network.
pub(super) struct Traffic {
    pub messages: usize,
    /// After compression.
    pub bytes: usize,
    /// The most transfers that one rank had waiting at once.
    pub most_unmatched: usize,
    /// Who sent to whom.
    pub pairs: HashSet<(usize, usize)>,
    /// The same for each message.
    pub delivered: Vec<(usize, usize)>,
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
            let wire =
                |side: usize| FakeWire::new(&network, (process, rank), sides[side].clone(), 0);
            let route = Route {
                local: wire(side),
                levels: None,
                node_aware: None,
                remote: (sizes[1] > 0).then(|| wire(1 - side)),
                compression: Compression::Off,
            };
            ranks.push(Box::pin(body(route, side, rank)));
        }
    }
    run_to_end(&network, ranks)
}

/// Like [`group`], with the ranks on these nodes.
pub(super) fn on_nodes(labels: &[u32], body: impl AsyncFn(Route<FakeWire>, usize)) -> Traffic {
    let network = Arc::new(Mutex::new(Network::default()));
    let nodes = Arc::new(Nodes::new(labels.iter().copied()));
    let start = |rank| {
        let (home, position) = nodes.locate(rank);
        let levels = Levels {
            nodes: nodes.clone(),
            node: FakeWire::new(&network, (rank, position), nodes.members(home), 1),
            roots: (position == 0).then(|| FakeWire::new(&network, (rank, home), nodes.roots(), 2)),
            board: None,
        };
        let route = Route {
            local: FakeWire::new(&network, (rank, rank), 0..labels.len(), 0),
            levels: Some(Box::new(levels)),
            node_aware: None,
            remote: None,
            compression: Compression::Off,
        };
        Box::pin(body(route, rank))
    };
    run_to_end(&network, (0..labels.len()).map(start).collect())
}

fn run_to_end(network: &Mutex<Network>, mut ranks: Vec<Pin<Box<impl Future>>>) -> Traffic {
    let mut context = Context::from_waker(Waker::noop());
    while !ranks.is_empty() {
        let state = |left: usize| (left, network.lock().unwrap().started);
        let before = state(ranks.len());
        ranks.retain_mut(|rank| rank.as_mut().poll(&mut context).is_pending());
        if state(ranks.len()) == before {
            let has_latecomer = std::mem::take(&mut network.lock().unwrap().has_latecomer);
            assert!(has_latecomer, "deadlock with {} ranks left", ranks.len());
        }
        ranks.reverse();
    }
    let network = network.lock().unwrap();
    assert!(network.unmatched.values().all(|&count| count == 0));
    Traffic {
        messages: network.started / 2,
        bytes: network.bytes,
        most_unmatched: network.most_unmatched,
        delivered: network.delivered.clone(),
        pairs: network.queues.keys().map(|key| (key.0, key.1)).collect(),
    }
}
