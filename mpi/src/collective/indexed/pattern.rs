//! What one rank says that it sends and receives, and the check that the other ends say the same.

use rustc_hash::FxHashMap;

use crate::{Error, Result, error};

/// One rank's edges in an indexed exchange.
pub struct IndexedPattern {
    pub send: IndexedSide,
    pub recv: IndexedSide,
    /// Whether the edges come in pairs, the lower and the upper neighbour of each dimension.
    pub is_cartesian: bool,
}

/// The edges of one direction, one for each part of the buffer.
pub struct IndexedSide {
    pub edges: Vec<IndexedEdge>,
    /// In packed bytes.
    pub element_size: usize,
}

/// What goes to one neighbour, or comes from it.
pub struct IndexedEdge {
    /// Absent for `MPI_PROC_NULL`.
    pub rank: Option<usize>,
    /// One for each element.
    pub indices: Vec<i64>,
}

impl IndexedSide {
    /// The rank and the indices of a part, if anything moves for it.
    pub(super) fn busy(&self, part: usize) -> Option<(usize, &[i64])> {
        let IndexedEdge { rank, indices } = &self.edges[part];
        Some(((*rank)?, &indices[..])).filter(|_| !indices.is_empty())
    }

    pub(super) fn check_ranks(&self, size: usize) -> Result<()> {
        let mut ranks = self.edges.iter().filter_map(|edge| edge.rank);
        match ranks.find(|&rank| rank >= size) {
            None => Ok(()),
            Some(rank) => Err(error!(
                Rank,
                "a neighbour is {rank}, but the communicator's ranks are 0 to {}",
                size - 1
            )),
        }
    }
}

/// What a sender tells the other end of an edge. As words, it is its element size, the number of
/// indices, the indices and the slots.
pub(super) struct Offer {
    pub element_size: usize,
    pub indices: Vec<i64>,
    /// Where each element lies in the sender's parcel, counted in elements. Empty if none does.
    pub slots: Vec<usize>,
}

impl Offer {
    pub fn to_bytes(&self) -> Vec<u8> {
        let head = [self.element_size, self.indices.len()].map(|it| it as i64);
        let slots = self.slots.iter().map(|&slot| slot as i64);
        let words = head
            .into_iter()
            .chain(self.indices.iter().copied())
            .chain(slots);
        words.flat_map(i64::to_le_bytes).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut words = (bytes.as_chunks().0.iter()).map(|word| i64::from_le_bytes(*word));
        let [element_size, count] = [(); 2].map(|()| words.next().unwrap_or(0) as usize);
        Self {
            element_size,
            indices: words.by_ref().take(count).collect(),
            slots: words.map(|slot| slot as usize).collect(),
        }
    }
}

/// An edge that ends here, and that its sender has confirmed.
pub(super) struct Accepted {
    pub part: usize,
    pub source: usize,
    pub slots: Vec<usize>,
}

impl IndexedPattern {
    /// Pairs the edges that end at `rank` with the `offers` of their sources, which are in the order
    /// in which each source sends. The result is in the order of receiving.
    pub(super) fn accept(&self, rank: usize, offers: Vec<(usize, Offer)>) -> Result<Vec<Accepted>> {
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        for (source, offer) in offers.into_iter().rev() {
            waiting.entry(source).or_default().push(offer);
        }
        let mut accepted = Vec::new();
        // As in the standard's calls, what a neighbour sends downwards comes from above.
        for part in (0..self.recv.edges.len()).map(|it| it ^ usize::from(self.is_cartesian)) {
            let Some((source, indices)) = self.recv.busy(part) else {
                continue;
            };
            let offer = waiting.get_mut(&source).and_then(Vec::pop);
            let offer = offer.ok_or_else(|| wrong_count(source, 0, rank, indices.len()))?;
            compare(source, &offer, rank, indices, self.recv.element_size)?;
            let slots = offer.slots;
            accepted.push(Accepted {
                part,
                source,
                slots,
            });
        }
        let unwanted = (waiting.iter()).filter_map(|(&source, left)| Some((source, left.last()?)));
        match unwanted.min_by_key(|it| it.0) {
            None => Ok(accepted),
            Some((source, offer)) => Err(wrong_count(source, offer.indices.len(), rank, 0)),
        }
    }
}

fn compare(source: usize, offer: &Offer, rank: usize, indices: &[i64], size: usize) -> Result<()> {
    if offer.indices.len() != indices.len() {
        return Err(wrong_count(
            source,
            offer.indices.len(),
            rank,
            indices.len(),
        ));
    }
    if offer.element_size != size {
        return Err(error!(
            Type,
            "rank {source} sends elements of {} bytes to rank {rank}, which expects elements of {size}; \
             an index names one element, so both types must have one size",
            offer.element_size
        ));
    }
    let mut pairs = offer.indices.iter().zip(indices).enumerate();
    match pairs.find(|(_, (sent, expected))| sent != expected) {
        None => Ok(()),
        Some((position, (sent, expected))) => Err(error!(
            NotSame,
            "rank {source} sends index {sent} as element {position} of its part for rank {rank}, \
             which expects index {expected} there; both ends must list the same indices in the same order"
        )),
    }
}

fn wrong_count(source: usize, sent: usize, rank: usize, expected: usize) -> Error {
    error!(
        NotSame,
        "rank {source} sends {sent} values to rank {rank}, which expects {expected}; \
         both ends must list the edge, with the same count"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_offers() {
        let sample = Offer {
            element_size: 8,
            indices: vec![7, -1],
            slots: vec![1, 0],
        };
        fuzz::Fuzzer::new([sample.to_bytes()]).bytes(|bytes| {
            let again = Offer::from_bytes(bytes).to_bytes();
            assert_eq!(Offer::from_bytes(&again).to_bytes(), again);
            Some(())
        });
    }
}
