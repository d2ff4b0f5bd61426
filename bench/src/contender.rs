//! The MPIs, how to build for each, and how to start its jobs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::rows::Place;
use crate::settings::{Library, MPICH_THROTTLE, MUSTER, OPEN_MPI_YIELD, SETTINGS, Setting};
use crate::{Options, Row, job};

/// The CPUs that jobs may use.
pub(crate) static CPUS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Larger rows only show how Muster grows. A peer needs many seconds and gigabytes for each.
const MAX_PEER_RANKS: usize = 64;

/// Variables of the caller's that would tune, or slow, one side. Cargo sets `LD_LIBRARY_PATH`.
const TUNING_PREFIXES: [&str; 9] = [
    "MUSTER_", "MPIR_", "HYDRA_", "OMPI_", "PRTE_", "I_MPI_", "UCX_", "FI_", "LD_",
];

/// Without this, each process of MPICH and Open MPI can spin for 400 ms as UCX loads.
pub(crate) const UCX_HOOKS: (&str, &str) = ("UCX_MEM_MMAP_HOOK_MODE", "reloc");

/// The peers, by their names in `scripts/install-peers`.
const PEERS: [(Library, &str); 3] = [
    (Library::Mpich, "mpich-5"),
    (Library::OpenMpi, "openmpi-5"),
    (Library::Intel, "intel-mpi"),
];

/// An installed MPI, with one of its settings and the programs built for it.
pub(crate) struct Contender {
    setting: &'static Setting,
    prefix: PathBuf,
    launcher: PathBuf,
    programs: PathBuf,
}

impl Contender {
    pub(crate) fn name(&self) -> &'static str {
        self.setting.name
    }

    pub(crate) fn enters(&self, row: &Row) -> bool {
        (self.setting.enters)(row)
    }

    /// Why it sits out this row, as a note for the report.
    pub(crate) fn excuse(&self, row: &Row) -> Option<String> {
        if self.setting.library != Library::Muster && row.ranks > MAX_PEER_RANKS {
            return Some(format!("Peers are not run above {MAX_PEER_RANKS} ranks."));
        }
        let crawls =
            self.setting.crawls_when_oversubscribed && row.unit.is_traffic() && row.ranks > *CPUS;
        crawls.then(|| {
            let name = self.name();
            format!("Where ranks outnumber CPUs, {name} is timed only with its throttle: without it, it crawls.")
        })
    }

    /// The command line of one job, up to and including the program. With a directory for
    /// `counts`, the ranks run under Callgrind.
    pub(crate) fn command(&self, row: &Row, counts: Option<&Path>) -> Command {
        if row.place == Place::Launcherless && self.name() == MUSTER {
            let mut command = untuned(self.programs.join(row.program));
            command.env("NP", row.ranks.to_string());
            command.env("XDG_CONFIG_HOME", &self.programs);
            command.current_dir(&self.programs);
            return command;
        }
        let prefix = &self.prefix;
        let mut command = untuned(&self.launcher);
        let is_simulated = matches!(row.place, Place::Simulated { .. });
        match self.setting.library {
            // A directory with no muster.toml in it.
            Library::Muster | Library::Bare => command.env("XDG_CONFIG_HOME", &self.programs),
            // Hydra would bind the ranks of every simulated node to the same cores.
            Library::Mpich if row.unit.is_traffic() && row.ranks <= *CPUS && !is_simulated => {
                command.envs([UCX_HOOKS]).args(["-bind-to", "core"])
            }
            Library::Mpich => command.envs([UCX_HOOKS]),
            Library::OpenMpi if self.setting.is_hosted => {
                let yielding = if row.ranks > *CPUS {
                    OPEN_MPI_YIELD
                } else {
                    &[]
                };
                command.envs([UCX_HOOKS]).envs(yielding.iter().copied())
            }
            Library::OpenMpi => command
                .envs([UCX_HOOKS])
                .args(["--allow-run-as-root", "--oversubscribe"]),
            Library::Intel => {
                // On simulated nodes it would poll without yielding, and be 50 times slower.
                if is_simulated && row.ranks > *CPUS {
                    command.env("I_MPI_WAIT_MODE", "1");
                }
                let mut path = OsString::from(prefix.join("bin"));
                path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
                command
                    .env("PATH", path)
                    .env("I_MPI_ROOT", prefix)
                    .env("LD_LIBRARY_PATH", prefix.join("lib"));
                command.env("FI_PROVIDER_PATH", prefix.join("lib/libfabric"))
            }
        };
        command
            .envs(self.setting.variables.iter().copied())
            .args(self.setting.flags.split_whitespace());
        self.place(row, &mut command);
        command.args(["-n", &row.ranks.to_string()]);
        if let Some(counts) = counts {
            let mut output = OsString::from("--callgrind-out-file=");
            output.push(counts.join("%p"));
            command.args(["valgrind", "--quiet", "--tool=callgrind"]);
            command.args(["--toggle-collect=counted_call", "--dump-after=counted_call"]);
            command.arg(output);
        }
        command.arg(self.programs.join(row.program));
        command.current_dir(&self.programs);
        command
    }

    /// Adds what puts the ranks where the row wants them.
    fn place(&self, row: &Row, command: &mut Command) {
        let hosts = |per_node: usize, prefix: &str| {
            let hosts = (1..=row.ranks / per_node).map(|node| format!("{prefix}{node}:{per_node}"));
            ["-hosts".into(), hosts.collect::<Vec<_>>().join(",")]
        };
        // Simulated nodes are named by addresses, so that Hydra loses no time looking names up.
        let simulated = |per_node| hosts(per_node, "127.0.1.");
        let fork = ["-launcher", "fork"];
        match (row.place, self.setting.library) {
            (Place::Tcp, Library::Muster | Library::Bare) => command.args(fork).args(simulated(1)),
            (Place::Tcp, Library::Mpich) => command.env("MPIR_CVAR_NOLOCAL", "1"),
            (Place::OneNode | Place::Tcp | Place::Launcherless, _) => command,
            (Place::Simulated { per_node }, Library::Mpich) => {
                if row.unit.is_traffic() && row.ranks > *CPUS {
                    command.envs(MPICH_THROTTLE.iter().copied());
                }
                command.args(["-localhost", "127.0.0.1"]);
                command.args(fork).args(simulated(per_node))
            }
            (Place::Simulated { per_node }, _) => command.args(fork).args(simulated(per_node)),
            (Place::Ssh, _) => command.args(["-launcher", "ssh"]).args(hosts(1, "node")),
        };
    }
}

