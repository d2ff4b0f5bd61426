//! The README's example.

use support::{Job, mpiexec, program};

const VERDICT: &str = "65536 of 65536 points match";

#[test]
fn the_heat_example_is_exact_on_any_grid_of_ranks() {
    let heat = program("examples/heat.c");
    for (ranks, grid) in [(1, "1 x 1"), (3, "3 x 1"), (4, "2 x 2"), (6, "3 x 2")] {
        let outcome = mpiexec().ranks(ranks).arg(&heat).run();
        outcome.assert_success().assert_stdout_contains(grid);
        outcome.assert_stdout_contains(VERDICT);
    }
}

#[test]
fn the_heat_example_runs_with_no_launcher() {
    let outcome = Job::new(program("examples/heat.c")).run();
    outcome.assert_success().assert_stdout_contains(VERDICT);
}
