//! The option `--sizes`.

use clap::{Arg, ArgAction, ArgMatches};

const MAX_SIZE: u64 = 1 << 30;

pub fn option(default: &'static str) -> Arg {
    (Arg::new("sizes").long("sizes").value_name("LIST"))
        .help("Bytes per message, such as 100K or 4M; MIN:MAX doubles")
        .action(ArgAction::Append)
        .value_delimiter(',')
        .default_value(default)
        .value_parser(range)
}

/// In bytes, from the smallest, each once.
pub fn chosen(options: &ArgMatches) -> Vec<u64> {
    let ranges = options.get_many::<Vec<u64>>("sizes");
    let mut sizes = Vec::from_iter(ranges.expect("it has a default").flatten().copied());
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

fn range(text: &str) -> Result<Vec<u64>, String> {
    let (low, high) = text.split_once(':').unwrap_or((text, text));
    let (low, high) = (size(low)?, size(high)?);
    if low > high {
        return Err("the smaller size must come first".into());
    }
    let doublings = std::iter::successors(Some(low), |size| Some(size * 2));
    Ok(doublings
        .take_while(|&size| size < high)
        .chain([high])
        .collect())
}

fn size(text: &str) -> Result<u64, String> {
    let word = text.trim().to_lowercase();
    let (digits, unit) = word.split_at(
        word.find(|it: char| !it.is_ascii_digit())
            .unwrap_or(word.len()),
    );
    let unit = match unit.trim() {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    let bytes = unit.and_then(|unit| digits.parse::<u64>().ok()?.checked_mul(unit));
    (bytes.filter(|bytes| (1..=MAX_SIZE).contains(bytes))).ok_or_else(|| {
        format!("{text:?} is not a whole number of bytes up to 1G, such as 4096, 128K or 4M")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_sizes_doubles_and_keeps_both_ends() {
        assert_eq!(range("1k:5 KiB").unwrap(), [1024, 2048, 4096, 5120]);
        assert_eq!(range("1M").unwrap(), [1 << 20]);
        for bad in [
            "",
            "0",
            "2G",
            "1.5M",
            "4M:1M",
            "1:2:4",
            "-8",
            "99999999999999999G",
        ] {
            assert!(range(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn fuzz_sizes() {
        let most = fuzz::stated_limit("A benchmark's message") as u64;
        fuzz::Fuzzer::new(["1k:5 KiB".into(), format!("8:{most}")]).text(|text| {
            let sizes = range(text).ok()?;
            assert!(sizes.is_sorted() && sizes.iter().all(|size| (1..=most).contains(size)));
            Some(())
        });
    }
}
