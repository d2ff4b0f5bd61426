//! `muster bench spmv` on other MPIs.

use support::{Scratch, muster};

use crate::mpis::{MPICH_5, Mpi, OPEN_MPI_4, adapting};

crate::trials! {
    spmv_runs_on_mpich: [MPICH_5];
    spmv_runs_without_persistent_collectives: [OPEN_MPI_4];
}

fn spmv_runs_on_mpich() {
    assert_runs_on(&MPICH_5);
}

fn spmv_runs_without_persistent_collectives() {
    assert_runs_on(&OPEN_MPI_4);
}

fn assert_runs_on(mpi: &Mpi) {
    let scratch = Scratch::new();
    let run = |modes: &[&str]| {
        let job = mpi.with_modules(adapting(muster()));
        let job = job.args(["bench", "spmv", "--size=6", "--nodes=1", "--ppn=2"]);
        let job = job
            .args(["--repeat=1", "--milliseconds=1", "--json"])
            .arg(scratch.join("out.json"));
        job.args(modes)
            .arg("--use-mpi")
            .arg(mpi.wrapper("mpicc"))
            .run()
    };
    let outcome = run(&[]);
    outcome.assert_success().assert_stdout_contains(mpi.vendor);
    let json: serde_json::Value = serde_json::from_str(&scratch.read("out.json")).unwrap();
    let modes = json["levels"][1]["modes"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(modes.iter().map(|it| &it["mode"])),
        ["direct", "p2p"]
    );
    assert_eq!(json["traffic"], "pattern");
    (run(&["--modes=3step"]).assert_code(2)).assert_stderr_contains("this MPI has no mode 3step");
}
