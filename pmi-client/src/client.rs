//! The client: its connection from start to end, and what it knows of the job and the server.

use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use muster_pmi_wire::{NodeMap, Reply, Request, is_phrase, is_word};

use crate::environment::{self, Endpoint};
use crate::handshake::{self, Dialect, Job};
use crate::link::{Link, pick};
use crate::socket::Socket;
use crate::ticket::Unfinished;
use crate::{Error, Limits, Result, TextKind};

/// The most bytes of an abort message that are sent, so that the line fits any server.
const ABORT_MESSAGE_BYTES: usize = 900;

/// A rank's connection to its launcher. Any thread may call any method at any time.
#[derive(Debug)]
pub struct Client {
    pub(crate) link: Link,
    pub(crate) job: Job,
    pub(crate) unfinished: Unfinished,
    rank: u32,
    size: u32,
}

impl Client {
    /// Connects to the launcher named by `PMI_FD` or `PMI_PORT`. Keep one client per process.
    ///
    /// Gives `None` for a process that was started alone, and an error for one of several that were
    /// started without PMI-1.
    pub fn from_env() -> Result<Option<Self>> {
        let Some(endpoint) = environment::find_server(environment::variable)? else {
            return Ok(None);
        };
        let client = match endpoint {
            Endpoint::Port { address, id } => Self::from_port(&address, id),
            Endpoint::Descriptor { fd, rank, size } => {
                let socket = Socket::inherit(fd).map_err(|error| {
                    Error::Environment(format!(
                        "PMI_FD is {fd}, which is not an open socket: {error}\n\
                         help: keep it open in the program that starts this one, give mpiexec -pmi-port, \
                         or unset PMI_FD, PMI_SIZE and PMIX_RANK to run alone"
                    ))
                })?;
                Self::start(Link::new(socket), rank, size)
            }
        };
        client.map(Some)
    }

    /// Speaks over a connected stream socket, as with `PMI_FD`.
    pub fn from_socket(socket: impl Into<OwnedFd>, rank: u32, size: u32) -> Result<Self> {
        Self::start(Link::new(Socket::Owned(socket.into())), rank, size)
    }

    /// Connects to `host:port`, as with `PMI_PORT` and `PMI_ID`.
    pub(crate) fn from_port(address: &str, id: u32) -> Result<Self> {
        let stream = TcpStream::connect(address)
            .map_err(|error| Error::Connection(format!("PMI_PORT is {address:?}: {error}")))?;
        stream.set_nodelay(true)?;
        let link = Link::new(Socket::Owned(stream.into()));
        let (rank, size) = handshake::identify(&mut link.turn(), id)?;
        Self::start(link, rank, size)
    }

    fn start(link: Link, rank: u32, size: u32) -> Result<Self> {
        if rank >= size || size > i32::MAX as u32 {
            let problem =
                format!("the launcher calls this process rank {rank} of {size}, which cannot be");
            return Err(Error::Environment(problem));
        }
        let job = handshake::init(&mut link.turn())?;
        Ok(Self {
            link,
            job,
            unfinished: Unfinished::default(),
            rank,
            size,
        })
    }

    /// This process's rank in the job.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The number of ranks in the job.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The segment of the command line that started this process, if the server knows.
    pub fn appnum(&self) -> Option<u32> {
        self.job.appnum
    }

    /// The name of the job's store, which is also the name of its world.
    pub fn kvs_name(&self) -> &str {
        &self.job.kvs_name
    }

    /// The server's length limits.
    pub fn limits(&self) -> Limits {
        self.job.limits
    }

    /// Which ranks share a node, if the server says.
    pub fn node_map(&self) -> Option<&NodeMap> {
        self.job.node_map.as_ref()
    }

    /// Whether the server speaks PMI 1.2, and so has barriers over part of the job.
    pub fn supports_groups(&self) -> bool {
        self.job.dialect >= Dialect::Groups
    }

    /// Asks how many ranks could usefully run.
    pub fn universe_size(&self) -> Result<Option<u32>> {
        let size = pick!(Reply::UniverseSize(size) => size.try_into().ok());
        self.link.turn().ask(&Request::GetUniverseSize, size)
    }

    /// Sends what is queued.
    #[doc(hidden)]
    pub fn flush(&self) -> Result<()> {
        self.link.turn().flush()
    }

    /// How many requests this client has made.
    pub fn requests(&self) -> u64 {
        self.link.requests()
    }

    pub(crate) fn check_rank(&self, rank: u32) -> Result<()> {
        match self.size {
            size if rank < size => Ok(()),
            size => Err(Error::InvalidArgument(format!(
                "a job of size {size} has no rank {rank}"
            ))),
        }
    }

    /// Whether the server is Muster's, and so knows its extensions.
    #[doc(hidden)]
    pub fn is_musters(&self) -> bool {
        self.job.dialect == Dialect::Muster
    }

    /// Asks the launcher to kill the job and exit with `code`. The caller should then exit too.
    pub fn abort(&self, code: i32, message: &str) -> Result<()> {
        let text = &message[..message.floor_char_boundary(ABORT_MESSAGE_BYTES)];
        let text = text.replace(char::is_control, " ");
        self.link.turn().send(&Request::Abort {
            exit_code: code,
            message: self.shows_abort_messages().then_some(&text),
        })
    }

    /// Whether the launcher shows the message of an abort, as Muster's does. If not, the caller should.
    pub fn shows_abort_messages(&self) -> bool {
        self.job.dialect == Dialect::Muster
    }

    /// Tells the launcher that this rank may now exit.
    ///
    /// Hydra then closes the socket, so a library that can start again should call this at exit.
    pub fn finalize(&self) -> Result<()> {
        self.link
            .turn()
            .ask(&Request::Finalize, pick!(Reply::FinalizeAck => ()))
    }

    /// Whether the server goes on serving after [`Client::finalize`], as Muster's does.
    pub fn can_restart(&self) -> bool {
        self.job.dialect == Dialect::Muster
    }

    /// Takes [`Client::finalize`] back, where [`Client::can_restart`] allows.
    pub fn restart(&self) -> Result<()> {
        handshake::init(&mut self.link.turn()).map(drop)
    }

    /// PMI-1 escapes nothing, so text that would arrive changed is refused.
    pub(crate) fn check(&self, kind: TextKind, text: &str) -> Result<()> {
        let is_key = kind == TextKind::Key;
        let limit = if is_key {
            self.job.limits.key
        } else {
            self.job.limits.value
        }
        .saturating_sub(1);
        if text.len() > limit {
            return Err(Error::TooLong {
                kind,
                length: text.len(),
                limit,
            });
        }
        let (is_valid, rule) = match self.job.dialect {
            Dialect::Muster if !is_key => (
                is_phrase(text),
                "it must be one line, with no space at its end or before an =",
            ),
            _ => (
                is_word(text),
                "it must be one word, with no backslash or control character",
            ),
        };
        is_valid.then_some(()).ok_or_else(|| Error::InvalidText {
            kind,
            text: text.into(),
            rule,
        })
    }
}

/// The socket, to sleep on until [`Client::test_barrier`] is worth calling again.
///
/// Any call may take a barrier's reply off it. So test just before each sleep, and keep sleeps short
/// if other threads use the client.
impl AsFd for Client {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.link.as_fd()
    }
}
