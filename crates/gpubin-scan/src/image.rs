use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;
use core::ops::Range;

use gpubin_bytes::Compression;

use crate::Place;

/// Whose GPUs an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Vendor {
    /// AMD.
    Amd,
    /// NVIDIA.
    Nvidia,
    /// Intel.
    Intel,
    /// Any that runs HSAIL.
    Hsa,
}

impl Vendor {
    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Amd => "amd",
            Self::Nvidia => "nvidia",
            Self::Intel => "intel",
            Self::Hsa => "hsa",
        }
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $extension:literal;)*) => {
        /// What an image's bytes are.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Format { $($(#[$doc])* $variant,)* }

        impl Format {
            /// The name in lower case.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The usual ending of a file's name, without the dot.
            pub const fn extension(self) -> &'static str {
                match self { $(Self::$variant => $extension,)* }
            }
        }
    };
}

formats! {
    /// An AMDGPU code object.
    Hsaco = "hsaco", "hsaco";
    /// NVIDIA machine code.
    Cubin = "cubin", "cubin";
    /// NVIDIA's virtual instruction set, as text.
    Ptx = "ptx", "ptx";
    /// NVIDIA's input to link-time optimisation.
    LtoIr = "lto-ir", "ltoir";
    /// NVIDIA code that the driver must still finalize.
    Mercury = "mercury", "merc";
    /// NVIDIA's Tile IR.
    TileIr = "tile-ir", "tileir";
    /// LLVM bitcode.
    Bitcode = "bitcode", "bc";
    /// SPIR-V.
    Spirv = "spirv", "spv";
    /// LLVM IR, as text.
    LlvmIr = "llvm-ir", "ll";
    /// Assembly text.
    Assembly = "assembly", "s";
    /// Preprocessed source.
    Source = "source", "i";
    /// An Intel program with patch tokens, bare or in its ELF wrapper.
    Patchtoken = "patchtoken", "bin";
    /// An Intel zebin.
    Zebin = "zebin", "zebin";
    /// A BRIG module, the binary form of HSAIL.
    Brig = "brig", "brig";
    /// None of the above. It can still be listed and extracted.
    Unknown = "unknown", "bin";
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One target's code, and all that is known of it without reading it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The file, member and section that it is in.
    pub place: Arc<Place>,
    /// Its number within the file, from 0.
    pub id: u64,
    /// The number of its bundle or fatbin within the file, from 0. A bare image has none.
    pub container: Option<u64>,
    /// Whose GPUs it is for.
    pub vendor: Option<Vendor>,
    /// What its bytes are.
    pub format: Format,
    /// What it was built for, such as `gfx90a:xnack-`, `sm_90a` or `compute_90`.
    pub target: Option<String>,
    /// Where its stored bytes start in the file, unless they are inside other compressed data.
    pub offset: Option<u64>,
    /// Its size once inflated.
    pub size: u64,
    /// Its size as stored. Images that share a stream share its size in proportion.
    pub stored_size: u64,
    /// How it is compressed, apart from any wheel around it.
    pub compression: Option<Compression>,
    /// What its container calls it: a bundle entry's id, or a fatbin entry's identifier.
    pub label: Option<String>,
    /// The compiler options that its container records.
    pub options: Option<String>,
    /// The version of the ISA, for PTX.
    pub ptx_version: Option<(u16, u16)>,
    /// Where it lies in its unit's payload.
    pub(crate) range: Range<u64>,
    /// What it takes up in the file, even if that is a wheel.
    pub(crate) size_in_file: u64,
    /// Whether its fatbin has a cubin, which names the kernels at less cost than PTX does.
    pub(crate) is_beside_cubin: bool,
}

impl Image {
    /// What to call it in a table: its target or, if it has none, its format.
    pub fn target_or_format(&self) -> &str {
        self.target.as_deref().unwrap_or(self.format.name())
    }

    /// Whether debug information can be taken out of it, if it has any.
    pub fn can_be_stripped(&self) -> bool {
        matches!(self.format, Format::Hsaco | Format::Cubin | Format::Zebin)
            && self.compression != Some(Compression::Opaque)
    }

    /// Whether both are entries of one container, among which a GPU's runtime chooses.
    pub fn shares_container(&self, other: &Self) -> bool {
        self.container.is_some()
            && (self.place.file, self.container) == (other.place.file, other.container)
    }

    /// Whether it is in a container that is a file, or in the section that the compiler registers
    /// with the runtime. The library's own code picks and loads any other image.
    pub fn is_registered(&self) -> bool {
        let is_for_containers = |name: &str| {
            let name = name.as_bytes();
            cubin::is_fatbin_section(name) || offload_bundle::SectionKind::of(name, b"").is_some()
        };
        self.container.is_some() && self.place.section.as_deref().is_none_or(is_for_containers)
    }
}
