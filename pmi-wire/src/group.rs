//! The `group=MEMBERS:TAG` field of a PMI 1.2 barrier.

use std::fmt;

use crate::RankSet;

/// Tells apart the barriers that one process has outstanding. The server echoes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag(pub i64);

impl Tag {
    /// The number that MPICH sends for a string: its 32-bit FNV-1a hash, read as signed, made positive.
    pub fn of(text: &[u8]) -> Self {
        let hash = text.iter().fold(0x811c_9dc5_u32, |hash, &byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        Self(hash.cast_signed().wrapping_abs().into())
    }
}

/// Who takes part in a barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every rank of the job.
    World,
    /// The job's ranks on the sender's node.
    Node,
    /// These ranks, sent one by one in this order. Hydra matches barriers by that text.
    List(Vec<u32>),
    /// These ranks. Every list parses to this form. Extension: it is sent as ranges.
    Set(RankSet),
}

/// Identifies a group barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Its members.
    pub scope: Scope,
    /// Its tag.
    pub tag: Tag,
}

impl Group {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (members, tag) = text.split_once(':').unwrap_or((text, "0"));
        let scope = match members {
            "WORLD" => Scope::World,
            "NODE" => Scope::Node,
            list => Scope::Set(RankSet::parse(list)?),
        };
        Some(Self {
            scope,
            tag: Tag(tag.parse().ok()?),
        })
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::World => f.write_str("WORLD")?,
            Scope::Node => f.write_str("NODE")?,
            Scope::Set(ranks) => write!(f, "{ranks}")?,
            Scope::List(ranks) => {
                for (index, rank) in ranks.iter().enumerate() {
                    write!(f, "{}{rank}", if index == 0 { "" } else { "," })?;
                }
            }
        }
        write!(f, ":{}", self.tag.0)
    }
}
