//! The shared file pointer: a word in the shared memory of the file's rank 0, its *host*.
//!
//! Ranks that can map that memory add to the word themselves. The others ask the host's `desk`.
//! Neither way needs the host to be in MPI, and neither leaves a file behind. A process makes its
//! memory and its desk once, for all its files.

mod desk;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use muster_shm::{Address, Segment, with_descriptor};

use super::crew::Turn;
use crate::{Result, error, lock, progress};

/// How many open files a process can host. Only the pages in use take memory.
const SLOTS: usize = 1 << 15;

static HOSTED: OnceLock<Segment> = OnceLock::new();
/// The first slot that has never been used, and those that are free again.
static VACANT: Mutex<(usize, Vec<usize>)> = Mutex::new((0, Vec::new()));
/// The memory of other hosts. It stays mapped, as their inboxes do.
static MAPPED: Mutex<Vec<&'static Segment>> = Mutex::new(Vec::new());

/// A slot, and the address of the memory that holds it.
pub(super) type Offer = [u64; 4];

pub(super) enum Counter {
    /// Of a file with one rank.
    Private(AtomicU64),
    Hosted(Slot),
    Mapped(&'static AtomicU64),
    /// A failure to open the desk matters only if the pointer is used.
    Remote(Result<desk::Contact>, usize),
}

pub(super) struct Slot(usize);

impl Slot {
    fn take() -> Result<Self> {
        let (unused, freed) = &mut *lock(&VACANT);
        if HOSTED.get().is_none() {
            let create = || Segment::create(SLOTS * size_of::<u64>());
            let segment = with_descriptor(create).map_err(|cause| {
                error!(Io, "cannot make shared memory for file pointers: {cause}")
            })?;
            HOSTED.get_or_init(|| segment);
        }
        match freed.pop() {
            Some(slot) => Ok(Self(slot)),
            None if *unused < SLOTS => Ok(Self(std::mem::replace(unused, *unused + 1))),
            None => Err(error!(
                NoMem,
                "this process is rank 0 of {SLOTS} open files; close some"
            )),
        }
    }

    fn word(&self) -> &'static AtomicU64 {
        hosted_word(self.0).expect("the slot was given out")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&VACANT).1.push(self.0);
    }
}

fn hosted_word(slot: usize) -> Option<&'static AtomicU64> {
    word_in(HOSTED.get()?, slot)
}

fn word_in(segment: &'static Segment, slot: usize) -> Option<&'static AtomicU64> {
    let is_inside = slot < segment.len() / size_of::<u64>();
    // SAFETY: the word is aligned and mapped for ever, and all processes use it atomically.
    is_inside.then(|| unsafe { AtomicU64::from_ptr(segment.as_ptr().cast::<u64>().add(slot)) })
}

fn map(address: Address) -> Option<&'static Segment> {
    let mut mapped = lock(&MAPPED);
    if let Some(known) = mapped.iter().find(|it| it.address() == address) {
        return Some(known);
    }
    let segment = Box::leak(Box::new(Segment::open(&address).ok()?));
    mapped.push(segment);
    mapped.last().copied()
}

/// Stops at a value that no access accepts, so that it never comes round to the start.
fn add_to(word: &AtomicU64, amount: u64) -> u64 {
    let add = |value: u64| Some(value.saturating_add(amount));
    let (Ok(before) | Err(before)) = word.fetch_update(Ordering::AcqRel, Ordering::Acquire, add);
    before
}

impl Counter {
    /// Rank 0's, with what the other `ranks` need to reach it.
    pub fn host(ranks: usize, start: u64) -> Result<(Self, Offer)> {
        if ranks == 1 {
            return Ok((Self::Private(start.into()), Offer::default()));
        }
        let slot = Slot::take()?;
        slot.word().store(start, Ordering::Release);
        let address = HOSTED.wait().address().to_bytes();
        let [a, b, c] = [0, 1, 2].map(|at| u64::from_le_bytes(address.as_chunks().0[at]));
        let offer = [slot.0 as u64, a, b, c];
        Ok((Self::Hosted(slot), offer))
    }

    /// Gives nothing if the host's memory cannot be mapped.
    pub fn map([slot, address @ ..]: Offer) -> Option<Self> {
        let address = address.map(u64::to_le_bytes);
        let address = Address::from_bytes(*address.as_flattened().as_array()?);
        word_in(map(address)?, slot as usize).map(Self::Mapped)
    }

    /// Collective, since it opens the host's desk.
    pub fn through_desk(turn: &Turn, [slot, ..]: Offer) -> Self {
        Self::Remote(announce_desk(turn), slot as usize)
    }

    /// Gives the value before.
    pub fn add(&self, amount: u64) -> Result<u64> {
        match self {
            Self::Private(word) => Ok(add_to(word, amount)),
            Self::Hosted(slot) => Ok(add_to(slot.word(), amount)),
            Self::Mapped(word) => Ok(add_to(word, amount)),
            Self::Remote(contact, slot) => {
                contact.as_ref().map_err(Clone::clone)?.add(*slot, amount)
            }
        }
    }

    /// Only for rank 0.
    pub fn set(&self, value: u64) {
        match self {
            Self::Private(word) => word.store(value, Ordering::Release),
            Self::Hosted(slot) => slot.word().store(value, Ordering::Release),
            Self::Mapped(_) | Self::Remote(..) => unreachable!("rank 0 is the host"),
        }
    }
}

fn announce_desk(turn: &Turn) -> Result<desk::Contact> {
    let mut address = Vec::new();
    let [node_len, len] = turn.lead(|| {
        let (node, process) = desk::open()?;
        address = [node, process].concat();
        Ok([node.len() as u64, address.len() as u64])
    })?;
    address.resize(len as usize, 0);
    progress::block_on(turn.bcast(&mut address, 0))?;
    let process = address.split_off(node_len as usize);
    Ok(desk::Contact {
        host: turn.channel().peers().process(0),
        node: address,
        process,
    })
}
