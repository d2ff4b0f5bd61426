//! The job's store of keys and values.

use muster_pmi_wire::{
    PROCESS_SETS_KEY, ProcessSets, RESERVED_KEY_PREFIX, RankSet, Reply, Request, WireError,
};

use crate::handshake::Dialect;
use crate::link::pick;
use crate::{Client, Error, Result, TextKind};

impl Client {
    /// Stores a value, which the members of this rank's next barrier can get after it.
    ///
    /// With Muster's server it costs no round trip: it travels with the next request.
    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        self.store(key, value, false)
    }

    /// Like [`Client::put`], for a value that is only ever read with [`Client::get_from`]. With Muster's
    /// server, not even its key leaves the node unasked.
    pub fn put_unlisted(&self, key: &str, value: &str) -> Result<()> {
        self.store(key, value, true)
    }

    fn store(&self, key: &str, value: &str, is_unlisted: bool) -> Result<()> {
        self.check(TextKind::Key, key)?;
        self.check(TextKind::Value, value)?;
        if key.starts_with(RESERVED_KEY_PREFIX) {
            let rule = "keys that start with PMI_ belong to the launcher";
            return Err(Error::InvalidText {
                kind: TextKind::Key,
                text: key.into(),
                rule,
            });
        }
        let quiet = self.job.dialect == Dialect::Muster;
        let request = Request::Put {
            kvs_name: self.kvs_name(),
            key,
            value,
            quiet,
            unlisted: is_unlisted && quiet,
        };
        if quiet {
            return self.link.turn().queue(&request);
        }
        let stored =
            pick!(Reply::Put(outcome) => outcome.map_err(|why| Error::refused("put", why)));
        self.link.turn().ask(&request, stored)?
    }

    /// Fetches a value. It does not wait for one to be put.
    pub fn get(&self, key: &str) -> Result<Option<String>> {
        self.fetch(key, None)
    }

    /// Fetches a value that the rank `owner` has put. Muster's server asks that rank's node, so the
    /// two need not have been in a barrier together. The key must still be unique in the job.
    pub fn get_from(&self, owner: u32, key: &str) -> Result<Option<String>> {
        self.check_rank(owner)?;
        self.fetch(
            key,
            Some(owner).filter(|_| self.job.dialect == Dialect::Muster),
        )
    }

    fn fetch(&self, key: &str, owner: Option<u32>) -> Result<Option<String>> {
        self.check(TextKind::Key, key)?;
        let request = Request::Get {
            kvs_name: self.kvs_name(),
            key,
            owner,
        };
        self.link.turn().ask(
            &request,
            pick!(Reply::Get(value) => value.ok().map(str::to_owned)),
        )
    }

    /// The process sets that the launcher defines. Only Muster's has any.
    pub fn process_sets(&self) -> Result<Vec<(String, RankSet)>> {
        if self.job.dialect != Dialect::Muster {
            return Ok(Vec::new());
        }
        let text = self.get(PROCESS_SETS_KEY)?.unwrap_or_default();
        let sets = ProcessSets::parse(&text);
        Ok(sets
            .ok_or_else(|| WireError::malformed(&text, "it is no list of process sets"))?
            .0)
    }
}
