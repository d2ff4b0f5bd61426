//! Two-phase collective access: ranks hand their pieces to aggregators, which alone touch the file.
//!
//! A round begins with an all-to-all of *notices*: how much each rank has in each window, and where
//! its next byte is, so that empty parts of the file cost no round. Then *parcels* travel: a list of
//! runs, and their data. A strided pattern is one run, however many pieces it has.
//!
//! In step `s` a rank deals with the aggregator `s` after it and serves the rank `s` before it. Steps
//! are started in order, as many at once as fit a buffer. Both ends of a parcel start it in the same
//! step, so the rank that is furthest behind can always go on.
//!
//! A failure stops the I/O, but no message. All ranks learn of it from the next notices.

use std::ops::Range;

use super::Data;
use super::crew::Turn;
use super::hints::Number;
use super::independent::{Independent, pays_to_sieve};
use super::parcel::Parcel;
use super::pieces::{Coverage, gather, room, scatter};
use super::plan::Plan;
use super::view::Selection;
use crate::{Error, RecvBuffer, Result, SendBuffer};

const RUNS_TAG: i32 = 0;
const DATA_TAG: i32 = 1;
/// The most steps that are under way at once.
const MOST_STEPS: usize = 64;
/// In a notice, in place of the next offset.
const FINISHED: u64 = u64::MAX;
const FAILED: u64 = u64::MAX - 1;

/// Memory that a file keeps from one access to the next.
#[derive(Default)]
pub(super) struct Buffers {
    image: Vec<u8>,
    /// What the file held, where holes are put back.
    old_image: Vec<u8>,
    parcels: Vec<u8>,
    coverage: Coverage,
}

/// One rank's part in an aggregated access.
pub(super) struct TwoPhase<'a> {
    pub turn: &'a Turn,
    pub file: Independent<'a>,
    pub plan: Plan,
    /// The rank of each aggregator.
    pub aggregators: &'a [u32],
    pub selection: Selection<'a>,
}

/// The parcels of one round, by rank.
struct Round {
    outgoing: Vec<Parcel>,
    incoming: Vec<Parcel>,
    /// Around all that comes in.
    span: Range<u64>,
}

/// The two ranks of a step, each with its parcel.
type Step<'r> = [(usize, &'r Parcel); 2];

