//! Attributes: values that a program caches on an object (MPI-5.0 section 7.7).
//!
//! Communicators, datatypes and windows each embed an [`Attributes`]. Its type parameter is what the
//! callbacks are told about the object. A callback may call MPI, even on the same object, so the
//! store is never locked while one runs.

use std::sync::{Arc, Mutex};

use crate::Result;
use crate::lock::lock;

type CopyCallback<Owner> = dyn Fn(&Owner, usize) -> Result<Option<usize>> + Send + Sync;
type DeleteCallback<Owner> = dyn Fn(&Owner, usize) -> Result<()> + Send + Sync;

/// Names one attribute on any number of objects. It lives as long as any value stored under it.
pub struct AttributeKey<Owner>(Arc<Callbacks<Owner>>);

struct Callbacks<Owner> {
    copy: Box<CopyCallback<Owner>>,
    delete: Box<DeleteCallback<Owner>>,
}

impl<Owner> AttributeKey<Owner> {
    /// A new key. `copy` gives the value for a duplicate of the object, or none; `delete` is told of
    /// each value that goes away. An error from either fails the operation that called it.
    pub fn new(
        copy: impl Fn(&Owner, usize) -> Result<Option<usize>> + Send + Sync + 'static,
        delete: impl Fn(&Owner, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Callbacks {
            copy: Box::new(copy),
            delete: Box::new(delete),
        }))
    }

    /// Whether it has a clone, as it does while any object has a value under it.
    #[doc(hidden)]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl<Owner> Clone for AttributeKey<Owner> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<Owner> PartialEq for AttributeKey<Owner> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The attributes of one object, oldest first. Dropping it runs no callback: see [`Self::clear`].
pub struct Attributes<Owner>(Mutex<Vec<Entry<Owner>>>);

struct Entry<Owner> {
    key: AttributeKey<Owner>,
    value: usize,
    /// Its delete callback is running, and may read the value but not delete it again.
    is_leaving: bool,
}

impl<Owner> Default for Attributes<Owner> {
    fn default() -> Self {
        Self::new()
    }
}

impl<Owner> Attributes<Owner> {
    /// An empty store.
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// The value under `key`.
    pub fn get(&self, key: &AttributeKey<Owner>) -> Option<usize> {
        let entries = lock(&self.0);
        let found = entries.iter().find(|entry| entry.key == *key);
        found.map(|entry| entry.value)
    }

    /// Stores `value`, after deleting the one that was under `key`.
    pub fn set(&self, owner: &Owner, key: &AttributeKey<Owner>, value: usize) -> Result<()> {
        self.delete(owner, key)?;
        self.insert(key, value);
        Ok(())
    }

    /// Removes the value under `key`, if any. It stays if the key's callback fails.
    pub fn delete(&self, owner: &Owner, key: &AttributeKey<Owner>) -> Result<()> {
        let value = match lock(&self.0).iter_mut().rfind(|entry| entry.key == *key) {
            Some(entry) if !entry.is_leaving => {
                entry.is_leaving = true;
                entry.value
            }
            _ => return Ok(()),
        };
        let outcome = (key.0.delete)(owner, value);
        let mut entries = lock(&self.0);
        if let Some(index) = entries
            .iter()
            .rposition(|it| it.key == *key && it.is_leaving)
        {
            match outcome {
                Ok(()) => drop(entries.remove(index)),
                Err(_) => entries[index].is_leaving = false,
            }
        }
        outcome
    }

    /// Deletes every value, newest first, stopping at a callback that fails.
    pub fn clear(&self, owner: &Owner) -> Result<()> {
        while let Some(key) = self.newest() {
            self.delete(owner, &key)?;
        }
        Ok(())
    }

    /// Offers every value to its key's copy callback, and stores the results in `duplicate`.
    pub fn copy_to(&self, owner: &Owner, duplicate: &Self) -> Result<()> {
        let keys: Vec<_> = lock(&self.0).iter().map(|it| it.key.clone()).collect();
        for key in &keys {
            // An earlier callback may have changed or deleted this value.
            if let Some(value) = self.get(key)
                && let Some(copy) = (key.0.copy)(owner, value)?
            {
                duplicate.insert(key, copy);
            }
        }
        Ok(())
    }

    fn newest(&self) -> Option<AttributeKey<Owner>> {
        let entries = lock(&self.0);
        let staying = entries.iter().rfind(|entry| !entry.is_leaving);
        staying.map(|entry| entry.key.clone())
    }

    fn insert(&self, key: &AttributeKey<Owner>, value: usize) {
        let mut entries = lock(&self.0);
        entries.retain(|entry| entry.key != *key);
        entries.push(Entry {
            key: key.clone(),
            value,
            is_leaving: false,
        });
    }
}
