//! The identity of a matching context.

use std::hash::{Hash, Hasher};

use siphasher::sip::SipHasher13;

/// Names a matching context in all its processes.
///
/// Ids are 64-bit hashes of facts that the members share, so making a communicator needs no
/// agreement on a free number. Two ids of one process clash about once in 2^64 pairs, and
/// [`Channel::open`](crate::Channel::open) then fails rather than mix their messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ContextId(u64);

impl ContextId {
    /// The id that every process gets from the same `self` and `salt`.
    #[must_use]
    pub(crate) fn derive(self, salt: impl Hash) -> Self {
        // The standard library's own choice may differ between two compilers' builds.
        let mut hasher = SipHasher13::new();
        (self, salt).hash(&mut hasher);
        Self(hasher.finish())
    }

    /// The form that travels.
    #[inline]
    pub(crate) fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`ContextId::to_bits`].
    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// A fresh id, for a leader to send to the other members.
    pub(crate) fn unique() -> Self {
        // Each `RandomState` has other keys, which start from the kernel's random numbers.
        Self(std::hash::BuildHasher::hash_one(
            &std::hash::RandomState::new(),
            0,
        ))
    }
}
