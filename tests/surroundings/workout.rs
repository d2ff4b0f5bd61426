//! What the ranks of `programs/workout.c` say of their surroundings, once they have passed.

use support::{Outcome, Running};

use crate::Site;

pub const TWO_NODES: &str = "--launcher fork -hosts a:2,b:1";

/// One fact, by rank.
#[track_caller]
pub fn facts(outcome: &Outcome, name: &str) -> Vec<u64> {
    let lines = outcome.assert_success().stdout.lines();
    let mut pairs = Vec::from_iter(lines.map(|line| (fact(line, "rank"), fact(line, name))));
    pairs.sort_unstable();
    let is_whole = (0..).zip(&pairs).all(|(rank, pair)| pair.0 == rank);
    assert!(is_whole, "{outcome}");
    pairs.into_iter().map(|(_, value)| value).collect()
}

#[track_caller]
pub fn fact(line: &str, name: &str) -> u64 {
    let mut pairs = line.split(' ').filter_map(|pair| pair.split_once('='));
    let value = pairs.find(|pair| pair.0 == name).map(|pair| pair.1.parse());
    (value.and_then(Result::ok)).unwrap_or_else(|| panic!("no {name} in {line:?}"))
}

/// The job had so many ranks, and all found this.
#[track_caller]
pub fn assert_all_found(outcome: &Outcome, ranks: usize, name: &str, value: impl Into<u64>) {
    assert_eq!(facts(outcome, name), vec![value.into(); ranks], "{outcome}");
}

/// Starts a script that lasts until its input ends, and returns with its first lines.
#[track_caller]
pub fn hold(site: &Site<'_>, user: u32, script: &str, lines: usize) -> (Running, Vec<String>) {
    let running = site.shell(user, script).piped_stdin().spawn();
    let lines = running.wait_for_lines(lines);
    (running, lines)
}

#[track_caller]
pub fn release(mut running: Running) -> Outcome {
    drop(running.take_stdin());
    running.wait()
}
