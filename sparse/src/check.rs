//! Compares distributed products with serial ones, which rank 0 makes with code of their own.

use std::collections::BTreeMap;

use crate::matrix::gather;
use crate::{Csr, Matrix, Team};

/// The first row that differs, counted from 0. All ranks learn it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("row {0} differs from the serial product")]
pub struct Mismatch(pub usize);

/// Collective: y must be A x, but for the rounding that another order of additions brings.
pub fn spmv(team: &impl Team, a: &Matrix, x: &[f64], y: &[f64]) -> Result<(), Mismatch> {
    let whole = |part: &[f64]| gather(team, part.iter().map(|it| it.to_bits()).collect());
    let (a, x, y) = (a.gather(team), whole(x), whole(y));
    let wrong = a.zip(x).zip(y).and_then(|((a, x), y)| {
        a.rows().zip(y).position(|(row, y)| {
            let roundings = row.len() as f64;
            let terms = row.map(|(column, value)| value * f64::from_bits(x[column as usize]));
            let magnitude: f64 = terms.clone().map(f64::abs).sum();
            let error = (terms.sum::<f64>() - f64::from_bits(y)).abs();
            // Where a sum overflows, the order decides what it becomes.
            magnitude.is_finite()
                && (error.is_nan() || error > roundings * f64::EPSILON * magnitude)
        })
    });
    share(team, wrong)
}

/// Collective: `product` must be this rank's rows of A B. Both add in the order of A's columns, so
/// every bit must agree.
pub fn spgemm(team: &impl Team, a: &Matrix, b: &Matrix, product: &Csr) -> Result<(), Mismatch> {
    let product = gather(team, product.to_words(0..product.height()));
    let (a, b) = (a.gather(team), b.gather(team));
    let wrong = a.zip(b).zip(product).and_then(|((a, b), product)| {
        let product = Csr::from_words(b.width(), &product);
        a.rows().zip(product.rows()).position(|(row, found)| {
            let mut sums = BTreeMap::new();
            for (middle, factor) in row {
                for (column, value) in b.row(middle as usize) {
                    *sums.entry(column).or_insert(0.0) += factor * value;
                }
            }
            let bits =
                |(column, value): (u32, f64)| (column, (!value.is_nan()).then(|| value.to_bits()));
            !found.map(bits).eq(sums.into_iter().map(bits))
        })
    });
    share(team, wrong)
}

fn share(team: &impl Team, wrong: Option<usize>) -> Result<(), Mismatch> {
    match team.sum(wrong.map_or(0, |row| row + 1)) {
        0 => Ok(()),
        next => Err(Mismatch(next - 1)),
    }
}
