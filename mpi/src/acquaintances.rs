//! The processes that this one has been introduced to, which no launcher can tell it about.
//!
//! Each is known by its [`Card`]. Whoever holds a group can reach its members, so a world's cards
//! are kept while any group names it. A process that meets no other world never takes the lock.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use muster_shm::Address;
use rustc_hash::FxHashMap;

use crate::{ProcessId, WorldId, lock};

/// All that another job needs to know of a process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Card {
    pub process: ProcessId,
    pub inbox: Address,
    /// Equal for processes that compete for the same CPUs.
    pub machine: u64,
    /// Equal for processes that can share memory.
    pub node: u64,
    /// How many ranks its world has on that machine.
    pub crowd: u32,
    /// How often it has said farewell to its partners.
    pub farewells: u32,
    pub host: String,
    /// The name of its transport and its address there, or nothing if it has not started one.
    pub transport: String,
    pub network_address: Vec<u8>,
}

impl Card {
    /// Cards can be joined end to end, and be followed by zeros.
    pub fn encode(&self) -> Vec<u8> {
        let numbers = [
            self.process.world.0,
            self.process.rank.into(),
            self.machine,
            self.node,
            self.crowd.into(),
            self.farewells.into(),
        ];
        let mut bytes = vec![1];
        bytes.extend(numbers.map(u64::to_le_bytes).as_flattened());
        bytes.extend(self.inbox.to_bytes());
        for text in [
            self.host.as_bytes(),
            self.transport.as_bytes(),
            &self.network_address,
        ] {
            bytes.extend((text.len() as u16).to_le_bytes());
            bytes.extend(text);
        }
        bytes
    }

    /// `None` if the bytes are not whole cards.
    pub fn decode_all(mut bytes: &[u8]) -> Option<Vec<Self>> {
        let mut cards = Vec::new();
        while let Some((&mark, rest)) = bytes.split_first() {
            bytes = rest;
            if mark != 0 {
                cards.push(Self::decode(&mut bytes)?);
            }
        }
        Some(cards)
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let numbers: [[u8; 8]; 6] = bytes.split_off(..48)?.as_chunks().0.try_into().ok()?;
        let [world, rank, machine, node, crowd, farewells] = numbers.map(u64::from_le_bytes);
        let inbox = Address::from_bytes(bytes.split_off(..Address::BYTES)?.try_into().ok()?);
        let mut text = || {
            let length = u16::from_le_bytes(bytes.split_off(..2)?.try_into().ok()?);
            Some(bytes.split_off(..usize::from(length))?.to_vec())
        };
        Some(Self {
            process: ProcessId {
                world: WorldId(world),
                rank: rank.try_into().ok()?,
            },
            inbox,
            machine,
            node,
            crowd: crowd.try_into().ok()?,
            farewells: farewells.try_into().ok()?,
            host: String::from_utf8(text()?).ok()?,
            transport: String::from_utf8(text()?).ok()?,
            network_address: text()?,
        })
    }
}

/// Keeps a world from being forgotten.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hold(Arc<()>);

#[derive(Default)]
struct World {
    cards: FxHashMap<u32, Card>,
    /// How many ranks it has, by machine.
    crowds: FxHashMap<u64, u32>,
    hold: Hold,
}

static WORLDS: Mutex<BTreeMap<WorldId, World>> = Mutex::new(BTreeMap::new());
static ANY: AtomicBool = AtomicBool::new(false);

/// Whether this process has ever been introduced to another.
#[inline]
pub(crate) fn any() -> bool {
    ANY.load(Ordering::Acquire)
}

/// Files the cards. Their worlds may be forgotten again once the result is dropped.
#[must_use]
pub(crate) fn learn(cards: &[Card]) -> Vec<Hold> {
    let (mut worlds, mut holds) = (lock(&WORLDS), BTreeMap::new());
    for card in cards {
        let world = worlds.entry(card.process.world).or_default();
        holds.insert(card.process.world, world.hold.clone());
        world.crowds.insert(card.machine, card.crowd);
        // Another thread's introduction may have been newer.
        let known = world.cards.get(&card.process.rank);
        if known.is_none_or(|known| known.network_address.len() <= card.network_address.len()) {
            world.cards.insert(card.process.rank, card.clone());
        }
    }
    ANY.store(true, Ordering::Release);
    holds.into_values().collect()
}

/// Holds those of `named` that are known.
pub(crate) fn hold(named: impl Iterator<Item = WorldId>) -> Vec<Hold> {
    if !any() {
        return Vec::new();
    }
    let mut named: Vec<_> = named.collect();
    named.sort_unstable();
    named.dedup();
    let worlds = lock(&WORLDS);
    let known = named.iter().filter_map(|world| worlds.get(world));
    known.map(|world| world.hold.clone()).collect()
}

/// Reads the card of `process`, if it has given one.
pub(crate) fn with_card<R>(process: ProcessId, read: impl FnOnce(&Card) -> R) -> Option<R> {
    let worlds = any().then(|| lock(&WORLDS))?;
    worlds
        .get(&process.world)?
        .cards
        .get(&process.rank)
        .map(read)
}

/// How many ranks `world` is known to have on `machine`.
pub(crate) fn crowd(world: WorldId, machine: u64) -> u32 {
    let crowd = |world: &World| world.crowds.get(&machine).copied();
    lock(&WORLDS).get(&world).and_then(crowd).unwrap_or(0)
}

/// Forgets the worlds that nothing holds, where `release` agrees.
pub(crate) fn forget(mut release: impl FnMut(WorldId) -> bool) {
    lock(&WORLDS).retain(|&id, world| Arc::strong_count(&world.hold.0) > 1 || !release(id));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promised_cards_survive_padding_and_a_cut_one_is_refused() {
        let card = Card {
            process: ProcessId {
                world: WorldId(u64::MAX),
                rank: 7,
            },
            inbox: Address::from_bytes([3; Address::BYTES]),
            machine: 1,
            node: 2,
            crowd: 4,
            farewells: 5,
            host: "node1".into(),
            transport: "tcp".into(),
            network_address: vec![0, 9, 0],
        };
        let bytes = card.encode();
        fuzz::pin_bytes(muster_shm::PROTOCOL, "cards", [&bytes]);
        let joined = [&bytes[..], &[0; 3], &bytes].concat();
        assert_eq!(Card::decode_all(&joined), Some(vec![card; 2]));
        assert_eq!(Card::decode_all(&bytes[..bytes.len() - 1]), None);
    }

    #[test]
    fn fuzz_cards() {
        let texts = b"\x05\0node1\x03\0tcp\x02\0\0\x09\0\0";
        let sample = [&[1][..], &[0; 48 + Address::BYTES], texts].concat();
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let cards = Card::decode_all(bytes)?;
            let again = Vec::from_iter(cards.iter().flat_map(Card::encode));
            assert_eq!(Card::decode_all(&again), Some(cards));
            Some(())
        });
    }

    #[test]
    fn fuzz_inbox_addresses() {
        fuzz::Fuzzer::new(["1f40.5.89abcdef01234567.100000"]).text(|text| {
            let address = Address::parse(text)?;
            assert_eq!(Address::parse(&address.to_string()), Some(address));
            assert_eq!(Address::from_bytes(address.to_bytes()), address);
            Some(())
        });
    }
}
