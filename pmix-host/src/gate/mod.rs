//! The process that owns the node's PMIx port, and looks after the server behind it.

mod caller;
mod relay;

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use muster_settings::text::reason;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;
use nix::unistd::{mkdir, mkdtemp};

use crate::brief::{own_command, start_reporter};
use crate::{Brief, Lobby, Report, Reports};
use caller::Caller;
use relay::{News, Relay};

/// Less than a rank waits for its first answer.
const START: Duration = Duration::from_secs(30);
/// For killed ranks to go, after which they can make no more files.
const LAST_CALLS: Duration = Duration::from_secs(1);
/// For libpmix to shut down, which has been seen to hang.
const SHUTDOWN: Duration = Duration::from_secs(3);
/// How long a gate that has been dismissed may take to go.
pub const LONGEST_END: Duration = Duration::from_secs(6);

struct Server {
    process: Child,
    reports: Reports,
    /// For its files and the ranks'.
    directory: PathBuf,
    segments: Vec<PathBuf>,
    started: Instant,
    port: Option<u16>,
}

struct Gate<'a> {
    brief: &'a Brief,
    lobby: Lobby,
    relays: Vec<Relay>,
    server: Option<Server>,
    /// The launcher has been told to end the job, and calls are left waiting until it has.
    has_failed: bool,
}

pub(crate) fn run(brief: &Brief) -> io::Result<()> {
    let mut gate = Gate {
        brief,
        lobby: brief.take_lobby()?,
        relays: Vec::new(),
        server: None,
        has_failed: false,
    };
    loop {
        if let Err(error) = gate.admit_ranks() {
            gate.fail(error.into());
        }
        gate.hear_server();
        gate.relay();
        if gate.wait(true, gate.deadline())? {
            break;
        }
    }
    let deadline = Instant::now() + LAST_CALLS;
    while gate.relays.iter().any(Relay::is_open) && Instant::now() < deadline {
        gate.wait(false, Some(deadline))?;
        gate.relay();
    }
    Ok(())
}

