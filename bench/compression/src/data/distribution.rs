//! Generated data, and the JSON that describes it.

use std::f64::consts::TAU;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use muster_settings::text::{self, not_one_of};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Gamma, StandardNormal};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

const NAME_KEY: &str = "distribution";
const NAMES: [&str; 5] = ["smooth", "gaussian", "uniform", "gamma", "exponential"];
const FAMILIES: [Family; 5] = [
    Family::Smooth,
    Family::Gaussian,
    Family::Uniform,
    Family::Gamma,
    Family::Exponential,
];

/// The amplitude of each wave of a smooth field, and its frequency against the longest's. No
/// frequency is a multiple of another, so the values do not repeat.
const WAVES: [(f64, f64); 3] = [(0.6, 1.0), (0.3, std::f64::consts::E), (0.1, TAU)];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Family {
    Smooth,
    Gaussian,
    Uniform,
    Gamma,
    Exponential,
}

/// A key, its default, and what its value must be.
type Parameter = (&'static str, f64, Rule);
type Rule = (&'static str, fn(f64) -> bool);

const ANY: Rule = ("a number", |_| true);
const POSITIVE: Rule = ("a number above 0", |it| it > 0.0);
const SHARE: Rule = ("a share from 0 to 1", |it| (0.0..=1.0).contains(&it));

impl Family {
    /// Its own, and then those that all have.
    fn parameters(self) -> Vec<Parameter> {
        let own: &[Parameter] = match self {
            Self::Smooth => &[("wavelength", 1000.0, POSITIVE)],
            Self::Gaussian => &[("mu", 0.0, ANY), ("sigma", 1.0, POSITIVE)],
            Self::Uniform => &[("a", 0.0, ANY), ("b", 1.0, ANY)],
            Self::Gamma => &[("a", 2.0, POSITIVE), ("b", 1.0, POSITIVE)],
            Self::Exponential => &[("mu", 1.0, POSITIVE)],
        };
        [
            own,
            &[
                ("shift", 0.0, ANY),
                ("scale", 1.0, ANY),
                ("sparsity", 0.0, SHARE),
            ],
        ]
        .concat()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Distribution {
    family: Family,
    /// One for each parameter.
    arguments: Vec<f64>,
}

impl Distribution {
    /// `which` is a name, JSON, or the path of a file with JSON.
    pub(crate) fn named_by(which: &OsStr) -> Result<Self, String> {
        let (word, path) = (which.to_string_lossy(), Path::new(which));
        let word = word.trim();
        let result = if word.starts_with(['{', '[']) {
            Self::parse(word.as_bytes())
        } else if NAMES.contains(&word) || !(path.exists() || word.contains(['/', '.'])) {
            Self::of(vec![(NAME_KEY.into(), word.into())])
        } else {
            let json = text::read(path).map_err(|error| error.to_string())?;
            return Self::parse(&json).map_err(|problem| format!("{}: {problem}", path.display()));
        };
        result.map_err(|problem| format!("--distribution: {problem}"))
    }

    fn parse(json: &[u8]) -> Result<Self, String> {
        let mut reader = serde_json::Deserializer::from_slice(json);
        let entries = reader
            .deserialize_map(Entries)
            .and_then(|it| reader.end().map(|()| it));
        Self::of(entries.map_err(|cause| {
            let remark = text::look_alike_in(json, cause.line());
            format!(
                "{cause}{remark}\nhelp: write JSON such as {{\"{NAME_KEY}\": \"uniform\", \"b\": 7}}, \
                 within single quotes for a shell; a file of values goes to --input"
            )
        })?)
    }

    fn of(entries: Vec<(String, Value)>) -> Result<Self, String> {
        let family = family_in(&entries)?;
        let parameters = family.parameters();
        let mut arguments = Vec::from_iter(parameters.iter().map(|it| it.1));
        for (index, (key, value)) in entries.iter().enumerate() {
            if entries[..index].iter().any(|earlier| earlier.0 == *key) {
                return Err(format!("the key {key:?} is given twice"));
            }
            if key == NAME_KEY {
                continue;
            }
            let Some(place) = parameters.iter().position(|it| it.0 == key) else {
                let keys = Vec::from_iter(parameters.iter().map(|it| it.0));
                let name = NAMES[family as usize];
                return Err(format!("for {name}, the key {}", not_one_of(key, &keys)));
            };
            let (wanted, allows) = parameters[place].2;
            let number = value.as_f64().filter(|&it| allows(it));
            arguments[place] =
                number.ok_or(format!("{key:?} must be {wanted}, and not {value}"))?;
        }
        if let (Family::Uniform, &[a, b, ..]) = (family, &arguments[..])
            && a > b
        {
            return Err(format!("\"a\" is {a:?}, which is above \"b\", {b:?}"));
        }
        Ok(Self { family, arguments })
    }

    fn named_arguments(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let keys = self.family.parameters().into_iter().map(|it| it.0);
        keys.zip(self.arguments.iter().copied())
    }

    /// With every default filled in.
    pub(crate) fn json(&self) -> Value {
        let arguments = self
            .named_arguments()
            .map(|(key, it)| (key, Value::from(it)));
        arguments
            .chain([(NAME_KEY, NAMES[self.family as usize].into())])
            .collect()
    }

    /// Each place has a random stream of its own, so any part can be made alone.
    pub(super) fn values(&self, seed: u64, part: Range<u64>) -> impl Iterator<Item = f64> {
        let (own, &[shift, scale, sparsity]) =
            self.arguments.split_last_chunk().expect("all have them");
        let mut common = Xoshiro256PlusPlus::seed_from_u64(seed);
        let waves = WAVES.map(|(amplitude, frequency)| (amplitude, frequency, common.random()));
        let key: u64 = common.random();
        part.map(move |place| {
            let mut stream = Xoshiro256PlusPlus::seed_from_u64(key ^ place);
            if stream.random_bool(sparsity) {
                return 0.0;
            }
            let wave = |(amplitude, frequency, phase): (f64, f64, f64)| {
                amplitude * (TAU * (place as f64 * frequency / own[0] + phase)).sin()
            };
            let value = match self.family {
                Family::Smooth => waves.into_iter().map(wave).sum(),
                Family::Gaussian => own[0] + own[1] * stream.sample::<f64, _>(StandardNormal),
                Family::Uniform => own[0] + (own[1] - own[0]) * stream.random::<f64>(),
                Family::Gamma => {
                    stream.sample(Gamma::new(own[0], own[1]).expect("both are above 0"))
                }
                Family::Exponential => own[0] * stream.sample::<f64, _>(Exp1),
            };
            shift + scale * value
        })
    }
}

fn family_in(entries: &[(String, Value)]) -> Result<Family, String> {
    let Some((_, name)) = entries.iter().find(|entry| entry.0 == NAME_KEY) else {
        let is_near = |key: &str| text::nearest(key, [NAME_KEY]).is_some();
        let suspect = entries.iter().find(|entry| is_near(&entry.0));
        return Err(match suspect {
            Some((key, _)) => format!("the key {key:?} is unknown; did you mean {NAME_KEY}?"),
            None => format!(
                "the key {NAME_KEY:?} is missing; it is one of {}",
                NAMES.join(", ")
            ),
        });
    };
    let name = name.as_str().map_or_else(|| name.to_string(), String::from);
    let name = if name.eq_ignore_ascii_case("normal") {
        "gaussian"
    } else {
        &name
    };
    let index = NAMES.iter().position(|it| it.eq_ignore_ascii_case(name));
    index
        .map(|index| FAMILIES[index])
        .ok_or_else(|| not_one_of(name, &NAMES))
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self
            .named_arguments()
            .map(|(key, value)| format!("{key} {value:?}"));
        write!(
            f,
            "{} ({})",
            NAMES[self.family as usize],
            Vec::from_iter(arguments).join(", ")
        )
    }
}

/// Reads an object, and keeps a key that comes twice.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, rest: &str) -> Result<Distribution, String> {
        Distribution::parse(format!(r#"{{"distribution": "{name}"{rest}}}"#).as_bytes())
    }

    fn sample(name: &str, rest: &str) -> Vec<f64> {
        parse(name, rest).unwrap().values(7, 0..100_000).collect()
    }

    #[test]
    fn each_distribution_has_its_mean_variance_and_skewness() {
        for (name, rest, expected) in [
            ("gaussian", r#", "mu": 0.3, "sigma": 1.1"#, [0.3, 1.21, 0.0]),
            (
                "uniform",
                r#", "a": 1, "b": 3, "shift": 5, "scale": 3"#,
                [11.0, 3.0, 0.0],
            ),
            ("gamma", r#", "a": 4, "b": 0.5"#, [2.0, 1.0, 1.0]),
            ("gamma", r#", "a": 0.25, "b": 2"#, [0.5, 1.0, 4.0]),
            ("exponential", r#", "mu": 2"#, [2.0, 4.0, 2.0]),
            ("smooth", "", [0.0, 0.23, 0.0]),
        ] {
            let values = sample(name, rest);
            let moment = |centre: f64, power| {
                values
                    .iter()
                    .map(|it| (it - centre).powi(power))
                    .sum::<f64>()
                    / 1e5
            };
            let mean = moment(0.0, 1);
            let variance = moment(mean, 2);
            let found = [mean, variance, moment(mean, 3) / variance.powf(1.5)];
            let is_near = |(found, it): (&f64, f64)| (found - it).abs() < 0.02 + 0.04 * it;
            assert!(found.iter().zip(expected).all(is_near), "{name}: {found:?}");
        }
    }

    #[test]
    fn sparsity_is_the_share_of_zeros_even_with_a_shift() {
        for (sparsity, expected) in [(0.0, 0..1), (0.3, 29_500..30_500), (1.0, 100_000..100_001)] {
            let values = sample(
                "uniform",
                &format!(r#", "shift": 2, "sparsity": {sparsity}"#),
            );
            assert!(expected.contains(&values.iter().filter(|&&it| it == 0.0).count()));
        }
    }

    #[test]
    fn a_value_depends_on_its_seed_and_place_alone() {
        for name in NAMES {
            let it = parse(name, "").unwrap();
            assert!(it.values(1, 0..20).skip(10).eq(it.values(1, 10..20)));
            assert!(it.values(1, 0..20).ne(it.values(2, 0..20)));
            assert_eq!(
                Distribution::parse(it.json().to_string().as_bytes()),
                Ok(it)
            );
        }
    }

    #[test]
    fn a_wrong_key_or_value_is_named() {
        for (name, rest, complaint) in [
            ("gausian", "", "did you mean gaussian?"),
            (
                "gaussian",
                r#", "sgima": 1"#,
                r#""sgima" is not one of mu, sigma, shift"#,
            ),
            ("gaussian", r#", "sparsety": 1"#, "did you mean sparsity?"),
            (
                "gaussian",
                r#", "sigma": -1"#,
                r#""sigma" must be a number above 0, and not -1"#,
            ),
            (
                "gaussian",
                r#", "mu": "1,5""#,
                r#""mu" must be a number, and not "1,5""#,
            ),
            (
                "gamma",
                r#", "sparsity": 30"#,
                "a share from 0 to 1, and not 30",
            ),
            ("gamma", r#", "a": 1, "a": 2"#, r#""a" is given twice"#),
            (
                "uniform",
                r#", "a": 2"#,
                r#""a" is 2.0, which is above "b", 1.0"#,
            ),
            ("uniform", ",\n", "trailing comma at line 2"),
            ("uniform", "} {", "trailing characters"),
            ("uniform", ",\n“b”: 1", "the line has a typographic quote"),
        ] {
            let problem = parse(name, rest).unwrap_err();
            assert!(problem.contains(complaint), "{problem}");
        }
        let problem = Distribution::parse(br#"{"distrbution": "gamma"}"#).unwrap_err();
        assert!(problem.ends_with(r#""distrbution" is unknown; did you mean distribution?"#));
        let problem = Distribution::parse(br#"{"title": "gamma"}"#).unwrap_err();
        assert!(
            problem.contains(r#""distribution" is missing"#),
            "{problem}"
        );
    }

    #[test]
    fn a_file_from_windows_reads_the_same() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let json = "\u{feff}{\r\n \"distribution\": \"Normal\",\r\n \"mu\": 3\r\n}\r\n";
        std::fs::write(&file, json).unwrap();
        let found = Distribution::named_by(file.path().as_os_str());
        assert_eq!(found, parse("gaussian", r#", "mu": 3"#));
    }

    #[test]
    fn fuzz_distributions() {
        let samples = NAMES.map(|name| parse(name, "").unwrap().json().to_string());
        fuzz::Fuzzer::new(samples).bytes(|json| {
            let distribution = Distribution::parse(json).ok()?;
            assert_eq!(distribution.values(1, 0..4).count(), 4);
            let again = Distribution::parse(distribution.json().to_string().as_bytes());
            assert_eq!(again.unwrap().family, distribution.family);
            Some(())
        });
    }
}
