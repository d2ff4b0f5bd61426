//! What users may rely on still works: the entries of `lists`, and the files of `samples`.
//!
//! Two lists are checked elsewhere: `commands` in `dist/src/manual`, and `rust` in `rust/tests`.

mod flags;
mod json;
mod library;
mod mixed_ranks;
mod samples;
mod statuses;
mod tree;
mod variables;

use std::path::PathBuf;

use support::repository;

fn sample(name: &str) -> PathBuf {
    repository("tests/compatibility/samples/version-1").join(name)
}
