//! Compression: the bound from end to end, and ranks that disagree.

use std::cell::RefCell;

use super::super::schedule::Route;
use super::world::{FakeWire, group, on_nodes};
use super::*;
use crate::compression::Compression::{self, Lz4, Off, SzAccuracy, ZfpAccuracy};
use crate::compression::tests::{doubles, field};
use crate::{ErrorClass, Result};

const BOUND: f64 = 1e-3;
const SZ: Compression = SzAccuracy(BOUND);
/// Just long enough to be compressed.
const COUNT: usize = 8200;

fn assert_near(got: &[f64], expected: &[f64], bound: f64) {
    assert_eq!(got.len(), expected.len());
    let errors = got.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let worst = errors.max_by(f64::total_cmp).unwrap();
    assert!(worst <= bound, "an error of {worst}");
}

async fn allreduce(route: &Route<FakeWire>, op: &Op, values: &mut [f64]) -> Result<()> {
    let data = doubles(values, 1);
    let reducer = Reducer::new(op, &data.as_send())?;
    route
        .run(&mut Collective::Allreduce(Operands::in_place(
            data, reducer,
        )))
        .await
}

/// The result on each rank, and the bytes that were sent.
fn allreduced(
    labels: &[u32],
    setting: Compression,
    op: &Op,
    count: usize,
) -> (Vec<Vec<f64>>, usize) {
    let results = RefCell::new(Vec::new());
    let traffic = on_nodes(labels, async |mut route, rank| {
        route.compression = setting;
        // Equal operands have equal errors, which add up in the worst way.
        let mut values = field(rank / 8, count);
        allreduce(&route, op, &mut values).await.unwrap();
        results.borrow_mut().push(values);
    });
    (results.into_inner(), traffic.bytes)
}

#[test]
fn a_reduction_keeps_the_bound_and_gives_all_ranks_the_same_bits() {
    let twelve = Vec::from_iter(0..12);
    for labels in [&[0, 1][..], &[0, 1, 0, 2, 2, 2], &twelve] {
        for op in [Op::SUM, Op::MIN, Op::MAX] {
            let (exact, plain_bytes) = allreduced(labels, Off, &op, COUNT);
            for setting in [SZ, ZfpAccuracy(BOUND)] {
                let (results, bytes) = allreduced(labels, setting, &op, COUNT);
                assert!(results.iter().all(|it| *it == results[0]));
                assert!(results[0] != exact[0] && bytes < plain_bytes);
                assert_near(&results[0], &exact[0], BOUND);
            }
        }
    }
}

#[test]
fn a_reduction_that_could_not_keep_a_bound_is_exact() {
    let keep_right = Op::new(true, |_, _| {});
    let many = Vec::from_iter(0..17);
    // Long slices, and too many ranks for slices.
    for (labels, op, count) in [
        (&[0, 1][..], Op::PROD, 3 * COUNT),
        (&[0, 1], keep_right, 3 * COUNT),
        (&many, Op::SUM, COUNT),
    ] {
        assert!(allreduced(labels, SZ, &op, count) == allreduced(labels, Off, &op, count));
    }
}

#[test]
fn a_broadcast_is_compressed_once_along_a_tree_or_a_chain() {
    for (size, count) in [(7, COUNT), (4, 4 * COUNT + 1), (3, 10 * COUNT)] {
        for setting in [SZ, Compression::ZfpPrecision(14)] {
            let (expected, results) = (field(0, count), RefCell::new(Vec::new()));
            let traffic = group(size, async |mut route, rank| {
                route.compression = setting;
                let mut values = if rank == 1 {
                    expected.clone()
                } else {
                    vec![0.0; count]
                };
                let mut call = Collective::bcast(doubles(&mut values, 1), rank, 1);
                route.run(&mut call).await.unwrap();
                drop(call);
                match rank {
                    1 => assert!(values == expected),
                    _ => results.borrow_mut().push(values),
                }
            });
            let results = results.into_inner();
            assert!(results.iter().all(|it| *it == results[0]));
            assert_near(&results[0], &expected, setting.accuracy().unwrap_or(0.01));
            assert!(traffic.bytes < (size - 1) * count * 8 / 3);
        }
    }
}

#[test]
fn a_rank_that_differs_from_its_nodes_root_fails_for_one_message_and_only_on_long_data() {
    const LABELS: [u32; 5] = [0, 1, 0, 1, 1];
    for (usual, odd) in [(SZ, Off), (Off, SZ), (SZ, SzAccuracy(1e-9))] {
        for (odd_rank, count, notices) in [(2, COUNT, 3), (4, COUNT, 3), (2, 8192, 0)] {
            let traffic = on_nodes(&LABELS, async |mut route, rank| {
                route.compression = if rank == odd_rank { odd } else { usual };
                let mut values = field(0, count);
                let call = &mut Collective::bcast(doubles(&mut values, 1), rank, 2);
                let class = route.run(call).await.err().and_then(|it| it.class());
                let fails = rank == odd_rank && notices > 0;
                assert_eq!(class, fails.then_some(ErrorClass::NotSame));
            });
            assert_eq!(traffic.messages, LABELS.len() - 1 + notices);
        }
    }
}

#[test]
fn whichever_rank_has_another_setting_some_fail_and_none_hangs_or_is_misled() {
    const LABELS: [u32; 5] = [0, 0, 1, 2, 3];
    for (usual, odd) in [(SZ, Off), (Off, SZ), (SZ, Lz4), (SZ, SzAccuracy(0.1))] {
        for odd_rank in [0, 2, 4] {
            for (is_bcast, count) in [(true, COUNT), (true, 4 * COUNT), (false, COUNT)] {
                let conflicts = RefCell::new(0);
                on_nodes(&LABELS, async |mut route, rank| {
                    route.compression = if rank == odd_rank { odd } else { usual };
                    let mut values = field(0, count);
                    let outcome = match is_bcast {
                        true => {
                            values[..].fill(rank as f64 + 0.25);
                            route
                                .run(&mut Collective::bcast(doubles(&mut values, 1), rank, 0))
                                .await
                        }
                        false => allreduce(&route, &Op::MAX, &mut values).await,
                    };
                    match outcome.map_err(|error| error.class()) {
                        Ok(()) if is_bcast => assert_near(&values, &vec![0.25; count], BOUND),
                        Ok(()) => panic!("rank {rank} has a result"),
                        Err(Some(ErrorClass::NotSame)) => *conflicts.borrow_mut() += 1,
                        Err(class) => assert_eq!(class, Some(ErrorClass::Truncate)),
                    }
                });
                assert!(
                    conflicts.into_inner() > 0,
                    "{usual}, but {odd} on {odd_rank}"
                );
            }
        }
    }
}
