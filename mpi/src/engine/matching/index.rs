//! Finds the first and the last entry of a queue that have a given tag.
//!
//! The first place tried is the tag itself, so the usual run of consecutive tags is walked through
//! memory in order. After a collision the step is a hash, so no pattern of tags makes long searches.

/// No tag is so low.
const UNUSED: i32 = i32::MIN;

/// The places of the entries with one tag. A tag that has none left stays, so that searches pass it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    tag: i32,
    pub first: u32,
    pub last: u32,
}

impl Span {
    /// As `first`, if there is no entry.
    pub const NOWHERE: u32 = u32::MAX;

    const NONE: Self = Self {
        tag: UNUSED,
        first: Self::NOWHERE,
        last: 0,
    };

    #[inline]
    pub fn first(self) -> Option<usize> {
        (self.first != Self::NOWHERE).then_some(self.first as usize)
    }
}

pub(super) struct Index {
    /// As many as a power of two, and never all used.
    spans: Box<[Span]>,
    /// How many more tags it takes.
    room: usize,
}

impl Index {
    /// It takes over a quarter more than so many, which pays for making the next.
    pub fn for_tags(tags: usize) -> Self {
        let places = (tags + tags / 2).max(8).next_power_of_two();
        Self {
            spans: vec![Span::NONE; places].into(),
            room: places / 8 * 7,
        }
    }

    /// The span of `tag`, which is empty if no entry has it.
    #[inline(always)]
    pub fn span(&mut self, tag: i32) -> &mut Span {
        let place = self.place_of(tag);
        &mut self.spans[place]
    }

    /// Like [`Index::span`], for adding an entry. `None` if there is no room for another tag.
    #[inline(always)]
    pub fn claim(&mut self, tag: i32) -> Option<&mut Span> {
        let place = self.place_of(tag);
        let span = &mut self.spans[place];
        if span.tag == UNUSED {
            self.room = self.room.checked_sub(1)?;
            span.tag = tag;
        }
        Some(span)
    }

    #[inline(always)]
    fn place_of(&self, tag: i32) -> usize {
        let (key, mask) = (u64::from(tag.cast_unsigned()), self.spans.len() - 1);
        let mut place = key as usize & mask;
        while self.spans[place].tag != tag && self.spans[place].tag != UNUSED {
            let step = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize | 1;
            place = (place + step) & mask;
        }
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_that_all_collide_are_kept_apart_until_the_room_is_gone() {
        let mut index = Index::for_tags(1000);
        let mut tags = 0;
        while let Some(span) = index.claim(tags << 16) {
            (span.first, span.last) = (tags as u32, tags as u32);
            tags += 1;
        }
        assert!(tags > 1250);
        assert!((0..tags).all(|tag| index.span(tag << 16).first == tag as u32));
        assert_eq!(index.span(tags << 16).first(), None);
    }
}
