use std::collections::HashSet;
use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::document::{KEYS, Table};
use super::{Item, Origin, Overrides};
use crate::config::ConfigError;
use crate::keys::without_credentials;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with the key `breakers`")]
struct Document {
    breakers: Option<Node>,
}

/// Reads `{"breakers": {NAME: {OPTION: VALUE, "keys": {KEY: {OPTION: VALUE}}}}}` from any
/// self-describing format. Needs the `serde` feature.
impl<'de> Deserialize<'de> for Overrides {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let breakers = Document::deserialize(deserializer)?.breakers;
        let items = breakers.map_or(Ok(Vec::new()), |breakers| tables(&breakers));
        items.map(|items| Self { items }).map_err(Error::custom)
    }
}

fn tables(breakers: &Node) -> Result<Vec<Item>, ConfigError> {
    let mut items = Vec::new();
    for (name, options) in (Field { path: "breakers".into(), node: breakers }).entries()? {
        let mut table = Table::new(name.to_owned(), options.origin());
        for (option, value) in options.entries()? {
            if option != KEYS {
                table.read(None, option, value.text()?, &value.origin())?;
                continue;
            }
            for (key, options) in value.entries()? {
                for (option, value) in options.entries()? {
                    table.read(Some(key), option, value.text()?, &value.origin())?;
                }
            }
        }
        items.push(Item::Table(table));
    }
    Ok(items)
}

/// A node, and the way to it.
struct Field<'a> {
    path: String,
    node: &'a Node,
}

impl<'a> Field<'a> {
    fn origin(&self) -> Origin {
        Origin::Field(self.path.clone())
    }

    fn text(&self) -> Result<&'a str, ConfigError> {
        match self.node {
            Node::Text(text) => Ok(text),
            _ => Err(self.origin().error(format!("expected {SCALAR}"))),
        }
    }

    fn entries(&self) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        let Node::Map(entries) = self.node else {
            return Err(self.origin().error("expected a map, as in `breakers.NAME.OPTION`"));
        };
        let mut seen = HashSet::new();
        let entry = |(name, node): &'a (String, Node)| {
            let field = Self { path: format!("{}.{}", self.path, without_credentials(name)), node };
            if seen.insert(name) {
                Ok((name.as_str(), field))
            } else {
                Err(field.origin().error("it is given twice: remove one"))
            }
        };
        entries.iter().map(entry).collect()
    }
}

enum Node {
    Text(String),
    /// A repeated key is kept, so that it can be reported.
    Map(Vec<(String, Node)>),
    /// Wrong wherever it is, and reported with its field.
    Null,
}

const SCALAR: &str = "a number, or a string such as \"30s\" or \"off\"";

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! visit_as_text {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Text(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a map, as in `breakers.NAME.OPTION`, or {SCALAR}")
    }

    visit_as_text!(visit_str: &str, visit_u64: u64, visit_i64: i64, visit_f64: f64, visit_bool: bool);

    fn visit_unit<E: Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    /// YAML reads a key such as a tenant's number as a number, so names are taken as nodes too.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            let (Node::Text(name), node) = entry else {
                return Err(Error::custom("a name must be a string or a number"));
            };
            entries.push((name, node));
        }
        Ok(Node::Map(entries))
    }
}
