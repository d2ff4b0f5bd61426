//! Telling this user's files from other users', in directories where all can write.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The user whose files this process makes.
pub fn user() -> u32 {
    // SAFETY: `geteuid` touches no memory and cannot fail.
    unsafe { libc::geteuid() }
}

pub fn is_own(file: &Metadata) -> bool {
    file.uid() == user()
}

/// `wanted`, or `wanted.1`, `wanted.2`... where other users have taken the names before it. A name
/// that this user already has comes first, so the choice outlasts whatever forced it.
///
/// It makes nothing. Whoever then makes the file must still check that it is the user's own.
pub fn unclaimed(wanted: PathBuf) -> PathBuf {
    unclaimed_for(user(), wanted, |path| {
        Some(fs::symlink_metadata(path).ok()?.uid())
    })
}

fn unclaimed_for(user: u32, wanted: PathBuf, owner: impl Fn(&Path) -> Option<u32>) -> PathBuf {
    let is_shared = |parent: &&Path| fs::metadata(parent).is_ok_and(|it| it.mode() & 0o022 != 0);
    let parent = wanted.parent().filter(is_shared);
    let Some(parent) = parent.filter(|_| owner(&wanted) != Some(user)) else {
        return wanted;
    };
    let numbered = |number: u64| match number {
        0 => wanted.clone(),
        _ => wanted.with_added_extension(number.to_string()),
    };
    let own_number = |entry: fs::DirEntry| {
        let path = entry.path();
        let number = path.extension()?.to_str()?.parse().ok()?;
        (path == numbered(number) && owner(&path) == Some(user)).then_some(number)
    };
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let is_unclaimed = |number: &u64| owner(&numbered(*number)).is_none_or(|it| it == user);
    let number = entries.filter_map(own_number).min();
    numbered(number.or_else(|| (0..).find(is_unclaimed)).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// The choice of user 1 in a directory with these names and owners.
    fn choice(mode: u32, files: &[(&str, u32)]) -> String {
        let parent = tempfile::tempdir().unwrap();
        fs::set_permissions(&parent, fs::Permissions::from_mode(mode)).unwrap();
        for (name, owner) in files {
            fs::write(parent.path().join(name), owner.to_string()).unwrap();
        }
        let owner = |path: &Path| fs::read_to_string(path).ok()?.parse().ok();
        let path = unclaimed_for(1, parent.path().join("host.1"), owner);
        path.file_name().unwrap().display().to_string()
    }

    #[test]
    fn the_names_of_other_users_are_passed_over() {
        assert_eq!(choice(0o1777, &[]), "host.1");
        assert_eq!(choice(0o1777, &[("host.1", 1), ("host.1.1", 1)]), "host.1");
        assert_eq!(
            choice(0o1777, &[("host.1", 2), ("host.1.1", 3)]),
            "host.1.2"
        );
    }

    #[test]
    fn a_name_is_kept_when_those_before_it_become_free() {
        let files = [("host.1.7", 1), ("host.1.2", 2), ("other.1.3", 1)];
        assert_eq!(choice(0o1777, &files), "host.1.7");
    }

    #[test]
    fn in_a_private_directory_a_foreign_name_is_left_to_the_caller() {
        assert_eq!(choice(0o700, &[("host.1", 2)]), "host.1");
    }
}
