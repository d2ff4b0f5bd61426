//! A home that is read-only, and a disk that is full.
//!
//! MPI-IO on both is in `tests/mpi/file.rs`, and the queue's own full disk in `tests/queue/faults.rs`.

use libtest_mimic::Trial;
use support::{Job, Outcome, Scratch, peer, repository};

use crate::mimic::Needs;
use crate::site::{ANN, FROM_CARGO, Site};
use crate::trial;
use crate::users::{COMPILE, QUEUE_WORKOUT, TWO_CPUS};
use crate::workout::assert_all_found;

pub fn trials() -> Vec<Trial> {
    vec![
        trial(a_read_only_home_stops_only_the_queue_which_says_where_to_go),
        trial(another_mpis_program_runs_with_a_read_only_home).needs(peer("mpich-4").is_some()),
        trial(adapters_are_kept_elsewhere_once_the_home_is_read_only),
        trial(what_a_full_disk_has_not_taken_is_never_a_success),
        trial(a_full_disk_leaves_no_part_of_a_library),
    ]
}

fn make_home_read_only(site: &Site<'_>) {
    let home = format!("/run/home/{ANN}");
    site.administer(&format!(
        "mount -n --bind {home} {home}; mount -n -o remount,bind,ro {home}"
    ));
    (site.run(ANN, "touch file")).assert_stderr_contains("Read-only file system");
}

fn a_read_only_home_stops_only_the_queue_which_says_where_to_go(site: &Site<'_>) {
    make_home_read_only(site);
    let run = |script: &str| site.run(ANN, &format!("cd /var/tmp; {script}"));
    let compiled = run(&format!("{FROM_CARGO}; {COMPILE}"));
    (compiled.assert_success()).assert_stderr_contains("help: set XDG_DATA_HOME");
    let outcome = run(&format!("{FROM_CARGO}; mpiexec -n 3 ./app"));
    assert_all_found(outcome.assert_stderr(""), 3, "user", ANN);
    assert_all_found(&run(&format!("{FROM_CARGO}; NP=3 ./app")), 3, "user", ANN);

    let refusal = run(&format!("{TWO_CPUS}; {QUEUE_WORKOUT}"));
    refusal.assert_code(1).assert_stderr_contains("Read-only");
    refusal.assert_stderr_contains("help: set MUSTER_QUEUE_DIR");
    let elsewhere = format!("{TWO_CPUS}; export MUSTER_QUEUE_DIR=queue; {QUEUE_WORKOUT}");
    assert_all_found(&run(&elsewhere), 2, "user", ANN);
}

fn another_mpis_program_runs_with_a_read_only_home(site: &Site<'_>) {
    let (prefix, scratch) = (peer("mpich-4").expect("it is installed"), Scratch::new());
    let compile = Job::new(prefix.join("bin/mpicc")).env("MPICH_CC", "cc");
    let compile = compile.arg("-I").arg(repository("tests/mpi/programs"));
    let compile = compile.arg(repository("tests/surroundings/programs/workout.c"));
    let program = scratch.join("foreign");
    compile.arg("-o").arg(&program).run().assert_success();
    site.administer(&format!("cp '{}' /run/programs", program.display()));

    make_home_read_only(site);
    // Its own library is nowhere to be found, so it is Muster that it runs on.
    let run = |start: &str| site.run(ANN, &format!("{FROM_CARGO}; {start} foreign 100000"));
    let outcome = run("mpiexec -n 3 --use-mpi muster");
    assert_all_found(&outcome, 3, "user", ANN);
    site.ask(
        ANN,
        "ls /var/tmp/muster-$UID/*/lib/muster/mpich/libmpi.so.12",
    );
}

fn adapters_are_kept_elsewhere_once_the_home_is_read_only(site: &Site<'_>) {
    let run = |modules: &str| {
        let start = "mpiexec -n 2 --use-mpi /run/muster/bin/mpicc workout 100000";
        let outcome = site.run(ANN, &format!("LOADEDMODULES={modules} {start}"));
        assert_all_found(&outcome, 2, "user", ANN);
        site.ask(ANN, "find /var/tmp -name '*.seen' | wc -l")
    };
    assert_eq!(run("one"), "0");
    make_home_read_only(site);
    assert_eq!(run("one"), "0");
    // With other modules the wrapper may be another MPI's, so it is inspected again.
    assert_eq!(run("another"), "1");
}

