//! Every command that the README shows is run by a check.

use std::fs;

use support::repository;

/// The lines of the blocks that are for a shell. A `console` block marks its commands with `$`.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```").skip(1).step_by(2);
    let lines = blocks.flat_map(|block| {
        let (language, text) = block.split_once('\n').unwrap_or(("", block));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.filter_map(move |line| match language {
            "" | "sh" | "bash" | "shell" => Some(line),
            _ => line.strip_prefix("$ "),
        })
    });
    lines.collect()
}

#[test]
fn every_command_of_the_readme_is_run_word_for_word() {
    let read = |file| fs::read_to_string(repository(file)).unwrap();
    let (readme, script, ci) = (
        read("README.md"),
        read("scripts/check-install"),
        read(".ci/run"),
    );
    let has = |text: &str, wanted: &str| text.lines().any(|line| line == wanted);
    assert!(ci.contains(" scripts/check-install "));
    let commands = commands(&readme);
    assert!(commands.contains(&"cargo test"), "{commands:?}");
    for command in commands {
        assert!(
            has(&script, &format!("readme '{command}'"))
                || has(&ci, &format!("step {command} --locked --no-fail-fast")),
            "no check runs this command of the README: {command}\n\
             help: add the line `readme 'COMMAND'` to scripts/check-install"
        );
    }
}

#[test]
fn commands_are_found_in_each_kind_of_block() {
    let page = "a\n```sh\none\n\ntwo\n```\nb\n```console\n$ three\nout\n```\n```c\nint x;\n```\n";
    assert_eq!(commands(page), ["one", "two", "three"]);
}
