//! The dump of a patch-token program: `PTM.txt`, the heaps, and the parts of the wrapper.

mod dump;
mod heap;
mod parse;
mod print;
mod rebuild;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

pub(crate) use dump::dump;
use patchtoken::Part;
use patchtoken::write::KernelBuilder;
pub(crate) use rebuild::rebuild;

use crate::code::CodeFiles;
use crate::names::{self, Stems};

/// The name and the width of each field of a header, in the order of the file.
const PROGRAM_FIELDS: [(&str, usize); 7] = [
    ("Magic", 4),
    ("Version", 4),
    ("Device", 4),
    ("GPUPointerSizeInBytes", 4),
    ("NumberOfKernels", 4),
    ("SteppingId", 4),
    ("PatchListSize", 4),
];
const KERNEL_FIELDS: [(&str, usize); 9] = [
    ("CheckSum", 4),
    ("ShaderHashCode", 8),
    ("KernelNameSize", 4),
    ("PatchListSize", 4),
    ("KernelHeapSize", 4),
    ("GeneralStateHeapSize", 4),
    ("DynamicStateHeapSize", 4),
    ("SurfaceStateHeapSize", 4),
    ("KernelUnpaddedSize", 4),
];

/// The parts of a wrapper that are files, besides the program.
const PARTS: [(Part, &str); 3] = [
    (Part::OPTIONS, names::OPTIONS),
    (Part::LLVM_BITCODE, names::LLVM),
    (Part::SPIRV, names::SPIRV),
];

const GENERAL_HEAP: &str = "_GeneralStateHeap.bin";
const DYNAMIC_HEAP: &str = "_DynamicStateHeap.bin";
const SURFACE_HEAP: &str = "_SurfaceStateHeap.bin";

fn stems() -> Stems {
    Stems::new(GENERAL_HEAP)
}

fn code_files(stem: &str) -> CodeFiles {
    CodeFiles { text: format!("{stem}_KernelHeap.asm"), bytes: format!("{stem}_KernelHeap.dat") }
}

fn heap_file(stem: &str, suffix: &str) -> String {
    [stem, suffix].concat()
}

/// A name padded to the size that `PTM.txt` gives, as ocloc does it, if that size makes sense.
fn padded_name(name: &[u8], declared_size: usize) -> Vec<u8> {
    const MOST_PADDING: usize = 1024;
    let mut kernel = KernelBuilder::default();
    kernel.set_name(name);
    let mut padded = kernel.padded_name.into_owned();
    if (name.len() + 1..=name.len() + MOST_PADDING).contains(&declared_size) {
        padded.resize(declared_size, 0);
    }
    padded
}
