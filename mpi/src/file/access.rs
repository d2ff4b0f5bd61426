//! The forms of reading and writing (MPI-5.0 section 14.4): where, with whom, and when they end.

use super::crew::Turn;
use super::transfer::Transfer;
use super::{Data, File, background, not_negative};
use crate::{Request, Result, Status, error, lock, progress};

/// Where an access begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// At this etype of the view.
    At(i64),
    /// At this rank's own pointer, which then moves by all that was asked for.
    Own,
    /// Likewise at the shared pointer; in a collective call, in the order of the ranks.
    Shared,
}

/// A kind of collective access. A split one must end as the kind that it began as.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// Its direction, which is known even if its buffer is bad.
    pub is_write: bool,
    /// For an end, the offset means nothing.
    pub place: Place,
}

impl Split {
    fn name(self) -> String {
        let verb = if self.is_write { "write" } else { "read" };
        let form = match self.place {
            Place::At(_) => "at_all",
            Place::Own => "all",
            Place::Shared => "ordered",
        };
        format!("MPI_File_{verb}_{form}")
    }
}

impl File {
    /// Reads or writes on this rank alone.
    pub fn access(&self, place: Place, data: Data<'_>) -> Result<Status> {
        self.placed(place, data)?.run_alone()
    }

    /// Starts such an access. Only a large one goes on after this returns.
    pub fn start(&self, place: Place, data: Data<'static>) -> Result<Request> {
        Ok(Request::spawn(background::run(self.placed(place, data)?)))
    }

    /// Reads or writes together with all other ranks.
    pub fn access_all(&self, kind: Split, data: Result<Data<'_>>) -> Result<Status> {
        let turn = self.0.crew.turn();
        let (mut transfer, accepted) = self.join(kind, data, || &turn)?;
        let status = progress::block_on(transfer.run_together(&turn));
        accepted?;
        status?.map_or_else(|| transfer.run_alone(), Ok)
    }

    /// Starts such an access. It advances while the ranks are in MPI.
    pub fn start_all(&self, kind: Split, data: Result<Data<'static>>) -> Result<Request> {
        let turn = std::cell::OnceCell::new();
        let (mut transfer, accepted) =
            self.join(kind, data, || turn.get_or_init(|| self.0.crew.turn()))?;
        drop(turn);
        let ticket = self.0.crew.ticket(false);
        let request = Request::spawn(async move {
            let turn = ticket.turn().await;
            match transfer.run_together(&turn).await? {
                Some(status) => Ok(status),
                None => background::run(transfer).await,
            }
        });
        accepted.map(|()| request)
    }

    /// Like [`start_all`](Self::start_all), with the request kept for [`end`](Self::end).
    pub fn begin(&self, kind: Split, data: Result<Data<'static>>) -> Result<()> {
        if let Some((active, _)) = &*lock(&self.0.split) {
            let name = active.name();
            return Err(error!(
                Io,
                "{name}_begin is active on this file; call {name}_end first"
            ));
        }
        let request = self.start_all(kind, data)?;
        *lock(&self.0.split) = Some((kind, request));
        Ok(())
    }

    /// Waits for the access that has begun.
    pub fn end(&self, kind: Split) -> Result<Status> {
        let name = kind.name();
        let active = lock(&self.0.split).take_if(|(active, _)| active.name() == name);
        let (_, request) =
            active.ok_or_else(|| error!(Io, "no {name}_begin is active on this file"))?;
        Ok(request.into_status())
    }

    /// This rank's part in a collective access, which is empty if its arguments were not accepted.
    fn join<'a, 't>(
        &self,
        kind: Split,
        data: Result<Data<'a>>,
        turn: impl FnOnce() -> &'t Turn,
    ) -> Result<(Transfer<'a>, Result<()>)> {
        let transfer = match kind.place {
            Place::Shared => {
                let measured = data.and_then(|data| self.measured(data));
                let etypes = measured.as_ref().map_or(0, |(_, etypes)| *etypes);
                let first = self.reserve_in_order(turn(), etypes)?;
                measured.and_then(|(transfer, _)| transfer.at(first))
            }
            place => data.and_then(|data| self.placed(place, data)),
        };
        Ok(match transfer {
            Ok(transfer) => (transfer, Ok(())),
            Err(error) => (Transfer::new(self, Data::empty(kind.is_write))?, Err(error)),
        })
    }

    /// Moves the shared pointer past the data of all ranks, and says where this one's begins.
    fn reserve_in_order(&self, turn: &Turn, etypes: u64) -> Result<u64> {
        let all = progress::block_on(turn.allgather([etypes]))?;
        let sum = |ranks: &[[u64; 1]]| {
            ranks
                .iter()
                .fold(0, |sum: u64, it| sum.saturating_add(it[0]))
        };
        let [first] = turn.lead(|| Ok([self.0.shared_pointer.add(sum(&all))?]))?;
        Ok(first.saturating_add(sum(&all[..turn.rank()])))
    }

    /// Checks an access but for its place, and counts its etypes.
    fn measured<'a>(&self, data: Data<'a>) -> Result<(Transfer<'a>, u64)> {
        self.check_direction(data.is_write())?;
        let transfer = Transfer::new(self, data)?;
        let etypes = transfer.etypes()?;
        Ok((transfer, etypes))
    }

    /// Checks an access, and moves the pointer that it uses.
    fn placed<'a>(&self, place: Place, data: Data<'a>) -> Result<Transfer<'a>> {
        if place != Place::Shared {
            self.check_random_access()?;
        }
        let (transfer, etypes) = self.measured(data)?;
        match place {
            Place::At(offset) => transfer.at(not_negative("offset", offset)?),
            Place::Shared if etypes == 0 => Ok(transfer),
            Place::Shared => transfer.at(self.0.shared_pointer.add(etypes)?),
            Place::Own => {
                let mut pointer = lock(&self.0.own_pointer);
                let transfer = transfer.at(*pointer)?;
                *pointer += etypes;
                Ok(transfer)
            }
        }
    }
}
