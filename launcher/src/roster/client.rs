//! Finds the launchers and asks them.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use muster_pmi_wire::adoption::split_words;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::{Answer, Job, NODE_PATIENCE, Question, call, name_prefix};
use crate::sys::process::{self, Status};
use crate::sys::signals;

/// For all launchers together.
const PATIENCE: Duration = NODE_PATIENCE.saturating_add(Duration::from_secs(3));

struct Launcher {
    id: u32,
    pid: Pid,
    socket: UnixStream,
}

/// The user's jobs on this machine, by id. If `ids` has any, only those.
pub fn list(ids: &[u32]) -> io::Result<Vec<Job>> {
    let launchers = launchers(|id| ids.is_empty() || ids.contains(&id))?;
    // All get to work before any is waited for.
    launchers.iter().for_each(|it| it.ask(&Question::List));
    let deadline = Instant::now() + PATIENCE;
    let listing = |launcher: &Launcher| {
        let problem = match Status::is_stopped(launcher.pid) {
            true => "its launcher is stopped",
            false => match launcher.answer(deadline) {
                Ok(Some(Answer::Job(job))) => return Some(job),
                Ok(None) => return None,
                Ok(Some(_)) | Err(_) => "its launcher does not answer",
            },
        };
        let words = split_words(&fs::read(format!("/proc/{}/cmdline", launcher.id)).ok()?);
        let words = words.iter().map(|word| word.to_string_lossy().into());
        Some(Job {
            id: launcher.id,
            launcher_pid: launcher.pid.as_raw() as u32,
            commands: vec![words.collect()],
            problem: Some(problem.into()),
            ..Job::default()
        })
    };
    Ok(launchers.iter().filter_map(listing).collect())
}

/// Signals one rank of the job `id`, or all. The error is a message.
pub fn signal(id: u32, rank: Option<u32>, signal: i32) -> Result<(), String> {
    let found = launchers(|other| other == id);
    let found = found.map_err(|error| format!("cannot look for jobs: {error}"))?;
    let absent = || format!("you have no job {id} on this machine; `muster ps` lists them");
    let launcher = found.first().ok_or_else(absent)?;
    if found.len() > 1 {
        let pids = Vec::from_iter(found.iter().map(|it| it.pid.to_string())).join(", ");
        return Err(format!(
            "jobs in several PID namespaces have the number {id}; \
             use `kill` on one of their launchers: {pids}"
        ));
    }
    if Status::is_stopped(launcher.pid) {
        let ends = signals::ENDING.iter().any(|&it| it as i32 == signal);
        if !(ends || matches!(signal, libc::SIGKILL | libc::SIGCONT)) {
            return Err(format!(
                "job {id} is stopped; continue it with `muster kill -s CONT {id}`"
            ));
        }
        process::signal(launcher.pid, libc::SIGCONT);
    }
    launcher.ask(&Question::Signal { rank, signal });
    match launcher.answer(Instant::now() + PATIENCE) {
        Ok(Some(Answer::Done)) => Ok(()),
        Ok(Some(Answer::Refused(why))) => Err(format!("job {id} {why}")),
        Ok(None) => Err(absent()),
        Ok(Some(Answer::Job(_))) | Err(_) => Err(format!(
            "the launcher of job {id} does not answer; `kill -9 {}` ends the job",
            launcher.pid
        )),
    }
}

/// Reads `TERM`, `SIGTERM`, `term` or `15`.
pub fn signal_number(text: &str) -> Option<i32> {
    if let Ok(number) = text.parse() {
        return (0..=libc::SIGRTMAX()).contains(&number).then_some(number);
    }
    let name = text.to_ascii_uppercase();
    let name = format!("SIG{}", name.strip_prefix("SIG").unwrap_or(&name));
    name.parse::<Signal>().ok().map(|signal| signal as i32)
}

fn launchers(is_wanted: impl Fn(u32) -> bool) -> io::Result<Vec<Launcher>> {
    let table = fs::read("/proc/net/unix")?;
    let (table, prefix) = (String::from_utf8_lossy(&table), name_prefix());
    // A name is listed once for each of its connections too.
    let names = table.lines().filter_map(|line| {
        let name = line.rsplit_once(" @")?.1;
        let id: u32 = name
            .strip_prefix(&prefix)?
            .split('.')
            .next()?
            .parse()
            .ok()?;
        is_wanted(id).then_some((id, name))
    });
    let reach = |(id, name)| call(name).map(|(socket, pid)| Launcher { id, pid, socket });
    let names: BTreeSet<_> = names.collect();
    Ok(names.into_iter().filter_map(reach).collect())
}

impl Launcher {
    fn ask(&self, question: &Question) {
        let question = serde_json::to_vec(question).expect("a question is plain data");
        // A launcher that has just ended shows as one with no answer.
        let _ = (&self.socket).write_all(&question);
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// `None` if the job has ended meanwhile.
    fn answer(&self, deadline: Instant) -> io::Result<Option<Answer>> {
        let left = deadline.saturating_duration_since(Instant::now());
        self.socket.set_nonblocking(false)?;
        (self.socket).set_read_timeout(Some(left.max(Duration::from_millis(100))))?;
        let mut bytes = Vec::new();
        match (&self.socket).read_to_end(&mut bytes) {
            Err(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(error),
            _ => match serde_json::from_slice(&bytes) {
                Err(error) if error.is_eof() => Ok(None),
                answer => Ok(Some(answer?)),
            },
        }
    }
}
