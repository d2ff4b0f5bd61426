//! What the algorithms need of a channel, so that tests can run them with no process.

use crate::compression::Terms;
use crate::p2p::Transfer;
use crate::{Channel, RecvBuffer, Result, SendBuffer, Status};

/// Carries messages in order between ranks: a [`Channel`], but for tests.
pub(super) trait Wire: Sized + Send + Sync {
    /// Makes progress whether or not it is polled.
    type Transfer<'a>: Future<Output = Result<Status>> + Send;

    fn rank(&self) -> usize;
    fn peers(&self) -> usize;
    /// Another wire to the same peers, which all of them get for the same `tag`.
    fn derive(&self, tag: i32) -> Result<Self>;
    /// Receives an empty message from any peer.
    fn start_recv_signal(&self, tag: i32) -> Self::Transfer<'static>;
    fn start_send<'a>(&self, data: SendBuffer<'a>, to: usize, tag: i32) -> Self::Transfer<'a>;
    fn start_recv<'a>(&self, room: RecvBuffer<'a>, from: usize, tag: i32) -> Self::Transfer<'a>;
    fn start_coded_send<'a>(
        &self,
        data: SendBuffer<'a>,
        to: usize,
        tag: i32,
        terms: Terms,
    ) -> Self::Transfer<'a>;
    fn start_coded_recv<'a>(
        &self,
        room: RecvBuffer<'a>,
        from: usize,
        tag: i32,
        terms: Terms,
    ) -> Self::Transfer<'a>;
}

impl Wire for Channel {
    type Transfer<'a> = Transfer<'a>;

    fn rank(&self) -> usize {
        self.rank()
    }

    fn peers(&self) -> usize {
        self.size()
    }

    fn derive(&self, tag: i32) -> Result<Self> {
        let wire = Self::open(self.id().derive(tag), self.rank(), self.peers().clone());
        wire.inspect(|wire| wire.serve(self))
    }

    fn start_recv_signal(&self, tag: i32) -> Transfer<'static> {
        self.start_recv_signal(tag)
    }

    fn start_send<'a>(&self, data: SendBuffer<'a>, to: usize, tag: i32) -> Transfer<'a> {
        self.start_send(data, to, tag)
    }

    fn start_recv<'a>(&self, room: RecvBuffer<'a>, from: usize, tag: i32) -> Transfer<'a> {
        self.start_recv(room, from, tag)
    }

    fn start_coded_send<'a>(
        &self,
        data: SendBuffer<'a>,
        to: usize,
        tag: i32,
        terms: Terms,
    ) -> Transfer<'a> {
        self.start_coded_send(data, to, tag, terms)
    }

    fn start_coded_recv<'a>(
        &self,
        room: RecvBuffer<'a>,
        from: usize,
        tag: i32,
        terms: Terms,
    ) -> Transfer<'a> {
        self.start_coded_recv(room, from, tag, terms)
    }
}
