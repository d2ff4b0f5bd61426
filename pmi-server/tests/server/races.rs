//! Timeouts, puts and gets while messages are on their way, in any order that the links allow.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::job::Job;

const NODES: [u32; 4] = [0, 1, 2, 3];

#[derive(Clone, Copy, Debug)]
enum Step {
    Fence { rank: usize, timeout: u64 },
    Get { rank: usize, owner: usize },
    Carry(usize),
    Tick,
}

/// Before each fence a rank puts how many it will then have passed.
#[derive(Clone, Copy, Default)]
struct Rank {
    passed: u32,
    is_fencing: bool,
    /// The least value that its open get may give.
    expected: Option<u32>,
}

fn note(ranks: &mut [Rank], replies: Vec<String>) {
    for reply in replies {
        let (rank, text) = reply.split_once("< cmd=").expect(&reply);
        let rank = &mut ranks[rank.parse::<usize>().unwrap()];
        if text.starts_with("get_result") {
            let value = text
                .split_once("value=")
                .map_or(0, |(_, value)| value.parse().unwrap());
            assert!(value >= rank.expected.take().unwrap(), "{reply} is stale");
        } else {
            assert!(std::mem::take(&mut rank.is_fencing));
            rank.passed += u32::from(!text.ends_with("timed_out"));
        }
    }
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..NODES.len(), 1..6_u64).prop_map(|(rank, timeout)| Step::Fence { rank, timeout }),
        3 => (0..NODES.len(), 0..NODES.len()).prop_map(|(rank, owner)| Step::Get { rank, owner }),
        12 => (0..12_usize).prop_map(Step::Carry),
        1 => Just(Step::Tick),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn all_members_pass_a_round_or_none_and_then_see_each_others_puts(
        steps in vec(step(), 100..400),
        fan_out in 1..4_u32,
        root_node in proptest::option::of(0..4_u32),
    ) {
        let mut job = Job::spread(&NODES, fan_out, root_node);
        job.holds_messages = true;
        let mut ranks = [Rank::default(); NODES.len()];
        for step in steps {
            let replies = match step {
                Step::Fence { rank, timeout } if !ranks[rank].is_fencing => {
                    ranks[rank].is_fencing = true;
                    let put = format!("cmd=put quiet=1 kvsname=job key=k{rank} value={}", ranks[rank].passed + 1);
                    job.send(rank as u32, &format!("{put}\ncmd=barrier_in timeout_ms={}", 100 * timeout))
                }
                Step::Get { rank, owner } if ranks[rank].expected.is_none() => {
                    ranks[rank].expected = Some(ranks[rank].passed);
                    job.send(rank as u32, &format!("cmd=get kvsname=job key=k{owner}"))
                }
                Step::Carry(choice) => job.carry(choice).unwrap_or_default(),
                Step::Tick => job.advance(100),
                _ => continue,
            };
            note(&mut ranks, replies);
        }
        job.holds_messages = false;
        note(&mut ranks, [job.carry_all(), job.advance(1000)].concat());
        for rank in ranks {
            prop_assert!(!rank.is_fencing && rank.expected.is_none());
            prop_assert_eq!(rank.passed, ranks[0].passed);
        }
        prop_assert_eq!(job.next_deadline(), None);
    }
}
