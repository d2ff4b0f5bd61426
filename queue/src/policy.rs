//! Whose turn it is. This reads no clock and measures nothing.
//!
//! Jobs stand in line in the order in which they became due. One that finds too few idle CPUs
//! keeps its nodes: no job behind it that could use any of them starts first. So CPUs that come
//! free stay free until there are enough, and a job waits only for those that were before it.

use std::collections::BTreeSet;

use crate::JobId;

/// A job that has not started.
#[derive(Debug, Clone)]
pub(crate) struct Waiting {
    pub id: JobId,
    /// In milliseconds since 1970, as is `not_before`.
    pub submitted: i64,
    pub not_before: Option<i64>,
    /// Every node that it could run on.
    pub nodes: BTreeSet<String>,
}

impl Waiting {
    fn place_in_line(&self) -> (i64, JobId) {
        let due = self.not_before.unwrap_or(self.submitted);
        (due.max(self.submitted), self.id)
    }
}

/// What came of trying to start a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    /// It waits no more.
    Left,
    /// Too few CPUs are idle.
    Busy,
    /// It would not fit even if all CPUs were idle, as when a node is down. Making others wait
    /// would not help it.
    Stalled,
}

/// Why a job has not started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Until(i64),
    Behind(JobId),
    Busy,
    Stalled,
}

/// Goes down the line once, calling `attempt` for each job that may start. Returns those that stay.
pub(crate) fn round<'a>(
    now: i64,
    jobs: impl IntoIterator<Item = &'a Waiting>,
    mut attempt: impl FnMut(&Waiting) -> Attempt,
) -> Vec<(JobId, Hold)> {
    let mut line: Vec<&Waiting> = jobs.into_iter().collect();
    line.sort_by_key(|job| job.place_in_line());
    let mut kept = std::collections::HashMap::new();
    let mut holds = Vec::new();
    for job in line {
        let rival = job.nodes.iter().find_map(|node| kept.get(node));
        let hold = match (job.not_before, rival) {
            (Some(time), _) if time > now => Hold::Until(time),
            (_, Some(&rival)) => Hold::Behind(rival),
            _ => match attempt(job) {
                Attempt::Left => continue,
                Attempt::Busy => Hold::Busy,
                Attempt::Stalled => Hold::Stalled,
            },
        };
        if let Hold::Busy | Hold::Behind(_) = hold {
            for node in &job.nodes {
                kept.entry(node).or_insert(job.id);
            }
        }
        holds.push((job.id, hold));
    }
    holds
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NODES: usize = 3;
    const CPUS_PER_NODE: usize = 2;
    const LONGEST_RUN: i64 = 4;

    fn job(id: JobId, submitted: i64, not_before: Option<i64>, nodes: &[usize]) -> Waiting {
        Waiting {
            id,
            submitted,
            not_before,
            nodes: nodes.iter().map(usize::to_string).collect(),
        }
    }

    #[test]
    fn only_a_job_that_lacks_idle_cpus_holds_others_up_and_only_on_its_nodes() {
        let jobs = [
            job(1, 0, Some(99), &[0, 1, 2]),
            job(2, 1, None, &[0, 1, 2]),
            job(3, 2, None, &[0]),
            job(4, 3, None, &[0, 1]),
            job(5, 4, None, &[1]),
            job(6, 5, None, &[2]),
        ];
        let holds = round(10, &jobs, |job| match job.id {
            2 => Attempt::Stalled,
            3 => Attempt::Busy,
            _ => Attempt::Left,
        });
        let expected = [
            (2, Hold::Stalled),
            (3, Hold::Busy),
            (4, Hold::Behind(3)),
            (5, Hold::Behind(4)),
            (1, Hold::Until(99)),
        ];
        assert_eq!(holds, expected);
    }

    /// The nodes that a job may use, a share of their CPUs, its delay and its run time.
    type Shape = (Vec<usize>, usize, i64, i64);

    fn shape() -> impl Strategy<Value = Shape> {
        let nodes = proptest::sample::subsequence(Vec::from_iter(0..NODES), 1..=NODES);
        (nodes, 0..6_usize, 0..3_i64, 1..=LONGEST_RUN)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            ..Default::default()
        })]

        /// One job of any shape comes at each tick, and with it a job of one CPU, without end.
        #[test]
        fn a_job_waits_only_for_those_that_were_due_before_it(
            shapes in proptest::collection::vec(shape(), 1..8),
            small_runs in 1..=LONGEST_RUN,
        ) {
            let mut busy_until = [0; NODES * CPUS_PER_NODE];
            let (mut all, mut starts) = (Vec::<(Waiting, Shape)>::new(), Vec::new());
            // At worst, those before a job run one by one.
            let horizon = 2 * (shapes.len() as i64 + 3) * (LONGEST_RUN + 1);
            for now in 0..horizon {
                let small = (vec![now as usize % NODES], 0, 0, small_runs);
                for shape in shapes.get(now as usize).cloned().into_iter().chain([small]) {
                    let time = (shape.2 > 0).then_some(now + shape.2);
                    all.push((job(all.len() as JobId, now, time, &shape.0), shape));
                    starts.push(None);
                }
                let waiting = all.iter().zip(&starts).filter(|(_, start)| start.is_none());
                let waiting: Vec<&Waiting> = waiting.map(|((job, _), _)| job).collect();
                round(now, waiting, |job| {
                    let (nodes, share, _, run) = &all[job.id as usize].1;
                    let wanted = share % (nodes.len() * CPUS_PER_NODE) + 1;
                    let idle: Vec<usize> = (0..busy_until.len())
                        .filter(|&cpu| nodes.contains(&(cpu / CPUS_PER_NODE)))
                        .filter(|&cpu| busy_until[cpu] <= now)
                        .collect();
                    let Some(taken) = idle.get(..wanted) else {
                        return Attempt::Busy;
                    };
                    taken.iter().for_each(|&cpu| busy_until[cpu] = now + run);
                    starts[job.id as usize] = Some(now);
                    Attempt::Left
                });
            }
            for ((job, _), start) in all.iter().zip(&starts).take(2 * shapes.len()) {
                prop_assert!(start.is_some(), "job {} starved", job.id);
                prop_assert!(*start >= job.not_before);
                for ((other, _), other_start) in all.iter().zip(&starts) {
                    let is_behind = other.place_in_line() > job.place_in_line();
                    if is_behind && !other.nodes.is_disjoint(&job.nodes) {
                        prop_assert!(other_start.is_none() || other_start >= start);
                    }
                }
            }
        }
    }
}
