//! Reads Matrix Market files.
//!
//! A file is a `banner`, a line of sizes, and an entry on each further line. `lines` finds them among
//! comments and blank lines, and `numbers` reads their words.

mod banner;
mod lines;
mod numbers;

use std::cmp::Ordering;
use std::io::Read;

use crate::{Csr, MAX_ENTRIES, MAX_ROWS};
use banner::{Banner, Field, Symmetry};
use lines::Lines;

/// What is wrong, and how to mend it.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    pub(crate) line: usize,
    pub problem: String,
}

/// Reads a file, which may be compressed with gzip. Repeated entries are added. A complex entry
/// a + bi becomes the real block \[a -b; b a\], which multiplies as it does.
pub fn read(input: impl Read) -> Result<Csr, Error> {
    let mut lines = Lines::new(input).map_err(|problem| Error { line: 1, problem })?;
    parse(&mut lines).map_err(|problem| Error {
        line: lines.number().max(1),
        problem,
    })
}

fn parse(lines: &mut Lines) -> Result<Csr, String> {
    let banner = Banner::read(lines)?;
    let sizes = lines.next_data()?;
    let mut entries = Entries::new(
        banner,
        sizes.ok_or("the file ends before its line of sizes")?,
    )?;
    let (promised, size_line) = (entries.promised, lines.number());
    for found in 0..promised {
        entries.add(lines.next_data()?.ok_or_else(|| {
            format!(
                "the file ends after {found} of the {promised} entries that line {size_line} calls for\n\
                 help: check that it was not cut short"
            )
        })?)?;
    }
    if lines.next_data()?.is_some() {
        return Err(format!(
            "there are more entries than the {promised} that line {size_line} calls for\n\
             help: correct the sizes, or the symmetry in the banner"
        ));
    }
    let [height, width] = entries.sizes.map(|size| size * banner.field.block());
    let matrix = Csr::from_triplets(height, width, entries.triplets);
    check_sums(&matrix, banner.field.block())?;
    Ok(matrix)
}

/// Each value in the file is finite, but repeated ones have been added.
fn check_sums(matrix: &Csr, block: usize) -> Result<(), String> {
    for (row, mut entries) in matrix.rows().enumerate() {
        if let Some((column, _)) = entries.find(|(_, value)| !value.is_finite()) {
            let [row, column] = [row, column as usize].map(|index| index / block + 1);
            return Err(format!(
                "the entries of row {row}, column {column} add up to more than a double holds"
            ));
        }
    }
    Ok(())
}

struct Entries {
    banner: Banner,
    /// The rows and the columns.
    sizes: [usize; 2],
    promised: usize,
    /// Where an array's next value goes.
    cursor: [usize; 2],
    /// The side of the diagonal that a file with a symmetry has used so far.
    triangle: Option<Ordering>,
    triplets: Vec<(u32, u32, f64)>,
}

impl Entries {
    fn new(banner: Banner, line: &str) -> Result<Self, String> {
        let names = ["rows", "columns", "entries"];
        let words = numbers::words(line, &names[..if banner.is_array { 2 } else { 3 }])?;
        let sizes = [numbers::count(words[0])?, numbers::count(words[1])?];
        let [height, width] = sizes;
        let most = MAX_ROWS / banner.field.block();
        if sizes.iter().any(|size| !(1..=most).contains(size)) {
            return Err(format!(
                "the matrix is {height} by {width}, but rows and columns must number from 1 to {most}"
            ));
        }
        if banner.symmetry != Symmetry::General && height != width {
            return Err(format!(
                "the matrix is {height} by {width}, but only a square one can have a symmetry\n\
                 help: correct the sizes, or write `general` in the banner"
            ));
        }
        let promised = match banner.symmetry {
            _ if !banner.is_array => numbers::count(words[2])?,
            Symmetry::General => height * width,
            Symmetry::Skew => height * (height - 1) / 2,
            Symmetry::Symmetric | Symmetry::Hermitian => height * (height + 1) / 2,
        };
        if promised > MAX_ENTRIES {
            return Err(format!(
                "the matrix has {promised} entries, and the limit is {MAX_ENTRIES}"
            ));
        }
        Ok(Self {
            banner,
            sizes,
            promised,
            cursor: [banner.symmetry.first_row(0), 0],
            triangle: None,
            triplets: Vec::new(),
        })
    }

    fn add(&mut self, line: &str) -> Result<(), String> {
        let Banner {
            is_array,
            field,
            symmetry,
        } = self.banner;
        let names: &[&str] = match field {
            Field::Pattern => &["row", "column"],
            Field::Real | Field::Integer => &["row", "column", "value"],
            Field::Complex => &["row", "column", "real part", "imaginary part"],
        };
        let words = numbers::words(line, &names[if is_array { 2 } else { 0 }..])?;
        let ([row, column], words) = if is_array {
            (self.advance(), &words[..])
        } else {
            let index = |axis: usize| numbers::index(words[axis], names[axis], self.sizes[axis]);
            ([index(0)?, index(1)?], &words[2..])
        };
        let (real, imaginary) = match field {
            Field::Pattern => (1.0, 0.0),
            Field::Integer => (numbers::integer(words[0])?, 0.0),
            Field::Real => (numbers::real(words[0])?, 0.0),
            Field::Complex => (numbers::real(words[0])?, numbers::real(words[1])?),
        };
        if is_array && (real, imaginary) == (0.0, 0.0) {
            return Ok(());
        }
        self.put(row, column, (real, imaginary))?;
        let mirrored = match symmetry {
            Symmetry::General => return Ok(()),
            Symmetry::Symmetric => (real, imaginary),
            Symmetry::Skew => (-real, -imaginary),
            Symmetry::Hermitian => (real, -imaginary),
        };
        match row.cmp(&column) {
            Ordering::Equal if mirrored == (real, imaginary) => Ok(()),
            Ordering::Equal => Err("this entry is on the diagonal, which is zero in a skew-symmetric \
                 matrix and real in a Hermitian one\nhelp: correct it, or the symmetry in the banner"
                .into()),
            side if *self.triangle.get_or_insert(side) == side => self.put(column, row, mirrored),
            _ => Err("the file has entries on both sides of the diagonal, but with a symmetry it must \
                 list one side only\nhelp: if it lists the whole matrix, write `general` in the banner"
                .into()),
        }
    }

    /// An array lists its values column by column.
    fn advance(&mut self) -> [usize; 2] {
        let [row, column] = self.cursor;
        self.cursor = if row + 1 < self.sizes[0] {
            [row + 1, column]
        } else {
            [self.banner.symmetry.first_row(column + 1), column + 1]
        };
        [row, column]
    }

    fn put(&mut self, row: usize, column: usize, value: (f64, f64)) -> Result<(), String> {
        let (row, column, (real, imaginary)) = (row as u32, column as u32, value);
        if self.banner.field == Field::Complex {
            let block = [
                (0, 0, real),
                (0, 1, -imaginary),
                (1, 0, imaginary),
                (1, 1, real),
            ];
            let block =
                block.map(|(down, right, value)| (2 * row + down, 2 * column + right, value));
            self.triplets.extend(block);
        } else {
            self.triplets.push((row, column, real));
        }
        if self.triplets.len() > MAX_ENTRIES {
            return Err(format!(
                "written out in full, the matrix passes the limit of {MAX_ENTRIES} entries here"
            ));
        }
        Ok(())
    }
}
