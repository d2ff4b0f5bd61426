//! The fault campaign: many short jobs of checked traffic, each of which suffers one fault.
//!
//! A seed and a job's number give its `plan`. A `trial` runs that on a `site`, which is a test
//! cluster that has one job at a time, so that all its processes and files are that job's. The
//! ranks keep a `ledger`, by which the fault is aimed and the `judgement` knows what really happened.

mod checks;
mod counts;
mod judgement;
mod ledger;
mod plan;
mod site;
mod trial;

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use clap::{ArgMatches, Command, value_parser};
use support::Scratch;

use crate::endurance::{TRAFFIC, seed_option};
use crate::subject::{self, Subject};
use crate::{Result, option};
use checks::Check;
use counts::Counts;
use plan::Plan;
use site::Site;
use trial::Trial;

const DEFECTS: &str = "tests/faults/defects.c";

pub fn command() -> Command {
    let jobs = option(
        "jobs",
        "N",
        "Go on until the faults have hit this many jobs",
    );
    let at_once = option("at-once", "N", "How many jobs run side by side");
    let replay = option("replay", "JOB", "Run only this job, and show its output");
    Command::new("faults")
        .about("Kill, stop or cut off a part of many jobs, and check how they end; needs root")
        .args(subject::tree_options())
        .arg(seed_option())
        .arg((jobs.value_parser(value_parser!(u64).range(1..))).default_value("1000"))
        .arg((at_once.value_parser(value_parser!(u8).range(1..=64))).default_value("8"))
        .arg(replay.value_parser(value_parser!(u64)))
}

pub fn run(options: &ArgMatches) -> Result<ExitCode> {
    if let Some(obstacle) = site::OPTIONS.obstacle() {
        return Err(obstacle.into());
    }
    let libfabric = support::peer("libfabric").ok_or("run `scripts/install-peers libfabric`")?;
    let libfabric = libfabric.join("lib");
    let (subject, directory) = (Subject::on_one_node(options)?, Scratch::new());
    let sources = [&TRAFFIC[..], &[DEFECTS]].concat();
    let program = subject.compile(&sources, &directory)?;
    let new_site = || Site::new(&subject.prefix, &program, &libfabric);
    let seed = *options.get_one("seed").expect("it has a default");
    if let Some(&number) = options.get_one::<u64>("replay") {
        let plan = Plan::drawn(seed, number);
        let trial = Trial::run(&new_site(), &plan)?;
        println!("{}", account(number, &plan, &trial));
        return Ok(u8::from(!judgement::failed(&trial).is_empty()).into());
    }

    let started = Instant::now();
    let campaign = Campaign {
        seed,
        wanted: *options.get_one("jobs").expect("it has a default"),
        controls: Mutex::new(Check::ALL.into()),
        counts: Mutex::default(),
    };
    let at_once: u8 = *options.get_one("at-once").expect("it has a default");
    thread::scope(|scope| {
        let work = || campaign.work(&new_site()).map_err(|it| it.to_string());
        let workers: Vec<_> = (0..at_once).map(|_| scope.spawn(work)).collect();
        let mut ends = workers.into_iter().map(|worker| worker.join());
        ends.try_for_each(|end| end.unwrap_or_else(|_| Err("a site has broken down".into())))
    })?;
    let counts = campaign.counts.into_inner()?;
    println!("{counts}Seed {seed}, {} s", started.elapsed().as_secs());
    Ok(u8::from(counts.has_failures()).into())
}

struct Campaign {
    seed: u64,
    /// How many jobs are to be hit.
    wanted: u64,
    /// The checks that have yet to show that they can fail.
    controls: Mutex<Vec<Check>>,
    counts: Mutex<Counts>,
}

impl Campaign {
    fn work(&self, site: &Site<'_>) -> Result<()> {
        let next_control = || self.controls.lock().unwrap().pop();
        while let Some(check) = next_control() {
            let trial = Trial::run(site, &Plan::control(check))?;
            if !judgement::failed(&trial).contains(&check) {
                return Err(format!("the check for {check} missed its control\n{trial}").into());
            }
            println!("The check for {check} has caught its control");
        }
        let next_job = || self.counts.lock().unwrap().begin_job(self.wanted);
        while let Some(number) = next_job() {
            let plan = Plan::drawn(self.seed, number);
            let trial = Trial::run(site, &plan)?;
            let failed = judgement::failed(&trial);
            if !failed.is_empty() {
                let (account, seed) = (account(number, &plan, &trial), self.seed);
                println!("{account}To run it again, add --seed {seed} --replay {number}\n");
            }
            self.counts.lock().unwrap().add(&plan, &trial, &failed);
        }
        Ok(())
    }
}

fn account(number: u64, plan: &Plan, trial: &Trial) -> String {
    let failed: Vec<_> = judgement::failed(trial)
        .iter()
        .map(Check::to_string)
        .collect();
    let verdict = match failed.is_empty() {
        true => "passed".into(),
        false => format!("FAILED ({})", failed.join(", ")),
    };
    format!("Job {number} {verdict}\n{plan:?}\n{trial}")
}
