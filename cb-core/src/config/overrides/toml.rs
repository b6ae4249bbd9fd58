use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::document::{KEYS, Table};
use super::{Item, MAX_BYTES, Origin, Overrides};
use crate::config::ConfigError;
use crate::config::spelling::{quoted, unknown};

impl Overrides {
    /// Reads a `[breakers.NAME]` table for each breaker. Needs the `toml` feature.
    ///
    /// ```
    /// let overrides = cb_core::Overrides::from_toml(r#"
    ///     [breakers.payments]
    ///     cooldown = "10s"
    ///     failure_rate = "off"
    /// "#)?;
    /// # Ok::<(), cb_core::ConfigError>(())
    /// ```
    ///
    /// # Errors
    /// The text is larger than 1 MiB, is not TOML, or has an unknown option or a bad value. The
    /// error names the line. Breakers' names are checked by [`apply`](crate::Registry::apply).
    pub fn from_toml(text: impl AsRef<str>) -> Result<Self, ConfigError> {
        let text = text.as_ref();
        if text.len() > MAX_BYTES {
            return Err(ConfigError::TooLarge);
        }
        let lines = Lines::of(text);
        let document = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.split('\n').nth(lines.before(offset)).unwrap_or_default().trim();
            lines.origin(offset).error(format!("{} is not TOML: {}", quoted(line), error.message()))
        })?;

        let mut items = Vec::new();
        for (key, breakers, origin) in lines.entries(document.get_ref()) {
            if key != "breakers" {
                let problem = unknown("key", key, ["breakers"].into_iter());
                return Err(origin.error(format!("{problem}, as in `[breakers.NAME]`")));
            }
            for (name, options, origin) in lines.entries(table(key, breakers, &origin)?) {
                let options = table(name, options, &origin)?;
                let mut breaker = Table::new(name.to_owned(), origin);
                lines.read(&mut breaker, None, options)?;
                items.push(Item::Table(breaker));
            }
        }
        Ok(Self { items })
    }
}

/// The offset of each line break.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn before(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset)
    }

    fn origin(&self, offset: usize) -> Origin {
        Origin::Line(self.before(offset) + 1)
    }

    /// Reads the options of `breaker`, or of one of its keys.
    fn read(
        &self,
        breaker: &mut Table,
        key: Option<&str>,
        options: &DeTable<'_>,
    ) -> Result<(), ConfigError> {
        for (option, value, origin) in self.entries(options) {
            if option == KEYS && key.is_none() {
                for (key, options, origin) in self.entries(table(option, value, &origin)?) {
                    self.read(breaker, Some(key), table(key, options, &origin)?)?;
                }
            } else {
                breaker.read(key, option, &scalar(option, value, &origin)?, &origin)?;
            }
        }
        Ok(())
    }

    /// The entries of `table` as they were written, so that the first mistake is the one reported.
    fn entries<'a>(
        &self,
        table: &'a DeTable<'a>,
    ) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>, Origin)> {
        let mut entries: Vec<(&Spanned<DeString<'_>>, _)> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().map(|(key, value)| {
            (key.get_ref().as_ref(), value.get_ref(), self.origin(key.span().start))
        })
    }
}

fn table<'a>(
    key: &str,
    value: &'a DeValue<'a>,
    origin: &Origin,
) -> Result<&'a DeTable<'a>, ConfigError> {
    value.as_table().ok_or_else(|| {
        let fix = "options go under `[breakers.NAME]` or `[breakers.NAME.keys.KEY]`";
        origin.error(format!("{} is not a table: {fix}", quoted(key)))
    })
}

fn scalar<'a>(
    key: &str,
    value: &'a DeValue<'_>,
    origin: &Origin,
) -> Result<Cow<'a, str>, ConfigError> {
    let problem = match value {
        DeValue::String(text) => return Ok(Cow::Borrowed(text)),
        DeValue::Integer(integer) => {
            let decimal = i128::from_str_radix(integer.as_str(), integer.radix());
            return Ok(decimal.map_or_else(|_| integer.to_string(), |n| n.to_string()).into());
        }
        DeValue::Float(float) => {
            return Ok(float
                .as_str()
                .parse::<f64>()
                .map_or_else(|_| float.to_string(), |n| n.to_string())
                .into());
        }
        DeValue::Boolean(boolean) => return Ok(boolean.to_string().into()),
        DeValue::Table(_) => {
            "is a table: a name with a dot goes in quotes, as in `[breakers.\"api.example.com\"]`"
        }
        DeValue::Array(_) | DeValue::Datetime(_) => "takes a number or a string",
    };
    Err(origin.error(format!("{} {problem}", quoted(key))))
}
