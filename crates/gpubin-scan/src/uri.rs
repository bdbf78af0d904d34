//! The `file://PATH#offset=N&size=M` URIs with which ROCm's tools name a code object.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Uri {
    pub(crate) path: PathBuf,
    /// The offset, and the size if there is one.
    pub(crate) range: Option<(u64, Option<u64>)>,
}

impl Uri {
    /// Gives `None` if `text` is no URI at all.
    pub(crate) fn parse(text: &str) -> Option<Result<Self, &'static str>> {
        match text.split_once("://")? {
            (scheme, rest) if scheme.eq_ignore_ascii_case("file") => Some(Self::parse_file(rest)),
            (scheme, _) if scheme.eq_ignore_ascii_case("memory") => {
                Some(Err("memory:// names a running process; only file:// can be read"))
            }
            _ => None,
        }
    }

    fn parse_file(text: &str) -> Result<Self, &'static str> {
        // A list of URIs that was saved on Windows leaves a carriage return on each.
        let text = text.trim_end();
        let is_range =
            |at: &usize| ["offset=", "size="].iter().any(|it| text[at + 1..].starts_with(it));
        let split = text.rfind(['#', '?']).filter(is_range);
        let path = decode_path(&text[..split.unwrap_or(text.len())]);
        let Some(split) = split else { return Ok(Self { path, range: None }) };
        let (mut offset, mut size) = (0, None);
        for parameter in text[split + 1..].split('&') {
            match parameter.split_once('=') {
                Some(("offset", value)) => offset = number(value)?,
                Some(("size", value)) => size = Some(number(value)?),
                _ => return Err("the range is written offset=N&size=M"),
            }
        }
        Ok(Self { path, range: Some((offset, size)) })
    }
}

fn decode_path(text: &str) -> PathBuf {
    let decoded = percent_decode_str(text);
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(decoded.collect())
        .into();
    #[cfg(not(unix))]
    return decoded.decode_utf8_lossy().into_owned().into();
}

/// A number as C writes it.
fn number(text: &str) -> Result<u64, &'static str> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).map_err(|_| "the offset and the size must be numbers")
}
