//! Where this command is installed.
//!
//! The kernel names the running file, which an upgrade deletes, or first moves aside. A job that
//! spawns later needs the place where that file was, and where its successor is.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

/// The path at the first call, which every launcher and agent makes as it starts.
pub(crate) fn own_path() -> io::Result<&'static Path> {
    static AT_START: OnceLock<io::Result<PathBuf>> = OnceLock::new();
    let path = AT_START.get_or_init(|| {
        let running = env::current_exe()?;
        // An agent that is started from the deleted file is told the place as its name.
        let is_deleted = running.as_os_str().as_bytes().ends_with(b" (deleted)");
        let name = is_deleted.then(|| env::args_os().next()).flatten();
        let name = name.map(PathBuf::from).filter(|it| it.is_absolute());
        Ok(name.unwrap_or(running))
    });
    path.as_deref().map_err(|error| error.kind().into())
}
