//! Values of any length, as several of PMI's.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use muster_pmix::Status;

use super::Result;

const PIECE_BYTES: usize = 1020;
/// Ends each piece but the last. Neither Base64 nor an escaped word holds it.
const MORE: &str = "%+";

fn key_of(key: &str, index: usize) -> String {
    match index {
        0 => key.into(),
        _ => format!("{key}{MORE}{index}"),
    }
}

/// The keys and values for an ASCII word, last first: whoever finds `key` then finds all.
pub(super) fn split(key: &str, word: &str) -> impl Iterator<Item = (String, String)> {
    let count = word.len().div_ceil(PIECE_BYTES).max(1);
    (0..count).rev().map(move |index| {
        let rest = &word[index * PIECE_BYTES..];
        let piece = match index + 1 == count {
            true => rest.into(),
            false => format!("{}{MORE}", &rest[..PIECE_BYTES]),
        };
        (key_of(key, index), piece)
    })
}

/// Publishes all pieces or none, and says which. `publish` says whether a key was free. A piece that
/// stayed behind would turn away every later try.
pub(super) fn claim<E>(
    key: &str,
    word: &str,
    publish: impl Fn(&str, &str) -> Result<bool, E>,
    unpublish: impl Fn(&str) -> Result<(), E>,
) -> Result<bool, E> {
    for (count, (part, piece)) in split(key, word).enumerate() {
        if !publish(&part, &piece)? {
            let mut published = split(key, word).take(count);
            return (published.try_for_each(|(part, _)| unpublish(&part))).map(|()| false);
        }
    }
    Ok(true)
}

pub(super) fn join(
    key: &str,
    mut get: impl FnMut(&str) -> muster_pmi_client::Result<Option<String>>,
) -> Result<Option<String>> {
    let mut word = String::new();
    for index in 0.. {
        let Some(piece) = get(&key_of(key, index))? else {
            return Ok(None);
        };
        word += piece.strip_suffix(MORE).unwrap_or(&piece);
        if !piece.ends_with(MORE) {
            break;
        }
    }
    Ok(Some(word))
}

pub(super) fn encode(bytes: &[u8]) -> String {
    STANDARD_NO_PAD.encode(bytes)
}

pub(super) fn decode(word: &str) -> Result<Vec<u8>> {
    let bytes = STANDARD_NO_PAD.decode(word);
    Ok(bytes.map_err(|_| Status::ERR_UNPACK_FAILURE)?)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn a_long_word_gets_its_key_once_a_shorter_one_has_gone() {
        let taken = RefCell::new(BTreeSet::from([String::from("key")]));
        let try_to_claim = || {
            let publish = |key: &str, _: &str| Ok(taken.borrow_mut().insert(key.into()));
            let unpublish = |key: &str| taken.borrow_mut().remove(key).then_some(()).ok_or(());
            claim("key", &"a".repeat(3 * PIECE_BYTES), publish, unpublish)
        };
        assert_eq!(try_to_claim(), Ok(false));
        assert!(taken.borrow_mut().remove("key"));
        assert_eq!(try_to_claim(), Ok(true));
        assert_eq!(taken.borrow().len(), 3);
    }

    #[test]
    fn bytes_of_any_length_come_back_from_values_that_pmi_takes() {
        for length in [0, 1, 764, 765, 766, 1530, 10_000] {
            let bytes: Vec<u8> = (0..length).map(|index| (index * 7) as u8).collect();
            let pieces: Vec<_> = split("key", &encode(&bytes)).collect();
            assert_eq!(pieces.last().unwrap().0, "key");
            assert!(pieces.iter().all(|(_, piece)| piece.len() < 1024));
            let store = BTreeMap::from_iter(pieces);
            let word = join("key", |key| Ok(store.get(key).cloned())).unwrap();
            assert_eq!(decode(&word.unwrap()).unwrap(), bytes);
        }
    }

    #[test]
    fn fuzz_pieces() {
        fuzz::Fuzzer::new(["AAEC%+\nAwQ"]).text(|text| {
            let mut pieces = text.lines().map(String::from);
            let word = join("key", |_| Ok(pieces.next())).ok()??;
            assert_eq!(encode(&decode(&word).ok()?), word);
            Some(())
        });
    }
}
