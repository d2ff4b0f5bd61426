//! Runs the `muster` command: hands its arguments to the subcommand or helper that they name.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::grammar::command;
use crate::{abi, batch, bench, beomap, examples, info, install, processes};

/// Runs `muster` with these arguments.
pub fn muster(mut arguments: Vec<OsString>) -> ExitCode {
    if let Some(status) = muster_launcher::stand_in_if_asked() {
        return status;
    }
    // The launcher reads its own command line, which is no grammar that clap knows.
    if arguments.first().is_some_and(|first| first == "run") {
        return muster_launcher::run(arguments.split_off(1));
    }
    if (arguments.first()).is_some_and(|first| muster_launcher::is_helper_flag(first)) {
        return muster_launcher::run(arguments);
    }
    if let [first, rest @ ..] = &arguments[..]
        && first == muster_queue::KEEPER_FLAG
    {
        return muster_queue::keep(rest);
    }
    if let [first, rest @ ..] = &arguments[..]
        && first == muster_launcher::SUPPLY_FLAG
    {
        let supplied = crate::supply::supply(rest);
        return supplied.map_or_else(|error| error.report("muster"), |()| ExitCode::SUCCESS);
    }
    if let [first, rest @ ..] = &arguments[..]
        && first == muster_bench_kit::RANK_FLAG
    {
        return bench::be_rank(rest).unwrap_or_else(|error| error.report("muster"));
    }
    if let [first, rest @ ..] = &arguments[..]
        && first == "batch"
        && let Err(error) = batch::refuse_launcher_flags(rest)
    {
        return error.report("muster");
    }
    processes::spell_out_signal(&mut arguments);
    let grammar = examples::with_examples(command()).no_binary_name(true);
    let matches = grammar.get_matches_from(arguments);
    let result = match matches.subcommand() {
        Some(("install", matches)) => {
            let prefix = matches.get_one::<PathBuf>("prefix");
            install::install(prefix.expect("clap requires it"))
        }
        Some(("at", matches)) => return muster_queue::at(matches, beomap::given(matches)),
        Some(("queue", matches)) => return muster_queue::queue(matches),
        Some(("abi", matches)) => abi::run(matches),
        Some(("batch", matches)) => batch::batch(matches),
        Some(("bench", matches)) => bench::run(matches),
        Some(("ps", matches)) => processes::ps(matches),
        Some(("kill", matches)) => processes::kill(matches),
        Some(("info", _)) => info::print_info(),
        // `muster -- run ...`
        _ => command()
            .error(
                clap::error::ErrorKind::InvalidSubcommand,
                "`run` must come first",
            )
            .exit(),
    };
    result.map_or_else(|error| error.report("muster"), |()| ExitCode::SUCCESS)
}
