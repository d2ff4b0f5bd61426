//! The running jobs of this user, as `muster ps` and `muster kill` see them.
//!
//! Each launcher listens on an abstract socket that is named after its user and its job, so there is
//! no file to make or to leave behind. Anyone can use such a name, so each side checks the other's
//! user. A client sends one [`Question`] as JSON and closes its half; the launcher answers likewise.

mod client;
mod waits;

use std::io;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use muster_settings::ownership::user;
use nix::sys::socket::sockopt::PeerCredentials;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr, connect, getsockopt, socket};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

pub use client::{list, signal, signal_number};
pub use waits::Wait;
pub(crate) use waits::{Need, NeedKind, Peers};

/// How long a launcher waits for its nodes' samples.
pub(crate) const NODE_PATIENCE: Duration = Duration::from_secs(2);

/// Jobs outlast upgrades, so a kind of question or answer may be added, and never changed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    List,
    Signal { rank: Option<u32>, signal: i32 },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Job(Job),
    Done,
    Refused(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The id of the process that the user started.
    pub id: u32,
    pub(crate) launcher_pid: u32,
    /// The command line of each program.
    pub commands: Vec<Vec<String>>,
    /// Why `ranks` is empty, if it is.
    pub problem: Option<String>,
    pub ranks: Vec<Rank>,
    #[serde(default)]
    pub spawned: Vec<Spawned>,
    /// What all ranks are doing, with a line for those that are alike.
    #[serde(default)]
    pub summary: Vec<String>,
    #[serde(default)]
    pub is_deadlocked: bool,
}

/// A job that ranks have started with `MPI_Comm_spawn`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spawned {
    /// From 1.
    pub number: u32,
    pub commands: Vec<Vec<String>>,
    pub ranks: Vec<Rank>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rank {
    pub rank: u32,
    /// An index into the job's commands.
    pub program: u32,
    pub node: String,
    /// The process on the launcher's machine that stands in for it.
    pub(crate) stand_in_pid: Option<u32>,
    #[serde(flatten)]
    pub usage: Usage,
    /// What it is doing, in words.
    #[serde(default)]
    pub(crate) activity: String,
    /// One for each thread that has long been waiting in MPI.
    #[serde(default)]
    pub waits: Vec<Wait>,
}

/// What a rank's own node says of it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    pub state: State,
    pub pid: Option<u32>,
    /// Over its whole life, as `ps` has it.
    pub cpu_percent: Option<f64>,
    pub cpu_seconds: Option<f64>,
    /// Resident.
    pub memory_bytes: Option<u64>,
}

impl Usage {
    pub(crate) fn without_process(state: State) -> Self {
        Self {
            state,
            pid: None,
            cpu_percent: None,
            cpu_seconds: None,
            memory_bytes: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Running,
    Sleeping,
    /// In the kernel, most often for a disk.
    Blocked,
    Stopped,
    Ended,
    /// Its node did not answer in time.
    Unknown,
}

fn name_prefix() -> String {
    format!("muster-job.{}.", user())
}

/// Puts the job `id` on the roster, for as long as the result lives.
pub(crate) fn enlist(id: Pid) -> io::Result<UnixListener> {
    let bind = |name: &str| UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?);
    let name = format!("{}{id}", name_prefix());
    // Containers that share a network have the same ids, and another user may have taken the name.
    let listener = bind(&name).or_else(|_| {
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        bind(&format!("{name}.{unique:x}"))
    })?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// The process at the other end, if it is this user's and can be seen from here.
pub(crate) fn trusted_peer(socket: &UnixStream) -> Option<Pid> {
    let peer = getsockopt(socket, PeerCredentials).ok()?;
    (peer.uid() == user() && peer.pid() > 0).then(|| Pid::from_raw(peer.pid()))
}

/// Connects to a launcher of this user's, and never waits. Also returns its process id.
fn call(name: &str) -> Option<(UnixStream, Pid)> {
    let flags = SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC;
    let socket = socket(AddressFamily::Unix, SockType::Stream, flags, None).ok()?;
    let address = UnixAddr::new_abstract(name.as_bytes()).ok()?;
    connect(socket.as_raw_fd(), &address).ok()?;
    let socket = UnixStream::from(socket);
    trusted_peer(&socket).map(|pid| (socket, pid))
}

/// Whether the user started a running job with this process.
pub(crate) fn is_job(id: Pid) -> bool {
    call(&format!("{}{id}", name_prefix())).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_questions_and_answers() {
        let samples = [r#""list""#, r#"{"signal":{"rank":1,"signal":15}}"#];
        let read = |bytes: &[u8]| serde_json::from_slice::<Question>(bytes).ok().map(drop);
        fuzz::Fuzzer::new(samples).bytes(read);
        let sample = r#"{"job":{"id":1,"launcher_pid":1,"commands":[["a"]],"ranks":[
            {"rank":0,"program":0,"node":"n","state":"running","pid":2,"cpu_percent":0.5}]}}"#;
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let answer: Answer = serde_json::from_slice(bytes).ok()?;
            serde_json::from_slice::<Answer>(&serde_json::to_vec(&answer).unwrap()).unwrap();
            Some(())
        });
    }
}
