//! A key's text, as it is stored.

use std::fmt;
use std::hash::Hasher;

use arrayvec::ArrayString;
use siphasher::sip128::{Hasher128, SipHasher13};
use smol_str::SmolStr;

use super::credentials::{self, Secret};
use crate::config::{MAX_NAME_BYTES, start_of};

/// `#` and 32 hex digits.
const HASH_BYTES: usize = 33;

/// `key` with its credentials masked, and then shortened.
pub(super) fn stored(key: &str, secret: impl Fn() -> Secret) -> SmolStr {
    with_shortened(&credentials::masked(key, secret), |key| SmolStr::new(key))
}

/// Gives `take` a key's text, from the stack. It is shortened only if that hides no credentials.
pub(crate) fn with_text<T>(text: &(impl fmt::Display + ?Sized), take: impl FnOnce(&str) -> T) -> T {
    write_shortened(
        text,
        |short, may_hide_credentials| {
            if may_hide_credentials { take(&text.to_string()) } else { take(short) }
        },
    )
}

pub(super) fn with_shortened<T>(
    text: &(impl fmt::Display + ?Sized),
    take: impl FnOnce(&str) -> T,
) -> T {
    write_shortened(text, |short, _| take(short))
}

/// Writes `text` on the stack for `take`. Past 200 bytes, its end is replaced by a hash of the whole.
///
/// The hash is the same in every process and release, as a shared breaker's key must be. `take` is
/// also told whether credentials may have gone into it.
fn write_shortened<T>(
    text: &(impl fmt::Display + ?Sized),
    take: impl FnOnce(&str, bool) -> T,
) -> T {
    use fmt::Write;

    struct Writer {
        start: ArrayString<MAX_NAME_BYTES>,
        hasher: Option<SipHasher13>,
        may_hide_credentials: bool,
    }

    impl Write for Writer {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            if let Some(hasher) = &mut self.hasher {
                hasher.write(piece.as_bytes());
                self.may_hide_credentials |= credentials::may_be_in(piece);
                return Ok(());
            }
            if self.start.try_push_str(piece).is_ok() {
                return Ok(());
            }
            let (fits, rest) =
                piece.split_at(start_of(piece, self.start.remaining_capacity()).len());
            self.start.push_str(fits);
            let hasher = self.hasher.insert(SipHasher13::new());
            hasher.write(self.start.as_bytes());
            hasher.write(rest.as_bytes());
            self.may_hide_credentials = [&self.start, rest].into_iter().any(credentials::may_be_in);
            Ok(())
        }
    }

    // The writer never fails. A `Display` that does is taken at what it wrote.
    let mut writer =
        Writer { start: ArrayString::new(), hasher: None, may_hide_credentials: false };
    let _ = write!(writer, "{text}");
    let Writer { start, hasher, may_hide_credentials } = &mut writer;
    if let Some(hasher) = hasher {
        start.truncate(start_of(start, MAX_NAME_BYTES - HASH_BYTES).len());
        let _ = write!(start, "#{:032x}", hasher.finish128().as_u128());
    }
    take(start, *may_hide_credentials)
}

pub(crate) fn shorten(text: &(impl fmt::Display + ?Sized)) -> String {
    with_shortened(text, str::to_owned)
}
