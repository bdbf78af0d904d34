//! `gpubin.txt`: what a lossless rebuild needs and ocloc's files do not hold.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::names::{MANIFEST, hex};
use crate::text::{self, Line, Lines, split_word};
use crate::{Error, ErrorKind, Folder, folder};

const TITLE: &str = "gpubin-dump";
const VERSION: u64 = 1;

/// A kind of line. Its value is bytes, and it may be about one stem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// The program had no wrapper.
    Bare,
    /// `gpubin.frame` holds the ELF file around the dumped sections.
    Frame,
    /// What followed the last kernel.
    Tail,
    /// A kernel's name with its padding, if `PTM.txt` cannot give it.
    Name,
    /// A kernel's padding, if it is not the usual one.
    Padding,
    /// A kernel's code ends in zeros that are not padding.
    Zeros,
    /// Where the instructions of a code section ended, if its symbols say otherwise.
    End,
    /// The digest of a kernel's text.
    Text,
    /// The digest of its bytes.
    Bytes,
}

const KEYS: [(Key, &str); 9] = [
    (Key::Bare, "bare"),
    (Key::Frame, "frame"),
    (Key::Tail, "tail"),
    (Key::Name, "name"),
    (Key::Padding, "padding"),
    (Key::Zeros, "zeros"),
    (Key::End, "end"),
    (Key::Text, "text"),
    (Key::Bytes, "bytes"),
];

/// The lines about one stem, or about the whole binary.
pub(crate) type Entries = BTreeMap<Key, Vec<u8>>;

#[derive(Default)]
pub(crate) struct Manifest {
    stems: BTreeMap<String, Entries>,
    pub(crate) whole: Entries,
}

impl Manifest {
    /// The manifest that was written beside the file `index`. ocloc's dumps have an empty one.
    pub(crate) fn read(folder: &dyn Folder, index: &str) -> Result<Self, Error> {
        let mut manifest = Self::default();
        let Some(file) = folder::read(folder, MANIFEST)? else { return Ok(manifest) };
        let text = text::decode(&file);
        let mut lines = Lines::new(MANIFEST, &text);
        let first = lines.next_or_end();
        let title = first.after(TITLE).ok_or_else(|| first.expected(format!("`{TITLE}`")))?;
        let (version, beside) = split_word(title);
        let version = first.number(version, b"the version", 32)?;
        if version > VERSION {
            return Err(first.error(ErrorKind::NewerVersion(version)));
        }
        // Otherwise ocloc has since dumped a binary of the other format into this folder.
        if beside.eq_ignore_ascii_case(index.as_bytes()) {
            lines.try_for_each(|line| manifest.read_line(line))?;
        }
        Ok(manifest)
    }

    fn read_line(&mut self, line: Line<'_>) -> Result<(), Error> {
        let entry = KEYS.iter().find_map(|&(key, word)| {
            let (value, stem) = split_word(line.after(word)?);
            let stem = match stem {
                b"" => None,
                [b'"', stem @ .., b'"'] => Some(str::from_utf8(stem).ok()?),
                _ => return None,
            };
            Some((key, from_hex(value.strip_prefix(b"=")?)?, stem))
        });
        let (key, value, stem) = entry.ok_or_else(|| line.expected("`KEY =HEX \"STEM\"`"))?;
        match stem {
            Some(stem) => self.stems.entry(stem.into()).or_default().insert(key, value),
            None => self.whole.insert(key, value),
        };
        Ok(())
    }

    pub(crate) fn get(&self, stem: &str, key: Key) -> Option<&[u8]> {
        self.stems.get(stem)?.get(&key).map(Vec::as_slice)
    }

    pub(crate) fn add(&mut self, stem: String, entries: Entries) {
        if !entries.is_empty() {
            self.stems.insert(stem, entries);
        }
    }

    pub(crate) fn to_text(&self, index: &str) -> Vec<u8> {
        let mut text = format!("{TITLE} {VERSION} {index}\n");
        let stems = self.stems.iter().map(|(stem, entries)| (format!(" \"{stem}\""), entries));
        for (stem, entries) in [(String::new(), &self.whole)].into_iter().chain(stems) {
            for (word, value) in KEYS.iter().filter_map(|it| Some((it.1, entries.get(&it.0)?))) {
                text.extend([word, " =", &hex(value), &stem, "\n"]);
            }
        }
        text.into_bytes()
    }
}

fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let (pairs, []) = text.as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?)).collect()
}
