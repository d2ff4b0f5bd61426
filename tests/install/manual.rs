//! Every command of an installed tree has examples in its help, a man page, and completions.

use std::fs;
use std::path::Path;

use support::{Job, Scratch, direct, help};

use crate::install;

#[test]
fn no_command_or_subcommand_lacks_examples_a_man_page_or_completions() {
    let scratch = Scratch::new();
    install(scratch.path());
    let mut checked = Vec::new();
    for file in fs::read_dir(scratch.join("bin")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        check(&scratch, &[&name], &mut checked);
    }
    for name in ["mpif77", "muster-abi-adapt", "muster-queue-serve"] {
        assert!(checked.iter().any(|it| it == name), "{checked:?}");
    }

    let completions = scratch.join("share/bash-completion/completions");
    for (line, expected) in [
        ("mpif90 -link-", "-link-info"),
        ("muster queue canc", "cancel"),
        ("beomap --expl", "--explain"),
    ] {
        assert_eq!(complete(&completions, line), expected);
    }
}

/// Goes through a command and its subcommands.
fn check(tree: &Scratch, words: &[&str], checked: &mut Vec<String>) {
    let (command, name) = (words[0], words.join("-"));
    let job = direct(tree.join("bin").join(command)).env("MUSTER_FC", "true");
    let outcome = job
        .env("MUSTER_CXX", "true")
        .args(&words[1..])
        .arg("--help");
    let outcome = outcome.run();
    outcome.assert_success();
    let examples = help::terms_under("Examples:", &outcome.stdout);
    assert!(!examples.is_empty(), "no examples: {outcome}");

    let page = tree.read(format!("share/man/man1/{name}.1"));
    assert!(page.contains("\n.SH EXAMPLES\n.TP\n"), "{name}: {page}");

    let zsh = if command == "mpirun" {
        "mpiexec"
    } else {
        command
    };
    for script in [
        format!("share/bash-completion/completions/{command}"),
        format!("share/zsh/site-functions/_{zsh}"),
        format!("share/fish/vendor_completions.d/{command}.fish"),
    ] {
        let text = tree.read(&script);
        assert!(words.iter().all(|it| text.contains(it)), "{name}: {script}");
    }

    for below in help::terms_under("Commands:", &outcome.stdout) {
        if below != "help" {
            check(tree, &[words, &[below]].concat(), checked);
        }
    }
    checked.push(name);
}

/// What bash offers for the last word of `line`.
fn complete(directory: &Path, line: &str) -> String {
    const ASK: &str = r#"source "./$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        function=$(complete -p "$1" | sed 's/.* -F \([^ ]*\) .*/\1/')
        "$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf %s "${COMPREPLY[*]}""#;
    let job = Job::new("bash")
        .args(["-c", ASK, "bash"])
        .args(line.split(' '));
    let outcome = job.current_dir(directory).run();
    outcome.assert_success().stdout.clone()
}
