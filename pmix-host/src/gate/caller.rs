//! Finds the libpmix that a rank has loaded, and the environment in which it works.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};

use muster_pmix::{FILE_NAME, Mapped, SONAME};

use crate::is_of_one_job;
use crate::variables::{SECURITY, STORE};

/// The rank may have found these by its RPATH, which the server does not share.
const DEPENDENCIES: [&str; 3] = ["libevent", "libhwloc", "libopen-pal"];

/// Open MPI 4 has a whole PMIx 3 in the second, unless it was built with another.
const LIBRARIES: [&str; 2] = [FILE_NAME, "mca_pmix_pmix3x.so"];

/// A process of the job on this machine.
pub(super) struct Caller {
    environment: BTreeMap<OsString, OsString>,
    mapped: Mapped,
}

impl Caller {
    /// Prefers one that has loaded libpmix. Without `/proc`, this process has to do.
    pub fn find(namespace: &str) -> Self {
        let mut found = Self {
            environment: env::vars_os().collect(),
            mapped: Mapped::default(),
        };
        let mark = format!("PMIX_NAMESPACE={namespace}");
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        for pid in processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            let entries = || environment.split(|&byte| byte == 0);
            if entries().any(|entry| entry == mark.as_bytes()) {
                found = Self {
                    environment: entries().filter_map(name_and_value).collect(),
                    mapped: Mapped::by(pid),
                };
                if found.own_library().is_some() {
                    break;
                }
            }
        }
        found
    }

    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment.get(OsStr::new(name))
    }

    fn own_library(&self) -> Option<&Path> {
        LIBRARIES.iter().find_map(|name| self.mapped.file(name))
    }

    pub fn library(&self) -> &Path {
        self.own_library().unwrap_or(Path::new(SONAME))
    }

    pub fn into_server_environment(self) -> BTreeMap<OsString, OsString> {
        let own = self.variable("LD_LIBRARY_PATH").into_iter();
        let found = (DEPENDENCIES.iter()).filter_map(|it| self.mapped.file(it)?.parent());
        let places = own.flat_map(env::split_paths).chain(found.map(Into::into));
        let places = env::join_paths(places);
        let mut environment = self.environment;
        environment.retain(|name, _| {
            name != "LD_PRELOAD" && name != "LD_AUDIT" && !is_of_one_job(name.as_bytes())
        });
        environment.extend(places.map(|places| ("LD_LIBRARY_PATH".into(), places)));
        environment.insert("PMIX_MCA_gds".into(), STORE.into());
        environment.insert("PMIX_MCA_psec".into(), SECURITY.into());
        environment
    }
}

fn name_and_value(entry: &[u8]) -> Option<(OsString, OsString)> {
    let mut parts = entry.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}
