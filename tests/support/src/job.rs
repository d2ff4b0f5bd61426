//! Commands with a time limit.
//!
//! Each job leads its own process group and has a watchdog thread. If the limit passes, or the
//! test drops the job unfinished, the watchdog kills the job and its descendants by their ids.
//! After a normal end it kills nothing, so a test can still see what a launcher left behind.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Outcome, process};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

/// Variables by which the surrounding shell, launcher or scheduler would change a job.
const FOREIGN_PREFIXES: &[&str] = &[
    "MUSTER_", "PMI_", "PMIX_", "OMPI_", "MPICH_", "MPIEXEC_", "HYDRA_", "I_MPI_", "SLURM_",
    "PBS_", "LSB_", "LSF_", "SGE_", "SBATCH_", "SRUN_",
];
const FOREIGN_NAMES: &[&str] = &[
    "NP",
    "ALL_CPUS",
    "ALL_NODES",
    "ALL_LOCAL",
    "NO_LOCAL",
    "NO_OVER",
    "EXCLUDE",
    "BEOWULF_JOB_MAP",
    "PE_HOSTFILE",
    // Cargo sets it, and programs must find their libraries without.
    "LD_LIBRARY_PATH",
];

/// A command that has not started. Its input is empty and its output is collected.
#[must_use]
pub struct Job {
    command: Command,
    input: Option<Vec<u8>>,
    time_limit: Duration,
    collects_stdout: bool,
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(0);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if FOREIGN_NAMES.contains(&&*text)
                || FOREIGN_PREFIXES.iter().any(|start| text.starts_with(start))
            {
                command.env_remove(&name);
            }
        }
        Self {
            command,
            input: None,
            time_limit: DEFAULT_TIME_LIMIT,
            collects_stdout: true,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.with(|command| command.args(arguments))
    }

    /// Adds `-n count`.
    pub fn ranks(self, count: usize) -> Self {
        self.args(["-n", &count.to_string()])
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.with(|command| command.env(name, value))
    }

    pub fn env_remove(self, name: impl AsRef<OsStr>) -> Self {
        self.with(|command| command.env_remove(name))
    }

    pub fn current_dir(self, directory: impl AsRef<Path>) -> Self {
        self.with(|command| command.current_dir(directory))
    }

    /// Changes the underlying command: redirections, `pre_exec` and the like.
    pub fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    /// Writes these bytes to the job's standard input, then closes it.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self.piped_stdin()
    }

    /// Leaves standard input to the test: see [`Running::take_stdin`].
    pub fn piped_stdin(self) -> Self {
        self.with(|command| command.stdin(Stdio::piped()))
    }

    /// Leaves standard output to the test: see [`Running::take_stdout`].
    pub fn piped_stdout(mut self) -> Self {
        self.collects_stdout = false;
        self
    }

    /// Replaces the default limit of a minute.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Runs the job to its end. Panics if it cannot start or outlives its limit.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Starts the job. Panics if that fails.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.command.get_program()].into_iter();
        let words: Vec<_> = words.chain(self.command.get_args()).collect();
        let command = words.join(" ".as_ref()).to_string_lossy().into_owned();
        let started = Instant::now();
        let mut child = match self.start() {
            Ok(child) => child,
            Err(error) => panic!("cannot start `{command}`: {error}"),
        };
        if let Some(bytes) = self.input {
            let mut stdin = child.stdin.take().expect("input is piped");
            // A job need not read all its input.
            thread::spawn(move || stdin.write_all(&bytes));
        }
        let stdout = child.stdout.take_if(|_| self.collects_stdout);
        Running {
            stdout: Collector::start(stdout),
            stderr: Collector::start(child.stderr.take()),
            watchdog: Some(Watchdog::start(child.id(), self.time_limit)),
            deadline: started + self.time_limit,
            child,
            command,
            started,
        }
    }

    /// A program that this process has just written is busy while another test's child, between
    /// fork and exec, still holds the descriptor.
    fn start(&mut self) -> io::Result<Child> {
        let deadline = Instant::now() + self.time_limit;
        loop {
            match self.command.spawn() {
                Err(error)
                    if error.kind() == io::ErrorKind::ExecutableFileBusy
                        && Instant::now() < deadline =>
                {
                    thread::sleep(process::POLL_INTERVAL);
                }
                result => return result,
            }
        }
    }
}

