//! A server with a connection per rank, whose actions are rendered as text.

use std::time::{Duration, Instant};

use muster_pmi_server::{Action, Config, ConnectionId, Server, Waits};

pub const NOTHING: [&str; 0] = [];

pub struct Job {
    pub server: Server,
    /// The first are the ranks'.
    connections: Vec<ConnectionId>,
    now: Instant,
}

impl Job {
    /// Rank `r` has the appnum `r / 2` and the `PMI_ID` `1000 + r`.
    pub fn new(size: u32) -> Self {
        let mut server = Server::new(Config {
            kvs_name: "job".into(),
            app_nums: (0..size).map(|rank| rank / 2).collect(),
            universe_size: Some(9),
            port_ids: (1000..1000 + size).collect(),
        });
        let connections = (0..size).map(|rank| server.connect(rank)).collect();
        Self {
            server,
            connections,
            now: Instant::now(),
        }
    }

    pub fn accept(&mut self) -> u32 {
        self.connections.push(self.server.accept());
        self.connections.len() as u32 - 1
    }

    pub fn send_bytes(&mut self, from: u32, bytes: &[u8]) -> Vec<String> {
        self.server
            .handle_input(self.now, self.connections[from as usize], bytes);
        self.actions()
    }

    pub fn send(&mut self, from: u32, line: &str) -> Vec<String> {
        self.send_bytes(from, format!("{line}\n").as_bytes())
    }

    pub fn exit(&mut self, rank: u32) -> Vec<String> {
        self.server.handle_closed(self.connections[rank as usize]);
        self.server.handle_exit(rank);
        self.actions()
    }

    pub fn advance(&mut self, milliseconds: u64) -> Vec<String> {
        self.now += Duration::from_millis(milliseconds);
        if self
            .server
            .next_deadline()
            .is_some_and(|deadline| deadline <= self.now)
        {
            self.server.handle_timeout(self.now);
        }
        self.actions()
    }

    pub fn waiting_for(&self, rank: u32) -> Option<String> {
        let waits = Waits::parse(&self.server.waits()).unwrap();
        waits.waiting_for(rank).map(|ranks| ranks.to_string())
    }

    fn actions(&mut self) -> Vec<String> {
        let index = |connection| self.connections.binary_search(&connection).unwrap();
        let mut rendered = Vec::new();
        while let Some(action) = self.server.poll_action() {
            match action {
                Action::Send { connection, bytes } => {
                    let text = String::from_utf8(bytes).unwrap();
                    assert!(text.ends_with(['\n', ';']));
                    rendered.extend(
                        text.lines()
                            .map(|line| format!("{}< {line}", index(connection))),
                    );
                }
                Action::Forward { .. } => panic!("one node has no neighbours"),
                Action::Close { connection } => {
                    rendered.push(format!("close {}", index(connection)))
                }
                Action::Abort {
                    rank,
                    code,
                    message,
                } => {
                    rendered.push(format!("rank {rank} aborts with {code}: {message:?}"));
                }
                Action::Fail(failure) => {
                    rendered.push(format!("rank {} {failure}", failure.rank()))
                }
            }
        }
        rendered
    }
}
