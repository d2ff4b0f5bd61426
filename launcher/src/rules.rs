//! When a job is to be ended, and how.

use std::time::Duration;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Rules {
    pub time_limit: Option<Duration>,
    pub grace_period: Duration,
    pub on_deadlock: OnDeadlock,
    /// A rank's end never kills the others.
    pub keeps_going: bool,
    pub lists_statuses: bool,
}

/// The setting `deadlock`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OnDeadlock {
    #[default]
    Report,
    End,
    Ignore,
}
