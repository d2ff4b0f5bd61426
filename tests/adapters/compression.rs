//! `muster bench compression` on another MPI.

use support::{Scratch, muster};

use crate::mpis::{OPEN_MPI_5, adapting};

crate::trials! {
    every_operation_of_another_mpi_is_judged: [OPEN_MPI_5];
}

fn every_operation_of_another_mpi_is_judged() {
    let scratch = Scratch::new();
    let job = adapting(muster()).current_dir(scratch.path());
    let job = job.args("bench compression -n 2 --sizes 8K --repeat 1 --json out.json".split(' '));
    let outcome = job.arg("--use-mpi").arg(OPEN_MPI_5.wrapper("mpicc")).run();
    outcome
        .assert_success()
        .assert_stdout_contains(OPEN_MPI_5.vendor);
    let json: serde_json::Value = serde_json::from_str(&scratch.read("out.json")).unwrap();
    let rows = json["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 10);
    for row in rows {
        assert!(row["setting"] == "own" && row["ratio"].is_null(), "{row}");
        assert!(row["max_error"] == 0.0 && row["values"] != 0, "{row}");
    }
}
