//! Where a kernel's code ends in its file, and what padding follows it.

use alloc::borrow::Cow;

use patchtoken::raw::KernelHeader;
use patchtoken::write::{KernelBuilder, usual_padding};

use crate::code::{Code, instructions};

/// What is known of a kernel heap before its code is read.
pub(super) struct Heap<'a> {
    /// The header as `PTM.txt` has it.
    pub(super) header: &'a KernelHeader,
    /// The padding that the original had, if it was not the usual one.
    pub(super) odd_padding: Option<&'a [u8]>,
    /// Whether the original's code had as many zeros at its end as padding has.
    pub(super) ends_in_zeros: bool,
    /// Whether code that comes without padding gets some.
    pub(super) adds_padding: bool,
}

impl Heap<'_> {
    /// Gives `kernel` its code and its padding.
    pub(super) fn fill(&self, code: &Code<'_>, kernel: &mut KernelBuilder<'_>) {
        let (file, end) = match code {
            Code::Assembled(code) => (code.as_slice(), code.len()),
            Code::Bytes(file) => (&**file, self.code_end(file)),
        };
        let (code, rest) = file.split_at(end);
        let is_same_size = end == self.declared().0;
        kernel.padding = match self.odd_padding {
            _ if !self.adds_padding => rest.to_vec().into(),
            _ if is_same_size && file.len() == self.declared().1 => rest.to_vec().into(),
            Some(padding) if is_same_size => padding.to_vec().into(),
            _ => Cow::Borrowed(usual_padding(end)),
        };
        kernel.code = code.to_vec().into();
    }

    /// The sizes of the code and of the heap, by `PTM.txt`.
    fn declared(&self) -> (usize, usize) {
        (self.header.code_size.get() as usize, self.header.kernel_heap_size.get() as usize)
    }

    /// A file may or may not hold the padding, and may have been edited in either form.
    fn code_end(&self, file: &[u8]) -> usize {
        let (code_size, heap_size) = self.declared();
        let padding_size = heap_size.saturating_sub(code_size);
        let is_padding = |rest| self.odd_padding == Some(rest) || instructions(rest).is_empty();
        // Where the code ends if the old padding still ends the file.
        let before_padding = file.len().checked_sub(padding_size);
        let before_padding = before_padding.filter(|&end| is_padding(&file[end..]));
        if before_padding == Some(code_size) {
            return code_size;
        }
        let last = instructions(file).len();
        let is_padded = file.len() == heap_size || file.len() - last >= usual_padding(0).len();
        match before_padding {
            _ if !is_padded || (file.len() == code_size && self.ends_in_zeros) => file.len(),
            // Inserted bytes that are no whole instructions can put `last` off by a little.
            Some(end) if last != code_size && end.abs_diff(last) < 16 => end,
            _ => last,
        }
    }
}
