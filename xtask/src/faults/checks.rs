//! What no job may come to, whatever is done to it.

use std::fmt;

use super::ledger::Stage;
use super::plan::ROUNDS;
use super::trial::Trial;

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

    fn fails(self, trial: &Trial) -> bool {
        let has_succeeded = trial.outcome.status.success();
        match self {
            Self::Hang => trial.has_hung,
            Self::Orphan => !trial.has_hung && !trial.orphans.is_empty(),
            Self::FileLeft => !trial.files.is_empty(),
            Self::FalseSuccess => has_succeeded && !is_complete(trial),
            Self::WrongData => trial.progress.stages().any(|it| it == Stage::GotWrongData),
            Self::NeedlessFailure => trial.was_spared && !trial.has_hung && !has_succeeded,
        }
    }
}

pub fn failed(trial: &Trial) -> Vec<Check> {
    let checks = Check::ALL.into_iter();
    checks.filter(|check| check.fails(trial)).collect()
}

/// Whether every rank has done all its work, and its line has reached the user.
fn is_complete(trial: &Trial) -> bool {
    let line = |(rank, _)| format!("rank {rank} has checked {ROUNDS} rounds");
    let lines: Vec<_> = trial.progress.stages().enumerate().map(line).collect();
    trial.progress.stages().all(|it| it == Stage::Done) && trial.outcome.sorted_lines() == lines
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
