//! The command line. One table of flags gives the parser, `--help`, the man page, the shell
//! completions and the reference in the docs.

mod completions;
mod config_file;
mod flags;
mod foreign;
#[cfg(test)]
mod fuzz_tests;
mod manual;
mod parse;
mod request;
mod values;

pub use completions::{Shell, completions};
pub(crate) use manual::help;
pub use manual::man_page;
pub(crate) use parse::MOST_LISTED_HOSTS;
pub(crate) use request::{Block, Environment, Purpose, Query, Request, Universe};
pub(crate) use values::{add_soft_sizes, split_words};
