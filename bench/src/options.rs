//! The command line.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;

/// Runs the same self-checking C programs on Muster and on other MPIs, and prints a Markdown table.
///
/// scripts/install-peers fetches the other MPIs. Leave the machine otherwise idle.
#[derive(Debug, clap::Parser)]
#[command(name = "muster-bench")]
pub struct Options {
    /// Run only rows whose name holds these words in a row, such as "allreduce 8 B"; may be repeated
    #[arg(long, value_name = "WORDS")]
    rows: Vec<String>,
    /// Add unexpected messages, strided types and all collectives, also across nodes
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
}

impl Options {
    /// Keeps the rows that are asked for.
    pub(crate) fn choose<Row>(
        &self,
        mut rows: Vec<Row>,
        name: fn(&Row) -> String,
        is_headline: fn(&Row) -> bool,
    ) -> Result<Vec<Row>> {
        let is_unused = |filter: &&String| !rows.iter().any(|row| matches(&name(row), filter));
        if let Some(filter) = self.rows.iter().find(is_unused) {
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
        Ok(rows)
    }

    pub(crate) fn write_json(&self, results: &impl Serialize) -> Result<()> {
        let Some(path) = &self.json else {
            return Ok(());
        };
        let json = serde_json::to_string_pretty(results)? + "\n";
        fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Whole words only, so that "reduce" is not "allreduce" and "2 ranks" not "32 ranks".
fn matches(name: &str, filter: &str) -> bool {
    let spaced = |text: &str| format!(" {} ", text.trim().replace(',', "").to_lowercase());
    spaced(name).contains(&spaced(filter))
}
