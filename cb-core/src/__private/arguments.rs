#[diagnostic::on_unimplemented(
    message = "`{Self}` must be `Clone`, because this argument is needed again after the body has run",
    label = "each attempt takes its own copy of this, so that a retry or the fallback can have the original",
    note = "derive `Clone` for it, add `Clone` to its bounds, or take it by reference"
)]
pub trait NeededAgain {
    fn copy(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> NeededAgain for T {
    #[inline]
    fn copy(&self) -> Self {
        self.clone()
    }
}

/// One attempt's copy of an argument.
#[inline]
pub fn again<T: NeededAgain>(argument: &T) -> T {
    argument.copy()
}

/// An argument on its way to the body. It is never `Copy`, so handing it over leaves nothing behind
/// that the function's future would have to keep room for.
pub struct Held<T>(T);

impl<T> Held<T> {
    #[inline]
    pub fn new(argument: T) -> Self {
        Self(argument)
    }

    #[inline]
    pub fn take(self) -> T {
        self.0
    }
}
