//! Connections, and the way of a line through the server.
//!
//! [`Server::handle_input`] cuts bytes into lines and answers each in order, so requests may be
//! pipelined. Only a barrier is answered later: when its last member arrives, its time is over, or
//! a member exits. A bad line fails the job if a rank sent it, and only closes a stranger's socket.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use muster_pmi_wire::{
    BarrierFailure, Group, LineBuffer, NodeMap, Outcome, PROCESS_MAPPING_KEY, RESERVED_KEY_PREFIX,
    RankSet, Reply, Request, Scope, SpawnBlock, WireError, is_phrase, limits,
};

use crate::action::Actions;
use crate::barriers::{Arrival, Barriers, Key, MAX_OUTSTANDING};
use crate::store::Store;
use crate::{Action, ConnectionId, Failure, Stage};

/// Lists, in order of death, the ranks that exited without `finalize`.
const DEAD_PROCESSES_KEY: &str = "PMI_dead_processes";

/// Only MPICH and its relatives ask for this key.
const MPICH_TOPOLOGY_KEY: &str = "PMI_hwloc_xmlfile";

/// The job that a [`Server`] serves.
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
    lines: LineBuffer,
    speaker: Speaker,
}

#[derive(Debug)]
struct Speaker {
    id: ConnectionId,
    /// Unknown until a `PMI_PORT` connection has given its id.
    rank: Option<u32>,
    spawn: Option<SpawnBlock>,
}

/// Serves PMI to the ranks of one job. A method that takes a rank panics if the job has no such rank.
#[derive(Debug)]
pub struct Server {
    config: Config,
    rank_of_port_id: HashMap<u32, u32>,
    stages: Vec<Stage>,
    connections: HashMap<ConnectionId, Connection>,
    connections_so_far: u64,
    values: Store,
    services: Store,
    process_mapping: Option<String>,
    dead_processes: String,
    barriers: Barriers,
    has_stranded: bool,
    has_met_mpich: bool,
    actions: Actions,
}

impl Server {
    /// A server with no connections yet.
    pub fn new(config: Config) -> Self {
        let size = config.app_nums.len();
        Self {
            rank_of_port_id: config.port_ids.iter().copied().zip(0..).collect(),
            stages: vec![Stage::Uninitialized; size],
            connections: HashMap::with_capacity(size),
            connections_so_far: 0,
            values: Store::new(limits::KEY),
            services: Store::new(limits::VALUE),
            process_mapping: NodeMap::from_nodes(&vec![0; size]).map(|map| map.to_string()),
            dead_processes: String::new(),
            barriers: Barriers::new(size as u32),
            has_stranded: false,
            has_met_mpich: false,
            actions: Actions::default(),
            config,
        }
    }

    /// Stores a value before the ranks start. Unlike theirs, its key may start with `PMI_`.
    pub fn preset(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        if !is_phrase(value) {
            return Err("invalid_value");
        }
        self.values.put(key, value)
    }

    /// Registers the socket that `rank` inherits as `PMI_FD`.
    pub fn connect(&mut self, rank: u32) -> ConnectionId {
        assert!(rank < self.size(), "the job has no rank {rank}");
        self.open(Some(rank))
    }

    /// Registers a socket accepted on `PMI_PORT`. It can do nothing until it gives a rank's id.
    pub fn accept(&mut self) -> ConnectionId {
        self.open(None)
    }

    /// Applies bytes read from a connection. They need not be whole lines.
    pub fn handle_input(&mut self, now: Instant, connection: ConnectionId, bytes: &[u8]) {
        let Some(mut open) = self.connections.remove(&connection) else {
            return;
        };
        open.lines.extend(bytes);
        match (self.read_lines(now, &mut open), open.speaker.rank) {
            (Ok(()), _) => drop(self.connections.insert(connection, open)),
            (Err(error), Some(rank)) => self
                .actions
                .push(Action::Fail(Failure::Protocol { rank, error })),
            (Err(_), None) => self.actions.push(Action::Close { connection }),
        }
    }

    /// Forgets a connection. That is no fault: its rank may go on without PMI, or connect again.
    pub fn handle_closed(&mut self, connection: ConnectionId) {
        self.connections.remove(&connection);
    }

    /// Notes that the process of `rank` has ended. Pass on what it sent before calling this.
    pub fn handle_exit(&mut self, rank: u32) {
        if self.stage(rank) == Stage::Initialized && !self.barriers.has_exited(rank) {
            let separator = if self.dead_processes.is_empty() {
                ""
            } else {
                ","
            };
            self.dead_processes += &format!("{separator}{rank}");
        }
        self.barriers.handle_exit(rank);
        self.answer_barriers(None);
    }

