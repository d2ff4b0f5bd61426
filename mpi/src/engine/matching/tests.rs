//! The matcher against the standard's rule written down naively: two lists, searched from the front.

use proptest::prelude::*;

use super::Matcher;
use crate::{ANY_SOURCE, ANY_TAG};

#[derive(Clone, Debug)]
enum Step {
    Arrive(u32, i32),
    Receive(i32, i32),
    Probe(i32, i32),
    WithdrawReceive(usize),
    WithdrawMessage(usize),
}

/// Source, tag and the number of the step that made it.
type List = Vec<(i32, i32, usize)>;

fn accepts(receive: (i32, i32), message: (i32, i32)) -> bool {
    [ANY_SOURCE, message.0].contains(&receive.0) && [ANY_TAG, message.1].contains(&receive.1)
}

/// Runs of mostly messages or mostly receives, so that queues grow long enough to be indexed.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    let run = (1..30_u32, 1..30_u32, 1..40_i32).prop_flat_map(|(arrivals, receives, tags)| {
        let source = prop_oneof![4 => 0..2, 1 => Just(ANY_SOURCE)];
        let tag = prop_oneof![20 => 0..tags, 1 => Just(ANY_TAG)];
        let wanted = (source, tag);
        let step = prop_oneof![
            arrivals => (0..2_u32, 0..tags).prop_map(|(source, tag)| Step::Arrive(source, tag)),
            receives => wanted.clone().prop_map(|(source, tag)| Step::Receive(source, tag)),
            2 => wanted.prop_map(|(source, tag)| Step::Probe(source, tag)),
            1 => prop_oneof![
                any::<usize>().prop_map(Step::WithdrawReceive),
                any::<usize>().prop_map(Step::WithdrawMessage),
            ],
        ];
        prop::collection::vec(step, 0..250)
    });
    prop::collection::vec(run, 1..5).prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(1, 200))]

    #[test]
    fn matching_agrees_with_two_plain_lists(steps in steps()) {
        let mut matcher = Matcher::<usize, usize>::default();
        let (mut receives, mut messages) = (List::new(), List::new());
        for (number, step) in steps.into_iter().enumerate() {
            match step {
                Step::Arrive(source, tag) => {
                    let envelope = (source.cast_signed(), tag);
                    let place = receives.iter().position(|r| accepts((r.0, r.1), envelope));
                    let expected = place.map(|place| receives.remove(place).2);
                    let mut taken = None;
                    if number % 2 == 0 {
                        matcher.take_receive_at_once(source, tag, |receive| {
                            taken = Some(*receive);
                            taken.map(drop)
                        });
                    }
                    prop_assert_eq!(taken.or_else(|| matcher.take_receive(source, tag)), expected);
                    if expected.is_none() {
                        matcher.add_message(source, tag, number);
                        messages.push((envelope.0, tag, number));
                    }
                }
                Step::Receive(source, tag) => {
                    let place = messages.iter().position(|m| accepts((source, tag), (m.0, m.1)));
                    let expected = place.map(|place| messages.remove(place).2);
                    let is_added = number % 2 == 0
                        && matcher.add_receive_at_once(source, tag, || Some(number)).is_some();
                    let taken = (!is_added).then(|| matcher.take_message(source, tag));
                    prop_assert_eq!(taken.flatten(), expected);
                    if expected.is_none() {
                        if !is_added {
                            matcher.add_receive(source, tag, number);
                        }
                        receives.push((source, tag, number));
                    }
                }
                Step::Probe(source, tag) => {
                    let expected = messages.iter().find(|m| accepts((source, tag), (m.0, m.1)));
                    prop_assert_eq!(matcher.peek_message(source, tag), expected.map(|m| &m.2));
                }
                Step::WithdrawReceive(pick) if !receives.is_empty() => {
                    let (source, _, id) = receives.remove(pick % receives.len());
                    prop_assert!(matcher.withdraw_receive(source, |other| *other == id));
                    prop_assert!(!matcher.withdraw_receive(source, |other| *other == id));
                }
                Step::WithdrawMessage(pick) if !messages.is_empty() => {
                    let (source, _, id) = messages.remove(pick % messages.len());
                    let source = source.cast_unsigned();
                    let mut withdraw = || matcher.withdraw_message(source, |other| *other == id);
                    prop_assert_eq!([withdraw(), withdraw()], [Some(id), None]);
                }
                Step::WithdrawReceive(_) | Step::WithdrawMessage(_) => {}
            }
            prop_assert_eq!(matcher.has_receives(), !receives.is_empty());
        }
    }
}
