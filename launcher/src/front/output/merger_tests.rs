//! The merger under a fake clock.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// A merger whose lanes are labelled `0:`, `1:` and so on.
struct Bench {
    merger: Merger,
    now: Instant,
}

impl Bench {
    fn new(lanes: usize, is_terminal: bool) -> Self {
        let mut merger = Merger::new(is_terminal);
        for lane in 0..lanes {
            let text = format!("{lane}:").into();
            merger.add_lane(Label {
                text,
                has_time: false,
            });
        }
        let now = Instant::now();
        Self { merger, now }
    }

    fn write(&mut self, lane: usize, text: &str) -> &mut Self {
        self.merger.write(self.now, lane, text.as_bytes());
        self
    }

    fn close(&mut self, lane: usize) -> &mut Self {
        self.merger.close(self.now, lane);
        self
    }

    fn wait(&mut self, time: Duration) -> &mut Self {
        self.now += time;
        self.merger.handle_time(self.now);
        self
    }

    fn take(&mut self) -> String {
        String::from_utf8(mem::take(&mut self.merger.ready)).unwrap()
    }
}

#[test]
fn a_prompt_is_shown_and_other_lanes_wait_for_its_end() {
    let mut bench = Bench::new(2, false);
    assert_eq!(bench.write(0, "name? ").take(), "");
    assert_eq!(bench.wait(PROMPT_DELAY).take(), "0:name? ");
    assert_eq!(bench.write(1, "busy\n").wait(PATIENCE / 2).take(), "");
    assert_eq!(bench.write(0, "ann\n").take(), "ann\n1:busy\n");
}

#[test]
fn a_line_that_keeps_others_waiting_too_long_is_ended_for_it() {
    for (is_terminal, patience) in [(false, PATIENCE), (true, TERMINAL_PATIENCE)] {
        let mut bench = Bench::new(2, is_terminal);
        assert_eq!(bench.write(0, "..").wait(PATIENCE * 9).take(), "0:..");
        assert_eq!(bench.write(1, "busy\n").wait(patience).take(), "\n1:busy\n");
        assert_eq!(bench.write(0, "done\n").take(), "0:done\n");
    }
}

#[test]
fn a_line_cut_by_a_full_stdio_buffer_is_no_prompt() {
    for is_terminal in [false, true] {
        let mut bench = Bench::new(2, is_terminal);
        bench
            .write(0, &("\n".repeat(STDIO_BLOCK - 3) + "hal"))
            .take();
        assert_eq!(
            bench.wait(PATIENCE * 9).write(1, "other\n").take(),
            "1:other\n"
        );
        assert_eq!(bench.write(0, "f\n").take(), "0:half\n");
    }
}

#[test]
fn an_endless_line_is_not_kept_and_those_behind_it_are_held_back() {
    let mut bench = Bench::new(2, false);
    assert_eq!(
        bench.write(0, &"x".repeat(LONG_LINE)).take().len(),
        LONG_LINE + 2
    );
    assert_eq!(bench.write(0, "x").take(), "x");
    bench.write(1, &"y".repeat(MOST_HELD));
    assert!(bench.merger.has_room(0) && !bench.merger.has_room(1));
    assert_eq!(bench.wait(PATIENCE).take().len(), MOST_HELD + 3);
    assert!(bench.merger.has_room(1));
}

#[test]
fn a_slow_reader_does_not_use_up_patience() {
    let mut bench = Bench::new(2, false);
    bench.write(0, "a").wait(PROMPT_DELAY).write(1, "b\n");
    bench.merger.excuse_delay(bench.now + PATIENCE);
    assert_eq!(bench.wait(PATIENCE).write(0, "\n").take(), "0:a\n1:b\n");
}

#[test]
fn a_last_line_gets_a_newline_only_if_something_follows() {
    let mut bench = Bench::new(2, false);
    assert_eq!(bench.write(0, "a").close(0).take(), "0:a");
    assert_eq!(bench.write(1, "b").close(1).take(), "\n1:b");
}

#[test]
fn a_message_follows_the_lines_that_were_waiting() {
    let mut bench = Bench::new(2, false);
    bench.write(0, "a").wait(PROMPT_DELAY).write(1, "why\n");
    bench.merger.interject(bench.now, b"failed\n");
    assert_eq!(bench.take(), "0:a\n1:why\nfailed\n");
}

fn piece() -> impl Strategy<Value = String> {
    prop_oneof![9 => "[ab\n]{1,6}", 1 => Just("c".repeat(LONG_LINE))]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 200,
        ..Config::default()
    })]

    /// The pauses add up to less than the patience.
    #[test]
    fn each_lanes_lines_come_out_whole_and_in_order(
        writes in vec((0..3_usize, piece(), 0..200_u64), 0..40),
    ) {
        let mut bench = Bench::new(3, false);
        let mut written = vec![String::new(); 3];
        for (lane, text, pause) in &writes {
            bench.write(*lane, text).wait(Duration::from_millis(*pause));
            written[*lane] += text;
        }
        let merged = bench.close(1).close(0).close(2).take();
        let mut lines = vec![Vec::new(); 3];
        for line in merged.lines() {
            let (lane, text) = line.split_once(':').unwrap();
            lines[lane.parse::<usize>().unwrap()].push(text);
        }
        for (lines, written) in lines.iter().zip(&written) {
            prop_assert!(lines.iter().copied().eq(written.lines()));
        }
        prop_assert_eq!(bench.merger.held_bytes, 0);
    }
}
