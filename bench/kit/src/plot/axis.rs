//! Where an axis starts and ends, and its ticks.

use crate::number::bytes;

const MAX_TICKS: f64 = 7.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// It includes 0.
    Linear,
    /// Linear, with ticks on whole numbers only.
    Whole,
    /// Values that are not above 0 are left out.
    Log,
    /// Logarithmic, with ticks on powers of two.
    Bytes,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
}

impl Scale {
    /// The coordinate that is drawn evenly, unless the value has no place on this scale.
    pub(super) fn even(self, value: f64) -> Option<f64> {
        let even = match self {
            Self::Linear | Self::Whole => value,
            Self::Log => value.log10(),
            Self::Bytes => value.log2(),
        };
        // The distance between two coordinates must be finite too.
        (even.abs() < 1e300).then_some(even)
    }
}

/// A range of even coordinates that starts and ends on a tick.
pub(super) struct Ruler {
    scale: Scale,
    step: f64,
    /// In steps.
    first: i64,
    last: i64,
}

impl Ruler {
    pub(super) fn covering(scale: Scale, coordinates: impl Iterator<Item = f64>) -> Self {
        let zero = (scale == Scale::Linear).then_some(0.0);
        let ends = coordinates.chain(zero).map(|it| (it, it));
        let ends = ends.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
        let (low, high) = ends.unwrap_or_default();
        let rough = (high - low) / (MAX_TICKS - 1.0);
        let step = match scale {
            Scale::Linear if rough > 1e-300 => round_step(rough),
            Scale::Whole if rough > 1.0 => round_step(rough),
            _ => rough.ceil().max(1.0),
        };
        let first = (low / step).floor() as i64;
        let last = ((high / step).ceil() as i64).max(first.saturating_add(1));
        Self {
            scale,
            step,
            first,
            last,
        }
    }

    /// From 0 at the start to 1 at the end.
    pub(super) fn share(&self, coordinate: f64) -> f64 {
        (coordinate / self.step - self.first as f64) / (self.last - self.first).max(1) as f64
    }

    /// The share and the label of each.
    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.first..=self.last).map(|steps| {
            let coordinate = steps as f64 * self.step;
            let label = match self.scale {
                Scale::Linear | Scale::Whole => plain(coordinate),
                Scale::Log => plain(10f64.powf(coordinate)),
                Scale::Bytes => bytes(coordinate.exp2() as u64),
            };
            (self.share(coordinate), label)
        })
    }
}

/// The next of 1, 2 or 5 times a power of ten.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    steps.find(|&step| step >= rough).unwrap_or(10.0 * power)
}

fn plain(value: f64) -> String {
    // This drops what rounding has added to a multiple of the step.
    let value: f64 = format!("{value:.6e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 | 0.001..1e6 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> String {
        let ruler = Ruler::covering(scale, values.iter().filter_map(|&it| scale.even(it)));
        Vec::from_iter(ruler.ticks().map(|(_, label)| label)).join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(
            labels(Scale::Linear, &[0.31, 0.52]),
            "0 0.1 0.2 0.3 0.4 0.5 0.6"
        );
        assert_eq!(
            labels(Scale::Linear, &[-30.0, 70.0]),
            "-40 -20 0 20 40 60 80"
        );
        assert_eq!(labels(Scale::Whole, &[1.0, 3.0]), "1 2 3");
        assert_eq!(
            labels(Scale::Log, &[0.0, 2e-5, 2e-3]),
            "1e-5 1e-4 0.001 0.01"
        );
        assert_eq!(labels(Scale::Bytes, &[600.0, 2048.0]), "512 B 1 KiB 2 KiB");
    }

    #[test]
    fn one_value_or_none_still_gives_a_range() {
        assert_eq!(labels(Scale::Log, &[100.0]), "100 1000");
        assert_eq!(labels(Scale::Linear, &[f64::NAN, f64::INFINITY]), "0 1");
    }
}
