//! Finding the launcher's own libpmix.

use std::fs;
use std::path::PathBuf;

use crate::{FILE_NAME, Mapped};

/// The nearest of this process's ancestors that has loaded a libpmix.
#[derive(Clone, Debug)]
pub struct Ancestor {
    pub pid: u32,
    pub library: PathBuf,
}

impl Ancestor {
    /// Scripts and tools may stand between. Another user's process, such as Slurm's, shows nothing.
    pub fn find() -> Option<Self> {
        let first = std::os::unix::process::parent_id();
        std::iter::successors(Some(first), |&pid| parent_of(pid)).find_map(|pid| {
            let library = Mapped::by(pid).file(FILE_NAME)?.into();
            Some(Self { pid, library })
        })
    }
}

fn parent_of(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let mut lines = status.split(|&byte| byte == b'\n');
    let number = lines.find_map(|line| line.strip_prefix(b"PPid:"))?;
    str::from_utf8(number).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walk_goes_from_child_to_parent() {
        let parent = std::os::unix::process::parent_id();
        assert_eq!(parent_of(std::process::id()), Some(parent));
        assert_eq!(parent_of(0), None);
    }
}
