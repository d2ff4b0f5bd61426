//! The tree of agents, and which ranks each one serves.

use std::ops::Range;

use muster_pmi_wire::{NodeMap, RankSet};

/// Where a job's ranks are, and how its agents are connected. All agents have the same.
///
/// Agent 0, the root, is `mpiexec`. The others serve one node each, in the nodes' order, and are
/// numbered in pre-order. So a subtree is a range of agents, and nearby nodes meet low in the tree.
#[derive(Debug)]
pub struct Layout {
    nodes: NodeMap,
    /// `nodes` as text.
    mapping: String,
    root_node: Option<u32>,
    /// Per agent. The root is its own parent.
    parents: Vec<u32>,
    /// Per agent, the first agent after its subtree.
    ends: Vec<u32>,
}

/// What a barrier means to one agent on the paths between its members.
#[derive(Debug)]
pub(crate) struct Reach {
    /// The children with members in their subtrees, ascending.
    pub(crate) children: Vec<u32>,
    /// The parent, if a member is outside this agent's subtree.
    pub(crate) parent: Option<u32>,
}

impl Layout {
    /// A tree in which no agent has more than `fan_out` children. `root_node` is the node whose ranks
    /// the root serves itself. It panics if the map has no such node.
    pub fn new(nodes: NodeMap, fan_out: u32, root_node: Option<u32>) -> Self {
        assert!(root_node.is_none_or(|node| node < nodes.node_count()));
        let agents = nodes.node_count() + u32::from(root_node.is_none());
        let mut parents = vec![0; agents as usize];
        let mut ends = vec![agents; agents as usize];
        for agent in 0..agents {
            let (mut child, end) = (agent + 1, ends[agent as usize]);
            for shares_left in (1..=fan_out.max(1).min(end - child)).rev() {
                let next = child + (end - child).div_ceil(shares_left);
                (parents[child as usize], ends[child as usize]) = (agent, next);
                child = next;
            }
        }
        Self {
            mapping: nodes.to_string(),
            nodes,
            root_node,
            parents,
            ends,
        }
    }

    /// The node of every rank.
    pub fn nodes(&self) -> &NodeMap {
        &self.nodes
    }

    /// How many agents there are, with the root.
    pub fn agents(&self) -> u32 {
        self.ends.len() as u32
    }

    /// The agent that starts `agent`.
    pub fn parent(&self, agent: u32) -> Option<u32> {
        (agent != 0).then(|| self.parents[agent as usize])
    }

    /// The agents that `agent` starts, ascending.
    pub fn children(&self, agent: u32) -> impl Iterator<Item = u32> {
        self.siblings(agent + 1, self.subtree(agent).end)
    }

    /// `agent` and all below it.
    pub fn subtree(&self, agent: u32) -> Range<u32> {
        agent..self.ends[agent as usize]
    }

    /// The node that `agent` serves. Only the root may have none.
    pub fn node_of(&self, agent: u32) -> Option<u32> {
        match self.root_node {
            _ if agent == 0 => self.root_node,
            Some(root_node) if agent > root_node => Some(agent),
            _ => Some(agent - 1),
        }
    }

    /// The agent that serves `node`.
    pub fn agent_of(&self, node: u32) -> u32 {
        match self.root_node {
            Some(root_node) if node == root_node => 0,
            Some(root_node) if node > root_node => node,
            _ => node + 1,
        }
    }

    /// The ranks that `agent` serves.
    pub fn ranks_of(&self, agent: u32) -> RankSet {
        let on_node = |node| self.nodes.ranks_on(node, self.size());
        self.node_of(agent).map(on_node).unwrap_or_default()
    }

    pub(crate) fn size(&self) -> u32 {
        self.nodes.rank_count()
    }

    pub(crate) fn mapping(&self) -> &str {
        &self.mapping
    }

    /// The neighbour of `from` on the way to `to`, unless they are the same.
    pub(crate) fn next_hop(&self, from: u32, to: u32) -> Option<u32> {
        if !self.subtree(from).contains(&to) {
            return self.parent(from);
        }
        let ancestors = std::iter::successors(Some(to), |&agent| self.parent(agent));
        ancestors.take_while(|&agent| agent != from).last()
    }

    /// The cost grows with the runs of `members` and the children of `agent`, not with the job.
    pub(crate) fn reach(&self, agent: u32, members: &RankSet) -> Reach {
        let subtree = self.subtree(agent);
        let (mut children, mut is_top) = (Vec::new(), true);
        let nodes = (members.ranges()).flat_map(|ranks| self.nodes.nodes_of(ranks));
        for agents in nodes.flat_map(|nodes| self.agents_of(nodes)) {
            is_top &= subtree.start <= agents.start && agents.end <= subtree.end;
            let below = agents.start.max(agent + 1)..agents.end.min(subtree.end);
            if !below.is_empty() {
                let first = self.next_hop(agent, below.start).expect("it is below");
                children.extend(self.siblings(first, below.end));
            }
        }
        children.sort_unstable();
        children.dedup();
        let parent = self.parent(agent).filter(|_| !is_top);
        Reach { children, parent }
    }

    /// `first` and its later siblings, of those before `end`.
    fn siblings(&self, first: u32, end: u32) -> impl Iterator<Item = u32> {
        let next = |&agent: &u32| self.ends.get(agent as usize).copied();
        std::iter::successors(Some(first), next).take_while(move |&agent| agent < end)
    }

    fn agents_of(&self, nodes: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let ranges = match self.root_node {
            Some(root_node) if nodes.contains(&root_node) => [0..1, nodes.start + 1..nodes.end],
            _ => {
                let first = self.agent_of(nodes.start);
                [0..0, first..first + (nodes.end - nodes.start)]
            }
        };
        ranges.into_iter().filter(|range| !range.is_empty())
    }
}
