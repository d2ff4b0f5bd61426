//! Ranks that are shell scripts, and checks that the tests share.

use std::fs;
use std::time::Duration;

use support::{Job, Outcome, binary, mpiexec};

/// Long enough for anything that should happen at once, on a busy machine.
pub const SOON: Duration = Duration::from_secs(20);

/// `init`, `barrier` and `finalize` speak PMI as an MPI library would.
const PRELUDE: &str = r#"
rank=${PMI_RANK:-$MPI_LOCALRANKID}
pmi() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
init() { pmi init pmi_version=1 pmi_subversion=1; }
barrier() { pmi barrier_in; }
finalize() { pmi finalize; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }
"#;

/// `mpiexec FLAGS sh -c SCRIPT`. The flags are split at spaces.
pub fn ranks(flags: &str, script: &str) -> Job {
    with_script(with_flags(flags), script)
}

pub fn with_flags(flags: &str) -> Job {
    mpiexec().args(flags.split_whitespace())
}

pub fn with_script(job: Job, script: &str) -> Job {
    job.args(["sh", "-c", &format!("{PRELUDE}{script}")])
}

/// A shell command in which `$mpiexec` is the launcher.
pub fn shell(script: &str) -> Job {
    Job::new("sh")
        .args(["-c", script])
        .env("mpiexec", binary("mpiexec"))
}

pub fn host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname")
        .unwrap()
        .trim()
        .into()
}

/// The job printed one line on stderr, which is the launcher's and holds `text`.
#[track_caller]
pub fn assert_message(outcome: &Outcome, code: i32, text: &str) {
    outcome.assert_code(code).assert_stderr_contains(text);
    let is_one_line = outcome.stderr.lines().count() == 1;
    assert!(
        is_one_line && outcome.stderr.starts_with("mpiexec: "),
        "{outcome}"
    );
}

/// The job's one message is that `rank` did `cause`.
#[track_caller]
pub fn assert_blames(outcome: &Outcome, code: i32, rank: u32, cause: &str) {
    assert_message(outcome, code, &format!("rank {rank} on {} {cause}", host()));
}

/// The job was refused before anything ran.
#[track_caller]
pub fn assert_refused(outcome: &Outcome, text: &str) {
    assert_message(outcome.assert_stdout(""), 2, text);
}

/// A line of `/proc/PID/status`, without its name.
pub fn process_status(pid: u32, field: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().trim().into()
}

/// The process ids in these lines.
pub fn pids(lines: &[String]) -> Vec<u32> {
    let words = lines.iter().flat_map(|line| line.split_whitespace());
    words.map(|word| word.parse().unwrap()).collect()
}