/// Returns those that are ready.
fn wait_for(files: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<Vec<bool>> {
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let timeout = left.and_then(|left| PollTimeout::try_from(left.as_millis() + 1).ok());
    match poll(files, timeout) {
        Ok(_) | Err(nix::Error::EINTR) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(files.iter().map(|file| file.any() != Some(false)).collect())
}

impl Gate<'_> {
    /// Says whether the gate has been dismissed.
    fn wait(&mut self, is_on_duty: bool, deadline: Option<Instant>) -> io::Result<bool> {
        let launcher = io::stdout();
        let mut own = Vec::new();
        if is_on_duty {
            own.push(launcher.as_fd());
            own.extend(self.lobby.files().filter(|_| !self.has_failed));
            let server = self.server.as_ref().map(|server| &server.reports);
            own.extend(server.filter(|it| !it.has_ended()).map(AsFd::as_fd));
        }
        let own = own.into_iter().map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let mut files: Vec<_> = own.collect();
        let mut owners = vec![None; files.len()];
        for (index, relay) in self.relays.iter().enumerate() {
            files.extend(relay.interests());
            owners.resize(files.len(), Some(index));
        }
        let ready = wait_for(&mut files, deadline)?;
        for (owner, _) in owners.into_iter().zip(&ready).filter(|(_, is)| **is) {
            owner.inspect(|&index| self.relays[index].is_ready = true);
        }
        Ok(is_on_duty && ready[0])
    }

    fn deadline(&self) -> Option<Instant> {
        let lobby = self.lobby.deadline().filter(|_| !self.has_failed);
        lobby.into_iter().chain(self.start_deadline()).min()
    }

    fn start_deadline(&self) -> Option<Instant> {
        let server = self.server.as_ref()?;
        (server.port.is_none() && !self.has_failed).then_some(server.started + START)
    }

    fn fail(&mut self, report: Report) {
        if !std::mem::replace(&mut self.has_failed, true) {
            report.send();
        }
    }

    fn admit_ranks(&mut self) -> io::Result<()> {
        while !self.has_failed
            && let Some(call) = self.lobby.take_rank(Instant::now())?
        {
            self.relays.push(Relay::new(call));
            if self.server.is_none() {
                self.server = Some(Server::start(self.brief)?);
            }
        }
        Ok(())
    }

    fn hear_server(&mut self) {
        let Some(server) = &mut self.server else {
            return;
        };
        let mut failure = None;
        for report in server.reports.take() {
            match report {
                Report::Serving(port) => {
                    server.port = Some(port);
                    report.send();
                }
                Report::Failed(text) => failure = failure.or(Some(text)),
                Report::Notice(_) => report.send(),
            }
        }
        if server.reports.has_ended() {
            let status = server.process.wait().map(|status| status.to_string());
            let status = status.unwrap_or_default();
            failure = failure.or(Some(format!("the PMIx server has ended, with {status}")));
        }
        if self.start_deadline().is_some_and(|at| at <= Instant::now()) {
            let seconds = START.as_secs();
            failure = failure.or(Some(format!("libpmix has not started in {seconds} s")));
        }
        if let Some(text) = failure {
            self.fail(Report::Failed(text));
        }
    }

    fn relay(&mut self) {
        let port = self.server.as_ref().and_then(|server| server.port);
        let port = port.filter(|_| !self.has_failed);
        let mut failure = None;
        self.relays.retain_mut(|relay| {
            let news = relay.advance(port);
            if let Some(server) = &mut self.server {
                server.segments.append(&mut relay.segments);
            }
            match news {
                News::None => {}
                News::Gone => return false,
                News::TurnedAway(cause) => failure = Some(cause),
            }
            true
        });
        if let Some(cause) = failure {
            // If the server has died, that is the better story.
            self.hear_server();
            self.fail(Report::Failed(format!(
                "the PMIx server has turned a rank away ({cause}); the rank must run as the same \
                 user, and MUSTER_PMIX_LIBRARY can name a libpmix that suits its Open MPI"
            )));
        }
    }
}

fn make_directory(brief: &Brief, caller: &Caller) -> io::Result<PathBuf> {
    let place = caller.variable("TMPDIR").filter(|it| !it.is_empty());
    let place = place.map_or_else(env::temp_dir, PathBuf::from);
    let template = std::path::absolute(place.join("muster-pmix-XXXXXX"))?;
    let (path, made) = match brief.directory.as_ref().map(Path::new) {
        Some(path) => (path, mkdir(path, Mode::S_IRWXU).map(|()| path.into())),
        None => (&*template, mkdtemp(&template)),
    };
    made.map_err(|errno| {
        let (path, why) = (path.display(), reason(&errno.into()));
        io::Error::other(format!("cannot make {path}: {why}; set TMPDIR"))
    })
}

impl Server {
    fn start(brief: &Brief) -> io::Result<Self> {
        let caller = Caller::find(&brief.namespace);
        let directory = make_directory(brief, &caller)?;
        let mut command = own_command();
        command.arg(brief.library.clone().unwrap_or(caller.library().into()));
        command.arg(&directory).env_clear();
        command.envs(caller.into_server_environment());
        let started = start_reporter(command).inspect_err(|_| drop(fs::remove_dir(&directory)));
        started.map(|(process, reports)| Self {
            process,
            reports,
            directory,
            segments: Vec::new(),
            started: Instant::now(),
            port: None,
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.reports.dismiss();
        let deadline = Instant::now() + SHUTDOWN;
        while !self.reports.has_ended() && Instant::now() < deadline {
            let output = PollFd::new(self.reports.as_fd(), PollFlags::POLLIN);
            let _ = wait_for(&mut [output], Some(deadline));
            self.reports.take();
        }
        // Neither can fail in a way that could be mended now.
        let _ = self.process.kill().and_then(|()| self.process.wait());
        let _ = fs::remove_dir_all(&self.directory);
        self.segments.iter().for_each(|it| _ = fs::remove_file(it));
    }
}
