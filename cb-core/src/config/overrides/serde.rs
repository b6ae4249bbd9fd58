use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::document::Table;
use super::{Item, Origin, Overrides};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with the key `breakers`")]
struct Document {
    breakers: Option<Entries<Entries<Scalar>>>,
}

/// Reads `{"breakers": {NAME: {OPTION: VALUE}}}` from any self-describing format. Needs the `serde`
/// feature.
impl<'de> Deserialize<'de> for Overrides {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let breakers = Document::deserialize(deserializer)?.breakers;
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        for (name, Entries(options)) in breakers.iter().flat_map(|breakers| &breakers.0) {
            let origin = Origin::Field(format!("breakers.{name}"));
            if !seen.insert(name) {
                return Err(Error::custom(origin.error("it is given twice: remove one")));
            }
            let mut table = Table::new(name.clone(), origin);
            for (option, Scalar(text)) in options {
                let origin = Origin::Field(format!("breakers.{name}.{option}"));
                table.read(option, text, origin).map_err(Error::custom)?;
            }
            items.push(Item::Table(table));
        }
        Ok(Self { items })
    }
}

/// A map's entries, with any repeated key kept so that it can be reported.
struct Entries<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map, as in `breakers.NAME.OPTION`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
    }
}

/// A value as text.
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

macro_rules! visit_as_text {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<Scalar, E> {
            Ok(Scalar(value.to_string()))
        }
    )*};
}

impl Visitor<'_> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a string such as \"30s\" or \"off\"")
    }

    visit_as_text!(visit_str: &str, visit_u64: u64, visit_i64: i64, visit_f64: f64, visit_bool: bool);
}
