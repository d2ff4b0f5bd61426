//! Makes the file of `--profile` or `--report`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Never replaces a program. Hydra's `-profile` takes no value, so a command line that was written
/// for it has a program where the file should be.
pub(super) fn create(path: &Path) -> io::Result<File> {
    match is_program(path) {
        true => Err(io::Error::other(
            "it is a program; put the name of a file for the results after the flag",
        )),
        false => File::create(path),
    }
}

/// By its contents, since some file systems call every file executable.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    let mut read = || File::open(path)?.read_exact(&mut start);
    path.is_file() && read().is_ok() && matches!(&start, b"\x7fELF" | [b'#', b'!', ..])
}
