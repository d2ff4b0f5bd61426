//! The PMIx-style fence.

use std::sync::Barrier;
use std::time::Duration;

use muster_pmi_client::{Client, Error, FenceOptions, Process, Result};

use crate::launcher::{ALL, Speaks, run};

/// Reads `world:3` or `world:*`.
fn process(text: &str) -> Process<'_> {
    let (world, rank) = text.rsplit_once(':').unwrap();
    let rank = (rank != "*").then(|| rank.parse().unwrap());
    Process { world, rank }
}

fn fence(pmi: &Client, processes: &str, timeout_ms: Option<u64>) -> Result<()> {
    let processes: Vec<_> = processes.split_whitespace().map(process).collect();
    pmi.fence(
        &processes,
        FenceOptions {
            collect_data: true,
            timeout: timeout_ms.map(Duration::from_millis),
        },
    )
}

#[test]
fn all_spellings_of_the_whole_job_are_one_fence() {
    for speaks in ALL {
        run(speaks, 3, |pmi| {
            pmi.put(&pmi.rank().to_string(), "here").unwrap();
            fence(
                pmi,
                ["", "job:*", "job:2 job:0 job:1 job:0"][pmi.rank() as usize],
                None,
            )
            .unwrap();
            assert_eq!(
                pmi.get(&((pmi.rank() + 1) % 3).to_string()),
                Ok(Some("here".into()))
            );
        });
    }
}

#[test]
fn a_fence_that_timed_out_can_be_tried_again() {
    for speaks in ALL {
        let has_timed_out = Barrier::new(2);
        let record = run(speaks, 2, |pmi| {
            let tries = (pmi.rank() == 0)
                .then(|| [0, 20].map(|timeout| fence(pmi, "job:*", Some(timeout))));
            has_timed_out.wait();
            assert!(
                tries
                    .into_iter()
                    .flatten()
                    .all(|result| result == Err(Error::TimedOut))
            );
            // Had a timeout left the ranks a round apart, a value would be missing or the last fence hang.
            fence(pmi, "job:*", None).unwrap();
            for round in 0..20 {
                pmi.put(&format!("{round}-{}", pmi.rank()), "here").unwrap();
                fence(pmi, "job:*", None).unwrap();
                assert_eq!(
                    pmi.get(&format!("{round}-{}", 1 - pmi.rank())),
                    Ok(Some("here".into()))
                );
            }
        });
        assert_eq!(record.verdicts, []);
    }
}

#[test]
fn with_muster_a_rank_that_timed_out_no_longer_counts_as_arrived() {
    let turns = Barrier::new(2);
    run(Speaks::Muster, 2, |pmi| {
        let results = [0, 1].map(|turn| {
            let result = (pmi.rank() == turn).then(|| fence(pmi, "job:*", Some(20)));
            turns.wait();
            result
        });
        assert_eq!(results[pmi.rank() as usize], Some(Err(Error::TimedOut)));
    });
}

#[test]
fn survivors_learn_of_an_exit_and_fence_among_themselves() {
    let record = run(Speaks::Muster, 3, |pmi| {
        if pmi.rank() != 1 {
            assert_eq!(
                fence(pmi, "job:*", None),
                Err(Error::MemberLost { rank: 1 })
            );
            fence(pmi, "job:2 job:0", None).unwrap();
        }
    });
    assert_eq!(record.verdicts, []);
}

#[test]
fn a_wrong_process_is_named() {
    run(Speaks::Muster, 1, |pmi| {
        for (processes, cause) in [("job:* job:1", "no rank 1"), ("other:0", "\"other\"")] {
            let message = fence(pmi, processes, None).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    });
}
