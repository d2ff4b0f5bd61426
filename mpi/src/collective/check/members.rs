//! One numbering of a communicator's members, even if it has two groups, and their names for users.

use std::ops::Range;

use muster_pmi_client::RankSet;

use crate::Group;

/// A longer list of ranks is cut, so that a message fits `MPI_Error_string` and the launcher's line.
const MOST_RUNS: usize = 6;

pub(super) struct Members {
    /// Of two groups, first the one whose rank 0 is the lower process.
    pub all: Group,
    /// The size of the first group.
    first: usize,
}

impl Members {
    pub fn new(local: &Group, remote: Option<&Group>) -> Self {
        let (all, first) = match remote {
            None => (local.clone(), local),
            Some(remote) if local.process(0) < remote.process(0) => (local.union(remote), local),
            Some(remote) => (remote.union(local), remote),
        };
        let first = first.size();
        Self { all, first }
    }

    pub fn has_two_groups(&self) -> bool {
        self.first < self.all.size()
    }

    /// The group that `member` is in.
    pub fn group_of(&self, member: usize) -> Range<usize> {
        match member < self.first || !self.has_two_groups() {
            true => 0..self.first,
            false => self.first..self.all.size(),
        }
    }

    /// The group that the ranks in the arguments of `member` refer to.
    pub fn peers_of(&self, member: usize) -> Range<usize> {
        self.group_of(if member < self.first { self.first } else { 0 })
    }

    pub fn name_one(&self, member: usize) -> String {
        self.name(&RankSet::from_iter([member as u32]))
    }

    /// As `ranks 0-2,5`, or `rank 1 of group A and ranks 0-1 of group B`.
    pub fn name(&self, members: &RankSet) -> String {
        if !self.has_two_groups() {
            return ranks(members);
        }
        let groups = [("A", self.group_of(0)), ("B", self.peers_of(0))];
        let named = groups.into_iter().filter_map(|(letter, group)| {
            let within = members.iter().filter(|&it| group.contains(&(it as usize)));
            let within = RankSet::from_iter(within.map(|it| it - group.start as u32));
            (!within.is_empty()).then(|| format!("{} of group {letter}", ranks(&within)))
        });
        Vec::from_iter(named).join(" and ")
    }

    /// The communicator whose name is `label`, which may be empty.
    pub fn name_whole(&self, label: &str) -> String {
        let in_world =
            |group: Range<usize>| ranks(&group.map(|it| self.all.process(it).rank).collect());
        let (first, second) = (in_world(self.group_of(0)), in_world(self.peers_of(0)));
        let groups = format!("(group A is world {first}, group B is world {second})");
        match (label, self.has_two_groups()) {
            ("", false) => format!("a communicator of world {first}"),
            ("", true) => format!("an intercommunicator {groups}"),
            (_, false) => label.into(),
            (_, true) => format!("{label} {groups}"),
        }
    }
}

fn ranks(set: &RankSet) -> String {
    set.in_words(MOST_RUNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_ranks_is_folded_and_then_cut() {
        assert_eq!(ranks(&RankSet::all(1000)), "ranks 0-999");
        let even = RankSet::from_iter((0..1000_u32).step_by(2));
        assert_eq!(ranks(&even), "ranks 0,2,4,6,8,10 and 494 more");
    }
}
