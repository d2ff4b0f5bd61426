//! The hierarchy is that of a working solver.

use muster_sparse::amg::{End, hierarchy};
use muster_sparse::{Csr, Matrix, Stencil, Team};
use sprs::CsMat;

use crate::threads::run;
use crate::{distance, oracle, times};

/// Each level's matrix and interpolation.
type Levels = Vec<(Csr, Option<Csr>)>;

fn build(whole: &Csr, ranks: usize) -> (Levels, End) {
    let mut results = run(ranks, |team| {
        let (levels, end) = hierarchy(
            team,
            Matrix::scatter(team, (team.rank() == 0).then_some(whole)),
        );
        let levels = levels.iter().filter_map(|level| {
            let interpolation = level.interpolation.as_ref().and_then(|it| it.gather(team));
            Some((level.matrix.gather(team)?, interpolation))
        });
        (levels.collect(), end)
    });
    results.swap_remove(0)
}

fn problems() -> [Csr; 2] {
    let stencils = [
        Stencil::anisotropic(40, 0.001, 45.0),
        Stencil::twenty_seven_point(12),
    ];
    stencils.map(|it| it.rows(0..it.points()))
}

#[test]
fn each_level_is_the_galerkin_product_of_the_last() {
    for problem in problems() {
        let (levels, end) = build(&problem, 4);
        assert!(levels.len() >= 3 && end == End::Small);
        for [(fine, p), (coarse, _)] in levels.array_windows() {
            let p = oracle(p.as_ref().unwrap());
            let expected = &(&p.transpose_view().to_csr() * &oracle(fine)) * &p;
            assert!(distance(&oracle(coarse), &expected) < 1e-9);
            assert!(coarse.height() * 3 < fine.height() * 2);
        }
    }
}

#[test]
fn any_number_of_ranks_builds_the_same_hierarchy() {
    for problem in problems() {
        assert!(build(&problem, 1) == build(&problem, 13));
    }
}

fn residual(a: &CsMat<f64>, x: &[f64], b: &[f64]) -> Vec<f64> {
    b.iter().zip(times(a, x)).map(|(b, ax)| b - ax).collect()
}

/// A symmetric sweep of Gauss-Seidel.
fn smooth(a: &CsMat<f64>, x: &mut [f64], b: &[f64]) {
    for row in (0..x.len()).chain((0..x.len()).rev()) {
        let entries = a.outer_view(row).unwrap();
        let ax: f64 = entries
            .iter()
            .map(|(column, value)| value * x[column])
            .sum();
        x[row] += (b[row] - ax) / entries[row];
    }
}

fn v_cycle(levels: &[(CsMat<f64>, Option<CsMat<f64>>)], x: &mut [f64], b: &[f64]) {
    let (a, Some(p)) = &levels[0] else {
        return (0..50).for_each(|_| smooth(&levels[0].0, x, b));
    };
    smooth(a, x, b);
    let restricted = times(&p.transpose_view().to_csr(), &residual(a, x, b));
    let mut correction = vec![0.0; p.cols()];
    v_cycle(&levels[1..], &mut correction, &restricted);
    x.iter_mut()
        .zip(times(p, &correction))
        .for_each(|(x, it)| *x += it);
    smooth(a, x, b);
}

#[test]
fn v_cycles_converge_where_smoothing_alone_stalls() {
    let norm = |it: Vec<f64>| it.iter().map(|it| it * it).sum::<f64>().sqrt();
    for problem in problems() {
        let levels = build(&problem, 5).0;
        let levels = levels
            .iter()
            .map(|(a, p)| (oracle(a), p.as_ref().map(oracle)));
        let levels: Vec<_> = levels.collect();
        let (a, b) = (&levels[0].0, vec![1.0; problem.height()]);
        let [mut cycled, mut smoothed] = [(); 2].map(|()| vec![0.0; b.len()]);
        for _ in 0..12 {
            v_cycle(&levels, &mut cycled, &b);
            (0..2).for_each(|_| smooth(a, &mut smoothed, &b));
        }
        let left = [cycled, smoothed].map(|x| norm(residual(a, &x, &b)) / norm(b.clone()));
        // The share of the residual that one cycle leaves. Plain extended interpolation gives 0.48.
        let [cycled, smoothed] = left.map(|it| it.powf(1.0 / 12.0));
        assert!(cycled < 0.45 && smoothed > 2.0 * cycled, "{left:?}");
    }
}

#[test]
fn a_matrix_that_cannot_be_coarsened_is_one_level() {
    let band = |width: u32, middle: f64, side: f64| {
        let row = move |row| {
            [
                (row, row, middle),
                (row, (row + 1) % 40, side),
                (row, (row + 39) % 40, side),
            ]
        };
        Csr::from_triplets(40, width as usize, (0..40).flat_map(row).collect())
    };
    for (matrix, expected) in [
        (band(41, 2.0, -1.0), End::NotSquare),
        (band(40, 1.0, 1.0), End::NoStrongConnection),
        (band(40, 0.0, -1.0), End::NoStrongConnection),
        (band(40, 1.0, -1e200), End::Overflow),
    ] {
        assert_eq!(build(&matrix, 3), (vec![(matrix, None)], expected));
    }
    assert_eq!(build(&band(40, -2.1, 1.0), 3).1, End::Small);
}
