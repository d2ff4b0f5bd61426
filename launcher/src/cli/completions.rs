//! Shell completions for `mpiexec` and `mpirun`, from the table of flags.

use super::flags::{self, Flag};

/// A shell for which there are completions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// The script that completes `mpiexec` and `mpirun` in `shell`.
pub fn completions(shell: Shell) -> String {
    match shell {
        Shell::Bash => bash(),
        Shell::Zsh => zsh(),
        Shell::Fish => fish(),
    }
}

impl Flag {
    /// The first sentence of its help, with nothing that a shell would take for syntax.
    fn summary(&self) -> String {
        let sentence = self.help.split(". ").next().unwrap_or_default();
        let sentence = sentence
            .trim_end_matches('.')
            .replace(['`', '\'', '\\'], "");
        sentence.replace('[', "(").replace(']', ")")
    }

    fn takes_a_path(&self) -> bool {
        matches!(self.values, "FILE" | "DIR" | "DIRS")
    }
}

fn bash() -> String {
    let spellings: Vec<_> = flags::all().flat_map(Flag::spellings).collect();
    let spellings = spellings.join(" ");
    format!(
        r#"_muster_mpiexec() {{
    local word=${{COMP_WORDS[COMP_CWORD]}}
    COMPREPLY=()
    if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W '{spellings}' -- "$word")
    fi
}}
complete -o bashdefault -o default -F _muster_mpiexec mpiexec mpirun
"#
    )
}

fn zsh() -> String {
    let mut script = String::from("#compdef mpiexec mpirun\n_arguments -S \\\n");
    for flag in flags::all() {
        let action = if flag.takes_a_path() { "_files" } else { " " };
        let values = flag.values.split_ascii_whitespace();
        let values: String = values.map(|value| format!(":{value}:{action}")).collect();
        let summary = flag.summary().replace(':', "\\:");
        for spelling in flag.spellings() {
            script += &format!("  '*{spelling}[{summary}]{values}' \\\n");
        }
    }
    script + "  '(-):program:_command_names -e' \\\n  '*::arguments:_normal'\n"
}

fn fish() -> String {
    let mut script = String::from("for command in mpiexec mpirun\n");
    for flag in flags::all() {
        script += "    complete -c $command";
        for spelling in flag.spellings() {
            script += &match spelling.strip_prefix("--") {
                Some(long) => format!(" -l {long}"),
                None => format!(" -o {}", &spelling[1..]),
            };
        }
        if flag.value_count() > 0 {
            script += if flag.takes_a_path() { " -r" } else { " -x" };
        }
        script += &format!(" -d '{}'\n", flag.summary());
    }
    script + "end\n"
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_completes_a_flag() {
        let ask =
            "COMP_WORDS=(mpiexec --time); COMP_CWORD=1; _muster_mpiexec; echo ${COMPREPLY[*]}";
        let script = completions(Shell::Bash) + ask;
        let output = Command::new("bash").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, b"--timestamp-output --timeout\n");
    }

    #[test]
    fn no_description_breaks_out_of_its_quotes() {
        for line in (zsh() + &fish()).lines() {
            assert!(matches!(line.matches('\'').count(), 0 | 2), "{line}");
        }
    }
}
