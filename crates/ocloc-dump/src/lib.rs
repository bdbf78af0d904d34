//! The dump folder of Intel's `ocloc disasm` and `ocloc asm`, both ways and without loss.
//!
//! ```
//! use ocloc_dump::{Options, assemble, disassemble};
//!
//! # let path = "../../fixtures/intel/tgllp-debug.bin";
//! let binary = std::fs::read(path)?;
//! let options = Options::default();
//! let mut dump = disassemble(&binary, &options)?;
//! assert_eq!(assemble(&dump, &options)?.binary, binary);
//!
//! dump.files.insert("build.bin".into(), b"-cl-fast-relaxed-math".into());
//! assert_ne!(assemble(&dump, &options)?.binary, binary);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It takes a patch-token program, bare or wrapped, a zebin, or an archive of them. A dump is names
//! and bytes, and this crate does no I/O: the caller writes [`Dump::files`], and gives them back
//! through a [`Folder`]. Instructions become text through an [`Isa`].
//!
//! # Features
//!
//! - `std` (default): SIMD chosen at run time. Without it, the crate needs `alloc` alone.
//! - `threads`: the kernels are shared among `rayon`'s threads.
//! - `iga`: `threads`, and `SystemIga`, the [`Isa`] that loads Intel's library.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod archive;
mod code;
mod error;
mod folder;
mod frame;
mod isa;
mod manifest;
mod names;
mod parallel;
mod program;
mod sections;
mod text;

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

pub use error::{Error, ErrorKind};
pub use folder::Folder;
#[cfg(feature = "iga")]
pub use isa::SystemIga;
pub use isa::{Isa, IsaError};
pub use zebin::Device;

/// Files by name. Only an archive's names have a `/`, after the folder of a member. None leads
/// outside the dump.
pub type Files<'a> = BTreeMap<String, Cow<'a, [u8]>>;

/// The files of which one is in every dump.
pub const INDEX_FILES: [&str; 3] = [names::TOKENS, names::SECTIONS, names::MEMBERS];

/// ocloc's flags.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Translates instructions. Without it, a dump has no text, and edited text is an error.
    pub isa: Option<&'a dyn Isa>,
    /// `-device`: tells the members of a generation apart, where the binary does not.
    pub device: Option<Device>,
    /// `-ignore_isa_padding`: a dump leaves the padding of code out, and a rebuild adds none.
    pub ignore_isa_padding: bool,
    /// `-patch`: `PTM.txt` names the tokens and their fields.
    pub name_tokens: bool,
}

/// A binary as files.
#[derive(Clone, Debug, Default)]
pub struct Dump<'a> {
    /// The files.
    pub files: Files<'a>,
    /// The name of the file that makes a folder a dump. Written last, it shows that one is whole.
    pub index: &'static str,
    /// The files that must not be beside them. Left over from an earlier dump in the same folder,
    /// they would become part of the rebuilt binary.
    pub obsolete: Vec<String>,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// A binary that was built from a dump.
#[derive(Clone, Debug, Default)]
pub struct Rebuilt {
    /// The binary.
    pub binary: Vec<u8>,
    /// What ocloc leaves in the folder: `device_binary.bin`, the program without its wrapper.
    pub files: Files<'static>,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// Turns a binary into files.
///
/// # Errors
///
/// If it is no Intel GPU binary, is damaged, or could not be built again from a dump. Code that
/// cannot become text is only a warning.
pub fn disassemble<'a>(binary: &'a [u8], options: &Options<'_>) -> Result<Dump<'a>, Error> {
    if zebin::Archive::sniff(binary) {
        archive::dump(binary, options)
    } else {
        dump_image(binary.into(), options)
    }
}

/// Builds the binary from a dump, ours or ocloc's.
///
/// # Errors
///
/// If a file is missing or wrong, or a kernel's text and bytes disagree. The error names the file.
pub fn assemble(folder: &dyn Folder, options: &Options<'_>) -> Result<Rebuilt, Error> {
    match folder::read(folder, names::MEMBERS)? {
        Some(members) => archive::rebuild(&members, folder, options),
        None => rebuild_image(folder, options),
    }
}

fn dump_image<'a>(image: zebin::Input<'a>, options: &Options<'_>) -> Result<Dump<'a>, Error> {
    let mut dump = Dump::default();
    if zebin::Zebin::sniff(image.bytes()) {
        sections::dump(zebin::Zebin::parse(image)?, options, &mut dump)?;
    } else {
        program::dump(image, options, &mut dump)?;
    }
    Ok(dump)
}

fn rebuild_image(folder: &dyn Folder, options: &Options<'_>) -> Result<Rebuilt, Error> {
    if let Some(list) = folder::read(folder, names::SECTIONS)? {
        return sections::rebuild(&list, folder, options);
    }
    let tokens = folder::read(folder, names::TOKENS)?;
    let tokens = tokens.ok_or_else(|| Error::from(ErrorKind::NotADump).in_file(names::TOKENS))?;
    program::rebuild(&tokens, folder, options)
}

impl<'a> Dump<'a> {
    fn add(&mut self, name: impl Into<String>, data: impl Into<Cow<'a, [u8]>>) {
        self.files.insert(name.into(), data.into());
    }

    /// Adds the last file.
    fn finish(&mut self, index: &'static str, text: Vec<u8>) {
        self.add(index, text);
        self.index = index;
        // A rebuild writes the bare program, but never reads it.
        let unused = names::FIXED.into_iter().filter(|&name| name != names::PROGRAM);
        self.obsolete
            .extend(unused.filter(|&name| !self.files.contains_key(name)).map(String::from));
    }
}
