//! A key's text, as it is stored.

use std::fmt;
use std::hash::Hasher;

use arrayvec::ArrayString;
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::config::{MAX_NAME_BYTES, start_of};

/// `#` and 32 hex digits.
const HASH_BYTES: usize = 33;

/// Writes `text` on the stack for `take`. Past 200 bytes, its end is replaced by a hash of the whole.
///
/// The hash is the same in every process and release, as a shared breaker's key must be.
pub(crate) fn with_shortened<T>(
    text: &(impl fmt::Display + ?Sized),
    take: impl FnOnce(&str) -> T,
) -> T {
    use fmt::Write;

    struct Writer {
        start: ArrayString<MAX_NAME_BYTES>,
        hasher: Option<SipHasher13>,
    }

    impl Write for Writer {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            if let Some(hasher) = &mut self.hasher {
                hasher.write(piece.as_bytes());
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
            Ok(())
        }
    }

    // The writer never fails. A `Display` that does is taken at what it wrote.
    let mut writer = Writer { start: ArrayString::new(), hasher: None };
    let _ = write!(writer, "{text}");
    let Writer { start, hasher } = &mut writer;
    if let Some(hasher) = hasher {
        start.truncate(start_of(start, MAX_NAME_BYTES - HASH_BYTES).len());
        let _ = write!(start, "#{:032x}", hasher.finish128().as_u128());
    }
    take(start)
}

pub(crate) fn shorten(text: &(impl fmt::Display + ?Sized)) -> String {
    with_shortened(text, str::to_owned)
}
