//! Deals ranks over hosts.
//!
//! A *round* is the sequence of a list's slots. Each program takes what earlier programs left of
//! the first round, and then, if that is allowed, goes round again.

use std::collections::HashMap;
use std::iter::repeat_n;

use crate::{Hosts, MAX_RANKS};

/// What one program of a job asks for.
#[derive(Debug, Clone, Copy)]
pub struct Demand<'a> {
    /// `None` asks for one rank in every free slot.
    pub ranks: Option<u32>,
    pub hosts: &'a Hosts,
}

/// The order in which slots are taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Spread {
    /// Fill a host before moving on.
    #[default]
    BySlot,
    /// One rank on each host in turn.
    ByNode,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Placement {
    pub spread: Spread,
    /// Replaces every host's slots.
    pub per_node: Option<u32>,
    pub forbid_oversubscription: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error(
        "cannot place {wanted} ranks in {placed} slots, as oversubscription is forbidden; \
         lower -n, or allow it"
    )]
    Oversubscribed { wanted: u32, placed: u32 },
    #[error("cannot place {wanted} ranks, as max_slots allows {placed}; lower -n, or raise it")]
    Full { wanted: u32, placed: u32 },
    #[error("the job has more than the limit of {MAX_RANKS} ranks")]
    TooManyRanks,
}

/// Where one rank runs, and what.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// The index of its program, which is its `MPI_APPNUM`.
    pub program: u32,
    /// An index into [`JobMap::nodes`].
    pub node: u32,
}

/// Which rank runs what, and where.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JobMap {
    pub nodes: Vec<String>,
    pub ranks: Vec<Place>,
}

/// A map in the making.
#[derive(Default)]
struct Dealer {
    map: JobMap,
    node_named: HashMap<String, u32>,
    /// How many ranks each node has, and how many it may have.
    load: Vec<u32>,
    capacity: Vec<u32>,
}

impl JobMap {
    /// Places the programs in order, so that each has consecutive ranks.
    pub fn place(demands: &[Demand<'_>], placement: Placement) -> Result<Self, MapError> {
        let mut dealer = Dealer::default();
        for (program, demand) in (0..).zip(demands) {
            let round = dealer.round(demand.hosts, placement)?;
            dealer.deal(program, demand.ranks, round, placement)?;
        }
        Ok(dealer.map)
    }
}

impl Dealer {
    fn node(&mut self, name: &str) -> u32 {
        *self.node_named.entry(name.into()).or_insert_with(|| {
            self.map.nodes.push(name.into());
            self.load.push(0);
            self.capacity.push(u32::MAX);
            self.map.nodes.len() as u32 - 1
        })
    }

    /// The node of each slot, in the order of taking.
    fn round(&mut self, hosts: &Hosts, placement: Placement) -> Result<Vec<u32>, MapError> {
        let mut shares = Vec::new();
        for host in hosts.merged() {
            let node = self.node(&host.name);
            if let Some(most) = host.max_slots {
                self.capacity[node as usize] = most;
            }
            shares.push((node, placement.per_node.unwrap_or(host.slots)));
        }
        if shares
            .iter()
            .map(|&(_, slots)| u64::from(slots))
            .sum::<u64>()
            > MAX_RANKS.into()
        {
            return Err(MapError::TooManyRanks);
        }
        let mut round = Vec::new();
        match placement.spread {
            Spread::ByNode => {
                while !shares.is_empty() {
                    shares.retain_mut(|(node, slots)| {
                        round.push(*node);
                        *slots = slots.saturating_sub(1);
                        *slots > 0
                    });
                }
            }
            Spread::BySlot => {
                if placement.per_node.is_none() {
                    // The list's own order counts, so `a,b,a` alternates.
                    shares = hosts
                        .iter()
                        .map(|h| (self.node(&h.name), h.slots))
                        .collect();
                }
                for (node, slots) in shares {
                    round.extend(repeat_n(node, slots as usize));
                }
            }
        }
        Ok(round)
    }

