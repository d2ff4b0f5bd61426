//! `MPI_Dims_create`: the most even way to write a number of processes as a product.

use crate::{Result, error};

/// Replaces the zeros in `dims` so that the product is `processes`.
///
/// The new extents do not increase, and the largest exceeds the smallest by as little as possible.
/// Among such choices the smallest extent is as large as possible, then the next smallest.
pub fn balance_dimensions(processes: i32, dims: &mut [i32]) -> Result<()> {
    if processes < 1 {
        return Err(error!(Arg, "a grid cannot have {processes} processes"));
    }
    let mut rest = processes;
    for &extent in dims.iter().filter(|&&extent| extent != 0) {
        if extent < 0 || rest % extent != 0 {
            return Err(error!(
                Dims,
                "no grid of {processes} processes has the extents {dims:?}"
            ));
        }
        rest /= extent;
    }
    let free = dims.iter().filter(|&&extent| extent == 0).count();
    if free == 0 && rest != 1 {
        return Err(error!(
            Dims,
            "the extents {dims:?} do not multiply to {processes}; set one to 0 to have it chosen"
        ));
    }
    let mut factors = balanced_factors(rest as u64, free).into_iter();
    for extent in dims.iter_mut().filter(|extent| **extent == 0) {
        *extent = factors.next().map_or(1, |factor| factor as i32);
    }
    Ok(())
}

/// The best `count` factors of `product`, largest first and without the trailing ones.
fn balanced_factors(product: u64, count: usize) -> Vec<u64> {
    let small = (1..=product.isqrt()).filter(|&divisor| product.is_multiple_of(divisor));
    let mut divisors: Vec<_> = small.flat_map(|low| [low, product / low]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search {
        divisors: &divisors[1..],
        chosen: Vec::new(),
        best: Vec::new(),
        best_spread: u64::MAX,
    };
    // An `int` has fewer than 32 prime factors, so more places only add ones.
    search.extend(product, count.min(32) as u32);
    search.best
}

/// Tries the falling sequences of factors in dictionary order, skipping those that cannot win.
struct Search<'a> {
    /// Ascending, without 1.
    divisors: &'a [u64],
    chosen: Vec<u64>,
    best: Vec<u64>,
    best_spread: u64,
}

impl Search<'_> {
    fn extend(&mut self, rest: u64, places: u32) {
        let largest = self.chosen.first().copied().unwrap_or(1);
        let previous = self.chosen.last().copied().unwrap_or(rest);
        // To match the best so far, every factor has to be at least this.
        let needed = largest.saturating_sub(self.best_spread);
        if previous < needed || needed.saturating_pow(places) > rest {
            return;
        }
        if rest == 1 {
            let spread = largest - if places == 0 { previous } else { 1 };
            // A shorter list has more ones, which are the smallest extents.
            let longer = self.chosen.len().cmp(&self.best.len());
            let fuller = longer.then_with(|| self.chosen.iter().rev().cmp(self.best.iter().rev()));
            if spread < self.best_spread || spread == self.best_spread && fuller.is_gt() {
                self.best_spread = spread;
                self.best.clone_from(&self.chosen);
            }
            return;
        }
        for &factor in self.divisors {
            if factor > previous.min(rest) {
                break;
            }
            if rest.is_multiple_of(factor) && factor.saturating_pow(places) >= rest {
                self.chosen.push(factor);
                self.extend(rest / factor, places - 1);
                self.chosen.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorClass;

    fn balanced(processes: i32, dims: &[i32]) -> Result<Vec<i32>> {
        let mut dims = dims.to_vec();
        balance_dimensions(processes, &mut dims).map(|()| dims)
    }

    fn all_factorings(product: i32, places: usize, limit: i32) -> Vec<Vec<i32>> {
        if places == 0 {
            return Vec::from_iter((product == 1).then(Vec::new));
        }
        let factors = (1..=limit).filter(|factor| product % factor == 0);
        let with_factor = |factor| {
            let tails = all_factorings(product / factor, places - 1, factor).into_iter();
            tails.map(move |tail| [vec![factor], tail].concat())
        };
        factors.flat_map(with_factor).collect()
    }

    #[test]
    fn agrees_with_trying_every_factoring() {
        for processes in 1..=1000 {
            for places in 1..=5 {
                let all = all_factorings(processes, places, processes).into_iter();
                let best = all.min_by_key(|dims| {
                    let rising: Vec<_> = dims.iter().rev().copied().collect();
                    (dims[0] - rising[0], std::cmp::Reverse(rising))
                });
                assert_eq!(balanced(processes, &vec![0; places]).ok(), best);
            }
        }
    }

    #[test]
    fn keeps_the_given_extents() {
        assert_eq!(balanced(6, &[0, 3, 0]).unwrap(), [2, 3, 1]);
        assert_eq!(balanced(6, &[2, 3]).unwrap(), [2, 3]);
        assert_eq!(balanced(1, &[]).unwrap(), []);
    }

    #[test]
    fn handles_the_largest_inputs() {
        assert_eq!(balanced(i32::MAX, &[0, 0]).unwrap(), [i32::MAX, 1]);
        assert_eq!(balanced(5040, &[0; 3]).unwrap(), [21, 16, 15]);
        assert_eq!(balanced(1 << 30, &[0; 3]).unwrap(), [1024; 3]);
        // No `int` has more divisors than this one.
        let dims = balanced(2_095_133_040, &[0; 1000]).unwrap();
        assert_eq!(dims[..6], [19, 17, 13, 11, 7, 5]);
        assert_eq!(dims.iter().product::<i32>(), 2_095_133_040);
    }

    #[test]
    fn refuses_extents_that_cannot_work() {
        for dims in [&[0, 3, 0][..], &[-1, 0], &[1], &[]] {
            let class = balanced(7, dims).unwrap_err().class();
            assert_eq!(class, Some(ErrorClass::Dims));
        }
    }
}
