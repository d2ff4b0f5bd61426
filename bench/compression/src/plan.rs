//! What the ranks are to measure, and whether the data set can serve it.

use std::ffi::OsString;
use std::ops::Range;

use muster_bench_kit::{Error, Result, bytes};
use serde::{Deserialize, Serialize};

use crate::data::Source;
use crate::operation::{Operation, Pattern};

/// Of the part of the data set that is written.
const MAX_DATA_BYTES: u64 = 8 << 30;

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) operations: Vec<Operation>,
    /// In bytes, from the smallest.
    pub(crate) sizes: Vec<u64>,
    /// The user did not ask for these sizes, so those that are too large are left out.
    pub(crate) may_drop_sizes: bool,
    /// Values of the info key.
    pub(crate) settings: Vec<String>,
    pub(crate) source: Source,
    pub(crate) repeat: u32,
    pub(crate) shared_file: OsString,
}

impl Plan {
    /// The patterns to measure on this many ranks: each operation at each size.
    pub(crate) fn fit(&self, ranks: usize) -> Result<Vec<Pattern>> {
        if ranks < 2 {
            let problem = "messages need at least 2 ranks\nhelp: raise --nodes, --ppn or --ranks";
            return Err(Error::Input(problem.into()));
        }
        let precision = self.source.precision();
        let width = precision.bytes() as u64;
        if let Some(size) = self.sizes.iter().find(|size| !size.is_multiple_of(width)) {
            return Err(Error::Input(format!(
                "a message of {size} bytes is no whole number of {precision}s\n\
                 help: give --sizes that are multiples of {width}"
            )));
        }
        let greediest = self.operations.iter().max_by_key(|it| it.blocks(ranks));
        let greediest = *greediest.expect("there is an operation");
        let blocks = greediest.blocks(ranks);
        let room = self.source.values().unwrap_or(u64::MAX);
        let largest = room.min(MAX_DATA_BYTES / width) / blocks * width;
        let (sizes, excess) = self
            .sizes
            .split_at(self.sizes.partition_point(|&it| it <= largest));
        if let Some(&size) = excess.first()
            && (sizes.is_empty() || !self.may_drop_sizes)
        {
            return Err(self.too_large(greediest, ranks, size, largest));
        }
        let longest = sizes.last().expect("there is a size") / width;
        let values = self.source.values().unwrap_or(blocks * longest);
        let at_each_size = |&operation| {
            (sizes.iter()).map(move |size| Pattern {
                operation,
                ranks,
                count: size / width,
                values,
            })
        };
        Ok(self.operations.iter().flat_map(at_each_size).collect())
    }

    fn too_large(&self, operation: Operation, ranks: usize, size: u64, largest: u64) -> Error {
        let (precision, blocks) = (self.source.precision(), operation.blocks(ranks));
        let needed = u128::from(size / precision.bytes() as u64) * u128::from(blocks);
        let obstacle = match &self.source {
            Source::File(input) if u128::from(input.values) < needed => {
                format!("{} holds {}", input.path.display(), input.values)
            }
            _ => format!("the limit of a data set is {}", bytes(MAX_DATA_BYTES)),
        };
        let plural = if blocks == 1 { "" } else { "s" };
        let fix = match largest {
            0 => "use more data, or fewer ranks".into(),
            _ => format!("use --sizes up to {largest}, or fewer ranks"),
        };
        Error::Input(format!(
            "{operation} of {} on {ranks} ranks takes {blocks} such block{plural}, or {needed} \
             {precision}s, but {obstacle}\nhelp: {fix}",
            bytes(size)
        ))
    }
}

/// The parts of the data set that any of the patterns touches, in order and apart.
pub(crate) fn used_parts(patterns: &[Pattern]) -> Vec<Range<u64>> {
    let mut blocks = Vec::from_iter(patterns.iter().flat_map(Pattern::blocks));
    blocks.sort_unstable_by_key(|block| block.start);
    blocks.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Input, Precision};

    fn plan(values: u64, sizes: &[u64], may_drop_sizes: bool) -> Plan {
        Plan {
            operations: vec![Operation::Gather, Operation::Alltoall],
            sizes: sizes.into(),
            may_drop_sizes,
            settings: Vec::new(),
            source: Source::File(Input::raw("field".into(), Precision::Double, values)),
            repeat: 1,
            shared_file: OsString::new(),
        }
    }

    fn refusal(plan: Plan, ranks: usize) -> String {
        plan.fit(ranks).expect_err("a refusal").to_string()
    }

    #[test]
    fn a_file_that_is_too_short_is_explained() {
        assert_eq!(
            refusal(plan(1000, &[512, 1024], false), 3),
            "alltoall of 1 KiB on 3 ranks takes 9 such blocks, or 1152 doubles, but field holds \
             1000\nhelp: use --sizes up to 888, or fewer ranks"
        );
        assert_eq!(plan(1000, &[888], false).fit(3).unwrap().len(), 2);
    }

    #[test]
    fn default_sizes_give_way_while_one_is_left() {
        let patterns = plan(1000, &[512, 1024], true).fit(3).unwrap();
        assert_eq!(Vec::from_iter(patterns.iter().map(|it| it.count)), [64, 64]);
        assert!(refusal(plan(8, &[512], true), 3).ends_with("use more data, or fewer ranks"));
    }

    #[test]
    fn other_limits_are_named() {
        assert!(refusal(plan(1000, &[12], false), 2).contains("multiples of 8"));
        assert!(refusal(plan(1000, &[8], false), 1).contains("at least 2 ranks"));
        assert!(refusal(plan(1 << 60, &[1 << 30], false), 3).contains("data set is 8 GiB"));
    }

    #[test]
    fn only_what_is_used_of_a_long_file_is_copied() {
        let patterns = plan(4000, &[40, 80], false).fit(2).unwrap();
        let expected = [0..10, 1000..1010, 2000..2010, 3000..3010];
        assert_eq!(used_parts(&patterns), expected);
    }
}
