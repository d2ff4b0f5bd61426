//! Rows of the main table: a package's binary on Muster, against each of its builds on its own MPI.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use packages::{Abi, Case};

use super::mpis::{Launch, Mpi, Site};
use super::rows::Package;
use crate::measure::turns;
use crate::rows::{Place, Unit, WHOLE_RUN};
use crate::series::{Measured, Series};
use crate::{Options, Row, report};

const PACKAGES: [Package; 4] = [
    Package::Hpcc,
    Package::Scalapack,
    Package::Petsc("hypre"),
    Package::Petsc("mumps"),
];
const RANKS: [usize; 2] = [2, 8];

/// Muster runs this build, which every package has.
const ON_MUSTER: Abi = Abi::OpenMpi;

/// Several times what a run takes, unless its ranks poll without yielding on too few CPUs.
const TIME_LIMIT: Duration = Duration::from_secs(15);

fn row(package: Package, ranks: usize) -> Row {
    Row {
        name: format!("{WHOLE_RUN} of {}, {ranks} ranks", package.name()),
        program: "",
        ranks,
        place: Place::OneNode,
        mode: WHOLE_RUN,
        bytes: 0,
        unit: Unit::JobMilliseconds,
        is_headline: false,
    }
}

pub(crate) fn rows() -> impl Iterator<Item = Row> {
    PACKAGES
        .into_iter()
        .flat_map(|package| RANKS.map(|ranks| row(package, ranks)))
}

/// Fails if the package or one of its MPIs is not installed.
pub(crate) fn measure(
    wanted: Row,
    muster: &Path,
    scratch: &Path,
    options: &Options,
) -> Result<Measured> {
    let is_wanted = |&package: &Package| row(package, wanted.ranks).name == wanted.name;
    let package = PACKAGES
        .into_iter()
        .find(is_wanted)
        .context("no package has this row")?;
    let site = Site {
        muster: muster.into(),
        scratch: scratch.into(),
        time_limit: TIME_LIMIT,
    };
    let builds: &[_] = match package {
        _ if options.only_muster => &[],
        Package::Hpcc => &[Abi::OpenMpi],
        Package::Scalapack | Package::Petsc(_) => &[Abi::OpenMpi, Abi::Mpich],
    };
    let mut sides = vec![(ON_MUSTER, Launch::Using(Mpi::Muster))];
    let mut series = vec![Series::named(Mpi::Muster.name())];
    for &abi in builds {
        let own = package.own_mpi(abi);
        site.prefix(own)?;
        sides.push((abi, Launch::Own(own)));
        series.push(Series::named(own.name()));
    }
    let mut cases = Vec::new();
    for &(abi, launch) in &sides {
        // This fills the page cache. A fault shows again in the timed runs.
        drop(site.run(&package.case(abi, RANKS[0])?, launch));
        cases.push(package.case(abi, wanted.ranks)?);
    }
    let mut measured = Measured {
        row: wanted,
        line_nanoseconds: None,
        series,
        floor: None,
    };
    for pass in 0..usize::from(options.repeat) {
        for index in turns(sides.len(), pass) {
            measured.series[index].add(|_| milliseconds(&site, &cases[index], sides[index].1));
        }
        report::show_progress(&measured, pass, options.repeat);
    }
    Ok(measured)
}

/// The error is one line, for a note. The job's output goes to standard error.
fn milliseconds(site: &Site, case: &Case, launch: Launch) -> Result<f64> {
    let (_, seconds) = site.run(case, launch).map_err(|error| {
        eprintln!("{error}");
        let error = error.to_string();
        anyhow!("{}", error.lines().next().unwrap_or_default())
    })?;
    Ok(seconds * 1e3)
}
