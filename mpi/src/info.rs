//! Info objects: the hints that a program hands to MPI (MPI-5.0 chapter 10).
//!
//! Keys and values are kept byte for byte, since a value may be a path in any encoding.

use std::ffi::{OsStr, OsString};

use crate::{Result, error};

/// Pairs of a key and a value, in the order in which the keys were first set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(Vec<(OsString, OsString)>);

impl Info {
    /// The longest key in bytes. With its terminator it fits C's `MPI_MAX_INFO_KEY`.
    pub(crate) const MAX_KEY_LEN: usize = 255;
    /// The longest value in bytes.
    pub(crate) const MAX_VALUE_LEN: usize = 1024;

    /// An object with no keys.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Refuses a key that no object can hold.
    pub fn check_key(key: &OsStr) -> Result<()> {
        match key.len() {
            1..=Self::MAX_KEY_LEN => Ok(()),
            len => Err(error!(
                InfoKey,
                "an info key has 1 to {} bytes, and this one has {len}",
                Self::MAX_KEY_LEN
            )),
        }
    }

    /// Adds `key`, or replaces its value.
    pub fn set(&mut self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        Self::check_key(key)?;
        if value.len() > Self::MAX_VALUE_LEN {
            return Err(error!(
                InfoValue,
                "the value of info key {key:?} has {} bytes, and the limit is {}",
                value.len(),
                Self::MAX_VALUE_LEN
            ));
        }
        match self.position(key) {
            Some(index) => self.0[index].1 = value.into(),
            None => self.0.push((key.into(), value.into())),
        }
        Ok(())
    }

    /// The value of `key`.
    pub fn get(&self, key: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.position(key.as_ref()).map(|index| &*self.0[index].1)
    }

    /// The value of `key`, if it is `true` or `false` apart from spaces around it.
    pub(crate) fn get_bool(&self, key: &str) -> Option<bool> {
        self.get(key)?.to_str()?.trim().parse().ok()
    }

    /// Removes `key`, which must be there.
    pub fn delete(&mut self, key: impl AsRef<OsStr>) -> Result<()> {
        let key = key.as_ref();
        Self::check_key(key)?;
        let index = self.position(key);
        let index = index.ok_or_else(|| error!(InfoNokey, "the info object has no key {key:?}"))?;
        self.0.remove(index);
        Ok(())
    }

    /// The keys in order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &OsStr> {
        self.0.iter().map(|(key, _)| &**key)
    }

    fn position(&self, key: &OsStr) -> Option<usize> {
        self.keys().position(|known| known == key)
    }

    /// Muster's own answer to a query. A value past the limit is left out rather than cut.
    pub(crate) fn of<'a, V: Into<OsString>>(pairs: impl IntoIterator<Item = (&'a str, V)>) -> Self {
        let pairs = pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()));
        let fits = |(_, value): &(OsString, OsString)| value.len() <= Self::MAX_VALUE_LEN;
        Self(pairs.filter(fits).collect())
    }
}
