//! How a reader's cost grows with its input.

use crate::meter::measure;

/// Linear cost gives 10, or up to 16 where a vector has just doubled. Quadratic cost gives 100.
const MOST_GROWTH: usize = 20;

/// Compares what `read` allocates for an input of the `usual` size, and for ten times that.
#[track_caller]
pub fn assert_linear<I>(usual: usize, input: impl Fn(usize) -> I, read: impl Fn(I)) {
    let [small, large] = [usual, 10 * usual].map(|size| {
        let input = input(size);
        measure(|| read(input)).1
    });
    assert!(small.allocations > 0, "there is nothing to count");
    assert!(
        large.allocations <= MOST_GROWTH * small.allocations
            && large.bytes <= MOST_GROWTH * small.bytes,
        "ten times the input takes the cost from {small:?} to {large:?}"
    );
}

/// `count` copies of `item`, with the copy's number for each `{}`.
pub fn numbered(item: &str, count: usize) -> String {
    let copy = |number: usize| item.replace("{}", &number.to_string());
    (0..count).map(copy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "ten times the input")]
    fn a_copy_of_all_for_each_item_is_found() {
        let copy_all = |text: String| drop(Vec::from_iter(text.lines().map(|_| text.clone())));
        assert_linear(100, |size| numbered("line {}\n", size), copy_all);
    }
}
