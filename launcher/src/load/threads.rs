//! The threads that are running, or waiting for a CPU, at this moment.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::{fs, io, process};

use muster_mapping::CpuSet;

use crate::sys::process::StatLine;

/// Ends a walk through parents that were reaped, and their numbers used again, during a scan.
const MOST_ANCESTORS: usize = 256;

#[derive(Default)]
pub(super) struct Snapshot {
    /// The process of each such thread. The caller's own are left out.
    pub running: Vec<u32>,
    /// How many more there are, in processes that `hidepid` conceals.
    pub hidden: u32,
    parents: HashMap<u32, u32>,
}

impl Snapshot {
    /// Threads on other CPUs than `cpus` are in nobody's way, and are left out.
    pub fn take(cpus: &CpuSet) -> io::Result<Self> {
        let mut snapshot = Self::default();
        let in_all = running_in_all();
        if in_all == Some(1) {
            return Ok(snapshot);
        }
        let mut seen = 0;
        for pid in numbers_in("/proc")? {
            let Some(process) = Stat::read(&format!("/proc/{pid}/stat")) else {
                continue;
            };
            snapshot.parents.insert(pid, process.parent);
            let threads = match process.threads {
                0 | 1 => vec![process],
                _ => (numbers_in(&format!("/proc/{pid}/task"))
                    .into_iter()
                    .flatten())
                .filter_map(|thread| Stat::read(&format!("/proc/{pid}/task/{thread}/stat")))
                .collect(),
            };
            for thread in threads.iter().filter(|thread| thread.is_running) {
                seen += 1;
                if pid != process::id() && cpus.contains(thread.cpu) {
                    snapshot.running.push(pid);
                }
            }
        }
        if !snapshot.parents.contains_key(&1) && Path::new("/proc/self").exists() {
            snapshot.hidden = in_all.unwrap_or(0).saturating_sub(seen);
        }
        Ok(snapshot)
    }

    pub fn shows(&self, pid: u32) -> bool {
        self.parents.contains_key(&pid)
    }

    /// A process, its parent, and so on.
    pub fn lineage(&self, pid: u32) -> impl Iterator<Item = u32> {
        let parent = |pid: &u32| self.parents.get(pid).copied().filter(|&parent| parent != 0);
        std::iter::successors(Some(pid), parent).take(MOST_ANCESTORS)
    }
}

/// The kernel's own count, which includes the caller and every container.
fn running_in_all() -> Option<u32> {
    let text = fs::read_to_string("/proc/loadavg").ok()?;
    text.split([' ', '/']).nth(3)?.parse().ok()
}

fn numbers_in(directory: &str) -> io::Result<impl Iterator<Item = u32> + use<>> {
    let entries = fs::read_dir(directory)?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

#[derive(Debug, PartialEq, Eq)]
struct Stat {
    is_running: bool,
    parent: u32,
    threads: u32,
    /// Where it runs or waits.
    cpu: u32,
}

impl Stat {
    /// `None` if it has gone.
    fn read(path: &str) -> Option<Self> {
        let mut bytes = [0; 2048];
        let length = fs::File::open(path).ok()?.read(&mut bytes).ok()?;
        Self::parse(&bytes[..length])
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let line = StatLine::split(line)?;
        Some(Self {
            is_running: line.field(3) == Some('R'),
            parent: line.field(4)?,
            threads: line.field(20)?,
            cpu: line.field(39)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_counted_from_the_end_of_any_name() {
        let numbers: Vec<_> = (4..=52).map(|field| field.to_string()).collect();
        let line = [&b"7 (a) S \xff\n) R "[..], numbers.join(" ").as_bytes()].concat();
        let expected = Stat {
            is_running: true,
            parent: 4,
            threads: 20,
            cpu: 39,
        };
        assert_eq!(Stat::parse(&line), Some(expected));
    }

    #[test]
    fn fuzz_thread_states() {
        let sample = format!("7 (a) b) R{}", fuzz::numbered(" {}", 49));
        fuzz::Fuzzer::new([sample]).bytes(|line| Stat::parse(line).map(drop));
    }
}