/// A job that has started. Dropping it kills it, with its descendants.
pub struct Running {
    child: Child,
    command: String,
    started: Instant,
    deadline: Instant,
    stdout: Collector,
    stderr: Collector,
    watchdog: Option<Watchdog>,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals the job's first process only.
    pub fn signal(&self, signal: i32) {
        process::signal(self.pid(), signal);
    }

    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("needs Job::piped_stdin")
    }

    pub fn take_stdout(&mut self) -> ChildStdout {
        self.child.stdout.take().expect("needs Job::piped_stdout")
    }

    /// Waits until the job has printed `count` whole lines, and returns them.
    #[track_caller]
    pub fn wait_for_lines(&self, count: usize) -> Vec<String> {
        loop {
            let ended = self.stdout.has_ended() || Instant::now() > self.deadline;
            let text = self.stdout.text();
            if text.matches('\n').count() >= count {
                return text.lines().take(count).map(String::from).collect();
            }
            assert!(
                !ended,
                "`{}` did not print {count} lines\n--- stdout\n{text}--- stderr\n{}",
                self.command,
                self.stderr.text()
            );
            thread::sleep(process::POLL_INTERVAL);
        }
    }

    /// Waits for the job to exit and close its output. Panics if that outlasts its limit.
    #[track_caller]
    pub fn wait(self) -> Outcome {
        let outcome = self.wait_or_time_out();
        assert!(!outcome.timed_out, "{outcome}");
        outcome
    }

    /// Like [`Running::wait`], but reports an overrun in [`Outcome::timed_out`].
    pub fn wait_or_time_out(mut self) -> Outcome {
        let status = self.child.wait().expect("the job is our child");
        let elapsed = self.started.elapsed();
        // A process that has escaped the watchdog could hold the pipes open for ever.
        let patience = self.deadline.saturating_duration_since(Instant::now());
        process::eventually(patience + Duration::from_secs(1), || {
            self.stdout.has_ended() && self.stderr.has_ended()
        });
        Outcome {
            timed_out: self.watchdog.take().is_some_and(Watchdog::call_off),
            command: self.command.clone(),
            status,
            elapsed,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            stdout_bytes: self.stdout.bytes.lock().unwrap().clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.call_off();
            process::kill_tree(self.pid());
            let _ = self.child.wait();
        }
    }
}

struct Watchdog {
    leash: mpsc::Sender<()>,
    thread: JoinHandle<bool>,
}

impl Watchdog {
    fn start(pid: u32, limit: Duration) -> Self {
        let (leash, released) = mpsc::channel();
        let thread = thread::spawn(move || {
            let late = released.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            if late {
                process::kill_tree(pid);
            }
            late
        });
        Self { leash, thread }
    }

    /// Returns whether it had already killed the job.
    fn call_off(self) -> bool {
        drop(self.leash);
        self.thread.join().expect("the watchdog does not panic")
    }
}

/// Gathers what comes out of a pipe.
struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    thread: Option<JoinHandle<()>>,
}

impl Collector {
    fn start(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let thread = pipe.map(|mut pipe| {
            let bytes = Arc::clone(&bytes);
            thread::spawn(move || {
                let mut chunk = vec![0; 1 << 16];
                while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                    bytes.lock().unwrap().extend_from_slice(&chunk[..length]);
                }
            })
        });
        Self { bytes, thread }
    }

    fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_past_its_limit_is_killed_with_descendants_in_other_sessions() {
        let job = Job::new("sh").args(["-c", "setsid sleep 100 & echo $!; wait"]);
        let job = job.time_limit(Duration::from_secs(2)).spawn();
        let sleeper = job.wait_for_lines(1)[0].parse().unwrap();
        assert!(job.wait_or_time_out().timed_out);
        process::assert_all_end(&[sleeper]);
    }

    #[test]
    fn a_dropped_job_is_killed() {
        let pid = Job::new("sleep").arg("100").spawn().pid();
        assert!(!process::is_alive(pid));
    }
}
