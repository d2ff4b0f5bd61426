//! Connections, and the way of a request through the server.
//!
//! Each connection's requests are answered in order, so they may be pipelined: while one waits for
//! another node, those behind it stay unread. Only a PMI-1 barrier is answered out of turn: when its
//! last member arrives, its time is over, or a member exits. A bad request fails the job if a rank
//! sent it, and only closes a stranger's socket.
//!
//! `pmi1` and `pmi2` are the two protocols, and `job` is what they have in common.

mod job;
mod petitions;
mod pmi1;
mod pmi2;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use muster_pmi_wire::{
    BarrierFailure, LineBuffer, NodeMap, ProcessSets, RankSet, Reply, SpawnBlock, WireError,
    is_phrase, limits,
};

use crate::action::Actions;
use crate::barriers::{Arrival, Barriers, Departure};
use crate::directory::{Asker, Directory, borrowed};
use crate::message::{Loss, Message, Reader, Signal};
use crate::post::Post;
use crate::reports::Reports;
use crate::{Action, ConnectionId, Failure, GarbledMessage, Layout, Stage, Traffic};

/// How much a rank may send while it waits for an answer, beyond one line.
const MAX_BACKLOG: usize = 16 << 20;

/// The job that a [`Server`] serves. Its lists are of the node's ranks, in ascending order.
#[derive(Clone, Debug)]
pub struct Config {
    /// The name of its store: one word, unique to the job, since clients derive their job id from it.
    pub kvs_name: String,
    /// For each rank, the segment of the command line that started it.
    pub app_nums: Vec<u32>,
    /// How many ranks could usefully run.
    pub universe_size: Option<u32>,
    /// For each rank, its `PMI_ID`; empty if the job uses `PMI_FD`. They are all that keeps strangers
    /// out, so draw them at random: distinct, and below 2³¹ because clients read them as an `int`.
    pub port_ids: Vec<u32>,
}

#[derive(Debug)]
struct Connection {
    input: LineBuffer,
    speaker: Speaker,
}

#[derive(Debug)]
struct Speaker {
    id: ConnectionId,
    /// Unknown until a `PMI_PORT` connection has given its id.
    rank: Option<u32>,
    spawn: Option<SpawnBlock>,
    /// The lines of a spawn request so far.
    spawn_text: String,
    speaks_pmi2: bool,
    /// The request that has yet to be answered.
    awaited: Option<Awaited>,
}

#[derive(Debug)]
enum Awaited {
    Pmi1(pmi1::Question),
    Pmi2(Box<pmi2::Question>),
}

/// Serves PMI to the ranks of one node. A method that takes a rank panics if the node has no such rank.
#[derive(Debug)]
pub struct Server {
    config: Config,
    layout: Arc<Layout>,
    agent: u32,
    /// The node's ranks, ascending, and the stage of each.
    ranks: Vec<u32>,
    stages: Vec<Stage>,
    rank_of_port_id: HashMap<u32, u32>,
    connections: HashMap<ConnectionId, Connection>,
    connections_so_far: u64,
    /// Connections that may have a request to serve.
    readable: VecDeque<ConnectionId>,
    directory: Directory,
    barriers: Barriers,
    node_attributes: pmi2::NodeAttributes,
    process_sets: String,
    dead_processes: String,
    reports: Reports,
    notes: BTreeMap<u32, String>,
    /// The ranks that wait for the launcher, in order. `None` if it takes no petitions.
    petitioners: Option<Vec<(u32, ConnectionId)>>,
    has_stranded: bool,
    has_met_mpich: bool,
    actions: Actions,
    post: Post,
    traffic: Traffic,
}

impl Server {
    /// The server of a job on one node. It panics if the job has no rank.
    pub fn new(config: Config) -> Self {
        let nodes = NodeMap::from_nodes(&vec![0; config.app_nums.len()]);
        let layout = Layout::new(nodes.expect("a job has ranks"), 1, Some(0));
        Self::in_tree(config, Arc::new(layout), 0)
    }

