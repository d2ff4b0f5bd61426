//! The programs that are not run, each with its reason.

use std::fs;

use support::repository;

use super::build::Suite;
use super::language::Language;
use super::testlist::Entry;
use crate::Result;

const LISTS: &str = "tests/mpich-suite/exceptions";

pub struct Exceptions(Vec<Exception>);

struct Exception {
    directory: String,
    /// A program's name, or the start of several and a `*`.
    pattern: String,
    reason: String,
}

impl Exceptions {
    /// Those of every build, and those of the peer that builds this one.
    pub fn load(suite: &Suite) -> Result<Self> {
        let mut exceptions = Self::read(&format!("{LISTS}.txt"), suite)?;
        if let Some(peer) = &suite.peer {
            exceptions.extend(Self::read(&format!("{LISTS}-{peer}.txt"), suite)?);
        }
        Ok(Self(exceptions))
    }

    /// Refuses a line that has no reason, or that matches nothing in the suite.
    fn read(list: &str, suite: &Suite) -> Result<Vec<Exception>> {
        let mut exceptions = Vec::new();
        for (index, line) in fs::read_to_string(repository(list))?.lines().enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let place = format!("{list}:{}", index + 1);
            let exception = Exception::parse(line)
                .ok_or(format!("{place}: expected DIRECTORY/PROGRAM and a reason"))?;
            if Language::of(&exception.directory) != suite.language {
                continue;
            }
            let entries = suite.list(&exception.directory, true)?.entries;
            if !entries.iter().any(|entry| exception.covers(entry)) {
                return Err(format!("{place}: the suite lists no such program").into());
            }
            exceptions.push(exception);
        }
        Ok(exceptions)
    }

    pub fn reason(&self, directory: &str, entry: &Entry) -> Option<&str> {
        let mut exceptions = self.0.iter();
        let found = exceptions.find(|it| it.directory == directory && it.covers(entry))?;
        Some(&found.reason)
    }
}

impl Exception {
    fn parse(line: &str) -> Option<Self> {
        let (path, reason) = line.trim().split_once(' ')?;
        let (directory, pattern) = path.rsplit_once('/')?;
        Some(Self {
            directory: directory.into(),
            pattern: pattern.into(),
            reason: reason.trim().into(),
        })
    }

    fn covers(&self, entry: &Entry) -> bool {
        match self.pattern.strip_suffix('*') {
            Some(start) => entry.program.starts_with(start),
            None => entry.program == self.pattern,
        }
    }
}
