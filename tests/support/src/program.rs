//! C programs, compiled once per build by the `mpicc` under test.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::build::DIRECTORY;
use crate::{mpicc, mpiexec, repository};

/// Compiles a C file, named from the repository's root, and returns the executable.
/// It may include `check.h`.
#[track_caller]
pub fn program(source: &str) -> PathBuf {
    program_with(source, &[])
}

/// Like [`program`], with more flags after the file: `&["-lpmi"]`, for one.
#[track_caller]
pub fn program_with(source: &str, flags: &[&str]) -> PathBuf {
    let source = repository(source);
    let shared_headers = repository("tests/mpi/programs");
    let mut key = DefaultHasher::new();
    (&source, fs::read(&source).ok(), flags).hash(&mut key);
    hash_headers(&shared_headers, &mut key);
    hash_headers(source.parent().unwrap(), &mut key);

    let directory = DIRECTORY.join(format!("{:016x}", key.finish()));
    fs::create_dir_all(&directory).unwrap();
    let executable = directory.join(source.file_stem().unwrap());
    let lock = File::create(directory.join(".lock")).unwrap();
    lock.lock().unwrap();
    if !executable.exists() {
        let partial = directory.join(".partial");
        let job = mpicc().args(["-Wall", "-Werror", "-g", "-pthread", "-I"]);
        let job = job.arg(shared_headers).arg(&source).args(flags).arg("-lm");
        job.arg("-o").arg(&partial).run().assert_success();
        fs::rename(partial, &executable).unwrap();
    }
    executable
}

fn hash_headers(directory: &Path, key: &mut impl Hasher) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|end| end == "h") {
            fs::read(entry.path()).ok().hash(key);
        }
    }
}

/// Runs `tests/mpi/programs/NAME.c` at each rank count. The words after the name are the
/// program's arguments.
#[track_caller]
pub fn assert_passes(name_and_arguments: &str, rank_counts: &[usize]) {
    assert!(!rank_counts.is_empty(), "give at least one rank count");
    let mut words = name_and_arguments.split_whitespace();
    let name = words.next().expect("a program's name");
    let executable = program(&format!("tests/mpi/programs/{name}.c"));
    for &count in rank_counts {
        let job = mpiexec().ranks(count).arg(&executable).args(words.clone());
        job.run().assert_success();
    }
}

/// Declares one test per line: its name, a program of `tests/mpi/programs` with any arguments,
/// and the rank counts at which that program must exit with 0.
///
/// ```ignore
/// passes! {
///     messages_keep_their_order: "p2p/order" at [2, 5];
///     large_messages_keep_their_order: "p2p/order 1000000" at [2];
/// }
/// ```
#[macro_export]
macro_rules! passes {
    ($($test:ident: $program:literal at $rank_counts:expr;)*) => {$(
        #[test]
        fn $test() {
            $crate::assert_passes($program, &$rank_counts);
        }
    )*};
}
