//! The protocol of a board: posting, reading, meeting, and waking those who sleep.
//!
//! A post is published by its stamp and withdrawn by its readers' `done` counters. A poster rarely
//! looks at those: having met everyone in one round, it knows that they are done with all earlier
//! ones.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::layout::{
    BRIEF_LEN, FAN_IN, NOTE_LEN, NOTES, Note, Payload, Room, SPARES, STAGE_LEN, STAGES, Sleeper,
    Table,
};
use super::shuttles::Shuttles;
use super::{Mismatch, Shape, Waiter};
use crate::Bell;
use crate::sync::fence;

/// The total of a node whose children disagree. No buffer is so long.
const DISAGREED: usize = usize::MAX;

/// One rank's place in the series of rounds.
pub(super) struct Rounds {
    pub(super) table: Table,
    shape: Shape,
    me: usize,
    /// The first round that this rank is not done with.
    current: Cell<u64>,
    /// All ranks are known to be done with the rounds before this one.
    horizon: Cell<u64>,
    shuttles: Shuttles,
    waiter: Box<dyn Waiter>,
}

impl Rounds {
    pub(super) fn new(table: Table, shape: Shape, me: usize, waiter: Box<dyn Waiter>) -> Self {
        Self {
            table,
            shape,
            me,
            current: Cell::new(0),
            horizon: Cell::new(0),
            shuttles: match shape.ranks == 2 && !shape.crowded {
                true => Shuttles::of_rank(me),
                false => Shuttles::default(),
            },
            waiter,
        }
    }

    #[inline]
    pub(super) fn me(&self) -> usize {
        self.me
    }

    #[inline]
    pub(super) fn ranks(&self) -> usize {
        self.table.sleepers().len()
    }

    /// Posts `len` bytes of a collective whose whole length is `total`.
    #[inline(always)]
    pub(super) fn post(&self, total: usize, len: usize, fill: impl FnOnce(&mut [u8])) {
        self.post_at((self.me, Room::Stage), self.current.get(), total, len, fill);
    }

    /// Like `post`, for data that this rank will not read again.
    #[inline(always)]
    pub(super) fn hand_over(&self, total: usize, len: usize, fill: impl FnOnce(&mut [u8])) {
        let shuttle = (len > BRIEF_LEN).then(|| self.shuttles.take()).flatten();
        let room = shuttle.map_or(Room::Stage, Room::Shuttle);
        self.post_at((self.me, room), self.current.get(), total, len, fill);
    }

    /// Like `hand_over`, in a round in which all will `meet`.
    #[inline(always)]
    pub(super) fn exchange(&self, total: usize, len: usize, fill: impl FnOnce(&mut [u8])) {
        if len > BRIEF_LEN && self.shape.stages() + SPARES <= STAGES {
            self.post_at((self.me, Room::Spare), self.current.get(), total, len, fill);
        } else {
            self.hand_over(total, len, fill);
        }
    }

    /// Posts for the next round, while `fill` can still read the posts of this one.
    pub(super) fn post_ahead(&self, total: usize, len: usize, fill: impl FnOnce(&mut [u8])) {
        self.post_at(
            (self.me, Room::Stage),
            self.current.get() + 1,
            total,
            len,
            fill,
        );
    }

    /// Waits for the post at `seat`, and gives the total that came with it.
    #[inline(always)]
    pub(super) fn await_post(&self, seat: usize) -> usize {
        let round = self.current.get();
        let note = self.note(seat, round);
        // Acquire: pairs with the store in `post_at`.
        self.wait(seat, || note.stamp.load(Acquire) > round);
        note.total.load(Relaxed) as usize
    }

    /// The post at `seat`, which this rank has awaited, or met. `len` is the poster's.
    #[inline(always)]
    pub(super) fn posted(&self, seat: usize, len: usize) -> &[u8] {
        let round = self.current.get();
        let note = self.note(seat, round);
        // SAFETY: the post is complete, and stays until this rank is done with the round. A shuttle
        // is read by this rank alone, and written by nobody until then.
        unsafe {
            if len <= NOTE_LEN {
                return note.payload.read(0..len);
            }
            if len <= BRIEF_LEN {
                return self.brief(seat, round).read(0..len);
            }
            let room = Room::from_byte(note.payload.read(0..1)[0]);
            if let Room::Shuttle(number) = room {
                self.shuttles.note_arrival(number);
            }
            let (stage, part) = self.stage((seat, room), round, len);
            stage.read(part)
        }
    }

