//! A wheel's `RECORD`: a line of CSV for each file, with its hash and its size.

use std::collections::HashMap;

use base64::Engine;
use sha2::{Digest, Sha256};

pub(super) fn is_record(name: &str) -> bool {
    name.strip_suffix(".dist-info/RECORD").is_some_and(|folder| !folder.contains('/'))
}

/// Whether a member signs the `RECORD`.
pub(super) fn is_signature(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(signed, ending)| is_record(signed) && matches!(ending, "jws" | "p7s"))
}

/// The new hashes and sizes.
#[derive(Default)]
pub(super) struct Updates(HashMap<Vec<u8>, String>);

impl Updates {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, name: &str, contents: &[u8]) {
        let hash =
            base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(Sha256::digest(contents));
        let fields = format!(",sha256={hash},{}", contents.len());
        self.0.insert(format!("\"{}\"", name.replace('"', "\"\"")).into(), fields.clone());
        self.0.insert(name.into(), fields);
    }

    /// `record` with the lines of the changed files brought up to date, and all else as it is.
    pub(super) fn apply(&self, record: &[u8]) -> Vec<u8> {
        let mut updated = Vec::with_capacity(record.len());
        for line in record.split_inclusive(|&byte| byte == b'\n') {
            let (text, ending) = line.split_at(line.trim_ascii_end().len());
            // Only the path can hold a comma.
            let path = text.rsplitn(3, |&byte| byte == b',').nth(2).unwrap_or_default();
            match self.0.get(path.strip_prefix("\u{feff}".as_bytes()).unwrap_or(path)) {
                Some(fields) => updated.extend([path, fields.as_bytes(), ending].concat()),
                None => updated.extend_from_slice(line),
            }
        }
        updated
    }
}
