use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{local, parse};

/// In central Europe, where clocks go forward on 28 March 2027 and back on 31 October.
fn at(moment: &str) -> ZonedDateTime {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    moment.parse::<Timestamp>().unwrap().to_zoned_datetime(zone)
}

/// Saturday, 14:30:20 on the clock.
fn now() -> ZonedDateTime {
    at("2027-03-27T13:30:20Z")
}

#[test]
fn the_forms_of_at_and_of_iso_8601_are_read_in_the_local_zone() {
    for (text, expected) in [
        ("now", "2027-03-27 14:30:20"),
        ("now + 5 minutes", "2027-03-27 14:35:20"),
        ("NOW+90s", "2027-03-27 14:31:50"),
        ("+ 1 hour + 10 min", "2027-03-27 15:40:20"),
        ("14:30", "2027-03-27 14:30:00"),
        ("14:29", "2027-03-28 14:29:00"),
        ("1745", "2027-03-27 17:45:00"),
        ("4pm", "2027-03-27 16:00:00"),
        ("12 am", "2027-03-28 00:00:00"),
        ("12:15pm", "2027-03-28 12:15:00"),
        ("midnight", "2027-03-28 00:00:00"),
        ("teatime", "2027-03-27 16:00:00"),
        ("noon tomorrow", "2027-03-28 12:00:00"),
        ("tomorrow 9:05:07", "2027-03-28 09:05:07"),
        ("1pm + 3 days", "2027-03-30 13:00:00"),
        ("10am Jul 31", "2027-07-31 10:00:00"),
        ("10am 31 July 2028", "2028-07-31 10:00:00"),
        ("0900 jan 2", "2028-01-02 09:00:00"),
        ("noon Feb 29", "2028-02-29 12:00:00"),
        ("noon December 24, 2030", "2030-12-24 12:00:00"),
        ("8am monday", "2027-03-29 08:00:00"),
        ("8am sat", "2027-04-03 08:00:00"),
        ("8pm sat", "2027-03-27 20:00:00"),
        ("8pm next saturday", "2027-04-03 20:00:00"),
        ("noon next week", "2027-04-03 12:00:00"),
        ("18:00 04/05/27", "2027-04-05 18:00:00"),
        ("18:00 04.05.2027", "2027-05-04 18:00:00"),
        ("2027-12-01", "2027-12-01 14:30:20"),
        ("2027-12-01 06:00", "2027-12-01 06:00:00"),
        ("2027-12-01T06:00:30", "2027-12-01 06:00:30"),
        ("2027-12-01T06:00:00Z", "2027-12-01 07:00:00"),
        ("2027-12-01T06:00-05:00", "2027-12-01 12:00:00"),
        ("15:00 UTC", "2027-03-27 16:00:00"),
        ("now + 1 day", "2027-03-28 14:30:20"),
        ("now + 24 hours", "2027-03-28 15:30:20"),
        ("2:30 tomorrow", "2027-03-28 03:30:00"),
    ] {
        let found = parse(text, &now()).map(|moment| local(moment, now().time_zone()));
        assert_eq!(found.as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_delay_counts_from_the_second_pass_of_a_repeated_hour() {
    let moment = parse("now + 5 minutes", &at("2027-10-31T01:30:00Z")).unwrap();
    assert_eq!(moment.to_string(), "2027-10-31T01:35:00Z");
}

#[test]
fn a_bad_time_is_refused_with_its_fault() {
    for (text, fault) in [
        ("", "empty"),
        ("soon", "\"soon\" is neither"),
        ("25:00", "\"25:00\" is neither"),
        ("13pm", "\"13\" is neither"),
        ("9:5", "\"9:5\" is neither"),
        ("noon today", "2027-03-27 12:00:00 has passed"),
        ("2020-01-01T00:00Z", "has passed"),
        ("2027-02-30 10:00", "no date 2027-02-30"),
        ("noon feb 30", "no such day"),
        ("noon july", "needs its day"),
        ("noon 4pm", "two times"),
        ("today tomorrow", "two dates"),
        ("now + 5", "is not one of seconds"),
        ("now + -5 days", "whole number"),
        ("now + 9000 years", "beyond"),
        ("now + 99999999999999 days", "beyond"),
    ] {
        let problem = parse(text, &now()).unwrap_err();
        assert!(problem.contains(fault), "{text}: {problem}");
    }
}

#[test]
fn fuzz_times() {
    let samples = [
        "now + 5 minutes + 1 year",
        "10:30pm 31 July 2028",
        "8am next sat utc",
        "1745 04/05/27",
        "noon tomorrow",
        "9999-12-01T06:00:30-05:00",
    ];
    let now = now();
    fuzz::Fuzzer::new(samples)
        .words(["feb", "week", "9999"])
        .text(|text| {
            let moment = parse(text, &now).ok()?;
            assert!(moment.as_second() > now.timestamp().as_second() - 60);
            assert_eq!(parse(&moment.to_string(), &now), Ok(moment));
            Some(())
        });
}

#[test]
fn the_limit_is_as_stated() {
    let longest = format!("{:1$}", "now", fuzz::stated_limit("A time for `muster at`"));
    assert!(parse(&longest, &now()).is_ok() && parse(&(longest + " "), &now()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_names_a_time_to_come(
        text in "(now|next|pm|jul|sat|day|utc|é|[+:./T -]|[0-9]{1,5}){0,8}",
    ) {
        if let Ok(moment) = parse(&text, &now()) {
            prop_assert!(moment.as_second() > now().timestamp().as_second() - 60);
        }
    }
}
