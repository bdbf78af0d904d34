//! Lines of JSON and CSV.

use std::io::Write;

use gpubin::{Details, Value};

use super::text::{is_plain, is_unsafe, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Json,
    Csv,
}

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Null,
    Number(u64),
    Text(&'a [u8]),
}

impl From<u64> for Cell<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Cell<'_> {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Something that gives a record `N` of its fields.
pub(crate) trait Fields<const N: usize> {
    const KEYS: [&'static str; N];

    fn cells(&self) -> [Cell<'_>; N];
}

impl Encoding {
    pub(crate) fn open(self, out: &mut Vec<u8>) {
        if self == Self::Json {
            out.push(b'{');
        }
    }

    #[inline(always)]
    pub(crate) fn fields<const N: usize, F: Fields<N>>(self, out: &mut Vec<u8>, fields: &F) {
        for (key, cell) in F::KEYS.into_iter().zip(fields.cells()) {
            self.field(out, key, cell);
        }
    }

    #[inline(always)]
    pub(crate) fn field(self, out: &mut Vec<u8>, key: &str, cell: Cell<'_>) {
        if self == Self::Json {
            out.push(b'"');
            out.extend_from_slice(key.as_bytes());
            out.extend_from_slice(b"\":");
        }
        match (cell, self) {
            (Cell::Null, Self::Json) => out.extend_from_slice(b"null"),
            (Cell::Null, Self::Csv) => {}
            (Cell::Number(it), _) => {
                out.extend_from_slice(itoa::Buffer::new().format(it).as_bytes())
            }
            (Cell::Text(text), Self::Json) => json_string(out, text),
            (Cell::Text(text), Self::Csv) => csv_string(out, text),
        }
        out.push(b',');
    }

    /// Ends a record that has at least one field.
    pub(crate) fn close(self, out: &mut Vec<u8>) {
        out.pop();
        out.extend_from_slice(if self == Self::Json { b"}\n" } else { b"\n" });
    }
}

fn json_string(out: &mut Vec<u8>, text: &[u8]) {
    if is_plain(text, [b'"', b'\\']) {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
        return;
    }
    // JSON itself lets the control characters above ASCII through.
    for letter in serde_json::Value::from(String::from_utf8_lossy(text)).to_string().chars() {
        let _ = match is_unsafe(letter) {
            true => write!(out, "\\u{:04x}", u32::from(letter)),
            false => write!(out, "{letter}"),
        };
    }
}

fn csv_string(out: &mut Vec<u8>, text: &[u8]) {
    // A spreadsheet would run a cell that starts so as a formula.
    let is_formula = matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'));
    if is_plain(text, [b'"', b',']) && !is_formula {
        return out.extend_from_slice(text);
    }
    let text = printable(&String::from_utf8_lossy(text)).replace('"', "\"\"");
    let _ = write!(out, "\"{}{text}\"", if is_formula { "'" } else { "" });
}

/// Writes each of `details` as a field of the JSON object that is open.
pub(crate) fn json_fields(out: &mut Vec<u8>, details: &Details) {
    for (key, value) in &details.0 {
        json_string(out, key.as_bytes());
        out.push(b':');
        json_value(out, value);
        out.push(b',');
    }
}

/// Ends a JSON object or array, whose last item may have left a comma.
pub(crate) fn json_close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn json_value(out: &mut Vec<u8>, value: &Value) {
    let scalar = match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(it) => (*it).into(),
        Value::Unsigned(it) | Value::Hex(it) => (*it).into(),
        Value::Signed(it) => (*it).into(),
        Value::Float(it) => (*it).into(),
        Value::Text(text) => return json_string(out, text.as_bytes()),
        Value::List(items) => {
            out.push(b'[');
            for item in items {
                json_value(out, item);
                out.push(b',');
            }
            return json_close(out, b']');
        }
        Value::Map(details) => {
            out.push(b'{');
            json_fields(out, details);
            return json_close(out, b'}');
        }
    };
    let _ = serde_json::to_writer(out, &scalar);
}
