//! Wording for mistakes in what someone typed.

use super::limits::{MAX_NAME_BYTES, start_of};
use crate::keys::without_credentials;

/// Longer than any valid spelling: a name, with a variable's prefix and option.
const MAX_BYTES: usize = MAX_NAME_BYTES + 64;

/// `text` for a message: on one line, of bounded length, with invisible characters made visible and
/// no credentials.
pub(super) fn quoted(text: &str) -> String {
    let text = &*without_credentials(text);
    let start = start_of(text, MAX_BYTES);
    let show = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    let shown: String = start.chars().map(show).collect();
    format!("`{shown}{}`", if start.len() < text.len() { "..." } else { "" })
}

/// The one of `valid` that is most like `given`, whatever their case.
pub(super) fn nearest<T: AsRef<str>>(given: &str, valid: impl IntoIterator<Item = T>) -> Option<T> {
    let given = start_of(given, MAX_BYTES).to_lowercase();
    valid
        .into_iter()
        .min_by_key(|valid| strsim::osa_distance(&given, &valid.as_ref().to_lowercase()))
}

/// Says that `given` is no known `kind` of thing, and which is nearest.
#[cfg(any(feature = "serde", feature = "toml"))]
pub(super) fn unknown<'a>(kind: &str, given: &str, valid: impl Iterator<Item = &'a str>) -> String {
    let fix = nearest(given, valid).map_or_else(
        || "there are none".to_owned(),
        |valid| format!("the nearest is {}", quoted(valid)),
    );
    format!("unknown {kind} {}: {fix}", quoted(given))
}