/// Mounts a disk of this size, which anybody can write.
fn mount_small(site: &Site<'_>, place: &str, size: &str) {
    site.administer(&format!(
        "mkdir -p {place}; mount -n -t tmpfs -o size={size} tmpfs {place}"
    ));
}

fn fill(site: &Site<'_>, place: &str) {
    let filling = site.run(ANN, &format!("cat /dev/zero >>{place}/ballast"));
    filling.assert_stderr_contains("No space left");
}

#[track_caller]
fn assert_names_full_disk(outcome: &Outcome, what: &str) {
    outcome.assert_failure().assert_stderr_contains(what);
    outcome.assert_stderr_contains("No space left on device; make room");
}

fn what_a_full_disk_has_not_taken_is_never_a_success(site: &Site<'_>) {
    mount_small(site, "/run/small", "1m");
    let run = |script: &str| site.run(ANN, &format!("{TWO_CPUS}; cd /run/small; {script}"));
    assert_all_found(&run(QUEUE_WORKOUT), 2, "user", ANN);

    // The disk fills up in the middle of the output, and what it has taken has no gap.
    let cut_short = run("mpiexec -n 1 -outfile-pattern numbers seq 300000");
    assert_names_full_disk(cut_short.assert_code(1), "numbers");
    run("seq 300000 | head -c 1048576 | cmp - numbers").assert_success();

    for (command, what) in [
        ("mpiexec -n 3 workout 1000 >out", "standard output"),
        ("mpiexec -n 3 -outfile-pattern out.%r workout 1000", "out."),
        ("mpiexec -n 3 --report report workout 1000", "report"),
        ("mpiexec -n 3 --profile page workout 1000", "page"),
        ("muster queue output 1 >out", "output"),
        ("muster queue --json >out", "output"),
        ("muster ps --json >out", "standard output"),
        ("mpicc -show >out", "standard output"),
        ("beomap --np 1 >out", "standard output"),
    ] {
        assert_names_full_disk(&run(command), what);
    }
    run("mpiexec -n 1 sh -c 'echo lost >&2' 2>errors").assert_code(1);

    // A job that writes nothing there needs no room.
    let homeless = "HOME=$PWD TMPDIR=$PWD mpiexec -n 3 workout 100000";
    assert_all_found(run(homeless).assert_stderr(""), 3, "user", ANN);
}

fn a_full_disk_leaves_no_part_of_a_library(site: &Site<'_>) {
    let home = format!("/run/home/{ANN}");
    for place in [&home, "/var/tmp", "/run/small"] {
        mount_small(site, place, "1m");
    }
    let run = |script: &str| site.run(ANN, &format!("{FROM_CARGO}; {script}"));
    let refusal = run("mpicc -show");
    assert_names_full_disk(refusal.assert_code(1), "help: set XDG_DATA_HOME");

    // An upgrade that finds no room leaves each earlier file as it was.
    let library = "/run/small/lib/libmpi_abi.so.1";
    site.ask(ANN, &format!("mkdir /run/small/lib; echo old >{library}"));
    fill(site, "/run/small");
    let refusal = run("muster install --prefix /run/small");
    assert_names_full_disk(refusal.assert_code(1), "/run/small/");
    assert_eq!(site.ask(ANN, &format!("cat {library}")), "old");
    let drafts = "find ~ /var/tmp /run/small -name '.muster*'";
    assert_eq!(site.ask(ANN, drafts), "");

    // With room in one of the two places, the same command works.
    site.administer("mount -n -o remount,size=1g /var/tmp");
    let outcome = run(&format!("cd /var/tmp; {COMPILE}; mpiexec -n 3 ./app"));
    assert_all_found(outcome.assert_stderr_contains("No space"), 3, "user", ANN);
}
