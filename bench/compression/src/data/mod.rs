//! Where the values come from: a `distribution`, or the user's `input`.

mod distribution;
mod input;
mod npy;

use std::fmt;
use std::ops::Range;

use muster_bench_kit::{Error, Result};
use serde::{Deserialize, Serialize};

pub(crate) use distribution::Distribution;
pub(crate) use input::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Precision {
    Float,
    Double,
}

/// Outside MPI's buffers, values of either precision are kept as `f64`.
impl Precision {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    pub(crate) fn epsilon(self) -> f64 {
        match self {
            Self::Float => f32::EPSILON.into(),
            Self::Double => f64::EPSILON,
        }
    }

    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            Self::Float => (value as f32).into(),
            Self::Double => value,
        }
    }

    /// Little-endian.
    pub(crate) fn encode(self, values: &[f64]) -> Vec<u8> {
        match self {
            Self::Float => values
                .iter()
                .flat_map(|&it| (it as f32).to_le_bytes())
                .collect(),
            Self::Double => values.iter().flat_map(|it| it.to_le_bytes()).collect(),
        }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Vec<f64> {
        let float = |&it| f64::from(f32::from_le_bytes(it));
        match self {
            Self::Float => bytes.as_chunks().0.iter().map(float).collect(),
            Self::Double => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&it| f64::from_le_bytes(it))
                .collect(),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "float",
            Self::Double => "double",
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Source {
    Generated {
        distribution: Distribution,
        seed: u64,
        precision: Precision,
    },
    File(Input),
}

impl Source {
    pub(crate) fn precision(&self) -> Precision {
        match self {
            Self::Generated { precision, .. } => *precision,
            Self::File(input) => input.precision,
        }
    }

    /// `None` if there is no end to them.
    pub(crate) fn values(&self) -> Option<u64> {
        match self {
            Self::Generated { .. } => None,
            Self::File(input) => Some(input.values),
        }
    }

    pub(crate) fn read(&self, part: Range<u64>) -> Result<Vec<f64>> {
        let (distribution, seed, precision) = match self {
            Self::File(input) => return input.read(part),
            Self::Generated {
                distribution,
                seed,
                precision,
            } => (distribution, seed, precision),
        };
        let values = distribution
            .values(*seed, part)
            .map(|it| precision.round(it));
        let values = Vec::from_iter(values);
        match values.iter().all(|it| it.is_finite()) {
            true => Ok(values),
            false => Err(Error::Input(format!(
                "{distribution} gives values that are too large for a {precision}\n\
                 help: lower its scale or its parameters"
            ))),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Generated {
                distribution,
                seed,
                precision,
            } => {
                write!(f, "{precision}s, {distribution}, seed {seed}")
            }
            // The quotes keep a name with a line break on one line.
            Self::File(it) => write!(f, "{} {}s in {:?}", it.values, it.precision, it.path),
        }
    }
}
