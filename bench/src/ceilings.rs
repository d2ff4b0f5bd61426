//! The most instructions that a call may take.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Row;
use crate::report::Report;
use crate::rows::Unit;

/// By the name of the row.
pub(crate) struct Ceilings(BTreeMap<String, u32>);

impl Ceilings {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            let text = fs::read_to_string(path)?;
            anyhow::Ok(Self(serde_json::from_str(
                text.trim_start_matches('\u{feff}'),
            )?))
        };
        let ceilings = read().with_context(|| {
            format!(
                "cannot read {} as a JSON object of rows and counts",
                path.display()
            )
        })?;
        ensure!(!ceilings.0.is_empty(), "{} has no ceiling", path.display());
        let rows = crate::rows();
        for name in ceilings.0.keys() {
            ensure!(
                rows.iter()
                    .any(|row| row.name == *name && row.unit == Unit::Instructions),
                "{}: no row {name:?} counts instructions; --all --list shows the names",
                path.display()
            );
        }
        Ok(ceilings)
    }

    pub(crate) fn covers(&self, row: &Row) -> bool {
        self.0.contains_key(&row.name)
    }

    pub(crate) fn check(&self, report: &Report) -> Result<()> {
        let faults =
            Vec::from_iter(self.0.iter().filter_map(
                |(name, &ceiling)| match report.figure_of(name) {
                    Some(count) if count <= ceiling.into() => None,
                    Some(count) => Some(format!(
                        "{name:?} takes {count} instructions, over its ceiling of {ceiling}"
                    )),
                    None => Some(format!("{name:?} has a ceiling, but no count")),
                },
            ));
        ensure!(faults.is_empty(), faults.join("; "));
        Ok(())
    }
}
