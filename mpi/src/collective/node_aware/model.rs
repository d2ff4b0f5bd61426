//! What each way would cost. Only the ratios of the times matter.

/// The ways through the nodes' stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Steps {
    /// Each rank sends one message to each node.
    Two,
    /// Each node sends one message to each node.
    Three,
}

/// Sending and receiving one short message between nodes, in nanoseconds of CPU time.
const MESSAGE: f64 = 7000.0;
/// Being scheduled once more, where ranks share CPUs.
const SWITCH: f64 = 3000.0;
/// Handing over to another rank of the node, where each has a CPU.
const HANDOVER: f64 = 1000.0;
/// Copying a byte into one stage and out of another.
const STAGED_BYTE: f64 = 0.25;
/// Passing a byte through the network stack.
const CARRIED_BYTE: f64 = 0.5;

/// Beyond this length, staging a part costs about as much as the message that it saves.
pub(super) const LONGEST_PART: usize = 16 << 10;

/// What one rank sends to other nodes, leaving out the parts that go directly anyway.
pub(crate) struct Load {
    home: usize,
    /// The messages and bytes are sums over so many exchanges.
    pub(super) exchanges: u64,
    /// Those of a direct exchange.
    pub(super) messages: u64,
    pub(super) bytes: u64,
    /// By node, whether it would get a parcel.
    pub(super) targets: Vec<bool>,
}

impl Load {
    /// For one exchange, of a rank on the node `home`.
    pub(super) fn new(nodes: usize, home: usize) -> Self {
        Self {
            home,
            exchanges: 1,
            messages: 0,
            bytes: 0,
            targets: vec![false; nodes],
        }
    }

    /// Counts a message that a direct exchange would send.
    pub(crate) fn add_message(&mut self, node: usize) {
        self.messages += u64::from(node != self.home);
    }

    /// Counts bytes of a parcel.
    pub(crate) fn add_bytes(&mut self, node: usize, bytes: usize) {
        if node != self.home && bytes > 0 {
            self.targets[node] = true;
            self.bytes += bytes as u64;
        }
    }

    pub(super) fn clear(&mut self) {
        (self.exchanges, self.messages, self.bytes) = (0, 0, 0);
    }
}

/// What a node sends in one exchange. Each figure is the highest of any node.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub ranks: u64,
    /// Those of a direct exchange.
    pub messages: u64,
    /// The most of them that are one rank's.
    pub messages_of_one: u64,
    pub parcels: u64,
    pub parcels_of_one: u64,
    /// The nodes that it sends to.
    pub targets: u64,
    pub bytes: u64,
    /// Whether ranks outnumber CPUs.
    pub is_crowded: bool,
}

impl Figures {
    /// From those for parts of one byte, those for parts of `len` in at most so many messages a rank.
    pub(super) fn scaled(&self, len: usize, most_messages: u64) -> Self {
        Self {
            messages: self.messages.min(self.ranks.saturating_mul(most_messages)),
            messages_of_one: self.messages_of_one.min(most_messages),
            bytes: self.bytes.saturating_mul(len as u64),
            ..*self
        }
    }

    /// `None` stands for the direct exchange, which wins a tie.
    pub(super) fn cheapest(&self) -> Option<Steps> {
        let cost = |way: &Option<Steps>| match self.is_crowded {
            true => self.work(*way),
            false => self.longest_path(*way),
        };
        let ways = [None, Some(Steps::Two), Some(Steps::Three)].into_iter();
        ways.min_by(|a, b| cost(a).total_cmp(&cost(b))).flatten()
    }

    /// The time of all the node's ranks together, which counts when they take turns on the CPUs.
    fn work(&self, way: Option<Steps>) -> f64 {
        let staging = self.bytes as f64 * STAGED_BYTE;
        let round = self.ranks as f64 * SWITCH;
        match way {
            None => self.messages as f64 * MESSAGE,
            Some(Steps::Two) => self.parcels as f64 * MESSAGE + round + staging,
            Some(Steps::Three) => self.targets as f64 * MESSAGE + 1.5 * round + staging,
        }
    }

    /// The time of the busiest rank, which counts when all run at once.
    fn longest_path(&self, way: Option<Steps>) -> f64 {
        let share = |ranks: u64| self.bytes as f64 / ranks.max(1) as f64;
        let (messages, carriers, handovers) = match way {
            None => (self.messages_of_one, self.ranks, 0.0),
            Some(Steps::Two) => (self.parcels_of_one, self.ranks, 1.0),
            Some(Steps::Three) => {
                let carriers = self.targets.min(self.ranks);
                (self.targets.div_ceil(self.ranks), carriers, 2.0)
            }
        };
        let staging = way.map_or(0.0, |_| share(self.ranks) * STAGED_BYTE);
        messages as f64 * MESSAGE + share(carriers) * CARRIED_BYTE + handovers * HANDOVER + staging
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every rank sends `len` bytes to `partners` ranks on each of `targets` nodes.
    fn halo(ranks: u64, targets: u64, partners: u64, len: u64, is_crowded: bool) -> Option<Steps> {
        let figures = Figures {
            ranks,
            messages: ranks * targets * partners,
            messages_of_one: targets * partners,
            parcels: ranks * targets,
            parcels_of_one: targets,
            targets,
            bytes: ranks * targets * partners * len,
            is_crowded,
        };
        figures.cheapest()
    }

    #[test]
    fn many_short_messages_take_three_steps() {
        for is_crowded in [false, true] {
            assert_eq!(halo(8, 3, 8, 16, is_crowded), Some(Steps::Three));
        }
    }

    #[test]
    fn what_saves_no_message_goes_directly() {
        for is_crowded in [false, true] {
            assert_eq!(halo(1, 3, 1, 16, is_crowded), None);
            assert_eq!(halo(8, 0, 0, 0, is_crowded), None);
        }
        assert_eq!(halo(8, 1, 1, 16, false), None);
    }

    #[test]
    fn on_shared_cpus_a_few_saved_messages_do_not_pay_for_the_steps() {
        let with = |messages| Figures {
            ranks: 8,
            messages,
            parcels: messages * 2 / 3,
            targets: 2,
            is_crowded: true,
            ..Figures::default()
        };
        assert_eq!(with(6).cheapest(), None);
        assert_eq!(with(12).cheapest(), Some(Steps::Three));
    }

    #[test]
    fn two_steps_spread_many_bytes_over_idle_cpus() {
        assert_eq!(halo(32, 1, 8, 4096, false), Some(Steps::Two));
        assert_eq!(halo(32, 1, 8, 4096, true), Some(Steps::Three));
    }
}
