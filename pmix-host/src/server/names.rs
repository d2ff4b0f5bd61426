//! Published names, which are the launcher's own.
//!
//! Open MPI also connects jobs through them: each side publishes a note that lapses when it is read,
//! and waits for the other's.

use std::time::{Duration, Instant};

use muster_pmi_client::{Client, Error, escape, unescape};
use muster_pmix::{Status, Value};

use super::{Failure, Host, Pairs, Result, find, keep_trying, pieces};

/// Encloses the family of jobs at the start of a note. No escaped word holds it.
const NOTE: &str = "%!";
/// Starts a value that is no text.
const BYTES: &str = "%:";
const PERSIST_FIRST_READ: u8 = 1;

/// Text is as Muster's own library publishes it.
fn to_word(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(escape(text.as_bytes())),
        Value::Bytes(bytes) => Ok(format!("{BYTES}{}", escape(bytes))),
        _ => Err(Status::ERR_NOT_SUPPORTED.into()),
    }
}

fn from_word(word: &str) -> Value {
    match word.strip_prefix(BYTES) {
        Some(bytes) => Value::Bytes(unescape(bytes)),
        None => Value::String(String::from_utf8_lossy(&unescape(word)).into()),
    }
}

/// Says whether the name was free.
pub(super) fn post(client: &Client, name: &str, word: &str) -> Result<bool> {
    let publish = |name: &str, piece: &str| match client.publish_name(name, piece) {
        Err(Error::Refused { reason, .. }) if reason.starts_with("already") => Ok(false),
        outcome => outcome.map(|()| true),
    };
    let unpublish = |name: &str| client.unpublish_name(name);
    Ok(pieces::claim(name, word, publish, unpublish)?)
}

pub(super) fn read(client: &Client, name: &str) -> Result<Option<String>> {
    pieces::join(name, |name| client.lookup_name(name))
}

/// Removes a name that has been [`read`] as `word`, and says whether it was still there.
pub(super) fn withdraw(client: &Client, name: &str, word: &str) -> Result<bool> {
    let pieces: Vec<_> = pieces::split(name, word).collect();
    for (name, _) in pieces.iter().rev() {
        match client.unpublish_name(name) {
            Err(Error::Refused { .. }) => return Ok(false),
            outcome => outcome?,
        }
    }
    Ok(true)
}

impl Host {
    /// What the jobs of one launcher have in common.
    fn family(&self) -> &str {
        self.job.namespace().split('@').next().unwrap_or_default()
    }

    pub(super) fn publish(&self, rank: u32, pairs: &Pairs) -> Result<()> {
        let client = self.client(rank)?;
        let is_note = match find(pairs, "pmix.persist") {
            Some(Value::Persistence(kind)) => *kind == PERSIST_FIRST_READ,
            other => other.and_then(Value::as_u32) == Some(PERSIST_FIRST_READ.into()),
        };
        for (key, value) in pairs.iter().filter(|(key, _)| !key.starts_with("pmix.")) {
            let (name, word) = (escape(key.as_bytes()), to_word(value)?);
            if is_note {
                let word = format!("{NOTE}{}{NOTE}{word}", self.family());
                // Clients of one port take turns.
                keep_trying(|| Ok(post(client, &name, &word)?.then_some(())))?;
            } else if !post(client, &name, &word)? {
                return Err(Status::ERR_DUPLICATE_KEY.into());
            }
        }
        Ok(())
    }

    pub(super) fn look_up(&self, rank: u32, keys: &[Vec<u8>], options: &Pairs) -> Result<Pairs> {
        let client = self.client(rank)?;
        let waits = find(options, "pmix.wait").is_some_and(|it| *it != Value::Bool(false));
        let seconds = find(options, "pmix.timeout").and_then(Value::as_u32);
        let patience = seconds.filter(|&it| it > 0).map(u64::from);
        let deadline = patience.map(|seconds| Instant::now() + Duration::from_secs(seconds));
        let entry = |key: &Vec<u8>| {
            let word = keep_trying(|| match self.take(client, &escape(key))? {
                None if !waits => Err(Status::ERR_NOT_FOUND.into()),
                None if deadline.is_some_and(|it| it <= Instant::now()) => {
                    Err(Status::ERR_TIMEOUT.into())
                }
                word => Ok(word),
            })?;
            Ok((String::from_utf8_lossy(key).into(), from_word(&word)))
        };
        keys.iter().map(entry).collect()
    }

    /// Reads a name, and removes it if it is a note.
    fn take(&self, client: &Client, name: &str) -> Result<Option<String>> {
        let Some(word) = read(client, name)? else {
            return Ok(None);
        };
        match word.strip_prefix(NOTE).and_then(|it| it.split_once(NOTE)) {
            None => Ok(Some(word)),
            Some((family, text)) if family == self.family() => {
                Ok(withdraw(client, name, &word)?.then(|| text.into()))
            }
            Some(_) => Err(Failure::told(
                Status::ERR_NOT_SUPPORTED,
                "Open MPI programs can connect only under one mpiexec; start them together, with a \
                 colon between them",
            )),
        }
    }

    pub(super) fn unpublish(&self, rank: u32, keys: &[Vec<u8>]) -> Result<()> {
        let client = self.client(rank)?;
        for name in keys.iter().map(|key| escape(key)) {
            let word = read(client, &name)?.ok_or(Status::ERR_NOT_FOUND)?;
            if !withdraw(client, &name, &word)? {
                return Err(Status::ERR_NOT_FOUND.into());
            }
        }
        Ok(())
    }
}
