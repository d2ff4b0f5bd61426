//! The address of a segment, and the forms in which it travels.

use std::fmt;

/// Where another process finds a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub(crate) pid: u32,
    pub(crate) descriptor: u32,
    /// Part of the memfd's name. It tells the segment from whatever the same pid and descriptor
    /// mean in another PID namespace, or after the owner has ended.
    pub(crate) nonce: u64,
    pub(crate) len: u64,
}

impl Address {
    /// The length of the encoded form.
    pub const BYTES: usize = 24;

    /// The length of the segment in bytes.
    #[inline]
    pub(crate) fn segment_len(self) -> usize {
        self.len as usize
    }

    /// The form that is kept in shared memory.
    pub fn to_words(self) -> [u64; 3] {
        let place = u64::from(self.pid) << 32 | u64::from(self.descriptor);
        [place, self.nonce, self.len]
    }

    /// The inverse of [`Address::to_words`].
    #[inline]
    pub fn from_words([place, nonce, len]: [u64; 3]) -> Self {
        Self {
            pid: (place >> 32) as u32,
            descriptor: place as u32,
            nonce,
            len,
        }
    }

    /// The form that travels between processes.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let words = self.to_words().map(u64::to_le_bytes);
        std::array::from_fn(|at| words[at / 8][at % 8])
    }

    /// Reads what `to_string` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text
            .split('.')
            .map(|word| u64::from_str_radix(word, 16).ok());
        let mut next = || numbers.next().flatten();
        Some(Self {
            pid: next()?.try_into().ok()?,
            descriptor: next()?.try_into().ok()?,
            nonce: next()?,
            len: next()?,
        })
    }

    /// The inverse of [`Address::to_bytes`]. Opening checks the result.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Self::from_words(std::array::from_fn(word))
    }
}

/// One word of hexadecimal numbers, fit for a PMI value.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            pid,
            descriptor,
            nonce,
            len,
        } = self;
        write!(formatter, "{pid:x}.{descriptor:x}.{nonce:x}.{len:x}")
    }
}
