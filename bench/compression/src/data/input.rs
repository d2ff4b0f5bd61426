//! The user's file of values: raw, or `.npy`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{self, Path};

use muster_bench_kit::{Error, Result};
use muster_settings::text::reason;
use serde::{Deserialize, Serialize};

use super::{Precision, npy};

/// Far more than the header of any array of plain numbers.
const HEAD_BYTES: u64 = 1 << 17;

/// How files start that would otherwise pass for raw values.
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "a .npz or zip archive"),
    (b"\x1f\x8b\x08", "compressed with gzip"),
    (b"\x89HDF", "an HDF5 or netCDF file"),
    (b"CDF\x01", "a netCDF file"),
    (b"CDF\x02", "a netCDF file"),
    (b"CDF\x05", "a netCDF file"),
    (b"MATLAB", "a MATLAB file"),
];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) path: OsString,
    pub(crate) precision: Precision,
    pub(crate) values: u64,
    /// Of the first value, in bytes.
    offset: u64,
    is_big_endian: bool,
    /// It is raw, and its first values look like bytes of some other kind.
    pub(crate) is_suspect: bool,
}

impl Input {
    pub(crate) fn raw(path: OsString, precision: Precision, values: u64) -> Self {
        Self {
            path,
            precision,
            values,
            offset: 0,
            is_big_endian: false,
            is_suspect: false,
        }
    }

    /// `precision` is what the user says that the file holds.
    pub(crate) fn examine(path: &Path, precision: Option<Precision>) -> Result<Self> {
        let look = || {
            let facts = fs::metadata(path)?;
            if !facts.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let mut head = Vec::new();
            File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
            Ok((path::absolute(path)?.into(), head, facts.len()))
        };
        let (absolute, head, length) = look().map_err(|cause| {
            Error::Input(format!(
                "cannot read {}: {}",
                path.display(),
                reason(&cause)
            ))
        })?;
        let is_named_npy = path.extension().is_some_and(|end| end == "npy");
        let input = if head.starts_with(npy::MAGIC) {
            Self::of_npy(absolute, &head, length, precision)
        } else if let Some(format) = other_format(&head, length) {
            Err(format!(
                "it is {format}\nhelp: save one array as .npy, or its bare bytes"
            ))
        } else if is_named_npy {
            Err("it lacks the header of a .npy file\nhelp: if it is raw, rename it".into())
        } else {
            Self::of_raw(absolute, &head, length, precision)
        };
        input.map_err(|problem| Error::Input(format!("{}: {problem}", path.display())))
    }

    fn of_raw(path: OsString, head: &[u8], length: u64, precision: Option<Precision>) -> Outcome {
        let precision = precision.ok_or(
            "a raw file does not say what it holds\nhelp: add --type float or --type double",
        )?;
        let width = precision.bytes() as u64;
        match length % width {
            0 => Ok(Self {
                is_suspect: is_noise(head, precision),
                ..Self::raw(path, precision, length / width)
            }),
            rest => Err(format!(
                "its {length} bytes are {} {precision}s of {width} bytes, and {rest} more\n\
                 help: check --type, and that the file is whole and has no header",
                length / width
            )),
        }
    }

    fn of_npy(path: OsString, head: &[u8], length: u64, stated: Option<Precision>) -> Outcome {
        let npy::Header {
            length: offset,
            precision,
            is_big_endian,
            values,
        } = npy::header(head)?;
        if let Some(stated) = stated.filter(|&it| it != precision) {
            return Err(format!(
                "it holds {precision}s, and not {stated}s\nhelp: leave out --type"
            ));
        }
        let expected = u128::from(values) * precision.bytes() as u128;
        let found = length.saturating_sub(offset);
        if expected != found.into() {
            return Err(format!(
                "its header promises {values} {precision}s, or {expected} bytes, but {found} \
                 bytes follow\nhelp: save one array to it again"
            ));
        }
        Ok(Self {
            path,
            precision,
            values,
            offset,
            is_big_endian,
            is_suspect: false,
        })
    }

    pub(super) fn read(&self, part: Range<u64>) -> Result<Vec<f64>> {
        let values = File::open(&self.path).and_then(|file| self.read_from(&file, part));
        values.map_err(|cause| {
            Error::Input(format!(
                "rank 0 cannot read {}: {}\nhelp: put it where the first node sees it",
                self.path.display(),
                reason(&cause)
            ))
        })
    }

    pub(crate) fn read_from(&self, file: &File, part: Range<u64>) -> io::Result<Vec<f64>> {
        let width = self.precision.bytes();
        let mut bytes = vec![0; (part.end - part.start) as usize * width];
        file.read_exact_at(&mut bytes, self.offset + part.start * width as u64)?;
        if self.is_big_endian {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(self.precision.decode(&bytes))
    }
}

type Outcome = std::result::Result<Input, String>;

fn other_format(head: &[u8], length: u64) -> Option<&'static str> {
    let first_word = head
        .first_chunk()
        .map(|&it| u64::from(u32::from_le_bytes(it)));
    if head.is_empty() {
        Some("empty")
    } else if is_text(head) {
        Some("text")
    } else if first_word.is_some_and(|it| it > 0 && it + 8 == length) {
        Some("a Fortran record, with its length at both ends")
    } else {
        let format = OTHER_FORMATS.iter().find(|it| head.starts_with(it.0));
        format.map(|it| it.1)
    }
}

