//! Which of the checks a trial has failed.

use super::checks::Check;
use super::ledger::Stage;
use super::plan::ROUNDS;
use super::trial::Trial;

pub fn failed(trial: &Trial) -> Vec<Check> {
    let checks = Check::ALL.into_iter();
    checks.filter(|&check| fails(check, trial)).collect()
}

fn fails(check: Check, trial: &Trial) -> bool {
    let has_succeeded = trial.outcome.status.success();
    match check {
        Check::Hang => trial.has_hung,
        Check::Orphan => !trial.has_hung && !trial.orphans.is_empty(),
        Check::FileLeft => !trial.files.is_empty(),
        Check::FalseSuccess => has_succeeded && !is_complete(trial),
        Check::WrongData => trial.progress.stages().any(|it| it == Stage::GotWrongData),
        Check::NeedlessFailure => trial.was_spared && !trial.has_hung && !has_succeeded,
    }
}

/// Whether every rank has done all its work, and its line has reached the user.
fn is_complete(trial: &Trial) -> bool {
    let line = |(rank, _)| format!("rank {rank} has checked {ROUNDS} rounds");
    let lines: Vec<_> = trial.progress.stages().enumerate().map(line).collect();
    trial.progress.stages().all(|it| it == Stage::Done) && trial.outcome.sorted_lines() == lines
}
