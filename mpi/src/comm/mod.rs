//! Communicators (MPI-5.0 chapter 7).
//!
//! A communicator is a context id, a group or two, and a session. From the id come the ids of its
//! [`Channel`] for the program's messages, of its [`Team`] for collectives, and of its children.
//! Members make their collective calls in the same order, so each can count the constructors called
//! on a parent and hash that count into the same id for the child, with no message.
//!
//! `create` has the constructors, `from_groups` those that need no parent, `inter` those that join or
//! merge two groups, `topology` those that attach a topology, and `exchange` the few messages that any
//! of them need. Between worlds, `introduce` makes two groups known to each other, and `bond` keeps
//! watch while they are connected. `checked` is the way in for a program's collectives, and
//! `partitioned` for its partitioned operations.

mod bond;
mod checked;
mod create;
mod exchange;
mod from_groups;
mod hints;
mod inter;
mod introduce;
mod partitioned;
mod topology;

use std::ffi::{OsStr, OsString};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use bond::Bond;
pub(crate) use bond::declare_ties;
pub use create::SplitType;
use exchange::Purpose;
use hints::Hints;

use crate::collective::Collective;
use crate::collective::check::Checker;
use crate::compression;
use crate::engine::Role;
use crate::events::{self, Kind};
use crate::lock::lock;
use crate::topology::Topology;
use crate::{
    Attributes, Blamable, Channel, ContextId, ErrorHandler, Group, HasErrorHandler, Result,
    SendPool, Session, Similarity, Team, error, name,
};

/// A group of processes, or two, with a context in which they communicate.
#[derive(Clone)]
pub struct Communicator(Arc<State>);

struct State {
    channel: Channel,
    team: Team,
    /// Only in the checking mode.
    checker: Option<Box<Checker>>,
    shape: Shape,
    session: Session,
    /// Only if it has members of another world.
    bond: Option<Box<Bond>>,
    /// How many collective constructors have been called on it.
    creations: AtomicU64,
    private_channels: Mutex<Vec<(Purpose, Channel)>>,
    /// How often each envelope has been given to a partitioned operation.
    uses: Mutex<FxHashMap<ContextId, u64>>,
    contact_turn: Mutex<()>,
    send_pool: SendPool,
    attributes: Attributes<Communicator>,
    settings: Mutex<Settings>,
    error_handler: Mutex<ErrorHandler>,
}

/// What a constructor decides, and never changes afterwards.
pub(crate) struct Shape {
    pub(crate) context: ContextId,
    pub(crate) local: Group,
    pub(crate) remote: Option<Group>,
    /// Processes known to be reachable from here, the members among them.
    pub(crate) reachable: Group,
    pub(crate) topology: Option<Arc<Topology>>,
}

impl Shape {
    /// An intracommunicator of processes that have just met.
    pub(crate) fn of(context: ContextId, group: Group) -> Self {
        Self {
            context,
            reachable: group.clone(),
            local: group,
            remote: None,
            topology: None,
        }
    }
}

struct Settings {
    name: OsString,
    hints: Hints,
}

/// Keeps apart the ids that are derived from one communicator's.
#[derive(Hash)]
enum Salt {
    Team,
    Private(Purpose),
    Child(u64),
}

impl Communicator {
    pub(crate) fn open(session: &Session, shape: Shape, handler: ErrorHandler) -> Result<Self> {
        session.check_active()?;
        let compression = compression::initial()?;
        let rank = session.rank_in(&shape.local)?;
        let (context, local) = (shape.context.derive(Salt::Team), shape.local.clone());
        let team = match &shape.remote {
            None => Team::intra(context, rank, local)?,
            Some(remote) => Team::inter(context, rank, local, remote.clone())?,
        };
        let peers = shape.remote.as_ref().unwrap_or(&shape.local).clone();
        let channel = Channel::open(shape.context, rank, peers)?;
        let groups = (&shape.local, shape.remote.as_ref());
        let checker = Checker::open(context, &channel, groups, session.me())?;
        channel.set_role(Role::Communicator(String::new()));
        team.serve(&channel);
        let (id, size) = (shape.context.to_bits(), shape.local.size());
        events::raise(Kind::CommCreated, || [id as i64, rank as i64, size as i64]);
        let opened = Self(Arc::new(State {
            channel,
            team,
            checker,
            bond: Bond::of(&shape),
            shape,
            session: session.clone(),
            creations: AtomicU64::new(0),
            private_channels: Mutex::default(),
            uses: Mutex::default(),
            contact_turn: Mutex::default(),
            send_pool: SendPool::default(),
            attributes: Attributes::new(),
            settings: Mutex::new(Settings {
                name: OsString::new(),
                hints: Hints::default(),
            }),
            error_handler: Mutex::new(handler),
        }));
        opened.set_compression(compression);
        Ok(opened)
    }

