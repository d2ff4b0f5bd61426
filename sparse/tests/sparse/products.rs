//! Products of random matrices. Their entries are small integers, so that every sum is exact.

use std::collections::HashMap;

use muster_sparse::check::{self, Mismatch};
use muster_sparse::{Csr, Matrix, Spgemm, Spmv, Stencil, Team, TooDense, Unplanned};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::threads::{Thread, run};
use crate::{distance, oracle, times};

fn matrix(height: u32, width: u32) -> impl Strategy<Value = Csr> {
    let triplet = (0..height, 0..width, (-9..9).prop_map(f64::from));
    let triplets = prop::collection::vec(triplet, 0..120);
    triplets.prop_map(move |it| Csr::from_triplets(height as usize, width as usize, it))
}

fn factors() -> impl Strategy<Value = (Csr, Csr)> {
    (1..30u32, 1..30u32, 1..30u32).prop_flat_map(|(m, k, n)| (matrix(m, k), matrix(k, n)))
}

fn scatter(team: &Thread, whole: &Csr) -> Matrix {
    Matrix::scatter(team, (team.rank() == 0).then_some(whole))
}

fn spmv(team: &Thread, a: &Matrix, x: &[f64]) -> Vec<f64> {
    let (plan, mut y) = (Spmv::plan(team, a), vec![f64::NAN; a.local().height()]);
    plan.multiply(x, &mut y, &mut Unplanned::new(team, plan.pattern()));
    y
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_matrix_times_a_vector_is_the_oracles((a, _) in factors(), ranks in 1..7usize) {
        let x: Vec<f64> = (0..a.width()).map(|it| (it * it % 17) as f64).collect();
        let y = run(ranks, |team| {
            let a = scatter(team, &a);
            let x = &x[a.columns_of(team.rank())];
            let y = spmv(team, &a, x);
            assert_eq!(check::spmv(team, &a, x, &y), Ok(()));
            y
        });
        prop_assert_eq!(y.concat(), times(&oracle(&a), &x));
    }

    #[test]
    fn a_product_and_a_transpose_are_the_oracles((a, b) in factors(), ranks in 1..7usize) {
        let results = run(ranks, |team| {
            let (a, b) = (scatter(team, &a), scatter(team, &b));
            let product = a.times(team, &b).unwrap();
            assert_eq!(check::spgemm(team, &a, &b, product.local()), Ok(()));
            product.gather(team).zip(a.transpose(team).gather(team))
        });
        let (product, transpose) = results[0].as_ref().unwrap();
        prop_assert_eq!(distance(&oracle(product), &(&oracle(&a) * &oracle(&b))), 0.0);
        prop_assert_eq!(oracle(transpose), oracle(&a).transpose_view().to_csr());
    }

    #[test]
    fn an_index_names_one_word_on_all_ranks((a, b) in factors(), ranks in 2..7usize) {
        use muster_sparse::Channel;
        let named = run(ranks, |team| {
            let (a, b) = (scatter(team, &a), scatter(team, &b));
            let plan = Spgemm::plan(team, &a, &b).unwrap();
            let (sent, received) = (&plan.pattern().sent, &plan.pattern().received);
            assert_eq!(team.exchange(&sent.edges, &sent.indices, &received.edges), received.indices);
            let mut channel = Unplanned::new(team, plan.pattern());
            plan.multiply(b.local(), &mut channel);
            Vec::from_iter(received.indices.iter().copied().zip(channel.wait().iter().copied()))
        });
        let mut words = HashMap::new();
        for (index, word) in named.concat() {
            prop_assert_eq!(*words.entry(index).or_insert(word), word);
        }
    }
}

#[test]
fn all_ranks_learn_of_a_wrong_row() {
    run(3, |team| {
        let a = Matrix::generate(team, &Stencil::anisotropic(6, 0.001, 45.0));
        let x = vec![0.3; 12];
        for error in [1e-12, f64::NAN] {
            let mut y = spmv(team, &a, &x);
            y[5] += if team.rank() == 2 { error } else { 0.0 };
            assert_eq!(check::spmv(team, &a, &x, &y), Err(Mismatch(29)));
        }
        let square = a.times(team, &a).unwrap();
        let spoiled = (square.local()).map(|it| if team.rank() == 1 { it.next_up() } else { it });
        assert_eq!(check::spgemm(team, &a, &a, &spoiled), Err(Mismatch(12)));
    });
}

#[test]
fn a_product_that_would_fill_the_memory_is_refused() {
    let column = Csr::from_triplets(40_000, 1, (0..40_000).map(|row| (row, 0, 1.0)).collect());
    run(2, |team| {
        let column = scatter(team, &column);
        let refusal = column.times(team, &column.transpose(team)).err();
        assert_eq!(refusal, Some(TooDense::Multiplications(1_600_000_000)));
    });
}
