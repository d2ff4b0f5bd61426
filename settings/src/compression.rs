//! The value of `MUSTER_COMPRESS`. It is here so that the launcher can check it without the codecs.

use std::fmt;
use std::str::FromStr;

use crate::text;

/// A codec, with its parameter.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Compression {
    #[default]
    Off,
    Lz4,
    /// ZFP, with a bound on each element's absolute error.
    ZfpAccuracy(f64),
    /// ZFP, with this many bits for each element.
    ZfpRate(f64),
    /// ZFP, keeping this many bit planes of each block.
    ZfpPrecision(u32),
    /// The SZ-style codec, with a bound on each element's absolute error.
    SzAccuracy(f64),
}

/// The size of a `double`.
const MAX_BITS: u32 = 64;

impl Compression {
    pub(crate) const FORMS: [&str; 6] = [
        "off",
        "lz4",
        "zfp:accuracy=E",
        "zfp:rate=BITS",
        "zfp:precision=BITS",
        "sz:accuracy=E",
    ];

    /// The bound on each element's absolute error, if the setting names one.
    pub fn accuracy(self) -> Option<f64> {
        match self {
            Self::ZfpAccuracy(bound) | Self::SzAccuracy(bound) => Some(bound),
            _ => None,
        }
    }

    pub fn is_lossy(self) -> bool {
        !matches!(self, Self::Off | Self::Lz4)
    }

    /// The codec's number and its parameter, as frames carry them.
    pub fn to_wire(self) -> (u8, u64) {
        match self {
            Self::Off => (0, 0),
            Self::Lz4 => (1, 0),
            Self::ZfpAccuracy(bound) => (2, bound.to_bits()),
            Self::ZfpRate(bits) => (3, bits.to_bits()),
            Self::ZfpPrecision(bits) => (4, bits.into()),
            Self::SzAccuracy(bound) => (5, bound.to_bits()),
        }
    }

    /// The inverse of [`Self::to_wire`], for a setting that a user could have written.
    pub fn from_wire(codec: u8, parameter: u64) -> Option<Self> {
        let number = f64::from_bits(parameter);
        let setting = match (codec, parameter) {
            (0, 0) => Self::Off,
            (1, 0) => Self::Lz4,
            (2, _) => Self::ZfpAccuracy(number),
            (3, _) => Self::ZfpRate(number),
            (4, _) => Self::ZfpPrecision(parameter.try_into().ok()?),
            (5, _) => Self::SzAccuracy(number),
            _ => return None,
        };
        setting.is_valid().then_some(setting)
    }

    /// Whether the parameter is within its range.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Off | Self::Lz4 => true,
            Self::ZfpAccuracy(bound) | Self::SzAccuracy(bound) => bound > 0.0 && bound.is_finite(),
            Self::ZfpRate(bits) => (1.0..=MAX_BITS.into()).contains(&bits),
            Self::ZfpPrecision(bits) => (1..=MAX_BITS).contains(&bits),
        }
    }
}

impl FromStr for Compression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const BOUND: &str = "the accuracy must be a finite number above 0, such as 1e-3";
        let (setting, rule) = match (text, text.split_once('=')) {
            ("off", _) => return Ok(Self::Off),
            ("lz4", _) => return Ok(Self::Lz4),
            (_, Some(("zfp:accuracy", value))) => {
                (value.parse().ok().map(Self::ZfpAccuracy), BOUND)
            }
            (_, Some(("sz:accuracy", value))) => (value.parse().ok().map(Self::SzAccuracy), BOUND),
            (_, Some(("zfp:rate", value))) => (
                value.parse().ok().map(Self::ZfpRate),
                "the rate must be from 1 to 64 bits an element, such as 8 or 6.5",
            ),
            (_, Some(("zfp:precision", value))) => (
                value.parse().ok().map(Self::ZfpPrecision),
                "the precision must be a whole number of bits from 1 to 64",
            ),
            _ => return Err(unknown_form(text)),
        };
        (setting.filter(|setting| setting.is_valid())).ok_or_else(|| format!("in {text:?}, {rule}"))
    }
}

