//! The network addresses of ranks on other nodes: learnt in bulk, or else looked up one by one.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use muster_net::{Address, Transport};
use muster_settings::NETWORK;
use rustc_hash::FxHashMap;

use super::{Job, Launcher};
use crate::{ProcessId, Result, acquaintances, error, lock, settings};

/// Addresses as they travel. Two of these can be joined end to end.
///
/// ```text
/// | 0xffffffff | length 2 | a node's part |    for the ranks that follow
/// | rank 4     | length 2 | its own part  |
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Records(pub Vec<u8>);

const NODE: u32 = u32::MAX;

impl Records {
    fn of<'a>(addresses: impl IntoIterator<Item = (u32, Address<'a>)>) -> Self {
        let (mut bytes, mut node) = (Vec::new(), None);
        let mut push = |label: u32, content: &[u8]| {
            bytes.extend(label.to_le_bytes());
            bytes.extend((content.len() as u16).to_le_bytes());
            bytes.extend(content);
        };
        for (rank, address) in addresses {
            if node.replace(address.node) != Some(address.node) {
                push(NODE, address.node);
            }
            push(rank, address.process);
        }
        Self(bytes)
    }

    fn iter(&self) -> impl Iterator<Item = (u32, Address<'_>)> {
        let (mut rest, mut node) = (&self.0[..], &[][..]);
        std::iter::from_fn(move || {
            loop {
                let (label, tail) = rest.split_first_chunk()?;
                let (length, tail) = tail.split_first_chunk()?;
                let process;
                (process, rest) = tail.split_at_checked(u16::from_le_bytes(*length).into())?;
                match u32::from_le_bytes(*label) {
                    NODE => node = process,
                    rank => return Some((rank, Address { node, process })),
                }
            }
        })
    }

    fn first(&self) -> Option<Entry> {
        let (_, address) = self.iter().next()?;
        Some((address.node.into(), address.process.into()))
    }

    /// The same addresses, with each node's part said once.
    pub fn compacted(&self) -> Self {
        Self::of(self.iter())
    }

    fn to_hex(&self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn from_hex(text: &str) -> Option<Self> {
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let byte = |&[high, low]: &[u8; 2]| Some((digit(high)? << 4 | digit(low)?) as u8);
        let (pairs, []) = text.as_bytes().as_chunks() else {
            return None;
        };
        pairs.iter().map(byte).collect::<Option<_>>().map(Self)
    }
}

/// A node's part, which its ranks share, and a rank's own.
type Entry = (Arc<[u8]>, Box<[u8]>);

#[derive(Debug, Default)]
pub(super) struct Directory {
    own: Option<Records>,
    others: FxHashMap<u32, Entry>,
}

fn network_key(rank: u32) -> String {
    format!("muster-network-{rank}")
}

impl Job {
    /// This rank's address, once it has been published.
    pub fn own_network_address(&self) -> Option<Records> {
        lock(&self.directory).own.clone()
    }

    /// Lets the job find this rank on `transport`.
    pub fn publish_network(&self, transport: &dyn Transport) -> Result<Records> {
        let copy = |fd: BorrowedFd<'_>| muster_shm::with_descriptor(|| fd.try_clone_to_owned());
        let descriptor = transport.descriptor().map(copy);
        let failure = |cause: io::Error| error!(Other, "cannot watch the network: {cause}");
        let descriptor = descriptor.transpose().map_err(failure)?;
        let own = Records::of([(self.me.rank, transport.address())]);
        if let Some(launcher) = self.launcher() {
            self.publish_address(launcher, &own)?;
        }
        if let Some(descriptor) = descriptor {
            self.network_descriptor.get_or_init(|| descriptor);
        }
        Ok(lock(&self.directory).own.insert(own).clone())
    }

    /// Tells a launcher that came late what this rank published before it.
    pub(super) fn publish_network_again(&self, launcher: &Launcher) -> Result<()> {
        let publish = |own: Records| self.publish_address(launcher, &own);
        self.own_network_address().map_or(Ok(()), publish)
    }

    fn publish_address(&self, launcher: &Launcher, own: &Records) -> Result<()> {
        let text = self.terms(&settings::text(&NETWORK)).before(&own.to_hex());
        launcher.publish(&network_key(self.me.rank), &text)
    }

    pub fn network_descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.network_descriptor.get().map(AsFd::as_fd)
    }

    pub fn learn(&self, records: &Records) {
        let others = &mut lock(&self.directory).others;
        let mut node: Arc<[u8]> = Arc::default();
        for (rank, address) in records.iter() {
            if *node != *address.node {
                node = address.node.into();
            }
            others.insert(rank, (node.clone(), address.process.into()));
        }
    }

    pub fn with_network_address<R>(
        &self,
        process: ProcessId,
        action: impl FnOnce(Address<'_>) -> R,
    ) -> Result<R> {
        let rank = process.rank;
        let introduced = acquaintances::with_card(process, |card| card.network_address.clone());
        let known = introduced
            .and_then(|bytes| Records(bytes).first())
            .or_else(|| {
                let own_world = (process.world == self.me.world).then(|| lock(&self.directory))?;
                own_world.others.get(&rank).cloned()
            });
        let (node, process) = &match known {
            Some(entry) => entry,
            None => {
                let transport = settings::text(&NETWORK);
                let parse = |text: &str| Records::from_hex(text)?.first();
                self.look_up(process, &network_key(rank), self.terms(&transport), parse)?
            }
        };
        Ok(action(Address { node, process }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_records_keep_every_address_and_shrink() {
        let entry = |rank, node, process| (rank, Address { node, process });
        let entries = [
            entry(4, b"one", b"a"),
            entry(0, b"one", b"b"),
            entry(9, b"two", b"c"),
        ];
        let joined = Records(entries.map(|entry| Records::of([entry]).0).concat());
        let compact = Records::from_hex(&joined.compacted().to_hex()).unwrap();
        assert!(joined.iter().eq(entries) && compact.iter().eq(entries));
        assert_eq!(joined.0.len() - compact.0.len(), 6 + "one".len());
    }

    fn sample() -> Records {
        let entry = |rank, node, process| (rank, Address { node, process });
        Records::of([
            entry(4, b"one", b"a"),
            entry(0, b"one", b"b"),
            entry(9, b"two", b"c"),
        ])
    }

    #[test]
    fn fuzz_records() {
        fuzz::Fuzzer::new([sample().0]).bytes(|bytes| {
            let records = Records(bytes.into());
            records.first()?;
            assert!(records.compacted().iter().eq(records.iter()));
            Some(())
        });
    }

    #[test]
    fn fuzz_published_records() {
        fuzz::Fuzzer::new([sample().to_hex()]).text(|text| {
            assert_eq!(Records::from_hex(text)?.to_hex(), text.to_lowercase());
            Some(())
        });
    }
}
