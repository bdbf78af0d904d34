//! The little that has to be known about PTX text to list and extract it.

use memchr::memmem;

use crate::Sm;

/// The text of a PTX payload, without the NUL and the padding that end it in a fatbin.
pub fn text(payload: &[u8]) -> &[u8] {
    &payload[..payload.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// The names of the kernels that `text` defines. A line's comment is passed over.
pub fn entries(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const DIRECTIVE: &[u8] = b".entry";
    let mut searched = 0;
    let mut is_in_comment = false;
    memmem::find_iter(text, DIRECTIVE).filter_map(move |at| {
        // Only what follows the last match is searched, so that one long line costs no more.
        let before = &text[core::mem::replace(&mut searched, at)..at];
        let line = memchr::memrchr(b'\n', before).map(|end| &before[end..]);
        is_in_comment &= line.is_none();
        is_in_comment |= memmem::find(line.unwrap_or(before), b"//").is_some();
        let rest = &text[at + DIRECTIVE.len()..];
        let name = Some(rest.trim_ascii_start()).filter(|name| name.len() < rest.len())?;
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
        (!is_in_comment).then(|| &name[..name.iter().take_while(in_name).count()])
    })
}

/// The two directives with which PTX must begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The major and minor version of the ISA.
    pub version: (u16, u16),
    /// The virtual architecture.
    pub target: Sm,
}

impl Header {
    /// Reads `.version` and `.target` from the start of `text`, or gives `None` if it is not PTX.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut words = core::iter::from_fn(|| next_word(&mut rest));
        words.next().filter(|&word| word == ".version")?;
        let (major, minor) = words.next()?.split_once('.')?;
        words.next().filter(|&word| word == ".target")?;
        // The architecture is one of a short list, such as `texmode_independent, sm_80, debug`.
        let target = words.take(4).find_map(|word| {
            word.strip_prefix("sm_").or(word.strip_prefix("compute_"))?.parse().ok()
        })?;
        Some(Self { version: (major.parse().ok()?, minor.parse().ok()?), target })
    }
}

fn next_word<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    loop {
        *rest = match rest.trim_ascii_start() {
            [b',', after @ ..] => after,
            [b'/', b'/', after @ ..] => &after[memchr::memchr2(b'\n', b'\r', after)?..],
            [b'/', b'*', after @ ..] => &after[memmem::find(after, b"*/")? + 2..],
            text => {
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._".contains(byte);
                let (word, after) = text.split_at(text.iter().take_while(in_word).count());
                *rest = after;
                return str::from_utf8(word).ok().filter(|word| !word.is_empty());
            }
        };
    }
}
