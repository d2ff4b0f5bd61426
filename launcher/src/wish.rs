//! Idle CPUs for a command that has not started.
//!
//! All of it reads this process's variables and directory, as the command would.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use muster_mapping::beowulf::Choice;
use muster_settings::RESERVATION_VARIABLE;

use crate::cli::{Purpose, Request};
use crate::job_map::{self, Claims, Need};
use crate::plan;
use crate::refusal::{Refusal, status};

/// Why there is no map.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unmet {
    /// 75 if CPUs are not idle now, 2 if the request is wrong or can never be met, else 1.
    pub status: u8,
    pub message: String,
    /// With 75: the nodes that are up would not do even if they were idle.
    pub lacks_nodes: bool,
}

impl From<Refusal> for Unmet {
    fn from(Refusal { status, message }: Refusal) -> Self {
        let lacks_nodes = status == status::TOO_FEW_UP;
        Self {
            status: if lacks_nodes {
                status::NOT_IDLE
            } else {
                status
            },
            message,
            lacks_nodes,
        }
    }
}

/// The CPUs that a command would want under `NO_OVER`.
pub struct Wish {
    /// Those of `mpiexec`, if it is the command.
    arguments: Option<Vec<OsString>>,
}

impl Wish {
    /// The flags of `mpiexec`, `mpirun` and `muster run` count. For any other command only the
    /// variables do, and without them it wants one CPU.
    pub fn of_command(command: &[OsString]) -> Result<Self, Unmet> {
        let name = command.first().and_then(|path| Path::new(path).file_name());
        let arguments = match (name.and_then(|name| name.to_str()), command) {
            (Some("mpiexec" | "mpirun"), [_, rest @ ..]) => Some(rest.to_vec()),
            (Some("muster"), [_, run, rest @ ..]) if run == "run" => Some(rest.to_vec()),
            _ => None,
        };
        let wish = Self { arguments };
        job_map::choices(&wish.request(Purpose::Reserve)?)?;
        Ok(wish)
    }

    /// Whether it would fit if every node were up and idle.
    pub fn could_ever_fit(&self) -> Result<Need, Unmet> {
        Ok(self.pursue(Purpose::Imagine)?.claims.need)
    }

    /// The calling thread must outlast the reservation.
    pub fn reserve(&self) -> Result<Reservation, Unmet> {
        self.pursue(Purpose::Reserve)
    }

    fn request(&self, purpose: Purpose) -> Result<Request, Refusal> {
        let parsed = self.arguments.clone().map(Request::parse).transpose()?;
        let parsed = parsed.filter(|request| request.query.is_none());
        let mut request = parsed.unwrap_or_else(Request::of_no_flags);
        request.purpose = purpose;
        Ok(request)
    }

    fn pursue(&self, purpose: Purpose) -> Result<Reservation, Unmet> {
        let (ticket, claims) = plan::claims(&self.request(purpose)?)?;
        Ok(Reservation { ticket, claims })
    }
}

/// CPUs that only the jobs of one command may use. Dropping it gives them back.
pub struct Reservation {
    ticket: u64,
    claims: Claims,
}

impl Reservation {
    pub fn cpus(&self) -> u32 {
        self.claims.need.cpus
    }

    /// Has the jobs that `command` starts use these CPUs, and no busy ones.
    pub fn lend_to(&self, command: &mut Command) {
        command.env(RESERVATION_VARIABLE, format!("{:x}", self.ticket));
        command.env(Choice::NoOver.variable(), "1");
    }

    /// Other nodes drop their claims if this is not called for a network timeout or so.
    pub fn keep_alive(&self) {
        self.claims.probes.keep_alive();
    }
}
