use gpubin_bytes::{ErrorKind, Input, UntilError};
use memchr::{memchr, memmem, memrchr};

use crate::{EntryId, Error};

const START: &[u8] = b" __CLANG_OFFLOAD_BUNDLE____START__ ";
const END: &[u8] = b" __CLANG_OFFLOAD_BUNDLE____END__ ";

/// A bundle of preprocessed source, assembly or LLVM IR, whose parts are marked by comments.
#[derive(Clone, Copy, Debug)]
pub struct TextBundle<'a> {
    input: Input<'a>,
    comment: &'static str,
}

/// One part of a text bundle.
#[derive(Clone, Copy, Debug)]
pub struct TextEntry<'a> {
    /// Its id.
    pub id: EntryId<'a>,
    /// The text between its markers.
    pub text: Input<'a>,
}

impl<'a> TextBundle<'a> {
    /// Reads a text bundle. Only its first line is checked here.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let text = input.bytes();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
        let opens = |comment: &&str| {
            text.strip_prefix(comment.as_bytes()).is_some_and(|rest| rest.starts_with(START))
        };
        let comment = ["//", "#", ";"].into_iter().find(opens).ok_or_else(|| {
            input.error(0, ErrorKind::Missing { what: "the start marker of a text bundle" })
        })?;
        Ok(Self { input, comment })
    }

    /// How its markers start: `//` in source, `#` in assembly and `;` in LLVM IR.
    pub fn comment(&self) -> &'static str {
        self.comment
    }

    /// Its parts, the host's included.
    pub fn entries(&self) -> impl Iterator<Item = Result<TextEntry<'a>, Error>> + use<'a> {
        let mut rest = self.input;
        UntilError::new(move || {
            let Some(marker) = memmem::find(rest.bytes(), START) else { return Ok(None) };
            let line = rest.skip((marker + START.len()) as u64);
            let id_length = memchr(b'\n', line.bytes()).unwrap_or(line.bytes().len());
            let body = line.skip(id_length as u64 + 1);
            let end = memmem::find(body.bytes(), END).ok_or_else(|| {
                line.error(0, ErrorKind::Missing { what: "the end marker of the part" })
            })?;
            rest = body.skip((end + END.len()) as u64);
            // The line break before the end marker belongs to the marker.
            let text = &body.bytes()[..memrchr(b'\n', &body.bytes()[..end]).unwrap_or(0)];
            let length = text.strip_suffix(b"\r").unwrap_or(text).len();
            let id = EntryId(line.bytes()[..id_length].trim_ascii());
            Ok(Some(TextEntry { id, text: body.take(length as u64) }))
        })
    }
}
