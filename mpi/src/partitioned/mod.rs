//! Partitioned communication (MPI-5.0 chapter 4).
//!
//! Each pair of a send and a receive has a private channel. On it the sender first describes its
//! partitions. After that, each message is a run of partitions that became ready together, and its
//! tag is the number of the first.

mod receive;
mod send;

use std::sync::Arc;

use crate::buffer::filled;
use crate::{Channel, RecvBuffer, Request, Result, SendBuffer, Status, error};
use receive::Receiver;
use send::Sender;

/// The number of partitions, and the bytes of each.
type Layout = [[u8; 8]; 2];

/// The partitions of a persistent request, which any thread may mark or ask about.
#[derive(Clone)]
pub struct Partitions(End);

#[derive(Clone)]
enum End {
    Sending(Arc<Sender>),
    Receiving(Arc<Receiver>),
}

impl Partitions {
    /// `channel` leads to the receiver, unless that is `PROC_NULL`.
    pub(crate) fn sending(
        channel: Option<Channel>,
        buffer: SendBuffer<'static>,
        count: usize,
    ) -> Result<Self> {
        let sender = Sender::new(channel, buffer, count)?;
        Ok(Self(End::Sending(Arc::new(sender))))
    }

    /// `envelope` has the source and the tag that the program has named.
    pub(crate) fn receiving(
        channel: Option<Channel>,
        buffer: RecvBuffer<'static>,
        count: usize,
        envelope: Status,
    ) -> Result<Self> {
        let receiver = Receiver::new(channel, buffer, count, envelope)?;
        Ok(Self(End::Receiving(Arc::new(receiver))))
    }

    pub(crate) fn start(&self) -> Result<Request> {
        match &self.0 {
            End::Sending(sender) => sender.clone().start(),
            End::Receiving(receiver) => Ok(receiver.clone().start()),
        }
    }

    /// `MPI_Pready` and its kin: sends these partitions. After an error none is sent.
    pub fn mark_ready(&self, partitions: impl Iterator<Item = i32> + Clone) -> Result<()> {
        match &self.0 {
            End::Sending(sender) => sender.mark_ready(partitions),
            End::Receiving(_) => Err(error!(
                Request,
                "only a request from MPI_Psend_init has partitions to mark as ready"
            )),
        }
    }

    /// `MPI_Parrived`.
    pub fn has_arrived(&self, partition: i32) -> Result<bool> {
        match &self.0 {
            End::Receiving(receiver) => receiver.has_arrived(partition),
            End::Sending(_) => Err(error!(
                Request,
                "only a request from MPI_Precv_init has partitions that arrive"
            )),
        }
    }
}

fn check_partition(partition: i32, partitions: usize) -> Result<usize> {
    let index = usize::try_from(partition).ok();
    index.filter(|&index| index < partitions).ok_or_else(|| {
        error!(
            Arg,
            "there is no partition {partition}; the request has {partitions}, numbered from 0"
        )
    })
}

/// One value for each partition.
fn table<T: Clone>(partitions: usize, value: T) -> Result<Vec<T>> {
    let lacking = || error!(NoMem, "cannot keep track of {partitions} partitions");
    filled(partitions, value).ok_or_else(lacking)
}
