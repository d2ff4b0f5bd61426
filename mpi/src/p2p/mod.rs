//! Point-to-point communication (MPI-5.0 chapter 3): checks arguments, and drives the engine.

mod buffered;
mod exchange;
mod probe;
mod shortcuts;
mod transfer;

use std::sync::Arc;

use crate::compression::Compression;
use crate::engine::{self, ContextIndex, Destination, Role};
use crate::{
    ANY_SOURCE, ANY_TAG, ContextId, Error, Group, PROC_NULL, RecvBuffer, Request, Result,
    SendBuffer, SendMode, Status, TAG_UB, error, progress,
};
pub use buffered::SendPool;
pub use probe::Message;
pub(crate) use transfer::{Incoming, Transfer};

/// One matching context: messages sent on a channel are received on the same channel only.
/// Operations that are under way outlive it.
#[derive(Clone, Debug)]
pub struct Channel(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: ContextId,
    context: ContextIndex,
    rank: u32,
    size: u32,
    peers: Group,
}

impl Drop for Shared {
    fn drop(&mut self) {
        engine::with(
            #[inline(always)]
            |engine| engine.close_context(self.context),
        );
    }
}

impl Channel {
    /// Opens the context `id`, without communication. Ranks name members of `peers`, and they
    /// know this process as `rank`.
    pub(crate) fn open(id: ContextId, rank: usize, peers: Group) -> Result<Self> {
        Self::open_as(id, id, rank, peers)
    }

    /// A channel to the context `id` that receives nothing, so this process may open `id` too.
    pub(crate) fn open_for_sending(id: ContextId, peers: Group) -> Result<Self> {
        Self::open_as(id.derive("sending"), id, 0, peers)
    }

    fn open_as(own_id: ContextId, id: ContextId, rank: usize, peers: Group) -> Result<Self> {
        let context = engine::if_started(|engine| engine.open_context(own_id, &peers))
            .ok_or_else(|| error!(Session, "no MPI session has been started"))??;
        Ok(Self(Arc::new(Shared {
            id,
            context,
            rank: rank as u32,
            size: peers.size() as u32,
            peers,
        })))
    }

    /// A channel to the same peers, only for sending, whose messages arrive in the context `id`.
    pub(crate) fn towards(&self, id: ContextId) -> Result<Self> {
        Self::open_as(self.id().derive(id), id, self.rank(), self.peers().clone())
    }

    /// The context's id.
    #[inline]
    pub(crate) fn id(&self) -> ContextId {
        self.0.id
    }

