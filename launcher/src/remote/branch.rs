//! One child in the tree: the remote shell that carries it, and the link through that shell.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_mapping::Host;
use muster_settings::text::reason;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::inheritance::{WARNINGS, own_environment};
use super::link::Link;
use super::protocol::Decoder;
use super::pulse::BEATS_PER_TIMEOUT;
use super::tunnel::Mouth;
use crate::node::search;
use crate::refusal::status;
use crate::remote_shell::RemoteShell;
use crate::sys::descriptors::{pipe, set_nonblocking};
use crate::sys::{
    Command, Interest, Poller, SpawnError, Spawner, Token, c_string, own_path, signals,
};

/// A login may take this many times the timeout.
const LOGIN_TIMEOUTS: u32 = 3;
/// How long a shell that has closed the link may take to exit, and so to tell why.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
/// How much of the end of a shell's standard error is kept, and how much of that is shown.
const KEPT_BYTES: usize = 2 << 10;
const SHOWN_LINES: usize = 3;

/// Dropping it kills the shell, and the agent takes the end of its input as the order to die.
pub(super) struct Branch<'a> {
    poller: &'a Poller,
    shell: &'a RemoteShell,
    /// `None` once it has been reaped.
    pub pid: Option<Pid>,
    pub link: Link<'a>,
    stderr: Option<File>,
    said: Vec<u8>,
    exit_due: Option<Instant>,
}

impl<'a> Branch<'a> {
    pub const DESCRIPTORS: u64 = 3;

    pub fn start(
        shell: &'a RemoteShell,
        host: &Host,
        spawner: &mut Spawner,
        poller: &'a Poller,
        token: Token,
    ) -> Result<Self, String> {
        if host.name.starts_with('-') {
            return Err("a remote shell would take its name for an option".into());
        }
        let own_path = own_path().map_err(|error| reason(&error))?;
        let words = shell.command(host, own_path.as_os_str());
        let program = words[0].display();
        let path = search(&words[0]).ok_or_else(|| {
            format!("{program} is not in PATH; install it, or see --launcher and --launcher-exec")
        })?;
        let arguments: Vec<CString> = words.iter().map(|word| c_string(&[word])).collect();
        let environment = own_environment();
        let mut spawn = || {
            let ((input, writer), (reader, output), (stderr, errors)) = (pipe()?, pipe()?, pipe()?);
            set_nonblocking(&stderr)?;
            poller.watch(&stderr, token, Interest::Read)?;
            let mut branch = Self {
                poller,
                shell,
                pid: None,
                link: Link::new((reader, writer), Decoder::new(true), poller, token)?,
                stderr: Some(stderr),
                said: Vec::new(),
                exit_due: None,
            };
            branch.pid = Some(spawner.spawn(&Command {
                path: &c_string(&[path.as_os_str()]),
                arguments: &arguments,
                environment: [&environment, &[]],
                directory: None,
                cpus: None,
                stdin: Some(input.as_fd()),
                stdout: output.as_fd(),
                stderr: errors.as_fd(),
                socket: None,
                ignored_signals: &WARNINGS,
            })?);
            Ok(branch)
        };
        spawn().map_err(|(SpawnError::Setup(error) | SpawnError::Exec(error))| {
            format!("cannot run {program}: {}", reason(&error))
        })
    }

    /// A branch with a tunnel in place of a shell.
    pub fn through(
        shell: &'a RemoteShell,
        mouth: Mouth,
        poller: &'a Poller,
        token: Token,
    ) -> io::Result<Self> {
        Ok(Self {
            poller,
            shell,
            pid: None,
            link: Link::new(mouth, Decoder::new(true), poller, token)?,
            stderr: None,
            said: Vec::new(),
            exit_due: None,
        })
    }

    pub fn has_greeted(&self) -> bool {
        !self.link.decoder.awaits_greeting
    }

    /// Reads both of the shell's outputs, and says whether more may be waiting on the link.
    pub fn receive(&mut self) -> bool {
        if let Some(stderr) = &self.stderr {
            match io::copy(&mut stderr.take(64 << 10), &mut self.said) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => self.close_stderr(),
            }
            self.said
                .drain(..self.said.len().saturating_sub(KEPT_BYTES));
        }
        let has_more = self.link.receive();
        if self.link.has_ended() {
            let patience = self.pid.map_or(Duration::ZERO, |_| EXIT_PATIENCE);
            self.exit_due.get_or_insert(Instant::now() + patience);
        }
        has_more
    }

    /// A login's banner explains nothing that happens after it.
    pub fn forget_banner(&mut self) {
        self.said.clear();
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.exit_due
    }

    /// Why it is time to give up, if it is.
    pub fn overdue(&self, now: Instant, timeout: Duration) -> Option<String> {
        let (timeouts, what) = match self.has_greeted() {
            true => (1, "it has been silent for"),
            false => (LOGIN_TIMEOUTS, "it has not answered in"),
        };
        if self.exit_due.is_some_and(|due| due <= now) {
            Some(self.with_last_words("the link has closed".into()))
        } else if self.link.silent_beats > timeouts * BEATS_PER_TIMEOUT {
            let seconds = (timeout * timeouts).as_secs_f64();
            let cause = format!("{what} {seconds} s (--network-timeout allows longer)");
            Some(self.with_last_words(cause))
        } else {
            None
        }
    }

    pub fn explain_exit(&self, exit: ExitStatus) -> String {
        let name = self.shell.name();
        let cause = self.with_last_words(match exit.signal() {
            Some(signal) => format!("{name} was killed by {}", signals::name(signal)),
            None => format!("{name} exited with status {}", exit.code().unwrap_or(0)),
        });
        if !self.has_greeted() && exit.code() == Some(status::NOT_FOUND.into()) {
            return cause + "; install Muster at the same path there, or see --prefix";
        }
        cause
    }

    pub fn with_last_words(&self, cause: String) -> String {
        let said = String::from_utf8_lossy(&self.said);
        let lines = said.lines().map(str::trim);
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
        match &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
            [] => cause,
            last => format!("{cause}: {}", last.join(" | ")),
        }
    }

    fn close_stderr(&mut self) {
        if let Some(stderr) = self.stderr.take() {
            self.poller.forget(stderr);
        }
    }
}

impl Drop for Branch<'_> {
    fn drop(&mut self) {
        self.close_stderr();
        if let Some(pid) = self.pid {
            // The group holds helpers too, such as the `ssh` to a jump host.
            let _ = killpg(pid, Signal::SIGKILL);
        }
    }
}
