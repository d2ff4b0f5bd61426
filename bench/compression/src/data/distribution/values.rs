//! Draws the values of a distribution.

use std::f64::consts::TAU;
use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Gamma, StandardNormal};

use super::{Distribution, Family};

/// The amplitude of each wave of a smooth field, and its frequency against the longest's. No
/// frequency is a multiple of another, so the values do not repeat.
const WAVES: [(f64, f64); 3] = [(0.6, 1.0), (0.3, std::f64::consts::E), (0.1, TAU)];

impl Distribution {
    /// Each place has a random stream of its own, so any part can be made alone.
    pub(crate) fn values(&self, seed: u64, part: Range<u64>) -> impl Iterator<Item = f64> {
        let (own, &[shift, scale, sparsity]) =
            self.arguments.split_last_chunk().expect("all have them");
        let mut common = Xoshiro256PlusPlus::seed_from_u64(seed);
        let waves = WAVES.map(|(amplitude, frequency)| (amplitude, frequency, common.random()));
        let key: u64 = common.random();
        part.map(move |place| {
            let mut stream = Xoshiro256PlusPlus::seed_from_u64(key ^ place);
            if stream.random_bool(sparsity) {
                return 0.0;
            }
            let wave = |(amplitude, frequency, phase): (f64, f64, f64)| {
                amplitude * (TAU * (place as f64 * frequency / own[0] + phase)).sin()
            };
            let value = match self.family {
                Family::Smooth => waves.into_iter().map(wave).sum(),
                Family::Gaussian => own[0] + own[1] * stream.sample::<f64, _>(StandardNormal),
                Family::Uniform => own[0] + (own[1] - own[0]) * stream.random::<f64>(),
                Family::Gamma => {
                    stream.sample(Gamma::new(own[0], own[1]).expect("both are above 0"))
                }
                Family::Exponential => own[0] * stream.sample::<f64, _>(Exp1),
            };
            shift + scale * value
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::NAMES;
    use super::super::tests::parse;
    use super::*;

    fn sample(name: &str, rest: &str) -> Vec<f64> {
        parse(name, rest).unwrap().values(7, 0..100_000).collect()
    }

    #[test]
    fn each_distribution_has_its_mean_variance_and_skewness() {
        for (name, rest, expected) in [
            ("gaussian", r#", "mu": 0.3, "sigma": 1.1"#, [0.3, 1.21, 0.0]),
            (
                "uniform",
                r#", "a": 1, "b": 3, "shift": 5, "scale": 3"#,
                [11.0, 3.0, 0.0],
            ),
            ("gamma", r#", "a": 4, "b": 0.5"#, [2.0, 1.0, 1.0]),
            ("gamma", r#", "a": 0.25, "b": 2"#, [0.5, 1.0, 4.0]),
            ("exponential", r#", "mu": 2"#, [2.0, 4.0, 2.0]),
            ("smooth", "", [0.0, 0.23, 0.0]),
        ] {
            let values = sample(name, rest);
            let moment = |centre: f64, power| {
                values
                    .iter()
                    .map(|it| (it - centre).powi(power))
                    .sum::<f64>()
                    / 1e5
            };
            let mean = moment(0.0, 1);
            let variance = moment(mean, 2);
            let found = [mean, variance, moment(mean, 3) / variance.powf(1.5)];
            let is_near = |(found, it): (&f64, f64)| (found - it).abs() < 0.02 + 0.04 * it;
            assert!(found.iter().zip(expected).all(is_near), "{name}: {found:?}");
        }
    }

    #[test]
    fn sparsity_is_the_share_of_zeros_even_with_a_shift() {
        for (sparsity, expected) in [(0.0, 0..1), (0.3, 29_500..30_500), (1.0, 100_000..100_001)] {
            let values = sample(
                "uniform",
                &format!(r#", "shift": 2, "sparsity": {sparsity}"#),
            );
            assert!(expected.contains(&values.iter().filter(|&&it| it == 0.0).count()));
        }
    }

    #[test]
    fn a_value_depends_on_its_seed_and_place_alone() {
        for name in NAMES {
            let it = parse(name, "").unwrap();
            assert!(it.values(1, 0..20).skip(10).eq(it.values(1, 10..20)));
            assert!(it.values(1, 0..20).ne(it.values(2, 0..20)));
            assert_eq!(
                Distribution::parse(it.json().to_string().as_bytes()),
                Ok(it)
            );
        }
    }
}
