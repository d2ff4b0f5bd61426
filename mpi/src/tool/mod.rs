//! What the tool interface shows (MPI-5.0 section 15.3). All of it works with no session.
//!
//! Programs may keep the index of a variable or event, but only for one run.

mod controls;
mod gauges;

use crate::events::Kind;
pub use controls::{Control, Refusal, Scope};
pub use gauges::{Class, GAUGES, Gauge, Reading, STATES};

/// A group of variables and events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// Has the others.
    All,
    /// Has the control variables.
    Settings,
    /// Traffic and queues.
    Messages,
    /// Sleeping and waking.
    Waiting,
    /// Sessions, communicators, errors and the launcher.
    Process,
}

impl Category {
    /// The one that lists events of this kind.
    pub fn of_event(kind: Kind) -> Self {
        match kind {
            Kind::CommCreated | Kind::CommFreed | Kind::ErrorRaised => Self::Process,
            Kind::PeerContacted | Kind::UnexpectedMessage | Kind::RendezvousMatched => {
                Self::Messages
            }
            Kind::SleepEnded => Self::Waiting,
        }
    }
}

/// Each category with its name and description.
pub const CATEGORIES: [(Category, &str, &str); 5] = [
    (Category::All, "muster", "All that Muster shows to tools."),
    (
        Category::Settings,
        "muster_settings",
        "The settings of this process.",
    ),
    (
        Category::Messages,
        "muster_messages",
        "Traffic, connections and queues.",
    ),
    (
        Category::Waiting,
        "muster_waiting",
        "Threads that sleep in MPI.",
    ),
    (
        Category::Process,
        "muster_process",
        "Sessions, communicators, errors and the launcher.",
    ),
];
