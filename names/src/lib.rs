//! Service names that one user's jobs share through a directory, with no server.
//!
//! A name is a file that its publisher keeps locked. The kernel ends the lock with the process, so
//! an unlocked file is a lapsed name, and whoever next uses the directory removes it. Several jobs
//! may publish one name: each finds its own, and the others find the newest. Files of other users
//! do not count, and if one has the name that is wanted, a number is added to it.
//!
//! ```text
//! file name   v1.HASH-OF-SERVICE.HASH-OF-JOB
//! contents    SERVICE newline PORT
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use muster_settings::{NAME_DIR, Settings, ownership};
use siphasher::sip::SipHasher24;

/// Starts the name of every file of this format. No other file is touched.
const PREFIX: &str = "v1.";

/// Another process may sweep away a file that is not locked yet, or the empty directory.
const ATTEMPTS: usize = 16;

/// One job's view of the directory.
#[derive(Clone, Debug)]
pub struct Directory {
    path: PathBuf,
    /// Whether it is Muster's own, and so may go when it is empty.
    is_default: bool,
    job: u64,
}

/// A published name, which lasts until this is dropped or the process ends.
#[derive(Debug)]
pub struct Listing {
    path: PathBuf,
    removes_directory: bool,
    _locked: File,
}

fn hash(text: &str) -> u64 {
    SipHasher24::new().hash(text.as_bytes())
}

/// The part of a listing's file name that tells its service.
fn service_part(file_name: &str) -> Option<u64> {
    let (service, job) = file_name.strip_prefix(PREFIX)?.split_once('.')?;
    let job = job.split('.').next()?;
    let number = |text: &str| {
        u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16 && !text.starts_with('+'))
    };
    number(job).and(number(service))
}

/// What a listing's file holds. One that is still being written lacks its last newline.
fn service_and_port(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix('\n')?.split_once('\n')
}

