//! A node's part in `--profile`.
//!
//! The profiling library and the ranks' records are files in memory, which ranks open through
//! `/proc`. So a node needs no disk, nothing is left behind, and a record outlives its rank.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use muster_abi_profile::{LIBRARY, Measurements, Place, VARIABLE};
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::program::Program;
use crate::job::Variables;
use crate::sys::c_string;
use crate::sys::clock::monotonic_nanoseconds;

const STATIC_TLS: &str = "glibc.rtld.optional_static_tls=";
/// With an auditor, the loader sizes static TLS before it has seen the program's libraries.
const STATIC_TLS_BYTES: u32 = 32 << 10;

pub(super) struct Recorder {
    job_size: u32,
    /// The `fd` directory of this process.
    directory: String,
    library: File,
    records: File,
    /// When each of the node's ranks was started.
    starts: Vec<u64>,
}

impl Recorder {
    pub fn new(job_size: u32, local_ranks: usize) -> io::Result<Self> {
        let in_memory = |name| memfd_create(name, MFdFlags::MFD_CLOEXEC).map(File::from);
        let (mut library, records) = (in_memory("muster-profiler")?, in_memory("muster-profile")?);
        library.write_all(LIBRARY)?;
        records.set_len(Place::new(job_size, local_ranks).offset)?;
        Ok(Self {
            job_size,
            directory: format!("/proc/{}/fd", fs::read_link("/proc/self")?.display()),
            library,
            records,
            starts: vec![0; local_ranks],
        })
    }

    fn path_of(&self, file: &File) -> String {
        format!("{}/{}", self.directory, file.as_raw_fd())
    }

    /// Makes a program's loader take the library.
    pub fn equip(&self, program: &mut Program) {
        let inherited = |name| program.variable(name).unwrap_or_default();
        // That of an enclosing job would count every call a second time.
        let is_kept = |auditor: &[u8]| !auditor.starts_with(b"/proc/");
        let auditors = extended(
            &inherited("LD_AUDIT"),
            is_kept,
            &self.path_of(&self.library),
        );
        let mut variables = Variables::from([("LD_AUDIT".into(), auditors)]);

        let tunables = inherited("GLIBC_TUNABLES");
        if !tunables.to_string_lossy().contains(STATIC_TLS) {
            let room = format!("{STATIC_TLS}{STATIC_TLS_BYTES}");
            let tunables = extended(&tunables, |_| true, &room);
            variables.insert("GLIBC_TUNABLES".into(), tunables);
        }
        program.set(variables);
    }

    /// Returns the variable for a rank that is about to start.
    pub fn begin(&mut self, index: usize) -> CString {
        self.starts[index] = monotonic_nanoseconds();
        let place = Place::new(self.job_size, index).in_file(&self.path_of(&self.records));
        c_string(&[VARIABLE.as_ref(), "=".as_ref(), place.as_ref()])
    }

    /// What a rank that has just ended has done.
    pub fn end(&self, index: usize) -> io::Result<Measurements> {
        let life = self.starts[index]..monotonic_nanoseconds();
        let place = Place::new(self.job_size, index);
        let mut record = vec![0; place.length];
        self.records.read_exact_at(&mut record, place.offset)?;
        Ok(Measurements::read(&record, life))
    }
}

/// Some of the items of a list with colons, and one more.
fn extended(list: &OsStr, is_kept: impl Fn(&[u8]) -> bool, last: &str) -> OsString {
    let items = list.as_bytes().split(|&byte| byte == b':');
    let kept = items.filter(|item| !item.is_empty() && is_kept(item));
    let all: Vec<_> = kept.chain([last.as_bytes()]).collect();
    OsStr::from_bytes(&all.join(&b':')).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_settings_know_the_variable() {
        assert_eq!(super::VARIABLE, muster_settings::PROFILE_VARIABLE);
    }
}
