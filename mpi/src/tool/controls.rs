//! Control variables: one for each entry of the table of settings.

use muster_settings::{
    BUFFER_LIMIT, CHECK, COMPRESS, COMPRESS_ON_NODE, CONNECT_TIMEOUT, INITIAL_ERRHANDLER,
    INTERFACE, NETWORK, NETWORK_TIMEOUT, NODE_AWARE, SETTINGS, Setting,
};

use crate::job::Job;
use crate::{compression, settings};

/// Who must change a variable together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The library does not read it, so a change could have no effect.
    Constant,
    /// Any process, by itself.
    Local,
    /// All processes, to the same value.
    AllEqual,
}

/// Why a variable was not changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is constant.
    Never,
    /// The library has read it for the last time.
    TooLate,
    /// It does not take this value.
    BadValue,
}

/// The settings that the library reads, and whether it has done so for the last time.
type Writable = (&'static Setting, Scope, fn() -> bool);
const WRITABLE: &[Writable] = &[
    (&INITIAL_ERRHANDLER, Scope::Local, has_started),
    (&CHECK, Scope::AllEqual, has_started),
    (&NETWORK, Scope::AllEqual, has_network),
    (&NODE_AWARE, Scope::AllEqual, || false),
    (&INTERFACE, Scope::Local, has_network),
    (&NETWORK_TIMEOUT, Scope::Local, has_network),
    (&CONNECT_TIMEOUT, Scope::Local, || false),
    (&BUFFER_LIMIT, Scope::Local, has_started),
    (&COMPRESS, Scope::AllEqual, compression::has_read_settings),
    (
        &COMPRESS_ON_NODE,
        Scope::AllEqual,
        compression::has_read_settings,
    ),
];

fn has_started() -> bool {
    Job::current().is_some()
}

fn has_network() -> bool {
    Job::current().is_some_and(|job| job.own_network_address().is_some())
}

/// A setting, whose value is text just as in the environment.
#[derive(Clone, Copy, Debug)]
pub struct Control(&'static Setting);

impl Control {
    /// In the order of their indices.
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        SETTINGS.iter().map(|setting| Self(setting))
    }

    /// Its name, which is that of the environment variable.
    pub fn variable(self) -> &'static str {
        self.0.variable
    }

    /// What it does.
    pub fn description(self) -> &'static str {
        self.0.help
    }

    fn writable(self) -> Option<&'static Writable> {
        WRITABLE.iter().find(|entry| entry.0.name == self.0.name)
    }

    /// Who may change it.
    pub fn scope(self) -> Scope {
        self.writable().map_or(Scope::Constant, |entry| entry.1)
    }

    /// Its value, which is empty if it has none.
    pub fn read(self) -> String {
        settings::text(self.0)
    }

    /// Changes it for this process. An empty value restores the default.
    pub fn write(self, value: &[u8]) -> Result<(), Refusal> {
        let (_, _, is_too_late) = self.writable().ok_or(Refusal::Never)?;
        if is_too_late() {
            return Err(Refusal::TooLate);
        }
        let value = String::from_utf8(value.into()).map_err(|_| Refusal::BadValue)?;
        settings::change(self.0, value).map_err(|_| Refusal::BadValue)
    }
}