impl TwoPhase<'_> {
    /// Says how many bytes were moved. If any rank fails, all do.
    pub async fn run(&self, data: &mut Data<'_>, buffers: &mut Buffers) -> Result<usize> {
        let (mut offset, mut done, mut moved) = (self.plan.start, 0, self.selection.len);
        let mut failure = None;
        while offset != FINISHED {
            let outgoing = self.deal(offset, &mut done);
            let next = match done {
                _ if failure.is_some() => FAILED,
                _ if done == self.selection.len => FINISHED,
                _ => self.selection.offset_at(done),
            };
            let notices: Vec<_> = outgoing.iter().map(|it| it.notice(next)).collect();
            let notices = self.turn.alltoall(&notices).await?;
            let nexts = || notices.iter().map(|&[.., next]| next);
            if nexts().any(|next| next == FAILED) {
                break;
            }
            let window = self.own_window(offset);
            let incoming = notices.iter().map(|it| Parcel::of_notice(it, &window));
            let round = Round::new(outgoing, incoming.collect::<Result<_>>()?);
            offset = nexts().min().unwrap_or(FINISHED);
            match data {
                Data::Write(data) => self.write(&round, data, buffers, &mut failure).await?,
                Data::Read(data) => {
                    moved = moved.min(self.read(&round, data, buffers, &mut failure).await?);
                }
            }
        }
        self.turn.agree(failure.map_or(Ok([]), Err)).await?;
        Ok(moved)
    }

    /// What this rank serves in the round that holds `offset`.
    fn own_window(&self, offset: u64) -> Range<u64> {
        let is_own = |aggregator: usize| self.aggregators[aggregator] as usize == self.turn.rank();
        let own = self.plan.round(offset).find(|it| is_own(it.0));
        own.map_or(0..0, |(_, window)| window)
    }

    /// Cuts the bytes after `done` into a parcel for each rank, as far as the round reaches.
    fn deal(&self, offset: u64, done: &mut usize) -> Vec<Parcel> {
        let (all, mut parcels) = (self.selection, vec![Parcel::default(); self.turn.size()]);
        for (aggregator, window) in self.plan.round(offset) {
            let len = all.part(*done..all.len).bytes_before(window.end);
            parcels[self.aggregators[aggregator] as usize] = Parcel::of(all, *done..*done + len);
            *done += len;
        }
        parcels
    }

    /// The steps with other ranks, in the batches that are under way together.
    fn batches<'r>(&self, round: &'r Round) -> Vec<Vec<Step<'r>>> {
        let (rank, size) = (self.turn.rank(), self.turn.size());
        let budget = 2 * self.file.settings.hints.number(Number::CollectiveBuffer);
        let (mut batches, mut used) = (Vec::<Vec<_>>::new(), 0);
        for distance in 1..size {
            let (to, from) = ((rank + distance) % size, (rank + size - distance) % size);
            let step = [(to, &round.outgoing[to]), (from, &round.incoming[from])];
            let needed = room_needed(&[step]);
            used += needed;
            match batches.last_mut() {
                _ if needed == 0 => {}
                Some(batch) if used <= budget && batch.len() < MOST_STEPS => batch.push(step),
                _ => {
                    batches.push(vec![step]);
                    used = needed;
                }
            }
        }
        batches
    }

    /// Gives memory for the image of the window, and for this rank's own parcel or any batch.
    ///
    /// Without it a rank could not even receive, so a lack of it ends the job like any other.
    fn make_room<'b>(
        &self,
        round: &Round,
        batches: &[Vec<Step<'_>>],
        [image, parcels]: [&'b mut Vec<u8>; 2],
    ) -> [&'b mut [u8]; 2] {
        let own = round.outgoing[self.turn.rank()].len;
        let largest = batches
            .iter()
            .map(|batch| room_needed(batch))
            .fold(own, usize::max);
        [
            (image, (round.span.end - round.span.start) as usize),
            (parcels, largest),
        ]
        .map(|(buffer, len)| room(buffer, len).expect("a collective buffer; lower cb_buffer_size"))
    }

    async fn write(
        &self,
        round: &Round,
        data: &SendBuffer<'_>,
        buffers: &mut Buffers,
        failure: &mut Option<Error>,
    ) -> Result<()> {
        let (channel, origin, batches) =
            (self.turn.channel(), round.span.start, self.batches(round));
        let [image, arena] =
            self.make_room(round, &batches, [&mut buffers.image, &mut buffers.parcels]);
        let (coverage, grain) = (
            &mut buffers.coverage,
            round.incoming.iter().map(|it| it.grain),
        );
        coverage.reset(
            image.len(),
            grain.fold(1 << 30, |all, it| all | it).trailing_zeros(),
        );
        let mut place = |run, bytes: &mut &[u8]| {
            scatter(run, bytes, image, origin);
            coverage.mark(run, origin);
        };
        for batch in &batches {
            let (mut arena, mut sends, mut arrivals) = (&mut *arena, vec![], vec![]);
            for &[(to, outgoing), (from, incoming)] in batch {
                if incoming.len > 0 {
                    arrivals.push((from, incoming, incoming.take_room(&mut arena)));
                }
                if outgoing.len > 0 {
                    let (list, stage) = outgoing.take_room(&mut arena);
                    outgoing.encode(self.selection, list);
                    let bytes = SendBuffer::from_bytes(packed(data, outgoing.bytes(), stage));
                    sends.push(channel.start_send(SendBuffer::from_bytes(list), to, RUNS_TAG));
                    sends.push(channel.start_send(bytes, to, DATA_TAG));
                }
            }
            let mut receives = Vec::new();
            for (from, _, (list, bytes)) in &mut arrivals {
                receives.push(channel.start_recv(RecvBuffer::from_bytes(list), *from, RUNS_TAG));
                receives.push(channel.start_recv(RecvBuffer::from_bytes(bytes), *from, DATA_TAG));
            }
            for transfer in receives.into_iter().chain(sends) {
                transfer.await?;
            }
            for (_, parcel, (list, bytes)) in arrivals {
                let mut bytes = &*bytes;
                match parcel.decode(list) {
                    Ok(runs) => runs.for_each(|run| place(run, &mut bytes)),
                    Err(error) => *failure = Some(error),
                }
            }
        }
        let own = round.outgoing[self.turn.rank()].bytes();
        let mut bytes = packed(data, own.clone(), &mut arena[..own.len()]);
        self.selection
            .part(own)
            .for_each_run(|run| place(run, &mut bytes));
        let stored = self.store(round.span.clone(), image, coverage, &mut buffers.old_image);
        *failure = failure.take().or(stored.err());
        Ok(())
    }

    /// Writes the covered bytes of `image`.
    fn store(
        &self,
        span: Range<u64>,
        image: &[u8],
        coverage: &Coverage,
        spare: &mut Vec<u8>,
    ) -> Result<()> {
        let (storage, _lock) = (self.file.storage, self.file.lock(|| span.clone(), true)?);
        let pieces = || coverage.ranges().count() as u64;
        if self.file.settings.sieves_writes && pays_to_sieve(span.clone(), pieces()) {
            let old = room(spare, image.len())?;
            self.file.read_or_zero(span.start, old)?;
            coverage
                .ranges()
                .for_each(|it| old[it.clone()].copy_from_slice(&image[it]));
            return storage.write(span.start, old);
        }
        (coverage.ranges())
            .try_for_each(|it| storage.write(span.start + it.start as u64, &image[it]))
    }

    /// Gives the number of selected bytes before the end of the file, as far as this round tells.
    async fn read(
        &self,
        round: &Round,
        data: &mut RecvBuffer<'_>,
        buffers: &mut Buffers,
        failure: &mut Option<Error>,
    ) -> Result<usize> {
        let (channel, origin, batches) =
            (self.turn.channel(), round.span.start, self.batches(round));
        let [image, arena] =
            self.make_room(round, &batches, [&mut buffers.image, &mut buffers.parcels]);
        let loaded = (self.file.lock(|| round.span.clone(), false))
            .and_then(|_lock| self.file.storage.read(origin, image));
        let image = &image[..*loaded.as_ref().unwrap_or(&0)];
        *failure = loaded.err();
        let mut existing = self.selection.len;
        let mut deliver = |parcel: &Parcel, bytes: &[u8]| {
            data.unpack(parcel.first, bytes);
            if bytes.len() < parcel.len {
                existing = existing.min(parcel.first + bytes.len());
            }
        };
        for batch in &batches {
            let (mut arena, mut sends, mut answers, mut questions) =
                (&mut *arena, vec![], vec![], vec![]);
            for &[(to, outgoing), (from, incoming)] in batch {
                if incoming.len > 0 {
                    questions.push((from, incoming, incoming.take_room(&mut arena)));
                }
                if outgoing.len > 0 {
                    let (list, bytes) = outgoing.take_room(&mut arena);
                    outgoing.encode(self.selection, list);
                    sends.push(channel.start_send(SendBuffer::from_bytes(list), to, RUNS_TAG));
                    answers.push((to, outgoing, bytes));
                }
            }
            let receives: Vec<_> = (answers.iter_mut())
                .map(|(to, _, bytes)| {
                    channel.start_recv(RecvBuffer::from_bytes(bytes), *to, DATA_TAG)
                })
                .collect();
            for (from, parcel, (list, bytes)) in questions {
                channel
                    .start_recv(RecvBuffer::from_bytes(list), from, RUNS_TAG)
                    .await?;
                let add = |done, run| done + gather(run, image, origin, &mut bytes[done..]);
                let len = parcel.decode(list).map(|runs| runs.fold(0, add));
                let len = len.map_err(|error| *failure = Some(error)).unwrap_or(0);
                sends.push(channel.start_send(
                    SendBuffer::from_bytes(&bytes[..len]),
                    from,
                    DATA_TAG,
                ));
            }
            let mut lens = Vec::new();
            for transfer in receives.into_iter().chain(sends) {
                lens.push(transfer.await?.bytes);
            }
            for ((_, parcel, bytes), len) in answers.into_iter().zip(lens) {
                deliver(parcel, &bytes[..len]);
            }
        }
        let (own, mut len) = (&round.outgoing[self.turn.rank()], 0);
        let add = |run| len += gather(run, image, origin, &mut arena[len..]);
        self.selection.part(own.bytes()).for_each_run(add);
        deliver(own, &arena[..len]);
        Ok(existing)
    }
}

impl Round {
    fn new(outgoing: Vec<Parcel>, incoming: Vec<Parcel>) -> Self {
        let spans = incoming
            .iter()
            .filter(|it| it.len > 0)
            .map(|it| it.span.clone());
        let span = spans.reduce(|all, it| all.start.min(it.start)..all.end.max(it.end));
        Self {
            outgoing,
            incoming,
            span: span.unwrap_or_default(),
        }
    }
}

fn room_needed(steps: &[Step<'_>]) -> usize {
    (steps.as_flattened().iter())
        .map(|(_, parcel)| parcel.room_needed())
        .sum()
}

/// Some packed bytes of `data`: its own memory if that will do, and otherwise `stage`.
fn packed<'a>(data: &'a SendBuffer<'_>, bytes: Range<usize>, stage: &'a mut [u8]) -> &'a [u8] {
    match data.as_bytes() {
        Some(all) => &all[bytes],
        None => {
            data.pack(bytes.start, stage);
            stage
        }
    }
}
