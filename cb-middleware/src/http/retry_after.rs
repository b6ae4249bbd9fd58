use std::time::{Duration, SystemTime};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue};

/// The wait that a response's `Retry-After` asks for, as seconds or as a date. `None` if the header
/// is missing or malformed, or its date has passed.
///
/// A date is measured from the response's own `Date` where it has one, so that a server whose
/// clock is wrong does not hold a circuit open.
///
/// ```
/// let mut headers = http::HeaderMap::new();
/// headers.insert("retry-after", 120.into());
/// assert_eq!(cb_middleware::http::retry_after(&headers).unwrap().as_secs(), 120);
/// ```
#[must_use]
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?;
    whole_number(value).map(Duration::from_secs).or_else(|| {
        let until = date(value)?;
        until.duration_since(headers.get(DATE).and_then(date).unwrap_or_else(SystemTime::now)).ok()
    })
}

/// One or more digits, with no sign. A number too large to hold is the largest.
pub(crate) fn whole_number(value: &HeaderValue) -> Option<u64> {
    let digits = value.to_str().ok()?.trim_ascii();
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| digits.parse().unwrap_or(u64::MAX))
}

fn date(value: &HeaderValue) -> Option<SystemTime> {
    httpdate::parse_http_date(value.to_str().ok()?).ok()
}
