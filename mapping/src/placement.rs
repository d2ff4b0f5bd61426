//! Deals ranks over hosts.
//!
//! A *round* is the sequence of a list's slots. Each program takes what earlier programs left of
//! the first round, and then, if that is allowed, goes round again. That settles how many
//! ranks each node has; `--rank-by` may then number a program's ranks in another order.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::iter::repeat_n;
use std::ptr;

use crate::{Host, Hosts, MAX_RANKS};

/// What one program of a job asks for.
#[derive(Debug, Clone, Copy)]
pub struct Demand<'a> {
    /// `None` asks for one rank in every slot of `hosts`, whatever earlier programs took.
    pub ranks: Option<u32>,
    /// Programs that refer to one list pay for its length only once.
    pub hosts: &'a Hosts,
}

/// The order in which slots are taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Spread {
    /// Fill a host before moving on.
    #[default]
    BySlot,
    /// One rank on each host in turn.
    ByNode,
    /// One rank on each socket, or other object, of each host in turn.
    Span,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Placement {
    pub spread: Spread,
    /// The order of the ranks' numbers, if it is not that in which their slots were taken.
    pub rank_by: Option<Spread>,
    /// How many objects a host has, for [`Spread::Span`].
    pub objects_per_node: u32,
    /// Replaces every host's slots.
    pub per_node: Option<u32>,
    pub forbid_oversubscription: bool,
}

impl Placement {
    /// Lines up the slots of these nodes.
    fn order(&self, spread: Spread, mut shares: Vec<(u32, u32)>) -> Vec<u32> {
        let turn = match spread {
            Spread::BySlot => u32::MAX,
            Spread::ByNode => 1,
            Spread::Span => self.objects_per_node.max(1),
        };
        let mut order = Vec::new();
        while !shares.is_empty() {
            shares.retain_mut(|(node, slots)| {
                let taken = turn.min(*slots);
                order.extend(repeat_n(*node, taken as usize));
                *slots -= taken;
                *slots > 0
            });
        }
        order
    }

    fn renumber(&self, spread: Spread, places: &mut [Place]) {
        let (mut shares, mut share_of) = (Vec::new(), HashMap::new());
        for place in &*places {
            let share = *share_of.entry(place.node).or_insert_with(|| {
                shares.push((place.node, 0));
                shares.len() - 1
            });
            shares[share].1 += 1;
        }
        for (place, node) in places.iter_mut().zip(self.order(spread, shares)) {
            place.node = node;
        }
    }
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
    #[error("the job has more than the limit of {MAX_RANKS} ranks or slots")]
    TooManyRanks,
    #[error("host {0} is listed with two login names or ports; keep one")]
    TwoLogins(String),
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
    /// The hosts that have ranks, in the order of their first ones.
    pub nodes: Vec<Host>,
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
    /// Those of all rounds together.
    slots: u64,
}

/// The slots of one list. Loads only grow, so what one program has passed over no other can use.
struct Round {
    /// For each host, its node and how many of its slots have left `unseen`.
    hosts: Vec<(u32, u32)>,
    /// The index in `hosts` of each slot that may still be free, in the order of taking.
    unseen: std::vec::IntoIter<u32>,
    /// The node of each slot, but for some whose nodes are full.
    open: VecDeque<u32>,
    length: u32,
}

impl JobMap {
    /// Places the programs in order, so that each has consecutive ranks.
    pub fn place(demands: &[Demand<'_>], placement: Placement) -> Result<Self, MapError> {
        let (mut dealer, mut rounds) = (Dealer::default(), HashMap::new());
        for (program, demand) in (0..).zip(demands) {
            let first = dealer.map.ranks.len();
            let round = match rounds.entry(ptr::from_ref(demand.hosts)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(dealer.round(demand.hosts, placement)?),
            };
            dealer.deal(program, demand.ranks, round, placement)?;
            if let Some(spread) = placement.rank_by {
                placement.renumber(spread, &mut dealer.map.ranks[first..]);
            }
        }
        Ok(dealer.map.without_idle_nodes())
    }

    pub(crate) fn without_idle_nodes(mut self) -> Self {
        let listed = std::mem::take(&mut self.nodes);
        let mut new_index = vec![None; listed.len()];
        for Place { node, .. } in &mut self.ranks {
            *node = *new_index[*node as usize].get_or_insert_with(|| {
                self.nodes.push(listed[*node as usize].clone());
                self.nodes.len() as u32 - 1
            });
        }
        self
    }
}

/// Takes a value from either of two mentions, unless they differ.
fn agree<T: Clone + PartialEq>(known: &mut Option<T>, other: &Option<T>) -> bool {
    let agrees = |other: &T| known.get_or_insert_with(|| other.clone()) == other;
    other.as_ref().is_none_or(agrees)
}

impl Dealer {
    fn node(&mut self, host: &Host) -> Result<u32, MapError> {
        let entry = self.node_named.entry(host.name.clone());
        let node = *entry.or_insert_with(|| {
            self.map.nodes.push(host.clone());
            self.load.push(0);
            self.capacity.push(u32::MAX);
            self.map.nodes.len() as u32 - 1
        });
        let known = &mut self.map.nodes[node as usize];
        match agree(&mut known.user, &host.user) && agree(&mut known.port, &host.port) {
            true => Ok(node),
            false => Err(MapError::TwoLogins(host.name.clone())),
        }
    }

