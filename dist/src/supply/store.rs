//! The adapters onto other MPIs that this user has had built.
//!
//! ```text
//! ~/.cache/muster/adapters/BUILD/MPICC/   for one build of Muster, and one path of an mpicc
//!     lock
//!     STAMP.seen                          a SHELF, and the path of the MPI's library
//!     SHELF/description.toml              named by a hash of its text
//!     SHELF/mpich/libmpi.so.12 ...        an adapter
//!     SHELF/openmpi-c/libmpi.so.40        a link, for the MPI's own ABI
//! ```
//!
//! STAMP is a hash of the sizes and times of the library and the `mpicc`. A changed MPI, or another
//! at the same path on another node, therefore gets a record of its own. Everything appears by a
//! rename and then never changes, so readers take no lock, and a running job loses nothing. The
//! lock only saves work.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, ffi::OsStr};

use muster_settings::text::reason;
use tempfile::TempDir;

use crate::error::{Error, Result, unwritable};
use crate::files::Entry;
use crate::{payload, tree};

pub(super) const DESCRIPTION: &str = "description.toml";
const LOCK: &str = "lock";
const RECORD_EXTENSION: &str = "seen";

pub(super) struct Store {
    directory: PathBuf,
    mpicc: PathBuf,
}

/// The shelf of an MPI, and its C library.
pub(super) struct Found {
    pub shelf: PathBuf,
    pub library: PathBuf,
}

/// A directory for unfinished work, and the right to do it.
pub(super) struct Workshop {
    directory: TempDir,
    _lock: File,
}

impl Store {
    pub fn open(mpicc: &Path) -> Result<Self> {
        let help = "name the C compiler wrapper of an MPI, such as /opt/mpich/bin/mpicc";
        match fs::metadata(mpicc) {
            Ok(file) if file.is_file() => {}
            Ok(_) => return Err(Error::Usage(format!("it is not a file; {help}"))),
            Err(error) => return Err(Error::Usage(format!("{}; {help}", reason(&error)))),
        }
        let home = tree::cache_home().and_then(|home| {
            fs::create_dir_all(&home).ok()?;
            let private = tree::private_directory(home.join("muster"));
            private.and_then(|cache| Self::within(&cache, mpicc)).ok()
        });
        home.map_or_else(|| Self::within(&tree::temporary_home()?, mpicc), Ok)
    }

    fn within(cache: &Path, mpicc: &Path) -> Result<Self> {
        let directory = cache.join("adapters").join(payload::build_id());
        let directory = directory.join(digest(mpicc));
        tree::check_searchable(&directory)?;
        fs::create_dir_all(&directory).map_err(unwritable(&directory))?;
        let mpicc = mpicc.into();
        Ok(Self { directory, mpicc })
    }

    /// This one, or else the temporary one: a home may be read-only on some nodes alone.
    pub fn writable(self) -> Result<Self> {
        match File::create(self.directory.join(LOCK)) {
            Ok(_) => Ok(self),
            Err(_) => Self::within(&tree::temporary_home()?, &self.mpicc),
        }
    }

    /// The shelf for the MPI as it is now.
    pub fn find(&self) -> Option<Found> {
        let files = fs::read_dir(&self.directory).ok()?.flatten();
        let records = files.map(|file| file.path());
        let mut records = records.filter(|it| it.extension() == Some(RECORD_EXTENSION.as_ref()));
        records.find_map(|record| {
            let text = fs::read(&record).ok()?;
            let mut lines = text.split(|&byte| byte == b'\n').map(OsStr::from_bytes);
            let shelf = self.directory.join(lines.next()?);
            let library = PathBuf::from(lines.next()?);
            let is_current = record.file_stem()? == &*self.stamp(&library);
            (is_current && shelf.join(DESCRIPTION).exists()).then_some(Found { shelf, library })
        })
    }

    pub fn make_shelf(&self, description: &str) -> Result<PathBuf> {
        let shelf = self.directory.join(digest(description));
        Entry::data(DESCRIPTION, description.as_bytes().to_vec()).write_in(&shelf)?;
        Ok(shelf)
    }

    /// From now on the shelf is found, for as long as the MPI stays as it is.
    pub fn record(&self, shelf: &Path, library: &Path) -> Result<()> {
        let lines = [shelf.file_name().unwrap_or_default(), library.as_os_str()];
        let name = format!("{}.{RECORD_EXTENSION}", self.stamp(library));
        Entry::data(name, lines.map(OsStr::as_bytes).join(&b'\n')).write_in(&self.directory)
    }

    fn stamp(&self, library: &Path) -> String {
        let state = |path: &Path| {
            let file = fs::metadata(path).ok()?;
            let target = fs::canonicalize(path).ok()?;
            Some((target, file.len(), file.modified().ok()?))
        };
        let states = [library, &self.mpicc].map(state);
        // Where one wrapper serves several MPIs, the loaded modules choose among them.
        digest((states, env::var_os("LOADEDMODULES")))
    }

    /// Waits for other builders, and clears away what killed ones have left. From then on, this
    /// process and its compilers keep their temporary files there.
    pub fn enter_workshop(&self) -> Result<Workshop> {
        let path = self.directory.join(LOCK);
        let lock = File::create(&path).map_err(unwritable(&path))?;
        // Some cluster file systems lock within a node only, and some not at all.
        let host = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
        let prefix = format!(".workshop-{}-", digest(host));
        if lock.lock().is_ok() {
            let files = fs::read_dir(&self.directory)
                .into_iter()
                .flatten()
                .flatten();
            for file in files.filter(|it| it.file_name().as_bytes().starts_with(prefix.as_bytes()))
            {
                let _ = fs::remove_dir_all(file.path());
            }
        }
        let directory = TempDir::with_prefix_in(prefix, &self.directory);
        let directory = directory.map_err(unwritable(&self.directory))?;
        // SAFETY: the command has no other thread yet.
        unsafe { env::set_var("TMPDIR", directory.path()) };
        Ok(Workshop {
            directory,
            _lock: lock,
        })
    }
}

impl Workshop {
    /// Has `fill` make a directory, which then becomes `place` unless another has by then.
    pub fn deliver(&self, place: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let draft = self.directory.path().join(digest(place));
        fs::create_dir(&draft).map_err(unwritable(&draft))?;
        fill(&draft)?;
        // After a crash, the name must not have reached the disk without the contents.
        for file in fs::read_dir(&draft).into_iter().flatten().flatten() {
            if file.file_type().is_ok_and(|kind| kind.is_file()) {
                let synced = File::open(file.path()).and_then(|file| file.sync_data());
                synced.map_err(unwritable(&draft))?;
            }
        }
        match fs::rename(&draft, place) {
            Err(error) if !place.exists() => Err(unwritable(place)(error)),
            _ => Ok(()),
        }
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
