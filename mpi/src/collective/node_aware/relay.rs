//! Moves parcels by a plan.
//!
//! 1. A rank writes its parcels, and arrives at the `packed` latches of their carriers.
//! 2. Once its own opens, it sends its bundles.
//! 3. When those that it receives have come, it arrives at the `ready` latches of its partners.
//! 4. Once its own opens, it reads its sources' parcels.
//!
//! The last to arrive at a latch sends the owner an empty message. So a rank waits only for
//! messages, sleeps and is woken as in any other wait, and is woken once for each latch.
//!
//! No exchange ends with a barrier. A rank ends exchange `n + 1` only after all its partners have
//! begun it, and so have ended exchange `n`. Then it may write that side of the stage again.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use muster_shm::Segment;
use muster_shm::stage::{Side, Size, Stage};

use super::Steps;
use super::layout::{ENTRY_LEN, Latch, Plan, Slot};
use super::packing::damaged;
use crate::collective::wire::Wire;
use crate::{Channel, RecvBuffer, Result, SendBuffer, error};

/// The tags of a relay's own wire.
pub(super) const PLANNING: i32 = 0;
const BUNDLE: i32 = 1;
const PACKED: i32 = 2;
const READY: i32 = 3;

/// Keeps a program with very many persistent requests within the kernel's limit on mappings.
const MOST_STAGES: usize = 4096;

static OPEN_STAGES: AtomicUsize = AtomicUsize::new(0);
static EXCHANGES: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// How many exchanges of so many steps this process has begun.
pub(crate) fn exchanges(steps: Steps) -> u64 {
    EXCHANGES[steps as usize].load(Relaxed)
}

/// A stage that counts towards the limit.
pub(super) struct OpenStage(Stage, Size);

impl OpenStage {
    pub fn new(segment: Segment, size: Size) -> Option<Self> {
        let stage = Self(Stage::new(segment, size)?, size);
        (OPEN_STAGES.fetch_add(1, Relaxed) < MOST_STAGES).then_some(stage)
    }

    pub fn side(&self, exchange: u64) -> Side<'_> {
        self.0.side(exchange)
    }

    pub fn close_descriptor(&mut self) {
        self.0.close_descriptor();
    }
}

impl Drop for OpenStage {
    fn drop(&mut self) {
        OPEN_STAGES.fetch_sub(1, Relaxed);
    }
}

/// One rank's part in a series of exchanges, all of which every rank runs.
pub(crate) struct Relay<W = Channel> {
    wire: W,
    stage: OpenStage,
    plan: Plan,
    steps: Steps,
    exchanges: u64,
}

#[allow(private_bounds, reason = "only tests use another wire")]
impl<W: Wire> Relay<W> {
    pub(super) fn new(wire: W, stage: OpenStage, plan: Plan, steps: Steps) -> Self {
        Self {
            wire,
            stage,
            plan,
            steps,
            exchanges: 0,
        }
    }

    /// The most bytes that a parcel may have.
    pub(super) fn room(&self, parcel: usize) -> usize {
        self.plan.writes[parcel].len
    }

    /// Exchanges fixed parcels. `pack` fills each of this rank's, and `unpack` is shown each
    /// source's; both get its index in the wishes, and neither is called for an empty one.
    pub(crate) async fn run(
        &mut self,
        pack: impl FnMut(usize, &mut [u8]),
        unpack: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        self.exchange(None, pack, unpack).await
    }

    /// Exchanges elastic parcels, which have these lengths this time.
    pub(super) async fn run_elastic(
        &mut self,
        lens: &[usize],
        pack: impl FnMut(usize, &mut [u8]),
        unpack: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        self.exchange(Some(lens), pack, unpack).await
    }

