//! How far the values that arrived are from those that were expected.

/// Sums over pairs of values. Those of several ranks merge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Errors {
    count: u64,
    zeros: u64,
    non_finite: u64,
    mismatches: u64,
    absolute: f64,
    squared: f64,
    relative: f64,
    min_absolute: f64,
    max_absolute: f64,
    max_relative: f64,
    min_expected: f64,
    max_expected: f64,
}

/// The errors of the pairs in which both values are finite. With no such pairs, they are 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Metrics {
    /// The pairs in which both values are finite.
    pub count: u64,
    /// Those of them that expect 0. The relative errors leave them out.
    pub zeros: u64,
    /// The pairs of two NaNs, or of equal infinities.
    pub non_finite: u64,
    /// The other pairs with a NaN or an infinity. Any makes `max_absolute` infinite.
    pub mismatches: u64,
    pub mean_absolute: f64,
    pub mean_squared: f64,
    pub mean_relative: f64,
    pub min_absolute: f64,
    pub max_absolute: f64,
    pub max_relative: f64,
    /// `10 log10((0.5 (max - min))^2 / mean_squared)` of the expected values, in decibels. It is
    /// +∞ if `mean_squared` is 0, and otherwise -∞ if they are all equal.
    pub psnr: f64,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            count: 0,
            zeros: 0,
            non_finite: 0,
            mismatches: 0,
            absolute: 0.0,
            squared: 0.0,
            relative: 0.0,
            min_absolute: f64::INFINITY,
            max_absolute: 0.0,
            max_relative: 0.0,
            min_expected: f64::INFINITY,
            max_expected: f64::NEG_INFINITY,
        }
    }
}

impl Errors {
    pub const BYTES: usize = 12 * 8;

