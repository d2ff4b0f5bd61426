//! A reduction's buffers, as the board reads and writes them.

use muster_shm::board::Reduction;

use crate::collective::Reducer;
use crate::collective::poster::Poster;
use crate::job::outgrows_cache;
use crate::{RecvBuffer, SendBuffer};

pub(super) struct Data<'a, 'b> {
    send: &'a SendBuffer<'a>,
    recv: Option<&'a mut RecvBuffer<'b>>,
    reducer: &'a Reducer,
    poster: &'a Poster,
}

impl<'a, 'b> Data<'a, 'b> {
    #[inline]
    pub fn new(
        send: &'a SendBuffer<'a>,
        recv: Option<&'a mut RecvBuffer<'b>>,
        reducer: &'a Reducer,
        poster: &'a Poster,
    ) -> Self {
        Self {
            send,
            recv,
            reducer,
            poster,
        }
    }
}

impl Reduction for Data<'_, '_> {
    #[inline]
    fn element_len(&self) -> usize {
        self.send.datatype().size()
    }

    #[inline]
    fn operand(&self) -> Option<&[u8]> {
        self.send.as_bytes()
    }

    #[inline]
    fn read(&self, offset: usize, into: &mut [u8]) {
        self.poster.pack(self.send, offset, into);
    }

    #[inline]
    fn pass_on(&self, from: &[u8], post: &mut [u8]) {
        self.poster.copy(from, post);
    }

    #[inline]
    fn write(&mut self, offset: usize, from: &[u8]) {
        if let Some(recv) = &mut self.recv {
            recv.store(offset, from, outgrows_cache(2 * recv.len()));
        }
    }

    #[inline]
    fn join(&mut self, offset: usize, other: &[u8], is_other_left: bool) -> bool {
        let recv = self
            .recv
            .as_ref()
            .filter(|recv| recv.len() == self.send.len());
        let places = self
            .send
            .contiguous()
            .zip(recv.and_then(|it| it.contiguous()));
        let Some((kernel, (send, recv))) = self.reducer.kernel().zip(places) else {
            return false;
        };
        assert!(offset + other.len() <= self.send.len());
        // SAFETY: all are that many bytes of whole elements; `recv` is `send` or lies apart from it.
        unsafe {
            let (own, theirs) = (send.add(offset), other.as_ptr());
            let [left, right] = if is_other_left {
                [theirs, own]
            } else {
                [own, theirs]
            };
            kernel.run(left, right, recv.add(offset), other.len());
        }
        true
    }

    #[inline]
    fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]) {
        self.reducer.combine(left, right, result);
    }
}
