//! The headers of a fatbin as they lie in a file. NVIDIA publishes no names for the fields.

#![allow(missing_docs, reason = "the fields' names and the structs' comments say it all")]

use zerocopy::little_endian::{U16, U32, U64};

gpubin_bytes::records! {
    /// The start of a fatbin. `entries_size` bytes of entries follow, with no count.
    FatbinHeader { magic: [u8; 4], version: U16, header_size: U16, entries_size: U64 }

    /// The start of an entry. Offsets count from here.
    ///
    /// `header_size` covers the identifier and the options, and `padded_size` bytes of payload
    /// follow it. In a member of a concatenated entry it is the offset in the inflated group.
    EntryHeader {
        kind: U16, version: U16, header_size: U32, padded_size: U64, compressed_size: U32,
        options_offset: U32, minor_version: U16, major_version: U16, sm: U32,
        identifier: Span, flags: U64, scrambling: U64, inflated_size: U64,
    }

    /// Where a string lies, and its length without the NUL.
    Span { offset: U32, length: U32 }

    /// What a concatenated entry has in place of options. The members' headers follow.
    MemberTable { count: U32, size: U32 }
}
