//! One node's plan: its bundles, and which ranks carry them.
//!
//! Nothing here communicates. A [`Planner`] is given its ranks' wishes, then each partner node's
//! manifest, then that node's carriers, and makes a [`Plan`] for each rank.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Steps;
use super::dealer::{Dealer, weight_of_message};
use super::layout::{Layout, Plan};
use super::parcel::{Item, Wishes};
use crate::collective::nodes::Nodes;
use crate::collective::words::{Words, as_words};

/// The ranks of one node that carry its bundles to and from another.
pub(super) struct Carriers {
    senders: Vec<usize>,
    receivers: Vec<usize>,
}

as_words! {
    Carriers { senders, receivers }
}

struct Bundle {
    items: Vec<Item>,
    sender: usize,
    receiver: usize,
}

impl Bundle {
    fn weight(&self) -> usize {
        weight_of_message(self.items.iter().map(|item| item.len).sum())
    }
}

/// Bundles that one rank is to carry.
struct Errand<'a> {
    weight: usize,
    /// Whose parcels they have.
    sources: Vec<usize>,
    /// Where to note that rank.
    carriers: Vec<&'a mut usize>,
}

impl<'a> Errand<'a> {
    fn new(outgoing: &'a mut [Bundle], incoming: &'a mut [Bundle]) -> Self {
        let bundles = || outgoing.iter().chain(&*incoming);
        let weight = bundles().map(Bundle::weight).sum();
        let sources = bundles()
            .flat_map(|it| &it.items)
            .map(|it| it.source)
            .collect();
        let senders = outgoing.iter_mut().map(|it| &mut it.sender);
        let receivers = incoming.iter_mut().map(|it| &mut it.receiver);
        Self {
            weight,
            sources,
            carriers: senders.chain(receivers).collect(),
        }
    }
}

/// The traffic with one other node.
#[derive(Default)]
struct Pair {
    leaving: Vec<Item>,
    arriving: Vec<Item>,
    outgoing: Vec<Bundle>,
    incoming: Vec<Bundle>,
}

pub(super) struct Planner<'a> {
    nodes: &'a Nodes,
    home: usize,
    steps: Steps,
    /// Elastic parcels never stay on their node.
    is_elastic: bool,
    /// By position on the node.
    wishes: Vec<Wishes>,
    pairs: BTreeMap<usize, Pair>,
    staying: Vec<Item>,
}

