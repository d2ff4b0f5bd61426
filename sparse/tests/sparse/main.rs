//! The crate's tests. Ranks are threads, and `sprs` is the oracle.

mod amg;
mod market;
mod products;
mod threads;

use muster_sparse::Csr;
use sprs::{CsMat, TriMat};

fn oracle(matrix: &Csr) -> CsMat<f64> {
    let mut triplets = TriMat::new((matrix.height(), matrix.width()));
    for (row, entries) in matrix.rows().enumerate() {
        entries.for_each(|(column, value)| triplets.add_triplet(row, column as usize, value));
    }
    triplets.to_csr()
}

fn times(matrix: &CsMat<f64>, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; matrix.rows()];
    sprs::prod::mul_acc_mat_vec_csr(matrix.view(), x, &mut y[..]);
    y
}

/// The largest difference between two entries.
fn distance(left: &CsMat<f64>, right: &CsMat<f64>) -> f64 {
    let difference = left - right;
    difference
        .data()
        .iter()
        .map(|it| it.abs())
        .max_by(f64::total_cmp)
        .unwrap_or(0.0)
}
