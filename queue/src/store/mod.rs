//! The queue's files, which are its whole state.
//!
//! ```text
//! HOST.UID/          one for each master, as a home directory may serve several
//!     locks          empty; see `locks`
//!     last-id        so that the number of a removed job is not used again
//!     7/job          the submission
//!     7/progress     see `progress`
//!     7/stdout, 7/stderr
//! ```
//!
//! A job is accepted when its directory, whole and on the disk, is renamed to its number.

mod envelope;
mod locks;
mod progress;
mod record;
#[cfg(test)]
mod tests;

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use muster_settings::{QUEUE_DIR, Settings, ownership};

use crate::JobId;
use crate::error::{Error, Result};
pub(crate) use envelope::{Flaw, Word};
pub(crate) use locks::{Locks, Role};
pub(crate) use progress::{Progress, ProgressFile};
pub(crate) use record::{End, Start, Submission};

const SUBMISSION: &str = "job";
const PROGRESS: &str = "progress";
pub(crate) const STREAMS: [&str; 2] = ["stdout", "stderr"];

/// Why a job's file is of no use. The file is left as it is.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("{} {}", .0.display(), .1)]
    Flawed(PathBuf, Flaw),
    #[error("cannot read {}: {}", .0.display(), muster_settings::text::reason(.1))]
    Inaccessible(PathBuf, io::Error),
}

pub(crate) struct Store {
    directory: PathBuf,
    pub locks: Locks,
}

impl Store {
    /// The directory of this user's queue on this machine.
    pub fn locate() -> Result<PathBuf> {
        let absolute = |name| Some(PathBuf::from(env::var_os(name)?)).filter(|p| p.is_absolute());
        // A server must start even if another setting has become bad.
        let root = match absolute(QUEUE_DIR.variable) {
            Some(root) => root,
            None => {
                let settings = Settings::load().map_err(|why| Error::Usage(why.to_string()))?;
                let state = || {
                    absolute("XDG_STATE_HOME").or(env::home_dir().map(|h| h.join(".local/state")))
                };
                let root = settings.text(&QUEUE_DIR).map(PathBuf::from);
                let root = root.or_else(|| Some(state()?.join("muster/queue")));
                root.ok_or(Error::Usage(
                    "there is no home directory for the queue\nhelp: set MUSTER_QUEUE_DIR".into(),
                ))?
            }
        };
        let root = std::path::absolute(&root).map_err(Error::file("find", &root))?;
        let host = nix::unistd::gethostname().unwrap_or_default();
        let host = host.to_string_lossy().replace('/', "_");
        let name = format!("{host}.{}", ownership::user());
        Ok(ownership::unclaimed(root.join(name)))
    }

    /// Opens a queue, and makes it if need be.
    pub fn create(directory: PathBuf) -> Result<Self> {
        if !directory.exists() {
            let made = private_directory().recursive(true).create(&directory);
            made.map_err(Error::file("make", &directory))?;
            directory.ancestors().skip(1).for_each(sync_directory);
        }
        Self::open(directory)
    }

