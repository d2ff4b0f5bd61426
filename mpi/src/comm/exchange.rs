//! The messages of the constructors, none of which a program's receive or probe can see.
//!
//! A message is a list of 64-bit words in little-endian order.

use rustc_hash::FxHashSet;

use super::{Communicator, Salt};
use crate::buffer::filled;
use crate::collective::{Collective, Parts};
use crate::lock::lock;
use crate::{
    Channel, ContextId, Error, Group, ProcessId, RecvBuffer, Result, SendBuffer, SendMode, WorldId,
    error,
};

pub(super) type Word = [u8; 8];

/// What a private channel carries. Each has its own, as threads may use one tag for two of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    /// The id of a communicator that only some members make.
    Subgroup,
    /// Between the leaders of two groups that are being joined.
    Bridge,
    /// Between the two sides of this intercommunicator.
    Sides,
}

/// The line from one group's leader to the other's.
pub(super) struct Link {
    pub(super) channel: Channel,
    pub(super) peer: i32,
    pub(super) tag: i32,
}

impl Link {
    /// Sends `ours`, and returns the other leader's message, of any length.
    pub(super) fn swap(&self, ours: &[Word]) -> Result<Vec<Word>> {
        let mut len = [Word::default()];
        self.swap_known(&[(ours.len() as u64).to_le_bytes()], &mut len)?;
        let mut theirs = room(u64::from_le_bytes(len[0]))?;
        self.swap_known(ours, &mut theirs)?;
        Ok(theirs)
    }

    /// Like [`swap`](Self::swap), where the other leader must send one word too.
    pub(super) fn swap_word(&self, ours: Word) -> Result<Word> {
        match self.swap(&[ours])?[..] {
            [theirs] => Ok(theirs),
            _ => Err(senseless()),
        }
    }

    fn swap_known(&self, ours: &[Word], theirs: &mut [Word]) -> Result<()> {
        let ours = SendBuffer::from_bytes(ours.as_flattened());
        let mut theirs = RecvBuffer::from_bytes(theirs.as_flattened_mut());
        let Self { channel, peer, tag } = self;
        let status = channel.sendrecv(&ours, *peer, *tag, &mut theirs, *peer, *tag)?;
        status.error.map_or(Ok(()), Err)
    }
}

impl Communicator {
    /// Opened by its first use; a message that arrives sooner waits for it.
    pub(super) fn private_channel(&self, purpose: Purpose) -> Result<Channel> {
        let mut channels = lock(&self.0.private_channels);
        if let Some((_, channel)) = channels.iter().find(|(known, _)| *known == purpose) {
            return Ok(channel.clone());
        }
        let id = self.0.shape.context.derive(Salt::Private(purpose));
        let channel = Channel::open(id, self.rank(), self.channel().peers().clone())?;
        channel.serve(self.channel());
        channels.push((purpose, channel.clone()));
        Ok(channel)
    }

    /// Runs `task` on the local rank `leader`, and gives its result to the whole local group.
    /// They share a failure too, so that none is left waiting.
    pub(super) fn lead(
        &self,
        leader: usize,
        task: impl FnOnce() -> Result<Vec<Word>>,
    ) -> Result<Vec<Word>> {
        let outcome = if self.rank() == leader {
            task()
        } else {
            Ok(Vec::new())
        };
        let header = match &outcome {
            Ok(words) => [0, words.len() as i64],
            Err(error) => [error.code().into(), 0],
        };
        if self.size() == 1 {
            return outcome;
        }
        let mut header = header.map(i64::to_le_bytes);
        let team = self.team().local();
        team.bcast_bytes(header.as_flattened_mut(), leader)?;
        let words = outcome?;
        let [code, len] = header.map(i64::from_le_bytes);
        if code != 0 {
            let message = format!("the call failed on the group's leader, rank {leader}");
            return Err(Error::with_code(code as i32, message));
        }
        let mut words = match self.rank() == leader {
            true => words,
            false => room(len as u64)?,
        };
        team.bcast_bytes(words.as_flattened_mut(), leader)?;
        Ok(words)
    }

    /// On an intercommunicator: what the other side's rank 0 passed as `ours`.
    pub(super) fn swap_with_remote(&self, ours: &[Word]) -> Result<Vec<Word>> {
        self.lead(0, || self.link_between_sides()?.swap(ours))
    }

    /// For rank 0 of either side of an intercommunicator.
    pub(super) fn link_between_sides(&self) -> Result<Link> {
        Ok(Link {
            channel: self.private_channel(Purpose::Sides)?,
            peer: 0,
            tag: 0,
        })
    }

