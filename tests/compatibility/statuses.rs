//! Exit statuses. Their list is written by hand, with a command for each.

use std::collections::BTreeSet;
use std::env;

use support::{Scratch, binary, direct, help, mpiexec, promises};

use crate::samples::queue_of_version_1;

#[test]
fn promised_exit_statuses_are_given() {
    let scratch = Scratch::new();
    let queue = queue_of_version_1(&scratch);
    let inherited = env::var_os("PATH").unwrap_or_default();
    let bin = binary("mpiexec").parent().unwrap().to_owned();
    let path = env::join_paths([bin].into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut of_mpiexec = BTreeSet::new();
    for entry in promises::listed("exit-statuses") {
        let (status, line) = entry.split_once(' ').unwrap();
        let status: i32 = status.parse().unwrap();
        let job = direct("sh").args(["-c", line]).current_dir(scratch.path());
        let job = job.env("PATH", &path).env("MUSTER_QUEUE_DIR", &queue);
        job.run().assert_code(status);
        of_mpiexec.extend(line.contains("mpiexec").then_some(status));
    }

    let page = mpiexec().arg("--help").run().stdout;
    let documented = help::terms_under("Exit status:", &page);
    assert!(documented.contains(&"124"), "{page}");
    for status in documented.iter().filter_map(|it| it.parse::<i32>().ok()) {
        assert!(
            of_mpiexec.contains(&status),
            "add a line for mpiexec's status {status} to tests/compatibility/lists/exit-statuses.txt"
        );
    }
}
