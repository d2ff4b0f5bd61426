//! Where the bytes of a type lie, in packing order, as the simplest tree we can find cheaply.
//!
//! Adjacent blocks merge, nested strides collapse, and evenly spaced lists become strides.
//! Subtrees are shared, not copied. Offsets wrap: `shape` has checked that every byte's offset
//! fits, so each sum is right when it is complete.

use super::predefined::Predefined;
use std::sync::Arc;

/// A list of up to this many blocks is spliced into a list that holds it. The limit keeps a type's
/// memory in proportion to its constructor's arguments.
const SPLICE_LIMIT: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// Added to every offset in `pattern`.
    pub offset: isize,
    /// The number of packed bytes. Only the root of a tree may have none.
    pub size: usize,
    pub pattern: Pattern,
}

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    /// One run of bytes.
    Dense,
    /// Copies of `inner`, as many as make up the size.
    Strided { stride: isize, inner: Arc<Layout> },
    /// Runs of bytes, each given by its offset.
    Blocks(Arc<[Entry<isize>]>),
    /// Anything else.
    Parts(Arc<[Entry<Layout>]>),
}

/// An item of a list, with the packed position at which it ends, for binary search.
#[derive(Clone, Debug)]
pub(super) struct Entry<T> {
    pub end: usize,
    pub item: T,
}

impl Layout {
    pub const fn dense(offset: isize, size: usize) -> Self {
        Self {
            offset,
            size,
            pattern: Pattern::Dense,
        }
    }

    pub fn of_predefined(row: &Predefined) -> Self {
        let size = usize::from(row.size);
        let gap = row.true_extent() - size;
        if gap == 0 {
            return Self::dense(0, size);
        }
        let value = row.scalar_size();
        let blocks = [
            Entry {
                end: value,
                item: 0,
            },
            Entry {
                end: size,
                item: (value + gap) as isize,
            },
        ];
        Self {
            offset: 0,
            size,
            pattern: Pattern::Blocks(blocks.into()),
        }
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.pattern, Pattern::Dense)
    }

    pub fn shifted(mut self, offset: isize) -> Self {
        self.offset = self.offset.wrapping_add(offset);
        self
    }

    /// `count` copies, `stride` bytes apart.
    pub fn repeated(self, count: usize, stride: isize) -> Self {
        let size = self.size * count;
        if size == 0 {
            return Self::dense(0, 0);
        }
        if count == 1 || self.period() == Some(stride) {
            return Self { size, ..self };
        }
        let offset = self.offset;
        let inner = Arc::new(Self { offset: 0, ..self });
        Self {
            offset,
            size,
            pattern: Pattern::Strided { stride, inner },
        }
    }

    /// The distance at which a second copy would simply continue the pattern.
    fn period(&self) -> Option<isize> {
        match &self.pattern {
            Pattern::Dense => Some(self.size as isize),
            Pattern::Strided { stride, inner } => {
                stride.checked_mul((self.size / inner.size) as isize)
            }
            Pattern::Blocks(_) | Pattern::Parts(_) => None,
        }
    }

    /// Whether the two are seen at a glance to differ only in their offsets.
    fn has_pattern_of(&self, other: &Self) -> bool {
        self.size == other.size
            && match (&self.pattern, &other.pattern) {
                (Pattern::Dense, Pattern::Dense) => true,
                (
                    Pattern::Strided { stride, inner },
                    Pattern::Strided {
                        stride: theirs,
                        inner: other,
                    },
                ) => stride == theirs && inner.has_pattern_of(other),
                (Pattern::Blocks(ours), Pattern::Blocks(theirs)) => Arc::ptr_eq(ours, theirs),
                (Pattern::Parts(ours), Pattern::Parts(theirs)) => Arc::ptr_eq(ours, theirs),
                _ => false,
            }
    }
}

/// Collects layouts that follow one another in packing order.
#[derive(Default)]
pub(super) struct Sequence(Vec<Layout>);

impl Sequence {
    pub fn push(&mut self, layout: Layout) {
        if layout.size == 0 {
            return;
        }
        match (&layout.pattern, self.0.last_mut()) {
            (Pattern::Blocks(blocks), _) if blocks.len() <= SPLICE_LIMIT => {
                let mut start = 0;
                for block in blocks.iter() {
                    self.push(Layout::dense(block.item, block.end - start).shifted(layout.offset));
                    start = block.end;
                }
            }
            (Pattern::Dense, Some(last))
                if last.is_dense()
                    && last.offset.wrapping_add_unsigned(last.size) == layout.offset =>
            {
                last.size += layout.size;
            }
            _ => self.0.push(layout),
        }
    }

    pub fn finish(mut self) -> Layout {
        if self.0.len() < 2 {
            return self.0.pop().unwrap_or(Layout::dense(0, 0));
        }
        let stride = self.0[1].offset.wrapping_sub(self.0[0].offset);
        let is_regular = self.0.windows(2).all(|pair| {
            pair[1].has_pattern_of(&pair[0])
                && pair[0].offset.wrapping_add(stride) == pair[1].offset
        });
        if is_regular {
            return self.0[0].clone().repeated(self.0.len(), stride);
        }
        let size = self.0.iter().map(|layout| layout.size).sum();
        let pattern = if self.0.iter().all(Layout::is_dense) {
            Pattern::Blocks(self.into_entries(|layout| layout.offset))
        } else {
            Pattern::Parts(self.into_entries(|layout| layout))
        };
        Layout {
            offset: 0,
            size,
            pattern,
        }
    }

    fn into_entries<T>(self, item: impl Fn(Layout) -> T) -> Arc<[Entry<T>]> {
        let mut end = 0;
        let entry = |layout: Layout| {
            end += layout.size;
            Entry {
                end,
                item: item(layout),
            }
        };
        self.0.into_iter().map(entry).collect()
    }
}
