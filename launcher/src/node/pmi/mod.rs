//! Wires the PMI server to sockets: one inherited by each rank, or a port on loopback.

mod connection;
mod port;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

use muster_pmi_server::{
    Action, Config, ConnectionId, GarbledMessage, NameBook, RankSet, Server, Stage,
};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};

use super::{Answer, Event};
use crate::job::JobPlan;
use crate::sys::{Interest, Poller, Token};
use connection::Connection;
use port::Port;

const MEMORY_KINDS_KEY: &str = "PMI_mpi_memory_alloc_kinds";
const READ_BYTES: usize = 16 << 10;
/// Enough to empty a socket, and few enough that a child that still writes cannot hold the launcher.
const READS_TO_DRAIN: usize = 64;

/// How a rank reaches the server.
pub(super) enum Contact {
    Socket(UnixStream),
    Port { address: SocketAddr, id: u32 },
}

impl Contact {
    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Socket(socket) => Some(socket.as_fd()),
            Self::Port { .. } => None,
        }
    }
}

pub(crate) struct Pmi<'a> {
    server: Server,
    /// This node's, in ascending order.
    ranks: Vec<u32>,
    poller: &'a Poller,
    port: Option<Port>,
    /// Messages for the servers of neighbours in the tree.
    forwards: VecDeque<(u32, Vec<u8>)>,
    /// Which of the events that are told only once have been.
    has_told_of_use: bool,
    has_told_of_expectation: bool,
    /// A parent waits to hear that all ranks have initialized.
    is_awaited: bool,
    /// No socket is read, so a rank of any MPI gets no further than `MPI_Init`.
    is_held: bool,
    /// They are to be read from the next turn on.
    is_released: bool,
    /// By order of opening, which for inherited sockets is that of `ranks`.
    connections: BTreeMap<usize, Connection>,
    index_of: BTreeMap<ConnectionId, usize>,
    opened: usize,
    buffer: Vec<u8>,
}

impl<'a> Pmi<'a> {
    pub(super) fn new(
        job: &JobPlan,
        agent: u32,
        ranks: &[u32],
        poller: &'a Poller,
    ) -> io::Result<Self> {
        let needs_port = job.uses_pmi_port && !ranks.is_empty();
        let port = needs_port.then(|| Port::open(ranks.len(), poller));
        let port = port.transpose()?;
        let app_nums = ranks.iter().map(|&rank| job.app_nums[rank as usize]);
        let config = Config {
            kvs_name: job.name.clone(),
            app_nums: app_nums.collect(),
            universe_size: job.universe_size,
            port_ids: port.as_ref().map_or(Vec::new(), |port| port.ids.clone()),
        };
        let mut server = Server::in_tree(config, job.tree().clone(), agent);
        let mut sizes = vec![0; job.programs.len()];
        (job.app_nums.iter()).for_each(|&number| sizes[number as usize] += 1);
        let sets = job.process_sets.iter();
        let sets = sets.filter_map(|(name, ranks)| Some((name.clone(), RankSet::parse(ranks)?)));
        server.define_process_sets(&sizes, &sets.collect::<Vec<_>>());
        if let Some(kinds) = &job.memory_kinds {
            server
                .preset(MEMORY_KINDS_KEY, kinds)
                .map_err(io::Error::other)?;
        }
        server.take_petitions();
        for (key, value) in job.origin.iter().flat_map(|origin| &origin.presets) {
            server.preset(key, value).map_err(io::Error::other)?;
        }
        Ok(Self {
            server,
            is_awaited: job.has_mpi_parent(),
            is_held: job.is_debugged,
            is_released: false,
            ranks: ranks.into(),
            forwards: VecDeque::new(),
            has_told_of_use: false,
            has_told_of_expectation: false,
            poller,
            port,
            connections: BTreeMap::new(),
            index_of: BTreeMap::new(),
            opened: 0,
            buffer: Vec::new(),
        })
    }

    /// Call it for each index into the node's ranks, in order.
    pub(super) fn contact(&mut self, index: usize) -> io::Result<Contact> {
        if let Some(port) = &self.port {
            let (address, id) = (port.address()?, port.ids[index]);
            return Ok(Contact::Port { address, id });
        }
        self.socket(index).map(Contact::Socket)
    }

