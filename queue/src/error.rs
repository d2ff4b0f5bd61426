//! What the queue can fail with.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use muster_settings::text::{diagnosis, reason};

use crate::JobId;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The user asked for something wrong or impossible.
    #[error("{0}")]
    Usage(String),
    #[error("there is no job {0}\nhelp: `muster queue` lists the jobs")]
    NoSuchJob(JobId),
    #[error("cannot {attempt} {}: {}{}", path.display(), reason(cause), help(cause))]
    File {
        attempt: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(
        "{} is not private to this user\nhelp: remove it, or set MUSTER_QUEUE_DIR to another directory",
        .0.display()
    )]
    NotPrivate(PathBuf),
    #[error("cannot {0}: {cause}", cause = diagnosis(.1))]
    System(&'static str, io::Error),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// For `map_err`.
    pub fn file(attempt: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            attempt,
            path: path.into(),
            cause,
        }
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Usage(_) | Self::NoSuchJob(_) => 2,
            _ => 1,
        }
    }
}

pub(crate) fn is_disk_full(error: &io::Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded)
}

fn help(cause: &io::Error) -> &'static str {
    match cause.kind() {
        _ if is_disk_full(cause) => {
            "\nhelp: make room; `muster queue remove --ended` deletes the output of earlier jobs"
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "\nhelp: set MUSTER_QUEUE_DIR to a directory that you can write"
        }
        _ => "",
    }
}

pub(crate) fn conclude(result: Result<u8>) -> ExitCode {
    ExitCode::from(result.unwrap_or_else(|error| {
        tell(&error);
        error.status()
    }))
}

pub(crate) fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "muster: {message}");
}
