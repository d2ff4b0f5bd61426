//! The grammar of the `muster` command, from which its man pages and completions are also made.

use std::path::PathBuf;

use clap::{Arg, Command, ValueHint, value_parser};

use crate::{VERSION, abi, batch, bench, beomap, processes};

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
