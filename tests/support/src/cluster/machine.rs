//! One machine: namespaces held by a shell that waits for the end of a pipe from this process.
//!
//! On a node that shell is process 1, so the kernel ends everything there when it exits.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Job, process};

pub(super) const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

const BOOT: &str = r#"
    set -e
    echo "$1" >/proc/sys/kernel/hostname
    mount -n -t tmpfs tmpfs /run
    mount -n -t tmpfs tmpfs /dev/shm
    mount -n -t overlay overlay -o "lowerdir=$2/usr" /usr
    mount -n -t overlay overlay -o "lowerdir=$3:/etc" /etc
    echo ready
    read -r
"#;

/// The files that every machine has on top of the real ones.
pub(super) struct Image {
    pub usr: Vec<PathBuf>,
    pub etc: PathBuf,
    pub home: PathBuf,
}

pub struct Machine {
    name: String,
    pub(super) number: usize,
    pub(super) holder: Child,
    has_own_pids: bool,
    home: PathBuf,
}

#[derive(Debug)]
pub struct Process {
    /// Its id for this test, as [`process::signal`] takes it.
    pub pid: u32,
    /// Its id on its own machine, which is what it would print.
    pub own_pid: u32,
    /// Its command line, with spaces between the words.
    pub command: String,
}

impl Machine {
    pub(super) fn boot(name: String, number: usize, image: &Image, has_own_pids: bool) -> Self {
        let mut holder = Command::new("unshare");
        holder.args(["--net", "--uts", "--mount"]);
        if has_own_pids {
            holder.args(["--pid", "--kill-child", "--mount-proc"]);
        }
        let layers = image.usr.iter().map(|path| format!("{}:", path.display()));
        holder.args(["bash", "-c", BOOT, "machine", &name]);
        holder.arg(layers.collect::<String>()).arg(&image.etc);
        holder.env_clear().env("PATH", SYSTEM_PATH);
        holder.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = holder.process_group(0).spawn().expect("unshare starts");
        let answer = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(answer.is_some(), "{name} did not boot");
        Self {
            name,
            number,
            holder,
            has_own_pids,
            home: image.home.clone(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A program that will run on this machine, in the job's directory.
    pub fn job(&self, program: impl AsRef<OsStr>) -> Job {
        if !self.has_own_pids {
            return self.host(Job::new(program));
        }
        // Only a new child can take ids from another namespace.
        let job = Job::new("nsenter").arg("--pid=/proc/1/ns/pid");
        self.host(job.arg(program))
    }

    /// Moves a job here, all but its process id: fit for the head, where that is the same.
    pub fn host(&self, job: Job) -> Job {
        job.with(|command| self.enter(command))
    }

    /// Like [`Machine::host`], for a plain command.
    pub fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let namespaces = ["net", "uts", "mnt"].map(|kind| {
            let path = format!("/proc/{}/ns/{kind}", self.holder.id());
            File::open(path).expect("the machine is up")
        });
        let check = |result| match result {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        let enter = move || {
            // Entering a mount namespace resets the directory.
            let mut directory = [0; libc::PATH_MAX as usize];
            // SAFETY: the buffer has the length that is given, and `getcwd` ends it with a NUL.
            unsafe {
                if libc::getcwd(directory.as_mut_ptr(), directory.len()).is_null() {
                    return Err(io::Error::last_os_error());
                }
                for namespace in &namespaces {
                    check(libc::setns(namespace.as_raw_fd(), 0))?;
                }
                check(libc::chdir(directory.as_ptr()))
            }
        };
        command.env("HOME", &self.home).env_remove("SSH_AUTH_SOCK");
        // SAFETY: the closure makes only system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(enter) }
    }

    /// Runs a shell script as the machine's administrator. It must succeed.
    #[track_caller]
    pub fn administer(&self, script: &str) {
        let job = self.job("sh").args(["-ec", script]);
        job.env("PATH", SYSTEM_PATH).run().assert_success();
    }

    /// Where this process finds the machine's own file with this absolute path.
    pub fn file(&self, path: &str) -> PathBuf {
        format!("/proc/{}/root{path}", self.holder.id()).into()
    }

    /// What runs here, but for the machine's own holder and daemons.
    pub fn processes(&self) -> Vec<Process> {
        const OWN: &[&str] = &["unshare --net", "bash -c \n", "sshd: /usr/sbin", "slurmd "];
        let mut processes = self.all_processes();
        processes.retain(|process| !OWN.iter().any(|own| process.command.starts_with(own)));
        processes
    }

    /// Panics unless all its [processes](Machine::processes) end within ten seconds.
    #[track_caller]
    pub fn assert_becomes_idle(&self) {
        process::eventually(Duration::from_secs(10), || self.processes().is_empty());
        let left = self.processes();
        assert!(left.is_empty(), "left on {}: {left:#?}", self.name);
    }

    /// On a node, all that has come through `sshd` descends from the process with this id.
    pub fn first_pid(&self) -> u32 {
        self.holder.id()
    }

    /// Whether the process with this id runs here.
    pub fn runs(&self, pid: u32) -> bool {
        network_of(pid).is_some_and(|network| Some(network) == network_of(self.holder.id()))
    }

    fn all_processes(&self) -> Vec<Process> {
        let own_network = network_of(self.holder.id()).expect("the machine is up");
        let describe = |pid| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            let ids = status.lines().find(|line| line.starts_with("NSpid:"))?;
            let words = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
            let command = String::from_utf8_lossy(&words).replace('\0', " ");
            Some(Process {
                pid,
                own_pid: ids.rsplit('\t').next()?.parse().ok()?,
                command: command.trim_end().into(),
            })
        };
        let here = process::all().filter(|&pid| network_of(pid).as_ref() == Some(&own_network));
        here.filter_map(describe).collect()
    }
}

fn network_of(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/ns/net")).ok()
}

impl Drop for Machine {
    fn drop(&mut self) {
        if !self.has_own_pids && process::is_alive(self.holder.id()) {
            for left in self.all_processes() {
                process::signal(left.pid, libc::SIGKILL);
            }
        }
        // This closes the pipe first.
        let _ = self.holder.wait();
    }
}
