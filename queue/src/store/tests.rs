use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use tempfile::TempDir;

use super::*;
use crate::state::{Job, State};
use crate::sys::Heritage;

/// Every later version must still read these.
const JOB: &[u8] = include_bytes!("../../samples/version-1/job");
const ENDED: &[u8] = include_bytes!("../../samples/version-1/progress");
const LAST_ID: &[u8] = include_bytes!("../../samples/version-1/last-id");

fn submission() -> Submission {
    let word = |bytes: &[u8]| Word(OsString::from_vec(bytes.into()));
    Submission {
        submitted: 1_800_000_000_000,
        not_before: Some(1_800_000_060_000),
        cpus: 4,
        nodes: ["head".into(), "node1".into()].into(),
        command: vec![word(b"./app"), word(b""), word(b"a \"b\"\n"), word(b"\xff")],
        directory: word(b"/home/user"),
        environment: vec![(word(b"NP"), word(b"4"))],
        heritage: Heritage {
            umask: 0o22,
            soft_limits: vec![("stack".into(), u64::MAX)],
            affinity: vec![0, 1],
        },
    }
}

fn store_with_job() -> (TempDir, Store) {
    let root = tempfile::tempdir().unwrap();
    let store = Store::create(root.path().join("queue")).unwrap();
    assert_eq!(store.accept(&submission()).unwrap(), 1);
    (root, store)
}

fn job(store: &Store) -> Job {
    Job::read(store, 1).unwrap().unwrap()
}

#[test]
fn the_sample_of_version_1_is_read() {
    let (_root, store) = store_with_job();
    fs::write(store.path(1, SUBMISSION), JOB).unwrap();
    fs::write(store.path(1, PROGRESS), ENDED).unwrap();
    assert_eq!(job(&store).submission, Some(submission()));
    assert_eq!(job(&store).state(), State::Cancelled);
    let expected = Progress {
        cancelled: Some(1_800_000_070_000),
        start: Some(Start {
            time: 1_800_000_061_000,
            cpus: 4,
        }),
        end: Some(End {
            time: 1_800_000_071_000,
            status: 143,
            signal: Some(15),
            was_cancelled: true,
            problem: Some("a problem".into()),
        }),
        remark: Some("a remark".into()),
    };
    assert_eq!(job(&store).standing.progress, expected);
    fs::write(store.directory.join("last-id"), LAST_ID).unwrap();
    assert_eq!(store.accept(&submission()).unwrap(), 42);
}

#[test]
fn no_cut_or_changed_byte_of_a_submission_goes_unnoticed() {
    for index in 0..JOB.trim_ascii_end().len() {
        let mut changed = JOB.to_vec();
        changed[index] ^= 1;
        assert!(envelope::open::<Submission>(&changed).is_err(), "{index}");
        assert!(
            envelope::open::<Submission>(&JOB[..index]).is_err(),
            "{index}"
        );
    }
}

#[test]
fn a_torn_start_never_passes_for_a_waiting_job() {
    let (_root, store) = store_with_job();
    assert_eq!(job(&store).state(), State::Waiting);
    let start = Start { time: 1, cpus: 1 };
    store.progress_file(1).unwrap().start(&start).unwrap();
    assert_eq!(job(&store).state(), State::Interrupted);

    let (blank, started) = (
        Progress::blank(),
        fs::read(store.path(1, PROGRESS)).unwrap(),
    );
    for cut in 0..started.len() {
        let torn = [&started[..cut], &blank.as_bytes()[cut..]].concat();
        let is_waiting = Progress::decode(&torn).is_ok_and(|it| it.is_waiting());
        assert_eq!(is_waiting, torn == blank.as_bytes());
        assert!(Progress::decode(&started[..cut]).is_err());
    }
    assert!(Progress::decode(&vec![0; started.len()]).is_err());
}

#[test]
fn the_longest_problem_fits_its_line() {
    let (_root, store) = store_with_job();
    let end = End {
        time: i64::MIN,
        status: 255,
        signal: Some(i32::MIN),
        was_cancelled: false,
        problem: Some("\"\u{1}".repeat(50) + &"\\".repeat(5000)),
    };
    store.progress_file(1).unwrap().end(&end).unwrap();
    assert_eq!(job(&store).state(), State::Failed);
}

#[test]
fn a_number_is_never_used_again_and_a_left_draft_does_no_harm() {
    let (_root, store) = store_with_job();
    store.remove(1).unwrap();
    fs::create_dir_all(store.directory().join("draft/job")).unwrap();
    assert_eq!(store.accept(&submission()).unwrap(), 2);
    assert_eq!(store.ids().unwrap(), [2]);
}

#[test]
fn fuzz_stored_jobs() {
    fuzz::Fuzzer::new([JOB]).slowness(3).bytes(|bytes| {
        assert_eq!(envelope::open::<Submission>(bytes).ok()?, submission());
        Some(())
    });
    let ended = Progress::decode(ENDED).unwrap();
    fuzz::Fuzzer::new([ENDED]).slowness(3).bytes(|bytes| {
        let mut bytes = bytes.to_vec();
        bytes.resize(ENDED.len(), b' ');
        let read = Progress::decode(&bytes).ok()?;
        // Only a line that is wholly blank can be lost unnoticed, and none can change.
        assert!(read.start.is_none() || read.start == ended.start);
        assert!(read.end.is_none() || read.end == ended.end);
        Some(())
    });
}