fn unknown_form(text: &str) -> String {
    let name = |form: &'static str| form.split('=').next().unwrap_or(form);
    let given = text.split('=').next().unwrap_or(text).trim().to_lowercase();
    let codec = given.split(':').next().unwrap_or(&given);
    // A codec that is spelt rightly is kept, whatever is wrong with its mode.
    let is_of_codec = |form: &&str| form.split(':').next() == Some(codec);
    let is_known = Compression::FORMS.iter().any(is_of_codec);
    let forms = || (Compression::FORMS.into_iter()).filter(|form| !is_known || is_of_codec(form));
    let nearest = text::nearest(&given, forms().map(name));
    let meant = forms().find(|form| Some(name(form)) == nearest);
    let suggestion = text::did_you_mean(meant.or_else(|| forms().find(|_| is_known)));
    let forms = Compression::FORMS.join(", ");
    format!("{text:?} is not one of {forms}{suggestion}")
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = |bound: f64| match bound {
            0.01..1e6 => bound.to_string(),
            _ => format!("{bound:e}"),
        };
        f.pad(&match *self {
            Self::Off => "off".into(),
            Self::Lz4 => "lz4".into(),
            Self::ZfpAccuracy(accuracy) => format!("zfp:accuracy={}", bound(accuracy)),
            Self::ZfpRate(bits) => format!("zfp:rate={bits}"),
            Self::ZfpPrecision(bits) => format!("zfp:precision={bits}"),
            Self::SzAccuracy(accuracy) => format!("sz:accuracy={}", bound(accuracy)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_survives_printing_and_the_wire() {
        for (text, setting) in [
            ("off", Compression::Off),
            ("lz4", Compression::Lz4),
            ("zfp:accuracy=1e-3", Compression::ZfpAccuracy(0.001)),
            ("zfp:rate=6.5", Compression::ZfpRate(6.5)),
            ("zfp:precision=64", Compression::ZfpPrecision(64)),
            ("sz:accuracy=0.25", Compression::SzAccuracy(0.25)),
            ("sz:accuracy=5e-324", Compression::SzAccuracy(5e-324)),
        ] {
            assert_eq!(text.parse(), Ok(setting));
            assert_eq!(setting.to_string(), text);
            let (codec, parameter) = setting.to_wire();
            assert_eq!(Compression::from_wire(codec, parameter), Some(setting));
        }
        for (codec, parameter) in [(6, 0), (1, 1), (2, 0), (4, 1 << 32 | 8), (5, u64::MAX)] {
            assert_eq!(Compression::from_wire(codec, parameter), None);
        }
    }

    #[test]
    fn a_bad_value_is_answered_with_its_rule_or_the_nearest_form() {
        for (text, answer) in [
            ("sz:accuracy=0", "above 0"),
            ("sz:accuracy=-1", "above 0"),
            ("sz:accuracy=1e-400", "above 0"),
            ("sz:accuracy=0,001", "such as 1e-3"),
            ("zfp:accuracy=", "such as 1e-3"),
            ("zfp:accuracy=nan", "finite"),
            ("zfp:accuracy=inf", "finite"),
            ("zfp:rate=0.5", "from 1 to 64"),
            ("zfp:rate=65", "from 1 to 64"),
            ("zfp:precision=0", "from 1 to 64"),
            ("zfp:precision=8.5", "whole number"),
            ("zfp", "did you mean zfp:"),
            ("sz", "did you mean sz:accuracy=E?"),
            ("sz:rate=8", "did you mean sz:accuracy=E?"),
            ("zpf:rate=8", "did you mean zfp:rate=BITS?"),
            ("zfp:acuracy=1e-3", "did you mean zfp:accuracy=E?"),
            ("LZ4", "did you mean lz4?"),
            ("lz4:level=9", "did you mean lz4?"),
            ("", "is not one of off, lz4"),
        ] {
            let message = text.parse::<Compression>().unwrap_err();
            assert!(message.contains(answer), "{message}");
            assert!(message.contains(&format!("{text:?}")), "{message}");
        }
    }

    #[test]
    fn fuzz_codec_settings() {
        let samples = [
            "lz4",
            "zfp:accuracy=1e-3",
            "zfp:rate=6.5",
            "zfp:precision=12",
            "sz:accuracy=2",
        ];
        fuzz::Fuzzer::new(samples).text(|text| {
            let setting: Compression = text.parse().ok()?;
            assert_eq!(setting.to_string().parse(), Ok(setting));
            let (codec, parameter) = setting.to_wire();
            assert_eq!(Compression::from_wire(codec, parameter), Some(setting));
            Some(())
        });
    }
}
