//! Groups: ordered sets of processes (MPI-5.0 section 7.3).
//!
//! A group is a list of runs, each an arithmetic progression of ranks in one launch. A world, or a
//! row or column of a grid, is a single run and costs the same at any size. Runs are always as long
//! as a left-to-right scan can make them, so two groups are identical exactly when their runs are.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use crate::acquaintances::{self, Hold};
use crate::{ProcessId, Result, WorldId, error};

/// Up to this many runs, finding a process by scanning them beats a table.
const SCANNED_RUNS: usize = 8;

/// An ordered set of processes. Equality means the same members in the same order.
#[derive(Clone, Debug)]
pub struct Group(Arc<Members>);

#[derive(Debug)]
struct Members {
    runs: Box<[Run]>,
    size: usize,
    /// Built by the first look-up in a group of many runs.
    ranks: OnceLock<HashMap<ProcessId, usize>>,
    _worlds: Vec<Hold>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Run {
    /// The rank of `first` in the group.
    offset: usize,
    first: ProcessId,
    /// Never 0, and 1 in a run of one process.
    stride: i64,
    len: usize,
}

impl Run {
    #[inline]
    fn process(&self, index: usize) -> ProcessId {
        ProcessId {
            world: self.first.world,
            rank: (i64::from(self.first.rank) + self.stride * index as i64) as u32,
        }
    }

    fn rank_of(&self, process: ProcessId) -> Option<usize> {
        let distance = i64::from(process.rank) - i64::from(self.first.rank);
        let index = usize::try_from(distance / self.stride).ok()?;
        (process.world == self.first.world && distance % self.stride == 0 && index < self.len)
            .then(|| self.offset + index)
    }

    /// Appends `process` if it continues the progression.
    fn try_extend(&mut self, process: ProcessId) -> bool {
        let distance = i64::from(process.rank) - i64::from(self.first.rank);
        if process.world != self.first.world || distance == 0 {
            return false;
        }
        if self.len == 1 {
            self.stride = distance;
        }
        let continues = distance == self.stride * self.len as i64;
        self.len += usize::from(continues);
        continues
    }
}

/// How alike two groups or two communicators are, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Similarity {
    /// Groups with the same members in the same order, or one and the same communicator.
    Identical,
    /// Two communicators with identical groups.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Different members.
    Unequal,
}

/// The ranks `first`, `first + stride` and so on, as far as `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankRange {
    /// The first rank.
    pub first: i32,
    /// The bound, which is included if a step lands on it.
    pub last: i32,
    /// The step, which may be negative but not 0.
    pub stride: i32,
}

impl Group {
    fn from_runs(runs: Vec<Run>) -> Self {
        Self(Arc::new(Members {
            size: runs.last().map_or(0, |run| run.offset + run.len),
            _worlds: acquaintances::hold(runs.iter().map(|run| run.first.world)),
            runs: runs.into(),
            ranks: OnceLock::new(),
        }))
    }

    /// The group with no members.
    pub fn empty() -> Self {
        Self::from_runs(Vec::new())
    }

    /// All `size` processes of a launch, in order.
    pub(crate) fn world(world: WorldId, size: usize) -> Self {
        let everyone = Run {
            offset: 0,
            first: ProcessId { world, rank: 0 },
            stride: 1,
            len: size,
        };
        Self::from_runs(Vec::from_iter((size > 0).then_some(everyone)))
    }

    /// The group of these processes, which must be distinct.
    pub(crate) fn from_processes(processes: impl IntoIterator<Item = ProcessId>) -> Self {
        let mut runs = Vec::<Run>::new();
        for (offset, first) in processes.into_iter().enumerate() {
            if !runs.last_mut().is_some_and(|run| run.try_extend(first)) {
                runs.push(Run {
                    offset,
                    first,
                    stride: 1,
                    len: 1,
                });
            }
        }
        Self::from_runs(runs)
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The member with this rank.
    ///
    /// # Panics
    /// If `rank` is not below the size.
    #[inline]
    pub fn process(&self, rank: usize) -> ProcessId {
        assert!(rank < self.size(), "a rank lies outside its group");
        let run = match &*self.0.runs {
            [only] => only,
            runs => &runs[runs.partition_point(|run| run.offset <= rank) - 1],
        };
        run.process(rank - run.offset)
    }

    /// The rank of `process`, if it is a member.
    pub fn rank_of(&self, process: ProcessId) -> Option<usize> {
        if self.0.runs.len() <= SCANNED_RUNS {
            return self.0.runs.iter().find_map(|run| run.rank_of(process));
        }
        let ranks = self.0.ranks.get_or_init(|| self.iter().zip(0..).collect());
        ranks.get(&process).copied()
    }

    /// Whether `process` is a member.
    pub(crate) fn contains(&self, process: ProcessId) -> bool {
        self.rank_of(process).is_some()
    }

    /// The members in rank order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = ProcessId> + Clone + '_ {
        let runs = self.0.runs.iter();
        runs.flat_map(|run| (0..run.len).map(|index| run.process(index)))
    }

