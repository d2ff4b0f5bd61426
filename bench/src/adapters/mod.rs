//! The rows of `--adapters`: what an adapter costs, and how other MPIs' binaries fare on Muster.
//!
//! The differences are small beside a machine's noise. So each of the `rows` is a `trial` whose
//! samples are pairs, taken back to back, and the `table` gives the median change within a pair.

mod mpis;
mod rows;
mod table;
mod trial;
pub(crate) mod whole_runs;

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::{Options, contender};
use mpis::Site;
use table::Table;

pub(crate) fn compare(options: &Options, out: &mut impl Write) -> Result<()> {
    let rows = options.choose(rows::ROWS.into(), |row| row.name(), |_| true)?;
    if options.list {
        let mut names = rows.iter().map(|row| row.name());
        return Ok(names.try_for_each(|name| writeln!(out, "{name}"))?);
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let site = Site {
        muster: contender::muster(options, scratch.path())?,
        scratch: scratch.path().into(),
        time_limit: mpis::TIME_LIMIT,
    };
    let mut table = Table::default();
    for row in rows {
        eprintln!("{}", row.name());
        let pairs = usize::from(options.repeat) * row.pairs_per_repeat();
        match row.prepare(&site, options.milliseconds) {
            Ok(trial) => table.add(row, trial.sample(&site, pairs)),
            Err(error) => table.add_absence(row, &error),
        }
    }
    write!(out, "{table}")?;
    options.write_json(&table)?;
    ensure!(
        !table.has_failure(),
        "a job failed; see the notes under the table"
    );
    Ok(())
}
