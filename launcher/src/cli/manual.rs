//! `--help`, the man page and the docs' reference, from the table of flags.

use super::flags::{Flag, SECTIONS};

const SUMMARY: &str = "start an MPI job";
const SYNOPSIS: &str = "[FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...";
const DESCRIPTION: &str = "Starts the ranks of a job on its hosts, serves them PMI, and merges \
    their output line by line. Programs separated by `:` form one `MPI_COMM_WORLD`. The flags are \
    those of both MPICH and Open MPI; each takes one dash or two, and `--` ends them.";

const EXAMPLES: &[(&str, &str)] = &[
    ("mpiexec -n 4 ./app input.dat", "four ranks"),
    (
        "mpiexec -n 1 ./leader : -n 3 ./worker",
        "two programs in one job",
    ),
    (
        "mpiexec -n 4 -l --timeout 60 ./app",
        "label lines; stop after a minute",
    ),
    (
        "mpiexec -n 2 --bind-to core ./app",
        "pin each rank to a core",
    ),
    (
        "mpiexec -n 8 -outfile-pattern out.%r ./app",
        "a file for each rank",
    ),
];

const STATUSES: &[(&str, &str)] = &[
    (
        "0",
        "Every rank succeeded, or one called `MPI_Abort` with 0.",
    ),
    (
        "N",
        "The first rank to fail exited with N, or called `MPI_Abort` with N.",
    ),
    (
        "128+S",
        "Signal S killed the first rank to fail, or ended the job.",
    ),
    (
        "1",
        "A rank exited with 0 while others needed it or without `MPI_Finalize`, aborted with a \
           non-zero multiple of 256, or broke the PMI protocol; or a node was lost, or output could not \
           be written.",
    ),
    ("2", "A flag, setting, file, directory or host was refused."),
    ("75", "`NO_OVER` is set, and too few CPUs are idle."),
    (
        "123",
        "The job deadlocked, and `--deadlock end` was in force.",
    ),
    ("124", "The time limit was reached."),
    ("126", "The program is not executable."),
    (
        "127",
        "The program, or a library that it needs, was not found.",
    ),
    ("141", "The reader of the output closed it, as `head` does."),
];

const WIDTH: usize = 80;
const HELP_COLUMN: usize = 28;

impl Flag {
    /// Such as `-n, -np N`.
    fn heading(&self) -> String {
        let spellings = self.spellings().collect::<Vec<_>>().join(", ");
        format!("{spellings} {}", self.values).trim_end().into()
    }
}

pub(crate) fn help() -> String {
    let mut page = format!("Usage: mpiexec {SYNOPSIS}\n\n{}", wrap("", 0, DESCRIPTION));
    page += "\nExamples:\n";
    for (command, purpose) in EXAMPLES {
        page += &format!("  {command:44}{purpose}\n");
    }
    for section in SECTIONS {
        page += &format!("\n{}:\n", section.title);
        for flag in section.flags {
            page += &wrap(&format!("  {}", flag.heading()), HELP_COLUMN, flag.help);
        }
    }
    page += "\nExit status:\n";
    for (status, meaning) in STATUSES {
        page += &wrap(&format!("  {status}"), 9, meaning);
    }
    page
}

/// Fills lines with `text` from `column` on, beside `heading` or under it.
fn wrap(heading: &str, column: usize, text: &str) -> String {
    let mut lines = String::new();
    let mut line = heading.to_owned();
    if column > 0 && line.len() + 2 > column {
        lines = std::mem::take(&mut line) + "\n";
    }
    for word in text.split(' ') {
        if line.len() + 1 + word.len() > WIDTH {
            lines += &(std::mem::take(&mut line) + "\n");
        }
        let gap = if line.len() > column { " " } else { "" };
        line = format!("{line:column$}{gap}{word}");
    }
    lines + &line + "\n"
}

/// The man page of `mpiexec`, in roff.
pub fn man_page() -> String {
    let version = env!("CARGO_PKG_VERSION");
    let item = |term: &str, text: &str| format!(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(text));
    let mut page = format!(
        ".TH MPIEXEC 1 \"\" \"Muster {version}\"\n.SH NAME\nmpiexec, mpirun \\- {SUMMARY}\n\
         .SH SYNOPSIS\n.B mpiexec\n{SYNOPSIS}\n.SH DESCRIPTION\n{}\n.SH OPTIONS\n",
        roff(DESCRIPTION)
    );
    for section in SECTIONS {
        page += &format!(".SS {}\n", section.title);
        page.extend(
            section
                .flags
                .iter()
                .map(|flag| item(&flag.heading(), flag.help)),
        );
    }
    page += ".SH ENVIRONMENT\n";
    for setting in muster_settings::SETTINGS
        .iter()
        .filter(|setting| setting.has_flag)
    {
        let variables: Vec<_> = [setting.variable]
            .into_iter()
            .chain(setting.foreign_variable)
            .collect();
        page += &item(
            &variables.join(", "),
            &format!("The default of `--{}`.", setting.name),
        );
    }
    page += ".SH EXIT STATUS\n";
    page.extend(
        STATUSES
            .iter()
            .map(|(status, meaning)| item(status, meaning)),
    );
    page += ".SH EXAMPLES\n";
    page.extend(
        EXAMPLES
            .iter()
            .map(|(command, purpose)| item(command, purpose)),
    );
    page + ".SH SEE ALSO\n.BR mpicc (1),\n.BR muster (1)\n"
}

/// Escapes text, and sets what is between backticks in bold.
fn roff(text: &str) -> String {
    let escaped = text.replace('\\', "\\e").replace('-', "\\-");
    let parts = escaped.split('`').zip(["\\fR", "\\fB"].into_iter().cycle());
    parts
        .flat_map(|(part, font)| [font, part])
        .skip(1)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    const MARKER: &str = "<!-- The rest is generated from launcher/src/cli by \
                          `UPDATE_DOCS=1 cargo test -p muster-launcher`. -->\n";

    fn reference() -> String {
        let mut page = String::from("\n## Exit status\n\n| Status | Meaning |\n|---|---|\n");
        for (status, meaning) in STATUSES {
            page += &format!("| {status} | {meaning} |\n");
        }
        page += "\n## Flags\n";
        for section in SECTIONS {
            page += &format!("\n### {}\n\n| Flag | Meaning |\n|---|---|\n", section.title);
            for flag in section.flags {
                page += &format!("| `{}` | {} |\n", flag.heading(), flag.help);
            }
        }
        page
    }

    #[test]
    fn the_reference_in_the_docs_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/mpiexec.md");
        let page = fs::read_to_string(path).unwrap();
        let (prose, generated) = page.split_once(MARKER).expect("the page has its marker");
        if env::var_os("UPDATE_DOCS").is_some() {
            return fs::write(path, [prose, MARKER, &reference()].concat()).unwrap();
        }
        assert!(
            generated == reference(),
            "docs/mpiexec.md is stale: run UPDATE_DOCS=1 cargo test -p muster-launcher"
        );
    }

    #[test]
    fn help_fits_a_terminal_and_the_man_page_has_every_flag() {
        let (help, man_page) = (help(), man_page().replace("\\-", "-"));
        for flag in super::super::flags::all() {
            assert!(help.contains(&flag.heading()) && man_page.contains(&flag.heading()));
        }
        for line in help.lines() {
            assert!(line.len() <= WIDTH, "{line}");
        }
    }
}