pub(crate) fn untuned(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    untune(&mut command);
    command
}

pub(crate) fn untune(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os() {
        if TUNING_PREFIXES
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// Builds the programs for every MPI at hand, Muster first. Also gives a note for each missing one.
pub(crate) fn prepare(
    options: &Options,
    prefix: &Path,
    rows: &[Row],
    scratch: &Path,
) -> Result<(Vec<Contender>, Vec<String>)> {
    let mut contenders = build(Library::Muster, prefix, &scratch.join("muster"), rows)?;
    contenders.extend(build(Library::Bare, prefix, &scratch.join("bare"), rows)?);
    let mut absences = Vec::new();
    for (library, name) in PEERS.into_iter().filter(|_| !options.only_muster) {
        match peer(name).and_then(|prefix| build(library, &prefix, &scratch.join(name), rows)) {
            Ok(built) => contenders.extend(built),
            Err(error) => absences.push(format!("**{name} was not compared:** {error:#}.")),
        }
    }
    for hosted in contenders.iter_mut().filter(|it| it.setting.is_hosted) {
        hosted.launcher = prefix.join("bin/mpiexec");
    }
    Ok((contenders, absences))
}

/// The prefix of the Muster to measure.
pub(crate) fn muster(options: &Options, scratch: &Path) -> Result<PathBuf> {
    match &options.muster {
        Some(prefix) => Ok(std::path::absolute(prefix)?),
        None => install_muster(scratch.join("prefix")),
    }
}

pub(crate) fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn install_muster(prefix: PathBuf) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo
        .args("run --release --package muster-mpi --bin muster -- install --prefix".split(' '))
        .arg(&prefix);
    let status = cargo
        .current_dir(source(".."))
        .stdout(std::io::stderr())
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cannot build and install Muster");
    Ok(prefix)
}

pub(crate) fn peer(name: &str) -> Result<PathBuf> {
    let mut script = Command::new(source("../scripts/install-peers"));
    let directory = job::run(script.arg("--print-dir"), Duration::from_secs(30))?.stdout;
    let prefix = Path::new(directory.trim_end_matches('\n')).join(name);
    ensure!(
        prefix.join(".installed").exists(),
        "run `scripts/install-peers {name}` to install it"
    );
    Ok(prefix)
}

fn build(library: Library, prefix: &Path, programs: &Path, rows: &[Row]) -> Result<Vec<Contender>> {
    fs::create_dir(programs)?;
    let rows = rows
        .iter()
        .filter(|row| library != Library::Bare || row.has_bare_twin());
    for program in BTreeSet::from_iter(rows.map(|row| row.program)) {
        let mut compiler = untuned(if library == Library::Intel {
            "cc".into()
        } else {
            prefix.join("bin/mpicc")
        });
        compiler.env("MPICH_CC", "cc").env("OMPI_CC", "cc");
        compiler
            .args(["-O3", "-pthread"])
            .arg(source(&format!("programs/{program}.c")))
            .arg("-o")
            .arg(programs.join(program));
        if library == Library::Bare {
            compiler.arg("-include").arg(source("programs/bare.h"));
        } else if library != Library::Muster {
            // conda-forge's MPICH leaves this to conda's own compiler.
            compiler
                .args(["-Xlinker", "-rpath", "-Xlinker"])
                .arg(prefix.join("lib"));
        }
        if library == Library::Intel {
            // Intel's runtime comes without headers, and has MPICH's ABI.
            compiler
                .arg("-I")
                .arg(peer("mpich-5")?.join("include"))
                .arg(prefix.join("lib/libmpi.so.12"));
        }
        job::run(&mut compiler, Duration::from_secs(120))
            .with_context(|| format!("cannot compile {program}.c"))?;
    }
    let settings = SETTINGS.iter().filter(|setting| setting.library == library);
    Ok(settings
        .map(|setting| Contender {
            setting,
            prefix: prefix.into(),
            launcher: prefix.join("bin/mpiexec"),
            programs: programs.into(),
        })
        .collect())
}
