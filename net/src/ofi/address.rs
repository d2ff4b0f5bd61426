//! Which of libfabric's offers to take, and the published form of the endpoint.
//!
//! ```text
//! node      | length 1 | provider | the lifeline's part |
//! process   | length 1 | endpoint's name | key 16 | the lifeline's part |
//! ```

use std::io;
use std::net::IpAddr;

use super::library::{Offer, Offers};
use crate::{Address, Key};

/// The first offer on an allowed address. Loopback comes last, because it reaches no other machine.
pub(super) fn choose<'a>(offers: &'a Offers, allowed: &[IpAddr]) -> io::Result<Offer<'a>> {
    let is_confined = allowed.iter().all(IpAddr::is_loopback);
    let is_allowed = |offer: &Offer<'_>| offer.ip.map_or(!is_confined, |ip| allowed.contains(&ip));
    let usable = offers.iter().filter(is_allowed);
    let best = usable.min_by_key(|offer| offer.ip.is_some_and(|ip| ip.is_loopback()));
    best.ok_or_else(|| {
        let describe = |offer: Offer<'_>| format!("{} on {}", offer.provider, offer.device);
        let mut known: Vec<_> = offers.iter().map(describe).collect();
        known.sort();
        known.dedup();
        io::Error::other(match (known.is_empty(), std::env::var("FI_PROVIDER")) {
            (false, _) => format!(
                "libfabric offers nothing on the interfaces that MUSTER_INTERFACE allows; it has {}",
                known.join(", ")
            ),
            (true, Ok(wanted)) => format!(
                "libfabric has no provider of reliable messages between nodes that matches \
                 FI_PROVIDER={wanted:?}; unset that, or choose one that `fi_info -t FI_EP_RDM` lists"
            ),
            (true, Err(_)) => "libfabric has no provider of reliable messages between nodes; see \
                               `fi_info -t FI_EP_RDM`, or set MUSTER_NETWORK=tcp"
                .into(),
        })
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Listing<'a> {
    /// With its address format. Two endpoints can talk only if they agree on this.
    pub provider: &'a str,
    pub name: &'a [u8],
    pub key: Key,
    pub lifeline: Address<'a>,
}

fn split_counted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&length, rest) = bytes.split_first()?;
    rest.split_at_checked(length.into())
}

impl<'a> Listing<'a> {
    /// The node's part, and the process's.
    pub fn encode(&self) -> (Vec<u8>, Vec<u8>) {
        let counted = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
        (
            [&counted(self.provider.as_bytes()), self.lifeline.node].concat(),
            [&counted(self.name), &self.key[..], self.lifeline.process].concat(),
        )
    }

    pub fn decode(address: Address<'a>) -> Option<Self> {
        let (provider, node) = split_counted(address.node)?;
        let (name, rest) = split_counted(address.process)?;
        let (key, process) = rest.split_first_chunk()?;
        Some(Self {
            provider: str::from_utf8(provider).ok()?,
            name,
            key: *key,
            lifeline: Address { node, process },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_addresses() {
        let sample = [&b"\x03tcpnode|\x04name"[..], &[7; 16], b"process"].concat();
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let middle = bytes.iter().position(|&byte| byte == b'|')?;
            let (node, process) = (&bytes[..middle], &bytes[middle + 1..]);
            let listing = Listing::decode(Address { node, process })?;
            assert_eq!(listing.encode(), (node.to_vec(), process.to_vec()));
            Some(())
        });
    }
}
