use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cb_middleware::http::retry_after;
use http::{HeaderMap, HeaderValue};
use httpdate::fmt_http_date;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::SECOND;

const SENT: &str = "Sun, 06 Nov 1994 08:49:37 GMT";
/// The first second of the year 10000, which no HTTP date can name.
const END_OF_DATES: u64 = 253_402_300_800;

fn parse(value: impl AsRef<[u8]>, date: Option<&str>) -> Option<Duration> {
    let mut headers = HeaderMap::new();
    headers.insert("retry-after", HeaderValue::from_bytes(value.as_ref()).unwrap());
    if let Some(date) = date {
        headers.insert("date", date.parse().unwrap());
    }
    retry_after(&headers)
}

#[test]
fn all_three_date_forms_are_measured_from_the_servers_own_date() {
    for date in [
        "Sun, 06 Nov 1994 08:50:37 GMT",
        "Sunday, 06-Nov-94 08:50:37 GMT",
        "Sun Nov  6 08:50:37 1994",
    ] {
        assert_eq!(parse(date, Some(SENT)), Some(60 * SECOND), "{date}");
    }
}

#[test]
fn date_is_measured_from_now_if_the_server_gives_no_usable_date() {
    for sent in [None, Some("yesterday")] {
        let wait = parse(fmt_http_date(SystemTime::now() + 600 * SECOND), sent).unwrap();
        assert!((500..=600).contains(&wait.as_secs()), "{wait:?}");
        assert_eq!(parse(SENT, sent), None);
    }
}

#[test]
fn malformed_value_is_ignored() {
    for value in ["", " ", "-1", "+1", "1.5", "1e3", "0x10", "5s", "1 2", "1, 2", "٣", "1994-11-06"]
    {
        assert_eq!(parse(value, Some(SENT)), None, "{value:?}");
    }
    assert_eq!(parse("Wed, 31 Nov 1994 08:49:37 GMT", Some(SENT)), None);
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(503),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn seconds_are_read_exactly_or_saturate(
        seconds in any::<u128>(), shift in 0..128_u32, zeros in 0..30_usize,
    ) {
        let seconds = seconds >> shift;
        let expected = Duration::from_secs(seconds.try_into().unwrap_or(u64::MAX));
        prop_assert_eq!(parse(format!(" {}{seconds}\t", "0".repeat(zeros)), None), Some(expected));
    }

    #[test]
    fn date_gives_the_time_until_it(sent in 0..END_OF_DATES, until in 0..END_OF_DATES) {
        let date = |seconds| fmt_http_date(UNIX_EPOCH + Duration::from_secs(seconds));
        let expected = until.checked_sub(sent).map(Duration::from_secs);
        prop_assert_eq!(parse(date(until), Some(&date(sent))), expected);
    }

    #[test]
    fn arbitrary_bytes_give_a_hint_only_if_they_are_a_number(
        bytes in prop::collection::vec(prop_oneof![0x20..0x7f_u8, b'0'..=b'9', 0x80..=0xff_u8], 0..8),
    ) {
        let trimmed = bytes.trim_ascii();
        let is_number = !trimmed.is_empty() && trimmed.iter().all(u8::is_ascii_digit);
        prop_assert_eq!(parse(&bytes, None).is_some(), is_number);
    }

    #[test]
    fn damaged_date_is_ignored_or_read_as_what_it_now_says(
        edits in prop::collection::vec((0..SENT.len(), prop_oneof![b'0'..=b'9', 0x20..0x7f_u8]), 1..4),
    ) {
        let mut damaged = SENT.as_bytes().to_vec();
        for (at, byte) in edits {
            damaged[at] = byte;
        }
        if let Some(wait) = parse(&damaged, Some(&fmt_http_date(UNIX_EPOCH))) {
            prop_assert_eq!(fmt_http_date(UNIX_EPOCH + wait).into_bytes(), damaged);
        }
    }
}
