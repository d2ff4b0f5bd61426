//! What the ranks do: for each pattern, one checked call with each setting, and then timed ones.

use std::time::Instant;

use muster_bench_kit::mpi::{Comm, Counter, Op};
use muster_bench_kit::{Rank, Result, bytes, check_memory, median};
use muster_compress::Errors;

use crate::call::{Call, Value};
use crate::data::Precision;
use crate::operation::{Operation, Pattern, ROOT};
use crate::plan::Plan;
use crate::row::{Answer, OWN, Row, Traffic, errors_in};
use crate::shared_file::SharedFile;

const INFO_KEY: &str = "muster_compress";
const COUNTERS: [&str; 3] = [
    "muster_compression_input_bytes",
    "muster_compression_output_bytes",
    "muster_network_bytes",
];

/// A timing has as many calls as fill this.
const TIMING_SECONDS: f64 = 0.02;
const MAX_CALLS: f64 = 1000.0;

pub(crate) fn everything(rank: &Rank) -> Result<()> {
    let (plan, world): (Plan, _) = (rank.plan()?, rank.world());
    let (patterns, precision) = (plan.fit(world.size())?, plan.source.precision());
    let needed = buffer_bytes(world.rank(), &patterns, precision);
    check_memory(world, needed, "lower --sizes")?;
    let with_comm = |it: &String| (it.clone(), world.duplicate(&[(INFO_KEY, it)]));
    let bench = Bench {
        world,
        file: SharedFile::open(rank, &plan, &patterns)?,
        settings: match rank.setup().is_muster() {
            true => plan.settings.iter().map(with_comm).collect(),
            false => vec![(OWN.into(), world.duplicate(&[]))],
        },
        counters: COUNTERS.into_iter().map(Counter::find).collect(),
        repeat: plan.repeat as usize,
    };
    let mut rows = Vec::new();
    for (done, pattern) in patterns.iter().enumerate() {
        let size = pattern.count * precision.bytes() as u64;
        let step = format!("{} of {}", pattern.operation, bytes(size));
        let tell = || rank.progress(done, patterns.len(), &step);
        rows.extend(match precision {
            Precision::Float => bench.measure::<f32>(pattern, tell)?,
            Precision::Double => bench.measure::<f64>(pattern, tell)?,
        });
    }
    rank.answer(&Answer {
        rows,
        span: bench.file.span,
    });
    Ok(())
}

fn buffer_bytes(rank: usize, patterns: &[Pattern], precision: Precision) -> u64 {
    let values = |it: &Pattern| it.buffer_lengths(rank).iter().sum::<u64>();
    patterns.iter().map(values).max().unwrap_or(0) * precision.bytes() as u64
}

struct Bench<'a> {
    world: &'a Comm,
    file: SharedFile,
    settings: Vec<(String, Comm)>,
    counters: Option<Vec<Counter>>,
    repeat: usize,
}

impl Bench<'_> {
    /// A row for each setting.
    fn measure<T: Value>(&self, pattern: &Pattern, tell: impl Fn()) -> Result<Vec<Row>> {
        let mut call = Call::<T>::prepare(pattern, self.world.rank(), &self.file)?;
        let (mut rows, mut timings) = (Vec::new(), Vec::new());
        for (setting, comm) in &self.settings {
            tell();
            call.clear();
            let traffic = self.traffic_of(|| call.make(comm));
            rows.push(Row {
                operation: pattern.operation,
                size: pattern.count * size_of::<T>() as u64,
                setting: setting.clone(),
                seconds: 0.0,
                bytes_moved: pattern.values_moved() * size_of::<T>() as u64,
                traffic,
                errors: self.merged(&call.errors(&self.file)?).to_bytes().into(),
            });
            let calls = TIMING_SECONDS / self.time(1, || call.make(comm));
            timings.push((calls.clamp(1.0, MAX_CALLS).ceil() as u32, Vec::new()));
        }
        // The settings take turns, and each round starts with another, so all meet the same noise.
        for round in 0..self.repeat {
            tell();
            for index in (round..).take(rows.len()).map(|turn| turn % rows.len()) {
                let ((calls, seconds), comm) = (&mut timings[index], &self.settings[index].1);
                seconds.push(self.time(*calls, || call.make(comm)));
            }
        }
        let trips = if pattern.operation == Operation::P2p {
            2.0
        } else {
            1.0
        };
        for (row, (_, seconds)) in rows.iter_mut().zip(&mut timings) {
            row.seconds = median(seconds) / trips;
        }
        Ok(rows)
    }

    /// Seconds per call, on the slowest rank.
    fn time(&self, calls: u32, mut call: impl FnMut()) -> f64 {
        self.world.barrier();
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        self.world.combine(start.elapsed().as_secs_f64(), Op::Max) / f64::from(calls)
    }

    fn traffic_of(&self, call: impl FnOnce()) -> Option<Traffic> {
        let read = || Vec::from_iter(self.counters.iter().flatten().map(Counter::read));
        let before = read();
        call();
        let own = Vec::from_iter(
            read()
                .iter()
                .zip(before)
                .map(|(after, before)| after - before),
        );
        let mut all = own.clone();
        self.world.allreduce(&own, &mut all, Op::Sum);
        let [into_codec, out_of_codec, network] = all.try_into().ok()?;
        Some(Traffic {
            into_codec,
            out_of_codec,
            network,
        })
    }

    /// On rank 0, those of all ranks.
    fn merged(&self, own: &Errors) -> Errors {
        let mut gathered = vec![0; Errors::BYTES * self.world.size()];
        self.world.gather(&own.to_bytes(), &mut gathered, ROOT);
        let mut all = Errors::default();
        if self.world.rank() == ROOT {
            gathered
                .chunks(Errors::BYTES)
                .for_each(|it| all.merge(&errors_in(it)));
        }
        all
    }
}
