//! The words of `--map-by` and `--bind-to`.

use std::str::FromStr;

use muster_settings::text::not_one_of;

use crate::topology::LEVELS;
use crate::{CpuSet, Level, Spread, parse_count};

/// A value of `--map-by`: `[ppr:N:]OBJECT[:MODIFIER]...`.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct MapBy {
    pub spread: Spread,
    /// The objects inside a node over which ranks are dealt.
    pub level: Option<Level>,
    /// `ppr`: the ranks on each object, or on each node if there is no `level`.
    pub per_object: Option<u32>,
    /// `PE`: the CPUs of each rank.
    pub cpus_per_rank: Option<u32>,
    pub oversubscribe: Option<bool>,
    pub count_hwthreads: bool,
    pub no_local: bool,
}

const MAP_MODIFIERS: &[&str] = &[
    "pe=N",
    "oversubscribe",
    "nooversubscribe",
    "hwtcpus",
    "corecpus",
    "nolocal",
    "span",
];

fn level(word: &str, other_words: &[&'static str]) -> Result<Level, String> {
    let found = LEVELS.iter().find(|(name, _)| *name == word);
    found.map(|(_, level)| *level).ok_or_else(|| {
        let levels = LEVELS.iter().map(|(name, _)| name);
        let choices: Vec<&str> = other_words.iter().chain(levels).copied().collect();
        not_one_of(word, &choices)
    })
}

impl FromStr for MapBy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let mut words = text.split([':', ',']);
        let mut map_by = Self::default();
        let mut object = words.next().unwrap_or_default();
        if object == "ppr" {
            let (Some(count), Some(name)) = (words.next(), words.next()) else {
                return Err("write ppr:N:OBJECT, such as ppr:2:node".into());
            };
            (map_by.per_object, object) = (Some(parse_count(count)?), name);
        }
        match object {
            "node" if map_by.per_object.is_none() => map_by.spread = Spread::ByNode,
            "" | "slot" | "node" => {}
            _ => map_by.level = Some(level(object, &["slot", "node", "ppr"])?),
        }
        for word in words {
            match word {
                "oversubscribe" => map_by.oversubscribe = Some(true),
                "nooversubscribe" => map_by.oversubscribe = Some(false),
                "hwtcpus" => map_by.count_hwthreads = true,
                "corecpus" => map_by.count_hwthreads = false,
                "nolocal" => map_by.no_local = true,
                "span" => map_by.spread = Spread::Span,
                _ => match word.strip_prefix("pe=") {
                    Some(count) => map_by.cpus_per_rank = Some(parse_count(count)?),
                    None => return Err(not_one_of(word, MAP_MODIFIERS)),
                },
            }
        }
        Ok(map_by)
    }
}

/// A value of `--bind-to`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum BindTo {
    Nothing,
    /// So many objects of one level for each rank: `core`, `core:2`.
    Objects {
        level: Level,
        count: Option<u32>,
    },
    /// The CPUs of each rank in turn: `user:0+1,2-3`.
    Listed(Vec<CpuSet>),
}

/// Open MPI needs these to do what Muster always does.
const BIND_MODIFIERS: &[&str] = &["overload-allowed", "if-supported"];

/// Counts a CPU for each set that has it. A thousand ranks that share a thousand CPUs fit.
const MAX_LISTED_CPUS: usize = 1 << 20;

fn listed_sets(list: &str) -> Result<Vec<CpuSet>, String> {
    let mut listed = 0;
    let sets = list.split(',').map(|set| {
        let set: CpuSet = set.replace('+', ",").parse()?;
        listed += set.iter().count();
        let too_many = || format!("the sets together pass the limit of {MAX_LISTED_CPUS} CPUs");
        (listed <= MAX_LISTED_CPUS)
            .then_some(set)
            .ok_or_else(too_many)
    });
    sets.collect()
}

impl FromStr for BindTo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        if let Some(list) = text.strip_prefix("user:") {
            return listed_sets(list).map(Self::Listed);
        }
        let mut words = text.split([':', ',']);
        let level = match words.next().unwrap_or_default() {
            "none" => None,
            "rr" => Some(Level::HwThread),
            object => Some(level(object, &["none", "user:CPUS"])?),
        };
        let mut count = None;
        for word in words {
            if word.starts_with(|c: char| c.is_ascii_digit()) {
                count = Some(parse_count(word)?);
            } else if !BIND_MODIFIERS.contains(&word) {
                return Err(not_one_of(word, BIND_MODIFIERS));
            }
        }
        Ok(level.map_or(Self::Nothing, |level| Self::Objects { level, count }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_by_takes_open_mpis_grammar() {
        assert_eq!("node".parse::<MapBy>().unwrap().spread, Spread::ByNode);
        assert_eq!(
            ":OVERSUBSCRIBE".parse::<MapBy>().unwrap().oversubscribe,
            Some(true)
        );
        let expected = MapBy {
            level: Some(Level::Socket),
            per_object: Some(2),
            cpus_per_rank: Some(4),
            ..MapBy::default()
        };
        assert_eq!("ppr:2:package:PE=4".parse(), Ok(expected));
    }

    #[test]
    fn what_is_not_implemented_is_refused() {
        for bad in [
            "seq",
            "rankfile:file=x",
            "ppr:2",
            "ppr:0:node",
            "core:pe=0",
            "core:x",
        ] {
            assert!(bad.parse::<MapBy>().is_err(), "{bad}");
        }
        for bad in ["", "gpu", "core:0", "core:x", "user:", "user:a"] {
            assert!(bad.parse::<BindTo>().is_err(), "{bad}");
        }
        assert!(
            "cores"
                .parse::<BindTo>()
                .unwrap_err()
                .ends_with("did you mean core?")
        );
    }
}
