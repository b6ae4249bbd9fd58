use std::mem::{self, ManuallyDrop};

/// Lends `value` to `work`, and hands it back. It is dropped if `work` panics.
///
/// A plain local does the same, but its clean-up takes its address, which forces it into memory.
/// Moving a call from there into its future costs half as much again as the rest of the layer.
#[inline]
pub(super) fn lend<T, R>(value: T, work: impl FnOnce(&mut T) -> R) -> (T, R) {
    let mut slot = ManuallyDrop::new(None);
    let guard = MoveOutOnPanic(&mut slot);
    let result = work(guard.0.insert(value));
    let value = guard.0.take().expect("`work` cannot reach the slot");
    mem::forget(guard);
    (value, result)
}

struct MoveOutOnPanic<'a, T>(&'a mut Option<T>);

impl<T> Drop for MoveOutOnPanic<'_, T> {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn discard<T>(_: T) {}

        discard(self.0.take());
    }
}
