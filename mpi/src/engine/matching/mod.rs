//! Pairs messages with receives in one context, by the order rules of MPI-5.0 section 3.5.
//!
//! Each source has a lane of two FIFOs: receives that name it, and its messages that came early.
//! Receives from any source have a FIFO of their own. Entries are numbered as they come, so the
//! oldest candidate among several FIFOs is known. Nothing here touches memory of a message.

mod index;
mod queue;
#[cfg(test)]
mod tests;

use crate::ANY_SOURCE;
use queue::{Found, Queue};

struct Lane<Receive, Message> {
    receives: Queue<Receive>,
    messages: Queue<Message>,
    /// Whether the lane is in `Matcher::occupied`.
    is_listed: bool,
}

pub(super) struct NotReady;

pub(super) struct Matcher<Receive, Message> {
    /// By source. A lane is made on first use.
    lanes: Vec<Option<Box<Lane<Receive, Message>>>>,
    wildcards: Queue<Receive>,
    /// The sources that may have messages, so that a wildcard need not visit every lane.
    occupied: Vec<u32>,
    next_order: u64,
    receives: usize,
    messages: usize,
}

impl<Receive, Message> Default for Matcher<Receive, Message> {
    fn default() -> Self {
        Self {
            lanes: Vec::new(),
            wildcards: Queue::default(),
            occupied: Vec::new(),
            next_order: 0,
            receives: 0,
            messages: 0,
        }
    }
}

impl<Receive, Message> Matcher<Receive, Message> {
    #[inline]
    pub fn has_receives(&self) -> bool {
        self.receives != 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.receives == 0 && self.messages == 0
    }

    /// The queued receives, each with its source and tag.
    pub fn receives(&self) -> impl Iterator<Item = (i32, i32, &Receive)> {
        let lanes = (0..).zip(&self.lanes);
        let named = lanes.filter_map(|(source, lane)| Some((source, &lane.as_ref()?.receives)));
        let queues = named.chain([(ANY_SOURCE, &self.wildcards)]);
        queues.flat_map(|(source, queue)| queue.iter().map(move |(tag, it)| (source, tag, it)))
    }

    /// How many receives and how many messages are queued.
    pub fn lengths(&self) -> (u64, u64) {
        (self.receives as u64, self.messages as u64)
    }

    #[inline]
    fn lane(&mut self, source: u32) -> Option<&mut Lane<Receive, Message>> {
        self.lanes.get_mut(source as usize)?.as_deref_mut()
    }

    #[inline(always)]
    fn lane_or_new(&mut self, source: u32) -> &mut Lane<Receive, Message> {
        if self.lane(source).is_none() {
            self.add_lane(source as usize);
        }
        self.lane(source).expect("the lane has been added")
    }

    #[cold]
    fn add_lane(&mut self, source: usize) {
        if source >= self.lanes.len() {
            self.lanes.resize_with(source + 1, || None);
        }
        self.lanes[source].get_or_insert_with(|| {
            Box::new(Lane {
                receives: Queue::default(),
                messages: Queue::default(),
                is_listed: false,
            })
        });
    }

    #[inline]
    fn next_order(&mut self) -> u64 {
        self.next_order += 1;
        self.next_order
    }

    /// Queues a receive for which [`Matcher::take_message`] found nothing.
    #[inline(always)]
    pub fn add_receive(&mut self, source: i32, tag: i32, receive: Receive) {
        let order = self.next_order();
        self.receives += 1;
        self.receives_from(source).push(order, tag, receive);
    }

    /// Like [`Matcher::add_receive`] with the result of `make`, if no message is queued and it
    /// takes no call.
    #[inline(always)]
    pub fn add_receive_at_once(
        &mut self,
        source: i32,
        tag: i32,
        make: impl FnOnce() -> Option<Receive>,
    ) -> Option<Receive>
    where
        Receive: Copy,
    {
        let queue = match source {
            ANY_SOURCE => &mut self.wildcards,
            _ => &mut self.lanes.get_mut(source as usize)?.as_mut()?.receives,
        };
        if self.messages != 0 || !queue.is_quick_to_push() {
            return None;
        }
        let receive = make()?;
        queue.push_quickly(self.next_order + 1, tag, receive);
        self.next_order += 1;
        self.receives += 1;
        Some(receive)
    }

    /// Like [`Matcher::take_receive`], if the receive is the oldest for `source`, there are no
    /// wildcards, and `fill` does not give `None`.
    #[inline(always)]
    pub fn take_receive_at_once(
        &mut self,
        source: u32,
        tag: i32,
        fill: impl FnOnce(&Receive) -> Option<()>,
    ) -> Option<()> {
        if !self.wildcards.is_empty() {
            return None;
        }
        let queue = &mut self.lane(source)?.receives;
        fill(queue.plain_front(tag)?)?;
        queue.take_front();
        self.receives -= 1;
        Some(())
    }

