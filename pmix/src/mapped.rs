//! Which files another process has loaded. Its libpmix often lies where the loader does not look.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The start of the name of libpmix's file.
pub const FILE_NAME: &str = "libpmix.so";

/// The files that a process has mapped. Another user's process shows none.
#[derive(Default)]
pub struct Mapped(Vec<u8>);

impl Mapped {
    pub fn by(pid: u32) -> Self {
        Self(fs::read(format!("/proc/{pid}/maps")).unwrap_or_default())
    }

    /// The first whose name starts so. One that has been deleted, or is in a container, is no use.
    pub fn file(&self, start: &str) -> Option<&Path> {
        self.0.split(|&byte| byte == b'\n').find_map(|line| {
            let path = &line[line.iter().position(|&byte| byte == b'/')?..];
            let path = Path::new(OsStr::from_bytes(path));
            let is_named = path.file_name()?.as_bytes().starts_with(start.as_bytes());
            (is_named && path.exists()).then_some(path)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_own_name_and_must_exist() {
        let maps = "10-20 rw-p 0 00:00 0     [heap]\n\
                    20-30 r--p 0 08:01 7     /no such place/status\n\
                    30-40 r--p 0 08:01 8     /proc/self/status\n";
        let mapped = Mapped(maps.into());
        assert_eq!(mapped.file("stat"), Some("/proc/self/status".as_ref()));
        assert_eq!(mapped.file("self"), None);
        assert!(Mapped::by(std::process::id()).file("libc.so").is_some());
    }
}