    pub fn open(directory: PathBuf) -> Result<Self> {
        let found = fs::metadata(&directory).map_err(Error::file("open", &directory))?;
        // Whoever can write here, or turn a link elsewhere, can run commands as this user.
        let is_own = |it: &fs::Metadata| ownership::is_own(it) || it.is_symlink() && it.uid() == 0;
        let has_own_name = fs::symlink_metadata(&directory).is_ok_and(|it| is_own(&it));
        if !has_own_name || !is_own(&found) || found.mode() & 0o022 != 0 {
            return Err(Error::NotPrivate(directory));
        }
        let path = directory.join("locks");
        let file = private_file().create(true).open(&path);
        let locks = Locks(file.map_err(Error::file("open", &path))?);
        Ok(Self { directory, locks })
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn path(&self, id: JobId, file: &str) -> PathBuf {
        self.job_directory(id).join(file)
    }

    fn job_directory(&self, id: JobId) -> PathBuf {
        self.directory.join(id.to_string())
    }

    pub fn has(&self, id: JobId) -> bool {
        self.job_directory(id).exists()
    }

    /// In rising order.
    pub fn ids(&self) -> Result<Vec<JobId>> {
        let list = || -> io::Result<Vec<JobId>> {
            let mut ids = Vec::new();
            for entry in fs::read_dir(&self.directory)? {
                let name = entry?.file_name();
                let id = name.to_str().and_then(|name| name.parse::<JobId>().ok());
                ids.extend(id.filter(|id| *id.to_string() == name));
            }
            ids.sort_unstable();
            Ok(ids)
        };
        list().map_err(Error::file("read", &self.directory))
    }

    /// Stores the job whole or not at all.
    pub fn accept(&self, submission: &Submission) -> Result<JobId> {
        let _turn = self.locks.take(Role::Submitter)?;
        let highest = self.ids()?.pop().unwrap_or(0);
        let draft = self.directory.join("draft");
        let store = || -> io::Result<JobId> {
            // A submitter that was killed leaves its draft.
            let _ = fs::remove_dir_all(&draft);
            private_directory().create(&draft)?;
            let files = [
                (SUBMISSION, envelope::seal(submission) + "\n"),
                (PROGRESS, Progress::blank()),
            ];
            for (name, text) in files {
                let mut file = private_file().create_new(true).open(draft.join(name))?;
                file.write_all(text.as_bytes())?;
                file.sync_all()?;
            }
            for name in STREAMS {
                private_file().create_new(true).open(draft.join(name))?;
            }
            sync_directory(&draft);
            let id = self.next_id(highest)?;
            fs::rename(&draft, self.job_directory(id))?;
            sync_directory(&self.directory);
            Ok(id)
        };
        store().map_err(|cause| {
            let _ = fs::remove_dir_all(&draft);
            Error::file("store the job in", &self.directory)(cause)
        })
    }

    fn next_id(&self, highest: JobId) -> io::Result<JobId> {
        let path = self.directory.join("last-id");
        let file = private_file().create(true).open(&path)?;
        let last = envelope::open(&fs::read(path)?).unwrap_or(0);
        let id = highest.max(last).checked_add(1);
        let id = id.ok_or(io::Error::other("its job numbers are used up"))?;
        file.write_all_at((envelope::seal(&id) + "\n").as_bytes(), 0)?;
        file.sync_data().map(|()| id)
    }

    pub fn submission(&self, id: JobId) -> Result<Submission, Unreadable> {
        self.read(id, SUBMISSION, |bytes| {
            let submission = envelope::open::<Submission>(bytes)?;
            let has_command = !submission.command.is_empty();
            has_command.then_some(submission).ok_or(Flaw::Damaged)
        })
    }

    pub fn progress(&self, id: JobId) -> Result<Progress, Unreadable> {
        let read = || self.read(id, PROGRESS, Progress::decode);
        // A line that is being written looks damaged for an instant.
        let mut pauses = [1, 10, 100].into_iter();
        loop {
            match (read(), pauses.next()) {
                (Err(Unreadable::Flawed(_, Flaw::Damaged)), Some(pause)) => {
                    thread::sleep(Duration::from_millis(pause));
                }
                (result, _) => return result,
            }
        }
    }

    fn read<T>(
        &self,
        id: JobId,
        name: &str,
        decode: impl FnOnce(&[u8]) -> Result<T, Flaw>,
    ) -> Result<T, Unreadable> {
        let path = self.path(id, name);
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            if !ownership::is_own(&file.metadata()?) {
                return Err(io::Error::other("it belongs to another user"));
            }
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        match read() {
            Ok(bytes) => decode(&bytes).map_err(|flaw| Unreadable::Flawed(path, flaw)),
            Err(cause) => Err(Unreadable::Inaccessible(path, cause)),
        }
    }

    pub fn progress_file(&self, id: JobId) -> Result<ProgressFile> {
        let path = self.path(id, PROGRESS);
        let file = private_file().open(&path);
        file.map(ProgressFile).map_err(Error::file("write", &path))
    }

    /// For the job's keeper to write to.
    pub fn stream(&self, id: JobId, name: &str) -> Result<File> {
        let path = self.path(id, name);
        let file = private_file().create(true).append(true).open(&path);
        file.map_err(Error::file("write", &path))
    }

    /// Deletes a job that will not start or has ended.
    pub fn remove(&self, id: JobId) -> Result<()> {
        let _turn = self.locks.take(Role::Submitter)?;
        let (path, bin) = (self.job_directory(id), self.directory.join("removed"));
        let _ = fs::remove_dir_all(&bin);
        // So that nobody sees half a job. A full disk may refuse the new name.
        let path = fs::rename(&path, &bin).map_or(path, |()| bin);
        match fs::remove_dir_all(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::file("remove", &path)),
        }
    }
}

fn private_directory() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600);
    options
}

/// Some file systems cannot, and have no need to.
fn sync_directory(path: &Path) {
    let _ = File::open(path).and_then(|directory| directory.sync_all());
}
