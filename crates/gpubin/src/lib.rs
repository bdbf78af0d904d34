//! Read and edit the GPU binaries of AMD, NVIDIA, Intel and HSA, wherever they are: a library, a
//! DLL, a static library, a wheel or a folder.
//!
//! # Which kernels spill?
//!
//! ```
//! use gpubin::{Buffer, Walk};
//!
//! # let path = "../../fixtures/sample.whl";
//! let mut buffer = Buffer::new();
//! for unit in Walk::paths([path]) {
//!     for code in unit?.load(&mut buffer)? {
//!         for kernel in code.kernels()? {
//!             if kernel.spill_evidence().is_some() {
//!                 println!("{:?} {}", code.image().target, kernel.name.escape_ascii());
//!             }
//!         }
//!     }
//! }
//! # Ok::<(), gpubin::Error>(())
//! ```
//!
//! # Which GPUs is this library for?
//!
//! Listing reads only headers, and inflates next to nothing.
//!
//! ```
//! # let path = "../../fixtures/amd/mixed.so";
//! let mi250: gpubin::Target = "mi250".parse()?;
//! let mut found = 0;
//! for unit in gpubin::Walk::paths([path]) {
//!     found += unit?.images().iter().filter(|image| mi250.matches(image)).count();
//! }
//! assert_eq!(found, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Crates and features
//!
//! This crate only re-exports. A tool that needs one format can depend on that crate alone.
//!
//! | Feature | Gives |
//! |---|---|
//! | `scan` | The vendor-neutral model, at the top of this crate |
//! | `paths`, `threads`, `demangle`, `disasm` | For `scan`: files and folders, parallel walks, C++ names, listings |
//! | `survey` | For `scan`: sizes, differences between builds, and support for a GPU |
//! | `edit` | Pruning, replacing and packing images |
//! | `cubin` | NVIDIA fatbins and cubins |
//! | `offload-bundle` | Clang offload bundles, LLVM offload binaries and kpack archives |
//! | `hsaco` | AMDGPU code objects |
//! | `gcn-asm` | AMD instructions: decode, print, parse and encode |
//! | `asm` | For `gcn-asm`: the assembler of whole programs |
//! | `gfx-target` | AMD processors and target ids |
//! | `zebin`, `patchtoken`, `ocloc-dump` | Intel's formats, and their dump |
//! | `brig` | HSA's BRIG |
//! | `elf-sections` | The ELF views that the others stand on |
//! | `alloc`, `std` | Decompression and indexes; SIMD chosen at run time |
//! | `c-zstd` | The C zstd library, which is several times faster and needs a C compiler |
//! | `verify` | Checking the hash of compressed bundles |
//! | `iga` | Loading Intel's IGA library at run time |
//!
//! All but the last three are on by default. Without the defaults, a format needs `alloc` or `std`
//! too for its list of kernels and for compressed data.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "brig")]
pub use brig;
#[cfg(feature = "cubin")]
pub use cubin;
#[cfg(feature = "elf-sections")]
pub use elf_sections;
#[cfg(feature = "gcn-asm")]
pub use gcn_asm;
#[cfg(feature = "gfx-target")]
pub use gfx_target;
#[cfg(feature = "edit")]
pub use gpubin_edit as edit;
#[cfg(feature = "iga")]
pub use gpubin_iga as iga;
#[cfg(feature = "scan")]
pub use gpubin_scan::*;
#[cfg(feature = "hsaco")]
pub use hsaco;
#[cfg(feature = "ocloc-dump")]
pub use ocloc_dump;
#[cfg(feature = "offload-bundle")]
pub use offload_bundle;
#[cfg(feature = "patchtoken")]
pub use patchtoken;
#[cfg(feature = "zebin")]
pub use zebin;