    /// Sends each member its message, of any length, and joins those that come in rank order.
    pub(super) fn exchange_with_all(&self, outgoing: &[Vec<u8>]) -> Result<Vec<u8>> {
        let ours: Vec<_> = outgoing
            .iter()
            .map(|it| (it.len() as u64).to_le_bytes())
            .collect();
        let mut theirs = vec![Word::default(); self.size()];
        self.alltoall(
            ours.iter().map(|len| &len[..]),
            theirs.iter_mut().map(|len| &mut len[..]),
        )?;
        let lens = theirs.into_iter().map(u64::from_le_bytes);
        let mut incoming: Vec<Vec<u8>> = lens.map(room).collect::<Result<_>>()?;
        self.alltoall(
            outgoing.iter().map(Vec::as_slice),
            incoming.iter_mut().map(Vec::as_mut_slice),
        )?;
        Ok(incoming.concat())
    }

    fn alltoall<'a>(
        &self,
        send: impl Iterator<Item = &'a [u8]>,
        recv: impl Iterator<Item = &'a mut [u8]>,
    ) -> Result<()> {
        self.team().run(Collective::Alltoall {
            send: Some(Parts::listed(send.map(SendBuffer::from_bytes).collect())),
            recv: Parts::listed(recv.map(RecvBuffer::from_bytes).collect()),
        })
    }

    /// A fresh id from the first member of `group`, passed down a binomial tree of its members.
    pub(super) fn agree_on_context(&self, group: &Group, tag: i32) -> Result<ContextId> {
        let channel = self.private_channel(Purpose::Subgroup)?;
        let rank = self.session().rank_in(group)?;
        let address = |member| {
            let found = self.group().rank_of(group.process(member));
            found.expect("the group is a subset") as i32
        };
        let mut id = Word::default();
        let mut span = group.size().next_power_of_two();
        if rank == 0 {
            id = ContextId::unique().to_bits().to_le_bytes();
        } else {
            span = 1 << rank.trailing_zeros();
            channel.recv(
                &mut RecvBuffer::from_bytes(&mut id),
                address(rank - span),
                tag,
            )?;
        }
        let children = (0..span.ilog2()).rev().map(|level| rank + (1 << level));
        for child in children.filter(|&child| child < group.size()) {
            let message = SendBuffer::from_bytes(&id);
            channel.send(&message, address(child), tag, SendMode::Standard)?;
        }
        Ok(ContextId::from_bits(u64::from_le_bytes(id)))
    }
}

pub(super) fn encode_group(group: &Group) -> impl Iterator<Item = Word> {
    let numbers = group.iter().flat_map(|it| [it.world.0, it.rank.into()]);
    numbers.map(u64::to_le_bytes)
}

pub(super) fn decode_group(words: &[Word]) -> Result<Group> {
    let (pairs, []) = words.as_chunks() else {
        return Err(senseless());
    };
    let mut seen = FxHashSet::default();
    let process = |&[world, rank]: &[Word; 2]| {
        let process = ProcessId {
            world: WorldId(u64::from_le_bytes(world)),
            rank: u64::from_le_bytes(rank).try_into().ok()?,
        };
        seen.insert(process).then_some(process)
    };
    let processes: Option<Vec<_>> = pairs.iter().map(process).collect();
    processes.map(Group::from_processes).ok_or_else(senseless)
}

/// What a leader offers when two groups are joined: a context id, and its group.
pub(super) fn encode_offer(context: Word, group: &Group) -> Vec<Word> {
    Vec::from_iter(std::iter::once(context).chain(encode_group(group)))
}

pub(super) fn decode_offer(words: &[Word]) -> Result<(Word, Group)> {
    match words {
        [context, members @ ..] if !members.is_empty() => Ok((*context, decode_group(members)?)),
        _ => Err(senseless()),
    }
}

pub(super) fn senseless() -> Error {
    error!(
        Other,
        "the other group's leader sent what makes no sense; both groups must be in the same call"
    )
}

/// Room for a message whose length another rank has told.
fn room<T: Clone + Default>(len: u64) -> Result<Vec<T>> {
    let lacking = || error!(NoMem, "cannot allocate room for another rank's {len} items");
    filled(len as usize, T::default()).ok_or_else(lacking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_that_no_memory_could_hold_is_an_error() {
        let class = room::<Word>(u64::MAX).unwrap_err().class();
        assert_eq!(class, Some(crate::ErrorClass::NoMem));
    }

    #[test]
    fn fuzz_offers_of_groups() {
        let [first, second] = [(7, 3), (8, 2)].map(|(id, size)| Group::world(WorldId(id), size));
        let sample = encode_offer([1; 8], &first.union(&second));
        fuzz::Fuzzer::new([sample.as_flattened()]).bytes(|bytes| {
            let (words, _) = bytes.as_chunks();
            let (context, group) = decode_offer(words).ok()?;
            assert_eq!(encode_offer(context, &group), words);
            assert!(group.size() > 0);
            for (rank, process) in group.iter().enumerate() {
                assert_eq!(group.rank_of(process), Some(rank));
            }
            Some(())
        });
    }
}