    /// Waits until all ranks have posted. All of them fail if their totals differ.
    #[inline(always)]
    pub(super) fn meet(&self, total: usize) -> Result<(), Mismatch> {
        self.meet_merging(total, 0, |_, _| ()).map(drop)
    }

    /// Like `meet`, and gives the few seats whose posts, in order, stand for those of all ranks.
    ///
    /// Many ranks meet in a tree. The last child to arrive at a node merges the children's posts
    /// into one of `len` bytes and carries it upwards. So no line has more than `FAN_IN` writers,
    /// and nobody has to be scheduled again before the top is reached.
    #[inline(always)]
    pub(super) fn meet_merging(
        &self,
        total: usize,
        len: usize,
        mut merge: impl FnMut(Range<usize>, &mut [u8]),
    ) -> Result<Range<usize>, Mismatch> {
        let top = if self.ranks() <= FAN_IN {
            0..self.ranks()
        } else {
            self.climb(total, len, &mut merge)
        };
        let mut agreed = true;
        for seat in top.clone() {
            agreed &= seat == self.me || self.await_post(seat) == total;
        }
        self.horizon.set(self.current.get());
        if !agreed {
            self.finish();
            return Err(Mismatch);
        }
        Ok(top)
    }

    /// Ends the round: this rank reads no more of its posts.
    #[inline(always)]
    pub(super) fn finish(&self) {
        let done = self.current.get() + 1;
        self.current.set(done);
        self.shuttles.end_round();
        // Release: pairs with the load in `await_done`.
        self.table.seat(self.me).progress.done.store(done, Release);
        self.wake(self.me);
    }

    #[inline]
    fn note(&self, seat: usize, round: u64) -> &Note {
        &self.table.seat(seat).notes[round as usize % NOTES]
    }

    #[inline]
    fn brief(&self, seat: usize, round: u64) -> &Payload<BRIEF_LEN> {
        (self.table).brief(seat, round as usize & (self.shape.stages() - 1))
    }

    /// Where a post lies that is too long for a brief.
    #[inline]
    fn stage(
        &self,
        (seat, room): (usize, Room),
        round: u64,
        len: usize,
    ) -> (&Payload<STAGE_LEN>, Range<usize>) {
        let (stages, round) = (self.shape.stages(), round as usize);
        let staging = self.table.staging(seat);
        match room {
            Room::Shuttle(number) => (self.table.shuttle(number), 0..len),
            Room::Spare => (&staging[stages + round % SPARES], 0..len),
            Room::Stage => {
                let start = self.shape.start_in_stage(round >> stages.ilog2(), len);
                (&staging[round & (stages - 1)], start..start + len)
            }
        }
    }

    #[inline(always)]
    fn post_at(
        &self,
        (seat, room): (usize, Room),
        round: u64,
        total: usize,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) {
        let kept = if len <= NOTE_LEN {
            NOTES
        } else if room == Room::Spare {
            SPARES
        } else {
            self.shape.stages()
        } as u64;
        if round >= self.horizon.get() + kept {
            self.await_done(round - kept + 1);
        }
        let note = self.note(seat, round);
        // SAFETY: all ranks are done with the last round that used this space, none reads it before
        // the stamp, and a seat has one poster in a round. A shuttle is its holder's alone.
        fill(unsafe {
            &mut *if len <= NOTE_LEN {
                note.payload.write(0..len)
            } else if len <= BRIEF_LEN {
                self.brief(seat, round).write(0..len)
            } else {
                (*note.payload.write(0..1))[0] = room.to_byte();
                let (stage, part) = self.stage((seat, room), round, len);
                stage.write(part)
            }
        });
        note.total.store(total as u64, Relaxed);
        note.stamp.store(round + 1, Release);
    }

