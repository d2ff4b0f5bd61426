//! What the ranks do.
//!
//! A machine's speed can change from one moment to the next. So the modes of a level take turns, one
//! short sample each, and each round starts with another mode.

use std::borrow::Cow;
use std::time::Instant;

use muster_bench_kit::mpi::Op;
use muster_bench_kit::{Error, Rank, Result, calls_to_fill};
use muster_sparse::{Team, Unplanned, amg};
use serde::{Deserialize, Serialize};

use crate::exchange::{self, Exchange};
use crate::mode::Mode;
use crate::plan::{Plan, Product};
use crate::team::World;
use crate::traffic::{Counts, Meter, Traffic};
use crate::workload::{TimesMatrix, TimesVector, VERSIONS, Workload};

#[derive(Serialize, Deserialize)]
pub(crate) struct Measured {
    pub(crate) levels: Vec<Level>,
    /// Whether the traffic is by the library's counters, or else by the patterns.
    pub(crate) is_counted: bool,
    pub(crate) notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Level {
    pub(crate) rows: usize,
    pub(crate) entries: usize,
    pub(crate) timings: Vec<Timing>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Timing {
    pub(crate) mode: Mode,
    pub(crate) traffic: Traffic,
    /// In each sample.
    pub(crate) products: u64,
    /// For each sample, the time of one product.
    pub(crate) microseconds: Vec<f64>,
}

pub(crate) fn all_levels(rank: &Rank) -> Result<()> {
    let (plan, team, meter) = (rank.plan::<Plan>()?, World(rank.world()), Meter::find());
    let bench = Bench {
        modes: modes(&plan, meter.is_some())?,
        nodes: rank.world().nodes(),
        plan: &plan,
        team: &team,
        meter,
    };
    rank.progress(0, 1, "building the hierarchy");
    let (hierarchy, end) = amg::hierarchy(&team, plan.problem.matrix(&team)?);
    let (mut levels, mut notes) = (Vec::new(), Vec::new());
    if end != amg::End::Small {
        notes.push(format!(
            "Level {} is not coarsened: {end}.",
            hierarchy.len() - 1
        ));
    }
    for (
        number,
        amg::Level {
            matrix,
            interpolation,
        },
    ) in hierarchy.iter().enumerate()
    {
        rank.progress(number + 1, hierarchy.len() + 1, &format!("level {number}"));
        let timings = if plan.product == Product::Spmv {
            bench.level(&mut TimesVector::new(&team, matrix))
        } else {
            let transpose = || Cow::Owned(matrix.transpose(&team));
            let right = interpolation.as_ref().map_or_else(transpose, Cow::Borrowed);
            match TimesMatrix::new(&team, matrix, right) {
                Ok(mut workload) => bench.level(&mut workload),
                Err(why) if number > 0 => {
                    notes.push(format!("The product of level {number} is left out: {why}."));
                    break;
                }
                Err(why) => {
                    return Err(Error::Input(format!(
                        "cannot multiply the matrix by its transpose: {why}\nhelp: choose a sparser matrix"
                    )));
                }
            }
        };
        levels.push(Level {
            rows: matrix.height(),
            entries: matrix.entries(&team),
            timings: timings
                .map_err(|why| Error::Failure(format!("wrong result on level {number}: {why}")))?,
        });
    }
    rank.answer(&Measured {
        levels,
        is_counted: bench.meter.is_some(),
        notes,
    });
    Ok(())
}

fn modes(plan: &Plan, is_muster: bool) -> Result<Vec<Mode>> {
    let exists = |mode: &Mode| match mode {
        Mode::Indexed => is_muster && exchange::has_indexed(),
        _ => is_muster || mode.is_standard(),
    };
    match plan.modes.iter().find(|mode| !exists(mode)) {
        Some(mode) => Err(Error::Input(format!(
            "this MPI has no mode {}\nhelp: leave out --modes, or choose direct and p2p",
            mode.name()
        ))),
        None if plan.modes.is_empty() => Ok(Mode::ALL.into_iter().filter(exists).collect()),
        None => Ok(plan.modes.clone()),
    }
}

struct Bench<'a> {
    plan: &'a Plan,
    team: &'a World<'a>,
    modes: Vec<Mode>,
    nodes: Vec<usize>,
    meter: Option<Meter>,
}

/// One mode on one level.
struct Runner<'a> {
    mode: Mode,
    exchange: Exchange<'a>,
    /// The version of the operand in its last product.
    version: usize,
    products: u64,
    microseconds: Vec<f64>,
    counts: Counts,
}

impl Bench<'_> {
    /// Fails if a result is wrong.
    fn level(&self, workload: &mut dyn Workload) -> std::result::Result<Vec<Timing>, String> {
        let (world, pattern) = (self.team.0, workload.pattern().clone());
        let mut expected = Vec::new();
        for version in 0..VERSIONS {
            workload.multiply(version, &mut Unplanned::new(self.team, &pattern));
            workload
                .check(self.team, version)
                .map_err(|it| it.to_string())?;
            expected.push(workload.bits());
        }
        let mut sample = |runner: &mut Runner| {
            let sample = self.sample(workload, runner);
            let is_wrong = workload.bits() != expected[runner.version];
            let wrong = self.team.sum(is_wrong.into());
            if wrong > 0 {
                let mode = runner.mode.name();
                return Err(format!(
                    "in mode {mode}, the rows of {wrong} of the ranks differ from the checked product"
                ));
            }
            Ok(sample)
        };

        let goal = f64::from(self.plan.milliseconds) * 1e3;
        let mut runners = Vec::new();
        for &mode in &self.modes {
            let mut runner = Runner {
                mode,
                exchange: Exchange::new(world, &pattern, mode),
                version: 0,
                products: 1,
                microseconds: Vec::new(),
                counts: Counts::default(),
            };
            runner.products = calls_to_fill(goal, |products| {
                runner.products = products;
                sample(&mut runner).map(|(each, _)| each)
            })?;
            runners.push(runner);
        }
        for round in 0..usize::from(self.plan.repeat) {
            for turn in 0..runners.len() {
                let runner = &mut runners[(round + turn) % self.modes.len()];
                let (each, counts) = sample(runner)?;
                runner.microseconds.push(each);
                runner.counts = std::array::from_fn(|it| runner.counts[it] + counts[it]);
            }
        }

        let timings = runners.into_iter().map(|runner| Timing {
            mode: runner.mode,
            traffic: match self.meter {
                Some(_) => Traffic::of_counts(
                    world,
                    runner.counts,
                    runner.products * u64::from(self.plan.repeat),
                ),
                None => Traffic::of_pattern(world, &self.nodes, &pattern),
            },
            products: runner.products,
            microseconds: runner.microseconds,
        });
        Ok(timings.collect())
    }

    /// Gives the microseconds of a product on the slowest rank, and what this rank has counted.
    fn sample(&self, workload: &mut dyn Workload, runner: &mut Runner) -> (f64, Counts) {
        let read = || self.meter.as_ref().map(Meter::read).unwrap_or_default();
        self.team.0.barrier();
        let (before, start) = (read(), Instant::now());
        for _ in 0..runner.products {
            runner.version = (runner.version + 1) % VERSIONS;
            workload.multiply(runner.version, &mut runner.exchange);
        }
        let (seconds, after) = (start.elapsed().as_secs_f64(), read());
        let seconds = self.team.0.combine(seconds, Op::Max);
        let counts = std::array::from_fn(|it| after[it] - before[it]);
        (seconds * 1e6 / runner.products as f64, counts)
    }
}
