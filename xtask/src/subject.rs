//! What a suite is run against: an installed tree of Muster, on one node or several.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgMatches, value_parser};
use support::{Job, Scratch, peers_directory, repository};

use crate::nodes::Nodes;
use crate::{Result, flag, option};

#[derive(Clone)]
pub struct Subject {
    pub prefix: PathBuf,
    pub nodes: Option<Nodes>,
}

/// The options that choose the tree.
pub fn tree_options() -> [Arg; 2] {
    [
        option(
            "prefix",
            "DIR",
            "Test this installed tree, and build no Muster",
        )
        .value_parser(value_parser!(PathBuf)),
        flag("release", "Test a release build").conflicts_with("prefix"),
    ]
}

/// The options that choose the nodes.
pub fn node_options() -> [Arg; 3] {
    [
        option(
            "nodes",
            "N",
            "Spread the ranks of each job over N simulated nodes",
        )
        .value_parser(value_parser!(u16).range(1..)),
        flag(
            "round-robin",
            "Deal the ranks to the nodes in turn, not in blocks",
        )
        .requires("nodes"),
        option("network", "NAME", "The transport between the nodes")
            .value_parser(["tcp", "ofi"])
            .requires("nodes"),
    ]
}

impl Subject {
    /// From [`tree_options`], on one node.
    pub fn on_one_node(options: &ArgMatches) -> Result<Self> {
        let prefix = match options.get_one::<PathBuf>("prefix") {
            Some(prefix) => path::absolute(prefix)?,
            None => install_checkout(options.get_flag("release"))?,
        };
        let nodes = None;
        Ok(Self { prefix, nodes })
    }

    /// From [`tree_options`] and [`node_options`].
    pub fn new(options: &ArgMatches) -> Result<Self> {
        let nodes = options.get_one::<u16>("nodes").map(|&count| Nodes {
            count: count.into(),
            is_round_robin: options.get_flag("round-robin"),
            network: options.get_one("network").cloned(),
        });
        Ok(Self {
            nodes,
            ..Self::on_one_node(options)?
        })
    }

    /// `mpiexec`, lacking only the program. That loads this tree's library, whichever it was
    /// linked with.
    pub fn mpiexec(&self, ranks: usize, seconds: u64) -> Job {
        Job::new(self.prefix.join("bin/mpiexec"))
            .args(self.nodes.iter().flat_map(|it| it.flags(ranks)))
            .ranks(ranks)
            .env("LD_LIBRARY_PATH", self.library_path())
            .env("MUSTER_NAME_DIR", repository("target/suite-names"))
            .with(|command| command.envs(self.nodes.iter().flat_map(Nodes::variables)))
            // The launcher's own limit comes first, because it says what the ranks waited for.
            .env("MPIEXEC_TIMEOUT", seconds.to_string())
            .time_limit(Duration::from_secs(seconds + 10))
    }

    fn library_path(&self) -> OsString {
        let mut path = self.prefix.join("lib").into_os_string();
        if let Some(libfabric) = self.nodes.as_ref().and_then(Nodes::libfabric) {
            path.push(":");
            path.push(libfabric);
        }
        path
    }

    /// Compiles C files, named from the repository's root, into a program that is called after the
    /// first. They may include `check.h`.
    pub fn compile(&self, sources: &[&str], directory: &Scratch) -> Result<PathBuf> {
        let name = sources.first().and_then(|it| Path::new(it).file_stem());
        let executable = directory.join(name.ok_or("a program needs a source")?);
        let mpicc = self.prefix.join("bin/mpicc");
        if !mpicc.exists() {
            return Err(format!("{} is missing: check --prefix", mpicc.display()).into());
        }
        let job = Job::new(mpicc).args(["-O2", "-g", "-Wall", "-Werror", "-I"]);
        let job = job.arg(repository("tests/mpi/programs"));
        let job = job.args(sources.iter().map(repository));
        let outcome = job.arg("-o").arg(&executable).run();
        match outcome.status.success() {
            true => Ok(executable),
            false => Err(outcome.to_string().into()),
        }
    }

    /// Where to build a suite against this tree.
    pub fn build_directory(&self, suite: &str, recipe: impl Hash) -> Result<PathBuf> {
        build_directory(&self.prefix, suite, recipe)
    }
}

/// Where to build a suite: beside the peers, once per `mpi.h` and recipe, for all checkouts.
pub fn build_directory(mpi: &Path, suite: &str, recipe: impl Hash) -> Result<PathBuf> {
    let header = mpi.join("include/mpi.h");
    let header =
        fs::read(&header).map_err(|error| format!("cannot read {}: {error}", header.display()))?;
    let mut key = DefaultHasher::new();
    (header, recipe).hash(&mut key);
    let directory = peers_directory().join(format!("{suite}-builds/{:016x}", key.finish()));
    fs::create_dir_all(&directory)?;
    Ok(directory)
}

/// Builds this checkout and installs it inside the target directory.
fn install_checkout(release: bool) -> Result<PathBuf> {
    let prefix = env::current_exe()?.with_file_name("suite-tree");
    let cargo = |subcommand| {
        let mut cargo = crate::cargo([subcommand, "--quiet", "--package", "muster-mpi"]);
        cargo.args(release.then_some("--release"));
        cargo
    };
    if !cargo("build").status()?.success() {
        return Err("Muster does not build".into());
    }
    let install = ["--bin", "muster", "--", "install", "--prefix"];
    let output = cargo("run").args(install).arg(&prefix).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(prefix)
}
