//! What the ranks do: they time samples of each case, and check the data after every sample.

use std::time::{Duration, Instant};

use muster_bench_kit::mpi::{self, Comm, Op};
use muster_bench_kit::{Rank, Result, calls_to_fill, check_memory};
use serde::{Deserialize, Serialize};

use crate::buffers::{Buffers, Value, bytes_needed};
use crate::case::{Case, Operation, ROOT};
use crate::pair::Pair;
use crate::plan::{self, Plan, Subject, Word};

#[derive(Serialize, Deserialize)]
pub(crate) struct Measured {
    /// Of each rank.
    pub(crate) hosts: Vec<String>,
    pub(crate) rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) case: Case,
    /// In a sample.
    pub(crate) calls: u64,
    /// Of one message or one collective, in each sample.
    pub(crate) microseconds: Vec<f64>,
}

pub(crate) fn all_cases(rank: &Rank) -> Result<()> {
    let (plan, world): (Plan, _) = (rank.plan()?, rank.world());
    plan::check_ranks(world.size())?;
    let cases = plan.cases(&world.nodes());
    let needs = (cases.iter()).map(|case| bytes_needed(case, world.rank(), world.size()));
    let help = match plan.subject {
        Subject::Bandwidth => "lower --sizes or --window",
        _ => "lower --sizes",
    };
    check_memory(world, needs.max().unwrap_or(0), help)?;
    let mut rows = Vec::new();
    for (done, case) in cases.iter().enumerate() {
        rank.progress(done, cases.len(), &case.to_string());
        rows.push(match case.pair {
            Some(pair) => row::<u8>(world, &plan, case, |buffers, calls| {
                time_pair(world, case.operation, pair, buffers, calls)
            }),
            None => row::<Word>(world, &plan, case, |buffers, calls| {
                time_collective(world, case.operation, buffers, calls)
            }),
        }?);
    }
    let hosts = world.allgather_values(&mpi::processor_name());
    rank.answer(&Measured { hosts, rows });
    Ok(())
}

/// What a rank's calls have taken.
#[derive(Default)]
struct Timing {
    /// With what lies between them.
    whole: Duration,
    in_calls: Duration,
}

fn row<T: Value>(
    world: &Comm,
    plan: &Plan,
    case: &Case,
    time: impl Fn(&mut Buffers<T>, u64) -> Timing,
) -> Result<Row> {
    let mut buffers = Buffers::<T>::new(case, world.rank(), world.size());
    // Gives both times of a `Timing`, in microseconds for each call, on the slowest rank.
    let mut sample = |calls: u64| -> Result<[f64; 2]> {
        buffers.clear();
        world.barrier();
        let Timing { whole, in_calls } = time(&mut buffers, calls);
        let own = [whole, in_calls].map(|it| it.as_secs_f64() * 1e6 / calls as f64);
        let mut slowest = own;
        world.allreduce(&own, &mut slowest, Op::Max);
        buffers.check(case, world.rank())?;
        Ok(slowest)
    };
    let goal = f64::from(plan.milliseconds) * 1e3;
    let calls = calls_to_fill(goal, |calls| sample(calls).map(|[whole, _]| whole))?;
    let mut microseconds = Vec::new();
    for _ in 0..plan.repeat {
        let [_, in_calls] = sample(calls)?;
        microseconds.push(in_calls / case.messages() as f64);
    }
    Ok(Row {
        case: *case,
        calls,
        microseconds,
    })
}

/// A call ends with a message to the first rank, so only that one needs a clock.
fn time_pair(
    world: &Comm,
    operation: Operation,
    pair: Pair,
    buffers: &mut Buffers<u8>,
    calls: u64,
) -> Timing {
    let Some(peer) = pair.peer_of(world.rank()) else {
        return Timing::default();
    };
    let is_first = world.rank() == pair.ranks[0];
    let (count, data, room) = (buffers.count, &buffers.data[..], &mut buffers.room[..]);
    let mut requests = Vec::with_capacity((data.len() + room.len()) / count);
    let hear_from_second = || match is_first {
        true => world.receive(&mut [0u8], peer),
        false => world.send(&[0u8], peer),
    };
    // Ranks leave a barrier at different times.
    hear_from_second();
    let start = Instant::now();
    for _ in 0..calls {
        if operation != Operation::PingPong {
            world.exchange(data, room, count, peer, &mut requests);
            hear_from_second();
        } else if is_first {
            world.send(data, peer);
            world.receive(room, peer);
        } else {
            world.receive(room, peer);
            world.send(data, peer);
        }
    }
    let whole = start.elapsed();
    match is_first {
        true => Timing {
            whole,
            in_calls: whole,
        },
        false => Timing::default(),
    }
}

/// A barrier parts the calls. Without it a root could run ahead, and the time would be a throughput.
fn time_collective(
    world: &Comm,
    operation: Operation,
    buffers: &mut Buffers<Word>,
    calls: u64,
) -> Timing {
    let (data, room) = (&mut buffers.data[..], &mut buffers.room[..]);
    let (first_start, mut in_calls) = (Instant::now(), Duration::ZERO);
    for _ in 0..calls {
        world.barrier();
        let start = Instant::now();
        match operation {
            Operation::Barrier => world.barrier(),
            Operation::Bcast if world.rank() == ROOT => world.broadcast(data, ROOT),
            Operation::Bcast => world.broadcast(room, ROOT),
            Operation::Reduce => world.reduce(data, room, Op::Sum, ROOT),
            Operation::Allreduce => world.allreduce(data, room, Op::Sum),
            Operation::Gather => world.gather(data, room, ROOT),
            Operation::Scatter => world.scatter(data, room, ROOT),
            Operation::Allgather => world.allgather(data, room),
            Operation::Alltoall => world.alltoall(data, room),
            Operation::PingPong | Operation::OneWay | Operation::BothWays => {
                unreachable!("such a case has a pair")
            }
        }
        in_calls += start.elapsed();
    }
    Timing {
        whole: first_start.elapsed(),
        in_calls,
    }
}
