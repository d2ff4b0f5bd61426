//! The name of a process.

use std::fmt;

use crate::pmix_nspace_t;

const RANK_UNDEF: u32 = u32::MAX;
pub const RANK_WILDCARD: u32 = u32::MAX - 1;

/// A `pmix_proc_t`: a rank of a namespace, which is PMIx's word for a job.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Proc {
    namespace: pmix_nspace_t,
    pub rank: u32,
}

impl Proc {
    /// For libpmix to fill in.
    pub(crate) const UNDEFINED: Self = Self {
        namespace: pmix_nspace_t::EMPTY,
        rank: RANK_UNDEF,
    };

    /// `None` if `namespace` has more than 255 bytes, or a zero among them.
    pub fn new(namespace: &str, rank: u32) -> Option<Self> {
        let namespace = pmix_nspace_t::new(namespace)?;
        Some(Self { namespace, rank })
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_str()
    }

    /// Another rank of the same namespace.
    pub fn with_rank(self, rank: u32) -> Self {
        Self { rank, ..self }
    }

    /// Stands for the whole namespace.
    pub fn wildcard(self) -> Self {
        self.with_rank(RANK_WILDCARD)
    }

    pub fn is_wildcard(&self) -> bool {
        self.rank == RANK_WILDCARD
    }
}

impl PartialEq for Proc {
    fn eq(&self, other: &Self) -> bool {
        (self.namespace(), self.rank) == (other.namespace(), other.rank)
    }
}

impl Eq for Proc {}

impl fmt::Debug for Proc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank {
            RANK_WILDCARD => write!(f, "{}:*", self.namespace()),
            rank => write!(f, "{}:{rank}", self.namespace()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_is_kept_whole_or_refused() {
        let longest = "n".repeat(255);
        assert_eq!(Proc::new(&longest, 3).unwrap().namespace(), longest);
        assert_eq!(Proc::new(&"n".repeat(256), 3), None);
        assert_eq!(Proc::new("a\0b", 3), None);
    }
}
