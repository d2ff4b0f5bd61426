//! Epochs in which the target takes part: fences, and post, start, complete and wait.

use std::sync::atomic::Ordering::Relaxed;

use super::{Access, Assertions, not_open};
use crate::engine::Subject;
use crate::window::remote::{self, Signal};
use crate::window::{Window, wake};
use crate::{Group, Result, error, progress};

impl Window {
    /// `MPI_Win_fence`.
    pub fn fence(&self, assertions: Assertions) -> Result<()> {
        self.check_no_epoch("fence")?;
        let completed = self.complete_letters(None);
        self.0.prefers_letters.store(false, Relaxed);
        self.barrier()?;
        let is_open = !assertions.has(Assertions::NO_SUCCEED);
        self.0.is_open_to_all.store(is_open, Relaxed);
        completed
    }

    /// `MPI_Win_post`.
    pub fn post(&self, origins: &Group) -> Result<()> {
        let origins = self.ranks_of(origins)?;
        self.0.epochs.with(|epochs| {
            epochs.check_not_posted("post")?;
            epochs.posted = Some(origins.len());
            Result::<()>::Ok(())
        })?;
        let seats = &self.0.site.seats;
        for rank in origins {
            match self.0.peers[rank].seat {
                Some(seat) => {
                    seats.add_post(seat, self.0.comm.rank());
                    wake(seats.get(seat));
                }
                None => remote::signal(self.id(), rank, Signal::Post)?,
            }
        }
        Ok(())
    }

    /// `MPI_Win_start`. It returns once the targets have posted.
    pub fn start(&self, targets: &Group) -> Result<()> {
        let targets = self.ranks_of(targets)?;
        self.0.epochs.with(|epochs| {
            epochs.check_no_access("start", false)?;
            epochs.started = Some(targets.clone());
            Result::<()>::Ok(())
        })?;
        self.0.is_open_to_all.store(false, Relaxed);
        let site = &self.0.site;
        for rank in targets {
            let subject = || Subject::Member(self.0.comm.channel().id(), rank);
            site.wait_about(subject, || site.seats.take_post(rank));
            self.0.peers[rank].set_access(Access::Started);
        }
        Ok(())
    }

    /// `MPI_Win_complete`.
    pub fn complete(&self) -> Result<()> {
        let targets = self.0.epochs.with(|epochs| epochs.started.take());
        let targets = targets.ok_or_else(|| not_open("MPI_Win_start"))?;
        let peers = || targets.iter().map(|&rank| (rank, &self.0.peers[rank]));
        for (rank, peer) in peers() {
            peer.set_access(Access::None);
            if peer.seat.is_none() {
                remote::signal(self.id(), rank, Signal::Complete)?;
            }
        }
        let completed = self.complete_letters(None);
        self.0.prefers_letters.store(false, Relaxed);
        for seat in peers().filter_map(|(_, peer)| peer.seat) {
            let seat = self.0.site.seats.get(seat);
            seat.add_completion();
            wake(seat);
        }
        completed
    }

    /// `MPI_Win_wait`.
    pub fn wait(&self) -> Result<()> {
        let (site, origins) = (&self.0.site, self.posted()?);
        site.wait_until(|| site.seats.own().take_completions(origins));
        self.0.epochs.with(|epochs| epochs.posted = None);
        Ok(())
    }

    /// `MPI_Win_test`.
    pub fn test(&self) -> Result<bool> {
        let origins = self.posted()?;
        progress::poll();
        let is_over = self.0.site.seats.own().take_completions(origins);
        if is_over {
            self.0.epochs.with(|epochs| epochs.posted = None);
        }
        Ok(is_over)
    }

    fn posted(&self) -> Result<usize> {
        (self.0.epochs.with(|epochs| epochs.posted)).ok_or_else(|| not_open("MPI_Win_post"))
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<usize>> {
        let ranks = group.iter().map(|process| self.group().rank_of(process));
        (ranks.collect::<Option<_>>())
            .ok_or_else(|| error!(Group, "the group has a process that the window lacks"))
    }
}
