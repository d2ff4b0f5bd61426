//! Watching and ending processes by their ids.

use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Whether the process exists and is not a zombie.
pub fn is_alive(pid: u32) -> bool {
    state_and_parent(pid).is_some_and(|(state, _)| !matches!(state, 'Z' | 'X'))
}

pub(crate) fn all() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The children of a process, their children, and so on.
pub fn descendants(pid: u32) -> Vec<u32> {
    let parents: Vec<(u32, u32)> = all()
        .filter_map(|pid| Some((pid, state_and_parent(pid)?.1)))
        .collect();
    let mut tree = vec![pid];
    let mut next = 0;
    while let Some(&ancestor) = tree.get(next) {
        let children = parents.iter().filter(|(_, parent)| *parent == ancestor);
        tree.extend(children.map(|(child, _)| child));
        next += 1;
    }
    tree.split_off(1)
}

/// Sends a signal to one process; one that has gone is no error.
pub fn signal(pid: u32, signal: i32) {
    assert!(pid > 1, "{pid} is not a process of this test");
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid.cast_signed(), signal) };
}

/// Polls until the condition holds, and says whether it did within `limit`.
pub fn eventually(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}

/// Panics unless all these processes end within ten seconds; kills those that do not.
#[track_caller]
pub fn assert_all_end(pids: &[u32]) {
    let survivors = || pids.iter().copied().filter(|&pid| is_alive(pid));
    eventually(Duration::from_secs(10), || survivors().next().is_none());
    let left: Vec<u32> = survivors().collect();
    left.iter().for_each(|&pid| signal(pid, libc::SIGKILL));
    assert!(left.is_empty(), "processes {left:?} were left running");
}

/// Kills the process group that `leader` leads, and its descendants in other groups.
pub(crate) fn kill_tree(leader: u32) {
    let descendants = descendants(leader);
    // SAFETY: `killpg` touches no memory.
    unsafe { libc::killpg(leader.cast_signed(), libc::SIGKILL) };
    for pid in descendants {
        signal(pid, libc::SIGKILL);
    }
}

fn state_and_parent(pid: u32) -> Option<(char, u32)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields follow the command's name, which may itself hold spaces and parentheses.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}
