//! The command line.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::{self, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use muster_bench_kit::{Error, Result, sizes};
use muster_compress::Compression;
use muster_settings::text::reason;

use crate::data::{Distribution, Input, Precision, Source};
use crate::operation::Operation;
use crate::plan::Plan;
use crate::tolerance::Tolerance;

const DEFAULT_ACCURACY: f64 = 1e-3;

pub(crate) fn command() -> Command {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let list =
        |name, help| (option(name, "LIST", help).value_delimiter(',')).action(ArgAction::Append);
    let options = [
        list(
            "operations",
            "Any of p2p, alltoall, alltoallv, allgather, allgatherv, bcast, gather, scatter, \
             reduce, allreduce [default: all]",
        )
        .value_parser(Operation::parse),
        sizes::option("128K:2M"),
        list(
            "codecs",
            "Values of MUSTER_COMPRESS [default: off,lz4,zfp:accuracy=E,sz:accuracy=E, where E is \
             the tolerance or else 1e-3]",
        )
        .value_parser(|text: &str| text.parse::<Compression>()),
        option(
            "distribution",
            "WHICH",
            "Generate the data: smooth, gaussian, uniform, gamma or exponential; or JSON such as \
             {\"distribution\": \"uniform\", \"a\": 0, \"b\": 7}; or a file with such JSON",
        )
        .default_value("smooth")
        .value_parser(value_parser!(OsString)),
        option("seed", "N", "Of the generated data")
            .default_value("1")
            .value_parser(value_parser!(u64)),
        option(
            "input",
            "FILE",
            "Use your data: a .npy file, or a raw one with --type",
        )
        .conflicts_with_all(["distribution", "seed"])
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath),
        option(
            "type",
            "TYPE",
            "Of the values [default for generated data: double]",
        )
        .value_parser(["float", "double"]),
        option(
            "tolerance",
            "LIMITS",
            "Recommend the fastest setting whose largest error is at most this; or several \
             limits, such as max-relative=0.01,psnr=60",
        )
        .allow_negative_numbers(true)
        .value_parser(Tolerance::parse),
        option(
            "repeat",
            "N",
            "Timings of each row, of which the median is shown",
        )
        .default_value("5")
        .value_parser(value_parser!(u32).range(1..=10_000)),
        option(
            "directory",
            "DIR",
            "One that all nodes share, for the data set [default: the current one, or $TMPDIR \
             on simulated nodes]",
        )
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::DirPath),
    ];
    Command::new("compression")
        .about("What compressed messages gain in speed, and what they lose in accuracy")
        .args(options)
}

pub(crate) fn read(matches: &ArgMatches, is_simulated: bool) -> Result<(Plan, Option<Tolerance>)> {
    let tolerance = matches.get_one::<Tolerance>("tolerance").cloned();
    let accuracy = tolerance.as_ref().and_then(Tolerance::accuracy);
    let accuracy = accuracy.unwrap_or(DEFAULT_ACCURACY);
    let settings = distinct(matches, "codecs").unwrap_or(vec![
        Compression::Off,
        Compression::Lz4,
        Compression::ZfpAccuracy(accuracy),
        Compression::SzAccuracy(accuracy),
    ]);
    let plan = Plan {
        operations: distinct(matches, "operations").unwrap_or(Operation::ALL.into()),
        sizes: sizes::chosen(matches),
        may_drop_sizes: matches.value_source("sizes") == Some(ValueSource::DefaultValue),
        settings: settings.iter().map(Compression::to_string).collect(),
        source: source(matches)?,
        repeat: *matches.get_one("repeat").expect("it has a default"),
        shared_file: shared_file(matches, is_simulated)?.into(),
    };
    Ok((plan, tolerance))
}

fn distinct<T>(matches: &ArgMatches, name: &str) -> Option<Vec<T>>
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    let mut values = Vec::new();
    for value in matches.get_many::<T>(name)? {
        if !values.contains(value) {
            values.push(value.clone());
        }
    }
    Some(values)
}

fn source(matches: &ArgMatches) -> Result<Source> {
    let precision = matches.get_one::<String>("type").map(|name| match &**name {
        "float" => Precision::Float,
        _ => Precision::Double,
    });
    if let Some(path) = matches.get_one::<PathBuf>("input") {
        return Input::examine(path, precision).map(Source::File);
    }
    let which: &OsString = matches.get_one("distribution").expect("it has a default");
    Ok(Source::Generated {
        distribution: Distribution::named_by(which).map_err(Error::Input)?,
        seed: *matches.get_one("seed").expect("it has a default"),
        precision: precision.unwrap_or(Precision::Double),
    })
}

/// No file has this name yet.
fn shared_file(matches: &ArgMatches, is_simulated: bool) -> Result<PathBuf> {
    let directory = match matches.get_one::<PathBuf>("directory") {
        Some(directory) => directory.clone(),
        None if is_simulated => std::env::temp_dir(),
        None => ".".into(),
    };
    let name = format!("muster-bench-{:016x}", RandomState::new().hash_one(()));
    path::absolute(directory.join(name)).map_err(|cause| {
        Error::Input(format!(
            "cannot find the current directory: {}",
            reason(&cause)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tolerance_is_the_accuracy_of_the_default_codecs() {
        let matches = command().get_matches_from(["compression", "--tolerance", "0.25"]);
        let expected = ["off", "lz4", "zfp:accuracy=0.25", "sz:accuracy=0.25"];
        let expected = expected.map(|it| it.parse::<Compression>().unwrap().to_string());
        assert_eq!(read(&matches, true).unwrap().0.settings, expected);
    }
}
