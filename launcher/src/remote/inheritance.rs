//! What a remote shell or an agent is started with, whether by a branch or by a tunnel.

use std::env;
use std::ffi::CString;

use nix::sys::signal::Signal;

use crate::scheduler;
use crate::sys::c_string;

/// A scheduler may send these to every process of a job, which then still needs its links.
pub(super) const WARNINGS: [Signal; 3] = [Signal::SIGTERM, Signal::SIGUSR1, Signal::SIGUSR2];

pub(super) fn own_environment() -> Vec<CString> {
    env::vars_os()
        .filter(|(name, _)| !scheduler::would_garble_a_link(name))
        .map(|(name, value)| c_string(&[&name, "=".as_ref(), &value]))
        .collect()
}
