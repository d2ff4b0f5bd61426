//! Extension: the process sets that only the launcher knows, as the value `NAME=0-3,7;NAME=...`.

use std::fmt;

use crate::RankSet;

/// The key under which Muster's server offers [`ProcessSets`]. Its value may be of any length.
pub const PROCESS_SETS_KEY: &str = "PMI_muster_process_sets";

/// Sets of ranks with their names, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProcessSets(pub Vec<(String, RankSet)>);

impl ProcessSets {
    /// Reads the value of the key.
    pub fn parse(text: &str) -> Option<Self> {
        let sets = text.split_terminator(';').map(|set| {
            let (name, ranks) = set.split_once('=')?;
            Some((name.to_owned(), RankSet::parse(ranks)?))
        });
        sets.collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for ProcessSets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sets = self.0.iter();
        sets.try_for_each(|(name, ranks)| write!(f, "{name}={ranks};"))
    }
}

/// Accepts a name that a user may give to a process set, or gives the rule that it breaks.
pub fn check_process_set_name(name: &str) -> Result<(), &'static str> {
    let is_allowed = |c: char| !c.is_whitespace() && !c.is_control() && !"=;\\".contains(c);
    let lower_case = name.to_ascii_lowercase();
    if name.is_empty() || name.len() > 255 {
        Err("a name has 1 to 255 bytes")
    } else if !name.chars().all(is_allowed) {
        Err("a name is one word, without =, ; or \\")
    } else if lower_case.starts_with("mpi://") || lower_case.starts_with("muster://") {
        Err("names that start with mpi:// or muster:// are reserved")
    } else {
        Ok(())
    }
}
