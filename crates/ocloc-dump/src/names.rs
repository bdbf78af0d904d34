//! The names of a dump's files, and how a name from a binary becomes one.

use alloc::format;
use alloc::string::String;
use core::fmt::Write;

use hashbrown::HashMap;
use md5::{Digest, Md5};

pub(crate) const TOKENS: &str = "PTM.txt";
pub(crate) const OPTIONS: &str = "build.bin";
pub(crate) const LLVM: &str = "llvm.bin";
pub(crate) const SPIRV: &str = "spirv.bin";
pub(crate) const PROGRAM: &str = "device_binary.bin";
pub(crate) const SECTIONS: &str = "sections.txt";
pub(crate) const MEMBERS: &str = "members.txt";
pub(crate) const MANIFEST: &str = "gpubin.txt";
pub(crate) const FRAME: &str = "gpubin.frame";
pub(crate) const FIXED: [&str; 9] =
    [TOKENS, OPTIONS, LLVM, SPIRV, PROGRAM, SECTIONS, MEMBERS, MANIFEST, FRAME];

/// The longest name that file systems take, in bytes.
const LONGEST_FILE_NAME: usize = 255;

/// A name as it can stand in a line of text, between commas. Other bytes become `%XX`.
pub(crate) fn printable(name: &[u8]) -> String {
    let has_outer_space = name.starts_with(b" ") || name.ends_with(b" ");
    escape(name, |it| it.is_control() || it == ',' || (it == ' ' && has_outer_space))
}

fn escape(name: &[u8], is_unfit: impl Fn(char) -> bool) -> String {
    fn escape_bytes(bytes: &[u8], text: &mut String) {
        bytes.iter().for_each(|byte| _ = write!(text, "%{byte:02X}"));
    }
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_unfit(character) {
                true => escape_bytes(character.encode_utf8(&mut [0; 4]).as_bytes(), &mut text),
                false => text.push(character),
            }
        }
        escape_bytes(chunk.invalid(), &mut text);
    }
    text
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Gives each name in turn the start of its files' names: ocloc's, wherever that is safe.
///
/// A dump and its rebuild go through the same names in the same order, so they agree.
pub(crate) struct Stems {
    uses: HashMap<String, usize>,
    longest: usize,
}

impl Stems {
    /// For files that add at most `longest_suffix` to a stem.
    pub(crate) fn new(longest_suffix: &str) -> Self {
        Self { uses: HashMap::new(), longest: LONGEST_FILE_NAME - longest_suffix.len() }
    }

    /// The same, where a stem alone also names a file or a folder.
    pub(crate) fn standing_alone(longest_suffix: &str) -> Self {
        let mut stems = Self::new(longest_suffix);
        FIXED.iter().chain(&["", ".", ".."]).for_each(|name| _ = stems.next(name.as_bytes()));
        stems
    }

    pub(crate) fn next(&mut self, name: &[u8]) -> String {
        // What is left of a long name leaves room for its digest and for a count.
        const ROOM: usize = 48;
        let mut stem = escape(printable(name).as_bytes(), |it| "/\\:*?\"<>|~".contains(it));
        let mut key = String::from(stem.trim_end_matches(".asm"));
        if cfg!(any(windows, target_vendor = "apple")) {
            key = key.to_lowercase();
        }
        let uses = *self.uses.entry(key).and_modify(|uses| *uses += 1).or_insert(1);
        let count = if uses == 1 { String::new() } else { format!("~{uses}") };
        if stem.len() + count.len() > self.longest {
            let digest = hex(&Md5::digest(&stem));
            stem.truncate(stem.floor_char_boundary(self.longest - ROOM));
            stem = format!("{stem}~{digest}");
        }
        stem + &count
    }
}
