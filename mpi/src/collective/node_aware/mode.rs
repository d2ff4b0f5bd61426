//! What a program or its user asks for.

use std::sync::Mutex;

use muster_settings::NODE_AWARE;
use muster_settings::text::not_one_of;

use super::model::{Figures, LONGEST_PART, Steps};
use crate::{Info, Result, error, lock, settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Auto,
    Off,
    Forced(Steps),
}

impl Mode {
    pub(crate) const KEY: &str = "muster_node_aware";

    pub(crate) const ALL: [Self; 4] = [
        Self::Auto,
        Self::Off,
        Self::Forced(Steps::Two),
        Self::Forced(Steps::Three),
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Off => "off",
            Self::Forced(Steps::Two) => "2step",
            Self::Forced(Steps::Three) => "3step",
        }
    }

    /// The longest part that may be staged. The rest go directly.
    pub(super) fn longest_part(self) -> usize {
        match self {
            Self::Auto => LONGEST_PART,
            _ => usize::MAX,
        }
    }

    /// `None` is the direct exchange.
    pub(super) fn way(self, figures: &Figures) -> Option<Steps> {
        match self {
            Self::Auto => figures.cheapest(),
            Self::Off => None,
            Self::Forced(steps) => Some(steps),
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name)
    }

    /// The mode that `info` names, if it has the key.
    pub(crate) fn of_info(info: &Info) -> Result<Option<Self>> {
        let parse = |value: &std::ffi::OsStr| {
            let value = value.to_string_lossy();
            Self::named(value.trim()).ok_or_else(|| {
                let complaint = not_one_of(&value, &Self::ALL.map(Self::name));
                error!(InfoValue, "info key {}: {complaint}", Self::KEY)
            })
        };
        info.get(Self::KEY).map(parse).transpose()
    }

    /// A bad value has been refused when the network was started.
    pub(crate) fn of_process() -> Self {
        Self::named(&settings::text(&NODE_AWARE)).unwrap_or(Self::Auto)
    }
}

/// The hint in force for one call.
#[derive(Clone, Copy, Default)]
pub(in crate::collective) struct Wanted {
    hint: Option<Mode>,
    /// How often the communicator has been given hints. That is collective, so all ranks know when
    /// they must compare their modes again, even those whose own hints have not changed.
    pub(super) edition: u32,
}

impl Wanted {
    pub(in crate::collective) fn overridden(self, hint: Option<Mode>) -> Self {
        let hint = hint.or(self.hint);
        Self { hint, ..self }
    }

    pub(in crate::collective) fn mode(self) -> Mode {
        self.hint.unwrap_or_else(Mode::of_process)
    }
}

/// A communicator's hint.
#[derive(Default)]
pub(in crate::collective) struct Preference(Mutex<Wanted>);

impl Preference {
    pub(in crate::collective) fn get(&self) -> Wanted {
        *lock(&self.0)
    }

    pub(in crate::collective) fn update(&self, hint: Option<Mode>) {
        let mut wanted = lock(&self.0);
        *wanted = wanted.overridden(hint);
        wanted.edition = wanted.edition.wrapping_add(1);
    }
}
