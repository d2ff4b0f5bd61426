//! The build under test: its commands, and a directory that lasts as long as it does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::Job;

/// The path of `relative` in the source tree.
pub fn repository(relative: impl AsRef<Path>) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate is in tests/support").join(relative)
}

/// The path of one of Muster's commands.
pub fn binary(name: &str) -> PathBuf {
    if let Some(path) = env::var_os(format!("CARGO_BIN_EXE_{name}")) {
        return path.into();
    }
    // Started without Cargo, as under a debugger: the test is target/PROFILE/deps/NAME.
    let test = env::current_exe().expect("the test has a path");
    let profile = test.ancestors().nth(2);
    profile.expect("the test is in deps/").join(name)
}

pub fn mpiexec() -> Job {
    command("mpiexec")
}

pub fn mpirun() -> Job {
    command("mpirun")
}

pub fn mpicc() -> Job {
    command("mpicc")
}

/// The `lib` of the tree that the build's commands have unpacked.
pub fn library_directory() -> PathBuf {
    let outcome = mpicc().arg("-showme:libdirs").run();
    let answer = outcome.assert_success().stdout.trim_end();
    // The answer is for a shell, so a path with a space has quotes.
    answer.trim_matches('"').into()
}

pub fn mpicxx() -> Job {
    command("mpicxx")
}

pub fn beomap() -> Job {
    command("beomap")
}

pub fn mpifort() -> Job {
    command("mpifort")
}

pub fn muster() -> Job {
    command("muster")
}

fn command(name: &str) -> Job {
    direct(binary(name))
}

/// A program that is started with no launcher, and kept away from the user's files and settings.
pub fn direct(program: impl AsRef<std::ffi::OsStr>) -> Job {
    Job::new(program)
        .env("XDG_DATA_HOME", DIRECTORY.join("data"))
        .env("XDG_CONFIG_HOME", DIRECTORY.join("config"))
}

/// A place for what tests share, which lasts as long as the build under test.
pub fn build_directory() -> &'static Path {
    &DIRECTORY
}

/// Holds the unpacked libraries and compiled programs of this build, for all test processes.
/// Those of earlier builds are removed, or every edit would leave a library behind.
pub(crate) static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mpicc = binary("mpicc");
    let mut stamp = DefaultHasher::new();
    let built = fs::metadata(&mpicc).and_then(|file| file.modified());
    built.ok().hash(&mut stamp);

    let builds = mpicc.with_file_name("end-to-end");
    let directory = builds.join(format!("{:016x}", stamp.finish()));
    fs::create_dir_all(&directory).expect("the target directory is writable");
    for entry in fs::read_dir(&builds).into_iter().flatten().flatten() {
        if entry.path() != directory {
            // Another test process may be removing it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    directory
});