    /// When [`Server::handle_timeout`] is next due.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.barriers.next_deadline()
    }

    /// Ends the waits whose time is over.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.barriers.handle_timeout(now);
        self.answer_barriers(None);
    }

    /// The next thing that the caller must do.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    /// How far `rank` has come.
    pub fn stage(&self, rank: u32) -> Stage {
        self.stages[rank as usize]
    }

    /// If `rank` is in a barrier, the members that have not arrived.
    pub fn waiting_for(&self, rank: u32) -> Option<RankSet> {
        Some(self.barriers.missing_for(rank)).filter(|missing| !missing.is_empty())
    }

    /// Whether a client is an MPICH. On one node that waits for every rank in shared memory, with no
    /// barrier here, so a rank that exits uninitialized hangs the job unless the launcher ends it.
    pub fn expects_every_rank(&self) -> bool {
        self.has_met_mpich
    }

    fn size(&self) -> u32 {
        self.stages.len() as u32
    }

    fn open(&mut self, rank: Option<u32>) -> ConnectionId {
        let id = ConnectionId(self.connections_so_far);
        self.connections_so_far += 1;
        let lines = LineBuffer::new(limits::line(self.size()));
        self.connections.insert(
            id,
            Connection {
                lines,
                speaker: Speaker {
                    id,
                    rank,
                    spawn: None,
                },
            },
        );
        id
    }

    fn read_lines(&mut self, now: Instant, connection: &mut Connection) -> Result<(), WireError> {
        let Connection { lines, speaker } = connection;
        while let Some(line) = lines.next_line()? {
            if let Some(block) = &mut speaker.spawn {
                let Some(is_last) = block.read_line(line)? else {
                    continue;
                };
                speaker.spawn = None;
                if is_last {
                    self.actions
                        .reply(speaker.id, &Reply::Spawn(Err("spawn_is_not_supported")));
                }
            } else {
                let served = self.serve(now, speaker, Request::parse(line)?);
                served.map_err(|problem| WireError::malformed(line, problem))?;
            }
        }
        Ok(())
    }

    /// Applies one request, or says why a correct client would not have sent it.
    fn serve(
        &mut self,
        now: Instant,
        speaker: &mut Speaker,
        request: Request<'_>,
    ) -> Result<(), String> {
        let connection = speaker.id;
        if let (None, Request::InitAck { id }) = (speaker.rank, &request) {
            speaker.rank = self.rank_of_port_id.get(id).copied();
        }
        let rank = speaker.rank.ok_or("the sender is no rank of this job")?;
        let reply = match request {
            Request::InitAck { .. } => {
                for reply in [
                    Reply::InitAck,
                    Reply::SetSize(self.size()),
                    Reply::SetRank(rank),
                ] {
                    self.actions.reply(connection, &reply);
                }
                Reply::SetDebug(0)
            }
            Request::Init {
                version: 1, muster, ..
            } => return self.init(now, speaker, rank, muster),
            Request::Init { .. } => init_reply(false, false),
            Request::GetMaxes => Reply::Maxes {
                kvs_name: limits::KVS_NAME,
                key: limits::KEY,
                value: limits::VALUE,
            },
            Request::GetAppnum => Reply::Appnum(self.config.app_nums[rank as usize].cast_signed()),
            Request::GetMyKvsName => Reply::MyKvsName(&self.config.kvs_name),
            Request::GetUniverseSize => {
                Reply::UniverseSize(self.config.universe_size.map_or(-1, u32::cast_signed))
            }
            Request::Put {
                kvs_name,
                key,
                value,
                quiet,
            } => match self.put(kvs_name, key, value) {
                outcome if quiet => return outcome.map_err(|why| why.replace('_', " ")),
                outcome => Reply::Put(outcome),
            },
            Request::Get { kvs_name, .. } if kvs_name != self.config.kvs_name => {
                Reply::Get(Err("unknown_kvsname"))
            }
            Request::Get { key, .. } => Reply::Get(match key {
                PROCESS_MAPPING_KEY => self.process_mapping.as_deref().ok_or("not_found"),
                DEAD_PROCESSES_KEY => Ok(first_items(&self.dead_processes)),
                _ => {
                    self.has_met_mpich |= key == MPICH_TOPOLOGY_KEY;
                    self.values.get(key)
                }
            }),
            Request::BarrierIn {
                group,
                timeout_ms,
                fallible,
            } => {
                let echo = group.as_ref().map(|group| group.tag);
                let deadline = timeout_ms.and_then(|ms| now.checked_add(Duration::from_millis(ms)));
                return self.enter_barrier(
                    group,
                    Arrival {
                        rank,
                        connection,
                        echo,
                        deadline,
                        fallible,
                    },
                );
            }
            Request::PublishName { service, port } => {
                Reply::Publish(self.services.put_new(service, port))
            }
            Request::LookupName { service } => Reply::Lookup(self.services.get(service)),
            Request::UnpublishName { service } => Reply::Unpublish(self.services.remove(service)),
            Request::Spawn => {
                speaker.spawn = Some(SpawnBlock::default());
                return Ok(());
            }
            Request::Abort {
                exit_code: code,
                message,
            } => {
                // MPICH 5 sends the word "abort" in place of a message.
                let message = message
                    .map(str::trim)
                    .filter(|text| !matches!(*text, "" | "abort"));
                let message = message.map(|text| text.replace(char::is_control, " "));
                self.actions.push(Action::Abort {
                    rank,
                    code,
                    message,
                });
                return Ok(());
            }
            Request::Finalize => {
                self.stages[rank as usize] = Stage::Finalized;
                Reply::FinalizeAck
            }
        };
        self.actions.reply(connection, &reply);
        Ok(())
    }

    /// Muster's client gets, with the reply to `init`, all that it would ask next.
    fn init(
        &mut self,
        now: Instant,
        speaker: &mut Speaker,
        rank: u32,
        muster: bool,
    ) -> Result<(), String> {
        self.stages[rank as usize] = Stage::Initialized;
        self.actions.reply(speaker.id, &init_reply(true, muster));
        if muster {
            let kvs_name = &self.config.kvs_name.clone();
            let get_mapping = Request::Get {
                kvs_name,
                key: PROCESS_MAPPING_KEY,
            };
            for request in Request::start_up().into_iter().chain([get_mapping]) {
                self.serve(now, speaker, request)?;
            }
        }
        Ok(())
    }

    fn put(&mut self, kvs_name: &str, key: &str, value: &str) -> Outcome<'static> {
        if kvs_name != self.config.kvs_name {
            return Err("unknown_kvsname");
        }
        if key.starts_with(RESERVED_KEY_PREFIX) {
            return Err("reserved_key");
        }
        self.values.put(key, value)
    }

    fn enter_barrier(&mut self, group: Option<Group>, arrival: Arrival) -> Result<(), String> {
        let (size, rank) = (self.size(), arrival.rank);
        let members = match group.map(|group| group.scope) {
            None | Some(Scope::World | Scope::Node) => RankSet::all(size),
            Some(Scope::Set(ranks)) => ranks,
            Some(Scope::List(ranks)) => ranks.into_iter().collect(),
        };
        if let Some(last) = members.last().filter(|&last| last >= size) {
            return Err(format!("a job of size {size} has no rank {last}"));
        }
        if !members.contains(rank) {
            return Err(format!("the group leaves out the sender, rank {rank}"));
        }
        if !self.barriers.has_room_for(rank) {
            return Err(format!(
                "a rank may be in at most {MAX_OUTSTANDING} barriers at once"
            ));
        }
        let key = Key {
            members,
            tag: arrival.echo.unwrap_or_default(),
        };
        self.barriers.handle_arrival(key, arrival);
        self.answer_barriers(Some(arrival.connection));
        Ok(())
    }

    /// Tells those who have left a barrier. `reading` is open, though out of the table just now.
    fn answer_barriers(&mut self, reading: Option<ConnectionId>) {
        while let Some((arrival, outcome)) = self.barriers.poll_departure() {
            let Arrival {
                rank: waiter,
                connection,
                echo: tag,
                fallible,
                ..
            } = arrival;
            let is_open = reading == Some(connection) || self.connections.contains_key(&connection);
            match outcome {
                Err(BarrierFailure::MemberLost(rank)) if !fallible => self.strand(waiter, rank),
                _ if is_open => self
                    .actions
                    .reply(connection, &Reply::BarrierOut { tag, outcome }),
                _ => {}
            }
        }
    }

    /// Fails the job once, however many wait, unless the waiter is gone too.
    fn strand(&mut self, waiter: u32, rank: u32) {
        if !self.barriers.has_exited(waiter) && !self.has_stranded {
            self.has_stranded = true;
            let stage = self.stage(rank);
            self.actions.push(Action::Fail(Failure::Stranded {
                rank,
                stage,
                waiter,
            }));
        }
    }
}

/// Clients ask for 1.1 and learn from the reply that group barriers exist.
fn init_reply(accepted: bool, muster: bool) -> Reply<'static> {
    Reply::Init {
        accepted,
        version: 1,
        subversion: 2,
        muster,
    }
}

/// As many items of a comma-separated list as fit a client's buffer for a value.
fn first_items(list: &str) -> &str {
    match list.get(..limits::VALUE) {
        Some(start) => start.rsplit_once(',').map_or("", |(items, _)| items),
        None => list,
    }
}
