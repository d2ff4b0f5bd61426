//! What is measured for one operation, size and setting.

use muster_compress::{Errors, Metrics};
use serde::{Deserialize, Serialize};

use crate::operation::Operation;
use crate::shared_file::Span;

/// What rank 0 sends to the front.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    /// By operation, then size, then setting.
    pub(crate) rows: Vec<Row>,
    pub(crate) span: Span,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) operation: Operation,
    /// In bytes.
    pub(crate) size: u64,
    pub(crate) setting: String,
    /// The median for one call.
    pub(crate) seconds: f64,
    /// Before compression.
    pub(crate) bytes_moved: u64,
    /// `None` if the library does not tell.
    pub(crate) traffic: Option<Traffic>,
    /// The bytes of an [`Errors`].
    pub(crate) errors: Vec<u8>,
}

/// The bytes of one call, over all ranks.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub(crate) into_codec: u64,
    pub(crate) out_of_codec: u64,
    pub(crate) network: u64,
}

pub(crate) fn errors_in(bytes: &[u8]) -> Errors {
    Errors::from_bytes(bytes.try_into().expect("the same executable wrote them"))
}

impl Row {
    pub(crate) fn metrics(&self) -> Metrics {
        errors_in(&self.errors).metrics()
    }

    pub(crate) fn microseconds(&self) -> f64 {
        self.seconds * 1e6
    }

    pub(crate) fn megabytes_per_second(&self) -> f64 {
        self.bytes_moved as f64 / self.microseconds()
    }

    pub(crate) fn ratio(&self) -> Option<f64> {
        self.traffic.map(|it| match it.out_of_codec {
            0 => 1.0,
            out => it.into_codec as f64 / out as f64,
        })
    }

    /// Whether it names a codec that saw no byte.
    pub(crate) fn is_idle(&self) -> bool {
        self.setting != OFF && self.traffic.is_some_and(|it| it.into_codec == 0)
    }

    /// Whether it names a codec that saved no byte. Then only noise can make it faster than `off`.
    pub(crate) fn is_futile(&self) -> bool {
        self.setting != OFF && self.ratio().is_some_and(|ratio| ratio <= 1.0)
    }
}

pub(crate) const OFF: &str = "off";

/// The one setting of another MPI.
pub(crate) const OWN: &str = "own";

/// An error metric.
pub(crate) struct Metric {
    /// In `--tolerance`.
    pub(crate) name: &'static str,
    /// In CSV and JSON.
    pub(crate) key: &'static str,
    pub(crate) heading: &'static str,
    pub(crate) of: fn(&Metrics) -> f64,
}

const fn metric(
    name: &'static str,
    key: &'static str,
    heading: &'static str,
    of: fn(&Metrics) -> f64,
) -> Metric {
    Metric {
        name,
        key,
        heading,
        of,
    }
}

pub(crate) const MAX_ERROR: &str = "max";
pub(crate) const PSNR: &str = "psnr";

pub(crate) static METRICS: [Metric; 7] = [
    metric("mae", "mean_absolute_error", "MAE", |it| it.mean_absolute),
    metric("mse", "mean_squared_error", "MSE", |it| it.mean_squared),
    metric("mre", "mean_relative_error", "MRE", |it| it.mean_relative),
    metric("min", "min_error", "Min error", |it| it.min_absolute),
    metric(MAX_ERROR, "max_error", "Max error", |it| it.max_absolute),
    metric("max-relative", "max_relative_error", "Max rel.", |it| {
        it.max_relative
    }),
    metric(PSNR, "psnr_db", "PSNR (dB)", |it| it.psnr),
];

#[cfg(test)]
impl Row {
    /// Of two values, 1 and 2, which both arrive with this error.
    pub(crate) fn example(size: u64, setting: &str, seconds: f64, error: f64) -> Self {
        let mut errors = Errors::default();
        errors.extend([(1.0, 1.0 + error), (2.0, 2.0 + error)]);
        Self {
            operation: Operation::Bcast,
            size,
            setting: setting.into(),
            seconds,
            bytes_moved: size,
            traffic: None,
            errors: errors.to_bytes().into(),
        }
    }
}
