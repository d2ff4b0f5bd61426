//! The line that says what kind of matrix follows.

use super::lines::Lines;
use super::numbers::quoted;

const HELP: &str = "help: the file must begin like `%%MatrixMarket matrix coordinate real general`";

#[derive(Clone, Copy)]
pub(super) struct Banner {
    /// Whether it lists every value, with no indices.
    pub(super) is_array: bool,
    pub(super) field: Field,
    pub(super) symmetry: Symmetry,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

impl Field {
    /// The real rows that stand for one of the file's.
    pub(super) fn block(self) -> usize {
        if self == Self::Complex { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    /// Where an array starts to list a column.
    pub(super) fn first_row(self, column: usize) -> usize {
        match self {
            Self::General => 0,
            Self::Symmetric | Self::Hermitian => column,
            Self::Skew => column + 1,
        }
    }
}

impl Banner {
    /// Skips any comments above it. Some collections write it with one `%`.
    pub(super) fn read(lines: &mut Lines) -> Result<Self, String> {
        while let Some(line) = lines.next()? {
            let mut words = line.trim_start_matches('%').split_whitespace();
            match words.next() {
                Some(first) if first.eq_ignore_ascii_case("MatrixMarket") => {
                    return Self::parse(words);
                }
                Some(_) if !line.starts_with('%') => {
                    return Err(format!("found {} before any banner\n{HELP}", quoted(line)));
                }
                _ => {}
            }
        }
        Err(format!("the file ends before any banner\n{HELP}"))
    }

    fn parse<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        choose(words.next(), "object", &[("matrix", ())])?;
        let formats = [("coordinate", false), ("array", true)];
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Integer),
            ("unsigned-integer", Field::Integer),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ];
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Hermitian),
        ];
        let banner = Self {
            is_array: choose(words.next(), "format", &formats)?,
            field: choose(words.next(), "field", &fields)?,
            symmetry: choose(words.next(), "symmetry", &symmetries)?,
        };
        if banner.is_array && banner.field == Field::Pattern {
            return Err("an array has values, so it cannot be a pattern\n\
                        help: write `coordinate`, or another field"
                .into());
        }
        Ok(banner)
    }
}

fn choose<T: Copy>(word: Option<&str>, what: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let choice = word.and_then(|word| choices.iter().find(|it| it.0.eq_ignore_ascii_case(word)));
    choice.map(|it| it.1).ok_or_else(|| {
        let found = word.map_or("missing".into(), quoted);
        let names: Vec<_> = choices.iter().map(|it| it.0).collect();
        format!(
            "the banner's {what} is {found}\nhelp: it may be {}",
            names.join(", ")
        )
    })
}
