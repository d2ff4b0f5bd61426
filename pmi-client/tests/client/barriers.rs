//! Barriers: over subsets, without blocking, and from threads.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use muster_pmi_client::{Error, Members};

use crate::launcher::{ALL, Speaks, run};

#[test]
fn a_subset_meets_in_any_order_while_the_others_exit() {
    for (speaks, group) in [
        (Speaks::Muster, "group=0,2-3:75086733"),
        (Speaks::Pmi12, "group=0,2,3:75086733"),
    ] {
        let record = run(speaks, 5, |pmi| match pmi.rank() {
            0 => pmi
                .barrier(Members::Ranks(&[0, 2, 3]), Some("my.tag"))
                .unwrap(),
            2 | 3 => pmi
                .barrier(Members::Ranks(&[3, 0, 2]), Some("my.tag"))
                .unwrap(),
            _ => {}
        });
        assert_eq!(
            record
                .reads
                .iter()
                .filter(|read| read.contains(group))
                .count(),
            3
        );
        assert_eq!(record.verdicts, []);
    }
}

#[test]
fn a_barrier_stays_open_until_its_last_member_comes_and_other_calls_go_on() {
    for speaks in ALL {
        let has_tested = Barrier::new(2);
        run(speaks, 2, |pmi| {
            if pmi.rank() == 1 {
                has_tested.wait();
                return pmi.barrier(Members::World, Some("a")).unwrap();
            }
            let ticket = pmi.start_barrier(Members::World, Some("a")).unwrap();
            let twin = pmi.start_barrier(Members::World, Some("a"));
            let early = (pmi.get("absent"), pmi.test_barrier(&ticket));
            has_tested.wait();
            assert_eq!(early, (Ok(None), Ok(false)));
            assert!(matches!(twin, Err(Error::InvalidArgument(_))));
            while !pmi.test_barrier(&ticket).unwrap() {
                thread::sleep(Duration::from_millis(1));
            }
            assert_eq!(pmi.test_barrier(&ticket), Ok(true));
        });
    }
}

#[test]
fn threads_wait_in_their_own_barriers_and_get_their_own_replies() {
    run(Speaks::Muster, 3, |pmi| {
        thread::scope(|scope| {
            for worker in 0..4 {
                scope.spawn(move || {
                    let key = |rank: u32, round: u32| format!("{worker}-{rank}-{round}");
                    for round in 0..50 {
                        pmi.put(&key(pmi.rank(), round), &key(pmi.rank(), round))
                            .unwrap();
                        pmi.barrier(Members::World, Some(&worker.to_string()))
                            .unwrap();
                        let next = key((pmi.rank() + 1) % 3, round);
                        assert_eq!(pmi.get(&next), Ok(Some(next)));
                    }
                });
            }
        });
    });
}

#[test]
fn pmi_1_1_serves_what_amounts_to_the_job_or_to_oneself_and_nothing_else() {
    let record = run(Speaks::Pmi11, 3, |pmi| {
        pmi.barrier(Members::Ranks(&[2, 1, 0]), Some("a")).unwrap();
        pmi.barrier(Members::Node, None).unwrap();
        pmi.barrier(Members::Ranks(&[pmi.rank()]), None).unwrap();
        let pair = pmi.barrier(Members::Ranks(&[pmi.rank(), (pmi.rank() + 1) % 3]), None);
        assert!(matches!(pair, Err(Error::Unsupported(_))));
    });
    let barriers: Vec<_> = record
        .reads
        .iter()
        .filter(|read| read.contains("barrier"))
        .collect();
    assert_eq!(barriers, ["cmd=barrier_in\n"; 6]);
}

#[test]
fn a_wrong_list_is_the_callers_error_and_not_the_jobs() {
    let record = run(Speaks::Muster, 2, |pmi| {
        for ranks in [&[][..], &[1 - pmi.rank()], &[0, 1, 2]] {
            assert!(matches!(
                pmi.barrier(Members::Ranks(ranks), None),
                Err(Error::InvalidArgument(_))
            ));
        }
    });
    assert_eq!(record.verdicts, []);
}
