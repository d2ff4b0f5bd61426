//! A line for each level: Muster's modes, and the best that each peer does.

use std::fmt;

use serde::Serialize;

use super::mpis::{MPICH, OPEN_MPI};
use super::{Level, Pool, Timing};
use crate::contender::CPUS;

/// What `auto` chooses among, by their numbers of steps.
const CHOICES: [&str; 3] = ["direct", "2step", "3step"];

#[derive(Serialize)]
pub(super) struct Table {
    pub(super) name: String,
    /// Muster's comes first.
    pub(super) mpis: Vec<Pool>,
}

impl Timing {
    fn median(&self) -> f64 {
        muster_bench_kit::median(&mut self.samples.clone())
    }
}

impl Level {
    fn mode(&self, name: &str) -> &Timing {
        let timing = self.modes.iter().find(|it| it.mode == name);
        timing.expect("Muster has every mode")
    }
}

impl Table {
    /// The least median among a family's settings and modes, and whose it is.
    fn best(&self, family: &str, level: usize) -> Option<(f64, String)> {
        let pools = self.mpis.iter().filter(|pool| pool.family == family);
        let timings = pools.flat_map(|pool| {
            let setting = pool.name.strip_prefix(family).unwrap_or_default();
            let modes = pool.levels.get(level).into_iter().flat_map(|it| &it.modes);
            modes.map(move |it| (it.median(), format!("{}{setting}", it.mode)))
        });
        timings.min_by(|left, right| left.0.total_cmp(&right.0))
    }

    fn write_levels(&self, f: &mut fmt::Formatter<'_>, levels: &[Level]) -> fmt::Result {
        let modes = Vec::from_iter(levels[0].modes.iter().map(|it| &*it.mode));
        let rivals = [CHOICES[0], OPEN_MPI, MPICH];
        let ratios = rivals.map(|it| format!("{it} / auto")).join(" | ");
        let heading = modes.join(" | ");
        writeln!(
            f,
            "| Level | Rows | Messages | {heading} | {OPEN_MPI} | {MPICH} | auto takes | auto / best | {ratios} |"
        )?;
        writeln!(f, "{}|", "|--:".repeat(modes.len() + 10))?;
        let messages = |number: usize| levels[number].mode(CHOICES[0]).messages;
        let heaviest = (1..levels.len())
            .rev()
            .max_by_key(|&number| messages(number));
        for (number, level) in levels.iter().enumerate() {
            let mark = if heaviest == Some(number) { "**" } else { "" };
            let mut cells = vec![
                format!("{mark}{number}{mark}"),
                level.rows.to_string(),
                messages(number).to_string(),
            ];
            cells.extend(
                level
                    .modes
                    .iter()
                    .map(|it| muster_bench_kit::figure(it.median())),
            );
            let peers = [OPEN_MPI, MPICH].map(|family| self.best(family, number));
            let peer = |(time, whose): &(f64, String)| {
                format!("{} ({whose})", muster_bench_kit::figure(*time))
            };
            cells.extend(peers.iter().map(|it| it.as_ref().map_or("–".into(), peer)));

            let (auto, choices) = (
                level.mode("auto"),
                CHOICES.map(|it| level.mode(it).median()),
            );
            cells.push(CHOICES[usize::from(auto.steps) - 1].into());
            cells.push(format!(
                "{:.2}",
                auto.median() / choices.into_iter().fold(f64::INFINITY, f64::min)
            ));
            let times = [Some(choices[0])]
                .into_iter()
                .chain(peers.map(|it| Some(it?.0)));
            cells.extend(
                times.map(|it| it.map_or("–".into(), |it| format!("{:.2}", it / auto.median()))),
            );
            writeln!(f, "| {} |", cells.join(" | "))?;
        }
        writeln!(
            f,
            "\n- Times are µs for one product, and medians of {} samples. CPUs: {}.\n\
             - Messages are the direct mode's, between nodes. The coarse level that has most is in bold.\n\
             - \"Best\" is the fastest of {}.",
            levels[0].modes[0].samples.len(),
            *CPUS,
            CHOICES.join(", ")
        )
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "## {}\n", self.name)?;
        if self.mpis[0].failure.is_none() {
            self.write_levels(f, &self.mpis[0].levels)?;
        }
        let mut failures = self
            .mpis
            .iter()
            .filter_map(|it| Some((it.name, it.failure.as_ref()?)));
        failures.try_for_each(|(name, why)| writeln!(f, "- **{name} failed:** {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::MUSTER;

    /// Two levels that are alike.
    fn pool(name: &'static str, family: &'static str, times: &[(&str, f64)]) -> Pool {
        let timing = |&(mode, time): &(&str, f64)| Timing {
            mode: mode.into(),
            steps: 2,
            messages: 700,
            bytes: 0,
            samples: vec![time, 1e9, 0.1],
            products_per_sample: 1,
        };
        let level = || Level {
            rows: 50,
            modes: times.iter().map(timing).collect(),
        };
        Pool {
            name,
            family,
            levels: vec![level(), level()],
            failure: None,
        }
    }

    #[test]
    fn auto_is_set_against_the_best_choice_and_each_peers_best() {
        let modes = [
            ("direct", 900.0),
            ("2step", 290.0),
            ("3step", 200.0),
            ("auto", 300.0),
        ];
        let table = Table {
            name: "spmv".into(),
            mpis: vec![
                pool(MUSTER, MUSTER, &modes),
                pool(
                    "MPICH on UCX",
                    MPICH,
                    &[("direct", 1500.0), ("p2p", 1400.0)],
                ),
                pool(
                    "MPICH on OFI",
                    MPICH,
                    &[("direct", 1300.0), ("p2p", 1200.0)],
                ),
            ],
        };
        let line = "| **1** | 50 | 700 | 900 | 290 | 200 | 300 | – | 1200 (p2p on OFI) | 2step | 1.50 | 3.00 | – | 4.00 |";
        assert!(table.to_string().lines().any(|it| it == line), "{table}");
    }
}
