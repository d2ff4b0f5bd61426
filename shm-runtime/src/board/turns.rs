//! The start of a wait on a crowded board, where the cost of a round is its context switches.
//!
//! A rank yields only if another on its CPU has yet to get as far. The last one on a CPU watches
//! instead, which saves a switch, and a needless turn of all the others. What the ranks publish
//! for this is only a hint: a wrong one costs some microseconds.

use std::sync::atomic::Ordering::Relaxed;

use super::layout::Table;

/// After so many yields the wait goes on in the usual way, which also moves messages.
const TURNS: u32 = 4;
/// Some tens of microseconds: about the turns of the ranks on another CPU.
const SPINS: u32 = 1000;

/// Among more, finding out who is last would cost more than the one switch that it saves.
const MOST_RANKS: usize = 128;

/// Says whether `ready` has come true. Ranks never watch unless they are `alone` on their CPUs.
pub(super) fn wait(
    table: &Table,
    (me, round): (usize, u64),
    is_alone: bool,
    ready: &mut dyn FnMut() -> bool,
) -> bool {
    let is_alone = is_alone && table.sleepers().len() <= MOST_RANKS;
    table.seat(me).progress.waits_in.store(round + 1, Relaxed);
    (0..TURNS).any(|_| {
        if is_alone && is_last_on_cpu(table, me, round) && watch(ready) {
            return true;
        }
        std::thread::yield_now();
        ready()
    })
}

fn is_last_on_cpu(table: &Table, me: usize, round: u64) -> bool {
    // SAFETY: the call takes no argument. It fails with -1, which stands for an unknown CPU.
    let here = unsafe { libc::sched_getcpu() }.wrapping_add(1) as u32;
    let all = table.sleepers();
    if all[me].cpu.load(Relaxed) != here {
        all[me].cpu.store(here, Relaxed);
    }
    all.iter().enumerate().all(|(rank, other)| {
        let cpu = other.cpu.load(Relaxed);
        cpu != here && cpu != 0 || table.seat(rank).progress.waits_in.load(Relaxed) > round
    })
}

fn watch(ready: &mut dyn FnMut() -> bool) -> bool {
    (0..SPINS).any(|_| {
        std::hint::spin_loop();
        ready()
    })
}
