//! For the test programs that learn only at run time which of their tests this machine can run.
//!
//! They include this file by its path. In the crate `support`, libtest-mimic would add its features
//! of clap to the commands of every workspace build.

#![allow(dead_code, reason = "each program uses a part")]

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::cluster::Options;

/// Runs the tests that the command line selects.
pub fn run(lists: impl IntoIterator<Item = Vec<Trial>>) -> ExitCode {
    let trials = lists.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A test that fails by panicking.
pub fn new(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

/// The path of the function `F` within its crate.
pub fn name_of<F>() -> &'static str {
    let path = std::any::type_name::<F>();
    path.split_once("::").map_or(path, |(_, within)| within)
}

pub trait Needs: Sized {
    /// Where something that it needs is not there, a test is ignored. In CI it runs, and fails.
    fn needs(self, is_there: bool) -> Self;

    fn needs_cluster(self, options: Options) -> Self {
        self.needs(support::is_ci() || options.obstacle().is_none())
    }
}

impl Needs for Trial {
    fn needs(self, is_there: bool) -> Self {
        let is_ignored = self.has_ignored_flag() || !is_there && !support::is_ci();
        self.with_ignored_flag(is_ignored)
    }
}
