//! Keys, the channel and its messages. Users' text is percent-encoded in all of them.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A brace ends the namespace, so it can keep the colons that Redis users group keys by.
const IN_NAMESPACES: &AsciiSet = &IN_NAMES.remove(b':');

/// One breaker, as every process calls it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Topic {
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", utf8_percent_encode(&self.name, IN_NAMES))?;
        self.key.iter().try_for_each(|key| write!(f, ":{}", utf8_percent_encode(key, IN_NAMES)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Namespace(String);

impl Namespace {
    pub(crate) fn new(namespace: &str) -> Self {
        Self(utf8_percent_encode(namespace, IN_NAMESPACES).to_string())
    }

    /// The braces are a hash tag: any key that a later format adds will be on the same cluster node.
    pub(crate) fn key(&self, topic: &Topic) -> String {
        format!("{}:cb:{{{topic}}}", self.0)
    }

    pub(super) fn scratch_key(&self) -> String {
        format!("{}:cb:writable", self.0)
    }

    pub(crate) fn channel(&self) -> String {
        format!("{}:cb", self.0)
    }
}

/// `changed SENDER TOPIC` or `report SENDER TOPIC`. It carries no state, so losing one costs a tick.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Message<'a> {
    /// Whether the sender wants a fresh report, and has not changed anything.
    pub(crate) asks: bool,
    pub(crate) sender: &'a str,
    pub(crate) topic: Topic,
}

impl<'a> Message<'a> {
    pub(crate) fn parse(payload: &'a str) -> Option<Self> {
        let mut words = payload.split(' ');
        let (kind, sender, topic) = (words.next()?, words.next()?, words.next()?);
        let mut parts = topic
            .splitn(2, ':')
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        Some(Self {
            asks: kind == "report",
            sender,
            topic: Topic { name: parts.next()?, key: parts.next() },
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_name_and_key_survive_a_message(name in "[a:{} %*\\n\u{e9}]{1,8}", key in prop::option::of("[a:{} %*\\n]{0,8}")) {
            let topic = Topic { name, key };
            let payload = format!("changed me {topic}");
            prop_assert_eq!(Message::parse(&payload), Some(Message { asks: false, sender: "me", topic }));
        }

        #[test]
        fn any_payload_is_read_or_refused(payload in "[a-z: %0-9\u{e9}]{0,30}") {
            prop_assert_eq!(Message::parse(&payload).is_some(), payload.matches(' ').count() >= 2);
        }
    }

    #[test]
    fn users_text_cannot_move_the_hash_tag_or_reach_another_key() {
        let topic = Topic { name: "a}:b".into(), key: Some("{c *".into()) };
        assert_eq!(
            Namespace::new("shop:{eu}").key(&topic),
            "shop:%7Beu%7D:cb:{a%7D%3Ab:%7Bc%20%2A}"
        );
    }
}
