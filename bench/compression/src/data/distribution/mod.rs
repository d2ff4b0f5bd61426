//! A distribution of generated data, as a name or JSON describes it.

mod values;

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use muster_settings::text::{self, not_one_of};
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

    pub(super) fn parse(name: &str, rest: &str) -> Result<Distribution, String> {
        Distribution::parse(format!(r#"{{"distribution": "{name}"{rest}}}"#).as_bytes())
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
