//! How a family's members share the Fortran part.

use std::collections::BTreeMap;

use crate::validate::{Verdict, require};
use crate::{Fortran, Modules};

impl Fortran {
    /// Adds what only `other` has. Where a string's length differs, this one's stays.
    pub(super) fn merge(&mut self, other: &Self) -> Verdict {
        for (name, theirs) in &other.sentinels {
            let ours = self
                .sentinels
                .entry(name.clone())
                .or_insert_with(|| theirs.clone());
            require!(ours == theirs, "the releases differ in Fortran's {name}");
        }
        for (name, theirs) in &other.parameters {
            let ours = self.parameters.entry(name.clone()).or_insert(*theirs);
            require!(
                ours == theirs || name.starts_with("MPI_MAX_"),
                "the releases differ in Fortran's {name}"
            );
        }
        for (name, theirs) in &other.common_blocks {
            let ours = self.common_blocks.entry(name.clone()).or_default();
            *ours = (*ours).max(*theirs);
        }
        for theirs in &other.libraries {
            let mut libraries = self.libraries.iter_mut();
            // There is one library for `mpif.h`, whatever its name.
            let twin = libraries.find(|ours| {
                ours.sonames == theirs.sonames
                    || !(ours.manglings.is_empty() || theirs.manglings.is_empty())
            });
            let Some(ours) = twin else {
                self.libraries.push(theirs.clone());
                continue;
            };
            ours.manglings.extend(&theirs.manglings);
            let new: Vec<_> = (theirs
                .sonames
                .iter()
                .filter(|it| !ours.sonames.contains(it))
                .cloned())
            .collect();
            ours.sonames.extend(new);
        }
        self.modules.merge(&other.modules);
        Ok(())
    }

    pub(super) fn forget_paths(&mut self) {
        for library in &mut self.libraries {
            library.path = None;
        }
    }
}

impl Modules {
    /// Adds what `other` has and this lacks.
    fn merge(&mut self, other: &Self) {
        fn fill<T: Clone>(ours: &mut BTreeMap<String, T>, theirs: &BTreeMap<String, T>) {
            for (symbol, value) in theirs {
                ours.entry(symbol.clone()).or_insert_with(|| value.clone());
            }
        }
        let (ours, theirs) = (&mut self.f08, other.f08.clone());
        ours.profiling_prefixes.extend(theirs.profiling_prefixes);
        ours.by_address.extend(theirs.by_address);
        ours.large_by_address.extend(theirs.large_by_address);
        ours.by_descriptor.extend(theirs.by_descriptor);
        ours.large_by_descriptor.extend(theirs.large_by_descriptor);
        ours.intel_descriptors |= theirs.intel_descriptors;
        for (role, symbols) in other.procedures.clone() {
            self.procedures.entry(role).or_default().extend(symbols);
        }
        fill(&mut self.sizes, &other.sizes);
        fill(&mut self.handles, &other.handles);
        fill(&mut self.sentinels, &other.sentinels);
        fill(&mut self.types, &other.types);
    }
}
