//! Making two groups known to each other, when only their leaders have a way to talk.
//!
//! Each leader gets its members' cards, swaps them for the other group's, and passes those on. If
//! the processes are on several nodes and some have no network yet, all start it and go round again.

use std::sync::MutexGuard;

use super::exchange::{Word, senseless};
use super::{Communicator, Shape};
use crate::acquaintances::{self, Card};
use crate::job::terms;
use crate::{ContextId, Group, Result, bootstrap, engine, error, lock};

/// What one round has shown to every member of both groups.
struct Round {
    context: ContextId,
    ours: Vec<Card>,
    theirs: Vec<Card>,
}

impl Round {
    fn cards(&self) -> impl Iterator<Item = &Card> {
        self.ours.iter().chain(&self.theirs)
    }

    fn spans_nodes(&self) -> bool {
        self.cards().any(|card| card.node != self.ours[0].node)
    }

    fn lacks_addresses(&self) -> Option<&Card> {
        let lacking = self.cards().find(|card| card.network_address.is_empty());
        lacking.filter(|_| self.spans_nodes())
    }

    fn check_network(&self) -> Result<()> {
        if let Some(Card { process, host, .. }) = self.lacks_addresses() {
            let rank = process.rank;
            return Err(error!(
                Other,
                "rank {rank} on {host} cannot start its network"
            ));
        }
        let ours = &self.ours[0].transport;
        match self.cards().find(|card| card.transport != *ours) {
            Some(Card { transport, .. }) if self.spans_nodes() => Err(error!(
                Other,
                "one job uses {ours} between nodes and another {transport}; give them the same \
                 MUSTER_NETWORK"
            )),
            _ => Ok(()),
        }
    }
}

/// The bytes, followed by zeros.
pub(super) fn to_words(bytes: &[u8]) -> Vec<Word> {
    let mut words = vec![Word::default(); bytes.len().div_ceil(size_of::<Word>())];
    words.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
    words
}

impl Communicator {
    /// Makes an intercommunicator with another group. Only rank `leader` calls `swap`, which
    /// exchanges a message with the other leader, and may add zeros to it.
    pub(crate) fn introduce(
        &self,
        leader: usize,
        mut swap: impl FnMut(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let job = self.session().runtime()?.job();
        engine::with(|engine| engine.forget_worlds());
        let mut round = self.swap_cards(leader, &mut swap)?;
        if round.lacks_addresses().is_some() {
            // The others learn of a failure from the card.
            let started = bootstrap::start_network(job);
            round = self.swap_cards(leader, &mut swap)?;
            started?;
        }
        round.check_network()?;
        let _holds = [&round.ours, &round.theirs].map(|cards| acquaintances::learn(cards));
        let remote = Group::from_processes(round.theirs.iter().map(|card| card.process));
        let shape = Shape::between(self.group(), &remote, |_| Ok(round.context))?;
        let made = self.open_child(shape)?;
        made.0.bond.iter().for_each(|bond| bond.settle());
        Ok(made)
    }

    fn swap_cards(
        &self,
        leader: usize,
        swap: &mut impl FnMut(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Round> {
        let job = self.session().runtime()?.job();
        let card = job.card(engine::with(|engine| engine.farewells()));
        let ours = self.gather_padded(card.encode())?;
        let reply = self.lead(leader, || {
            let proposal = ContextId::unique().to_bits().to_le_bytes();
            let reply = swap(&[terms::build().as_bytes(), b"\n", &proposal, &ours].concat())?;
            let mut reply = to_words(check_version(&reply)?);
            reply
                .iter_mut()
                .take(1)
                .for_each(|id| *id = proposal.min(*id));
            Ok(reply)
        })?;
        let decode = |bytes| Card::decode_all(bytes).filter(|cards| !cards.is_empty());
        let round = reply.split_first().and_then(|(id, theirs)| {
            Some(Round {
                context: ContextId::from_bits(u64::from_le_bytes(*id)),
                ours: decode(&ours)?,
                theirs: decode(theirs.as_flattened())?,
            })
        });
        round.ok_or_else(senseless)
    }

    /// Gives every member the bytes of all, in rank order, with zeros between them.
    fn gather_padded(&self, mut own: Vec<u8>) -> Result<Vec<u8>> {
        if self.size() == 1 {
            return Ok(own);
        }
        let mut lengths = vec![[0; 4]; self.size()];
        let length = (own.len() as u32).to_le_bytes();
        (self.team()).allgather_bytes(&length, lengths.as_flattened_mut())?;
        let longest = lengths.into_iter().map(u32::from_le_bytes).max();
        own.resize(longest.unwrap_or(0) as usize, 0);
        let mut all = vec![0; own.len() * self.size()];
        self.team().allgather_bytes(&own, &mut all)?;
        Ok(all)
    }

    /// Checks the arguments that all ranks give to a call that makes contact with another job, and
    /// returns the root. Threads that make such calls on one communicator at once take turns.
    pub(crate) fn begin_contact(&self, root: i32) -> Result<(usize, Option<MutexGuard<'_, ()>>)> {
        self.require_intra()?;
        let root = self.group().check_rank(root).map_err(|_| {
            let size = self.size();
            error!(
                Root,
                "the root is {root}, but the communicator has {size} processes"
            )
        })?;
        Ok((root, (self.size() > 1).then(|| lock(&self.0.contact_turn))))
    }

    /// Gives all members the numbers that `task` returns on `root`, or its failure.
    pub(crate) fn share(
        &self,
        root: usize,
        task: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<Vec<u64>> {
        let words = self.lead(root, || {
            Ok(task()?.into_iter().map(u64::to_le_bytes).collect())
        })?;
        Ok(words.into_iter().map(u64::from_le_bytes).collect())
    }
}

fn check_version(message: &[u8]) -> Result<&[u8]> {
    if message.is_empty() {
        return Err(error!(
            Port,
            "the other job has ended without calling MPI_Init"
        ));
    }
    let mut lines = message.splitn(2, |&byte| byte == b'\n');
    let build = String::from_utf8_lossy(lines.next().unwrap_or_default());
    terms::compare_builds(&build).map_err(|complaint| error!(Port, "the other job {complaint}"))?;
    Ok(lines.next().unwrap_or_default())
}
