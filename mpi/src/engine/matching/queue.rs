//! A FIFO that can also give up the oldest entry with a given tag.
//!
//! Entries stay in their places in a vector, and leave holes. Those are closed when the vector is
//! full, which is quicker for the usual short queue than a ring.

use super::index::{Index, Span};
use crate::ANY_TAG;

/// Up to this length a search is quicker than keeping an index.
const SCAN_LIMIT: usize = 16;

/// About a MiB of messages.
const MOST_IDLE_PLACES: usize = 16 << 10;

struct Entry<T> {
    order: u64,
    tag: i32,
    /// While there is an index: the place of the next entry with this tag, or 0.
    next_alike: u32,
    /// `None` is a hole. The entry at the front and the last one never are.
    item: Option<T>,
}

/// An entry that a search found. Valid until the queue changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Found {
    /// Compares entries of different queues by age.
    pub order: u64,
    place: usize,
}

pub(super) struct Queue<T> {
    entries: Vec<Entry<T>>,
    /// The place of the oldest entry.
    front: usize,
    /// How many holes come after it.
    holes: usize,
    /// Made when a long queue is first searched beyond its front.
    index: Option<Box<Index>>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            front: 0,
            holes: 0,
            index: None,
        }
    }
}

impl<T> Queue<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, order: u64, tag: i32, item: T) -> &mut T {
        if !self.is_quick_to_push() {
            self.prepare_for(tag);
        }
        self.push_quickly(order, tag, item)
    }

    /// The same, if [`Queue::is_quick_to_push`].
    #[inline(always)]
    pub fn push_quickly(&mut self, order: u64, tag: i32, item: T) -> &mut T {
        let entry = Entry {
            order,
            tag,
            next_alike: 0,
            item: None,
        };
        self.entries.push_mut(entry).item.insert(item)
    }

    /// Whether there is room for one more, and no index to enter it in.
    #[inline(always)]
    pub fn is_quick_to_push(&self) -> bool {
        self.index.is_none() && self.entries.len() != self.entries.capacity()
    }

    /// Makes room for one more entry, and enters it in the index.
    #[inline(never)]
    fn prepare_for(&mut self, tag: i32) {
        let (length, unused) = (self.entries.len(), self.front + self.holes);
        if length == self.entries.capacity() && unused > length / 2 {
            self.entries.retain(|entry| entry.item.is_some());
            (self.front, self.holes, self.index) = (0, 0, None);
            self.entries.reserve_exact(SCAN_LIMIT);
        }
        self.entries.reserve(1);
        self.add_to_index(self.entries.len(), tag);
    }

    /// An index that is full is dropped, and the next search makes a larger one.
    #[inline(always)]
    fn add_to_index(&mut self, place: usize, tag: i32) {
        let Some(span) = self.index.as_mut().and_then(|index| index.claim(tag)) else {
            self.index = None;
            return;
        };
        let place = u32::try_from(place).expect("no memory holds so many entries");
        match span.first() {
            None => span.first = place,
            Some(_) => self.entries[span.last as usize].next_alike = place,
        }
        span.last = place;
    }

    #[inline(never)]
    fn make_index(&mut self) {
        // Most long queues that are searched have as many tags as entries.
        let tags = self.entries.len() - self.front;
        self.index = Some(Box::new(Index::for_tags(tags)));
        for place in self.front..self.entries.len() {
            let entry = &mut self.entries[place];
            if entry.item.is_some() {
                entry.next_alike = 0;
                let tag = entry.tag;
                self.add_to_index(place, tag);
            }
        }
    }

    /// The oldest entry, if it has just this tag and [`Queue::take_front`] can remove it.
    #[inline(always)]
    pub fn plain_front(&self, tag: i32) -> Option<&T> {
        let front = self.entries.get(self.front)?;
        (front.tag == tag && self.is_plain()).then_some(front.item.as_ref()?)
    }

    #[inline(always)]
    pub fn take_front(&mut self) -> Option<T> {
        let item = self.entries[self.front].item.take();
        self.front += 1;
        if self.front == self.entries.len() {
            self.entries.clear();
            self.front = 0;
        }
        item
    }

    /// Gives back the memory of a flood that is over.
    #[inline]
    pub fn trim(&mut self) {
        if self.entries.is_empty() && self.entries.capacity() > MOST_IDLE_PLACES {
            self.entries = Vec::new();
        }
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.holes == 0 && self.index.is_none()
    }

    /// The oldest entry that has `tag`; or the oldest of all, for [`ANY_TAG`].
    #[inline]
    pub fn find_wanted_by(&mut self, tag: i32) -> Option<Found> {
        let front = self.entries.get(self.front)?;
        if tag == ANY_TAG || tag == front.tag {
            return Some(self.found(self.front));
        }
        self.search([tag])
    }

    /// The oldest entry that has `tag` or [`ANY_TAG`].
    #[inline(always)]
    pub fn find_wanting(&mut self, tag: i32) -> Option<Found> {
        let front = self.entries.get(self.front)?;
        if front.tag == tag || front.tag == ANY_TAG {
            return Some(self.found(self.front));
        }
        self.search([tag, ANY_TAG])
    }

    #[inline]
    fn found(&self, place: usize) -> Found {
        let order = self.entries[place].order;
        Found { order, place }
    }

    #[inline(never)]
    fn search<const TAGS: usize>(&mut self, tags: [i32; TAGS]) -> Option<Found> {
        if self.index.is_none() && self.entries.len() - self.front > SCAN_LIMIT {
            self.make_index();
        }
        let place = match &mut self.index {
            Some(index) => (tags.iter().filter_map(|tag| index.span(*tag).first())).min(),
            None => self.position(|tag, _| tags.contains(&tag)),
        };
        Some(self.found(place?))
    }

    fn position(&self, suits: impl Fn(i32, &T) -> bool) -> Option<usize> {
        let suits = |entry: &Entry<T>| entry.item.as_ref().is_some_and(|it| suits(entry.tag, it));
        Some(self.front + self.entries[self.front..].iter().position(suits)?)
    }

    /// The items with their tags, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (i32, &T)> {
        (self.entries.iter()).filter_map(|entry| Some((entry.tag, entry.item.as_ref()?)))
    }

    pub fn get(&self, found: Found) -> Option<&T> {
        self.entries[found.place].item.as_ref()
    }

    /// Removes an entry, which must be the oldest with its tag.
    #[inline(always)]
    pub fn take(&mut self, found: Found) -> Option<T> {
        if found.place == self.front && self.is_plain() {
            return self.take_front();
        }
        self.take_at(found.place)
    }

    /// Removes the oldest entry that `is_it` accepts.
    pub fn take_where(&mut self, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let place = self.position(|_, item| is_it(item))?;
        // The index can only lose the oldest entry of a tag.
        self.index = None;
        self.take_at(place)
    }

    #[inline(never)]
    fn take_at(&mut self, place: usize) -> Option<T> {
        let entry = &mut self.entries[place];
        if let Some(index) = &mut self.index {
            index.span(entry.tag).first = match entry.next_alike {
                0 => Span::NOWHERE,
                next => next,
            };
        }
        let item = entry.item.take();
        self.holes += 1;
        let is_hole = |entry: &Entry<T>| entry.item.is_none();
        while self.entries.get(self.front).is_some_and(is_hole) {
            (self.front, self.holes) = (self.front + 1, self.holes - 1);
        }
        if self.front == self.entries.len() {
            self.entries.clear();
            (self.front, self.index) = (0, None);
        }
        while self.entries.pop_if(|entry| is_hole(entry)).is_some() {
            self.holes -= 1;
        }
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_queue_that_moves_on_through_new_tags_finds_the_oldest_of_each() {
        let mut queue = Queue::default();
        for number in 0..5000 {
            queue.push(number, number as i32 / 2, number);
            if let Some(old) = number.checked_sub(40) {
                let behind = queue.find_wanted_by(number as i32 / 2).unwrap();
                assert_eq!(queue.get(behind), Some(&(number & !1)));
                let found = queue.find_wanted_by(old as i32 / 2).unwrap();
                assert_eq!(queue.take(found), Some(old));
            }
        }
        assert!(queue.entries.capacity() <= 4 * 41);
    }

    #[test]
    fn traffic_behind_a_stuck_entry_does_not_grow_the_queue() {
        let mut queue = Queue::default();
        queue.push(0, 99, 0);
        queue.push(1, 1, 1);
        for number in 2..10_000 {
            queue.push(number, 1, number);
            let found = queue.find_wanted_by(1).unwrap();
            assert_eq!(queue.take(found), Some(number - 1));
            assert!(queue.entries.len() <= 2 * SCAN_LIMIT);
        }
    }
}
