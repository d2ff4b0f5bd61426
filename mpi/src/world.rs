//! The world model (MPI-5.0 section 11.2): an ordinary session with two communicators.

use crate::comm::Shape;
use crate::{Communicator, ErrorHandler, Result, Session, ThreadLevel, dynamic};

/// What `MPI_Init` makes. Sessions neither need it nor notice it.
#[derive(Clone)]
pub struct World {
    everyone: Communicator,
    alone: Communicator,
}

impl World {
    /// Starts a session and meets all processes of the launch, each of which must call this.
    pub fn init(thread_level: ThreadLevel) -> Result<Self> {
        let handler = ErrorHandler::initial();
        let session = Session::new(thread_level, handler.clone())?;
        let communicator = |set, name| {
            let group = session.group(set)?;
            // In a world of one process, both sets have the same group.
            let context = session.runtime()?.meet_once(&group, name)?;
            let shape = Shape::of(context, group);
            Communicator::open(&session, shape, handler.clone()).inspect(|it| it.set_name(name))
        };
        Ok(Self {
            everyone: communicator(Session::WORLD, "MPI_COMM_WORLD")?,
            alone: communicator(Session::SELF, "MPI_COMM_SELF")?,
        })
    }

    /// Connects to the job that has spawned this one, if any. That job waits until all processes
    /// have called this, which they do once.
    pub fn connect_to_parent(&self) -> Result<Option<Communicator>> {
        dynamic::connect_to_parent(&self.everyone)
    }

    /// `MPI_COMM_WORLD`.
    pub fn everyone(&self) -> &Communicator {
        &self.everyone
    }

    /// `MPI_COMM_SELF`.
    pub fn alone(&self) -> &Communicator {
        &self.alone
    }

    /// The session of both.
    pub(crate) fn session(&self) -> &Session {
        self.everyone.session()
    }

    /// Deletes the attributes of `MPI_COMM_SELF` while all of MPI still works, then the world's;
    /// waits for the other processes; and ends the session, which sends what is buffered.
    ///
    /// It does all of that even if a callback fails, and returns the first error.
    pub fn finalize(&self) -> Result<()> {
        let session = self.session();
        let steps = [
            self.alone.retire(),
            self.everyone.retire(),
            self.everyone.check_finalize(),
            (session.runtime()).and_then(|runtime| runtime.synchronize(self.everyone.group())),
            session.finalize(),
        ];
        steps.into_iter().collect()
    }
}
