//! When to give up on a peer that takes nothing. No I/O.
//!
//! On a datagram endpoint, a peer that computes for an hour looks the same as one that has ended.
//! So time alone decides nothing. A peer that keeps a sender waiting is called over TCP, where its
//! kernel answers for it, and it is given up only if
//!
//! - that call fails or ends: the process or its machine is gone; or
//! - it answers questions there for the whole time limit, so it is in MPI and the fabric is at fault.

use std::time::{Duration, Instant};

use crate::Closure;

/// An answer shows that the peer has been in MPI for no longer than this.
const WORTH_OF_AN_ANSWER: Duration = Duration::from_millis(500);

/// Enough for a provider to connect, and for a peer that is exiting to have gone.
pub(super) const LEAST_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Wait,
    /// Make sure that there is a call.
    Call,
    /// The same, and ask a question on it.
    Ask,
    /// The call has ended like this.
    Gone(Closure),
    /// The peer is there, and gets nothing.
    Cut,
}

#[derive(Debug, Default)]
pub(super) struct Vigil {
    /// Whether there has been no news since the last probe.
    is_quiet: bool,
    is_asking: bool,
    last_answer: Option<Instant>,
    /// For how long the peer has answered without taking anything.
    presence: Duration,
    hang_up: Option<Closure>,
}

impl Vigil {
    /// A send has reached the peer.
    pub fn handle_progress(&mut self) {
        (self.is_quiet, self.last_answer, self.presence) = (false, None, Duration::ZERO);
    }

    pub fn handle_asked(&mut self) {
        self.is_asking = true;
    }

    pub fn handle_answer(&mut self, now: Instant) {
        self.is_asking = false;
        if let Some(last) = self.last_answer.replace(now) {
            self.presence += (now - last).min(WORTH_OF_AN_ANSWER);
        }
    }

    /// The peer's last words may still be on the fabric, so this only counts after a quiet spell.
    pub fn handle_hang_up(&mut self, why: Closure) {
        (self.is_quiet, self.hang_up) = (false, Some(why));
    }

    /// Something waits for the peer. Unless `is_flushed`, that includes a send on the fabric.
    pub fn handle_probe(&mut self, is_flushed: bool, patience: Duration) -> Step {
        match (std::mem::replace(&mut self.is_quiet, true), &self.hang_up) {
            (false, _) => Step::Wait,
            (_, Some(why)) => Step::Gone(why.clone()),
            _ if is_flushed || self.is_asking => Step::Call,
            _ if self.presence >= patience.max(LEAST_PATIENCE) => Step::Cut,
            _ => Step::Ask,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(10);

    /// How many questions are answered, `interval` apart, before the peer is given up.
    fn answers_until_cut(vigil: &mut Vigil, interval: Duration) -> u32 {
        let start = Instant::now();
        assert_eq!(vigil.handle_probe(false, PATIENCE), Step::Wait);
        let is_cut = |count: &u32| {
            let step = vigil.handle_probe(false, PATIENCE);
            vigil.handle_asked();
            vigil.handle_answer(start + interval * *count);
            step == Step::Cut
        };
        (0..1000).find(is_cut).unwrap()
    }

    #[test]
    fn a_peer_outside_mpi_is_asked_once_and_never_given_up() {
        let mut vigil = Vigil::default();
        assert_eq!(vigil.handle_probe(false, PATIENCE), Step::Wait);
        assert_eq!(vigil.handle_probe(false, PATIENCE), Step::Ask);
        vigil.handle_asked();
        assert!((0..10_000).all(|_| vigil.handle_probe(false, PATIENCE) == Step::Call));
    }

    #[test]
    fn only_the_time_that_a_peer_spends_in_mpi_counts_and_progress_resets_it() {
        let mut vigil = Vigil::default();
        assert_eq!(
            answers_until_cut(&mut vigil, Duration::from_millis(250)),
            41
        );
        assert_eq!(vigil.handle_probe(true, PATIENCE), Step::Call);
        vigil.handle_progress();
        assert_eq!(answers_until_cut(&mut vigil, Duration::from_secs(3600)), 21);
    }

    #[test]
    fn a_hang_up_counts_once_the_fabric_is_quiet() {
        let mut vigil = Vigil::default();
        vigil.handle_probe(true, PATIENCE);
        vigil.handle_hang_up(Closure::Ended);
        assert_eq!(vigil.handle_probe(true, PATIENCE), Step::Wait);
        vigil.handle_progress();
        assert_eq!(vigil.handle_probe(true, PATIENCE), Step::Wait);
        assert_eq!(
            vigil.handle_probe(true, PATIENCE),
            Step::Gone(Closure::Ended)
        );
    }
}
