//! The `muster` process that unpacks the libraries, and builds the adapters onto another MPI.
//!
//! That may take a minute, so the node goes on with its loop meanwhile. The supplier prints the
//! root of its tree, and for another MPI then that one's library and the directories that lead to it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use muster_settings::text::reason;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::guide::GUIDE_PATH;
use crate::inherited::is_from_another_job;
use crate::job::Variables;
use crate::refusal::{Refusal, status};
use crate::sys::{Command, Lifeline, SpawnError, Spawner, c_string, own_path};

/// `muster` takes it, and then either nothing, or an `mpicc` and names of descriptions.
pub const SUPPLY_FLAG: &str = "--supply-libraries";

/// It ends the name of a description whose programs need only the C library.
pub const C_ONLY: &str = "-c";

/// Dropping it kills the process and its compilers.
pub(super) struct Supplier {
    /// `None` once it has been reaped.
    pid: Option<Pid>,
    stdout: File,
    stderr: File,
    _lifeline: Option<Lifeline>,
}

/// The root of the tree that this command is in, if it is in one.
pub(super) fn own_tree() -> Option<PathBuf> {
    let root = own_path().ok()?.parent()?.parent()?.to_owned();
    let is_listable = !root
        .as_os_str()
        .as_bytes()
        .iter()
        .any(|it| b":$".contains(it));
    (is_listable && root.join(GUIDE_PATH).exists()).then_some(root)
}

impl Supplier {
    /// It gets the programs' `variables` over this process's, for an `mpicc` may need the user's
    /// modules, which a login on another node lacks.
    pub fn start(
        arguments: &[OsString],
        variables: &Variables,
        spawner: &mut Spawner,
    ) -> Result<Self, Refusal> {
        let broken = |error| Refusal::system("cannot look for Muster's libraries", &error);
        let muster = own_path().map_err(broken)?.with_file_name("muster");
        let words = [OsString::from(&muster), SUPPLY_FLAG.into()];
        let words = words.iter().chain(arguments).map(|word| c_string(&[word]));
        let words: Vec<_> = words.collect();
        let mut environment: Variables = env::vars_os().chain(variables.clone()).collect();
        environment.retain(|name, _| !is_for_ranks_only(name));
        let entry = |(name, value): (&OsString, &OsString)| c_string(&[name, "=".as_ref(), value]);
        let environment: Vec<_> = environment.iter().map(entry).collect();
        let (stdout, stderr) = (scratch().map_err(broken)?, scratch().map_err(broken)?);
        let started = spawner.spawn(&Command {
            path: &words[0],
            arguments: &words,
            environment: [&environment, &[]],
            directory: None,
            cpus: None,
            stdin: None,
            stdout: stdout.as_fd(),
            stderr: stderr.as_fd(),
            socket: None,
            ignored_signals: &[],
        });
        let pid = started.map_err(|(SpawnError::Exec(error) | SpawnError::Setup(error))| {
            Refusal::usage(format!(
                "cannot run {}, which holds the libraries: {}; install it beside mpiexec",
                muster.display(),
                reason(&error)
            ))
        })?;
        Ok(Self {
            pid: Some(pid),
            stdout,
            stderr,
            _lifeline: Lifeline::to_group(pid).ok(),
        })
    }

    pub fn is(&self, pid: Pid) -> bool {
        self.pid == Some(pid)
    }

    /// The root and the other paths, from a supplier that has been reaped.
    pub fn finish(mut self, exit: ExitStatus) -> Result<(PathBuf, Vec<PathBuf>), Refusal> {
        self.pid = None;
        let answer = contents(&mut self.stdout);
        let lines = answer.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| !line.is_empty());
        let mut paths = lines.map(|line| Path::new(OsStr::from_bytes(line)).to_owned());
        if let Some(root) = paths.next().filter(|_| exit.success()) {
            return Ok((root, paths.collect()));
        }
        let complaint = String::from_utf8_lossy(&contents(&mut self.stderr)).into_owned();
        let lines = complaint.trim_start_matches("muster: ").lines();
        let lines: Vec<_> = lines.map(str::trim).filter(|it| !it.is_empty()).collect();
        Err(Refusal {
            status: exit
                .code()
                .map_or(status::FAILED, |it| (it as u8).max(status::FAILED)),
            message: match lines.is_empty() {
                true => format!("muster ended with {exit}"),
                false => lines.join("; "),
            },
        })
    }
}

impl Drop for Supplier {
    fn drop(&mut self) {
        if let Some(pid) = self.pid {
            let _ = killpg(pid, Signal::SIGKILL);
        }
    }
}

fn is_for_ranks_only(name: &OsStr) -> bool {
    let name = name.as_bytes();
    is_from_another_job(name)
        || matches!(name, b"LD_AUDIT" | b"LD_PRELOAD")
        || name.starts_with(b"LD_DEBUG")
}

fn scratch() -> io::Result<File> {
    Ok(memfd_create("supplier", MFdFlags::MFD_CLOEXEC)?.into())
}

fn contents(file: &mut File) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
    bytes
}
