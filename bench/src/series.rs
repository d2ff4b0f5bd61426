//! What has been measured on a row.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Row;

/// One timed stretch of a job of two ranks, and how far apart their CPUs then were.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub(crate) figure: f64,
    pub(crate) line_nanoseconds: f64,
}

/// One contender's jobs on one row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) samples: Vec<f64>,
    pub(crate) batches: Vec<Batch>,
    /// Why a job failed. No more are tried after that.
    pub(crate) failure: Option<String>,
    /// Why none was tried, or no more.
    pub(crate) excuse: Option<String>,
    /// Whether a job has mixed up the ranks' lines. That fails only Muster.
    pub(crate) has_torn_lines: bool,
}

impl Series {
    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.failure.is_none() && self.excuse.is_none()
    }

    pub(crate) fn add(&mut self, sample: impl FnOnce(&mut Self) -> Result<f64>) {
        if self.is_running() {
            match sample(self) {
                Ok(sample) => self.samples.push(sample),
                Err(error) => self.failure = Some(format!("{error:#}")),
            }
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Measured {
    #[serde(flatten)]
    pub(crate) row: Row,
    /// A cache line's trip, if the samples are the batches of one distance.
    pub(crate) line_nanoseconds: Option<f64>,
    /// Muster's comes first.
    pub(crate) series: Vec<Series>,
    /// The same work in plain C. For a hello job, merely starting its processes.
    pub(crate) floor: Option<Series>,
}
