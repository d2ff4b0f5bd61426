//! The value in force for each setting, and where it came from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::table::INTERNAL_VARIABLES;
use crate::{CONFIG_VARIABLE, SETTINGS, Setting, seconds, text};

const PREFIX: &str = "MUSTER_";
/// Variables with this prefix belong to test suites, and are not misspelt settings.
const TEST_PREFIX: &str = "MUSTER_TEST_";

/// Where a value came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Default,
    File { path: PathBuf, line: usize },
    Variable(&'static str),
    Flag(&'static str),
}

impl Source {
    fn precedence(&self) -> u8 {
        match self {
            Source::Default => 0,
            Source::File { .. } => 1,
            Source::Variable(_) => 2,
            Source::Flag(_) => 3,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Default => f.write_str("default"),
            Source::File { path, line } => write!(f, "{}:{line}", path.display()),
            Source::Variable(name) => f.write_str(name),
            Source::Flag(name) => write!(f, "--{name}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{origin}: {problem}")]
    Invalid { origin: Source, problem: String },
    #[error(transparent)]
    Unreadable(#[from] text::ReadError),
}

/// A setting with its present value.
#[derive(Debug)]
pub struct InForce<'a> {
    pub setting: &'static Setting,
    pub value: Option<&'a str>,
    pub source: &'a Source,
}

/// The checked values of all settings.
#[derive(Debug, Default)]
pub struct Settings {
    values: BTreeMap<&'static str, (String, Source)>,
    pub(crate) warnings: Vec<String>,
}

impl Settings {
    /// Reads the settings files and this process's environment.
    #[cfg(any(feature = "file", test))]
    pub fn load() -> Result<Self, Error> {
        let mut settings = Self::from_variables(std::env::vars_os())?;
        settings.read_files()?;
        Ok(settings)
    }

    /// Reads an environment and no file. An empty variable counts as unset.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self, Error> {
        let mut settings = Self::default();
        let mut foreign = Vec::new();
        for (name, value) in variables {
            let Some(name) = name.to_str().filter(|_| !value.is_empty()) else {
                continue;
            };
            if let Some(setting) = SETTINGS.iter().find(|s| s.variable == name) {
                settings.set_variable(setting, setting.variable, value)?;
            } else if name.starts_with(PREFIX) {
                settings.note_unknown_variable(name);
            } else if let Some(found) = SETTINGS.iter().find_map(|setting| {
                let variable = setting.foreign_variable.filter(|&v| v == name)?;
                Some((setting, variable))
            }) {
                foreign.push((found, value));
            }
        }
        for ((setting, variable), value) in foreign {
            if !settings.values.contains_key(setting.name) {
                settings.set_variable(setting, variable, value)?;
            }
        }
        Ok(settings)
    }

    fn set_variable(
        &mut self,
        setting: &Setting,
        variable: &'static str,
        value: OsString,
    ) -> Result<(), Error> {
        let origin = Source::Variable(variable);
        match value.into_string() {
            Ok(value) => self.set(setting, value, origin),
            Err(value) => Err(Error::Invalid {
                origin,
                problem: format!("{value:?} is not UTF-8 text"),
            }),
        }
    }

    fn note_unknown_variable(&mut self, name: &str) {
        if name == CONFIG_VARIABLE || name.starts_with(TEST_PREFIX) {
            return;
        }
        if INTERNAL_VARIABLES.contains(&name) {
            return;
        }
        let known = SETTINGS.iter().map(|s| s.variable).chain([CONFIG_VARIABLE]);
        // The prefix that all of them share must not make any two seem alike.
        let ends = known.filter_map(|it| it.strip_prefix(PREFIX));
        let nearest = text::nearest(name.strip_prefix(PREFIX).unwrap_or(name), ends);
        let suggestion = text::did_you_mean(nearest.map(|end| [PREFIX, end].concat()).as_deref());
        let warning = format!("{name} is not a setting and is ignored{suggestion}");
        self.warnings.push(warning);
    }

    /// Checks a value, and keeps it unless one from a stronger source is already there.
    pub fn set(&mut self, setting: &Setting, value: String, origin: Source) -> Result<(), Error> {
        if let Err(problem) = setting.kind.check(&value) {
            return Err(Error::Invalid { origin, problem });
        }
        if origin.precedence() >= self.source(setting).precedence() {
            self.values.insert(setting.name, (value, origin));
        }
        Ok(())
    }

    pub fn text(&self, setting: &Setting) -> Option<&str> {
        let given = self.values.get(setting.name);
        given.map(|(value, _)| value.as_str()).or(setting.default)
    }

    pub fn duration(&self, setting: &Setting) -> Option<Duration> {
        self.text(setting).and_then(seconds)
    }

    pub fn source(&self, setting: &Setting) -> &Source {
        let given = self.values.get(setting.name);
        given.map_or(&Source::Default, |(_, source)| source)
    }

    /// Every setting, in the table's order.
    pub fn in_force(&self) -> impl Iterator<Item = InForce<'_>> {
        SETTINGS.iter().map(|&setting| InForce {
            setting,
            value: self.text(setting),
            source: self.source(setting),
        })
    }

    /// One line for each name that was given and is not a setting.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{RANK_VARIABLES, TIMEOUT};

    fn from(variables: &[(&str, &str)]) -> Result<Settings, Error> {
        Settings::from_variables(variables.iter().map(|&(k, v)| (k.into(), v.into())))
    }

    #[test]
    fn our_variable_beats_the_foreign_one_in_either_order() {
        let mut both = [("MUSTER_TIMEOUT", "1"), ("MPIEXEC_TIMEOUT", "2")];
        for _ in 0..2 {
            assert_eq!(from(&both).unwrap().text(&TIMEOUT), Some("1"));
            both.reverse();
        }
        assert_eq!(from(&both[1..]).unwrap().text(&TIMEOUT), Some("2"));
    }

    #[test]
    fn a_flag_beats_a_variable_which_beats_a_file() {
        let mut settings = from(&[("MUSTER_TIMEOUT", "1")]).unwrap();
        let file = Source::File {
            path: "muster.toml".into(),
            line: 2,
        };
        settings.set(&TIMEOUT, "2".into(), file).unwrap();
        assert_eq!(settings.duration(&TIMEOUT), Some(Duration::from_secs(1)));
        let flag = Source::Flag("timeout");
        settings.set(&TIMEOUT, "0.5".into(), flag).unwrap();
        let half = Duration::from_millis(500);
        assert_eq!(settings.duration(&TIMEOUT), Some(half));
    }

    #[test]
    fn an_unknown_variable_is_answered_with_the_nearest() {
        let settings = from(&[("MUSTER_TIMOUT", "1"), ("MUSTER_TEST_X", "1")]).unwrap();
        assert_eq!(
            settings.warnings(),
            ["MUSTER_TIMOUT is not a setting and is ignored; did you mean MUSTER_TIMEOUT?"]
        );
    }

    #[test]
    fn a_bad_value_is_refused_with_its_source() {
        let error = from(&[(RANK_VARIABLES.variable, "mpch")]).unwrap_err();
        let message = error.to_string();
        assert!(message.starts_with("MUSTER_RANK_VARIABLES: "), "{message}");
        assert!(message.contains("did you mean mpich?"), "{message}");
        for bad in ["-1", "soon", "nan", "inf", "1e30", "1,5"] {
            assert!(from(&[("MUSTER_TIMEOUT", bad)]).is_err(), "{bad}");
        }
    }

    #[test]
    fn names_follow_one_pattern_and_defaults_are_valid() {
        for setting in SETTINGS {
            let shouted = setting.name.to_uppercase().replace('-', "_");
            assert_eq!(setting.variable, format!("MUSTER_{shouted}"));
            if let Some(default) = setting.default {
                assert_eq!(setting.kind.check(default), Ok(()));
            }
        }
    }
}
