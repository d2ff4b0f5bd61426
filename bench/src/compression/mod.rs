//! The tables of `--compression`: on which links compression pays, and what it loses.
//!
//! Both come from `muster bench compression`. The links join two nodes of a test cluster, each of
//! which sends through a token bucket of its own.

mod break_even;
mod tables;

use std::cell::LazyCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use support::cluster::{self, Cluster};

use crate::{Options, contender, job};

/// In Gbit/s. One more link has no limit.
const RATES: [f64; 5] = [1.0, 2.5, 5.0, 10.0, 25.0];
const CODECS: [&str; 3] = ["zfp:accuracy=1e-3", "sz:accuracy=1e-3", "lz4"];
const DISTRIBUTIONS: [Data; 6] = [
    Data::named("smooth"),
    Data::named("gaussian"),
    Data::named("uniform"),
    Data::named("gamma"),
    Data::named("exponential"),
    Data {
        name: "sparse",
        which: r#"{"distribution": "uniform", "scale": 7, "sparsity": 0.3}"#,
    },
];
const MESSAGE_BYTES: u32 = 4 << 20;

/// A full bucket lets this much of a link's time pass at once, and at least two of TCP's segments.
const BURST_SECONDS: f64 = 250e-6;
const MIN_BURST_BYTES: f64 = 140_000.0;

const TIME_LIMIT: Duration = Duration::from_secs(120);

struct Data {
    name: &'static str,
    /// For `--distribution`.
    which: &'static str,
}

impl Data {
    const fn named(name: &'static str) -> Self {
        Self { name, which: name }
    }
}

enum Case {
    /// Its limit, in Gbit/s.
    Link(Option<f64>),
    Errors(Data),
}

impl Case {
    fn name(&self) -> String {
        match self {
            Self::Link(gigabits) => format!("link, {}", rate_name(*gigabits)),
            Self::Errors(data) => format!("errors, {}", data.name),
        }
    }
}

/// A row of the JSON of `muster bench compression`.
#[derive(Deserialize, Serialize)]
struct Row {
    setting: String,
    latency_us: f64,
    speedup: f64,
    ratio: f64,
    network_bytes: f64,
    mean_absolute_error: f64,
    mean_squared_error: f64,
    mean_relative_error: f64,
    max_error: f64,
    max_relative_error: f64,
    /// A number, or `inf`.
    psnr_db: serde_json::Value,
}

#[derive(Serialize)]
struct Link {
    gigabits: Option<f64>,
    /// `off`, and then the codecs.
    rows: Vec<Row>,
}

impl Link {
    /// What it carried in each direction with no compression.
    fn gigabits_reached(&self) -> f64 {
        f64::from(MESSAGE_BYTES) * 8e-3 / self.rows[0].latency_us
    }
}

pub(crate) fn compare(options: &Options, out: &mut impl Write) -> Result<()> {
    let links = [None].into_iter().chain(RATES.map(Some)).map(Case::Link);
    let cases = links.chain(DISTRIBUTIONS.map(Case::Errors)).collect();
    let cases = options.choose(cases, Case::name, |_| true)?;
    if options.list {
        return Ok((cases.iter()).try_for_each(|case| writeln!(out, "{}", case.name()))?);
    }
    let needs_cluster = cases.iter().any(|case| matches!(case, Case::Link(_)));
    if needs_cluster && let Some(obstacle) = cluster::Options::default().obstacle() {
        bail!("cannot make the links: {obstacle}; --rows errors needs none");
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let bench = Bench {
        muster: contender::muster(options, scratch.path())?.join("bin/muster"),
        scratch: scratch.path(),
    };
    let cluster = LazyCell::new(|| Cluster::start(cluster::Options::default()));
    let (mut links, mut errors) = (Vec::new(), Vec::new());
    for case in cases {
        eprintln!("{}", case.name());
        match case {
            Case::Link(gigabits) => links.push(bench.link(&cluster, gigabits, options.repeat)?),
            Case::Errors(data) => {
                errors.push((data.name, bench.run(&mut bench.command(1), data.which)?))
            }
        }
    }
    links.sort_by_key(|link| link.gigabits.is_none());
    let mut tables = Vec::new();
    tables.extend((!links.is_empty()).then(|| tables::speeds(&links)));
    tables.extend((!errors.is_empty()).then(|| tables::errors(&errors)));
    write!(out, "{}", tables.join("\n"))?;
    options.write_json(&serde_json::json!({ "links": links, "errors": errors }))
}

struct Bench<'a> {
    muster: PathBuf,
    scratch: &'a Path,
}

impl Bench<'_> {
    fn command(&self, repeat: u16) -> Command {
        let mut command = contender::untuned(&self.muster);
        command.current_dir(self.scratch);
        command.args("bench compression --operations alltoall --json rows.json".split(' '));
        command.arg(format!("--sizes={MESSAGE_BYTES}"));
        command.arg(format!("--codecs=off,{}", CODECS.join(",")));
        command.arg(format!("--repeat={repeat}"));
        command
    }

    fn run(&self, command: &mut Command, distribution: &str) -> Result<Vec<Row>> {
        job::run(command.args(["--distribution", distribution]), TIME_LIMIT)?;
        let json = std::fs::read(self.scratch.join("rows.json"))?;
        let mut json: serde_json::Value = serde_json::from_slice(&json)?;
        Ok(serde_json::from_value(json["rows"].take())?)
    }

    /// Once a link has a limit, it can only be given another.
    fn link(&self, cluster: &Cluster, gigabits: Option<f64>, repeat: u16) -> Result<Link> {
        if let Some(gigabits) = gigabits {
            let burst = (gigabits * 1e9 / 8.0 * BURST_SECONDS).max(MIN_BURST_BYTES);
            // The queue holds more than TCP sends ahead, so nothing is dropped.
            let bucket = format!("rate {gigabits}gbit burst {burst:.0} limit 32mb");
            for node in cluster.nodes() {
                node.administer(&format!("tc qdisc replace dev eth0 root tbf {bucket}"));
            }
        }
        // A timing is short, so there are several for each that the other tables make.
        let mut command = self.command(repeat.saturating_mul(5).min(10_000));
        let command = cluster
            .head()
            .enter(command.args(["--hosts", "node1,node2"]));
        let link = Link {
            gigabits,
            rows: self.run(command, "smooth")?,
        };
        let reached = link.gigabits_reached();
        ensure!(
            gigabits.is_none_or(|limit| reached <= 1.1 * limit),
            "the link of {} has carried {reached:.2} Gbit/s",
            rate_name(gigabits)
        );
        Ok(link)
    }
}

fn rate_name(gigabits: Option<f64>) -> String {
    gigabits.map_or("no limit".into(), |it| format!("{it} Gbit/s"))
}
