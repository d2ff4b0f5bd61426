//! Files that appear whole or not at all.
//!
//! Each is made under a temporary name and renamed into place, so a running job keeps the
//! library that it has mapped, and two writers of the same file do no harm to each other.

use std::borrow::Cow;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::error::{Result, unwritable};
use crate::sweeper::undisturbed;

/// A file, and its place in a tree.
pub(crate) struct Entry {
    path: PathBuf,
    content: Content,
}

enum Content {
    File { bytes: Bytes, mode: u32 },
    Link(PathBuf),
}

type Bytes = Cow<'static, [u8]>;

impl Entry {
    pub(crate) fn data(path: impl Into<PathBuf>, bytes: impl Into<Bytes>) -> Self {
        Self::file(path.into(), bytes.into(), 0o666)
    }

    pub(crate) fn executable(path: impl Into<PathBuf>, bytes: impl Into<Bytes>) -> Self {
        Self::file(path.into(), bytes.into(), 0o777)
    }

    /// The umask narrows `mode`.
    fn file(path: PathBuf, bytes: Bytes, mode: u32) -> Self {
        let content = Content::File { bytes, mode };
        Self { path, content }
    }

    pub(crate) fn link(path: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        let (path, content) = (path.into(), Content::Link(target.into()));
        Self { path, content }
    }

    /// Whether the tree has this entry, judged by its length alone.
    pub(crate) fn is_in(&self, root: &Path) -> bool {
        let path = root.join(&self.path);
        match &self.content {
            Content::File { bytes, .. } => {
                fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64)
            }
            Content::Link(target) => fs::read_link(path).is_ok_and(|to| to == *target),
        }
    }

    pub(crate) fn write_in(&self, root: &Path) -> Result<()> {
        let path = root.join(&self.path);
        let written = undisturbed(|| self.content.replace(&path));
        written.map_err(unwritable(path))
    }
}

impl Content {
    fn replace(&self, path: &Path) -> io::Result<()> {
        let directory = path.parent().expect("an entry is below its root");
        fs::create_dir_all(directory)?;
        let mut temporary = tempfile::Builder::new();
        temporary.prefix(".muster");
        match self {
            Self::File { bytes, mode } => {
                temporary.permissions(Permissions::from_mode(*mode));
                let mut file = temporary.tempfile_in(directory)?;
                file.write_all(bytes)?;
                file.as_file().sync_data()?;
                file.into_temp_path().persist(path)?;
            }
            Self::Link(target) => {
                let link = temporary.make_in(directory, |name| symlink(target, name))?;
                link.persist(path)?;
            }
        }
        Ok(())
    }
}
