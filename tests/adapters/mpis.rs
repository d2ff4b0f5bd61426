//! The MPIs under test, and programs built by their wrappers.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use support::{Job, binary, build_directory, direct, peer, peer_variables, repository};

pub struct Mpi {
    /// That of a peer, or `muster`.
    pub name: &'static str,
    /// Part of what `MPI_Get_library_version` gives.
    pub vendor: &'static str,
    /// Whether the system's gfortran can read its modules.
    pub has_modules: bool,
}

const fn mpi(name: &'static str, vendor: &'static str, has_modules: bool) -> Mpi {
    Mpi {
        name,
        vendor,
        has_modules,
    }
}

pub static MUSTER: Mpi = mpi("muster", "Muster", true);
/// Debian's wrappers record no run path, so the loader does not find their programs' libraries.
pub static MPICH_4: Mpi = mpi("mpich-4", "MPICH", true);
pub static OPEN_MPI_4: Mpi = mpi("openmpi-4", "Open MPI", true);
/// The programs of conda-forge's are given one.
pub static MPICH_5: Mpi = mpi("mpich-5", "MPICH", false);
pub static OPEN_MPI_5: Mpi = mpi("openmpi-5", "Open MPI", true);
pub static INTEL_MPI: Mpi = mpi("intel-mpi", "Intel(R) MPI", false);

/// These keep the other MPIs off the network, and have their wrappers use the system's compilers.
const VARIABLES: [(&str, &str); 10] = [
    ("UCX_TLS", "self,sm"),
    ("OMPI_MCA_pml", "ob1"),
    // Open MPI 5 takes it for its `sm`.
    ("OMPI_MCA_btl", "self,vader,tcp"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("FI_PROVIDER", "tcp"),
    ("FI_TCP_IFACE", "lo"),
    ("MPICH_CC", "cc"),
    ("MPICH_FC", "gfortran"),
    ("OMPI_CC", "cc"),
    ("OMPI_FC", "gfortran"),
];

/// A job may have to wait while others have adapters built.
pub const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Optimizing adapters would take three times as long.
pub static QUICK_COMPILER: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = build_directory().join("quick-cc");
    fs::write(&path, "#!/bin/sh\nexec cc \"$@\" -O0\n").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
});

pub fn mpiexec() -> Job {
    adapting(support::mpiexec())
}

/// Readies a command that starts a job on another MPI. All jobs share one store of adapters.
pub fn adapting(job: Job) -> Job {
    (job.time_limit(TIME_LIMIT))
        .with(|command| command.envs(VARIABLES))
        .env("XDG_CACHE_HOME", build_directory().join("cache"))
        .env("MUSTER_CC", &*QUICK_COMPILER)
}

impl Mpi {
    pub fn is_installed(&self) -> bool {
        self.name == MUSTER.name || peer(self.name).is_some()
    }

    pub fn prefix(&self) -> PathBuf {
        let name = self.name;
        peer(name).unwrap_or_else(|| panic!("run `scripts/install-peers {name}`"))
    }

    pub fn wrapper(&self, name: &str) -> PathBuf {
        match self.name == MUSTER.name {
            true => binary(name),
            false => self.prefix().join("bin").join(name),
        }
    }

    /// A launcher whose programs run on this MPI, whatever they were built for.
    pub fn imposed(&self) -> Job {
        match self.name == MUSTER.name {
            true => mpiexec().args(["--use-mpi", "muster"]),
            false => (self.with_modules(mpiexec()).arg("--use-mpi")).arg(self.wrapper("mpicc")),
        }
    }

    /// Sets what a site's module would, for the MPIs that do not find their own parts.
    pub fn with_modules(&self, job: Job) -> Job {
        let job = match self.name {
            "openmpi-4" => job.with(|command| command.envs(peer_variables(self.name))),
            "intel-mpi" => job.env("I_MPI_ROOT", self.prefix()),
            _ => return job,
        };
        job.env("LD_LIBRARY_PATH", self.prefix().join("lib"))
    }

    pub fn compiler(&self, wrapper: &str) -> Job {
        let job = direct(self.wrapper(wrapper)).time_limit(TIME_LIMIT);
        job.with(|command| command.envs(VARIABLES))
    }

    pub fn which(&self) -> PathBuf {
        self.program("which.c", &[])
    }

    /// Builds a file of `programs`, or all the C files in a directory there, once per process.
    pub fn program(&self, name: &str, flags: &[&str]) -> PathBuf {
        static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
        let key = format!("{} {name} {flags:?}", self.name);
        let mut built = BUILT.lock().unwrap();
        let directory = build_directory().join(format!("adapted-{}", built.len()));
        let cell = built.entry(key).or_default().clone();
        drop(built);
        (cell.get_or_init(|| self.build(&source(name), flags, &directory))).clone()
    }

    fn build(&self, source: &Path, flags: &[&str], directory: &Path) -> PathBuf {
        let job = match source.extension() {
            Some(end) if end != "c" => self.compiler("mpifort").arg(source),
            Some(_) => self.compiler("mpicc").arg(source),
            None => {
                let files = fs::read_dir(source).unwrap().map(|it| it.unwrap().path());
                let files = files.filter(|file| file.extension().is_some_and(|end| end == "c"));
                self.compiler("mpicc").args(files).arg("-pthread")
            }
        };
        fs::create_dir_all(directory).unwrap();
        let program = directory.join(source.file_stem().unwrap());
        let is_from_conda = [MPICH_5.name, OPEN_MPI_5.name].contains(&self.name);
        let run_path = is_from_conda.then(|| format!("-Wl,-rpath,{}/lib", self.prefix().display()));
        let job = job.current_dir(directory).args(flags).args(run_path);
        job.arg("-o").arg(&program).run().assert_success();
        program
    }
}

pub fn source(name: &str) -> PathBuf {
    repository("tests/adapters/programs").join(name)
}
