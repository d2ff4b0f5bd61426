//! What a program or a language binding attaches to a type without changing its meaning.

use super::{Datatype, Kind, predefined};
use crate::{lock, name};
use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::Mutex;

/// The named types that the program has renamed, by code.
static RENAMED: Mutex<BTreeMap<usize, OsString>> = Mutex::new(BTreeMap::new());

/// The changeable part of a derived type.
#[derive(Default)]
pub(super) struct Labels {
    name: OsString,
    keepsake: Option<Box<dyn Any + Send>>,
}

impl Datatype {
    /// The name. At first it is empty, or for a named type the standard's, such as `MPI_INT`.
    pub fn name(&self) -> OsString {
        if let Kind::Derived(derived) = self.kind() {
            return lock(&derived.labels).name.clone();
        }
        let renamed = lock(&RENAMED).get(&self.identity()).cloned();
        renamed.unwrap_or_else(|| predefined::name(self.identity()).unwrap_or_default().into())
    }

    /// Sets the name, cut to 127 bytes and without trailing spaces.
    pub fn set_name(&self, name: impl AsRef<OsStr>) {
        let name = name::kept(name.as_ref());
        match self.kind() {
            Kind::Derived(derived) => lock(&derived.labels).name = name,
            Kind::Predefined(_) => drop(lock(&RENAMED).insert(self.identity(), name)),
        }
    }

    /// Stores a value that is dropped with this derived type, and returns the one stored before.
    #[doc(hidden)]
    pub fn replace_keepsake(
        &self,
        keepsake: Option<Box<dyn Any + Send>>,
    ) -> Option<Box<dyn Any + Send>> {
        match self.kind() {
            Kind::Derived(derived) => {
                std::mem::replace(&mut lock(&derived.labels).keepsake, keepsake)
            }
            Kind::Predefined(_) => keepsake,
        }
    }
}
