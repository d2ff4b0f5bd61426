//! `PMI_process_mapping`: which node each rank runs on.
//!
//! The value is `(vector,(n,c,p),...)`. A triple deals `p` consecutive ranks to each of `c` nodes,
//! starting at node `n`, and a list that is too short repeats. MPICH 5 also writes bare node numbers
//! and `[...]xN` repeats. All of that is read, but only triples that cover every rank are written:
//! MPICH 4 and Intel MPI misread the rest.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::{RankSet, limits};

#[derive(Clone, Copy, Debug)]
struct Block {
    first_rank: u32,
    first_node: u32,
    nodes: u32,
    ranks_per_node: u32,
}

impl Block {
    fn end_rank(&self) -> u32 {
        self.first_rank + self.nodes * self.ranks_per_node
    }

    fn node_of(&self, rank: u32) -> u32 {
        self.first_node + (rank - self.first_rank) / self.ranks_per_node
    }
}

/// The node of every rank, at a cost that grows with the text and not with the job.
#[derive(Clone, Debug)]
pub struct NodeMap {
    /// Never empty, and no block is.
    blocks: Vec<Block>,
}

impl NodeMap {
    /// The map with rank `r` on node `nodes[r]`, or `None` if there are no ranks or too many.
    pub fn from_nodes(nodes: &[u32]) -> Option<Self> {
        let mut blocks = Blocks::default();
        for run in nodes.chunk_by(|a, b| a == b) {
            blocks.push(run[0], 1, run.len().try_into().ok()?)?;
        }
        blocks.finish()
    }

    /// Reads the value of the key, or gives `None` if it is not a mapping.
    pub fn parse(text: &str) -> Option<Self> {
        let mut blocks = Blocks::default();
        let rest = blocks.read_items(text.strip_prefix("(vector,")?, 0)?;
        (rest == ")").then_some(blocks)?.finish()
    }

    /// The node of `rank`.
    pub fn node_of(&self, rank: u32) -> u32 {
        let rank = rank % self.rank_count();
        self.blocks_from(rank)[0].node_of(rank)
    }

    /// How many ranks it places before it repeats.
    pub fn rank_count(&self) -> u32 {
        self.blocks[self.blocks.len() - 1].end_rank()
    }

    /// One more than its highest node.
    pub fn node_count(&self) -> u32 {
        let ends = self
            .blocks
            .iter()
            .map(|block| block.first_node + block.nodes);
        ends.max().unwrap_or(0)
    }

    /// The nodes of `ranks`, as ranges that may overlap. It does not repeat the map.
    pub fn nodes_of(&self, ranks: RangeInclusive<u32>) -> impl Iterator<Item = Range<u32>> {
        let (first, last) = ranks.into_inner();
        let blocks = self.blocks_from(first).iter();
        blocks
            .take_while(move |block| block.first_rank <= last)
            .map(move |block| {
                let start = block.node_of(first.max(block.first_rank));
                start..block.node_of(last.min(block.end_rank() - 1)) + 1
            })
    }

    /// The ranks on `node` in a job of `size`.
    pub fn ranks_on(&self, node: u32, size: u32) -> RankSet {
        let rounds = (0..size).step_by(self.rank_count() as usize);
        let blocks = rounds.flat_map(|base| self.blocks.iter().map(move |block| (base, block)));
        let runs = blocks.filter_map(|(base, block)| {
            let index =
                (node.checked_sub(block.first_node)).filter(|&index| index < block.nodes)?;
            let first = base + block.first_rank + index * block.ranks_per_node;
            (first < size).then(|| first..=(first + block.ranks_per_node).min(size) - 1)
        });
        runs.collect()
    }

