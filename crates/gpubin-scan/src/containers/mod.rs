//! Opening containers. A format plugs in through one row of [`FILES`] or of [`EMBEDDED`].

mod amd;
mod archive;
mod bare;
mod host;
mod hsa;
mod intel;
mod nvidia;
mod search;
mod spirv;
mod zip;

pub use archive::is_static_library;
use gpubin_bytes::{Input, Magic};
pub(crate) use search::Magics;
use search::{Expect, search};

use crate::ErrorKind;
use crate::error::Fault;
use crate::found::{Found, Scratch};
use crate::region::Region;

/// How much of a file is enough to tell its format.
pub const HEAD_SIZE: u64 = 4096;

/// How a walk came to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user named it, so it is an error if it is of no known format.
    Named,
    /// It lay in a folder or an archive, among files of all kinds.
    Found,
}

/// A format that makes up a whole file.
struct FileFormat {
    /// Whether a file with this start has the format.
    is_head: fn(&[u8]) -> bool,
    open: for<'a> fn(&Region<'a>, Origin, &mut Scratch, &mut Found<'a>) -> Result<(), Fault>,
}

/// The first that fits is taken.
const FILES: &[FileFormat] = &[
    bare::GPU_ELF_FILE,
    host::ELF,
    archive::ARCHIVE,
    spirv::FILE,
    SEQUENCE,
    zip::ZIP,
    host::PE_OR_COFF,
    amd::KPACK,
    amd::TEXT_BUNDLE,
    bare::PTX,
    bare::BITCODE,
    GIT_LFS_POINTER,
];

/// A format that knows its own length, and so can lie among other data.
struct EmbeddedFormat {
    magic: &'static [u8],
    /// Whether it holds entries, as opposed to being one image.
    is_container: bool,
    /// A check of the header, at no cost, that rules out most stray copies of the magic.
    is_likely: fn(Input<'_>) -> bool,
    /// Reads the one at the start of a region.
    open: for<'a> fn(&Region<'a>, Expect, &mut Scratch, &mut Found<'a>) -> Result<End, Fault>,
}

/// Where an [`EmbeddedFormat`] ended, counted from its start.
enum End {
    At(u64),
    /// It is damaged, and could be followed only this far.
    Lost(u64),
}

const EMBEDDED: &[EmbeddedFormat] = &[
    amd::BUNDLE,
    amd::COMPRESSED_BUNDLE,
    amd::OFFLOAD_BINARY,
    nvidia::FATBIN,
    intel::ARCHIVE,
    intel::PROGRAM,
    hsa::MODULE,
    spirv::MODULE,
    bare::GPU_ELF,
    bare::ZSTD_FRAME,
];

fn embedded_format(bytes: &[u8]) -> Option<&'static EmbeddedFormat> {
    let format = EMBEDDED.iter().find(|format| bytes.starts_with(format.magic));
    format.filter(|_| !is_static_library(bytes))
}

/// Containers back to back: a bare bundle or fatbin, or a section that was copied out of a library.
const SEQUENCE: FileFormat = FileFormat {
    is_head: |head| embedded_format(head).is_some(),
    open: |file, origin, scratch, found| {
        let format = embedded_format(file.input().bytes());
        let is_sure = origin == Origin::Named
            || format.is_some_and(|it| it.is_container || it.magic == brig::MAGIC);
        search(file, if is_sure { Expect::Sequence } else { Expect::Anything }, scratch, found)
    },
};

const GIT_LFS_POINTER: FileFormat = FileFormat {
    is_head: |head| {
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        text.starts_with(b"version https://git-lfs.")
    },
    open: |file, origin, _, found| {
        if origin == Origin::Named {
            return Err(Fault::new(file.input().offset(), ErrorKind::GitLfsPointer));
        }
        // It may as well stand for a picture, so in a folder it is no error.
        found.report(file, ErrorKind::CodeElsewhere("if it has any; this is a Git LFS pointer"));
        Ok(())
    },
};

/// Whether a file with this start could hold GPU code.
pub fn is_recognised(head: &[u8]) -> bool {
    FILES.iter().any(|format| (format.is_head)(head))
}

/// Opens a file, or a member of an archive, by its content.
pub(crate) fn open_file<'a>(
    file: &Region<'a>,
    origin: Origin,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let input = file.input();
    let head = input.take(HEAD_SIZE).bytes();
    match (FILES.iter().find(|format| (format.is_head)(head)), origin) {
        (Some(format), _) => (format.open)(file, origin, scratch, found),
        (None, Origin::Found) => Ok(()),
        (None, Origin::Named) if head.is_empty() => {
            Err(Fault::new(input.offset(), ErrorKind::Empty))
        }
        (None, Origin::Named) => {
            found
                .error(file, Fault::new(input.offset(), ErrorKind::UnknownFormat(Magic::of(head))));
            search(file, Expect::Containers, scratch, found)
        }
    }
}

/// An error of a library that reads a host format, which gives no offset of its own.
fn host_fault(format: &'static str, at: u64, cause: impl core::fmt::Display) -> Fault {
    Fault::new(at, ErrorKind::Host { format, cause: alloc::string::ToString::to_string(&cause) })
}
