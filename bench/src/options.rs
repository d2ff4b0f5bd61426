//! The command line.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use muster_bench_kit::Ratios;
use serde::Serialize;

const OTHER_TABLES: [&str; 3] = ["adapters", "compression", "sparse"];

/// Runs the same self-checking C programs on Muster and on other MPIs, and prints a Markdown table.
///
/// scripts/install-peers fetches the other MPIs. Leave the machine otherwise idle.
#[derive(Debug, clap::Parser)]
#[command(name = "muster-bench")]
pub struct Options {
    /// Run only rows whose name holds these words in a row, such as "allreduce 8 B"; may be repeated
    #[arg(long, value_name = "WORDS")]
    rows: Vec<String>,
    /// Leave out rows whose name holds these words in a row; may be repeated
    #[arg(long, value_name = "WORDS")]
    skip: Vec<String>,
    /// Add unexpected messages, strided types, instruction counts, all collectives and whole runs of other MPIs' binaries
    #[arg(long)]
    all: bool,
    /// Run other rows: what an ABI adapter costs, and other MPIs' binaries on their own MPI and on Muster
    #[arg(long, conflicts_with_all = ["all", "only_muster"])]
    pub(crate) adapters: bool,
    /// Run other rows: on which links compression pays, and what it loses
    #[arg(long, conflicts_with_all = ["all", "adapters", "only_muster", "milliseconds"])]
    pub(crate) compression: bool,
    /// Run other rows: sparse products on each multigrid level, on 4 simulated nodes of 8 ranks
    #[arg(long, conflicts_with_all = ["adapters", "compression"])]
    pub(crate) sparse: bool,
    /// Print the names of the chosen rows, and run nothing
    #[arg(long)]
    pub(crate) list: bool,
    /// Jobs per row and MPI; with --sparse the default is 2
    #[arg(long, value_name = "N", default_value_t = 5, default_value_if("sparse", "true", "2"), value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) repeat: u16,
    /// How long each job measures
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    pub(crate) milliseconds: u16,
    /// Run no other MPI
    #[arg(long)]
    pub(crate) only_muster: bool,
    /// Use the Muster installed there, and do not build this source tree
    #[arg(long, value_name = "PREFIX")]
    pub(crate) muster: Option<PathBuf>,
    /// Also write every sample of every MPI there
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also draw there, as SVG, how many times better Muster is on each row
    #[arg(long, value_name = "FILE", conflicts_with_all = OTHER_TABLES)]
    plot: Option<PathBuf>,
    /// Run nothing, and report what --json wrote to these files; a later file's row replaces an earlier one's
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = OTHER_TABLES)]
    pub(crate) from: Vec<PathBuf>,
    /// Run the rows that this file names, and fail if one takes more instructions than it allows
    #[arg(long, value_name = "FILE", conflicts_with_all = OTHER_TABLES)]
    pub(crate) ceilings: Option<PathBuf>,
}

impl Options {
    /// Keeps the rows that are asked for.
    pub(crate) fn choose<Row>(
        &self,
        mut rows: Vec<Row>,
        name: fn(&Row) -> String,
        is_headline: impl Fn(&Row) -> bool,
    ) -> Result<Vec<Row>> {
        let is_unused = |filter: &&String| !rows.iter().any(|row| matches(&name(row), filter));
        if let Some(filter) = self.rows.iter().chain(&self.skip).find(is_unused) {
            let which = match self {
                Self { adapters: true, .. } => "--adapters",
                Self {
                    compression: true, ..
                } => "--compression",
                Self { sparse: true, .. } => "--sparse --all",
                _ => "--all",
            };
            bail!("no row has {filter:?} in its name; {which} --list shows the names");
        }
        rows.retain(|row| match &self.rows[..] {
            [] => self.all || is_headline(row),
            filters => filters.iter().any(|filter| matches(&name(row), filter)),
        });
        rows.retain(|row| !self.skip.iter().any(|filter| matches(&name(row), filter)));
        Ok(rows)
    }

    pub(crate) fn write_json(&self, results: &impl Serialize) -> Result<()> {
        let Some(path) = &self.json else {
            return Ok(());
        };
        write(path, &(serde_json::to_string_pretty(results)? + "\n"))
    }

    pub(crate) fn write_plot(&self, plot: &Ratios) -> Result<()> {
        (self.plot.iter()).try_for_each(|path| write(path, &plot.svg()))
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Whole words only, so that "reduce" is not "allreduce" and "2 ranks" not "32 ranks".
fn matches(name: &str, filter: &str) -> bool {
    let spaced = |text: &str| format!(" {} ", text.trim().replace(',', "").to_lowercase());
    spaced(name).contains(&spaced(filter))
}
