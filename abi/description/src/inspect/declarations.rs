//! What the preprocessor tells of `mpi.h`: the names that it declares, and what its macros become.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Stands before each expansion. The number after it says whose that is.
const MARK: &str = "muster_expansion";

/// As in `probe.c`. Open MPI keeps its `MPIX_` names apart.
const INCLUDES: &str = "#include <mpi.h>
#if defined OPEN_MPI && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
";

pub(super) struct Declarations {
    /// Where `mpi.h` is.
    pub path: PathBuf,
    text: String,
    names: BTreeSet<String>,
    expansions: BTreeMap<String, String>,
}

/// The source whose preprocessed form tells what each of `uses` expands to.
pub(super) fn source(uses: &[String]) -> String {
    let lines = uses
        .iter()
        .enumerate()
        .map(|(index, it)| format!("{MARK} {index} {it}\n"));
    INCLUDES.to_owned() + &lines.collect::<String>()
}

/// The identifiers in C text.
pub(super) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    (text.split(|c| !is_in_word(c))).filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Declarations {
    /// `None` if `output` is not the preprocessed [`source`].
    pub fn parse(uses: &[String], output: &str) -> Option<Self> {
        let (marks, code): (Vec<_>, Vec<_>) = output.lines().partition(|it| it.starts_with('#'));
        let mut files = marks
            .iter()
            .filter_map(|it| it.split_once('"')?.1.rsplit_once('"'));
        let (path, _) = files.find(|(file, _)| file.ends_with("/mpi.h"))?;

        let code = code.join(" ");
        let mut parts = code.split(MARK);
        // The message of a deprecation names other things.
        let text: String = parts.next()?.split('"').step_by(2).collect();
        let mut expansions = BTreeMap::new();
        for part in parts.map(str::trim) {
            let (index, expansion) = part.split_once(' ').unwrap_or((part, ""));
            let used = uses.get(index.parse::<usize>().ok()?)?;
            expansions.insert(used.clone(), expansion.trim().to_owned());
        }
        (expansions.len() == uses.len()).then(|| Self {
            path: path.replace("\\\"", "\"").replace("\\\\", "\\").into(),
            names: identifiers(&text).map(String::from).collect(),
            text,
            expansions,
        })
    }

    /// Whether a declaration has this name in it.
    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// What one of the uses is after preprocessing, if a program may write it.
    pub fn expansion(&self, used: &str) -> Option<&str> {
        let expansion = self.expansions.get(used)?;
        let name = identifiers(used).next()?;
        let is_macro = identifiers(expansion).next() != Some(name);
        // Open MPI turns a removed name into a statement that does not compile.
        let is_expression = !expansion.is_empty() && !expansion.contains(';');
        (is_expression && (is_macro || self.has(name))).then_some(expansion)
    }

    /// The parameters of each function whose name starts with `MPI_`.
    pub fn prototypes(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut prototypes = BTreeMap::new();
        for (at, _) in self.text.match_indices('(') {
            let name = self.text[..at].trim_end().rsplit(|c| !is_in_word(c)).next();
            if let Some(name) = name.filter(|name| name.starts_with("MPI_"))
                && let Some((list, _)) = self.text[at + 1..].split_once(')')
            {
                prototypes.entry(name).or_insert(list.split(',').collect());
            }
        }
        prototypes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_preprocessed_headers() {
        let uses = ["MPI_A".into(), "MPI_B(1)".into()];
        let sample = format!(
            "# 1 \"/a/mpi.h\"\nint MPI_Send(void *, int) deprecated(\"MPI_B\");\n{MARK} 0 (7)\n{MARK} 1 b"
        );
        fuzz::Fuzzer::new([sample]).text(|output| {
            let header = Declarations::parse(&uses, output)?;
            assert!(header.prototypes().keys().all(|name| header.has(name)));
            header.expansion("MPI_A").map(drop)
        });
    }
}
