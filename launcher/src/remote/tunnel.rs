//! Links to the agents of spawned jobs that pass through the first job's tree, and so need no login.
//!
//! At `mpiexec` a tunnel ends in two pipes, which a branch of the spawned job takes for a remote
//! shell's. At the other end it is the standard input and output of a new agent. The link inside
//! has its own credit, so a tunnel holds little and is always read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};

use super::inheritance::{WARNINGS, own_environment};
use crate::remote_shell::AGENT_FLAG;
use crate::sys::descriptors::{FileLimit, pipe, set_nonblocking};
use crate::sys::{
    Command, Interest, Outlet, Poller, SpawnError, Spawner, Token, c_string, own_path,
};

/// The most that is read in one turn of the loop.
const READ_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TunnelId {
    /// The agent at the far end.
    pub agent: u32,
    pub number: u32,
}

/// The ends to read from and to write to.
pub(super) type Mouth = (File, File);

struct End<'a> {
    poller: &'a Poller,
    id: TunnelId,
    reader: File,
    outlet: Outlet<'a>,
    /// The other end has closed, and this one goes when its outlet is empty.
    is_closing: bool,
}

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.poller.forget(&self.reader);
    }
}

/// The tunnels that end at one station.
pub(super) struct Tunnels<'a> {
    poller: &'a Poller,
    ends: BTreeMap<u32, End<'a>>,
    opened: u32,
}

impl<'a> Tunnels<'a> {
    pub fn new(poller: &'a Poller) -> Self {
        Self {
            poller,
            ends: BTreeMap::new(),
            opened: 0,
        }
    }

    /// Makes the end at `mpiexec`.
    pub fn open(&mut self, agent: u32) -> io::Result<(TunnelId, Mouth)> {
        self.opened = self.opened.wrapping_add(1);
        let number = self.opened;
        let id = TunnelId { agent, number };
        Ok((id, self.add(id)?))
    }

    /// Makes the far end, with an agent behind it. That dies with this process.
    pub fn start_agent(&mut self, id: TunnelId, file_limit: FileLimit) -> io::Result<()> {
        let (path, mut spawner) = (own_path()?, Spawner::new(0, file_limit)?);
        let (input, output) = self.add(id)?;
        let started = spawner.spawn(&Command {
            // The file may have been replaced by another version since.
            path: c"/proc/self/exe",
            arguments: &[path.as_os_str(), AGENT_FLAG.as_ref()].map(|word| c_string(&[word])),
            environment: [&own_environment(), &[]],
            directory: None,
            cpus: None,
            stdin: Some(input.as_fd()),
            stdout: output.as_fd(),
            stderr: io::stderr().as_fd(),
            socket: None,
            ignored_signals: &WARNINGS,
        });
        (started.map(drop)).map_err(|(SpawnError::Setup(error) | SpawnError::Exec(error))| error)
    }

    fn add(&mut self, id: TunnelId) -> io::Result<Mouth> {
        let ((their_reader, writer), (reader, their_writer)) = (pipe()?, pipe()?);
        let (poller, token) = (self.poller, Token::Tunnel(id.number));
        set_nonblocking(&reader)?;
        let end = End {
            poller,
            id,
            reader,
            outlet: Outlet::new(writer, poller, token)?,
            is_closing: false,
        };
        poller.watch(&end.reader, token, Interest::Read)?;
        self.ends.insert(id.number, end);
        Ok((their_reader, their_writer))
    }

    /// Takes what has come from the other end; nothing means that it has closed.
    pub fn deliver(&mut self, id: TunnelId, bytes: &[u8]) {
        if let Some(end) = self.ends.get_mut(&id.number) {
            end.outlet.push(bytes);
            end.is_closing |= bytes.is_empty();
        }
    }

    /// What is to be sent to the other end, if anything. No bytes mean that this one has closed.
    pub fn read(&mut self, number: u32) -> Option<(TunnelId, Vec<u8>)> {
        let (end, mut bytes) = (self.ends.get(&number)?, Vec::new());
        let (id, outcome) = (
            end.id,
            (&end.reader).take(READ_BYTES).read_to_end(&mut bytes),
        );
        if bytes.is_empty() {
            if outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return None;
            }
            self.ends.remove(&number);
        }
        Some((id, bytes))
    }

    pub fn numbers(&self) -> Vec<u32> {
        self.ends.keys().copied().collect()
    }

    /// Closes those that lead to agents which are lost.
    pub fn close(&mut self, is_lost: impl Fn(u32) -> bool) {
        self.ends.retain(|_, end| !is_lost(end.id.agent));
    }

    pub fn flush(&mut self) -> io::Result<()> {
        (self.ends.values_mut()).try_for_each(|end| end.outlet.flush().map(drop))?;
        (self.ends).retain(|_, end| !(end.is_closing && end.outlet.is_empty()));
        Ok(())
    }
}
