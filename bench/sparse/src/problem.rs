//! The matrix of the finest level.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, ValueHint, value_parser};
use muster_bench_kit::{Error, Result};
use muster_settings::text::reason;
use muster_sparse::{Csr, MAX_ENTRIES, MAX_ROWS, Matrix, Stencil, Team, market};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ANISOTROPIC: &str = "anisotropic";
const TWENTY_SEVEN_POINT: &str = "27-point";

#[derive(Serialize, Deserialize)]
pub(crate) enum Problem {
    Anisotropic {
        size: usize,
        epsilon: f64,
        angle: f64,
    },
    TwentySevenPoint {
        size: usize,
    },
    /// The name is as the user gave it, and the path is what rank 0 opens.
    File {
        name: String,
        path: OsString,
    },
}

pub(crate) fn options() -> [Arg; 5] {
    let option =
        |name: &'static str, value: &'static str| Arg::new(name).long(name).value_name(value);
    let number = |least: f64, most: f64| {
        move |text: &str| {
            let number = text.parse().ok().filter(|it| (least..=most).contains(it));
            number.ok_or(format!("it must be a number from {least} to {most}"))
        }
    };
    [
        option("problem", "NAME")
            .value_parser([TWENTY_SEVEN_POINT, ANISOTROPIC])
            .default_value(TWENTY_SEVEN_POINT)
            .help("A Laplacian on a cube, or rotated anisotropic diffusion on a square"),
        option("size", "N")
            .value_parser(value_parser!(u32).range(1..))
            .help("Points along each side of the grid [default: 40 for the cube, 256 for the square]"),
        option("epsilon", "X")
            .value_parser(number(0.0, 1.0))
            .allow_negative_numbers(true)
            .help("The weak diffusion of the anisotropic problem, as a share of the strong [default: 0.001]"),
        option("angle", "DEGREES")
            .value_parser(number(-360.0, 360.0))
            .allow_negative_numbers(true)
            .help("The direction of its strong diffusion [default: 45]"),
        option("matrix", "FILE")
            .value_parser(value_parser!(PathBuf))
            .value_hint(ValueHint::FilePath)
            .conflicts_with_all(["problem", "size", "epsilon", "angle"])
            .help("Take the matrix from this Matrix Market file, which may be compressed with gzip"),
    ]
}

impl Problem {
    pub(crate) fn of(options: &ArgMatches) -> Result<Self> {
        if let Some(path) = options.get_one::<PathBuf>("matrix") {
            read(path)?;
            let absolute = path
                .canonicalize()
                .map_err(|it| unreadable(path, &reason(&it)))?;
            return Ok(Self::File {
                name: path.display().to_string(),
                path: absolute.into(),
            });
        }
        let [epsilon, angle] =
            ["epsilon", "angle"].map(|name| options.get_one::<f64>(name).copied());
        if options
            .get_one::<String>("problem")
            .is_some_and(|it| it == ANISOTROPIC)
        {
            return Ok(Self::Anisotropic {
                size: side(options, 256, 2)?,
                epsilon: epsilon.unwrap_or(0.001),
                angle: angle.unwrap_or(45.0),
            });
        }
        if epsilon.or(angle).is_some() {
            return Err(Error::Input(format!(
                "the {TWENTY_SEVEN_POINT} problem has no --epsilon or --angle\nhelp: add --problem {ANISOTROPIC}"
            )));
        }
        let size = side(options, 40, 3)?;
        Ok(Self::TwentySevenPoint { size })
    }

    /// Collective.
    pub(crate) fn matrix(&self, team: &impl Team) -> Result<Matrix> {
        let stencil = match *self {
            Self::Anisotropic {
                size,
                epsilon,
                angle,
            } => Stencil::anisotropic(size, epsilon, angle),
            Self::TwentySevenPoint { size } => Stencil::twenty_seven_point(size),
            Self::File { ref path, .. } => {
                let whole = (team.rank() == 0).then(|| read(path.as_ref())).transpose();
                let whole = whole.map_err(|error| {
                    Error::Input(format!(
                        "{error}\nhelp: the node of rank 0 must see the same file"
                    ))
                })?;
                return Ok(Matrix::scatter(team, whole.as_ref()));
            }
        };
        Ok(Matrix::generate(team, &stencil))
    }

    pub(crate) fn json(&self) -> Value {
        match self {
            Self::Anisotropic {
                size,
                epsilon,
                angle,
            } => {
                json!({"kind": ANISOTROPIC, "size": size, "epsilon": epsilon, "angle": angle})
            }
            Self::TwentySevenPoint { size } => json!({"kind": TWENTY_SEVEN_POINT, "size": size}),
            Self::File { name, .. } => json!({"kind": "file", "name": name}),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anisotropic {
                size,
                epsilon,
                angle,
            } => {
                write!(
                    f,
                    "anisotropic diffusion ({epsilon} at {angle}°) on {size}² points"
                )
            }
            Self::TwentySevenPoint { size } => {
                write!(f, "the 27-point Laplacian on {size}³ points")
            }
            Self::File { name, .. } => f.write_str(&name.replace(char::is_control, "?")),
        }
    }
}

/// The value of `--size` for a grid of so many dimensions.
fn side(options: &ArgMatches, default: u32, dimensions: u32) -> Result<usize> {
    let side = *options.get_one::<u32>("size").unwrap_or(&default) as usize;
    let fits = |side: &usize| {
        side.pow(dimensions) <= MAX_ROWS && (3 * side).pow(dimensions) <= MAX_ENTRIES
    };
    let most = (1..).take_while(fits).count();
    if side > most {
        return Err(Error::Input(format!(
            "--size {side} passes the limits of {MAX_ROWS} rows and {MAX_ENTRIES} entries\nhelp: lower it to {most}"
        )));
    }
    Ok(side)
}

fn read(path: &Path) -> Result<Csr> {
    let failure = |cause| unreadable(path, &reason(&cause));
    // A pipe would be empty when rank 0 came to it.
    if !path.metadata().map_err(failure)?.is_file() {
        return Err(unreadable(
            path,
            "it is not a regular file\nhelp: save the matrix in one",
        ));
    }
    market::read(File::open(path).map_err(failure)?)
        .map_err(|error| Error::Input(format!("{}, {error}", path.display())))
}

fn unreadable(path: &Path, reason: &str) -> Error {
    Error::Input(format!("cannot read {}: {reason}", path.display()))
}