    fn round(&mut self, list: &Hosts, placement: Placement) -> Result<Round, MapError> {
        let listed = list.iter().map(|host| Ok((self.node(host)?, host.slots)));
        let listed: Vec<_> = listed.collect::<Result<_, _>>()?;
        let (mut hosts, mut shares) = (Vec::new(), Vec::new());
        for (index, host) in (0..).zip(list.merged()) {
            let node = self.node(&host)?;
            if let Some(most) = host.max_slots {
                self.capacity[node as usize] = most.min(self.capacity[node as usize]);
            }
            let slots = placement.per_node.unwrap_or(host.slots);
            self.slots += u64::from(slots);
            hosts.push((node, 0));
            shares.push((index, slots));
        }
        if self.slots > MAX_RANKS.into() {
            return Err(MapError::TooManyRanks);
        }
        if placement.spread == Spread::BySlot && placement.per_node.is_none() {
            // The list's own order counts, so `a,b,a` alternates.
            let index_of: HashMap<_, _> = hosts.iter().map(|&(node, _)| node).zip(0..).collect();
            let listed = listed.into_iter();
            shares = listed
                .map(|(node, slots)| (index_of[&node], slots))
                .collect();
        }
        let order = placement.order(placement.spread, shares);
        Ok(Round {
            open: order.iter().map(|&host| hosts[host as usize].0).collect(),
            length: order.len() as u32,
            unseen: order.into_iter(),
            hosts,
        })
    }

    fn deal(
        &mut self,
        program: u32,
        ranks: Option<u32>,
        round: &mut Round,
        placement: Placement,
    ) -> Result<(), MapError> {
        let wanted = ranks.unwrap_or(round.length);
        if self.map.ranks.len() + wanted as usize > MAX_RANKS as usize {
            return Err(MapError::TooManyRanks);
        }
        let mut placed = match ranks {
            Some(_) => self.take_free_slots(program, wanted, round),
            None => self.go_round(program, wanted, round),
        };
        while placed < wanted {
            if placement.forbid_oversubscription {
                return Err(MapError::Oversubscribed { wanted, placed });
            }
            match self.go_round(program, wanted - placed, round) {
                0 => return Err(MapError::Full { wanted, placed }),
                more => placed += more,
            }
        }
        Ok(())
    }

    /// Fills up to `most` slots that no earlier program has taken, and says how many.
    fn take_free_slots(&mut self, program: u32, most: u32, round: &mut Round) -> u32 {
        let mut placed = 0;
        while placed < most
            && let Some(host) = round.unseen.next()
        {
            let (node, seen) = &mut round.hosts[host as usize];
            *seen += 1;
            let is_free = *seen > self.load[*node as usize];
            placed += u32::from(is_free && self.put(program, *node));
        }
        placed
    }

    /// Fills up to `most` slots from the first on, whether or not they are taken, and says how many.
    fn go_round(&mut self, program: u32, most: u32, round: &mut Round) -> u32 {
        let first = self.map.ranks.len();
        while self.map.ranks.len() - first < most as usize
            && let Some(node) = round.open.pop_front()
        {
            self.put(program, node);
        }
        let placed = &self.map.ranks[first..];
        for place in placed.iter().rev() {
            round.open.push_front(place.node);
        }
        placed.len() as u32
    }

    /// Says whether the node had room.
    fn put(&mut self, program: u32, node: u32) -> bool {
        let has_room = self.load[node as usize] < self.capacity[node as usize];
        if has_room {
            self.load[node as usize] += 1;
            self.map.ranks.push(Place { program, node });
        }
        has_room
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
            .map(|r| &*map.nodes[r.node as usize].name)
            .collect())
    }

    #[test]
    fn slots_fill_in_order_and_wrap() {
        let place = |hosts, ranks| place(hosts, ranks, Placement::default()).unwrap();
        assert_eq!(place("a:2,b", &[None]), "aab");
        assert_eq!(place("a:2,b", &[Some(7)]), "aabaaba");
        assert_eq!(place("a,b,a", &[None]), "aba");
        assert_eq!(place("a:2,b:2", &[Some(1), Some(2), Some(1)]), "aabb");
        assert_eq!(place("a:2,b", &[Some(1), None]), "aaab");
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
    fn ranks_are_numbered_apart_from_where_they_were_put() {
        use Spread::{ByNode, BySlot, Span};
        for (spread, rank_by, expected) in [
            (BySlot, Some(ByNode), "ababaa"),
            (BySlot, Some(Span), "aabbaa"),
            (ByNode, Some(BySlot), "aabbcc"),
            (Span, None, "aabbcc"),
            (Span, Some(ByNode), "abcabc"),
        ] {
            let placement = Placement {
                spread,
                rank_by,
                objects_per_node: 2,
                ..Placement::default()
            };
            let map = place("a:4,b:4,c:4", &[Some(6)], placement).unwrap();
            assert_eq!(map, expected, "{spread:?} {rank_by:?}");
        }
    }

    #[test]
    fn one_host_cannot_have_two_logins() {
        let place = |hosts| place(hosts, &[None], Placement::default());
        assert_eq!(place("a,bob@a,a port=22").unwrap(), "aaa");
        for hosts in ["ann@a,bob@a", "a,a port=1,a port=2"] {
            assert_eq!(place(hosts), Err(MapError::TwoLogins("a".into())));
        }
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
