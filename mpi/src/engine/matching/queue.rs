//! A FIFO that can also give up the oldest entry with a given tag.

use std::collections::VecDeque;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ANY_TAG;

/// Up to this length a search is quicker than keeping an index.
const SCAN_LIMIT: usize = 16;

struct Entry<T> {
    order: u64,
    tag: i32,
    /// While there is an index: how far behind the next entry with this tag is, or 0.
    next_alike: u32,
    /// `None` is a hole. The first and the last entry never are.
    item: Option<T>,
}

/// The first and last entry of each tag, by place plus `Queue::removed`.
type Index = FxHashMap<i32, (usize, usize)>;

/// An entry that a search found. Valid until the queue changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Found {
    /// Compares entries of different queues by age.
    pub order: u64,
    place: usize,
}

pub(super) struct Queue<T> {
    entries: VecDeque<Entry<T>>,
    holes: usize,
    /// How many entries have left by the front.
    removed: usize,
    /// Made when a long queue is first searched beyond its front.
    index: Option<Box<Index>>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            entries: VecDeque::new(),
            holes: 0,
            removed: 0,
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
    pub fn push(&mut self, order: u64, tag: i32, item: T) {
        self.entries.push_back(Entry {
            order,
            tag,
            next_alike: 0,
            item: Some(item),
        });
        if self.index.is_some() {
            self.add_to_index(self.entries.len() - 1);
        }
    }

    #[inline(never)]
    fn add_to_index(&mut self, place: usize) {
        let number = self.removed + place;
        self.entries[place].next_alike = 0;
        let index = self.index.get_or_insert_default();
        let (_, last) = index
            .entry(self.entries[place].tag)
            .or_insert((number, number));
        self.entries[*last - self.removed].next_alike = (number - *last) as u32;
        *last = number;
    }

    /// The oldest entry that has `tag`; or the oldest of all, for [`ANY_TAG`].
    #[inline]
    pub fn find_wanted_by(&mut self, tag: i32) -> Option<Found> {
        let front = self.entries.front()?;
        if tag == ANY_TAG || tag == front.tag {
            return Some(self.found(0));
        }
        self.search([tag])
    }

    /// The oldest entry that has `tag` or [`ANY_TAG`].
    #[inline(always)]
    pub fn find_wanting(&mut self, tag: i32) -> Option<Found> {
        let front = self.entries.front()?;
        if front.tag == tag || front.tag == ANY_TAG {
            return Some(self.found(0));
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
        if self.index.is_none() && self.entries.len() > SCAN_LIMIT {
            // Most long queues that are searched have as many tags as entries.
            let room = Index::with_capacity_and_hasher(self.entries.len(), FxBuildHasher);
            self.index = Some(Box::new(room));
            for place in 0..self.entries.len() {
                if self.entries[place].item.is_some() {
                    self.add_to_index(place);
                }
            }
        }
        let place = match &self.index {
            Some(index) => {
                let firsts = tags.iter().filter_map(|tag| Some(index.get(tag)?.0));
                firsts.min()? - self.removed
            }
            None => {
                let suits = |entry: &Entry<T>| entry.item.is_some() && tags.contains(&entry.tag);
                self.entries.iter().position(suits)?
            }
        };
        Some(self.found(place))
    }

    pub fn get(&self, found: Found) -> Option<&T> {
        self.entries[found.place].item.as_ref()
    }

    /// Removes an entry, which must be the oldest with its tag.
    #[inline(always)]
    pub fn take(&mut self, found: Found) -> Option<T> {
        if found.place == 0 && self.holes == 0 && self.index.is_none() {
            self.removed += 1;
            return self.entries.pop_front()?.item;
        }
        self.take_at(found.place)
    }

    /// Removes the oldest entry that `is_it` accepts.
    pub fn take_where(&mut self, is_it: impl Fn(&T) -> bool) -> Option<T> {
        let suits = |entry: &Entry<T>| entry.item.as_ref().is_some_and(&is_it);
        let place = self.entries.iter().position(suits)?;
        // The index can only lose the oldest entry of a tag.
        self.index = None;
        self.take_at(place)
    }

    #[inline(never)]
    fn take_at(&mut self, place: usize) -> Option<T> {
        let entry = &mut self.entries[place];
        if let Some(index) = &mut self.index {
            if entry.next_alike == 0 {
                index.remove(&entry.tag);
            } else if let Some((first, _)) = index.get_mut(&entry.tag) {
                *first += entry.next_alike as usize;
            }
        }
        let item = entry.item.take();
        self.holes += 1;
        self.close_holes();
        item
    }

    fn close_holes(&mut self) {
        let is_hole = |entry: &mut Entry<T>| entry.item.is_none();
        while self.entries.pop_front_if(is_hole).is_some() {
            self.holes -= 1;
            self.removed += 1;
        }
        while self.entries.pop_back_if(is_hole).is_some() {
            self.holes -= 1;
        }
        // Traffic that passes a stuck entry must not grow the queue for ever.
        let is_sparse = self.holes > SCAN_LIMIT && self.holes > self.entries.len() / 4 * 3;
        if is_sparse || self.entries.is_empty() {
            self.entries.retain(|entry| entry.item.is_some());
            self.holes = 0;
            self.index = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
