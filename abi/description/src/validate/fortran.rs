//! What makes the Fortran part valid.

use super::{LARGEST_OBJECT, Verdict, file_name, identifier, library_path, require};
use crate::{Description, Fortran};

impl Fortran {
    /// Checks it as the Fortran part of `c`.
    pub(super) fn check(&self, c: &Description) -> Verdict {
        require!(
            self.logical_true != self.logical_false,
            "logical_true and logical_false are equal"
        );
        let (ours, theirs) = (&self.status, &c.status);
        let in_bytes =
            [ours.length, ours.source, ours.tag, ours.error].map(|it| it.saturating_mul(4));
        require!(
            in_bytes == [theirs.size, theirs.source, theirs.tag, theirs.error],
            "a status of Fortran must have the layout of C's, in integers of 4 bytes"
        );
        for (name, value) in &self.parameters {
            require!(
                c.constants.contains_key(name),
                "the Fortran parameter {name:?} is not among the constants"
            );
            require!(
                i32::try_from(*value).is_ok(),
                "{name} is {value} in Fortran, which does not fit an integer"
            );
        }
        for name in self.modules.symbols() {
            identifier("the Fortran symbol", name)?;
        }
        let blocks = self.common_blocks.iter().map(|(name, size)| (name, *size));
        let variables = self
            .modules
            .sentinels
            .iter()
            .map(|(name, it)| (name, it.size));
        let types = self.modules.types.iter().map(|(name, it)| (name, it.size));
        for (name, size) in blocks.chain(variables).chain(types) {
            identifier("the Fortran symbol", name)?;
            require!(
                (1..=LARGEST_OBJECT).contains(&size),
                "the size of {name} is {size}; it must be from 1 to {LARGEST_OBJECT}"
            );
        }
        for (name, sentinel) in &self.sentinels {
            identifier("the sentinel", name)?;
            let size = self.common_blocks.get(&sentinel.symbol);
            require!(
                size.is_some_and(|size| sentinel.offset < *size),
                "the sentinel {name} lies in no common block"
            );
        }
        let mut sonames: Vec<_> = c.library.sonames.iter().collect();
        for library in &self.libraries {
            require!(
                !library.sonames.is_empty(),
                "a Fortran library has no soname"
            );
            for soname in &library.sonames {
                file_name("the soname", soname)?;
                require!(
                    !sonames.contains(&soname),
                    "the soname {soname} is there twice"
                );
                sonames.push(soname);
            }
            library.path.as_deref().map_or(Ok(()), library_path)?;
        }
        Ok(())
    }
}
