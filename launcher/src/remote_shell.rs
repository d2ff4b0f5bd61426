//! The command that starts an agent on another node.
//!
//! Only the agent's path and one flag appear in it. All else follows on the agent's standard input.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use memchr::memmem;
use muster_mapping::Host;
use serde::{Deserialize, Serialize};

use crate::scheduler::{Scheduler, call_back};

/// The first argument of an agent, and that of the remote shell built on libssh2.
pub(crate) const AGENT_FLAG: &str = "--muster-agent";
pub(crate) const LIBSSH2_FLAG: &str = "--muster-libssh2";

/// No X11, no terminal, no question that nobody could answer, and no long wait for a dead host.
const SSH_OPTIONS: [&str; 4] = ["-x", "-T", "-oBatchMode=yes", "-oConnectTimeout=10"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    Ssh,
    Libssh2,
    /// Every node is simulated on this machine.
    Fork,
    Scheduler(Scheduler),
}

impl Method {
    /// From a value of the `launcher` setting.
    pub fn named(name: &str) -> Self {
        match name {
            "libssh2" => Self::Libssh2,
            "fork" => Self::Fork,
            "slurm" => Self::Scheduler(Scheduler::Slurm),
            "pbs" => Self::Scheduler(Scheduler::Pbs),
            "lsf" => Self::Scheduler(Scheduler::Lsf),
            "sge" => Self::Scheduler(Scheduler::GridEngine),
            _ => Self::Ssh,
        }
    }

    /// The program that `--launcher-exec` replaces, if it runs one.
    pub fn program(self) -> Option<OsString> {
        match self {
            Self::Ssh => Some("ssh".into()),
            Self::Scheduler(scheduler) => Some(scheduler.starter()),
            Self::Libssh2 | Self::Fork => None,
        }
    }

    /// Whether only `mpiexec` can start agents this way.
    pub fn is_flat(self) -> bool {
        match self {
            Self::Ssh | Self::Libssh2 | Self::Fork => false,
            Self::Scheduler(scheduler) => scheduler != Scheduler::Slurm,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RemoteShell {
    pub method: Method,
    /// `None` is the running executable.
    pub program: Option<OsString>,
    /// The user's own, which come first because `ssh` keeps the first value of an option.
    pub arguments: Vec<OsString>,
    /// The absolute path of the agent on other nodes.
    pub agent: OsString,
}

impl RemoteShell {
    pub fn simulates_nodes(&self) -> bool {
        self.method == Method::Fork
    }

    /// What a message calls the process of [`Self::command`].
    pub(crate) fn name(&self) -> String {
        match (self.method, &self.program) {
            (Method::Fork, _) => "it".into(),
            (_, Some(program)) => program.display().to_string(),
            (_, None) => "libssh2".into(),
        }
    }

    /// The program and its arguments. `own_path` is that of the running executable.
    pub(crate) fn command(&self, host: &Host, own_path: &OsStr) -> Vec<OsString> {
        let program = self.program.as_deref().unwrap_or(own_path);
        let mut words = vec![program.to_owned()];
        match self.method {
            Method::Fork => words = vec![self.agent.clone()],
            Method::Libssh2 => {
                words.push(LIBSSH2_FLAG.into());
                words.extend(self.login(host, &[], &["--"]));
            }
            Method::Ssh if is_ssh(program) => words.extend(self.login(host, &SSH_OPTIONS, &["--"])),
            Method::Ssh => words.extend(self.login(host, &[], &[])),
            Method::Scheduler(scheduler) => {
                if scheduler == Scheduler::Pbs {
                    words.splice(..0, [own_path.into(), call_back::FLAG.into()]);
                }
                words.extend(self.arguments.iter().cloned());
                words.extend(scheduler.arguments(&host.name));
                words.push(match scheduler.uses_a_shell() {
                    true => quoted(&self.agent),
                    false => self.agent.clone(),
                });
            }
        }
        words.push(AGENT_FLAG.into());
        words
    }

    /// The arguments of anything like `rsh`, up to the agent's path.
    fn login(&self, host: &Host, options: &[&str], end_of_options: &[&str]) -> Vec<OsString> {
        let mut words = self.arguments.clone();
        words.extend(options.iter().map(OsString::from));
        words.extend(host.user.as_ref().map(|user| format!("-l{user}").into()));
        words.extend(host.port.map(|port| format!("-p{port}").into()));
        words.extend(end_of_options.iter().map(OsString::from));
        words.extend([host.name.clone().into(), quoted(&self.agent)]);
        words
    }
}

/// Whether it is `ssh` or, by its name, a wrapper that takes the same options.
fn is_ssh(program: &OsStr) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default();
    memmem::find(name.as_bytes(), b"ssh").is_some()
}

/// One word for `sh`, `csh` or `fish`, which agree on backslashes only outside quotes.
fn quoted(word: &OsStr) -> OsString {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+".contains(byte);
    if word.as_bytes().iter().all(is_plain) {
        return word.into();
    }
    let mut text = vec![b'\''];
    for &byte in word.as_bytes() {
        match byte {
            b'\'' | b'\\' | b'!' => text.extend([b'\'', b'\\', byte, b'\'']),
            _ => text.push(byte),
        }
    }
    text.push(b'\'');
    OsString::from_vec(text)
}
