//! Random arrivals, exits and timeouts, against a model that keeps one flat list.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::job::Job;

const SIZE: u32 = 3;

/// A tick of the model, and the pause after each step, in which nodes learn of exits.
const TICK_MS: u64 = 1_000_000;
const PAUSE_MS: u64 = 500;

/// The node of each rank, the fan-out, and the root's node.
const LAYOUTS: [([u32; SIZE as usize], u32, Option<u32>); 5] = [
    ([0, 0, 0], 1, Some(0)),
    ([0, 1, 0], 2, None),
    ([0, 1, 2], 1, None),
    ([0, 1, 2], 2, None),
    ([0, 1, 2], 2, Some(1)),
];

#[derive(Clone, Copy, Debug)]
enum Step {
    Arrive {
        rank: u32,
        others: u32,
        tag: u32,
        timeout: Option<u64>,
    },
    Exit(u32),
    Tick,
}

#[derive(Clone, Copy)]
struct Waiter {
    rank: u32,
    /// A bit per member, and the tag.
    barrier: (u32, u32),
    deadline: Option<u64>,
}

fn members(bits: u32) -> impl Iterator<Item = u32> {
    (0..SIZE).filter(move |rank| bits >> rank & 1 == 1)
}

#[derive(Default)]
struct Model {
    waiters: Vec<Waiter>,
    exited: Vec<u32>,
    now: u64,
}

impl Model {
    fn first(&self, rank: u32, barrier: (u32, u32)) -> Option<usize> {
        self.waiters
            .iter()
            .position(|waiter| (waiter.rank, waiter.barrier) == (rank, barrier))
    }

    /// The next waiters to leave, and what follows the tag in their reply.
    fn next_to_leave(&self) -> Option<(Vec<usize>, String)> {
        let settled = self.waiters.iter().find_map(|&Waiter { barrier, .. }| {
            let round: Option<_> = members(barrier.0)
                .map(|rank| self.first(rank, barrier))
                .collect();
            let is_lost =
                |rank: &u32| self.exited.contains(rank) && self.first(*rank, barrier).is_none();
            let lost = members(barrier.0).find(is_lost);
            let all =
                (0..self.waiters.len()).filter(|&index| self.waiters[index].barrier == barrier);
            round
                .map(|round| (round, String::new()))
                .or(lost.map(|rank| (all.collect(), format!(" rc=1 msg=member_lost rank={rank}"))))
        });
        let expired = self
            .waiters
            .iter()
            .position(|waiter| waiter.deadline == Some(self.now));
        settled.or(expired.map(|index| (vec![index], " rc=1 msg=timed_out".into())))
    }

    fn replies(&mut self) -> Vec<String> {
        let mut replies = Vec::new();
        while let Some((mut indices, ending)) = self.next_to_leave() {
            indices.sort_unstable();
            let leaving: Vec<_> = indices
                .iter()
                .rev()
                .map(|&index| self.waiters.remove(index))
                .collect();
            for Waiter { rank, barrier, .. } in leaving {
                if !self.exited.contains(&rank) {
                    replies.push(format!("{rank}< cmd=barrier_out tag={}{ending}", barrier.1));
                }
            }
        }
        replies
    }
}

fn step() -> impl Strategy<Value = Step> {
    let arrive = (
        0..SIZE,
        0..1_u32 << SIZE,
        0..2_u32,
        proptest::option::of(1..4_u64),
    );
    prop_oneof![
        20 => arrive.prop_map(|(rank, others, tag, timeout)| Step::Arrive { rank, others, tag, timeout }),
        1 => (0..SIZE).prop_map(Step::Exit),
        4 => Just(Step::Tick),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn barriers_end_as_in_the_model(steps in vec(step(), 1..60), layout in 0..LAYOUTS.len()) {
        let (nodes, fan_out, root_node) = LAYOUTS[layout];
        let (mut job, mut model) = (Job::spread(&nodes, fan_out, root_node), Model::default());
        for step in steps {
            let mut replies = match step {
                Step::Arrive { rank, .. } if model.exited.contains(&rank) => continue,
                Step::Arrive { rank, others, tag, timeout } => {
                    let barrier = (others | 1 << rank, tag);
                    model.waiters.push(Waiter { rank, barrier, deadline: timeout.map(|ms| model.now + ms) });
                    let list: Vec<String> = members(barrier.0).map(|rank| rank.to_string()).collect();
                    let timeout = timeout.map(|ms| format!(" timeout_ms={}", ms * TICK_MS)).unwrap_or_default();
                    job.send(rank, &format!("cmd=barrier_in group={}:{tag} fallible=1{timeout}", list.join(",")))
                }
                Step::Exit(rank) => {
                    model.exited.push(rank);
                    job.exit(rank)
                }
                Step::Tick => {
                    model.now += 1;
                    job.advance(TICK_MS)
                }
            };
            let mut expected = model.replies();
            if layout > 0 {
                replies.extend(job.advance(PAUSE_MS));
                // Of several members that have exited, any may be found first.
                for reply in replies.iter_mut().chain(&mut expected).filter(|reply| reply.contains("lost")) {
                    let rank = reply.pop().and_then(|rank| rank.to_digit(10));
                    prop_assert!(model.exited.contains(&rank.unwrap()));
                }
            }
            replies.sort();
            expected.sort();
            prop_assert_eq!(replies, expected);
            let has_deadline = model.waiters.iter().any(|waiter| waiter.deadline.is_some());
            prop_assert_eq!(job.next_deadline().is_some(), has_deadline);
        }
    }
}
