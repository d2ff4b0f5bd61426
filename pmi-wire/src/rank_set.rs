//! A set of ranks, kept as ranges so that a whole job costs as little as one rank.

use std::fmt;
use std::ops::RangeInclusive;

/// Ranks in no order of their own: equal sets compare equal however they were listed.
///
/// It prints as `0-3,7`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RankSet {
    /// First and last rank of each run: ascending, with a gap between neighbours.
    runs: Vec<(u32, u32)>,
}

impl RankSet {
    /// The ranks `0..size`.
    pub fn all(size: u32) -> Self {
        Self {
            runs: size
                .checked_sub(1)
                .map(|last| (0, last))
                .into_iter()
                .collect(),
        }
    }

    /// Reads `2,0`. Extension: an item may be a range, as in `0-3,7`.
    pub fn parse(text: &str) -> Option<Self> {
        let runs = text.split(',').map(|item| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
        });
        runs.collect::<Option<_>>().map(Self::from_runs)
    }

    fn from_runs(mut runs: Vec<(u32, u32)>) -> Self {
        runs.sort_unstable();
        runs.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { runs }
    }

    /// How many ranks it holds.
    pub fn len(&self) -> usize {
        self.runs
            .iter()
            .map(|(first, last)| (last - first) as usize + 1)
            .sum()
    }

    /// Whether it holds no rank.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Whether it holds `rank`.
    pub fn contains(&self, rank: u32) -> bool {
        let index = self.runs.partition_point(|&(_, last)| last < rank);
        self.runs
            .get(index)
            .is_some_and(|&(first, _)| first <= rank)
    }

    /// As `rank 3`, `ranks 0-2,5` or, with more than `most_runs`, `ranks 0-2,5 and 9 more`.
    pub fn in_words(&self, most_runs: usize) -> String {
        let shown = Self::from_iter(self.ranges().take(most_runs));
        match (self.len(), self.len() - shown.len()) {
            (1, _) => format!("rank {shown}"),
            (_, 0) => format!("ranks {shown}"),
            (_, more) => format!("ranks {shown} and {more} more"),
        }
    }

    /// Its highest rank.
    pub fn last(&self) -> Option<u32> {
        self.runs.last().map(|&(_, last)| last)
    }

    /// Its runs of consecutive ranks, ascending.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        self.runs.iter().map(|&(first, last)| first..=last)
    }

    /// Its ranks that `other` lacks, at a cost that grows with the runs of both.
    pub fn without(&self, other: &Self) -> Self {
        let mut runs = Vec::new();
        for &(first, last) in &self.runs {
            let start = other.runs.partition_point(|&(_, end)| end < first);
            let holes = other.runs[start..].iter().take_while(|hole| hole.0 <= last);
            let mut next = Some(first);
            for &(start, end) in holes {
                runs.extend(
                    next.filter(|&next| next < start)
                        .map(|next| (next, start - 1)),
                );
                next = end.checked_add(1);
            }
            runs.extend(next.filter(|&next| next <= last).map(|next| (next, last)));
        }
        Self { runs }
    }

    /// Its ranks, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.ranges().flatten()
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        Self::from_runs(ranks.into_iter().map(|rank| (rank, rank)).collect())
    }
}

/// No range may be empty.
impl FromIterator<RangeInclusive<u32>> for RankSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<u32>>>(runs: I) -> Self {
        Self::from_runs(runs.into_iter().map(RangeInclusive::into_inner).collect())
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (first, last)) in self.runs.iter().enumerate() {
            write!(f, "{}{first}", if index == 0 { "" } else { "," })?;
            if first != last {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}
