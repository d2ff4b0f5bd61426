//! Making partitioned sends and receives (MPI-5.0 section 4.2.1).
//!
//! There are no wildcards, so both ends can count their calls and derive the same private channel
//! with no message.

use super::Communicator;
use crate::{
    ANY_SOURCE, ANY_TAG, Channel, Group, Partitions, PersistentRequest, RecvBuffer, Result,
    SendBuffer, Status, error,
};

impl Communicator {
    /// `MPI_Psend_init`, for a buffer of all the partitions.
    #[doc(hidden)]
    pub fn partitioned_send(
        &self,
        buffer: SendBuffer<'static>,
        partitions: usize,
        dest: i32,
        tag: i32,
    ) -> Result<PersistentRequest> {
        check_division(buffer.count(), partitions)?;
        let is_real = self.channel().check_send(dest, tag)?;
        let channel = is_real.then(|| self.partitioned_channel(dest, tag, true));
        Partitions::sending(channel.transpose()?, buffer, partitions)
            .map(PersistentRequest::partitioned)
    }

    /// `MPI_Precv_init`, for a buffer of all the partitions.
    #[doc(hidden)]
    pub fn partitioned_recv(
        &self,
        buffer: RecvBuffer<'static>,
        partitions: usize,
        source: i32,
        tag: i32,
    ) -> Result<PersistentRequest> {
        check_division(buffer.count(), partitions)?;
        if source == ANY_SOURCE {
            return Err(error!(Rank, "a partitioned receive must name its source"));
        } else if tag == ANY_TAG {
            return Err(error!(Tag, "a partitioned receive must name its tag"));
        }
        let is_real = self.channel().check_recv(source, tag)?;
        let channel = is_real.then(|| self.partitioned_channel(source, tag, false));
        let envelope = Status::of_message(source, tag, 0);
        Partitions::receiving(channel.transpose()?, buffer, partitions, envelope)
            .map(PersistentRequest::partitioned)
    }

    /// The channel of the next partitioned operation with this envelope. Its one peer is rank 0.
    fn partitioned_channel(&self, rank: i32, tag: i32, is_sending: bool) -> Result<Channel> {
        let (me, peer) = (
            self.session().me(),
            self.channel().peers().process(rank as usize),
        );
        let ends = if is_sending { [me, peer] } else { [peer, me] };
        let id = self.channel().id().derive(("partitioned", ends, tag));
        let id = id.derive(self.count_use(id.derive(is_sending)));
        let peers = Group::from_processes([peer]);
        match is_sending {
            true => Channel::open_for_sending(id, peers),
            false => Channel::open(id, 0, peers),
        }
    }
}

fn check_division(elements: usize, partitions: usize) -> Result<()> {
    if !elements.is_multiple_of(partitions) || i32::try_from(partitions).is_err() {
        return Err(error!(
            Arg,
            "{elements} elements do not make {partitions} equal partitions"
        ));
    }
    Ok(())
}