    /// The server of one agent. It must run until the job ends, since other nodes may still ask it.
    pub fn in_tree(config: Config, layout: Arc<Layout>, agent: u32) -> Self {
        let barriers = Barriers::new(layout.clone(), agent);
        let ranks: Vec<u32> = barriers.local_ranks().iter().collect();
        assert_eq!(
            config.app_nums.len(),
            ranks.len(),
            "one appnum per rank of the node"
        );
        Self {
            rank_of_port_id: config.port_ids.iter().copied().zip(ranks.clone()).collect(),
            stages: vec![Stage::Uninitialized; ranks.len()],
            connections: HashMap::with_capacity(ranks.len()),
            connections_so_far: 0,
            readable: VecDeque::new(),
            directory: Directory::new(layout.clone(), agent),
            barriers,
            node_attributes: pmi2::NodeAttributes::new(),
            process_sets: String::new(),
            dead_processes: String::new(),
            reports: Reports::default(),
            notes: BTreeMap::new(),
            petitioners: None,
            has_stranded: false,
            has_met_mpich: false,
            actions: Actions::default(),
            post: Post::default(),
            traffic: Traffic::default(),
            config,
            layout,
            agent,
            ranks,
        }
    }

    /// Stores a value for this node before its ranks start. Unlike theirs, its key may start with `PMI_`.
    pub fn preset(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        if !is_phrase(value) {
            return Err("invalid_value");
        }
        self.directory.put_unlisted(key, value)
    }

    /// Offers a process set for each program, given how many ranks run it, and the user's `named` sets.
    /// Their names must pass [`check_process_set_name`](crate::check_process_set_name).
    pub fn define_process_sets(&mut self, program_sizes: &[u32], named: &[(String, RankSet)]) {
        let mut end = 0;
        let programs = program_sizes
            .iter()
            .enumerate()
            .filter(|(_, size)| **size > 0);
        let programs = programs.map(|(index, size)| {
            end += size;
            let ranks = RankSet::from_iter([end - size..=end - 1]);
            (format!("muster://program/{index}"), ranks)
        });
        self.process_sets = ProcessSets(programs.chain(named.to_vec()).collect()).to_string();
    }

    /// Registers the socket that `rank` inherits as `PMI_FD`.
    pub fn connect(&mut self, rank: u32) -> ConnectionId {
        self.index_of(rank);
        self.open(Some(rank))
    }

    /// Registers a socket accepted on `PMI_PORT`. It can do nothing until it gives a rank's id.
    pub fn accept(&mut self) -> ConnectionId {
        self.open(None)
    }

    /// Applies bytes read from a connection. They need not be whole lines.
    pub fn handle_input(&mut self, now: Instant, connection: ConnectionId, bytes: &[u8]) {
        if let Some(open) = self.connections.get_mut(&connection) {
            open.input.extend(bytes);
            self.readable.push_back(connection);
            self.run(now);
        }
    }

    /// Applies the bytes of an [`Action::Forward`] of the neighbour `from`. An error should end the job.
    pub fn handle_message(
        &mut self,
        now: Instant,
        from: u32,
        bytes: &[u8],
    ) -> Result<(), GarbledMessage> {
        let is_child = from < self.layout.agents() && self.layout.parent(from) == Some(self.agent);
        if !is_child && self.layout.parent(self.agent) != Some(from) {
            return Err(GarbledMessage);
        }
        self.traffic.messages_received += 1;
        self.traffic.bytes_received += bytes.len() as u64;
        let batch = self.post.receive(from, bytes)?;
        let mut reader = Reader {
            rest: &batch,
            size: self.layout.size(),
        };
        while !reader.rest.is_empty() {
            let applied =
                (reader.message()).and_then(|message| self.apply(now, from, is_child, message));
            applied.ok_or(GarbledMessage)?;
            self.run(now);
        }
        Ok(())
    }

