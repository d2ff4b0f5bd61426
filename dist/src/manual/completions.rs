//! Completions for bash, zsh and fish.

use clap_complete::Shell as ClapShell;
use muster_launcher::Shell;

use super::grammars;
use crate::files::Entry;
use crate::wrapper::query_flags;

const WRAPPERS: [&str; 6] = ["mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77"];

/// Each shell, its script for a wrapper, and where it looks for that of the command `%`.
#[rustfmt::skip]
const SHELLS: [(Shell, ClapShell, &str, &str); 3] = [
    (Shell::Bash, ClapShell::Bash, BASH, "share/bash-completion/completions/%"),
    (Shell::Zsh, ClapShell::Zsh, ZSH, "share/zsh/site-functions/_%"),
    (Shell::Fish, ClapShell::Fish, FISH, "share/fish/vendor_completions.d/%.fish"),
];

// A wrapper's scripts offer its queries after a dash, and else files.
const BASH: &str = r#"_muster_wrapper() {
    COMPREPLY=()
    if [[ $2 == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W '@QUERIES@' -- "$2")
    fi
}
complete -o bashdefault -o default -F _muster_wrapper @NAME@
"#;
const ZSH: &str = "#compdef @NAME@
if [[ $PREFIX == -* ]]; then
    compadd -- @QUERIES@
else
    _files
fi
";
const FISH: &str = "for query in @QUERIES@
    complete -c @NAME@ -o (string sub -s 2 -- $query)
end
";

pub(crate) fn completions() -> Vec<Entry> {
    let queries = Vec::from_iter(query_flags()).join(" ");
    let mut entries = Vec::new();
    for (shell, clap_shell, wrapper_script, path) in SHELLS {
        let mut add = |name: &str, script: Vec<u8>| {
            entries.push(Entry::data(path.replace('%', name), script));
        };
        for mut grammar in grammars() {
            let (name, mut script) = (grammar.get_name().to_owned(), Vec::new());
            clap_complete::generate(clap_shell, &mut grammar, &name, &mut script);
            add(&name, script);
        }
        add("mpiexec", muster_launcher::completions(shell).into());
        let wrapper_script = wrapper_script.replace("@QUERIES@", &queries);
        for name in WRAPPERS {
            add(name, wrapper_script.replace("@NAME@", name).into());
        }
    }
    entries
}
