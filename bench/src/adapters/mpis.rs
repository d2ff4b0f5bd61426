//! The MPIs that binaries are built for, and the ways to run a binary on one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Error, Result};
use packages::{Abi, Case, Findings, Library, petsc};
use support::Job;

use crate::contender::{CPUS, UCX_HOOKS, source, untune, untuned};
use crate::job;
use crate::settings::{MPICH_THROTTLE, OPEN_MPI_YIELD};

/// Long enough for a first job to compile its adapter.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mpi {
    Muster,
    /// Debian's: its packages are built for it, and the system's gfortran can read its modules.
    Debian(Abi),
    /// The one that conda-forge installs with PETSc.
    Conda(Abi),
}

impl Mpi {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Muster => "Muster",
            Self::Debian(Abi::Mpich) | Self::Conda(Abi::Mpich) => "MPICH",
            Self::Debian(Abi::OpenMpi) | Self::Conda(Abi::OpenMpi) => "Open MPI",
        }
    }

    fn c_library(self) -> &'static str {
        match self {
            Self::Muster => "lib/libmpi_abi.so.1",
            Self::Debian(Abi::Mpich) => "lib/libmpich.so.12",
            Self::Conda(Abi::Mpich) => "lib/libmpi.so.12",
            Self::Debian(Abi::OpenMpi) | Self::Conda(Abi::OpenMpi) => "lib/libmpi.so.40",
        }
    }

    /// What makes its own launcher start it quickly, on its fastest transport.
    fn flags(self) -> &'static str {
        match self {
            Self::Muster | Self::Debian(Abi::Mpich) | Self::Conda(Abi::Mpich) => "",
            Self::Debian(Abi::OpenMpi) => {
                "--allow-run-as-root --mca btl self,vader --mca pml ob1 --mca osc ^ucx"
            }
            Self::Conda(Abi::OpenMpi) => {
                "--allow-run-as-root --mca btl self,sm --mca pml ob1 --mca osc ^ucx \
                 --mca coll ^ucc,cuda --mca accelerator null"
            }
        }
    }

    /// Binds ranks that have a CPU each, and makes others yield. MPICH 4.0 ignores the throttle.
    fn fit_to_cpus(self, launcher: Job, ranks: usize) -> Job {
        let (Self::Debian(abi) | Self::Conda(abi)) = self else {
            return launcher;
        };
        let (flags, variables): (&[_], &[_]) = match (abi, ranks > *CPUS) {
            (Abi::Mpich, false) => (&["-bind-to", "core"], &[]),
            (Abi::Mpich, true) => (&[], MPICH_THROTTLE),
            (Abi::OpenMpi, false) => (&[], &[]),
            (Abi::OpenMpi, true) => (&["--oversubscribe"], OPEN_MPI_YIELD),
        };
        launcher
            .args(flags)
            .with(|command| command.envs(variables.iter().copied()))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Launch {
    /// The MPI's own launcher and library.
    Own(Mpi),
    /// Muster's launcher, and `--use-mpi` for this library.
    Using(Mpi),
    /// Muster's launcher, with no say in the library, which is this one.
    Plain(Mpi),
    /// The same, with an adapter onto it from this ABI on the search path. `--use-mpi` would put
    /// one in front of the library's own programs too, if they are loaded with `dlopen`.
    Beside(Abi, Mpi),
}

/// Where Muster is installed, and a directory for what is built.
pub(super) struct Site {
    pub(super) muster: PathBuf,
    pub(super) scratch: PathBuf,
    /// For each job.
    pub(super) time_limit: Duration,
}

impl Site {
    pub(super) fn prefix(&self, mpi: Mpi) -> Result<PathBuf> {
        let prefix = match mpi {
            Mpi::Muster => Ok(self.muster.clone()),
            Mpi::Debian(abi) => packages::installed(&format!("{}-4", abi.name())),
            Mpi::Conda(abi) => petsc::prefix(abi),
        };
        prefix.map_err(Error::msg)
    }

    /// Compiles a file of `programs/adapters` with an MPI's wrapper, or with plain `cc`.
    pub(super) fn build(&self, file: &str, mpi: Option<Mpi>, flags: &[&str]) -> Result<PathBuf> {
        let maker = mpi.map_or("cc", Mpi::name);
        let built = (self.scratch).join(format!("{file}-{maker}{}", flags.concat()));
        let wrapper = if file.ends_with(".c") {
            "mpicc"
        } else {
            "mpifort"
        };
        let mut compiler = untuned(match mpi {
            Some(mpi) => self.prefix(mpi)?.join("bin").join(wrapper),
            None => "cc".into(),
        });
        // Every build gets the same layout of its loops.
        compiler.args(["-O2", "-falign-functions=64", "-falign-loops=64"]);
        compiler.arg(source("programs/adapters").join(file));
        compiler.args(flags).arg("-o").arg(&built);
        if !built.exists() {
            job::run(&mut compiler, TIME_LIMIT)
                .with_context(|| format!("cannot compile {file} for {maker}"))?;
        }
        Ok(built)
    }

    /// Builds an adapter in `cache`, once.
    fn adapter(&self, from: Abi, to: &Path, cache: &Path) -> Result<PathBuf> {
        let adapter = cache.join(from.name());
        if !adapter.exists() {
            let mut command = untuned(self.muster.join("bin/muster"));
            command.args(["abi", "adapt", from.name()]);
            command.arg(to.join("bin/mpicc")).arg("-o").arg(&adapter);
            job::run(&mut command, TIME_LIMIT).context("cannot build the adapter")?;
        }
        Ok(adapter)
    }

    /// Gives what a job found, and the seconds that it took.
    pub(super) fn run(&self, case: &Case, launch: Launch) -> Result<(Findings, f64)> {
        let (Launch::Own(mpi) | Launch::Using(mpi) | Launch::Plain(mpi) | Launch::Beside(_, mpi)) =
            launch;
        let prefix = self.prefix(mpi)?;
        let cache = self.scratch.join("cache");
        let mpiexec = |prefix: &Path| Job::new(prefix.join("bin/mpiexec")).with(untune);
        let muster = mpiexec(&self.muster).env("XDG_CACHE_HOME", &cache);
        let muster = muster.env("XDG_CONFIG_HOME", &self.scratch);
        let mut launcher = match launch {
            Launch::Own(_) => mpi.fit_to_cpus(
                mpiexec(&prefix).args(mpi.flags().split_whitespace()),
                case.ranks,
            ),
            Launch::Using(Mpi::Muster) => muster.args(["--use-mpi", "muster"]),
            Launch::Using(_) => muster.arg("--use-mpi").arg(prefix.join("bin/mpicc")),
            Launch::Plain(_) | Launch::Beside(..) => muster.args(["--use-mpi", "own"]),
        };
        let mut search_path = vec![prefix.join("lib")];
        if let Launch::Beside(abi, _) = launch {
            search_path.push(self.adapter(abi, &prefix, &cache)?);
        }
        launcher = match mpi {
            // With the quicker hooks, Debian's older UCX deadlocks in `MPI_Init`.
            Mpi::Debian(_) => launcher.env("LD_LIBRARY_PATH", std::env::join_paths(search_path)?),
            Mpi::Conda(_) | Mpi::Muster => launcher.env(UCX_HOOKS.0, UCX_HOOKS.1),
        };
        let launcher = launcher.ranks(case.ranks);
        let library = Library {
            file: prefix.join(mpi.c_library()),
            adapter_cache: Some(cache),
        };
        (case.run(launcher.time_limit(self.time_limit), &library)).map_err(Error::msg)
    }
}
