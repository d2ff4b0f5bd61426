//! What the ranks need of a message-passing library. All data travels as 64-bit words.

/// The ranks that share a matrix. Every rank makes the same calls in the same order.
pub trait Team {
    fn rank(&self) -> usize;

    fn size(&self) -> usize;

    /// Gives every rank's word.
    fn all_gather(&self, word: u64) -> Vec<u64>;

    /// Sends a word to each rank, and gives the word of each.
    fn all_to_all(&self, words: &[u64]) -> Vec<u64>;

    /// Sends the runs of `outgoing` to their targets, and gives the sources' runs, one after the other.
    fn exchange(&self, targets: &[Edge], outgoing: &[u64], sources: &[Edge]) -> Vec<u64>;

    fn sum(&self, count: usize) -> usize {
        self.all_gather(count as u64).iter().sum::<u64>() as usize
    }
}

/// A run of words to or from one rank. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub rank: usize,
    pub words: usize,
}

/// Makes edges of each rank's number of words.
pub(crate) fn edges(counts: impl IntoIterator<Item = usize>) -> Vec<Edge> {
    let counts = counts.into_iter().enumerate();
    let edges = counts.map(|(rank, words)| Edge { rank, words });
    edges.filter(|edge| edge.words > 0).collect()
}

/// Collective: sends a parcel to each rank. Gives who sent any, and what they sent, in the order of their ranks.
pub(crate) fn deliver(team: &impl Team, parcels: &[Vec<u64>]) -> (Vec<Edge>, Vec<u64>) {
    let counts: Vec<u64> = parcels.iter().map(|it| it.len() as u64).collect();
    let sources = edges(team.all_to_all(&counts).into_iter().map(|it| it as usize));
    let targets = edges(parcels.iter().map(Vec::len));
    let incoming = team.exchange(&targets, &parcels.concat(), &sources);
    (sources, incoming)
}

/// What one rank sends in an exchange, or what it receives.
#[derive(Clone, Debug, Default)]
pub struct Side {
    pub edges: Vec<Edge>,
    /// For each word of each edge, a number that all ranks know it by. Equal numbers mean equal words.
    pub indices: Vec<u64>,
}

/// The exchange of a product, as one rank sees it.
#[derive(Clone, Debug, Default)]
pub struct Pattern {
    pub sent: Side,
    pub received: Side,
}

/// Makes the exchange of one [`Pattern`], any number of times.
pub trait Channel {
    /// Where to write the words that are sent.
    fn outgoing(&mut self) -> &mut [u64];

    fn start(&mut self);

    /// Ends the exchange, and gives the words that were received.
    fn wait(&mut self) -> &[u64];
}

/// The channel for an exchange that is made once, and so is not worth a plan.
pub struct Unplanned<'a, T> {
    team: &'a T,
    pattern: &'a Pattern,
    outgoing: Vec<u64>,
    incoming: Vec<u64>,
}

impl<'a, T: Team> Unplanned<'a, T> {
    pub fn new(team: &'a T, pattern: &'a Pattern) -> Self {
        Self {
            team,
            pattern,
            outgoing: vec![0; pattern.sent.indices.len()],
            incoming: Vec::new(),
        }
    }
}

impl<T: Team> Channel for Unplanned<'_, T> {
    fn outgoing(&mut self) -> &mut [u64] {
        &mut self.outgoing
    }

    fn start(&mut self) {
        let Pattern { sent, received } = self.pattern;
        self.incoming = (self.team).exchange(&sent.edges, &self.outgoing, &received.edges);
    }

    fn wait(&mut self) -> &[u64] {
        &self.incoming
    }
}