    /// A connection in the name of the rank with this index.
    pub(super) fn socket(&mut self, index: usize) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let id = self.server.connect(self.ranks[index]);
        self.add(id, ours.into())?;
        Ok(theirs)
    }

    pub(super) fn accept(&mut self) -> io::Result<()> {
        while let Some(port) = &mut self.port
            && let Some(socket) = port.accept(self.poller)?
        {
            let id = self.server.accept();
            self.add(id, socket.into())?;
        }
        Ok(())
    }

    fn add(&mut self, id: ConnectionId, socket: OwnedFd) -> io::Result<()> {
        let index = self.opened;
        self.opened += 1;
        if !self.is_held {
            self.poller
                .watch(&socket, Token::Pmi(index), Interest::Read)?;
        }
        self.index_of.insert(id, index);
        let connection = Connection {
            id,
            socket,
            unsent: Vec::new(),
            awaits_room: false,
        };
        self.connections.insert(index, connection);
        Ok(())
    }

    pub(super) fn release(&mut self) {
        self.is_released = std::mem::take(&mut self.is_held);
    }

    pub(super) fn handle_ready(
        &mut self,
        index: usize,
        events: &mut VecDeque<Event>,
    ) -> io::Result<()> {
        if self.connections.get(&index).is_some_and(|c| c.awaits_room) {
            return self.flush(index);
        }
        self.serve(index, events).map(drop)
    }

    /// Takes a message from a neighbour in the tree. The next [`Self::handle_time`] acts on it.
    pub fn handle_message(&mut self, from: u32, bytes: &[u8]) -> Result<(), GarbledMessage> {
        self.server.handle_message(Instant::now(), from, bytes)
    }

    pub fn keep_names_in(&mut self, book: impl NameBook + 'static) {
        self.server.keep_names_in(Box::new(book));
    }

    pub(super) fn answer(
        &mut self,
        rank: u32,
        answer: &Answer,
        events: &mut VecDeque<Event>,
    ) -> io::Result<()> {
        let outcome = answer.as_deref().map_err(String::as_str);
        self.server.handle_answer(Instant::now(), rank, outcome);
        self.act(events)
    }

    /// A neighbour in the tree, and a message for it.
    pub fn poll_forward(&mut self) -> Option<(u32, Vec<u8>)> {
        self.forwards.pop_front()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        (self.is_released.then(Instant::now)).or(self.server.next_deadline())
    }

    pub(super) fn handle_time(
        &mut self,
        now: Instant,
        events: &mut VecDeque<Event>,
    ) -> io::Result<()> {
        if std::mem::take(&mut self.is_released) {
            for (&index, connection) in self.connections.iter().filter(|(_, it)| !it.awaits_room) {
                self.poller.forget(&connection.socket);
                (self.poller).watch(&connection.socket, Token::Pmi(index), Interest::Read)?;
            }
        }
        if self.server.next_deadline().is_some_and(|due| due <= now) {
            self.server.handle_timeout(now);
        }
        self.act(events)
    }

    pub(super) fn stage(&self, rank: u32) -> Stage {
        self.server.stage(rank)
    }

    pub(super) fn barriers(&self) -> Vec<u8> {
        self.server.waits()
    }

    pub(super) fn take_notes(&mut self) -> BTreeMap<u32, String> {
        self.server.take_notes()
    }

    pub(super) fn traffic(&self) -> Event {
        let traffic = self.server.traffic();
        let fields = traffic.fields().into_iter();
        Event::Traffic(fields.map(|(name, count)| (name.into(), count)).collect())
    }

    pub(super) fn handle_exit(
        &mut self,
        rank: u32,
        status: ExitStatus,
        events: &mut VecDeque<Event>,
    ) -> io::Result<()> {
        // What it said before it went, such as `abort`, comes first.
        self.drain(rank, events)?;
        let record = self.server.take_report(rank);
        events.extend(record.map(|json| Event::Record { rank, json }));
        events.push_back(Event::Exited {
            rank,
            status: status.into_raw(),
            stage: self.server.stage(rank),
        });
        self.server.handle_exit(rank);
        self.act(events)
    }

    /// Serves all that a rank has sent.
    fn drain(&mut self, rank: u32, events: &mut VecDeque<Event>) -> io::Result<()> {
        let candidates: Vec<usize> = match &self.port {
            None => self.ranks.binary_search(&rank).into_iter().collect(),
            Some(_) if self.server.stage(rank) == Stage::Finalized => Vec::new(),
            // Only the server knows which connection is whose.
            Some(_) => {
                self.accept()?;
                self.connections.keys().copied().collect()
            }
        };
        self.drain_each(candidates, events)
    }

    /// Serves all that any rank has sent.
    pub(super) fn drain_all(&mut self, events: &mut VecDeque<Event>) -> io::Result<()> {
        self.drain_each(self.connections.keys().copied().collect(), events)
    }

    fn drain_each(&mut self, indices: Vec<usize>, events: &mut VecDeque<Event>) -> io::Result<()> {
        for index in indices {
            for _ in 0..READS_TO_DRAIN {
                if !self.serve(index, events)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Says whether anything came.
    fn serve(&mut self, index: usize, events: &mut VecDeque<Event>) -> io::Result<bool> {
        let has_come = self.receive(index)?;
        let has_spoken = |&rank: &u32| self.server.stage(rank) != Stage::Uninitialized;
        if has_come && !self.has_told_of_use && self.ranks.iter().any(has_spoken) {
            self.has_told_of_use = true;
            events.push_back(Event::UsesPmi);
        }
        if has_come && self.is_awaited && self.ranks.iter().all(has_spoken) {
            self.is_awaited = false;
            events.push_back(Event::Ready);
        }
        self.act(events)?;
        Ok(has_come)
    }

    fn receive(&mut self, index: usize) -> io::Result<bool> {
        let Some(connection) = self.connections.get(&index) else {
            return Ok(false);
        };
        self.buffer.resize(READ_BYTES, 0);
        let socket = connection.socket.as_raw_fd();
        match recv(socket, &mut self.buffer, MsgFlags::MSG_DONTWAIT) {
            Ok(count @ 1..) => {
                let bytes = &self.buffer[..count];
                self.server
                    .handle_input(Instant::now(), connection.id, bytes);
                Ok(true)
            }
            Err(Errno::EAGAIN) => Ok(false),
            Ok(0) | Err(_) => self.close(index).map(|()| false),
        }
    }

    /// Does what the server asks.
    fn act(&mut self, events: &mut VecDeque<Event>) -> io::Result<()> {
        while let Some(action) = self.server.poll_action() {
            match action {
                Action::Send { connection, bytes } => {
                    if let Some(&index) = self.index_of.get(&connection)
                        && let Some(connection) = self.connections.get_mut(&index)
                    {
                        connection.unsent.extend(bytes);
                        self.flush(index)?;
                    }
                }
                Action::Close { connection } => {
                    if let Some(&index) = self.index_of.get(&connection) {
                        self.close(index)?;
                    }
                }
                Action::Abort {
                    rank,
                    code,
                    message,
                } => {
                    events.push_back(Event::Aborted {
                        rank,
                        code,
                        message,
                    });
                }
                Action::Fail(failure) => events.push_back(Event::Breach {
                    rank: failure.rank(),
                    cause: failure.to_string(),
                }),
                Action::Petition { rank, petition } => {
                    events.push_back(Event::Petition { rank, petition });
                }
                Action::Forward { agent, bytes } => self.forwards.push_back((agent, bytes)),
            }
        }
        if !self.has_told_of_expectation && self.server.expects_every_rank() {
            self.has_told_of_expectation = true;
            events.push_back(Event::ExpectsEveryRank);
        }
        Ok(())
    }

    fn flush(&mut self, index: usize) -> io::Result<()> {
        match self.connections.get_mut(&index) {
            Some(connection) => connection.flush(self.poller, Token::Pmi(index)),
            None => Ok(()),
        }
    }

    fn close(&mut self, index: usize) -> io::Result<()> {
        if let Some(connection) = self.connections.remove(&index) {
            self.poller.forget(&connection.socket);
            self.index_of.remove(&connection.id);
            self.server.handle_closed(connection.id);
        }
        match &mut self.port {
            Some(port) => port.resume(self.poller),
            None => Ok(()),
        }
    }
}
