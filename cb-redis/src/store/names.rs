//! Keys, the channel and its messages. Users' text is percent-encoded in all of them.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::num::ParseIntError;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Reading, Record};

const IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A brace ends the namespace, so it can keep the colons that Redis users group keys by.
const IN_NAMESPACES: &AsciiSet = &IN_NAMES.remove(b':');

/// A process's name in the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProcessId(pub(super) u64);

impl ProcessId {
    pub(crate) fn random() -> Self {
        // Keyed by the operating system's randomness, so that processes started together differ.
        // A forked child has its parent's keys, but not its id.
        Self(RandomState::new().hash_one((fastrand::u64(..), std::process::id())))
    }
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for ProcessId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

/// A name for a period, which no other will have.
pub(crate) fn token() -> String {
    ProcessId::random().to_string()
}

/// One breaker, as every process calls it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Topic {
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

impl Topic {
    fn parse(text: &str) -> Self {
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        match text.split_once(':') {
            Some((name, key)) => Self { name: decode(name), key: Some(decode(key)) },
            None => Self { name: decode(text), key: None },
        }
    }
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

    /// The braces are a hash tag, so a name's record and its commands are on one node of a cluster.
    pub(crate) fn record_key(&self, topic: &Topic) -> String {
        format!("{}:cb:{{{topic}}}", self.0)
    }

    /// The pattern that the keys of all records match.
    pub(crate) fn record_keys(&self) -> String {
        format!("{}:cb:{{*}}", self.0)
    }

    pub(crate) fn topic_of(&self, record_key: &str) -> Option<Topic> {
        let topic = record_key.strip_prefix(&self.0)?.strip_prefix(":cb:{")?.strip_suffix('}')?;
        Some(Topic::parse(topic))
    }

    pub(crate) fn commands_key(&self, name: &Topic) -> String {
        self.record_key(name) + ":commands"
    }

    pub(crate) fn scratch_key(&self) -> String {
        format!("{}:cb:writable", self.0)
    }

    pub(crate) fn channel(&self) -> String {
        format!("{}:cb", self.0)
    }
}

/// `KIND SENDER TOPIC`, and after `changed` Redis's time and the new record.
#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) kind: MessageKind,
    pub(crate) sender: ProcessId,
    pub(crate) topic: Topic,
}

#[derive(Debug)]
pub(crate) enum MessageKind {
    /// `changed`: a period began, or a command was copied to the record. Release 0.1 sends no record.
    Changed(Option<Box<Reading>>),
    /// `report`: the sender wants fresh reports.
    Report,
    /// `commands`: the name's commands have changed.
    Commands,
}

impl Message {
    pub(crate) fn about_commands(sender: ProcessId, name: &Topic) -> String {
        format!("commands {sender} {name}")
    }

    pub(crate) fn parse(payload: &str) -> Option<Self> {
        let mut words = payload.splitn(5, ' ');
        let (kind, sender, topic) = (words.next()?, words.next()?, words.next()?);
        let mut reading = || {
            let now = words.next()?.parse().ok()?;
            Some(Box::new(Reading { now, record: Record::parse(words.next()?.as_bytes()).ok()? }))
        };
        let kind = match kind {
            "changed" => MessageKind::Changed(reading()),
            "report" => MessageKind::Report,
            "commands" => MessageKind::Commands,
            _ => return None,
        };
        Some(Self { kind, sender: sender.parse().ok()?, topic: Topic::parse(topic) })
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
        fn any_name_and_key_survive_a_message_and_a_key(name in "[a:{} %*\\n\u{e9}]{1,8}", key in prop::option::of("[a:{} %*\\n]{0,8}")) {
            let (topic, namespace) = (Topic { name, key }, Namespace::new("a/b"));
            let message = Message::parse(&format!(r#"changed 0a {topic} 7 {{"period": "p"}}"#)).unwrap();
            prop_assert!(matches!(message.kind, MessageKind::Changed(Some(reading)) if reading.record.period == "p"));
            prop_assert_eq!(&message.topic, &topic);
            prop_assert_eq!(namespace.topic_of(&namespace.record_key(&topic)), Some(topic));
        }

        #[test]
        fn any_payload_is_read_or_refused(rest in "[a-z: %0-9\u{e9}]{0,30}") {
            let (known, unknown) = (format!("changed 0a {rest}"), format!("x{rest}"));
            prop_assert!(Message::parse(&known).is_some() && Message::parse(&unknown).is_none());
        }
    }

    #[test]
    fn users_text_cannot_move_the_hash_tag_or_reach_another_key() {
        let topic = Topic { name: "a}:b".into(), key: Some("{c *".into()) };
        assert_eq!(
            Namespace::new("shop:{eu}").record_key(&topic),
            "shop:%7Beu%7D:cb:{a%7D%3Ab:%7Bc%20%2A}"
        );
    }
}
