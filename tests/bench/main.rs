//! The comparison benchmark, on Muster alone, and those of `muster bench`. Nothing here looks at a speed.

mod harness;
mod sparse;
mod tables;

use std::collections::BTreeSet;

use clap::Parser;
use muster_bench::{Options, Row, compare, rows};
use support::{Job, Outcome, Scratch, direct, mpicc, mpiexec, muster, program_with, repository};

/// The smallest job of each mode and message size, and for collectives an oversubscribed one too.
fn cheap_rows() -> impl Iterator<Item = Row> {
    let mut seen = BTreeSet::new();
    rows().into_iter().filter(move |row| {
        let is_cheap = !["hello", "output"].contains(&row.program) && !row.name.contains("16 MiB");
        is_cheap && (seen.insert(row.arguments(1)) || row.ranks == 8)
    })
}

fn run(row: &Row, flags: &[&str]) -> Outcome {
    let program = program_with(
        &format!("bench/programs/{}.c", row.program),
        &[&["-O2"], flags].concat(),
    );
    mpiexec()
        .ranks(row.ranks.min(5))
        .arg(program)
        .args(row.arguments(1))
        .run()
}

#[test]
fn every_mode_passes_its_own_checks() {
    for row in cheap_rows() {
        run(&row, &[])
            .assert_success()
            .assert_stdout_contains("result ");
    }
}

#[test]
fn bare_twins_pass_the_same_checks() {
    let header = repository("bench/programs/bare.h");
    for row in cheap_rows().filter(Row::has_bare_twin) {
        run(&row, &["-include", header.to_str().unwrap()])
            .assert_success()
            .assert_stdout_contains("result ");
    }
}

#[test]
fn every_mode_catches_a_faulty_mpi_and_prints_no_figure() {
    let shim = repository("tests/bench/faulty.c");
    for row in cheap_rows() {
        let outcome = run(&row, &[shim.to_str().unwrap()]);
        outcome
            .assert_code(1)
            .assert_stderr_contains(": wrong ")
            .assert_stdout("");
    }
}

#[test]
fn the_solver_for_adapters_counts_only_right_solutions() {
    let shim = repository("tests/bench/faulty.c");
    let solve = |flags: &[&str]| {
        let program = program_with("bench/programs/adapters/cg.c", &[&["-O2"], flags].concat());
        mpiexec().ranks(1).arg(program).run()
    };
    solve(&[]).assert_stdout("ranks 1\nright 1\n");
    solve(&[shim.to_str().unwrap()]).assert_stdout("ranks 1\nright 0\n");
}

#[test]
fn two_builds_of_the_calls_take_turns_and_a_faulty_one_gives_no_figure() {
    let scratch = Scratch::new();
    let build = |name: &str, mut compiler: Job, sources: &[&str]| {
        compiler = compiler.args(sources.iter().map(repository));
        let output = scratch.join(name);
        compiler.arg("-o").arg(&output).run().assert_success();
        output
    };
    let library = || mpicc().args(["-shared", "-fPIC"]);
    let calls = "bench/programs/adapters/exchange.c";
    let right = build("right.so", library(), &[calls]);
    // The shim's own MPI_Irecv would wait for a send that comes after it.
    let object = library().args(["-c", "-DMPI_Irecv=PMPI_Irecv"]);
    let object = build("calls.o", object, &[calls]);
    let faulty = build(
        "faulty.so",
        library().arg(object),
        &["tests/bench/faulty.c"],
    );
    let driver = ["bench/programs/adapters/alternate.c"];
    let driver = build("alternate", Job::new("cc"), &driver);
    let run = |second| direct(&driver).arg(&right).arg(second).arg("1e-3").run();
    run(&right).assert_stdout_contains("\nadapted ");
    (run(&faulty).assert_stderr_contains("wrong data")).assert_stdout("");
}

fn table(arguments: &[&str]) -> Result<String, String> {
    let (options, mut out) = (
        Options::parse_from([&["muster-bench"], arguments].concat()),
        Vec::new(),
    );
    compare(&options, &mut out).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(out).unwrap())
}

#[test]
fn rows_are_chosen_by_whole_words() {
    let names = table(&["--list", "--rows", "Reduce 8 B 2 ranks", "--rows", "idle"]);
    assert_eq!(names.unwrap(), "idle, 2 ranks\nreduce 8 B, 2 ranks\n");
    assert!(
        table(&["--rows", "latnecy"])
            .unwrap_err()
            .contains("\"latnecy\"")
    );
}

#[test]
fn an_installed_muster_is_measured_and_reported() {
    let scratch = Scratch::new();
    let (prefix, json) = (scratch.join("prefix"), scratch.join("out.json"));
    muster()
        .args(["install", "--prefix"])
        .arg(&prefix)
        .run()
        .assert_success();
    let paths = [
        "--muster",
        prefix.to_str().unwrap(),
        "--json",
        json.to_str().unwrap(),
    ];
    let choice = [
        "--only-muster",
        "--repeat=2",
        "--milliseconds=1",
        "--rows=hello 2",
        "--rows=output",
        "--rows=rate",
        "--rows=reduce 8 B 8 ranks",
        "--rows=bcast 64 KiB 8 ranks",
        "--rows=TCP bandwidth 64 KiB",
    ];
    let table = table(&[&paths[..], &choice].concat()).unwrap();
    for part in [
        "\n| hello, 2 ranks | ms | ",
        "\n| output 50 MB each, 4 ranks | ms | ",
        "\n| rate 8 B, 2 ranks",
        "\n| reduce 8 B, 8 ranks | µs | ",
        "\n| bcast 64 KiB, 8 ranks | µs | ",
        "\n| TCP bandwidth 64 KiB, 2 nodes",
    ] {
        assert!(table.contains(part), "{table}");
    }
    // The jobs in bare C have run too.
    let json = scratch.read("out.json");
    assert!(json.matches("\"samples\"").count() >= 7, "{json}");
    assert!(!table.contains("failed"), "{table}");
}
