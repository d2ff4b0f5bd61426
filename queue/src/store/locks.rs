//! Who does what at present. Each role is a lock on one byte of an empty file.
//!
//! The kernel frees a lock when its process ends or the machine restarts, so none is ever stale,
//! and it tells who holds one. Closing any descriptor of the file would free all of this process's
//! locks, so a process opens its queue once.

use std::fs::File;
use std::io;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

use crate::JobId;
use crate::error::{Error, Result};
use crate::sys;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Role {
    Server,
    Submitter,
    /// The one process that may start the job and record its end.
    Keeper(JobId),
}

pub(crate) struct Locks(pub(super) File);

#[must_use]
pub(crate) struct Held<'a>(&'a Locks, Role);

impl Locks {
    pub fn try_take(&self, role: Role) -> Result<Option<Held<'_>>> {
        match fcntl(&self.0, FcntlArg::F_SETLK(&range(role, libc::F_WRLCK))) {
            Ok(_) => Ok(Some(Held(self, role))),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(failure(error)),
        }
    }

    pub fn take(&self, role: Role) -> Result<Held<'_>> {
        self.wait_for(role, libc::F_WRLCK)
    }

    /// Waits until nobody has the role, and keeps it vacant.
    pub fn await_vacancy(&self, role: Role) -> Result<Held<'_>> {
        self.wait_for(role, libc::F_RDLCK)
    }

    /// Whether another process has the role.
    pub fn is_taken(&self, role: Role) -> Result<bool> {
        Ok(self.holder(role)?.is_some())
    }

    /// Makes the holder look at the files again, and says whether there is one.
    pub fn ring(&self, role: Role) -> Result<bool> {
        Ok(self.holder(role)?.map(sys::ring).is_some())
    }

    fn holder(&self, role: Role) -> Result<Option<libc::pid_t>> {
        let mut found = range(role, libc::F_RDLCK);
        fcntl(&self.0, FcntlArg::F_GETLK(&mut found)).map_err(failure)?;
        Ok((i32::from(found.l_type) != libc::F_UNLCK).then_some(found.l_pid))
    }

    fn wait_for(&self, role: Role, kind: i32) -> Result<Held<'_>> {
        fcntl(&self.0, FcntlArg::F_SETLKW(&range(role, kind))).map_err(failure)?;
        Ok(Held(self, role))
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let _ = fcntl(&self.0.0, FcntlArg::F_SETLK(&range(self.1, libc::F_UNLCK)));
    }
}

fn range(role: Role, kind: i32) -> libc::flock {
    libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: match role {
            Role::Server => 0,
            Role::Submitter => 1,
            Role::Keeper(id) => 2 + i64::from(id),
        },
        l_len: 1,
        l_pid: 0,
    }
}

fn failure(error: Errno) -> Error {
    Error::Failed(format!(
        "cannot lock the queue: {}\n\
         help: set MUSTER_QUEUE_DIR to a directory on a file system that has locks",
        muster_settings::text::reason(&io::Error::from(error))
    ))
}
