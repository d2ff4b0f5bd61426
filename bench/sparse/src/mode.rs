//! The ways to make an exchange.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mode {
    Direct,
    TwoStep,
    ThreeStep,
    Auto,
    Indexed,
    PointToPoint,
}

impl Mode {
    pub(crate) const ALL: [Self; 6] = [
        Self::Direct,
        Self::TwoStep,
        Self::ThreeStep,
        Self::Auto,
        Self::Indexed,
        Self::PointToPoint,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::TwoStep => "2step",
            Self::ThreeStep => "3step",
            Self::Auto => "auto",
            Self::Indexed => "indexed",
            Self::PointToPoint => "p2p",
        }
    }

    /// Whether it means the same on any MPI.
    pub(crate) fn is_standard(self) -> bool {
        matches!(self, Self::Direct | Self::PointToPoint)
    }

    /// The value of the info key `muster_node_aware`.
    pub(crate) fn node_aware(self) -> &'static str {
        match self {
            Self::Direct | Self::PointToPoint => "off",
            Self::TwoStep => "2step",
            Self::ThreeStep | Self::Indexed => "3step",
            Self::Auto => "auto",
        }
    }
}
