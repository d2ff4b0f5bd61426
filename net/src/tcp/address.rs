//! The published form of a TCP listener.
//!
//! ```text
//! node      | network stack 8 | (4 or 16, address)... |
//! process   | port 2 | key 16 |
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;

use crate::{Address, Key};

/// Keeps the whole address within a PMI value.
const MAX_ADDRESSES: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Listing {
    /// Equal for processes that share their interfaces.
    pub stack: u64,
    pub addresses: Vec<IpAddr>,
    pub port: u16,
    pub key: Key,
}

/// Tells network namespaces and machines apart. The host name serves where `/proc` is hidden.
pub fn network_stack() -> u64 {
    let mut hasher = DefaultHasher::new();
    let boot = muster_shm::with_descriptor(|| std::fs::read("/proc/sys/kernel/random/boot_id"));
    let machine = boot.or_else(|_| std::fs::read("/etc/hostname"));
    let namespace = std::fs::metadata("/proc/self/ns/net").map(|file| file.ino());
    (machine.ok(), namespace.ok()).hash(&mut hasher);
    hasher.finish()
}

impl Listing {
    /// The node's part, and the process's.
    pub fn encode(&self) -> (Vec<u8>, Vec<u8>) {
        let mut node = self.stack.to_le_bytes().to_vec();
        for address in self.addresses.iter().take(MAX_ADDRESSES) {
            let octets = match address {
                IpAddr::V4(v4) => &v4.octets()[..],
                IpAddr::V6(v6) => &v6.octets()[..],
            };
            node.push(octets.len() as u8);
            node.extend(octets);
        }
        (node, [&self.port.to_le_bytes()[..], &self.key].concat())
    }

    pub fn decode(address: Address<'_>) -> Option<Self> {
        let (stack, mut rest) = address.node.split_first_chunk()?;
        let (port, key) = address.process.split_first_chunk()?;
        let mut addresses = Vec::new();
        while let Some((&length, tail)) = rest.split_first() {
            let octets;
            (octets, rest) = tail.split_at_checked(length.into())?;
            addresses.push(match <[u8; 4]>::try_from(octets) {
                Ok(v4) => IpAddr::from(v4),
                Err(_) => IpAddr::from(<[u8; 16]>::try_from(octets).ok()?),
            });
        }
        (addresses.len() <= MAX_ADDRESSES).then_some(Self {
            stack: u64::from_le_bytes(*stack),
            addresses,
            port: u16::from_le_bytes(*port),
            key: key.try_into().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promised_listings_survive_encoding_and_a_cut_one_is_refused() {
        let listing = Listing {
            stack: u64::MAX - 3,
            addresses: vec!["10.0.0.1".parse().unwrap(), "fd00::1".parse().unwrap()],
            port: 40_001,
            key: [7; 16],
        };
        let (node, process) = listing.encode();
        fuzz::pin_bytes(muster_shm::PROTOCOL, "tcp-addresses", [&node, &process]);
        let decode = |node, process| Listing::decode(Address { node, process });
        assert_eq!(decode(&node, &process), Some(listing));
        assert_eq!(decode(&node[..node.len() - 1], &process), None);
        assert_eq!(decode(&node, &process[1..]), None);
    }

    #[test]
    fn fuzz_listings() {
        let (node, process) = Listing {
            stack: 3,
            addresses: vec!["10.0.0.1".parse().unwrap(), "fd00::1".parse().unwrap()],
            port: 40_001,
            key: [7; 16],
        }
        .encode();
        fuzz::Fuzzer::new([[&process[..], &node].concat()]).bytes(|bytes| {
            let (process, node) = bytes.split_at_checked(process.len())?;
            let listing = Listing::decode(Address { node, process })?;
            assert_eq!(listing.encode(), (node.into(), process.into()));
            Some(())
        });
    }
}