    /// The lowest rank of each node in a job of `size`.
    pub fn first_ranks(&self, size: u32) -> RankSet {
        let mut seen = std::collections::BTreeSet::new();
        let starts = (self.blocks.iter()).flat_map(|block| {
            (block.first_rank..block.end_rank()).step_by(block.ranks_per_node as usize)
        });
        let starts = starts.take_while(|&rank| rank < size);
        starts
            .filter(|&rank| seen.insert(self.node_of(rank)))
            .collect()
    }

    /// The block of `rank` and those after it.
    fn blocks_from(&self, rank: u32) -> &[Block] {
        &self.blocks[self
            .blocks
            .partition_point(|block| block.end_rank() <= rank)..]
    }

    /// Whether all ranks are on one node.
    pub fn is_single_node(&self) -> bool {
        let node = self.blocks[0].first_node;
        self.blocks
            .iter()
            .all(|block| block.nodes == 1 && block.first_node == node)
    }
}

impl fmt::Display for NodeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(vector")?;
        for block in &self.blocks {
            write!(
                f,
                ",({},{},{})",
                block.first_node, block.nodes, block.ranks_per_node
            )?;
        }
        f.write_str(")")
    }
}

/// A map under construction.
#[derive(Default)]
struct Blocks(Vec<Block>);

impl Blocks {
    const MAX_NESTING: u32 = 8;

    fn end_rank(&self) -> u32 {
        self.0.last().map_or(0, Block::end_rank)
    }

    fn push(&mut self, first_node: u32, nodes: u32, ranks_per_node: u32) -> Option<()> {
        let first_rank = self.end_rank();
        let ranks = nodes.checked_mul(ranks_per_node)?;
        first_node.checked_add(nodes)?;
        (1..=limits::RANKS - first_rank).contains(&ranks).then(|| {
            self.0.push(Block {
                first_rank,
                first_node,
                nodes,
                ranks_per_node,
            });
        })
    }

    /// Reads items separated by commas, and returns the text after them.
    fn read_items<'a>(&mut self, mut text: &'a str, depth: u32) -> Option<&'a str> {
        loop {
            text = self.read_item(text, depth)?;
            match text.strip_prefix(',') {
                Some(rest) => text = rest,
                None => return Some(text),
            }
        }
    }

    fn read_item<'a>(&mut self, text: &'a str, depth: u32) -> Option<&'a str> {
        if let Some(text) = text.strip_prefix('(') {
            let (first_node, text) = leading_number(text)?;
            let (nodes, text) = leading_number(text.strip_prefix(',')?)?;
            let (ranks_per_node, text) = leading_number(text.strip_prefix(',')?)?;
            self.push(first_node, nodes, ranks_per_node)?;
            text.strip_prefix(')')
        } else if let Some(text) = text.strip_prefix('[').filter(|_| depth < Self::MAX_NESTING) {
            let (start, first_rank) = (self.0.len(), self.end_rank());
            let text = self.read_items(text, depth + 1)?;
            let (times, text) = leading_number(text.strip_prefix("]x")?)?;
            // Too many ranks are refused before any block is made.
            let ranks = (self.end_rank() - first_rank).checked_mul(times)?;
            (limits::RANKS - first_rank).checked_sub(ranks)?;
            let repeated = start..self.0.len();
            for index in (0..times.checked_sub(1)?).flat_map(|_| repeated.clone()) {
                let block = self.0[index];
                self.push(block.first_node, block.nodes, block.ranks_per_node)?;
            }
            Some(text)
        } else {
            let (node, text) = leading_number(text)?;
            self.push(node, 1, 1)?;
            Some(text)
        }
    }

    fn finish(mut self) -> Option<NodeMap> {
        self.0.dedup_by(|next, kept| {
            let continues = next.ranks_per_node == kept.ranks_per_node
                && next.first_node == kept.first_node + kept.nodes;
            if continues {
                kept.nodes += next.nodes;
            }
            continues
        });
        (!self.0.is_empty()).then_some(NodeMap { blocks: self.0 })
    }
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let end = text
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(text.len());
    Some((text[..end].parse().ok()?, &text[end..]))
}
