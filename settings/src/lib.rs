//! The one table of Muster's settings, and the values in force.
//!
//! A setting is declared once, in `table.rs`. A flag beats a `MUSTER_*` variable, which beats
//! `muster.toml`, which beats the default. Every value is checked as it is read, and remembers
//! where it came from.

mod compression;
#[cfg(any(feature = "file", test))]
mod file;
#[cfg(test)]
mod manual;
pub mod ownership;
mod table;
pub mod text;
mod values;

pub use compression::Compression;
pub use table::*;
pub use values::{Error, InForce, Settings, Source};

use std::time::Duration;

/// One thing that a user can set.
#[derive(Debug)]
pub struct Setting {
    /// The key in `muster.toml`.
    pub name: &'static str,
    pub variable: &'static str,
    /// The variable that other MPIs read for the same purpose. It ranks just below ours.
    pub foreign_variable: Option<&'static str>,
    /// Whether `mpiexec` takes it as `--NAME`.
    pub has_flag: bool,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

/// The values that a setting takes.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// A file. In `muster.toml` it is relative to that file's directory.
    Path,
    /// A number of seconds, which may have a fraction.
    Seconds,
    /// A whole number of MiB.
    Mebibytes,
    Choice(&'static [&'static str]),
    /// One of these words, or else a path, which is known by its `/`.
    ChoiceOrPath(&'static [&'static str]),
    /// A [`Compression`].
    Compression,
    /// Text whose grammar belongs to the code that uses it.
    Text,
}

impl Kind {
    /// Says what is wrong with `value`, if anything.
    fn check(self, value: &str) -> Result<(), String> {
        match self {
            Kind::Seconds if seconds(value).is_none() => Err(format!(
                "{value:?} is not a number of seconds from 0 to {MAX_SECONDS}, such as 30 or 0.5"
            )),
            Kind::Mebibytes if value.parse::<u32>().is_err() => Err(format!(
                "{value:?} is not a whole number of MiB from 0 to {}, such as 256",
                u32::MAX
            )),
            Kind::Choice(choices) if !choices.contains(&value) => {
                Err(text::not_one_of(value, choices))
            }
            Kind::ChoiceOrPath(choices) if !choices.contains(&value) && !self.is_path(value) => {
                let complaint = text::not_one_of(value, choices);
                Err(format!("{complaint} (a path needs a /)"))
            }
            Kind::Compression => value.parse::<Compression>().map(drop),
            _ => Ok(()),
        }
    }

    fn is_path(self, value: &str) -> bool {
        match self {
            Kind::Path => true,
            Kind::ChoiceOrPath(_) => value.contains('/'),
            _ => false,
        }
    }
}

/// Over thirty years, and far from overflowing a clock.
const MAX_SECONDS: f64 = 1e9;

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.trim().parse().ok()?;
    (0.0..=MAX_SECONDS)
        .contains(&seconds)
        .then(|| Duration::from_secs_f64(seconds))
}
