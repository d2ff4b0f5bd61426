//! The client, and its calls that take at most one round trip.

use std::net::TcpStream;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use muster_pmi_wire::{
    NodeMap, PROCESS_SETS_KEY, ProcessSets, RESERVED_KEY_PREFIX, RankSet, Reply, Request, Spawn,
    WireError, is_phrase, is_word, limits,
};

use crate::environment::{self, Endpoint};
use crate::fence::Unfinished;
use crate::handshake::{self, Dialect, Job};
use crate::link::{Link, pick};
use crate::socket::Socket;
use crate::{Error, Limits, Result, TextKind};

/// The most bytes of an abort message that are sent, so that the line fits any server.
const ABORT_MESSAGE_BYTES: usize = 900;

/// How much of a report goes on one line.
const REPORT_PIECE_BYTES: usize = 8 << 10;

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
                         help: keep it open in the program that starts this one, \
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

    /// Stores a value, which the members of this rank's next barrier can get after it.
    ///
    /// With Muster's server it costs no round trip: it travels with the next request.
    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        self.store(key, value, false)
    }

    /// Like [`Client::put`], for a value that is only ever read with [`Client::get_from`]. With Muster's
    /// server, not even its key leaves the node unasked.
    pub fn put_unlisted(&self, key: &str, value: &str) -> Result<()> {
        self.store(key, value, true)
    }

    fn store(&self, key: &str, value: &str, is_unlisted: bool) -> Result<()> {
        self.check(TextKind::Key, key)?;
        self.check(TextKind::Value, value)?;
        if key.starts_with(RESERVED_KEY_PREFIX) {
            let rule = "keys that start with PMI_ belong to the launcher";
            return Err(Error::InvalidText {
                kind: TextKind::Key,
                text: key.into(),
                rule,
            });
        }
        let quiet = self.job.dialect == Dialect::Muster;
        let request = Request::Put {
            kvs_name: self.kvs_name(),
            key,
            value,
            quiet,
            unlisted: is_unlisted && quiet,
        };
        if quiet {
            return self.link.turn().queue(&request);
        }
        let stored =
            pick!(Reply::Put(outcome) => outcome.map_err(|why| Error::refused("put", why)));
        self.link.turn().ask(&request, stored)?
    }

    /// Fetches a value. It does not wait for one to be put.
    pub fn get(&self, key: &str) -> Result<Option<String>> {
        self.fetch(key, None)
    }

    /// Fetches a value that the rank `owner` has put. Muster's server asks that rank's node, so the
    /// two need not have been in a barrier together. The key must still be unique in the job.
    pub fn get_from(&self, owner: u32, key: &str) -> Result<Option<String>> {
        self.check_rank(owner)?;
        self.fetch(
            key,
            Some(owner).filter(|_| self.job.dialect == Dialect::Muster),
        )
    }

    /// The process sets that the launcher defines. Only Muster's has any.
    pub fn process_sets(&self) -> Result<Vec<(String, RankSet)>> {
        if self.job.dialect != Dialect::Muster {
            return Ok(Vec::new());
        }
        let text = self.get(PROCESS_SETS_KEY)?.unwrap_or_default();
        let sets = ProcessSets::parse(&text);
        Ok(sets
            .ok_or_else(|| WireError::malformed(&text, "it is no list of process sets"))?
            .0)
    }

    /// Hands Muster's launcher one line of text about this rank, in place of any earlier one. It
    /// travels with the next request. Other launchers are sent nothing.
    pub fn report(&self, mut text: &str) -> Result<()> {
        if text.contains(['\n', '\r', '\0']) {
            return Err(Error::InvalidArgument(
                "a report must be a single line".into(),
            ));
        }
        let mut turn = self.link.turn();
        while self.job.dialect == Dialect::Muster && !text.is_empty() {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(REPORT_PIECE_BYTES));
            turn.queue(&Request::Report {
                is_last: text.is_empty(),
                piece,
            })?;
        }
        Ok(())
    }

    /// Keeps a line about what this rank waits for, to travel with the next request. It is only for
    /// Muster's launcher, and counts as no request.
    #[doc(hidden)]
    pub fn queue_note(&self, text: &str) -> Result<()> {
        self.link.turn().queue_uncounted(&Request::Note { text })
    }

    /// Like [`Client::queue_note`], but sends it at once.
    #[doc(hidden)]
    pub fn send_note(&self, text: &str) -> Result<()> {
        self.queue_note(text).and_then(|()| self.flush())
    }

    /// Sends what is queued.
    #[doc(hidden)]
    pub fn flush(&self) -> Result<()> {
        self.link.turn().flush()
    }

    /// The most bytes in a note.
    #[doc(hidden)]
    pub fn longest_note(&self) -> usize {
        muster_pmi_wire::limits::line(self.size()).min(64 << 10) - "cmd=note text=\n".len()
    }

    /// Whether a note, and then a short one, could be sent even if the launcher read nothing.
    #[doc(hidden)]
    pub fn has_room_for_note(&self) -> bool {
        self.link.has_room()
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

    fn fetch(&self, key: &str, owner: Option<u32>) -> Result<Option<String>> {
        self.check(TextKind::Key, key)?;
        let request = Request::Get {
            kvs_name: self.kvs_name(),
            key,
            owner,
        };
        self.link.turn().ask(
            &request,
            pick!(Reply::Get(value) => value.ok().map(str::to_owned)),
        )
    }

    /// Announces `port` under a name that is not in use.
    pub fn publish_name(&self, service: &str, port: &str) -> Result<()> {
        self.check(TextKind::Name, service)?;
        self.check(TextKind::Name, port)?;
        let refused = |why: &str| Error::refused("publish_name", why);
        let request = Request::PublishName { service, port };
        self.link.turn().ask(
            &request,
            pick!(Reply::Publish(outcome) => outcome.map_err(refused)),
        )?
    }

    /// The port that was published under a name.
    pub fn lookup_name(&self, service: &str) -> Result<Option<String>> {
        self.check(TextKind::Name, service)?;
        let port = pick!(Reply::Lookup(port) => port.ok().map(str::to_owned));
        self.link.turn().ask(&Request::LookupName { service }, port)
    }

    /// Withdraws a published name.
    pub fn unpublish_name(&self, service: &str) -> Result<()> {
        self.check(TextKind::Name, service)?;
        let refused = |why: &str| Error::refused("unpublish_name", why);
        let request = Request::UnpublishName { service };
        self.link.turn().ask(
            &request,
            pick!(Reply::Unpublish(outcome) => outcome.map_err(refused)),
        )?
    }

    /// Asks for a new job. Gives a code per process, 0 for success, or none if the server sends none.
    pub fn spawn(&self, spawn: &Spawn<'_>) -> Result<Vec<i32>> {
        let pairs = spawn
            .commands
            .iter()
            .flat_map(|command| &command.info)
            .chain(&spawn.preput);
        let mut texts = (spawn.commands.iter())
            .flat_map(|command| command.arguments.iter().chain([&command.program]))
            .chain(pairs.flat_map(|(key, value)| [key, value]));
        if spawn.commands.is_empty() || texts.any(|text| text.contains(['\n', '\r', '\0'])) {
            let problem = "a spawn needs at least one command, and its texts must be single lines";
            return Err(Error::InvalidArgument(problem.into()));
        }
        let (text, line_limit) = (spawn.to_string(), limits::line(0));
        if text.len() >= limits::SPAWN || text.lines().any(|line| line.len() > line_limit) {
            return Err(Error::InvalidArgument(format!(
                "a spawn may have {} KiB in one argument and {} MiB in all; pass a file's name instead",
                line_limit >> 10,
                limits::SPAWN >> 20
            )));
        }
        let parse = |codes: &str| {
            codes
                .split_terminator(',')
                .map(|code| code.parse().unwrap_or(-1))
                .collect()
        };
        let codes = pick!(Reply::Spawn(codes) => codes.map(parse).map_err(|why| Error::refused("spawn", why)));
        self.link.turn().ask(&text, codes)?
    }

    /// Whether the server is Muster's, and so knows its extensions.
    #[doc(hidden)]
    pub fn is_musters(&self) -> bool {
        self.job.dialect == Dialect::Muster
    }

    /// Tells Muster's launcher whether this rank is connected to another job, and returns when the
    /// launcher knows. Other launchers are sent nothing.
    #[doc(hidden)]
    pub fn declare_ties(&self, is_connected: bool) -> Result<()> {
        if !self.is_musters() {
            return Ok(());
        }
        let request = Request::Ties { is_connected };
        self.link.turn().ask(&request, pick!(Reply::TiesAck => ()))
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
    fn check(&self, kind: TextKind, text: &str) -> Result<()> {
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
