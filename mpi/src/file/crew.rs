//! The ranks that have a file open: how they agree, and how their collective calls take turns.
//!
//! A collective access takes an unknown number of steps. So that those of two nonblocking ones
//! cannot mix, each waits for the one before to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;

use crate::collective::{Collective, Operands, Parts, RecvParts, Reducer};
use crate::error::BLANK_NOTICE;
use crate::{
    Channel, Communicator, Datatype, Error, Op, RecvBuffer, Result, SendBuffer, error, progress,
};

type Word = [u8; 8];

pub(super) struct Crew {
    comm: Communicator,
    tickets: AtomicU64,
    served: AtomicU64,
}

impl Crew {
    /// It has contexts of its own, which take no message to make.
    pub fn of(comm: &Communicator) -> Result<Arc<Self>> {
        if comm.remote_group().is_some() {
            return Err(error!(Comm, "an intercommunicator cannot open a file"));
        }
        Ok(Arc::new(Self {
            comm: comm
                .create(comm.group())?
                .expect("it is a member")
                .uncompressed(),
            tickets: AtomicU64::new(0),
            served: AtomicU64::new(0),
        }))
    }

    pub fn comm(&self) -> &Communicator {
        &self.comm
    }

    /// A place in the line of collective calls.
    pub fn ticket(self: &Arc<Self>, is_blocking: bool) -> Ticket {
        let number = self.tickets.fetch_add(1, Ordering::Relaxed);
        Ticket(Arc::clone(self), number, is_blocking)
    }

    /// Waits for the collective calls that are under way.
    pub fn turn(self: &Arc<Self>) -> Turn {
        progress::block_on(self.ticket(true).turn())
    }
}

/// Whoever has one must take its turn.
pub(super) struct Ticket(Arc<Crew>, u64, bool);

impl Ticket {
    pub async fn turn(self) -> Turn {
        let Self(crew, number, is_blocking) = self;
        std::future::poll_fn(|_| match crew.served.load(Ordering::Acquire) == number {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
        Turn { crew, is_blocking }
    }
}

/// The right to communicate, for one collective call.
pub(super) struct Turn {
    crew: Arc<Crew>,
    pub is_blocking: bool,
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.crew.served.fetch_add(1, Ordering::Release);
    }
}

impl Turn {
    pub fn rank(&self) -> usize {
        self.crew.comm.rank()
    }

    pub fn size(&self) -> usize {
        self.crew.comm.size()
    }

    pub fn channel(&self) -> &Channel {
        self.crew.comm.channel()
    }

    async fn run(&self, call: Collective<'_>) -> Result<()> {
        let team = self.crew.comm.team();
        match self.is_blocking {
            true => team.run(call),
            false => Box::pin(team.run_as_step(call)).await,
        }
    }

    pub async fn bcast(&self, bytes: &mut [u8], root: usize) -> Result<()> {
        self.run(self.crew.comm.team().bcast_of(bytes, root)).await
    }

    /// The words of every rank, in order.
    pub async fn allgather<const N: usize>(&self, mine: [u64; N]) -> Result<Vec<[u64; N]>> {
        let mine = mine.map(u64::to_le_bytes);
        let mut all = vec![mine; self.size()];
        let send = Some(SendBuffer::from_bytes(mine.as_flattened()));
        let recv = part_for_each(&mut all);
        self.run(Collective::Allgather { send, recv }).await?;
        Ok(decoded(all))
    }

    /// Sends each rank its words, and gives those that came from each.
    pub async fn alltoall<const N: usize>(&self, outgoing: &[[u64; N]]) -> Result<Vec<[u64; N]>> {
        let outgoing: Vec<_> = outgoing.iter().map(|it| it.map(u64::to_le_bytes)).collect();
        let mut all = vec![[Word::default(); N]; self.size()];
        let data = SendBuffer::from_bytes(outgoing.as_flattened().as_flattened());
        let (send, recv) = (
            Some(Parts::split(data, self.size())),
            part_for_each(&mut all),
        );
        self.run(Collective::Alltoall { send, recv }).await?;
        Ok(decoded(all))
    }

    /// Gives all ranks the largest of each of their words, or the error of the lowest that has one.
    /// No rank goes on before all have come.
    pub async fn agree<const N: usize>(&self, mine: Result<[u64; N]>) -> Result<[u64; N]> {
        let failure_key = mine.as_ref().map_or(self.size() - self.rank(), |_| 0) as u64;
        let mut words = vec![failure_key];
        words.extend(mine.as_ref().unwrap_or(&[0; N]));
        // SAFETY: the vector has that many words, and rests until the reduction is over.
        let recv =
            unsafe { RecvBuffer::from_raw(words.as_mut_ptr().cast(), N + 1, Datatype::UINT64_T) }?;
        let reducer = Reducer::new(&Op::MAX, &recv.as_send())?;
        self.run(Collective::Allreduce(Operands::in_place(recv, reducer)))
            .await?;
        match words[0] as usize {
            0 => Ok(std::array::from_fn(|index| words[index + 1])),
            key => Err(self.share_error(mine.err(), self.size() - key).await?),
        }
    }

    async fn share_error(&self, own: Option<Error>, root: usize) -> Result<Error> {
        let mut notice = own.as_ref().map_or(BLANK_NOTICE, Error::to_notice);
        self.bcast(&mut notice, root).await?;
        let theirs = Error::from_notice(&notice);
        let signed = || Error::with_code(theirs.code(), format!("on rank {root}: {theirs}"));
        Ok(own.unwrap_or_else(signed))
    }

    /// [`agree`](Self::agree), in a blocking call.
    pub fn settle<const N: usize>(&self, mine: Result<[u64; N]>) -> Result<[u64; N]> {
        progress::block_on(self.agree(mine))
    }

    /// Gives all ranks the outcome of `task`, which rank 0 alone runs.
    pub fn lead<const N: usize>(
        &self,
        task: impl FnOnce() -> Result<[u64; N]>,
    ) -> Result<[u64; N]> {
        self.settle(if self.rank() == 0 { task() } else { Ok([0; N]) })
    }

    /// Checks that all ranks have the same `value`, which is the argument called `name`.
    pub fn check_same(&self, name: &str, value: Result<u64>) -> Result<u64> {
        same(name, self.settle(value.map(both_ends))?)
    }
}

fn part_for_each<const N: usize>(ranks: &mut [[Word; N]]) -> RecvParts<'_> {
    let count = ranks.len();
    let room = RecvBuffer::from_bytes(ranks.as_flattened_mut().as_flattened_mut());
    Parts::split(room, count)
}

fn decoded<const N: usize>(all: Vec<[Word; N]>) -> Vec<[u64; N]> {
    Vec::from_iter(all.into_iter().map(|it| it.map(u64::from_le_bytes)))
}

/// Words whose maxima tell the largest and the smallest value.
pub(super) fn both_ends(value: u64) -> [u64; 2] {
    [value, !value]
}

/// The one value that all ranks gave to [`both_ends`].
pub(super) fn same(name: &str, [most, not_least]: [u64; 2]) -> Result<u64> {
    if most == !not_least {
        return Ok(most);
    }
    Err(error!(
        NotSame,
        "`{name}` must be the same on all ranks, but is {} on one and {} on another",
        !not_least as i64,
        most as i64
    ))
}
