//! Why a job was not started, and the exit statuses that are the launcher's own.

use std::fmt::Display;
use std::io::{self, Write};

use muster_settings::text::{ReadError, diagnosis};

pub(crate) mod status {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    pub(crate) const FAILED: u8 = 1;
    pub(crate) const USAGE: u8 = 2;
    /// `NO_OVER` cannot be met now.
    pub(crate) const NOT_IDLE: u8 = 75;
    /// Nor could it on the nodes that are up. Only a reservation tells this from the above.
    pub(crate) const TOO_FEW_UP: u8 = 69;
    pub(crate) const DEADLOCK: u8 = 123;
    pub(crate) const TIME_LIMIT: u8 = 124;
    pub(crate) const NOT_EXECUTABLE: u8 = 126;
    pub(crate) const NOT_FOUND: u8 = 127;

    /// What a shell reports for a process that a signal killed.
    pub(crate) const fn of_signal(signal: i32) -> u8 {
        128 + signal as u8
    }

    /// What a shell reports for this result of `waitpid`.
    pub(crate) fn of_exit(wait_status: i32) -> Option<u8> {
        let exit = ExitStatus::from_raw(wait_status);
        let code = exit.code().map(|code| code as u8);
        code.or(exit.signal().map(of_signal))
    }
}

#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: u8,
    pub message: String,
}

impl Refusal {
    /// The user asked for something wrong or impossible.
    pub fn usage(message: impl Display) -> Self {
        Self {
            status: status::USAGE,
            message: abridged(message.to_string()),
        }
    }

    /// Prints the message, and returns the status.
    pub fn tell(self) -> u8 {
        // Nobody is left to tell if this fails.
        let _ = io::stderr().write_all(crate::speaker::message(&self.message).as_bytes());
        self.status
    }

    /// The system would not do what the launcher needs.
    pub fn system(attempt: &str, error: &io::Error) -> Self {
        Self {
            status: status::FAILED,
            message: format!("{attempt}: {}", diagnosis(error)),
        }
    }
}

/// A message quotes the user's words, and one word may be a whole file. The cause is at one end.
fn abridged(mut message: String) -> String {
    const KEPT_AT_EACH_END: usize = 500;
    if message.len() > 4 * KEPT_AT_EACH_END {
        let start = message.floor_char_boundary(KEPT_AT_EACH_END);
        let end = message.floor_char_boundary(message.len() - KEPT_AT_EACH_END);
        message.replace_range(start..end, &format!(" [{} more bytes] ", end - start));
    }
    message
}

impl From<ReadError> for Refusal {
    fn from(error: ReadError) -> Self {
        Self::usage(error)
    }
}