    fn deal(
        &mut self,
        program: u32,
        ranks: Option<u32>,
        mut round: Vec<u32>,
        placement: Placement,
    ) -> Result<(), MapError> {
        let mut free = self.free_slots(&round);
        let wanted = ranks.unwrap_or(free.len().max(1) as u32);
        if self.map.ranks.len() + wanted as usize > MAX_RANKS as usize {
            return Err(MapError::TooManyRanks);
        }
        let mut placed = 0;
        loop {
            for node in free {
                if placed < wanted && self.has_room(node) {
                    self.load[node as usize] += 1;
                    self.map.ranks.push(Place { program, node });
                    placed += 1;
                }
            }
            if placed == wanted {
                return Ok(());
            }
            if placement.forbid_oversubscription {
                return Err(MapError::Oversubscribed { wanted, placed });
            }
            round.retain(|&node| self.has_room(node));
            if round.is_empty() {
                return Err(MapError::Full { wanted, placed });
            }
            free = round.clone();
        }
    }

    fn has_room(&self, node: u32) -> bool {
        self.load[node as usize] < self.capacity[node as usize]
    }

    /// The slots of `round` that no earlier program has taken.
    fn free_slots(&self, round: &[u32]) -> Vec<u32> {
        let mut taken = self.load.clone();
        let mut free = round.to_vec();
        free.retain(|&node| {
            let taken = &mut taken[node as usize];
            let is_free = *taken == 0;
            *taken = taken.saturating_sub(1);
            is_free
        });
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The node of each rank, for programs that share one hostfile.
    fn place(hosts: &str, ranks: &[Option<u32>], placement: Placement) -> Result<String, MapError> {
        let hosts = &Hosts::from_hostfile(&hosts.replace(',', "\n")).unwrap();
        let demands: Vec<_> = ranks.iter().map(|&ranks| Demand { ranks, hosts }).collect();
        let map = JobMap::place(&demands, placement)?;
        Ok(map
            .ranks
            .iter()
            .map(|r| &*map.nodes[r.node as usize])
            .collect())
    }

    #[test]
    fn slots_fill_in_order_and_wrap() {
        let place = |hosts, ranks| place(hosts, ranks, Placement::default()).unwrap();
        assert_eq!(place("a:2,b", &[None]), "aab");
        assert_eq!(place("a:2,b", &[Some(7)]), "aabaaba");
        assert_eq!(place("a,b,a", &[None]), "aba");
        assert_eq!(place("a:2,b:2", &[Some(1), Some(2), None]), "aabb");
        assert_eq!(place("a slots=1 max_slots=2,b", &[Some(6)]), "ababbb");
    }

    #[test]
    fn ranks_can_go_by_node_or_so_many_per_node() {
        let mut placement = Placement {
            spread: Spread::ByNode,
            ..Placement::default()
        };
        assert_eq!(place("a:3,b:2,c", &[None], placement).unwrap(), "abcaba");
        placement.per_node = Some(2);
        assert_eq!(place("a:3,b", &[None], placement).unwrap(), "abab");
        placement.spread = Spread::BySlot;
        assert_eq!(place("a:3,b,a", &[Some(5)], placement).unwrap(), "aabba");
    }

    #[test]
    fn limits_are_refused_with_their_numbers() {
        let (wanted, placed) = (4, 3);
        let lenient = Placement::default();
        let strict = Placement {
            forbid_oversubscription: true,
            ..lenient
        };
        assert_eq!(
            place("a:2,b", &[Some(4)], strict),
            Err(MapError::Oversubscribed { wanted, placed })
        );
        assert_eq!(
            place("a slots=2 max_slots=3", &[Some(4)], lenient),
            Err(MapError::Full { wanted, placed })
        );
        assert_eq!(
            place("a", &[Some(1), Some(MAX_RANKS)], lenient),
            Err(MapError::TooManyRanks)
        );
    }
}
