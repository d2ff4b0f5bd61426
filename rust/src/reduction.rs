//! Reductions and scans (MPI-5.0 sections 6.9 to 6.11).

use muster_core::collective::{Collective, Operands, Reducer};
use muster_core::{RecvBuffer, SendBuffer};

use crate::element::{incoming, outgoing};
use crate::error::error;
use crate::request::Loan;
use crate::{Communicator, Element, Request, Result, Scope};

/// How a reduction combines two elements. Integers wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `MPI_SUM`.
    Sum,
    /// `MPI_PROD`.
    Product,
    /// `MPI_MIN`.
    Min,
    /// `MPI_MAX`.
    Max,
    /// `MPI_BAND`, for integers.
    BitAnd,
    /// `MPI_BOR`, for integers.
    BitOr,
    /// `MPI_BXOR`, for integers.
    BitXor,
}

impl Op {
    #[inline(always)]
    fn reducer(self, data: &SendBuffer<'_>) -> Result<Reducer> {
        use muster_core::Op as Core;
        let op = match self {
            Self::Sum => Core::SUM,
            Self::Product => Core::PROD,
            Self::Min => Core::MIN,
            Self::Max => Core::MAX,
            Self::BitAnd => Core::BAND,
            Self::BitOr => Core::BOR,
            Self::BitXor => Core::BXOR,
        };
        Reducer::new(&op, data).map_err(|_| error!(Op, "{self:?} is defined only for integers"))
    }

    #[inline(always)]
    fn operands<'a>(self, send: SendBuffer<'a>, recv: RecvBuffer<'a>) -> Result<Operands<'a>> {
        let (given, room) = (send.count(), recv.count());
        if given != room {
            return Err(error!(
                Count,
                "`data` has {given} elements, but `room` has {room}"
            ));
        }
        Ok(Operands {
            reducer: self.reducer(&send)?,
            send,
            recv,
        })
    }
}

/// Reductions, MPI-5.0 sections 6.9 to 6.11. They are collective, and combine the ranks' `data`
/// element by element into a `room` of the same length.
impl Communicator<'_> {
    /// `MPI_Reduce`. Only the root gets the result; elsewhere `room` may be empty.
    pub fn reduce<T: Element>(
        &self,
        data: &[T],
        room: &mut [T],
        op: Op,
        root: usize,
    ) -> Result<()> {
        let send = outgoing(data);
        self.run(
            "MPI_Reduce",
            match self.is_root(root)? {
                true => Collective::ReduceRoot(op.operands(send, incoming(room))?),
                false => Collective::Reduce {
                    reducer: op.reducer(&send)?,
                    send,
                    root,
                },
            },
        )
    }

    /// `MPI_Allreduce`. Every rank gets the same result.
    #[inline]
    pub fn allreduce<T: Element>(&self, data: &[T], room: &mut [T], op: Op) -> Result<()> {
        self.run(
            "MPI_Allreduce",
            Collective::Allreduce(op.operands(outgoing(data), incoming(room))?),
        )
    }

    /// [`allreduce`](Self::allreduce) of one value.
    #[inline]
    pub fn allreduce_one<T: Element>(&self, value: T, op: Op) -> Result<T> {
        let mut result = [value];
        self.allreduce(&[value], &mut result, op)?;
        Ok(result[0])
    }

    /// [`allreduce`](Self::allreduce) with `MPI_IN_PLACE`: the result replaces `data`.
    pub fn allreduce_in_place<T: Element>(&self, data: &mut [T], op: Op) -> Result<()> {
        let recv = incoming(data);
        // SAFETY: the alias ends with this call, and operands may be the same memory.
        let send = unsafe { recv.alias() }.into_send();
        self.run(
            "MPI_Allreduce",
            Collective::Allreduce(op.operands(send, recv)?),
        )
    }

    /// `MPI_Iallreduce`. Waiting for the request gives `room` back.
    pub fn iallreduce<'scope, T: Element>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        data: &'scope [T],
        room: &'scope mut [T],
        op: Op,
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        // SAFETY: both outlive the scope and go to this reduction alone, which the scope gets.
        let (data, (loan, room)) = unsafe { (outgoing(data).alias(), Loan::new(room)) };
        let call = Collective::Allreduce(op.operands(data, room)?);
        let operation = self.inner.start("MPI_Allreduce", call);
        // SAFETY: the loan is of a `&'scope mut [T]`, and its operation is over.
        Ok(scope.adopt_with(operation, loan, |loan, _| Ok(unsafe { loan.redeem() })))
    }

    /// `MPI_Scan`: each rank gets the result for the ranks up to its own.
    pub fn scan<T: Element>(&self, data: &[T], room: &mut [T], op: Op) -> Result<()> {
        self.run(
            "MPI_Scan",
            Collective::Scan(op.operands(outgoing(data), incoming(room))?),
        )
    }

    /// `MPI_Exscan`: each rank gets the result for the ranks below its own. Rank 0's `room` stays
    /// as it is.
    pub fn exscan<T: Element>(&self, data: &[T], room: &mut [T], op: Op) -> Result<()> {
        self.run(
            "MPI_Exscan",
            Collective::Exscan(op.operands(outgoing(data), incoming(room))?),
        )
    }
}