    /// The id for the next child. Every member calls this once in each collective constructor,
    /// before anything can fail, and even if it gets no communicator.
    fn next_context(&self) -> ContextId {
        let creation = self.0.creations.fetch_add(1, Ordering::Relaxed);
        self.0.shape.context.derive(Salt::Child(creation))
    }

    /// How often this has been called with `key`, this time included.
    fn count_use(&self, key: ContextId) -> u64 {
        let mut uses = lock(&self.0.uses);
        *uses.entry(key).and_modify(|count| *count += 1).or_insert(1)
    }

    /// The shape of a child with some of this communicator's members.
    fn subset(&self, context: ContextId, local: Group, remote: Option<Group>) -> Shape {
        Shape {
            context,
            local,
            remote,
            reachable: self.0.shape.reachable.clone(),
            topology: None,
        }
    }

    /// Opens a communicator that inherits this one's session and error handler.
    fn open_child(&self, shape: Shape) -> Result<Self> {
        Self::open(self.session(), shape, self.error_handler())
    }

    /// Where its point-to-point messages go.
    #[inline]
    pub fn channel(&self) -> &Channel {
        &self.0.channel
    }

    /// Its collective operations.
    #[inline]
    pub fn team(&self) -> &Team {
        &self.0.team
    }

    /// The buffer attached to it for buffered sends.
    pub fn send_pool(&self) -> &SendPool {
        &self.0.send_pool
    }

    /// The session that it came from.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// This process's rank in the local group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.channel.rank()
    }

    /// The size of the local group.
    #[inline]
    pub fn size(&self) -> usize {
        self.group().size()
    }

    /// The local group.
    #[inline]
    pub fn group(&self) -> &Group {
        &self.0.shape.local
    }

    /// The remote group, if it is an intercommunicator.
    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.0.shape.remote.as_ref()
    }

    /// The remote group, for a call that takes only an intercommunicator.
    pub fn require_inter(&self) -> Result<&Group> {
        let refusal = || error!(Comm, "this call needs an intercommunicator");
        self.remote_group().ok_or_else(refusal)
    }

    fn require_intra(&self) -> Result<()> {
        match self.remote_group() {
            None => Ok(()),
            Some(_) => Err(error!(Comm, "this call cannot take an intercommunicator")),
        }
    }

    /// A number that its clones share and no other live communicator has.
    #[doc(hidden)]
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// `MPI_Comm_compare`.
    pub fn compare(&self, other: &Self) -> Similarity {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Similarity::Identical;
        }
        let remote = match (self.remote_group(), other.remote_group()) {
            (None, None) => Similarity::Identical,
            (Some(ours), Some(theirs)) => ours.compare(theirs),
            _ => Similarity::Unequal,
        };
        let local = self.group().compare(other.group());
        local.max(remote).max(Similarity::Congruent)
    }

    /// The values that the program has cached on it.
    pub fn attributes(&self) -> &Attributes<Self> {
        &self.0.attributes
    }

    /// Its name, which is empty until one is set.
    pub fn name(&self) -> OsString {
        lock(&self.0.settings).name.clone()
    }

    /// Sets its name, which the standard has us cut to the limit and strip of trailing spaces.
    pub fn set_name(&self, name: impl AsRef<OsStr>) {
        let name = name::kept(name.as_ref());
        (self.channel()).set_role(Role::Communicator(name.to_string_lossy().into()));
        lock(&self.0.settings).name = name;
    }

    /// What `MPI_Comm_free` does before the communicator is dropped: deletes its attributes, and
    /// waits for the messages in its attached buffer. Other operations go on by themselves.
    pub fn retire(&self) -> Result<()> {
        self.attributes().clear(self)?;
        self.send_pool().flush();
        events::raise(Kind::CommFreed, || [self.channel().id().to_bits() as i64]);
        Ok(())
    }

    /// As [`retire`](Self::retire), and then waits until every member has come as far.
    pub fn disconnect(&self) -> Result<()> {
        self.retire()?;
        let barrier = || self.team().run(Collective::Barrier);
        match &self.0.bond {
            Some(bond) => bond.sever(barrier),
            None => barrier(),
        }
    }
}

impl Blamable for Communicator {
    const NOUN: &str = "communicator";
}

impl HasErrorHandler for Communicator {
    fn handler_slot(&self) -> &Mutex<ErrorHandler> {
        &self.0.error_handler
    }
}