    #[inline(always)]
    fn receives_from(&mut self, source: i32) -> &mut Queue<Receive> {
        match source {
            ANY_SOURCE => &mut self.wildcards,
            _ => &mut self.lane_or_new(source.cast_unsigned()).receives,
        }
    }

    /// Queues a message for which [`Matcher::take_receive`] found nothing.
    #[inline(always)]
    pub fn add_message(&mut self, source: u32, tag: i32, message: Message) -> &mut Message {
        let order = self.next_order();
        self.messages += 1;
        if !std::mem::replace(&mut self.lane_or_new(source).is_listed, true) {
            self.occupied.push(source);
        }
        self.lane_or_new(source).messages.push(order, tag, message)
    }

    /// Removes the oldest receive that accepts a message from `source` with `tag`.
    #[inline(always)]
    pub fn take_receive(&mut self, source: u32, tag: i32) -> Option<Receive> {
        let wildcard = self.wildcards.find_wanting(tag);
        let lane = self.lane(source);
        let named = lane.and_then(|lane| Some((lane.receives.find_wanting(tag)?, lane)));
        let receive = match named {
            Some((found, lane)) if wildcard.is_none_or(|other| found < other) => {
                lane.receives.take(found)
            }
            _ => self.wildcards.take(wildcard?),
        };
        self.receives -= 1;
        receive
    }

    /// Removes the oldest message that a receive from `source` with `tag` accepts.
    #[inline]
    pub fn take_message(&mut self, source: i32, tag: i32) -> Option<Message> {
        self.take_message_if(source, tag, |_| true).ok()?
    }

    /// Like [`Matcher::take_message`], but a message that is not `is_ready` stays, as an error.
    #[inline(always)]
    pub fn take_message_if(
        &mut self,
        source: i32,
        tag: i32,
        is_ready: impl FnOnce(&Message) -> bool,
    ) -> Result<Option<Message>, NotReady> {
        let found = self.has_messages().then(|| self.find_message(source, tag));
        let Some((source, found)) = found.flatten() else {
            return Ok(None);
        };
        let queue = &mut self.lane_or_new(source).messages;
        if !queue.get(found).is_some_and(is_ready) {
            return Err(NotReady);
        }
        let message = queue.take(found);
        queue.trim();
        self.messages -= 1;
        Ok(message)
    }

    #[inline]
    pub fn has_messages(&self) -> bool {
        self.messages != 0
    }

    #[inline]
    pub fn has_message(&mut self, source: i32, tag: i32) -> bool {
        self.messages != 0 && self.find_message(source, tag).is_some()
    }

    /// The message that [`Matcher::take_message`] would remove.
    pub fn peek_message(&mut self, source: i32, tag: i32) -> Option<&Message> {
        let (source, found) = self.find_message(source, tag)?;
        self.lane(source)?.messages.get(found)
    }

    #[inline]
    fn find_message(&mut self, source: i32, tag: i32) -> Option<(u32, Found)> {
        if source == ANY_SOURCE {
            return self.find_message_of_any(tag);
        }
        let source = source.cast_unsigned();
        Some((source, self.lane(source)?.messages.find_wanted_by(tag)?))
    }

    #[inline(never)]
    fn find_message_of_any(&mut self, tag: i32) -> Option<(u32, Found)> {
        let mut oldest: Option<(u32, Found)> = None;
        self.occupied.retain(|&source| {
            let Some(lane) = &mut self.lanes[source as usize] else {
                return false;
            };
            if let Some(found) = lane.messages.find_wanted_by(tag)
                && oldest.is_none_or(|(_, other)| found < other)
            {
                oldest = Some((source, found));
            }
            lane.is_listed = !lane.messages.is_empty();
            lane.is_listed
        });
        oldest
    }

    /// Removes one particular receive, if it is still unmatched.
    pub fn withdraw_receive(&mut self, source: i32, is_it: impl Fn(&Receive) -> bool) -> bool {
        let was_there = self.receives_from(source).take_where(is_it).is_some();
        self.receives -= usize::from(was_there);
        was_there
    }

    /// Removes one particular message, if it is still unmatched.
    pub fn withdraw_message(
        &mut self,
        source: u32,
        is_it: impl Fn(&Message) -> bool,
    ) -> Option<Message> {
        let message = self.lane(source)?.messages.take_where(is_it)?;
        self.messages -= 1;
        Some(message)
    }
}
