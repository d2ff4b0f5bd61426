//! A machine with Muster on it, and users who have a number but no account.
//!
//! ```text
//! /run/muster      a whole tree, as a site would install it
//! /run/cargo/bin   the commands alone, as Cargo installs them
//! /run/programs    the test programs
//! /run/source      the repository
//! /run/home/UID
//! ```

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use support::cluster::Machine;
use support::{Job, Outcome, binary, library_directory, program, program_with, repository};

/// Two ordinary users.
pub const ANN: u32 = 61001;
pub const BOB: u32 = 61002;
pub const ROOT: u32 = 0;

/// The start of a script whose user has no tree, so that the libraries must be unpacked.
pub const FROM_CARGO: &str = "PATH=/run/cargo/bin:$PATH; unset LD_LIBRARY_PATH";

/// The build may lie below a directory that only its owner can enter.
const FURNISH: &str = r#"
    share() { mkdir -p "$2"; mount -n --bind "$1" "$2"; mount -n -o remount,bind,ro "$2"; }
    share "$1" /run/muster
    share "$2" /run/muster/bin
    share "$2" /run/cargo/bin
    share "$3" /run/source
    shift 3
    mkdir /run/programs
    cp "$@" /run/programs
    mount -n -t tmpfs tmpfs /var/tmp
    for user in $USERS; do install -d -m 700 -o "$user" -g "$user" "/run/home/$user"; done
"#;

static UNPACKED: LazyLock<PathBuf> = LazyLock::new(|| library_directory().parent().unwrap().into());

pub struct Site<'a>(&'a Machine);

impl<'a> Site<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let programs = [
            program_with(
                "tests/surroundings/programs/workout.c",
                &["-O2", "-Wno-maybe-uninitialized"],
            ),
            program("tests/surroundings/programs/neighbour.c"),
            program("tests/surroundings/programs/sandbox.c"),
            program("tests/mpi/programs/dynamic/service.c"),
        ];
        let job = machine.job("sh").args(["-ec", FURNISH, "furnish"]);
        let job = job.arg(&*UNPACKED).arg(binary("muster").parent().unwrap());
        let job = job.arg(repository("")).args(programs);
        let job = job.env("USERS", format!("{ROOT} {ANN} {BOB}"));
        job.run().assert_success();
        Self(machine)
    }

    /// A script that stops at its first failure, run by `user` at home.
    pub fn shell(&self, user: u32, script: &str) -> Job {
        let home = format!("/run/home/{user}");
        let job = self.0.job("setpriv").arg("--clear-groups");
        let job = job.args([format!("--reuid={user}"), format!("--regid={user}")]);
        job.args(["env", "-i", "-C", &home, &format!("HOME={home}")])
            .arg("PATH=/run/muster/bin:/run/programs:/usr/sbin:/usr/bin:/sbin:/bin")
            .arg("LD_LIBRARY_PATH=/run/muster/lib")
            .args(["bash", "-ec", script])
            .time_limit(Duration::from_secs(300))
    }

    #[track_caller]
    pub fn run(&self, user: u32, script: &str) -> Outcome {
        self.shell(user, script).run()
    }

    /// What a script prints. It must succeed.
    #[track_caller]
    pub fn ask(&self, user: u32, script: &str) -> String {
        let outcome = self.run(user, script);
        outcome.assert_success().stdout.trim_end().into()
    }

    #[track_caller]
    pub fn administer(&self, script: &str) {
        self.run(ROOT, script).assert_success();
    }
}
