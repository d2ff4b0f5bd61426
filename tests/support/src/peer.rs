//! The outside programs that `scripts/install-peers` fetches.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{Job, repository};

/// Where the script installs, which it alone decides.
pub fn peers_directory() -> PathBuf {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let script = Job::new(repository("scripts/install-peers"));
        let answer = script.arg("--print-dir").run();
        answer.assert_success().stdout.trim_end().into()
    });
    DIRECTORY.clone()
}

/// Whether a test that lacks something must fail, where otherwise it is reported as ignored.
pub fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| value == "true")
}

/// Whether the system's Fortran compiler is there. No script fetches it.
pub fn has_gfortran() -> bool {
    has_command("gfortran")
}

pub fn has_command(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|directory| directory.join(name).exists())
}

/// The prefix of a peer such as `mpich-5`, if it is installed.
pub fn peer(name: &str) -> Option<PathBuf> {
    let prefix = peers_directory().join(name);
    prefix.join(".installed").exists().then_some(prefix)
}

/// The variables through which a peer that was unpacked outside its usual place finds its parts.
pub fn peer_variables(name: &str) -> Vec<(String, String)> {
    let file = peers_directory().join(name).join("variables");
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