    #[inline]
    pub(crate) fn add(&mut self, expected: f64, actual: f64) {
        if !(expected.is_finite() && actual.is_finite()) {
            if expected == actual || expected.is_nan() && actual.is_nan() {
                self.non_finite += 1;
            } else {
                self.mismatches += 1;
            }
            return;
        }
        let error = (actual - expected).abs();
        self.count += 1;
        self.absolute += error;
        self.squared += error * error;
        self.min_absolute = self.min_absolute.min(error);
        self.max_absolute = self.max_absolute.max(error);
        self.min_expected = self.min_expected.min(expected);
        self.max_expected = self.max_expected.max(expected);
        if expected == 0.0 {
            self.zeros += 1;
        } else {
            let relative = error / expected.abs();
            self.relative += relative;
            self.max_relative = self.max_relative.max(relative);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.zeros += other.zeros;
        self.non_finite += other.non_finite;
        self.mismatches += other.mismatches;
        self.absolute += other.absolute;
        self.squared += other.squared;
        self.relative += other.relative;
        self.min_absolute = self.min_absolute.min(other.min_absolute);
        self.max_absolute = self.max_absolute.max(other.max_absolute);
        self.max_relative = self.max_relative.max(other.max_relative);
        self.min_expected = self.min_expected.min(other.min_expected);
        self.max_expected = self.max_expected.max(other.max_expected);
    }

    pub fn metrics(&self) -> Metrics {
        let mean = |sum: f64, count: u64| sum / count.max(1) as f64;
        let mean_squared = mean(self.squared, self.count);
        // Halving first, and taking logarithms apart, keeps a huge range from overflowing.
        let peak = 0.5 * self.max_expected - 0.5 * self.min_expected;
        Metrics {
            count: self.count,
            zeros: self.zeros,
            non_finite: self.non_finite,
            mismatches: self.mismatches,
            mean_absolute: mean(self.absolute, self.count),
            mean_squared,
            mean_relative: mean(self.relative, self.count - self.zeros),
            min_absolute: self.min_absolute.min(self.max_absolute),
            max_absolute: match self.mismatches {
                0 => self.max_absolute,
                _ => f64::INFINITY,
            },
            max_relative: self.max_relative,
            psnr: match mean_squared {
                0.0 => f64::INFINITY,
                _ => 20.0 * peak.log10() - 10.0 * mean_squared.log10(),
            },
        }
    }

    /// The form in which ranks send these to one another.
    pub fn to_bytes(mut self) -> [u8; Self::BYTES] {
        let (counts, reals) = self.fields();
        let words = (counts.map(|count| *count).into_iter()).chain(reals.map(|it| it.to_bits()));
        let mut bytes = [0; Self::BYTES];
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.to_le_bytes();
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let mut errors = Self::default();
        let (counts, reals) = errors.fields();
        let (count_words, real_words) = bytes.as_chunks().0.split_at(counts.len());
        for (count, word) in counts.into_iter().zip(count_words) {
            *count = u64::from_le_bytes(*word);
        }
        for (real, word) in reals.into_iter().zip(real_words) {
            *real = f64::from_le_bytes(*word);
        }
        errors
    }

    fn fields(&mut self) -> ([&mut u64; 4], [&mut f64; 8]) {
        let counts = [
            &mut self.count,
            &mut self.zeros,
            &mut self.non_finite,
            &mut self.mismatches,
        ];
        let reals = [
            &mut self.absolute,
            &mut self.squared,
            &mut self.relative,
            &mut self.min_absolute,
            &mut self.max_absolute,
            &mut self.max_relative,
            &mut self.min_expected,
            &mut self.max_expected,
        ];
        (counts, reals)
    }
}

impl Extend<(f64, f64)> for Errors {
    /// Adds pairs of an expected value and an actual one.
    fn extend<T: IntoIterator<Item = (f64, f64)>>(&mut self, pairs: T) {
        for (expected, actual) in pairs {
            self.add(expected, actual);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INFINITY: f64 = f64::INFINITY;

    fn errors(pairs: &[(f64, f64)]) -> Errors {
        let mut errors = Errors::default();
        errors.extend(pairs.iter().copied());
        errors
    }

    #[test]
    fn zeros_count_in_every_error_but_the_relative_ones() {
        let metrics = errors(&[(0.0, 1.0), (4.0, 3.0), (-4.0, -1.0), (-0.0, 1.0)]).metrics();
        let expected = Metrics {
            count: 4,
            zeros: 2,
            non_finite: 0,
            mismatches: 0,
            mean_absolute: 1.5,
            mean_squared: 3.0,
            mean_relative: 0.5,
            min_absolute: 1.0,
            max_absolute: 3.0,
            max_relative: 0.75,
            psnr: metrics.psnr,
        };
        assert_eq!(metrics, expected);
        assert!((metrics.psnr - 7.269_987_279).abs() < 1e-9);
    }

    #[test]
    fn no_error_and_no_range_have_infinite_psnr() {
        for pairs in [&[][..], &[(0.0, 0.0)], &[(1.0, 1.0), (2.0, 2.0)]] {
            let metrics = errors(pairs).metrics();
            assert_eq!(metrics.psnr, INFINITY);
            assert_eq!((metrics.min_absolute, metrics.mean_relative), (0.0, 0.0));
        }
        assert_eq!(errors(&[(1.0, 2.0)]).metrics().psnr, -INFINITY);
        let huge = errors(&[(f64::MAX, f64::MAX), (f64::MIN, f64::MIN), (0.0, 1.0)]);
        assert!(huge.metrics().psnr.is_finite());
    }

    #[test]
    fn values_that_are_not_finite_are_counted_apart() {
        let kept = errors(&[(f64::NAN, f64::NAN), (INFINITY, INFINITY), (1.0, 1.5)]).metrics();
        assert_eq!((kept.count, kept.non_finite, kept.mismatches), (1, 2, 0));
        assert_eq!((kept.mean_absolute, kept.max_absolute), (0.5, 0.5));
        for pair in [(INFINITY, -INFINITY), (f64::NAN, 1.0), (1.0, f64::NAN)] {
            let lost = errors(&[pair]).metrics();
            assert_eq!((lost.mismatches, lost.max_absolute), (1, INFINITY));
        }
    }

    #[test]
    fn parts_that_cross_the_wire_merge_into_the_whole() {
        let nan = f64::NAN;
        let pairs = [(0.0, 0.5), (nan, nan), (8.0, 7.0), (nan, 0.0), (-2.0, 0.0)];
        for cut in 0..=pairs.len() {
            let mut merged = errors(&pairs[..cut]);
            merged.merge(&Errors::from_bytes(&errors(&pairs[cut..]).to_bytes()));
            assert_eq!(merged, errors(&pairs));
        }
    }
}
