//! Sends and receives by the engine's shortcuts. After `None`, nothing has happened.

use muster_shm::INLINE_BYTES;

use super::Channel;
use crate::{ANY_SOURCE, ANY_TAG, RecvBuffer, Request, SendBuffer, engine};

impl Channel {
    /// Whether [`Channel::isend_short`] could take it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn is_short(buffer: &SendBuffer<'_>) -> bool {
        buffer.len() <= INLINE_BYTES
    }

    /// A standard send that is over at once.
    #[doc(hidden)]
    #[inline(always)]
    pub fn isend_short(&self, buffer: &SendBuffer<'_>, dest: i32, tag: i32) -> Option<Request> {
        let bytes = buffer.as_bytes().filter(|_| tag >= 0)?;
        // Only a valid rank has a route.
        let to = self.destination(dest.cast_unsigned() as usize, tag);
        let receipt = engine::if_owned(
            #[inline(always)]
            |engine| engine.send_short(to, bytes),
        )?;
        Some(Request::sent(receipt))
    }

    /// Like [`Channel::irecv`].
    #[doc(hidden)]
    #[inline(always)]
    pub fn irecv_at_once(
        &self,
        buffer: RecvBuffer<'static>,
        source: i32,
        tag: i32,
    ) -> Option<Request> {
        let is_member = source.cast_unsigned() < self.0.size;
        if tag < 0 && tag != ANY_TAG || !is_member && source != ANY_SOURCE {
            return None;
        }
        let context = self.0.context;
        let id = engine::if_owned(
            #[inline(always)]
            |engine| engine.post_receive_at_once(context, &buffer, source, tag),
        )?;
        Some(Request::pending(id))
    }
}
