//! The program that servers and keepers run.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use crate::sys;

/// `muster`, detached from this process.
pub(crate) fn own_program() -> Command {
    let mut command = Command::new(own_path());
    command.arg0("muster").current_dir("/");
    (command.stdin(Stdio::null()).stdout(Stdio::null())).stderr(Stdio::null());
    sys::detach(&mut command);
    command
}

/// Keepers have other nodes run their own path, so after an upgrade they must be the new file.
pub(crate) fn own_path() -> PathBuf {
    static AT_START: OnceLock<Option<PathBuf>> = OnceLock::new();
    let path = AT_START.get_or_init(|| std::env::current_exe().ok());
    let path = path.clone().filter(|path| path.exists());
    path.unwrap_or("/proc/self/exe".into())
}
