//! Lazy iteration over things that follow each other in a file.

use core::iter::FusedIterator;
use core::marker::PhantomData;

use crate::Input;

/// A container that knows where it ends.
pub trait Framed<'a>: Sized {
    /// Why it could not be read.
    type Error;

    /// Reads the container at the start of `input`, and returns it with its size.
    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Self::Error>;
}

/// Containers back to back with zeros between them, as a linker lays out a section.
///
/// It is finished after its first error.
#[derive(Clone, Debug)]
pub struct Sequence<'a, T> {
    rest: Input<'a>,
    item: PhantomData<fn() -> T>,
}

impl<'a, T> Sequence<'a, T> {
    /// The containers in `input`.
    pub fn new(input: impl Into<Input<'a>>) -> Self {
        Self { rest: input.into(), item: PhantomData }
    }
}

impl<'a, T: Framed<'a>> Iterator for Sequence<'a, T> {
    type Item = Result<T, T::Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let input = core::mem::take(&mut self.rest).skip_zeros();
        if input.is_empty() {
            return None;
        }
        Some(T::parse_framed(input).map(|(item, size)| {
            self.rest = input.skip(size);
            item
        }))
    }
}

impl<'a, T: Framed<'a>> FusedIterator for Sequence<'a, T> {}

/// An iterator over a fallible step function. It is finished after `Ok(None)` or an error.
#[derive(Clone, Debug)]
pub struct UntilError<F>(Option<F>);

impl<T, E, F: FnMut() -> Result<Option<T>, E>> UntilError<F> {
    /// Calls `step` for each item.
    #[inline]
    pub fn new(step: F) -> Self {
        Self(Some(step))
    }
}

impl<T, E, F: FnMut() -> Result<Option<T>, E>> Iterator for UntilError<F> {
    type Item = Result<T, E>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let item = self.0.as_mut()?().transpose();
        if !matches!(item, Some(Ok(_))) {
            self.0 = None;
        }
        item
    }
}

impl<T, E, F: FnMut() -> Result<Option<T>, E>> FusedIterator for UntilError<F> {}
