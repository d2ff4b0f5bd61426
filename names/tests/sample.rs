//! Jobs of different releases share a directory, so its format must last.

use std::fs::{self, File};
use std::path::Path;

use muster_names::Directory;
use muster_settings::{NAME_DIR, Settings};

#[test]
fn a_name_of_version_1_is_found() {
    let place = tempfile::tempdir().unwrap();
    let samples = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("samples"));
    let sample = samples.unwrap().next().unwrap().unwrap();
    let listing = place.path().join(sample.file_name());
    fs::copy(sample.path(), &listing).unwrap();
    let publisher = File::options().write(true).open(listing).unwrap();
    publisher.lock().unwrap();

    let variable = (NAME_DIR.variable.into(), place.path().into());
    let settings = Settings::from_variables([variable]).unwrap();
    let directory = Directory::of(&settings, "another job").unwrap();
    assert_eq!(directory.look_up("ocean").as_deref(), Some("a port"));
}
