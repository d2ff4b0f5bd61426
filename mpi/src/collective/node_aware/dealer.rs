//! Spreads a node's bundles over its ranks.

/// A message weighs as much as so many bytes.
const MESSAGE: usize = 16 << 10;
/// A carrier that has no data of its own in a bundle is one more rank to wait for. So it is chosen
/// only where it has this much less to carry than any that has.
const DETOUR: usize = 6 * MESSAGE;

pub(super) fn weight_of_message(len: usize) -> usize {
    MESSAGE + len
}

/// What each rank has been dealt, by its position on the node.
pub(super) struct Dealer(Vec<usize>);

impl Dealer {
    pub fn new(ranks: usize) -> Self {
        Self(vec![0; ranks])
    }

    pub fn charge(&mut self, position: usize, weight: usize) {
        self.0[position] += weight;
    }

    /// Chooses a carrier. `concerned` are those that write or read the bundles; the first wins a tie.
    pub fn deal(&mut self, weight: usize, concerned: impl Iterator<Item = usize>) -> usize {
        let own = concerned.map(|position| (self.0[position], position));
        let any = (0..self.0.len()).map(|position| (self.0[position] + DETOUR, position));
        let lightest = own.chain(any).min_by_key(|&(load, _)| load);
        let (_, position) = lightest.expect("a node has ranks");
        self.charge(position, weight);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_carries_its_own_until_it_has_much_more_than_another() {
        let mut dealer = Dealer::new(3);
        let carriers = [2 * MESSAGE; 6].map(|weight| dealer.deal(weight, [2].into_iter()));
        assert_eq!(carriers, [2, 2, 2, 2, 0, 1]);
    }
}
