//! The libfabric transport on loopback, with the `tcp` provider of two versions of the library.

mod endpoints;
mod jobs;
#[path = "../../../net/src/recorder.rs"]
mod recorder;

use std::path::PathBuf;

use libtest_mimic::Trial;
use muster_net::*;
use support::{Job, Scratch};

use crate::trial;

pub fn trials() -> Vec<Trial> {
    let name = "libfabric::every_declaration_agrees_with_the_headers";
    let mut trials = vec![trial(name, ["libfabric"], agrees_with_headers)];
    trials.extend(endpoints::trials());
    trials.extend(jobs::trials());
    trials
}

fn agrees_with_headers([prefix]: [PathBuf; 1]) {
    let mut source = String::from("#include <rdma/fi_cm.h>\n#include <rdma/fi_errno.h>\n");
    for (expression, value) in Ofi::assumptions() {
        source += &format!("_Static_assert({expression} == {value}ull, \"{expression}\");\n");
    }
    assert!(source.contains("offsetof(struct fi_ops_msg, send)"));
    let scratch = Scratch::new();
    let compile = Job::new("cc")
        .args(["-fsyntax-only", "-I"])
        .arg(prefix.join("include"));
    compile
        .arg(scratch.write("layout.c", source))
        .run()
        .assert_success();
}