    /// Whether the members come from more than one launch.
    pub(crate) fn spans_worlds(&self) -> bool {
        let mut pairs = self.0.runs.windows(2);
        pairs.any(|pair| pair[0].first.world != pair[1].first.world)
    }

    /// Converts a rank that a program gave, refusing one outside the group.
    pub fn check_rank(&self, rank: i32) -> Result<usize> {
        let size = self.size();
        let checked = usize::try_from(rank).ok().filter(|&rank| rank < size);
        checked.ok_or_else(|| error!(Rank, "rank {rank} is not in a group of {size} processes"))
    }

    /// Whether every member is also in `other`.
    pub(crate) fn is_subset_of(&self, other: &Self) -> bool {
        self == other || self.iter().all(|process| other.contains(process))
    }

    /// `MPI_Group_compare`.
    pub fn compare(&self, other: &Self) -> Similarity {
        if self == other {
            Similarity::Identical
        } else if self.size() == other.size() && self.is_subset_of(other) {
            Similarity::Similar
        } else {
            Similarity::Unequal
        }
    }

    /// This group's members, then those that only `other` has.
    pub fn union(&self, other: &Self) -> Self {
        let added = other.iter().filter(|&process| !self.contains(process));
        Self::from_processes(self.iter().chain(added))
    }

    /// The members that `other` has too, in this group's order.
    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_processes(self.iter().filter(|&process| other.contains(process)))
    }

    /// The members that `other` lacks, in this group's order.
    pub fn difference(&self, other: &Self) -> Self {
        Self::from_processes(self.iter().filter(|&process| !other.contains(process)))
    }

    /// The members with these distinct ranks, in the order given.
    pub fn include(&self, ranks: &[i32]) -> Result<Self> {
        self.mark(ranks)?;
        let chosen = ranks.iter().map(|&rank| self.process(rank as usize));
        Ok(Self::from_processes(chosen))
    }

    /// The members without these distinct ranks.
    pub fn exclude(&self, ranks: &[i32]) -> Result<Self> {
        let marked = self.iter().zip(self.mark(ranks)?);
        let kept = marked.filter_map(|(process, named)| (!named).then_some(process));
        Ok(Self::from_processes(kept))
    }

    /// [`include`](Self::include) for the ranks of `ranges`.
    pub fn include_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.include(&self.expand(ranges)?)
    }

    /// [`exclude`](Self::exclude) for the ranks of `ranges`.
    pub fn exclude_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.exclude(&self.expand(ranges)?)
    }

    /// For each rank of the group, whether `ranks` names it.
    fn mark(&self, ranks: &[i32]) -> Result<Vec<bool>> {
        let mut named = vec![false; self.size()];
        for &rank in ranks {
            if std::mem::replace(&mut named[self.check_rank(rank)?], true) {
                return Err(error!(Rank, "rank {rank} is named more than once"));
            }
        }
        Ok(named)
    }

    fn expand(&self, ranges: &[RankRange]) -> Result<Vec<i32>> {
        let mut ranks = Vec::new();
        for range in ranges {
            let [first, last, stride] = [range.first, range.last, range.stride].map(i64::from);
            if stride == 0 || (last - first).signum() == -stride.signum() {
                return Err(error!(
                    Arg,
                    "a stride of {stride} does not lead from rank {first} to rank {last}"
                ));
            }
            for step in 0..=(last - first) / stride {
                let rank = (first + step * stride) as i32;
                self.check_rank(rank)?;
                ranks.push(rank);
            }
            // A rank is repeated by now, which the caller reports; more would only use memory.
            if ranks.len() > self.size() {
                break;
            }
        }
        Ok(ranks)
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.runs == other.0.runs
    }
}

impl Eq for Group {}

impl Hash for Group {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.runs.hash(state);
    }
}
