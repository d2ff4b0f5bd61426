//! Slurm's short form for many names: `r[1-2]n[08-10,15]-ib`.

/// The most hosts that ranges may bring a list to.
pub(crate) const MAX_HOSTS: usize = 1 << 18;

/// The longest name of a host or a login.
pub(crate) const MAX_NAME_BYTES: usize = 255;

/// The numbers from `first` to `last`, padded with zeros to the width that `first` was written in.
struct Range {
    first: u64,
    last: u64,
    width: usize,
}

/// Splits a list at the commas outside brackets.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let items = list.split(move |c| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        c == ',' && !in_brackets
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

/// The names that `pattern` stands for, with the rightmost brackets counting fastest. They are
/// counted before any is made, against what `earlier` hosts leave of the limit.
pub(crate) fn expand(pattern: &str, earlier: usize) -> Result<Vec<String>, String> {
    let (mut parts, mut rest, mut count) = (Vec::new(), pattern, 1u64);
    while let Some((text, after)) = rest.split_once('[') {
        let unclosed = || format!("{pattern:?} has a [ with no ]");
        let (inside, after) = after.split_once(']').ok_or_else(unclosed)?;
        let ranges: Result<Vec<_>, _> = inside.split(',').map(Range::parse).collect();
        let ranges = ranges.map_err(|problem| format!("in {pattern:?}, {problem}"))?;
        count = count.saturating_mul(ranges.iter().map(Range::len).fold(0, u64::saturating_add));
        parts.push((text, ranges));
        rest = after;
    }
    if count > 1 && count > MAX_HOSTS.saturating_sub(earlier) as u64 {
        return Err(format!(
            "{pattern:?} takes the list past the limit of {MAX_HOSTS} hosts"
        ));
    }
    let widest = |ranges: &[Range]| ranges.iter().map(Range::widest).max().unwrap_or(0);
    let lengths = parts.iter().map(|(text, all)| text.len() + widest(all));
    if lengths.sum::<usize>() + rest.len() > MAX_NAME_BYTES {
        return Err(format!(
            "{pattern:?} is longer than the limit of {MAX_NAME_BYTES} bytes"
        ));
    }
    let mut names = vec![String::new()];
    for (text, ranges) in &parts {
        let numbers: Vec<String> = ranges.iter().flat_map(Range::numbers).collect();
        let pairs = names
            .iter()
            .flat_map(|a| numbers.iter().map(move |b| (a, b)));
        names = pairs.map(|(a, b)| format!("{a}{text}{b}")).collect();
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok(names)
}

impl Range {
    fn parse(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let number = |digits: &str| {
            let digits = digits.trim();
            let number = digits.parse().ok().filter(|_| !digits.starts_with('+'));
            number.ok_or_else(|| format!("{text:?} is not a number or a range such as 08-12"))
        };
        let range = Self {
            first: number(first)?,
            last: number(last)?,
            width: first.trim().len(),
        };
        match range.first <= range.last {
            true => Ok(range),
            false => Err(format!("{text:?} counts down; write {last}-{first}")),
        }
    }

    fn len(&self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }

    fn widest(&self) -> usize {
        self.width.max(self.last.to_string().len())
    }

    fn numbers(&self) -> impl Iterator<Item = String> + use<> {
        let width = self.width;
        (self.first..=self.last).map(move |number| format!("{number:0width$}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_of_slurms_lists_is_expanded() {
        for (list, expected) in [
            ("n[08-10,15],gpu3", "n08 n09 n10 n15 gpu3"),
            ("login,n[9-10]", "login n9 n10"),
            ("n[1-2]-ib", "n1-ib n2-ib"),
            ("r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02"),
            ("n0[099-100, 7]", "n0099 n0100 n07"),
            ("10.0.0.[1,3]", "10.0.0.1 10.0.0.3"),
        ] {
            let names = items(list).flat_map(|item| expand(item, 0).unwrap());
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn bad_and_huge_ranges_are_refused_before_any_name_is_made() {
        for (pattern, expected) in [
            ("n[1-2", "has a [ with no ]"),
            ("n[]", "\"\" is not a number"),
            ("n[a-c]", "\"a-c\" is not a number"),
            ("n[1-]", "\"1-\" is not a number"),
            ("n[[1]]", "\"[1\" is not a number"),
            ("n[5-3]", "write 3-5"),
            ("n[0-18446744073709551615]", "limit of 262144 hosts"),
            ("r[1-9999]n[1-9999]", "limit of 262144 hosts"),
            (&format!("n[{:0300}-9]", 1), "255 bytes"),
        ] {
            let error = expand(pattern, 0).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
        assert!(expand("n[1-2]", MAX_HOSTS - 2).is_ok());
        assert!(expand("n[1-3]", MAX_HOSTS - 2).is_err());
    }
}
