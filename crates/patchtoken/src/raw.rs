//! The headers as they lie in a file. The fields follow Intel's `patch_list.h`.

#![allow(missing_docs, reason = "the fields' names and the structs' comments say it all")]

use zerocopy::little_endian::{U32, U64};

gpubin_bytes::records! {
    /// The start of a program. `tokens_size` bytes of tokens follow, then the kernels.
    ProgramHeader {
        magic: [u8; 4], version: U32, core: U32, pointer_size: U32, kernel_count: U32,
        stepping: U32, tokens_size: U32,
    }

    /// The start of a kernel. The name follows, then the four heaps, then the tokens.
    KernelHeader {
        checksum: U32, shader_hash: U64, name_size: U32, tokens_size: U32, kernel_heap_size: U32,
        general_heap_size: U32, dynamic_heap_size: U32, surface_heap_size: U32, code_size: U32,
    }

    /// The start of a token. `size` counts this header, but not the token's inline data.
    TokenHeader { kind: U32, size: U32 }

    /// An entry of a `PROGRAM_SYMBOL_TABLE` token.
    SymbolEntry { kind: U32, offset: U32, size: U32, name: [u8; 1024] }

    /// An entry of a `PROGRAM_RELOCATION_TABLE` token.
    RelocationEntry { kind: U32, offset: U32, symbol: [u8; 1024] }

    /// The start of the debug data.
    DebugHeader {
        magic: [u8; 4], version: U32, size: U32, core: U32, stepping: U32, pointer_size: U32,
        kernel_count: U32,
    }

    /// The start of a kernel's debug data. The three parts follow in this order.
    KernelDebugHeader { name_size: U32, dwarf_size: U32, isa_map_size: U32 }
}
