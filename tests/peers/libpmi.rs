//! `libpmi` under Hydra, which speaks PMI 1.1 in MPICH 4 and PMI 1.2 in MPICH 5.

use std::path::Path;

use libtest_mimic::Trial;
use support::{Outcome, program_with};

use crate::their_launchers::hydra_in;
use crate::trial;

/// What happens, the program, its rank count, and a check that is told whether Hydra has groups.
type Scenario = (&'static str, &'static str, usize, fn(&Outcome, bool));

const SCENARIOS: [Scenario; 5] = [
    ("shares_values_and_names", "basics", 2, |outcome, _| {
        outcome
            .assert_success()
            .assert_lines(["0 of 2, app 0", "1 of 2, app 0"]);
    }),
    (
        "uses_groups_or_finds_none",
        "groups",
        4,
        |outcome, has_groups| {
            outcome.assert_success().assert_stdout(if has_groups {
                "groups\n"
            } else {
                "no groups\n"
            });
        },
    ),
    ("fences_after_a_timeout", "fence", 3, |outcome, _| {
        outcome.assert_success();
    }),
    ("aborts", "abort", 2, |outcome, _| {
        outcome.assert_code(7);
    }),
    ("spawns", "spawn", 1, |outcome, _| {
        outcome
            .assert_success()
            .assert_lines(["first child of zero", "second child of zero"]);
    }),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (hydra, peer, has_groups) in [("hydra_4", "mpich-4", false), ("hydra_5", "mpich-5", true)] {
        for (action, program, ranks, check) in SCENARIOS {
            trials.push(trial(
                format!("libpmi::{action}_under_{hydra}"),
                [peer],
                move |[prefix]| {
                    check(&run(&prefix, program, ranks), has_groups);
                },
            ));
        }
    }
    trials
}

fn run(prefix: &Path, program: &str, ranks: usize) -> Outcome {
    let program = program_with(&format!("tests/pmi/programs/{program}.c"), &["-lpmi"]);
    hydra_in(prefix).ranks(ranks).arg(program).run()
}