    /// The rank under which the peers know this process.
    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.0.rank as usize
    }

    /// The number of peers.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.0.size as usize
    }

    /// The processes that ranks name.
    #[inline]
    pub(crate) fn peers(&self) -> &Group {
        &self.0.peers
    }

    /// Applies to the long messages that are sent or matched from now on.
    pub(crate) fn set_compression(&self, setting: Compression) {
        engine::with(|engine| engine.set_compression(self.0.context, setting));
    }

    /// Says what it is for, which shows in the account of a long wait.
    pub(crate) fn set_role(&self, role: Role) {
        engine::with(|engine| engine.set_role(self.0.context, role));
    }

    /// Marks it as carrying the collectives of `owner`.
    pub(crate) fn serve(&self, owner: &Self) {
        self.set_role(Role::Serves(owner.id()));
    }

    /// How many receives and how many messages are unmatched.
    pub(crate) fn queue_lengths(&self) -> (u64, u64) {
        engine::with(|engine| engine.queue_lengths(self.0.context))
    }

    /// Checks the envelope of a send, and says whether it goes to a real process.
    #[inline]
    pub fn check_send(&self, dest: i32, tag: i32) -> Result<bool> {
        if tag < 0 {
            return Err(bad_tag(tag));
        }
        self.check_rank(dest)
    }

    /// Checks the envelope of a receive, and says whether it is from a real process.
    #[inline]
    pub fn check_recv(&self, source: i32, tag: i32) -> Result<bool> {
        if tag < 0 && tag != ANY_TAG {
            return Err(bad_tag(tag));
        }
        Ok(source == ANY_SOURCE || self.check_rank(source)?)
    }

    #[inline]
    fn check_rank(&self, rank: i32) -> Result<bool> {
        let is_member = rank.cast_unsigned() < self.0.size;
        if is_member || rank == PROC_NULL {
            Ok(is_member)
        } else {
            Err(bad_rank(rank, self.0.size))
        }
    }

    #[inline]
    fn destination(&self, rank: usize, tag: i32) -> Destination<'_> {
        Destination {
            context: self.0.context,
            context_id: self.0.id.to_bits(),
            peers: &self.0.peers,
            rank,
            source: self.0.rank,
            tag,
        }
    }

    /// `MPI_Send` and `MPI_Ssend`.
    #[inline(always)]
    pub fn send(&self, buffer: &SendBuffer<'_>, dest: i32, tag: i32, mode: SendMode) -> Result<()> {
        if !self.check_send(dest, tag)? {
            return Ok(());
        }
        let to = self.destination(dest as usize, tag);
        match engine::with(
            #[inline(always)]
            |engine| engine.send_at_once(to, buffer, mode),
        ) {
            Some(_) => Ok(()),
            None => {
                // SAFETY: the send is over before this function returns.
                let request =
                    self.post_send_slowly(&unsafe { buffer.alias() }, dest as usize, tag, mode);
                request.into_status().into_result().map(drop)
            }
        }
    }

    /// `MPI_Recv`. A message that is too long gives a status with an error.
    #[inline(always)]
    pub fn recv(&self, buffer: &mut RecvBuffer<'_>, source: i32, tag: i32) -> Result<Status> {
        if !self.check_recv(source, tag)? {
            return Ok(Status::of_nobody());
        }
        let (context, spins) = ((self.0.context, self.0.id), progress::undivided_spins());
        match engine::with(
            #[inline(always)]
            |engine| engine.receive_at_once(context, buffer, source, tag, spins),
        ) {
            Some(status) => Ok(status),
            // SAFETY: the receive is over before this function returns, and `buffer` rests till then.
            None => Ok(self
                .post_recv(unsafe { buffer.alias() }, source, tag)
                .into_status()),
        }
    }

    /// `MPI_Isend` and `MPI_Issend`.
    pub fn isend(
        &self,
        buffer: SendBuffer<'static>,
        dest: i32,
        tag: i32,
        mode: SendMode,
    ) -> Result<Request> {
        self.isend_into(buffer, dest, tag, mode, Ok)
    }

    /// Like [`Channel::isend`], with the request made right where `keep` puts it. Moving a request
    /// that has just been written stalls the processor for as long as the rest of the call takes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn isend_into<R>(
        &self,
        buffer: SendBuffer<'static>,
        dest: i32,
        tag: i32,
        mode: SendMode,
        keep: impl FnOnce(Request) -> Result<R>,
    ) -> Result<R> {
        if !self.check_send(dest, tag)? {
            return keep(Request::completed(Status::empty()));
        }
        self.post_send(buffer, dest as usize, tag, mode, keep)
    }

    /// `MPI_Irecv`.
    pub fn irecv(&self, buffer: RecvBuffer<'static>, source: i32, tag: i32) -> Result<Request> {
        self.irecv_into(buffer, source, tag, Ok)
    }

    /// Like [`Channel::irecv`], for the reason given at [`Channel::isend_into`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn irecv_into<R>(
        &self,
        buffer: RecvBuffer<'static>,
        source: i32,
        tag: i32,
        keep: impl FnOnce(Request) -> Result<R>,
    ) -> Result<R> {
        if !self.check_recv(source, tag)? {
            return keep(Request::completed(Status::of_nobody()));
        }
        let context = self.0.context;
        match engine::with(
            #[inline(always)]
            |engine| engine.post_receive(context, &buffer, source, tag),
        ) {
            Some(id) => keep(Request::pending(id)),
            // SAFETY: the memory lives for ever, and `buffer` is not used again.
            None => keep(self.post_recv(unsafe { buffer.alias() }, source, tag)),
        }
    }

    #[inline(always)]
    fn post_send<R>(
        &self,
        buffer: SendBuffer<'static>,
        dest: usize,
        tag: i32,
        mode: SendMode,
        keep: impl FnOnce(Request) -> R,
    ) -> R {
        let to = self.destination(dest, tag);
        match engine::with(
            #[inline(always)]
            |engine| engine.send_at_once(to, &buffer, mode),
        ) {
            Some(receipt) => keep(Request::sent(receipt)),
            None => keep(self.post_send_slowly(&buffer.clone(), dest, tag, mode)),
        }
    }

    #[inline(never)]
    fn post_send_slowly(
        &self,
        buffer: &SendBuffer<'static>,
        dest: usize,
        tag: i32,
        mode: SendMode,
    ) -> Request {
        let to = self.destination(dest, tag);
        Request::pending(engine::with(|engine| {
            engine.start_send(to, buffer.clone(), mode)
        }))
    }

    #[inline(never)]
    fn post_recv(&self, buffer: RecvBuffer<'static>, source: i32, tag: i32) -> Request {
        let context = self.0.context;
        Request::posted(engine::with(|engine| {
            engine.start_receive(context, buffer, source, tag)
        }))
    }
}

#[cold]
fn bad_tag(tag: i32) -> Error {
    error!(Tag, "the tag is {tag}, but must be from 0 to {TAG_UB}")
}

#[cold]
fn bad_rank(rank: i32, size: u32) -> Error {
    let last = i64::from(size) - 1;
    error!(
        Rank,
        "the rank is {rank}, but the communicator's ranks are 0 to {last}"
    )
}
