//! Communicators (MPI-5.0 section 7.4). Their communication is in the modules beside this one.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use muster_core::SplitType;

use crate::error::{Error, error};
use crate::{Group, Result};

/// A group of processes, with a context in which they communicate. Dropping it frees it.
///
/// Its members must make their collective calls in the same order, which threads that shared it
/// could not promise. So it is `Send` but not `Sync`: give each thread a
/// [`duplicate`](Self::duplicate).
///
/// ```compile_fail,E0277
/// # let session = muster::Session::new()?;
/// # let world = session.world("example")?;
/// std::thread::scope(|threads| {
///     threads.spawn(|| world.barrier());
/// });
/// # Ok::<(), muster::Error>(())
/// ```
pub struct Communicator<'session> {
    pub(crate) inner: muster_core::Communicator,
    /// Borrows the session, and keeps the type from being `Sync`.
    borrow: PhantomData<(&'session (), Cell<()>)>,
}

impl Communicator<'_> {
    pub(crate) fn new(inner: muster_core::Communicator) -> Self {
        let borrow = PhantomData;
        Self { inner, borrow }
    }

    /// This process's rank.
    #[inline]
    pub fn rank(&self) -> usize {
        self.inner.rank()
    }

    /// How many members it has.
    #[inline]
    pub fn size(&self) -> usize {
        self.inner.size()
    }

    /// Its members.
    pub fn group(&self) -> Group {
        Group::new(self.inner.group().clone(), self.inner.session())
    }

    /// `MPI_Comm_dup`: the same members in a new context. Every member calls it.
    pub fn duplicate(&self) -> Result<Self> {
        let duplicate = self.checked("MPI_Comm_dup")?.duplicate();
        duplicate.map(Self::new).map_err(Error)
    }

    /// `MPI_Comm_split`: parts the members by `color`, and orders each part by `key` and then by
    /// rank. Every member calls it. One that gives no color gets no communicator.
    pub fn split(&self, color: Option<u32>, key: i32) -> Result<Option<Self>> {
        let too_large = color.filter(|&color| i32::try_from(color).is_err());
        // It still takes part, so that the others do not wait for it.
        let color = color.and_then(|color| color.try_into().ok());
        let part = self
            .checked("MPI_Comm_split")?
            .split(color, key)
            .map_err(Error)?;
        match too_large {
            None => Ok(part.map(Self::new)),
            Some(color) => Err(error!(Arg, "color {color} is above {}", i32::MAX)),
        }
    }

    /// `MPI_Comm_split_type` with `MPI_COMM_TYPE_SHARED`: the members on this process's node, in
    /// their order. Every member calls it.
    pub fn split_by_node(&self) -> Result<Self> {
        let inner = self.checked("MPI_Comm_split_type")?;
        let part = inner.split_by_type(Some(SplitType::Shared), 0);
        let part = part.map_err(Error)?.expect("a process is on its own node");
        Ok(Self::new(part))
    }
}

impl fmt::Debug for Communicator<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Communicator");
        (fields.field("rank", &self.rank())).field("size", &self.size());
        fields.finish()
    }
}