impl Directory {
    /// The directory that the settings choose. `None` if they do not, and there is no home.
    pub fn of(settings: &Settings, job: &str) -> Option<Self> {
        let chosen = settings.text(&NAME_DIR).map(PathBuf::from);
        let is_default = chosen.is_none();
        let home = || std::env::var_os("HOME").filter(|home| !home.is_empty());
        let path = chosen.or_else(|| Some(Path::new(&home()?).join(".cache/muster/names")))?;
        Some(Self {
            // The process may change its directory later.
            path: std::path::absolute(path).ok()?,
            is_default,
            job: hash(job),
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn own_file(&self, service: &str) -> PathBuf {
        let (service, job) = (hash(service), self.job);
        ownership::unclaimed(self.path.join(format!("{PREFIX}{service:016x}.{job:016x}")))
    }

    /// Lists `service`, which is one line. `AlreadyExists` means that this job has done so before.
    pub fn publish(&self, service: &str, port: &str) -> io::Result<Listing> {
        self.sweep();
        let mut outcome = Err(ErrorKind::NotFound.into());
        for _ in 0..ATTEMPTS {
            outcome = self.try_publish(service, port);
            if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::NotFound) {
                break;
            }
        }
        outcome
    }

    fn try_publish(&self, service: &str, port: &str) -> io::Result<Listing> {
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path);
        made.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => ErrorKind::NotADirectory.into(),
            _ => error,
        })?;
        let path = self.own_file(service);
        // A port name is a secret.
        let mut options = File::options();
        let file = options
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        let listing = Listing {
            path,
            removes_directory: self.is_default,
            _locked: file,
        };
        let mut file = &listing._locked;
        file.lock()?;
        if file.metadata()?.nlink() == 0 {
            return Err(ErrorKind::NotFound.into());
        }
        file.write_all(format!("{service}\n{port}\n").as_bytes())?;
        // A network file system would otherwise keep it from other nodes.
        file.sync_data()?;
        Ok(listing)
    }

    /// The port under `service`.
    pub fn look_up(&self, service: &str) -> Option<String> {
        let (wanted, own) = (hash(service), self.own_file(service));
        let live = self.sweep().into_iter();
        let found = live
            .filter(|(_, it)| *it == wanted)
            .filter_map(|(path, _)| {
                let (mut file, mut text) = (File::open(&path).ok()?, String::new());
                file.read_to_string(&mut text).ok()?;
                let (name, port) = service_and_port(&text)?;
                // Another user may have taken the name since the sweep.
                let time = file.metadata().ok().filter(ownership::is_own)?;
                let time = time.modified().ok()?;
                (name == service).then(|| (path == own, time, port.to_owned()))
            });
        found.max().map(|(.., port)| port)
    }

    /// Removes the names that have lapsed, and returns the others with the hashes of their services.
    fn sweep(&self) -> Vec<(PathBuf, u64)> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let live = entries.filter_map(|entry| {
            let service = service_part(entry.file_name().to_str()?)?;
            let is_listing = |file: &fs::Metadata| file.is_file() && ownership::is_own(file);
            entry.metadata().ok().filter(is_listing)?;
            let (path, file) = (entry.path(), File::open(entry.path()).ok()?);
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => return Some((path, service)),
                // Its job may have withdrawn it and published it again since it was opened.
                Ok(()) if file.metadata().ok()?.nlink() > 0 => drop(fs::remove_file(&path)),
                _ => {}
            }
            None
        });
        let live: Vec<_> = live.collect();
        if live.is_empty() && self.is_default {
            let _ = fs::remove_dir(&self.path);
        }
        live
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // What cannot be removed now lapses, and is swept later.
        let _ = fs::remove_file(&self.path);
        if let Some(directory) = self.path.parent().filter(|_| self.removes_directory) {
            let _ = fs::remove_dir(directory);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(place: &Path, job: &str) -> Directory {
        let variable = (NAME_DIR.variable.into(), place.into());
        Directory::of(&Settings::from_variables([variable]).unwrap(), job).unwrap()
    }

    #[test]
    fn a_job_finds_its_own_name_first_and_another_jobs_otherwise() {
        let place = tempfile::tempdir().unwrap();
        let [one, two, three] = ["1", "2", "3"].map(|job| view(place.path(), job));
        let first = one.publish("ocean", "a").unwrap();
        let second = two.publish("ocean", "b").unwrap();
        let again = one.publish("ocean", "c").unwrap_err();
        assert_eq!(again.kind(), ErrorKind::AlreadyExists);
        assert_eq!(one.look_up("ocean").unwrap(), "a");
        assert_eq!(two.look_up("ocean").unwrap(), "b");
        drop(second);
        assert_eq!(three.look_up("ocean").unwrap(), "a");
        assert_eq!(three.look_up("ice"), None);
        drop(first);
        assert_eq!(fs::read_dir(place.path()).unwrap().count(), 0);
    }

    #[test]
    fn an_unlocked_name_is_swept_and_a_strangers_file_is_not() {
        let place = tempfile::tempdir().unwrap();
        let directory = view(place.path(), "1");
        let (lapsed, other) = (directory.own_file("ocean"), place.path().join("v1.2.3"));
        for path in [&lapsed, &other] {
            fs::write(path, "ocean\na\n").unwrap();
        }
        assert_eq!(directory.look_up("ocean"), None);
        assert!(!lapsed.exists() && other.exists());
    }

    #[test]
    fn fuzz_listings() {
        fuzz::Fuzzer::new(["ocean\nport\n"]).text(|text| {
            let (service, port) = service_and_port(text)?;
            assert_eq!(format!("{service}\n{port}\n"), text);
            Some(())
        });
    }

    #[test]
    fn fuzz_names_of_listings() {
        fuzz::Fuzzer::new(["v1.0123456789abcdef.fedcba9876543210.2"]).text(|text| {
            let start = format!("{PREFIX}{:016x}.", service_part(text)?);
            assert!(text.to_lowercase().starts_with(&start));
            Some(())
        });
    }
}
