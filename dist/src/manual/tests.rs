use clap::Arg;
use clap::error::ErrorKind;
use support::promises;

use super::{all_commands, grammars};
use crate::examples;

#[test]
fn every_command_has_examples_that_it_accepts() {
    for (name, _) in all_commands() {
        let examples = examples::of(&name);
        assert!(!examples.is_empty(), "examples.rs has no row for {name}");
        for (line, _) in examples {
            assert!(line.contains(&name), "{line}");
            let words = Vec::from_iter(line.split(' ').skip_while(|word| word.contains('=')));
            // The launcher reads its own flags.
            if let ["muster", "run", flags @ ..] = &words[..] {
                muster_launcher::outline(flags.iter().map(Into::into).collect()).unwrap();
                continue;
            }
            let grammar = grammars().into_iter().find(|it| it.get_name() == words[0]);
            if let Err(error) = grammar.unwrap().try_get_matches_from(words) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}: {error}");
            }
        }
    }
}

#[test]
fn a_synopsis_has_all_that_must_be_typed() {
    let (_, at) = (all_commands().into_iter())
        .find(|(name, _)| name == "muster at")
        .unwrap();
    let page = super::pages::generated(at);
    assert!(page.contains(r"[TIME]... \-\- <COMMAND>"), "{page}");
}

/// Each spelling, hidden ones too, followed by `_` if it takes a value, and by each of its choices.
fn usages(option: &Arg) -> Vec<String> {
    let longs = (option.get_long().into_iter()).chain(option.get_all_aliases().unwrap_or_default());
    let longs = longs.map(|long| format!("--{long}"));
    let spellings = longs.chain(option.get_short().map(|short| format!("-{short}")));
    if !option.get_action().takes_values() {
        return spellings.collect();
    }
    let choices = option.get_possible_values();
    let values = || choices.iter().map(|it| it.get_name()).chain(["_"]);
    let with_values = |spelling: String| values().map(move |value| format!("{spelling} {value}"));
    spellings.flat_map(with_values).collect()
}

#[test]
fn promised_commands_and_options_are_accepted() {
    let mut offered = Vec::new();
    for (name, command) in all_commands() {
        let usages = command.get_arguments().flat_map(usages);
        offered.extend(usages.map(|usage| format!("{name} {usage}")));
        offered.push(name);
    }
    promises::keep("commands", offered);
}