    /// Waits until every rank is done with so many rounds.
    #[inline(never)]
    fn await_done(&self, rounds: u64) {
        let mut horizon = u64::MAX;
        for rank in 0..self.ranks() {
            let done = &self.table.seat(rank).progress.done;
            self.wait(rank, || done.load(Acquire) >= rounds);
            horizon = horizon.min(done.load(Acquire));
        }
        self.horizon.set(horizon);
    }

    /// Carries this rank's post up the tree for as long as it is the last. Gives the top level.
    #[inline(never)]
    fn climb(
        &self,
        mut total: usize,
        len: usize,
        merge: &mut dyn FnMut(Range<usize>, &mut [u8]),
    ) -> Range<usize> {
        let mut level = 0..self.ranks();
        let mut carried = Some(self.me);
        while level.len() > FAN_IN {
            if let Some(seat) = carried.take() {
                let group = (seat - level.start) / FAN_IN;
                let first = level.start + group * FAN_IN;
                let (children, node) = (first..level.end.min(first + FAN_IN), level.end + group);
                if self.arrives_last(node, children.len()) {
                    if children
                        .clone()
                        .any(|child| self.await_post(child) != total)
                    {
                        total = DISAGREED;
                    }
                    self.post_at(
                        (node, Room::Stage),
                        self.current.get(),
                        total,
                        len,
                        |merged| {
                            if total != DISAGREED {
                                merge(children, merged);
                            }
                        },
                    );
                    self.wake(node);
                    carried = Some(node);
                }
            }
            level = level.end..level.end + level.len().div_ceil(FAN_IN);
        }
        level
    }

    fn arrives_last(&self, node: usize, children: usize) -> bool {
        let arrivals = &self.table.seat(node).arrivals;
        let last = arrivals.fetch_add(1, AcqRel) as usize + 1 == children;
        if last {
            // Nobody arrives again before seeing the posts that follow this.
            arrivals.store(0, Relaxed);
        }
        last
    }

    /// Waits until a change to `seat` makes `ready` true.
    #[inline(always)]
    fn wait(&self, seat: usize, mut ready: impl FnMut() -> bool) {
        if !ready() {
            self.wait_long(seat, &mut ready);
        }
    }

    #[inline(never)]
    fn wait_long(&self, seat: usize, ready: &mut dyn FnMut() -> bool) {
        // A post wakes nobody by itself: without that fence, the last rank to arrive sends its line
        // and fetches the others' at the same time. It is made up for here, or by `finish`.
        self.wake(self.me);
        #[cfg(not(loom))]
        if self.shape.crowded {
            let (round, is_alone) = (self.current.get(), self.waiter.is_alone());
            if super::turns::wait(&self.table, (self.me, round), is_alone, ready) {
                return;
            }
        }
        let sleeper = &self.table.sleepers()[self.me];
        let watchers = &self.table.seat(seat).progress.watchers;
        let mut watching = false;
        self.waiter.wait(seat, ready, &mut |bell| {
            sleeper.bell.store(bell.to_bits(), Relaxed);
            sleeper.watching.swap(seat as u64 + 1, Release);
            if !std::mem::replace(&mut watching, true) {
                watchers.fetch_add(1, Relaxed);
            }
        });
        if watching {
            watchers.fetch_sub(1, Relaxed);
            sleeper.watching.swap(0, Relaxed);
        }
    }

    /// Wakes those who sleep on a seat that this rank has changed.
    #[inline]
    fn wake(&self, seat: usize) {
        // Pairs with the waiter's fence: either it sees the change, or we see it watching.
        fence(SeqCst);
        if self.table.seat(seat).progress.watchers.load(Relaxed) != 0 {
            self.ring_watchers(seat);
        }
    }

    #[cold]
    fn ring_watchers(&self, seat: usize) {
        let wanted = seat as u64 + 1;
        for Sleeper { bell, watching, .. } in self.table.sleepers() {
            // A ring is a system call, so the sleeper is taken off the list until it sleeps again.
            let claim = || watching.compare_exchange(wanted, 0, Acquire, Relaxed);
            if watching.load(Relaxed) == wanted && claim().is_ok() {
                self.waiter.ring(Bell::from_bits(bell.load(Relaxed)));
            }
        }
    }
}
