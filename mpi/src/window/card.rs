//! What the ranks tell each other first, when they make a window.

use std::sync::atomic::{AtomicU64, Ordering};

use muster_shm::remote_memory::{self, Run};
use muster_shm::{Address, Chunk};

use super::gather::allgather;
use super::{Flavour, Hints};
use crate::job::Job;
use crate::{Communicator, ContextId, Error, Info, Result, error, memory};

/// Peers read and rewrite this word to find out whether the kernel lets them.
static PROBE: AtomicU64 = AtomicU64::new(0);

/// What a rank tells the others.
#[derive(Clone, Copy)]
pub(super) struct Card {
    /// The code of the error in its arguments, or 0.
    fault: i32,
    /// The first rank on its node.
    pub leader: usize,
    pub base: usize,
    pub size: usize,
    pub unit: usize,
    pub alignment: usize,
    pub allows_gaps: bool,
    pub pid: u32,
    /// The address and the value of its [`PROBE`].
    probe: (usize, u64),
    pub chunk: Option<Chunk>,
}

impl Card {
    fn to_words(self) -> [u64; 12] {
        let chunk = |chunk: Chunk| (chunk.start, chunk.address.to_words());
        let (start, address) = self.chunk.map(chunk).unwrap_or_default();
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        [
            pair(self.fault as u32, self.leader as u32),
            pair(self.pid, self.unit as u32),
            self.base as u64,
            self.size as u64,
            self.alignment as u64,
            self.allows_gaps.into(),
            self.probe.0 as u64,
            self.probe.1,
            start as u64,
            address[0],
            address[1],
            address[2],
        ]
    }

    fn from_words(words: [u64; 12]) -> Self {
        let [.., start, first, second, third] = words;
        Self {
            fault: (words[0] >> 32) as i32,
            leader: words[0] as u32 as usize,
            pid: (words[1] >> 32) as u32,
            unit: words[1] as u32 as usize,
            base: words[2] as usize,
            size: words[3] as usize,
            alignment: words[4] as usize,
            allows_gaps: words[5] != 0,
            probe: (words[6] as usize, words[7]),
            chunk: (start != 0).then(|| Chunk {
                start: start as usize,
                address: Address::from_words([first, second, third]),
            }),
        }
    }

    /// The word also tells the rank from whatever has its pid in this process's namespace.
    pub fn is_open_to_kernel(&self) -> bool {
        let (run, mut word) = ([Run::new(self.probe.0, 8)], [0; 8]);
        remote_memory::gather(self.pid, &run, &mut word).is_ok()
            && word == self.probe.1.to_ne_bytes()
            // SAFETY: the rank has lent the word, which gets the value that it has.
            && unsafe { remote_memory::scatter(self.pid, &run, &word) }.is_ok()
    }
}

/// What a rank asks for.
pub(super) struct Wish<'a> {
    pub flavour: Flavour,
    pub base: usize,
    pub size: isize,
    pub unit: isize,
    pub info: &'a Info,
}

impl Wish<'_> {
    pub fn allocates(&self) -> bool {
        matches!(self.flavour, Flavour::Allocate | Flavour::Shared)
    }

    /// Checks the arguments, and gives the alignment.
    fn check(&self) -> Result<usize> {
        let Self { size, unit, .. } = *self;
        if size < 0 {
            return Err(error!(Size, "the size is {size}, but must not be negative"));
        }
        if !(1..=i32::MAX as isize).contains(&unit) {
            let most = i32::MAX;
            return Err(error!(
                Disp,
                "the displacement unit is {unit}, but must be from 1 to {most}"
            ));
        }
        if !self.allocates() {
            return super::place::check_memory(self.base, size as usize).map(|_| 1);
        }
        if !memory::fits_machine(size as usize) {
            return Err(error!(NoMem, "{size} bytes are more than this machine has"));
        }
        memory::alignment(self.info)
    }

    /// Every rank's card. If the arguments of any are wrong, all fail, so that none is left waiting.
    pub fn exchange(&self, comm: &Communicator, job: &Job, hints: &Hints) -> Result<Vec<Card>> {
        let checked = self.check();
        let random = ContextId::unique().to_bits() | 1;
        let earlier = PROBE.compare_exchange(0, random, Ordering::SeqCst, Ordering::SeqCst);
        let leader = comm.group().iter().position(|it| job.shares_node(it));
        let size = self.size as usize;
        let mine = Card {
            fault: checked.as_ref().err().map_or(0, Error::code),
            leader: leader.unwrap_or(comm.rank()),
            base: self.base,
            size,
            unit: self.unit as usize,
            alignment: *checked.as_ref().unwrap_or(&1),
            allows_gaps: hints.allows_gaps(),
            pid: std::process::id(),
            probe: (
                PROBE.as_ptr().expose_provenance(),
                earlier.err().unwrap_or(random),
            ),
            chunk: memory::chunk_of(&(self.base..self.base.saturating_add(size))),
        };
        let cards = allgather(comm, mine.to_words())?;
        let cards: Vec<_> = cards.into_iter().map(Card::from_words).collect();
        checked?;
        if let Some(rank) = cards.iter().position(|card| card.fault != 0) {
            let message = format!("the call failed on rank {rank}");
            return Err(Error::with_code(cards[rank].fault, message));
        }
        let is_elsewhere = |card: &Card| card.leader != cards[0].leader;
        match cards.iter().position(is_elsewhere) {
            Some(rank) if self.flavour == Flavour::Shared => Err(error!(
                RmaShared,
                "ranks 0 and {rank} are on different nodes; \
                 split the communicator with MPI_COMM_TYPE_SHARED first"
            )),
            _ => Ok(cards),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_window_cards() {
        fuzz::Fuzzer::new([[0; 96], [1; 96]]).bytes(|bytes| {
            let words = bytes.as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
            let again = Card::from_words(words).to_words();
            assert_eq!(again[..5], words[..5]);
            assert_eq!(Card::from_words(again).to_words(), again);
            Some(())
        });
    }

    #[test]
    fn promised_window_cards_keep_their_words() {
        let card = Card {
            fault: 1,
            leader: 2,
            base: 3,
            size: 4,
            unit: 5,
            alignment: 6,
            allows_gaps: true,
            pid: 7,
            probe: (8, 9),
            chunk: Some(Chunk {
                start: 10,
                address: Address::from_words([11, 12, 13]),
            }),
        };
        let bytes = card.to_words().map(u64::to_le_bytes).concat();
        fuzz::pin_bytes(muster_shm::PROTOCOL, "window-cards", [bytes]);
    }
}
