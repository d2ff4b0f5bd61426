//! The list of libraries that `ldconfig` keeps for the loader.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::{memchr, memmem};

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_BYTES: usize = 48;
const ENTRY_BYTES: usize = 24;

/// The file from its magic on, which is where its offsets count from.
pub(super) struct Cache(Vec<u8>);

impl Cache {
    /// Empty if the machine has none.
    pub fn read() -> Self {
        let mut bytes = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        // Before glibc 2.32, a list in an older format comes first.
        bytes.drain(..memmem::find(&bytes, MAGIC).unwrap_or(bytes.len()));
        Self(bytes)
    }

    /// The files of this name, for any architecture.
    pub fn paths<'a>(&'a self, name: &'a OsStr) -> impl Iterator<Item = &'a Path> {
        let count = number(&self.0, MAGIC.len()).unwrap_or(0);
        let entries = self.0.get(HEADER_BYTES..).unwrap_or_default();
        let entries = entries.chunks_exact(ENTRY_BYTES).take(count);
        entries.filter_map(|entry| {
            let key = self.0.get(number(entry, 4)?..)?;
            key.strip_prefix(name.as_bytes())?.strip_prefix(b"\0")?;
            let path = self.0.get(number(entry, 8)?..)?;
            Some(OsStr::from_bytes(&path[..memchr(0, path)?]).as_ref())
        })
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_library_is_listed_under_its_whole_name_only() {
        let cache = Cache::read();
        assert!(cache.paths("libc.so.6".as_ref()).any(Path::exists));
        assert_eq!(cache.paths("libc.so.".as_ref()).count(), 0);
    }

    #[test]
    fn fuzz_caches() {
        let numbers = [1, 0, 0, 0, 0, 0, 0, 0x303, 77, 72, 0, 0, 0].map(u32::to_ne_bytes);
        let sample = [MAGIC, numbers.as_flattened(), b"/lib/a.so\0"].concat();
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let found = Cache(bytes.into()).paths("a.so".as_ref()).count();
            (found > 0).then_some(())
        });
    }
}
