//! What no job may come to, whatever is done to it.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Hang,
    Orphan,
    FileLeft,
    FalseSuccess,
    WrongData,
    NeedlessFailure,
}

impl Check {
    pub const ALL: [Self; 6] = [
        Self::Hang,
        Self::Orphan,
        Self::FileLeft,
        Self::FalseSuccess,
        Self::WrongData,
        Self::NeedlessFailure,
    ];
}

/// `tests/faults/defects.c` knows the checks by these names.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hang => "hang",
            Self::Orphan => "orphan",
            Self::FileLeft => "file left",
            Self::FalseSuccess => "status 0 for a failed job",
            Self::WrongData => "wrong data",
            Self::NeedlessFailure => "needless failure",
        })
    }
}