impl<'a> Planner<'a> {
    pub fn new(
        (nodes, home): (&'a Nodes, usize),
        steps: Steps,
        is_elastic: bool,
        mut wishes: Vec<Wishes>,
    ) -> Self {
        let mut pairs = BTreeMap::<usize, Pair>::new();
        for (source, wishes) in nodes.members(home).zip(&mut wishes) {
            for parcel in &mut wishes.parcels {
                let (len, spare) = (parcel.len, parcel.spare);
                let label = std::mem::take(&mut parcel.label);
                let pair = pairs.entry(parcel.node).or_default();
                pair.leaving.push(Item {
                    source,
                    len,
                    spare,
                    label,
                });
            }
            for &rank in &wishes.sources {
                pairs.entry(nodes.locate(rank).0).or_default();
            }
        }
        Self {
            staying: pairs.remove(&home).unwrap_or_default().leaving,
            nodes,
            home,
            steps,
            is_elastic,
            wishes,
            pairs,
        }
    }

    /// The other nodes that this one writes to or reads from. The methods below keep this order.
    pub fn partners(&self) -> impl Iterator<Item = usize> {
        self.pairs.keys().copied()
    }

    pub fn manifests(&self) -> impl Iterator<Item = Vec<Item>> {
        self.pairs.values().map(|pair| pair.leaving.clone())
    }

    /// Takes the partners' manifests, and deals the bundles over this node's ranks.
    pub fn deal(&mut self, manifests: Vec<Vec<Item>>) -> Vec<Carriers> {
        for (pair, manifest) in self.pairs.values_mut().zip(manifests) {
            pair.outgoing = bundles(self.steps, &pair.leaving);
            pair.incoming = bundles(self.steps, &manifest);
            pair.arriving = manifest;
        }
        let members: Vec<_> = self.nodes.members(self.home).collect();
        let (concerned, mut dealer) = (self.concerned(), Dealer::new(members.len()));
        let mut errands = Vec::new();
        for pair in self.pairs.values_mut() {
            if self.steps == Steps::Two {
                for bundle in &pair.outgoing {
                    dealer.charge(self.nodes.locate(bundle.sender).1, bundle.weight());
                }
                errands.extend(
                    pair.incoming
                        .chunks_mut(1)
                        .map(|it| Errand::new(&mut [], it)),
                );
            } else {
                // One rank takes both directions, so that they share a connection.
                errands.push(Errand::new(&mut pair.outgoing, &mut pair.incoming));
            }
        }
        errands.sort_by_key(|errand| Reverse(errand.weight));
        for errand in errands {
            let positions = errand.sources.iter().filter_map(|it| concerned.get(it));
            let rank = members[dealer.deal(errand.weight, positions.flatten().copied())];
            errand.carriers.into_iter().for_each(|it| *it = rank);
        }
        let carriers = |pair: &Pair| Carriers {
            senders: pair.outgoing.iter().map(|it| it.sender).collect(),
            receivers: pair.incoming.iter().map(|it| it.receiver).collect(),
        };
        self.pairs.values().map(carriers).collect()
    }

    /// By source, the positions of the ranks here that write or read its parcels between nodes.
    fn concerned(&self) -> FxHashMap<usize, Vec<usize>> {
        let mut concerned = FxHashMap::<_, Vec<_>>::default();
        for (position, wishes) in self.wishes.iter().enumerate() {
            for &source in &wishes.sources {
                concerned.entry(source).or_default().push(position);
            }
        }
        let writers = self.nodes.members(self.home).enumerate();
        concerned.extend(writers.map(|(position, rank)| (rank, vec![position])));
        concerned
    }

    /// Takes the partners' carriers, and gives the plans by position, and the labels' bytes.
    pub fn finish(self, carriers: Vec<Carriers>) -> (Vec<Plan>, Vec<u8>) {
        let mut layout = Layout::new(self.nodes, self.home, self.is_elastic);
        for ((&node, pair), theirs) in self.pairs.iter().zip(carriers) {
            for (bundle, peer) in pair.outgoing.iter().zip(theirs.receivers) {
                layout.add_outgoing(node, &bundle.items, bundle.sender, peer);
            }
            for (bundle, peer) in pair.incoming.iter().zip(theirs.senders) {
                layout.add_incoming(&bundle.items, bundle.receiver, peer);
            }
        }
        (self.staying.iter()).for_each(|item| layout.add_staying(item));
        let arriving = self.pairs.values().flat_map(|pair| &pair.arriving);
        layout.finish(&self.wishes, arriving.chain(&self.staying))
    }
}

/// The messages for a manifest, which both nodes work out alike. Empty parcels make none.
fn bundles(steps: Steps, manifest: &[Item]) -> Vec<Bundle> {
    let unlabelled = |item: &Item| Item {
        label: Vec::new(),
        ..*item
    };
    let items = manifest.iter().filter(|item| item.len > 0);
    let items: Vec<_> = items.map(unlabelled).collect();
    let bundle = |items: &[Item]| Bundle {
        items: items.to_vec(),
        sender: items[0].source,
        receiver: 0,
    };
    let groups = items.chunk_by(|_, _| steps == Steps::Three);
    groups.map(bundle).collect()
}

#[cfg(test)]
mod tests {
    use super::super::parcel::Parcel;
    use super::*;

    use crate::collective::words::fuzz_words;

    #[test]
    fn fuzz_wishes() {
        let parcels = vec![Parcel {
            node: 1,
            len: 64,
            spare: 8,
            label: vec![4, 5],
        }];
        fuzz_words(&Wishes {
            parcels,
            sources: vec![2, 3],
        });
    }

    #[test]
    fn fuzz_items() {
        fuzz_words(&vec![Item {
            source: 1,
            len: 64,
            spare: 8,
            label: vec![4, 5],
        }]);
    }

    #[test]
    fn fuzz_carriers() {
        fuzz_words(&Carriers {
            senders: vec![0, 1],
            receivers: vec![2],
        });
    }
}