    /// Forgets a connection. That is no fault: its rank may go on without PMI, or connect again.
    pub fn handle_closed(&mut self, connection: ConnectionId) {
        self.connections.remove(&connection);
    }

    /// Notes that the process of `rank` has ended. Pass on what it sent before calling this.
    pub fn handle_exit(&mut self, rank: u32) {
        let stage = self.stage(rank);
        if stage == Stage::Initialized && !self.barriers.has_exited(rank) {
            let separator = if self.dead_processes.is_empty() {
                ""
            } else {
                ","
            };
            self.dead_processes += &format!("{separator}{rank}");
        }
        self.barriers.handle_exit(rank, stage);
        self.deliver();
    }

    /// When [`Server::handle_timeout`] is next due.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.barriers.next_deadline()
    }

    /// Ends the waits whose time is over, and looks into barriers across nodes that are slow.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.barriers.handle_timeout(now);
        self.run(now);
    }

    /// The next thing that the caller must do.
    pub fn poll_action(&mut self) -> Option<Action> {
        // Other nodes come first: their own ranks are still further away.
        if let Some((agent, bytes)) = self.post.poll_parcel() {
            self.traffic.messages_sent += 1;
            self.traffic.bytes_sent += bytes.len() as u64;
            return Some(Action::Forward { agent, bytes });
        }
        let action = self.actions.pop();
        if let Some(Action::Send { bytes, .. }) = &action {
            self.traffic.reply_bytes += bytes.len() as u64;
        }
        action
    }

    /// How far `rank` has come.
    pub fn stage(&self, rank: u32) -> Stage {
        self.stages[self.index_of(rank)]
    }

    /// The barriers that this node's ranks are in, for [`Waits::parse`](crate::Waits::parse).
    pub fn waits(&self) -> Vec<u8> {
        self.barriers.waits()
    }

    /// What has passed through this server so far.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// The last report that `rank` has sent in full. Muster's library sends a JSON object.
    pub fn take_report(&mut self, rank: u32) -> Option<String> {
        self.reports.take(rank)
    }

    /// The latest note of each rank that has sent any since the last call.
    pub fn take_notes(&mut self) -> BTreeMap<u32, String> {
        std::mem::take(&mut self.notes)
    }

    /// Whether a client is an MPICH. On its node that waits for every rank in shared memory, with no
    /// barrier here, so a rank that exits uninitialized hangs the job unless the launcher ends it.
    pub fn expects_every_rank(&self) -> bool {
        self.has_met_mpich
    }

    fn index_of(&self, rank: u32) -> usize {
        let index = self.ranks.binary_search(&rank);
        index.unwrap_or_else(|_| panic!("the node has no rank {rank}"))
    }

    fn open(&mut self, rank: Option<u32>) -> ConnectionId {
        let id = ConnectionId(self.connections_so_far);
        self.connections_so_far += 1;
        let input = LineBuffer::new(limits::line(self.layout.size()));
        let speaker = Speaker {
            id,
            rank,
            spawn: None,
            spawn_text: String::new(),
            speaks_pmi2: false,
            awaited: None,
        };
        self.connections.insert(id, Connection { input, speaker });
        id
    }

    /// Gives `None` if the neighbour cannot have sent it.
    fn apply(
        &mut self,
        now: Instant,
        from: u32,
        is_child: bool,
        message: Message<'_>,
    ) -> Option<()> {
        let Self {
            directory, post, ..
        } = self;
        match message {
            Message::Barrier(signal, key) => {
                if matches!(signal, Signal::Arrived | Signal::Released) {
                    directory.clear_cache();
                }
                self.barriers.handle_signal(now, from, signal, key)?;
            }
            Message::Holds(key) if is_child => directory.note_holder(post, key, Some(from)),
            Message::Superseded(key) if !is_child => directory.note_superseded(post, key),
            Message::Holds(_) | Message::Superseded(_) => return None,
            Message::Ask(id, query) => directory.ask(post, Asker::Agent(from, id), query),
            Message::Answer(id, outcome) => directory.handle_answer(post, id, outcome)?,
        }
        Some(())
    }

    /// Serves requests until none can go on.
    fn run(&mut self, now: Instant) {
        self.deliver();
        while let Some(connection) = self.readable.pop_front() {
            self.serve_next(now, connection);
            self.deliver();
        }
    }

    fn serve_next(&mut self, now: Instant, connection: ConnectionId) {
        let Some(mut open) = self.connections.remove(&connection) else {
            return;
        };
        let Connection { input, speaker } = &mut open;
        let limit = limits::line(self.layout.size()) + MAX_BACKLOG;
        let served = match speaker.awaited {
            Some(_) if input.unread() > limit => Err(WireError::Oversized { limit }),
            Some(_) => Ok(false),
            None if speaker.speaks_pmi2 => self.read_pmi2(now, input, speaker),
            None => self.read_pmi1(now, input, speaker),
        };
        match (served, speaker.rank) {
            (Ok(has_served), _) => {
                if has_served && input.unread() > 0 {
                    self.readable.push_front(connection);
                }
                input.shrink();
                self.connections.insert(connection, open);
            }
            (Err(error), Some(rank)) => self
                .actions
                .push(Action::Fail(Failure::Protocol { rank, error })),
            (Err(_), None) => self.actions.push(Action::Close { connection }),
        }
    }

    /// Passes on what the barriers and the directory have for ranks and neighbours.
    fn deliver(&mut self) {
        while let Some((agent, signal, key)) = self.barriers.poll_signal() {
            if signal == Signal::Arrived {
                self.directory.announce_keys(&mut self.post, agent);
            }
            self.post.send(agent, &Message::Barrier(signal, key));
        }
        while let Some((arrival, departure)) = self.barriers.poll_departure() {
            self.leave_barrier(arrival, departure);
        }
        while let Some((connection, answer)) = self.directory.poll_answer() {
            self.answer(connection, borrowed(&answer));
        }
    }

    /// Answers the request that a connection waits on, and lets it go on.
    fn answer(&mut self, connection: ConnectionId, outcome: Result<&str, &str>) {
        let Some(open) = self.connections.get_mut(&connection) else {
            return;
        };
        match open.speaker.awaited.take() {
            Some(Awaited::Pmi1(question)) => {
                self.actions.reply(connection, &question.reply(outcome))
            }
            Some(Awaited::Pmi2(question)) => {
                self.actions.write(connection, &question.reply(outcome))
            }
            None => return,
        }
        if open.input.unread() > 0 {
            self.readable.push_back(connection);
        }
    }

    fn leave_barrier(&mut self, arrival: Arrival, departure: Departure) {
        let outcome = match departure {
            Departure::Passed(round) => Ok(round.filter(|_| arrival.numbered)),
            Departure::TimedOut => Err(BarrierFailure::TimedOut),
            Departure::Lost(loss) if arrival.fallible => Err(BarrierFailure::MemberLost(loss.rank)),
            Departure::Lost(loss) => return self.strand(arrival.rank, loss),
        };
        let Arrival {
            connection,
            echo: tag,
            ..
        } = arrival;
        match self.connections.get(&connection) {
            Some(open) if open.speaker.speaks_pmi2 => self.answer(connection, Ok("")),
            Some(_) => self
                .actions
                .reply(connection, &Reply::BarrierOut { tag, outcome }),
            None => {}
        }
    }

    /// Fails the job once, however many wait, unless the waiter is gone too.
    fn strand(&mut self, waiter: u32, Loss { rank, stage }: Loss) {
        if !self.barriers.has_exited(waiter) && !self.has_stranded {
            self.has_stranded = true;
            let failure = Failure::Stranded {
                rank,
                stage,
                waiter,
            };
            self.actions.push(Action::Fail(failure));
        }
    }
}
