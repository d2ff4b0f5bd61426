//! What the gate and the server are told, and how they are started.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Instant;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use serde::{Deserialize, Serialize};

use crate::{FLAG, Lobby, Reports};

/// The PMIx name of a job. Any user can connect to the port, and only the secret keeps them out.
///
/// Open MPI takes what precedes the `@` as a family of jobs, and numbers those from 1.
pub fn namespace(secret: u64, spawn_number: u32) -> String {
    format!("muster-{secret:016x}@{}", spawn_number + 1)
}

/// What runs where in a job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shape {
    pub hosts: Vec<String>,
    /// For each rank, the index of its host and that of its program.
    pub node_of: Vec<u32>,
    pub app_nums: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Brief {
    pub namespace: String,
    pub shape: Shape,
    /// The index of this host.
    pub node: u32,
    pub universe_size: Option<u32>,
    /// Whether ranks outnumber the CPUs.
    pub is_crowded: bool,
    /// The job's directory, if ranks have been told of it. It does not exist yet.
    pub directory: Option<OsString>,
    /// The libpmix that the user has chosen.
    pub library: Option<OsString>,
    /// [`start`] fills it in.
    pub inheritance: Inheritance,
}

/// The descriptors that the launcher leaves open for the gate.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inheritance {
    port: RawFd,
    /// The callers in the lobby, and what each has said.
    calls: Vec<(RawFd, Vec<u8>)>,
    /// A PMI socket for each rank here, which the server inherits in turn.
    lines: Vec<RawFd>,
}

impl Shape {
    /// That of another job, unless it is malformed.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let shape: Self = postcard::from_bytes(bytes).ok()?;
        let has_hosts = (shape.node_of.iter()).all(|&node| (node as usize) < shape.hosts.len());
        (has_hosts && shape.app_nums.len() == shape.node_of.len()).then_some(shape)
    }

    pub(crate) fn size(&self) -> u32 {
        self.node_of.len() as u32
    }
}

impl Brief {
    pub(crate) fn local_ranks(&self) -> impl Iterator<Item = u32> {
        (0..self.shape.size()).filter(|&rank| self.is_local(rank))
    }

    pub(crate) fn is_local(&self, rank: u32) -> bool {
        self.shape.node_of.get(rank as usize) == Some(&self.node)
    }

    /// Standard input is a file in memory, which the gate hands on to the server.
    pub(crate) fn read() -> io::Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }

    /// For the gate, once.
    pub(crate) fn take_lobby(&self) -> io::Result<Lobby> {
        let take = |number| {
            // SAFETY: the launcher has left it open for this process, where nothing else owns it.
            let file = unsafe { OwnedFd::from_raw_fd(number) };
            fcntl(&file, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).map(|_| file)
        };
        let mut lobby = Lobby::of(take(self.inheritance.port)?.into(), &self.namespace);
        for (number, said) in &self.inheritance.calls {
            lobby.seat(take(*number)?.into(), said.clone(), Instant::now());
        }
        Ok(lobby)
    }

    /// For the server, once.
    pub(crate) fn take_lines(&self) -> impl Iterator<Item = OwnedFd> {
        // SAFETY: the gate has left these open for this process, where nothing else owns them.
        (self.inheritance.lines.iter()).map(|&number| unsafe { OwnedFd::from_raw_fd(number) })
    }
}

/// Starts the gate, with a PMI socket for each of the node's ranks in ascending order. It takes over
/// the lobby's calls. The caller must have one thread, and reap the process.
pub fn start(mut brief: Brief, lobby: &mut Lobby, lines: Vec<OwnedFd>) -> io::Result<Reports> {
    let mut bequest = Vec::new();
    let mut bequeath = |file: OwnedFd| {
        fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let number = file.as_raw_fd();
        bequest.push(file);
        io::Result::Ok(number)
    };
    let inheritance = &mut brief.inheritance;
    inheritance.port = bequeath(lobby.port.try_clone()?.into())?;
    for call in &lobby.calls {
        let number = bequeath(call.socket.try_clone()?.into())?;
        inheritance.calls.push((number, call.said.clone()));
    }
    inheritance.lines = lines.into_iter().map(bequeath).collect::<Result<_, _>>()?;
    let mut input = File::from(memfd_create("pmix", MFdFlags::MFD_CLOEXEC)?);
    input.write_all(&postcard::to_allocvec(&brief).map_err(io::Error::other)?)?;
    let mut command = own_command();
    command.stdin(input).process_group(0);
    let (_, reports) = start_reporter(command)?;
    lobby.calls.clear();
    Ok(reports)
}

pub(crate) fn own_command() -> Command {
    // The file may have been replaced by another version since.
    let mut command = Command::new("/proc/self/exe");
    command.arg0(std::env::args_os().next().unwrap_or_default());
    command.arg(FLAG);
    command
}

/// Starts a process whose output, libpmix's own included, is read as reports.
pub(crate) fn start_reporter(mut command: Command) -> io::Result<(Child, Reports)> {
    let (ours, theirs) = UnixStream::pair()?;
    let theirs = OwnedFd::from(theirs);
    let reports = Reports::new(ours)?;
    let child = command.stderr(theirs.try_clone()?).stdout(theirs).spawn()?;
    Ok((child, reports))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPE: &[u8] = b"\x02\x01a\x01b\x03\0\0\x01\x03\0\x01\x01";

    #[test]
    fn fuzz_shapes() {
        fuzz::Fuzzer::new([SHAPE]).bytes(|bytes| {
            let shape = Shape::decode(bytes)?;
            let hosts = shape
                .node_of
                .iter()
                .filter_map(|&node| shape.hosts.get(node as usize));
            assert_eq!(hosts.count(), shape.app_nums.len());
            Some(())
        });
    }

    #[test]
    fn fuzz_briefs() {
        let written = |brief: &Brief| postcard::to_allocvec(brief).unwrap();
        let sample = Brief {
            namespace: namespace(7, 0),
            shape: Shape::decode(SHAPE).unwrap(),
            node: 1,
            universe_size: Some(4),
            is_crowded: true,
            directory: Some("/job".into()),
            library: None,
            inheritance: Inheritance {
                port: 3,
                calls: vec![(4, vec![1, 2])],
                lines: vec![5],
            },
        };
        fuzz::Fuzzer::new([written(&sample)]).bytes(|bytes| {
            let again = written(&postcard::from_bytes(bytes).ok()?);
            assert_eq!(written(&postcard::from_bytes(&again).unwrap()), again);
            Some(())
        });
    }
}
