//! The headers as they lie in a file.

#![allow(missing_docs, reason = "the fields' names and the structs' comments say it all")]

use zerocopy::little_endian::{U16, U32, U64};

gpubin_bytes::records! {
    /// The start of a plain bundle. The entries follow.
    BundleHeader { magic: [u8; 24], entry_count: U64 }

    /// An entry of a plain bundle. Its id follows. The offset counts from the bundle's magic.
    BundleEntry { offset: U64, size: U64, id_length: U64 }

    /// The start of a compressed bundle. Its version's sizes follow.
    CompressedHeader { magic: [u8; 4], version: U16, method: U16 }
    /// The rest of the header in version 1.
    CompressedSizesV1 { inflated_size: U32, hash: [u8; 8] }
    /// The rest of the header in version 2. The total includes the header.
    CompressedSizesV2 { total_size: U32, inflated_size: U32, hash: [u8; 8] }
    /// The rest of the header in version 3.
    CompressedSizesV3 { total_size: U64, inflated_size: U64, hash: [u8; 8] }

    /// The start of an offload binary. `entries` is a size in version 1 and a count in version 2.
    BinaryHeader { magic: [u8; 4], version: U32, size: U64, entries_offset: U64, entries: U64 }
    /// An entry of an offload binary. Offsets count from the binary's magic.
    BinaryEntry {
        image_kind: U16, offload_kind: U16, flags: U32,
        strings_offset: U64, string_count: U64, image_offset: U64, image_size: U64
    }

    /// The start of a kpack archive.
    KpackHeader { magic: [u8; 4], version: U32, contents_offset: U64 }
}
