//! Ranks that differ in their library or their settings end with a message that says so.

use std::fs;
use std::path::PathBuf;

use support::{Job, Scratch, library_directory, mpiexec, program};

const LIBRARY: &str = "libmpi_abi.so.1";
/// One node, a node for each rank, and two nodes of two.
const PLACES: [&str; 3] = [
    "-n 4",
    "--launcher fork -hosts a,b,c,d",
    "--launcher fork -hosts a:2,b:2",
];

fn meeting() -> PathBuf {
    program("tests/compatibility/programs/meeting.c")
}

/// A directory with a copy of the library, in which `new` stands for `old`.
fn library_with(old: &str, new: &str) -> Scratch {
    let mut bytes = fs::read(library_directory().join(LIBRARY)).unwrap();
    let places = Vec::from_iter(memchr::memmem::find_iter(&bytes, old));
    assert!(!places.is_empty(), "the library does not hold {old:?}");
    for at in places {
        bytes[at..][..old.len()].copy_from_slice(new.as_bytes());
    }
    let directory = Scratch::new();
    directory.write(LIBRARY, bytes);
    directory
}

/// Sets a variable for one rank, in a way that `mpiexec` cannot see.
fn with_odd_rank(place: &str, rank: u32, assignment: &str) -> Job {
    let script = r#"if [ "$PMI_RANK" = "$1" ]; then export "$2"; fi; exec "$0""#;
    let job = mpiexec().args(place.split(' ')).args(["sh", "-c", script]);
    job.arg(meeting()).args([&rank.to_string(), assignment])
}

fn loading(library: &Scratch) -> String {
    format!("LD_LIBRARY_PATH={}", library.path().display())
}

fn spawning(library: &Scratch) -> Job {
    let job = mpiexec().ranks(1).arg(meeting());
    job.args(["env", &loading(library)]).arg(meeting())
}

#[test]
fn a_library_of_another_protocol_is_refused_in_a_job_and_in_a_spawn() {
    let library = library_with("protocol-", "protocol+");
    // The copy may still accept the real name, if that is compiled into its comparison. Others write
    // first to rank 2.
    let jobs = PLACES.map(|place| with_odd_rank(place, 2, &loading(&library)));
    for job in jobs.into_iter().chain([spawning(&library)]) {
        let outcome = job.run();
        for words in ["(protocol-", "(protocol+", "give all the same library"] {
            outcome.assert_failure().assert_stderr_contains(words);
        }
    }
}

#[test]
fn another_release_with_the_same_protocol_joins_in() {
    let release = env!("CARGO_PKG_VERSION");
    let library = library_with(release, &release.replace('.', "-"));
    let job = with_odd_rank(PLACES[2], 2, &loading(&library));
    job.run().assert_success();
    spawning(&library).run().assert_success();
}

#[test]
fn ranks_of_which_only_some_check_their_collectives_are_refused() {
    for place in PLACES {
        for (rank, odd, usual) in [(0, "on", "off"), (3, "off", "on")] {
            let job = with_odd_rank(place, rank, &format!("MUSTER_CHECK={odd}"));
            let outcome = job.env("MUSTER_CHECK", usual).run();
            for words in [
                "MUSTER_CHECK=on",
                "MUSTER_CHECK=off",
                "give all ranks the same",
            ] {
                outcome.assert_code(16).assert_stderr_contains(words);
            }
        }
    }
}
