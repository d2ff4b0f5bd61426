//! Building the suite.
//!
//! The suite is built beside the peers, once per `mpi.h`, and only as far as a run needs. Its
//! programs run against whichever build of Muster is named in `LD_LIBRARY_PATH`, so several
//! checkouts can share them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use support::Job;

use super::corrections::{self, CORRECTIONS};
use super::language::Language;
use super::peer::{self, Peer};
use super::testlist::{self, Entry, List};
use crate::subject::{Subject, build_directory};
use crate::{Result, recipe};

const CONFIGURE_ARGUMENTS: &[&str] = &[
    "CC=cc",
    // Without this name, which `configure` forgets to define, its threads meet by spinning.
    "CFLAGS=-O1 -g1 -DHAVE_PTHREAD_BARRIER_INIT",
    // The suite calls these by their names from before MPI-4.1 adopted them.
    "CPPFLAGS=-DMPIX_Delete_error_class=MPI_Remove_error_class \
     -DMPIX_Delete_error_code=MPI_Remove_error_code \
     -DMPIX_Delete_error_string=MPI_Remove_error_string",
    "LIBS=-lmpi_abi",
    "MPICC=cc",
    "MPIEXEC=mpiexec",
    "--quiet",
    "--enable-strictmpi",
    "--enable-large-tests",
    "--enable-threads=multiple",
    "--disable-cxx",
    "--disable-fortran",
    "--disable-dependency-tracking",
    "--disable-shared",
];

/// These follow the others, and so win.
const FORTRAN_ARGUMENTS: &[&str] = &[
    "--enable-fortran=all",
    "F77=mpif77",
    "MPIF77=mpif77",
    "FC=mpifort",
    "MPIFC=mpifort",
    // With mpif.h, one file passes buffers of several types to one procedure.
    "FFLAGS=-O0 -fallow-argument-mismatch",
    "FCFLAGS=-O0 -fallow-argument-mismatch",
];

/// `configure` turns `mpi_f08` off for any MPI but MPICH.
const ENABLE_F08: &str = r#"sed '/enable_f08" = "yes" -a/s/ -a "$FROM_MPICH" = "yes"//' "$0" >configure &&
    exec sh ./configure "$@""#;

/// A configured build directory of the suite.
pub struct Suite {
    pub language: Language,
    /// The peer that builds it, if Muster does not.
    pub peer: Option<String>,
    root: PathBuf,
    source: PathBuf,
    /// The prefix of the MPI that builds it.
    mpi: PathBuf,
}