    async fn exchange(
        &mut self,
        lens: Option<&[usize]>,
        mut pack: impl FnMut(usize, &mut [u8]),
        mut unpack: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        self.exchanges += 1;
        EXCHANGES[self.steps as usize].fetch_add(1, Relaxed);
        let (wire, plan, stage) = (&self.wire, &self.plan, &self.stage.0);
        let side = stage.side(self.exchanges);

        let (mut receives, mut sends) = (Vec::new(), Vec::new());
        for duty in &plan.receives {
            // SAFETY: its readers are done with this side, and wait for this rank's arrival.
            let room = unsafe { side.bytes_mut(duty.start..duty.start + duty.len) };
            receives.push(wire.start_recv(RecvBuffer::from_bytes(room), duty.peer, BUNDLE));
        }
        for (index, slot) in occupied(&plan.writes) {
            let range = match lens {
                None => slot.start..slot.start + slot.len,
                Some(lens) => claim(side, slot, lens[index]),
            };
            // SAFETY: as above, and no other rank writes this range.
            pack(index, unsafe { side.bytes_mut(range) });
        }
        let mut outcome = self.pass(side, &plan.packed, PACKED, &mut sends).await;

        for duty in &plan.sends {
            let len = lens.map_or(duty.len, |_| {
                duty.entries_len + side.take_reserved(duty.counter)
            });
            // SAFETY: its writers have arrived, and do not come back before this exchange has ended.
            let bundle = unsafe { side.bytes(duty.start..duty.start + len) };
            sends.push(wire.start_send(SendBuffer::from_bytes(bundle), duty.peer, BUNDLE));
        }
        for receive in receives {
            outcome = outcome.and(receive.await.map(drop));
        }
        // A failure must neither keep the partners waiting, nor pass for data.
        if outcome.is_err() {
            stage.spoil();
        }
        outcome = outcome.and(self.pass(side, &plan.ready, READY, &mut sends).await);
        if outcome.is_ok() && stage.is_spoilt() {
            outcome = Err(error!(
                ProcAborted,
                "another rank of this node has failed to receive data for this one"
            ));
        }

        let has_come = outcome.is_ok();
        for (index, slot) in occupied(&plan.reads).filter(|_| has_come) {
            let range = match lens {
                None => Some(slot.start..slot.start + slot.len),
                Some(_) => find(side, slot, self.stage.1.side_len),
            };
            match range {
                // SAFETY: whoever put it there has arrived, and leaves it until this exchange has ended.
                Some(range) => unpack(index, unsafe { side.bytes(range) }),
                None => outcome = Err(damaged()),
            }
        }
        for send in sends {
            outcome = outcome.and(send.await.map(drop));
        }
        outcome
    }

    /// Arrives at the latches, and waits for this rank's own to open, if that is one of them.
    async fn pass<'a>(
        &self,
        side: Side<'_>,
        latches: &[Latch],
        tag: i32,
        sends: &mut Vec<W::Transfer<'a>>,
    ) -> Result<()> {
        let mut must_wait = false;
        for latch in latches {
            let is_last = side.arrive(latch.counter, latch.expected);
            if latch.owner == self.wire.rank() {
                must_wait = !is_last;
            } else if is_last {
                sends.push((self.wire).start_send(SendBuffer::from_bytes(&[]), latch.owner, tag));
            }
        }
        if must_wait {
            self.wire.start_recv_signal(tag).await?;
        }
        Ok(())
    }
}

fn occupied(slots: &[Slot]) -> impl Iterator<Item = (usize, &Slot)> {
    slots.iter().enumerate().filter(|(_, slot)| slot.len > 0)
}

/// Takes `len` bytes of an elastic bundle, and notes them in the parcel's entry.
fn claim(side: Side<'_>, slot: &Slot, len: usize) -> Range<usize> {
    assert!(len <= slot.len, "the parcel has outgrown its room");
    let offset = side.reserve(slot.counter, len);
    // SAFETY: the entry is this rank's, and its carrier is done with this side.
    let entry = unsafe { side.bytes_mut(slot.entry..slot.entry + ENTRY_LEN) };
    entry.copy_from_slice(encode_entry(offset, len).as_flattened());
    slot.start + offset..slot.start + offset + len
}

/// Where an elastic parcel lies in a bundle that has come.
fn find(side: Side<'_>, slot: &Slot, side_len: usize) -> Option<Range<usize>> {
    // SAFETY: the bundle's receiver has arrived, and leaves it until this exchange has ended.
    let entry = unsafe { side.bytes(slot.entry..slot.entry + ENTRY_LEN) };
    decode_entry(entry, slot, side_len)
}

fn encode_entry(offset: usize, len: usize) -> [[u8; 8]; 2] {
    [offset, len].map(|it| (it as u64).to_le_bytes())
}

fn decode_entry(entry: &[u8], slot: &Slot, side_len: usize) -> Option<Range<usize>> {
    let words = entry.as_chunks().0.first_chunk()?;
    let [offset, len] = words.map(|word| u64::from_le_bytes(word) as usize);
    let start = slot.start.checked_add(offset)?;
    let end = start.checked_add(len)?;
    (len <= slot.len && end <= side_len).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_entries_of_bundles() {
        let slot = Slot {
            start: 64,
            len: 100,
            ..Slot::default()
        };
        fuzz::Fuzzer::new([encode_entry(92, 100).as_flattened()]).bytes(|entry| {
            let Range { start, end } = decode_entry(entry, &slot, 256)?;
            assert!(end <= 256 && end - start <= slot.len);
            let again = encode_entry(start - slot.start, end - start);
            assert_eq!(again.as_flattened(), &entry[..ENTRY_LEN]);
            Some(())
        });
    }
}
