//! A URL's credentials never leave the process. A key has a tag in their place, which keeps keys
//! distinct. The tag is a keyed hash, so without the secret no guess can be checked against it.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use siphasher::sip::SipHasher24;
use siphasher::sip128::SipHasher13;

const MASK: &str = "***";
/// Marks a tag that means nothing to another process.
const LOCAL_MASK: &str = "***~";
const TAG_DIGITS: usize = 16;

/// A query parameter is a credential if its name ends in one of these, in any case.
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "pwd",
    "secret",
    "token",
    "key",
    "sig",
    "signature",
    "credential",
    "auth",
];

/// What tags are made with.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Secret {
    /// Random, and known to this process alone.
    #[default]
    Local,
    /// The same in every process of a fleet.
    Shared([u8; 16]),
}

impl Secret {
    pub(crate) fn shared(secret: &[u8]) -> Self {
        Self::Shared(SipHasher13::new().hash(secret).as_bytes())
    }

    fn tag(self, credential: &str) -> String {
        // On wasm32, std's own keys are the same in every run. The salt is not.
        static LOCAL: LazyLock<(RandomState, u64)> =
            LazyLock::new(|| (RandomState::new(), fastrand::u64(..)));
        let (mask, hash) = match self {
            Self::Local => (LOCAL_MASK, LOCAL.0.hash_one((LOCAL.1, credential))),
            Self::Shared(key) => {
                (MASK, SipHasher24::new_with_key(&key).hash(credential.as_bytes()))
            }
        };
        format!("{mask}{hash:0TAG_DIGITS$x}")
    }
}

/// `text` with a tag in place of each credential. Masking it again changes nothing.
pub(super) fn masked(text: &str, secret: impl Fn() -> Secret) -> Cow<'_, str> {
    replace(text, |credential| secret().tag(credential))
}

/// A quick test: text with neither of these has no credentials.
pub(super) fn may_be_in(text: &str) -> bool {
    text.contains(['@', '='])
}

/// Whether `key` has a tag that no other process can arrive at.
pub(crate) fn is_local(key: &str) -> bool {
    key.contains(LOCAL_MASK)
}

/// `text` for a message, with `***` in place of each credential.
#[must_use]
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    replace(text, |_| MASK.to_owned())
}

fn replace(text: &str, tag: impl Fn(&str) -> String) -> Cow<'_, str> {
    if !may_be_in(text) {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut done) = (String::new(), 0);
    for found in credentials(text) {
        let credential = &text[found.clone()];
        if found.start >= done && !is_tag(credential) {
            masked.push_str(&text[done..found.start]);
            masked.push_str(&tag(credential));
            done = found.end;
        }
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[done..]) }
}

/// Or the start of one, which is all that a shortened key may have.
fn is_tag(text: &str) -> bool {
    let digits = text.strip_prefix(LOCAL_MASK).or_else(|| text.strip_prefix(MASK));
    MASK.starts_with(text)
        || digits.is_some_and(|digits| {
            digits.len() <= TAG_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
}

/// Where the credentials are, in order. A key need not be a valid URL, and may hold several, so a
/// URL parser would miss some.
fn credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for (index, piece) in text.split("://").enumerate() {
        let shifted = |range: Range<usize>| start + range.start..start + range.end;
        if index == 0 {
            found.extend(bare_user_info(piece));
        } else {
            found.extend(user_info(piece).map(shifted));
            found.extend(secret_parameters(piece).map(shifted));
        }
        start += piece.len() + "://".len();
    }
    found
}

/// The `user:password` of what follows a scheme.
fn user_info(url: &str) -> Option<Range<usize>> {
    let authority = url.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?;
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    // What looks like a host with a bad port is a password with a `/`, `?` or `#` in it.
    let runs_on =
        !host.starts_with('[') && host.rsplit_once(':').is_some_and(|(_, port)| !is_port(port));
    Some(0..if runs_on { url } else { authority }.rfind('@')?)
}

/// The same with no scheme, as an authority is written. A mail address has no colon.
fn bare_user_info(text: &str) -> Option<Range<usize>> {
    let end = text.rfind('@')?;
    let word = text[..end].rfind(' ').map_or(0, |space| space + 1);
    let colon = word + text[word..end].find(':')?;
    Some(text[..colon].rfind(['/', ' ', '"', '\'']).map_or(0, |before| before + 1)..end)
}

/// The values of parameters such as `password` and `api_key`.
fn secret_parameters(url: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    url.split_inclusive(['?', '&', ';', '#']).enumerate().filter_map(move |(index, parameter)| {
        let start = end;
        end += parameter.len();
        let (name, value) = parameter.trim_end_matches(['?', '&', ';', '#']).split_once('=')?;
        let value_start = start + name.len() + 1;
        let name = name.to_ascii_lowercase();
        let is_secret = index > 0 && SECRET_NAMES.iter().any(|secret| name.ends_with(secret));
        is_secret.then_some(value_start..value_start + value.len())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn credentials_are_found_however_they_are_written() {
        for (text, masked) in [
            ("https://user:secret@host/", "https://***@host/"),
            ("https://token@host", "https://***@host"),
            ("redis://:secret@[::1]:6379/0", "redis://***@[::1]:6379/0"),
            ("https://me@mail.com:se@cret@host/a@b", "https://***@host/a@b"),
            ("amqp://user:se/c?r#et@host/queue", "amqp://***@host/queue"),
            ("GET a://u:p@one/ b://u:q@two/", "GET a://***@one/ b://***@two/"),
            ("user:secret@host:443", "***@host:443"),
            ("tenant: user:secret@host", "tenant: ***@host"),
            ("//user:secret@host", "//***@host"),
            ("https://host/?page=2&API_KEY=secret#top", "https://host/?page=2&API_KEY=***#top"),
            (
                "jdbc:sqlserver://db;user=a;password=secret",
                "jdbc:sqlserver://db;user=a;password=***",
            ),
        ] {
            assert_eq!(without_credentials(text), masked);
        }
    }

    #[test]
    fn other_keys_are_left_alone() {
        for text in [
            "eu-1",
            "ann@example.com",
            "db:5432",
            "https://host:8443/@ann?to=a@b",
            "http://[::1]/a@b",
            "https://host/key=1",
        ] {
            assert_eq!(masked(text, Secret::default), text);
        }
    }

    #[test]
    fn tag_depends_on_the_secret_and_stays_the_same_between_releases() {
        let tagged = |secret: Secret| masked("https://user:secret@host/", || secret).into_owned();
        assert_eq!(tagged(Secret::shared(b"one")), "https://***abf1d602764575d7@host/");
        assert_ne!(tagged(Secret::shared(b"one")), tagged(Secret::shared(b"two")));
        assert!(is_local(&tagged(Secret::Local)) && !is_local(&tagged(Secret::shared(b"one"))));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn masking_twice_changes_nothing(text in "(://|[:@/?&#; é1a]|key=){0,12}") {
            let once = masked(&text, Secret::default);
            prop_assert_eq!(masked(&once, Secret::default), &*once);
        }
    }
}