/// Swapped or shifted bytes give exponents from the whole range, and integers give tiny ones.
fn is_noise(head: &[u8], precision: Precision) -> bool {
    let usual = match precision {
        Precision::Float => 1e-30..1e30,
        Precision::Double => 1e-100..1e100,
    };
    let mut values = precision.decode(head);
    values.retain(|it| it.is_finite() && *it != 0.0);
    let extremes = values.iter().filter(|it| !usual.contains(&it.abs()));
    10 * extremes.count() > values.len()
}

/// Whether it has a digit, a separator, and no control character but white space.
fn is_text(head: &[u8]) -> bool {
    let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    let mut bytes = head.iter().filter(|&&byte| !(is_utf16 && byte == 0));
    let has_any = |marks: &[u8]| head.iter().any(|byte| marks.contains(byte));
    (has_any(b"\n\r") || head.is_ascii() && has_any(b" \t,;"))
        && head.iter().any(u8::is_ascii_digit)
        && bytes.all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;
    use npy::tests::file;

    fn read(name: &str, bytes: &[u8], precision: Option<Precision>) -> Result<Vec<f64>> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        fs::write(&path, bytes).unwrap();
        let input = Input::examine(&path, precision)?;
        input.read(1..input.values)
    }

    #[test]
    fn each_form_gives_the_same_values() {
        let values = [9.0, 1.5, -0.25];
        let (floats, doubles) = (
            Precision::Float.encode(&values),
            Precision::Double.encode(&values),
        );
        let big = values.map(f64::to_be_bytes).concat();
        for (name, bytes, precision) in [
            ("a.f32", floats.clone(), Some(Precision::Float)),
            ("a", doubles, Some(Precision::Double)),
            ("a.npy", file(1, "'<f4'", "(3,)", &floats), None),
            (
                "a.bin",
                file(3, "'>f8'", "(1, 3)", &big),
                Some(Precision::Double),
            ),
        ] {
            assert_eq!(
                read(name, &bytes, precision).unwrap(),
                [1.5, -0.25],
                "{name}"
            );
        }
    }

    #[test]
    fn a_constant_whose_bytes_are_printable_is_not_taken_for_text() {
        assert_eq!(0.7f32.to_le_bytes(), *b"333?");
        let values = read("a", b"333?333?", Some(Precision::Float));
        assert_eq!(values.unwrap(), [f64::from(0.7f32)]);
    }

    #[test]
    fn swapped_bytes_a_header_and_integers_are_suspect() {
        let values = Vec::from_iter((0..1000).map(|it| f64::from(it).sin()));
        let integers = Vec::from_iter((0..1000u64).flat_map(u64::to_le_bytes));
        for precision in [Precision::Float, Precision::Double] {
            let mut bytes = precision.encode(&values);
            assert!(!is_noise(&bytes, precision));
            assert!(is_noise(&bytes[2..], precision) && is_noise(&integers, precision));
            bytes.reverse();
            assert!(is_noise(&bytes, precision));
        }
    }

    #[test]
    fn a_wrong_length_or_kind_of_file_is_explained() {
        let double = Some(Precision::Double);
        let record = [&[8, 0, 0, 0], &1f64.to_le_bytes()[..], &[8, 0, 0, 0]].concat();
        for (name, bytes, precision, complaint) in [
            (
                "a",
                &[0; 20][..],
                double,
                "20 bytes are 2 doubles of 8 bytes, and 4 more",
            ),
            ("a", &[0; 16], None, "add --type"),
            ("a", &[], double, "it is empty"),
            ("a", b"1.5\r\n2\r\n", double, "it is text"),
            ("a", b"\xff\xfe1\0\n\x002\0", double, "it is text"),
            ("a", b"1.5,2.25", double, "it is text"),
            ("a", b"PK\x03\x04\0\0\0\0", double, ".npz"),
            ("a", &record, double, "a Fortran record"),
            ("a.npy", &[0; 16], double, "lacks the header"),
            (
                "a",
                &file(1, "'<f8'", "(3,)", &[0; 16]),
                None,
                "or 24 bytes, but 16 bytes follow",
            ),
            (
                "a",
                &file(1, "'<f4'", "(2,)", &[0; 8]),
                double,
                "floats, and not doubles",
            ),
        ] {
            let problem = read(name, bytes, precision).unwrap_err().to_string();
            assert!(problem.contains(complaint), "{problem}");
        }
    }

    #[test]
    fn fuzz_data_sets() {
        let values = Precision::Float.encode(&[9.0, 1.5, -0.25, 0.0]);
        let samples = [
            file(1, "'<f4'", "(4,)", &values),
            file(3, "'>f4'", "(2L, 2)", &values),
            values,
        ];
        fuzz::Fuzzer::new(samples).words(["f8", "i4"]).file(|path| {
            let input = Input::examine(path, Some(Precision::Float)).ok()?;
            assert_eq!(
                input.read(0..input.values).unwrap().len() as u64,
                input.values
            );
            Some(())
        });
    }
}
