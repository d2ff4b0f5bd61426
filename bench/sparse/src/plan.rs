//! The command line, and what the ranks are told of it.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use muster_bench_kit::Result;
use serde::{Deserialize, Serialize};

use crate::mode::Mode;
use crate::problem::{self, Problem};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Product {
    Spmv,
    Spgemm,
}

impl Product {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Spmv => "spmv",
            Self::Spgemm => "spgemm",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) product: Product,
    pub(crate) problem: Problem,
    /// Empty for all that the library has.
    pub(crate) modes: Vec<Mode>,
    pub(crate) repeat: u16,
    pub(crate) milliseconds: u16,
}

pub(crate) fn command(product: Product) -> Command {
    let count = |name: &'static str, default: &'static str, most: i64| {
        let arg = Arg::new(name)
            .long(name)
            .value_name("N")
            .default_value(default);
        arg.value_parser(value_parser!(u16).range(1..=most))
    };
    let about = match product {
        Product::Spmv => {
            "A sparse matrix times a vector, on each multigrid level and in each mode of exchange"
        }
        Product::Spgemm => {
            "A product of sparse matrices, on each multigrid level and in each mode of exchange"
        }
    };
    Command::new(product.name())
        .about(about)
        .args(problem::options())
        .arg(
            (Arg::new("modes").long("modes").value_name("LIST"))
                .action(ArgAction::Append)
                .value_delimiter(',')
                .value_parser(PossibleValuesParser::new(Mode::ALL.map(Mode::name)))
                .help("The modes, with commas between them [default: all that the MPI has]"),
        )
        .arg(count("repeat", "9", 1000).help("Samples of each mode on each level"))
        .arg(count("milliseconds", "20", 10_000).help("How long a sample takes"))
}

impl Plan {
    /// Refuses a bad problem, before any rank starts.
    pub(crate) fn of(product: Product, options: &ArgMatches) -> Result<Self> {
        let count = |name| *options.get_one::<u16>(name).expect("it has a default");
        let names = Vec::from_iter(options.get_many::<String>("modes").into_iter().flatten());
        let is_named = |mode: &Mode| names.iter().any(|&name| name == mode.name());
        Ok(Self {
            product,
            problem: Problem::of(options)?,
            modes: Mode::ALL.into_iter().filter(is_named).collect(),
            repeat: count("repeat"),
            milliseconds: count("milliseconds"),
        })
    }
}
