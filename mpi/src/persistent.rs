//! Handles of persistent operations (MPI-5.0 section 3.9).

use crate::{Partitions, Request, Result, Status, error};

/// An operation that can be started again and again.
pub struct PersistentRequest {
    begin: Box<dyn FnMut() -> Result<Request> + Send>,
    active: Option<Request>,
    partitions: Option<Partitions>,
}

impl PersistentRequest {
    /// An inactive request, each start of which calls `begin`.
    pub fn new(begin: impl FnMut() -> Result<Request> + Send + 'static) -> Self {
        Self {
            begin: Box::new(begin),
            active: None,
            partitions: None,
        }
    }

    /// An inactive partitioned send or receive.
    pub(crate) fn partitioned(partitions: Partitions) -> Self {
        Self {
            partitions: Some(partitions.clone()),
            ..Self::new(move || partitions.start())
        }
    }

    /// Its partitions, if it is a partitioned send or receive.
    #[doc(hidden)]
    pub fn partitions(&self) -> Option<&Partitions> {
        self.partitions.as_ref()
    }

    /// Starts the operation.
    pub fn start(&mut self) -> Result<()> {
        if self.active.is_some() {
            return Err(error!(
                Request,
                "the persistent request is still active; complete it before starting it again"
            ));
        }
        self.active = Some((self.begin)()?);
        Ok(())
    }

    /// The operation that has been started and not yet finished.
    pub fn active(&mut self) -> Option<&mut Request> {
        self.active.as_mut()
    }

    /// Waits for the active operation, if any, and makes the request inactive.
    pub fn finish(&mut self) -> Status {
        self.active
            .take()
            .map(Request::into_status)
            .unwrap_or_default()
    }
}
