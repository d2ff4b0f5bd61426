//! What the commands say about themselves: man pages and shell completions.
//!
//! `mpiexec` has its own, which the launcher makes from its table of flags.

mod completions;
mod pages;
#[cfg(test)]
mod tests;

pub(crate) use completions::completions;
pub(crate) use pages::pages;

use clap::Command;

use crate::{beomap, grammar};

/// The commands that clap parses.
fn grammars() -> [Command; 2] {
    [grammar::command(), beomap::command()]
}

/// Each of those and of their subcommands, with its full name, such as `muster abi adapt`.
fn all_commands() -> Vec<(String, Command)> {
    let mut all = Vec::new();
    for grammar in grammars() {
        let name = grammar.get_name().to_owned();
        let mut grammar = grammar.display_name(&name).disable_help_subcommand(true);
        grammar.build();
        gather(name, &grammar, &mut all);
    }
    all
}

fn gather(name: String, command: &Command, all: &mut Vec<(String, Command)>) {
    for below in command.get_subcommands() {
        gather(format!("{name} {}", below.get_name()), below, all);
    }
    all.push((name, command.clone()));
}
