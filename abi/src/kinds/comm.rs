//! Handles of communicators, and of the sessions and groups that they are made from.

use muster::{Communicator, Group, Session};

use crate::c::{MPI_GROUP_EMPTY, MPI_Group, kind};
use crate::handle::{Objects, Table};

impl Objects for kind::Comm {
    type Object = Communicator;

    const ALWAYS_THREAD_SAFE: bool = false;

    #[inline]
    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Comm> = Table::new();
        &TABLE
    }

    fn identity(comm: &Communicator) -> Option<usize> {
        Some(comm.identity())
    }
}

impl Objects for kind::Session {
    type Object = Session;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Session> = Table::new();
        &TABLE
    }

    fn identity(session: &Session) -> Option<usize> {
        Some(session.identity())
    }
}

/// A C group remembers its session, since `MPI_Comm_create_from_group` is not told which to use.
#[derive(Clone)]
pub struct SessionGroup {
    pub members: Group,
    /// Only the empty group has none.
    pub session: Option<Session>,
}

impl SessionGroup {
    pub fn new(members: Group, session: &Session) -> Self {
        let session = Some(session.clone());
        Self { members, session }
    }
}

impl Objects for kind::Group {
    type Object = SessionGroup;

    /// Every empty result is `MPI_GROUP_EMPTY`, and programs free their results.
    const MAY_FREE_PREDEFINED: bool = true;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Group> = Table::new();
        &TABLE
    }

    fn predefined(handle: MPI_Group) -> Option<SessionGroup> {
        (handle == MPI_GROUP_EMPTY).then(|| SessionGroup {
            members: Group::empty(),
            session: None,
        })
    }

    fn predefined_handle(group: &SessionGroup) -> Option<MPI_Group> {
        (group.members.size() == 0).then_some(MPI_GROUP_EMPTY)
    }
}