impl Suite {
    pub fn configure(subject: &Subject, language: Language, peer: Option<&Peer>) -> Result<Self> {
        let read = |name| fs::read(subject.prefix.join(name));
        let root = match (peer, language) {
            (Some(peer), _) => {
                let arguments = (
                    CONFIGURE_ARGUMENTS,
                    FORTRAN_ARGUMENTS,
                    peer::CONFIGURE_ARGUMENTS,
                );
                let recipe = (&peer.name, language, arguments, CORRECTIONS);
                build_directory(&peer.prefix, "mpich-suite", recipe)?
            }
            (None, Language::C) => {
                subject.build_directory("mpich-suite", (CONFIGURE_ARGUMENTS, CORRECTIONS))?
            }
            (None, Language::Fortran) => {
                let bindings = [
                    read("include/mpif.h")?,
                    read("lib/muster/fortran/modules.F90")?,
                ];
                let recipe = (
                    CONFIGURE_ARGUMENTS,
                    FORTRAN_ARGUMENTS,
                    CORRECTIONS,
                    bindings,
                );
                subject.build_directory("mpich-suite", recipe)?
            }
        };
        let suite = Self {
            language,
            peer: peer.map(|it| it.name.clone()),
            source: recipe::source("mpich-suite")?,
            root,
            mpi: peer.map_or(&subject.prefix, |it| &it.prefix).clone(),
        };
        let script = suite.source.join("configure");
        let configure = match language {
            Language::C => suite.job(script),
            Language::Fortran => {
                let patched = suite.job("sh").args(["-c", ENABLE_F08]).arg(script);
                patched.arg("--srcdir").arg(&suite.source)
            }
        };
        let configure = configure.args(CONFIGURE_ARGUMENTS).args(match language {
            Language::C => &[],
            Language::Fortran => FORTRAN_ARGUMENTS,
        });
        let configure = configure.args(peer.iter().flat_map(|_| peer::CONFIGURE_ARGUMENTS));
        recipe::once(
            &suite.root,
            [configure, suite.make("dtpools"), suite.make("util")],
        )?;
        let _lock = recipe::lock(&suite.root, "corrections")?;
        corrections::apply(&suite.source, &suite.root, language)?;
        Ok(suite)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The entries of a directory and of those below it, each under its own path.
    pub fn lists(&self, directory: &str, sweeps: bool) -> Result<Vec<(String, Vec<Entry>)>> {
        let list = self.list(directory, sweeps)?;
        let mut lists = vec![(directory.to_owned(), list.entries)];
        for name in list.subdirectories {
            lists.extend(self.lists(&format!("{directory}/{name}"), sweeps)?);
        }
        Ok(lists)
    }

    pub fn list(&self, directory: &str, sweeps: bool) -> Result<List> {
        // `configure` generates some of the lists; the others stay in the source.
        let find = |name| {
            let paths = [&self.root, &self.source].map(|tree| tree.join(directory).join(name));
            paths.into_iter().find(|path| path.exists())
        };
        let list = find("testlist").ok_or(format!("the suite has no {directory}/testlist"))?;
        let mut whole = List::default();
        for list in [list]
            .into_iter()
            .chain(find("testlist.dtp").filter(|_| sweeps))
        {
            let parsed = testlist::parse(&fs::read_to_string(&list)?);
            let parsed = parsed.map_err(|error| format!("{}: {error}", list.display()))?;
            whole.entries.extend(parsed.entries);
            whole.subdirectories.extend(parsed.subdirectories);
        }
        Ok(whole)
    }

    /// Builds the programs of these entries, and returns the messages of those that fail to.
    pub fn build(&self, directory: &str, entries: &[&Entry]) -> Result<BTreeMap<String, String>> {
        let _lock = recipe::lock(&self.root, directory)?;
        let is_missing = |program: &&String| !self.path(directory).join(program).exists();
        let programs = entries.iter().map(|entry| &entry.program);
        let missing: BTreeSet<&String> = programs.filter(is_missing).collect();
        if missing.is_empty() {
            return Ok(BTreeMap::new());
        }
        eprintln!("building {} programs in {directory}", missing.len());
        // What fails here is made again alone, so that its messages are its own.
        let _ = self
            .make(directory)
            .arg("--keep-going")
            .args(&missing)
            .run();
        let messages = |program: &String| {
            let outcome = self.make(directory).arg(program).run();
            (program.clone(), outcome.to_string())
        };
        Ok(missing
            .into_iter()
            .filter(is_missing)
            .map(messages)
            .collect())
    }

    fn make(&self, directory: &str) -> Job {
        let cpus = thread::available_parallelism().map_or(1, usize::from);
        let make = self.job("make").args(["--silent", "-C", directory]);
        make.arg(format!("--jobs={cpus}"))
    }

    fn job(&self, program: impl AsRef<Path>) -> Job {
        let lib = self.mpi.join("lib");
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [self.mpi.join("bin")]
            .into_iter()
            .chain(env::split_paths(&inherited));
        Job::new(program.as_ref())
            .env(
                "PATH",
                env::join_paths(path).expect("a tree's path has no colon"),
            )
            .current_dir(&self.root)
            .env("CPATH", self.mpi.join("include"))
            .env("LIBRARY_PATH", &lib)
            .env("LD_LIBRARY_PATH", &lib)
            .time_limit(recipe::BUILD_TIME_LIMIT)
    }
}
