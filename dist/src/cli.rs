//! The `muster` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, Command, ValueHint, value_parser};

use crate::{VERSION, abi, batch, bench, beomap, info, install, manual, processes};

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
    let grammar = manual::with_examples(command()).no_binary_name(true);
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

/// The grammar, from which the man pages and completions are also made.
pub(crate) fn command() -> Command {
    let run = Command::new("run")
        .about("Start a job, as mpiexec does")
        .disable_help_flag(true)
        .arg(
            Arg::new("ARGUMENT")
                .help("Options, then a program and its arguments; see `muster run --help`")
                .num_args(1..)
                .trailing_var_arg(true)
                .value_hint(ValueHint::CommandWithArguments),
        );
    let install = Command::new("install")
        .about("Write the commands, libraries, headers and manuals to a directory")
        .arg(
            Arg::new("prefix")
                .long("prefix")
                .value_name("DIR")
                .help("The directory that gets bin, lib, include and share")
                .required(true)
                .value_parser(value_parser!(PathBuf))
                .value_hint(ValueHint::DirPath),
        );
    let info = Command::new("info")
        .about("Show the version, the settings in force and what this machine allows");
    Command::new("muster")
        .bin_name("muster")
        .display_name("Muster")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(VERSION)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([processes::ps_command(), processes::kill_command()])
        .subcommands([run, batch::command(), install, info, bench::command()])
        .subcommand(muster_queue::at_command(beomap::choice_options()))
        .subcommand(muster_queue::queue_command())
        .subcommand(abi::command())
}
