//! The server's state, and the calls by which the launcher drives it.
//!
//! `requests` serves the connections, and `neighbours` the other nodes. `pmi1` and `pmi2` are the two
//! protocols, and `job` is what they have in common.

mod job;
mod neighbours;
mod petitions;
mod pmi1;
mod pmi2;
mod requests;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use muster_pmi_wire::{LineBuffer, NodeMap, ProcessSets, RankSet, SpawnBlock, is_phrase, limits};

use crate::action::Actions;
use crate::barriers::Barriers;
use crate::directory::Directory;
use crate::post::Post;
use crate::reports::Reports;
use crate::{Action, ConnectionId, Layout, Stage, Traffic};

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
}
