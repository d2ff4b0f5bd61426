//! Runs one command under a time limit, and times it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// How long a launcher gets to take its ranks with it.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Finished {
    pub(crate) stdout: String,
    pub(crate) elapsed: Duration,
}

/// Fails unless the command exits with 0 in time.
pub(crate) fn run(command: &mut Command, limit: Duration) -> Result<Finished> {
    // Files, because a rank that outlives its launcher would hold a pipe open.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let start = Instant::now();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let is_in_time = exits_within(&child, limit)?;
    let elapsed = start.elapsed();
    if !is_in_time {
        // SAFETY: `kill` touches no memory, and the id is still the child's, since it is not reaped.
        unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) };
        exits_within(&child, GRACE)?;
        child.kill()?;
    }
    let status = child.wait()?;
    if !is_in_time {
        bail!("stopped at the time limit of {limit:?}");
    }
    if !status.success() {
        let complaints = text_of(stderr)?;
        let first: Vec<_> = complaints
            .lines()
            .filter(|line| line.contains(char::is_alphabetic))
            .take(3)
            .collect();
        bail!("{status}: {}", first.join(" / "));
    }
    Ok(Finished {
        stdout: text_of(stdout)?,
        elapsed,
    })
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Sleeps on a pidfd, which wakes at the very exit and takes no CPU from the job.
fn exits_within(child: &Child, limit: Duration) -> io::Result<bool> {
    // SAFETY: `pidfd_open` takes two integers and touches no memory.
    let descriptor = unsafe { libc::syscall(libc::SYS_pidfd_open, child.id(), 0) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call has just made this descriptor, and nothing else owns it.
    let descriptor = unsafe { OwnedFd::from_raw_fd(descriptor as i32) };
    let mut entry = libc::pollfd {
        fd: descriptor.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `entry` is the one writable entry that the count announces.
    match unsafe {
        libc::poll(
            &mut entry,
            1,
            limit.as_millis().try_into().unwrap_or(i32::MAX),
        )
    } {
        ..0 => Err(io::Error::last_os_error()),
        ready => Ok(ready > 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(script: &str, limit: Duration) -> String {
        run(Command::new("sh").args(["-c", script]), limit)
            .err()
            .unwrap()
            .to_string()
    }

    #[test]
    fn a_job_that_fails_or_hangs_gives_no_figure() {
        assert_eq!(
            failure("echo wrong >&2; exit 3", Duration::from_secs(30)),
            "exit status: 3: wrong"
        );
        assert_eq!(
            failure("exec sleep 99", Duration::from_millis(50)),
            "stopped at the time limit of 50ms"
        );
    }
}
