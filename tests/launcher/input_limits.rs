//! The limits that `docs/limits.md` states for what users write, and the refusals past them.

use fuzz::{numbered, stated_limit};
use support::{Job, Outcome, Scratch, beomap, muster};

use crate::shell::{assert_refused, with_flags};

fn dry_run(flags: &str) -> Job {
    with_flags(&format!("--dry-run {flags}"))
}

fn with_file(job: Job, contents: impl AsRef<[u8]>) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("file", contents);
    job.current_dir(scratch.path()).run()
}

#[test]
fn a_count_past_its_limit_is_refused_with_the_stated_number() {
    for (row, flags) in [
        ("Ranks of a job", "-n {}"),
        ("Ranks of a job", "-ppn {}"),
        ("Ranks of a job", "-host a:{}"),
        ("Hosts that ranges", "-hosts n[1-{}]"),
        ("A CPU's number", "--cpu-set 0-{}"),
        ("A time in seconds", "--timeout {}"),
    ] {
        let limit = stated_limit(row);
        for count in [limit + 1, 9_999_999_999] {
            let job = dry_run(&flags.replace("{}", &count.to_string())).arg("app");
            assert_refused(&job.run(), &format!(" {limit}"));
        }
    }
    let limit = stated_limit("Ranks of a job");
    let outcome = beomap().env("NP", (limit + 1).to_string()).run();
    outcome
        .assert_code(2)
        .assert_stderr_contains(&format!(" {limit}"));
}

#[test]
fn a_name_may_be_as_long_as_stated() {
    for (row, flags) in [
        ("A host's name", "-host {} app"),
        ("A host's name", "-host {}@n[1-2] app"),
        ("A process set's name", "--pset {}=0 app"),
    ] {
        let limit = stated_limit(row);
        let run = |length| dry_run(&flags.replace("{}", &"x".repeat(length))).run();
        run(limit).assert_success();
        assert_refused(&run(limit + 1), &format!("{limit} bytes"));
    }
}

#[test]
fn an_endless_file_is_refused_at_the_stated_size() {
    let complaint = format!("limit of {} MiB", stated_limit("A hostfile") >> 20);
    for job in [
        dry_run("-f /dev/zero app"),
        dry_run("-configfile /dev/zero"),
        dry_run("app").env("MUSTER_CONFIG", "/dev/zero"),
        dry_run("app").env("PBS_NODEFILE", "/dev/zero"),
        dry_run("app").env("PE_HOSTFILE", "/dev/zero"),
        muster().args(["abi", "inspect", "/dev/zero"]),
        muster().arg("info").env("MUSTER_CONFIG", "/dev/zero"),
        muster().args(["bench", "compression", "--distribution", "/dev/zero"]),
    ] {
        job.run().assert_code(2).assert_stderr_contains(&complaint);
    }
}

#[test]
fn a_short_text_cannot_stand_for_more_than_is_stated() {
    let programs = stated_limit("Programs of a job");
    let outcome = with_file(dry_run("-configfile file"), "a\n".repeat(programs + 1));
    assert_refused(
        &outcome,
        &format!("file:{}: the job has more than", programs + 1),
    );

    let hosts = stated_limit("Hosts in the lists");
    let job = dry_run("-host n[1-1023] -configfile file");
    let outcome = with_file(job, "-host x a\n".repeat(hosts));
    assert_refused(
        &outcome,
        &format!("file:{}: the programs' lists", hosts / 1024 + 1),
    );

    let cpus = stated_limit("CPUs in all sets");
    let job = dry_run(&format!(
        "--bind-to user:{}0 app",
        "0-1023,".repeat(cpus / 1024)
    ));
    assert_refused(&job.run(), &format!("limit of {cpus} CPUs"));

    let bytes = stated_limit("A job's hosts");
    let job = with_flags("-configfile file").env("LONG", "x".repeat(100_000));
    let outcome = with_file(job, "true\n".repeat(bytes / 100_000 + 1));
    assert_refused(&outcome, &format!("limit of {} MiB", bytes >> 20));
}

#[test]
fn each_programs_copy_of_the_variables_and_flags_counts() {
    let bytes = stated_limit("A job's hosts");
    let (long, programs) = ("x".repeat(100_000), "true\n".repeat(bytes / 100_000 + 1));
    let short = numbered("-genv V{} 1 ", 3000);
    let names = numbered("V{},", 3000);
    for flags in [
        short.trim_end(),
        &format!("-genvlist {names}A"),
        &format!("-env A {long}"),
        &format!("-wdir {long}"),
    ] {
        let job = dry_run(&format!("{flags} -configfile file"));
        let outcome = with_file(job, programs.repeat(2));
        assert_refused(&outcome, &format!("limit of {} MiB", bytes >> 20));
    }
}

#[test]
fn a_message_does_not_repeat_a_whole_file() {
    let outcome = with_file(dry_run("-f file app"), "é".repeat(100_000));
    assert_refused(&outcome, "is longer than the limit");
    assert!(
        outcome.stderr.len() < 1100 && outcome.stderr.contains("file:1: "),
        "{outcome}"
    );
}

#[test]
fn a_matrix_is_refused_for_what_its_header_claims() {
    let matrix = "%%MatrixMarket matrix coordinate real general\n1000000000000000000 1 1\n";
    let outcome = with_file(muster().args(["bench", "spmv", "--matrix", "file"]), matrix);
    let complaint = format!("from 1 to {}", stated_limit("Rows of a matrix"));
    outcome.assert_code(2).assert_stderr_contains(&complaint);
}
